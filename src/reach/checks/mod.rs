//! Runs every check on a repository.

mod fields;
mod forks;
mod policy;
mod policy_paths;
mod policy_tools;
mod skills;
mod tools;

use super::catalogue::{DUPLICATE_NAME, NOT_LOADED};
use super::repository::{File, OwnerKind, Skipped};
use super::{Finding, Repository};

/// Entries of one list that get a finding each.
const MOST: usize = 200;

impl Repository {
    /// Every finding, in the order of the files, each once.
    pub fn check(&self) -> Vec<Finding> {
        let mut findings = self.found.clone();
        for agent in &self.agents {
            check_agent(self, agent, &mut findings);
        }
        for skill in &self.skills {
            forks::check(self, skill, &mut findings);
        }
        for owner in &self.owners {
            if matches!(owner.kind, OwnerKind::Project(_)) {
                policy::check(self, &owner.folder, &mut findings);
            }
        }
        findings.sort_by(|a, b| order(a).cmp(&order(b)));
        findings.dedup();
        findings
    }
}

fn order(finding: &Finding) -> (&str, usize, &str, &str) {
    (&finding.path, finding.line, finding.check.id, &finding.message)
}

fn check_agent(repository: &Repository, agent: &File, findings: &mut Vec<Finding>) {
    if let Some(Skipped { line, why }) = agent.skipped() {
        let message = format!("The client skips this agent without a message: {why}.");
        findings.push(agent.at_line(NOT_LOADED, line, message));
        return;
    }
    let tools = agent.tools(agent.role);
    fields::check(agent, findings);
    tools::check(agent, &tools, &repository.standing(agent), findings);
    skills::check(repository, agent, &tools, findings);

    let first_of_its_name =
        repository.agents_named(&agent.full_name).find(|other| other.owner == agent.owner);
    if let Some(first) = first_of_its_name
        && first.path != agent.path
    {
        let message =
            format!("{} has the name `{}` too, and only one of them loads.", first.path, agent.name);
        findings.push(agent.at_field(DUPLICATE_NAME, "name", message));
    }
}
