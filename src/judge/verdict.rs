//! What the judge answers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::contract::{Link, Mode};

/// Why a call or an answer was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Code {
    /// The tool, or a command that it runs, is not allowed.
    ForbidTool,
    /// A forbidden path or text is in the arguments or the result.
    ForbidArg,
    /// A path is outside `read`.
    OutOfScopeRead,
    /// A path is outside `write`.
    OutOfScopeWrite,
    /// A field of the answer has the wrong type.
    OutputSchemaMismatch,
    /// `must_write` or `must_run` was not met.
    Unmet,
    /// The call's effects cannot be known.
    Opaque,
    /// The call touches sdc, the client's settings, or git's hooks or config.
    Protected,
    /// A budget is spent.
    OverBudget,
    /// A contract in the chain was revoked.
    Revoked,
    /// A contract or sdc's state does not verify.
    BadSignature,
    /// No contract could be made or found for the agent.
    Unbound,
    /// The call would drop or rewrite someone else's commit, branch, stash or worktree.
    History,
    /// The call would change something off this machine.
    Remote,
    /// The call would revert a change that is only inferred to be an agent's.
    Inferred,
}

/// As it is printed and logged: `OUT_OF_SCOPE_WRITE`.
impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    /// Nothing in the contract stands against the call. It grants nothing.
    Pass,
    /// The user decides.
    Ask(Denial),
    Deny(Denial),
}

impl Verdict {
    pub fn denial(&self) -> Option<&Denial> {
        match self {
            Self::Pass => None,
            Self::Ask(denial) | Self::Deny(denial) => Some(denial),
        }
    }
}

/// A verdict, and whether it is acted on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Decision {
    pub verdict: Verdict,
    /// The mode of the link that objects. If that observes, the verdict is only recorded.
    pub mode: Mode,
}

impl Decision {
    /// Whether the call goes on, if only to the user's prompt.
    pub fn lets_through(&self) -> bool {
        self.mode == Mode::Observe || !matches!(self.verdict, Verdict::Deny(_))
    }
}

/// A refusal, written for the model that must act on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub code: Code,
    /// What the call would do.
    pub detail: String,
    /// The rule that it breaks and the link that holds the rule, if one does.
    pub rule: String,
    /// The way forward.
    pub advice: String,
}

impl Denial {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        let advice = "Do not work around this. If the task needs it, say so in your report.".into();
        Self { code, detail: detail.into(), rule: String::new(), advice }
    }

    pub fn rule(self, rule: impl fmt::Display, link: &Link) -> Self {
        Self { rule: format!("{rule} ({link})."), ..self }
    }

    pub fn advice(self, advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), ..self }
    }

    /// The detail and the rule on one line, as logs and reports give them.
    pub fn summary(&self) -> String {
        format!("{} {}", self.detail, self.rule).trim_end().into()
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sdc: {}: {}", self.code, self.detail)?;
        [&self.rule, &self.advice]
            .into_iter()
            .filter(|line| !line.is_empty())
            .try_for_each(|line| write!(f, "\n{line}"))
    }
}

/// `a, b and c`, cut short when long.
pub fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 12;
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > MOST {
        let more = items.drain(MOST - 1..).count();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
