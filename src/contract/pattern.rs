//! Lists of path patterns: anchoring, descendants and exceptions.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use icu_normalizer::ComposingNormalizerBorrowed;
use serde::{Deserialize, Serialize};

use super::glob;
use crate::limits::PATTERN_ALTERNATIVES;

/// Patterns of each list that are tried when two lists are compared.
const SAMPLES: usize = 32;

/// Path patterns in order. The last one that matches decides, and `!` makes it an exception.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Patterns(pub Vec<String>);

/// The folders that relative and `~/` patterns start from.
#[derive(Clone, Copy, Debug)]
pub struct Anchor<'a> {
    pub root: &'a Path,
    pub home: &'a Path,
}

/// How far a list's patterns reach. Each errs on the side of the restriction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// `read`, `write`, `must_write`: anchored, and only a plainly named folder covers descendants.
    Scope,
    /// `forbid`: any letter case, any depth without a slash, and all beneath whatever matches.
    Forbid,
}

/// Where one alternative of a pattern points.
pub struct Destination {
    /// The path up to its first wildcard. All that it matches is at or beneath this.
    pub start: PathBuf,
    /// The path with a made-up name for each wildcard.
    pub sample: PathBuf,
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The pattern that takes in the absolute `path`, unless a later exception takes it back.
    pub fn matching(&self, path: &Path, anchor: Anchor, reach: Reach) -> Option<&str> {
        self.deciding(Some(path), path, anchor, reach).filter(|pattern| !pattern.starts_with('!'))
    }

    /// The last pattern that matches, exception or not. Relative patterns are tested on `placed`,
    /// if there is one, and absolute ones on `real` as well.
    pub fn deciding(&self, placed: Option<&Path>, real: &Path, anchor: Anchor, reach: Reach) -> Option<&str> {
        let fold = |path| folded(path, reach);
        let texts = [fold(anchor.root), fold(anchor.home), fold(real), placed.map(fold).unwrap_or_default()];
        let [root, home, real, placed_names] = texts.each_ref().map(|text| names(text));
        let found = self.0.iter().rev().find(|pattern| {
            let body = pattern.strip_prefix('!').unwrap_or(pattern);
            any_alternative(&spelt_for(reach, body.into()), |plain| {
                let plain = Plain::new(plain, &root, &home, reach);
                (placed.is_some() && plain.covers(&placed_names)) || (plain.absolute && plain.covers(&real))
            })
        });
        found.map(String::as_str)
    }

    /// Whether a path in this scope could lie beneath `folder`.
    pub fn lead_through(&self, folder: &Path, anchor: Anchor) -> bool {
        let texts = [anchor.root, anchor.home, folder].map(|path| folded(path, Reach::Scope));
        let [root, home, below] = texts.each_ref().map(|text| names(text));
        let taken_back = self.deciding(Some(folder), folder, anchor, Reach::Scope);
        let after = self.0.iter().rev().take_while(|pattern| Some(pattern.as_str()) != taken_back);
        after.filter(|pattern| !pattern.starts_with('!')).any(|pattern| {
            any_alternative(&spelt_for(Reach::Scope, pattern.into()), |plain| {
                Plain::new(plain, &root, &home, Reach::Scope).leads_through(&below)
            })
        })
    }

