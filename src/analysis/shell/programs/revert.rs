//! `sdc revert`, by whatever path it is run. The engine looks up what it would undo.

use super::super::call::Call;
use super::super::options::Options;
use super::super::state::State;
use super::super::{Shell, is_known};
use super::base_name;
use crate::effect::{Effect, Reverting};

/// Adds the effect of a call that reverts an agent's changes, and nothing for any other.
pub fn note(shell: &mut Shell, call: &Call, state: &State) {
    if base_name(call.name) != "sdc" {
        return;
    }
    let options = Options::parse(call.arguments, &["--session"]);
    let ["revert", operands @ ..] = &options.operands[..] else { return };
    if options.has("--dry-run -h --help") {
        return;
    }
    let is_spelt_out = call.arguments.iter().all(|word| is_known(word));
    let reverting = match (operands, &state.cwd) {
        ([], _) => return,
        ([agent, paths @ ..], Some(folder)) if is_spelt_out => Some(Reverting {
            agent: (*agent).into(),
            session: options.value("--session").map(String::from),
            only_breaches: options.has("--out-of-scope"),
            folder: folder.to_path_buf(),
            paths: paths.iter().map(|path| folder.join(path)).collect(),
        }),
        _ => None,
    };
    shell.add(Effect::Revert(reverting));
}
