//! Developer tools of which some subcommands only look things up: they run none of the project's
//! code, and write only their own caches.

use super::super::Shell;
use super::super::options::{Options, Style, Syntax};
use super::super::state::State;
use super::{Invocation, Output, stranger};

/// A tool's subcommands that only look, separated by commas, and the options that keep them so.
struct Lookups {
    subcommands: &'static str,
    flags: &'static str,
    valued: &'static str,
}

fn lookups(tool: &str) -> Option<Lookups> {
    Some(match tool {
        "docker" | "podman" => Lookups {
            subcommands: "ps, images, logs, inspect, version, info, port, top, stats, history, image ls, image inspect, \
                          container ls, container inspect, volume ls, network ls, compose ps, compose logs, compose ls",
            flags: "-[aflqst] --all --quiet --no-trunc --latest --size --follow --timestamps --digests --no-stream \
                    --no-color --no-log-prefix --services",
            valued: "-[np] --format --filter --tail --since --until --last --type --status --project-name --context",
        },
        "npm" | "pnpm" => Lookups {
            subcommands: "ls, list, view, info, show, outdated, why, explain, root, prefix, whoami, config get, config list",
            flags: "-[aglrDP] --all --global --json --long --parseable --recursive --prod --dev --workspaces",
            valued: "-w --depth --omit --include --workspace --filter --registry",
        },
        "pip" | "pip3" => Lookups {
            subcommands: "list, show, freeze, check",
            flags: "-[efloquv] --outdated --uptodate --editable --local --user --files --verbose --quiet --all \
                    --not-required --exclude-editable --disable-pip-version-check",
            valued: "--format --exclude",
        },
        "uv" => Lookups {
            subcommands: "pip list, pip show, pip freeze, pip tree, tool list, tool dir, python list, python dir, cache dir",
            flags: "-[efqv] --outdated --editable --system --files --quiet --verbose --show-paths --only-installed --bin",
            valued: "--format --exclude --depth",
        },
        "brew" => Lookups {
            subcommands: "list, ls, info, search, deps, leaves",
            flags: "-[1lqv] --versions --formula --cask --installed --tree --quiet --verbose",
            valued: "--json?",
        },
        _ => return None,
    })
}

/// Whether the operands start with one of the subcommands, which commas separate.
pub fn is_one_of(subcommands: &str, operands: &[&str]) -> bool {
    subcommands.split(',').any(|words| operands.starts_with(&words.split_whitespace().collect::<Vec<_>>()))
}

/// Whether the arguments ask for the help of one subcommand. A later `--help` may be for a program that it runs.
pub fn asks_for_help(arguments: &[String]) -> bool {
    matches!(arguments, [_, last] if last == "--help")
}

pub fn subcommand(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let tool = lookups(call.name)?;
    let syntax = Syntax { style: Style::Exact, flags: &[tool.flags], valued: &[tool.valued] };
    let options = Options::read(call.arguments, &syntax);
    let only_looks = is_one_of(tool.subcommands, &options.operands) && options.unlisted.is_none();
    // pnpm hands what it does not know to a script of the project.
    let explains = call.name != "pnpm" && asks_for_help(call.arguments);
    if !only_looks && !explains && call.arguments != ["-v"] {
        stranger(shell, call, state);
    }
    None
}

/// A program that only prints when it has no operand, such as `hostname`.
pub fn without_operands(
    shell: &mut Shell,
    Invocation { call, options }: &Invocation,
    state: &mut State,
) -> Output {
    if !options.operands.is_empty() {
        stranger(shell, call, state);
    }
    None
}

/// `less`, to which `+WORD` is a command that may run a shell.
pub fn pager(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    for operand in &options.operands {
        if operand.starts_with('+') {
            shell.unseen(call);
        } else {
            shell.read(operand, state);
        }
    }
    None
}