    /// Where the first few patterns of this scope point.
    pub fn destinations(&self, anchor: Anchor) -> Vec<Destination> {
        let texts = [anchor.root, anchor.home].map(Path::to_string_lossy);
        let [root, home] = texts.each_ref().map(|text| names(text));
        let mut destinations = Vec::new();
        for pattern in self.samples() {
            let Plain { base, parts, .. } = Plain::new(&pattern, &root, &home, Reach::Scope);
            let base: PathBuf = ["/"].iter().chain(base).collect();
            let fixed = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '\\']));
            let filled = parts.iter().filter(|part| **part != "**").map(|part| part.replace(['*', '?'], "x"));
            destinations.push(Destination {
                start: base.join(fixed.collect::<PathBuf>()),
                sample: base.join(filled.collect::<PathBuf>()),
            });
        }
        destinations
    }

    /// A pattern of this scope that shares a path with `other`. It tries sample paths, so it serves only to warn.
    pub fn overlap(&self, other: &Self) -> Option<&str> {
        let anchor = Anchor { root: Path::new("/project"), home: Path::new("/home") };
        let theirs = other.samples();
        for one in self.samples() {
            for two in &theirs {
                for sample in [paths_like(&one, two), paths_like(two, &one)].concat() {
                    let path = anchor.root.join(sample);
                    if other.matching(&path, anchor, Reach::Scope).is_some()
                        && let Some(pattern) = self.matching(&path, anchor, Reach::Scope)
                    {
                        return Some(pattern);
                    }
                }
            }
        }
        None
    }

    /// The first few patterns that grant something, without braces.
    fn samples(&self) -> Vec<String> {
        let granting = self.0.iter().filter(|pattern| !pattern.starts_with('!'));
        let plain = granting.filter_map(|pattern| glob::alternatives(pattern)).flatten();
        plain.take(SAMPLES).map(String::from).collect()
    }

    /// Whether `name` stands in the pattern as a whole component, with no wildcard.
    pub fn spells_out(pattern: &str, name: &str) -> bool {
        any_alternative(pattern, |plain| names(plain).iter().any(|part| part.eq_ignore_ascii_case(name)))
    }

    /// Why `pattern` cannot be used, if it cannot.
    pub fn fault(pattern: &str) -> Option<String> {
        let body = pattern.strip_prefix('!').unwrap_or(pattern);
        if let Some(fault) = spelling_fault(body) {
            return Some(fault.into());
        }
        let Some(alternatives) = glob::alternatives(body) else {
            return Some(format!("it stands for more than {PATTERN_ALTERNATIVES} patterns"));
        };
        let climbs_midway =
            |plain: &str| names(plain).iter().skip_while(|name| **name == "..").any(|name| *name == "..");
        if alternatives.iter().any(|plain| climbs_midway(plain)) {
            return Some(".. may only stand at its start".into());
        }
        if alternatives.iter().any(|plain| plain.contains(", ")) {
            return Some(
                "write one pattern to an entry, as [\"a\", \"b\"]; for a comma in a name, use [,]".into(),
            );
        }
        None
    }
}

fn spelling_fault(pattern: &str) -> Option<&'static str> {
    let count = |wanted| glob::specials(pattern).filter(|(_, c)| *c == wanted).count();
    let unescaped = pattern.replace("\\\\", "");
    let mut after_backslashes = unescaped.split('\\').skip(1);
    if pattern.trim().is_empty() {
        Some("it is empty")
    } else if pattern.trim() != pattern {
        Some("it starts or ends with a space")
    } else if pattern.contains(char::is_control) {
        Some("it holds a control character (write / between folders)")
    } else if after_backslashes.any(|after| !after.starts_with(['[', ']', '{', '}', ',', '!'])) {
        Some("write / between folders, not \\")
    } else if pattern.starts_with('$') && pattern.contains('/') {
        Some("variables are not expanded; use ~/ or a full path")
    } else if count('[') > 0 {
        Some("a [ is never closed")
    } else if count('{') != count('}') {
        Some("its braces do not pair up")
    } else {
        None
    }
}

/// A path that `pattern` matches, and one in its folder that is named as `other` would have it.
fn paths_like(pattern: &str, other: &str) -> Vec<String> {
    let filled = |pattern: &str| pattern.replace("**/", "").replace("**", "x").replace(['*', '?'], "x");
    let mut paths = vec![filled(pattern)];
    if other.contains('*') {
        let name = other.rsplit('/').next().unwrap_or(other);
        paths.push(filled(&format!("{}/{name}", pattern.trim_end_matches("/**"))));
    }
    paths
}

fn any_alternative(pattern: &str, test: impl Fn(&str) -> bool) -> bool {
    // The pattern itself is tried too, so that a folder really named `{{name}}` can be matched.
    test(pattern)
        || (glob::may_have_alternatives(pattern)
            && glob::alternatives(pattern)
                .is_some_and(|all| all.iter().any(|plain| plain != pattern && test(plain))))
}

