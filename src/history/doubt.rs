//! Changes that no command is blamed for, and that some command may yet have made against its terms.
//!
//! Such a change stays from outside, so no revert touches it. But the command is not reported clean.

use super::commands::{Span, Standing};
use super::file_log::Evidence;
use super::news::Unseen;
use super::step::Author;

/// Files that a record names.
const NAMED: usize = 5;

/// Why sdc cannot tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The command may or may not have been running.
    NoEnd,
    /// It had ended, and a process that it had started may have been running.
    Children,
    /// The change comes from a move of HEAD, which the command's text does not show.
    HeadMoved,
}

pub struct Doubt {
    pub author: Author,
    pub cause: Cause,
    pub paths: Vec<String>,
}

impl Span {
    /// Why a change in its time is not put down to it, if there is a reason. The likelier author is then
    /// a person, who saves beside a build server or checks out a branch.
    pub(super) fn benefit_of_doubt(&self, evidence: &Evidence) -> Option<Cause> {
        if self.standing == Standing::LeftBehind {
            Some(Cause::Children)
        } else if evidence.follows_head && !self.moves_head {
            Some(Cause::HeadMoved)
        } else {
            None
        }
    }
}

/// Adds a file to the doubt about a command.
pub fn note(doubts: &mut Vec<Doubt>, author: &Author, cause: Cause, path: String) {
    match doubts.iter_mut().find(|doubt| doubt.author == *author && doubt.cause == cause) {
        Some(doubt) => doubt.paths.push(path),
        None => doubts.push(Doubt { author: author.clone(), cause, paths: vec![path] }),
    }
}

impl Doubt {
    pub fn as_unseen(&self) -> Unseen {
        let mut paths: Vec<_> = self.paths.iter().map(String::as_str).collect();
        paths.sort_unstable();
        paths.dedup();
        let more = paths.len().saturating_sub(NAMED);
        paths.truncate(NAMED);
        let mut files = paths.join(", ");
        if more > 0 {
            // Of a mass of changes, only some are given steps.
            files += &format!(" and at least {more} more");
        }
        let why = match self.cause {
            Cause::NoEnd => "the command's end was not reported",
            Cause::Children => "a process of the command's may have outlived it",
            Cause::HeadMoved => "git's HEAD moved while the command ran",
        };
        let reason = format!("{why}, so sdc cannot tell whether it changed {files}");
        Unseen { author: self.author.clone(), reason }
    }
}
