//! The tool names that rules are written with. The syntax is Claude Code's, and so are the names.

pub const SHELL_TOOLS: &[&str] = &["Bash", "Monitor", "terminal", "shell", "sh", "execute_code", "git"];
pub const READ_TOOLS: &[&str] = &["Read", "Grep"];
pub const EDIT_TOOLS: &[&str] = &["Edit", "Write", "MultiEdit", "NotebookEdit"];
pub const AGENT_TOOLS: &[&str] = &["Agent", "Task"];
/// The other tools whose rules take a specifier.
pub const SUBJECT_TOOLS: &[&str] = &["WebFetch", "Skill", "PowerShell"];

/// The tools that the client has.
const CURRENT: &str = "Agent Artifact AskUserQuestion Bash CronCreate CronDelete CronList Edit EnterPlanMode \
    EnterWorktree ExitPlanMode ExitWorktree Glob Grep LSP ListAgents ListMcpResourcesTool Monitor NotebookEdit \
    OfferChromeSetup PowerShell Projects ProposeGoal ProposeSkills PushNotification Read ReadMcpResourceDirTool \
    ReadMcpResourceTool ReadNotifications RefreshMcpTools RemoteTrigger ReportFindings ScheduleWakeup \
    SendMessage ShowOnboardingRolePicker Skill StructuredOutput SubagentHandback TaskCreate TaskGet TaskList \
    TaskStop TaskUpdate TodoWrite ToolSearch WebFetch WebSearch Workflow Write";
/// The tools that it no longer has.
pub const RETIRED: &[&str] =
    &["BashOutput", "LS", "MultiEdit", "NotebookRead", "SlashCommand", "TaskOutput", "TodoRead"];
/// Earlier names that it still takes in a rule, each with today's.
const RENAMED: &[(&str, &str)] =
    &[("Task", "Agent"), ("KillShell", "TaskStop"), ("KillBash", "TaskStop"), ("ListPeers", "ListAgents")];

pub fn among(tool: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(tool))
}

/// Today's name for a tool.
pub fn current(tool: &str) -> &str {
    RENAMED.iter().find(|(earlier, _)| earlier.eq_ignore_ascii_case(tool)).map_or(tool, |(_, now)| now)
}

/// Whether a name is spelt like one of the client's own, and is none that it has or had.
/// MCP tools and other hosts' tools are in lower case, or have a `_`.
pub fn is_strange(tool: &str) -> bool {
    let looks_built_in = tool.starts_with(char::is_uppercase) && tool.chars().all(char::is_alphabetic);
    looks_built_in && !is_built_in(tool) && !among(tool, SHELL_TOOLS)
}

/// Whether the client has the tool, or once had it.
pub fn is_built_in(tool: &str) -> bool {
    CURRENT.split(' ').any(|name| name.eq_ignore_ascii_case(current(tool))) || among(tool, RETIRED)
}

/// The tool that a strange name is most likely a slip for.
pub fn meant_by(tool: &str) -> Option<&'static str> {
    let meant = crate::text::nearest(tool, CURRENT.split(' '))?;
    // Anything further off may well be a tool that is newer than this list.
    (strsim::osa_distance(&tool.to_lowercase(), &meant.to_lowercase()) == 1).then_some(meant)
}
