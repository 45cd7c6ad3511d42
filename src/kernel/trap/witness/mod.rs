//! The witness: records each file that a command's processes change, and refuses nothing.

mod claims;
mod reporter;
mod strangers;

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::linux::{Answer, Caller, FileId, Gate, Left, Place, Request, Writers};
use super::rules::{Change, How, Reading, Rules, Ruling, companion_at, is_readers_leftover, names};
use super::unwatchable::{self, Obstacle};
use crate::effect::Class;
use crate::judge::Code;
use crate::kernel::BEAT;
use claims::{Claims, Release};
pub use reporter::Reporter;
use strangers::Strangers;

pub struct Witness<'a> {
    pub rules: Rules,
    /// `None` if the state cannot be written, or the command has ended.
    reporter: Option<Reporter<'a>>,
    /// Whether changes are being recorded. The reporter is still told when the command ends.
    is_watching: bool,
    claims: Claims,
    strangers: Strangers,
    /// New files that are probably about to be renamed or removed. They stay claimed, so that they
    /// leave no step if that happens.
    drafts: HashSet<PathBuf>,
    last_beat: Instant,
}

/// Whether a new file is expected to outlast its command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lasting {
    Likely,
    Unlikely,
}

impl<'a> Witness<'a> {
    pub fn new(rules: Rules, reporter: Option<Reporter<'a>>) -> Self {
        Self {
            rules,
            is_watching: reporter.is_some(),
            reporter,
            claims: Claims::new(),
            strangers: Strangers::default(),
            drafts: HashSet::new(),
            last_beat: Instant::now(),
        }
    }

    pub fn never_started(mut self) {
        self.all_ended();
    }

    /// Begins with a trapped call, and returns what it would change. Files that the command has
    /// finished with are settled first, so they are on record before it does anything more.
    pub fn begin(&mut self, request: &Request, caller: &Caller) -> Vec<Change> {
        self.rules.refresh();
        let changes = self.rules.changes(request);
        for change in &changes {
            if let Some(worktree) = self.rules.note_new_worktree(change)
                && let Some(reporter) = &self.reporter
            {
                reporter.made_throwaway(&worktree);
            }
        }
        if !self.is_watching {
            return changes;
        }
        self.claims.note_call(caller);
        // Reads are too many to look at each.
        if !matches!(request, Request::Read(_)) {
            let released = self.claims.look(&changes);
            self.release(released);
        }
        self.beat();
        if let Request::Run(program) = request {
            self.notice_program(program, caller);
        }
        changes
    }

    fn notice_program(&mut self, program: &Place, caller: &Caller) {
        let Some(reporter) = &mut self.reporter else { return };
        if unwatchable::hands_work_over(&program.written) {
            reporter.infer_too();
        }
        // If this process has the flag, the command would have had it without sdc.
        let is_our_doing = || caller.has_no_new_privileges() && rustix::thread::no_new_privs() == Ok(false);
        if unwatchable::gains_privileges(&program.real) && is_our_doing() {
            reporter.hindered(&Obstacle::Privileges(program.written.clone()));
        }
    }

    /// Records a change that is about to be made. `breach` is the term that it breaks.
    pub fn record(&mut self, change: &Change, caller: &Caller, breach: Option<Code>, lasting: Lasting) {
        let Some(reporter) = &mut self.reporter else { return };
        if !self.is_watching || change.is_folder {
            return;
        }
        let real = &change.place.real;
        // A file with two names changes under both, and the witness sees only the one that is used.
        let has_other_name = match change.how {
            How::Share => breach.is_some(),
            How::Open(_) | How::Alter => real.symlink_metadata().is_ok_and(|file| file.nlink() > 1),
            How::Touch | How::Arrive { .. } | How::Remove | How::Leave => false,
        };
        if has_other_name {
            reporter.infer_too();
        }
        if matches!(change.how, How::Touch | How::Share) {
            self.strangers.take_events();
            self.strangers.expect(change);
            return;
        }
        let mut is_claimed = self.claims.contains(real) || self.drafts.contains(real);
        if is_claimed && !self.strangers.have_kept_off(real) {
            // What has happened so far is a step of its own, so that this change can still be proven.
            reporter.settle(real, || false);
            self.strangers.forget(real);
            is_claimed = false;
        }
        if !is_claimed {
            let is_file_or_link = |found: std::fs::Metadata| found.is_file() || found.is_symlink();
            if change.place.exists && !real.symlink_metadata().is_ok_and(is_file_or_link) {
                return;
            }
            let is_open_elsewhere = || FileId::of(real).is_some_and(Writers::exist_anywhere);
            self.strangers.follow(real);
            reporter.about_to_change(real, breach, is_open_elsewhere);
        }
        self.strangers.take_events();
        self.strangers.expect(change);
        let is_new_draft = !is_claimed && !change.place.exists && lasting == Lasting::Unlikely;
        let is_still_draft = self.drafts.contains(real) && !matches!(change.how, How::Remove | How::Leave);
        if is_new_draft || is_still_draft {
            self.drafts.insert(real.clone());
        } else {
            self.drafts.remove(real);
            self.claims.add(change, caller);
        }
    }

    /// Whether a new file looks like one that its program will rename or remove, or will have git ignore.
    pub fn expect_of(&self, change: &Change, breach: Option<Code>) -> Lasting {
        let real = &change.place.real;
        let is_private = matches!(change.how, How::Open(opening) if opening.is_private);
        let is_lock = || real.extension().is_some_and(|extension| extension == "lock");
        let is_being_set_up = || {
            let mut folders = real.ancestors().skip(1);
            let is_hidden_soon =
                |folder: &Path| names::is_staging_folder(folder) || names::may_ignore_itself(folder);
            folders
                .any(|folder| folder.starts_with(self.rules.workspace.checkout()) && is_hidden_soon(folder))
        };
        let is_draft = (is_private && !names::is_compressed(real))
            || names::is_temporary(real)
            || companion_at(real).is_some()
            || (breach.is_some() && (is_lock() || is_being_set_up()));
        if is_draft { Lasting::Unlikely } else { Lasting::Likely }
    }

