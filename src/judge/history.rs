//! Judges what a call does to shared git state, by the term `history`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::verdict::listed;
use super::{Code, Denial, Verdict};
use crate::contract::Chain;
use crate::effect::{GitEffect, Loss, Work};
use crate::text::{count, plain};

/// Losses that a denial names. The rest are counted.
const NAMED: usize = 3;

/// What is known of the others in the repository. The default is that nothing in it is the agent's.
#[derive(Clone, Debug, Default)]
pub struct Shared {
    /// What the agent, or one beneath it, made.
    pub made: BTreeMap<Work, Evidence>,
    /// The other running subagents, leaving out those above and beneath it.
    pub beside: Vec<Neighbour>,
}

/// Why something counts as an agent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// It appeared while a command of the agent ran whose effects are not known.
    Inferred,
    /// A git command of the agent made it.
    Proven,
}

#[derive(Clone, Debug)]
pub struct Neighbour {
    /// What people call it.
    pub name: String,
    pub checkout: PathBuf,
}

impl Shared {
    fn claim_to(&self, loss: &Loss) -> Option<Evidence> {
        loss.belongs_to_maker_of.iter().filter_map(|work| self.made.get(work)).max().copied()
    }
}

pub fn weigh(effect: &GitEffect, chain: &Chain, shared: &Shared) -> Verdict {
    let Some(link) = chain.links.iter().rev().find(|link| link.terms.guard_history()) else {
        return Verdict::Pass;
    };
    let rule = "This task may drop or rewrite only the commits, branches, stashes and worktrees that it made";
    match effect {
        GitEffect::Moves(_) => Verdict::Pass,
        GitEffect::Discard { by, losses, instead } => {
            let with_claim =
                |claim| losses.iter().filter(|loss| shared.claim_to(loss) == claim).collect::<Vec<_>>();
            let others = with_claim(None);
            if !others.is_empty() {
                let detail = format!(
                    "`{by}` would drop or rewrite {}, which this agent did not make.",
                    named(&others)
                );
                return Verdict::Deny(Denial::new(Code::History, detail).rule(rule, link).advice(*instead));
            }
            let unsure = with_claim(Some(Evidence::Inferred));
            if unsure.is_empty() {
                return Verdict::Pass;
            }
            let detail = format!(
                "`{by}` would drop or rewrite {}, which appeared while this agent ran a command and may be someone else's.",
                named(&unsure)
            );
            Verdict::Ask(Denial::new(Code::History, detail).rule(rule, link).advice(""))
        }
        GitEffect::Switch { by, checkout } => {
            let there: Vec<_> = shared.beside.iter().filter(|other| other.checkout == *checkout).collect();
            if there.is_empty() {
                return Verdict::Pass;
            }
            let names = listed(there.iter().map(|other| plain(&other.name)));
            let detail =
                format!("`{by}` would switch the branch under {names}, still running in this checkout.");
            let denial = Denial::new(Code::History, detail)
                .rule("This task may not move others off their branch", link);
            Verdict::Deny(
                denial.advice("Stay on this branch. If the task needs another, say so in your report."),
            )
        }
    }
}

fn named(losses: &[&Loss]) -> String {
    let mut labels: Vec<String> = losses.iter().take(NAMED).map(|loss| plain(&loss.label).into()).collect();
    if losses.len() > NAMED {
        labels.push(count(losses.len() - NAMED, "other"));
    }
    listed(labels)
}
