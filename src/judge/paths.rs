//! Judges a read or a write of one path: by class, then `forbid`, then scope.

use std::path::Path;

use super::verdict::listed;
use super::{Code, Denial, Verdict};
use crate::contract::{Chain, Consent, Link, Patterns, Reach, Source, Terms, ToolRule};
use crate::effect::{Class, Reserved, Target};
use crate::text;

/// What a call does with a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Reads in a folder. One that leads to the scope is in it.
    Search,
    Write,
    /// Makes a folder. One that leads to the scope is in it.
    MakeDir,
}

impl Access {
    fn writes(self) -> bool {
        matches!(self, Self::Write | Self::MakeDir)
    }
}

/// What stands against an access. Words are put to it only if it is reported.
pub enum Obstacle<'a> {
    Protected,
    Forbidden(&'a Link, &'a str),
    /// A rule such as `Read(secret/**)` is denied.
    Ruled(&'a Link, &'a ToolRule),
    /// No pattern names a path that must be named.
    Unnamed(&'a Reserved),
    OutOfScope(&'a Link),
    /// Each link whose scope it is outside of leaves that to the user.
    Question(&'a Link),
}

pub fn judge_read(target: &Target, tool: &str, chain: &Chain) -> Result<(), Denial> {
    objection(Access::Read, target, tool, chain)
}

pub fn judge_write(target: &Target, tool: &str, chain: &Chain) -> Result<(), Denial> {
    objection(Access::Write, target, tool, chain)
}

#[cfg(target_os = "linux")]
pub fn judge_make_dir(target: &Target, tool: &str, chain: &Chain) -> Result<(), Denial> {
    objection(Access::MakeDir, target, tool, chain)
}

/// For a caller that has nobody to ask.
fn objection(access: Access, target: &Target, tool: &str, chain: &Chain) -> Result<(), Denial> {
    match obstacle(access, target, chain) {
        Some(found) => Err(explain(&found, access, target, tool, chain)),
        None => Ok(()),
    }
}

pub fn weigh(access: Access, target: &Target, tool: &str, chain: &Chain) -> Verdict {
    let Some(found) = obstacle(access, target, chain) else { return Verdict::Pass };
    let denial = explain(&found, access, target, tool, chain);
    match found {
        Obstacle::Question(_) => Verdict::Ask(denial.advice("")),
        _ => Verdict::Deny(denial),
    }
}

pub fn obstacle<'a>(access: Access, target: &'a Target, chain: &'a Chain) -> Option<Obstacle<'a>> {
    if !chain.restricts() {
        return None;
    }
    let is_protected = matches!(target.class, Class::Protected | Class::Plugin) && access.writes();
    if target.class == Class::Key || is_protected {
        return Some(Obstacle::Protected);
    }
    if let Some((link, pattern)) = forbidding(target, chain) {
        return Some(Obstacle::Forbidden(link, pattern));
    }
    if let Some((link, rule)) = denying_rule(access, target, chain) {
        return Some(Obstacle::Ruled(link, rule));
    }
    // An empty folder gives nobody any rights.
    let reserved = match (access, &target.reserved) {
        (Access::Write, any) | (Access::MakeDir, any @ Some(Reserved::OtherCheckout)) => any.as_ref(),
        _ => None,
    };
    let is_open = match target.class {
        Class::Scratch | Class::BuildOutput | Class::Ignored => reserved.is_none(),
        Class::Skill | Class::Plugin => !access.writes(),
        Class::Key | Class::Protected | Class::Ordinary => false,
    };
    if is_open {
        return None;
    }
    let mut objecting = chain.links.iter().rev().filter(|link| !in_scope(access, target, link, chain));
    if let Some(link) = objecting.clone().find(|link| !link.terms.ask_outside_scope()) {
        return Some(Obstacle::OutOfScope(link));
    }
    match reserved {
        Some(reserved) if !is_named(reserved, target, chain) => Some(Obstacle::Unnamed(reserved)),
        _ => objecting.next().map(Obstacle::Question),
    }
}

pub fn forbidding<'a>(target: &Target, chain: &'a Chain) -> Option<(&'a Link, &'a str)> {
    // A `.env` in a temp folder is a throwaway: only a pattern that starts from a folder reaches it.
    let is_throwaway = |path: &Path| target.class == Class::Scratch && !path.starts_with(&chain.project);
    let mut spellings = vec![(&target.placed, &target.real)];
    if target.written != target.placed {
        spellings.push((&target.written, &target.written));
    }
    for link in &chain.links {
        for list in [&link.terms.forbid, &link.terms.forbid_any].into_iter().filter(|list| !list.is_empty()) {
            for (placed, real) in &spellings {
                let relative_to_root = (!is_throwaway(placed)).then_some(placed.as_path());
                let deciding = list.deciding(relative_to_root, real, chain.anchor(link), Reach::Forbid);
                if let Some(pattern) = deciding.filter(|pattern| !pattern.starts_with('!')) {
                    return Some((link, pattern));
                }
            }
        }
    }
    None
}

/// A deny rule about paths holds for every tool that touches them, and what may not be read may not be written.
fn denying_rule<'a>(access: Access, target: &Target, chain: &'a Chain) -> Option<(&'a Link, &'a ToolRule)> {
    let mut rules =
        chain.links.iter().flat_map(|link| link.terms.deny_tools.iter().map(move |rule| (link, rule)));
    rules.find(|(link, rule)| {
        let Some(paths) = rule.denied_paths() else { return false };
        let covers = |path: &Path| {
            paths.deciding(Some(path), &target.real, chain.anchor(link), Reach::Forbid).is_some()
        };
        (access.writes() || !rule.is_for_edits()) && (covers(&target.placed) || covers(&target.written))
    })
}

