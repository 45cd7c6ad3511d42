//! The few lines that tell a parent what its child did.

use super::Story;
use super::story::Agent;
use crate::history::{Diff, Kept};
use crate::text::{clip, count, plain};

/// Items on one line.
const MOST: usize = 8;

fn some(items: impl Iterator<Item = String>, total: usize) -> String {
    let shown: Vec<_> = items.take(MOST).collect();
    let more = total.saturating_sub(shown.len());
    format!("{}{}", shown.join(", "), if more > 0 { format!(" and {more} more") } else { String::new() })
}

/// The receipt for an agent, and for the agents beneath it that did anything of note.
pub fn receipt(story: &Story, id: &str, kept: &Kept) -> String {
    let own = story.agent(id).map(|agent| lines(agent, story, kept)).filter(|lines| !lines.is_empty());
    let task = story.agent(id).map(|agent| &agent.profile.task).filter(|task| !task.is_empty());
    let title = task.map(|task| format!(" ({})", plain(&clip(task, 60)))).unwrap_or_default();
    let mut text = format!("sdc receipt for agent {}{title}: ", plain(id));
    if story.agent(id).is_none_or(|agent| agent.changed().next().is_none()) {
        text += if own.is_some() { "changed nothing.\n" } else { "changed nothing." };
    }
    text += &own.unwrap_or_default().join("\n");
    let beneath = story
        .beneath(id)
        .into_iter()
        .map(|(_, agent)| (agent, lines(agent, story, kept)))
        .filter(|(_, lines)| !lines.is_empty());
    for (number, (agent, lines)) in beneath.enumerate() {
        if number == MOST {
            return text + "\nMore agents beneath it are in `sdc audit`.";
        }
        text += &format!("\nBeneath it, agent {}: {}", plain(&agent.id), lines.join(" "));
    }
    text
}

fn lines(agent: &Agent, story: &Story, kept: &Kept) -> Vec<String> {
    let name = |path: &str| plain(&clip(path, 120)).into_owned();
    let mut lines = Vec::new();
    let total = agent.changed().count();
    if total > 0 {
        let files = agent.changed().map(|file| {
            let change = &file.change;
            let counts =
                Diff::between(&change.path, change.before.as_ref(), change.after.as_ref(), kept, false)
                    .counts();
            let state = if change.before.is_none() {
                "new, "
            } else if change.after.is_none() {
                "deleted, "
            } else {
                ""
            };
            format!("{} ({state}{counts})", name(&change.path))
        });
        lines.push(format!("changed {}: {}.", count(total, "file"), some(files, total)));
    }
    let (standing, undone): (Vec<_>, Vec<_>) =
        agent.breaches().partition(|file| !file.reverted && file.change.before != file.change.after);
    if !standing.is_empty() {
        let files = some(standing.iter().map(|file| name(&file.change.path)), standing.len());
        lines.push(format!(
            "BREACH: it changed {files} outside its contract. To undo: sdc revert {} --out-of-scope",
            plain(&agent.id)
        ));
    }
    if !undone.is_empty() {
        lines.push(format!(
            "Breach, since put back: {}.",
            some(undone.iter().map(|file| name(&file.change.path)), undone.len())
        ));
    }
    if let Some(first) = agent.denials.listed.first() {
        let verb = if first.observed { "Would have been denied" } else { "Denied" };
        let details = agent.denials.listed.iter().take(3).map(|denial| {
            format!(
                "{}: {}",
                denial.code,
                plain(&clip(denial.detail.split(". ").next().unwrap_or_default(), 140))
            )
        });
        lines.push(format!(
            "{verb} {}: {}.",
            count(agent.denials.count, "call"),
            some(details, agent.denials.count)
        ));
    }
    lines.extend(
        agent.unmet.iter().take(3).map(|unmet| format!("Unmet: {}", plain(&clip(&unmet.detail, 200)))),
    );
    lines.extend(
        agent.flags.listed.iter().take(2).map(|flag| format!("Flagged: {}", plain(&clip(&flag.detail, 200)))),
    );
    let shared: Vec<_> = story.contested.iter().filter(|file| file.candidates.contains(&agent.id)).collect();
    if !shared.is_empty() {
        let files = some(shared.iter().map(|file| name(&file.change.path)), shared.len());
        lines.push(format!(
            "Changed while its command overlapped another agent's, so not attributed: {files}."
        ));
    }
    lines
}
