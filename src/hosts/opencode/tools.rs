//! OpenCode's tools, as calls in no host's words. Each takes the name that rules know its like by.

use std::path::Path;

use crate::analysis::by_name;
use crate::analysis::call::{
    Access, Call, Delegation, FileOperation, LaunchKind, Recipient, ShellLine, Spawning, Work,
};
use crate::engine::Part;
use crate::history::{Asked, Replacement};
use crate::hosts::patch::Patch;
use crate::hosts::paths::{self, literal};
use crate::json::Object;

/// One call as OpenCode gives it.
pub struct Given<'a, 'b> {
    pub tool: &'b str,
    pub args: Object<'a>,
    /// The absolute folder that its paths start from.
    pub folder: &'b Path,
    /// The names of the MCP servers.
    pub servers: &'b [String],
    /// Whether its `task_id` names an agent that exists.
    pub resumes: bool,
    /// Whether the caller is a subagent, and that agent is not its child.
    pub resumes_stranger: bool,
}

impl<'a> Given<'a, '_> {
    pub fn call(&self) -> Call<'a> {
        let (tool, work) = match self.own_work() {
            Some((tool, work)) => (tool.into(), work),
            None => {
                let tool = mcp_name(self.tool, self.servers).unwrap_or_else(|| self.tool.into());
                let work = by_name::work(&tool, &self.args);
                (tool, work)
            }
        };
        Call { tool, arguments: self.args.raw, work: paths::if_unambiguous(work) }
    }

    /// The change that it asks for in its one file.
    pub fn asked(&self) -> Option<Asked> {
        match self.tool {
            "apply_patch" => Patch::parse(&self.text("patchText")).asked(),
            "write" => Some(Asked::Content(self.text("content"))),
            "edit" => Some(Asked::Replacements(vec![Replacement {
                old: self.text("oldString"),
                new: self.text("newString"),
                everywhere: self.args.has("replaceAll"),
            }])),
            _ => None,
        }
    }

    /// What it may leave in each file, if it is a patch.
    pub fn parts(&self) -> Vec<Part> {
        if self.tool == "apply_patch" {
            Patch::parse(&self.text("patchText")).parts(self.folder)
        } else {
            Vec::new()
        }
    }

    /// What one of OpenCode's own tools does.
    fn own_work(&self) -> Option<(&'static str, Work)> {
        Some(match self.tool {
            "bash" => {
                let folder = Some(self.path("workdir"));
                (
                    "Bash",
                    Work::Shell(ShellLine { command: self.text("command"), folder, passes_prefix: true }),
                )
            }
            "read" if Path::new(&self.path("filePath")).is_dir() => ("Read", Work::Inert),
            "read" => ("Read", self.file(Access::Read)),
            "lsp" => ("LSP", self.file(Access::Read)),
            "write" => ("Write", self.file(Access::Write)),
            "edit" => ("Edit", self.file(Access::Write)),
            "apply_patch" => {
                let text = self.text("patchText");
                let patch = Patch::parse(&text);
                (patch.tool(), patch.work(self.folder))
            }
            "grep" => ("Grep", self.search()),
            "glob" => ("Glob", Work::Inert),
            "webfetch" => ("WebFetch", Work::Fetch { url: self.text("url") }),
            "websearch" => ("WebSearch", Work::Inert),
            "todowrite" => ("TodoWrite", Work::Inert),
            "question" => ("AskUserQuestion", Work::Inert),
            "plan_exit" => ("ExitPlanMode", Work::Inert),
            // It tells the model that a call of its was malformed.
            "invalid" => ("invalid", Work::Report { answer: None }),
            "skill" => {
                let subject = self.args.text("name");
                (
                    "Skill",
                    Work::Spawn(Spawning {
                        kind: LaunchKind::Skill,
                        subject,
                        script: String::new(),
                        files: Vec::new(),
                    }),
                )
            }
            // The prompt would run under the other agent's terms, or in the main session under none.
            "task" if self.resumes_stranger => {
                ("SendMessage", Work::Malformed("a subagent may resume only a task that it started"))
            }
            "task" if self.resumes => {
                let to = Recipient { address: self.text("task_id"), is_main: false };
                ("SendMessage", Work::Message { to, text: self.text("prompt") })
            }
            "task" => {
                let delegation = Delegation {
                    agent_type: self.text("subagent_type"),
                    description: self.text("description"),
                    prompt: self.text("prompt"),
                    background: self.args.has("background"),
                    ..Delegation::default()
                };
                ("Agent", Work::Delegate(delegation))
            }
            _ => return None,
        })
    }

    /// Given a file, the tool may search all of its folder. So that is what is filtered.
    fn search(&self) -> Work {
        let path = self.path("path");
        match Path::new(&path).parent() {
            Some(folder) if Path::new(&path).is_file() => Work::Search { path: literal(folder, "") },
            _ => Work::Search { path },
        }
    }

    fn file(&self, access: Access) -> Work {
        Work::Files(vec![FileOperation { path: self.path("filePath"), access }])
    }

    fn path(&self, argument: &str) -> String {
        match self.args.text(argument) {
            Some(path) => literal(self.folder, &path),
            None => self.folder.to_string_lossy().into_owned(),
        }
    }

    fn text(&self, argument: &str) -> String {
        self.args.text(argument).unwrap_or_default()
    }
}

/// `mcp__server__tool` for OpenCode's `server_tool`. Of servers whose names fit, the longest is meant.
pub fn mcp_name(tool: &str, servers: &[String]) -> Option<String> {
    let is_odd = |letter: char| !letter.is_ascii_alphanumeric() && letter != '-';
    let spelt = servers.iter().map(|server| server.replace(is_odd, "_"));
    let server = spelt.filter(|server| tool.starts_with(&format!("{server}_"))).max_by_key(String::len)?;
    Some(format!("mcp__{server}_{}", tool.strip_prefix(&server)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_mcp_tool_is_named_as_rules_name_it() {
        let servers = ["git".into(), "git.hub".into()];
        assert_eq!(mcp_name("git_hub_push", &servers).as_deref(), Some("mcp__git_hub__push"));
        assert_eq!(mcp_name("git_log", &servers).as_deref(), Some("mcp__git__log"));
        assert_eq!(mcp_name("github", &servers), None);
    }
}
