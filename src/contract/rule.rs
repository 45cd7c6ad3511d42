//! Tool rules, in the syntax of Claude Code's permission rules.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::glob::text_matches;
use super::pattern::Patterns;
use crate::effect::Command;

const SHELL_TOOLS: &[&str] = &["Bash", "Monitor", "terminal", "shell", "sh", "execute_code", "git"];
const READ_TOOLS: &[&str] = &["Read", "Grep"];
const EDIT_TOOLS: &[&str] = &["Edit", "Write", "MultiEdit", "NotebookEdit"];
const AGENT_TOOLS: &[&str] = &["Agent", "Task"];
/// The other tools whose rules take a specifier.
const SUBJECT_TOOLS: &[&str] = &["WebFetch", "Skill", "PowerShell"];

/// `Tool` or `Tool(specifier)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ToolRule(pub String);

/// Whether `tool` runs POSIX shell commands, in Claude Code or another harness.
pub fn is_shell_tool(tool: &str) -> bool {
    among(tool, SHELL_TOOLS)
}

/// Whether two spellings name one agent type. The client ignores case, spaces, `-` and `_`.
pub fn same_agent_type(a: &str, b: &str) -> bool {
    folded_type(a) == folded_type(b)
}

fn folded_type(name: &str) -> String {
    name.to_lowercase().replace([' ', '-', '_'], "")
}

fn among(tool: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(tool))
}

impl ToolRule {
    /// The tool's name, as written.
    pub fn tool(&self) -> &str {
        self.0.split_once('(').map_or(&self.0, |(name, _)| name)
    }

    /// What stands in the brackets. `Tool(*)` is the same as `Tool`.
    pub fn specifier(&self) -> Option<&str> {
        let inner = self.0.split_once('(')?.1.strip_suffix(')')?.trim();
        (inner != "*").then_some(inner)
    }

    /// Whether the rule is about `tool`, whatever its specifier says.
    pub fn is_for(&self, tool: &str) -> bool {
        let name = self.tool();
        let family = match name.to_ascii_lowercase().as_str() {
            "bash" => SHELL_TOOLS,
            "agent" | "task" => AGENT_TOOLS,
            "read" if self.specifier().is_some() => READ_TOOLS,
            "edit" if self.specifier().is_some() => EDIT_TOOLS,
            _ => &[],
        };
        let of_server =
            name.starts_with("mcp__") && tool.strip_prefix(name).is_some_and(|rest| rest.starts_with("__"));
        of_server
            || among(tool, family)
            || text_matches(&name.to_ascii_lowercase(), &tool.to_ascii_lowercase())
    }

    /// Whether the specifier matches a simple command in any of its spellings.
    pub fn matches_command(&self, command: &Command) -> bool {
        std::iter::once(&command.text).chain(&command.aliases).any(|text| self.matches_words(text))
    }

    /// Whether the specifier matches a URL, an agent type or a skill.
    pub fn matches_subject(&self, subject: &str) -> bool {
        let specifier = self.specifier().unwrap_or("*");
        if let Some(domain) = specifier.strip_prefix("domain:") {
            text_matches(domain.trim().to_lowercase().trim_end_matches('.'), &host(subject))
        } else if among(self.tool(), AGENT_TOOLS) {
            specifier.split(',').any(|name| text_matches(&folded_type(name), &folded_type(subject)))
        } else {
            self.matches_words(subject)
        }
    }

    /// The specifier of a file tool's rule, as a pattern of sdc's. There, `/a` is in the project
    /// and `//a` is absolute.
    pub fn paths(&self) -> Option<Patterns> {
        let specifier = self.specifier().filter(|_| among(self.tool(), READ_TOOLS) || self.is_for_edits())?;
        Some(Patterns(vec![match specifier.strip_prefix('/') {
            Some(rest) if rest.starts_with('/') => rest.into(),
            Some(rest) => format!("./{rest}"),
            None => specifier.into(),
        }]))
    }

    /// Whether the rule names a tool that changes files.
    pub fn is_for_edits(&self) -> bool {
        among(self.tool(), EDIT_TOOLS)
    }

