//! The checks on one agent file.

use super::Severity::{Error, Note, Warning};
use super::mentions::mentioned;
use super::{File, Finding, Repository};
use crate::contract::Link;
use crate::hosts::claude::definition::facts::{self, Offered};
use crate::hosts::claude::definition::{Entry, Fault, Tools};
use crate::text::nearest;

/// Entries of one list that get a finding each.
const MOST: usize = 200;

pub fn check(repository: &Repository, agent: &File, findings: &mut Vec<Finding>) {
    if let Some((line, why)) = repository.why_not_loaded(agent) {
        let hint = "Start the file with `---`, then `name:` and `description:` on a line each, then `---`. Indent a value's further lines.";
        return findings.push(agent.finding(
            "not-loaded",
            line,
            format!("The client skips this agent without a message: {why}."),
            hint,
        ));
    }
    let in_plugin = repository.in_plugin(agent);
    let tools = Tools::of(&agent.document, in_plugin, true);
    frontmatter(agent, findings);
    fields(agent, in_plugin, findings);
    listed_tools(agent, &tools, findings);
    widening(agent, &tools, &repository.standing(agent), findings);
    skills(repository, agent, &tools, findings);
    let namesakes = repository
        .agents_by_name
        .get(&agent.full_name)
        .into_iter()
        .flatten()
        .map(|at| &repository.agents[*at]);
    if let Some(first) = namesakes
        .into_iter()
        .find(|other| other.owner == agent.owner)
        .filter(|first| first.path != agent.path)
    {
        let message =
            format!("{} has the name `{}` too, and only one of them loads.", first.path, agent.name);
        findings.push(agent.at("duplicate-name", "name", None, message, "Rename or remove one."));
    }
}

fn frontmatter(agent: &File, findings: &mut Vec<Finding>) {
    let lost = |line, why: &str, hint| {
        agent.finding(
            "frontmatter-ignored",
            line,
            format!("It loads with no fields, and so with every tool: {why}."),
            hint,
        )
    };
    findings.extend(match (&agent.document.fault, agent.document.cut_at) {
        (Some(Fault::Syntax(line, cause)), _) => Some(
            lost(
                *line,
                &format!("its frontmatter is not YAML ({cause})"),
                "Quote the value, or indent its further lines.",
            )
            .graded(Error),
        ),
        (Some(Fault::Absent(why)), _) => {
            Some(lost(1, why, "Give it frontmatter, or move it out of the plugin's agents."))
        }
        (_, Some(line)) => {
            let message =
                "The client ends the frontmatter at the `---` in this line, so all that follows is lost."
                    .into();
            Some(agent.finding(
                "frontmatter-ignored",
                line,
                message,
                "Take the three dashes out of the value.",
            ))
        }
        _ => None,
    });
}

fn fields(agent: &File, in_plugin: bool, findings: &mut Vec<Finding>) {
    let document = &agent.document;
    for key in document.fields.keys().take(MOST) {
        let unknown = |message: String, hint: &str| agent.at("unknown-field", key, None, message, hint);
        let squeezed = |name: &str| name.replace(['-', '_'], "").to_lowercase();
        let respelt = facts::AGENT_FIELDS.iter().copied().find(|field| squeezed(field) == squeezed(key));
        let is_near = |field: &&str| {
            !document.fields.contains_key(*field)
                && strsim::osa_distance(key, field) <= 1 + usize::from(key.len() > 7)
        };
        findings.extend(
            match (
                key.as_str(),
                respelt.or(nearest(key, facts::AGENT_FIELDS.iter().copied()).filter(is_near)),
            ) {
                (key, _) if in_plugin && facts::NOT_IN_PLUGINS.contains(&key) => {
                    let message = format!("The client ignores `{key}` in a plugin's agent.");
                    Some(agent.at(
                        "plugin-field-ignored",
                        key,
                        None,
                        message,
                        "Remove it, or have users copy the agent to .claude/agents.",
                    ))
                }
                (key, _) if facts::AGENT_FIELDS.contains(&key) => None,
                (key, _) if squeezed(key) == "allowedtools" => {
                    let result = if document.fields.contains_key("tools") {
                        ""
                    } else {
                        ", so this one gets every tool"
                    };
                    Some(
                        unknown(
                            format!("`{key}` is a skill's field and means nothing in an agent{result}."),
                            "Write `tools`.",
                        )
                        .graded(Warning),
                    )
                }
                (_, Some(meant)) => Some(
                    unknown(
                        format!("`{key}` is no agent field, and is ignored."),
                        &format!("Write `{meant}`."),
                    )
                    .graded(Warning),
                ),
                (key, None) if facts::SKILL_FIELDS.contains(&key) => Some(
                    unknown(
                        format!("`{key}` is a skill's field and means nothing in an agent."),
                        "Remove it.",
                    )
                    .graded(Warning),
                ),
                _ => Some(unknown(
                    format!("`{key}` is no agent field, and is ignored."),
                    "Remove it, unless another tool reads it.",
                )),
            },
        );
    }
    findings.extend(unknown_model(agent));
    if document.fields.contains_key("memory")
        && !document.text_of("memory").is_some_and(|scope| facts::MEMORY_SCOPES.contains(&scope))
    {
        findings.push(agent.at(
            "frontmatter-ignored",
            "memory",
            None,
            "`memory` has a value that the client ignores.".into(),
            "Write `user`, `project` or `local`.",
        ));
    }
}

