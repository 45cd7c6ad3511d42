//! Changes by calls that name their files: file tools, and shell lines whose text shows what they write.
//!
//! Between such a call's two events, others can change the file too, and the user can take minutes to
//! approve it. So a call is given only the part that it can be shown to have made.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::FileState;
use super::asked::{self, Asked};
use super::file_log::{Claim, Claimant, Evidence, FileLog, Naming, Progress, Recent, Written};
use super::kept::REGULAR;
use super::spelt::Spelling;
use super::step::{Author, Moment, Source, Step};
use super::store::{History, Keeping};
use crate::files;

/// A change that took longer than this to come is not proven by its call's naming or opening the file,
/// since a person may have saved the file in that time, at a prompt or while the command ran.
pub(super) const PROMPTLY: Duration = Duration::from_secs(5);
/// A call that took this much longer than the host says that it ran was waiting at a prompt.
const HOOKS_TIME: Duration = Duration::from_millis(1500);

/// What kind of call names a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    FileTool,
    /// A file tool that changes several files in turn, and may fail between two with no event.
    Patch,
    ShellLine,
}

/// What a finished call did to a file that it named.
#[derive(Clone, Copy, Debug)]
pub enum Deed<'a> {
    /// Nothing that is left to record: the tool failed, or the witness saw the command.
    Nothing,
    /// Exactly this. `original` is the text that the tool says it started from.
    Exactly { asked: &'a Asked, original: Option<&'a str> },
    /// Something, which is proven only as far as the call's text accounts for it.
    Unstated(Spelling<'a>),
    /// Perhaps something, before it failed.
    Attempted,
    /// Nothing, unless the file holds what the call would have left in it. That is one of these digests,
    /// or `None` for no file.
    Perhaps(&'a [Option<String>]),
}

/// A call that has finished.
pub struct Finished<'a> {
    pub author: &'a Author,
    pub deed: Deed<'a>,
    /// What the file held before the call. It counts only if the history did not see the call start.
    pub before: Option<FileState>,
    /// When it really began, if that is known.
    pub began: Option<Moment>,
    /// How long the host says that it ran.
    pub took: Option<Duration>,
    /// The code of the term that a change to the file breaks.
    pub breach: Option<String>,
}

/// The contents before and after a tool's own change, and the open step that holds it.
struct Proof {
    within: usize,
    before: Option<Vec<u8>>,
    after: Vec<u8>,
}

/// What a file held on either side of an open step. `None` if it was not there.
struct StepContents {
    start: Option<Vec<u8>>,
    end: Option<Vec<u8>>,
}

/// Whether a tool's change lies in a step.
enum Found {
    Surely(Proof),
    /// It would fit there, and nothing shows that it does not lie in another.
    Possibly(Proof),
    Not,
}

