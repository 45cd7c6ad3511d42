//! What git ignores is open to a command, unless its own agent has had git ignore it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Rules;
use crate::effect::{Class, Guard, Target};
use crate::history::{History, Step, TrustedRules};
use crate::kernel::trap::linux::Place;

#[derive(Default)]
pub struct Ignoring {
    /// What each ignore file that the command has changed held before.
    originals: HashMap<PathBuf, Vec<u8>>,
    rules: TrustedRules,
}

impl Rules {
    /// Takes note of an ignore file that is about to change.
    pub(super) fn note_ignore_file(&mut self, place: &Place) {
        // A cache that ignores itself makes such a file. Where that is a breach, one is enough.
        if place.exists || self.chain.may_write(&self.target(place)) {
            let original = || fs::read(&place.real).unwrap_or_default();
            self.ignoring.originals.entry(place.real.clone()).or_insert_with(original);
        }
        // The file may have been missing when the rules were last read.
        self.ignoring.rules = TrustedRules::default();
    }

    /// `target`, classed as touched by a program rather than named by a call.
    pub fn as_side_effect(&self, target: Target) -> Target {
        let side_effect = self.workspace.as_side_effect(target.clone());
        let needs_the_excuse = side_effect.class == Class::Ignored && !self.chain.may_write(&target);
        if needs_the_excuse && !self.was_ignored_by_others(&target.real) { target } else { side_effect }
    }

    fn was_ignored_by_others(&self, real: &Path) -> bool {
        self.ignoring.rules.ignore(&self.workspace, real, &|file| {
            let original = self.ignoring.originals.get(file).cloned();
            let rules = original.unwrap_or_else(|| fs::read(file).unwrap_or_default());
            let Some((session, agent)) = &self.owner else { return rules };
            let is_own =
                |step: &Step| step.suspects().any(|it| it.session == session.name && it.agent == *agent);
            History::new(&session.project, &self.workspace).rules_without(file, &rules, is_own)
        })
    }
}