pub fn unknown_model(file: &File) -> Option<Finding> {
    let model = file.document.text_of("model").filter(|model| !facts::is_model(model))?;
    let hint = format!("Use a model id, or one of {}.", facts::MODELS.join(", "));
    Some(file.at(
        "model-unknown",
        "model",
        None,
        format!("`{model}` is neither an alias nor a model id."),
        &hint,
    ))
}

fn listed_tools(agent: &File, tools: &Tools, findings: &mut Vec<Finding>) {
    let mut report = |check, names: &[String], what: &str, hint: &str, severity| {
        if let Some(first) = names.first().filter(|_| !tools.inherits) {
            let finding = agent.at(
                check,
                "tools",
                Some(first),
                format!("{what}: {}.", names[..names.len().min(MOST)].join(", ")),
                hint,
            );
            findings.push(Option::map_or(severity, finding.clone(), |severity| finding.graded(severity)));
        }
    };
    let (gone, unknown): (Vec<_>, Vec<_>) =
        tools.unknown.iter().cloned().partition(|name| facts::offered(name) == Some(Offered::Gone));
    let known = || {
        facts::TOOLS
            .iter()
            .filter(|(offered, _)| *offered != Offered::Gone)
            .flat_map(|(_, names)| names.iter().copied())
    };
    let meant: Vec<_> = unknown.iter().take(MOST).filter_map(|name| nearest(name, known())).collect();
    let hint = if meant.is_empty() {
        "An MCP tool is written mcp__SERVER__TOOL, and a program is run through Bash.".into()
    } else {
        format!("Did you mean {}?", meant.join(", "))
    };
    report(
        "tools-removed",
        &tools.dropped_always,
        "No subagent gets",
        "Remove it, and have the agent report back when it needs a decision.",
        None,
    );
    report(
        "tools-background-removed",
        &tools.dropped_background,
        "In the background, which is the default, it loses",
        "Remove it, or have the parent run this agent in the foreground.",
        None,
    );
    report("tools-unknown", &unknown, "The client has no tool called", &hint, None);
    report(
        "tools-unknown",
        &gone,
        "The client no longer has",
        "Remove it. Edit, Read and Bash do that work now.",
        Some(Note),
    );

    let (asked, denied) = (
        Entry::all(&agent.document, "tools").unwrap_or_default(),
        Entry::all(&agent.document, "disallowedTools").unwrap_or_default(),
    );
    for entry in denied.iter().take(MOST) {
        let at = |check, message, hint: &str| {
            agent.at(check, "disallowedTools", Some(&entry.written), message, hint)
        };
        if entry.has_specifier() {
            let hint = format!(
                "Move it to .claude/sdc.toml as deny_tools = [\"{}\"]; `sdc init` does.",
                entry.written
            );
            findings.push(at(
                "tools-denied-specifier",
                format!("`{}` removes all of {}, not only what it names.", entry.written, entry.tool),
                &hint,
            ));
        } else if asked.iter().any(|own| entry.removes(&own.tool)) {
            findings.push(at(
                "tools-denied-conflict",
                format!("{} is in `tools` too, and is removed.", entry.written),
                "Take it out of one list.",
            ));
        } else if let Some(meant) = nearest(&entry.tool, known())
            .filter(|meant| facts::offered(&entry.tool).is_none() && tools.has(meant))
        {
            findings.push(at(
                "tools-unknown",
                format!("The client has no tool called {}, so {meant} stays.", entry.tool),
                &format!("Write {meant}."),
            ));
        }
    }
    if tools.refused {
        let message =
            "Nothing in `tools` is a tool that it can have, so the client refuses to start it.".into();
        findings.push(agent.at(
            "tools-zero",
            "tools",
            None,
            message,
            "Name at least one, such as Read; write `[]` for none; or leave `tools` out for all.",
        ));
    }
}