impl History<'_> {
    /// Says that a call may be about to change a file, and returns the file's version, which is kept.
    pub fn announce_write(&self, real: &Path, author: &Author, writer: Writer) -> Result<Option<FileState>> {
        let mut log = self.open(real)?;
        let keeping = match writer {
            Writer::FileTool | Writer::Patch => Keeping::UnlessForbidden,
            Writer::ShellLine => Keeping::UnlessSecret,
        };
        self.catch_up(&mut log, real, keeping)?;
        let now = log.tip.seen;
        log.tip.claims.retain(|claim| !claim.is_superseded_by(author, now));
        if writer == Writer::ShellLine {
            self.note_folders_above(real);
        }
        let by = match writer {
            Writer::FileTool => Claimant::FileTool,
            // A change waits for such a claim for minutes, so it is still open at the agent's next event.
            Writer::Patch | Writer::ShellLine => Claimant::ShellLine,
        };
        log.tip.claims.push(Claim { author: Author { command: None, ..author.clone() }, at: now, by });
        self.save(&mut log)?;
        Ok(log.tip.version)
    }

    /// Ends a call's claim on a file, and returns the steps that are settled as its own. The caller logs
    /// those. Any others reach a log through [`Self::conclude`].
    pub fn finish_write(&self, real: &Path, call: &Finished) -> Result<Vec<Step>> {
        let mut log = self.open(real)?;
        let claimed =
            log.tip.claims.iter().find(|claim| claim.is_announced_by(call.author)).map(|claim| claim.at);
        if claimed.is_none() && log.tip.seen == Moment::default() {
            log.tip.version.clone_from(&call.before);
            log.tip.seen = Moment::LONG_AGO;
        }
        let announced = claimed.unwrap_or(log.tip.seen);
        self.catch_up(&mut log, real, Keeping::UnlessSecret)?;
        log.tip.claims.retain(|claim| !claim.is_announced_by(call.author));
        let proof = match call.deed {
            Deed::Exactly { asked, original } => self.prove(&log, announced, asked, original),
            Deed::Nothing | Deed::Unstated(_) | Deed::Attempted | Deed::Perhaps(_) => None,
        };
        let own = match (proof, call.deed) {
            (Some(proof), _) => self.carve(&mut log, proof, call)?.into_iter().collect(),
            (None, Deed::Nothing) => Vec::new(),
            (None, _) => self.take_unstated(&mut log, announced, call)?,
        };
        self.save(&mut log)?;
        Ok(own)
    }

    /// Finds a tool's change among those since it was announced.
    fn prove(
        &self,
        log: &FileLog,
        announced: Moment,
        asked: &Asked,
        original: Option<&str>,
    ) -> Option<Proof> {
        let mut fallback = None;
        for (within, recent) in log.tip.recent.iter().enumerate() {
            if !matches!(&recent.progress, Progress::Open(evidence) if evidence.found > announced) {
                continue;
            }
            let Ok(step) = self.contents_of(&recent.step) else { continue };
            match step.search(within, asked, original) {
                Found::Surely(proof) => return Some(proof),
                Found::Possibly(proof) => fallback = Some(proof),
                Found::Not => {}
            }
        }
        fallback
    }

    fn contents_of(&self, step: &Step) -> Result<StepContents> {
        let read = |version: &Option<FileState>| version.as_ref().map(|it| self.kept().get(it)).transpose();
        Ok(StepContents { start: read(&step.before)?, end: read(&step.after)? })
    }

    /// Cuts a proven change out of the open step that holds it. What is left on either side stays open.
    fn carve(&self, log: &mut FileLog, proof: Proof, call: &Finished) -> Result<Option<Step>> {
        let whole = log.tip.recent[proof.within].clone();
        let Progress::Open(evidence) = &whole.progress else { return Ok(None) };
        let (start, end) = (whole.step.before.as_ref(), whole.step.after.as_ref());
        let before = proof.before.map(|bytes| self.version_like(&bytes, start.or(end))).transpose()?;
        let after = Some(self.version_like(&proof.after, end.or(start))?);
        if before == after {
            return Ok(None);
        }
        let mut parts = Vec::new();
        if whole.step.before != before {
            // The file system's time is that of the last write, so it only bounds an earlier one.
            let earlier = Evidence { written: Written::NoLaterThan(evidence.time()), ..evidence.clone() };
            let step = Step { id: log.next_id(), after: before.clone(), ..whole.step.clone() };
            parts.push(Recent { step, progress: Progress::Open(earlier) });
        }
        let own = Step {
            id: log.next_id(),
            before,
            after: after.clone(),
            source: Source::Tool,
            author: Some(call.author.clone()),
            candidates: Vec::new(),
            breach: call.breach.clone(),
            ..whole.step.clone()
        };
        parts.push(Recent { step: own.clone(), progress: Progress::Logged });
        if after != whole.step.after {
            parts.push(Recent { step: Step { before: after, ..whole.step }, progress: whole.progress });
        }
        log.tip.recent.splice(proof.within..=proof.within, parts);
        Ok(Some(own))
    }

    /// Keeps `bytes` as a version with the mode of its neighbour in the history.
    fn version_like(&self, bytes: &[u8], neighbour: Option<&FileState>) -> Result<FileState> {
        match neighbour {
            Some(same) if same.sha256 == Some(files::digest(bytes)) => Ok(same.clone()),
            _ => self.kept().put_after(neighbour, bytes, neighbour.map_or(REGULAR | 0o644, |it| it.mode)),
        }
    }

    /// Puts a call's name to every open change in the time that it ran.
    fn take_unstated(&self, log: &mut FileLog, announced: Moment, call: &Finished) -> Result<Vec<Step>> {
        let now = Moment::now();
        let began = call.began.unwrap_or(announced).max(announced);
        let longest = call.took.map_or(PROMPTLY, |took| took.saturating_add(HOOKS_TIME).min(PROMPTLY));
        let mut own = Vec::new();
        for recent in &mut log.tip.recent {
            let is_unexplained = recent.step.source == Source::Outside;
            let Progress::Open(evidence) = &mut recent.progress else { continue };
            if !is_unexplained || evidence.found <= announced || !evidence.fits(began, now) {
                continue;
            }
            if !call.deed.may_have_left(recent.step.after.as_ref()) {
                continue;
            }
            let was_prompt = evidence.found <= evidence.since.plus(longest);
            let was_alone = !log.tip.claims.iter().any(|claim| self.may_have_written(claim, evidence));
            let is_spelt_out = match call.deed {
                Deed::Unstated(spelling) => spelling.accounts_for(&recent.step, self.kept()),
                // An exact change that could not be found has been mixed with another.
                Deed::Exactly { .. } | Deed::Attempted | Deed::Perhaps(_) | Deed::Nothing => false,
            };
            let undisturbed = was_prompt && was_alone && is_spelt_out;
            evidence.named_by.push(Naming {
                author: call.author.clone(),
                breach: call.breach.clone(),
                undisturbed,
            });
            let evidence = evidence.clone();
            if evidence.named_by.len() == 1 && !self.awaits_a_call(&log.tip.claims, recent) {
                super::inference::credit_named(&mut recent.step, &evidence, &self.spans()?);
                recent.progress = Progress::Logged;
                own.push(recent.step.clone());
            }
        }
        Ok(own)
    }

    /// Whether another call that named the file was open at some time during a change.
    fn may_have_written(&self, claim: &Claim, evidence: &Evidence) -> bool {
        let has_ended_since =
            |time| self.has_moved_on(&claim.author, time) || self.was_stopped(&claim.author, time);
        let ended_before = has_ended_since(claim.at) && !has_ended_since(evidence.since);
        claim.at < evidence.found && !ended_before
    }
}

