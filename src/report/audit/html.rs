//! The audit as one offline page: what needs a look, the tree, a timeline, a map of the repository, and diffs.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::agent::AgentReport;
use super::files::FileReport;
use super::{Audit, SessionReport, Unclaimed};
use crate::clock;
use crate::report::page;

/// The colours that the stylesheet has for agents. Each agent also has a number.
const COLOURS: usize = 10;
/// Marks in one agent's lane.
const MARKS: usize = 400;
/// Files that the map counts.
const MAP_FILES: usize = 100_000;
/// Untouched files that one folder shows as squares.
const SQUARES: usize = 60;
/// Folders that the map shows, besides those with changes.
const QUIET_FOLDERS: usize = 12;

#[derive(Serialize)]
struct Page<'a> {
    parts: Vec<Part<'a>>,
    unclaimed: &'a [Unclaimed],
}

/// One session's part of the page.
#[derive(Serialize)]
struct Part<'a> {
    report: &'a SessionReport,
    log: String,
    /// One for each agent of the report, in its order.
    lanes: Vec<Lane<'a>>,
    ticks: [String; 5],
    map: Vec<Folder<'a>>,
}

#[derive(Serialize)]
struct Lane<'a> {
    /// What stands in the agent's badge.
    label: String,
    /// None for the main agent and for reverts, which are grey.
    colour: Option<usize>,
    undo: Option<String>,
    /// This and `width` are in percent of the session.
    from: f64,
    width: f64,
    marks: Vec<Mark<'a>>,
}

#[derive(Serialize)]
struct Mark<'a> {
    at: f64,
    classes: String,
    title: &'a str,
}

#[derive(Default, Serialize)]
struct Folder<'a> {
    name: String,
    touched: Vec<Square<'a>>,
    untouched: usize,
    squares: usize,
}

#[derive(Serialize)]
struct Square<'a> {
    path: &'a str,
    /// The agent's place in the report, if one is known.
    agent: Option<usize>,
    classes: String,
}

/// A session's length, on which its moments are placed.
struct Scale<'a> {
    started: &'a str,
    seconds: f64,
}

impl Audit {
    pub fn html(&self) -> Result<String> {
        let page = Page { parts: self.sessions.iter().map(Part::of).collect(), unclaimed: &self.unclaimed };
        page::render("audit.html", include_str!("audit.html"), &page)
    }
}

impl<'a> Part<'a> {
    fn of(report: &'a SessionReport) -> Self {
        let scale = Scale::of(report);
        let mut lanes = Vec::new();
        let mut subagents = 0;
        for agent in &report.agents {
            let mut lane = Lane::of(agent, &scale);
            if agent.reverts.is_some() {
                lane.label = "↩".into();
            } else if !agent.id.is_main() {
                lane.colour = Some(subagents % COLOURS);
                subagents += 1;
                lane.label = subagents.to_string();
            }
            lanes.push(lane);
        }
        let ticks = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| scale.label(share));
        Self { report, log: report.integrity.summary(), lanes, ticks, map: map(report) }
    }
}

impl<'a> Lane<'a> {
    const NARROWEST: f64 = 0.4;

    fn of(agent: &'a AgentReport, scale: &Scale) -> Self {
        let mut marks = Vec::new();
        for denial in &agent.denials {
            marks.push(Mark {
                at: scale.percent(&denial.ts),
                classes: "denied".into(),
                title: &denial.detail,
            });
        }
        for file in &agent.files {
            marks.push(Mark {
                at: scale.percent(&file.ts),
                classes: classes(file),
                title: file.place.as_str(),
            });
        }
        marks.truncate(MARKS);
        let from = scale.percent(&agent.started);
        let width = (scale.percent(&agent.ended) - from).max(Self::NARROWEST);
        Self { label: "M".into(), colour: None, undo: agent.undo_breaches(), from, width, marks }
    }
}

fn classes(file: &FileReport) -> String {
    let evidence = match (file.candidates.is_empty(), file.inferred) {
        (false, _) => "unattributed",
        (true, true) => "inferred",
        (true, false) => "proven",
    };
    if file.breach.is_some() { format!("{evidence} breach") } else { evidence.into() }
}

impl<'a> Scale<'a> {
    fn of(report: &'a SessionReport) -> Self {
        let mut scale = Self { started: &report.started, seconds: 0.0 };
        // A revert can come days later, and would squeeze the agents into one corner.
        let agents = report.agents.iter().filter(|agent| agent.reverts.is_none());
        let ended = agents.map(|agent| &agent.ended).max().unwrap_or(&report.ended);
        scale.seconds = scale.seconds_to(ended).max(0.001);
        scale
    }

    fn seconds_to(&self, ts: &str) -> f64 {
        match (clock::parse(self.started), clock::parse(ts)) {
            (Some(start), Some(at)) => clock::since(start, at).as_secs_f64(),
            _ => 0.0,
        }
    }

    fn percent(&self, ts: &str) -> f64 {
        (self.seconds_to(ts) / self.seconds * 1000.0).round().min(1000.0) / 10.0
    }

    fn label(&self, share: f64) -> String {
        let seconds = self.seconds * share;
        match self.seconds {
            ..1.0 => format!("{:.0} ms", seconds * 1000.0),
            ..120.0 => format!("{seconds:.1} s"),
            ..600.0 => format!("{:.1} min", seconds / 60.0),
            _ => format!("{:.0} min", seconds / 60.0),
        }
    }
}

/// The first two folders of a path.
fn folder_of(path: &str) -> String {
    match path.rsplit_once('/') {
        Some((folders, _)) => folders.split('/').take(2).collect::<Vec<_>>().join("/") + "/",
        None => "./".into(),
    }
}

/// The files that were changed, among those that are in the project now.
fn map(report: &SessionReport) -> Vec<Folder<'_>> {
    let mut squares = Vec::new();
    for (at, agent) in report.agents.iter().enumerate().filter(|(_, agent)| agent.reverts.is_none()) {
        for file in &agent.files {
            squares.push(Square { path: file.place.as_str(), agent: Some(at), classes: classes(file) });
        }
    }
    for file in &report.unattributed {
        squares.push(Square { path: file.place.as_str(), agent: None, classes: classes(file) });
    }
    for file in &report.outside {
        squares.push(Square { path: file.place.as_str(), agent: None, classes: "outside".into() });
    }
    let touched: HashSet<&str> = squares.iter().map(|square| square.path).collect();

    let mut folders: BTreeMap<String, Folder> = BTreeMap::new();
    for square in squares {
        folders.entry(folder_of(square.path)).or_default().touched.push(square);
    }
    for path in files_in(Path::new(&report.project)) {
        if !touched.contains(path.as_str()) {
            folders.entry(folder_of(&path)).or_default().untouched += 1;
        }
    }
    let named = |(name, folder): (String, _)| {
        let Folder { touched, untouched, .. } = folder;
        Folder { name, touched, untouched, squares: untouched.min(SQUARES) }
    };
    let (mut shown, mut quiet): (Vec<_>, Vec<_>) =
        folders.into_iter().map(named).partition(|folder| !folder.touched.is_empty());
    quiet.sort_by_key(|folder| std::cmp::Reverse(folder.untouched));
    shown.extend(quiet.into_iter().take(QUIET_FOLDERS));
    shown
}

fn files_in(project: &Path) -> Vec<String> {
    // A log of the Python package names no project.
    if !project.is_absolute() {
        return Vec::new();
    }
    let entries = ignore::Walk::new(project).flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())).take(MAP_FILES);
    files
        .map(|file| file.path().strip_prefix(project).unwrap_or(file.path()).to_string_lossy().into())
        .collect()
}
