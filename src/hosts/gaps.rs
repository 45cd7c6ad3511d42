//! Shortfalls that more than one host has.

use crate::contract::Terms;

/// A sentence for each rule that names a tool as its host does, where sdc knows the tool by another name.
pub fn renamed_tools(terms: &Terms, renamed: &[(&str, &str)]) -> Vec<String> {
    let mut gaps = Vec::new();
    for rule in terms.tools.iter().flatten().chain(&terms.deny_tools).chain(&terms.must_run) {
        if let Some((own, usual)) = renamed.iter().find(|(own, _)| *own == rule.tool()) {
            gaps.push(format!("the rule `{rule}` matches nothing, since rules know {own} as `{usual}`"));
        }
    }
    gaps
}
