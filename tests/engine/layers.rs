//! The layers of docs/architecture.md, read from the source's `crate::` and `super::` paths.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each module at the top may import only from the rows above its own, and from its own without a circle.
const LAYERS: &[&[&str]] = &[
    &["clock", "files", "git", "ids", "json", "limits", "places", "text", "watchdog"],
    &["contract", "effect", "judge"],
    &["analysis"],
    &["journal"],
    &["history"],
    &["engine"],
    &["kernel"],
    &["hosts"],
    &["api", "comply", "demo", "reach", "replay", "report"],
    &["cli"],
];

/// A module's path below the crate.
type Module = Vec<String>;

/// One file of the product, without comments or tests.
struct Source {
    module: Module,
    code: String,
}

fn src() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))
}

fn sources() -> Vec<Source> {
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(src()).into_iter().map(Result::unwrap) {
        if entry.path().extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let path = entry.path().strip_prefix(src()).unwrap().with_extension("");
        let module: Module =
            path.iter().map(|name| name.to_string_lossy().into()).filter(|name| name != "mod").collect();
        if module.iter().any(|name| name == "tests") || ["lib", "bin", "properties"].contains(&&*module[0]) {
            continue;
        }
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines: Vec<_> = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        sources.push(Source { module, code: lines.join("\n") });
    }
    sources
}

/// Every path that `text` starts with, be it one or a tree in braces, each after `prefix`. Returns the rest.
fn read_paths<'a>(text: &'a str, mut prefix: Module, paths: &mut Vec<Module>) -> &'a str {
    let mut rest = text.trim_start();
    if let Some(inner) = rest.strip_prefix('{') {
        rest = inner;
        loop {
            rest = read_paths(rest, prefix.clone(), paths);
            let end = rest.find([',', '}']).unwrap();
            let is_last = rest[end..].starts_with('}');
            rest = &rest[end + 1..];
            if is_last {
                return rest;
            }
        }
    }
    let length = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
    match &rest[..length] {
        "crate" => prefix.clear(),
        "super" => drop(prefix.pop()),
        name => prefix.push(name.into()),
    }
    match rest[length..].strip_prefix("::") {
        Some(deeper) => read_paths(deeper, prefix, paths),
        None => {
            paths.push(prefix);
            &rest[length..]
        }
    }
}

fn imports(source: &Source) -> Vec<Module> {
    let mut paths = Vec::new();
    let mut rest = source.code.as_str();
    while let Some(start) = ["crate::", "super::"].iter().filter_map(|word| rest.find(word)).min() {
        rest = read_paths(&rest[start..], source.module.clone(), &mut paths);
    }
    paths
}

fn layer(name: &str) -> Option<usize> {
    LAYERS.iter().position(|row| row.contains(&name))
}

#[test]
fn paths_are_read_in_every_form() {
    let code =
        "use super::{a::B, super::c};\nuse crate::{d::{e, F as G}, h};\nfn f() { crate::i::j() }".into();
    let found = imports(&Source { module: vec!["x".into(), "y".into()], code });
    let found: Vec<_> = found.iter().map(|path| path.join("::")).collect();
    assert_eq!(found, ["x::a::B", "c", "d::e", "d::F", "h", "i::j"]);
}

#[test]
fn each_layer_imports_only_from_those_above_it() {
    let mut faults = BTreeSet::new();
    for source in sources() {
        let own = layer(&source.module[0]).unwrap_or_else(|| panic!("{} has no layer", source.module[0]));
        for path in imports(&source) {
            // What lib.rs exports is the library's API.
            let is_exported = include_str!("../../src/lib.rs").contains(&path[0]);
            let other = layer(&path[0]).or(if is_exported { layer("api") } else { None });
            if other.is_some_and(|other| other > own) {
                faults.insert(format!("{} imports {}", source.module.join("::"), path.join("::")));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_folders_import_each_other_in_a_circle() {
    // A folder, and those beside it that it imports from. At the top, single files count too.
    let mut edges = BTreeMap::<Module, BTreeSet<Module>>::new();
    let counts = |module: &[String]| match module {
        [top] => layer(top).is_some(),
        _ => src().join(module.join("/")).is_dir(),
    };
    for source in sources() {
        for path in imports(&source) {
            let shared = source.module.iter().zip(&path).take_while(|(own, other)| own == other).count();
            if let (Some(from), Some(to)) = (source.module.get(..=shared), path.get(..=shared))
                && counts(from)
                && counts(to)
            {
                edges.entry(from.into()).or_default().insert(to.into());
            }
        }
    }
    assert!(edges.len() > LAYERS.len());
    // Whatever imports from nothing that is left, or is imported by nothing, is in no circle.
    loop {
        let importers: BTreeSet<_> = edges.keys().cloned().collect();
        let imported: BTreeSet<_> = edges.values().flatten().cloned().collect();
        edges.retain(|from, to| imported.contains(from) && !to.is_disjoint(&importers));
        if edges.len() == importers.len() {
            break;
        }
    }
    let in_circles: Vec<_> = edges.keys().map(|folder| folder.join("/")).collect();
    assert!(in_circles.is_empty(), "{in_circles:?}");
}

#[test]
fn plumbing_has_one_home() {
    for (mark, home) in [
        ("Command::new(\"git\")", "git"),
        (".persist(", "files"),
        ("encoding_rs", "text"),
        ("unsafe ", "kernel"),
    ] {
        let users: BTreeSet<_> = sources()
            .into_iter()
            .filter(|source| source.code.contains(mark))
            .map(|source| source.module[0].clone())
            .collect();
        assert_eq!(users, [home.to_owned()].into(), "{mark}");
    }
}
