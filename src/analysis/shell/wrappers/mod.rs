//! Commands that run another command. Most are a row of [`table`].

mod rtk;
mod shells;
mod table;
mod xargs;

use table::{Kind, PACKAGE_COMMANDS, Start, Wrapper};

use super::call::Call;
use super::options::{Options, Style, Syntax, among};
use super::programs::is_python;
use super::state::{State, without_status};
use super::{ANY, Io, Shell};
use crate::effect::Effect;

/// A wrapper's arguments, taken apart.
struct Unwrapped<'a> {
    options: Options<'a>,
    /// What stands between the options and the command.
    operands: &'a [String],
    command: &'a [String],
}

impl Wrapper {
    /// Takes the call apart, unless it is for a subcommand that runs nothing.
    fn unwrap<'a>(&self, call: &Call<'a>) -> Option<Unwrapped<'a>> {
        let syntax = Syntax {
            style: if self.kind == Kind::Transparent { Style::Getopt } else { Style::Exact },
            flags: &[self.flags],
            valued: &[self.valued, self.folder, self.line, self.writes],
        };
        let (mut options, mut rest) = Options::read_leading(call.arguments, &syntax);
        match after_verb(self.verbs, rest) {
            _ if self.verbs.is_empty() => {}
            Some(later) => {
                let (more, later) = Options::read_leading(later, &syntax);
                options.given.extend(more.given);
                options.dashes = more.dashes;
                rest = later;
            }
            None if runs_by_name(call.name, rest) => {}
            None => return None,
        }
        let count = match self.start {
            Start::After(count) => count.min(rest.len()),
            Start::AfterAssignments => {
                rest.iter().take_while(|word| word.contains('=') || *word == "-").count()
            }
            Start::AfterDashes if options.dashes.is_some() => 0,
            Start::AfterDashes => rest.iter().take_while(|word| *word != "--").count(),
        };
        let (operands, command) = rest.split_at(count);
        if self.start == Start::AfterDashes {
            options.given.extend(Options::read(operands, &syntax).given);
        }
        let command = if command.first().is_some_and(|word| word == "--") { &command[1..] } else { command };
        Some(Unwrapped { options, operands, command })
    }
}

/// What follows the subcommand, if the words start with one of those that commas separate.
fn after_verb<'a>(verbs: &str, words: &'a [String]) -> Option<&'a [String]> {
    verbs.split(',').find_map(|verb| {
        let (given, rest) = words.split_at_checked(verb.split_whitespace().count())?;
        verb.split_whitespace().eq(given).then_some(rest)
    })
}

/// Whether this is `pnpm PROGRAM` or `yarn PROGRAM`.
fn runs_by_name(name: &str, words: &[String]) -> bool {
    among("pnpm yarn", name) && words.first().is_some_and(|word| !among(PACKAGE_COMMANDS, word))
}

/// The program that a package is named for: `prettier@3`, `@biomejs/biome`.
fn program_of(package: &str) -> &str {
    let name = match package.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((_, name)) => name,
        None => package,
    };
    name.split_once('@').map_or(name, |(name, _)| name)
}

