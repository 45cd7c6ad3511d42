//! Carries a revert out, in an order that a kill at any point leaves recoverable: the record, the log's
//! first entry, the files one by one, the index, the log's second entry, and the record again.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::plan::{Edit, Left, Planned, keep_dependents, keep_if_only_copy};
use super::{Choice, Reverted, databases, folders, staging};
use crate::analysis::resolve::resolve;
use crate::files::{self, Staged};
use crate::history::merge::Version;
use crate::history::work::revert_record::{FileChange, Record};
use crate::history::{FileState, History, Source, Work};
use crate::ids::{AgentId, RepoPath};
use crate::journal::entry::{Change, Entry, Fact, Profile};
use crate::journal::store::Session;
use crate::journal::{Journal, Mask};

/// How long a revert waits for another in the same project.
const PATIENCE: Duration = Duration::from_secs(60);

/// Undoes the chosen changes of an agent, or of an earlier revert. If a revert of the same agent was
/// killed, this one finishes it under the same id.
pub fn revert(history: &History, session: &Session, agent: &AgentId, choice: &Choice) -> Result<Reverted> {
    let _lock = files::open_locked(&session.project.folder.join("revert.lock"), PATIENCE)?;
    let journal = Journal::on_disk(session.clone(), None)?;

    let mut warnings = Vec::new();
    let mut resumed = None;
    for mut record in Record::of(session)? {
        if record.finished || (record.target != *agent && record.id != *agent) {
            continue;
        }
        keep_what_was_done(history, &mut record)?;
        if record.target == *agent {
            resumed = Some(record);
        } else {
            warnings.extend(Work::of(history, session, agent)?.finish(&mut record, &journal)?);
        }
    }

    let work = Work::of(history, session, agent)?;
    let plan = work.plan_revert(choice)?;
    warnings.extend(plan.warnings);
    let mut planned = plan.files;
    if resumed.is_none() && planned.iter().all(|file| file.result.is_err()) {
        return Ok(Reverted { files: work.outcomes(&planned), undo: None, warnings });
    }
    let mut record = match resumed {
        Some(record) => record,
        None => Record::new(session, agent, &work.timelines.reverts)?,
    };
    let done_earlier = record.files.clone();
    for file in &mut planned {
        if let Ok(edit) = &mut file.result
            && let Err(error) = keep_result(history, edit)
        {
            file.result = Err(Left::because(format!("{error:#}")));
        }
    }
    record.files.extend(changes_of(&planned));
    work.plan_folders(&mut record)?;
    record.save(session)?;
    work.log(&record, Vec::new(), &journal)?;

    databases::check_again(&mut planned);
    keep_dependents(&mut planned);
    change_files(history, &record, &mut planned);
    record.files = done_earlier;
    record.files.extend(changes_of(&planned));
    warnings.extend(work.finish(&mut record, &journal)?);

    let undo = if record.files.is_empty() { None } else { Some(record.id) };
    Ok(Reverted { files: work.outcomes(&planned), undo, warnings })
}

fn changes_of(planned: &[Planned]) -> impl Iterator<Item = FileChange> {
    planned.iter().filter_map(|file| file.result.as_ref().ok()).map(|edit| edit.change.clone())
}

/// Cuts the record of a revert that was killed down to the files that it had changed, and clears up.
fn keep_what_was_done(history: &History, record: &mut Record) -> Result<()> {
    let mut done = Vec::new();
    for change in &record.files {
        let real = change.file.real();
        files::remove(&real.with_file_name(record.temporary_name()))?;
        if record.step_of(change, &history.lock(&real)?.steps()?).is_some() {
            done.push(change.clone());
        }
    }
    record.files = done;
    Ok(())
}

/// Keeps what a file and its entry in the index are to hold, so that the record can name it.
fn keep_result(history: &History, edit: &mut Edit) -> Result<()> {
    let change = &mut edit.change;
    // The history now has the file as it is, which is what undoing the revert brings back.
    history.lock(&change.file.real())?;
    change.after = match &edit.version {
        _ if !edit.alters_file => change.before.clone(),
        Version::Absent => None,
        Version::File { mode, content } => {
            Some(history.kept().put_after(change.before.as_ref(), content.bytes()?, *mode)?)
        }
    };
    if let Some(unstaging) = &edit.unstaging {
        change.staged = unstaging.stored(&change.file)?;
    }
    Ok(())
}

