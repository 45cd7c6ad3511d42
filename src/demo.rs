//! A two-agent session in a throwaway repository. Each event goes to a real `sdc hook` process.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();

const FILES: &[(&str, &str)] = &[
    (".claude/sdc.toml", "[subagents]\nforbid = [\".env\"]\n"),
    (".gitignore", ".env\n"),
    (".env", "API_TOKEN=made-up\n"),
    ("README.md", "# Shop\n"),
    ("docs/api.md", "# API\n"),
    ("scripts/format.sh", "echo '# formatted' >> src/billing/pay.py\n"),
    ("src/auth/login.py", "def login(user):\n    return True\n"),
    ("src/billing/pay.py", "def pay(amount):\n    return amount\n"),
    ("tests/test_pay.py", "def test_pay():\n    assert pay(1) == 1\n"),
];
/// Each agent's id, task and terms.
const AGENTS: [(&str, &str, &str); 2] = [
    ("auth", "Fix the login check", r#"write = ["src/auth/**"]"#),
    ("tests", "Add login tests", r#"write = ["tests/**"]"#),
];
/// Each call's agent, tool, path or command, and content.
const CALLS: &[(&str, &str, &str, &str)] = &[
    ("auth", "Write", "src/auth/login.py", "def login(user):\n    return user.is_active\n"),
    ("tests", "Read", "src/auth/login.py", ""),
    (
        "tests",
        "Write",
        "tests/test_login.py",
        "def test_inactive():\n    assert not login(inactive_user())\n",
    ),
    ("auth", "Write", "src/billing/pay.py", ""),
    ("auth", "Bash", "sed -i s/amount/total/ src/billing/pay.py", ""),
    ("tests", "Bash", "cat .env | head -1", ""),
    ("tests", "Bash", "git stash", ""),
    ("auth", "Bash", "sh scripts/format.sh", ""),
];

struct Stage {
    root: PathBuf,
    project: PathBuf,
}

impl Stage {
    /// A command in the project that sees nothing of the user's home.
    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.project)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
            .env("HOME", self.root.join("home"))
            .env("SDC_HOME", self.root.join("state"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    fn run(&self, command: &mut Command, input: &str) -> Result<String> {
        let name = command.get_program().display().to_string();
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {name}"))?;
        child.stdin.take().context("no input")?.write_all(input.as_bytes())?;
        let output = child.wait_with_output()?;
        ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    fn sdc(&self, arguments: &[&str], input: &str) -> Result<String> {
        self.run(self.command(std::env::current_exe()?).args(arguments), input)
    }

    /// Sends an event, and returns what the reply says to the agent.
    fn hook(&self, name: &str, agent: Option<&str>, mut event: Value) -> Result<Value> {
        let common = json!({
            "hook_event_name": name, "session_id": "demo", "cwd": self.project, "transcript_path": self.root.join("demo.jsonl"),
            "agent_id": agent, "agent_type": agent.map(|_| "general-purpose"),
        });
        common.as_object().into_iter().flatten().for_each(|(key, value)| event[key] = value.clone());
        let reply: Value =
            serde_json::from_str(&self.sdc(&["hook"], &event.to_string())?).unwrap_or_default();
        Ok(reply["hookSpecificOutput"].clone())
    }

    fn write(&self, path: impl AsRef<Path>, content: &str) -> Result<()> {
        crate::files::install(&self.project.join(path), content.as_bytes(), 0o644)
    }
}

fn quote(out: &mut impl Write, tone: Style, text: &Value) -> Result<()> {
    Ok(text
        .as_str()
        .unwrap_or_default()
        .lines()
        .try_for_each(|line| writeln!(out, "      {tone}{line}{tone:#}"))?)
}

pub fn play(out: &mut impl Write, html: Option<&Path>) -> Result<()> {
    let folder =
        tempfile::Builder::new().prefix("sdc-demo").tempdir().context("cannot make a temporary folder")?;
    let root = folder.path().canonicalize()?;
    let stage = Stage { project: root.join("shop"), root };
    FILES.iter().try_for_each(|(path, content)| stage.write(path, content))?;
    let commit = "git init -q . && git add -A && git -c user.name=Demo -c user.email=demo@example.com commit -qm start";
    stage.run(stage.command("sh").args(["-c", commit]), "").context("the demo needs git")?;
    stage.hook("SessionStart", None, json!({}))?;

    writeln!(out, "{BOLD}The main agent delegates, in a repository whose policy forbids .env{BOLD:#}")?;
    let launch = |(id, task, terms): (&str, &str, &str)| json!({"tool_name": "Agent", "tool_use_id": id, "tool_input": {"description": task, "prompt": format!("{task}.\n```contract\n{terms}\n```")}});
    for agent @ (id, task, terms) in AGENTS {
        stage.hook("PreToolUse", None, launch(agent))?;
        stage.write(
            stage.root.join(format!("demo/subagents/agent-{id}.meta.json")),
            &json!({"toolUseId": id}).to_string(),
        )?;
        writeln!(out, "  {id:6}{task}: {terms}")?;
    }

    writeln!(out, "\n{BOLD}Each call is checked{BOLD:#}")?;
    for (number, (agent, tool, argument, content)) in CALLS.iter().enumerate() {
        let input = if *tool == "Bash" {
            json!({"command": argument})
        } else {
            json!({"file_path": stage.project.join(argument), "content": content})
        };
        let call = json!({"tool_name": tool, "tool_use_id": format!("call{number}"), "tool_input": input, "tool_response": {}});
        let reason = &stage.hook("PreToolUse", Some(agent), call.clone())?["permissionDecisionReason"];
        let (tone, word) = if reason.is_null() { (GREEN, "ran") } else { (RED, "DENIED") };
        writeln!(out, "  {agent:6}{tool} {argument}  {tone}{word}{tone:#}")?;
        match *tool {
            _ if !reason.is_null() => {
                quote(out, RED, reason)?;
                continue;
            }
            "Write" => stage.write(argument, content)?,
            "Bash" => _ = stage.run(stage.command("sh").args(["-c", argument]), "")?,
            _ => {}
        }
        quote(out, RED, &stage.hook("PostToolUse", Some(agent), call)?["additionalContext"])?;
    }

    writeln!(out, "\n{BOLD}The parent gets a receipt for each{BOLD:#}")?;
    for agent @ (id, ..) in AGENTS {
        stage.hook("SubagentStop", Some(id), json!({"last_assistant_message": "Done."}))?;
        let mut finished = launch(agent);
        finished["tool_response"] = json!({"status": "completed", "agentId": id});
        quote(out, Style::new(), &stage.hook("PostToolUse", None, finished)?["additionalContext"])?;
    }
    stage.hook("SessionEnd", None, json!({}))?;
    let page = html.map(|path| stage.sdc(&["audit", "--html", &path.to_string_lossy()], "")).transpose()?;
    for arguments in [&["audit"][..], &["revert", "auth", "--out-of-scope"]] {
        write!(out, "\n{BOLD}$ sdc {}{BOLD:#}\n{}", arguments.join(" "), stage.sdc(arguments, "")?)?;
    }
    Ok(writeln!(
        out,
        "\n{}The repository was temporary. To use sdc in Claude Code: sdc install",
        page.unwrap_or_default()
    )?)
}
