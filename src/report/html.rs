//! The audit as one offline page: the tree, a timeline, a map of the repository, and diffs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::audit::{Audit, SessionReport};
use crate::clock;

/// Files that the map counts.
const MAP_FILES: usize = 100_000;
/// Untouched files that one folder shows as squares.
const SQUARES: usize = 60;
/// Folders that the map shows, besides those with changes.
const QUIET_FOLDERS: usize = 12;

#[derive(Serialize)]
struct Square {
    path: String,
    /// The agent's place in the report, if one is known.
    agent: Option<usize>,
    verdict: &'static str,
}

#[derive(Default, Serialize)]
struct Folder {
    name: String,
    touched: Vec<Square>,
    untouched: usize,
    squares: usize,
}

impl Audit {
    pub fn html(&self) -> Result<String> {
        let page = |session| json!({"report": session, "lanes": lanes(session), "map": map(session), "log": session.integrity.summary()});
        let pages: Vec<_> = self.sessions.iter().map(page).collect();
        super::page::render(
            "audit.html",
            include_str!("audit.html"),
            &json!({"pages": pages, "unclaimed": self.unclaimed}),
        )
    }
}

/// Each agent's span and marks, in percent of the session.
fn lanes(session: &SessionReport) -> serde_json::Value {
    let since_start = |ts: &str| {
        clock::parse(&session.started)
            .zip(clock::parse(ts))
            .map_or(0.0, |(start, at)| clock::since(start, at).as_secs_f64())
    };
    let length = since_start(&session.ended).max(0.001);
    let at = |ts: &str| (since_start(ts) / length * 1000.0).round().min(1000.0) / 10.0;
    let rows = session.agents.iter().map(|agent| {
        let files = agent.files.iter().map(|file| (&file.ts, if file.breach.is_some() { "breach" } else { "write" }, file.path.as_str()));
        let marks = files.chain(agent.denials.iter().map(|denial| (&denial.ts, "denied", denial.detail.as_str()))).take(400);
        let marks: Vec<_> = marks.map(|(ts, kind, title)| json!({"at": at(ts), "kind": kind, "title": title})).collect();
        json!({"from": at(&agent.started), "width": (at(&agent.ended) - at(&agent.started)).max(0.4), "marks": marks})
    });
    let label = |share: f64| match length * share {
        seconds if length < 1.0 => format!("{:.0} ms", seconds * 1000.0),
        seconds if length < 120.0 => format!("{seconds:.1} s"),
        seconds if length < 600.0 => format!("{:.1} min", seconds / 60.0),
        seconds => format!("{:.0} min", seconds / 60.0),
    };
    json!({"rows": rows.collect::<Vec<_>>(), "ticks": ([0.0, 0.25, 0.5, 0.75, 1.0].map(label))})
}

/// The first two folders of a path.
fn folder_of(path: &str) -> String {
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders);
    if folders.is_empty() {
        "./".into()
    } else {
        folders.split('/').take(2).collect::<Vec<_>>().join("/") + "/"
    }
}

/// The files that agents changed, among those that are in the project now.
fn map(session: &SessionReport) -> Vec<Folder> {
    let mut folders: BTreeMap<String, Folder> = BTreeMap::new();
    let owned = session.agents.iter().enumerate().filter(|(_, agent)| agent.agent_type != "revert");
    let owned = owned.flat_map(|(at, agent)| agent.files.iter().map(move |file| (Some(at), file)));
    let mut touched = std::collections::HashSet::new();
    for (agent, file) in owned.chain(session.unattributed.iter().map(|file| (None, file))) {
        let verdict = if file.breach.is_some() {
            "breach"
        } else if agent.is_none() {
            "unattributed"
        } else {
            "write"
        };
        folders.entry(folder_of(file.path.as_str())).or_default().touched.push(Square {
            path: file.path.to_string(),
            agent,
            verdict,
        });
        touched.insert(file.path.as_str());
    }
    let project = Path::new(&session.project);
    let files = ignore::Walk::new(project)
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    for entry in files.take(if project.is_absolute() { MAP_FILES } else { 0 }) {
        let path = entry.path().strip_prefix(project).unwrap_or(entry.path()).to_string_lossy();
        folders.entry(folder_of(&path)).or_default().untouched += usize::from(!touched.contains(&*path));
    }
    let mut all: Vec<_> = folders
        .into_iter()
        .map(|(name, folder)| Folder { name, squares: folder.untouched.min(SQUARES), ..folder })
        .collect();
    all.sort_by_key(|folder| {
        (folder.touched.is_empty(), if folder.touched.is_empty() { usize::MAX - folder.untouched } else { 0 })
    });
    all.truncate(all.iter().filter(|folder| !folder.touched.is_empty()).count() + QUIET_FOLDERS);
    all
}
