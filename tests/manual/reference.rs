use serde_json::{Value, json};

use crate::read;
use crate::support::{Sandbox, run};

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