/// Files come back before any is removed, so that at no time is a moved file in neither place.
fn change_files(history: &History, record: &Record, planned: &mut [Planned]) {
    let restored: Vec<_> =
        changes_of(planned).filter(|it| it.after.is_some()).map(|it| it.file.real()).collect();
    let turn = |file: &Planned| {
        let real = file.file.real();
        match &file.result {
            // It stands where a folder has to come back, or in a folder where a file has to.
            Ok(edit) if edit.version == Version::Absent => {
                let is_in_the_way =
                    restored.iter().any(|other| other.starts_with(&real) || real.starts_with(other));
                if is_in_the_way { Turn::MakeRoom } else { Turn::Remove }
            }
            _ if file.moved_from.is_empty() => Turn::Restore,
            _ => Turn::Remove,
        }
    };
    let mut order: Vec<usize> = (0..planned.len()).collect();
    order.sort_by_cached_key(|at| turn(&planned[*at]));
    for at in order {
        keep_if_only_copy(planned, at);
        databases::keep_together(planned, at);
        if let Ok(edit) = &planned[at].result
            && let Err(error) = change_file(history, record, edit)
        {
            planned[at].result = Err(Left::because(format!("{error:#}")));
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    MakeRoom,
    Restore,
    Remove,
}

fn change_file(history: &History, record: &Record, edit: &Edit) -> Result<()> {
    let FileChange { file, before, after, .. } = &edit.change;
    let real = file.real();
    let mut locked = history.lock(&real)?;
    let is_as_planned = || {
        ensure!(FileState::holds(before.as_ref(), &real), "it changed while it was being reverted");
        Ok(())
    };
    is_as_planned()?;
    if edit.alters_file {
        let folder = real.parent().context("it has no folder")?;
        ensure!(resolve(folder) == folder, "its folder has become a link");
        match &edit.version {
            Version::Absent => fs::remove_file(&real)?,
            Version::File { mode, content } => {
                folders::clear_place(&real)?;
                record.make_folders_for(&real)?;
                let name = record.temporary_name();
                if edit.version.is_link() {
                    files::link_as(&real, Path::new(OsStr::from_bytes(content.bytes()?)), &name)?;
                } else {
                    let staged = Staged::beside_as(&real, &name, content.bytes()?)?;
                    if let Ok(present) = real.symlink_metadata() {
                        // Only root can give a file away, and only root needs to.
                        staged.take_owner_of(&present);
                    }
                    let staged = staged.with_mode(mode & 0o7777)?;
                    // Flushing takes long enough for an editor to save.
                    is_as_planned()?;
                    staged.put_in_place()?;
                }
            }
        }
    }
    locked.record_revert(record.author(), after.clone()).map(drop)
}

impl Work<'_> {
    /// Ends a revert whose record holds just the files that it changed. Returns a warning, if any.
    fn finish(&self, record: &mut Record, journal: &Journal) -> Result<Option<String>> {
        record.remove_empty_folders();
        let unstaged = staging::carry_out(&record.files);
        let project = &self.timelines.logged.project;
        let mut changes = Vec::new();
        for FileChange { file, origin, before, after, .. } in &record.files {
            let steps = self.history().steps(&file.real())?;
            let own = steps.iter().rfind(|step| step.author.as_ref().is_some_and(|it| it.agent == record.id));
            let change = Change::new(RepoPath::of(&file.real(), project), before.clone(), after.clone());
            changes.push(Change { source: Some(Source::Revert), step: own.map(|step| step.id), ..change });
            // By this the audit knows that the worktree's change is undone.
            if let Some(origin) = origin
                && !record.files.iter().any(|other| other.file == *origin)
            {
                changes.push(Change::new(RepoPath::of(&origin.real(), project), None, None));
            }
        }
        self.log(record, changes, journal)?;
        record.finished = true;
        record.save(journal.session())?;
        Ok(unstaged.err().map(|error| format!("what the agent staged is still staged: {error:#}")))
    }

    fn log(&self, record: &Record, changes: Vec<Change>, journal: &Journal) -> Result<()> {
        let profile = Profile {
            agent_type: "revert".into(),
            parent: Some(AgentId::main()),
            task: format!("undo {}", record.target),
            ..Profile::default()
        };
        let fact = Fact::Reverted { target: record.target.clone(), profile, changes };
        let was_sealed = journal.session().is_sealed();
        let mut log = journal.lock()?;
        log.commit(Entry::new(&record.id, fact), &Mask::default())?;
        if was_sealed {
            log.seal()?;
        }
        Ok(())
    }
}
