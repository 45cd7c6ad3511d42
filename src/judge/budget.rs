//! What ends an agent's work: `max_minutes`, `max_calls`, `max_files`, and revocation.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::{Code, Denial, Shared};
use crate::contract::{Chain, Link};
use crate::effect::{Action, Class, Effect, Target};
use crate::text::count;

const STOP: &str = "Stop here and report what is done and what is left.";

/// What an agent has used, or lost, before this call.
#[derive(Clone, Debug, Default)]
pub struct Spent {
    pub time: Duration,
    /// Calls that were let through.
    pub calls: u64,
    /// The real paths of the files that it has written.
    pub files: BTreeSet<PathBuf>,
    /// The ids of the contracts in its chain that were revoked.
    pub revoked: Vec<String>,
    /// What in the repository is its own. Where that cannot be known, nothing is refused for want of it.
    pub shared: Option<Shared>,
}

/// The writes that count as the agent's work. Scratch and build output do not.
pub fn counted_files(action: &Action) -> impl Iterator<Item = &Target> {
    action.effects.iter().filter_map(|effect| match effect {
        Effect::Write(target)
            if !matches!(target.class, Class::Scratch | Class::BuildOutput | Class::Ignored) =>
        {
            Some(target)
        }
        _ => None,
    })
}

/// Why the agent may do no more than report back, if that is so.
pub fn exhausted(chain: &Chain, spent: &Spent) -> Option<Denial> {
    let mut contracts = chain.links.iter().filter_map(|link| link.id.as_ref());
    if let Some(id) = contracts.find(|id| spent.revoked.contains(id)) {
        return Some(Denial::new(Code::Revoked, format!("contract {id} was revoked.")).advice(STOP));
    }
    chain.links.iter().find_map(|link| over_budget(link, spent))
}

fn over_budget(link: &Link, spent: &Spent) -> Option<Denial> {
    let minutes_spent = spent.time.as_secs_f64() / 60.0;
    if let Some(most) = &link.terms.max_minutes
        && most.as_f64().is_some_and(|most| minutes_spent > most)
    {
        return Some(over("the time for this task is up.", format!("max_minutes = {most}"), link));
    }
    if let Some(most) = link.terms.max_calls
        && spent.calls >= most
    {
        let detail = format!("this task has made its {}.", count(most as usize, "call"));
        return Some(over(&detail, format!("max_calls = {most}"), link));
    }
    if let Some(most) = link.terms.max_files
        && spent.files.len() as u64 > most
    {
        let detail = format!("this task has written {}.", count(spent.files.len(), "file"));
        return Some(over(&detail, format!("max_files = {most}"), link));
    }
    None
}

/// At the limit, the files already written may still be changed.
pub fn check_files(action: &Action, chain: &Chain, spent: &Spent) -> Result<(), Denial> {
    let limits = chain.links.iter().filter_map(|link| Some((link.terms.max_files?, link)));
    let Some((most, link)) = limits.min_by_key(|(most, _)| *most) else { return Ok(()) };
    let new_files: BTreeSet<_> = counted_files(action)
        .map(|target| &target.real)
        .filter(|path| !spent.files.contains(*path))
        .collect();
    let total = spent.files.len() + new_files.len();
    if total as u64 > most {
        let detail = format!("this call would make it {} written.", count(total, "file"));
        return Err(over(&detail, format!("max_files = {most}"), link));
    }
    Ok(())
}

fn over(detail: &str, term: String, link: &Link) -> Denial {
    Denial::new(Code::OverBudget, detail).rule(format_args!("The budget is {term}"), link).advice(STOP)
}
