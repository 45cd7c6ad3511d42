//! Seeded properties of patterns, chains and signatures, and fuzzing of the parsers.

use std::path::Path;

use fastrand::Rng;
use globset::GlobBuilder;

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

fn joined(random: &mut Rng, pieces: &[&str], most: usize, between: &str) -> String {
    (0..random.usize(1..=most))
        .map(|_| pieces[random.usize(..pieces.len())])
        .collect::<Vec<_>>()
        .join(between)
}

fn path(random: &mut Rng) -> String {
    joined(random, &["a", "b", "ab", ".a", "a.py", "b.md"], 4, "/")
}

fn pattern(random: &mut Rng) -> String {
    joined(
        random,
        &[
            "a",
            "b",
            "*",
            "**",
            "?",
            "a*",
            "*.py",
            "?b",
            "{a,b}",
            "{a,b/a}",
            "[ab]*",
            "[!a]*",
            "*.{py,md}",
            ".*",
        ],
        3,
        "/",
    )
}

#[test]
fn the_matcher_agrees_with_globset() {
    let (anchor, mut matched) = (Anchor { root: Path::new("/p"), home: Path::new("/h") }, 0);
    for (_, mut random) in seeds(3000) {
        let pattern = pattern(&mut random);
        // A plainly named folder covers its descendants, and `a/**` covers `a`.
        let mut forms = vec![pattern.clone(), pattern.trim_end_matches("/**").into()];
        forms.extend(
            (!pattern.rsplit('/').next().unwrap().contains(['*', '?'])).then(|| format!("{pattern}/**")),
        );
        let globs: Vec<_> = forms
            .iter()
            .map(|form| GlobBuilder::new(form).literal_separator(true).build().unwrap().compile_matcher())
            .collect();
        for path in (0..20).map(|_| path(&mut random)) {
            let found = Patterns(vec![pattern.clone()])
                .matching(&anchor.root.join(&path), anchor, Reach::Scope)
                .is_some();
            assert_eq!(found, globs.iter().any(|glob| glob.is_match(&path)), "{pattern} on {path}");
            matched += usize::from(found);
        }
    }
    assert!(matched > 1000);
}

fn terms(random: &mut Rng) -> Terms {
    let mut list = |key| {
        format!(
            "{key} = ['{}', '{}{}']",
            pattern(random),
            if random.bool() { "!" } else { "" },
            pattern(random)
        )
    };
    let lines = [
        list("read"),
        list("write"),
        list("forbid"),
        "tools = 'Read'".into(),
        "opaque = 'ask'".into(),
        "opaque = 'deny'".into(),
        "max_calls = 1".into(),
    ];
    Terms::parse(&lines[random.usize(..lines.len())]).unwrap()
}

