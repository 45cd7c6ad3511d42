//! Judges a call by `tools` and `deny_tools`.

use super::verdict::listed;
use super::{Code, Denial, shown};
use crate::contract::{Chain, Link, Reach, ToolRule};
use crate::effect::{Action, Effect, Role, Target};
use crate::text::clip;

pub fn check(action: &Action, chain: &Chain) -> Result<(), Denial> {
    for link in &chain.links {
        let refuse = |what: String| Denial::new(Code::ForbidTool, format!("{what} is not allowed."));
        let by_name = link.terms.forbid_any.0.iter().map(|entry| ToolRule(entry.clone()));
        // An entry such as `**` or `*.env` is about paths, whatever names it could match.
        let by_name: Vec<_> = by_name.filter(|rule| rule.fault().is_none() && rule.0 != "**").collect();
        for rule in link.terms.deny_tools.iter().chain(&by_name) {
            if let Some(what) = denied_by(rule, action, link, chain) {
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

/// The part of the call that `rule` matches. A path rule holds for every tool that touches the path.
pub fn denied_by(rule: &ToolRule, action: &Action, link: &Link, chain: &Chain) -> Option<String> {
    if rule.paths().is_some() {
        let touched =
            targets(action, rule.is_for_edits()).find(|target| covers(rule, target, link, chain))?;
        return Some(format!("{} on {}", action.tool, shown(touched, chain)));
    }
    match rule.specifier() {
        _ if !rule.is_for(&action.tool) => None,
        None => Some(action.tool.clone()),
        Some(_) if action.role == Role::Shell => action
            .commands()
            .find(|command| rule.matches_command(command))
            .map(|command| quoted(&command.text)),
        Some(_) => action
            .subject
            .as_ref()
            .filter(|subject| rule.matches_subject(subject))
            .map(|_| with_subject(action)),
    }
}

/// The part of the call that none of `rules` matches.
fn not_allowed_by(rules: &[ToolRule], action: &Action, link: &Link, chain: &Chain) -> Option<String> {
    let rules: Vec<_> = rules.iter().filter(|rule| rule.is_for(&action.tool)).collect();
    let Some(first) = rules.first() else { return Some(action.tool.clone()) };
    if rules.iter().any(|rule| rule.specifier().is_none()) {
        None
    } else if action.role == Role::Shell {
        let mut commands = action.commands().peekable();
        if commands.peek().is_none() {
            return action.unknown().map(quoted);
        }
        let unmatched = commands
            .find(|command| command.needs_rule && !rules.iter().any(|rule| rule.matches_command(command)));
        unmatched.map(|command| quoted(&command.text))
    } else if first.paths().is_some() {
        let mut touched = targets(action, first.is_for_edits());
        let outside = touched
            .find(|target| target.foreign || !rules.iter().any(|rule| covers(rule, target, link, chain)));
        outside.map(|target| format!("{} on {}", action.tool, shown(target, chain)))
    } else {
        let matched = action
            .subject
            .as_ref()
            .is_some_and(|subject| rules.iter().any(|rule| rule.matches_subject(subject)));
        (!matched).then(|| with_subject(action))
    }
}

fn targets(action: &Action, written: bool) -> impl Iterator<Item = &Target> {
    action.effects.iter().filter_map(move |effect| match effect {
        Effect::Write(target) if written => Some(target),
        Effect::Read(target) | Effect::Search(target) if !written => Some(target),
        _ => None,
    })
}

fn covers(rule: &ToolRule, target: &Target, link: &Link, chain: &Chain) -> bool {
    let anchor = chain.anchor(link);
    rule.paths().is_some_and(|paths| {
        paths.deciding(Some(&target.placed), &target.real, anchor, Reach::Forbid).is_some()
    })
}

fn quoted(command: &str) -> String {
    format!("`{}`", clip(command, 120))
}

fn with_subject(action: &Action) -> String {
    format!("{}({})", action.tool, clip(action.subject.as_deref().unwrap_or_default(), 120))
}
