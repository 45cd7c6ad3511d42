//! Developer tools of which some subcommands run none of the project's code, and write only their own caches.

use super::super::Shell;
use super::super::options::among;
use super::super::state::State;
use super::{Invocation, Output};

/// Each tool's subcommands that only look things up, or act only on a server. A `*` stands for any word.
const LOOKUPS: &[(&str, &[&str])] = &[
    (
        "gh",
        &[
            "api",
            "search",
            "status",
            "auth status",
            "* view",
            "* list",
            "* status",
            "pr diff",
            "pr checks",
            "pr comment",
            "pr review",
            "pr edit",
            "pr ready",
            "issue create",
            "issue comment",
            "issue edit",
            "issue close",
            "issue reopen",
            "run watch",
            "run rerun",
            "gist create",
        ],
    ),
    ("bd", &["show", "list", "ready", "search", "blocked", "stats", "dep tree", "dep list"]),
    ("docker podman", &["ps", "images", "logs", "inspect", "version", "info", "compose ps", "compose logs"]),
    ("kubectl", &["get", "describe", "logs", "top", "version"]),
    ("npm pnpm", &["ls", "list", "view", "outdated", "why", "root", "config get"]),
    ("pip pip3", &["list", "show", "freeze"]),
    ("uv", &["pip list", "pip show", "pip freeze", "tool list", "tool dir", "python list", "cache dir"]),
    ("go", &["version", "list", "doc", "vet", "env"]),
    ("brew", &["list", "info", "search"]),
];

pub fn subcommand(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    let is_given = |words: &&str| {
        words
            .split(' ')
            .enumerate()
            .all(|(at, word)| options.operands.get(at).is_some_and(|given| word == "*" || word == *given))
    };
    let looks = LOOKUPS
        .iter()
        .any(|(names, subcommands)| among(names, call.name) && subcommands.iter().any(is_given));
    // With several packages, `go build` keeps nothing. With one, it leaves a program named after it.
    let builds = call.name == "go" && options.operands.first() == Some(&"build");
    let leaves_nothing =
        builds && (options.has("-o") || options.operands[1..].iter().any(|package| package.ends_with("...")));
    options.values("-o").filter(|_| builds).for_each(|file| {
        if shell.is_folder(file, state) { shell.write_within(file, state) } else { shell.write(file, state) }
    });
    shell.forbidden_operands(call.arguments, state);
    if !looks && !leaves_nothing && !options.has("--help") && call.arguments != ["--version"] {
        shell.unseen(call);
    }
    None
}
