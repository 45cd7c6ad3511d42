use serde_json::{Value, json};

use crate::support::{Ran, SDC, Sandbox, run};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/contracts");
const SECRET: &str = "throwaway-test-secret";

/// Runs a line of words, which may be quoted, with the secret that signed the cases.
fn with(sandbox: &Sandbox, program: &str, line: &str) -> Ran {
    let words = shlex::split(&line.replace("CASES", CASES)).unwrap();
    run(sandbox.command(program).env("DELEGATION_SECRET", SECRET).args(words), "")
}

#[test]
fn the_python_packages_contracts_verify() {
    let sandbox = Sandbox::new();
    for name in ["basic", "bound", "full", "numbers", "unicode"] {
        with(&sandbox, SDC, &format!("verify --contract CASES/{name}.json")).ok().says("SIGNATURE OK dc_");
        with(&sandbox, SDC, &format!("verify --contract CASES/{name}.json --secret other")).exits(1);
    }
    for name in ["tampered", "unsigned"] {
        with(&sandbox, SDC, &format!("verify --contract CASES/{name}.json"))
            .exits(1)
            .says("SIGNATURE INVALID OR MISSING");
        with(&sandbox, SDC, &format!("validate pre --contract CASES/{name}.json --tool ls"))
            .exits(1)
            .says("DENIED BAD_SIGNATURE");
        with(&sandbox, SDC, &format!("bind --contract CASES/{name}.json --subagent-id a --output x"))
            .exits(1);
    }
    with(&sandbox, SDC, "validate pre --contract CASES/unsigned.json --tool ls --allow-unsigned").ok();
    with(&sandbox, SDC, "validate pre --contract CASES/tampered.json --tool ls --allow-unsigned").exits(1);
    with(&sandbox, SDC, "bind --contract CASES/bound.json --subagent-id another --output x")
        .exits(1)
        .says("already bound");
    with(&sandbox, SDC, "decode --contract CASES/basic.json")
        .ok()
        .says("subagent:     (unbound)")
        .says("signed:       True");
}

#[test]
#[ignore = "needs the Python package"]
fn the_python_package_verifies_what_sdc_signs() {
    let sandbox = Sandbox::new();
    sandbox
        .write("terms.toml", "tools = 'Bash(git *)'\nforbid = '*.pem'\nmax_minutes = 1e-5\nmust_write = 'é'");
    for flags in [
        "",
        "--read-only --max-duration 5",
        "--terms terms.toml",
        r#"--output-schema '{"z": "int", "a": {"b": "str"}}' --constraint 'x"\y'"#,
    ] {
        with(&sandbox, SDC, &format!("encode --task 'naïve 😀 \u{7f}\u{2028}\t' --output c.json {flags}"))
            .ok();
        with(&sandbox, "subagent-delegation-contract", "verify --contract c.json").ok().says("SIGNATURE OK");
        with(&sandbox, SDC, "bind --contract c.json --subagent-id a").ok();
        with(&sandbox, "subagent-delegation-contract", "verify --contract c.json").ok().says("SIGNATURE OK");
    }
}

