//! A folder of sdc's in a host's configuration, with copies of the two programs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::IgnoredAny;

use super::binaries::{self, Binaries, HOOK, MAIN};
use super::{Check, CommandLink, Finding, Folder, Health, Inventory, Reachable, Version, checks, on_path};
use crate::analysis::Workspace;
use crate::journal::store::Store;

const BIN: &str = "bin";

/// A host that is chosen with `--host`.
pub struct Product {
    /// The value of `--host`, which is its program's name too.
    pub key: &'static str,
    pub name: &'static str,
    /// The version that the real-client tests pin.
    pub tested: Version,
}

pub struct Programs {
    pub folder: Folder,
    config_dir: PathBuf,
}

impl Programs {
    /// The folder `sdc` in `config_dir`. `more` are the other files that the host needs in it.
    pub fn inside(config_dir: &Path, more: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut files = vec![Path::new(BIN).join(MAIN), Path::new(BIN).join(HOOK)];
        files.extend(more);
        Self { folder: Folder { path: config_dir.join("sdc"), files }, config_dir: config_dir.into() }
    }

    pub fn main(&self) -> PathBuf {
        self.folder.path.join(BIN).join(MAIN)
    }

    pub fn hook(&self) -> PathBuf {
        self.folder.path.join(BIN).join(HOOK)
    }

    /// Writes the inventory and the programs. Returns what the user should know of them.
    pub fn install<T: Serialize>(&self, inventory: &mut Inventory<T>) -> Result<Vec<String>> {
        let binaries = Binaries::running()?;
        inventory.command = CommandLink::renew(inventory.command.take());
        self.folder.begin(inventory)?;
        binaries.copy_to(&self.folder.path.join(BIN))?;
        if let Some(link) = &inventory.command {
            link.make(&self.main())?;
        }

        let mut notes = Vec::from_iter(binaries.note());
        let command = Reachable::find(&self.main(), inventory.command.as_ref()).finding();
        if command.status != Health::Ok {
            notes.push(command.detail);
        }
        Ok(notes)
    }

    pub fn uninstall<T>(&self, inventory: &Inventory<T>) -> Result<()> {
        if let Some(link) = &inventory.command {
            link.remove(&self.main())?;
        }
        self.folder.remove(inventory, &self.config_dir)
    }

    /// Whether the programs are there, and of this build.
    pub fn finding(&self, host: &Product) -> Finding {
        let place = self.folder.path.display();
        let mend = format!("`sdc install --host {}`", host.key);
        if !self.folder.is_installed() {
            return Finding::fail(format!("not installed; run {mend}"));
        }
        if let Some(missing) =
            self.inventory().files.iter().find(|file| !self.folder.path.join(file).is_file())
        {
            return Finding::fail(format!("{} is missing from {place}; run {mend}", missing.display()));
        }
        if std::env::var_os("SDC_DISABLE").is_some_and(|value| value == "1") {
            return Finding::fail("SDC_DISABLE=1 turns the hook off");
        }
        if !binaries::is_this_build(&self.hook()) {
            return Finding::note(format!(
                "the hook in {place} is another build than this one; {mend} updates it"
            ));
        }
        Finding::ok(format!("sdc {} in {place}", Version::own()))
    }

    /// The checks that follow the host's own.
    pub fn checks(&self, host: &Product, workspace: &Workspace) -> Result<Vec<Check>> {
        let store = Store::locate()?;
        let mut found = vec![host.client().named("client")];
        if self.folder.is_installed() {
            found.push(
                Reachable::find(&self.main(), self.inventory().command.as_ref()).finding().named("command"),
            );
        }
        found.extend([
            checks::state(&store).named("state"),
            checks::policy(workspace).named("policy"),
            checks::ran_at(host.last_start(&store), host.name).named("hook"),
            checks::changes().named("changes"),
        ]);
        Ok(found)
    }

    fn inventory(&self) -> Inventory<std::collections::BTreeMap<String, IgnoredAny>> {
        self.folder.inventory()
    }
}

impl Product {
    /// Notes that a session has started. These hosts skip a hook silently, so `doctor` needs the proof.
    pub fn note_start(&self) {
        // If the state cannot be written, the engine says so.
        let _ = Store::locate().and_then(|store| crate::files::replace(&self.mark(&store), b""));
    }

    fn last_start(&self, store: &Store) -> Option<std::time::SystemTime> {
        self.mark(store).metadata().and_then(|mark| mark.modified()).ok()
    }

    fn mark(&self, store: &Store) -> PathBuf {
        store.root.join("hosts").join(self.key)
    }

    fn client(&self) -> Finding {
        let Self { key, name, tested } = self;
        let Some(program) = on_path(key) else {
            return Finding::note(format!("`{key}` is not on PATH; sdc is tested with {name} {tested}"));
        };
        match Version::ask(&program, "") {
            Ok(version) if version >= *tested => {
                Finding::ok(format!("{name} {version} at {}", program.display()))
            }
            Ok(version) => {
                Finding::note(format!("{name} {version} is older than {tested}, which sdc is tested with"))
            }
            Err(error) => Finding::note(format!("{error:#}")),
        }
    }
}
