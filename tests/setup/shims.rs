//! The scripts in hooks/ that stand in for the Python package's.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::source;
use crate::support::{Ran, Sandbox, run};

/// Runs a shim over an `sdc` that prints its arguments and exits with 1.
fn shim(name: &str, args: &[&str]) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("echo", "printf '<%s>' \"$@\"; exit 1");
    fs::set_permissions(sandbox.path("echo"), Permissions::from_mode(0o755)).unwrap();
    run(sandbox.command(source("hooks").join(name)).env("SDC_BIN", sandbox.path("echo")).args(args), "")
}

#[test]
fn each_mode_becomes_a_command() {
    let becomes =
        |args: &[&str], expected: &str| assert_eq!(shim("sdc-mode", args).exits(1).stdout, expected);
    becomes(&["--mode=create", "--task", "a b; *", ""], "<encode><--task><a b; *><>");
    becomes(&["--contract", "c", "--mode", "bind", "-x"], "<bind><--contract><c><-x>");
    becomes(&["--mode=verify"], "<verify>");
    becomes(&["--mode=decode"], "<decode>");
    becomes(&["--mode=pre"], "<validate><pre>");
    becomes(&["--mode=post"], "<validate><post>");
    becomes(&["--mode=verify-output"], "<validate><output>");
    becomes(&["--mode=audit"], "<audit>");
}

#[test]
fn a_missing_or_unknown_mode_is_a_usage_error() {
    for args in [&[][..], &["--mode"], &["--mode=uninstall"]] {
        shim("sdc-mode", args).exits(2).says("give --mode=create");
    }
}

#[test]
fn the_old_name_passes_arguments_and_status_on() {
    assert_eq!(shim("subagent-delegation-contract", &["verify", "a b"]).exits(1).stdout, "<verify><a b>");
}

#[test]
fn a_missing_binary_is_named() {
    for name in ["hooks/sdc-mode", "hooks/subagent-delegation-contract"] {
        let mut command = Sandbox::new().command(source(name));
        command.current_dir("/").env("SDC_BIN", "/missing/sdc").arg("--mode=verify");
        run(&mut command, "").exits(2).says("cannot find /missing/sdc");
    }
}
