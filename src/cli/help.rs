//! The list of commands in `sdc --help`, in groups, with those for every day first.

use std::fmt::Write;

use clap::builder::StyledStr;

/// Each group's heading, and its commands with a few words each. `sdc COMMAND --help` says more.
const GROUPS: &[(&str, &[(&str, &str)])] = &[
    (
        "Every day",
        &[
            ("audit", "Show what each agent changed, and what it was denied"),
            ("diff", "Print one agent's lines as a patch"),
            ("commit", "Commit one agent's lines, and leave the rest uncommitted"),
            ("revert", "Undo one agent's changes, and keep later edits"),
            ("watch", "Follow every agent of this project, live"),
            ("status", "Say in one line how many agents run, and what went wrong"),
            ("grant", "Let a running agent write or read more"),
        ],
    ),
    (
        "Set up",
        &[
            ("demo", "See it work, with no client or account"),
            ("install", "Add sdc to your coding agent, or update it there"),
            ("init", "Write a first policy for this repository"),
            ("doctor", "Say whether contracts will hold"),
            ("uninstall", "Take sdc out again"),
        ],
    ),
    (
        "Policy and agent files",
        &[
            ("try", "Show the verdict that a call would get"),
            ("replay", "Judge a past session under today's policy"),
            ("check", "Find what Claude Code silently drops or widens"),
            ("list", "List the agents, skills and instructions that would load"),
            ("explain", "Show what reaches one agent when it starts"),
            ("comply", "Measure whether agents follow a file, by running real ones"),
        ],
    ),
    (
        "Contracts by hand",
        &[
            ("encode", "Make and sign a contract"),
            ("bind", "Bind a contract to one subagent"),
            ("verify", "Check a contract's signature"),
            ("decode", "Show what a contract says, without checking it"),
            ("revoke", "End a contract, so that its agent may only report back"),
            ("validate", "Check a call, a result or an answer, for any harness"),
            ("run", "Run a command that the kernel holds to a contract (Linux)"),
        ],
    ),
    (
        "Other",
        &[
            ("prune", "Remove old sessions"),
            ("completions", "Print a completion script for a shell"),
            ("schema", "Print the policy's JSON Schema, for editors"),
            ("hook", "Answer one hook event from standard input"),
            ("help", "Explain a command"),
        ],
    ),
];

/// The width of the column of names.
const NAME_WIDTH: usize = 13;

/// The page's template, since clap lists commands under a single heading.
pub fn template() -> StyledStr {
    let styles = clap::builder::Styles::default();
    let header = styles.get_header();
    let literal = styles.get_literal();
    let mut page = String::from("{about}\n\n{usage-heading} {usage}\n");
    // Writing to a string cannot fail.
    for (heading, commands) in GROUPS {
        let _ = writeln!(page, "\n{header}{heading}:{header:#}");
        for (name, words) in *commands {
            let _ = writeln!(page, "  {literal}{name:NAME_WIDTH$}{literal:#}{words}");
        }
    }
    let _ = write!(page, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    page.into()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut cli = crate::cli::Cli::command();
        cli.build();
        let shown = cli.get_subcommands().filter(|command| !command.is_hide_set());
        let mut real: Vec<_> = shown.map(clap::Command::get_name).collect();
        let mut listed: Vec<_> = GROUPS.iter().flat_map(|(_, group)| *group).map(|(name, _)| *name).collect();
        real.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, real);
    }
}
