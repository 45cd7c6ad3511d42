//! `max_minutes`, `max_calls` and `max_files`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::{Code, Denial};
use crate::contract::{Chain, Link};
use crate::effect::{Action, Class, Effect, Target};
use crate::text::count;

/// What an agent has used before this call.
#[derive(Clone, Debug, Default)]
pub struct Spent {
    pub time: Duration,
    /// Calls that were let through.
    pub calls: u64,
    /// The real paths of the files that it has written.
    pub files: BTreeSet<PathBuf>,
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

pub fn check_spent(chain: &Chain, spent: &Spent) -> Result<(), Denial> {
    for link in &chain.links {
        let terms = &link.terms;
        if let Some(minutes) =
            terms.max_minutes.as_ref().filter(|most| most.as_f64() < Some(spent.time.as_secs_f64() / 60.0))
        {
            return Err(over("the time for this task is up.", format!("max_minutes = {minutes}"), link));
        }
        if let Some(most) = terms.max_calls.filter(|most| spent.calls >= *most) {
            let detail = format!("this task has made its {}.", count(most as usize, "call"));
            return Err(over(&detail, format!("max_calls = {most}"), link));
        }
        if let Some(most) = terms.max_files.filter(|most| spent.files.len() as u64 > *most) {
            let detail = format!("this task has written {}.", count(spent.files.len(), "file"));
            return Err(over(&detail, format!("max_files = {most}"), link));
        }
    }
    Ok(())
}

/// At the limit, the files already written may still be changed.
pub fn check_files(action: &Action, chain: &Chain, spent: &Spent) -> Result<(), Denial> {
    let Some((most, link)) =
        chain.links.iter().filter_map(|link| Some((link.terms.max_files?, link))).min_by_key(|pair| pair.0)
    else {
        return Ok(());
    };
    let new: BTreeSet<_> = counted_files(action)
        .map(|target| &target.real)
        .filter(|path| !spent.files.contains(*path))
        .collect();
    match spent.files.len() + new.len() {
        total if total as u64 > most => {
            let detail = format!("this call would make it {} written.", count(total, "file"));
            Err(over(&detail, format!("max_files = {most}"), link))
        }
        _ => Ok(()),
    }
}

fn over(detail: &str, term: String, link: &Link) -> Denial {
    Denial::new(Code::OverBudget, detail)
        .rule(format_args!("The budget is {term}"), link)
        .advice("Stop here and report what is done and what is left.")
}
