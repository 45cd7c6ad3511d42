//! Tool rules, in the syntax of Claude Code's permission rules.
//!
//! A rule that allows is matched as it is spelt. One that denies is matched by its meaning too.

mod command;
mod dialects;
mod fault;
mod names;
mod operands;

use std::fmt;

use names::{AGENT_TOOLS, EDIT_TOOLS, READ_TOOLS, SHELL_TOOLS, among};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::glob::text_matches;
use super::pattern::Patterns;
use crate::effect::Command;

/// `Tool` or `Tool(specifier)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ToolRule(pub String);

/// Whether `tool` runs POSIX shell commands, in Claude Code or another harness.
pub fn is_shell_tool(tool: &str) -> bool {
    among(tool, SHELL_TOOLS)
}

/// Whether `tool` is one of Claude Code's own, or a shell. A policy cannot say that it does less.
pub fn is_built_in_tool(tool: &str) -> bool {
    names::is_built_in(tool) || is_shell_tool(tool)
}

/// Whether two spellings name one agent type. The client ignores case, spaces, `-` and `_`.
pub fn same_agent_type(a: &str, b: &str) -> bool {
    folded_type(a) == folded_type(b)
}

fn folded_type(name: &str) -> String {
    name.to_lowercase().replace([' ', '-', '_'], "")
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

    /// The specifier with `\(` and `\)` read as brackets, which is how the client stores them.
    fn unescaped(&self) -> String {
        self.specifier().unwrap_or("*").replace("\\(", "(").replace("\\)", ")")
    }

    /// The argument's name and the pattern for its value, if the specifier reads `name:value`.
    pub fn parameter(&self) -> Option<(&str, &str)> {
        let (name, value) = self.specifier()?.split_once(':')?;
        let name = name.trim();
        let value = value.trim();
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        (is_name && !value.is_empty() && !value.starts_with("//")).then_some((name, value))
    }

    /// Whether the rule is about `tool`, whatever its specifier says.
    pub fn is_for(&self, tool: &str) -> bool {
        let name = names::current(self.tool());
        let family = match name.to_ascii_lowercase().as_str() {
            "bash" => SHELL_TOOLS,
            "agent" => AGENT_TOOLS,
            "read" if self.specifier().is_some() => READ_TOOLS,
            "edit" if self.specifier().is_some() => EDIT_TOOLS,
            _ => &[],
        };
        let of_server =
            name.starts_with("mcp__") && tool.strip_prefix(name).is_some_and(|rest| rest.starts_with("__"));
        of_server
            || among(tool, family)
            || text_matches(&name.to_ascii_lowercase(), &names::current(tool).to_ascii_lowercase())
    }

    /// Whether the specifier matches a simple command, with or without its wrappers.
    pub fn matches_command(&self, command: &Command) -> bool {
        let specifier = self.unescaped();
        std::iter::once(&command.text).chain(&command.aliases).any(|text| words_match(&specifier, text))
    }

    /// Whether it is `Bash`, or a rule such as `Bash(git push *)`. Denied, it holds for every tool that runs commands.
    pub fn is_about_commands(&self) -> bool {
        among(self.tool(), &["Bash"]) || (among(self.tool(), SHELL_TOOLS) && self.specifier().is_some())
    }

    /// The first of a line's commands that the rule denies, by spelling or by meaning. A rule such as
    /// `curl * | sh` is tested on commands that are piped into one another.
    pub fn denies_one_of<'a>(&self, commands: &[&'a Command]) -> Option<&'a Command> {
        let specifier = self.unescaped();
        let stages = command::pipeline(&specifier).unwrap_or_else(|| vec![&specifier]);
        let is_open_pipeline = stages.len() > 1 && specifier.contains('*');
        let denies = |stage: &str, command: &Command| {
            let mut spellings = std::iter::once(&command.text).chain(&command.aliases);
            spellings.any(|text| words_match(stage, text))
                || command::means(stage, &command.words)
                || (is_open_pipeline && command::runs_its_input(stage, &command.words))
        };
        let run = commands.windows(stages.len()).find(|run| {
            let is_piped = run.iter().skip(1).all(|command| command.piped);
            is_piped && stages.iter().zip(*run).all(|(stage, command)| denies(stage, command))
        });
        run?.first().copied()
    }

    /// Whether the specifier matches a whole line as it was written, quotes, redirects and all.
    pub fn denies_line(&self, line: &str) -> bool {
        let single_spaced = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        words_match(&single_spaced(&self.unescaped()), &single_spaced(line))
    }

    /// Whether the value in a rule such as `Agent(model:opus)` matches an argument's.
    pub fn matches_parameter(&self, value: &str) -> bool {
        self.parameter().is_some_and(|(_, pattern)| text_matches(pattern, value.trim()))
    }

    /// Whether the specifier matches a URL, an agent type or a skill.
    pub fn matches_subject(&self, subject: &str) -> bool {
        let specifier = self.unescaped();
        if let Some(written) = specifier.strip_prefix("domain:") {
            domain(written).zip(host_of(subject)).is_some_and(|(pattern, host)| text_matches(&pattern, &host))
        } else if among(self.tool(), AGENT_TOOLS) {
            specifier.split(',').any(|name| text_matches(&folded_type(name), &folded_type(subject)))
        } else {
            words_match(&specifier, subject)
        }
    }

    /// The specifier of a file tool's rule, as a pattern of sdc's. There, `/a` is in the project
    /// and `//a` is absolute.
    pub fn paths(&self) -> Option<Patterns> {
        if !among(self.tool(), READ_TOOLS) && !self.is_for_edits() {
            return None;
        }
        self.specifier()?;
        let specifier = self.unescaped();
        let pattern = match specifier.strip_prefix('/') {
            Some(rest) if rest.starts_with('/') => rest.into(),
            Some(rest) => format!("./{rest}"),
            None => specifier,
        };
        Some(Patterns(vec![pattern]))
    }

    /// Like [`Self::paths`] for a deny rule, in which `name/**` and `./name` match at any depth.
    pub fn denied_paths(&self) -> Option<Patterns> {
        let mut paths = self.paths()?;
        let specifier = self.unescaped();
        let name = specifier.trim_start_matches("./").trim_end_matches("/**");
        if !name.contains('/') && !matches!(name, "" | "." | ".." | "~" | "**") {
            paths.0.push(format!("**/{name}"));
        }
        Some(paths)
    }

    /// Whether the rule names a tool that changes files.
    pub fn is_for_edits(&self) -> bool {
        among(self.tool(), EDIT_TOOLS)
    }
}

