//! `sdc audit --contract`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::ensure;
use serde_json::json;

use super::audit::Source;
use crate::cli::{Outcome, complain, print_json, status};
use crate::journal::entry::{CodeName, Dated, Fact, Outcome as Ending};
use crate::journal::log::Status;
use crate::journal::store;
use crate::report::fidelity;

/// Scores one contract from its own records. With `named`, the user gave the log, which may hold none.
pub fn report(contract: &Path, sources: &[Source], named: bool, strict: bool) -> Outcome {
    let fields = store::read_contract(contract)?.fields;
    let (mut checks, mut warnings, mut codes, mut log_status) =
        (0, 0, BTreeMap::<CodeName, usize>::new(), Status::Verified);
    for Source { log, key, .. } in sources {
        let mut found = false;
        let integrity = log.read(key.as_ref(), |record| {
            let entry = Dated::from(record).entry;
            let was_sent_back = matches!(entry.fact, Fact::Stopped { outcome: Ending::Retry, .. });
            if entry.contract.as_ref() != Some(&fields.contract_id) || was_sent_back {
                return;
            }
            found = true;
            let denial = entry.fact.denial();
            if denial.is_some() || matches!(entry.fact, Fact::Judged(_) | Fact::Validated { .. }) {
                checks += 1;
            }
            warnings += entry.warnings.len();
            let breaches = entry.fact.changes().iter().filter_map(|change| change.breach.as_ref());
            for code in denial.map(|denial| &denial.code).into_iter().chain(breaches) {
                *codes.entry(code.clone()).or_default() += 1;
            }
        })?;
        if (!integrity.is_sound() || integrity.torn > 0) && (found || named) {
            complain(format_args!("sdc: {}: {}", log.path.display(), integrity.summary()));
            log_status = if integrity.is_sound() { log_status } else { integrity.status };
        }
    }
    ensure!(
        named || checks > 0,
        "no log of this project has a record of {}; name one with --audit-log",
        fields.contract_id
    );
    let violations: usize = codes.values().sum();
    let mut report = json!({
        "contract_id": fields.contract_id, "status": fields.status, "subagent": fields.subagent, "task": fields.task, "scope": fields.scope,
        "checks": checks, "violations": violations, "violation_codes": codes, "warnings": warnings,
        "fidelity_score": fidelity(violations, warnings), "log": log_status,
    });
    report.sort_all_objects();
    print_json(&report)?;
    Ok(status(!strict || (violations == 0 && matches!(log_status, Status::Verified | Status::Unsigned))))
}