    fn release(&mut self, released: Vec<Release>) {
        let Some(reporter) = &mut self.reporter else { return };
        for release in released {
            let (Release::Done(real) | Release::Replaced(real)) = &release;
            match release {
                Release::Done(_) => reporter.settle(real, || self.strangers.have_kept_off(real)),
                // Whoever saved over the file may have kept what the command wrote.
                Release::Replaced(_) if self.strangers.was_written(real) => reporter.settle(real, || false),
                Release::Replaced(_) => reporter.disown(real),
            }
            self.strangers.forget(real);
        }
    }

    /// Treats the drafts that are still there as the ordinary files that they have turned out to be.
    pub fn conclude_drafts(&mut self) {
        let Some(reporter) = &mut self.reporter else { return };
        self.rules.refresh();
        for real in self.drafts.drain() {
            if self.rules.is_disposable(&self.rules.workspace.link_target(&real))
                || is_readers_leftover(&real)
            {
                reporter.disown(&real);
                self.strangers.forget(&real);
            } else {
                self.claims.resume(real);
            }
        }
    }

    /// Settles the files that no process has open.
    pub fn settle_finished(&mut self) {
        let released = self.claims.release_finished(&[]);
        self.release(released);
        if let Some(reporter) = &mut self.reporter {
            reporter.publish();
        }
    }

    fn beat(&mut self) {
        if let Some(reporter) = &self.reporter
            && self.last_beat.elapsed() >= BEAT
        {
            reporter.beat();
            self.last_beat = Instant::now();
        }
    }

    /// Tools keep their own state in hidden folders of the home. Only a contract that names such a
    /// file, or sdc's own protection, makes a change to it worth a record.
    fn is_tool_state(&self, real: &Path) -> bool {
        const PERSONAL: [&str; 4] = [".ssh", ".aws", ".gnupg", ".claude"];
        let workspace = &self.rules.workspace;
        if workspace.checkout_of(real).is_some() {
            return false;
        }
        let target = workspace.resolved(real, real.into());
        let Ok(below) = real.strip_prefix(workspace.home()) else {
            return ["/proc", "/sys", "/dev", "/run"].iter().any(|folder| real.starts_with(folder));
        };
        let first = below.iter().next().and_then(|name| name.to_str()).unwrap_or_default();
        let is_in_hidden_folder =
            first.starts_with('.') && below.iter().count() > 1 && !PERSONAL.contains(&first);
        let is_log = first.ends_with("history") || first.ends_with("hst") || first.ends_with("-hsts");
        let is_host_list = below.to_string_lossy().starts_with(".ssh/known_hosts");
        (is_in_hidden_folder || is_log || is_host_list) && target.class == Class::Ordinary
    }
}

impl Gate for Witness<'_> {
    fn answer(&mut self, request: &Request, caller: &Caller) -> Answer {
        if !self.is_watching {
            return Answer::Proceed;
        }
        let changes = self.begin(request, caller);
        match (request, &mut self.reporter) {
            (Request::Ring | Request::Unreadable, Some(reporter)) => reporter.infer_too(),
            (Request::Listen, Some(reporter)) => reporter.hindered(&Obstacle::Listener),
            _ => {}
        }
        // sdc records its own changes, and holds a file's history while it makes them.
        let is_sdc =
            std::cell::LazyCell::new(|| caller.program().is_some_and(|name| unwatchable::is_sdc(&name)));
        for change in &changes {
            let ruling = self.rules.change(change, caller);
            self.rules.note(change);
            let breach = match ruling {
                Ruling::Free | Ruling::ReadOnlyRepository(_) => continue,
                Ruling::Allowed => None,
                Ruling::Against(_) if self.rules.reading_of_database(change) == Some(Reading::ClearsAway) => {
                    continue;
                }
                Ruling::Against(denial) => Some(denial.code),
            };
            if *is_sdc || (breach != Some(Code::ForbidArg) && self.is_tool_state(&change.place.real)) {
                continue;
            }
            self.record(change, caller, breach, self.expect_of(change, breach));
        }
        Answer::Proceed
    }

    fn patience(&self) -> Option<Duration> {
        self.reporter.as_ref()?;
        Some(self.claims.patience().map_or(BEAT, |patience| patience.min(BEAT)))
    }

    fn wake(&mut self) {
        // The kernel holds only so many events.
        self.strangers.take_events();
        let released = self.claims.look(&[]);
        self.release(released);
        self.beat();
    }

    fn command_ended(&mut self, left: Left) {
        match left {
            Left::Nothing => self.all_ended(),
            Left::Children => {
                self.conclude_drafts();
                self.settle_finished();
            }
        }
    }

    fn all_ended(&mut self) {
        self.conclude_drafts();
        let released = self.claims.release_all();
        self.release(released);
        self.strangers.leave_idle_folders();
        if let Some(reporter) = self.reporter.take() {
            reporter.ended();
        }
    }

    /// The keeper watches nothing. If a fault in the witness ended the supervisor, it must not end this too.
    fn take_over(&mut self) {
        self.is_watching = false;
        if let Some(reporter) = &mut self.reporter {
            reporter.lost_supervisor();
        }
    }
}