#[test]
fn adding_a_link_never_allows_more() {
    let (workspace, mut narrowed) = (Workspace::new(Path::new("/nonexistent/project")), 0);
    for (seed, mut random) in seeds(5000) {
        let target = workspace.target(&workspace.project().join(path(&mut random)));
        let effects = [
            Effect::Read(target.clone()),
            Effect::Write(target.clone()),
            Effect::MakeDir(target),
            Effect::Unknown("x".into()),
        ];
        let action = Action {
            tool: joined(&mut random, &["Read", "Bash"], 1, ""),
            effects: vec![effects[random.usize(..4)].clone()],
            ..Action::default()
        };
        let (mut chain, spent, mut before) = (
            workspace.chain(Holder::Subagent, Vec::new()),
            Spent { calls: random.u64(..2), ..Spent::default() },
            0,
        );
        for _ in 0..4 {
            chain.links.insert(
                random.usize(..=chain.links.len()),
                Link::new(Source::Task, terms(&mut random), workspace.project()),
            );
            let strictness = match judge(&action, &chain, &spent).verdict {
                Verdict::Pass => 0,
                Verdict::Ask(_) => 1,
                Verdict::Deny(_) => 2,
            };
            assert!(strictness >= before, "seed {seed}");
            (narrowed, before) = (narrowed + usize::from(strictness > before), strictness);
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
        let new = [String::new(), text[start..end].repeat(random.usize(2..5)), joined(random, pieces, 2, "")];
        text.replace_range(start..end, &new[random.usize(..3)]);
    }
    text
}

#[test]
fn any_change_to_a_contracts_content_fails_verification() {
    let (secret, mut parsed) = (Secret::new("s"), 0);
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

#[test]
fn no_text_makes_a_parser_panic() {
    const PIECES: &[&str] = &[
        "$(",
        ")",
        "${",
        "}",
        "`",
        "'",
        "\"",
        "\\",
        "<<",
        "<<-",
        "EOF",
        "\n",
        "((",
        "))",
        "[[ ",
        " ]]",
        "{",
        ",",
        "..",
        "é",
        "😀",
        "$'",
        "\\x",
        "*",
        "[",
        "]",
        "-",
        "--",
        "=",
        " ",
        ";",
        "&",
        "|",
        "<(",
        "#",
        "%",
        "/",
        "~",
        "$",
        "\0",
        "\u{FFFF}",
        ":",
        "@{",
        "case a in ",
        "for ",
        " do ",
        "```",
        "---",
        "\r",
        "\t",
        "!",
    ];
    let cases = include_str!("../tests/cases/shell.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let mut commands: Vec<String> = cases.map(|case| case["command"].as_str().unwrap().into()).collect();
    commands.extend(
        include_str!("../tests/shell/kinds.rs")
            .lines()
            .filter(|line| line.starts_with("        "))
            .map(|line| line.trim().replace('⏎', "\n")),
    );
    let documents = [
        "Go.\n```contract\nwrite = ['a/{b,c}/[d]*', '!e']\ntools = 'Bash(git *)'\noutput = { a = 'int[]' }\n```",
        "[agents.a]\nforbid = ['~/.x', '../é']\nforbid_text = 'a+'",
        "---\nname: a\ndescription: b: c\ntools: [Read, Bash(a *)]\nx: &y\n  - *y\n---\nbody",
        "curl -H 'Authorization: Bearer abc' https://u:p@h/?token=1 --password x {\"a\": [1]}",
    ];
    let folder = tempfile::tempdir().unwrap();
    let (workspace, mut judged) = (Workspace::new(&folder.path().join("none")), 0);
    let chain = workspace.chain(Holder::Subagent, Vec::new());
    for (seed, mut random) in seeds(20_000) {
        // A command that names the top of the disk would only be slow.
        let command = mutated(&mut random, &commands[seed as usize % commands.len()], PIECES)
            .replace(" /", " ./")
            .replace("..", "x.")
            .replace('~', "x");
        let text = mutated(&mut random, documents[seed as usize % documents.len()], PIECES);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let parsed =
                Block::of_task(&text)
                    .ok()
                    .flatten()
                    .map(|block| block.terms)
                    .or(Policy::parse(&text).ok().and_then(|policy| policy.agents.into_values().next()));
            let held = workspace.chain(
                Holder::Subagent,
                vec![Link::new(Source::Task, parsed.unwrap_or_default(), workspace.project())],
            );
            let effects = shell::effects(
                &command,
                &Context {
                    workspace: &workspace,
                    cwd: workspace.project(),
                    guard: &chain,
                    habits: Default::default(),
                },
            );
            let document = Document::parse(text.clone());
            drop((
                Tools::of(&document, Origin::Project, Role::Background),
                document.prose().count(),
                document.line_of("tools", None),
                crate::judge::check_answer(&text, &held),
            ));
            drop((
                crate::text::mask_secrets(&text),
                crate::text::mask_secrets(&command),
                crate::json::mended(command.clone().into()),
            ));
            judge(&Action { tool: "Bash".into(), effects, ..Action::default() }, &held, &Spent::default())
                .verdict
        }));
        judged += usize::from(
            outcome.unwrap_or_else(|_| panic!("seed {seed}: {command:?} or {text:?}")) != Verdict::Pass,
        );
    }
    assert!(judged > 0);
}
