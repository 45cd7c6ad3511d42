//! The licences of others' code, in each package.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Sandbox, run};
use crate::{VERSION, member, pack, packages, source, triple};

const NOTICES: &str = "THIRD-PARTY-NOTICES.txt";
const GLIBC: &str = "\nThe GNU C Library\n";

fn in_archive(dist: &Path, triple: &str) -> String {
    let name = format!("sdc-v{VERSION}-{triple}");
    String::from_utf8(member(&dist.join(format!("{name}.tar.gz")), &format!("{name}/{NOTICES}"))).unwrap()
}

fn lists(notices: &str, name: &str) -> bool {
    notices.contains(&format!("=\n{name} "))
}

/// The notices that are packed with a stand-in for both programs.
fn packed_with(program: &[u8], triple: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("built/sdc", program);
    sandbox.write("built/sdc-hook", program);
    run(pack(&sandbox.path("built"), &sandbox.path("out")).args(["--target", triple]), "").ok();
    in_archive(&sandbox.path("out"), triple)
}

#[test]
#[ignore = "needs Python and unzip"]
fn every_package_has_the_licences_of_what_is_linked() {
    let mut copies = vec![in_archive(&crate::DIST, &triple())];
    for tarball in packages(".tgz") {
        copies.push(String::from_utf8(member(&tarball, &format!("package/{NOTICES}"))).unwrap());
    }
    for wheel in packages(".whl") {
        let unzip = |name: &str| run(Command::new("unzip").arg("-p").arg(&wheel).arg(name), "").ok();
        unzip("*.dist-info/METADATA").says(&format!("License-File: {NOTICES}"));
        copies.push(unzip(&format!("*.dist-info/licenses/{NOTICES}")).stdout);
    }
    assert!(copies.len() >= 5, "the archive, three npm packages and the wheel");

    let manifest: toml::Value = toml::from_str(&fs::read_to_string(source("Cargo.toml")).unwrap()).unwrap();
    for notices in copies {
        for name in manifest["dependencies"].as_table().unwrap().keys() {
            assert!(lists(&notices, name), "{name}");
        }
        assert!(lists(&notices, "miniz_oxide"), "a dependency's dependency is linked");
        assert!(!lists(&notices, "serde_derive"), "a macro is not");
        assert!(lists(&notices, "The Rust standard library"));
        for words in [
            "Copyright (c) 2015 Andrew Gallant",
            "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION",
            "--- src/unicode_tables/LICENSE-UNICODE",
            "Copyright: The Rust Project Developers",
            "--- BSD-2-Clause",
            "--- gimli-",
        ] {
            assert!(notices.contains(words), "{words}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Python, and Debian's or Ubuntu's gcc"]
fn glibc_is_listed_with_its_version_only_where_it_is_linked_in() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", "int main(void) { return 0; }");
    sandbox.sh("cc -static -o static main.c && cc -o dynamic main.c");
    let notices_of = |name: &str| packed_with(&fs::read(sandbox.path(name)).unwrap(), &triple());

    let notices = notices_of("static");
    let (_, glibc) = notices.split_once(GLIBC).unwrap();
    let version = sandbox.sh("getconf GNU_LIBC_VERSION");
    assert!(glibc.contains(&format!("source package {}", version.trim())), "{version}");
    assert!(glibc.contains("GNU LESSER GENERAL PUBLIC LICENSE"));
    assert!(lists(&notices, "linux-raw-sys"));
    assert!(!notices_of("dynamic").contains(GLIBC));
}

#[test]
#[ignore = "needs Python"]
fn a_package_for_macos_lists_nothing_of_linux() {
    // The header of a program for ARM64, with one load command, which asks for macOS 11.
    let words: [u32; 12] = [0xfeed_facf, 0x0100_000c, 0, 2, 1, 16, 0, 0, 0x32, 16, 1, 11 << 16];
    let notices = packed_with(words.map(u32::to_le_bytes).as_flattened(), "aarch64-apple-darwin");
    assert!(lists(&notices, "rustix"));
    assert!(!lists(&notices, "linux-raw-sys"));
    assert!(!notices.contains(GLIBC));
}
