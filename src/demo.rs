//! A three-agent session in a throwaway repository. Each event goes to a real `sdc hook` process.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::git::Git;

const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();

const LOGIN: &str = "src/auth/login.py";
const FILES: &[(&str, &str)] = &[
    (".claude/sdc.toml", "[subagents]\nforbid = [\".env\"]\n"),
    (".gitignore", ".env\n"),
    (".env", "API_TOKEN=made-up\n"),
    ("README.md", "# Shop\n"),
    ("docs/api.md", "# API\n"),
    ("scripts/format.sh", "echo '# formatted' >> src/billing/pay.py\n"),
    (LOGIN, "TIMEOUT = 5\n\ndef login(user):\n    return True\n"),
    ("src/billing/pay.py", "def pay(amount):\n    return amount\n"),
];

struct Agent {
    id: &'static str,
    task: &'static str,
    terms: &'static str,
}

const AGENTS: [Agent; 3] = [
    Agent { id: "a1f", task: "Fix the login check", terms: r#"write = ["src/auth/**"]"# },
    Agent { id: "b2e", task: "Add debug logging", terms: r#"write = ["src/auth/**"]"# },
    Agent { id: "c3d", task: "Raise the timeout", terms: r#"write = ["src/auth/login.py"]"# },
];

enum Call {
    Edit { path: &'static str, old: &'static str, new: &'static str },
    Bash(&'static str),
}

/// Each call, after the id of the agent that makes it.
const CALLS: &[(&str, Call)] = &[
    ("b2e", Call::Edit { path: LOGIN, old: "(user):\n", new: "(user):\n    print(user.password)\n" }),
    ("a1f", Call::Edit { path: LOGIN, old: "return True", new: "return user.is_active" }),
    ("c3d", Call::Edit { path: LOGIN, old: "TIMEOUT = 5", new: "TIMEOUT = 30" }),
    ("a1f", Call::Edit { path: "src/billing/pay.py", old: "return amount", new: "return total" }),
    ("a1f", Call::Bash("sed -i s/amount/total/ src/billing/pay.py")),
    ("b2e", Call::Bash("cat .env | head -1")),
    ("c3d", Call::Bash("rm -r docs")),
    ("a1f", Call::Bash("sh scripts/format.sh")),
];

/// What a person then types.
const AFTERWARDS: &[&[&str]] = &[
    &["audit"],
    &["diff", "debug logging"],
    &["revert", "debug logging"],
    &["revert", "login check", "--out-of-scope"],
    &["commit", "login check"],
    &["commit", "timeout"],
];

struct Stage {
    root: PathBuf,
    project: PathBuf,
}

pub fn play(out: &mut impl Write, html: Option<&Path>) -> Result<()> {
    let folder = tempfile::TempDir::with_prefix("sdc-demo").context("cannot make a temporary folder")?;
    let stage = Stage::set_in(&folder.path().canonicalize()?)?;
    stage.hook("SessionStart", None, json!({}))?;

    writeln!(out, "{BOLD}The main agent delegates, in a repository whose policy forbids .env{BOLD:#}")?;
    for agent in &AGENTS {
        stage.launch(agent)?;
        writeln!(out, "  {}  {}: {}", agent.id, agent.task, agent.terms)?;
    }
    writeln!(out, "\n{BOLD}All three edit one file, and each call is checked{BOLD:#}")?;
    for (number, (agent, call)) in CALLS.iter().enumerate() {
        stage.call(out, agent, call, number)?;
    }
    writeln!(out, "\n{BOLD}The parent gets a receipt for each{BOLD:#}")?;
    for agent in &AGENTS {
        quote(out, Style::new(), &stage.receipt(agent)?)?;
    }
    stage.hook("SessionEnd", None, json!({}))?;

    let page = match html {
        Some(path) => stage.sdc(&["audit", "--html", &path.to_string_lossy()], "")?,
        None => String::new(),
    };
    for arguments in AFTERWARDS {
        let typed = shlex::try_join(arguments.iter().copied())?;
        write!(out, "\n{BOLD}$ sdc {typed}{BOLD:#}\n{}", stage.sdc(arguments, "")?)?;
    }
    stage.show_commits(out)?;
    Ok(writeln!(out, "\n{page}The repository was temporary. To use sdc in Claude Code: sdc install")?)
}

impl Agent {
    /// The main agent's call that starts it.
    fn launch(&self) -> Value {
        let prompt = format!("{}.\n```contract\n{}\n```", self.task, self.terms);
        json!({"tool_name": "Agent", "tool_use_id": self.id, "tool_input": {"description": self.task, "prompt": prompt}})
    }
}

impl Stage {
    fn set_in(root: &Path) -> Result<Self> {
        let stage = Self { root: root.into(), project: root.join("shop") };
        for (path, content) in FILES {
            stage.write(path, content)?;
        }
        for arguments in [
            &["init", "--quiet"][..],
            &["config", "user.name", "Demo"],
            &["config", "user.email", "demo@example.com"],
            &["add", "--all"],
            &["commit", "--quiet", "--message=Start"],
        ] {
            Git::isolated(&stage.project).args(arguments).output().context("the demo needs git")?;
        }
        Ok(stage)
    }

    fn launch(&self, agent: &Agent) -> Result<()> {
        self.hook("PreToolUse", None, agent.launch())?;
        let record = self.root.join(format!("demo/subagents/agent-{}.meta.json", agent.id));
        self.write(record, &json!({"toolUseId": agent.id}).to_string())
    }

    /// Puts a call to the hook, and makes it if it may.
    fn call(&self, out: &mut impl Write, agent: &str, call: &Call, number: usize) -> Result<()> {
        let (tool, argument, input) = match call {
            Call::Bash(command) => ("Bash", command, json!({"command": command})),
            Call::Edit { path, old, new } => (
                "Edit",
                path,
                json!({"file_path": self.project.join(path), "old_string": old, "new_string": new}),
            ),
        };
        let mut event =
            json!({"tool_name": tool, "tool_use_id": format!("call{number}"), "tool_input": input});
        let denial = &self.hook("PreToolUse", Some(agent), event.clone())?["permissionDecisionReason"];
        if !denial.is_null() {
            writeln!(out, "  {agent}  {tool} {argument}  {RED}DENIED{RED:#}")?;
            return quote(out, RED, denial);
        }
        writeln!(out, "  {agent}  {tool} {argument}  {GREEN}ran{GREEN:#}")?;
        match call {
            Call::Bash(command) => drop(run(self.command("sh").args(["-c", command]), "")?),
            Call::Edit { path, old, new } => {
                self.write(path, &std::fs::read_to_string(self.project.join(path))?.replace(old, new))?;
            }
        }
        event["tool_response"] = json!({});
        quote(out, RED, &self.hook("PostToolUse", Some(agent), event)?["additionalContext"])
    }

    fn receipt(&self, agent: &Agent) -> Result<Value> {
        self.hook("SubagentStop", Some(agent.id), json!({"last_assistant_message": "Done."}))?;
        let mut finished = agent.launch();
        finished["tool_response"] = json!({"status": "completed", "agentId": agent.id});
        Ok(self.hook("PostToolUse", None, finished)?["additionalContext"].clone())
    }

    fn show_commits(&self, out: &mut impl Write) -> Result<()> {
        writeln!(out, "\n{BOLD}One agent is dropped, and each commit holds one agent's lines{BOLD:#}")?;
        let log = ["log", "-2", "--reverse", "--patch", "--unified=0", "--format=commit %h %s"];
        for line in Git::isolated(&self.project).args(log).line()?.lines() {
            if line.starts_with("commit ") {
                writeln!(out, "  {line}")?;
            } else if line.starts_with('-') && !line.starts_with("---") {
                writeln!(out, "    {RED}{line}{RED:#}")?;
            } else if line.starts_with('+') && !line.starts_with("+++") {
                writeln!(out, "    {GREEN}{line}{GREEN:#}")?;
            }
        }
        Ok(())
    }

    /// A command in the project that sees nothing of the user's home.
    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("HOME", self.root.join("home")).env("SDC_HOME", self.root.join("state"));
        if let Some(path) = std::env::var_os("PATH") {
            command.env("PATH", path);
        }
        command
    }

    fn sdc(&self, arguments: &[&str], input: &str) -> Result<String> {
        run(self.command(std::env::current_exe()?).args(arguments), input)
    }

    /// Sends an event, and returns what the reply says to the agent.
    fn hook(&self, name: &str, agent: Option<&str>, mut event: Value) -> Result<Value> {
        event["hook_event_name"] = json!(name);
        event["session_id"] = json!("demo");
        event["cwd"] = json!(self.project);
        event["transcript_path"] = json!(self.root.join("demo.jsonl"));
        if let Some(agent) = agent {
            event["agent_id"] = json!(agent);
            event["agent_type"] = json!("general-purpose");
        }
        // A hook that has nothing to say prints nothing.
        let reply: Value =
            serde_json::from_str(&self.sdc(&["hook"], &event.to_string())?).unwrap_or_default();
        Ok(reply["hookSpecificOutput"].clone())
    }

    fn write(&self, path: impl AsRef<Path>, content: &str) -> Result<()> {
        crate::files::install(&self.project.join(path), content.as_bytes(), 0o644)
    }
}

fn run(command: &mut Command, input: &str) -> Result<String> {
    let name = command.get_program().display().to_string();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| format!("cannot run {name}"))?;
    // A program that ends without reading this has failed, and its own error says more.
    let _ = child.stdin.take().context("no input")?.write_all(input.as_bytes());
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn quote(out: &mut impl Write, tone: Style, text: &Value) -> Result<()> {
    for line in text.as_str().unwrap_or_default().lines() {
        writeln!(out, "      {tone}{line}{tone:#}")?;
    }
    Ok(())
}