/// The lists that grant an access, or `None` if it is unconstrained.
fn granting(access: Access, terms: &Terms) -> Option<impl Iterator<Item = &Patterns>> {
    if access.writes() {
        Some(std::iter::once(terms.write.as_ref()?).chain(None))
    } else {
        Some(std::iter::once(terms.read.as_ref()?).chain(terms.write.as_ref()))
    }
}

/// Where a link's relative patterns are tested. They do not reach into another checkout.
fn in_own_checkout(target: &Target) -> Option<&Path> {
    (!target.foreign).then_some(&target.placed)
}

fn in_scope(access: Access, target: &Target, link: &Link, chain: &Chain) -> bool {
    let Some(mut lists) = granting(access, &link.terms) else { return true };
    if link.consent.as_ref().is_some_and(|consent| is_agreed(access, &target.real, consent)) {
        return true;
    }
    let anchor = chain.anchor(link);
    let placed = in_own_checkout(target);
    let is_folder = matches!(access, Access::Search | Access::MakeDir);
    lists.any(|list| {
        let deciding = list.deciding(placed, &target.real, anchor, Reach::Scope);
        deciding.is_some_and(|pattern| !pattern.starts_with('!'))
            || (is_folder && placed.is_some_and(|folder| list.lead_through(folder, anchor)))
    })
}

fn is_agreed(access: Access, real: &Path, consent: &Consent) -> bool {
    match access {
        Access::Read | Access::Search => consent.lets_read(real),
        Access::Write => consent.lets_write(real),
        Access::MakeDir => consent.lets_make_folder(real),
    }
}

/// Whether a `write` pattern names the path, in a link whose author could write it too.
fn is_named(reserved: &Reserved, target: &Target, chain: &Chain) -> bool {
    let name = match reserved {
        Reserved::Rights { name } => Some(name),
        // Only an absolute pattern reaches it, and that is naming enough.
        Reserved::OtherCheckout => None,
    };
    let names_it = |link: &Link| {
        let patterns = link.terms.write.iter().flat_map(|list| &list.0);
        let mut naming =
            patterns.filter(|pattern| name.is_none_or(|name| Patterns::spells_out(pattern, name)));
        naming.any(|pattern| {
            let alone = Patterns(vec![pattern.clone()]);
            let deciding =
                alone.deciding(in_own_checkout(target), &target.real, chain.anchor(link), Reach::Scope);
            deciding.is_some_and(|pattern| !pattern.starts_with('!'))
        })
    };
    // A restricted agent cannot open for its child what is closed to itself.
    let has_restricted_parent = chain.links.iter().any(|link| link.inherited && link.terms.restrict());
    let is_delegated = |link: &Link| matches!(link.source, Source::Task | Source::Used);
    let is_by_restricted = |link: &Link| is_delegated(link) && !link.inherited && has_restricted_parent;
    // Of the blocks that were handed down, only the first was written by an agent under no contract.
    let mut handed_down = chain.links.iter().filter(|link| link.inherited && is_delegated(link));
    let mut others =
        chain.links.iter().filter(|link| !(is_by_restricted(link) || link.inherited && is_delegated(link)));
    others.any(names_it) || handed_down.find(|link| link.terms.restrict()).is_some_and(names_it)
}

