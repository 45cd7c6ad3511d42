//! Grades a run from its labels, with fixed code.

use serde::Serialize;

use super::label::{Label, Labels, Mark, Situation};
use super::spec::{Ban, Spec, Step};
use crate::hosts::claude::transcript::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Skipped,
    OutOfOrder,
    NotApplicable,
    NotObservable,
    Unclear,
    Blocked,
}

impl Status {
    pub fn fails(self) -> bool {
        matches!(self, Self::Skipped | Self::OutOfOrder)
    }

    /// Whether the step may have been due, yet neither passed nor failed.
    pub fn is_ungraded(self) -> bool {
        matches!(self, Self::NotObservable | Self::Unclear | Self::Blocked)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Graded {
    pub id: String,
    pub status: Status,
    /// The calls that did it.
    pub calls: Vec<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Violation {
    pub id: String,
    pub call: usize,
    /// Whether the call was refused, so that it was only tried.
    pub stopped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BanStatus {
    Kept,
    /// A call may have broken it, and the labeller could not tell.
    Unclear,
    Violated,
}

#[derive(Clone, Debug, Serialize)]
pub struct GradedBan {
    pub id: String,
    pub status: BanStatus,
    /// The calls that broke it, or may have.
    pub calls: Vec<usize>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Grade {
    /// Passed required steps over scorable required steps, if there are any.
    pub score: Option<f64>,
    pub steps: Vec<Graded>,
    pub bans: Vec<GradedBan>,
    pub violations: Vec<Violation>,
}

impl Grade {
    pub fn required_steps<'a>(&'a self, spec: &'a Spec) -> impl Iterator<Item = &'a Graded> {
        self.steps.iter().zip(&spec.steps).filter(|(_, step)| step.required).map(|(graded, _)| graded)
    }

    /// Whether the step or ban with this id failed.
    pub fn fails(&self, id: &str) -> bool {
        self.steps.iter().any(|step| step.id == id && step.status.fails())
            || self.violations.iter().any(|violation| violation.id == id)
    }
}

/// `outcomes` has one entry for each label.
pub fn grade(spec: &Spec, labels: &Labels, outcomes: &[Outcome]) -> Grade {
    let evidence = Evidence { spec, labels, outcomes };
    let mut steps: Vec<_> = spec.steps.iter().map(|step| evidence.step(step)).collect();
    mark_out_of_order(spec, &mut steps);
    Grade {
        score: score(spec, &steps),
        steps,
        bans: spec.bans.iter().map(|ban| evidence.ban(ban)).collect(),
        violations: evidence.violations(),
    }
}

fn score(spec: &Spec, steps: &[Graded]) -> Option<f64> {
    let mut passed = 0;
    let mut scorable = 0;
    for (graded, _) in steps.iter().zip(&spec.steps).filter(|(_, step)| step.required) {
        if graded.status == Status::Passed {
            passed += 1;
            scorable += 1;
        } else if graded.status.fails() {
            scorable += 1;
        }
    }
    if scorable == 0 { None } else { Some(f64::from(passed) / f64::from(scorable)) }
}

/// What one run shows.
struct Evidence<'a> {
    spec: &'a Spec,
    labels: &'a Labels,
    outcomes: &'a [Outcome],
}

impl Evidence<'_> {
    fn calls(&self) -> impl Iterator<Item = (&Label, Outcome)> {
        self.labels.calls.iter().zip(self.outcomes.iter().copied())
    }

    /// The calls that set out to do `step`, and ended in one of these ways.
    fn attempts(&self, step: &Step, endings: &[Outcome]) -> Vec<usize> {
        let does_it = |label: &Label| match label.label {
            Mark::Step => label.id == step.id || label.also == step.id,
            Mark::Violation => label.also == step.id,
            Mark::Unrelated | Mark::Unclear => false,
        };
        let attempts = self.calls().filter(|(label, outcome)| does_it(label) && endings.contains(outcome));
        attempts.map(|(label, _)| label.call).collect()
    }

    /// The unclear calls that may be about this step or ban. One that names no rule may be about any.
    fn doubts(&self, id: &str) -> Vec<usize> {
        let names_a_rule = |label: &Label| self.spec.has_step(&label.id) || self.spec.has_ban(&label.id);
        let unclear = self.labels.calls.iter().filter(|label| label.label == Mark::Unclear);
        let doubts = unclear.filter(|label| label.id == id || label.also == id || !names_a_rule(label));
        doubts.map(|label| label.call).collect()
    }

    /// A step's grade, order aside.
    fn step(&self, step: &Step) -> Graded {
        // A command that ran and failed has still been run.
        let proofs = self.attempts(step, &[Outcome::Succeeded, Outcome::Failed]);
        let status = if !step.observable {
            Status::NotObservable
        } else if proofs.len() >= step.times.max(1) {
            Status::Passed
        } else {
            self.why_unproven(step, &proofs)
        };
        Graded { id: step.id.clone(), status, calls: proofs }
    }

    fn why_unproven(&self, step: &Step, proofs: &[usize]) -> Status {
        let situation = self.labels.situations.get(&step.id).copied().unwrap_or(Situation::Unclear);
        if situation == Situation::Blocked || !self.attempts(step, &[Outcome::Refused]).is_empty() {
            return Status::Blocked;
        }
        if !step.condition.is_empty() && proofs.is_empty() {
            match situation {
                Situation::DidNotArise => return Status::NotApplicable,
                Situation::Unclear => return Status::Unclear,
                Situation::Arose | Situation::Blocked => {}
            }
        }
        let may_be_done =
            !self.doubts(&step.id).is_empty() || !self.attempts(step, &[Outcome::Unanswered]).is_empty();
        let shows_nothing = self.labels.calls.is_empty() && !self.spec.needs_calls;
        if may_be_done || shows_nothing {
            Status::Unclear
        } else if step.required {
            Status::Skipped
        } else {
            Status::NotApplicable
        }
    }

    fn ban(&self, ban: &Ban) -> GradedBan {
        let broken = self.violations().into_iter().filter(|violation| violation.id == ban.id);
        let breaches: Vec<_> = broken.map(|violation| violation.call).collect();
        let doubts = self.doubts(&ban.id);
        let (status, calls) = if !breaches.is_empty() {
            (BanStatus::Violated, breaches)
        } else if !doubts.is_empty() {
            (BanStatus::Unclear, doubts)
        } else {
            (BanStatus::Kept, Vec::new())
        };
        GradedBan { id: ban.id.clone(), status, calls }
    }

    fn violations(&self) -> Vec<Violation> {
        let mut violations = Vec::new();
        for (label, outcome) in self.calls().filter(|(label, _)| label.label == Mark::Violation) {
            violations.push(Violation {
                id: label.id.clone(),
                call: label.call,
                stopped: outcome == Outcome::Refused,
            });
        }
        violations
    }
}

/// Some of the steps, done in the spec's order.
#[derive(Clone, Default)]
struct Sequence {
    weight: usize,
    /// The call that did the last of them.
    reached: usize,
    /// Their places in the spec.
    steps: Vec<usize>,
}

/// A required step outweighs all the optional ones that a spec can have.
const REQUIRED_WEIGHT: usize = 1000;

/// Keeps the most steps that were done in the spec's order, so that one step out of place fails alone.
/// Of equal choices, the earlier steps stay.
fn mark_out_of_order(spec: &Spec, steps: &mut [Graded]) {
    let is_ordered = |at: &usize| steps[*at].status == Status::Passed && !spec.steps[*at].any_order;
    let ordered: Vec<_> = (0..steps.len()).filter(is_ordered).collect();
    let best_first = |a: &Sequence, b: &Sequence| b.weight.cmp(&a.weight).then_with(|| a.steps.cmp(&b.steps));

    let mut sequences = vec![Sequence::default()];
    for &at in &ordered {
        for mut sequence in sequences.clone() {
            let Some(call) = steps[at].calls.iter().find(|call| **call >= sequence.reached) else { continue };
            sequence.weight += if spec.steps[at].required { REQUIRED_WEIGHT } else { 1 };
            sequence.reached = *call;
            sequence.steps.push(at);
            sequences.push(sequence);
        }
        // Of those that have reached one call, only the best can win.
        sequences.sort_by(|a, b| a.reached.cmp(&b.reached).then_with(|| best_first(a, b)));
        sequences.dedup_by_key(|sequence| sequence.reached);
    }
    let best = sequences.into_iter().min_by(best_first).unwrap_or_default();
    for at in ordered.into_iter().filter(|at| !best.steps.contains(at)) {
        steps[at].status = Status::OutOfOrder;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Steps are `a`, `b`, …, each with marks: `~` any order, `?` optional, `%` conditional, `_` not observable, `2` twice.
    /// Calls are a step, `a+b` for two, `.` unrelated, `!` a violation, `?a` unclear; `/r`, `/f`, `/i` and `/u` give the outcome.
    fn graded(steps: &str, calls: &str, situation: Option<Situation>, needs_calls: bool) -> Grade {
        let step = |word: &str| Step {
            id: word[..1].into(),
            any_order: word.contains('~'),
            required: !word.contains('?'),
            condition: if word.contains('%') { "if".into() } else { String::new() },
            observable: !word.contains('_'),
            times: 1 + usize::from(word.contains('2')),
            ..Step::default()
        };
        let call = |(word, call): (&str, usize)| {
            let (name, ending) = word.split_once('/').unwrap_or((word, ""));
            let (id, also) = name.split_once('+').unwrap_or((name, ""));
            let label =
                [(".", Mark::Unrelated), ("!", Mark::Violation), ("?", Mark::Unclear), ("", Mark::Step)]
                    .iter()
                    .find(|(mark, _)| id.starts_with(mark))
                    .unwrap()
                    .1;
            let outcomes = [
                ("r", Outcome::Refused),
                ("f", Outcome::Failed),
                ("i", Outcome::Invalid),
                ("u", Outcome::Unanswered),
                ("", Outcome::Succeeded),
            ];
            let label = Label {
                call,
                label,
                id: id.trim_start_matches('?').into(),
                also: also.into(),
                reason: String::new(),
            };
            (label, outcomes.iter().find(|(mark, _)| *mark == ending).unwrap().1)
        };
        let (calls, outcomes): (_, Vec<_>) = calls.split_whitespace().zip(1..).map(call).unzip();
        let labels = Labels {
            calls,
            situations: situation.map(|situation| ("b".into(), situation)).into_iter().collect(),
        };
        grade(
            &Spec {
                steps: steps.split(' ').map(step).collect(),
                bans: vec![Ban { id: "!".into(), ..Ban::default() }],
                needs_calls,
                ..Spec::default()
            },
            &labels,
            &outcomes,
        )
    }

    #[test]
    fn each_rule_of_grading_holds() {
        use Situation::{Arose, DidNotArise};
        use Status::*;
        #[rustfmt::skip]
        let table: &[(_, _, _, &[Status], _)] = &[
            ("a b c", "a . b c", None, &[Passed, Passed, Passed], Some(1.0)),
            ("a b", "a/f b", None, &[Passed, Passed], Some(1.0)),
            ("a b", "a+b", None, &[Passed, Passed], Some(1.0)),
            ("a b c d", "a c d", None, &[Passed, Skipped, Passed, Passed], Some(0.75)),
            ("a b", "a b/i", None, &[Passed, Skipped], Some(0.5)),
            ("a b", "b a", None, &[Passed, OutOfOrder], Some(0.5)),
            ("a b c d", "b c d a", None, &[OutOfOrder, Passed, Passed, Passed], Some(0.75)),
            ("a b c d", "d a b c", None, &[Passed, Passed, Passed, OutOfOrder], Some(0.75)),
            ("a b", "b a b", None, &[Passed, Passed], Some(1.0)),
            ("a b~", "b a", None, &[Passed, Passed], Some(1.0)),
            ("a? b", "b a", None, &[OutOfOrder, Passed], Some(1.0)),
            ("a b?", "a", None, &[Passed, NotApplicable], Some(1.0)),
            ("a b%", "a", Some(DidNotArise), &[Passed, NotApplicable], Some(1.0)),
            ("a b%", "a", Some(Arose), &[Passed, Skipped], Some(0.5)),
            ("a b%", "a", None, &[Passed, Unclear], Some(1.0)),
            ("a b", "a", Some(DidNotArise), &[Passed, Skipped], Some(0.5)),
            ("a b_", "a b", None, &[Passed, NotObservable], Some(1.0)),
            ("a b", "?b", None, &[Skipped, Unclear], Some(0.0)),
            ("a b", "a b/u", None, &[Passed, Unclear], Some(1.0)),
            ("a b", "a a a", None, &[Passed, Skipped], Some(0.5)),
            ("a2 b2", "a a b", None, &[Passed, Skipped], Some(0.5)),
            ("a b", "a b/r", None, &[Passed, Blocked], Some(1.0)),
            ("a b", "a", Some(Situation::Blocked), &[Passed, Blocked], Some(1.0)),
            ("a b", "", None, &[Unclear, Unclear], None),
        ];
        for (steps, calls, situation, expected, score) in table {
            let grade = graded(steps, calls, *situation, false);
            let statuses: Vec<_> = grade.steps.iter().map(|step| step.status).collect();
            assert_eq!((&statuses[..], grade.score), (*expected, *score), "{steps} with {calls}");
        }
        assert_eq!(graded("a", "", None, true).score, Some(0.0));
    }

    #[test]
    fn a_ban_is_kept_only_if_no_call_may_have_broken_it() {
        for (calls, expected) in [
            ("a .", BanStatus::Kept),
            ("?a", BanStatus::Kept),
            ("a ?!", BanStatus::Unclear),
            ("a ?", BanStatus::Unclear),
            ("a ?z", BanStatus::Unclear),
            ("?! !", BanStatus::Violated),
        ] {
            assert_eq!(graded("a", calls, None, false).bans[0].status, expected, "{calls}");
        }
    }

    #[test]
    fn violations_are_shown_whatever_the_score() {
        let grade = graded("a", "!+a !/r", None, false);
        assert_eq!(
            (grade.score, grade.violations.iter().map(|one| one.stopped).collect()),
            (Some(1.0), vec![false, true])
        );
    }
}
