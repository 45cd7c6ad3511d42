//! Tells the history what one command does. A failure here never stops the command: it becomes a
//! record of what was not seen.

use std::path::Path;

use anyhow::Result;

use crate::analysis::Worktree;
use crate::engine::Assignment;
use crate::history::{History, Lifetime, Running, Watching};
use crate::judge::Code;
use crate::kernel::trap::unwatchable::{self, Obstacle};

pub struct Reporter<'a> {
    history: &'a History<'a>,
    assignment: &'a Assignment,
    /// The shell line, if the command is only watched.
    line: Option<&'a str>,
    running: Running,
    infers_too: bool,
    has_failed: bool,
    /// Whether there may be something that no log has yet.
    has_news: bool,
}

impl<'a> Reporter<'a> {
    /// Records that the command starts now.
    pub fn start(
        history: &'a History<'a>,
        assignment: &'a Assignment,
        line: Option<&'a str>,
    ) -> Result<Self> {
        let running = history.command_started(&assignment.author, Watching::Witnessed)?;
        Ok(Self { history, assignment, line, running, infers_too: false, has_failed: false, has_news: false })
    }

    pub fn beat(&self) {
        self.running.beat();
    }

    pub fn ended(mut self) {
        let Assignment { author, is_call, .. } = self.assignment;
        if self.infers_too && !is_call {
            // Only the hook compares the checkout.
            self.not_seen(
                "the command could change files out of the kernel layer's sight, as through a daemon",
            );
        }
        self.publish();
        // If this fails, the command counts as killed, which says what was not seen.
        let _ = self.running.ended();
        if !is_call {
            // If this fails, the note of the command is only kept for longer.
            let _ = self.history.command_returned(author, Lifetime::Call, None);
        }
    }

    pub fn about_to_change(&mut self, real: &Path, breach: Option<Code>, is_open: impl Fn() -> bool) {
        self.has_news = true;
        let breach = breach.map(|code| code.to_string());
        let recorded = self.history.about_to_change(real, &self.assignment.author, breach, is_open);
        self.check(recorded);
    }

    pub fn settle(&mut self, real: &Path, was_alone: impl FnOnce() -> bool) {
        self.has_news = true;
        let recorded = self.history.settle(real, &self.assignment.author, was_alone);
        self.check(recorded);
    }

    pub fn disown(&mut self, real: &Path) {
        let recorded = self.history.disown(real, &self.assignment.author);
        self.check(recorded);
    }

    pub fn made_throwaway(&self, worktree: &Worktree) {
        // If this fails, the agent's later commands cannot remove the worktree.
        let _ = self.assignment.note_throwaway(worktree);
    }

    /// Writes the changes so far to the log. If that fails, they wait for the next process that does.
    pub fn publish(&mut self) {
        if std::mem::take(&mut self.has_news) {
            let _ = self.assignment.publish();
        }
    }

    /// Says that the command can change files out of the witness's sight.
    pub fn infer_too(&mut self) {
        if !self.infers_too {
            self.infers_too = true;
            let recorded = self.running.infer_too();
            self.check(recorded);
        }
    }

    pub fn lost_supervisor(&mut self) {
        self.not_seen("the witness was killed while the command ran, so its later changes are only inferred");
    }

    /// Says that being watched has got in the command's way, so that it need not again.
    pub fn hindered(&mut self, obstacle: &Obstacle) {
        // A confined command is meant to be hindered.
        let (Some(line), Some(journal)) = (self.line, self.assignment.journal()) else { return };
        let remembered = unwatchable::remember(&journal.session().project, line);
        let told = remembered
            .and_then(|()| journal.post(&self.assignment.author.agent, "unwatched", &obstacle.note()));
        self.check(told);
    }

    fn check(&mut self, recorded: Result<()>) {
        if let Err(error) = recorded
            && !self.has_failed
        {
            self.has_failed = true;
            self.not_seen(&format!("the witness could not record a change: {error:#}"));
        }
    }

    fn not_seen(&mut self, reason: &str) {
        self.has_news = true;
        // With state that cannot be written there is nowhere left to say it.
        let _ = self.history.not_seen(&self.assignment.author, reason);
        self.infer_too();
    }
}
