//! The names by which the build sets the hook's seldom run code apart. A stale one would slow it unseen.

#[allow(dead_code)]
#[path = "../../build/seldom.rs"]
mod seldom;

use std::fs;
use std::path::Path;

#[test]
fn each_part_that_the_build_sets_apart_exists() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut declarations = fs::read_to_string(top.join("Cargo.lock")).unwrap().replace('-', "_");
    for entry in walkdir::WalkDir::new(top.join("src")) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|kind| kind == "rs") {
            declarations += &fs::read_to_string(path).unwrap();
        }
    }
    for name in [seldom::SHELL, seldom::OWN, seldom::CRATES].concat() {
        let forms = [
            format!("mod {name};"),
            format!("struct {name} "),
            format!("fn {name}("),
            format!("name = \"{name}\""),
        ];
        assert!(
            forms.iter().any(|form| declarations.contains(form)),
            "build/seldom.rs names {name}, which is gone"
        );
    }
}
