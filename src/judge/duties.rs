//! What is due when an agent ends: `output`, `must_write` and `must_run`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Code, Denial, tools};
use crate::contract::{Chain, Link, Patterns, Reach, ToolRule, is_shell_tool};
use crate::effect::{Action, Class, Effect};

/// What an agent has done towards its duties.
#[derive(Clone, Debug, Default)]
pub struct Done {
    /// The files that it wrote, placed in the project's checkout.
    pub written: BTreeSet<PathBuf>,
    /// The `must_run` rules that a call has met since the last write.
    pub ran: BTreeSet<String>,
}

/// The warnings about a final answer, or why it has the wrong shape.
pub fn check_answer(answer: &str, chain: &Chain) -> Result<Vec<String>, Denial> {
    let mut warnings = Vec::new();
    for (link, schema) in chain.links.iter().filter_map(|link| Some((link, link.terms.output.as_ref()?))) {
        warnings.extend(schema.check_answer(answer).map_err(|fault| {
            Denial::new(Code::OutputSchemaMismatch, format!("{fault}."))
                .rule(format_args!("The answer must be JSON of the shape {}", schema.0), link)
        })?);
    }
    Ok(warnings)
}

/// Each `must_write` and `must_run` entry that is still open.
pub fn unmet(done: &Done, chain: &Chain) -> Vec<Denial> {
    let mut open = Vec::new();
    for link in &chain.links {
        for pattern in &link.terms.must_write {
            let list = Patterns(vec![pattern.clone()]);
            if !done
                .written
                .iter()
                .any(|path| list.matching(path, chain.anchor(link), Reach::Scope).is_some())
            {
                let denial = Denial::new(Code::Unmet, format!("no file that matches {pattern} was written."));
                open.push(denial.rule("This task must write one", link));
            }
        }
        for rule in link.terms.must_run.iter().filter(|rule| !done.ran.contains(&rule.0)) {
            let denial = Denial::new(Code::Unmet, format!("{rule} has not succeeded since the last write."));
            open.push(denial.rule(
                "It must run in the foreground, with no pipe or `;` after it to hide its status",
                link,
            ));
        }
    }
    open
}

/// The `must_run` rules that this call meets if it succeeds.
pub fn satisfied_rules(action: &Action, chain: &Chain) -> Vec<String> {
    let rules = chain.links.iter().flat_map(|link| link.terms.must_run.iter().map(move |rule| (link, rule)));
    rules
        .filter(|(link, rule)| satisfies(rule, action, link, chain))
        .map(|(_, rule)| rule.0.clone())
        .collect()
}

fn satisfies(rule: &ToolRule, action: &Action, link: &Link, chain: &Chain) -> bool {
    if !is_shell_tool(&action.tool) {
        return rule.is_for(&action.tool) && tools::denied_by(rule, action, link, chain).is_some();
    }
    // In `pytest && sed -i …` the tests did not run last. Their own redirect is no later write.
    let later_write = |effect: &&Effect| {
        matches!(effect, Effect::Write(target)
            if target.class == Class::Ordinary && !target.by.as_ref().is_some_and(|by| by.contains('>')))
    };
    let mut last_effects = action.effects.iter().rev().take_while(|effect| !later_write(effect));
    rule.is_for(&action.tool)
        && last_effects.any(
            |effect| matches!(effect, Effect::Run(run) if run.decides_status && rule.matches_command(run)),
        )
}
