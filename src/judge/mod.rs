//! Turns effects and a verified chain into a decision. It does no I/O.

mod budget;
mod duties;
mod paths;
mod texts;
mod tools;
mod verdict;

pub use budget::{Spent, counted_files, exhausted};
pub use duties::{Done, Satisfied, check_answer, satisfied_rules, unmet};
#[cfg(target_os = "linux")]
pub use paths::judge_make_dir;
pub use paths::{judge_read, judge_write, shown};
pub use texts::TextRules;
pub use verdict::{Code, Decision, Denial, Verdict};

use crate::contract::{Chain, Holder, Mode, Opaque};
use crate::effect::{Action, Effect, Role};
use crate::text::clip;

/// Judges one call. A link that only observes is heard when no other objects.
pub fn judge(action: &Action, chain: &Chain, spent: &Spent) -> Decision {
    let verdict = weigh(action, &chain.enforced(), spent);
    if verdict == Verdict::Pass && chain.observes() {
        return Decision { verdict: weigh(action, chain, spent), mode: Mode::Observe };
    }
    Decision { verdict, mode: Mode::Enforce }
}

fn weigh(action: &Action, chain: &Chain, spent: &Spent) -> Verdict {
    if let Err(denial) = check(action, chain, spent) {
        return Verdict::Deny(denial);
    }
    opaque(action, chain)
}

/// Of several faults, the first of revocation, budget, tool, effects and text is given.
fn check(action: &Action, chain: &Chain, spent: &Spent) -> Result<(), Denial> {
    if action.role == Role::Report {
        return texts::check(action, chain);
    }
    if let Some(denial) = exhausted(chain, spent) {
        return Err(denial);
    }
    if !chain.restricts() {
        return Ok(());
    }
    tools::check(action, chain)?;
    for effect in &action.effects {
        check_effect(effect, action, chain)?;
    }
    texts::check(action, chain)?;
    budget::check_files(action, chain, spent)
}

fn check_effect(effect: &Effect, action: &Action, chain: &Chain) -> Result<(), Denial> {
    let tool = &action.tool;
    let is_subagent = chain.holder == Holder::Subagent;
    match effect {
        Effect::Read(target) => judge_read(target, tool, chain),
        Effect::Search(target) => paths::judge_search(target, tool, chain),
        Effect::Write(target) => judge_write(target, tool, chain),
        Effect::MakeDir(target) => paths::judge_make_dir(target, tool, chain),
        Effect::Repository(command) => check_repository(command, chain),
        Effect::Manage(command) if is_subagent => Err(Denial::new(
            Code::Protected,
            format!("`{command}` changes sdc's state or installation, which only the main agent may do."),
        )),
        Effect::RevertBreaches(agent) if is_subagent && !action.is_made_by(agent) => {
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

fn check_repository(command: &str, chain: &Chain) -> Result<(), Denial> {
    let Some(link) = chain.links.iter().find(|link| link.terms.are_read_only()) else { return Ok(()) };
    let denial = Denial::new(Code::OutOfScopeWrite, format!("`{command}` would change the repository."));
    Err(denial.rule("This task may write nothing", link))
}

/// What the strictest link gives a call with unknown effects.
fn opaque(action: &Action, chain: &Chain) -> Verdict {
    let Some(what) = action.unknown() else { return Verdict::Pass };
    let link_with = |setting| chain.links.iter().find(|link| link.terms.opaque == setting);
    let detail = format!("the effects of `{}` cannot be told from its text.", clip(what, 80));
    let denial = Denial::new(Code::Opaque, detail);
    if let Some(link) = link_with(Opaque::Deny) {
        let advice =
            "Use the file tools or plain commands. If the task needs this one, say so in your report.";
        return Verdict::Deny(
            denial.rule("This task may run only commands whose effects show", link).advice(advice),
        );
    }
    if let Some(link) = link_with(Opaque::Ask) {
        return Verdict::Ask(denial.rule("Such a command needs the user's consent", link).advice(""));
    }
    Verdict::Pass
}
