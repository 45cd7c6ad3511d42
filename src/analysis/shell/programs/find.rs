//! `find`: the files that its tests pick are worked out when it deletes them, runs a command on
//! them, or hands them to one.

use std::path::Path;

use walkdir::WalkDir;

use super::super::glob::text_matches;
use super::super::options::among;
use super::super::state::{State, merge};
use super::super::{ANY, Io, Shell, is_known};
use super::{Invocation, Output};
use crate::analysis::tree::{LISTED, WALKED};
use crate::effect::Effect;

/// Tests and options that take one argument.
const VALUED: &str = "-name -iname -path -ipath -wholename -type -xtype -maxdepth -mindepth -regex -iregex -regextype -newer -newermt -anewer \
    -cnewer -mtime -mmin -atime -amin -ctime -cmin -size -perm -user -group -uid -gid -links -inum -samefile -lname -printf -fprint -fprint0 -fls";
/// Words in one expression.
const TERMS: usize = 400;

enum Expression<'a> {
    Test(&'a str, &'a str),
    /// The command of `-exec`, by its number.
    Run(usize),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

struct Parser<'a> {
    words: &'a [String],
    /// Each command, whether it takes all files at once, and whether it runs in their folders.
    commands: Vec<(&'a [String], bool, bool)>,
    tests: Vec<(&'a str, &'a str)>,
}

impl<'a> Parser<'a> {
    fn take(&mut self, words: &str) -> bool {
        self.words.first().is_some_and(|word| among(words, word)) && self.next().is_some()
    }

    fn next(&mut self) -> Option<&'a str> {
        self.words.split_off_first().map(String::as_str)
    }

    fn any(&mut self) -> Option<Expression<'a>> {
        let mut choices = vec![Vec::new()];
        while !self.words.is_empty() && !self.take(")") {
            if self.take("-o -or") {
                choices.push(Vec::new());
            } else if !self.take("-a -and") {
                choices.last_mut()?.push(self.one()?);
            }
        }
        Some(Expression::Any(choices.into_iter().map(Expression::All).collect()))
    }

    fn one(&mut self) -> Option<Expression<'a>> {
        Some(match self.next()? {
            "(" => self.any()?,
            "!" | "-not" => Expression::Not(Box::new(self.one()?)),
            name @ ("-exec" | "-execdir" | "-ok" | "-okdir") => {
                let ends = |at: &usize| {
                    self.words[*at] == ";" || (self.words[*at] == "+" && self.words[at - 1] == "{}")
                };
                let (command, rest) = self.words.split_at((1..self.words.len()).find(ends)?);
                self.commands.push((command, rest[0] == "+", name.ends_with("dir")));
                self.words = &rest[1..];
                Expression::Run(self.commands.len() - 1)
            }
            name if name.starts_with('-') && name != "-fprintf" && is_known(name) => {
                let value = if among(VALUED, name) { self.next()? } else { "" };
                self.tests.push((name, value));
                Expression::Test(name, value)
            }
            _ => return None,
        })
    }
}

/// What the expression did with the files so far.
#[derive(Default)]
struct Found {
    printed: String,
    deleted: Vec<String>,
    handed: Vec<(usize, String)>,
    pruned: bool,
    /// Whether an action may have run on a file for which the tests gave no sure answer.
    unsure: bool,
}

struct File<'a> {
    shown: &'a str,
    real: &'a Path,
    kind: char,
}

impl Found {
    /// Whether the file passes, if that can be told. Actions count only while `sure`.
    fn evaluate(&mut self, expression: &Expression, file: &File, mut sure: bool) -> Option<bool> {
        let name = file.shown.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        match *expression {
            Expression::Not(ref inner) => return self.evaluate(inner, file, sure).map(|passed| !passed),
            Expression::All(ref parts) | Expression::Any(ref parts) => {
                let decisive = matches!(expression, Expression::Any(_));
                let mut result = Some(!decisive);
                for part in parts {
                    match self.evaluate(part, file, sure) {
                        Some(passed) if passed == decisive => return Some(decisive),
                        Some(_) => {}
                        None => (sure, result) = (false, None),
                    }
                }
                return result;
            }
            Expression::Test(_, value) if !is_known(value) || value.contains("[:") => return None,
            Expression::Test("-name", pattern) => return Some(text_matches(pattern, name)),
            Expression::Test("-iname", pattern) => {
                return Some(text_matches(&pattern.to_lowercase(), &name.to_lowercase()));
            }
            Expression::Test("-path" | "-wholename", pattern) => {
                return Some(text_matches(pattern, file.shown));
            }
            Expression::Test("-type", kinds) => return Some(kinds.contains(file.kind)),
            Expression::Test("-empty", _) if file.kind == 'f' => {
                return file.real.metadata().ok().map(|found| found.len() == 0);
            }
            Expression::Test("-false", _) => return Some(false),
            Expression::Test("-true" | "-maxdepth" | "-mindepth" | "-depth" | "-xdev" | "-mount", _) => {}
            Expression::Run(_) | Expression::Test("-prune" | "-print" | "-print0" | "-delete", _)
                if !sure =>
            {
                self.unsure = true
            }
            Expression::Run(number) => {
                self.handed.push((number, file.shown.into()));
                return None;
            }
            Expression::Test("-prune", _) => self.pruned = true,
            Expression::Test("-print", _) => self.printed.extend([file.shown, "\n"]),
            Expression::Test("-print0", _) => self.printed.extend([file.shown, "\0"]),
            Expression::Test("-delete", _) => self.deleted.push(file.shown.into()),
            Expression::Test(..) => return None,
        }
        Some(true)
    }
}

