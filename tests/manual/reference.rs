use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::hook::Session;
use crate::support::{Sandbox, run};
use crate::{manual, read};

/// The first word of each line of a help page that is indented by `indent`.
fn listed(help: &str, indent: &str) -> Vec<String> {
    let lines =
        help.lines().filter_map(|line| line.strip_prefix(indent)).filter(|line| !line.starts_with(' '));
    lines.map(|line| line.split([' ', ':']).next().unwrap().into()).collect()
}

#[test]
fn every_command_flag_check_and_term_is_in_the_manual() {
    let (sandbox, page) = (Sandbox::new(), read("docs/commands.md"));
    let help = sandbox.sdc(&["--help"]).ok().stdout;
    let commands = listed(help.split("\n  help").next().unwrap(), "  ");
    assert!(commands.len() > 20);
    for command in commands {
        let help = sandbox.sdc(&[&command, "--help"]).ok().says("Example").stdout;
        let row = page.lines().find(|line| line.starts_with(&format!("| `{command}"))).expect(&command);
        for flag in listed(&help, "      ").iter().filter(|word| word.starts_with("--")) {
            assert!(row.contains(&**flag) || flag.starts_with("--secret"), "{command} {flag}");
        }
    }
    let checks =
        listed(sandbox.sdc(&["check", "--help"]).stdout.split("--format").next().unwrap(), "          - ");
    let schema = sandbox.sdc(&["schema"]).ok().json();
    let terms = schema["$defs"]["terms"]["properties"].as_object().unwrap().keys().cloned().collect();
    for (path, names) in [("docs/check.md", checks), ("docs/terms.md", terms)] {
        assert!(names.len() > 10);
        names.iter().for_each(|name| assert!(read(path).contains(&format!("`{name}`")), "{path}: {name}"));
    }
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn the_schema_and_the_parser_take_the_same_policies() {
    const VALIDATE: &str = "import json, sys, jsonschema\nschema, policies = json.load(sys.stdin)\n\
        print(json.dumps([jsonschema.Draft202012Validator(schema).is_valid(p) for p in policies]))";
    let sandbox = Sandbox::new();
    let schema = sandbox.sdc(&["schema"]).ok().json();
    let mut policies = vec![read("examples/sdc.toml"), read("tests/formats/v1/sdc.toml")];
    let wrong = ["mode = 'off'", "write = []", "require_contract = 1", "agents = 1", "[main]\nwirte = []"];
    policies.extend(wrong.map(String::from));
    for key in schema["$defs"]["terms"]["properties"].as_object().unwrap().keys() {
        let values =
            ["'deny'", "['deny']", "[]", "[1]", "3", "-1", "1.5", "true", "{ a = 'int' }", "{ a = 'nope' }"];
        policies.extend(values.map(|value| format!("[agents.a]\n{key} = {value}")));
    }
    let parsed: Vec<Value> = policies.iter().map(|text| toml::from_str(text).unwrap()).collect();
    let by_schema =
        run(sandbox.command("python3").args(["-c", VALIDATE]), json!([schema, parsed]).to_string());
    let by_schema = by_schema.ok().json();
    let differing: Vec<_> = (policies.iter().zip(by_schema.as_array().unwrap()))
        .filter(|(text, valid)| {
            sandbox.policy(text);
            **valid != (sandbox.sdc(&["check", "--check", "policy-invalid"]).code == 0)
        })
        .collect();
    assert!(differing.is_empty(), "{differing:#?}");
}

/// Every key of every object in a JSON value.
fn keys(value: &Value) -> BTreeSet<String> {
    match value {
        Value::Object(fields) => fields.keys().cloned().chain(fields.values().flat_map(keys)).collect(),
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        _ => BTreeSet::new(),
    }
}

#[test]
fn every_field_of_the_reports_on_a_session_is_in_the_manual() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a3f", "write = 'src/auth'");
    session.write("a3f", "src/auth/util.py", "value = 2\n");
    session.run("a3f", "./scripts/gen.sh");
    session.run("a3f", "git branch mine");

    let page = read("docs/formats.md");
    let in_backticks = page.split('`').skip(1).step_by(2);
    let named: BTreeSet<_> =
        in_backticks.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
    for command in ["audit", "audit --verify", "revert a3f --dry-run", "commit a3f --dry-run"] {
        let words: Vec<_> = command.split(' ').chain(["--json"]).collect();
        let fields = keys(&sandbox.sdc(&words).json());
        assert!(fields.len() > 5, "{command}: {fields:?}");
        let missing: Vec<_> = fields.iter().filter(|field| !named.contains(field.as_str())).collect();
        assert!(missing.is_empty(), "docs/formats.md lacks {missing:?} of `sdc {command} --json`");
    }
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = read("README.md");
    for page in manual().iter().filter(|page| page.starts_with("docs/")) {
        assert!(readme.contains(&format!("]({page})")), "{page}");
    }
}

#[test]
fn the_delegation_skill_teaches_every_term() {
    let skill = read("plugin/skills/delegation/SKILL.md");
    let schema = Sandbox::new().sdc(&["schema"]).ok().json();
    let terms = schema["$defs"]["terms"]["properties"].as_object().unwrap();
    assert!(terms.len() > 10);
    for term in terms.keys() {
        assert!(skill.contains(&format!("`{term}`")), "{term}");
    }
}
