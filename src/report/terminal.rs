//! The audit as a delegation tree on a terminal.

use std::io::{Result, Write};

use anstyle::{AnsiColor, Style};

use super::audit::{AgentReport, Audit, FileReport, SessionReport};
use crate::journal::log::Status;
use crate::text::{clip, count, plain, plain_lines};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
/// Lines of one kind for one agent. `--json` has the rest.
const MOST: usize = 20;

impl Audit {
    pub fn print(&self, out: &mut impl Write) -> Result<()> {
        for (number, session) in self.sessions.iter().enumerate() {
            out.write_all(if number > 0 { b"\n" } else { b"" })?;
            session.print(out)?;
        }
        for contract in &self.unclaimed {
            let (id, agent, task) =
                (plain(&contract.contract_id), plain(&contract.subagent), clip(&contract.task, 60));
            writeln!(out, "{YELLOW}Never claimed:{YELLOW:#} {id}, bound to {agent} ({})", plain(&task))?;
        }
        Ok(())
    }
}

impl SessionReport {
    fn print(&self, out: &mut impl Write) -> Result<()> {
        let (totals, when) = (&self.totals, self.started.get(..16).unwrap_or_default().replace('T', " "));
        writeln!(
            out,
            "{BOLD}Session {}{BOLD:#}  {DIM}{} UTC  {}{DIM:#}",
            plain(&self.session),
            plain(&when),
            plain(&self.project)
        )?;
        let alarm = if totals.breaches > 0 { RED } else { Style::new() };
        let breaches = format!("{} breach{}", totals.breaches, if totals.breaches == 1 { "" } else { "es" });
        let (agents, files, denials) = (
            count(totals.subagents, "subagent"),
            count(totals.files_changed, "file"),
            count(totals.denials, "denial"),
        );
        writeln!(out, "{agents}, {files} changed, {denials}, {alarm}{breaches}{alarm:#}\n")?;

        // For each level, whether more agents follow at it.
        let mut follows = Vec::new();
        for (at, agent) in self.agents.iter().enumerate() {
            let later = || self.agents[at + 1..].iter().map(|later| later.depth);
            let has_sibling =
                later().take_while(|depth| *depth >= agent.depth).any(|depth| depth == agent.depth);
            follows.resize(agent.depth.saturating_sub(1), false);
            let bars = |follows: &[bool]| {
                follows.iter().map(|more| if *more { "│  " } else { "   " }).collect::<String>()
            };
            let branch = if agent.depth == 0 {
                ""
            } else if has_sibling {
                "├─ "
            } else {
                "└─ "
            };
            write!(out, "{DIM}{}{branch}{DIM:#}", bars(&follows))?;
            follows.extend((agent.depth > 0).then_some(has_sibling));
            let stem = if later().next() > Some(agent.depth) { "│ " } else { "  " };
            agent.print(out, &format!("{DIM}{}{stem}{DIM:#}", bars(&follows)))?;
        }
        if !self.unattributed.is_empty() {
            writeln!(out, "\n{YELLOW}Changed while commands of several agents overlapped{YELLOW:#}")?;
            self.unattributed.iter().try_for_each(|file| file.print(out, "  "))?;
        }
        if !self.shared_files.is_empty() {
            writeln!(out, "\n{YELLOW}Files with more than one writer{YELLOW:#}")?;
            self.shared_files.iter().try_for_each(|file| {
                writeln!(out, "  {}: {}", plain(file.path.as_str()), plain(&file.agents.join(", ")))
            })?;
        }
        let tone = if self.integrity.status == Status::Verified { DIM } else { RED };
        writeln!(out, "\n{tone}{}{tone:#}", plain(&self.integrity.summary()))
    }
}

