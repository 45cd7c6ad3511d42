//! Judges a read or a write of one path: by class, then `forbid`, then scope.

use super::verdict::listed;
use super::{Code, Denial};
use crate::contract::{Chain, Link, Patterns, Reach, Terms};
use crate::effect::{Class, Guard, Target};
use crate::text;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

/// What stands against an access. Words are put to it only if it is reported.
enum Obstacle<'a> {
    Protected,
    Forbidden(&'a Link, &'a str),
    OutOfScope(&'a Link),
}

pub fn judge_read(target: &Target, tool: &str, chain: &Chain) -> Result<(), Denial> {
    judge_access(Access::Read, false, target, tool, chain)
}

pub fn judge_write(target: &Target, tool: &str, chain: &Chain) -> Result<(), Denial> {
    judge_access(Access::Write, false, target, tool, chain)
}

pub fn judge_search(target: &Target, tool: &str, chain: &Chain) -> Result<(), Denial> {
    judge_access(Access::Read, true, target, tool, chain)
}

pub fn judge_make_dir(target: &Target, tool: &str, chain: &Chain) -> Result<(), Denial> {
    judge_access(Access::Write, true, target, tool, chain)
}

/// With `on_the_way`, a folder that leads to the scope is in it.
fn judge_access(
    access: Access,
    on_the_way: bool,
    target: &Target,
    tool: &str,
    chain: &Chain,
) -> Result<(), Denial> {
    obstacle(access, on_the_way, target, chain)
        .map_or(Ok(()), |found| Err(explain(&found, access, target, tool, chain)))
}

fn obstacle<'a>(access: Access, on_the_way: bool, target: &Target, chain: &'a Chain) -> Option<Obstacle<'a>> {
    match (target.class, access) {
        _ if !chain.restricts() => return None,
        (Class::Key, _) | (Class::Protected | Class::Plugin, Access::Write) => {
            return Some(Obstacle::Protected);
        }
        _ => {}
    }
    if let Some((link, pattern)) = forbidding(target, chain) {
        return Some(Obstacle::Forbidden(link, pattern));
    }
    match (target.class, access) {
        (Class::Scratch | Class::BuildOutput | Class::Ignored, _)
        | (Class::Skill | Class::Plugin, Access::Read) => None,
        _ => chain
            .links
            .iter()
            .rev()
            .find(|link| !in_scope(access, on_the_way, target, link, chain))
            .map(Obstacle::OutOfScope),
    }
}

fn forbidding<'a>(target: &Target, chain: &'a Chain) -> Option<(&'a Link, &'a str)> {
    let as_written = (target.written != target.placed).then_some((&target.written, &target.written));
    let lists =
        chain.links.iter().flat_map(|link| [(link, &link.terms.forbid), (link, &link.terms.forbid_any)]);
    lists.filter(|(_, list)| !list.is_empty()).find_map(|(link, list)| {
        std::iter::once((&target.placed, &target.real)).chain(as_written).find_map(|(placed, real)| {
            let pattern = list.deciding(Some(placed), real, chain.anchor(link), Reach::Forbid)?;
            (!pattern.starts_with('!')).then_some((link, pattern))
        })
    })
}

/// The lists that grant an access, or `None` if it is unconstrained.
fn granting(access: Access, terms: &Terms) -> Option<impl Iterator<Item = &Patterns>> {
    match access {
        Access::Read => Some(std::iter::once(terms.read.as_ref()?).chain(terms.write.as_ref())),
        Access::Write => Some(std::iter::once(terms.write.as_ref()?).chain(None)),
    }
}

fn in_scope(access: Access, on_the_way: bool, target: &Target, link: &Link, chain: &Chain) -> bool {
    let Some(mut lists) = granting(access, &link.terms) else { return true };
    let (anchor, placed) = (chain.anchor(link), (!target.foreign).then_some(&*target.placed));
    lists.any(|list| {
        list.deciding(placed, &target.real, anchor, Reach::Scope)
            .is_some_and(|pattern| !pattern.starts_with('!'))
            || (on_the_way && placed.is_some_and(|folder| list.lead_through(folder, anchor)))
    })
}

/// The path as the agent knows it: relative to its project, if it is in there.
pub fn shown(target: &Target, chain: &Chain) -> String {
    let relative = target.placed.strip_prefix(&chain.project).ok().filter(|_| !target.foreign);
    let path = relative.unwrap_or(&target.real).to_string_lossy();
    if path.is_empty() { ".".into() } else { text::plain(&text::clip(&path, 300)).into() }
}

fn explain(obstacle: &Obstacle, access: Access, target: &Target, tool: &str, chain: &Chain) -> Denial {
    let who = target.by.as_ref().map_or_else(|| tool.into(), |by| format!("`{}`", text::clip(by, 80)));
    let (would, verb) = if access == Access::Read { ("read", "read") } else { ("change", "write") };
    let mut what = format!("{who} would {would} {}", shown(target, chain));
    if target.written != target.placed {
        let written = target.written.strip_prefix(&chain.project).unwrap_or(&target.written);
        what += &format!(" (by way of {})", text::plain(&written.to_string_lossy()));
    }
    let denial = match obstacle {
        Obstacle::Protected if target.class == Class::Key => {
            Denial::new(Code::Protected, format!("{what}, which is sdc's key."))
        }
        Obstacle::Protected => Denial::new(
            Code::Protected,
            format!(
                "{what}. An agent under a contract may not change sdc, Claude Code's settings, or git's hooks or config."
            ),
        ),
        Obstacle::Forbidden(link, pattern) => Denial::new(Code::ForbidArg, format!("{what}."))
            .rule(format_args!("Paths that match {pattern} are forbidden"), link),
        Obstacle::OutOfScope(link) => {
            let code = if access == Access::Read { Code::OutOfScopeRead } else { Code::OutOfScopeWrite };
            let place = if target.foreign { ", which is outside this agent's own checkout" } else { "" };
            let patterns = granting(access, &link.terms).into_iter().flatten().flat_map(|list| &list.0);
            let (except, only): (Vec<_>, Vec<_>) = patterns.partition(|pattern| pattern.starts_with('!'));
            let scope = match (only.is_empty(), except.is_empty()) {
                (true, _) => "nothing".into(),
                (false, true) => format!("only {}", listed(only)),
                (false, false) => {
                    format!("only {}, except {}", listed(only), listed(except.iter().map(|p| &p[1..])))
                }
            };
            Denial::new(code, format!("{what}{place}."))
                .rule(format_args!("This task may {verb} {scope}"), link)
        }
    };
    let usual = "Do not work around this. If the task needs that file, say so in your report.";
    denial.advice(target.hint.as_deref().unwrap_or(usual))
}

impl Guard for Chain {
    fn is_restricted(&self) -> bool {
        self.restricts()
    }

    fn limits_reads(&self) -> bool {
        self.any(|terms| terms.read.is_some() || terms.forbid_paths())
    }

    fn limits_writes(&self) -> bool {
        self.any(|terms| terms.write.is_some() || terms.forbid_paths())
    }

    fn limits_text(&self) -> bool {
        self.any(|terms| terms.text_rules().next().is_some())
    }

    fn forbids(&self, target: &Target) -> bool {
        (target.class == Class::Key && self.restricts()) || forbidding(target, self).is_some()
    }

    fn may_read(&self, target: &Target) -> bool {
        obstacle(Access::Read, false, target, self).is_none()
    }

    fn may_write(&self, target: &Target) -> bool {
        obstacle(Access::Write, false, target, self).is_none()
    }
}
