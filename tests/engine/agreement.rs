//! Generated sessions go through the hook, `replay`, `try` and `validate`. Wherever one of them has the
//! same facts as the hook, it must give the hook's answer.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::hook::{Session, block};
use crate::support::{SDC, Sandbox, run};
use crate::transcript::Transcript;

const CALLS: usize = 12;

/// For each key, the values to choose from.
const TERMS: &[(&str, &[&str])] = &[
    ("write", &["[]", "['src/auth/**', 'tests/auth/**']", "['src', '!src/billing']", "['**']"]),
    ("read", &["['src/**', 'tests/**']"]),
    ("forbid", &["['.env', 'secrets/**']"]),
    ("tools", &["['Read', 'Write', 'Agent', 'Bash(git *)', 'Bash(cat *)']"]),
    ("deny_tools", &["['Bash(git push *)', 'WebFetch']", "['Edit', 'mcp__fs']"]),
    ("forbid_text", &["['hunter[0-9]']"]),
    ("opaque", &["'deny'", "'ask'"]),
    ("remote", &["'deny'"]),
];
const BUDGETS: &[&str] = &["max_calls = 2", "max_files = 1"];
const PATHS: &[&str] =
    &["src/auth/login.py", "src/auth/new.py", "src/billing/pay.py", "README.md", ".env", ".claude/sdc.toml"];
const COMMANDS: &[&str] = &[
    "cat PATH",
    "echo hunter2 > PATH",
    "sed -i s/a/b/ PATH",
    "rm PATH",
    "mkdir -p PATH.d/x",
    "cd src && touch ../PATH",
    "git status",
    "git push",
    "make test",
    "sdc uninstall",
];

/// What holds for a whole session.
#[derive(Debug)]
struct Setup {
    policy: String,
    /// The terms of `SDC_CONTRACT`.
    contract: Option<String>,
    /// The terms of `a`, which the main agent starts.
    task: String,
    /// Whether they reach `a` by `use`, and not in its block.
    by_use: bool,
    /// The terms of `b`, which `a` starts.
    nested_task: String,
}