impl AgentReport {
    fn print(&self, out: &mut impl Write, indent: &str) -> Result<()> {
        let name = self.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        let about = [&*self.agent_type, &*clip(&self.task, 80)]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(": ");
        let state = if self.stopped || self.parent.is_none() { "" } else { ", not ended" };
        let (calls, reads) = (count(self.calls, "call"), count(self.reads.len(), "path"));
        write!(out, "{BOLD}{}{}{BOLD:#}  ", plain(self.id.as_str()), plain(&name))?;
        write!(out, "{}{}", plain(&about), if about.is_empty() { "" } else { "  " })?;
        writeln!(out, "{DIM}{calls}, {reads} read, fidelity {:.2}{state}{DIM:#}", self.fidelity_score)?;

        let list = |out: &mut dyn Write, label: &str, tone: Style, lines: Vec<String>, total: usize| {
            let more = total.saturating_sub(MOST.min(lines.len()));
            let rest = (more > 0).then(|| format!("and {more} more"));
            let mut lines = lines.into_iter().take(MOST).chain(rest);
            lines.try_for_each(|line| {
                writeln!(out, "{indent}{tone}{label:9}{tone:#}{}", plain(&clip(&line, 300)))
            })
        };
        list(out, "terms", DIM, self.terms.clone(), 0)?;
        list(
            out,
            "told",
            DIM,
            self.constraints.iter().map(|text| format!("{text} (not enforced)")).collect(),
            0,
        )?;
        let reads = self
            .reads
            .iter()
            .take(6)
            .map(crate::ids::RepoPath::as_str)
            .chain((self.reads.len() > 6).then_some("…"))
            .collect::<Vec<_>>()
            .join(", ");
        list(out, "read", DIM, Vec::from_iter((!reads.is_empty()).then_some(reads)), 0)?;
        self.files.iter().try_for_each(|file| file.print(out, indent))?;
        let unseen: Vec<_> = self
            .writes
            .iter()
            .filter(|path| !self.files.iter().take(1000).any(|file| file.path == **path))
            .collect();
        list(
            out,
            "allowed",
            DIM,
            unseen.iter().take(MOST).map(|path| format!("a write to {path}, which left no change")).collect(),
            unseen.len(),
        )?;
        let denial = |denial: &crate::engine::story::Incident| {
            format!(
                "{}{}: {}",
                denial.code,
                if denial.observed { " (observed only)" } else { "" },
                denial.detail.split(". ").next().unwrap_or_default()
            )
        };
        list(out, "denied", YELLOW, self.denials.iter().map(denial).collect(), self.denial_count)?;
        list(out, "unmet", RED, self.unmet.iter().map(|unmet| unmet.detail.clone()).collect(), 0)?;
        list(
            out,
            "flagged",
            RED,
            self.flags.iter().map(|flag| flag.detail.clone()).collect(),
            self.flags.len(),
        )?;
        list(
            out,
            "unknown",
            DIM,
            self.unknown_commands.iter().take(5).map(|command| clip(command, 100).into()).collect(),
            self.unknown_count,
        )?;
        list(
            out,
            "unused",
            DIM,
            Vec::from_iter((!self.unused_scope.is_empty()).then(|| self.unused_scope.join(", "))),
            0,
        )?;
        if self.files.iter().any(|file| file.breach.is_some() && !file.reverted && file.status != "unchanged")
        {
            list(out, "undo", BOLD, vec![format!("sdc revert {} --out-of-scope", self.id)], 0)?;
        }
        Ok(())
    }
}

impl FileReport {
    fn print(&self, out: &mut impl Write, indent: &str) -> Result<()> {
        let (label, tone) = if self.breach.is_some() { ("BREACH", RED) } else { (self.status, GREEN) };
        let notes = [
            Some(self.lines.counts()),
            self.breach.as_ref().map(|_| self.status.into()),
            self.reverted.then(|| "reverted".into()),
            (!self.candidates.is_empty()).then(|| format!("by one of {}", self.candidates.join(", "))),
        ];
        let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
        writeln!(
            out,
            "{indent}{tone}{label:9}{tone:#}{}  {DIM}{}{DIM:#}",
            plain(self.path.as_str()),
            plain(&notes)
        )?;
        for line in self.lines.diff.iter().flat_map(|diff| diff.split_terminator('\n')) {
            let tone = match line.as_bytes().first() {
                Some(b'+') => GREEN,
                Some(b'-') => AnsiColor::Red.on_default(),
                _ => DIM,
            };
            writeln!(out, "{indent}  {tone}{}{tone:#}", plain_lines(line))?;
        }
        Ok(())
    }
}
