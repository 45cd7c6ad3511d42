//! What is due when an agent ends: `output`, `must_write` and `must_run`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Code, Denial, tools};
use crate::contract::{Chain, Link, Patterns, Reach, ToolRule};
use crate::effect::{Action, Class, Effect, Role};

/// What an agent has done towards its duties.
#[derive(Clone, Debug, Default)]
pub struct Done {
    /// The files that it has made or changed, placed in the project's checkout.
    pub written: BTreeSet<PathBuf>,
    /// The `must_run` rules that a call has met since the last write.
    pub ran: BTreeSet<String>,
}

/// The `must_run` rules that a call meets if it succeeds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Satisfied {
    pub rules: Vec<String>,
    /// Rules whose command is followed by an unknown one. They are met only if no file changes.
    pub unless_changed: Vec<String>,
}

/// How a call stands to one `must_run` rule.
enum Meets {
    No,
    Yes,
    UnlessChanged,
}

/// The warnings about a final answer, or why it has the wrong shape.
pub fn check_answer(answer: &str, chain: &Chain) -> Result<Vec<String>, Denial> {
    let mut warnings = Vec::new();
    for link in &chain.links {
        let Some(schema) = &link.terms.output else { continue };
        match schema.check_answer(answer) {
            Ok(found) => warnings.extend(found),
            Err(fault) => {
                let denial = Denial::new(Code::OutputSchemaMismatch, format!("{fault}."));
                return Err(
                    denial.rule(format_args!("The answer must be JSON of the shape {}", schema.0), link)
                );
            }
        }
    }
    Ok(warnings)
}

/// Each `must_write` and `must_run` entry that is still open.
pub fn unmet(done: &Done, chain: &Chain) -> Vec<Denial> {
    let mut open = Vec::new();
    for link in &chain.links {
        for pattern in &link.terms.must_write {
            if !done.written.iter().any(|path| delivers(path, pattern, link, chain)) {
                let denial =
                    Denial::new(Code::Unmet, format!("no file that matches {pattern} is new or changed."));
                open.push(denial.rule("This task must write one", link));
            }
        }
        for rule in link.terms.must_run.iter().filter(|rule| !done.ran.contains(&rule.0)) {
            let denial = Denial::new(Code::Unmet, format!("{rule} has not succeeded since the last write."));
            let how = "Run it in the foreground, alone or joined by `&&`, so that the line fails if it does";
            open.push(denial.rule(how, link));
        }
    }
    open
}

/// Whether writing the file at `placed`, or one beneath it, would meet a `must_write` entry.
pub fn is_asked_for(placed: &Path, chain: &Chain) -> bool {
    chain.links.iter().any(|link| {
        link.terms.must_write.iter().any(|pattern| {
            delivers(placed, pattern, link, chain)
                || Patterns(vec![pattern.into()]).lead_through(placed, chain.anchor(link))
        })
    })
}

fn delivers(placed: &Path, pattern: &str, link: &Link, chain: &Chain) -> bool {
    Patterns(vec![pattern.into()]).matching(placed, chain.anchor(link), Reach::Scope).is_some()
}

pub fn satisfied_rules(action: &Action, chain: &Chain) -> Satisfied {
    let mut satisfied = Satisfied::default();
    for link in &chain.links {
        for rule in &link.terms.must_run {
            match meets(rule, action, link, chain) {
                Meets::No => {}
                Meets::Yes => satisfied.rules.push(rule.0.clone()),
                Meets::UnlessChanged => satisfied.unless_changed.push(rule.0.clone()),
            }
        }
    }
    satisfied
}

fn meets(rule: &ToolRule, action: &Action, link: &Link, chain: &Chain) -> Meets {
    if !rule.is_for(&action.tool) {
        return Meets::No;
    }
    if action.role != Role::Shell {
        let matches = tools::matched_by(rule, action, link, chain).is_some();
        return if matches { Meets::Yes } else { Meets::No };
    }
    // A command's own effects come before its `Run`, so whatever follows that is a later command's.
    let mut so_far = Meets::Yes;
    for effect in action.effects.iter().rev() {
        match effect {
            Effect::Run(command) if command.decides_status && rule.matches_command(command) => return so_far,
            Effect::Write(target) if target.class == Class::Ordinary => return Meets::No,
            Effect::Unknown(_) => so_far = Meets::UnlessChanged,
            _ => {}
        }
    }
    Meets::No
}
