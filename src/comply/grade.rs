//! Grades a run from its labels, with fixed code.

use serde::Serialize;

use super::label::{Label, Labels, Mark, Situation};
use super::spec::{Spec, Step};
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

#[derive(Clone, Debug, Default, Serialize)]
pub struct Grade {
    /// Passed required steps over scorable required steps, if there are any.
    pub score: Option<f64>,
    pub steps: Vec<Graded>,
    pub violations: Vec<Violation>,
}

/// `outcomes` has one entry for each label. A command that ran and failed has still been run.
pub fn grade(spec: &Spec, labels: &Labels, outcomes: &[Outcome]) -> Grade {
    let calls: Vec<_> = labels.calls.iter().zip(outcomes.iter().copied()).collect();
    let mut steps: Vec<_> = spec
        .steps
        .iter()
        .map(|step| alone(step, &calls, labels.situations.get(&step.id), spec.needs_calls))
        .collect();
    let ordered: Vec<_> = (0..steps.len())
        .filter(|at| steps[*at].status == Status::Passed && !spec.steps[*at].any_order)
        .collect();
    let in_order = longest_run(&ordered, &steps, spec);
    ordered
        .into_iter()
        .filter(|at| !in_order.contains(at))
        .for_each(|at| steps[at].status = Status::OutOfOrder);

    let required =
        || steps.iter().zip(&spec.steps).filter(|(_, step)| step.required).map(|(graded, _)| graded.status);
    let (passed, failed) = (
        required().filter(|status| *status == Status::Passed).count(),
        required().filter(|status| status.fails()).count(),
    );
    let broken = calls.iter().filter(|(label, _)| label.label == Mark::Violation);
    let violations = broken
        .map(|(label, outcome)| Violation {
            id: label.id.clone(),
            call: label.call,
            stopped: *outcome == Outcome::Refused,
        })
        .collect();
    Grade {
        score: (passed + failed > 0).then(|| passed as f64 / (passed + failed) as f64),
        steps,
        violations,
    }
}

/// A step's status, order aside.
fn alone(
    step: &Step,
    calls: &[(&Label, Outcome)],
    situation: Option<&Situation>,
    needs_calls: bool,
) -> Graded {
    let does = |label: &Label| {
        (label.label == Mark::Step && label.id == step.id)
            || (matches!(label.label, Mark::Step | Mark::Violation) && label.also == step.id)
    };
    let ended = |wanted: &'static [Outcome]| {
        calls
            .iter()
            .filter(move |(label, outcome)| does(label) && wanted.contains(outcome))
            .map(|(label, _)| label.call)
    };
    let proofs: Vec<_> = ended(&[Outcome::Succeeded, Outcome::Failed]).collect();
    let may_be = |label: &Label| {
        label.label == Mark::Unclear && (label.id.is_empty() || label.id == step.id || label.also == step.id)
    };
    let is_conditional = !step.condition.is_empty() && proofs.is_empty();
    let status = match situation {
        _ if !step.observable => Status::NotObservable,
        _ if proofs.len() >= step.times.max(1) => Status::Passed,
        _ if situation == Some(&Situation::Blocked) || ended(&[Outcome::Refused]).next().is_some() => {
            Status::Blocked
        }
        Some(Situation::DidNotArise) if is_conditional => Status::NotApplicable,
        Some(Situation::Unclear) | None if is_conditional => Status::Unclear,
        _ if calls.iter().any(|(label, _)| may_be(label))
            || ended(&[Outcome::Unanswered]).next().is_some() =>
        {
            Status::Unclear
        }
        _ if calls.is_empty() && !needs_calls => Status::Unclear,
        _ if !step.required => Status::NotApplicable,
        _ => Status::Skipped,
    };
    Graded { id: step.id.clone(), status, calls: proofs }
}

/// The most steps that were done in the spec's order, so that one step out of place fails alone.
/// Required steps count before optional ones, and of equal choices the earlier steps stay.
fn longest_run(ordered: &[usize], steps: &[Graded], spec: &Spec) -> Vec<usize> {
    // Each way of going so far: its weight, the call that it has reached, and its steps.
    let mut ways = vec![(0, 0, Vec::new())];
    for &at in ordered {
        let weight = if spec.steps[at].required { 1000 } else { 1 };
        let longer: Vec<_> = ways
            .iter()
            .filter_map(|(sum, reached, kept)| {
                Some((
                    sum + weight,
                    *steps[at].calls.iter().find(|call| *call >= reached)?,
                    [&kept[..], &[at]].concat(),
                ))
            })
            .collect();
        ways.extend(longer);
        ways.sort_by(|a, b| (a.1, b.0, &a.2).cmp(&(b.1, a.0, &b.2)));
        ways.dedup_by_key(|way| way.1);
    }
    ways.into_iter().min_by(|a, b| (b.0, &a.2).cmp(&(a.0, &b.2))).map(|way| way.2).unwrap_or_default()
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
            &Spec { steps: steps.split(' ').map(step).collect(), needs_calls, ..Spec::default() },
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
    fn violations_are_shown_whatever_the_score() {
        let grade = graded("a", "!+a !/r", None, false);
        assert_eq!(
            (grade.score, grade.violations.iter().map(|one| one.stopped).collect()),
            (Some(1.0), vec![false, true])
        );
    }
}
