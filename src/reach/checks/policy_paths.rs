//! The checks on a policy's path patterns.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::policy::Table;
use crate::contract::{Anchor, Patterns, Reach, Terms};
use crate::reach::Finding;
use crate::reach::catalogue::{POLICY_PATTERN_UNMATCHED, POLICY_WRITE_FORBIDDEN};
use crate::reach::discover::all_paths;
use crate::reach::init::is_usual_secret;
use crate::reach::settings::unreadable_in;

pub struct PathCheck<'a> {
    anchor: Anchor<'a>,
    /// Every path in the project, listed when it is first needed.
    paths: OnceCell<Vec<PathBuf>>,
    /// What the project's settings deny too.
    denied: Vec<String>,
}

impl<'a> PathCheck<'a> {
    pub fn new(project: &'a Path) -> Self {
        Self {
            anchor: Anchor { root: project, home: Path::new("/nonexistent") },
            paths: OnceCell::new(),
            denied: unreadable_in(project),
        }
    }

    /// `common` holds for the table's agents too.
    pub fn check(&self, table: &Table, common: &Terms, findings: &mut Vec<Finding>) {
        let terms = table.terms;
        let unmatched = |key: &str, pattern: &str| {
            let message = format!("`{pattern}` matches nothing here.");
            table.finding(POLICY_PATTERN_UNMATCHED, key, message).marking(pattern)
        };
        for pattern in in_project(terms.read.as_ref()) {
            if self.matches(pattern, Reach::Scope).next().is_none() {
                findings.push(unmatched("read", pattern));
            }
        }
        for pattern in in_project(terms.write.as_ref()) {
            if self.is_wholly_forbidden(pattern, [&terms.forbid, &common.forbid]) {
                let message = format!("All that `{pattern}` grants is forbidden, and `forbid` wins.");
                findings.push(table.finding(POLICY_WRITE_FORBIDDEN, "write", message).marking(pattern));
            } else if self.matches(pattern, Reach::Scope).next().is_none() {
                findings.push(unmatched("write", pattern));
            }
        }
        for pattern in in_project(Some(&terms.forbid)) {
            // These are no slips: they guard a file that may come later, or that only some people have.
            let is_precaution = is_usual_secret(pattern) || self.denied.contains(pattern);
            if !is_precaution && self.matches(pattern, Reach::Forbid).next().is_none() {
                findings.push(unmatched("forbid", pattern));
            }
        }
    }

    fn matches(&self, pattern: &str, reach: Reach) -> impl Iterator<Item = &PathBuf> {
        let alone = Patterns(vec![pattern.into()]);
        let paths = self.paths.get_or_init(|| all_paths(self.anchor.root));
        paths.iter().filter(move |path| alone.matching(path, self.anchor, reach).is_some())
    }

    /// Whether the files that match today are forbidden, and so is a made-up one that would match.
    fn is_wholly_forbidden(&self, pattern: &str, lists: [&Patterns; 2]) -> bool {
        let is_forbidden =
            |path: &Path| lists.iter().any(|list| list.matching(path, self.anchor, Reach::Forbid).is_some());
        let made_up = self.anchor.root.join(pattern.replace("**/", "").replace(['*', '?'], "x"));
        is_forbidden(&made_up)
            && self.matches(pattern, Reach::Scope).all(|path| path.is_dir() || is_forbidden(path))
    }
}

/// The patterns of a list that name something in the project, and are no exceptions.
fn in_project(list: Option<&Patterns>) -> impl Iterator<Item = &String> {
    let patterns = list.into_iter().flat_map(|list| &list.0);
    patterns.filter(|pattern| !pattern.starts_with(['!', '/', '~']) && !pattern.starts_with(".."))
}
