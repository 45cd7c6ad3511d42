//! Finds the agent that a person means. Every command that takes an agent goes through here.

use anyhow::{Result, bail, ensure};

use crate::ids::AgentId;
use crate::journal::entry::{Dated, Fact, Profile};
use crate::journal::store::{Project, Session};
use crate::text::{clip, plain};

/// The sessions in which tasks are searched. Ids and names are found in any.
const RECENT_SESSIONS: usize = 20;
/// Agents that an error lists.
const LISTED: usize = 20;
/// A word of this length or more also fits the words that start with it.
const SHORTEST_STEM: usize = 3;

/// An agent, and the session whose log holds it.
#[derive(Clone, Debug)]
pub struct Found {
    pub session: Session,
    pub id: AgentId,
    pub profile: Profile,
    /// The id of its own contract.
    pub contract: Option<String>,
    /// The time of its first entry.
    pub started: String,
    pub is_revert: bool,
}

/// The agents that fit what a person wrote equally well. Those of one session are oldest first.
pub struct Matches {
    wanted: String,
    pub agents: Vec<Found>,
}

/// The one agent that has `wanted` as its id, the start of its id, its name or words of its task.
/// `session` is a session's id or the start of one. With several matches, the error lists them.
pub fn find_agent(project: &Project, wanted: &str, session: Option<&str>) -> Result<Found> {
    find_agents(project, wanted, session)?.only()
}

/// Like [`find_agent`], for a caller that can choose among several matches.
pub fn find_agents(project: &Project, wanted: &str, session: Option<&str>) -> Result<Matches> {
    let mut sessions = project.sessions()?;
    ensure!(!sessions.is_empty(), "no session has been recorded for this project");
    if let Some(session) = session {
        sessions = vec![find_session(sessions, session)?];
    }
    Matches::among(&sessions, wanted)
}

/// The one session whose id is `wanted`, or starts with it.
pub fn find_session(mut sessions: Vec<Session>, wanted: &str) -> Result<Session> {
    let name = crate::files::name(wanted);
    sessions.retain(|session| session.name.as_str().starts_with(&*name));
    if let Some(exact) = sessions.iter().position(|session| session.name.as_str() == name) {
        return Ok(sessions.swap_remove(exact));
    }
    match sessions.len() {
        0 => {
            bail!("no session {} was recorded for this project; `sdc audit --all` lists them", plain(wanted))
        }
        1 => Ok(sessions.swap_remove(0)),
        several => bail!("the ids of {several} sessions start with {}", plain(wanted)),
    }
}

impl Matches {
    /// Searches `sessions`, which are newest first. A whole id or name goes before anything else, and
    /// means the latest session that has it.
    pub fn among(sessions: &[Session], wanted: &str) -> Result<Self> {
        ensure!(!wanted.trim().is_empty(), "the agent's id is empty");
        let matches = |agents| Ok(Self { wanted: wanted.into(), agents });
        let wanted_words = words(wanted);
        let mut reverts = Vec::new();
        let mut by_prefix = Vec::new();
        let mut by_task = Vec::new();
        for (age, session) in sessions.iter().enumerate() {
            let is_recent = age < RECENT_SESSIONS;
            let has_a_match = !by_prefix.is_empty() || !by_task.is_empty();
            if !is_recent && has_a_match && reverts.is_empty() {
                break;
            }
            let agents = agents_of(session)?;
            match agents.iter().find(|agent| agent.id.as_str() == wanted) {
                // Version 0.2 numbered reverts by session, so one such id can stand for several.
                Some(revert) if revert.is_revert => reverts.push(revert.clone()),
                Some(agent) => return matches(vec![agent.clone()]),
                None => {}
            }
            let named = those(&agents, |agent| agent.is_named(wanted));
            if !named.is_empty() {
                return matches(named);
            }
            if by_prefix.is_empty() {
                by_prefix = those(&agents, |agent| agent.id.as_str().starts_with(wanted));
            }
            if is_recent {
                by_task.extend(those(&agents, |agent| agent.has_in_task(&wanted_words)));
            }
        }
        if !reverts.is_empty() {
            return matches(reverts);
        }
        // Otherwise a task that is part of a longer one could never be named.
        let whole = those(&by_task, |agent| words(&agent.profile.task) == wanted_words);
        if !whole.is_empty() {
            by_task = whole;
        }
        by_task.retain(|agent| !by_prefix.iter().any(|other| other.is(agent)));
        by_prefix.extend(by_task);
        matches(by_prefix)
    }

    pub fn only(mut self) -> Result<Found> {
        let wanted = plain(&self.wanted);
        match self.agents.len() {
            0 => bail!("no agent {wanted} was recorded for this project; `sdc audit --all` lists them"),
            1 => Ok(self.agents.swap_remove(0)),
            several => {
                let mut lines: Vec<_> = self.agents.iter().take(LISTED).map(Found::line).collect();
                if several > LISTED {
                    lines.push(format!("  and {} more", several - LISTED));
                }
                bail!("{wanted} could be any of {several} agents:\n{}", lines.join("\n"))
            }
        }
    }

    /// Like [`Self::only`], but a name that was given twice means the later agent.
    pub fn only_or_last_named(mut self) -> Result<Found> {
        match self.agents.iter().rposition(|agent| agent.is_named(&self.wanted)) {
            Some(last) => Ok(self.agents.swap_remove(last)),
            None => self.only(),
        }
    }
}

impl Found {
    fn is(&self, other: &Self) -> bool {
        self.id == other.id && self.session.name == other.session.name
    }

    fn is_named(&self, name: &str) -> bool {
        self.profile.name.as_deref() == Some(name)
    }

    fn has_in_task(&self, wanted: &[String]) -> bool {
        if self.is_revert || wanted.is_empty() {
            return false;
        }
        let task = words(&self.profile.task);
        wanted.iter().all(|word| {
            let is_stem = word.chars().count() >= SHORTEST_STEM;
            // Chinese and Japanese put no space between words.
            let is_within = |own: &String| !word.is_ascii() && own.contains(word);
            task.iter().any(|own| own == word || (is_stem && own.starts_with(word)) || is_within(own))
        })
    }

    /// Its line in a list of matches.
    fn line(&self) -> String {
        let when = self.started.get(..16).unwrap_or_default().replace('T', " ");
        let task = clip(&self.profile.task, 70);
        format!("  {}", plain(&format!("{}  {task}  (session {}, {when} UTC)", self.id, self.session.name)))
    }
}

fn those(agents: &[Found], fits: impl Fn(&Found) -> bool) -> Vec<Found> {
    agents.iter().filter(|agent| fits(agent)).cloned().collect()
}

fn words(text: &str) -> Vec<String> {
    let pieces = text.split(|c: char| !c.is_alphanumeric());
    pieces.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Who is in a session's log, in the order of their first entries.
fn agents_of(session: &Session) -> Result<Vec<Found>> {
    let mut agents: Vec<Found> = Vec::new();
    session.log().read_from(0, |record| {
        let Dated { ts, entry } = Dated::from(record);
        let at = agents.iter().rposition(|agent| agent.id == entry.agent).unwrap_or(agents.len());
        if at == agents.len() {
            agents.push(Found {
                session: session.clone(),
                id: entry.agent,
                profile: Profile::default(),
                contract: None,
                started: ts,
                is_revert: matches!(entry.fact, Fact::Reverted { .. }),
            });
        }
        if let Some(profile) = entry.fact.profile() {
            agents[at].profile = profile.clone();
        }
        if entry.contract.is_some() {
            agents[at].contract = entry.contract;
        }
    })?;
    Ok(agents)
}
