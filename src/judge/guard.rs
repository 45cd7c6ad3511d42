//! Answers the questions that analysis may put to a contract.

use super::paths::{Access, Obstacle, forbidding, obstacle};
use crate::contract::{Chain, Terms, ToolRule, is_built_in_tool};
use crate::effect::{Class, DeclaredProgram, DeclaredTool, Guard, Target};

/// The first target that is refused outright, or else the first that the user would be asked about.
fn worst(access: Access, targets: &mut dyn Iterator<Item = Target>, chain: &Chain) -> Option<Target> {
    let mut questioned = None;
    for target in targets {
        match obstacle(access, &target, chain) {
            Some(Obstacle::Question(_)) => questioned = questioned.or(Some(target)),
            Some(_) => return Some(target),
            None => {}
        }
    }
    questioned
}

impl Guard for Chain {
    fn is_restricted(&self) -> bool {
        self.restricts()
    }

    fn limits_reads(&self) -> bool {
        self.any(|terms| {
            terms.read.is_some() || terms.forbid_paths() || terms.deny_tools.iter().any(denies_reading)
        })
    }

    fn limits_writes(&self) -> bool {
        let denies_paths = |terms: &Terms| terms.deny_tools.iter().any(|rule| rule.paths().is_some());
        self.any(|terms| terms.write.is_some() || terms.forbid_paths() || denies_paths(terms))
    }

    fn limits_text(&self) -> bool {
        self.any(|terms| terms.text_rules().next().is_some())
    }

    fn guards_history(&self) -> bool {
        self.any(Terms::guard_history)
    }

    fn forbids(&self, target: &Target) -> bool {
        (target.class == Class::Key && self.restricts()) || forbidding(target, self).is_some()
    }

    fn may_read(&self, target: &Target) -> bool {
        obstacle(Access::Read, target, self).is_none()
    }

    fn may_write(&self, target: &Target) -> bool {
        obstacle(Access::Write, target, self).is_none()
    }

    fn worst_read(&self, targets: &mut dyn Iterator<Item = Target>) -> Option<Target> {
        worst(Access::Read, targets, self)
    }

    fn worst_write(&self, targets: &mut dyn Iterator<Item = Target>) -> Option<Target> {
        worst(Access::Write, targets, self)
    }

    fn denies_by_specifier(&self) -> bool {
        self.any(|terms| terms.deny_tools.iter().any(|rule| rule.specifier().is_some()))
    }

    fn tested_parameters(&self, tool: &str) -> Vec<&str> {
        let rules = self.links.iter().flat_map(|link| &link.terms.deny_tools);
        let with_parameter = rules.filter(|rule| rule.parameter().is_some() && rule.is_for(tool));
        with_parameter.filter_map(|rule| Some(rule.parameter()?.0)).collect()
    }

    fn declared_programs(&self) -> Vec<DeclaredProgram> {
        let link = self.links.iter().find(|link| !link.known.is_empty());
        link.map(|link| link.known.declared_programs()).unwrap_or_default()
    }

    fn declared_tool(&self, tool: &str) -> Option<DeclaredTool<'_>> {
        let known = self.links.iter().find_map(|link| link.known.tool(tool))?;
        (!is_built_in_tool(tool)).then(|| known.declared())
    }
}

fn denies_reading(rule: &ToolRule) -> bool {
    rule.paths().is_some() && !rule.is_for_edits()
}
