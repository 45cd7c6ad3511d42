//! A call that is put to the user under `out_of_scope = "ask"` runs under a chain that lets it do what
//! was asked about. The next call has the agent's own chain again, whatever the user answered.

use std::path::Path;

use super::Engine;
use super::binding::Held;
use crate::analysis::LISTED;
use crate::contract::{Consent, Mode};
use crate::effect::{Action, Effect, Target};
use crate::journal::entry::{Judged, Logged, Ruling};
use crate::judge::{Access, Decision, Verdict, weigh_access};

impl Engine<'_> {
    /// What a call is held to if the user agrees to it, unless that is no more than `held`.
    pub(super) fn if_agreed(&self, held: &Held, action: &Action, decision: &Decision) -> Option<Held> {
        if decision.mode != Mode::Enforce || !matches!(decision.verdict, Verdict::Ask(_)) {
            return None;
        }
        let mut consent = Consent::default();
        for effect in &action.effects {
            match effect {
                Effect::Read(target) => note(&mut consent, Access::Read, target, held),
                Effect::Search(target) => note(&mut consent, Access::Search, target, held),
                Effect::Write(target) => note(&mut consent, Access::Write, target, held),
                Effect::MakeDir(folder) if is_changed_past_listing(&folder.real, action) => {
                    consent.add_write_throughout(&folder.real);
                }
                Effect::MakeDir(folder) => note(&mut consent, Access::MakeDir, folder, held),
                Effect::Repository(_) => self.note_repository(&mut consent, held),
                _ => {}
            }
        }
        with_consent(held, &consent)
    }

    /// The same for a call that has run, from the entry of its start.
    pub(super) fn as_agreed(&self, held: &Held, start: Option<&Judged>) -> Option<Held> {
        let start = start.filter(|start| matches!(start.ruling, Ruling::Asked(_)))?;
        let project = self.workspace.project();
        let mut consent = Consent::default();
        // The log lists only the first effects of a call, but every file that was kept for it.
        let kept = start.kept.iter().map(|file| Logged::Write(file.path.clone()));
        for effect in start.effects.iter().cloned().chain(kept) {
            let (access, path) = match &effect {
                Logged::Read(path) => (Access::Read, path),
                Logged::Search(path) => (Access::Search, path),
                Logged::Write(path) => (Access::Write, path),
                Logged::Repository(_) => {
                    self.note_repository(&mut consent, held);
                    continue;
                }
                _ => continue,
            };
            note(&mut consent, access, &self.workspace.link_target(&path.real(project)), held);
        }
        with_consent(held, &consent)
    }

    fn note_repository(&self, consent: &mut Consent, held: &Held) {
        if held.chain.any(|terms| terms.are_read_only() && terms.ask_outside_scope()) {
            consent.repository = true;
            if let Some(git) = self.workspace.git_dir() {
                consent.add_write_throughout(git);
            }
        }
    }
}

/// Adds a path if the user is asked about it. A search of a folder that leads to the scope is not asked
/// about, and so opens nothing.
fn note(consent: &mut Consent, access: Access, target: &Target, held: &Held) {
    if matches!(weigh_access(access, target, "", &held.chain.enforced()), Verdict::Ask(_)) {
        match access {
            Access::Read | Access::Search => consent.add_read(&target.real),
            Access::Write | Access::MakeDir => consent.add_write(&target.real),
        }
    }
}

/// Whether the call removes or moves a folder with more files than analysis lists.
fn is_changed_past_listing(folder: &Path, action: &Action) -> bool {
    let is_beneath =
        |effect: &&Effect| matches!(effect, Effect::Write(file) if file.real.starts_with(folder));
    action.effects.iter().filter(is_beneath).count() >= LISTED
}

/// Only the links that ask get it. Any other has no objection, or only observes and records its own.
fn with_consent(held: &Held, consent: &Consent) -> Option<Held> {
    if consent.is_empty() {
        return None;
    }
    let mut agreed = held.clone();
    for link in &mut agreed.chain.links {
        if link.mode == Mode::Enforce && link.terms.ask_outside_scope() {
            link.consent = Some(Box::new(consent.clone()));
        }
    }
    Some(agreed)
}
