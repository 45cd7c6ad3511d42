//! The audit as a delegation tree on a terminal.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use anstyle::{AnsiColor, Style};

use super::agent::{AgentReport, first_sentence};
use super::checks::CheckResult;
use super::files::FileReport;
use super::session::Totals;
use super::{Audit, SessionReport};
use crate::engine::story::Incident;
use crate::ids::RepoPath;
use crate::text::{clip, count, plain, plain_lines};

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const ALARM: Style = AnsiColor::Red.on_default().bold();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// Lines of one kind. `--json` has the rest.
const MOST: usize = 20;
const READS: usize = 6;
const UNKNOWN_COMMANDS: usize = 5;

/// Prints labelled lines under one heading.
struct Rows<'a> {
    out: &'a mut dyn Write,
    indent: &'a str,
}

impl Audit {
    pub fn print(&self, out: &mut impl Write) -> Result<()> {
        for (number, session) in self.sessions.iter().enumerate() {
            if number > 0 {
                writeln!(out)?;
            }
            session.print(out)?;
        }
        for contract in &self.unclaimed {
            let task = clip(&contract.task, 60);
            let what = format!("{}, bound to {} ({task})", contract.contract_id, contract.subagent);
            writeln!(out, "{YELLOW}Never claimed:{YELLOW:#} {}", plain(&what))?;
        }
        Ok(())
    }
}

impl SessionReport {
    fn print(&self, out: &mut dyn Write) -> Result<()> {
        let when = self.started.get(..16).unwrap_or_default().replace('T', " ");
        let about = format!("{when} UTC  {}", self.project);
        writeln!(out, "{BOLD}Session {}{BOLD:#}  {DIM}{}{DIM:#}", plain(&self.session), plain(&about))?;
        writeln!(out, "{}\n", self.totals.line())?;
        self.print_tree(out)?;

        if !self.unattributed.is_empty() {
            let mut rows = Rows::under(out, "Changed while commands of several agents overlapped")?;
            for file in &self.unattributed {
                rows.file(file)?;
            }
        }
        if !self.outside.is_empty() {
            let mut rows = Rows::under(out, "Changed from outside: by you, an editor or a checkout")?;
            for file in self.outside.iter().take(MOST) {
                rows.file(file)?;
            }
            rows.more("", DIM, self.outside.len().saturating_sub(MOST))?;
        }
        if !self.shared_files.is_empty() {
            Rows::under(out, "Files with more than one writer")?;
            for file in &self.shared_files {
                writeln!(out, "  {}: {}", plain(file.path.as_str()), plain(&file.agents.join(", ")))?;
            }
        }
        for revert in &self.unfinished_reverts {
            let id = plain(revert.id.as_str());
            let finish = format!("sdc revert {}", plain(revert.target.as_str()));
            writeln!(
                out,
                "\n{ALARM}{id} has not finished.{ALARM:#} To finish it: {finish}. To undo it: sdc revert {id}"
            )?;
        }
        writeln!(out)?;
        if self.totals.inferred > 0 {
            writeln!(
                out,
                "{DIM}inferred: it changed while the agent's command ran, and could be someone else's{DIM:#}"
            )?;
        }
        let tone = if self.integrity.is_sound() { DIM } else { ALARM };
        writeln!(out, "{tone}{}{tone:#}", plain(&self.integrity.summary()))
    }

    fn print_tree(&self, out: &mut dyn Write) -> Result<()> {
        // For each level above the agent, whether more agents follow at it.
        let mut follows = Vec::new();
        for (at, agent) in self.agents.iter().enumerate() {
            let later = &self.agents[at + 1..];
            let mut kin = later.iter().take_while(|later| later.depth >= agent.depth);
            let has_sibling = kin.any(|later| later.depth == agent.depth);
            let has_child = later.first().is_some_and(|next| next.depth > agent.depth);

            follows.resize(agent.depth.saturating_sub(1), false);
            if agent.depth > 0 {
                let branch = if has_sibling { "├─ " } else { "└─ " };
                write!(out, "{DIM}{}{branch}{DIM:#}", bars(&follows))?;
                follows.push(has_sibling);
            }
            writeln!(out, "{}", agent.heading())?;
            let stem = if has_child { "│ " } else { "  " };
            agent.print(&mut Rows { out, indent: &format!("{DIM}{}{stem}{DIM:#}", bars(&follows)) })?;
        }
        Ok(())
    }
}