impl Deed<'_> {
    fn may_have_left(self, version: Option<&FileState>) -> bool {
        let Self::Perhaps(digests) = self else { return true };
        match version {
            Some(FileState { sha256: None, .. }) => false,
            Some(FileState { sha256, .. }) => digests.contains(sha256),
            None => digests.contains(&None),
        }
    }
}

impl StepContents {
    /// Looks for a tool's change in this step, which is the open one at `within`.
    fn search(&self, within: usize, asked: &Asked, original: Option<&str>) -> Found {
        let start = self.start.as_deref().unwrap_or_default();
        let end = self.end.as_deref().unwrap_or_default();
        let before = match original {
            Some("") if self.start.is_none() => None,
            Some(text) => Some(as_on_disk(text, self.start.as_deref())),
            None => self.start.clone(),
        };
        let results = asked.results(before.as_deref().unwrap_or_default());
        if self.end.as_ref().is_some_and(|end| results.contains(end)) {
            return Found::Surely(Proof { within, before, after: end.into() });
        }
        // A tool writes in the encoding that it finds, so its text says nothing of these bytes.
        if str::from_utf8(start).is_err() || str::from_utf8(end).is_err() {
            return Found::Not;
        }

        // Others have changed the file in the same step, before the tool or after it.
        let began_here = original.is_some() && before == self.start;
        let proof = if original.is_none()
            && self.end.is_some()
            && let Some(origin) = asked.origin(end)
        {
            Proof { within, before: Some(origin), after: end.into() }
        } else if let Some(likeliest) = results.into_iter().next() {
            Proof { within, before, after: likeliest }
        } else {
            return Found::Not;
        };
        if began_here || asked.appears(start, end) { Found::Surely(proof) } else { Found::Possibly(proof) }
    }
}

impl Claim {
    /// A call can wait for approval over a weekend, but hardly for longer.
    const LONGEST_WAIT: Duration = Duration::from_secs(7 * 24 * 3600);

    fn is_announced_by(&self, author: &Author) -> bool {
        !matches!(self.by, Claimant::Process { .. }) && self.author.is_same_call(author)
    }

    /// An agent writes with one call at a time, so its next one shows that this one was refused.
    fn is_superseded_by(&self, author: &Author, now: Moment) -> bool {
        !matches!(self.by, Claimant::Process { .. })
            && (self.author.is_same_agent(author) || self.at.plus(Self::LONGEST_WAIT) < now)
    }
}

/// The bytes that a tool read as `text`, given the version before. Tools report CRLF as LF, and may
/// leave out a byte order mark.
fn as_on_disk(text: &str, earlier: Option<&[u8]>) -> Vec<u8> {
    let earlier = earlier.unwrap_or_default();
    let text = asked::marked_like(text.as_bytes(), earlier);
    // A file in another encoding does not hold the text that the tool has read from it.
    if asked::with_lf(earlier) == text || str::from_utf8(earlier).is_err() {
        earlier.to_vec()
    } else if asked::has_crlf(earlier) {
        asked::with_crlf(&text)
    } else {
        text
    }
}
