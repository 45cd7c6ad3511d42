//! The builtins that change the shell's own state.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::call::Call;
use super::state::{Jump, State};
use super::{ANY, Shell, is_known};
use crate::analysis::resolve::fold;

/// Builtins whose arguments are assignments, and so are not split.
pub fn declares(name: &str) -> bool {
    matches!(name, "export" | "local" | "declare" | "typeset" | "readonly")
}

/// A function's locals are noted among the variables, under names that no variable can have.
fn local_mark(depth: usize) -> String {
    format!("local {depth} ")
}

/// Gives a function's locals the values that they had before it.
pub fn end_locals(state: &mut State, before: &BTreeMap<String, Vec<String>>, depth: usize) {
    let mark = local_mark(depth);
    let locals: Vec<String> =
        state.variables.keys().filter_map(|key| Some(key.strip_prefix(&mark)?.into())).collect();
    for name in locals {
        let variables = Rc::make_mut(&mut state.variables);
        variables.remove(&format!("{mark}{name}"));
        match before.get(&name) {
            Some(value) => variables.insert(name, value.clone()),
            None => variables.remove(&name),
        };
    }
}

impl Shell<'_> {
    /// Runs the call if it is such a builtin.
    pub fn builtin(&mut self, call: &Call, state: &State) -> Option<Vec<State>> {
        let mut state = state.clone().with_status(Some(true));
        let operands = || call.arguments.iter().filter(|word| !word.starts_with('-'));
        let flag = |letter| call.arguments.iter().any(|word| word.starts_with('-') && word.contains(letter));
        match call.name {
            "cd" | "pushd" | "popd" => {
                self.ran(call, false);
                return Some(self.change_folder(call, state));
            }
            ":" | "true" => {}
            // What follows `false &&` is still judged: the text names it.
            "false" | "test" | "[" | "wait" | "jobs" | "umask" | "ulimit" | "disown" | "hash" => {
                state.succeeded = None
            }
            "exit" => state.jump = Some(Jump::Exit),
            "return" => (state.jump, state.succeeded) = (Some(Jump::Return), None),
            "break" | "continue" if !call.arguments.is_empty() => self.lost(),
            "break" => state.jump = Some(Jump::Break),
            "continue" => state.jump = Some(Jump::Continue),
            name if declares(name) => {
                for word in operands() {
                    let (variable, value) = word
                        .split_once('=')
                        .map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
                    if name != "export" && name != "readonly" {
                        state.set(&format!("{}{variable}", local_mark(self.depth)), Vec::new());
                    }
                    match value {
                        _ if flag('n') || !is_known(variable) => self.lost(),
                        Some(value)
                            if value.starts_with('(')
                                || variable.ends_with(['+', ']'])
                                || "ilu".chars().any(flag) =>
                        {
                            state.forget(variable.split(['+', '[']).next().unwrap_or_default());
                        }
                        Some(value) => self.set(variable, vec![value.into()], &mut state),
                        None if name == "local" => state.set(variable, Vec::new()),
                        None => {}
                    }
                }
            }
            "unset" if flag('f') => operands().for_each(|name| drop(self.functions.remove(name))),
            "unset" => operands().for_each(|name| state.set(name, Vec::new())),
            "read" | "mapfile" | "readarray" | "getopts" | "let" => {
                let names = operands().filter_map(|word| word.split(['=', '+', '-']).next());
                names.chain(["REPLY", "MAPFILE", "OPTARG"]).for_each(|name| state.forget(name));
                state.succeeded = None;
            }
            "printf" if call.arguments.first().is_some_and(|first| first == "-v") => {
                state.forget(call.arguments.get(1)?)
            }
            "shift" => {
                let count = call.arguments.first().map_or(Some(1), |count| count.parse().ok());
                state.arguments = state.arguments.take().and_then(|all| Some(all.get(count?..)?.into()));
                state.succeeded = None;
            }
            "set" => {
                let turns_on = call.arguments.first().is_some_and(|first| first.starts_with('-'));
                state.odd_globs |= flag('f') || operands().any(|word| word == "noglob");
                match call.arguments.iter().position(|word| word == "--") {
                    Some(at) => {
                        state.arguments = Some(call.arguments[at + 1..].into())
                            .filter(|all: &Rc<[String]>| !all.concat().contains(ANY))
                    }
                    None if operands().any(|word| word == "pipefail") => state.pipefail = turns_on,
                    None if operands().any(|word| !word.starts_with('+')) && !flag('o') => {
                        state.arguments = None
                    }
                    None => {}
                }
            }
            "shopt" => state.odd_globs = true,
            "trap" => {
                if let (Some(script), true) = (operands().next(), operands().count() > 1) {
                    // It runs later, from a folder and with variables that may have changed.
                    self.evaluate(script, state.clone(), super::Io::default());
                    if !script.is_empty()
                        && !script.contains(self.context.workspace.temp().to_str().unwrap_or("/tmp"))
                    {
                        self.unknown("trap");
                    }
                }
            }
            "eval" => {
                self.ran(call, false);
                return Some(self.evaluate(&call.arguments.join(" "), state, call.io));
            }
            "source" | "." | "alias" | "enable" => {
                self.ran(call, true);
                if matches!(call.name, "source" | ".") {
                    operands().take(1).for_each(|file| self.read(file, &state));
                }
                self.unknown(&call.text());
                state.output.push(ANY);
                return Some(vec![state.with_status(None)]);
            }
            _ => return None,
        }
        self.ran(call, false);
        Some(vec![state])
    }

    /// Runs text that the line has put together.
    pub fn evaluate(&mut self, script: &str, mut state: State, io: super::Io) -> Vec<State> {
        if script.contains(ANY) {
            self.unreadable(script, &mut state);
        }
        self.script(script, state, io)
    }

    fn change_folder(&mut self, call: &Call, before: State) -> Vec<State> {
        let mut state = before.clone();
        let operand = call.arguments.iter().find(|word| !word.starts_with('-') || *word == "-");
        let spelt = |path: Option<&std::path::Path>| {
            path.and_then(|path| path.to_str()).map_or(ANY.into(), String::from)
        };
        let path = match (call.name, operand.map(String::as_str)) {
            ("popd", None) => spelt(state.stack.pop().flatten().as_deref()),
            ("cd", None) => self.variable("HOME", &state).concat(),
            (_, Some("-")) => self.variable("OLDPWD", &state).concat(),
            ("cd" | "pushd", Some(path)) if !path.starts_with('+') => path.into(),
            _ => ANY.into(),
        };
        if call.name == "pushd" {
            state.stack.push(before.cwd.clone());
        }
        if call.name != "cd" || operand.is_some_and(|word| word == "-") {
            state.output.push(ANY);
        }
        state.set("OLDPWD", vec![spelt(before.cwd.as_deref())]);
        // `cd` takes `..` from the path as it is spelt, unless that leads nowhere.
        let logical = if path.starts_with('/') {
            Some(fold(path.as_ref()))
        } else {
            before.cwd.as_ref().map(|cwd| fold(&cwd.join(&path)))
        };
        let physical = || self.locate(&path, true, &before).map(|target| target.real);
        let is_folder = |path: &std::path::PathBuf| self.is_folder(&spelt(Some(path)), &before);
        let found =
            logical.clone().filter(|path| is_folder(path) && !call.arguments.iter().any(|word| word == "-P"));
        let found = found.or_else(|| physical().filter(is_folder)).filter(|_| !path.contains(ANY));
        // Where something unknown has run, it may have made the folder.
        let may_fail = found.is_none() && !self.any_unknown;
        state.cwd = found.or(logical.filter(|_| !path.contains(ANY))).map(Rc::from);
        match state.cwd {
            None => vec![state.with_status(None)],
            Some(_) if may_fail => vec![state, before.with_status(Some(false))],
            Some(_) => vec![state],
        }
    }
}
