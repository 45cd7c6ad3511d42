//! A contract must be refused by a release that would obey it only in part.
//!
//! Release 0.2.0 passes over fields that it does not know, and refuses a contract whose
//! `schema_version` is above 1. So that field is what these tests look at.

use serde_json::Value;

use crate::support::Sandbox;

fn encoded(sandbox: &Sandbox, terms: &str) -> Value {
    sandbox.write("terms.toml", terms);
    sandbox.sdc(&["encode", "--task", "t", "--terms", "terms.toml", "--output", "c.json"]).ok();
    serde_json::from_str(&sandbox.read("c.json")).unwrap()
}

#[test]
fn a_newer_term_raises_the_version_whatever_its_value() {
    let sandbox = Sandbox::new();
    for (key, values) in [
        ("history", &["own", "any"][..]),
        ("remote", &["allow", "ask", "deny"]),
        ("out_of_scope", &["ask", "deny"]),
    ] {
        for value in values {
            let contract = encoded(&sandbox, &format!("write = 'src'\n{key} = '{value}'"));
            assert_eq!(contract["schema_version"], 2, "{key} = {value}");
            assert_eq!(contract[key], *value);
        }
    }
    sandbox.sdc(&["bind", "--contract", "c.json", "--subagent-id", "a"]).ok();
    sandbox.sdc(&["verify", "--contract", "c.json"]).ok();
    let bound: Value = serde_json::from_str(&sandbox.read("c.json")).unwrap();
    assert_eq!(bound["schema_version"], 2);
}

#[test]
fn other_contracts_stay_readable_by_the_first_release() {
    let contract = encoded(&Sandbox::new(), "write = 'src'\nopaque = 'deny'\nmax_calls = 3");
    assert_eq!(contract["schema_version"], 1);
}

#[test]
fn a_version_that_no_known_term_explains_is_refused() {
    let sandbox = Sandbox::new();
    for (terms, version) in [("write = 'src'", 2), ("remote = 'deny'", 3)] {
        let mut contract = encoded(&sandbox, terms);
        contract["schema_version"] = version.into();
        sandbox.write("c.json", contract.to_string());
        sandbox.sdc(&["verify", "--contract", "c.json"]).exits(2).says("upgrade sdc");
    }
}
