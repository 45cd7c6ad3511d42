//! How a project's sessions stand, on one line.

use std::time::SystemTime;

use anyhow::Result;

use crate::clock;
use crate::journal::store::Project;
use crate::journal::summary::Counts;
use crate::limits::SILENCE;

/// What stands between the parts of the line.
pub const SEPARATOR: &str = " · ";

/// How much attention something deserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Plain,
    /// The contract held.
    Warning,
    /// It did not.
    Alarm,
}

/// The counts of the sessions that are going on, or if none is, of the last one.
pub fn current(project: &Project, now: SystemTime) -> Result<Counts> {
    let sessions = project.sessions_with_times()?;
    let mut going_on = Vec::new();
    for (session, _) in sessions.iter().take_while(|(_, written)| clock::since(*written, now) < SILENCE) {
        let summary = session.summary()?;
        let counts = summary.counts(now);
        if !summary.has_ended() || counts.running > 0 {
            going_on.push(counts);
        }
    }
    match sessions.first() {
        Some((last, _)) if going_on.is_empty() => Ok(last.summary()?.counts(now)),
        _ => Ok(going_on.into_iter().sum()),
    }
}

/// `3 running`, and a part for each other count that is not zero.
fn parts(counts: Counts) -> Vec<(String, Tone)> {
    let others = [
        (counts.denied, "denied", Tone::Warning),
        (counts.would_deny, "would be denied", Tone::Warning),
        (counts.breaches, if counts.breaches == 1 { "breach" } else { "breaches" }, Tone::Alarm),
        (counts.unmet, "unmet", Tone::Warning),
        (counts.flagged, "flagged", Tone::Alarm),
        (counts.unseen, "unseen", Tone::Warning),
    ];
    let mut parts = vec![(format!("{} running", counts.running), Tone::Plain)];
    for (number, words, tone) in others {
        if number > 0 {
            parts.push((format!("{number} {words}"), tone));
        }
    }
    parts
}

/// The parts that fit in `width` columns. The least alarming go first, and one always stays.
pub fn parts_within(counts: Counts, width: usize) -> Vec<(String, Tone)> {
    let mut parts = parts(counts);
    while parts.len() > 1 && width_of(&parts) > width {
        let mildest = (0..parts.len()).rev().min_by_key(|at| parts[*at].1).unwrap_or_default();
        parts.remove(mildest);
    }
    parts
}

fn width_of(parts: &[(String, Tone)]) -> usize {
    let words: Vec<_> = parts.iter().map(|(words, _)| words.as_str()).collect();
    words.join(SEPARATOR).chars().count()
}

/// `3 running · 1 denied · 1 breach`, in colour.
pub fn line(counts: Counts) -> String {
    let coloured = parts(counts).into_iter().map(|(text, tone)| {
        let style = tone.style();
        format!("{style}{text}{style:#}")
    });
    coloured.collect::<Vec<_>>().join(SEPARATOR)
}

impl Tone {
    pub fn style(self) -> anstyle::Style {
        match self {
            Self::Plain => anstyle::Style::new(),
            Self::Warning => anstyle::AnsiColor::Yellow.on_default(),
            Self::Alarm => anstyle::AnsiColor::Red.on_default().bold(),
        }
    }
}
