//! The two programs that an installation keeps copies of: `sdc`, and the smaller `sdc-hook`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files;

/// The command line.
pub const MAIN: &str = "sdc";
/// What a host runs for each event. It needs no arguments for Claude Code's format, since some hosts drop them.
pub const HOOK: &str = "sdc-hook";

/// Text that both programs hold if they were built from the same sources. The version alone would
/// not do: `cargo run` rebuilds only `sdc`, and leaves an earlier `sdc-hook` beside it.
pub const STAMP: &str = concat!("sdc ", env!("CARGO_PKG_VERSION"), " from ", env!("SDC_SOURCES"));

/// Whether this process was started under the hook's name.
pub fn started_as_hook() -> bool {
    let name = std::env::args_os().next().unwrap_or_default();
    Path::new(&name).file_name() == Some(HOOK.as_ref())
}

/// The running `sdc`, and the `sdc-hook` that belongs to it.
pub struct Binaries {
    main: PathBuf,
    /// For want of one, this is `sdc` too, which is the hook when it is started under that name.
    hook: PathBuf,
}

impl Binaries {
    pub fn running() -> Result<Self> {
        // On macOS this is the name that it was started by, which may be a link.
        let main =
            std::env::current_exe().and_then(fs::canonicalize).context("cannot find the running binary")?;
        let beside = main.with_file_name(HOOK);
        let hook = if is_this_build(&beside) { beside } else { main.clone() };
        Ok(Self { main, hook })
    }

    /// What to tell the user if the hook is not a program of its own.
    pub fn note(&self) -> Option<String> {
        if self.hook != self.main {
            return None;
        }
        Some(format!("No {HOOK} of this build is beside sdc, so sdc is the hook, and starts more slowly."))
    }

    /// Copies both into `folder`. Each is replaced in one step, so a running session is never without it.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        for (name, source) in [(MAIN, &self.main), (HOOK, &self.hook)] {
            let bytes = fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
            files::install(&folder.join(name), &bytes, 0o755)?;
        }
        Ok(())
    }

    /// Makes a link to the hook in `folder`, for a session that ends before this process does.
    pub fn link_hook_in(&self, folder: &Path) -> Result<PathBuf> {
        let link = folder.join(HOOK);
        files::link(&link, &self.hook)?;
        Ok(link)
    }
}

/// Whether `program` was built from the same sources as this one.
pub fn is_this_build(program: &Path) -> bool {
    fs::read(program).is_ok_and(|bytes| memchr::memmem::find(&bytes, STAMP.as_bytes()).is_some())
}
