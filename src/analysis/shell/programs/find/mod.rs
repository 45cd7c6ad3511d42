//! `find`: the files that its tests pick are worked out when it deletes them, runs a command on
//! them, or hands them to one.

mod expression;

use std::path::Path;

use expression::{Command, Expression, File, Found, Parts, Reached};
use walkdir::WalkDir;

use super::super::call::Call;
use super::super::options::among;
use super::super::state::{State, merge};
use super::super::{ANY, Io, Shell};
use super::{Invocation, Output};
use crate::analysis::tree::{LISTED, WALKED};
use crate::effect::Effect;

/// Options before the starting points.
const LEADING: &str = "-H -L -P -E -X -s -x";
const WRITING: &str = "-fprint -fprint0 -fls";

pub fn find(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let (leading, rest) = split_while(call.arguments, |word| among(LEADING, word));
    let (starts, words) = split_while(rest, |word| !word.starts_with('-') && !among("( !", word));
    let Some((mut expression, parts)) = expression::parse(words) else {
        shell.lost();
        return None;
    };
    for (_, file) in parts.tests.iter().filter(|(name, _)| among(WRITING, name)) {
        shell.write(file, state);
    }
    let deletes = parts.has("-delete -rm");
    let prints_otherwise = parts.has("-printf -ls -quit") || parts.has(WRITING);
    if !deletes && parts.commands.is_empty() {
        if !call.io.captured || prints_otherwise {
            return None;
        }
        if !parts.has("-print -print0") {
            expression = Expression::All(vec![expression, Expression::Test("-print", "")]);
        }
    }
    let mut starts: Vec<&str> =
        starts.iter().map(String::as_str).chain(parts.starts.iter().copied()).collect();
    if starts.is_empty() {
        starts.push(".");
    }
    let follows_links = leading.iter().any(|word| among("-H -L", word)) || parts.has("-follow");
    // With `-delete`, some finds ignore `-prune` and others refuse to run.
    let mut found = Found { unsure: follows_links || (deletes && parts.has("-prune")), ..Found::default() };
    for start in starts {
        walk(shell, start, &expression, &parts, &mut found, state);
    }
    found.unsure |= found.deleted.len() > LISTED || !shell.can_afford(found.handed.len() / 4);
    if deletes {
        delete(shell, &found, state);
    }
    for (number, command) in parts.commands.iter().enumerate() {
        let handed = found.handed.iter().filter(|(to, _)| *to == number);
        let mut files: Vec<String> = handed.map(|(_, file)| file.clone()).collect();
        if found.unsure {
            files.push(unknown_file());
        }
        run(shell, call, command, &files, state);
    }
    let is_printed = parts.commands.is_empty() && !found.unsure && !prints_otherwise;
    is_printed.then_some(found.printed)
}

fn split_while(words: &[String], test: impl Fn(&str) -> bool) -> (&[String], &[String]) {
    words.split_at(words.iter().take_while(|word| test(word)).count())
}

fn unknown_file() -> String {
    format!("./{ANY}")
}

fn delete(shell: &mut Shell, found: &Found, state: &State) {
    shell.by = "find -delete".into();
    for path in &found.deleted {
        let Some(target) = shell.changed(path, false, state) else { continue };
        shell.removed.insert(target.real.clone());
        if target.real.is_dir() && !target.real.is_symlink() {
            shell.add(Effect::MakeDir(target));
        } else if found.deleted.len() <= LISTED || !shell.context.guard.may_write(&target) {
            shell.add(Effect::Write(target));
        }
    }
    if found.unsure {
        shell.lost();
    }
}

/// Runs the command of `-exec` on its files.
fn run(shell: &mut Shell, call: &Call, command: &Command, files: &[String], state: &mut State) {
    let mut inner = state.clone();
    if command.runs_beside_file {
        inner.cwd = None;
    }
    let run_on = |shell: &mut Shell, files: &[String], state: &State| {
        let filled =
            |word: &String| if word == "{}" { files.to_vec() } else { vec![word.replace("{}", &files[0])] };
        let words: Vec<_> = command.words.iter().flat_map(filled).collect();
        let io = Io { background: call.io.background, ..Io::default() };
        shell.apart(&words, &[call.text()], inner.clone(), state, io)
    };
    // With no file the command does not run, but rules are still tested on it.
    if files.is_empty() {
        let before = shell.effects.len();
        run_on(shell, &["/dev/null".into()], state);
        let added = shell.effects.split_off(before);
        return shell.effects.extend(added.into_iter().filter(|effect| matches!(effect, Effect::Run(_))));
    }
    for chunk in files.chunks(if command.takes_all_at_once { files.len() } else { 1 }) {
        let is_too_costly = !command.takes_all_at_once && !shell.can_afford(1);
        let unknown = [unknown_file()];
        let ended = run_on(shell, if is_too_costly { &unknown } else { chunk }, state);
        if let Some(ended) = merge(ended) {
            state.made = ended.made;
            state.git = ended.git;
        }
        if is_too_costly {
            break;
        }
    }
}

fn walk(
    shell: &Shell,
    start: &str,
    expression: &Expression,
    parts: &Parts,
    found: &mut Found,
    state: &State,
) {
    let Some(top) = shell.locate(start, false, state).map(|target| target.real) else {
        found.unsure = true;
        return;
    };
    found.unsure |= !shell.has_same_names(&top, state);
    let depth = |name| parts.value(name).and_then(|depth| depth.parse::<usize>().ok());
    let shallowest = depth("-mindepth").unwrap_or(0);
    let deepest = depth("-maxdepth").unwrap_or(usize::MAX);
    let mut entries = WalkDir::new(&top).follow_root_links(false).max_depth(deepest).into_iter();
    for number in 0..WALKED {
        if number == LISTED {
            crate::watchdog::arm();
        }
        let Some(entry) = entries.next() else { return };
        shell.lookups.earn(usize::from(number > 0));
        let Some(entry) = entry.ok().filter(|entry| entry.depth() >= shallowest) else { continue };
        let shown = match entry.path().strip_prefix(&top).ok().and_then(Path::to_str) {
            Some("") => start.into(),
            Some(below) => format!("{}/{below}", start.trim_end_matches('/')),
            None => unknown_file(),
        };
        let kind = match entry.file_type() {
            kind if kind.is_dir() => 'd',
            kind if kind.is_symlink() => 'l',
            _ => 'f',
        };
        found.evaluate(expression, &File { shown: &shown, real: entry.path(), kind }, Reached::Surely);
        // With `-depth`, a folder is tested only after all that is in it.
        if std::mem::take(&mut found.pruned) && kind == 'd' && !parts.has("-depth") {
            entries.skip_current_dir();
        }
    }
    found.unsure = true;
}
