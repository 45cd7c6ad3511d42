//! No agent undoes an inferred change by itself. It may be a person's, so the person is asked.

use anyhow::Result;

use super::notes::names;
use crate::analysis::Workspace;
use crate::contract::Mode;
use crate::effect::{Action, Effect, Reverting};
use crate::engine::Engine;
use crate::engine::story::find_agent;
use crate::history::{Choice, History, Work};
use crate::ids::RepoPath;
use crate::judge::{Code, Decision, Denial, Verdict};

impl Engine<'_> {
    /// The judge's `decision`, or a question for the user if the call would revert an inferred change.
    pub(in crate::engine) fn ask_before_reverting(&self, action: &Action, decision: Decision) -> Decision {
        if !decision.lets_through() || !self.is_on_disk() {
            return decision;
        }
        let Some(mut detail) = self.doubt_about_reverts(action) else { return decision };
        // The user gets one prompt, and agrees to all of the call with it.
        if let (Verdict::Ask(earlier), Mode::Enforce) = (&decision.verdict, decision.mode) {
            detail = format!("{} Also, {detail}", earlier.detail);
            return Decision { verdict: Verdict::Ask(Denial { detail, ..earlier.clone() }), ..decision };
        }
        Decision {
            verdict: Verdict::Ask(Denial::new(Code::Inferred, detail).advice("")),
            mode: Mode::Enforce,
        }
    }

    fn doubt_about_reverts(&self, action: &Action) -> Option<String> {
        const WHY: &str = "changed while an agent's command ran, and may be your own work";
        let mut inferred = Vec::new();
        for effect in &action.effects {
            let Effect::Revert(reverting) = effect else { continue };
            match reverting.as_ref().map(|reverting| self.inferred_in(reverting)) {
                Some(Ok(files)) => inferred.extend(files),
                None | Some(Err(_)) => {
                    return Some(format!(
                        "sdc cannot tell what this revert undoes. It can undo files that {WHY}."
                    ));
                }
            }
        }
        if inferred.is_empty() {
            return None;
        }
        let files = names(&inferred.iter().map(RepoPath::as_str).collect());
        Some(format!("this revert would undo what happened to {files}, which {WHY}."))
    }

    /// The files in which a revert would undo an inferred change.
    fn inferred_in(&self, reverting: &Reverting) -> Result<Vec<RepoPath>> {
        let workspace = Workspace::new(&reverting.folder);
        let project = self.journal.store().project_around(&workspace);
        let Ok(agent) = find_agent(&project, &reverting.agent, reverting.session.as_deref()) else {
            // The command will fail in the same way.
            return Ok(Vec::new());
        };
        // The command begins with this too, and may find more changes of the agent's.
        super::catch_up(&agent.session)?;
        let paths = reverting.paths.iter().map(|path| workspace.link_target(path).real).collect();
        let choice = Choice { only_breaches: reverting.only_breaches, paths };
        let history = History::new(&project, &workspace);
        Work::of(&history, &agent.session, &agent.id)?.inferred_in_revert(&choice)
    }
}
