//! The change that one of Claude Code's file tools was asked to make.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::analysis::call::Call;
use crate::history::{Asked, Replacement};
use crate::json::Object;

/// The arguments of Edit, and of each edit of MultiEdit.
#[derive(Deserialize)]
struct Edit {
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

/// None if the call does not spell its change out, or the user altered it at the prompt.
pub fn asked(call: &Call, output: Option<&RawValue>) -> Option<Asked> {
    let result = Object::of(output);
    if result.has("userModified") || result.has("staged") {
        return None;
    }
    let input = Object::new(call.arguments);
    let edits: Vec<Edit> = match call.tool.as_str() {
        "Write" => return input.text("content").map(Asked::Content),
        "Edit" => vec![serde_json::from_str(call.arguments).ok()?],
        "MultiEdit" => input.get("edits")?,
        _ => return None,
    };
    let replacement =
        |edit: Edit| Replacement { old: edit.old_string, new: edit.new_string, everywhere: edit.replace_all };
    Some(Asked::Replacements(edits.into_iter().map(replacement).collect()))
}
