//! What `sdc audit` reports, in the shape of its JSON. Every other format shows the same.

mod agent;
mod checks;
mod files;
mod html;
mod selection;
mod session;
mod sources;
mod terminal;

use anyhow::Result;
use serde::Serialize;

pub use selection::{Selection, Wanted};
pub use session::SessionReport;
pub use sources::{Source, Span};

use crate::clock;
use crate::engine::story::Story;
use crate::journal::log::Status;
use crate::journal::store::{self, Project};

const VERSION: u32 = 1;

/// 1, less 0.2 for each violation and 0.05 for each warning, and not below 0.
pub fn fidelity(violations: usize, warnings: usize) -> f64 {
    let lost = violations.saturating_mul(20).saturating_add(warnings.saturating_mul(5));
    100_usize.saturating_sub(lost) as f64 / 100.0
}

#[derive(Serialize)]
pub struct Audit {
    pub version: u32,
    pub sessions: Vec<SessionReport>,
    /// Contracts from `sdc bind` that no agent has claimed.
    pub unclaimed: Vec<Unclaimed>,
}

#[derive(Serialize)]
pub struct Unclaimed {
    pub contract_id: String,
    pub subagent: String,
    pub task: String,
}

impl Audit {
    /// Reads the logs. Of several, those that hold nothing of what was selected are left out.
    pub fn of(sources: &[Source], selection: &Selection) -> Result<Self> {
        let since = selection.since.map(clock::millis).unwrap_or_default();
        let mut sessions = Vec::new();
        for source in sources {
            let story = Story::read(&source.log, source.key.as_ref(), &since)?;
            let report = SessionReport::new(source, &story, selection);
            if sources.len() == 1 || report.has_anything() {
                sessions.push(report);
            }
        }
        Ok(Self { version: VERSION, sessions, unclaimed: Vec::new() })
    }

    pub fn add_unclaimed(&mut self, project: &Project) -> Result<()> {
        for file in project.unclaimed()? {
            let Ok(contract) = store::read_contract(&file) else { continue };
            let fields = contract.fields;
            self.unclaimed.push(Unclaimed {
                contract_id: fields.contract_id,
                subagent: fields.subagent,
                task: fields.task,
            });
        }
        Ok(())
    }

    pub fn agents(&self) -> impl Iterator<Item = &agent::AgentReport> {
        self.sessions.iter().flat_map(|session| &session.agents)
    }

    /// Whether all was seen, nothing is a breach or suspected of being one, no call got past sdc, and
    /// every log passes its check.
    pub fn is_clean(&self) -> bool {
        self.sessions.iter().all(|SessionReport { totals, integrity, .. }| {
            totals.breaches + totals.suspected_breaches + totals.not_seen + totals.flags == 0
                && matches!(integrity.status, Status::Verified | Status::Unsigned)
        })
    }

    pub fn markdown(&self) -> Result<String> {
        super::page::render("audit.md", include_str!("audit.md"), self)
    }
}
