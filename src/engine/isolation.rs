//! Judges what a recorded call did to other checkouts than its agent's worktree.
//!
//! A replay moves such an agent into the project's checkout, since its worktree is usually gone. That
//! would hide the calls that really were aimed there.

use std::path::Path;

use anyhow::Result;

use super::{Caller, Engine, Judgement};
use crate::analysis::call::Call;
use crate::effect::Effect;
use crate::judge::{Spent, Verdict, judge};

impl Engine<'_> {
    /// The judgement of a call that was made in `worktree`, if its reach into another checkout is refused.
    /// `caller` is as the replay has moved it, and `cwd` is where it really was.
    pub fn beyond_worktree(
        &mut self,
        caller: &Caller,
        cwd: &Path,
        call: &Call,
        worktree: &Path,
    ) -> Result<Option<Judgement>> {
        let held = self.hold(caller)?;
        let from_worktree = self.workspace.as_seen_from(worktree);
        let own = std::mem::replace(&mut self.workspace, from_worktree);
        let analysed = self.analyse(&Caller { cwd: cwd.into(), ..caller.clone() }, call, &held);
        self.workspace = own;

        let mut action = analysed?;
        action.effects.retain(|effect| match effect {
            Effect::Read(target)
            | Effect::Search(target)
            | Effect::Write(target)
            | Effect::MakeDir(target) => target.foreign,
            _ => false,
        });
        if action.effects.is_empty() {
            return Ok(None);
        }
        let decision = judge(&action, &held.chain, &Spent::default());
        Ok(if decision.verdict == Verdict::Pass {
            None
        } else {
            Some(Judgement::of(held.chain, action, decision))
        })
    }
}
