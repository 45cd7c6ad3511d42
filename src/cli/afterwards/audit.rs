//! `sdc audit`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::analysis::Workspace;
use crate::cli::contracts::signing::Signing;
use crate::cli::{Outcome, complain, here, print_json, status, stdout};
use crate::clock;
use crate::engine::story::Matches;
use crate::history::History;
use crate::ids::RepoPath;
use crate::journal::log::Record;
use crate::journal::store::{Project, Session, Store};
use crate::report::{Audit, Selection, Source, Span, Wanted, otlp};
use crate::text::plain;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// For a pull request
    #[value(alias = "md")]
    Markdown,
    /// One offline page
    Html,
    /// OpenTelemetry log records, as OTLP JSON lines
    Otlp,
}

const EXAMPLES: &str = "\
Examples:
  sdc audit                        The last session, as a delegation tree
  sdc audit --format markdown      For a pull request's description
  sdc audit --all --file src/db    Who touched this, in any session
  sdc audit --html audit.html      One page with a timeline, a map and diffs
  sdc audit --strict               For CI: exit 1 unless all was seen and is clean";

/// Show what each agent changed, and what it was denied
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// One session, by its id or the start of it
    #[arg(long, value_name = "ID", conflicts_with = "all")]
    session: Option<String>,
    /// Every session of this project
    #[arg(long)]
    all: bool,
    /// Only what happened since then, in any session: 30m, 2h, 7d, a date or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = clock::parse_since)]
    since: Option<SystemTime>,
    /// Only agents with this id, start of an id, name, type or words of their task
    #[arg(long)]
    agent: Option<String>,
    /// Only this file or folder
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Show the changes
    #[arg(long)]
    diff: bool,
    /// Exit 1 on a breach or a suspected one, a flagged call, anything not seen, or a log that fails its check
    #[arg(long)]
    strict: bool,
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write the page to this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["format", "json"])]
    html: Option<PathBuf>,
    /// Only check the log's chain of signatures; exit 1 if it fails
    #[arg(long)]
    verify: bool,
    /// Only score this contract's records, as JSON
    #[arg(long, value_name = "FILE", conflicts_with = "verify")]
    contract: Option<PathBuf>,
    /// Read this log rather than the project's
    #[arg(long, value_name = "FILE", conflicts_with_all = ["session", "all"])]
    audit_log: Option<PathBuf>,
    #[command(flatten)]
    signing: Signing,
}

impl Args {
    pub fn run(self) -> Outcome {
        let workspace = here()?;
        let project = Store::locate_or_empty().project_around(&workspace);
        let mut selection = self.selection(&project, &workspace);
        let sources = match &self.audit_log {
            Some(path) => vec![self.named_log(&project, path)?],
            None => Source::all(&project, self.sessions(&project, &workspace, &mut selection)?)?,
        };
        if let Some(contract) = &self.contract {
            return super::fidelity::report(contract, &sources, self.audit_log.is_some(), self.strict);
        }
        if sources.is_empty() {
            self.say_that_there_is_nothing()?;
        }
        if self.verify {
            return verify(&sources, self.format() == Format::Json);
        }

        // An export needs the report only to pick agents, or for its exit status.
        let is_needed = self.format() != Format::Otlp || self.strict || self.agent.is_some();
        let mut audit = Audit::of(if is_needed { &sources } else { &[] }, &selection)?;
        if self.audit_log.is_none() {
            audit.add_unclaimed(&project)?;
        }
        if let Some(agent) = &self.agent
            && self.file.is_none()
            && audit.agents().next().is_none()
        {
            bail!("no agent {} was recorded there; --all looks in every session", plain(agent));
        }
        let mut out = BufWriter::new(stdout());
        match (self.format(), &self.html) {
            (Format::Text, _) => audit.print(&mut out)?,
            (Format::Json, _) => print_json(&audit)?,
            (Format::Markdown, _) => out.write_all(audit.markdown()?.as_bytes())?,
            (Format::Html, None) => out.write_all(audit.html()?.as_bytes())?,
            (Format::Html, Some(path)) => {
                crate::files::save(path, audit.html()?.as_bytes())?;
                writeln!(out, "Wrote {}", plain(&path.to_string_lossy()))?;
            }
            (Format::Otlp, _) => export(&sources, &selection, &audit, &workspace, &mut out)?,
        }
        out.flush()?;
        Ok(status(!self.strict || audit.is_clean()))
    }

