//! Terms that the host cannot enforce in full. They stay in the contract, and whoever binds them is told.

use super::Engine;
use crate::contract::{Link, OutOfScope, Ruling, Terms};
use crate::judge::{Decision, Verdict};
use crate::text::plain;

impl Engine<'_> {
    /// A line for each way in which the host falls short of `links`.
    pub(super) fn gaps<'l>(&self, links: impl IntoIterator<Item = &'l Link>) -> Vec<String> {
        let abilities = self.host.abilities();
        let mut lines = Vec::new();
        for Link { terms, .. } in links {
            let mut gaps = self.host.gaps(terms);
            if !abilities.asks {
                gaps.extend(
                    asking_keys(terms).map(|key| format!("`{key}` denies, since no hook can ask the user")),
                );
            }
            for gap in gaps {
                let line = format!("sdc: in {}, {}.", abilities.name, plain(&gap));
                if !lines.contains(&line) {
                    lines.push(line);
                }
            }
        }
        lines
    }

    /// In a host that cannot ask, what would be put to the user is denied.
    pub(super) fn as_the_host_can(&self, decision: Decision) -> Decision {
        let abilities = self.host.abilities();
        match decision.verdict {
            Verdict::Ask(denial) if !abilities.asks => {
                let advice = format!(
                    "This needs the user's consent, which sdc cannot ask for in {}. Do not work around it: say what you need.",
                    abilities.name
                );
                Decision { verdict: Verdict::Deny(denial.advice(advice)), ..decision }
            }
            _ => decision,
        }
    }
}

fn asking_keys(terms: &Terms) -> impl Iterator<Item = &'static str> {
    let keys = [
        ("opaque", terms.opaque == Ruling::Ask),
        ("remote", terms.remote == Some(Ruling::Ask)),
        ("out_of_scope", terms.out_of_scope == Some(OutOfScope::Ask)),
    ];
    keys.into_iter().filter(|(_, asks)| *asks).map(|(key, _)| key)
}
