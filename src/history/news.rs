//! Settles the authors of open steps, and hands them over for the sessions' logs.
//!
//! Any process can come upon a change, but a step belongs in its author's log. So steps wait in their
//! files' histories, named in one folder, until a hook of any session passes them on.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::commands::{Span, Standing};
use super::doubt::{self, Cause, Doubt};
use super::file_log::{Claim, Claimant, Evidence, FileLog, Progress, Recent};
use super::inference::{self, Candidate, Finding};
use super::named::PROMPTLY;
use super::scope::{Permission, Scopes};
use super::step::{Author, Moment, Source, Step};
use super::store::History;
use crate::files;
use crate::limits::{HOOK_DEADLINE, TREE_PATIENCE};

/// How long after a change a shell call may still return and show that it was running. Hosts stop a
/// command or move it to the background before then.
const LONGEST_COMMAND: Duration = Duration::from_secs(10 * 60);
/// Files whose steps are published together. It also bounds the length of a line in a log.
const FILES_AT_ONCE: usize = 2000;
const UNSEEN: &str = "unseen-";

/// Something that sdc could not look at. A report that has one is not clean.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unseen {
    /// The command whose changes may be missing.
    pub author: Author,
    pub reason: String,
}

/// What no session's log has yet.
#[derive(Debug, Default)]
pub struct News {
    /// Each file's steps are in order.
    pub steps: Vec<Step>,
    pub unseen: Vec<Unseen>,
}

/// Picks the agents that are about to be reported on. Changes that may be theirs are settled with what
/// is known now, where others wait for calls that are still open.
pub type Urgent<'a> = &'a dyn Fn(&Author) -> bool;

/// One round of settling.
struct Round<'r> {
    spans: Vec<Span>,
    scopes: Scopes<'r>,
    is_urgent: Urgent<'r>,
    now: Moment,
    /// For each command that may have run, the files that it would have changed against its terms.
    doubts: Vec<Doubt>,
    /// The start of the earliest change that stays open.
    open_since: Moment,
}

impl History<'_> {
    /// Records that some of a command's changes may be missing from the history, and why.
    pub fn not_seen(&self, author: &Author, reason: &str) -> Result<()> {
        let unseen = serde_json::to_vec(&Unseen { author: author.clone(), reason: reason.into() })?;
        files::replace(&self.news().join(format!("{UNSEEN}{}", &files::digest(&unseen)[..32])), &unseen)
    }

    /// Whether anything waits for [`Self::conclude`].
    pub fn has_news(&self) -> Result<bool> {
        Ok(!files::list(&self.news())?.is_empty())
    }

    /// Settles every step that can be, and gives what no log has yet to `publish`. If that fails or the
    /// process dies, the next call gives it again.
    pub fn conclude(&self, is_urgent: Urgent, mut publish: impl FnMut(&News) -> Result<()>) -> Result<()> {
        // Listing the commands also finds the supervisors that have died, which is news.
        let has_commands = self.has_commands()?;
        if !self.has_news()? && !has_commands {
            return Ok(());
        }
        let _lock = files::open_locked(&self.folder.join("news.lock"), TREE_PATIENCE)?;

        // A comparison that ends after this may have steps that are not listed below.
        let compared = self.last_comparisons()?;
        let names = files::list(&self.news())?;
        let now = Moment::now();
        let mut round = Round {
            spans: self.spans()?,
            scopes: Scopes::new(self.workspace),
            is_urgent,
            now,
            doubts: Vec::new(),
            open_since: now,
        };
        // Each part is finished before the next, so a hook that is cut off has still made headway.
        for part in names.chunks(FILES_AT_ONCE) {
            self.pass_on(part, &mut round, &mut publish)?;
        }
        self.retire_commands(|checkout| {
            compared.get(checkout).copied().unwrap_or_default().min(round.open_since)
        })
    }

    /// Settles and publishes some of the news, by its `names`.
    fn pass_on(
        &self,
        names: &[String],
        round: &mut Round,
        publish: &mut impl FnMut(&News) -> Result<()>,
    ) -> Result<()> {
        let mut news = News::default();
        let mut settled = BTreeMap::new();
        for name in names {
            if name.starts_with(UNSEEN) {
                let stored = files::read(&self.news().join(name))?.unwrap_or_default();
                news.unseen.extend(serde_json::from_slice::<Unseen>(&stored).ok());
            } else {
                let steps = self.settle_log(name, round)?;
                settled.insert(name, steps.iter().map(|step| step.id).collect::<Vec<_>>());
                news.steps.extend(steps);
            }
        }
        // Logs are named by digests. A stable sort leaves each file's steps in order.
        news.steps.sort_by(|one, other| one.file.cmp(&other.file));
        news.unseen.extend(round.doubts.iter().map(Doubt::as_unseen));
        if !news.steps.is_empty() || !news.unseen.is_empty() {
            publish(&news)?;
        }

        // Once is enough to say so. A build server must not cast doubt on all that a person saves.
        for doubt in round.doubts.drain(..).filter(|doubt| doubt.cause == Cause::Children) {
            self.stop_following(&doubt.author)?;
        }
        for name in names.iter().filter(|name| name.starts_with(UNSEEN)) {
            files::remove(&self.news().join(name))?;
        }
        for (name, published) in settled.into_iter().filter(|(_, published)| !published.is_empty()) {
            let mut log = FileLog::lock(self.logs().join(name))?;
            for recent in log.tip.recent.iter_mut().filter(|recent| published.contains(&recent.step.id)) {
                recent.progress = Progress::Logged;
            }
            log.save()?;
            self.unlist_if_done(&log, name)?;
        }
        Ok(())
    }

    /// Settles what can be in one file's history, and returns its steps that are ready for a log.
    fn settle_log(&self, name: &str, round: &mut Round) -> Result<Vec<Step>> {
        let mut log = FileLog::lock(self.logs().join(name))?;
        let earlier = log.tip.clone();
        for recent in &mut log.tip.recent {
            let Progress::Open(evidence) = recent.progress.clone() else { continue };
            let is_due = !self.awaits_a_call(&log.tip.claims, recent)
                && round.settle_witnessed(&log.tip.claims, &mut recent.step, &evidence);
            if is_due && round.settle(&mut recent.step, &evidence) {
                recent.progress = Progress::Decided;
            } else {
                round.open_since = round.open_since.min(evidence.since);
            }
        }
        if log.tip != earlier {
            log.save()?;
        }
        self.unlist_if_done(&log, name)?;
        let decided = log.tip.recent.into_iter().filter(|recent| recent.progress == Progress::Decided);
        Ok(decided.map(|recent| recent.step).collect())
    }

    fn unlist_if_done(&self, log: &FileLog, name: &str) -> Result<()> {
        if log.has_news() { Ok(()) } else { files::remove(&self.news().join(name)) }
    }

    /// Whether a call that named the file may yet finish and show a part of this step to be its own.
    pub(super) fn awaits_a_call(&self, claims: &[Claim], recent: &Recent) -> bool {
        let Progress::Open(evidence) = &recent.progress else { return false };
        let now = Moment::now();
        let is_witnessed = recent.step.source != Source::Outside;
        claims.iter().any(|claim| {
            let patience = match claim.by {
                Claimant::FileTool => HOOK_DEADLINE,
                Claimant::ShellLine if !is_witnessed => LONGEST_COMMAND,
                Claimant::ShellLine | Claimant::Process { .. } => return false,
            };
            claim.at < evidence.found
                && now <= evidence.time().plus(patience)
                && !self.has_moved_on(&claim.author, claim.at)
                && !self.was_stopped(&claim.author, claim.at)
        })
    }
}

