//! Seeded properties of patterns, chains and signatures, and fuzzing of the parsers.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use fastrand::Rng;
use globset::{GlobBuilder, GlobSet};

use crate::analysis::{Context, Workspace, shell};
use crate::contract::{
    Anchor, Block, Draft, Holder, Link, Patterns, Policy, Reach, Secret, Source, Terms, UnverifiedContract,
};
use crate::effect::{Action, Effect};
use crate::hosts::claude::definition::{Document, Origin, Role, Tools};
use crate::judge::{Spent, Verdict, judge};

/// `SDC_TEST_ROUNDS` makes a longer search.
fn seeds(usual: u64) -> impl Iterator<Item = (u64, Rng)> {
    (0..std::env::var("SDC_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap()))
        .map(|seed| (seed, Rng::with_seed(seed)))
}

/// Up to `most` of the pieces, in any order.
fn joined(random: &mut Rng, pieces: &[&str], most: usize, between: &str) -> String {
    let chosen: Vec<_> = (0..random.usize(1..=most)).map(|_| *random.choice(pieces).unwrap()).collect();
    chosen.join(between)
}

fn path(random: &mut Rng) -> String {
    joined(random, &["a", "b", "ab", ".a", "a.py", "b.md"], 4, "/")
}

fn pattern(random: &mut Rng) -> String {
    let pieces: Vec<_> = "a b * ** ? a* *.py ?b {a,b} {a,b/a} [ab]* [!a]* *.{py,md} .*".split(' ').collect();
    joined(random, &pieces, 3, "/")
}

/// A pattern, or one that takes back the patterns before it.
fn pattern_or_exception(random: &mut Rng) -> String {
    if random.bool() { format!("!{}", pattern(random)) } else { pattern(random) }
}

/// What globset takes a pattern of sdc's for. A plainly named folder covers its descendants, and
/// `a/**` covers `a`.
fn as_globset(pattern: &str) -> GlobSet {
    let mut forms = vec![pattern.to_owned(), pattern.trim_end_matches("/**").to_owned()];
    if !pattern.rsplit('/').next().unwrap().contains(['*', '?']) {
        forms.push(format!("{pattern}/**"));
    }
    GlobSet::new(forms.iter().map(|form| GlobBuilder::new(form).literal_separator(true).build().unwrap()))
        .unwrap()
}

#[test]
fn lists_of_patterns_match_as_globset_does() {
    let anchor = Anchor { root: Path::new("/p"), home: Path::new("/h") };
    let mut matched = 0;
    for (_, mut random) in seeds(1000) {
        let mut list = vec![pattern(&mut random)];
        for _ in 0..random.usize(..3) {
            list.push(pattern_or_exception(&mut random));
        }
        let globs: Vec<_> = list.iter().map(|pattern| as_globset(pattern.trim_start_matches('!'))).collect();
        let patterns = Patterns(list.clone());
        for _ in 0..20 {
            let path = path(&mut random);
            let last_match = globs.iter().rposition(|glob| glob.is_match(&path));
            let expected = last_match.is_some_and(|at| !list[at].starts_with('!'));
            let found = patterns.matching(&anchor.root.join(&path), anchor, Reach::Scope).is_some();
            assert_eq!(found, expected, "{list:?} on {path}");
            matched += usize::from(found);
        }
    }
    assert!(matched > 1000);
}

fn terms(random: &mut Rng) -> Terms {
    let list = format!("['{}', '{}']", pattern(random), pattern_or_exception(random));
    let lines = [
        "read = LIST",
        "write = LIST",
        "write = LIST\nout_of_scope = 'ask'",
        "forbid = LIST",
        "tools = 'Read'",
        "opaque = 'ask'",
        "opaque = 'deny'",
        "max_calls = 1",
    ];
    Terms::parse(&random.choice(lines).unwrap().replace("LIST", &list)).unwrap()
}

#[test]
fn adding_a_link_never_allows_more() {
    let workspace = Workspace::new(Path::new("/nonexistent/project"));
    let mut narrowed = 0;
    for (seed, mut random) in seeds(5000) {
        let target = workspace.target(&workspace.project().join(path(&mut random)));
        let effects = [
            Effect::Read(target.clone()),
            Effect::Write(target.clone()),
            Effect::MakeDir(target),
            Effect::Unknown("x".into()),
        ];
        let action = Action {
            tool: random.choice(["Read", "Bash"]).unwrap().into(),
            effects: vec![random.choice(effects).unwrap()],
            ..Action::default()
        };
        let spent = Spent { calls: random.u64(..2), ..Spent::default() };
        let mut chain = workspace.chain(Holder::Subagent, Vec::new());
        let mut before = 0;
        for _ in 0..4 {
            let link = Link::new(Source::Task, terms(&mut random), workspace.project());
            chain.links.insert(random.usize(..=chain.links.len()), link);
            let strictness = match judge(&action, &chain, &spent).verdict {
                Verdict::Pass => 0,
                Verdict::Ask(_) => 1,
                Verdict::Deny(_) => 2,
            };
            assert!(strictness >= before, "seed {seed}");
            narrowed += usize::from(strictness > before);
            before = strictness;
        }
    }
    assert!(narrowed > 1000);
}

/// Cuts, repeats and splices text.
fn mutated(random: &mut Rng, text: &str, pieces: &[&str]) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..4) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..4));
        let replacement = match random.usize(..3) {
            0 => String::new(),
            1 => text[start..end].repeat(random.usize(2..5)),
            _ => joined(random, pieces, 2, ""),
        };
        text.replace_range(start..end, &replacement);
    }
    text
}

