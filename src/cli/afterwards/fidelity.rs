//! `sdc audit --contract`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::ensure;
use serde_json::json;

use crate::cli::{Outcome, complain, print_json, status};
use crate::journal::entry::{CodeName, Dated, Entry, Fact, Outcome as Ending};
use crate::journal::log::Status;
use crate::journal::store;
use crate::report::{Source, fidelity};

/// What one contract's entries come to.
#[derive(Default)]
struct Score {
    entries: usize,
    checks: usize,
    warnings: usize,
    violations: BTreeMap<CodeName, usize>,
    not_seen: usize,
}

impl Score {
    fn take(&mut self, entry: &Entry) {
        // An answer that was sent back is judged again.
        if matches!(entry.fact, Fact::Stopped { outcome: Ending::Retry, .. }) {
            return;
        }
        self.entries += 1;
        self.warnings += entry.warnings.len();
        self.not_seen += usize::from(matches!(entry.fact, Fact::NotSeen(_)));
        let denial = entry.fact.denial();
        if denial.is_some() || matches!(entry.fact, Fact::Judged(_) | Fact::Validated { .. }) {
            self.checks += 1;
        }
        let breaches = entry.fact.changes().iter().filter_map(|change| change.breach.as_ref());
        for code in denial.map(|denial| &denial.code).into_iter().chain(breaches) {
            *self.violations.entry(code.clone()).or_default() += 1;
        }
    }
}

/// Scores one contract from its own records. With `named`, the user gave the log, which may hold none.
pub fn report(contract: &Path, sources: &[Source], named: bool, strict: bool) -> Outcome {
    let fields = store::read_contract(contract)?.fields;
    let mut score = Score::default();
    let mut log_status = Status::Verified;
    for Source { log, key, .. } in sources {
        let earlier = score.entries;
        let integrity = log.read(key.as_ref(), |record| {
            let entry = Dated::from(record).entry;
            if entry.contract.as_ref() == Some(&fields.contract_id) {
                score.take(&entry);
            }
        })?;
        if !named && score.entries == earlier {
            continue;
        }
        if !integrity.is_sound() || integrity.torn > 0 {
            complain(format_args!("sdc: {}: {}", log.path.display(), integrity.summary()));
        }
        if !integrity.is_sound() {
            log_status = integrity.status;
        }
    }
    ensure!(
        named || score.checks > 0,
        "no log of this project has a record of {}; name one with --audit-log",
        fields.contract_id
    );
    if score.not_seen > 0 {
        complain("sdc: some of its agent's changes were not seen; `sdc audit` says which");
    }
    let violations: usize = score.violations.values().sum();
    let mut report = json!({
        "contract_id": fields.contract_id,
        "status": fields.status,
        "subagent": fields.subagent,
        "task": fields.task,
        "scope": fields.scope,
        "checks": score.checks,
        "violations": violations,
        "violation_codes": score.violations,
        "warnings": score.warnings,
        "fidelity_score": fidelity(violations, score.warnings),
        "log": log_status,
    });
    report.sort_all_objects();
    print_json(&report)?;
    let is_clean =
        violations + score.not_seen == 0 && matches!(log_status, Status::Verified | Status::Unsigned);
    Ok(status(!strict || is_clean))
}