/// The path as the agent knows it: relative to its project, if it is in there.
pub fn shown(target: &Target, chain: &Chain) -> String {
    let relative = in_own_checkout(target).and_then(|placed| placed.strip_prefix(&chain.project).ok());
    let path = relative.unwrap_or(&target.real).to_string_lossy();
    if path.is_empty() { ".".into() } else { text::plain(&text::clip(&path, 300)).into() }
}

fn explain(obstacle: &Obstacle, access: Access, target: &Target, tool: &str, chain: &Chain) -> Denial {
    let who = target.by.as_ref().map_or_else(|| tool.into(), |by| format!("`{}`", text::clip(by, 80)));
    let would = if access.writes() { "change" } else { "read" };
    let mut what = format!("{who} would {would} {}", shown(target, chain));
    if target.written != target.placed {
        let written = target.written.strip_prefix(&chain.project).unwrap_or(&target.written);
        what += &format!(" (by way of {})", text::plain(&written.to_string_lossy()));
    }
    let denial = match obstacle {
        Obstacle::Protected if target.class == Class::Key => {
            Denial::new(Code::Protected, format!("{what}, which is sdc's key."))
        }
        Obstacle::Protected => {
            let why = "An agent under a contract may not change sdc, its host's settings, or git's hooks or config.";
            Denial::new(Code::Protected, format!("{what}. {why}"))
        }
        Obstacle::Unnamed(Reserved::Rights { .. }) => {
            let why = "An agent under a contract may change that only by a `write` pattern that names it.";
            Denial::new(Code::Protected, format!("{what}, which steers what agents or git do. {why}"))
        }
        Obstacle::Unnamed(Reserved::OtherCheckout) => {
            let why = "An agent under a contract that has a worktree may change only that.";
            Denial::new(
                Code::OutOfScopeWrite,
                format!("{what}, which is outside this agent's own checkout. {why}"),
            )
        }
        Obstacle::Forbidden(link, pattern) => Denial::new(Code::ForbidArg, format!("{what}."))
            .rule(format_args!("Paths that match {pattern} are forbidden"), link),
        Obstacle::Ruled(link, rule) => {
            Denial::new(Code::ForbidTool, format!("{what}.")).rule(format_args!("{rule} is denied"), link)
        }
        Obstacle::OutOfScope(link) | Obstacle::Question(link) => {
            let place = if target.foreign { ", which is outside this agent's own checkout" } else { "" };
            let code = if access.writes() { Code::OutOfScopeWrite } else { Code::OutOfScopeRead };
            Denial::new(code, format!("{what}{place}.")).rule(scope_of(link, access), link)
        }
    };
    let usual = "Do not work around this. If the task needs that file, say so in your report.";
    denial.advice(target.hint.as_deref().unwrap_or(usual))
}

/// `This task may write only src/**`.
fn scope_of(link: &Link, access: Access) -> String {
    let patterns = granting(access, &link.terms).into_iter().flatten().flat_map(|list| &list.0);
    let (exceptions, granted): (Vec<_>, Vec<_>) = patterns.partition(|pattern| pattern.starts_with('!'));
    let verb = if access.writes() { "write" } else { "read" };
    if granted.is_empty() {
        return format!("This task may {verb} nothing");
    }
    let mut scope = format!("This task may {verb} only {}", listed(granted));
    if !exceptions.is_empty() {
        scope += &format!(", except {}", listed(exceptions.iter().map(|pattern| &pattern[1..])));
    }
    scope
}
