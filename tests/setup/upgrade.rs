//! Installing over an installation that sessions are using.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::client::{Client, agent, bash, write};
use crate::support::{SDC, Sandbox, run};
use crate::{copy_program, installed, is_the_hook, source};

/// Lays the plugin out as release 0.2.0 did: one binary, which its hooks give the argument `hook`.
fn install_as_released(sandbox: &Sandbox) {
    copy_program(SDC, &installed(sandbox, "bin/sdc"));
    symlink("sdc", installed(sandbox, "bin/sdc-shell")).unwrap();
    let hooks = fs::read_to_string(source("plugin/hooks/hooks.json")).unwrap();
    sandbox.write(installed(sandbox, "hooks/hooks.json"), hooks.replace("scripts/launch", "bin/sdc"));
    let manifest = json!({"name": "sdc", "version": "0.2.0"});
    sandbox.write(installed(sandbox, ".claude-plugin/plugin.json"), manifest.to_string());
    let files = ["bin/sdc", "hooks/hooks.json", ".claude-plugin/plugin.json"];
    let receipt: Value = json!({"files": files, "made_settings": false, "added_prefix": false});
    sandbox.write(installed(sandbox, ".installed.json"), receipt.to_string());
}

#[test]
fn what_running_sessions_call_never_goes_missing() {
    let sandbox = Sandbox::new();
    install_as_released(&sandbox);
    sandbox.sdc(&["doctor"]).ok().says("sdc 0.2.0").says("is older");
    std::thread::scope(|scope| {
        let upgrades = scope.spawn(|| {
            for _ in 0..3 {
                sandbox.sdc(&["install"]).ok().says("Updated");
            }
        });
        loop {
            let was_last = upgrades.is_finished();
            is_the_hook(sandbox.command(installed(&sandbox, "bin/sdc")).arg("hook"));
            run(sandbox.command(installed(&sandbox, "bin/sdc-shell")).arg("echo ran"), "").ok().says("ran");
            if was_last {
                break;
            }
        }
    });
    assert_eq!(
        installed(&sandbox, "bin/sdc-shell").canonicalize().unwrap(),
        installed(&sandbox, "bin/sdc-hook")
    );
}

#[test]
#[ignore = "needs the real client"]
fn an_agent_keeps_its_contract_through_an_upgrade() {
    let sandbox = Sandbox::new();
    install_as_released(&sandbox);
    let upgrade = format!("until [ -e before.txt ]; do sleep 0.1; done; '{SDC}' install && touch upgraded");
    let played = Client::new(&sandbox).allow("Write,Bash").play(json!({
        "main": [
            [agent("child", r#"write = ["before.txt", "after.txt"]"#, json!({"run_in_background": true}))],
            [bash(&upgrade)],
        ],
        "child": [
            [write("$CWD/before.txt")],
            {"after": "upgraded", "turn": [write("$CWD/out.txt")]},
            [bash("touch after.txt")],
        ],
    }));
    played.seen("child").ran(0).refused(1, "OUT_OF_SCOPE_WRITE").ran(2);
    assert!(installed(&sandbox, "bin/sdc-hook").exists());
    assert!(sandbox.path("after.txt").exists());
}
