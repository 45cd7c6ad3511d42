//! `sdc audit`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::analysis::Workspace;
use crate::cli::contracts::signing::Signing;
use crate::cli::{Outcome, complain, here, print_json, status, stdout};
use crate::clock;
use crate::contract::Secret;
use crate::engine::story::Story;
use crate::history::Kept;
use crate::ids::{RepoPath, SessionId};
use crate::journal::log::{Log, Record};
use crate::journal::store::{self, Project, Session, Store};
use crate::report::{Audit, Selection, SessionReport, Unclaimed, otlp};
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
  sdc audit --agent a3f --diff     One agent's changes
  sdc audit --all --file src/db    Who touched this, in any session
  sdc audit --html audit.html      One page with a timeline, a map and diffs
  sdc audit --strict               For CI: exit 1 on a breach or a broken log";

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
    /// Only agents with this id, start of an id, name or type
    #[arg(long)]
    agent: Option<String>,
    /// Only this file or folder
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Show the changes
    #[arg(long)]
    diff: bool,
    /// Exit 1 on a breach, a flagged call, or a log that fails its check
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

/// A log, the session around it, and the key to check it with.
pub struct Source {
    pub log: Log,
    pub session: Session,
    pub key: Option<Secret>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let workspace = here()?;
        let project = Store::locate_or_empty().project_around(&workspace);
        let sources = self.sources(&project, &workspace)?;
        let format = if self.json {
            Format::Json
        } else if self.html.is_some() {
            Format::Html
        } else {
            self.format
        };
        if let Some(contract) = &self.contract {
            return super::fidelity::report(contract, &sources, self.audit_log.is_some(), self.strict);
        }
        let unclaimed = project
            .unclaimed()?
            .into_iter()
            .filter_map(|file| store::read_contract(&file).ok())
            .filter(|_| self.audit_log.is_none());
        let unclaimed = unclaimed.map(|found| Unclaimed {
            contract_id: found.fields.contract_id,
            subagent: found.fields.subagent,
            task: found.fields.task,
        });
        let mut audit = Audit { version: 1, sessions: Vec::new(), unclaimed: unclaimed.collect() };
        if sources.is_empty() {
            let nothing =
                "no session has been recorded for this project; `sdc doctor` says whether the hook runs";
            ensure!(!self.verify && !self.strict, nothing);
            complain(format_args!(
                "sdc: {}",
                if self.since.is_some() {
                    "nothing has been recorded for this project since then"
                } else {
                    nothing
                }
            ));
        }
        if self.verify {
            return verify(&sources, format == Format::Json);
        }
        let since = self.since.map(clock::millis).unwrap_or_default();
        let file = self.file.as_ref().map(|file| workspace.link_target(&workspace.project().join(file)).real);
        let selection =
            Selection { agent: self.agent.clone(), file, diffs: self.diff || format == Format::Html };
        for Source { log, session, key } in
            sources.iter().filter(|_| format != Format::Otlp || self.strict || self.agent.is_some())
        {
            let story = Story::read(log, key.as_ref(), &since)?;
            let report =
                SessionReport::new(session.name.as_str(), &log.path, &story, &Kept::of(session), &selection);
            audit.sessions.extend(Some(report).filter(|report| {
                sources.len() == 1
                    || !report.agents.is_empty()
                    || !report.unattributed.is_empty()
                    || !report.integrity.is_sound()
            }));
        }
        if let Some(agent) = self
            .agent
            .as_ref()
            .filter(|_| self.file.is_none() && audit.sessions.iter().all(|session| session.agents.is_empty()))
        {
            bail!("no agent {} was recorded there; --all looks in every session", plain(agent));
        }
        let mut out = BufWriter::new(stdout());
        match (format, &self.html) {
            (Format::Text, _) => audit.print(&mut out)?,
            (Format::Json, _) => print_json(&audit)?,
            (Format::Markdown, _) => out.write_all(audit.markdown()?.as_bytes())?,
            (Format::Html, None) => out.write_all(audit.html()?.as_bytes())?,
            (Format::Html, Some(path)) => {
                crate::files::save(path, audit.html()?.as_bytes())?;
                writeln!(out, "Wrote {}", plain(&path.to_string_lossy()))?;
            }
            (Format::Otlp, _) => {
                let named = selection.file.as_ref().map(|file| RepoPath::of(file, workspace.project()));
                let wanted = |record: &Record| {
                    let by_agent = self.agent.is_none()
                        || audit
                            .sessions
                            .iter()
                            .flat_map(|session| &session.agents)
                            .any(|agent| Some(&agent.id) == record.agent.as_ref());
                    by_agent
                        && record.ts >= since
                        && named.as_ref().is_none_or(|path| {
                            record
                                .paths()
                                .any(|own| std::path::Path::new(own.as_str()).starts_with(path.as_str()))
                        })
                };
                sources.iter().try_for_each(|source| {
                    otlp::export(
                        &source.log,
                        source.session.name.as_str(),
                        source.key.as_ref(),
                        wanted,
                        &mut out,
                    )
                    .map(drop)
                })?;
            }
        }
        out.flush()?;
        Ok(status(!self.strict || audit.is_clean()))
    }

    /// The logs that the flags select, oldest first.
    fn sources(&self, project: &Project, workspace: &Workspace) -> Result<Vec<Source>> {
        if let Some(path) = &self.audit_log {
            let (log, name) = (Log::at(path.clone()), path.file_stem().unwrap_or_default().to_string_lossy());
            let session = Session {
                folder: path.parent().unwrap_or(path).into(),
                ..project.session(log.session().map_or(&name, SessionId::as_str))
            };
            // The hook signs with the key file alone.
            let key = if log.session().is_some() {
                project.store.existing_key()?.or(self.signing.given()?)
            } else {
                self.signing.existing()?
            };
            return Ok(vec![Source { log, session, key }]);
        }
        let mut sessions = project.sessions()?;
        match (&self.session, self.since) {
            (Some(wanted), _) => sessions = vec![crate::engine::story::find_session(sessions, wanted)?],
            (None, Some(since)) => sessions
                .retain(|session| session.last_written() >= Some(since - std::time::Duration::from_secs(1))),
            _ if self.all || self.contract.is_some() => {}
            _ => {
                sessions = Vec::from_iter(last_with_work(sessions, workspace));
                // An agent that was moved to it is recorded in the session that launched it.
                if let Some(last) = sessions.first() {
                    sessions.extend(last.homes_of_guests()?);
                }
            }
        }
        let key = project.store.existing_key()?;
        Ok(sessions
            .into_iter()
            .rev()
            .map(|session| Source { log: session.log(), session, key: key.clone() })
            .collect())
    }
}

