//! Finds what still stands against a granted pattern, by trying paths that it matches.
//!
//! The paths are the files that are there and one that is made up, so this serves only to warn.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use walkdir::WalkDir;

use crate::analysis::Workspace;
use crate::contract::{Anchor, Chain, Patterns, Reach, alternatives};
use crate::journal::entry::Grant;
use crate::judge::{Access, Verdict, shown, weigh_access};

/// Entries of the project that are looked at for one pattern.
const WALKED: usize = 20_000;
/// Different reasons that are given for one pattern.
const REASONS: usize = 3;
/// Stands in for a wildcard.
const MADE_UP: &str = "NEW";

/// A reason why a pattern does not get through.
#[derive(Debug, Serialize)]
pub struct Hindrance {
    pub pattern: String,
    pub extent: Extent,
    /// Whether such a call is put to the user, rather than denied.
    pub asks: bool,
    /// A path that it stops.
    pub path: String,
    /// The rule, and the link that holds it.
    pub reason: String,
}

/// How much of a pattern is stopped, by this reason and others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    All,
    Part,
}

pub fn all(grant: &Grant, workspace: &Workspace, chain: &Chain) -> Vec<Hindrance> {
    let chain = chain.enforced();
    let writes = grant.write.iter().map(|pattern| (Access::Write, pattern));
    let reads = grant.read.iter().map(|pattern| (Access::Read, pattern));
    writes.chain(reads).flat_map(|(access, pattern)| against(pattern, access, workspace, &chain)).collect()
}

fn against(pattern: &str, access: Access, workspace: &Workspace, chain: &Chain) -> Vec<Hindrance> {
    let mut found: Vec<Hindrance> = Vec::new();
    let mut extent = Extent::All;
    for sample in samples(pattern, workspace) {
        let target = workspace.target(&sample);
        let verdict = weigh_access(access, &target, "A call", chain);
        let Some(denial) = verdict.denial() else {
            extent = Extent::Part;
            continue;
        };
        let is_known = found.iter().any(|earlier| denial.rule.is_empty() || earlier.reason == denial.rule);
        if !is_known && found.len() < REASONS {
            found.push(Hindrance {
                pattern: pattern.into(),
                extent: Extent::All,
                asks: matches!(verdict, Verdict::Ask(_)),
                path: shown(&target, chain),
                reason: if denial.rule.is_empty() { denial.detail.clone() } else { denial.rule.clone() },
            });
        }
    }
    found.into_iter().map(|hindrance| Hindrance { extent, ..hindrance }).collect()
}

/// Paths that the pattern matches: first those that exist.
fn samples(pattern: &str, workspace: &Workspace) -> Vec<PathBuf> {
    let absolute = |path: &str| workspace.absolute(workspace.project(), path);
    let anchor = Anchor { root: workspace.project(), home: workspace.home() };
    let scope = Patterns(vec![pattern.into()]);
    let mut existing = Vec::new();
    let mut made_up = Vec::new();
    let mut room = WALKED;
    for plain in alternatives(pattern).unwrap_or_default() {
        let fixed: Vec<_> = plain.split('/').take_while(|name| !name.contains(['*', '?', '['])).collect();
        let start = workspace.target(&absolute(&fixed.join("/"))).written;
        let entries = WalkDir::new(start).sort_by_file_name().into_iter();
        for entry in entries
            .filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git")
            .flatten()
            .take(room)
        {
            room -= 1;
            if !entry.file_type().is_dir() {
                existing.push(entry.into_path());
            }
        }
        let filled = plain.replace("**/", "").replace("**", MADE_UP).replace('*', MADE_UP).replace('?', "x");
        let path = workspace.target(&absolute(&filled)).written;
        made_up.push(if path.is_dir() || plain.ends_with('/') { path.join(MADE_UP) } else { path });
    }
    existing.extend(made_up);
    existing.retain(|path| scope.matching(path, anchor, Reach::Scope).is_some());
    existing
}

impl fmt::Display for Hindrance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { pattern, path, reason, .. } = self;
        let fate = if self.asks { "is still put to the user" } else { "is still denied" };
        match self.extent {
            Extent::All => write!(f, "But {pattern} {fate}. {reason}"),
            Extent::Part => write!(f, "But part of {pattern}, such as {path}, {fate}. {reason}"),
        }
    }
}
