//! `sdc audit --contract`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::ensure;
use serde_json::json;

use super::audit::Source;
use crate::cli::{Outcome, complain, print_json, status};
use crate::journal::log::{Kind, Outcome as Ending, Status};
use crate::journal::store;
use crate::report::fidelity;

/// Scores one contract from its own records. With `named`, the user gave the log, which may hold none.
pub fn report(contract: &Path, sources: &[Source], named: bool, strict: bool) -> Outcome {
    let fields = store::read_contract(contract)?.fields;
    let (mut checks, mut warnings, mut codes, mut log_status) =
        (0, 0, BTreeMap::<String, usize>::new(), Status::Verified);
    for Source { log, key, .. } in sources {
        let mut found = false;
        let integrity = log.read(key.as_ref(), |record| {
            if record.contract_id != fields.contract_id || record.outcome == Some(Ending::Retry) {
                return;
            }
            found = true;
            checks += usize::from(record.is_call() || record.is_denied() || record.event == Kind::Validate);
            warnings += record.warnings.len();
            let denied = record.is_denied().then_some(record.code);
            denied
                .into_iter()
                .chain(record.changes.into_iter().filter_map(|change| change.breach))
                .for_each(|code| *codes.entry(code).or_default() += 1);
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
