//! The command and the plugin, from a registry.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::client::claude;
use crate::support::run;
use crate::user::{User, is_the_packaged_hook};
use crate::{DIST, NAME, VERSION, member, packages, source};

const NODE: &[&str] = &["node", "npm", "npx"];

#[test]
#[ignore = "needs Python, npm and the real client"]
fn npx_leaves_a_plugin_that_needs_neither_node_nor_its_cache() {
    let user = User::with(NODE);
    user.types(&format!("npx --yes {NAME} install")).ok().says("Installed sdc");
    user.clears(&[".npm"]);
    user.has_a_whole_installation();
    assert!(!user.home(".local").exists(), "uninstall removes the folders that install made");
}

#[test]
#[ignore = "needs Python and npm"]
fn npx_says_how_to_reach_sdc_when_its_folder_is_not_on_path() {
    let user = User::with(NODE);
    let without = "PATH=${PATH#*:}";
    let printed = user.types(&format!("{without}; npx --yes {NAME} install")).ok().stdout;
    let advice = printed.lines().find_map(|line| line.split_once("profile: ")).unwrap().1;
    user.clears(&[".npm"]);
    user.types(&format!("{without}; {advice}; sdc --version")).ok().says(VERSION);
}

#[test]
#[ignore = "needs Python and npm"]
fn a_global_install_passes_on_arguments_input_and_status() {
    let user = User::with(NODE);
    user.types(&format!("npm install --global --prefix ~/.local {NAME}")).ok();
    user.types("sdc demo").ok().says("OUT_OF_SCOPE_WRITE");
    user.types("sdc 'no such; command'").exits(2).says("'no such; command'");
    user.types("sdc doctor").exits(1);

    let shim = user.home(".local/bin/sdc").read_link().unwrap();
    user.types("sdc install && sdc uninstall").ok();
    assert_eq!(user.home(".local/bin/sdc").read_link().unwrap(), shim, "npm's own link stays");

    // The marketplace's plugin finds the binary behind the script.
    user.clears(&[]);
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "t", "tool_name": "Agent",
        "tool_input": {"prompt": "```contract\nwirte = []\n```"},
    });
    run(&mut user.command(source("plugin/scripts/launch")), event.to_string()).ok().says("wirte");
}

#[test]
#[ignore = "needs Python and npm"]
fn a_missing_platform_package_is_named() {
    let user = User::with(NODE);
    user.types(&format!("npm install --omit=optional {NAME}")).ok();
    user.types("node_modules/.bin/sdc install").exits(2).says("--include=optional");
}

#[test]
#[ignore = "needs Python"]
fn no_package_has_an_install_script_and_all_have_one_version() {
    assert!(packages(".tgz").len() >= 3);
    for tarball in packages(".tgz") {
        let manifest: Value = serde_json::from_slice(&member(&tarball, "package/package.json")).unwrap();
        assert_eq!(manifest["scripts"], Value::Null, "{tarball:?}");
        assert_eq!(manifest["version"], VERSION, "{tarball:?}");
    }
    let command = member(&DIST.join(format!("{NAME}-{VERSION}.tgz")), "package/package.json");
    let platforms = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];
    let expected: Value =
        platforms.map(|platform| (format!("{NAME}-{platform}"), VERSION)).into_iter().collect();
    assert_eq!(serde_json::from_slice::<Value>(&command).unwrap()["optionalDependencies"], expected);
}

/// Installs the plugin from the marketplace that names its package, and returns its folder.
fn install_plugin(user: &User) -> PathBuf {
    let marketplace = fs::read(source("packaging/marketplace.json")).unwrap();
    user.sandbox.write("../market/.claude-plugin/marketplace.json", marketplace);
    let claude = claude();
    let claude = claude.display();
    user.types(&format!("'{claude}' plugin marketplace add ../market; '{claude}' plugin install sdc@sdc"))
        .ok();
    let register = user.sandbox.read(user.home(".claude/plugins/installed_plugins.json"));
    let register: Value = serde_json::from_str(&register).unwrap();
    let folder = register["plugins"]["sdc@sdc"][0]["installPath"].as_str().unwrap();
    user.types(&format!("'{claude}' plugin validate --strict '{folder}'")).ok();
    folder.into()
}

#[test]
#[ignore = "needs Python, npm and the real client"]
fn the_plugin_alone_enforces_and_its_hook_becomes_the_binary() {
    let user = User::with(NODE);
    let plugin = install_plugin(&user);
    user.clears(&[".npm"]);
    user.is_guarded();
    is_the_packaged_hook(&plugin.join("bin/sdc-hook"));
    // The client still loads the plugin with those links in it.
    fs::remove_file(user.sandbox.path("in.txt")).unwrap();
    user.is_guarded();

    let bin = plugin.join("bin");
    let in_client = format!("PATH=$PATH:'{}'", bin.display());
    user.types(&format!("{in_client}; sdc doctor")).ok().says("marketplace plugin");
    user.types(&format!("{in_client}; sdc install")).ok();
    user.types("sdc --version").ok().says(VERSION);
}

#[test]
#[ignore = "needs Python, npm and the real client"]
fn a_plugin_whose_binary_did_not_arrive_says_so() {
    let user = User::with(NODE);
    let plugin = install_plugin(&user);
    fs::remove_dir_all(plugin.join("node_modules")).unwrap();
    let start = json!({"hook_event_name": "SessionStart"}).to_string();
    run(&mut user.command(plugin.join("bin/sdc-hook")), start).ok().says("found no sdc binary");
    run(&mut user.command(plugin.join("bin/sdc")), "").exits(2).says("no binary");
}
