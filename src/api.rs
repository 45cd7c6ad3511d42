//! The library's functions.

use std::path::Path;
use std::time::SystemTime;

use serde_json::Value;

use crate::analysis::{Context, Workspace, tools};
use crate::clock;
use crate::contract::{Chain, Contract, ContractError, Draft, Holder, Secret, Source, UnverifiedContract};
use crate::effect::Guard;
use crate::hosts::claude::event::Object;
use crate::judge::{self, Code, Denial, Spent, TextRules, judge};
use crate::limits::PATH_BYTES;

/// What a check found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Validation {
    /// Why it is refused, or `None` if it is allowed.
    pub code: Option<Code>,
    /// What was refused, and by which term.
    pub detail: String,
    /// What is amiss and does not refuse it, such as a missing field.
    pub warnings: Vec<String>,
}

impl Validation {
    /// Whether nothing in the contract stands against it.
    pub fn allowed(&self) -> bool {
        self.code.is_none()
    }

    pub(crate) fn of(result: Result<Vec<String>, Denial>) -> Self {
        match result {
            Ok(warnings) => Self { warnings, ..Self::default() },
            Err(denial) => Self { code: Some(denial.code), detail: denial.summary(), warnings: Vec::new() },
        }
    }
}

/// Makes and signs a contract that is bound to nobody yet.
pub fn encode(draft: Draft, secret: &Secret) -> Result<Contract, ContractError> {
    draft.fields(SystemTime::now())?.sign(secret)
}

/// Binds a contract to one subagent, which starts its clock. It cannot be bound to another afterwards.
pub fn bind(contract: &Contract, subagent: &str, secret: &Secret) -> Result<Contract, ContractError> {
    contract.bind(subagent, secret, SystemTime::now())
}

/// Checks a contract's signature.
pub fn verify(contract: UnverifiedContract, secret: &Secret) -> Result<Contract, ContractError> {
    contract.verify(secret)
}

fn setting(contract: &Contract, project: &Path) -> (Workspace, Chain) {
    let workspace =
        Workspace::new(&std::path::absolute(project).unwrap_or_else(|_| Path::new("/").join(project)));
    let chain = workspace.chain(Holder::Subagent, contract.links(Source::File, workspace.project()));
    (workspace, chain)
}

/// Judges a tool call before it runs. Relative paths and patterns start from `project`.
///
/// It looks at the disk to resolve paths, and keeps no count, so `max_calls` and `max_files` apply
/// to this call alone. `opaque = "ask"` refuses, since there is nobody to ask.
pub fn validate_pre(contract: &Contract, project: &Path, tool: &str, arguments: &Value) -> Validation {
    let (workspace, chain) = setting(contract, project);
    let context = Context { workspace: &workspace, cwd: workspace.project(), guard: &chain };
    let action =
        tools::action(tool, &Object::new(&arguments.to_string()), &context, TextRules::any_in(&chain));
    let bound_at = contract.fields().bound_at.as_deref().and_then(clock::parse);
    let spent = Spent {
        time: bound_at.map(|start| clock::since(start, SystemTime::now())).unwrap_or_default(),
        ..Spent::default()
    };
    Validation::of(judge(&action, &chain, &spent).denial().cloned().map_or(Ok(Vec::new()), Err))
}

/// Checks a tool's result for forbidden paths and text, and an object against the output schema.
pub fn validate_post(contract: &Contract, project: &Path, result: &Value) -> Validation {
    let (workspace, chain) = setting(contract, project);
    let (mut texts, mut paths) = (Vec::new(), Vec::new());
    tools::strings(result, &mut texts);
    tools::gather(result, false, false, &mut paths);
    // In prose, only a word with a slash or a leading dot is taken for a path.
    for text in texts.iter().filter(|_| chain.limits_reads()) {
        let words = text
            .split(|c: char| c.is_whitespace() || "\"'`,;:()".contains(c))
            .map(|word| word.trim_end_matches('.'));
        paths.extend(
            words
                .filter(|word| word == text || word.contains('/') || word.starts_with('.'))
                .map(String::from),
        );
    }
    let mut targets = paths
        .iter()
        .filter(|path| (1..PATH_BYTES).contains(&path.len()))
        .map(|path| workspace.target(&workspace.absolute(workspace.project(), path)));
    let forbidden = targets.find(|target| chain.forbids(target)).map_or(Ok(()), |target| {
        let named = |denial: Denial| Denial {
            detail: format!("the result names {}.", judge::shown(&target, &chain)),
            ..denial
        };
        judge::judge_read(&target, "", &chain).map_err(named)
    });
    let checked = forbidden.and_then(|()| TextRules::of(&chain)?.check(&texts, "the result"));
    Validation::of(checked.and_then(|()| {
        if result.is_object() { judge::check_answer(&result.to_string(), &chain) } else { Ok(Vec::new()) }
    }))
}

/// Checks a final answer against the output schema. The JSON may be wrapped in a code fence or prose.
pub fn validate_output(contract: &Contract, answer: &str) -> Validation {
    let (_, chain) = setting(contract, Path::new("/"));
    Validation::of(judge::check_answer(answer, &chain))
}
