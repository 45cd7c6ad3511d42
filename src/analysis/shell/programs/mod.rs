//! What programs do to files. Most are a row of [`table`]; the rest have a file of their own.

mod archives;
mod find;
mod git;
mod moves;
mod network;
mod patch;
mod printing;
mod scripts;
mod sdc;
mod search;
mod table;
mod toolchains;

pub use patch::patched_files;
use table::{Operands, Program};

use super::Shell;
use super::call::Call;
use super::options::{Options, among};
use super::state::State;

/// A program's call, split by its row.
pub struct Invocation<'a> {
    pub call: &'a Call<'a>,
    pub options: Options<'a>,
}

/// What a program prints, if that is known.
pub type Output = Option<String>;

/// Adds the effects of running a program.
pub fn run(shell: &mut Shell, call: &Call, state: &mut State) -> Output {
    let Some(program) = table::find(call.name, call.arguments.first()) else {
        shell.ran(call, true);
        shell.forbidden_operands(call.arguments, state);
        if call.name.contains('/') {
            shell.forbidden_operands(&[call.name.into()], state);
        }
        if !matches!(call.arguments, [only] if among("--version --help", only) && !call.name.contains('/')) {
            shell.unseen(call);
        }
        return None;
    };
    let arguments = &call.arguments[usize::from(program.subcommand.is_some())..];
    let mut options =
        Options::parse(arguments, &[program.valued, program.reads, program.writes, program.script]);
    if program.leading > 0 && !options.has(program.script) && !options.operands.is_empty() {
        options.given.push(("script".into(), Some(options.operands.remove(0))));
    }
    if call.name != "git" {
        let filters = program.filter && call.io.piped && options.operands.is_empty();
        shell.ran(call, !program.free && !filters);
    }
    let could_write =
        !program.writes.is_empty() || !program.in_place.is_empty() || !program.unknown.is_empty();
    if program.opaque {
        shell.unseen(call);
    } else if options.has(program.unknown) || (options.vague && could_write) {
        shell.lost();
    }
    options.values(program.reads).for_each(|file| shell.read(file, state));
    options.values(program.writes).filter(|file| *file != "-").for_each(|file| shell.write(file, state));
    operands(shell, program, &Invocation { call, options }, state)
}

fn operands(shell: &mut Shell, program: &Program, invocation: &Invocation, state: &mut State) -> Output {
    let Invocation { call, options } = invocation;
    let files = &options.operands;
    match program.operands {
        Operands::Nothing => {}
        Operands::Read | Operands::Format
            if options.has(program.in_place) == matches!(program.operands, Operands::Read) =>
        {
            let flag = options.given.iter().find(|(name, _)| {
                among(program.in_place, name) && matches!(program.operands, Operands::Read)
            });
            shell.by = flag.map_or_else(|| call.name.into(), |(flag, _)| format!("{} {flag}", call.name));
            if files.is_empty() && !call.io.piped {
                shell.lost();
            }
            for file in files.iter().filter(|file| **file != "-") {
                // A formatter changes only some of the files in a folder, or that a quoted pattern matches.
                match file.find(['*', '{']).filter(|_| !shell.exists(file, state)) {
                    Some(_) => shell.lost(),
                    None if shell.is_folder(file, state) => shell.write_within(file, state),
                    None if *file != "./..." => shell.write(file, state),
                    None => {}
                }
            }
        }
        Operands::Read | Operands::Format if options.has(program.recursive) => {
            files.iter().for_each(|file| shell.read_all(file, &|_| false, state))
        }
        Operands::Read | Operands::Format => files.iter().for_each(|file| shell.read(file, state)),
        Operands::Write => files.iter().for_each(|file| shell.write(file, state)),
        Operands::ReadThenWrite => {
            files.iter().take(1).for_each(|file| shell.read(file, state));
            files.iter().skip(1).filter(|file| **file != "-").for_each(|file| shell.write(file, state));
        }
        Operands::Special(handler) => return handler(shell, invocation, state),
    }
    None
}
