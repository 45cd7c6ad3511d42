//! Commands that run another command.

use std::rc::Rc;

use super::call::Call;
use super::options::{Options, among};
use super::state::{State, settle};
use super::{ANY, Io, Shell, is_known};

/// Names; options with a value; operands before the command; options that make it do something else.
const WRAPPERS: &[(&str, &str, usize, &str)] = &[
    ("command builtin exec nohup setsid unbuffer caffeinate busybox", "-a", 0, ""),
    ("env", "-u --unset -C --chdir -S --split-string", 0, "-S --split-string"),
    (
        "sudo doas",
        "-u -g -h -p -C -D -T -U -r -t --user --group --chdir",
        0,
        "-e --edit -s -i --shell --login",
    ),
    ("timeout gtimeout", "-s -k --signal --kill-after", 1, ""),
    ("nice ionice stdbuf", "-n -c -i -o -e --adjustment --class", 0, ""),
    ("time", "-f --format -o --output", 0, ""),
    ("taskset chrt", "", 1, ""),
    ("flock", "-w -E --timeout --wait --conflict-exit-code", 1, ""),
    ("watch", "-n --interval", 0, ""),
];
/// The words that make a launcher run the tool named next, after setting up who knows what.
const LAUNCHERS: &[&str] = &[
    "npx",
    "bunx",
    "uvx",
    "uv run",
    "poetry run",
    "pipenv run",
    "pdm run",
    "hatch run",
    "pnpm exec",
    "pnpm dlx",
    "npm exec",
    "yarn exec",
    "yarn dlx",
    "bundle exec",
    "python -m",
    "python3 -m",
];
const LAUNCHER_OPTIONS: &str = "-p --package --with --python --from --extra --group --project --directory";

