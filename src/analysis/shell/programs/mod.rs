//! What programs do to files. Most are a row of [`table`]; the rest have a file of their own.

mod archives;
mod awk;
mod beads;
mod claude;
mod compare;
mod find;
pub mod git;
mod golang;
mod inline;
mod linters;
mod lookups;
mod moves;
mod patch;
mod printing;
mod queries;
mod remote;
mod revert;
mod row;
mod sdc;
mod search;
mod sed;
mod table;
mod writers;

pub use inline::is_python;
pub use patch::patched_files;
use row::{Coverage, NeedsRule, Operands, Program};

use super::call::Call;
use super::options::{Options, among};
use super::state::State;
use super::{Shell, shown};
use crate::effect::{DeclaredProgram, Effect};
use crate::text::clip;

/// Characters of a command that changes something remote which its effect keeps.
const REMOTE_CHARS: usize = 200;

/// Programs without a row that are known to do nothing else when asked for their version or help.
const SELF_DESCRIBING: &str = "bash zsh make cmake ninja gcc g++ cc clang rustc cargo rustup java javac dotnet swift php \
    composer elixir erl gem bundle npx yarn tsc poetry pipx psql sqlite3 openssl ssh tmux codex aws gcloud helm just";

/// A program's call, split by its row.
pub struct Invocation<'a> {
    pub call: &'a Call<'a>,
    pub options: Options<'a>,
}

/// What a program prints, if that is known.
pub type Output = Option<String>;

impl Shell<'_> {
    /// Notes that the call changes something off this machine.
    fn changes_remote(&mut self, call: &Call) {
        self.add(Effect::Remote(clip(&shown(&call.text()), REMOTE_CHARS).into()));
    }
}

/// Adds the effects of running a program.
pub fn run(shell: &mut Shell, call: &Call, state: &mut State) -> Output {
    remote::note(shell, call);
    revert::note(shell, call, state);
    let declared = shell.context.guard.declared_programs();
    let program =
        match declared.iter().filter(|program| is_called(program, call)).max_by_key(|one| one.words.len()) {
            Some(program) => {
                if program.remote {
                    shell.changes_remote(call);
                }
                Some(Program::declared(program))
            }
            None => table::find(call.name, call.arguments.first().map_or("", String::as_str)),
        };
    let only_asks = matches!(call.arguments, [only] if among("--version --help", only));
    if only_asks && (program.is_some() || among(SELF_DESCRIBING, call.name)) {
        shell.ran(call, program.is_none_or(|program| program.needs_rule != NeedsRule::Never));
        return None;
    }
    match program {
        Some(program) => run_row(shell, &program, call, state),
        None => {
            shell.ran(call, true);
            stranger(shell, call, state);
            None
        }
    }
}

/// Whether the policy describes the call.
pub fn is_declared(shell: &Shell, call: &Call) -> bool {
    shell.context.guard.declared_programs().iter().any(|program| is_called(program, call))
}

fn is_called(program: &DeclaredProgram, call: &Call) -> bool {
    let mut given = [call.name].into_iter().chain(call.arguments.iter().map(String::as_str));
    !program.words.is_empty() && program.words.split_whitespace().all(|word| given.next() == Some(word))
}

/// A program, or a subcommand, of which nothing is known.
fn stranger(shell: &mut Shell, call: &Call, state: &State) {
    shell.forbidden_operands(call.arguments, state);
    if call.name.contains('/') {
        shell.forbidden_operands(&[call.name.into()], state);
    }
    shell.unseen(call);
}

fn run_row(shell: &mut Shell, program: &Program, call: &Call, state: &mut State) -> Output {
    let mut options = program.options(&call.arguments[program.subcommands..]);
    // git notes its own command, without the options that stand before its subcommand.
    if call.name != "git" {
        let needs_rule = match program.needs_rule {
            NeedsRule::Always => true,
            NeedsRule::UnlessFiltering => !call.io.piped || !options.operands.is_empty(),
            NeedsRule::Never => false,
        };
        shell.ran(call, needs_rule);
    }
    if program.coverage != Coverage::AnyOption {
        drop_doubtful_operands(shell, &mut options, state);
    }
    let is_understood = judge_options(shell, program, call, &options, state);
    let output = operands(shell, program, &Invocation { call, options }, state);
    if is_understood { output } else { None }
}

/// A word after an option that the row does not list may be its value. It is a path only if it is there.
fn drop_doubtful_operands(shell: &Shell, options: &mut Options, state: &State) {
    for place in std::mem::take(&mut options.doubtful).into_iter().rev() {
        let is_last = place + 1 == options.operands.len();
        if !is_last && !shell.exists(options.operands[place], state) {
            options.operands.remove(place);
        }
    }
}

/// Adds the effects of the options, and says whether the row accounts for all that the call does.
fn judge_options(
    shell: &mut Shell,
    program: &Program,
    call: &Call,
    options: &Options,
    state: &State,
) -> bool {
    for file in options.values(program.reads) {
        shell.read(file, state);
    }
    for file in options.values(program.writes).filter(|file| *file != "-") {
        shell.write(file, state);
    }
    if options.has(program.indirect) {
        shell.lost_read();
    }
    match (program.coverage, options.unlisted) {
        (Coverage::Part, _) => shell.unseen(call),
        (Coverage::Listed, Some(option)) => shell.unknown(&format!("{} {option}", call.name)),
        _ if options.has(program.unknown) || (options.vague && program.has_harmful_option()) => shell.lost(),
        _ => return true,
    }
    false
}

fn operands(shell: &mut Shell, program: &Program, invocation: &Invocation, state: &mut State) -> Output {
    let files = &invocation.options.operands;
    let is_switched = invocation.options.has(program.switch);
    match (program.operands, is_switched) {
        (Operands::Nothing, _) => {}
        (Operands::Read, false) | (Operands::Format, true) => {
            linters::read(shell, files, program.sources, state);
        }
        (Operands::Read, true) => {
            let mut given = invocation.options.given.iter().map(|(name, _)| name);
            let switch = given.find(|name| among(program.switch, name))?;
            shell.by = format!("{} {switch}", invocation.call.name);
            linters::rewrite(shell, invocation, state);
        }
        (Operands::Format, false) => linters::rewrite(shell, invocation, state),
        (Operands::Write, _) => files.iter().for_each(|file| shell.write(file, state)),
        (Operands::ReadThenWrite, _) => {
            let (input, outputs) = files.split_first()?;
            shell.read(input, state);
            for file in outputs.iter().filter(|file| **file != "-") {
                shell.write(file, state);
            }
        }
        (Operands::Special(handler), _) => return handler(shell, invocation, state),
    }
    None
}

/// The path of `name` as seen from `folder`.
fn within(folder: &str, name: &str) -> String {
    if name.starts_with('/') { name.into() } else { format!("{}/{name}", folder.trim_end_matches('/')) }
}

/// The last component of a path as it is written.
fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}
