//! The archives, and what `packaging/build` refuses.

use std::fs;
use std::path::Path;

use crate::support::{SDC, Sandbox, run};
use crate::user::{User, is_the_packaged_hook};
use crate::{DIST, VERSION, source, triple};

/// One of the templates that `cargo binstall` reads, filled in.
fn binstall(key: &str, program: &str) -> String {
    let manifest: toml::Value = toml::from_str(&fs::read_to_string(source("Cargo.toml")).unwrap()).unwrap();
    let template = manifest["package"]["metadata"]["binstall"][key].as_str().unwrap();
    template.replace("{ version }", VERSION).replace("{ target }", &triple()).replace("{ bin }", program)
}

#[test]
#[ignore = "needs Python"]
fn the_archive_is_where_binstall_looks_and_matches_its_checksum() {
    let url = binstall("pkg-url", "");
    let name = url.strip_prefix(&format!("{{ repo }}/releases/download/v{VERSION}/")).unwrap();
    let user = User::with(&[]);
    let mut check = user.sandbox.command("sha256sum");
    run(check.current_dir(&*DIST).args(["--check", &format!("{name}.sha256")]), "").ok();

    run(user.command("tar").arg("-xzf").arg(DIST.join(name)), "").ok();
    is_the_packaged_hook(&user.sandbox.path(binstall("bin-dir", "sdc-hook")));
    user.types(&format!("./{} install", binstall("bin-dir", "sdc"))).ok();
    is_the_packaged_hook(&user.home(".claude/skills/sdc/bin/sdc-hook"));
}

#[test]
#[ignore = "needs Python"]
fn binaries_that_are_missing_or_for_another_platform_are_not_packed() {
    let sandbox = Sandbox::new();
    let pack = |binaries: &Path, target: &str| {
        let mut build = sandbox.command(source("packaging/build"));
        run(build.args(["--out", "out", "--target", target, "--binaries"]).arg(binaries), "")
    };
    let other = if cfg!(target_os = "macos") { "x86_64-unknown-linux-gnu" } else { "x86_64-apple-darwin" };
    pack(Path::new(SDC).parent().unwrap(), other).exits(2).says("is not a program for");
    pack(&sandbox.home, &triple()).exits(2).says("sdc is missing");
    assert_eq!(sandbox.path("out").read_dir().unwrap().count(), 0);
}
