//! Launches a matrix of definitions, and compares what the model is given with `explain`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::client::{Client, Scripts, Seen, agent, call, claude};

/// What follows `description:` in each agent's frontmatter.
#[rustfmt::skip]
const FRONTMATTER: &[&str] = &[
    "d", "d\ntools: Read, Bash, NotebookEdit, WebFetch, WebSearch, SendMessage, Monitor, TaskStop, EnterWorktree, ExitWorktree, Skill",
    "d\ntools: Read, TaskCreate, TaskGet, TaskList, TaskUpdate, CronCreate, CronDelete, CronList, ListAgents, ReportFindings",
    "d\ntools: Read, AskUserQuestion, EnterPlanMode, ExitPlanMode, ScheduleWakeup, Workflow", "d\ntools: Read, ExitPlanMode\npermissionMode: plan",
    "d\ntools: Read, BashOutput, LS, MultiEdit, NotebookRead, SlashCommand, TaskOutput, TodoRead, KillBash, ListPeers, Task",
    "d\ntools: ListAgents", "d\ntools: AskUserQuestion", "d\ntools:", "d\ntools: ''", "d\ntools: []", "d\ntools: true", "d\ntools:\n  Read: true",
    "d\ntools: [Read, '*']", "d\ntools:\n  - Read\n  - Grep Glob", "d\ntools:\n\t- Read", "d\ntools:\tRead", "d\ntools:Read", "d\ntools: [\nRead\n]",
    "d\ntools: Agent(Explore, Plan), Bash(git diff *)", "d\ntools: Read, Raed\ndisallowedTools: Read", "d\ndisallowedTools: Write, Edit(a), Task, bash",
    "d\ntools: Grep\nmemory: user\ndisallowedTools: Write", "d\ntools: Grep\nmemory: yes", "d\ntools: Raed\nmemory: local",
    "d\ntools: Read, ListAgents\nbackground: true", "d\ntools: Read, ListAgents\nbackground: false", "d\ntools: Read\ntools: Grep", "d\nx: &t Read\ntools: *t",
    "d\nforbid: [*.env]", "d\nsdc:\n  forbid: [*.env]", "d\nx1: a: b", "d\nomitClaudeMd: true", "d\nskills: one, hidden, command, Named, missing",
    "a: b\ntools: [Read, Grep]", "a: b\n  more", "a\n  more", "a\n\tb", "\"a\" b", "\"a\": b", "@a", "[a] b", "[a]", "12", "a:", "- a", "*a*", "!a b", "%a", "{a} b",
    "\"a \\d\"", "\"a", "\"a\nb\"", "a \x1b b", ">\n  a: b", ">\n  a\nx: a: b", "|\n\ta", "a --- b\ntools: Read", "yes",
];
const FORKS: &[&str] = &[
    "",
    "agent: Explore",
    "agent: Plan",
    "agent: explore",
    "agent: a1\nallowed-tools: Write",
    "agent: kit:p0",
    "agent: p0",
];
const PLUGIN_FILES: &[&str] = &[
    "---\ntools: Read\nskills: own\n---\n",
    "Only text",
    "---\nname: a\nb\nc: d\n---\n",
    "---\ntools: Read, ExitPlanMode\npermissionMode: plan\n---\n",
];

