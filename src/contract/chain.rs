//! An agent's whole contract: a chain of links, each of which a call must pass.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::known::Known;
use super::{Anchor, Consent, Mode, Terms};

/// Where a link came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The policy's `[subagents]`.
    Subagents,
    /// The policy's table for one agent type.
    Agent(String),
    /// The policy's `[main]`.
    Main,
    /// The block in the parent's prompt.
    Task,
    /// A contract that the block names with `use`.
    Used,
    /// A contract registered by `sdc bind`.
    Bound,
    /// The contract in `SDC_CONTRACT`.
    Session,
    /// A contract given to a command or to the library.
    File,
}

/// One set of terms in a chain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub source: Source,
    /// The signed contract that holds the terms, if one does.
    #[serde(default, rename = "contract_id", skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Whether it was written for an agent above this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
    /// Whether what it objects to is refused, or only recorded.
    #[serde(default, skip_serializing_if = "is_enforced")]
    pub mode: Mode,
    /// The folder that its relative patterns start from.
    #[serde(default, with = "crate::text::path")]
    pub root: PathBuf,
    pub terms: Terms,
    /// The tools and programs that the policy declares. Only a policy's first link has any.
    #[serde(default, skip_serializing_if = "Known::is_empty")]
    pub known: Known,
    /// What the user was asked to let one call do beyond its scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consent: Option<Box<Consent>>,
}

fn is_enforced(mode: &Mode) -> bool {
    *mode == Mode::Enforce
}

impl Link {
    pub fn new(source: Source, terms: Terms, root: &Path) -> Self {
        Self {
            source,
            id: None,
            inherited: false,
            consent: None,
            mode: Mode::Enforce,
            root: root.into(),
            terms,
            known: Known::default(),
        }
    }

    /// The link in a project whose policy has `mode`. A contract that the user hands to the whole
    /// session, or to a command, holds whatever the policy says.
    pub fn under(self, mode: Mode) -> Self {
        match self.source {
            Source::Session | Source::File => self,
            _ => Self { mode, ..self },
        }
    }

    /// Whether an agent's parent wrote it for that agent, or named it with `use`.
    pub fn is_delegated(&self) -> bool {
        matches!(self.source, Source::Task | Source::Used)
    }

    /// The link as a child gets it: without budgets, and without what is due at the end.
    pub fn inherit(self) -> Self {
        let link = self.without_duties();
        let terms = Terms { max_minutes: None, max_calls: None, max_files: None, ..link.terms };
        Self { inherited: true, terms, ..link }
    }

    /// The link without `output`, `must_write` and `must_run`.
    pub fn without_duties(self) -> Self {
        Self {
            terms: Terms { output: None, must_write: Vec::new(), must_run: Vec::new(), ..self.terms },
            ..self
        }
    }
}

/// As a denial names it: `contract dc_3fa1c09b77e2, task block`.
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let origin: Cow<str> = match &self.source {
            Source::Subagents => "[subagents] in .claude/sdc.toml".into(),
            Source::Agent(name) => format!("[agents.{name}] in .claude/sdc.toml").into(),
            Source::Main => "[main] in .claude/sdc.toml".into(),
            Source::Task => "task block".into(),
            Source::Used => "used by the task block".into(),
            Source::Bound => "from sdc bind".into(),
            Source::Session => "SDC_CONTRACT".into(),
            Source::File => "".into(),
        };
        let id = self.id.as_ref().map(|id| format!("contract {id}")).unwrap_or_default();
        let parts = [id.as_str(), &*origin, if self.inherited { "inherited from a parent" } else { "" }];
        f.write_str(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", "))
    }
}

/// Whose chain it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// The main agent, which may run every sdc command.
    Main,
    Subagent,
}

#[derive(Clone, Debug)]
pub struct Chain {
    pub holder: Holder,
    pub links: Vec<Link>,
    /// The folder that messages show paths relative to.
    pub project: PathBuf,
    /// What `~` stands for in patterns.
    pub home: PathBuf,
}

impl Chain {
    /// Whether any link enforces anything.
    pub fn restricts(&self) -> bool {
        self.any(Terms::restrict)
    }

    /// Whether any link only observes.
    pub fn observes(&self) -> bool {
        self.links.iter().any(|link| link.mode == Mode::Observe)
    }

    /// The chain without the links that only observe.
    pub fn enforced(&self) -> Cow<'_, Self> {
        if !self.observes() {
            return Cow::Borrowed(self);
        }
        let mut chain = self.clone();
        chain.links.retain(|link| link.mode == Mode::Enforce || !link.known.is_empty());
        // What a policy declares is true whether or not it is enforced.
        for link in chain.links.iter_mut().filter(|link| link.mode == Mode::Observe) {
            link.terms = Terms::default();
            link.mode = Mode::Enforce;
        }
        Cow::Owned(chain)
    }

    /// Whether `test` holds for any link's terms.
    pub fn any(&self, test: impl Fn(&Terms) -> bool) -> bool {
        self.links.iter().any(|link| test(&link.terms))
    }

    /// The id of the agent's own contract.
    pub fn contract_id(&self) -> Option<&str> {
        let mut own = self.links.iter().filter(|link| !link.inherited && link.id.is_some());
        let made_by_hand = own.clone().find(|link| matches!(link.source, Source::Bound | Source::Used));
        made_by_hand.or_else(|| own.next())?.id.as_deref()
    }

    pub fn anchor<'a>(&'a self, link: &'a Link) -> Anchor<'a> {
        Anchor { root: &link.root, home: &self.home }
    }

    /// Each link that holds terms, on a line with its origin.
    pub fn describe(&self) -> Vec<String> {
        let mut described = Vec::new();
        for link in &self.links {
            let terms = link.terms.lines();
            if !terms.is_empty() {
                described.push(format!("{} ({link})", terms.join("; ")));
            }
        }
        described
    }
}
