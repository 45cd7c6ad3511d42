//! Links a release build for a quick start on Linux with glibc, since that is the hook's cost.
//!
//! `cargo install` reads no configuration from a git URL or a package, and a build script cannot ask
//! for `crt-static`. So this puts linker scripts that name the static libraries ahead of the shared
//! ones. It does so only if a trial program links and runs that way: some systems have no `libc.a`.
//! `SDC_LINK=dynamic` turns it off.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::layout;

/// Each library that Rust's standard library links, and the archives to take in its place.
const ARCHIVES: &[(&str, &str)] = &[
    ("c", "-l:libc.a -l:libgcc_eh.a -l:libgcc.a"),
    ("dl", "-l:libdl.a"),
    ("gcc_s", "-l:libgcc_eh.a"),
    ("m", "-l:libm.a"),
    ("pthread", "-l:libpthread.a"),
    ("rt", "-l:librt.a"),
    ("util", "-l:libutil.a"),
];

/// A linker script that leaves out the unwinding tables, which are an eighth of the binary. A release
/// build aborts on a panic, so only a backtrace reads them, and it has no symbols for one. Taking a
/// backtrace without them would abort, so that becomes a call that does nothing.
const WITHOUT_UNWINDING: &str = "\
SECTIONS { /DISCARD/ : { *(.eh_frame) *(.eh_frame_hdr) } } INSERT AFTER .text;
_Unwind_Backtrace = getpid;
";

/// Before `main`, the standard library reads `/proc/self/maps` and maps a second stack, only to put
/// words to a crash by stack overflow. It does without both if these two calls do nothing.
const WITHOUT_OVERFLOW_MESSAGE: &str = "-Wl,--defsym=pthread_getattr_np=getpid,--defsym=sigaltstack=getpid";

const TRIAL: &str =
    "fn main() { std::thread::spawn(std::backtrace::Backtrace::force_capture).join().unwrap(); }";

pub fn arrange() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=SDC_LINK");
    let wanted = var("PROFILE") == "release"
        && var("TARGET").ends_with("-linux-gnu")
        && var("TARGET") == var("HOST")
        && !var("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
        && var("SDC_LINK") != "dynamic";
    if !wanted {
        return Ok(());
    }
    let folder = PathBuf::from(var("OUT_DIR"));
    for (name, archives) in ARCHIVES {
        fs::write(folder.join(format!("lib{name}.so")), format!("GROUP({archives})\n"))?;
    }
    let link_args = vec![format!("-L{}", folder.display()), "-static".into(), "-no-pie".into()];
    if !trial_runs(&folder, &link_args).unwrap_or(false) {
        println!(
            "cargo::warning=cannot link statically (is libc.a installed?), so sdc will start more slowly"
        );
        return Ok(());
    }

    for arg in &link_args {
        println!("cargo::rustc-link-arg-bins={arg}");
    }

    let script = |name: &str, text: &str| -> io::Result<String> {
        fs::write(folder.join(name), text)?;
        Ok(format!("-T{}", folder.join(name).display()))
    };
    let without_unwinding = script("without-unwinding.ld", WITHOUT_UNWINDING)?;
    let smaller = [without_unwinding.clone(), "-Wl,--icf=all".into()];
    // Folding functions that are alike would undo the layout.
    let quicker =
        [without_unwinding, script("layout.ld", &layout::script())?, WITHOUT_OVERFLOW_MESSAGE.into()];
    for (binary, wishes) in [("sdc", &smaller[..]), ("sdc-hook", &quicker[..])] {
        for arg in those_that_work(&folder, &link_args, wishes) {
            println!("cargo::rustc-link-arg-bin={binary}={arg}");
        }
    }
    Ok(())
}

/// The `wishes` with which a program still links and runs. Not every linker has them all.
fn those_that_work(folder: &Path, needed: &[String], wishes: &[String]) -> Vec<String> {
    let mut link_args = needed.to_vec();
    for wish in wishes {
        link_args.push(wish.clone());
        if !trial_runs(folder, &link_args).unwrap_or(false) {
            link_args.pop();
        }
    }
    link_args.split_off(needed.len())
}

fn trial_runs(folder: &Path, link_args: &[String]) -> io::Result<bool> {
    fs::write(folder.join("trial.rs"), TRIAL)?;
    let mut rustc = Command::new(var("RUSTC"));
    rustc.arg(folder.join("trial.rs")).arg("--out-dir").arg(folder);
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(link_args.iter().map(|arg| format!("-Clink-arg={arg}")));
    Ok(rustc.output()?.status.success() && Command::new(folder.join("trial")).output()?.status.success())
}

fn var(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
