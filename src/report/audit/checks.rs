//! The tests, linters and builds among an agent's commands, and how each ended.
//!
//! This only picks what a report shows. Whether `must_run` is met is the judge's business.

use serde::Serialize;

use crate::engine::story::Agent;
use crate::journal::entry::Outcome;

/// Programs that do nothing but check.
const CHECKERS: &str = "pytest unittest tox nox mypy pyright ruff flake8 pylint jest vitest mocha playwright \
    eslint biome tsc rspec rubocop phpunit phpstan golangci-lint shellcheck bats ctest swiftlint pre-commit";
/// Programs that check when one of their words says so: `cargo test`, `npm run lint:css`.
const BUILDERS: &str = "cargo go npm pnpm yarn bun deno make just task gradle gradlew mvn mvnw dotnet swift \
    xcodebuild mix rake rails bazel zig flutter dart composer";
const CHECKING: &str = "test tests nextest check checks lint clippy vet typecheck build verify spec";
/// Words that only say how the next program is started.
const LAUNCHERS: &str = "env time timeout nice uv uvx poetry pipenv pdm hatch npx bunx bundle run exec \
    python python3 node sh bash";

#[derive(Serialize)]
pub struct Check {
    pub command: String,
    /// How its last run ended.
    pub result: CheckResult,
    pub runs: usize,
    /// Whether the agent changed a file after that run.
    pub outdated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckResult {
    Passed,
    Failed,
    /// It never returned, ran in the background, or its line ends with another program's status.
    Unknown,
}

/// Whose exit status a line with a check ends with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    TheChecks,
    Another,
}

pub fn checks_of(agent: &Agent) -> Vec<Check> {
    let mut checks: Vec<Check> = Vec::new();
    for command in agent.commands.iter().filter(|command| command.outcome != Some(Outcome::Refused)) {
        let ending = if command.is_required { Some(Ending::TheChecks) } else { ending_of(&command.line) };
        let result = match (ending, command.outcome) {
            (None, _) => continue,
            (Some(Ending::TheChecks), Some(Outcome::Ok)) => CheckResult::Passed,
            (Some(Ending::TheChecks), Some(Outcome::Failed)) => CheckResult::Failed,
            _ => CheckResult::Unknown,
        };
        let earlier = checks.iter().position(|check| check.command == command.line);
        let runs = 1 + earlier.map_or(0, |at| checks.remove(at).runs);
        checks.push(Check { command: command.line.clone(), result, runs, outdated: command.is_outdated });
    }
    checks
}

impl Check {
    /// `passed`, `failed, before its last change`.
    pub fn verdict(&self) -> String {
        let result = match self.result {
            CheckResult::Passed => "passed",
            CheckResult::Failed => "failed",
            CheckResult::Unknown => "result not seen",
        };
        if self.outdated { format!("{result}, before its last change") } else { result.into() }
    }
}

/// None if the line runs no check.
fn ending_of(line: &str) -> Option<Ending> {
    // After `&&` a failure stays the line's. After any other separator it is lost.
    let lists: Vec<&str> = line.trim_end().split([';', '|', '\n']).collect();
    let first = lists.iter().position(|list| list.split("&&").any(is_check))?;
    Some(if first + 1 == lists.len() { Ending::TheChecks } else { Ending::Another })
}

fn is_check(command: &str) -> bool {
    let among = |list: &str, word: &str| list.split_ascii_whitespace().any(|listed| listed == word);
    let says_check =
        |word: &str| word.split(|c: char| !c.is_alphanumeric()).any(|part| among(CHECKING, part));
    let is_preamble = |word: &&str| {
        word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || among(LAUNCHERS, name(word))
    };
    let mut words =
        command.split_whitespace().map(|word| word.trim_matches(['(', ')'])).skip_while(is_preamble);
    let Some(program) = words.next() else { return false };
    if among(BUILDERS, name(program)) {
        let mut subcommands = words.filter(|word| !word.starts_with(['-', '+']) && !among(LAUNCHERS, word));
        return subcommands.next().is_some_and(|word| says_check(word) || among(CHECKERS, word));
    }
    let is_script = program.contains(['/', '.']);
    among(CHECKERS, name(program)) || (is_script && says_check(name(program)))
}

fn name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_are_told_from_other_commands() {
        for line in [
            "pytest -q 2>&1",
            "cd api && CI=1 uv run python -m pytest tests/auth && echo ok",
            "timeout 60 cargo +nightly test",
            "npm run lint:css",
            "pnpm exec vitest run",
            "./scripts/run_tests.sh",
            ".venv/bin/mypy src",
        ] {
            assert_eq!(ending_of(line), Some(Ending::TheChecks), "{line}");
        }
        for line in ["pytest | tail -5", "make test || true", "ruff check; pytest"] {
            assert_eq!(ending_of(line), Some(Ending::Another), "{line}");
        }
        for line in
            ["cat tests/test_a.py", "test -f a", "npm install jest", "grep -r pytest .", "git checkout a"]
        {
            assert_eq!(ending_of(line), None, "{line}");
        }
    }
}
