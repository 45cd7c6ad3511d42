//! Claude Code's tools, as calls in no host's words.

use super::other_tools;
use crate::analysis::by_name;
use crate::analysis::call::{
    Access, Call, Delegation, FileOperation, LaunchKind, Recipient, ShellLine, Spawning, Work,
};
use crate::engine::untagged;
use crate::json::Object;

/// What a tool is, with the argument that says most about a call of it.
#[derive(Clone, Copy)]
enum Tool {
    Shell,
    PowerShell,
    File(&'static str, Access),
    Search,
    Fetch,
    Agent,
    Skill,
    Workflow,
    Message,
    /// Gives the agent's final answer.
    Handback,
    Report,
    Poll,
    Inert,
}

const TOOLS: &[(&str, Tool)] = &[
    ("Bash", Tool::Shell),
    ("Monitor", Tool::Shell),
    ("PowerShell", Tool::PowerShell),
    ("Read", Tool::File("file_path", Access::Read)),
    ("Write", Tool::File("file_path", Access::Write)),
    ("Edit", Tool::File("file_path", Access::Write)),
    ("MultiEdit", Tool::File("file_path", Access::Write)),
    ("NotebookEdit", Tool::File("notebook_path", Access::Write)),
    ("NotebookRead", Tool::File("notebook_path", Access::Read)),
    ("LSP", Tool::File("filePath", Access::Read)),
    ("Grep", Tool::Search),
    ("WebFetch", Tool::Fetch),
    ("Agent", Tool::Agent),
    ("Task", Tool::Agent),
    ("Skill", Tool::Skill),
    ("Workflow", Tool::Workflow),
    ("SendMessage", Tool::Message),
    ("SubagentHandback", Tool::Handback),
    ("StructuredOutput", Tool::Report),
    // An agent may have to load SendMessage before it can report.
    ("ToolSearch", Tool::Report),
    ("TaskOutput", Tool::Poll),
    ("BashOutput", Tool::Poll),
    ("TaskStop", Tool::Poll),
    ("KillShell", Tool::Poll),
    ("Glob", Tool::Inert),
    ("LS", Tool::Inert),
    ("WebSearch", Tool::Inert),
    ("TodoWrite", Tool::Inert),
    ("TaskCreate", Tool::Inert),
    ("TaskUpdate", Tool::Inert),
    ("TaskGet", Tool::Inert),
    ("TaskList", Tool::Inert),
    ("ReportFindings", Tool::Inert),
    ("AskUserQuestion", Tool::Inert),
    ("EnterPlanMode", Tool::Inert),
    ("ExitPlanMode", Tool::Inert),
    ("CronList", Tool::Inert),
    ("ListAgents", Tool::Inert),
    ("ListMcpResourcesTool", Tool::Inert),
    ("ReadMcpResourceDirTool", Tool::Inert),
    ("RefreshMcpTools", Tool::Inert),
    ("ReadNotifications", Tool::Inert),
    // These only put something before the user.
    ("PushNotification", Tool::Inert),
    ("ProposeSkills", Tool::Inert),
    ("OfferChromeSetup", Tool::Inert),
    ("ShowOnboardingRolePicker", Tool::Inert),
];

/// The addresses that mean the main agent.
const MAIN_ADDRESSES: [&str; 2] = ["main", "team-lead"];

/// The call of `tool` with the arguments `input`. A tool that is not the client's own is known by its name.
pub fn call<'a>(tool: &str, input: &Object<'a>) -> Call<'a> {
    let work = match find(tool) {
        Some(known) => work(known, input),
        None => other_tools::work(tool, input).unwrap_or_else(|| by_name::work(tool, input)),
    };
    Call { tool: tool.into(), arguments: input.raw, work }
}

/// The client's spelling of a tool's name that a person typed.
pub fn proper_name(tool: &str) -> &str {
    TOOLS.iter().map(|(name, _)| *name).find(|name| name.eq_ignore_ascii_case(tool)).unwrap_or(tool)
}

/// The argument that says most about a call of `tool`.
pub fn main_argument(tool: &str) -> &'static str {
    match find(tool) {
        Some(Tool::Shell | Tool::PowerShell) => "command",
        Some(Tool::File(argument, _)) => argument,
        Some(Tool::Fetch) => "url",
        Some(Tool::Agent) => "subagent_type",
        Some(Tool::Skill) => "skill",
        Some(Tool::Workflow) => "scriptPath",
        Some(Tool::Message) => "to",
        Some(Tool::Handback) => "message",
        None if tool == "Artifact" => "file_path",
        None if crate::contract::is_shell_tool(tool) => "command",
        _ => "path",
    }
}

/// Whether a shell tool's command goes on after the call has returned.
pub fn runs_in_background(tool: &str, input: &Object) -> bool {
    tool == "Monitor" || input.has("run_in_background")
}

fn find(tool: &str) -> Option<Tool> {
    TOOLS.iter().find(|(name, _)| *name == tool).map(|(_, known)| *known)
}

fn work(tool: Tool, input: &Object) -> Work {
    let text = |argument: &str| input.text(argument).unwrap_or_default();
    match tool {
        Tool::Shell => match input.text("command") {
            Some(line) => {
                let folder = input.text("workdir").or_else(|| input.text("cwd"));
                Work::Shell(ShellLine { command: untagged(&line).into(), folder, passes_prefix: true })
            }
            // Other harnesses call their shell Bash too.
            None => by_name::work("Bash", input),
        },
        Tool::PowerShell => Work::Other { files: Vec::new(), subject: input.text("command") },
        Tool::File(argument, access) => match input.text(argument) {
            Some(path) => Work::Files(vec![FileOperation { path, access }]),
            None => by_name::files(input, access),
        },
        Tool::Search => Work::Search { path: input.text("path").unwrap_or_else(|| ".".into()) },
        Tool::Fetch => Work::Fetch { url: text("url") },
        Tool::Agent => Work::Delegate(delegation(input)),
        Tool::Skill => Work::Spawn(Spawning {
            kind: LaunchKind::Skill,
            subject: input.text("skill"),
            script: String::new(),
            files: Vec::new(),
        }),
        Tool::Workflow => {
            let file = input.text("scriptPath").map(|path| FileOperation { path, access: Access::Read });
            Work::Spawn(Spawning {
                kind: LaunchKind::Workflow,
                subject: None,
                script: input.raw.into(),
                files: Vec::from_iter(file),
            })
        }
        Tool::Message => {
            let address = text("to");
            let is_main = MAIN_ADDRESSES.contains(&address.as_str());
            Work::Message { to: Recipient { address, is_main }, text: text("message") }
        }
        Tool::Handback => Work::Report { answer: Some(text("message")) },
        Tool::Report => Work::Report { answer: None },
        Tool::Poll => Work::Poll,
        Tool::Inert => Work::Inert,
    }
}

fn delegation(input: &Object) -> Delegation {
    Delegation {
        agent_type: input.text("subagent_type").unwrap_or_else(|| super::host::DEFAULT_TYPE.into()),
        name: input.text("name"),
        description: input.text("description").unwrap_or_default(),
        prompt: input.text("prompt").unwrap_or_default(),
        background: input.get("run_in_background") != Some(false),
        isolated: input.has("isolation"),
        elsewhere: input.text("isolation").as_deref() == Some("remote"),
    }
}
