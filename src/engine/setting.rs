//! What an engine is told once, before any event.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::contract::Link;

/// The variable that names a contract for every agent of the session.
const CONTRACT_VAR: &str = "SDC_CONTRACT";

#[derive(Clone, Debug)]
pub struct Setting {
    pub knowledge: Knowledge,
    /// The file of the contract that holds every agent, absolute or from the project.
    pub session_contract: Option<PathBuf>,
    /// Further links for whoever calls, from a command's arguments.
    pub given: Vec<Link>,
    pub prefix: Prefix,
}

/// What the host's shell prefix is to do. The default is that of a host with none.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Prefix {
    /// It says when commands really ran.
    pub times: bool,
    /// It has the kernel show what subagents' commands change.
    pub witnesses: bool,
    /// It has the kernel hold restricted agents' commands to their contracts.
    pub confines: bool,
}

/// How much of a session the engine gets to see. It refuses nothing for want of what it cannot know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Knowledge {
    /// Every event, and the disk as each call leaves it.
    Live,
    /// Every call, but not the disk as it was. What is due at an agent's end is not checked.
    Transcript,
    /// A single call. Nor is it known which agents the caller has started.
    OneCall,
}

impl Setting {
    /// A setting with no contract but the policy's and the agents' own.
    pub fn new(knowledge: Knowledge) -> Self {
        Self { knowledge, session_contract: None, given: Vec::new(), prefix: Prefix::default() }
    }

    /// A setting with the contract that `SDC_CONTRACT` names, if it is set.
    pub fn from_env(knowledge: Knowledge) -> Self {
        let named = std::env::var_os(CONTRACT_VAR).filter(|path| !path.is_empty());
        Self { session_contract: named.map(PathBuf::from), ..Self::new(knowledge) }
    }
}