fn bars(follows: &[bool]) -> String {
    follows.iter().map(|more| if *more { "│  " } else { "   " }).collect()
}

impl Totals {
    fn line(&self) -> String {
        let breaches = |number: usize, kind: &str| {
            let tone = if number > 0 { ALARM } else { PLAIN };
            format!("{tone}{number} {kind}{}{tone:#}", if number == 1 { "breach" } else { "breaches" })
        };
        let mut parts = vec![
            count(self.subagents, "subagent"),
            format!("{} changed", count(self.files_changed, "file")),
            count(self.denials, "denial"),
            breaches(self.breaches, ""),
        ];
        if self.suspected_breaches > 0 {
            parts.push(breaches(self.suspected_breaches, "suspected "));
        }
        if self.not_seen > 0 {
            parts.push(format!("{ALARM}{} not seen{ALARM:#}", self.not_seen));
        }
        parts.join(", ")
    }
}

impl AgentReport {
    fn heading(&self) -> String {
        let who = match &self.name {
            Some(name) => format!("{} ({name})", self.id),
            None => self.id.to_string(),
        };
        let about = match (self.agent_type.as_str(), &*clip(&self.task, 80)) {
            ("", "") => String::new(),
            (only, "") | ("", only) => format!("{only}  "),
            (kind, task) => format!("{kind}: {task}  "),
        };
        let mut activity = format!(
            "{}, {} read, fidelity {:.2}",
            count(self.calls, "call"),
            count(self.reads.len(), "path"),
            self.fidelity_score
        );
        if self.killed {
            activity += ", killed";
        } else if !self.stopped && self.parent.is_some() {
            activity += ", not ended";
        }
        format!("{BOLD}{}{BOLD:#}  {}{DIM}{activity}{DIM:#}", plain(&who), plain(&about))
    }

    fn print(&self, rows: &mut Rows) -> Result<()> {
        rows.list("terms", DIM, self.terms.iter().cloned())?;
        rows.list("told", DIM, self.constraints.iter().map(|text| format!("{text} (not enforced)")))?;
        if let Some(worktree) = &self.worktree {
            let branch = self.branch.as_ref().map(|name| format!(", on branch {name}")).unwrap_or_default();
            rows.line("worktree", DIM, &format!("{worktree}{branch}"))?;
        }
        if !self.reads.is_empty() {
            let shown: Vec<_> = self.reads.iter().take(READS).map(RepoPath::as_str).collect();
            let rest = if self.reads.len() > READS { ", …" } else { "" };
            rows.line("read", DIM, &format!("{}{rest}", shown.join(", ")))?;
        }
        for file in &self.files {
            rows.file(file)?;
        }
        let changed: BTreeSet<_> = self.files.iter().map(|file| &file.path).collect();
        let idle = self.writes.iter().filter(|path| !changed.contains(path));
        rows.list("allowed", DIM, idle.map(|path| format!("a write to {path}, which left no change")))?;
        self.print_deeds(rows)?;
        self.print_incidents(rows)?;
        if !self.unused_scope.is_empty() {
            rows.line("unused", DIM, &self.unused_scope.join(", "))?;
        }
        rows.list("undo", BOLD, self.undo_breaches())
    }

    /// What it did besides changing files.
    fn print_deeds(&self, rows: &mut Rows) -> Result<()> {
        for check in self.checks.iter().rev().take(MOST).rev() {
            let tone = match check.result {
                CheckResult::Passed => GREEN,
                CheckResult::Failed => RED,
                CheckResult::Unknown => DIM,
            };
            rows.line("check", tone, &format!("{}: {}", clip(&check.command, 100), check.verdict()))?;
        }
        let commits = self.commits.iter();
        rows.list(
            "commit",
            GREEN,
            commits.map(|it| format!("{} {}", it.id.get(..10).unwrap_or(&it.id), it.subject)),
        )?;
        for moved in self.refs.iter().take(MOST) {
            let doubt = if moved.moved.inferred { ", inferred" } else { "" };
            rows.line("git", YELLOW, &format!("{}{doubt}", moved.description))?;
            // A command that was cut short would not be the command.
            writeln!(rows.out, "{}{:9}{DIM}to put back:{DIM:#} {}", rows.indent, "", plain(&moved.put_back))?;
        }
        rows.more("git", YELLOW, self.refs.len().saturating_sub(MOST))?;
        rows.part_of("granted", YELLOW, self.grants.iter().map(|it| it.detail.clone()), self.grants.len())?;
        rows.part_of("remote", YELLOW, self.remote.iter().map(|it| it.detail.clone()), self.remote_count)
    }

