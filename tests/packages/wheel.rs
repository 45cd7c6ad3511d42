//! The wheel, from a folder.

use std::fs;

use crate::support::{Sandbox, run};
use crate::user::User;
use crate::{VERSION, packages};

/// A user with `tool`, who has the wheels in ~/wheels.
fn user_with(tool: &str) -> User {
    let user = User::with(&[tool, "python3"]);
    fs::create_dir(user.home("wheels")).unwrap();
    for wheel in packages(".whl") {
        fs::copy(&wheel, user.home("wheels").join(wheel.file_name().unwrap())).unwrap();
    }
    user
}

#[test]
#[ignore = "needs Python, uv and the real client"]
fn uvx_leaves_a_plugin_that_needs_neither_python_nor_its_cache() {
    let user = user_with("uvx");
    user.types("uvx --no-index --find-links ~/wheels sdc-cli install").ok().says("Installed sdc");
    user.clears(&["wheels", ".cache"]);
    user.has_a_whole_installation();
}

#[test]
#[ignore = "needs Python and pipx"]
fn pipx_runs_it_once_or_installs_it() {
    let user = user_with("pipx");
    let offline = "export PIP_NO_INDEX=1 PIP_FIND_LINKS=~/wheels PIPX_DEFAULT_BACKEND=pip";
    let offline = format!("{offline} PIPX_DISABLE_SHARED_LIBS_AUTO_UPGRADE=1");
    user.types(&format!("{offline}; pipx run sdc-cli install")).ok();
    assert_eq!(user.home(".local/bin/sdc").read_link().unwrap(), user.home(".claude/skills/sdc/bin/sdc"));
    user.types("sdc uninstall").ok();

    user.types(&format!("{offline}; pipx install sdc-cli")).ok();
    let installed = user.types("sdc install").ok();
    assert!(!installed.stdout.contains("sdc is the hook"), "sdc-hook is found behind pipx's link");
    user.types("sdc uninstall; sdc-cli --version; sdc --version").ok().says(VERSION);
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
