//! A SQLite database and its companions hold one state between them, so they go back together or not at all.
//! An old log beside a newer database loses rows, and so does a database without its log.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Choice;
use super::plan::{Chosen, Left, Planned};
use crate::analysis::sqlite::{Companion, HEADER, is_database};
use crate::history::merge::Version;
use crate::history::{FileState, Moment, Source, Step, Work};
use crate::text::plain;

const MAY_HOLD_OTHERS_ROWS: &str = "another program may have written rows to this database while the agent \
    had it open; give the database's path to revert it all the same";

/// A file of the plan that is a database or a companion.
struct Member<'c> {
    /// Its position in the plan.
    at: usize,
    real: PathBuf,
    chosen: &'c Chosen<'c>,
}

impl Work<'_> {
    /// Adds what the agent did to the companions of the chosen files.
    pub(super) fn add_companions<'w>(&'w self, chosen: &mut Vec<Chosen<'w>>) {
        for timeline in &self.files {
            let Some((_, database)) = Companion::named(&timeline.file.real()) else { continue };
            let has = |real: &Path| chosen.iter().any(|file| file.timeline.file.real() == real);
            if has(&database) && !has(&timeline.file.real()) && is_database(&database) {
                chosen.push(Chosen { timeline, steps: timeline.own.clone() });
            }
        }
    }

    /// Ties each database to its companions, and leaves those that cannot safely go back. `chosen` has the
    /// steps of the last files in `planned`.
    pub(super) fn tie_databases(&self, planned: &mut [Planned], chosen: &[&Chosen], choice: &Choice) {
        let mut groups: BTreeMap<PathBuf, Vec<Member>> = BTreeMap::new();
        for (at, chosen) in (planned.len() - chosen.len()..).zip(chosen) {
            let real = planned[at].file.real();
            let database = Companion::named(&real).map_or_else(|| real.clone(), |(_, database)| database);
            groups.entry(database).or_default().push(Member { at, real, chosen });
        }
        for (database, members) in groups {
            let main = members.iter().find(|member| member.real == database);
            if !is_database(&database) && !main.is_some_and(|main| becomes_database(&planned[main.at])) {
                continue;
            }
            for member in &members {
                planned[member.at].goes_with = members.iter().map(|other| other.at).collect();
            }
            if members.iter().any(|member| planned[member.at].result.is_err()) {
                continue;
            }
            let objection = match main {
                Some(main) if may_hold_others_rows(main, &planned[main.at]) => {
                    if choice.paths.contains(&database) {
                        // So an agent that gives the path still has to ask the user.
                        planned[main.at].inferred = true;
                        None
                    } else {
                        Some(MAY_HOLD_OTHERS_ROWS.into())
                    }
                }
                None if !members.iter().all(|member| self.can_go_back_alone(member, &database)) => {
                    Some(format!("it is a part of the database {}, which stays as it is", name_of(&database)))
                }
                _ => None,
            };
            let by_companion = || {
                let other = name_of(&companion_left_out(&database, &members)?);
                Some(format!("{other} is not the agent's to revert, so a program may be using the database"))
            };
            if let Some(reason) = objection.or_else(by_companion) {
                planned[main.unwrap_or(&members[0]).at].result = Err(Left::because(reason));
            }
        }
    }

    /// Whether a companion can be reverted though the plan does not change its database.
    fn can_go_back_alone(&self, companion: &Member, database: &Path) -> bool {
        let Chosen { timeline, steps } = companion.chosen;
        let steps: Vec<_> = steps.iter().map(|at| &timeline.steps[*at]).collect();
        let Some(first) = steps.first() else { return false };
        if let Some(of_database) = self.files.iter().find(|timeline| timeline.file.real() == database) {
            // A revert was killed after it had put the database back.
            let is_later_revert = |last: &Step| last.source == Source::Revert && last.at > first.at;
            return of_database.steps.last().is_some_and(is_later_revert);
        }
        // What is in a companion that the agent made may be anybody's, but a deletion holds nothing.
        let is_certain = |step: &&Step| match step.source {
            Source::Revert => true,
            Source::Tool | Source::Kernel => step.after.is_none(),
            Source::Observed | Source::Outside => false,
        };
        steps.iter().all(is_certain)
            && database.metadata().is_ok_and(|found| Moment::of_change(&found) < first.at)
    }
}

fn becomes_database(file: &Planned) -> bool {
    let content = file.result.as_ref().ok().and_then(|edit| edit.version.bytes());
    content.is_some_and(|bytes| bytes.starts_with(&HEADER))
}

/// Programs share a database. Even one that only reads has it open for writing, and copies the others' rows
/// from the log into it. So neither timing nor the kernel shows whose rows a change holds.
fn may_hold_others_rows(database: &Member, planned: &Planned) -> bool {
    let Chosen { timeline, steps } = database.chosen;
    let is_by_program = |at: &usize| matches!(timeline.steps[*at].source, Source::Kernel | Source::Observed);
    let is_replaced = planned.result.as_ref().is_ok_and(|it| it.alters_file && it.version != Version::Absent);
    is_replaced && is_database(&database.real) && steps.iter().any(is_by_program)
}

/// A companion that is there, and that the plan would leave as it is.
fn companion_left_out(database: &Path, members: &[Member]) -> Option<PathBuf> {
    for companion in Companion::ALL {
        let real = companion.beside(database);
        let Ok(found) = real.symlink_metadata() else { continue };
        // With `journal_mode=truncate`, an empty journal is there for good.
        let is_idle = companion == Companion::Journal && found.len() == 0;
        if !is_idle && !members.iter().any(|member| member.real == real) {
            return Some(real);
        }
    }
    None
}

/// Leaves a database's file if another of them has to stay.
pub(super) fn keep_together(planned: &mut [Planned], at: usize) {
    let stuck = planned[at].goes_with.iter().find(|other| planned[**other].result.is_err());
    if let Some(other) = stuck
        && planned[at].result.is_ok()
    {
        let other = name_of(&planned[*other].file.real());
        planned[at].result = Err(Left::because(format!("it goes back only with {other}, which has to stay")));
    }
}

/// Looks at every file of each database again, so that none is changed if one has changed since the plan.
pub(super) fn check_again(planned: &mut [Planned]) {
    for file in planned.iter_mut().filter(|file| !file.goes_with.is_empty()) {
        if let Ok(edit) = &file.result
            && !FileState::holds(edit.change.before.as_ref(), &file.file.real())
        {
            file.result = Err(Left::because("it changed while it was being reverted"));
        }
    }
}

fn name_of(real: &Path) -> String {
    plain(&real.file_name().unwrap_or_default().to_string_lossy()).into()
}
