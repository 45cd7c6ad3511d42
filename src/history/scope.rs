//! What a command's agent may write, for whichever session comes to weigh it as a candidate.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::commands::Span;
use crate::analysis::Workspace;
use crate::contract::{Holder, Link};
use crate::effect::Target;
use crate::journal::store::Store;
use crate::judge::judge_write;

/// The terms that a command runs under.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    /// The folder that its session started in.
    #[serde(with = "crate::text::path")]
    pub project: PathBuf,
    pub links: Vec<Link>,
}

/// What an agent's contract says to a change of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Permission {
    /// It has no write scope, so this says nothing about what it is working on.
    Unlimited,
    InScope,
    /// The code of the term that the change would break.
    Breach(String),
}

/// Judges files as the agents of any session and checkout see them.
pub struct Scopes<'a> {
    own: &'a Workspace,
    /// By project and checkout.
    others: RefCell<HashMap<(PathBuf, PathBuf), Workspace>>,
}

impl<'a> Scopes<'a> {
    pub fn new(own: &'a Workspace) -> Self {
        Self { own, others: RefCell::default() }
    }

    pub fn permission(&self, span: &Span, real: &Path) -> Permission {
        self.judge(span, |workspace| workspace.changed_file(real))
    }

    /// The same, with no regard to whether git ignores the file.
    pub fn permission_if_not_ignored(&self, span: &Span, real: &Path) -> Permission {
        self.judge(span, |workspace| workspace.resolved(real, real.into()))
    }

    fn judge(&self, span: &Span, target_in: impl Fn(&Workspace) -> Target) -> Permission {
        let Some(scope) = &span.scope else { return Permission::Unlimited };
        let checkout = span.checkout.real(Path::new(""));
        let mut others = self.others.borrow_mut();
        let workspace = if scope.project == self.own.project() && checkout == self.own.checkout() {
            self.own
        } else {
            others.entry((scope.project.clone(), checkout.clone())).or_insert_with(|| {
                let mut workspace = Workspace::with_places(&scope.project, self.own.places().clone());
                workspace.look_from(&checkout);
                workspace
            })
        };
        let holder = if span.author.agent.is_main() { Holder::Main } else { Holder::Subagent };
        let chain = workspace.chain(holder, scope.links.clone());
        let target = target_in(workspace);
        let mut ruling = judge_write(&target, "", &chain);
        if ruling.is_err() {
            let store = Store { root: workspace.places().state.clone() };
            let session = store.project(workspace).session_named(span.author.session.clone());
            if let Some(renewed) = session.with_new_scopes(&span.author.agent, &chain) {
                ruling = judge_write(&target, "", &renewed);
            }
        }
        match ruling {
            Err(denial) => Permission::Breach(denial.code.to_string()),
            Ok(()) if chain.any(|terms| terms.write.is_some()) => Permission::InScope,
            Ok(()) => Permission::Unlimited,
        }
    }
}