    fn format(&self) -> Format {
        if self.json {
            Format::Json
        } else if self.html.is_some() {
            Format::Html
        } else {
            self.format
        }
    }

    fn selection(&self, project: &Project, workspace: &Workspace) -> Selection {
        let place = |file: &PathBuf| {
            History::new(project, workspace)
                .file_at(&workspace.link_target(&workspace.project().join(file)).real)
        };
        Selection {
            agent: self.agent.clone().map(|text| Wanted { text, found: Vec::new() }),
            file: self.file.as_ref().map(place),
            since: self.since,
            diffs: self.diff || self.format() == Format::Html,
        }
    }

    /// The sessions to read, newest first. The agents that `--agent` stands for are added to `selection`.
    fn sessions(
        &self,
        project: &Project,
        workspace: &Workspace,
        selection: &mut Selection,
    ) -> Result<Vec<Session>> {
        let span = match (&self.session, self.since) {
            (Some(wanted), _) => Span::One(wanted),
            (None, Some(since)) => Span::Since(since),
            (None, None) if self.all || self.contract.is_some() => Span::All,
            (None, None) => Span::Last,
        };
        let mut sessions = span.sessions(project, workspace)?;
        let Some(wanted) = &mut selection.agent else { return Ok(sessions) };
        wanted.found = Matches::among(&sessions, &wanted.text)?.agents;
        if wanted.found.is_empty() && matches!(span, Span::Last) {
            wanted.found = Matches::among(&project.sessions()?, &wanted.text)?.agents;
            for agent in &wanted.found {
                if sessions.iter().all(|session| session.name != agent.session.name) {
                    sessions.push(agent.session.clone());
                }
            }
        }
        Ok(sessions)
    }

    fn named_log(&self, project: &Project, path: &Path) -> Result<Source> {
        let source = Source::at(project, path);
        // The hook signs with the key file alone.
        let key = match source.log.session() {
            Some(_) => project.store.existing_key()?.or(self.signing.given()?),
            None => self.signing.existing()?,
        };
        Ok(Source { key, ..source })
    }

    /// A check of nothing must not pass.
    fn say_that_there_is_nothing(&self) -> Result<()> {
        const NO_SESSION: &str =
            "no session has been recorded for this project; `sdc doctor` says whether the hook runs";
        ensure!(!self.verify && !self.strict, NO_SESSION);
        match self.since {
            Some(_) => complain("sdc: nothing has been recorded for this project since then"),
            None => complain(format_args!("sdc: {NO_SESSION}")),
        }
        Ok(())
    }
}

fn export(
    sources: &[Source],
    selection: &Selection,
    audit: &Audit,
    workspace: &Workspace,
    out: &mut impl Write,
) -> Result<()> {
    let since = selection.since.map(clock::millis).unwrap_or_default();
    let file = selection.file.as_ref().map(|file| RepoPath::of(&file.real(), workspace.project()));
    let wanted = |record: &Record| {
        let is_by_agent = || audit.agents().any(|agent| Some(&agent.id) == record.agent.as_ref());
        let names =
            |file: &RepoPath| record.paths().any(|own| Path::new(own.as_str()).starts_with(file.as_str()));
        record.ts >= since && (selection.agent.is_none() || is_by_agent()) && file.as_ref().is_none_or(names)
    };
    for source in sources {
        otlp::export(source, wanted, out)?;
    }
    Ok(())
}

fn verify(sources: &[Source], as_json: bool) -> Outcome {
    let mut is_sound = true;
    let mut reports = Vec::new();
    for Source { log, session, key } in sources {
        let integrity = log.read(key.as_ref(), |_| {})?;
        is_sound &= integrity.is_sound();
        if !as_json {
            writeln!(stdout(), "{}: {}", plain(session.name.as_str()), plain(&integrity.summary()))?;
        }
        reports.push(
            json!({"session": session.name, "log": log.path.to_string_lossy(), "integrity": integrity}),
        );
    }
    if as_json {
        print_json(&json!({"version": 1, "verified": is_sound, "sessions": reports}))?;
    }
    Ok(status(is_sound))
}
