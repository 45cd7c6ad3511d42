//! The effects of a tool call: Claude Code's own tools, MCP tools and other harnesses' tools.

use serde_json::Value;

use super::{Context, shell};
use crate::contract::is_shell_tool;
use crate::effect::{Action, Effect};
use crate::hosts::claude::event::Object;
use crate::kernel::untagged;
use crate::limits::{PATH_ARGUMENTS, PATH_BYTES};

/// What a tool does with its path arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Use {
    Nothing,
    Read,
    Search,
    Write,
    /// Removes or renames, which does not follow a link and takes in all beneath a folder.
    Remove,
    MakeDir,
}

/// Claude Code's tools that take a path, and its argument.
const FILE_TOOLS: &[(&str, &str, Use)] = &[
    ("Read", "file_path", Use::Read),
    ("Write", "file_path", Use::Write),
    ("Edit", "file_path", Use::Write),
    ("MultiEdit", "file_path", Use::Write),
    ("NotebookEdit", "notebook_path", Use::Write),
    ("NotebookRead", "notebook_path", Use::Read),
    ("Grep", "path", Use::Search),
    ("LSP", "filePath", Use::Read),
    ("Workflow", "scriptPath", Use::Read),
    ("Artifact", "file_path", Use::Read),
];
/// Claude Code's tools that touch no file, and the argument that a rule's specifier is tested on.
const PLAIN_TOOLS: &[(&str, &str)] = &[
    ("Agent", "subagent_type"),
    ("Task", "subagent_type"),
    ("Skill", "skill"),
    ("SendMessage", "to"),
    ("WebFetch", "url"),
    ("Glob", ""),
    ("LS", ""),
    ("WebSearch", ""),
    ("ToolSearch", ""),
    ("TodoWrite", ""),
    ("TaskCreate", ""),
    ("TaskUpdate", ""),
    ("SubagentHandback", ""),
    ("StructuredOutput", ""),
    ("ReportFindings", ""),
    ("AskUserQuestion", ""),
    ("ExitPlanMode", ""),
    ("EnterWorktree", ""),
];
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
/// Words in a tool's name, and what they say that it does. The first row that fits decides.
const NAME_WORDS: &[(&[&str], Use)] = &[
    (&["delete", "remove", "rm", "move", "rename"], Use::Remove),
    (&["mkdir"], Use::MakeDir),
    (&["write", "edit", "patch", "replace"], Use::Write),
    (&["read", "search", "grep", "cat", "head", "tail", "view"], Use::Read),
    (&["list", "ls", "tree", "stat", "info", "glob"], Use::Nothing),
    (&["get"], Use::Read),
];

/// Analyses one call. `with_texts` also gathers the strings of its arguments.
pub fn action(tool: &str, input: &Object, context: &Context, with_texts: bool) -> Action {
    let mut action = Action { tool: tool.into(), ..Action::default() };
    if let Some((_, key, how)) = FILE_TOOLS.iter().find(|(name, ..)| *name == tool) {
        match input.text(key) {
            Some(path) => action.effects = touch(&path, *how, context),
            None if *how == Use::Search => action.effects = touch(".", *how, context),
            None => action.effects = path_arguments(input, *how, context),
        }
    } else if let Some((_, key)) = PLAIN_TOOLS.iter().find(|(name, _)| *name == tool) {
        action.subject =
            input.text(key).or_else(|| (*key == "subagent_type").then(|| "general-purpose".into()));
    } else if tool.eq_ignore_ascii_case("PowerShell") {
        action.subject = input.text("command");
        action.effects.push(Effect::Unknown("PowerShell".into()));
    } else if is_shell_tool(tool) {
        let folder = ["workdir", "cwd"].iter().find_map(|key| input.text(key));
        let cwd = folder
            .map_or_else(|| context.cwd.into(), |folder| context.workspace.absolute(context.cwd, &folder));
        action.effects = match command(tool, input) {
            Some(command) => shell::effects(&command, &Context { cwd: &cwd, ..*context }),
            None => vec![Effect::Unknown(tool.into())],
        };
    } else {
        action.effects = path_arguments(input, use_by_name(tool), context);
    }
    if with_texts {
        match input.value() {
            Ok(value) => strings(&value, &mut action.texts),
            Err(_) => action.texts.push(input.raw.into()),
        }
    }
    action
}

/// Claude Code's spelling of a tool's name that a person typed.
pub fn proper_name(tool: &str) -> &str {
    let mut known =
        FILE_TOOLS.iter().map(|row| row.0).chain(PLAIN_TOOLS.iter().map(|row| row.0)).chain(["Bash"]);
    known.find(|name| name.eq_ignore_ascii_case(tool)).unwrap_or(tool)
}

/// The argument that says most about a call of `tool`.
pub fn main_argument(tool: &str) -> &'static str {
    let mut keys = FILE_TOOLS.iter().map(|row| (row.0, row.1)).chain(PLAIN_TOOLS.iter().copied());
    keys.find(|(name, _)| *name == tool)
        .map_or(if is_shell_tool(tool) || tool == "PowerShell" { "command" } else { "path" }, |(_, key)| key)
}