fn repository(sandbox: &Sandbox) -> Vec<String> {
    let plain = |name: &str, rest: &str| format!("---\nname: {name}\ndescription: {rest}\n---\nBody.\n");
    let mut files: Vec<Vec<u8>> =
        FRONTMATTER.iter().enumerate().map(|(at, rest)| plain(&format!("a{at}"), rest).into()).collect();
    let saved: [fn(String) -> Vec<u8>; 7] = [
        |text| format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\n{text}").into(),
        |text| text.replace("---\n", "--- \n").into(),
        |text| [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        |text| text.bytes().map(|byte| if byte == b'x' { 0xE9 } else { byte }).collect(),
        |text| (text + &"x".repeat(1 << 20)).into(),
    ];
    saved.iter().for_each(|save| files.push(save(plain(&format!("a{}", files.len()), "x: y\ntools: Read"))));
    let many: Vec<_> = (0..34).map(|n| format!("s{n}")).collect();
    files.push(plain(&format!("a{}", files.len()), &format!("d\nskills: {}", many.join(", "))).into());
    files
        .iter()
        .enumerate()
        .for_each(|(at, file)| sandbox.write(format!(".claude/agents/sub/a{at}.md"), file));
    let skills = [("one", ""), ("hidden", "disable-model-invocation: true"), ("folder", "name: Named")]
        .into_iter()
        .chain(many.iter().map(|name| (&**name, "")));
    skills.for_each(|(name, more)| {
        sandbox.write(
            format!(".claude/skills/{name}/SKILL.md"),
            format!("---\ndescription: d\n{more}\n---\nPRELOADED"),
        )
    });
    FORKS.iter().enumerate().for_each(|(at, more)| {
        sandbox.write(
            format!(".claude/skills/f{at}/SKILL.md"),
            format!("---\ndescription: d\ncontext: fork\n{more}\n---\n[[play:f{at}]]"),
        )
    });
    PLUGIN_FILES
        .iter()
        .enumerate()
        .for_each(|(at, text)| sandbox.write(format!("plugins/kit/agents/p{at}.md"), text));
    sandbox.write("plugins/kit/skills/own/SKILL.md", "---\ndescription: d\n---\nPRELOADED");
    sandbox.write(
        "plugins/kit/skills/bare/SKILL.md",
        "---\ndescription: d\ncontext: fork\nagent: p0\n---\n[[play:bare]]",
    );
    sandbox.write(".claude/commands/command.md", "---\ndescription: d\n---\nPRELOADED");
    sandbox.write("CLAUDE.md", "REMEMBERED");
    (0..files.len())
        .map(|at| format!("a{at}"))
        .chain((0..PLUGIN_FILES.len()).map(|at| format!("kit:p{at}")))
        .collect()
}

/// Stands in a request that offers no tool.
const NO_TOOLS: &str = "(none)";

/// Plays `main`, and gives what each script was shown. An agent that starts with no tools has an entry,
/// and one that is refused has none.
fn play(client: &Client, sandbox: &Sandbox, main: Value) -> BTreeMap<String, Seen> {
    let scripts = Arc::new(Scripts::new(json!({"main": main}), &sandbox.project));
    let responder = Arc::clone(&scripts);
    let mut command = client.command(claude());
    command.args(["-p", "[[play:main]]", "--plugin-dir", "plugins/kit", "--allowedTools=Skill,Grep,Glob"]);
    client.finish(command, move |request| {
        let mut request = request.clone();
        // Scripts pass over a request with no tools, since the client's own, such as for a title, have none.
        let has_no_tools = request["tools"].as_array().is_none_or(Vec::is_empty);
        if has_no_tools && request["system"].to_string().contains("Body.") {
            request["tools"] = json!([{"name": NO_TOOLS}]);
        }
        responder.respond(&request)
    });
    scripts.seen()
}

/// How the prediction differs from what was seen, if it does.
fn difference(sandbox: &Sandbox, name: &str, key: &str, seen: Option<&Seen>) -> Option<String> {
    let predicted = sandbox.sdc(&["explain", name, "--json"]).ok().json()["definition"].clone();
    let tools: BTreeSet<_> = predicted[key]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(Value::as_str)
        .filter(|tool| *tool != "ToolSearch")
        .collect();
    // `launches` is for the background. In the foreground, a tool may be left that lets it start.
    let starts = predicted["launches"] == true || !tools.is_empty();
    let expected = starts.then(|| {
        (tools, predicted["loads_claude_md"] == true, predicted["preloaded_skills"].as_array().unwrap().len())
    });
    let found = seen.map(|seen| {
        (
            seen.tools.iter().map(String::as_str).filter(|tool| *tool != NO_TOOLS).collect(),
            seen.all().contains("REMEMBERED"),
            seen.all().matches("PRELOADED").count(),
        )
    });
    (expected != found).then(|| {
        format!(
            "{name} {:?}\n  predicted {expected:?}\n  found {found:?}",
            name[1..].parse().ok().and_then(|at: usize| FRONTMATTER.get(at))
        )
    })
}

#[test]
#[ignore = "needs the real client"]
fn explain_predicts_what_the_model_is_given() {
    for (background, key) in [(true, "effective_tools"), (false, "foreground_tools")] {
        let sandbox = Sandbox::new();
        let names = repository(&sandbox);
        let launch = |name: &String| {
            agent(
                &name.replace(':', "-"),
                "",
                json!({"subagent_type": name, "run_in_background": background}),
            )
        };
        // In `-p` mode a fork always runs in the foreground.
        let forks: Vec<_> = (0..FORKS.len())
            .map(|at| format!("f{at}"))
            .chain(["kit:bare".into()])
            .filter(|_| !background)
            .collect();
        let calls: Vec<_> = names
            .iter()
            .map(launch)
            .chain(forks.iter().map(|name| call("Skill", json!({"skill": name}))))
            .collect();
        let client = Client::new(&sandbox)
            .env("ENABLE_TOOL_SEARCH", "false")
            .env("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
        let seen = play(&client, &sandbox, json!(calls.chunks(6).collect::<Vec<_>>()));
        let agents = names
            .iter()
            .filter_map(|name| difference(&sandbox, name, key, seen.get(&name.replace(':', "-"))));
        let forked = forks
            .iter()
            .map(|name| name.trim_start_matches("kit:"))
            .filter_map(|name| difference(&sandbox, name, key, seen.get(name)));
        let differences: Vec<_> = agents.chain(forked).collect();
        assert!(differences.is_empty(), "background {background}:\n{}", differences.join("\n"));
    }
}

#[test]
#[ignore = "needs the real client"]
fn explain_predicts_what_a_main_agent_is_given() {
    let sandbox = Sandbox::new();
    let tools = "Read, Bash(git diff *), Agent(Plan), AskUserQuestion, EnterPlanMode, ExitPlanMode, Workflow, ListAgents, LS";
    sandbox
        .write(".claude/agents/boss.md", crate::agent("boss", &format!("tools: {tools}\nskills: one\n---")));
    sandbox.write(".claude/skills/one/SKILL.md", "---\ndescription: d\n---\nPRELOADED");
    sandbox.write(".claude/settings.json", r#"{"agent": "boss"}"#);
    sandbox.write("CLAUDE.md", "REMEMBERED");
    // The tools that ask the user are offered only where somebody could answer.
    let client =
        Client::new(&sandbox).env("ENABLE_TOOL_SEARCH", "false").args(["--permission-prompt-tool", "stdio"]);
    let played = client.play(json!({"main": [[agent("child", "", json!({}))]]}));
    let main = played.seen("main").refused(0, "Available agents: Plan");
    assert_eq!(difference(&sandbox, "boss", "effective_tools", Some(main)), None);
}
