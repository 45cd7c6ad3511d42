//! `cd`, `pushd` and `popd`.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::call::Call;
use super::state::State;
use super::{ANY, Shell};
use crate::analysis::resolve::fold;

/// A folder as a variable's value.
pub fn spelt(folder: Option<&Path>) -> String {
    folder.and_then(Path::to_str).map_or_else(|| ANY.into(), String::from)
}

impl Shell<'_> {
    pub fn change_folder(&mut self, call: &Call, before: State) -> Vec<State> {
        let mut state = before.clone();
        let words = call.arguments.iter().map(String::as_str);
        let operands: Vec<&str> = words.filter(|word| !word.starts_with('-') || *word == "-").collect();
        let path = match (call.name, &operands[..]) {
            ("popd", []) => spelt(state.stack.pop().flatten().as_deref()),
            ("cd", []) => self.variable("HOME", &state).concat(),
            (_, ["-"]) => self.variable("OLDPWD", &state).concat(),
            ("cd" | "pushd", [path]) if !path.starts_with('+') => (*path).into(),
            // A place in the stack, or zsh's `cd OLD NEW`.
            _ => ANY.into(),
        };
        if call.name == "pushd" {
            state.stack.push(before.cwd.clone());
        }
        if call.name != "cd" || operands == ["-"] {
            state.output.push(ANY);
        }
        state.set("OLDPWD", vec![spelt(before.cwd.as_deref())]);
        let Some(as_spelt) = logical(&path, &before) else {
            state.cwd = None;
            return vec![state.with_status(None)];
        };
        // `cd` takes `..` from the path as it is spelt, unless that leads nowhere.
        if !call.has_letter("P") && self.is_folder(&spelt(Some(&as_spelt)), &before) {
            state.cwd = Some(as_spelt.into());
            return vec![state];
        }
        if self.is_folder(&path, &before) {
            self.enter(&path, &mut state);
            return vec![state];
        }
        // What has run so far may have made the folder.
        let may_be_made = self.any_unknown || self.is_filled(&as_spelt);
        state.cwd = Some(Rc::from(as_spelt));
        if may_be_made { vec![state] } else { vec![state, before.with_status(Some(false))] }
    }
}

/// The absolute path that `cd` makes of its operand, following no link.
fn logical(path: &str, state: &State) -> Option<PathBuf> {
    if path.contains(ANY) {
        return None;
    }
    let start = if path.starts_with('/') { Path::new("/") } else { state.cwd.as_deref()? };
    Some(fold(&start.join(path)))
}
