//! Changes that the witness sees a command's processes make.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::file_log::{Claim, Claimant, FileLog, Progress};
use super::step::{Author, Source};
use super::store::{History, Keeping};

/// How long a command waits for the witness of another to let go of a file that nobody has open. That
/// looks at least every 100 ms.
const HANDING_OVER: Duration = Duration::from_millis(150);
const POLL: Duration = Duration::from_millis(1);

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
        is_still_open: impl Fn() -> bool,
    ) -> Result<()> {
        let mut log = self.open(real)?;
        if self.is_claimed_by_another(&log, author)? && !is_still_open() {
            // Only that witness can prove its command's change, and no longer once this one has written.
            let waiting = Instant::now();
            while waiting.elapsed() < HANDING_OVER && self.is_claimed_by_another(&log, author)? {
                drop(log);
                std::thread::sleep(POLL);
                log = self.open(real)?;
            }
        }
        let version = log.tip.version.clone();
        self.catch_up(&mut log, real, Keeping::UnlessSecret)?;
        release(&mut log, author);
        // A process that has changed nothing yet may be on its way to the file.
        let has_written = log.tip.version != version;
        if has_written && log.tip.claims.iter().any(is_process) && !is_still_open() {
            withdraw_proof(&mut log, |_| true);
            log.tip.claims.retain(|claim| !is_process(claim));
        }
        let claim = Claim { author: author.clone(), at: log.tip.seen, by: Claimant::Process { breach } };
        log.tip.claims.push(claim);
        self.save(&mut log)
    }

    /// Says that the command has done with a file. What it changed reaches its session's log through
    /// [`Self::conclude`]. It is proven if the command `was_alone`, which is asked once the file is read.
    pub fn settle(&self, real: &Path, author: &Author, was_alone: impl FnOnce() -> bool) -> Result<()> {
        let mut log = self.open(real)?;
        self.catch_up(&mut log, real, Keeping::UnlessSecret)?;
        if !was_alone() {
            withdraw_proof(&mut log, |claim| claim.author.is_same_call(author));
        }
        release(&mut log, author);
        self.save(&mut log)
    }

    /// Takes back [`Self::about_to_change`], when the file as it is now is not the command's work.
    pub fn disown(&self, real: &Path, author: &Author) -> Result<()> {
        let mut log = self.open(real)?;
        withdraw_proof(&mut log, |claim| claim.author.is_same_call(author));
        release(&mut log, author);
        self.save(&mut log)
    }

    fn is_claimed_by_another(&self, log: &FileLog, author: &Author) -> Result<bool> {
        for claim in log.tip.claims.iter().filter(|claim| is_process(claim)) {
            if !claim.author.is_same_call(author) && self.end_of_supervisor(&claim.author)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Makes the changes under the claims that `is_meant` picks inferred ones.
fn withdraw_proof(log: &mut FileLog, is_meant: impl Fn(&Claim) -> bool) {
    for claim in log.tip.claims.iter().filter(|claim| is_meant(claim)) {
        for recent in &mut log.tip.recent {
            if matches!(&recent.progress, Progress::Open(evidence) if claim.has_led_to(&recent.step, evidence))
            {
                recent.step.source = Source::Observed;
            }
        }
    }
}

fn is_process(claim: &Claim) -> bool {
    matches!(claim.by, Claimant::Process { .. })
}

fn release(log: &mut FileLog, author: &Author) {
    log.tip.claims.retain(|claim| !(is_process(claim) && claim.author.is_same_call(author)));
}