pub fn find(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let flags = call.arguments.iter().take_while(|word| among("-H -L -P -E", word)).count();
    let starts = call.arguments[flags..]
        .iter()
        .take_while(|word| !word.starts_with('-') && !among("( !", word))
        .count();
    let (starts, words) = call.arguments[flags..].split_at(starts);
    let mut parser = Parser { words, commands: Vec::new(), tests: Vec::new() };
    let Some(mut expression) = (words.len() <= TERMS).then(|| parser.any()).flatten() else {
        shell.lost();
        return None;
    };
    let Parser { commands, tests, .. } = parser;
    let value = |names: &str| tests.iter().rfind(|(name, _)| among(names, name)).map(|(_, value)| *value);
    tests
        .iter()
        .filter(|(name, _)| among("-fprint -fprint0 -fls", name))
        .for_each(|(_, file)| shell.write(file, state));
    let deletes = value("-delete").is_some();
    if !deletes && commands.is_empty() {
        if !call.io.captured || value("-printf -ls -quit -fprint -fprint0 -fls").is_some() {
            return None;
        }
        if value("-print -print0").is_none() {
            expression = Expression::All(vec![expression, Expression::Test("-print", "")]);
        }
    }
    let depth = |name| value(name).and_then(|depth| depth.parse::<usize>().ok());
    let depths = depth("-mindepth").unwrap_or(0)..=depth("-maxdepth").unwrap_or(usize::MAX);
    let mut found = Found { unsure: flags > 0 || value("-follow").is_some(), ..Found::default() };
    for start in starts.iter().map(String::as_str).chain(starts.is_empty().then_some(".")) {
        walk(shell, start, &expression, &depths, &mut found, state);
    }
    found.unsure |= found.deleted.len() > LISTED || !shell.can_afford(found.handed.len() / 4);
    shell.by = "find -delete".into();
    for path in &found.deleted {
        match shell.changed(path, false, state) {
            Some(target) if target.real.is_dir() && !target.real.is_symlink() => {
                shell.add(Effect::MakeDir(target))
            }
            Some(target) if found.deleted.len() <= LISTED || !shell.context.guard.may_write(&target) => {
                shell.add(Effect::Write(target))
            }
            _ => {}
        }
    }
    if deletes && found.unsure {
        shell.lost();
    }
    for (number, (command, together, elsewhere)) in commands.iter().enumerate() {
        let mut files: Vec<_> =
            found.handed.iter().filter(|(of, _)| *of == number).map(|(_, file)| file.clone()).collect();
        let mut inner = state.clone();
        if *elsewhere {
            inner.cwd = None;
        }
        // With no file the command does not run, but rules are still tested on it.
        let idle = files.is_empty() && !found.unsure;
        files.extend(
            (found.unsure || idle).then(|| if idle { "/dev/null".into() } else { format!("./{ANY}") }),
        );
        for chunk in files.chunks(if *together { files.len() } else { 1 }) {
            let last = !shell.can_afford(1);
            let chunk = if last && !together { &[format!("./{ANY}")] } else { chunk };
            let filled = |word: &String| {
                if word == "{}" { chunk.to_vec() } else { vec![word.replace("{}", &chunk[0])] }
            };
            let words: Vec<_> = command.iter().flat_map(filled).collect();
            let (before, io) = (shell.effects.len(), Io { background: call.io.background, ..Io::default() });
            let ended = shell.apart(&words, &[call.text()], inner.clone(), state, io);
            if idle {
                let added = shell.effects.split_off(before);
                shell.effects.extend(added.into_iter().filter(|effect| matches!(effect, Effect::Run(_))));
            } else {
                state.made = merge(ended)?.made;
            }
            if last {
                break;
            }
        }
    }
    (commands.is_empty() && !found.unsure).then_some(found.printed)
}

fn walk(
    shell: &Shell,
    start: &str,
    expression: &Expression,
    depths: &std::ops::RangeInclusive<usize>,
    found: &mut Found,
    state: &State,
) {
    let Some(top) = shell.locate(start, false, state).map(|target| target.real) else {
        return found.unsure = true;
    };
    // What the line has already done beneath it is not on disk yet.
    let is_new = |path: &&std::path::PathBuf| path.starts_with(&top) && path.symlink_metadata().is_err();
    found.unsure |= shell.any_unknown
        || shell.written.iter().any(|path| is_new(&path))
        || state.made.keys().any(|path| path.starts_with(&top) || top.starts_with(path));
    let mut entries = WalkDir::new(&top).follow_root_links(false).max_depth(*depths.end()).into_iter();
    for number in 0.. {
        match number {
            LISTED => crate::watchdog::arm(),
            WALKED => return found.unsure = true,
            _ => {}
        }
        let Some(entry) = entries.next() else { return };
        shell.lookups.earn(usize::from(number > 0));
        let Some(entry) = entry.ok().filter(|entry| depths.contains(&entry.depth())) else { continue };
        let below =
            entry.path().strip_prefix(&top).ok().and_then(Path::to_str).map_or(ANY.into(), String::from);
        let shown =
            if below.is_empty() { start.into() } else { format!("{}/{below}", start.trim_end_matches('/')) };
        let kind = match entry.file_type() {
            kind if kind.is_dir() => 'd',
            kind if kind.is_symlink() => 'l',
            _ => 'f',
        };
        found.evaluate(expression, &File { shown: &shown, real: entry.path(), kind }, true);
        if std::mem::take(&mut found.pruned) && kind == 'd' {
            entries.skip_current_dir();
        }
    }
}
