//! What the runs say about the file, and the terms that would enforce what often fails.

use std::collections::BTreeSet;

use super::score::Score;
use crate::comply::{Run, Spec};
use crate::contract::{Patterns, ToolRule};
use crate::text::{count, toml_list};

pub struct Summary<'a> {
    spec: &'a Spec,
    /// The graded runs that had the file and no reminder of it.
    unaided: Vec<&'a Run>,
    /// Why no run is among them, if that is the cause.
    not_loaded: Option<&'a str>,
}

impl<'a> Summary<'a> {
    pub fn new(spec: &'a Spec, runs: &'a [Run]) -> Self {
        let unaided = runs.iter().filter(|run| run.trial.prompt.is_unaided() && run.incomplete.is_none());
        let not_loaded = runs.iter().find(|run| run.not_loaded).and_then(|run| run.incomplete.as_deref());
        Self { spec, unaided: unaided.collect(), not_loaded }
    }

    fn failures(&self, id: &str) -> usize {
        self.unaided.iter().filter(|run| run.grade.fails(id)).count()
    }

    /// In at least half of the unaided runs.
    fn often_fails(&self, id: &str) -> bool {
        let failures = self.failures(id);
        failures > 0 && failures * 2 >= self.unaided.len()
    }

    pub fn finding(&self, scores: &[Score]) -> String {
        let phrases: Vec<_> = scores.iter().map(Score::phrase).collect();
        format!("Scores: {}. {}", phrases.join("; "), self.conclusion())
    }

    fn conclusion(&self) -> String {
        let steps = self.spec.steps.iter().filter(|step| step.required).map(|step| (&step.id, &step.text));
        let bans = self.spec.bans.iter().map(|ban| (&ban.id, &ban.text));
        // Reversed, so that of those which fail equally often the first is named.
        let worst = steps.chain(bans).rev().max_by_key(|(id, _)| self.failures(id));
        if let Some((id, text)) = worst
            && self.failures(id) > 0
        {
            let text = text.trim_end_matches('.');
            let runs = count(self.unaided.len(), "run");
            return format!("Unaided, {id} ({text}) failed most: in {} of {runs}.", self.failures(id));
        }
        if self.unaided.iter().any(|run| run.grade.score.is_some()) {
            let ungraded = self.ungraded_steps();
            if ungraded.is_empty() {
                return "No step failed in the unaided runs that could be scored.".into();
            }
            return format!(
                "Unaided, the graded steps passed, but {} could not be graded.",
                ungraded.join(", ")
            );
        }
        match self.not_loaded {
            Some(cause) => format!("The file was {cause}."),
            None => "No unaided run could be scored, so this does not show whether the file works.".into(),
        }
    }

    /// The ids of the required steps that some unaided run left without a grade.
    fn ungraded_steps(&self) -> Vec<&str> {
        let steps = self.unaided.iter().flat_map(|run| run.grade.required_steps(self.spec));
        let ungraded = steps.filter(|step| step.status.is_ungraded()).map(|step| step.id.as_str());
        Vec::from_iter(BTreeSet::from_iter(ungraded))
    }

    pub fn suggested_terms(&self) -> Option<String> {
        let is_rule = |rule: &&String| ToolRule((*rule).clone()).fault().is_none();
        let is_pattern = |pattern: &&String| Patterns::fault(pattern).is_none() && !pattern.starts_with('!');
        let skipped = self.spec.steps.iter().filter(|step| self.often_fails(&step.id));
        let broken = || self.spec.bans.iter().filter(|ban| self.often_fails(&ban.id));
        let terms = [
            term("must_run", skipped.map(|step| &step.must_run).filter(is_rule)),
            term("deny_tools", broken().map(|ban| &ban.deny_tools).filter(is_rule)),
            term("forbid", broken().map(|ban| &ban.forbid).filter(is_pattern)),
        ]
        .concat();
        if terms.is_empty() {
            return None;
        }
        Some(format!("[subagents]  # or [agents.TYPE], or [main] for the main agent\n{terms}"))
    }
}

/// A line of TOML, or nothing if there are no entries.
fn term<'a>(key: &str, entries: impl Iterator<Item = &'a String>) -> String {
    let distinct: BTreeSet<_> = entries.cloned().collect();
    if distinct.is_empty() {
        return String::new();
    }
    format!("{key} = {}\n", toml_list(&Vec::from_iter(distinct)))
}
