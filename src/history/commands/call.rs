//! What the host has said of a command, in the file `NAME.call`.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::history::{Author, Moment, Scope};
use crate::ids::RepoPath;
use crate::journal::store::HostProcess;

/// How long a command lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifetime {
    /// Until its call returns.
    Call,
    /// The host runs it in the background, and says when it ends.
    Background,
    /// It leaves processes behind, as with `&`, and nobody says when those end.
    Detached,
    /// No event marks its end, and it is over by its agent's next one.
    Inline,
}

/// How a command came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closing {
    /// By itself.
    Finished,
    Killed,
    /// Nobody knows how or when, as after a crash.
    Lost,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub author: Author,
    pub checkout: RepoPath,
    pub scope: Scope,
    pub announced: Moment,
    pub moves_head: bool,
    pub host: Option<HostProcess>,
    pub returned: Option<Return>,
    /// When it was found to be over, if its call's return does not say that.
    pub closed: Option<(Moment, Closing)>,
    /// Whether its log has been told that a comparison failed.
    pub is_reported: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Return {
    pub began: Moment,
    pub at: Moment,
    pub lifetime: Lifetime,
}

impl Call {
    /// None if there is none, or it is damaged.
    pub fn read(name: &Path) -> Result<Option<Self>> {
        files::read_replaceable(&name.with_extension("call"))
    }

    pub fn write(&self, name: &Path) -> Result<()> {
        files::replace(&name.with_extension("call"), &serde_json::to_vec(self)?)
    }

    /// None until its call has returned.
    pub fn lifetime(&self) -> Option<Lifetime> {
        self.returned.map(|returned| returned.lifetime)
    }

    pub fn is_open(&self) -> bool {
        self.closed.is_none() && self.lifetime() != Some(Lifetime::Call)
    }
}
