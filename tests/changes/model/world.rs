//! What the agents and the person do, one small step at a time, and the truth about it.

use std::collections::HashMap;
use std::process::Command;
use std::time::Instant;

use fastrand::Rng;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::worker::{SCRIPT, Worker};
use crate::record::notify;
use crate::support::hook::{Session, merged};
use crate::support::{SDC_HOOK, Sandbox, run};

/// An agent may write `shared` and the folder named by its first letter. Nobody may write `docs`.
pub const FILES: [&str; 6] = ["a/f", "b/f", "c/f", "shared/f", "shared/g", "docs/f"];
/// The first letter of each agent at work, and its session.
const SEATS: [(char, usize); 3] = [('a', 0), ('b', 0), ('c', 1)];
const ANCHORS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prefix {
    None,
    Times,
    Witnesses,
}

pub struct World<'a> {
    pub sandbox: &'a Sandbox,
    pub sessions: [Session<'a>; 2],
    /// Every version that a file has had, in order.
    pub versions: HashMap<String, Vec<String>>,
    /// The lines whose maker there is evidence to prove.
    pub provable: Vec<String>,
    /// The lines that have to be flagged as a breach.
    pub unallowed: Vec<String>,
    pub all_agents: Vec<String>,
    prefix: Prefix,
    random: Rng,
    agents: Vec<Agent>,
    lines: usize,
}

struct Agent {
    name: String,
    session: usize,
    doing: Doing,
}