impl fmt::Display for ToolRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A closing ` *` or `:*` also matches no further words, so `git diff *` matches `git diff`.
fn words_match(specifier: &str, text: &str) -> bool {
    if text_matches(specifier, text) {
        return true;
    }
    let Some(stem) = specifier.strip_suffix(" *").or_else(|| specifier.strip_suffix(":*")) else {
        return false;
    };
    text_matches(stem, text) || text_matches(&format!("{stem} *"), text)
}

/// A rule's domain, spelt as the host of a URL is. It may hold `*`.
fn domain(written: &str) -> Option<String> {
    let written = written.trim().trim_end_matches('.');
    // `10.*.0.1` would be refused as a bad address.
    if written.contains('*') && written.chars().all(|c| c.is_ascii_digit() || ".*".contains(c)) {
        return Some(written.into());
    }
    Host::parse(written).ok().map(|host| host.to_string())
}

/// The host that a browser would take from `url`.
fn host_of(url: &str) -> Option<String> {
    let with_host = Url::parse(url).ok().filter(Url::has_host);
    let url = with_host.or_else(|| Url::parse(&format!("https://{url}")).ok())?;
    Some(url.host_str()?.trim_end_matches('.').into())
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
            ("KillShell", "TaskStop", true),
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
            ("WebFetch(domain:example.com)", "https://ex%61mple.com/", true),
            ("WebFetch(domain:example.com)", "example.com/a", true),
            ("WebFetch(domain:bücher.example)", "https://xn--bcher-kva.example/", true),
            ("WebFetch(domain:127.0.0.1)", "http://0x7f.1/", true),
            ("Bash(echo \\(a\\))", "echo (a)", true),
            ("Agent(general-purpose)", "General Purpose", true),
            ("Agent(Plan, Explore)", "EXPLORE", true),
        ] {
            assert_eq!(rule(text).matches_subject(subject), expected, "{text} on {subject}");
        }
    }
}
