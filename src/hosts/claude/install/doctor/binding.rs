//! Whether the client names the call that starts each subagent. Its version does not tell, since the
//! file that does so is undocumented.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::hosts::claude::TESTED_VERSION;
use crate::hosts::setup::Finding;
use crate::journal::entry::{Dated, Fact};
use crate::journal::store::Session;
use crate::judge::Code;

const SESSIONS_READ: usize = 20;
const META_FILES_READ: usize = 10;
const TRANSCRIPT_FILES_LISTED: usize = 200_000;

pub fn check(sessions: &[Session], config_dir: &Path) -> Finding {
    if let Some(finding) = sessions.iter().take(SESSIONS_READ).find_map(last_binding) {
        return finding;
    }
    let metas = latest_meta_files(config_dir);
    if metas.is_empty() {
        return Finding::note(format!(
            "not known until a subagent has run; sdc is tested with Claude Code {TESTED_VERSION}"
        ));
    }
    let names_its_call = |path| fs::read_to_string(path).is_ok_and(|meta| meta.contains("\"toolUseId\""));
    if metas.iter().any(names_its_call) {
        return Finding::ok("this client records which call starts each subagent");
    }
    Finding::fail(format!(
        "this client does not record which call starts a subagent, so task blocks deny; \
         upgrade to {TESTED_VERSION} or later"
    ))
}

/// How the session's last attempt to join a subagent to its contract went.
fn last_binding(session: &Session) -> Option<Finding> {
    let mut last = None;
    let mut bound = HashSet::new();
    // A damaged log is `sdc audit`'s to report. The part that can be read is enough here.
    let _ = session.log().read_from(0, |record| {
        let Dated { ts, entry } = record.into();
        if matches!(entry.fact, Fact::Bound { .. }) {
            if entry.contract.is_some() {
                last = Some(Finding::ok(format!("a subagent was joined to its contract at {ts}")));
            }
            bound.insert(entry.agent);
        } else if let Some(denial) = entry.fact.denial()
            && denial.code == Code::Unbound.into()
            && !entry.agent.is_main()
            && !bound.contains(&entry.agent)
        {
            last = Some(Finding::fail(denial.detail.clone()));
        }
    });
    last
}

/// The latest of the files `projects/PROJECT/SESSION/subagents/*.meta.json`.
fn latest_meta_files(config_dir: &Path) -> Vec<PathBuf> {
    let walk = walkdir::WalkDir::new(config_dir.join("projects")).min_depth(4).max_depth(4);
    let files = walk.into_iter().flatten().take(TRANSCRIPT_FILES_LISTED).map(walkdir::DirEntry::into_path);
    let mut metas: Vec<_> = files.filter(|path| path.to_string_lossy().ends_with(".meta.json")).collect();
    metas.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|found| found.modified()).ok()));
    metas.truncate(META_FILES_READ);
    metas
}