enum Doing {
    Nothing,
    /// Its call has been judged, and waits for approval.
    Waiting(Call),
    /// Its edit or shell line has been made, and the hook has not heard so yet.
    Done {
        call: Call,
        response: Value,
        began: Instant,
    },
    /// Holds the lines that the script has added so far and that the witness must prove, each after its file.
    Running(Call, Worker, Vec<(&'static str, String)>),
}

struct Call {
    event: Value,
    /// The shell line as the hook left it.
    command: String,
    work: Work,
    /// Whether it wrote to a file that the witness still held for a script.
    is_contested: bool,
}

enum Work {
    Edit {
        path: &'static str,
        anchor: String,
        line: String,
    },
    /// A shell line that names its file.
    Append {
        path: &'static str,
        line: String,
    },
    Script,
}

pub fn may_write(agent: &str, path: &str) -> bool {
    path.starts_with("shared/") || path.starts_with(&format!("{}/", &agent[..1]))
}

impl<'a> World<'a> {
    pub fn new(sandbox: &'a Sandbox, seed: u64, prefix: Prefix) -> Self {
        println!("seed {seed}, prefix {prefix:?}");
        let shell = sandbox.root.join("sdc-shell");
        std::os::unix::fs::symlink(SDC_HOOK, &shell).unwrap();
        let sessions = ["s1", "s2"].map(|id| {
            let mut session = Session::new(sandbox);
            session.id = id.into();
            if prefix != Prefix::None {
                session = session.env("CLAUDE_CODE_SHELL_PREFIX", shell.to_str().unwrap());
                session = session.env("SDC_WITNESS", if prefix == Prefix::Witnesses { "1" } else { "0" });
            }
            session
        });
        let mut world = Self {
            sandbox,
            sessions,
            versions: HashMap::new(),
            provable: Vec::new(),
            unallowed: Vec::new(),
            all_agents: Vec::new(),
            prefix,
            random: Rng::with_seed(seed),
            agents: Vec::new(),
            lines: 0,
        };
        for path in FILES {
            let anchors: String = (0..ANCHORS).map(|number| format!("start {path} {number}\n")).collect();
            sandbox.write(path, anchors);
            world.note_version(path);
        }
        sandbox.write("work.sh", SCRIPT);
        sandbox.sh("git init -q; git add -A; git -c user.name=a -c user.email=a@b.test commit -qm start");
        world.agents = SEATS.iter().map(|(letter, session)| world.launch(*letter, *session)).collect();
        world
    }

    pub fn step(&mut self) {
        if self.random.u8(..8) == 0 {
            return self.save();
        }
        let mut agent = self.agents.swap_remove(self.random.usize(..self.agents.len()));
        let doing = std::mem::replace(&mut agent.doing, Doing::Nothing);
        agent.doing = match (doing, self.random.u8(..10)) {
            (Doing::Nothing, _) => Doing::Waiting(self.ask(&agent)),
            (Doing::Waiting(_), 0) => {
                // The client says nothing of a refusal. The agent just makes its next call.
                println!("{} is refused", agent.name);
                self.sessions[agent.session].file(&agent.name, "Read", "work.sh").passed();
                Doing::Nothing
            }
            (Doing::Waiting(Call { event, work: Work::Edit { .. }, .. }), 1) => {
                println!("{}'s edit fails", agent.name);
                self.sessions[agent.session].send("PostToolUseFailure", &agent.name, event);
                Doing::Nothing
            }
            (Doing::Waiting(call), _) => self.begin(&agent, call),
            (doing @ (Doing::Done { .. } | Doing::Running(..)), 0) => {
                agent = self.kill(agent, doing);
                Doing::Nothing
            }
            (Doing::Running(call, mut worker, mut lines), 1..=6) => {
                lines.extend(self.write_by_script(&agent, &mut worker));
                Doing::Running(call, worker, lines)
            }
            (doing, _) => {
                self.end(&agent, doing);
                Doing::Nothing
            }
        };
        self.agents.push(agent);
    }

    /// Lets every call that has begun come to its end, and stops the agents.
    pub fn finish(&mut self) {
        for mut agent in std::mem::take(&mut self.agents) {
            let doing = std::mem::replace(&mut agent.doing, Doing::Nothing);
            self.end(&agent, doing);
            self.sessions[agent.session].stop(&agent.name, "done");
        }
    }

    fn launch(&mut self, letter: char, session: usize) -> Agent {
        let name = format!("{letter}{:02}", self.all_agents.len());
        let session_at_work = &self.sessions[session];
        session_at_work
            .launch("main", &name, &format!("write = ['{letter}/**', 'shared/**']"))
            .reply
            .passed();
        session_at_work.file(&name, "Read", "work.sh").passed();
        self.all_agents.push(name.clone());
        Agent { name, session, doing: Doing::Nothing }
    }

    fn ask(&mut self, agent: &Agent) -> Call {
        let allowed: Vec<_> = FILES.into_iter().filter(|path| may_write(&agent.name, path)).collect();
        let path = allowed[self.random.usize(..allowed.len())];
        let line = self.new_line(&agent.name);
        let (tool, input, work) = match self.random.u8(..5) {
            0 | 1 => {
                let anchor = self.anchor(path);
                let new = format!("{anchor}{line}\n");
                let input =
                    json!({"file_path": self.sandbox.path(path), "old_string": anchor, "new_string": new});
                ("Edit", input, Work::Edit { path, anchor, line })
            }
            2 => ("Bash", json!({"command": format!("echo {line} >> {path}")}), Work::Append { path, line }),
            _ => ("Bash", json!({"command": "bash work.sh"}), Work::Script),
        };
        println!("{} asks for {input}", agent.name);
        let started = self.sessions[agent.session].start(&agent.name, tool, input.clone());
        let tagged = started.reply.passed().specific("updatedInput")["command"].as_str();
        let command = tagged.or(input["command"].as_str()).unwrap_or_default().into();
        Call { event: started.event.clone(), command, work, is_contested: false }
    }

    fn begin(&mut self, agent: &Agent, mut call: Call) -> Doing {
        println!("{} begins", agent.name);
        if let Work::Edit { path, .. } | Work::Append { path, .. } = call.work {
            call.is_contested = self.expect_no_proof_if_claimed(path);
        }
        let began = Instant::now();
        match &call.work {
            Work::Edit { path, anchor, line } => {
                let original = self.sandbox.read(path);
                self.sandbox.write(path, original.replace(anchor, &format!("{anchor}{line}\n")));
                self.note_version(path);
                Doing::Done { call, response: json!({"originalFile": original}), began }
            }
            Work::Append { path, .. } => {
                run(&mut self.shell(&call.command), "").ok();
                self.note_version(path);
                Doing::Done { call, response: json!({}), began }
            }
            Work::Script => {
                let worker = Worker::start(&mut self.shell(&call.command));
                Doing::Running(call, worker, Vec::new())
            }
        }
    }

    fn end(&mut self, agent: &Agent, doing: Doing) {
        println!("{} returns", agent.name);
        let is_witnessed = self.prefix == Prefix::Witnesses;
        let (event, response, began) = match doing {
            Doing::Nothing | Doing::Waiting(_) => return,
            Doing::Done { call, response, began } => {
                match call.work {
                    Work::Edit { line, .. } => self.provable.push(line),
                    Work::Append { line, path }
                        if is_witnessed && !call.is_contested && !path.starts_with("shared/") =>
                    {
                        self.provable.push(line);
                    }
                    Work::Append { .. } | Work::Script => {}
                }
                (call.event, response, began)
            }
            Doing::Running(call, worker, lines) => {
                let began = worker.started;
                worker.finish();
                if is_witnessed {
                    self.provable.extend(lines.into_iter().map(|(_, line)| line));
                }
                (call.event, json!({}), began)
            }
        };
        let fields = json!({"tool_response": response, "duration_ms": began.elapsed().as_millis()});
        self.sessions[agent.session].send("PostToolUse", &agent.name, merged(event, fields));
    }

    /// Kills an agent in the middle of its call, and returns the one that takes its seat.
    fn kill(&mut self, agent: Agent, doing: Doing) -> Agent {
        println!("{} is killed", agent.name);
        if let Doing::Running(_, worker, _) = doing {
            worker.kill();
        }
        notify(&self.sessions[agent.session], &agent.name, "killed");
        self.launch(agent.name.chars().next().unwrap(), agent.session)
    }

    fn write_by_script(&mut self, agent: &Agent, worker: &mut Worker) -> Option<(&'static str, String)> {
        let path = FILES[self.random.usize(..FILES.len())];
        let line = self.new_line(&agent.name);
        let how = if self.random.bool() { "in-place" } else { "renaming" };
        println!("{} adds `{line}` to {path}, {how}", agent.name);
        let content = self.sandbox.tmp.join("content");
        self.sandbox.write(&content, self.with_line(path, &line));
        let is_contested = self.expect_no_proof_if_claimed(path);
        worker.copy(how, &content, path);
        self.note_version(path);
        if path.starts_with("docs/") {
            self.unallowed.push(line.clone());
        }
        if is_contested { None } else { Some((path, line)) }
    }

    fn save(&mut self) {
        let path = FILES[self.random.usize(..FILES.len())];
        self.expect_no_proof_if_claimed(path);
        let line = self.new_line("person");
        println!("the person adds `{line}` to {path}");
        self.sandbox.write(path, self.with_line(path, &line));
        self.note_version(path);
    }

    /// The witness takes a moment to notice that a script has closed a file. If somebody else writes before
    /// then, it cannot tell their changes apart. Returns whether that may be about to happen.
    fn expect_no_proof_if_claimed(&mut self, path: &str) -> bool {
        let name = hex::encode(Sha256::digest(self.sandbox.path(path).to_str().unwrap()));
        let history = self.sessions[0].folder().join("../../history/files").join(&name[..32]);
        let lines = std::fs::read_to_string(&history).unwrap_or_default();
        let last: Option<Value> = lines.lines().rev().find_map(|line| serde_json::from_str(line).ok());
        let claims = last.and_then(|line| line["tip"]["claims"].as_array().cloned()).unwrap_or_default();
        let mut is_claimed = false;
        // The agent that is about to write is not among these.
        for agent in &mut self.agents {
            let is_its = |claim: &Value| {
                claim["by"].get("process").is_some() && claim["author"]["agent"] == agent.name
            };
            if let Doing::Running(_, _, lines) = &mut agent.doing
                && claims.iter().any(is_its)
            {
                lines.retain(|(written, _)| *written != path);
                is_claimed = true;
            }
        }
        is_claimed
    }

    fn shell(&self, command: &str) -> Command {
        let mut shell;
        if self.prefix == Prefix::None {
            shell = self.sandbox.command("bash");
            shell.args(["-c", command]);
        } else {
            shell = self.sandbox.command(self.sandbox.root.join("sdc-shell"));
            shell.arg(format!("true && eval {}", shlex::try_quote(command).unwrap()));
        }
        shell
    }

    fn new_line(&mut self, maker: &str) -> String {
        self.lines += 1;
        format!("{maker} line {}.", self.lines)
    }

    fn anchor(&mut self, path: &str) -> String {
        format!("start {path} {}\n", self.random.usize(..ANCHORS))
    }

    fn with_line(&mut self, path: &str, line: &str) -> String {
        let anchor = self.anchor(path);
        self.sandbox.read(path).replace(&anchor, &format!("{anchor}{line}\n"))
    }

    fn note_version(&mut self, path: &str) {
        let content = self.sandbox.read(path);
        self.versions.entry(path.into()).or_default().push(content);
    }
}