impl Shell<'_> {
    /// Runs the call if it is a wrapper.
    pub fn wrapper(&mut self, call: &Call, state: &State) -> Option<Vec<State>> {
        match call.name {
            "bash" | "sh" | "dash" | "zsh" | "ksh" => shells::run(self, call, state),
            "xargs" | "gxargs" => Some(xargs::run(self, call, state)),
            "rtk" => rtk::run(self, call, state),
            name if is_python(name) => self.python_module(call, state),
            name => {
                let wrapper = table::find(name)?;
                let unwrapped = wrapper.unwrap(call)?;
                self.wrap(&wrapper, &unwrapped, call, state)
            }
        }
    }

    fn wrap(
        &mut self,
        wrapper: &Wrapper,
        unwrapped: &Unwrapped,
        call: &Call,
        state: &State,
    ) -> Option<Vec<State>> {
        let options = &unwrapped.options;
        let mut command = match shell_line(wrapper, unwrapped, call) {
            Some(line) => vec!["sh".into(), "-c".into(), line],
            None => unwrapped.command.to_vec(),
        };
        if wrapper.kind == Kind::Launcher && command.is_empty() {
            return None;
        }
        let inner = self.prepare(wrapper, unwrapped, call, state);
        if wrapper.kind == Kind::Launcher {
            // `uv run -` gives its input to Python.
            command[0] =
                if call.name == "uv" && command[0] == "-" { "python" } else { program_of(&command[0]) }
                    .into();
            self.unseen(call);
            return Some(self.launch(call, &command, inner, state));
        }
        if let Some(option) = options.unlisted {
            self.unknown(&format!("{} {option}", call.name));
        }
        let only_describes = call.name == "command" && options.has("-v -V");
        if command.is_empty() || only_describes {
            self.ran(call, call.name == "env" || options.unlisted.is_some());
            let mut state = state.clone().with_status(None);
            if call.io.captured {
                state.output.push(ANY);
            }
            return Some(vec![state]);
        }
        Some(match call.name {
            // zsh's modifiers leave functions in force, and zsh's `command` runs no builtin.
            "noglob" | "nocorrect" => self.command(&command, call.wrapped, inner, call.io),
            "builtin" => self.command(&command, &call.as_wrapper(), inner, call.io),
            "command" if !state.is_zsh() => self.command(&command, &call.as_wrapper(), inner, call.io),
            _ => self.apart(&command, &call.as_wrapper(), inner, state, call.io),
        })
    }

    /// Adds the wrapper's own effects, and returns the state in which it starts its command.
    fn prepare(&mut self, wrapper: &Wrapper, unwrapped: &Unwrapped, call: &Call, state: &State) -> State {
        let Unwrapped { options, operands, .. } = unwrapped;
        let mut inner = state.clone();
        for file in options.values(wrapper.writes) {
            self.write(file, state);
        }
        if wrapper.start == Start::AfterAssignments {
            for (name, value) in operands.iter().filter_map(|word| word.split_once('=')) {
                self.set(name, vec![value.into()], &mut inner);
            }
        }
        if let Some(folder) = options.value(wrapper.folder) {
            self.enter(folder, &mut inner);
        }
        if options.has(wrapper.elsewhere) {
            inner.cwd = None;
        }
        match (call.name, operands) {
            // A number alone is a descriptor that is open already.
            ("flock", [lock]) if lock.parse::<u32>().is_err() && !self.exists(lock, state) => {
                self.write(lock, state)
            }
            ("setsid", _) if !options.has("-w --wait") => self.detach(),
            _ => {}
        }
        inner
    }

    /// `python -m NAME`, which is taken for the program of that name.
    fn python_module(&mut self, call: &Call, state: &State) -> Option<Vec<State>> {
        let (before, from_option) =
            call.arguments.split_at(call.arguments.iter().position(|word| word == "-m")?);
        let (options, script) = Options::leading(before, "-[cWX]");
        let command = &from_option[1..];
        let module = command.first()?;
        if options.has("-c") || !script.is_empty() {
            return None;
        }
        if module == "json.tool" {
            return Some(self.apart(command, &call.as_wrapper(), state.clone(), state, call.io));
        }
        if module != "pip" {
            self.unseen(call);
        }
        Some(self.launch(call, command, state.clone(), state))
    }

    /// Runs a launcher's command. Whatever that is called, the launcher needs a rule in `tools`:
    /// to `npx`, `echo` is the name of a package.
    fn launch(&mut self, call: &Call, command: &[String], inner: State, outer: &State) -> Vec<State> {
        let first = self.effects.len();
        let ended = self.apart(command, &call.as_wrapper(), inner, outer, call.io);
        let needs_rule = |effect: &Effect| matches!(effect, Effect::Run(command) if command.needs_rule);
        if !self.effects[first..].iter().any(needs_rule) {
            self.ran(call, true);
        }
        ended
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
        without_status(ended.into_iter().map(|ended| outer.after_subshell(ended)).collect())
    }
}

/// The line that the wrapper hands to a shell, if it does.
fn shell_line(
    wrapper: &Wrapper,
    Unwrapped { options, command, .. }: &Unwrapped,
    call: &Call,
) -> Option<String> {
    if let Some(line) = options.value(wrapper.line) {
        let words: Vec<&str> = [line].into_iter().chain(command.iter().map(String::as_str)).collect();
        return Some(words.join(" "));
    }
    match (call.name, command) {
        ("flock", [flag, line]) if among("-c --command", flag) => Some(line.clone()),
        ("watch", [_, ..]) if !options.has("-x --exec") => Some(command.join(" ")),
        ("pnpm", [_, ..]) if options.has("-c --shell-mode") => Some(command.join(" ")),
        _ => None,
    }
}
