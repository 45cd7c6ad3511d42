//! What a person added to an agent's scope, as the log holds it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grant {
    /// Path patterns that it may write as well, and so read.
    pub write: Vec<String>,
    pub read: Vec<String>,
}

impl Grant {
    pub fn is_empty(&self) -> bool {
        self.write.is_empty() && self.read.is_empty()
    }
}

/// `write docs/**, README.md and read vendor`.
impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rights = Vec::new();
        for (verb, patterns) in [("write", &self.write), ("read", &self.read)] {
            if !patterns.is_empty() {
                rights.push(format!("{verb} {}", patterns.join(", ")));
            }
        }
        f.write_str(&rights.join(" and "))
    }
}
