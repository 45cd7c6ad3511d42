//! Turns effects and a verified chain into a decision. It does no I/O.

mod budget;
mod duties;
mod guard;
mod history;
mod paths;
mod remote;
mod texts;
mod tools;
mod verdict;

pub use budget::{Spent, counted_files, exhausted};
pub use duties::{Done, Satisfied, check_answer, is_asked_for, satisfied_rules, unmet};
pub use history::{Evidence, Neighbour, Shared};
#[cfg(target_os = "linux")]
pub use paths::judge_make_dir;
pub use paths::{Access, judge_read, judge_write, shown, weigh as weigh_access};
pub use texts::TextRules;
pub use verdict::{Code, Decision, Denial, Verdict};

use crate::contract::{Chain, Holder, Link, Mode, Opaque};
use crate::effect::{Action, Effect, Role};
use crate::text::clip;

/// Things that one question to the user names. The rest are counted.
const ASKED: usize = 20;

/// Judges one call. A link that only observes is heard when no other objects.
pub fn judge(action: &Action, chain: &Chain, spent: &Spent) -> Decision {
    let verdict = weigh(action, &chain.enforced(), spent);
    if verdict == Verdict::Pass && chain.observes() {
        return Decision { verdict: weigh(action, chain, spent), mode: Mode::Observe };
    }
    Decision { verdict, mode: Mode::Enforce }
}

/// Of several faults, the first of revocation, budget, tool, effects and text is given. Any refusal
/// goes before any question.
fn weigh(action: &Action, chain: &Chain, spent: &Spent) -> Verdict {
    match questions(action, chain, spent) {
        Ok(questions) => as_one_question(questions),
        Err(denial) => Verdict::Deny(denial),
    }
}

/// What the user must agree to, or why the call is refused.
fn questions(action: &Action, chain: &Chain, spent: &Spent) -> Result<Vec<Denial>, Denial> {
    let mut questions = Vec::new();
    if action.role == Role::Report {
        texts::check(action, chain)?;
        return Ok(questions);
    }
    if let Some(denial) = exhausted(chain, spent) {
        return Err(denial);
    }
    if chain.holder == Holder::Subagent && action.effects.contains(&Effect::Grant) {
        return Err(Denial::new(
            Code::Protected,
            "`sdc grant` widens an agent's terms, which no subagent may do.",
        ));
    }
    if !chain.restricts() {
        return Ok(questions);
    }
    tools::check(action, chain)?;
    let mut hear = |verdict| {
        match verdict {
            Verdict::Pass => {}
            Verdict::Ask(question) => questions.push(question),
            Verdict::Deny(denial) => return Err(denial),
        }
        Ok(())
    };
    for effect in &action.effects {
        hear(weigh_effect(effect, action, chain, spent))?;
    }
    texts::check(action, chain)?;
    budget::check_files(action, chain, spent)?;
    hear(opaque(action, chain))?;
    Ok(questions)
}

/// The user agrees to the whole call, so the question names all that it is about.
fn as_one_question(questions: Vec<Denial>) -> Verdict {
    let mut questions = questions.into_iter();
    let Some(mut first) = questions.next() else { return Verdict::Pass };
    let mut details = vec![first.detail];
    for question in questions {
        if !details.contains(&question.detail) {
            details.push(question.detail);
        }
    }
    if details.len() > ASKED {
        let more = details.drain(ASKED..).count();
        details.push(format!("And {more} more."));
    }
    first.detail = details.join(" ");
    Verdict::Ask(first)
}

fn weigh_effect(effect: &Effect, action: &Action, chain: &Chain, spent: &Spent) -> Verdict {
    let tool = &action.tool;
    let is_subagent = chain.holder == Holder::Subagent;
    match effect {
        Effect::Read(target) => paths::weigh(Access::Read, target, tool, chain),
        Effect::Search(target) => paths::weigh(Access::Search, target, tool, chain),
        Effect::Write(target) => paths::weigh(Access::Write, target, tool, chain),
        Effect::MakeDir(target) => paths::weigh(Access::MakeDir, target, tool, chain),
        Effect::Repository(command) => weigh_repository(command, chain),
        Effect::Git(effect) => match &spent.shared {
            Some(shared) => history::weigh(effect, chain, shared),
            None => Verdict::Pass,
        },
        Effect::Remote(what) => remote::weigh(what, chain),
        Effect::Escape(how) => remote::weigh_escape(how, tool, chain),
        Effect::Manage(command) if is_subagent => Verdict::Deny(Denial::new(
            Code::Protected,
            format!("`{command}` changes sdc's state or installation, which only the main agent may do."),
        )),
        Effect::RevertBreaches(agent) if is_subagent && !action.is_made_by(agent) => {
            Verdict::Deny(Denial::new(Code::Protected, "a subagent may revert only its own breaches."))
        }
        Effect::TooLarge(reason) => {
            let denial = Denial::new(Code::Opaque, format!("this call cannot be checked: {reason}."));
            Verdict::Deny(denial.advice("Split it into smaller calls."))
        }
        _ => Verdict::Pass,
    }
}

fn weigh_repository(command: &str, chain: &Chain) -> Verdict {
    let is_agreed = |link: &Link| link.consent.as_ref().is_some_and(|consent| consent.repository);
    let mut read_only = chain.links.iter().filter(|link| link.terms.are_read_only() && !is_agreed(link));
    let denial = Denial::new(Code::OutOfScopeWrite, format!("`{command}` would change the repository."));
    let rule = "This task may write nothing";
    if let Some(link) = read_only.clone().find(|link| !link.terms.ask_outside_scope()) {
        return Verdict::Deny(denial.rule(rule, link));
    }
    match read_only.next() {
        Some(link) => Verdict::Ask(denial.rule(rule, link).advice("")),
        None => Verdict::Pass,
    }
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
