//! The selected agent's diff. It takes git a while, so it is made on a thread of its own.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::Result;
use ratatui::text::Line;

use super::follow::Followed;
use super::row::Who;
use super::style::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, YELLOW, of, text};
use crate::analysis::Workspace;
use crate::history::{History, Work};
use crate::ids::{AgentId, RepoPath};
use crate::journal::store::Session;
use crate::report::status::Tone;

/// Lines of a diff that are shown. `sdc diff` has the rest.
const MOST_LINES: usize = 5000;
const FILE_START: &str = "diff --git ";

#[derive(Default)]
pub struct Changes {
    pub lines: Vec<Line<'static>>,
    /// Whose lines they are.
    shown: Option<Who>,
    /// The agent and the version of its diff that were last asked for.
    asked: Option<(Who, usize)>,
    making: Option<JoinHandle<Vec<Line<'static>>>>,
}

/// All that the thread needs.
struct Order {
    session: Session,
    project: PathBuf,
    agent: AgentId,
    breaches: Vec<RepoPath>,
}

/// One file's part of a patch.
#[derive(Debug, Default, PartialEq)]
struct Section<'a> {
    name: &'a str,
    /// What git says of the file as a whole.
    notes: Vec<&'a str>,
    hunks: Vec<&'a str>,
}

impl Changes {
    /// Takes a diff that is ready, and starts on the next if the agent or its work has changed.
    pub fn keep_up(&mut self, followed: &Followed, who: &Who) {
        if self.shown.as_ref() != Some(who) {
            self.shown = Some(who.clone());
            self.lines = vec![text("…", DIM).into()];
            self.asked = None;
        }
        if let Some(made) = self.making.take_if(|thread| thread.is_finished())
            && self.asked.is_some()
        {
            self.lines = made.join().unwrap_or_else(|_| vec![text("sdc has a bug.", RED).into()]);
        }
        let wanted = (who.clone(), followed.diff_version(&who.agent));
        if self.making.is_none() && self.asked.as_ref() != Some(&wanted) {
            let order = Order::of(followed, &who.agent);
            self.making = Some(std::thread::spawn(move || order.carry_out()));
            self.asked = Some(wanted);
        }
    }

    pub fn are_awaited(&self) -> bool {
        self.making.is_some() && self.shown.is_some()
    }

    /// Shows nobody's.
    pub fn clear(&mut self) {
        self.shown = None;
    }
}

impl Order {
    fn of(followed: &Followed, agent: &AgentId) -> Self {
        let breaches = followed.story.agent(agent).into_iter().flat_map(|agent| agent.breaches());
        Self {
            session: followed.session.clone(),
            project: followed.story.project.clone(),
            agent: agent.clone(),
            breaches: breaches.map(|file| file.change.path.clone()).collect(),
        }
    }

    fn carry_out(&self) -> Vec<Line<'static>> {
        let mut lines = self
            .lines()
            .unwrap_or_else(|error| vec![text(&format!("Its diff cannot be made: {error:#}"), RED).into()]);
        if lines.is_empty() {
            lines.push(text("It has changed no file.", DIM).into());
        }
        if lines.len() > MOST_LINES {
            lines.truncate(MOST_LINES);
            lines.push(text(&format!("The rest is in `sdc diff {}`.", self.agent), DIM).into());
        }
        lines
    }

    /// Its files one after another, with the breaches first.
    fn lines(&self) -> Result<Vec<Line<'static>>> {
        let workspace = Workspace::new(&self.project);
        let history = History::new(&self.session.project, &workspace);
        let patch = Work::of(&history, &self.session, &self.agent)?.patch(&[])?;
        // A patch names each file from the top of its checkout.
        let from_top =
            |path: &RepoPath| RepoPath::of(&workspace.placed(&path.real(&self.project)), workspace.root());
        let breaches: BTreeSet<RepoPath> = self.breaches.iter().map(from_top).collect();

        let whole = String::from_utf8_lossy(&patch.text);
        let mut sections = sections(&whole);
        sections.sort_by_key(|section| !breaches.contains(section.name));
        let mut lines = Vec::new();
        for section in sections {
            lines.push(section.heading(breaches.contains(section.name)));
            let room = (MOST_LINES + 1).saturating_sub(lines.len());
            lines.extend(section.hunks.iter().take(room).map(|line| coloured(line)));
        }
        for remark in &patch.left_out {
            lines.push(text(&format!("{} is left out: {}", remark.path, remark.text), YELLOW).into());
        }
        for remark in &patch.remarks {
            lines.push(text(&format!("{}: {}", remark.path, remark.text), DIM).into());
        }
        Ok(lines)
    }
}

fn sections(patch: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section> = Vec::new();
    for line in patch.lines() {
        // No line of a hunk can start like this, since each has a sign or a space in front.
        if let Some(names) = line.strip_prefix(FILE_START) {
            sections.push(Section { name: second_of(names), ..Section::default() });
        }
        let Some(section) = sections.last_mut() else { continue };
        if line.starts_with("@@") || !section.hunks.is_empty() {
            section.hunks.push(line);
        } else if let Some(name) = line.strip_prefix("rename to ") {
            section.name = name;
        } else if line.starts_with("rename from ") || line.starts_with("new mode ") {
            section.notes.push(line);
        } else if line.starts_with("new file ") {
            section.notes.push("new");
        } else if line.starts_with("deleted file ") {
            section.notes.push("deleted");
        } else if line == "GIT binary patch" {
            section.notes.push("binary");
        }
    }
    sections
}

/// The name in `a/NAME b/NAME`, which may hold spaces and be quoted.
fn second_of(names: &str) -> &str {
    let second = names.get(names.len() / 2 + 1..).unwrap_or(names).trim_matches('"');
    second.strip_prefix("b/").unwrap_or(second)
}

impl Section<'_> {
    fn heading(&self, is_breach: bool) -> Line<'static> {
        let count = |sign| self.hunks.iter().filter(|line| line.starts_with(sign)).count();
        let mut about: Vec<String> = self.notes.iter().map(|note| (*note).into()).collect();
        if !self.hunks.is_empty() {
            about.push(format!("+{} -{}", count('+'), count('-')));
        }
        let mut heading =
            Line::from(vec![text(self.name, BOLD), text(&format!("  {}", about.join(", ")), DIM)]);
        if is_breach {
            heading.push_span(text("  outside its contract", of(Tone::Alarm)));
        }
        heading
    }
}

fn coloured(line: &str) -> Line<'static> {
    let style = match line.chars().next() {
        Some('+') => GREEN,
        Some('-') => RED,
        Some('@') => CYAN,
        _ => PLAIN,
    };
    text(&line.replace('\t', "    "), style).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_is_split_into_its_files() {
        let patch = "diff --git a/a b/c.md b/a b/c.md\nnew file mode 100644\n--- /dev/null\n+++ b/a b/c.md\t\n\
            @@ -0,0 +1 @@\n+diff --git a/x b/x\n\
            diff --git a/old b/newer\nsimilarity index 100%\nrename from old\nrename to newer\n\
            diff --git a/pic b/pic\nindex 1..2 100644\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n";
        let section = |name, note, hunks| Section { name, notes: vec![note], hunks };
        let expected = [
            section("a b/c.md", "new", vec!["@@ -0,0 +1 @@", "+diff --git a/x b/x"]),
            section("newer", "rename from old", Vec::new()),
            section("pic", "binary", Vec::new()),
        ];
        assert_eq!(sections(patch), expected);
    }
}
