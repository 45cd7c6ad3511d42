//! The checks on the skills that an agent preloads, or that its prompt names.

use super::MOST;
use crate::hosts::claude::definition::{Tools, facts};
use crate::reach::catalogue::{
    SKILL_MISSING, SKILL_NOT_PRELOADABLE, SKILL_NOT_PRELOADED, SKILL_UNREACHABLE, SKILLS_TOO_MANY, Severity,
};
use crate::reach::prose::mentions::{Force, Mention, mentions};
use crate::reach::repository::File;
use crate::reach::{Finding, Repository};

pub fn check(repository: &Repository, agent: &File, tools: &Tools, findings: &mut Vec<Finding>) {
    let listed = agent.document.list("skills");
    let mut listed_paths = Vec::new();
    for name in listed.iter().take(MOST) {
        let Some(skill) = repository.skill(name, agent) else {
            let message = format!(
                "There is no skill `{name}` in this repository, so it is preloaded only if the user has it."
            );
            findings.push(agent.at_entry(SKILL_MISSING, "skills", name, message));
            continue;
        };
        listed_paths.push(&skill.path);
        if skill.is_users_only() {
            let message = format!("`{name}` has `disable-model-invocation: true`, so it is not preloaded.");
            let fix = format!("Remove that field from {}, or put the text in this prompt.", skill.path);
            findings.push(agent.at_entry(SKILL_NOT_PRELOADABLE, "skills", name, message).fix(fix));
        }
    }
    let most = facts::PRELOADED_SKILLS;
    if let Some(first) = listed.get(most) {
        let message = format!("Only {most} skills are preloaded, so `{first}` and those after it are not.");
        findings.push(agent.at_entry(SKILLS_TOO_MANY, "skills", first, message));
    }
    for mention in mentions(repository, agent) {
        if !listed_paths.contains(&&mention.skill.path) {
            findings.push(not_preloaded(agent, tools, &mention).marking(&mention.skill.name));
        }
    }
}

fn not_preloaded(agent: &File, tools: &Tools, mention: &Mention) -> Finding {
    let Mention { skill, line, force } = *mention;
    let name = &skill.name;
    let preload = format!("Add `{name}` to `skills`.");
    let (obstacle, fix) = if skill.is_users_only() {
        ("only the user can invoke it", format!("Remove `disable-model-invocation` from {}.", skill.path))
    } else if !tools.has("Skill") {
        ("the agent has no Skill tool", preload)
    } else {
        let message = format!(
            "The prompt names the skill `{name}`, which is not preloaded; the agent must load it itself."
        );
        return agent.at_line(SKILL_NOT_PRELOADED, line, message).fix(preload);
    };
    let (verb, severity) = match force {
        Force::Order => ("says to use", Severity::Error),
        Force::Passing => ("mentions", Severity::Note),
    };
    let message = format!("The prompt {verb} the skill `{name}`, which is not preloaded, and {obstacle}.");
    agent.at_line(SKILL_UNREACHABLE, line, message).graded(severity).fix(fix)
}
