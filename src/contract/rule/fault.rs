//! Finds the rules that could never match, and says why.

use super::command::is_compound;
use super::names::{self, AGENT_TOOLS, EDIT_TOOLS, READ_TOOLS, RETIRED, SHELL_TOOLS, SUBJECT_TOOLS, among};
use super::{ToolRule, domain};
use crate::contract::Patterns;

impl ToolRule {
    /// Why the rule cannot be used in `tools` or `must_run`, if it cannot.
    pub fn fault(&self) -> Option<String> {
        if among(self.tool(), SHELL_TOOLS) && self.specifier().is_some_and(is_compound) {
            return Some(
                "it is tested on one simple command at a time; give each command its own rule".into(),
            );
        }
        self.form_fault().or_else(|| self.name_fault()).or_else(|| self.specifier_fault())
    }

    /// Why the rule cannot be used in `deny_tools`, which also takes whole lines and `name:value`.
    pub fn fault_as_denial(&self) -> Option<String> {
        if let Some(fault) = self.form_fault().or_else(|| self.name_fault()) {
            return Some(fault);
        }
        match self.parameter() {
            Some((name, _)) if self.is_main_argument(name) => Some(format!(
                "leave out `{name}:`, since that is what a rule for {} is tested on",
                self.tool()
            )),
            Some((name, _)) if name != "domain" => None,
            _ => self.specifier_fault(),
        }
    }

    /// Why a rule that can be used may still match nothing.
    pub fn warning(&self) -> Option<String> {
        let name = self.tool();
        if among(name, RETIRED) {
            Some(format!("`{self}` names {name}, which Claude Code no longer has"))
        } else if names::is_strange(name) {
            Some(format!("`{self}` names {name}, which is no tool that sdc knows"))
        } else {
            None
        }
    }

    /// Why the text is not `Tool` or `Tool(specifier)`, if it is not.
    pub fn form_fault(&self) -> Option<String> {
        let name = self.tool();
        let is_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | ':' | '*');
        let fault = if name.is_empty() || !name.chars().all(is_name) {
            "write a tool's name, or a command as Bash(git push *); one rule to an entry"
        } else if name != self.0 && !self.0.ends_with(')') {
            "its ( is not closed at the end"
        } else if self.specifier() == Some("") {
            "its brackets are empty"
        } else {
            return None;
        };
        Some(fault.into())
    }

    fn name_fault(&self) -> Option<String> {
        let name = self.tool();
        if let Some(server) = name.strip_prefix("mcp__")
            && (server.is_empty() || server.ends_with("__"))
        {
            return Some(
                "write an MCP server as mcp__SERVER, and one of its tools as mcp__SERVER__TOOL".into(),
            );
        }
        if !names::is_strange(name) {
            return None;
        }
        names::meant_by(name).map(|meant| format!("there is no tool {name}; did you mean {meant}?"))
    }

    fn specifier_fault(&self) -> Option<String> {
        let name = self.tool();
        let specifier = self.specifier()?;
        if let Some(paths) = self.paths() {
            if specifier.starts_with('!') {
                return Some("a rule takes no exception; `forbid` does".into());
            }
            return paths.0.iter().find_map(|pattern| Patterns::fault(pattern));
        }
        if among(name, &["WebFetch"]) {
            let is_host = specifier.strip_prefix("domain:").and_then(domain).is_some();
            return (!is_host)
                .then(|| "write it as WebFetch(domain:example.com), with the host alone".into());
        }
        if specifier == ":*" {
            return Some("nothing stands before its :*".into());
        }
        let takers = [SHELL_TOOLS, READ_TOOLS, EDIT_TOOLS, AGENT_TOOLS, SUBJECT_TOOLS, RETIRED];
        let takes_specifier = takers.iter().any(|names| among(name, names));
        (!takes_specifier).then(|| format!("{name} takes no specifier"))
    }

    fn is_main_argument(&self, name: &str) -> bool {
        match name {
            "command" => among(self.tool(), SHELL_TOOLS),
            "file_path" | "notebook_path" | "path" => self.paths().is_some(),
            "url" => among(self.tool(), &["WebFetch"]),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_that_could_never_match_are_refused() {
        for (text, cause) in [
            ("", "a tool's name"),
            ("git push", "a tool's name"),
            ("Read, Grep", "one rule to an entry"),
            ("Bash(git", "not closed"),
            ("Bash()", "empty"),
            ("Bash(:*)", "nothing stands before"),
            ("mcp__a(b)", "takes no specifier"),
            ("mcp__a__", "mcp__SERVER"),
            ("WebFetch(example.com)", "domain:example.com"),
            ("WebFetch(https://example.com)", "domain:example.com"),
            ("WebFetch(domain:https://example.com)", "the host alone"),
            ("WebFetch(domain:example.com/a)", "the host alone"),
            ("WebFetch(domain:)", "the host alone"),
            ("Edit([)", "never closed"),
            ("Read(!a)", "no exception"),
            ("Wirte", "did you mean Write?"),
            ("WebFecth(domain:a.test)", "did you mean WebFetch?"),
        ] {
            let rule = ToolRule(text.into());
            for fault in [rule.fault(), rule.fault_as_denial()] {
                assert!(fault.as_ref().is_some_and(|fault| fault.contains(cause)), "{text}: {fault:?}");
            }
        }
        let named = ToolRule("Bash(command:rm *)".into()).fault_as_denial();
        assert!(named.is_some_and(|fault| fault.contains("leave out `command:`")));
    }

    #[test]
    fn only_a_denial_takes_a_whole_line_or_a_parameter() {
        for text in ["Bash(cat * | sh)", "Bash(cd a && make)", "Bash(a; b)", "mcp__db__query(mode:write)"] {
            let rule = ToolRule(text.into());
            assert!(rule.fault().is_some() && rule.fault_as_denial().is_none(), "{text}");
        }
    }

    #[test]
    fn a_retired_or_new_name_is_only_a_warning() {
        for text in ["MultiEdit", "LS(src/**)", "SlashCommand(/review)", "Teleport"] {
            let rule = ToolRule(text.into());
            assert!(rule.fault().is_none() && rule.warning().is_some(), "{text}");
        }
        for text in ["Bash(echo (a))", "Bash(jq '.a | .b' *)", "Task", "KillShell", "write_file", "mcp__*"] {
            let rule = ToolRule(text.into());
            assert_eq!((rule.fault(), rule.warning()), (None, None), "{text}");
        }
    }
}
