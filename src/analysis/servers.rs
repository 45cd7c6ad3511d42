//! What the tools of common MCP servers do. To teach sdc one more, add a row here and a line to
//! tests/terms/tools.rs.

use super::call::PathUse::{self, MakeDir, Read, ReadSome, Remove, Write, WriteSome};
use super::call::{Base, Deed, Described, Selection};
use super::deeds::{command, file_of, paths};
use super::tool_names::is_changing;
use crate::json::Object;

/// A call of `tool`, which is spelt `mcp__SERVER__TOOL`, if the table has it. Users name servers as
/// they like, and a plugin adds its own name, so a server is known by a word in its name.
pub fn described(tool: &str, input: &Object) -> Option<Described> {
    let (server, name) = tool.strip_prefix("mcp__")?.rsplit_once("__")?;
    let server = server.to_ascii_lowercase();
    let deeds = if server.contains("serena") {
        serena(name, input)
    } else if server.contains("playwright") || name.starts_with("browser_") {
        playwright(name, input)
    } else if server.contains("github") {
        Some(github(name))
    } else if server.contains("filesystem") || server == "fs" {
        filesystem(name, input)
    } else {
        None
    };
    Some(Described { base: Base::Server, deeds: deeds? })
}

fn filesystem(name: &str, input: &Object) -> Option<Vec<Deed>> {
    Some(match name {
        "read_file" | "read_text_file" | "read_media_file" => paths(input, "path", Read),
        "read_multiple_files" => paths(input, "paths", Read),
        "edit_file" if input.has("dryRun") => paths(input, "path", Read),
        "write_file" | "edit_file" => paths(input, "path", Write),
        "create_directory" => paths(input, "path", MakeDir),
        "move_file" => [paths(input, "source", Remove), paths(input, "destination", WriteSome)].concat(),
        // Its search looks at names alone.
        "list_directory"
        | "list_directory_with_sizes"
        | "directory_tree"
        | "search_files"
        | "get_file_info"
        | "list_allowed_directories" => Vec::new(),
        _ => return None,
    })
}

fn serena(name: &str, input: &Object) -> Option<Vec<Deed>> {
    // Left out, it is the whole project.
    let start = || input.text("relative_path").unwrap_or_default();
    let path = |used: PathUse| Deed::Path(start(), used);
    let glob = |argument| input.text(argument).filter(|glob| !glob.trim().is_empty());
    let search = || {
        Deed::Search(
            start(),
            Selection { include: glob("paths_include_glob"), exclude: glob("paths_exclude_glob") },
        )
    };
    Some(match name {
        "read_file" => vec![path(Read)],
        // Which files are code depends on the project's language.
        "search_for_pattern" if input.get("restrict_search_to_code_files") == Some(true) => {
            vec![path(ReadSome)]
        }
        "search_for_pattern" => vec![search()],
        "find_symbol" | "get_symbols_overview" => vec![path(ReadSome)],
        // It shows lines of whichever files use the symbol.
        "find_referencing_symbols" => vec![path(ReadSome), Deed::Path(String::new(), ReadSome)],
        "create_text_file"
        | "replace_content"
        | "replace_regex"
        | "replace_lines"
        | "delete_lines"
        | "insert_at_line"
        | "replace_symbol_body"
        | "insert_after_symbol"
        | "insert_before_symbol"
        | "safe_delete_symbol" => vec![path(Write)],
        "replace_in_files" if input.has("dry_run") => vec![search()],
        "replace_in_files" => vec![path(WriteSome)],
        "rename_symbol" => vec![path(Write), Deed::Unknown],
        "execute_shell_command" => vec![command(input, "command")],
        "list_dir"
        | "find_file"
        | "list_memories"
        | "read_memory"
        | "check_onboarding_performed"
        | "onboarding"
        | "initial_instructions"
        | "get_current_config" => Vec::new(),
        _ if name.starts_with("think_about_") => Vec::new(),
        // Its own notes are named by a title, which is no path.
        "write_memory" | "edit_memory" | "delete_memory" | "activate_project" => vec![Deed::Unknown],
        _ => return None,
    })
}

fn playwright(name: &str, input: &Object) -> Option<Vec<Deed>> {
    let mut deeds = paths(input, "filename", Write);
    match name.strip_prefix("browser_")? {
        "navigate" | "tabs" => {
            deeds.extend(input.text("url").and_then(|url| file_of(&url)).map(|file| Deed::Path(file, Read)));
        }
        "file_upload" | "drop" => deeds.extend(paths(input, "paths", Read)),
        "click" | "type" | "hover" | "drag" | "press_key" | "select_option" | "fill_form"
        | "handle_dialog" | "evaluate" | "navigate_back" | "navigate_forward" | "reload" | "wait_for"
        | "resize" | "close" | "snapshot" | "take_screenshot" | "pdf_save" | "console_messages"
        | "network_requests" | "network_request" | "generate_locator" => {}
        other if other.starts_with("mouse_") || other.starts_with("verify_") => {}
        // This runs in the server's own process, and may take its code from the file.
        "run_code" | "run_code_unsafe" => {
            deeds = [paths(input, "filename", Read), vec![Deed::Unknown]].concat()
        }
        _ => deeds = vec![Deed::Unknown],
    }
    Some(deeds)
}

/// Its paths are in a repository on the server, not on this machine.
fn github(name: &str) -> Vec<Deed> {
    let is_looking = |word: &str| matches!(word, "get" | "list" | "search" | "read" | "download");
    // The verb stands first or last: `list_issues`, `issue_read`, but not `mark_all_notifications_read`.
    let first = name.split('_').next().unwrap_or(name);
    let last = name.rsplit('_').next().unwrap_or(name);
    let only_looks = last != "write" && (is_looking(first) || (is_looking(last) && !is_changing(first)));
    if only_looks { Vec::new() } else { vec![Deed::Remote] }
}
