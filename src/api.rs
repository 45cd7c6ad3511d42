//! The library's functions.

use std::path::Path;
use std::time::SystemTime;

use serde_json::Value;

use crate::analysis::{Workspace, by_name};
use crate::clock;
use crate::contract::{Chain, Contract, ContractError, Draft, Holder, Secret, Source, UnverifiedContract};
use crate::effect::Guard;
use crate::engine::{Caller, Engine, Knowledge, NoHost, Setting, ToolCall};
use crate::hosts::any;
use crate::ids::{AgentId, CallId};
use crate::journal::store::{Fault, Standing, Store};
use crate::json::{self, Object};
use crate::judge::{self, Code, Denial, TextRules};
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

    pub(crate) fn refused(denial: &Denial) -> Self {
        Self { code: Some(denial.code), detail: denial.summary(), warnings: Vec::new() }
    }

    fn of(checked: Result<Vec<String>, Denial>) -> Self {
        match checked {
            Ok(warnings) => Self { warnings, ..Self::default() },
            Err(denial) => Self::refused(&denial),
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

/// Judges a tool call before it runs. Relative paths and patterns start from `project`.
///
/// It looks at the disk to resolve paths and to see whether the contract was revoked. It keeps no
/// count, so `max_calls` and `max_files` apply to this call alone. Terms that would ask the user
/// refuse, since there is nobody to ask.
pub fn validate_pre(contract: &Contract, project: &Path, tool: &str, arguments: &Value) -> Validation {
    match objection(contract, project, tool, arguments) {
        Ok(None) => Validation::default(),
        Ok(Some(denial)) => Validation::refused(&denial),
        Err(error) => Validation::refused(&unchecked(&error)),
    }
}

/// Checks a tool's result for forbidden paths and text, and an object against the output schema.
pub fn validate_post(contract: &Contract, project: &Path, result: &Value) -> Validation {
    Validation::of(check_result(contract, project, result))
}

/// Checks a final answer against the output schema. The JSON may be wrapped in a code fence or prose.
pub fn validate_output(contract: &Contract, answer: &str) -> Validation {
    let chain = chain_in_force(contract, &workspace(Path::new("/")));
    Validation::of(chain.and_then(|chain| judge::check_answer(answer, &chain)))
}

fn workspace(project: &Path) -> Workspace {
    Workspace::new(&std::path::absolute(project).unwrap_or_else(|_| Path::new("/").join(project)))
}

fn objection(
    contract: &Contract,
    project: &Path,
    tool: &str,
    arguments: &Value,
) -> anyhow::Result<Option<Denial>> {
    let workspace = workspace(project);
    let given = contract.links(Source::File, workspace.project());
    let agent = contract.bound_to().map(AgentId::new).filter(|agent| !agent.is_main());
    let caller =
        Caller::now(agent.unwrap_or_else(|| AgentId::new(contract.id())), "", workspace.project().into());
    let setting = Setting { given, ..Setting::new(Knowledge::OneCall) };
    let mut engine = Engine::in_memory(workspace, Standing::default(), &NoHost, setting);
    if let Some(bound_at) = contract.fields().bound_at.as_deref().and_then(clock::parse) {
        engine.start_clock(&caller.agent, bound_at)?;
    }
    let arguments = arguments.to_string();
    let call = ToolCall::new(CallId::new("call"), any::call(tool, &Object::new(&arguments), &caller.cwd));
    Ok(engine.before(&caller, &call)?.decision.verdict.denial().cloned())
}

/// The denial for what could not be checked.
fn unchecked(error: &anyhow::Error) -> Denial {
    Denial::new(Fault::code_of(error), format!("{error:#}"))
}

/// The contract's chain, unless it was revoked.
fn chain_in_force(contract: &Contract, workspace: &Workspace) -> Result<Chain, Denial> {
    let links = contract.links(Source::File, workspace.project());
    Store::locate_or_empty().check_revoked(&links).map_err(|error| unchecked(&error))?;
    Ok(workspace.chain(Holder::Subagent, links))
}

fn check_result(contract: &Contract, project: &Path, result: &Value) -> Result<Vec<String>, Denial> {
    let workspace = workspace(project);
    let chain = chain_in_force(contract, &workspace)?;
    let texts = json::strings(result);
    let mut paths = by_name::named_paths(result);
    if chain.limits_reads() {
        paths.extend(texts.iter().flat_map(|text| paths_in_prose(text)));
    }
    for path in paths.iter().filter(|path| (1..PATH_BYTES).contains(&path.len())) {
        let target = workspace.target(&workspace.absolute(workspace.project(), path));
        if chain.forbids(&target) {
            let detail = format!("the result names {}.", judge::shown(&target, &chain));
            judge::judge_read(&target, "", &chain).map_err(|denial| Denial { detail, ..denial })?;
        }
    }
    TextRules::of(&chain)?.check(&texts, "the result")?;
    if result.is_object() { judge::check_answer(&result.to_string(), &chain) } else { Ok(Vec::new()) }
}

/// Among other words, only one with a slash or a leading dot is taken for a path.
fn paths_in_prose(text: &str) -> Vec<String> {
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'`,;:()".contains(letter));
    let words = words.map(|word| word.trim_end_matches('.'));
    words
        .filter(|word| *word == text || word.contains('/') || word.starts_with('.'))
        .map(String::from)
        .collect()
}
