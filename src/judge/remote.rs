//! Judges what reaches beyond the call: changes off this machine, and prompts that run without the contract.

use super::{Code, Denial, Verdict};
use crate::contract::{Chain, Holder, Ruling};
use crate::text::{clip, plain};

/// What the strictest link gives a change off this machine.
pub fn weigh(what: &str, chain: &Chain) -> Verdict {
    let link_with = |ruling| chain.links.iter().rev().find(|link| link.terms.remote == Some(ruling));
    let detail = format!("`{}` would change something off this machine.", plain(&clip(what, 120)));
    let denial = Denial::new(Code::Remote, detail);
    if let Some(link) = link_with(Ruling::Deny) {
        return Verdict::Deny(denial.rule("This task may change things only on this machine", link));
    }
    match link_with(Ruling::Ask) {
        Some(link) => Verdict::Ask(denial.rule("Such a call needs the user's consent", link).advice("")),
        None => Verdict::Pass,
    }
}

/// A prompt that is scheduled, or run elsewhere, is not held to the subagent's terms. The main
/// agent's scheduled prompts come back to it, under the same terms.
pub fn weigh_escape(what: &str, tool: &str, chain: &Chain) -> Verdict {
    if chain.holder == Holder::Main {
        return Verdict::Pass;
    }
    let mut restricting = chain.links.iter().rev().filter(|link| link.terms.restrict());
    let names_tool = |rules: &Vec<crate::contract::ToolRule>| rules.iter().any(|rule| rule.tool() == tool);
    match restricting.find(|link| !link.terms.tools.as_ref().is_some_and(names_tool)) {
        Some(link) => {
            let denial = Denial::new(
                Code::ForbidTool,
                format!("{tool} would {what}, where this contract does not hold."),
            );
            Verdict::Deny(denial.rule("A subagent may do that only if `tools` names the tool", link))
        }
        None => Verdict::Pass,
    }
}
