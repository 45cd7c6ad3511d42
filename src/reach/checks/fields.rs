//! The checks on an agent's frontmatter and its keys.

use super::MOST;
use crate::hosts::claude::definition::{Fault, Origin, facts};
use crate::reach::Finding;
use crate::reach::catalogue::{
    FRONTMATTER_IGNORED, MODEL_UNKNOWN, PLUGIN_FIELD_IGNORED, Severity, UNKNOWN_FIELD,
};
use crate::reach::repository::File;
use crate::text::nearest;

/// A key of more letters than this may be two slips away from a field, and a shorter one only one.
const SHORT_KEY: usize = 7;

pub fn check(agent: &File, findings: &mut Vec<Finding>) {
    findings.extend(lost_frontmatter(agent));
    for key in agent.document.fields.keys().take(MOST) {
        findings.extend(ignored_key(agent, key).map(|finding| finding.marking(key)));
    }
    findings.extend(unknown_model(agent));
    let memory_scope = agent.document.text_of("memory").unwrap_or_default();
    if agent.document.has("memory") && !facts::MEMORY_SCOPES.contains(&memory_scope) {
        let message = "`memory` has a value that the client ignores.";
        let finding = agent.at_field(FRONTMATTER_IGNORED, "memory", message);
        findings.push(finding.fix("Write `user`, `project` or `local`."));
    }
}

pub fn unknown_model(file: &File) -> Option<Finding> {
    let model = file.document.text_of("model")?;
    if facts::is_model(model) {
        return None;
    }
    let message = format!("`{model}` is neither an alias nor a model id.");
    let fix = format!("Use a model id, or one of {}.", facts::MODELS.join(", "));
    Some(file.at_field(MODEL_UNKNOWN, "model", message).marking(model).fix(fix))
}

fn lost_frontmatter(agent: &File) -> Option<Finding> {
    const ALL_LOST: &str = "It loads with no fields, and so with every tool";
    match &agent.document.fault {
        Some(Fault::Syntax { line, cause }) => {
            let message = format!("{ALL_LOST}: its frontmatter is not YAML ({cause}).");
            Some(agent.at_line(FRONTMATTER_IGNORED, *line, message).graded(Severity::Error))
        }
        Some(Fault::Absent(why)) => {
            let finding = agent.at_line(FRONTMATTER_IGNORED, 1, format!("{ALL_LOST}: {why}."));
            Some(finding.fix("Give it frontmatter, or move it out of the plugin's agents."))
        }
        Some(Fault::Unread(_)) | None => {
            let message =
                "The client ends the frontmatter at the `---` in this line, so all that follows is lost.";
            let finding = agent.at_line(FRONTMATTER_IGNORED, agent.document.cut_at?, message);
            Some(finding.marking("---").fix("Take the three dashes out of the value."))
        }
    }
}

fn ignored_key(agent: &File, key: &str) -> Option<Finding> {
    if agent.origin == Origin::Plugin && facts::NOT_IN_PLUGINS.contains(&key) {
        let message = format!("The client ignores `{key}` in a plugin's agent.");
        return Some(agent.at_field(PLUGIN_FIELD_IGNORED, key, message));
    }
    if facts::AGENT_FIELDS.contains(&key) {
        return None;
    }
    let warning = |message: String| agent.at_field(UNKNOWN_FIELD, key, message).graded(Severity::Warning);
    let no_field = format!("`{key}` is no agent field, and is ignored.");
    let of_a_skill = format!("`{key}` is a skill's field and means nothing in an agent");
    Some(if squeezed(key) == "allowedtools" {
        let result = if agent.document.has("tools") { "" } else { ", so this one gets every tool" };
        warning(format!("{of_a_skill}{result}.")).fix("Write `tools`.")
    } else if let Some(meant) = field_meant(agent, key) {
        warning(no_field).fix(format!("Write `{meant}`."))
    } else if facts::SKILL_FIELDS.contains(&key) {
        warning(format!("{of_a_skill}.")).fix("Remove it.")
    } else {
        agent.at_field(UNKNOWN_FIELD, key, no_field)
    })
}

/// The field that `key` is another spelling of, or a slip for.
fn field_meant(agent: &File, key: &str) -> Option<&'static str> {
    let fields = || facts::AGENT_FIELDS.iter().copied();
    let squeezed_key = squeezed(key);
    if let Some(respelt) = fields().find(|field| squeezed(field) == squeezed_key) {
        return Some(respelt);
    }
    let slips = if key.len() > SHORT_KEY { 2 } else { 1 };
    nearest(key, fields())
        .filter(|field| !agent.document.has(field) && strsim::osa_distance(key, field) <= slips)
}

fn squeezed(name: &str) -> String {
    name.replace(['-', '_'], "").to_lowercase()
}
