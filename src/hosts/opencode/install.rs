//! sdc in OpenCode: copies of the programs in its folder, and one plugin file. No file of the user's is edited.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::OPENCODE;
use super::shell::{FOLDER, SHELLS};
use crate::analysis::Workspace;
use crate::engine::Prefix;
use crate::hosts::setup::{
    Check, Choices, Finding, Health, Installed, Inventory, Programs, Setup, Switch, Uninstalled,
};
use crate::{files, kernel, places};

const PLUGIN: &str = include_str!("plugin.js");
/// The word in it that stands for this installation's paths and choices.
const PLACEHOLDER: &str = "INSTALLATION";
/// How every version of it starts.
const HEADING: &str = "// Passes OpenCode's events to sdc";

/// What the user chose, kept for the next `install`.
#[derive(Deserialize, Serialize)]
#[serde(default)]
struct Chosen {
    shell_prefix: bool,
    witness: bool,
    confinement: bool,
    /// There was no folder of plugins before.
    made_plugins: bool,
}

impl Default for Chosen {
    fn default() -> Self {
        Self { shell_prefix: true, witness: true, confinement: false, made_plugins: false }
    }
}

impl Chosen {
    fn update(&mut self, choices: &Choices) {
        self.shell_prefix = choices.shell_prefix.or(self.shell_prefix);
        self.witness = choices.witness.or(self.witness);
        self.confinement = self.shell_prefix && choices.confinement.or(self.confinement);
    }

    fn prefix(&self) -> Prefix {
        let witnesses = self.shell_prefix && self.witness && kernel::layers().seccomp.is_ok();
        Prefix { times: self.shell_prefix, witnesses, confines: self.confinement }
    }
}

pub struct Installation {
    config_dir: PathBuf,
    programs: Programs,
}

impl Installation {
    pub fn locate() -> Result<Self> {
        let config_dir = places::opencode_config()
            .context("cannot find OpenCode's folder: set HOME or XDG_CONFIG_HOME")?;
        let shells = SHELLS.map(|shell| Path::new(FOLDER).join(shell));
        Ok(Self { programs: Programs::inside(&config_dir, shells), config_dir })
    }

    fn plugins(&self) -> PathBuf {
        self.config_dir.join("plugins")
    }

    fn plugin_file(&self) -> PathBuf {
        self.plugins().join("sdc.js")
    }

    fn shells(&self) -> PathBuf {
        self.programs.folder.path.join(FOLDER)
    }

    fn plugin_text(&self, prefix: Prefix) -> Result<String> {
        let hook = self.programs.hook();
        let hook = hook.to_str().with_context(|| format!("{} is not a UTF-8 path", hook.display()))?;
        let installation = json!({"hook": hook, "shells": self.shells().to_string_lossy(), "duties": prefix});
        Ok(PLUGIN.replacen(PLACEHOLDER, &installation.to_string(), 1))
    }

    /// Whether the file in the plugin's place is sdc's, if there is one.
    fn is_plugin_ours(&self) -> Result<Option<bool>> {
        Ok(files::read(&self.plugin_file())?.map(|text| text.starts_with(HEADING.as_bytes())))
    }

    fn installed(&self, prefix: Prefix) -> Result<Finding> {
        let programs = self.programs.finding(&OPENCODE);
        if programs.status == Health::Fail {
            return Ok(programs);
        }
        let file = self.plugin_file();
        let fault = match files::read(&file)? {
            None => "missing",
            // The plugin of another build differs anyway.
            Some(text) if programs.status == Health::Ok && text != self.plugin_text(prefix)?.as_bytes() => {
                "edited"
            }
            Some(_) if std::env::var_os("OPENCODE_PURE").is_some() => {
                return Ok(Finding::fail("OPENCODE_PURE keeps OpenCode from loading plugins"));
            }
            Some(_) => return Ok(programs),
        };
        Ok(Finding::fail(format!("{} is {fault}; run `sdc install --host opencode`", file.display())))
    }
}

impl Setup for Installation {
    fn install(&self, choices: &Choices) -> Result<Installed> {
        let folder = &self.programs.folder;
        folder.ensure_ours(&[])?;
        let file = self.plugin_file();
        ensure!(
            self.is_plugin_ours()? != Some(false),
            "sdc did not install {}; move it away",
            file.display()
        );
        if choices.confinement == Switch::On || choices.witness == Switch::On {
            kernel::layers().seccomp.map_err(|reason| anyhow!("cannot watch commands here: {reason}"))?;
        }
        let updated = folder.is_installed();
        let mut inventory: Inventory<Chosen> = folder.inventory();
        inventory.host.update(choices);
        inventory.host.made_plugins |= !self.plugins().exists();
        let prefix = inventory.host.prefix();
        let plugin = self.plugin_text(prefix)?;

        // The plugin comes after all that it names.
        let mut notes = self.programs.install(&mut inventory)?;
        files::make_folder(&self.shells())?;
        for shell in SHELLS {
            files::link(&self.shells().join(shell), &self.programs.hook())?;
        }
        files::install(&file, plugin.as_bytes(), 0o644)?;
        notes.insert(0, format!("Subagents' shell commands are {}.", treatment(prefix)));
        Ok(Installed {
            updated,
            plugin: file,
            binary: self.programs.main(),
            hook: self.programs.hook(),
            witnessed: prefix.witnesses,
            confined: prefix.confines,
            awaits_user: false,
            notes,
        })
    }

    fn uninstall(&self) -> Result<Uninstalled> {
        let inventory: Inventory<Chosen> = self.programs.folder.inventory();
        let has_plugin = self.is_plugin_ours()? == Some(true);
        if has_plugin {
            let keep = if inventory.host.made_plugins { self.config_dir.clone() } else { self.plugins() };
            files::remove_with_folders(&self.plugin_file(), &keep)?;
        }
        let has_programs = self.programs.folder.is_installed();
        if has_programs {
            self.programs.uninstall(&inventory)?;
        }
        Ok(Uninstalled { removed: has_plugin || has_programs, plugin: self.plugin_file() })
    }

    fn is_installed(&self) -> bool {
        self.programs.folder.is_installed()
    }

    fn examine(&self, workspace: &Workspace) -> Result<Vec<Check>> {
        let prefix = self.programs.folder.inventory::<Chosen>().host.prefix();
        let mut found = vec![self.installed(prefix)?.named(Check::INSTALLED)];
        found.extend(self.programs.checks(&OPENCODE, workspace)?);
        if self.programs.folder.is_installed() {
            found.push(kernel_finding(prefix).named("kernel"));
        }
        Ok(found)
    }

    fn hook_settings(&self) -> Result<Value> {
        bail!("OpenCode has plugins and no hook settings; run `sdc install --host opencode`")
    }
}

fn treatment(prefix: Prefix) -> &'static str {
    match (prefix.witnesses, prefix.confines) {
        (true, true) => "witnessed by the kernel, and confined to their contracts",
        (false, true) => "confined to their contracts by the kernel",
        (true, false) => "witnessed by the kernel",
        (false, false) => "not witnessed, so what they change is inferred",
    }
}

fn kernel_finding(prefix: Prefix) -> Finding {
    let detail = format!("subagents' commands are {}", treatment(prefix));
    match kernel::layers().seccomp {
        Err(reason) if prefix.confines => Finding::fail(format!("commands cannot be confined: {reason}")),
        Err(reason) => Finding::note(format!("{detail}: {reason}")),
        Ok(_) if prefix.witnesses || prefix.confines => Finding::ok(detail),
        Ok(_) => Finding::note(detail),
    }
}
