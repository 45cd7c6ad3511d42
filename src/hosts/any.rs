//! A call that is given to `try`, `validate` or the library, whose tool may be of any host or harness.

use std::path::Path;

use super::claude;
use super::codex::tools::{PATCH_PROGRAMS, piped_patch};
use super::patch::Patch;
use super::paths;
use crate::analysis::call::{Call, Work};
use crate::json::{self, Object};

/// The call of `tool`, whose relative paths start from the absolute `folder`.
pub fn call<'a>(tool: &str, input: &Object<'a>, folder: &Path) -> Call<'a> {
    let by_name = claude::tools::call(tool, input);
    if is_patch_tool(tool) {
        return with_patch(by_name, input, folder);
    }
    // Claude Code's own shell has no patch program, so there it is a script like any other.
    if tool != "Bash"
        && let Some(line) = by_name.shell_line()
        && let Some((text, folder)) =
            piped_patch(&line.command, &folder.join(line.folder.as_deref().unwrap_or(".")))
    {
        return Call { work: paths::if_unambiguous(Patch::parse(&text).work(&folder)), ..by_name };
    }
    by_name
}

/// A patch tool's call, with the files of the patch that any of its arguments holds.
fn with_patch<'a>(by_name: Call<'a>, input: &Object, folder: &Path) -> Call<'a> {
    let texts = json::strings(&input.value().unwrap_or_default()).join("\n");
    let patch = Patch::parse(&texts);
    let mut work = paths::if_unambiguous(patch.work(folder));
    match (&mut work, &by_name.work) {
        (Work::Other { .. }, _) => return by_name,
        (Work::Files(files), Work::Files(named) | Work::Other { files: named, .. }) => {
            let is_in_patch = |path: &str| files.iter().any(|file| file.path == paths::literal(folder, path));
            let others: Vec<_> = named.iter().filter(|file| !is_in_patch(&file.path)).cloned().collect();
            files.extend(others);
        }
        _ => {}
    }
    // These are the arguments of Codex and OpenCode, where rules know a patch by another name.
    let is_a_hosts = input.has("command") || input.has("patchText");
    let tool = if is_a_hosts { patch.tool().into() } else { by_name.tool };
    Call { tool, arguments: by_name.arguments, work }
}

/// The argument that says most about a call of `tool`.
pub fn main_argument(tool: &str) -> &'static str {
    if is_patch_tool(tool) { "command" } else { claude::tools::main_argument(tool) }
}

fn is_patch_tool(tool: &str) -> bool {
    tool.eq_ignore_ascii_case("patch") || PATCH_PROGRAMS.iter().any(|name| name.eq_ignore_ascii_case(tool))
}
