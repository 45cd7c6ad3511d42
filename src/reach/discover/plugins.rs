//! Finds plugins, by their manifests, a marketplace or their layout, and reads what each lists.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::walk::lies_among_plugins;
use super::{Finder, Identity, markdown, name_of};
use crate::analysis::resolve::fold;
use crate::hosts::claude::definition::{Document, facts};
use crate::reach::Finding;
use crate::reach::catalogue::{AGENT_UNLISTED, MANIFEST_INVALID};
use crate::reach::finding::Source;
use crate::reach::repository::OwnerKind;
use crate::text;

const MANIFEST: &str = ".claude-plugin/plugin.json";
const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
/// Files that are looked at to tell whether a folder with no manifest is a plugin.
const SAMPLE: usize = 50;
/// A marketplace can list thousands of plugins.
const MANIFEST_BYTES: usize = 16 * facts::FILE_BYTES;

/// A `plugin.json` or a `marketplace.json`. One that is missing or broken has the value null.
#[derive(Default)]
struct Manifest {
    path: String,
    text: String,
    value: Value,
}

impl Manifest {
    fn finding(&self, line: usize, message: String) -> Finding {
        let subject = name_of(Path::new(&self.path));
        Source { path: &self.path, text: &self.text, subject: &subject }.finding(
            MANIFEST_INVALID,
            line,
            message,
        )
    }

    /// A finding at one of its strings.
    fn finding_at(&self, written: &str, message: String) -> Finding {
        let quoted = format!("\"{written}\"");
        let lines_before = self.text.lines().position(|line| line.contains(&quoted)).unwrap_or(0);
        self.finding(1 + lines_before, message).marking(&quoted)
    }
}

impl Finder {
    pub(super) fn plugins(&mut self, folders: &[PathBuf]) {
        // Each plugin's folder, with its entry in a marketplace if it has one.
        let mut plugins: BTreeMap<PathBuf, Value> = BTreeMap::new();
        for folder in folders {
            let marketplace = self.manifest(&folder.join(MARKETPLACE)).value;
            for entry in marketplace["plugins"].as_array().into_iter().flatten() {
                let Some(path) = source_of(entry, &marketplace, folder) else { continue };
                if path.starts_with(&self.repository.root) && path.is_dir() {
                    merge(plugins.entry(path).or_default(), entry);
                }
            }
            // With no manifest, a plugin is known by where it lies and what it holds.
            let is_top = *folder == self.repository.root && marketplace.is_null();
            let is_placed = is_top || lies_among_plugins(folder);
            if folder.join(MANIFEST).is_file() || (is_placed && holds_definitions(folder)) {
                plugins.entry(folder.clone()).or_default();
            }
        }
        for (folder, entry) in &plugins {
            self.plugin(folder, entry);
        }
    }

    fn manifest(&mut self, file: &Path) -> Manifest {
        let mut manifest = Manifest { path: self.repository.relative(file), ..Manifest::default() };
        if !file.is_file() {
            return manifest;
        }
        self.repository.other_files.push(manifest.path.clone());
        match text::read_as_utf8(file, MANIFEST_BYTES) {
            Ok(text) => manifest.text = text,
            Err(error) => {
                self.repository.found.push(manifest.finding(1, format!("It cannot be read: {error}.")));
                return manifest;
            }
        }
        match serde_json::from_str(&manifest.text) {
            Ok(value) => manifest.value = value,
            Err(error) => {
                let message = format!("It is not JSON, so nothing in it loads: {error}.");
                self.repository.found.push(manifest.finding(error.line(), message).fix("Mend the JSON."));
            }
        }
        manifest
    }

    fn plugin(&mut self, folder: &Path, entry: &Value) {
        let manifest = self.manifest(&folder.join(MANIFEST));
        let is_agent_file = |written: &str| written.starts_with("./") && written.ends_with(".md");
        if let Some(written) = strings(&manifest.value["agents"]).find(|written| !is_agent_file(written)) {
            let message = format!(
                "`agents` takes only files, as `./NAME.md`. With {written} the plugin does not load."
            );
            let fix = "List each file, or remove `agents` to load the agents folder.";
            self.repository.found.push(manifest.finding_at(written, message).fix(fix));
            return;
        }
        let name = manifest.value["name"].as_str().or(entry["name"].as_str());
        let owner =
            self.add_owner(folder, OwnerKind::Plugin(name.map_or_else(|| name_of(folder), String::from)));
        let is_listed = |key: &str| !manifest.value[key].is_null() || !entry[key].is_null();
        let listed = |key: &'static str| strings(&manifest.value[key]).chain(strings(&entry[key]));

        // A list of agents or commands replaces the usual folder, and one of skills adds to it.
        if is_listed("agents") {
            for written in listed("agents") {
                let path = fold(&folder.join(written));
                if path.exists() && path.starts_with(folder) {
                    self.agents(&path, owner);
                } else {
                    let message = format!("It lists the agent {written}, which is not in the plugin.");
                    let finding = manifest.finding_at(written, message).fix("Mend the path, or take it out.");
                    self.repository.found.push(finding);
                }
            }
            self.report_unlisted(&folder.join("agents"));
        } else {
            self.agents(&folder.join("agents"), owner);
        }
        self.skills(&folder.join("skills"), owner);
        for written in listed("skills") {
            self.skills(&fold(&folder.join(written)), owner);
        }
        if is_listed("commands") {
            for written in listed("commands") {
                self.commands(&fold(&folder.join(written)), owner);
            }
        } else {
            self.commands(&folder.join("commands"), owner);
        }
    }

    fn report_unlisted(&mut self, agents: &Path) {
        for path in markdown(agents) {
            if Identity::of(&path).is_none_or(|file| self.seen.contains(&file)) {
                continue;
            }
            let document = Document::read(&path);
            if document.text_of("description").is_some() {
                let relative = self.repository.relative(&path);
                let source = Source { path: &relative, text: &document.text, subject: &name_of(&path) };
                let message =
                    "The plugin lists its agents, and this one is not among them, so it never loads.";
                self.repository.found.push(source.finding(AGENT_UNLISTED, 1, message));
            }
        }
    }
}

/// The folder of a marketplace's entry, unless it is fetched from elsewhere.
fn source_of(entry: &Value, marketplace: &Value, folder: &Path) -> Option<PathBuf> {
    let source = entry["source"].as_str()?;
    match marketplace["metadata"]["pluginRoot"].as_str() {
        Some(base) if !source.starts_with("./") => Some(fold(&folder.join(base).join(source))),
        _ => Some(fold(&folder.join(source))),
    }
}

/// Several entries may share one folder, each with its own agents and skills.
fn merge(known: &mut Value, entry: &Value) {
    for (key, value) in entry.as_object().into_iter().flatten() {
        match (&mut known[key], value) {
            (Value::Array(earlier), Value::Array(more)) => earlier.extend(more.iter().cloned()),
            (slot @ Value::Null, _) => *slot = value.clone(),
            _ => {}
        }
    }
}

fn holds_definitions(folder: &Path) -> bool {
    let is_agent = |file: PathBuf| Document::read(&file).text_of("description").is_some();
    markdown(&folder.join("agents")).take(SAMPLE).any(is_agent)
        || markdown(&folder.join("skills")).take(SAMPLE).any(|file| file.ends_with("SKILL.md"))
}

/// The strings of a list, or a lone one.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}
