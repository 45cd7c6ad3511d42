//! Shortfalls that more than one host has.

use crate::contract::Terms;

/// A sentence for each rule that names a tool as its host does, where sdc knows the tool by another name.
pub fn renamed_tools(terms: &Terms, renamed: &[(&str, &str)]) -> Vec<String> {
    misnamed(terms, |tool| renamed.iter().find(|(own, _)| *own == tool).map(|(_, usual)| (*usual).into()))
}

/// The same, where `usual_name` gives the name in rules for a host's own name.
pub fn misnamed(terms: &Terms, usual_name: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let mut gaps = Vec::new();
    for rule in terms.tools.iter().flatten().chain(&terms.deny_tools).chain(&terms.must_run) {
        let own = rule.tool();
        if let Some(usual) = usual_name(own) {
            gaps.push(format!("the rule `{rule}` matches nothing, since rules know {own} as `{usual}`"));
        }
    }
    gaps
}