/// A call, and the code of the hook's objection to it, or nothing.
struct Judged {
    id: String,
    agent: &'static str,
    tool: &'static str,
    input: Value,
    code: String,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Terms in which each key stands with the chance of one in `odds`.
fn terms(random: &mut Rng, odds: usize) -> String {
    let mut lines = String::new();
    for (key, values) in TERMS {
        if random.usize(..odds) == 0 {
            lines += &format!("{key} = {}\n", pick(random, values));
        }
    }
    lines
}

fn setup(random: &mut Rng, has_only_a_task: bool) -> Setup {
    let mut setup = Setup {
        policy: String::new(),
        contract: None,
        task: terms(random, 3) + "constraints = 'Be brief.'\n",
        by_use: random.usize(..4) == 0,
        nested_task: terms(random, 4) + pick(random, BUDGETS),
    };
    if !has_only_a_task {
        setup.policy = format!(
            "mode = '{}'\nrequire_contract = {}\n[subagents]\n{}[agents.worker]\n{}[main]\n{}",
            pick(random, &["enforce", "enforce", "observe"]),
            random.bool(),
            terms(random, 8),
            terms(random, 8),
            terms(random, 5),
        );
        if random.bool() {
            setup.contract = Some(terms(random, 4));
        }
    }
    setup
}

fn call(random: &mut Rng, sandbox: &Sandbox) -> (&'static str, Value) {
    let path = pick(random, PATHS);
    let absolute = sandbox.path(path);
    match random.usize(..14) {
        0 => ("Read", json!({"file_path": absolute})),
        1 | 2 => ("Write", json!({"file_path": absolute, "content": pick(random, &["text", "hunter2"])})),
        3 => ("Edit", json!({"file_path": absolute, "old_string": "a", "new_string": "b"})),
        4 => ("WebFetch", json!({"url": "https://example.com/"})),
        5 => ("ToolSearch", json!({"query": "select:SendMessage"})),
        6 => ("mcp__fs__write_file", json!({"path": absolute, "content": "text"})),
        7 => ("run_shell_command", json!({"command": format!("rm {path}")})),
        8 => ("Agent", json!({"prompt": block(pick(random, &["", "write = []", "wirte = []"]))})),
        _ => ("Bash", json!({"command": pick(random, COMMANDS).replace("PATH", path)})),
    }
}

/// Signs `terms`, and returns the paths of the terms' file and the contract's.
fn encode(sandbox: &Sandbox, name: &str, terms: &str) -> (String, String) {
    let file = |extension: &str| format!("{}/{name}.{extension}", sandbox.root.display());
    sandbox.write(file("toml"), terms);
    sandbox.sdc(&["encode", "--task", name, "--terms", &file("toml"), "--output", &file("json")]).ok();
    (file("toml"), file("json"))
}

/// The code that the log has for a call. The reply must say the same, unless the call was only observed.
fn logged_code(session: &Session, event: &Value, reply: &Value) -> String {
    let observes = session.sandbox.read(".claude/sdc.toml").contains("observe");
    let records = session.records();
    let is_its_own =
        |record: &&Value| record["tool_use_id"] == event["tool_use_id"] && record["event"] == "PreToolUse";
    let record = records.iter().find(is_its_own).unwrap();
    let code = record["code"].as_str().unwrap_or_default();
    let reason = reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap_or_default();
    let is_enforced = record["verdict"] == "DENIED" && record["observed"] != true;
    if reason.is_empty() {
        assert!(code.is_empty() || (observes && !is_enforced), "{record} {reply}");
    } else {
        assert!(!code.is_empty() && reason.contains(code) && record["observed"] != true, "{record} {reply}");
    }
    code.into()
}

/// Plays a session through the hook, and writes its transcript.
fn play(
    random: &mut Rng,
    session: &Session,
    launches: [(&'static str, &'static str, &str); 2],
) -> (Vec<Judged>, String) {
    let mut transcript = Transcript::new(session.sandbox, "saved");
    let mut agents = vec!["main"];
    for (parent, agent, terms) in launches {
        let started = session.launch(parent, agent, terms);
        if started.reply.denial().is_some() {
            break;
        }
        transcript.launch(parent, agent, terms);
        agents.extend([agent, agent]);
    }
    let mut calls = Vec::new();
    for _ in 0..CALLS {
        let agent = pick(random, &agents);
        let (tool, input) = call(random, session.sandbox);
        let started = session.start(agent, tool, input.clone());
        let code = logged_code(session, &started.event, &started.reply.0);
        calls.push(Judged { id: transcript.call(agent, tool, input.clone()), agent, tool, input, code });
    }
    (calls, transcript.save())
}

#[test]
fn the_hook_replay_try_and_validate_agree() {
    let rounds = std::env::var("SDC_TEST_ROUNDS").map_or(24, |rounds| rounds.parse().unwrap());
    let mut compared = BTreeMap::<&str, BTreeSet<String>>::new();
    for seed in 0..rounds {
        let random = &mut Rng::with_seed(seed);
        let has_only_a_task = seed % 3 == 0;
        let setup = setup(random, has_only_a_task);
        let sandbox = Sandbox::with_fixture();
        sandbox.policy(&setup.policy);
        let (task_terms, task_contract) = encode(&sandbox, "task", &setup.task);
        let session_contract =
            setup.contract.as_ref().map_or(String::new(), |terms| encode(&sandbox, "session", terms).1);
        let session = Session::new(&sandbox).env("SDC_CONTRACT", &session_contract);
        let sdc = |args: &[&str]| {
            run(sandbox.command(SDC).env("SDC_CONTRACT", &session_contract).args(args), "").json()
        };

        let task = if setup.by_use { format!("use = '{task_contract}'") } else { setup.task.clone() };
        let (calls, transcript) =
            play(random, &session, [("main", "a", &task), ("a", "b", &setup.nested_task)]);
        let replay = sdc(&["replay", &transcript, "--json"]);
        let denials: Vec<&Value> = replay["agents"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|agent| agent["denials"].as_array().unwrap())
            .collect();

        for call in &calls {
            let input = call.input.to_string();
            let mut compare = |way: &'static str, answer: &Value| {
                let code = answer["code"].as_str().unwrap_or_default();
                assert_eq!(
                    code, call.code,
                    "seed {seed}, {way}: {} {} {input}\n{setup:#?}",
                    call.agent, call.tool
                );
                compared.entry(way).or_default().insert(code.into());
            };
            let denial = denials.iter().find(|denial| denial["tool_use_id"] == *call.id);
            compare("replay", denial.unwrap_or(&&Value::Null));
            // The other two know of no parent and keep no count, so they cannot answer for `b`.
            if call.agent == "main" {
                compare("try", &sdc(&["try", "main", call.tool, &input, "--json"]));
            }
            if call.agent == "a" {
                compare("try", &sdc(&["try", "worker", call.tool, &input, "--terms", &task_terms, "--json"]));
            }
            if call.agent == "a" && has_only_a_task {
                let call = ["--tool", call.tool, "--args", &input, "--json"];
                compare(
                    "validate",
                    &sdc(&[&["validate", "pre", "--contract", &task_contract], &call[..]].concat()),
                );
            }
        }
    }
    for way in ["replay", "try", "validate"] {
        let codes = &compared[way];
        assert!(codes.contains("") && codes.len() > 3, "too few kinds of answer from {way}: {codes:?}");
    }
    assert!(compared["replay"].contains("OVER_BUDGET"));
}
