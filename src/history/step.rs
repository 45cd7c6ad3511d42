//! What a file's history is made of: steps from one version to the next, each with its author.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::FileState;
pub use super::{Source, StepId};
use crate::ids::{AgentId, CallId, RepoPath, SessionId};
use crate::journal::entry::{Change, CodeName};

/// A point in time, as nanoseconds since 1970. Files and commands are placed on this one scale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Moment(pub(super) u64);

impl Moment {
    const NANOS_PER_SECOND: u64 = 1_000_000_000;

    /// Before all else, and unlike the default, a time at which something was seen.
    pub(super) const LONG_AGO: Self = Self(1);

    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// When a file's content or metadata last changed. No program can set this time, as it can `mtime`.
    pub fn of_change(found: &Metadata) -> Self {
        Self::from_parts(found.ctime(), found.ctime_nsec())
    }

    pub(super) fn from_parts(seconds: i64, nanos: i64) -> Self {
        let whole = u64::try_from(seconds).unwrap_or(0).saturating_mul(Self::NANOS_PER_SECOND);
        Self(whole.saturating_add(u64::try_from(nanos).unwrap_or(0)))
    }

    /// The latest that it can really have been when a file was given this time. File systems read a
    /// clock that lags by a tick, and some keep only whole seconds.
    pub fn at_the_latest(self) -> Self {
        let is_coarse = self.0.is_multiple_of(Self::NANOS_PER_SECOND);
        self.plus(if is_coarse { Duration::from_secs(2) } else { Duration::from_millis(20) })
    }

    /// The whole seconds since 1970, which is how git keeps time.
    pub(super) fn seconds(self) -> u64 {
        self.0 / Self::NANOS_PER_SECOND
    }

    pub fn plus(self, time: Duration) -> Self {
        Self(self.0.saturating_add(nanos(time)))
    }

    pub fn minus(self, time: Duration) -> Self {
        Self(self.0.saturating_sub(nanos(time)))
    }
}

fn nanos(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        Self(nanos(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()))
    }
}

impl From<Moment> for SystemTime {
    fn from(moment: Moment) -> Self {
        Self::UNIX_EPOCH + Duration::from_nanos(moment.0)
    }
}

/// A file, known by its place in the repository, so that it keeps its name when a worktree is gone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId {
    /// The absolute top of the checkout that holds it. For a file in none, the project's own checkout.
    pub checkout: RepoPath,
    /// The path from there, or an absolute one for a file outside every checkout.
    pub path: RepoPath,
}

impl FileId {
    /// The file at `real`, as the checkout at `top` names it.
    pub(super) fn within(top: &Path, real: &Path) -> Self {
        Self { checkout: super::store::absolute(top), path: RepoPath::of(real, top) }
    }

    pub fn top(&self) -> PathBuf {
        self.checkout.real(Path::new(""))
    }

    pub fn real(&self) -> PathBuf {
        self.path.real(&self.top())
    }
}

/// The call that made a change, or may have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub session: SessionId,
    /// For a revert, the revert's id.
    pub agent: AgentId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<CallId>,
    /// The shell line, masked as the log has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl Author {
    pub fn is_same_agent(&self, other: &Self) -> bool {
        self.session == other.session && self.agent == other.agent
    }

    pub fn is_same_call(&self, other: &Self) -> bool {
        self.is_same_agent(other) && self.call == other.call
    }
}

/// One change to one file. A version that is left out means that there was no file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub id: StepId,
    pub file: FileId,
    /// When the file changed, as nearly as that is known.
    pub at: Moment,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<FileState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<FileState>,
    pub source: Source,
    /// None for a change from outside, and for one that any of `candidates` could have made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<Author>,
    /// The commands that could have made it, when that cannot be told.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Author>,
    /// The code of the term that it broke. With `candidates`, none of them may write the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breach: Option<String>,
}

impl Step {
    /// Its author, or else the commands that could have made it. One from outside has none.
    pub fn suspects(&self) -> impl Iterator<Item = &Author> {
        let candidates = if self.source == Source::Outside { &[] } else { &self.candidates[..] };
        self.author.iter().chain(candidates)
    }

    /// The step as the log of a session that started in `project` has it.
    pub fn as_change(&self, project: &Path) -> Change {
        Change {
            path: RepoPath::of(&self.file.real(), project),
            before: self.before.clone(),
            after: self.after.clone(),
            breach: self.breach.as_deref().map(CodeName::spelt),
            source: Some(self.source),
            step: Some(self.id),
        }
    }
}

/// Makes every step start from the one before it. What happened while nobody looked is from outside.
pub(super) fn bridged(steps: Vec<Step>) -> Vec<Step> {
    let mut chain: Vec<Step> = Vec::with_capacity(steps.len());
    for step in steps {
        if let Some(last) = chain.last()
            && last.after != step.before
        {
            chain.push(Step {
                // Recorded steps are numbered by the clock, far below this.
                id: StepId(u64::MAX - step.id.0),
                file: step.file.clone(),
                at: step.at,
                before: last.after.clone(),
                after: step.before.clone(),
                source: Source::Outside,
                author: None,
                candidates: Vec::new(),
                breach: None,
            });
        }
        chain.push(step);
    }
    chain
}