#[test]
fn any_change_to_a_contracts_content_fails_verification() {
    let secret = Secret::new("s");
    let mut parsed = 0;
    for (_, mut random) in seeds(4000) {
        let json = crate::encode(Draft::new("task é", terms(&mut random)), &secret).unwrap().to_json();
        let changed =
            mutated(&mut random, &json, &["a", "0", ".0", " ", "\\u0061", "\"x\":1,", "\"", "A", "\\"]);
        let Ok(contract) = UnverifiedContract::parse(&changed) else { continue };
        let value = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
        assert_eq!(contract.verify(&secret).is_ok(), value(&changed) == value(&json), "{changed}");
        parsed += 1;
    }
    assert!(parsed > 400);
}

/// What shells, TOML, YAML and Markdown give a meaning to, with `¦` between.
const SYNTAX: &str = "$(¦)¦${¦}¦`¦'¦\"¦\\¦<<¦<<-¦EOF¦\n¦((¦))¦[[ ¦ ]]¦{¦,¦..¦é¦😀¦$'¦\\x¦*¦[¦]¦-¦--¦=¦ ¦;¦&¦|¦<(¦#¦%¦/¦~¦$¦\
                      \0¦\u{FFFF}¦:¦@{¦case a in ¦for ¦ do ¦```¦---¦\r¦\t¦!";

const DOCUMENTS: [&str; 4] = [
    "Go.\n```contract\nwrite = ['a/{b,c}/[d]*', '!e']\ntools = 'Bash(git *)'\noutput = { a = 'int[]' }\n```",
    "[agents.a]\nforbid = ['~/.x', '../é']\nforbid_text = 'a+'",
    "---\nname: a\ndescription: b: c\ntools: [Read, Bash(a *)]\nx: &y\n  - *y\n---\nbody",
    "curl -H 'Authorization: Bearer abc' https://u:p@h/?token=1 --password x {\"a\": [1]}",
];

/// The commands of the shell's own tests.
fn sample_commands() -> Vec<String> {
    let cases = [include_str!("../tests/cases/shell.jsonl"), include_str!("../tests/cases/calls.jsonl")];
    let mut commands = Vec::new();
    for line in cases.iter().flat_map(|cases| cases.lines()) {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        commands.extend(case["command"].as_str().map(String::from));
    }
    let rows = include_str!("../tests/shell/kinds.rs").lines().filter(|line| line.starts_with("        "));
    commands.extend(rows.map(|line| line.trim().replace('⏎', "\n")));
    commands
}

/// Gives `text` to every parser of documents, and judges `command` under the terms that it holds, if any.
fn parse_and_judge(text: &str, command: &str, workspace: &Workspace) -> Verdict {
    let document = Document::parse(text.into());
    Tools::of(&document, Origin::Project, Role::Background);
    document.prose().count();
    document.line_of("tools", None);
    crate::text::mask_secrets(text);
    crate::text::mask_secrets(command);
    crate::json::mended(command.into());

    let terms = match (Block::of_task(text), Policy::parse(text)) {
        (Ok(Some(block)), _) => block.terms,
        (_, Ok(policy)) => policy.agents.into_values().next().unwrap_or_default(),
        _ => Terms::default(),
    };
    let chain = workspace.chain(Holder::Subagent, vec![Link::new(Source::Task, terms, workspace.project())]);
    drop(crate::judge::check_answer(text, &chain));
    let context = Context {
        workspace,
        cwd: workspace.project(),
        guard: &chain,
        habits: Default::default(),
        is_replayed: false,
    };
    let action =
        Action { tool: "Bash".into(), effects: shell::effects(command, &context), ..Action::default() };
    judge(&action, &chain, &Spent::default()).verdict
}

#[test]
fn no_text_makes_a_parser_panic() {
    let syntax: Vec<_> = SYNTAX.split('¦').collect();
    let commands = sample_commands();
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::new(&folder.path().join("none"));
    let mut refused = 0;
    for (seed, mut random) in seeds(20_000) {
        let command = mutated(&mut random, &commands[seed as usize % commands.len()], &syntax);
        // A command that names the top of the disk would only be slow.
        let command = command.replace(" /", " ./").replace("..", "x.").replace('~', "x");
        let text = mutated(&mut random, DOCUMENTS[seed as usize % DOCUMENTS.len()], &syntax);
        match catch_unwind(AssertUnwindSafe(|| parse_and_judge(&text, &command, &workspace))) {
            Ok(Verdict::Pass) => {}
            Ok(_) => refused += 1,
            Err(_) => panic!("seed {seed}: {command:?} or {text:?}"),
        }
    }
    assert!(refused > 0);
}