    fn print_incidents(&self, rows: &mut Rows) -> Result<()> {
        rows.part_of("denied", YELLOW, self.denials.iter().map(denial), self.denial_count)?;
        rows.list("unmet", ALARM, self.unmet.iter().map(|unmet| unmet.detail.clone()))?;
        rows.list("flagged", ALARM, self.flags.iter().map(|flag| flag.detail.clone()))?;
        rows.list("NOT SEEN", ALARM, self.not_seen.iter().map(not_seen))?;
        let unknown = self.unknown_commands.iter().take(UNKNOWN_COMMANDS);
        rows.part_of("unknown", DIM, unknown.map(|command| clip(command, 100).into()), self.unknown_count)
    }
}

fn denial(denial: &Incident) -> String {
    let mode = if denial.observed { " (observed only)" } else { "" };
    format!("{}{mode}: {}", denial.code, first_sentence(&denial.detail))
}

fn not_seen(gap: &Incident) -> String {
    match &gap.command {
        Some(command) => format!("`{}`: {}", clip(command, 80), gap.detail),
        None => gap.detail.clone(),
    }
}

impl<'a> Rows<'a> {
    fn under(out: &'a mut dyn Write, heading: &str) -> Result<Self> {
        writeln!(out, "\n{YELLOW}{heading}{YELLOW:#}")?;
        Ok(Self { out, indent: "  " })
    }

    fn line(&mut self, label: &str, tone: Style, text: &str) -> Result<()> {
        writeln!(self.out, "{}{tone}{label:9}{tone:#}{}", self.indent, plain(&clip(text, 300)))
    }

    fn list(&mut self, label: &str, tone: Style, lines: impl IntoIterator<Item = String>) -> Result<()> {
        let lines: Vec<_> = lines.into_iter().collect();
        let total = lines.len();
        self.part_of(label, tone, lines.into_iter(), total)
    }

    /// Prints the first of `lines`, and how many more there are of `total`.
    fn part_of(
        &mut self,
        label: &str,
        tone: Style,
        lines: impl Iterator<Item = String>,
        total: usize,
    ) -> Result<()> {
        let mut left = total;
        for line in lines.take(MOST) {
            self.line(label, tone, &line)?;
            left = left.saturating_sub(1);
        }
        self.more(label, tone, left)
    }

    fn more(&mut self, label: &str, tone: Style, number: usize) -> Result<()> {
        if number == 0 { Ok(()) } else { self.line(label, tone, &format!("and {number} more")) }
    }

    fn file(&mut self, file: &FileReport) -> Result<()> {
        let (label, tone) = match (&file.breach, file.candidates.is_empty()) {
            (None, _) => (file.status.word(), GREEN),
            (Some(_), true) => ("BREACH", ALARM),
            (Some(_), false) => ("SUSPECT", ALARM),
        };
        let indent = self.indent;
        let path = plain(file.place.as_str());
        writeln!(self.out, "{indent}{tone}{label:9}{tone:#}{path}  {DIM}{}{DIM:#}", plain(&notes(file)))?;
        for line in file.lines.diff.iter().flat_map(|diff| diff.split_terminator('\n')) {
            let tone = match line.chars().next() {
                Some('+') => GREEN,
                Some('-') => RED,
                _ => DIM,
            };
            writeln!(self.out, "{indent}  {tone}{}{tone:#}", plain_lines(line))?;
        }
        Ok(())
    }
}

fn notes(file: &FileReport) -> String {
    let mut notes = vec![file.lines.counts()];
    if file.breach.is_some() {
        notes.push(file.status.word().into());
    }
    if file.reverted {
        notes.push("reverted".into());
    }
    if !file.candidates.is_empty() {
        notes.push(format!("by one of {}", file.candidates.join(", ")));
        if file.breach.is_some() {
            notes.push("none of whom may write it".into());
        }
    } else if file.inferred {
        notes.push("inferred".into());
    }
    if let (Some(_), Some(command)) = (&file.breach, &file.command) {
        notes.push(format!("by `{}`", clip(command, 80)));
    }
    notes.join(", ")
}
