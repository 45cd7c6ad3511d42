//! The commands that change something off this machine, whatever else they do. [`table`] says how
//! each program's words tell a change from a look.

mod clouds;
mod gh;
mod http;
mod machines;
mod publishing;
mod table;

pub use gh::gh;
pub use http::{curl, wget};
use table::Changes;

use super::super::call::Call;
use super::super::options::{Options, among};
use super::super::{Shell, is_known};

/// Options with which a program only says what it would do.
const REHEARSING: &str = "--dry-run --dryrun --what-if --help";
/// Values that turn such an option off.
const OFF: &str = "none false f 0 no off";
/// Verbs that only look, whatever follows them.
const LOOKING: &str = "list ls get describe show view logs status";

/// Adds the effect of a command that changes something elsewhere. `git push`, `gh`, `curl` and `wget`
/// add it for themselves.
pub fn note(shell: &mut Shell, call: &Call) {
    let Some(row) = table::find(call.name) else { return };
    let options = Options::parse(call.arguments, &[row.valued]);
    let is_real = !is_rehearsal(call, &options);
    let changes = match row.changes {
        Changes::Subcommands(subcommands) => is_real && leads(subcommands, &options.operands),
        Changes::Verbs(verbs) => is_real && has_verb(verbs, &options.operands),
        Changes::By(test) => is_real && test(&options),
        Changes::ByItsOwnReading(test) => test(call),
    };
    if changes {
        shell.changes_remote(call);
    }
}

/// Whether the program only prints its help, or what it would do.
fn is_rehearsal(call: &Call, options: &Options) -> bool {
    // What follows `--` is a command for the other side: `kubectl exec pod -- df -h`.
    let own = call.arguments.split(|word| word == "--").next().unwrap_or_default();
    // `-h` with a word after it may name a host.
    let ends_with_help = own.last().is_some_and(|last| last == "-h") && options.has("-h");
    // npm also takes the value as a word of its own.
    let is_taken_back = options.has("--no-dry-run")
        || own.windows(2).any(|pair| pair[0] == "--dry-run" && pair[1] == "false");
    ends_with_help || own.iter().any(|word| word == "-help") || (is_on(options, REHEARSING) && !is_taken_back)
}

/// Whether one of these switches is surely on: `--dry-run=client`, but not `--dry-run=false`.
fn is_on(options: &Options, switches: &str) -> bool {
    switches.split(' ').any(|switch| match options.given.iter().rfind(|(name, _)| name == switch) {
        Some((_, Some(value))) => is_known(value) && !among(OFF, &value.to_ascii_lowercase()),
        Some((_, None)) => true,
        None => false,
    })
}

/// Whether the operands start with one of the subcommands. A `/` joins the words of one: `state/rm`.
fn leads(subcommands: &str, operands: &[&str]) -> bool {
    subcommands.split_ascii_whitespace().any(|subcommand| {
        let words: Vec<&str> = subcommand.split('/').collect();
        operands.starts_with(&words)
    })
}

/// The first operand that says either what is done or that it only looks decides.
fn has_verb(verbs: &str, operands: &[&str]) -> bool {
    let mut said = operands.iter().map(|word| word.split(['-', ':']).next().unwrap_or(word));
    let deciding = said.find(|word| among(verbs, word) || among(LOOKING, word));
    deciding.is_some_and(|word| among(verbs, word))
}