/// What the agent gets beyond its file, unless the policy takes that away again.
fn widening(agent: &File, tools: &Tools, standing: &[Link], findings: &mut Vec<Finding>) {
    let asked = Entry::all(&agent.document, "tools").unwrap_or_default();
    let is_whole = |tool: &str| asked.iter().any(|entry| entry.tool == tool && !entry.has_specifier());
    let is_held = |tool: &str| {
        let mut lists = standing.iter().filter_map(|link| link.terms.tools.as_ref());
        lists.any(|rules| rules.iter().all(|rule| !rule.is_for(tool) || rule.specifier().is_some()))
    };
    let mut reported = Vec::new();
    for entry in asked
        .iter()
        .take(MOST)
        .filter(|entry| entry.has_specifier() && tools.has(&entry.tool) && !is_whole(&entry.tool))
    {
        if !reported.contains(&&entry.tool) && !is_held(&entry.tool) {
            let message = format!(
                "`{}` gives it all of {}: the client ignores the specifier.",
                entry.written, entry.tool
            );
            findings.push(agent.at(
                "tools-widened",
                "tools",
                Some(&entry.written),
                message,
                "Put the rule under `tools` in .claude/sdc.toml, where it holds; `sdc init` does.",
            ));
            reported.push(&entry.tool);
        }
    }
    let added: Vec<_> = facts::MEMORY_TOOLS
        .into_iter()
        .filter(|tool| !tools.inherits && tools.has(tool) && asked.iter().all(|entry| entry.tool != *tool))
        .collect();
    if !added.is_empty() && standing.iter().all(|link| link.terms.write.is_none()) {
        let message = format!("`memory` adds {} to its tools, for any file.", added.join(", "));
        findings.push(agent.at(
            "tools-widened",
            "memory",
            None,
            message,
            "Give it `write = []` in .claude/sdc.toml, which leaves its memory folder open.",
        ));
    }
}

fn skills(repository: &Repository, agent: &File, tools: &Tools, findings: &mut Vec<Finding>) {
    let (listed, mut named) = (agent.document.list("skills").unwrap_or_default(), Vec::new());
    for name in listed.iter().take(MOST) {
        let at = |check, message, hint: &str| agent.at(check, "skills", Some(name), message, hint);
        let skill = repository.skill(name, agent);
        named.extend(skill.map(|skill| &skill.path));
        match skill {
            None => findings.push(at("skill-missing", format!("There is no skill `{name}` in this repository, so it is preloaded only if the user has it."), "Mend the name, or add the skill.")),
            Some(skill) if skill.is_users_only() => {
                let message = format!("`{name}` has `disable-model-invocation: true`, so it is not preloaded.");
                findings.push(at("skill-not-preloadable", message, &format!("Remove that field from {}, or put the text in this prompt.", skill.path)));
            }
            Some(_) => {}
        }
    }
    if let Some(first) = listed.get(facts::PRELOADED_SKILLS) {
        let message = format!(
            "Only {} skills are preloaded, so `{first}` and those after it are not.",
            facts::PRELOADED_SKILLS
        );
        findings.push(agent.at(
            "skills-too-many",
            "skills",
            Some(first),
            message,
            "List fewer, and give it the Skill tool for the rest.",
        ));
    }
    for (line, skill) in
        mentioned(repository, agent).into_iter().filter(|(_, skill)| !named.contains(&&skill.path))
    {
        let (start, hint) = (
            format!("The prompt names the skill `{}`, which is not preloaded", skill.name),
            format!("Add `{}` to `skills`.", skill.name),
        );
        findings.push(match tools.has("Skill") {
            true if skill.is_users_only() => agent.finding(
                "skill-unreachable",
                line,
                format!("{start}, and only the user can invoke it."),
                "Remove `disable-model-invocation` from it.",
            ),
            true => agent.finding(
                "skill-not-preloaded",
                line,
                format!("{start}; the agent must load it itself."),
                &hint,
            ),
            false => agent.finding(
                "skill-unreachable",
                line,
                format!("{start}, and the agent has no Skill tool."),
                &hint,
            ),
        });
    }
}