impl Shell<'_> {
    /// Runs the call if it is a wrapper.
    pub fn wrapper(&mut self, call: &Call, state: &State) -> Option<Vec<State>> {
        let wrapped = || [call.wrapped, &[call.text()]].concat();
        match call.name {
            "bash" | "sh" | "dash" | "zsh" | "ksh" => return self.child_shell(call, state),
            "xargs" => return Some(self.xargs(call, &wrapped(), state)),
            _ => {}
        }
        let second = call.arguments.first().map_or("", String::as_str);
        let launcher = LAUNCHERS
            .iter()
            .filter_map(|words| words.strip_prefix(call.name))
            .find(|rest| rest.is_empty() || rest.strip_prefix(' ') == Some(second));
        if let Some(rest) = launcher {
            let (_, command) =
                Options::leading(&call.arguments[usize::from(!rest.is_empty())..], LAUNCHER_OPTIONS);
            command.first()?;
            if command[0] != "json.tool" {
                self.unseen(call);
            }
            return Some(self.apart(command, &wrapped(), state.clone(), state, call.io));
        }
        let (_, valued, skipped, other) = WRAPPERS.iter().find(|(names, ..)| among(names, call.name))?;
        let (options, rest) = Options::leading(call.arguments, valued);
        let (mut command, mut inner) = (rest.get(*skipped..).filter(|_| !options.has(other))?, state.clone());
        while let Some((name, value)) =
            command.first().and_then(|word| word.split_once('=')).filter(|_| among("env sudo", call.name))
        {
            self.set(name, vec![value.into()], &mut inner);
            command = &command[1..];
        }
        if command.is_empty() || (call.name == "command" && options.has("-v -V")) {
            self.ran(call, call.name == "env");
            inner.output.push(ANY);
            return Some(vec![state.after_subshell(inner).with_status(None)]);
        }
        if let Some(file) = options.value("-o --output").filter(|_| call.name == "time") {
            self.write(file, state);
        }
        if let Some(lock) = rest.first().filter(|lock| call.name == "flock" && !self.exists(lock, state)) {
            self.write(lock, state);
        }
        if call.name == "setsid" && !options.has("-w --wait") {
            self.detach();
        }
        // These hand a line to a shell.
        let line = match (call.name, command) {
            ("flock", [flag, line]) if among("-c --command", flag) => Some(line.clone()),
            ("watch", words) if !options.has("-x --exec") => Some(words.join(" ")),
            _ => None,
        };
        if let Some(line) = line {
            return Some(self.apart(&["sh".into(), "-c".into(), line], &wrapped(), inner, state, call.io));
        }
        if let Some(folder) = options.value(if call.name == "env" { "-C --chdir" } else { "-D --chdir" }) {
            inner.cwd = self.locate(folder, true, state).map(|target| target.real.into());
        }
        Some(match call.name {
            "command" | "builtin" => self.command(command, &wrapped(), inner, call.io),
            _ => self.apart(command, &wrapped(), inner, state, call.io),
        })
    }

    /// Runs a command in a process of its own, started in `inner`.
    pub fn apart(
        &mut self,
        words: &[String],
        wrapped: &[String],
        inner: State,
        outer: &State,
        io: Io,
    ) -> Vec<State> {
        let ended = self.command(words, wrapped, inner, io);
        settle(ended.into_iter().map(|ended| outer.after_subshell(ended).with_status(None)).collect())
    }

    fn child_shell(&mut self, call: &Call, state: &State) -> Option<Vec<State>> {
        let (options, rest) = Options::leading(call.arguments, "-o -O --rcfile --init-file");
        let (script, arguments, io) = match rest.split_first() {
            Some((script, rest)) if options.has("-c") => {
                (script.as_str(), rest.get(1..).unwrap_or_default(), call.io)
            }
            None => (call.io.input?, rest, Io { input: None, ..call.io }),
            Some((file, _)) if options.has("-n") => {
                self.read(file, state);
                ("", &rest[..0], call.io)
            }
            Some(_) => return None,
        };
        self.ran(call, false);
        // Which variables were exported is not followed, so the child knows only those that must be.
        let mut inner = state.clone();
        let passed = |value: &Vec<String>| value.concat().contains(super::NAME);
        Rc::make_mut(&mut inner.variables)
            .values_mut()
            .filter(|value| !passed(value))
            .for_each(|value| *value = vec![ANY.into()]);
        inner.arguments = Some(arguments.into());
        inner.grep = crate::analysis::Grep::System;
        inner.pipefail = options.values("-o").any(|name| name == "pipefail");
        inner.odd_globs = options.has("-O -f") || (call.name == "zsh" && script.contains("**"));
        if call.name != "bash" && script.contains('{') && script.contains(',') {
            self.lost();
        }
        if let Some(zero) = rest.get(1) {
            inner.set("0", vec![zero.clone()]);
        }
        let functions = std::mem::take(&mut self.functions);
        let ended = if options.has("-n") { vec![inner] } else { self.evaluate(script, inner, io) };
        self.functions = functions;
        Some(settle(ended.into_iter().map(|ended| state.after_subshell(ended)).collect()))
    }

    fn xargs(&mut self, call: &Call, wrapped: &[String], state: &State) -> Vec<State> {
        let valued =
            "-a -d -E -I -i? -L -l? -n -P -s --arg-file --delimiter --max-args --max-procs --max-lines";
        let (options, command) = Options::leading(call.arguments, valued);
        let command = if command.is_empty() { &["echo".to_owned()] } else { command };
        let mark = options.value("-I -i --replace").or(options.has("-i --replace").then_some("{}"));
        options.values("-a --arg-file").for_each(|file| self.read(file, state));
        let plain = |input: &&str| {
            is_known(input)
                && !options.has("-a --arg-file -d --delimiter -E")
                && !input.contains(['"', '\'', '\\'])
        };
        let items: Vec<String> = match call.io.input.filter(plain) {
            Some(input) if options.has("-0 --null") => {
                input.split_terminator('\0').map(String::from).collect()
            }
            Some(input) if mark.is_some() => input.lines().map(|line| line.trim_start().into()).collect(),
            Some(input) => input.split_whitespace().map(String::from).collect(),
            None => vec![ANY.into()],
        };
        let size =
            options.value("-n --max-args").and_then(|count| count.parse().ok()).filter(|count| *count > 0);
        let size =
            if mark.is_some() || options.has("-L -l") { 1 } else { size.unwrap_or(items.len().max(1)) };
        let items = if self.can_afford(items.len() / size) { items } else { vec![ANY.into()] };
        let lines = items.chunks(size).map(|chunk| match mark {
            Some(mark) => command.iter().map(|word| word.replace(mark, &chunk[0])).collect(),
            None => [command, chunk].concat(),
        });
        let mut lines: Vec<Vec<String>> = lines.collect();
        if lines.is_empty() && mark.is_none() {
            lines.push(command.into());
        }
        let io = Io { input: None, piped: false, ..call.io };
        let mut states = vec![state.clone().with_status(None)];
        for line in lines {
            states = settle(
                states
                    .iter()
                    .flat_map(|state| self.apart(&line, wrapped, state.clone(), state, io))
                    .collect(),
            );
        }
        states
    }
}
