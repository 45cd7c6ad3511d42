//! Definitions that the user names, though they lie nowhere that the client looks.

use std::path::{Path, PathBuf};

use super::{Finder, markdown, name_of};
use crate::hosts::claude::definition::{Document, Fault};
use crate::reach::repository::OwnerKind;

impl Finder {
    /// Takes in the definitions of each part in which nothing else has been found.
    pub(super) fn loose(&mut self, parts: &[PathBuf]) {
        // A marketplace may list nothing of what lies beside it, so its file alone covers no folder.
        let found = || self.repository.checked_paths().filter(|path| !path.ends_with("marketplace.json"));
        let is_covered = |part: &Path| found().any(|path| Path::new(path).starts_with(part));
        let uncovered: Vec<_> = parts.iter().filter(|part| !is_covered(part)).collect();
        if uncovered.is_empty() {
            return;
        }
        let root = self.repository.root.clone();
        let owner = self.add_owner(&root, OwnerKind::Loose);
        for part in uncovered {
            let named = root.join(part);
            for path in markdown(&named) {
                self.loose_file(&path, &named, owner);
            }
        }
    }

    fn loose_file(&mut self, path: &Path, named: &Path, owner: usize) {
        let relative = self.repository.relative(path);
        if self.repository.memory.iter().any(|memory| memory.path == relative) {
            return;
        }
        let folder = path.parent().unwrap_or(path);
        let folders: Vec<_> =
            folder.ancestors().take_while(|above| above.starts_with(&self.repository.root)).collect();
        let lies_in = |name: &str| folders.iter().any(|above| above.ends_with(name));
        if path.ends_with("SKILL.md") {
            self.skill(path, owner, name_of(folder));
            return;
        }
        // A skill's own files are no definitions, even those in a folder called `agents`.
        if path != named && folders.iter().any(|above| above.join("SKILL.md").is_file()) {
            return;
        }
        if lies_in("commands") {
            self.commands(path, owner);
        } else if path == named || lies_in("agents") || looks_like_an_agent(path) {
            self.agents(path, owner);
        }
    }
}

/// Whether a file was written as an agent, even if badly. Other pages have frontmatter too.
fn looks_like_an_agent(path: &Path) -> bool {
    let document = Document::read(path);
    match document.fault {
        // `name` and `about` make one of GitHub's issue templates.
        None => document.has("tools") || (document.has("name") && !document.has("about")),
        Some(Fault::Unread(_)) => false,
        Some(Fault::Absent(_) | Fault::Syntax { .. }) => {
            document.text.trim_start().starts_with("---") && document.text.contains("\nname:")
        }
    }
}
