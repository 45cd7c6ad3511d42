//! Claude Code's tools that schedule prompts, publish, or make and remove worktrees.

use crate::analysis::call::{Base, Deed, Described, PathUse, Work};
use crate::analysis::deeds::{file_of, paths};
use crate::json::Object;

const SCHEDULES: Deed = Deed::Escape("schedule a prompt for later");

pub fn work(tool: &str, input: &Object) -> Option<Work> {
    let text = |argument: &str| input.text(argument).unwrap_or_default();
    let deeds = match tool {
        "CronCreate" => vec![SCHEDULES],
        "CronDelete" => vec![Deed::Escape("cancel a prompt that is scheduled for later")],
        "ScheduleWakeup" if input.has("stop") => Vec::new(),
        "ScheduleWakeup" => vec![SCHEDULES],
        "ProposeGoal" if input.get("ask_user") == Some(false) => {
            vec![Deed::Escape("set a goal for the main agent")]
        }
        "ProposeGoal" => Vec::new(),
        "RemoteTrigger" => match text("action").as_str() {
            "list" | "get" | "list_runs" | "get_run_log" => Vec::new(),
            _ => vec![Deed::Remote, Deed::Escape("have a prompt run on another machine")],
        },
        "Artifact" => artifact(input),
        "Projects" => match text("method").as_str() {
            "project_info"
            | "project_read"
            | "project_search"
            | "project_memory_list"
            | "project_memory_read" => Vec::new(),
            _ => [paths(input, "local_path", PathUse::Read), vec![Deed::Remote]].concat(),
        },
        "ReadMcpResourceTool" => {
            Vec::from_iter(file_of(&text("uri")).map(|file| Deed::Path(file, PathUse::Read)))
        }
        "EnterWorktree" if input.has("path") => Vec::new(),
        "EnterWorktree" => vec![Deed::ChangeRepository],
        "ExitWorktree" if text("action") != "remove" => Vec::new(),
        // Without this the client refuses to remove a worktree that holds any work.
        "ExitWorktree" if input.has("discard_changes") => {
            vec![Deed::ChangeRepository, Deed::Discard("the session's worktree, with the work in it")]
        }
        "ExitWorktree" => vec![Deed::ChangeRepository],
        _ => return None,
    };
    Some(Work::Described(Described { base: Base::Agent, deeds }))
}

fn artifact(input: &Object) -> Vec<Deed> {
    match input.text("action").as_deref() {
        Some("list" | "read" | "list_types" | "watch" | "unwatch" | "status" | "list_assets") => Vec::new(),
        Some("read_asset") => paths(input, "out_dir", PathUse::WriteSome),
        _ => [
            paths(input, "file_path", PathUse::Read),
            paths(input, "file_paths", PathUse::Read),
            vec![Deed::Remote],
        ]
        .concat(),
    }
}