/// A pattern without braces, split into the folder that it starts from and the components below.
struct Plain<'a> {
    base: &'a [&'a str],
    parts: Vec<&'a str>,
    absolute: bool,
    /// Also matches outside the base.
    floats: bool,
    reach: Reach,
}

impl<'a> Plain<'a> {
    fn new(pattern: &'a str, root: &'a [&'a str], home: &'a [&'a str], reach: Reach) -> Self {
        let (mut base, rest, absolute) = match pattern.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => (home, rest, true),
            _ if pattern.starts_with('/') => (&[][..], pattern, true),
            _ => (root, pattern, false),
        };
        let mut parts = names(rest);
        // What is forbidden above the root is forbidden wherever that is, in a temp folder too.
        let absolute = absolute || (reach == Reach::Forbid && parts.first() == Some(&".."));
        while parts.first() == Some(&"..") {
            parts.remove(0);
            base = base.split_last().map_or(base, |(_, above)| above);
        }
        let bare = base == root && parts.len() == 1 && !pattern.trim_end_matches('/').contains('/');
        let floats =
            reach == Reach::Forbid && !absolute && parts != ["**"] && (bare || pattern.starts_with("**/"));
        let names_folder =
            pattern.ends_with('/') || parts.last().is_none_or(|last| !last.contains(['*', '?']));
        if floats {
            parts.insert(0, "**");
        }
        if reach == Reach::Forbid || names_folder {
            parts.push("**");
        }
        Self { base, parts, absolute, floats, reach }
    }

    fn covers(&self, path: &[&str]) -> bool {
        let shared = self.base.iter().zip(path).take_while(|(a, b)| a == b).count();
        (self.floats || shared == self.base.len())
            && glob::path_matches(&self.parts, &path[shared..], |part, name| self.name_matches(part, name))
    }

    fn leads_through(&self, folder: &[&str]) -> bool {
        let Some(below) = folder.strip_prefix(self.base) else { return self.base.starts_with(folder) };
        let fixed = self.parts.iter().take_while(|part| **part != "**");
        fixed.zip(below).all(|(part, name)| self.name_matches(part, name))
            && (below.len() < self.parts.len() || self.parts.contains(&"**"))
    }

    /// In a scope, a whole component in brackets is a route folder such as `[id]`, never a class.
    fn name_matches(&self, part: &str, name: &str) -> bool {
        let bracketed = self.reach == Reach::Scope
            && part.starts_with('[')
            && part.trim_end_matches(']').find(']').is_none()
            && part.ends_with(']');
        part == name || (!bracketed && glob::name_matches(part, name))
    }
}

fn names(path: &str) -> Vec<&str> {
    // Every pattern and path of a call comes here, and this is several times quicker than `split`.
    let mut names = Vec::with_capacity(8);
    let mut start = 0;
    for end in memchr::memchr_iter(b'/', path.as_bytes()).chain([path.len()]) {
        if !matches!(path.as_bytes()[start..end], [] | [b'.']) {
            names.push(&path[start..end]);
        }
        start = end + 1;
    }
    names
}

fn folded(path: &Path, reach: Reach) -> Cow<'_, str> {
    spelt_for(reach, path.to_string_lossy())
}

/// One spelling for what a Mac's disk takes for the same name: accents as part of their letter or after
/// it, and for `forbid` any letter case.
fn spelt_for(reach: Reach, mut text: Cow<str>) -> Cow<str> {
    let is_ascii = text.is_ascii();
    if reach == Reach::Forbid && (!is_ascii || text.bytes().any(|byte| byte.is_ascii_uppercase())) {
        text = text.to_lowercase().into();
    }
    if is_ascii { text } else { ComposingNormalizerBorrowed::new_nfc().normalize(&text).into_owned().into() }
}

#[cfg(test)]
mod tests {
    use super::Reach::{Forbid, Scope};
    use super::*;

