//! One command as the shell prefix or `sdc run` has it: whose it is, its terms, and where it is recorded.

use std::cell::{LazyCell, OnceCell};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Duty, Engine, Knowledge, NoHost, Setting, throwaways};
use crate::analysis::{Workspace, Worktree};
use crate::contract::{Chain, Source};
use crate::effect::{Action, Guard, Target};
use crate::history::{Author, History, Running, Watching};
use crate::ids::RepoPath;
use crate::journal::Journal;
use crate::judge::counted_files;

/// A command that starts later than this after it was judged has waited for the user, who may have
/// saved files in that time.
const PROMPTLY: Duration = Duration::from_secs(1);

pub struct Assignment {
    pub duty: Duty,
    pub author: Author,
    pub chain: Chain,
    engine: Engine<'static>,
    /// False if the state cannot be written, as in the host's own sandbox.
    pub(super) is_recorded: bool,
    /// Whether it is a tool call's, so that the hook runs after it.
    pub is_call: bool,
    pub(super) foreseen: Foreseen,
    /// The time from the hook's answer to the prefix's start.
    pub(super) waited: Duration,
}

/// What a command's text showed of its changes.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Foreseen {
    /// The files that it names, from the project.
    writes: Vec<RepoPath>,
    /// Whether it may change others.
    is_unknown: bool,
}

impl Foreseen {
    pub fn of(action: &Action, project: &Path) -> Self {
        let writes = counted_files(action).map(|file| RepoPath::of(&file.real, project)).collect();
        Self { writes, is_unknown: action.unknown().is_some() }
    }
}

impl Assignment {
    pub fn new(journal: Journal, workspace: Workspace, chain: Chain, author: Author, duty: Duty) -> Self {
        let setting = Setting::from_env(Knowledge::Live);
        Self {
            duty,
            author,
            chain,
            engine: Engine { journal, workspace, host: &NoHost, setting, standing: OnceCell::new() },
            is_recorded: true,
            is_call: false,
            foreseen: Foreseen::default(),
            waited: Duration::ZERO,
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.engine.workspace
    }

    /// The session's journal, if it can be written.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only the kernel layer uses it"))]
    pub fn journal(&self) -> Option<&Journal> {
        if self.is_recorded { Some(&self.engine.journal) } else { None }
    }

    /// Tells the files whose content must never be copied. Most commands never ask.
    pub fn secrets(&self) -> impl Fn(&Target) -> bool {
        let secrets = LazyCell::new(|| {
            let mut secrets = self.engine.everyones_secrets();
            secrets.links.extend_from_slice(&self.chain.links);
            secrets
        });
        move |target| secrets.forbids(target)
    }

    /// The project's history, if it can be written.
    pub fn history<'a>(&'a self, is_secret: &'a dyn Fn(&Target) -> bool) -> Option<History<'a>> {
        if self.is_recorded { Some(self.engine.history().withholding(is_secret)) } else { None }
    }

    /// Writes the changes that are settled to their sessions' logs.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only the kernel layer uses it"))]
    pub fn publish(&self) -> Result<()> {
        self.engine.publish()
    }

    /// The worktrees that the command's agent has made in a temp folder.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only the kernel layer uses it"))]
    pub fn throwaways(&self) -> Vec<Worktree> {
        throwaways::made_by(&self.author.agent, &self.engine.journal, self.workspace())
    }

    /// Records that the command is making such a worktree.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only the kernel layer uses it"))]
    pub fn note_throwaway(&self, worktree: &Worktree) -> Result<()> {
        throwaways::note_maker(&self.author.agent, &self.engine.journal, worktree)
    }

    /// Whether the command does more than its text shows.
    pub fn is_script(&self) -> bool {
        self.foreseen.is_unknown
    }

    /// Whether a write by a process that the command leaves behind could be a breach.
    pub fn can_leave_strays(&self) -> bool {
        let mut links = self.chain.links.iter();
        // The policy's `[main]` is a guide rail for calls. Only a contract for the session holds scripts.
        let holds_scripts = !self.author.agent.is_main() || links.any(|link| link.source == Source::Session);
        self.is_script() && holds_scripts && self.chain.limits_writes()
    }

    /// Records that the command starts now, with nothing watching it. None if that is of no use, or
    /// cannot be done.
    pub fn start_unwatched(&self) -> Option<Running> {
        if !self.foreseen.is_unknown && self.foreseen.writes.is_empty() {
            return None;
        }
        let is_secret = self.secrets();
        let history = self.history(&is_secret)?;
        // If this fails, the last comparison serves, and the next one reports its own failure.
        let _ = self.catch_up(&history);
        history.command_started(&self.author, Watching::Unwatched).ok()
    }

    /// Records what has changed since the hook looked, so that none of it is taken for the command's.
    fn catch_up(&self, history: &History) -> Result<()> {
        // The hook does not look before a command that it expects to be witnessed.
        if self.waited < PROMPTLY && self.duty == Duty::Time {
            return Ok(());
        }
        for path in &self.foreseen.writes {
            history.lock(&path.real(self.workspace().project()))?;
        }
        if self.foreseen.is_unknown {
            history.compare(None)?;
        }
        Ok(())
    }
}
