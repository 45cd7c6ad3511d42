//! The files that a command is in the middle of changing.
//!
//! A claim starts before the call that changes a file, and must end as soon as the command is done
//! with the file: if anybody else writes to it until then, the command's change is only inferred.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::kernel::trap::linux::{Caller, FileId, Progress, Writers};
use crate::kernel::trap::rules::{Change, How};

/// The wait for the first look after a call. It doubles for as long as files stay open.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// Looking may take this long in all before it is rationed.
const FREE_LOOKING: Duration = Duration::from_millis(200);
/// Once it is, the command runs this many times as long as a look took before the next one.
const RUN_PER_LOOK: u32 = 8;

#[derive(Default)]
struct Claim {
    /// Calls on the file that may not have returned.
    calls: Vec<Progress>,
    /// What the command opened to write, unless it has since moved or removed it.
    file: Option<FileId>,
    /// The descriptor that it was last found open on.
    link: Option<PathBuf>,
    may_be_mapped: bool,
}

/// How a claim ended.
pub enum Release {
    /// The file is as the command left it.
    Done(PathBuf),
    /// Somebody else has put another file in its place.
    Replaced(PathBuf),
}

pub struct Claims {
    open: HashMap<PathBuf, Claim>,
    pause: Duration,
    spent_looking: Duration,
    next_look: Instant,
}

impl Claims {
    pub fn new() -> Self {
        Self {
            open: HashMap::new(),
            pause: FIRST_PAUSE,
            spent_looking: Duration::ZERO,
            next_look: Instant::now(),
        }
    }

    pub fn contains(&self, real: &Path) -> bool {
        self.open.contains_key(real)
    }

    pub fn add(&mut self, change: &Change, caller: &Caller) {
        let real = &change.place.real;
        let claim = self.open.entry(real.clone()).or_default();
        claim.calls.push(Progress::of(caller));
        match change.how {
            How::Open(opening) => {
                claim.file = FileId::of(real);
                claim.may_be_mapped |= opening.reads;
            }
            How::Arrive { .. } | How::Remove | How::Leave => {
                claim.file = None;
                claim.link = None;
            }
            How::Alter | How::Touch | How::Share => {}
        }
        self.pause = FIRST_PAUSE;
    }

    /// Claims a file that the command changed earlier, and may still have open.
    pub fn resume(&mut self, real: PathBuf) {
        self.open.entry(real).or_default();
    }

    /// A thread that makes a call has returned from those before it.
    pub fn note_call(&mut self, caller: &Caller) {
        for claim in self.open.values_mut() {
            claim.calls.retain(|call| call.thread != caller.thread);
        }
    }

    /// How long until the next look is due.
    pub fn patience(&self) -> Option<Duration> {
        if self.open.is_empty() {
            return None;
        }
        Some(self.pause.max(self.next_look.saturating_duration_since(Instant::now())))
    }

    /// Like [`Self::release_finished`], unless looking is taking too much of the command's time. The
    /// files in `changing` are about to be changed again, so they stay claimed.
    pub fn look(&mut self, changing: &[Change]) -> Vec<Release> {
        let started = Instant::now();
        if self.open.is_empty() || started < self.next_look {
            return Vec::new();
        }
        let released = self.release_finished(changing);
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        self.spent_looking += started.elapsed();
        if self.spent_looking > FREE_LOOKING {
            self.next_look = Instant::now() + (started.elapsed() * RUN_PER_LOOK).min(LONGEST_PAUSE);
        }
        released
    }

    /// Ends the claims on files that the command is done with.
    pub fn release_finished(&mut self, changing: &[Change]) -> Vec<Release> {
        let mut idle = Vec::new();
        for (real, claim) in &mut self.open {
            claim.calls.retain_mut(|call| !call.is_over());
            let is_changing = changing.iter().any(|change| change.place.real == *real);
            if claim.calls.is_empty() && !is_changing && !claim.is_still_open(real) {
                idle.push(real.clone());
            }
        }
        // This must come after every call is known to be over, or a descriptor could be yet to appear.
        let writers = std::cell::LazyCell::new(Writers::find);
        let mut released = Vec::new();
        for real in idle {
            let Some(claim) = self.open.get_mut(&real) else { continue };
            let now = FileId::of(&real);
            let is_replaced = claim.file.is_some() && claim.file != now;
            if let Some(file) = now
                && !is_replaced
                && claim.is_held(file, writers.as_ref())
            {
                continue;
            }
            self.open.remove(&real);
            released.push(if is_replaced { Release::Replaced(real) } else { Release::Done(real) });
        }
        released
    }

    /// Ends every claim, once no process is left.
    pub fn release_all(&mut self) -> Vec<Release> {
        let release = |(real, claim): (PathBuf, Claim)| {
            let is_replaced = claim.file.is_some() && claim.file != FileId::of(&real);
            if is_replaced { Release::Replaced(real) } else { Release::Done(real) }
        };
        self.open.drain().map(release).collect()
    }
}

impl Claim {
    /// The quick test, for a file that stays open for long.
    fn is_still_open(&self, real: &Path) -> bool {
        let behind_link = self.link.as_deref().and_then(FileId::behind);
        behind_link.is_some() && behind_link == FileId::of(real)
    }

    fn is_held(&mut self, file: FileId, writers: Option<&Writers>) -> bool {
        // With no way to tell, a claim lasts as long as the command.
        let Some(writers) = writers else { return true };
        self.link = writers.link_to(file).map(PathBuf::from);
        let is_held = self.link.is_some() || (self.may_be_mapped && writers.have_mapped(file));
        if is_held {
            self.file = Some(file);
        }
        is_held
    }
}
