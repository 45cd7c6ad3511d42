//! The names of things. Each has a type of its own, so that one cannot be passed for another.

use std::borrow::Borrow;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::text;

/// Declares a name that is text, and is stored as that text.
macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

name! {
    /// An agent, by the id that its host gave it. A session's main agent is `main`.
    AgentId
}

name! {
    /// A tool call, by the id that its host gave it.
    CallId
}

name! {
    /// A session, by the name of its folder in sdc's state. That is the host's id, if it is plain.
    SessionId
}

name! {
    /// A path as sdc stores it: relative to the project or checkout, or absolute if it lies outside.
    RepoPath
}

impl AgentId {
    const MAIN: &str = "main";

    pub fn main() -> Self {
        Self::new(Self::MAIN)
    }

    /// A subagent must not pass for the main agent, whatever its host calls it.
    pub fn of_subagent(id: &str) -> Self {
        if id == Self::MAIN { Self::new(format!("subagent-{id}")) } else { Self::new(id) }
    }

    pub fn is_main(&self) -> bool {
        self.0 == Self::MAIN
    }
}

impl RepoPath {
    /// The stored form of the absolute path `real`, seen from the folder `base`.
    pub fn of(real: &Path, base: &Path) -> Self {
        let relative = real.strip_prefix(base).unwrap_or(real);
        if relative.as_os_str().is_empty() { Self::new(".") } else { Self::new(text::path::encode(relative)) }
    }

    /// The absolute path that it stands for, seen from the folder `base`.
    pub fn real(&self, base: &Path) -> PathBuf {
        base.join(text::path::decode(&self.0))
    }
}

/// For a field that holds an empty string where there is no agent: `#[serde(with = "crate::ids::or_empty")]`.
pub mod or_empty {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::AgentId;

    pub fn serialize<S: Serializer>(agent: &Option<AgentId>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(agent.as_ref().map_or("", AgentId::as_str))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<AgentId>, D::Error> {
        let id = String::deserialize(deserializer)?;
        Ok(if id.is_empty() { None } else { Some(AgentId::new(id)) })
    }
}