    fn anchor() -> Anchor<'static> {
        Anchor { root: Path::new("/w/Repo[1]"), home: Path::new("/home/u") }
    }

    fn list(patterns: &str) -> Patterns {
        Patterns(patterns.split(' ').map(String::from).collect())
    }

    #[test]
    fn patterns_match_as_documented() {
        for (reach, patterns, path, expected) in [
            (Scope, "src/*.py", "src/a.py", true),
            (Scope, "src/*", "src/a/b.py", false),
            (Forbid, "donn\u{e9}es/**", "donne\u{301}es/a", true),
            (Forbid, "DONNE\u{301}ES/**", "donn\u{e9}es/a", true),
            (Scope, "donn\u{e9}es/**", "donne\u{301}es/a", true),
            (Scope, "donne\u{301}es/**", "donn\u{e9}es/a", true),
            (Scope, "donn\u{e9}es/**", "DONN\u{c9}ES/a", false),
            (Scope, "*.py", "src/a.py", false),
            (Scope, "**/*.py", ".hidden/.a.py", true),
            (Scope, "**/*.py", "/elsewhere/a.py", false),
            (Scope, "src", "src/a/b.py", true),
            (Scope, "src", "src2/a.py", false),
            (Scope, "./src/", "src/a.py", true),
            (Scope, ".", "a/b", true),
            (Scope, "src/**", "src", true),
            (Scope, "src/**", "SRC/a", false),
            (Scope, "pkg/*/src", "pkg/a/src/b/c", true),
            (Scope, "{src,tests}/auth", "tests/auth/a", true),
            (Scope, "src/** !src/gen", "src/gen/a", false),
            (Scope, "src/** !src/gen src/gen/keep", "src/gen/keep", true),
            (Scope, "app/[id]/**", "app/[id]/page.tsx", true),
            (Scope, "app/[id]/**", "app/i/page.tsx", false),
            (Scope, "app/[[...all]]", "app/[[...all]]/page.tsx", true),
            (Scope, "{{name}}/*.py", "{{name}}/a.py", true),
            (Scope, "v[0-9].txt", "v1.txt", true),
            (Scope, "~/notes", "/home/u/notes/a", true),
            (Scope, "/opt/*/x", "/opt/a/x", true),
            (Scope, "../lib", "/w/lib/a", true),
            (Scope, "!**", "a", false),
            (Forbid, ".env", "a/b/.ENV", true),
            (Forbid, ".env", "/tmp/.env", true),
            (Forbid, ".env", ".envrc", false),
            (Forbid, "w", "a", false),
            (Forbid, ".env.* !.env.example", "a/.env.example", false),
            (Forbid, "secrets/", "a/secrets/b", true),
            (Forbid, "secrets/**", "a/secrets/b", false),
            (Forbid, "./.env", "a/.env", false),
            (Forbid, "Secret*", "secrets/a/b", true),
            (Forbid, "~/.ssh", "/home/u/.ssh/id", true),
        ] {
            let found = list(patterns).matching(&anchor().root.join(path), anchor(), reach).is_some();
            assert_eq!(found, expected, "{reach:?} {patterns} on {path}");
        }
    }

    #[test]
    fn a_folder_leads_to_the_scope() {
        for (patterns, folder, expected) in [
            ("tests/auth/**", "tests", true),
            ("tests/auth/**", "docs", false),
            ("tests/*.py", "tests/unit", false),
            ("docs/**/*.md", "docs/a/b", true),
            ("src/**/*.py !src/gen", "src/gen", false),
            ("a/b", "/w", true),
            ("\u{e9}/b", "e\u{301}", true),
            ("!**", "a", false),
        ] {
            let found = list(patterns).lead_through(&anchor().root.join(folder), anchor());
            assert_eq!(found, expected, "{patterns} through {folder}");
        }
    }

    #[test]
    fn bad_patterns_are_named() {
        for bad in
            ["", "!", " a", "a[", "{a,b", "src\\auth", "src\\**", "a/../b", "$HOME/a", "a\tb", ".env, *.pem"]
        {
            assert!(Patterns::fault(bad).is_some(), "{bad:?}");
        }
        for good in ["a b/c", "a[,] b", "../a", "\\[a", "[{]", "app/[id]/{a,b}", "routes/$id.tsx", "$id.tsx"]
        {
            assert_eq!(Patterns::fault(good), None, "{good:?}");
        }
    }
}
