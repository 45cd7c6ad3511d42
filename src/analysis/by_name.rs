//! What a tool does when no adapter knows it, as far as its name and its arguments' names say.

use serde_json::Value;

use super::call::{Access, Base, Deed, Described, FileOperation, PathUse, ShellLine, Work};
use super::tool_names::{Meaning, is_about_files, meaning, words_of};
use super::{deeds, servers, shell};
use crate::contract::is_shell_tool;
use crate::json::Object;
use crate::limits::PATH_ARGUMENTS;

/// The file tools of other harnesses, which change the paths that they are given and nothing else.
const FILE_TOOLS: &[&str] = &["write_file", "edit_file", "patch", "apply_patch", "rm", "move", "mkdir"];

/// Words in the name of a tool that runs commands.
const COMMAND_WORDS: &[&str] = &["shell", "bash", "terminal", "exec", "execute", "run", "command", "process"];

/// Argument names that hold paths, in lower case and without `_`.
const PATH_KEYS: &[&str] = &[
    "path",
    "file",
    "filename",
    "filepath",
    "filepaths",
    "paths",
    "files",
    "target",
    "dest",
    "destination",
    "source",
    "src",
    "oldpath",
    "newpath",
    "relativepath",
    "outputpath",
];
/// Those of them that as often hold a branch, a language or a label.
const VAGUE_KEYS: &[&str] = &["target", "dest", "destination", "source", "src"];
/// Argument names that may hold a patch.
const PATCH_KEYS: &[&str] = &["patch", "diff", "input"];

/// The work of a call to `tool`. Unless its name says that it only looks, it may do anything.
pub fn work(tool: &str, input: &Object) -> Work {
    if is_shell_tool(tool) {
        return shell_work(tool, input);
    }
    if let Some(described) = servers::described(tool, input).or_else(|| command_tool(tool, input)) {
        return Work::Described(described);
    }
    let guessed = guess(tool, input);
    if tool.starts_with("mcp__") { on_server(guessed) } else { guessed }
}

/// A tool whose name says that it runs a command, and that is given one. It may run it anywhere.
fn command_tool(tool: &str, input: &Object) -> Option<Described> {
    let argument = ["command", "cmd"].into_iter().find(|argument| input.has(argument))?;
    let says_so = words_of(tool).iter().any(|word| COMMAND_WORDS.contains(&word.as_str()));
    says_so.then(|| Described {
        base: Base::Server,
        deeds: vec![deeds::command(input, argument), Deed::Unknown],
    })
}

/// The same work, with its paths starting where an MCP server runs.
fn on_server(work: Work) -> Work {
    let (files, rest) = match work {
        Work::Files(files) => (files, None),
        Work::Other { files, .. } => (files, Some(Deed::Unknown)),
        other => return other,
    };
    let deed = |file: FileOperation| {
        let used = match file.access {
            Access::Read => PathUse::Read,
            Access::Write => PathUse::Write,
            Access::Remove => PathUse::Remove,
            Access::MakeDir => PathUse::MakeDir,
        };
        Deed::Path(file.path, used)
    };
    Work::Described(Described {
        base: Base::Server,
        deeds: files.into_iter().map(deed).chain(rest).collect(),
    })
}

fn guess(tool: &str, input: &Object) -> Work {
    let meaning = meaning(tool);
    let access = match meaning {
        Meaning::Lists => return Work::Inert,
        Meaning::Reads | Meaning::MayRead => Access::Read,
        Meaning::Changes(access) => access,
    };
    let is_file_tool = FILE_TOOLS.iter().any(|name| name.eq_ignore_ascii_case(tool));
    match files(input, access) {
        Work::Files(files) if meaning == Meaning::Reads || (is_file_tool && !files.is_empty()) => {
            Work::Files(files)
        }
        Work::Files(mut files) => {
            if !is_about_files(tool) {
                files.retain(|file| !is_label(input, &file.path));
            }
            Work::Other { files, subject: None }
        }
        too_large => too_large,
    }
}

/// Whether a text came from an argument such as `target = "main"`, and nothing says that it is a path.
fn is_label(input: &Object, text: &str) -> bool {
    let looks_like_a_path = text.contains('.') || text.starts_with(['/', '~']);
    !looks_like_a_path && VAGUE_KEYS.iter().any(|key| input.text(key).is_some_and(|value| value == text))
}

/// The work of a tool that does `access` to every path in its arguments.
pub fn files(input: &Object, access: Access) -> Work {
    let arguments = match input.value() {
        Ok(arguments) => arguments,
        Err(error) => return Work::TooLarge(format!("its arguments cannot be read ({error})")),
    };
    let mut paths = named_paths(&arguments);
    if access == Access::Write {
        paths.extend(patched_paths(&arguments));
    }
    if paths.len() > PATH_ARGUMENTS {
        return Work::TooLarge(format!("it names more than {PATH_ARGUMENTS} paths"));
    }
    Work::Files(paths.into_iter().map(|path| FileOperation { path, access }).collect())
}

fn shell_work(tool: &str, input: &Object) -> Work {
    let Some(mut command) = command(input) else { return Work::Other { files: Vec::new(), subject: None } };
    if tool.eq_ignore_ascii_case("git") && !command.trim_start().starts_with("git ") {
        command.insert_str(0, "git ");
    }
    let folder = input.text("workdir").or_else(|| input.text("cwd"));
    Work::Shell(ShellLine { command, folder, ..ShellLine::default() })
}

/// A shell tool's line, which it may take as a list of words.
fn command(input: &Object) -> Option<String> {
    let mut keys = vec!["command", "cmd", "script", "args"];
    if matches!(input.text("language").as_deref(), Some("bash" | "sh" | "shell")) {
        keys.push("code");
    }
    let joined = |key| shlex::try_join(input.get::<Vec<String>>(key)?.iter().map(String::as_str)).ok();
    keys.into_iter().find_map(|key| input.text(key).or_else(|| joined(key)))
}

/// The paths in `value`, at any depth, going by the names of its members.
pub fn named_paths(value: &Value) -> Vec<String> {
    texts_under(value, PATH_KEYS).into_iter().filter_map(as_path).collect()
}

fn patched_paths(value: &Value) -> Vec<String> {
    texts_under(value, PATCH_KEYS).into_iter().flat_map(|patch| shell::patched_files(patch, None)).collect()
}

/// The strings, alone or in lists, that members with one of `keys` hold.
fn texts_under<'a>(value: &'a Value, keys: &[&str]) -> Vec<&'a str> {
    let mut found = Vec::new();
    // Each value that is still to be looked at, and whether it is under one of the keys.
    let mut open = vec![(value, false)];
    while let Some((value, is_wanted)) = open.pop() {
        match value {
            Value::String(text) if is_wanted => found.push(text.as_str()),
            Value::Array(items) => open.extend(items.iter().rev().map(|item| (item, is_wanted))),
            Value::Object(members) => {
                for (key, member) in members.iter().rev() {
                    let key = key.to_lowercase().replace('_', "");
                    open.push((member, keys.contains(&key.as_str())));
                }
            }
            _ => {}
        }
    }
    found
}

/// The path that a text names, unless it is a URL or a file's content. With `..` in it, either may
/// still lead to a file.
fn as_path(text: &str) -> Option<String> {
    let path = text.strip_prefix("file://").unwrap_or(text);
    let has_scheme = path
        .split_once("://")
        .is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic()));
    let is_url = has_scheme && !path.contains("/..");
    let is_content = path.contains('\n') && !path.contains("..");
    if path.is_empty() || is_url || is_content { None } else { Some(path.into()) }
}
