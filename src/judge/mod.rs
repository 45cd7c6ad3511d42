//! Turns effects and a verified chain into a verdict. It does no I/O.

mod budget;
mod duties;
mod paths;
#[cfg(test)]
mod tests;
mod texts;
mod tools;
mod verdict;

pub use budget::{Spent, counted_files};
pub use duties::{Done, check_answer, satisfied_rules, unmet};
#[cfg(target_os = "linux")]
pub use paths::judge_make_dir;
pub use paths::{judge_read, judge_write, shown};
pub use texts::TextRules;
pub use tools::reports_back;
pub use verdict::{Code, Denial, Verdict};

use crate::contract::{Chain, Holder, Opaque};
use crate::effect::{Action, Effect};
use crate::text::clip;

/// Judges one call. Of several faults, the first of budget, tool, effects and text is given.
pub fn judge(action: &Action, chain: &Chain, spent: &Spent) -> Verdict {
    if !chain.restricts() {
        return Verdict::Pass;
    }
    let checked = if reports_back(action) {
        texts::check(action, chain)
    } else {
        budget::check_spent(chain, spent)
            .and_then(|()| tools::check(action, chain))
            .and_then(|()| action.effects.iter().try_for_each(|effect| check_effect(effect, action, chain)))
            .and_then(|()| texts::check(action, chain))
            .and_then(|()| budget::check_files(action, chain, spent))
    };
    checked.map_or_else(Verdict::Deny, |()| opaque(action, chain))
}

fn check_effect(effect: &Effect, action: &Action, chain: &Chain) -> Result<(), Denial> {
    let tool = &action.tool;
    match effect {
        Effect::Read(target) => judge_read(target, tool, chain),
        Effect::Search(target) => paths::judge_search(target, tool, chain),
        Effect::Write(target) => judge_write(target, tool, chain),
        Effect::MakeDir(target) => paths::judge_make_dir(target, tool, chain),
        Effect::Repository(command) => match chain.links.iter().find(|link| link.terms.are_read_only()) {
            Some(link) => {
                Err(Denial::new(Code::OutOfScopeWrite, format!("`{command}` would change the repository."))
                    .rule("This task may write nothing", link))
            }
            None => Ok(()),
        },
        Effect::Manage(command) if chain.holder == Holder::Subagent => Err(Denial::new(
            Code::Protected,
            format!("`{command}` changes sdc's state or installation, which only the main agent may do."),
        )),
        Effect::RevertBreaches(agent) if chain.holder == Holder::Subagent && *agent != action.caller => {
            Err(Denial::new(Code::Protected, "a subagent may revert only its own breaches."))
        }
        Effect::TooLarge(reason) => {
            Err(Denial::new(Code::Opaque, format!("this call cannot be checked: {reason}."))
                .advice("Split it into smaller calls."))
        }
        Effect::Manage(_)
        | Effect::RevertBreaches(_)
        | Effect::Run(_)
        | Effect::Detached
        | Effect::Unknown(_) => Ok(()),
    }
}

/// What the strictest link gives a call with unknown effects.
fn opaque(action: &Action, chain: &Chain) -> Verdict {
    let link_with = |setting| chain.links.iter().find(|link| link.terms.opaque == setting);
    let strictest = link_with(Opaque::Deny).or_else(|| link_with(Opaque::Ask));
    let Some((what, link)) = action.unknown().zip(strictest) else { return Verdict::Pass };
    let denial = Denial::new(
        Code::Opaque,
        format!("the effects of `{}` cannot be told from its text.", clip(what, 80)),
    );
    match link.terms.opaque {
        Opaque::Deny => {
            Verdict::Deny(denial.rule("This task may run only commands whose effects show", link).advice(
                "Use the file tools or plain commands. If the task needs this one, say so in your report.",
            ))
        }
        _ => Verdict::Ask(denial.rule("Such a command needs the user's consent", link).advice("")),
    }
}
