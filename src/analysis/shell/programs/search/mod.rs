//! Searches, which are refused only if they would really open a file that may not be read.

mod grep;
mod matcher;
mod ripgrep;

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

pub use grep::grep;
use matcher::Opened;
pub use ripgrep::{ripgrep, silver_searcher};

use super::super::Shell;
use super::super::paths::Links;
use super::super::state::State;
use crate::analysis::tree::{LISTED, WALKED};
use crate::effect::{Effect, Target};

/// Flags that one denial offers.
const HINTS: usize = 6;

/// How one call of a search program picks its files.
trait Picker {
    /// The walk through a folder that the command names as `shown`, unless that cannot be told.
    fn walk(&self, folder: &Path, shown: &str) -> Option<WalkBuilder>;
    /// Whether it opens a file that the command names, or that its walk comes to.
    fn opens(&self, shown: &str) -> bool;
    fn links(&self) -> Links;
    /// The flag that leaves out a file or a folder by name.
    fn flag_against(&self, name: &str, is_folder: bool) -> String;
}

/// The operand that stands for the working folder when none is given. Paths below it are printed bare.
const HERE: &str = "";

fn folder_named(shell: &Shell, operand: &str, state: &State) -> Option<Target> {
    let path = if operand == HERE { "." } else { operand };
    shell.locate(path, true, state).filter(|target| target.real.is_dir())
}

/// The files that a walk comes to and opens. `None` marks the point past which it is not followed.
fn files<'a>(
    picker: &'a dyn Picker,
    folder: &'a Path,
    operand: &'a str,
) -> Option<impl Iterator<Item = Option<Opened>> + 'a> {
    let entries = picker.walk(folder, operand)?.build().flatten().take(WALKED + 1).enumerate();
    Some(entries.filter_map(move |(number, entry)| {
        match number {
            LISTED => crate::watchdog::arm(),
            WALKED => return Some(None),
            _ => {}
        }
        let shown =
            Path::new(operand).join(entry.path().strip_prefix(folder).ok()?).to_string_lossy().into_owned();
        let is_opened = entry.file_type()?.is_file() && picker.opens(&shown);
        is_opened.then(|| Some(Opened { shown, real: entry.into_path() }))
    }))
}

/// Adds the effects of searching each operand.
fn search(shell: &mut Shell, picker: &dyn Picker, operands: &[&str], state: &State) {
    let guard = shell.context.guard;
    for operand in operands {
        let Some(folder) = folder_named(shell, operand, state) else {
            if *operand == HERE {
                shell.lost_read();
            } else if picker.opens(operand) {
                shell.read(operand, state);
            }
            continue;
        };
        if guard.may_read(&folder) {
            shell.add(Effect::Search(folder.clone()));
        }
        if guard.limits_reads() || shell.holds_key(&folder) {
            refuse_within(shell, picker, &folder.real, operand);
        }
    }
}

/// Adds a read of a file in the folder that may not be read, with the flags that avoid all such.
fn refuse_within(shell: &mut Shell, picker: &dyn Picker, folder: &Path, operand: &str) {
    let context = shell.context;
    let Some(files) = files(picker, folder, operand) else { return shell.lost() };
    let target_at = |path: &Path| match picker.links() {
        Links::Followed => context.workspace.target(path),
        Links::Kept => context.workspace.resolved(path, path.into()),
    };
    let mut forbidden = None;
    let mut out_of_scope = Vec::new();
    let mut flags = Vec::new();
    let mut left_out: Vec<PathBuf> = Vec::new();
    for file in files {
        let Some(Opened { real: path, .. }) = file else {
            shell.lost();
            break;
        };
        if left_out.iter().any(|top| path.starts_with(top)) {
            continue;
        }
        let target = target_at(&path);
        if context.guard.may_read(&target) {
            continue;
        }
        // The user may be asked about this one, so the walk goes on to any that they may not.
        if !context.guard.forbids(&target) {
            out_of_scope.push(target);
            continue;
        }
        let inside = path.ancestors().take_while(|above| *above != folder);
        let top = inside.filter(|above| context.guard.forbids(&target_at(above))).last().unwrap_or(&path);
        let flag = picker.flag_against(&top.file_name().unwrap_or_default().to_string_lossy(), top != path);
        if !flags.contains(&flag) {
            flags.push(flag);
        }
        left_out.push(top.to_owned());
        forbidden.get_or_insert(target);
        if flags.len() == HINTS {
            break;
        }
    }
    let hint = match forbidden {
        Some(_) => format!("Add {} to leave that out, or search a narrower folder.", flags.join(" ")),
        None => "Search only the folders that this task may read.".into(),
    };
    if let Some(target) = forbidden.or_else(|| context.guard.worst_read(&mut out_of_scope.into_iter())) {
        shell.add(Effect::Read(Target { hint: Some(hint), ..target }));
    }
}

/// Every file that the search opens, if the disk still shows them as the search will find them.
fn opened(shell: &Shell, picker: &dyn Picker, operands: &[&str], state: &State) -> Option<Vec<Opened>> {
    // Nothing is refused to an agent without terms, so the answer is not worth its cost.
    if !shell.context.guard.is_restricted() {
        return None;
    }
    let mut found = Vec::new();
    for operand in operands {
        let target = shell.locate(if *operand == HERE { "." } else { operand }, true, state)?;
        if !shell.is_as_on_disk(&target.real, state) {
            return None;
        }
        if target.real.is_dir() {
            found.extend(files(picker, &target.real, operand)?.collect::<Option<Vec<_>>>()?);
        } else if picker.opens(operand) && target.real.exists() {
            found.push(Opened { shown: (*operand).into(), real: target.real });
        }
    }
    // What a refused file holds must not steer the verdict.
    let workspace = shell.context.workspace;
    let may_read =
        |file: &Opened| shell.context.guard.may_read(&workspace.resolved(&file.real, file.real.clone()));
    found.iter().all(may_read).then_some(found)
}

/// Names as a search prints them, each followed by `end`.
fn listing(shell: &Shell, mut names: Vec<String>, end: char) -> String {
    shell.lookups.earn(names.len());
    names.sort();
    names.iter().map(|name| format!("{name}{end}")).collect()
}
