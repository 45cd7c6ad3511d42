//! Judges a call by `tools` and `deny_tools`.

use super::verdict::listed;
use super::{Code, Denial, shown};
use crate::contract::{Chain, Link, Patterns, Reach, ToolRule};
use crate::effect::{Action, Command, Effect, Role, Target};
use crate::text::clip;

pub fn check(action: &Action, chain: &Chain) -> Result<(), Denial> {
    let refuse = |what: String| Denial::new(Code::ForbidTool, format!("{what} is not allowed."));
    for link in &chain.links {
        for rule in &link.terms.deny_tools {
            if let Some(what) = denied_by(rule, action, link, chain) {
                return Err(refuse(what).rule(format_args!("{rule} is denied"), link));
            }
        }
        for rule in &forbidden_tools(link) {
            if let Some(what) = matched_by(rule, action, link, chain) {
                return Err(refuse(what).rule(format_args!("{rule} is denied"), link));
            }
        }
        if let Some(rules) = &link.terms.tools
            && let Some(what) = not_allowed_by(rules, action, link, chain)
        {
            let allowed = if rules.is_empty() { "no tool".into() } else { format!("only {}", listed(rules)) };
            return Err(refuse(what).rule(format_args!("This task may use {allowed}"), link));
        }
    }
    Ok(())
}

/// The entries of a signed file's `scope.forbid` that read as rules. `**` is about paths alone.
fn forbidden_tools(link: &Link) -> Vec<ToolRule> {
    let rules = link.terms.forbid_any.0.iter().map(|entry| ToolRule(entry.clone()));
    rules.filter(|rule| rule.form_fault().is_none() && rule.0 != "**").collect()
}

/// The part of the call that a deny rule matches, in any spelling.
fn denied_by(rule: &ToolRule, action: &Action, link: &Link, chain: &Chain) -> Option<String> {
    if let Some((name, _)) = rule.parameter()
        && rule.is_for(&action.tool)
        && let Some(value) = action.parameters.get(name)
        && rule.matches_parameter(value)
    {
        return Some(format!("{} with {name} {}", action.tool, clip(value, 80)));
    }
    // On what is read and written, a rule about paths is tested along with the other terms.
    if let Some(paths) = rule.denied_paths() {
        let listed = action
            .listed
            .iter()
            .find(|target| !rule.is_for_edits() && covers(&paths, target, link, chain))?;
        return Some(on_path(action, listed, chain));
    }
    if action.role == Role::Shell && rule.is_about_commands() {
        if rule.specifier().is_none() {
            return Some(action.tool.clone());
        }
        let commands: Vec<&Command> = action.commands().collect();
        let spelt: Vec<&Command> = action.spelt.iter().collect();
        if let Some(command) = rule.denies_one_of(&commands).or_else(|| rule.denies_one_of(&spelt)) {
            return Some(quoted(&command.text));
        }
        return action.subject.as_deref().filter(|line| rule.denies_line(line)).map(quoted);
    }
    matched_by(rule, action, link, chain)
}

/// The part of the call that `rule` matches as it is spelt.
pub fn matched_by(rule: &ToolRule, action: &Action, link: &Link, chain: &Chain) -> Option<String> {
    if !rule.is_for(&action.tool) {
        return None;
    }
    if let Some(paths) = rule.paths() {
        let touched =
            targets_for(rule, action).into_iter().find(|target| covers(&paths, target, link, chain))?;
        return Some(on_path(action, touched, chain));
    }
    if rule.specifier().is_none() {
        return Some(action.tool.clone());
    }
    if action.role == Role::Shell {
        let command = action.commands().find(|command| rule.matches_command(command))?;
        return Some(quoted(&command.text));
    }
    let subject = action.subject.as_deref()?;
    rule.matches_subject(subject).then(|| with_subject(action))
}

/// The part of the call that none of `rules` matches.
fn not_allowed_by(rules: &[ToolRule], action: &Action, link: &Link, chain: &Chain) -> Option<String> {
    let rules: Vec<_> = rules.iter().filter(|rule| rule.is_for(&action.tool)).collect();
    let Some(first) = rules.first() else { return Some(action.tool.clone()) };
    if rules.iter().any(|rule| rule.specifier().is_none()) {
        return None;
    }
    if action.role == Role::Shell {
        if action.commands().next().is_none() {
            return action.unknown().map(quoted);
        }
        let is_allowed = |command: &&Command| {
            !command.needs_rule || rules.iter().any(|rule| rule.matches_command(command))
        };
        return action.commands().find(|command| !is_allowed(command)).map(|command| quoted(&command.text));
    }
    if first.paths().is_some() {
        let allowed: Vec<Patterns> = rules.iter().filter_map(|rule| rule.paths()).collect();
        let is_allowed = |target: &Target| {
            !target.foreign && allowed.iter().any(|paths| covers(paths, target, link, chain))
        };
        let outside = targets_for(first, action).into_iter().find(|target| !is_allowed(target))?;
        return Some(on_path(action, outside, chain));
    }
    let subject = action.subject.as_deref();
    let is_allowed = subject.is_some_and(|subject| rules.iter().any(|rule| rule.matches_subject(subject)));
    (!is_allowed).then(|| with_subject(action))
}

fn targets_for<'a>(rule: &ToolRule, action: &'a Action) -> Vec<&'a Target> {
    if rule.is_for_edits() { written(action).collect() } else { read(action).collect() }
}

fn read(action: &Action) -> impl Iterator<Item = &Target> {
    action.effects.iter().filter_map(|effect| match effect {
        Effect::Read(target) | Effect::Search(target) => Some(target),
        _ => None,
    })
}

fn written(action: &Action) -> impl Iterator<Item = &Target> {
    action.effects.iter().filter_map(|effect| match effect {
        Effect::Write(target) => Some(target),
        _ => None,
    })
}

fn covers(paths: &Patterns, target: &Target, link: &Link, chain: &Chain) -> bool {
    paths.deciding(Some(&target.placed), &target.real, chain.anchor(link), Reach::Forbid).is_some()
}

fn on_path(action: &Action, target: &Target, chain: &Chain) -> String {
    format!("{} on {}", action.tool, shown(target, chain))
}

fn quoted(command: &str) -> String {
    format!("`{}`", clip(command, 120))
}

fn with_subject(action: &Action) -> String {
    format!("{}({})", action.tool, clip(action.subject.as_deref().unwrap_or_default(), 120))
}