#[test]
fn validate_judges_other_harnesses_calls_and_keeps_a_signed_log() {
    let sandbox = Sandbox::with_fixture();
    let flags = r#"--scope-write 'src/auth/**' --scope-forbid '*.env' --scope-forbid rm --output-schema '{"n": "int", "s": "str"}'"#;
    with(&sandbox, SDC, &format!("encode --task t --output c.json {flags}"))
        .ok()
        .says("contract written: c.json");
    let absolute = json!({"path": sandbox.path("src/auth/a"), "content": "a / b // format"}).to_string();
    sandbox.write("answer", "```json\n{\"n\": 1}\n```");
    for (line, code) in [
        (&*format!("pre --tool write_file --args '{absolute}'"), ""),
        (r#"pre --tool WRITE_FILE --args '{"path": "src/auth/../../x.py"}'"#, "OUT_OF_SCOPE_WRITE"),
        (r#"pre --tool terminal --args '{"command": "cat .env | wc"}'"#, "FORBID_ARG"),
        (r#"pre --tool shell --args '{"command": ["touch", "docs/a b"]}'"#, "OUT_OF_SCOPE_WRITE"),
        (r#"pre --tool git --args '{"command": "stash"}'"#, "OUT_OF_SCOPE_WRITE"),
        (
            r#"pre --tool apply_patch --args '{"input": "*** Update File: README.md\n"}'"#,
            "OUT_OF_SCOPE_WRITE",
        ),
        (r#"pre --tool rm --args '{"path": "src/auth/a"}'"#, "FORBID_TOOL"),
        (r#"post --tool t --result '"see config/prod.env."'"#, "FORBID_ARG"),
        (r#"post --tool t --result '{"n": "x"}'"#, "OUTPUT_SCHEMA_MISMATCH"),
        ("output --output answer", ""),
    ] {
        let ran =
            with(&sandbox, SDC, &format!("validate {line} --contract c.json --json --audit-log log.jsonl"));
        assert_eq!(
            (ran.json()["code"].as_str().unwrap(), ran.code),
            (code, i32::from(!code.is_empty())),
            "{line}"
        );
    }
    with(&sandbox, SDC, "validate output --output answer --contract c.json")
        .ok()
        .says("WARN ")
        .says("ALLOWED");
    with(&sandbox, SDC, "audit --verify --audit-log log.jsonl").ok().says("10 records");
    let report = with(&sandbox, SDC, "audit --contract c.json --audit-log log.jsonl").ok().json();
    assert_eq!([&report["checks"], &report["violations"], &report["warnings"]], [10, 8, 1]);
    assert_eq!(
        with(&sandbox, SDC, "audit --contract CASES/basic.json --audit-log log.jsonl").json()["checks"],
        0
    );
    with(&sandbox, SDC, "audit --contract c.json --audit-log missing.jsonl").exits(2).says("missing.jsonl");
    with(&sandbox, SDC, "revoke --contract c.json").ok();
    with(&sandbox, SDC, "validate pre --tool ls --contract c.json").exits(1).says("REVOKED");
}

#[test]
fn the_python_packages_log_gives_its_own_report() {
    let sandbox = Sandbox::new();
    let expected: Value = serde_json::from_str(include_str!("../cases/contracts/audit-report.json")).unwrap();
    let contract = json!({"contract_id": expected["contract_id"], "task": expected["task"], "scope": expected["scope"], "status": "BOUND", "subagent": "child-001"});
    sandbox.write("c.json", contract.to_string());
    let mut report = with(&sandbox, SDC, "audit --contract c.json --audit-log CASES/audit.jsonl")
        .ok()
        .says("unsigned")
        .json();
    assert_eq!(report.as_object_mut().unwrap().remove("log").unwrap(), "unsigned");
    assert_eq!(report, expected);

    let log = include_str!("../cases/contracts/audit.jsonl");
    for (damaged, code, warning) in
        [(&*log.replace('\n', "\r"), 1, "line 1 is not a record"), (&log[..20], 0, "1 torn line")]
    {
        sandbox.write("log", damaged);
        with(&sandbox, SDC, "audit --strict --contract c.json --audit-log log").exits(code).says(warning);
    }
}

#[test]
fn the_duration_runs_from_binding() {
    let sandbox = Sandbox::new();
    sandbox.sdc(&["encode", "--task", "t", "--max-duration", "0.00001", "--output", "c.json"]).ok();
    sandbox.sdc(&["validate", "pre", "--tool", "ls", "--contract", "c.json"]).ok();
    sandbox.sdc(&["bind", "--contract", "c.json", "--subagent-id", "a"]).ok().says("-> a");
    sandbox.sdc(&["validate", "pre", "--tool", "ls", "--contract", "c.json"]).exits(1).says("OVER_BUDGET");
}

#[test]
fn try_shows_the_verdict_and_its_rule_and_records_nothing() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("[agents.Explore]\nwrite = []");
    sandbox
        .sdc(&["try", "explore", "bash", "rm README.md"])
        .exits(1)
        .says("OUT_OF_SCOPE_WRITE")
        .says("[agents.Explore]");
    sandbox.sdc(&["try", "Explore", "Read", "README.md"]).ok().says("reads README.md");
    sandbox.sdc(&["try", "Plan", "Write", "README.md"]).ok().says("no terms apply");
    assert!(!sandbox.state.exists());
}

#[test]
fn bad_input_names_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("new.json", r#"{"schema_version": 2}"#);
    sandbox.write("twice.json", r#"{"task": "a", "task": "b"}"#);
    for (line, cause) in [
        ("encode --task ' '", "task must not be blank"),
        ("encode --task t --scope-write 'a['", "never closed"),
        ("encode --task t --output-schema {", "--output-schema is not JSON"),
        ("encode --task t --terms none.toml", "none.toml"),
        ("verify --contract new.json", "upgrade sdc"),
        ("decode --contract twice.json", "duplicate key"),
        ("validate pre --contract CASES/basic.json --args [", "--args is not JSON"),
    ] {
        with(&sandbox, SDC, line).exits(2).says(cause);
    }
}
