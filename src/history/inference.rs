//! Says whose a change is when nobody has proved it theirs, from the commands that ran at the time.
//!
//! There is no I/O here. docs/authorship.md gives the rules in words.

use std::path::Path;
use std::time::Duration;

use super::commands::{Span, Standing};
use super::file_log::Evidence;
use super::scope::Permission;
use super::step::{Author, Moment, Source, Step};

/// A command that has run in the background for longer than this is taken for a server or a watcher.
const LONG_LIVED: Duration = Duration::from_secs(10);
/// One that ran for longer than this was a server too, though it has ended.
const LONGEST_JOB: Duration = Duration::from_secs(10 * 60);

/// Whose a change is.
#[derive(Debug, PartialEq)]
pub(super) enum Finding {
    /// Nobody's. The commands listed were running, and are unlikely to have made it.
    Outside(Vec<Author>),
    /// One agent's, or any of several. With a breach, none of them may write the file.
    Suspects { authors: Vec<Author>, breach: Option<String> },
}

/// A command that can have made a change.
#[derive(Clone)]
pub(super) struct Candidate<'s> {
    pub span: &'s Span,
    pub permission: Permission,
}

/// The commands in the file's checkout that ran when it changed.
pub(super) fn running<'s>(step: &Step, evidence: &Evidence, spans: &'s [Span]) -> Vec<&'s Span> {
    let real = step.file.real();
    if !real.starts_with(step.file.top()) || is_an_editors(&real) {
        return Vec::new();
    }
    spans.iter().filter(|span| span.checkout == step.file.checkout && span.ran_during(evidence)).collect()
}

/// Whether a file is one that Finder, Vim, Emacs or a JetBrains editor keeps beside a person's work.
fn is_an_editors(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_swap = name.starts_with('.') && [".swp", ".swo", ".swx"].iter().any(|end| name.ends_with(end));
    let is_emacs = name.starts_with(".#") || (name.starts_with('#') && name.ends_with('#'));
    let is_jetbrains = name.ends_with("___jb_tmp___") || name.ends_with("___jb_old___");
    name == ".DS_Store" || is_swap || is_emacs || is_jetbrains
}

impl Span {
    pub(super) fn ran_during(&self, evidence: &Evidence) -> bool {
        evidence.fits(self.start, self.end.unwrap_or(Moment(u64::MAX)))
    }
}

/// Weighs commands that are all taken to have run.
pub(super) fn weigh(candidates: &[Candidate], evidence: &Evidence) -> Finding {
    let best = candidates.iter().map(|candidate| candidate.rank(evidence)).min();
    let first: Vec<_> =
        candidates.iter().filter(|candidate| Some(candidate.rank(evidence)) == best).collect();
    if best.is_none_or(|rank| rank == Rank::Bystander) {
        return Finding::Outside(agents_of(&first));
    }
    let allowed: Vec<_> = first.iter().copied().filter(|candidate| candidate.breach().is_none()).collect();
    if allowed.is_empty() {
        let breach = first.iter().find_map(|candidate| candidate.breach()).map(String::from);
        Finding::Suspects { authors: agents_of(&first), breach }
    } else {
        Finding::Suspects { authors: agents_of(&allowed), breach: None }
    }
}

/// How likely a command is to be the one at work. Only the best rank that is present counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    AtWork,
    LongLived,
    /// The main agent's server. It may write anything, so it would be given all that a person saves.
    Bystander,
}

impl Candidate<'_> {
    pub fn breach(&self) -> Option<&str> {
        match &self.permission {
            Permission::Breach(code) => Some(code),
            Permission::Unlimited | Permission::InScope => None,
        }
    }

    fn rank(&self, evidence: &Evidence) -> Rank {
        let is_unlimited = self.permission == Permission::Unlimited;
        let is_mains_own = is_unlimited && self.span.author.agent.is_main();
        let is_young = evidence.time() <= self.span.start.plus(LONG_LIVED);
        match self.span.standing {
            Standing::Foreground | Standing::Unconfirmed | Standing::Lost => Rank::AtWork,
            Standing::LeftBehind => Rank::Bystander,
            Standing::Lasting if is_mains_own => Rank::Bystander,
            Standing::Job if is_mains_own && evidence.time() > self.span.start.plus(LONGEST_JOB) => {
                Rank::Bystander
            }
            Standing::Lasting if is_unlimited => Rank::LongLived,
            Standing::Job | Standing::Lasting if is_young => Rank::AtWork,
            Standing::Job | Standing::Lasting => Rank::LongLived,
        }
    }
}

/// Each agent once, by the command that it started last.
fn agents_of(candidates: &[&Candidate]) -> Vec<Author> {
    let mut spans: Vec<_> = candidates.iter().map(|candidate| candidate.span).collect();
    spans.sort_by_key(|span| (&span.author.session, &span.author.agent, std::cmp::Reverse(span.start)));
    spans.dedup_by(|later, first| later.author.is_same_agent(&first.author));
    spans.into_iter().map(|span| span.author.clone()).collect()
}

impl Finding {
    pub fn apply_to(self, step: &mut Step) {
        match self {
            Self::Outside(bystanders) => step.candidates = bystanders,
            Self::Suspects { mut authors, breach } => {
                step.source = Source::Observed;
                step.breach = breach;
                if authors.len() == 1 {
                    step.author = authors.pop();
                } else {
                    step.candidates = authors;
                }
            }
        }
    }
}

/// Gives a change to the calls that named the file. It is proven only if nothing else can have had a
/// hand in it.
pub(super) fn credit_named(step: &mut Step, evidence: &Evidence, spans: &[Span]) {
    let mut authors: Vec<Author> = evidence.named_by.iter().map(|naming| naming.author.clone()).collect();
    authors.dedup_by(|later, first| later.is_same_agent(first));
    let breaches: Option<Vec<_>> = evidence.named_by.iter().map(|naming| naming.breach.clone()).collect();
    let breach = breaches.and_then(|mut all| all.pop());

    // An earlier write by another command would lie under the last one, so only the overlap counts.
    let is_rival = |span: &Span| {
        let is_server = span.standing == Standing::Lasting && span.start.plus(LONG_LIVED) < evidence.since;
        span.checkout == step.file.checkout
            && span.start <= evidence.found
            && span.end.is_none_or(|end| end >= evidence.since)
            && !is_server
            && span.standing != Standing::LeftBehind
            && !authors.iter().any(|author| author.is_same_agent(&span.author))
    };
    let is_proven = authors.len() == 1
        && evidence.named_by.iter().all(|naming| naming.undisturbed)
        && !spans.iter().any(is_rival);
    Finding::Suspects { authors, breach }.apply_to(step);
    if is_proven {
        step.source = Source::Tool;
    }
}
