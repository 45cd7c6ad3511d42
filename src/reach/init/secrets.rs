//! The paths that a first policy forbids.

use std::path::{Path, PathBuf};

use crate::contract::{Anchor, Patterns, Reach, name_matches};
use crate::reach::discover::all_paths;

/// Forbidden even where there is none yet, since git ignores them and each person makes their own.
const ALWAYS: [&str; 2] = [".env", ".env.*"];
/// Forbidden where one is present. Such a name can be innocent, so none is forbidden on a guess.
const IF_PRESENT: &[&str] = &[
    ".envrc",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.jks",
    "id_rsa",
    "id_ed25519",
    "credentials.json",
    "secrets.json",
    "secrets.yml",
    "secrets.yaml",
    "secrets.toml",
    "*.tfvars",
    "*.tfstate",
    ".netrc",
    ".pypirc",
];
const FOLDERS: [&str; 2] = ["secrets", ".secrets"];
/// The parts of a name, between its dots, that mark a file to copy and fill in.
const TEMPLATE_MARKS: &[&str] =
    &["example", "sample", "template", "tpl", "tmpl", "dist", "defaults", "schema", "j2"];
const USUAL_TEMPLATE: &str = ".env.example";

/// Whether it is a pattern that people forbid as a matter of course.
pub fn is_usual_secret(pattern: &str) -> bool {
    ALWAYS.contains(&pattern) || IF_PRESENT.contains(&pattern)
}

/// Patterns for the secrets, then the user's own `denied`, then exceptions for what is no secret.
pub fn forbidden(root: &Path, denied: &[String]) -> Vec<String> {
    let files = all_paths(root).into_iter().filter(|path| path.is_file());
    let (mut templates, others): (Vec<PathBuf>, Vec<PathBuf>) = files.partition(|path| is_template(path));
    templates.insert(0, root.join(USUAL_TEMPLATE));

    let mut patterns: Vec<String> = ALWAYS.map(String::from).into();
    for pattern in IF_PRESENT {
        if others.iter().any(|path| name_matches(pattern, &name_of(path))) {
            patterns.push((*pattern).into());
        }
    }
    let by_name = Patterns(patterns.clone());
    for folder in FOLDERS.iter().filter(|folder| root.join(folder).is_dir()) {
        patterns.push(format!("{folder}/**"));
    }
    let anchor = Anchor { root, home: Path::new("/nonexistent") };
    let covers = |list: &Patterns, path: &Path| list.matching(path, anchor, Reach::Forbid).is_some();
    let by_user = Patterns(denied.into());

    let mut exceptions = Vec::new();
    for template in templates.iter().filter(|path| covers(&by_name, path) && !covers(&by_user, path)) {
        exceptions.push(format!("!{}", name_of(template)));
    }
    // Some people keep a Python environment under this name.
    if root.join(".env/pyvenv.cfg").is_file() && !covers(&by_user, &root.join(".env")) {
        exceptions.push("!.env/**".into());
    }
    for pattern in denied.iter().chain(&exceptions) {
        if !patterns.contains(pattern) && Patterns::fault(pattern).is_none() {
            patterns.push(pattern.clone());
        }
    }
    patterns
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn is_template(path: &Path) -> bool {
    name_of(path).to_lowercase().split('.').any(|part| TEMPLATE_MARKS.contains(&part))
}
