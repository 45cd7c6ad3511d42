//! What is known of each agent: the call that started it, its links and what it has spent.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Sealed;
use super::{Fault, Session};
use crate::contract::{Link, Mode, Secret, Source};
use crate::files;
use crate::judge::Code;

/// The main agent's id in logs and on the command line.
pub const MAIN: &str = "main";
/// More levels of delegation than any client allows.
const DEPTH: usize = 64;

/// An agent joined to its contract.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub agent: String,
    pub agent_type: String,
    pub name: Option<String>,
    /// The subagent that started it, if one did.
    pub parent: Option<String>,
    /// The Agent call whose contract is its task link.
    pub call: Option<String>,
    pub background: bool,
    /// The folder that it was started in.
    #[serde(with = "crate::text::path")]
    pub folder: PathBuf,
    pub mode: Mode,
    /// The policy's links as they were at binding, and those of contracts from `sdc bind`.
    pub links: Vec<Link>,
    /// Whether its whole chain restricted it when last written. Used only when sdc fails.
    pub restricted: bool,
    /// Whether `sdc bind` has registered a contract for it since it was bound.
    pub awaited: bool,
    /// Where its records start in the log.
    pub offset: u64,
}

/// A call that starts agents, from its PreToolUse until its agent stops or it lapses.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub call: String,
    /// `Agent`, `Skill` or `Workflow`.
    pub tool: String,
    pub parent: String,
    pub name: Option<String>,
    /// The agent that it started, once that is known.
    pub agent: Option<String>,
    pub background: bool,
    /// Whether the agent gets a worktree of its own.
    pub isolated: bool,
    /// Whether it has a task block or a restricted parent.
    pub restricted: bool,
}

/// What an agent with a budget or duties has used.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// When its clock started.
    pub started: String,
    pub calls: u64,
    /// Paths as the log writes them.
    pub files: BTreeSet<String>,
    /// Times that its answer was sent back.
    pub retries: u32,
    /// Whether it reported by `SubagentHandback`, so that its last words are not its answer.
    pub handed_back: bool,
}

impl Session {
    pub fn binding(&self, agent: &str) -> Sealed {
        self.sealed("agents", agent)
    }

    pub fn tally(&self, agent: &str) -> Sealed {
        self.sealed("tallies", agent)
    }

    pub fn launch(&self, call: &str) -> Sealed {
        self.sealed("launches", call)
    }

    /// The bindings that verify.
    pub fn bindings(&self, key: &Secret) -> Result<Vec<Binding>> {
        Ok(self.all_sealed("agents")?.iter().filter_map(|file| file.read(key).ok().flatten()).collect())
    }

    /// Has an agent that is already bound look for waiting contracts at its next call.
    pub fn rebind(&self, agent: &str) -> Result<()> {
        let (key, log) = (self.project.store.key()?, self.log());
        if !self.binding(agent).path.exists() {
            return Ok(());
        }
        let _lock = log.lock(&key, None)?;
        let binding = self.binding(agent).read::<Binding>(&key)?;
        binding
            .into_iter()
            .try_for_each(|binding| self.binding(agent).write(&Binding { awaited: true, ..binding }, &key))
    }

    /// The launches. One that does not verify stands for a restricted agent that nobody knows.
    pub fn launches(&self, key: &Secret) -> Result<Vec<Launch>> {
        let unknown = || Some(Launch { tool: "Agent".into(), restricted: true, ..Launch::default() });
        Ok(self
            .all_sealed("launches")?
            .iter()
            .filter_map(|file| file.read(key).unwrap_or_else(|_| unknown()))
            .collect())
    }

    /// Drops the launches that `over` picks.
    pub fn end_launches(&self, key: &Secret, over: impl Fn(&Launch) -> bool) -> Result<()> {
        self.launches(key)?
            .iter()
            .filter(|launch| over(launch))
            .try_for_each(|launch| files::remove(&self.launch(&launch.call).path))
    }

    /// An agent's links: the standing ones, its parent's chain, and its task's, anchored at `project`.
    pub fn links(&self, binding: &Binding, project: &Path, key: &Secret) -> Result<Vec<Link>> {
        self.links_within(DEPTH, binding, project, key)
    }

    fn links_within(
        &self,
        depth: usize,
        binding: &Binding,
        project: &Path,
        key: &Secret,
    ) -> Result<Vec<Link>> {
        ensure!(depth > 0, "agents are nested more than {DEPTH} deep");
        let mut links = binding.links.clone();
        if let Some(parent) = &binding.parent {
            let lost = || {
                Fault::error(Code::Unbound, format!("the contract of its parent, agent {parent}, is missing"))
            };
            let above = self.links_within(
                depth - 1,
                &self.binding(parent).read(key)?.ok_or_else(lost)?,
                project,
                key,
            )?;
            for link in above.into_iter().map(Link::inherit) {
                if !links.iter().any(|own| own.clone().inherit() == link) {
                    links.push(link);
                }
            }
        }
        if let Some(call) = &binding.call {
            links.extend(self.contract(call, key)?.links(Source::Task, project));
        }
        Ok(links)
    }
}