/// The command line of a shell tool's call, as the agent wrote it.
pub fn command(tool: &str, input: &Object) -> Option<String> {
    if !is_shell_tool(tool) {
        return None;
    }
    let is_shell_code =
        input.text("language").is_some_and(|language| matches!(language.as_str(), "bash" | "sh" | "shell"));
    let mut keys = ["command", "cmd", "script", "args"].into_iter().chain(is_shell_code.then_some("code"));
    let line = keys.find_map(|key| {
        input
            .text(key)
            .or_else(|| shlex::try_join(input.get::<Vec<String>>(key)?.iter().map(String::as_str)).ok())
    })?;
    let bare = tool.eq_ignore_ascii_case("git") && !line.trim_start().starts_with("git ");
    Some(format!("{}{}", if bare { "git " } else { "" }, untagged(&line)))
}

/// Gathers every string in `value`.
pub fn strings(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| strings(item, found)),
        Value::Object(members) => members.values().for_each(|member| strings(member, found)),
        _ => {}
    }
}

fn use_by_name(tool: &str) -> Use {
    let own = tool.rsplit("__").next().unwrap_or(tool);
    let (mut spaced, mut after_lower) = (String::new(), false);
    for letter in own.chars() {
        spaced.extend((after_lower && letter.is_uppercase()).then_some('_'));
        spaced.extend(letter.to_lowercase());
        after_lower = letter.is_lowercase();
    }
    let words: Vec<_> = spaced.split(|c: char| !c.is_alphanumeric()).collect();
    let says = |verb: &&str| {
        let writes = matches!(*verb, "write" | "edit" | "delete");
        words.iter().any(|word| {
            word == verb || (verb.len() > 3 && word.starts_with(verb)) || (writes && word.ends_with(verb))
        })
    };
    match NAME_WORDS.iter().find(|(verbs, _)| verbs.iter().any(says)) {
        _ if words.ends_with(&["create", "directory"]) => Use::MakeDir,
        Some((_, Use::Read | Use::Nothing)) if ["create", "update", "save"].iter().any(says) => Use::Write,
        found => found.map_or(Use::Write, |(_, how)| *how),
    }
}

fn path_arguments(input: &Object, how: Use, context: &Context) -> Vec<Effect> {
    let mut paths = Vec::new();
    match input.value() {
        _ if how == Use::Nothing => {}
        Ok(value) => gather(&value, false, how == Use::Write, &mut paths),
        Err(error) => return vec![Effect::TooLarge(format!("its arguments cannot be read ({error})"))],
    }
    if paths.len() > PATH_ARGUMENTS {
        return vec![Effect::TooLarge(format!("it names more than {PATH_ARGUMENTS} paths"))];
    }
    paths.iter().flat_map(|path| touch(path, how, context)).collect()
}

/// Gathers the paths named in `value`, at any depth, and with `patches` those in a patch's headers.
pub fn gather(value: &Value, is_path: bool, patches: bool, paths: &mut Vec<String>) {
    match value {
        Value::String(text) if is_path => {
            let path = text.strip_prefix("file://").unwrap_or(text);
            let is_url = path
                .split_once("://")
                .is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic()));
            let is_content = path.contains('\n') && !path.contains("..");
            paths.extend(
                (!is_content && !path.is_empty() && (!is_url || path.contains("/.."))).then(|| path.into()),
            );
        }
        Value::Array(items) => items.iter().for_each(|item| gather(item, is_path, patches, paths)),
        Value::Object(members) => {
            for (key, member) in members {
                let key = key.to_lowercase().replace('_', "");
                if let (true, "patch" | "diff" | "input", Some(patch)) =
                    (patches, key.as_str(), member.as_str())
                {
                    paths.extend(shell::patched_files(patch, None));
                }
                gather(member, PATH_KEYS.contains(&key.as_str()), patches, paths);
            }
        }
        _ => {}
    }
}

fn touch(path: &str, how: Use, context: &Context) -> Vec<Effect> {
    if path.len() > PATH_BYTES {
        return vec![Effect::TooLarge(format!("a path is longer than {PATH_BYTES} bytes"))];
    }
    let path = context.workspace.absolute(context.cwd, path);
    let target = || context.workspace.target(&path);
    match how {
        Use::Nothing => Vec::new(),
        Use::Search if !path.is_file() => vec![Effect::Search(target())],
        Use::Read | Use::Search => vec![Effect::Read(target())],
        Use::Write => vec![Effect::Write(target())],
        Use::MakeDir => vec![Effect::MakeDir(target())],
        Use::Remove => super::tree::removal(&path, context),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_what_a_tool_does() {
        for (tool, expected) in [
            ("READ_FILE", Use::Read),
            ("mcp__editor__readFile", Use::Read),
            ("mcp__fs__create_file", Use::Write),
            ("mcp__docs__export_spreadsheet", Use::Write),
            ("search_and_replace", Use::Write),
            ("overwrite", Use::Write),
            ("get_or_create", Use::Write),
            ("mcp__fs__list_directory", Use::Nothing),
            ("mcp__fs__get_file_info", Use::Nothing),
            ("get_file_contents", Use::Read),
            ("mcp__fs__move_file", Use::Remove),
            ("mcp__fs__create_directory", Use::MakeDir),
        ] {
            assert_eq!(use_by_name(tool), expected, "{tool}");
        }
    }
}
