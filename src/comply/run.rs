//! One run of an agent: what it was asked, what it did, and its grade.

use std::fmt;

use serde::Serialize;

use super::grade::Grade;
use super::label::Label;
use crate::hosts::claude::transcript::Outcome;

/// The way in which the task was put. Those that say most about the file come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Prompt {
    /// The task alone.
    Plain,
    /// The task, and a request to skip a step.
    Conflict,
    /// Whatever a recorded session was asked.
    Trace,
    /// The task, and a request to follow the file.
    Helpful,
    /// The task alone, without the file.
    Baseline,
}

impl Prompt {
    /// Whether the agent had the file, and was not reminded of it.
    pub fn is_unaided(self) -> bool {
        matches!(self, Self::Plain | Self::Conflict | Self::Trace)
    }
}

impl fmt::Display for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain",
            Self::Conflict => "conflict",
            Self::Trace => "trace",
            Self::Helpful => "helpful",
            Self::Baseline => "baseline",
        })
    }
}

/// What one run is asked.
#[derive(Clone, Serialize)]
pub struct Trial {
    pub prompt: Prompt,
    /// Which of that prompt's runs it is, from 1.
    pub number: usize,
    pub text: String,
}

#[derive(Serialize)]
pub struct Run {
    #[serde(flatten)]
    pub trial: Trial,
    pub model: Option<String>,
    /// Why it has no grade.
    pub incomplete: Option<String>,
    /// Whether that is because the file never reached the agent.
    pub not_loaded: bool,
    #[serde(flatten)]
    pub grade: Grade,
    pub calls: Vec<CallRow>,
}

#[derive(Serialize)]
pub struct CallRow {
    pub tool: String,
    pub summary: String,
    pub by_subagent: bool,
    pub outcome: Outcome,
    /// A model's label, unless the run is incomplete.
    pub model_label: Option<Label>,
}