/// The last session in which a call was made, and if there are several checkouts, in this one or in
/// a worktree inside it, where a host makes its own.
fn last_with_work(sessions: Vec<Session>, workspace: &Workspace) -> Option<Session> {
    let rank = |session: &Session| {
        let start = session.log().first(8);
        let project = start.first().and_then(Record::project);
        let elsewhere = project.is_some_and(|project| !project.starts_with(workspace.root()));
        let idle = (1..8).contains(&start.len())
            && start.iter().all(|record| record.tool.is_empty() && record.subagent.is_none());
        (idle, elsewhere)
    };
    sessions.into_iter().take(50).min_by_key(rank)
}

fn verify(sources: &[Source], json: bool) -> Outcome {
    let (mut sound, mut reports) = (true, Vec::new());
    for Source { log, session, key } in sources {
        let integrity = log.read(key.as_ref(), |_| {})?;
        sound &= integrity.is_sound();
        if !json {
            writeln!(stdout(), "{}: {}", plain(session.name.as_str()), plain(&integrity.summary()))?;
        }
        reports.push(
            json!({"session": session.name, "log": log.path.to_string_lossy(), "integrity": integrity}),
        );
    }
    if json {
        print_json(&json!({"version": 1, "verified": sound, "sessions": reports}))?;
    }
    Ok(status(sound))
}
