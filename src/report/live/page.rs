//! All about the selected agent: who it is, its terms, and its diff.

use ratatui::text::Line;

use super::follow::Followed;
use super::row::{Row, Who};
use super::style::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, of, text};
use crate::engine::story::{Agent, Touched};
use crate::history::{Diff, Kept};
use crate::report::status::{SEPARATOR, Tone};
use crate::text::count;

/// Lines of a diff that are shown. `sdc diff` has the rest.
const DIFF_LINES: usize = 5000;

/// An agent's diff, which is made again only when that has changed.
pub struct Changes {
    who: Who,
    version: usize,
    pub lines: Vec<Line<'static>>,
}

impl Changes {
    pub fn of(followed: &Followed, who: &Who) -> Self {
        let agent = followed.story.agent(&who.agent);
        let mut lines = agent.map(|agent| diff(followed, agent)).unwrap_or_default();
        if lines.is_empty() {
            lines.push(text("It has changed no file.", DIM).into());
        }
        if lines.len() > DIFF_LINES {
            lines.truncate(DIFF_LINES);
            lines.push(text(&format!("The rest is in `sdc diff {}`.", who.agent), DIM).into());
        }
        Self { who: who.clone(), version: followed.diff_version(&who.agent), lines }
    }

    pub fn are_current(&self, followed: &Followed, who: &Who) -> bool {
        self.who == *who && self.version == followed.diff_version(&who.agent)
    }
}

/// Its files one after another, with the breaches first.
fn diff(followed: &Followed, agent: &Agent) -> Vec<Line<'static>> {
    let kept = Kept::of(&followed.session);
    let mut files: Vec<&Touched> = agent.changed().collect();
    files.sort_by_key(|file| file.change.breach.is_none());
    let mut lines = Vec::new();
    for Touched { change, .. } in files {
        if lines.len() > DIFF_LINES {
            break;
        }
        let path = change.path.as_str();
        let diff = Diff::between(path, change.before.as_ref(), change.after.as_ref(), &kept, true);
        let mut heading = Line::from(vec![text(path, BOLD), text(&format!("  {}", diff.counts()), DIM)]);
        if change.breach.is_some() {
            heading.push_span(text("  outside its contract", of(Tone::Alarm)));
        }
        lines.push(heading);
        let hunks =
            diff.diff.iter().flat_map(|patch| patch.lines()).skip_while(|line| !line.starts_with("@@"));
        lines.extend(hunks.map(diff_line));
    }
    lines
}

fn diff_line(line: &str) -> Line<'static> {
    let style = match line.chars().next() {
        Some('+') => GREEN,
        Some('-') => RED,
        Some('@') => CYAN,
        _ => PLAIN,
    };
    text(&line.replace('\t', "    "), style).into()
}

/// Its id and type, and what it has used.
pub fn identity(row: &Row, agent: Option<&Agent>) -> String {
    let mut parts = vec![row.who.agent.to_string()];
    if let Some(agent) = agent {
        if !agent.profile.agent_type.is_empty() {
            parts.push(agent.profile.agent_type.clone());
        }
        parts.push(count(agent.calls, "call"));
        if agent.denials.count > 0 {
            parts.push(format!("{} denied", agent.denials.count));
        }
    }
    if !row.budgets.is_empty() {
        let budgets: Vec<_> = row.budgets.iter().map(|budget| budget.in_full()).collect();
        parts.push(format!("budget {}", budgets.join(", ")));
    }
    parts.join(SEPARATOR)
}

/// Each link's terms, with where they come from.
pub fn terms(agent: Option<&Agent>) -> Vec<String> {
    let mut described = Vec::new();
    for link in agent.iter().flat_map(|agent| &agent.profile.links) {
        let terms = link.terms.lines();
        if !terms.is_empty() {
            described.push(format!("{} ({link})", terms.join("; ")));
        }
    }
    if described.is_empty() {
        described.push("none".into());
    }
    described
}
