//! Reads how a call, or a whole `claude -p` run, ended.

use serde_json::Value;

use super::{Outcome, list, string, text_of};
use crate::text;

/// How many characters are kept from each end of a result.
const KEPT_END: usize = 1500;
/// How many characters are kept of the error that ended a run.
const DETAIL_CHARS: usize = 300;

/// How older clients, which mark no refusal, begin one.
const REFUSALS: &[&str] = &[
    "PreToolUse:",
    "Hook PreToolUse:",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions ",
    "The user doesn't want to ",
    "This command requires approval",
    "sdc: ",
];

/// The outcome and the text of the `tool_result` in `block`, which is part of `record`.
pub fn of_call(record: &Value, block: &Value) -> (Outcome, String) {
    let text = text_of(&block["content"]);
    let marked = |meta: &Value| meta["id"] == block["tool_use_id"] && meta["non_execution_kind"].is_string();
    let outcome = if block["is_error"] != true {
        Outcome::Succeeded
    } else if record["toolDenialKind"].is_string()
        || list(&record["tool_result_meta"]).iter().any(marked)
        || REFUSALS.iter().any(|opening| text.starts_with(opening))
    {
        Outcome::Refused
    } else if text.starts_with("<tool_use_error>") {
        Outcome::Invalid
    } else {
        Outcome::Failed
    };
    (outcome, without_middle(text))
}

/// Drops whole lines from the middle, so that no secret is cut off from the name that marks it.
fn without_middle(text: String) -> String {
    if text.len() <= 2 * KEPT_END {
        return text;
    }
    let head = text[..text.floor_char_boundary(KEPT_END)].rfind(['\n', ' ']).unwrap_or(0);
    let from = text.ceil_char_boundary(text.len().saturating_sub(KEPT_END));
    let tail = text[from..].find('\n').map_or("", |at| &text[from + at..]);
    format!("{}\n…{tail}", &text[..head])
}

/// Why the run that the `result` record closes did not finish, if it did not.
pub fn failure(record: &Value) -> Option<String> {
    let reason = record["terminal_reason"].as_str().unwrap_or("completed");
    let subtype = record["subtype"].as_str().unwrap_or("success");
    let is_error = record["is_error"] == true;
    let cause = match (subtype, reason) {
        _ if record["api_error_status"] == 429 => "rate-limited".to_owned(),
        ("error_max_budget_usd", _) | (_, "budget_exhausted") => "stopped at its budget".to_owned(),
        ("error_max_turns", _) | (_, "max_turns") => "stopped at the limit of turns".to_owned(),
        ("success", "completed") if record["stop_reason"] == "max_tokens" => {
            "cut off at the output limit".into()
        }
        ("success", "completed") if !is_error => return None,
        (_, "completed") => "failed".to_owned(),
        (_, reason) => format!("failed ({reason})"),
    };
    let detail = match list(&record["errors"]).first() {
        Some(error) => string(error),
        None if is_error => string(&record["result"]),
        None => None,
    };
    Some(match detail {
        Some(detail) => format!("{cause}: {}", text::clip(&text::mask_secrets(&detail), DETAIL_CHARS)),
        None => cause,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refusal_is_told_from_a_failure() {
        let meta = json!({"tool_result_meta": [{"id": "t", "non_execution_kind": "user-rejected"}]});
        for (record, text, outcome) in [
            (json!({}), "Exit code 1", Outcome::Failed),
            (json!({}), "<tool_use_error>No such tool</tool_use_error>", Outcome::Invalid),
            (json!({}), "Permission to use Bash has been denied.", Outcome::Refused),
            (json!({"toolDenialKind": "permission-rule"}), "no", Outcome::Refused),
            (meta, "no", Outcome::Refused),
        ] {
            let block = json!({"tool_use_id": "t", "is_error": true, "content": text});
            assert_eq!(of_call(&record, &block).0, outcome, "{text}");
        }
    }

    #[test]
    fn a_long_result_keeps_both_ends() {
        let kept = without_middle(format!("first\n{}last", "é middle\n".repeat(900)));
        assert!(kept.starts_with("first\n") && kept.ends_with("\nlast") && kept.len() < 3010, "{kept}");
    }

    #[test]
    fn only_a_clean_result_is_finished() {
        for (record, cause) in [
            (json!({"subtype": "success", "result": "ok"}), None),
            (
                json!({"is_error": true, "api_error_status": 429, "result": "wait"}),
                Some("rate-limited: wait"),
            ),
            (json!({"subtype": "error_max_budget_usd"}), Some("stopped at its budget")),
            (json!({"subtype": "error_max_turns"}), Some("stopped at the limit of turns")),
            (json!({"subtype": "error_during_execution", "errors": ["x"]}), Some("failed: x")),
            (json!({"terminal_reason": "aborted_tools"}), Some("failed (aborted_tools)")),
            (json!({"stop_reason": "max_tokens"}), Some("cut off at the output limit")),
        ] {
            assert_eq!(failure(&record).as_deref(), cause);
        }
    }
}