    /// A closing ` *` or `:*` also matches no further words, so `git diff *` matches `git diff`.
    fn matches_words(&self, text: &str) -> bool {
        let specifier = self.specifier().unwrap_or("*");
        let stem = specifier.strip_suffix(" *").or_else(|| specifier.strip_suffix(":*"));
        text_matches(specifier, text)
            || stem.is_some_and(|stem| text_matches(stem, text) || text_matches(&format!("{stem} *"), text))
    }

    /// Why the rule cannot be used, if it cannot.
    pub fn fault(&self) -> Option<String> {
        let name = self.tool();
        let takes_specifier = [SHELL_TOOLS, READ_TOOLS, EDIT_TOOLS, AGENT_TOOLS, SUBJECT_TOOLS]
            .iter()
            .any(|names| among(name, names));
        let is_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | ':' | '*');
        Some(match self.specifier() {
            _ if name.is_empty() || !name.chars().all(is_name) => {
                "write a tool's name, or a command as Bash(git push *); one rule to an entry".into()
            }
            _ if name != self.0 && !self.0.ends_with(')') => "its ( is not closed at the end".into(),
            Some("") => "its brackets are empty".into(),
            Some(_) if !takes_specifier => format!("{name} takes no specifier"),
            Some(specifier) if among(name, &["WebFetch"]) && !specifier.starts_with("domain:") => {
                "write it as WebFetch(domain:example.com)".into()
            }
            _ => return self.paths()?.0.iter().find_map(|pattern| Patterns::fault(pattern)),
        })
    }
}

impl fmt::Display for ToolRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The host that a browser would take from `url`.
fn host(url: &str) -> String {
    let url = url.trim().replace(['\t', '\n', '\r'], "").to_lowercase();
    let rest = ["https:", "http:"].iter().find_map(|scheme| url.strip_prefix(scheme)).unwrap_or(&url);
    let authority =
        rest.trim_start_matches(['/', '\\']).split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let place = authority.rsplit('@').next().unwrap_or_default();
    let portless = place.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    portless.map_or(place, |(host, _)| host).trim_end_matches('.').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(text: &str) -> ToolRule {
        ToolRule(text.into())
    }

    #[test]
    fn rules_name_tools() {
        for (text, tool, expected) in [
            ("mcp__github", "mcp__github__push", true),
            ("mcp__git", "mcp__github__push", false),
            ("mcp__*", "mcp__github__push", true),
            ("Agent(Explore)", "Task", true),
            ("Bash", "Monitor", true),
            ("Edit", "Write", false),
            ("Edit(docs/**)", "Write", true),
            ("webfetch", "WebFetch", true),
        ] {
            assert_eq!(rule(text).is_for(tool), expected, "{text} for {tool}");
        }
    }

    #[test]
    fn specifiers_match() {
        for (text, subject, expected) in [
            ("Bash(git diff *)", "git diff", true),
            ("Bash(git diff *)", "git difftool", false),
            ("Bash(npm test:*)", "npm test -- a", true),
            ("Bash(git * main)", "git push origin main", true),
            ("Bash(make)", "make clean", false),
            ("WebFetch(domain:example.com)", "https://me@EXAMPLE.com.:8443/a", true),
            ("WebFetch(domain:example.com)", "https://example.com@other.test/", false),
            ("WebFetch(domain:example.com)", "https://other.test\\@example.com/", false),
            ("WebFetch(domain:*.example.com)", "https://a.example.com", true),
            ("Agent(general-purpose)", "General Purpose", true),
            ("Agent(Plan, Explore)", "EXPLORE", true),
        ] {
            assert_eq!(rule(text).matches_subject(subject), expected, "{text} on {subject}");
        }
    }

    #[test]
    fn rules_that_could_never_match_are_refused() {
        for bad in [
            "",
            "git push",
            "Read, Grep",
            "Bash(git",
            "Bash()",
            "mcp__a(b)",
            "WebFetch(example.com)",
            "Edit([)",
        ] {
            assert!(rule(bad).fault().is_some(), "{bad:?}");
        }
        assert_eq!(rule("Bash(echo (a))").fault(), None);
    }
}