impl Round<'_> {
    /// Only the witness knows whether somebody else wrote to a file that it has claimed, and it says so when
    /// it lets go. A step that cannot wait for that is not proven. Returns false if it waits.
    fn settle_witnessed(&self, claims: &[Claim], step: &mut Step, evidence: &Evidence) -> bool {
        let Some(claim) = claims.iter().find(|claim| claim.has_led_to(step, evidence)) else { return true };
        if self.now <= evidence.found.plus(PROMPTLY) && !(self.is_urgent)(&claim.author) {
            return false;
        }
        step.source = Source::Observed;
        true
    }

    /// Gives an open step its author, and says so, unless that depends on a call that is still open.
    fn settle(&mut self, step: &mut Step, evidence: &Evidence) -> bool {
        if step.source != Source::Outside {
            return true;
        }
        // It may be the work of a command that began after this round read the commands.
        if evidence.found > self.now && evidence.found <= Moment::now() {
            return false;
        }
        if !evidence.named_by.is_empty() {
            inference::credit_named(step, evidence, &self.spans);
            return true;
        }
        let real = step.file.real();
        let is_overdue = self.now > evidence.time().plus(LONGEST_COMMAND);
        let mut ran = Vec::new();
        let mut unconfirmed = Vec::new();
        let mut doubted = Vec::new();
        for span in inference::running(step, evidence, &self.spans) {
            let permission = if evidence.is_hidden_stray {
                self.scopes.permission_if_not_ignored(span, &real)
            } else {
                self.scopes.permission(span, &real)
            };
            let candidate = Candidate { span, permission };
            if let Some(cause) = span.benefit_of_doubt(evidence) {
                if candidate.breach().is_some() {
                    doubted.push((span, cause));
                }
                continue;
            }
            // The main agent's own commands can break no term, and would cast doubt on all that a person saves.
            let is_mains_own = span.author.agent.is_main() && candidate.permission == Permission::Unlimited;
            match span.standing {
                Standing::Unconfirmed if !is_overdue => unconfirmed.push(candidate),
                Standing::Unconfirmed | Standing::Lost if is_mains_own => {}
                Standing::Unconfirmed | Standing::Lost => doubted.push((span, Cause::NoEnd)),
                Standing::Foreground | Standing::Job | Standing::Lasting | Standing::LeftBehind => {
                    ran.push(candidate);
                }
            }
        }
        let if_none_ran = inference::weigh(&ran, evidence);
        let finding = inference::weigh(&[&ran[..], &unconfirmed[..]].concat(), evidence);
        // A report cannot wait for other agents' calls, so it lists them beside its own agent. But a call
        // that may yet be refused never takes a change off an agent that did run.
        let is_urgent = match &finding {
            Finding::Suspects { authors, .. } => authors.iter().any(|author| (self.is_urgent)(author)),
            Finding::Outside(_) => false,
        };
        if finding != if_none_ran && !is_urgent {
            return false;
        }
        if matches!(finding, Finding::Outside(_)) {
            let may_be_refused = doubted.iter().any(|(span, _)| span.standing == Standing::Unconfirmed);
            if may_be_refused && !is_overdue {
                return false;
            }
            // A change in a command's last moment also fits the time after it. Its own span comes first.
            doubted.dedup_by(|(later, _), (first, _)| later.author == first.author);
            for (span, cause) in doubted {
                doubt::note(&mut self.doubts, &span.author, cause, step.file.path.to_string());
            }
        }
        finding.apply_to(step);
        true
    }
}
