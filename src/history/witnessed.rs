//! Changes that the witness sees a command's processes make.

use std::path::Path;

use anyhow::Result;

use super::file_log::{Claim, Claimant, FileLog};
use super::step::Author;
use super::store::{History, Keeping};

impl History<'_> {
    /// Says that a process of `author`'s command is about to change a file. Until [`Self::settle`],
    /// every change to it is that command's. `breach` is the code of the term that this would break.
    ///
    /// If another command has not settled its own change, `is_still_open` is asked whether any process
    /// has the file open for writing. If one has, what follows could be either's, and is only inferred.
    pub fn about_to_change(
        &self,
        real: &Path,
        author: &Author,
        breach: Option<String>,
        is_still_open: impl FnOnce() -> bool,
    ) -> Result<()> {
        let mut log = self.open(real)?;
        let version = log.tip.version.clone();
        self.catch_up(&mut log, real, Keeping::UnlessSecret)?;
        release(&mut log, author);
        // A process that has changed nothing yet may be on its way to the file.
        let has_written = log.tip.version != version;
        if has_written && log.tip.claims.iter().any(is_process) && !is_still_open() {
            log.tip.claims.retain(|claim| !is_process(claim));
        }
        let claim = Claim { author: author.clone(), at: log.tip.seen, by: Claimant::Process { breach } };
        log.tip.claims.push(claim);
        self.save(&mut log)
    }

    /// Says that the command has done with a file. What it changed reaches its session's log through
    /// [`Self::conclude`].
    pub fn settle(&self, real: &Path, author: &Author) -> Result<()> {
        let mut log = self.open(real)?;
        self.catch_up(&mut log, real, Keeping::UnlessSecret)?;
        release(&mut log, author);
        self.save(&mut log)
    }

    /// Takes back [`Self::about_to_change`], when the file as it is now is not the command's work.
    pub fn disown(&self, real: &Path, author: &Author) -> Result<()> {
        let mut log = self.open(real)?;
        release(&mut log, author);
        self.save(&mut log)
    }
}

fn is_process(claim: &Claim) -> bool {
    matches!(claim.by, Claimant::Process { .. })
}

fn release(log: &mut FileLog, author: &Author) {
    log.tip.claims.retain(|claim| !(is_process(claim) && claim.author.is_same_call(author)));
}
