//! The wheel, from a folder.

use std::fs;

use crate::support::{Sandbox, run};
use crate::user::User;
use crate::{VERSION, packages};

/// A user with `tools`, who has the wheels in ~/wheels.
fn user_with(tools: &[&str]) -> User {
    let user = User::with(tools);
    fs::create_dir(user.home("wheels")).unwrap();
    for wheel in packages(".whl") {
        fs::copy(&wheel, user.home("wheels").join(wheel.file_name().unwrap())).unwrap();
    }
    user
}

#[test]
#[ignore = "needs Python, uv and the real client"]
fn uvx_leaves_a_plugin_that_needs_neither_python_nor_its_cache() {
    let user = user_with(&["python3", "uvx"]);
    user.types("uvx --no-index --find-links ~/wheels sdc-cli install").ok().says("Installed sdc");
    user.clears(&["wheels", ".cache"]);
    user.has_a_whole_installation();
}

#[test]
#[ignore = "needs Python, pipx and uv"]
fn pipx_runs_it_once_or_installs_it() {
    let user = user_with(&["python3", "pipx", "uv"]);
    // With pip, pipx would first want a newer pip from an index.
    let offline = "export PIPX_DEFAULT_BACKEND=uv UV_OFFLINE=1 UV_FIND_LINKS=~/wheels";
    user.types(&format!("{offline}; pipx run sdc-cli install")).ok();
    assert_eq!(user.home(".local/bin/sdc").read_link().unwrap(), user.home(".claude/skills/sdc/bin/sdc"));
    user.types("sdc uninstall").ok();

    user.types(&format!("{offline}; pipx install sdc-cli")).ok();
    let installed = user.types("sdc install").ok();
    assert!(!installed.stdout.contains("sdc is the hook"), "sdc-hook is found behind pipx's link");
    user.types("sdc uninstall; sdc-cli --version; sdc --version").ok().says(VERSION);
}

#[test]
#[ignore = "needs Python"]
fn pip_installs_it_in_an_environment_that_may_then_go() {
    let user = user_with(&["python3"]);
    user.types("python3 -m venv ~/env; ~/env/bin/pip install --no-index --find-links ~/wheels sdc-cli").ok();
    user.types(". ~/env/bin/activate; sdc install").ok();
    user.clears(&["env", "wheels"]);
    user.types("sdc doctor").ok().says("`sdc` runs");
}

#[test]
#[ignore = "needs Python's twine and wheel"]
fn the_metadata_and_the_record_are_sound() {
    let sandbox = Sandbox::new();
    assert!(!packages(".whl").is_empty());
    for wheel in packages(".whl") {
        run(sandbox.command("twine").args(["check", "--strict"]).arg(&wheel), "").ok();
        // Unpacking checks each file against its digest.
        run(sandbox.command("wheel").arg("unpack").arg(&wheel), "").ok();
    }
}
