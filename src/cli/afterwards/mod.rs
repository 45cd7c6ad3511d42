//! Commands that look back at sessions.

mod audit;
mod fidelity;
mod prune;
mod replay;
mod revert;

use anyhow::{Result, bail};

use crate::journal::store::Session;
use crate::text::plain;

super::commands!(Audit in audit, Revert in revert, Replay in replay, Prune in prune);

/// The one session whose id is `wanted`, or starts with it.
fn session_called(sessions: Vec<Session>, wanted: &str) -> Result<Session> {
    let name = crate::files::name(wanted);
    let mut found: Vec<_> =
        sessions.into_iter().filter(|session| session.name.as_str().starts_with(&*name)).collect();
    match found.iter().position(|session| session.name.as_str() == name) {
        Some(at) => Ok(found.swap_remove(at)),
        None if found.len() == 1 => Ok(found.swap_remove(0)),
        None if found.is_empty() => {
            bail!("no session {} was recorded for this project; `sdc audit --all` lists them", plain(wanted))
        }
        None => bail!("the ids of {} sessions start with {}", found.len(), plain(wanted)),
    }
}
