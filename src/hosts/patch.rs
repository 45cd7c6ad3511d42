//! The `apply_patch` envelope, in which GPT models edit files in Codex and in OpenCode.

use std::path::Path;

use super::paths::literal;
use crate::analysis::call::{Access, FileOperation, Work};
use crate::engine::Part;
use crate::history::{Asked, Chunk, Replacement};
use crate::limits::PATH_ARGUMENTS;

const ADD: &str = "*** Add File:";
const UPDATE: &str = "*** Update File:";
const DELETE: &str = "*** Delete File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";
/// One host trims each of these from a path, and the other keeps it.
const DOUBTFUL_SPACE: [char; 2] = ['\u{FEFF}', '\u{85}'];
/// Bytes in a file whose update is worked out ahead.
const TEXT_BYTES: usize = 4 << 20;

pub struct Patch<'a> {
    sections: Vec<Section<'a>>,
}

/// What a patch does to one file.
struct Section<'a> {
    path: &'a str,
    kind: Kind<'a>,
    /// The lines beneath its header.
    body: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind<'a> {
    Add,
    Update,
    Delete,
    MoveTo(&'a str),
}

impl<'a> Patch<'a> {
    /// Takes every line for a header that either host would. One that is wrong in other ways is theirs to refuse.
    pub fn parse(text: &'a str) -> Self {
        let mut sections: Vec<Section> = Vec::new();
        for line in text.lines() {
            // Codex takes an indented header too, except among an update's lines, where a space marks context.
            let in_update = sections.last().is_some_and(Section::is_update);
            let header = if in_update && line.starts_with(' ') { line } else { line.trim_start() };
            let path_after = |mark| header.strip_prefix(mark).map(trim);
            let kinds = [(ADD, Kind::Add), (UPDATE, Kind::Update), (DELETE, Kind::Delete)];
            if let Some((path, kind)) =
                kinds.into_iter().find_map(|(mark, kind)| Some((path_after(mark)?, kind)))
            {
                sections.push(Section { path, kind, body: Vec::new() });
            } else if let Some(section) = sections.last_mut() {
                let is_in_place = section.kind == Kind::Update && section.body.is_empty() && line == header;
                match path_after(MOVE) {
                    Some(to) if is_in_place && !to.is_empty() => section.kind = Kind::MoveTo(to),
                    // A host may take this for a move, or pass over it. So the patch is judged as doing both.
                    Some(to) if section.is_update() => {
                        let path = section.path;
                        sections.push(Section { path, kind: Kind::MoveTo(to), body: Vec::new() });
                    }
                    _ => section.body.push(line),
                }
            }
        }
        Self { sections }
    }

    /// The tool that rules know it as.
    pub fn tool(&self) -> &'static str {
        if self.sections.iter().all(|section| section.kind == Kind::Add) { "Write" } else { "Edit" }
    }

    /// What it does when it is applied in the absolute `folder`.
    pub fn work(&self, folder: &Path) -> Work {
        if self.sections.is_empty() {
            return Work::Other { files: Vec::new(), subject: None };
        }
        if self.sections.len() > PATH_ARGUMENTS {
            return Work::TooLarge(format!("it names more than {PATH_ARGUMENTS} paths"));
        }
        if self.sections.iter().any(Section::has_doubtful_path) {
            return Work::Malformed("a path in the patch has an invisible character");
        }
        let operation = |path: &str, access| FileOperation { path: literal(folder, path), access };
        let mut files = Vec::new();
        for section in &self.sections {
            match section.kind {
                Kind::Add | Kind::Update => files.push(operation(section.path, Access::Write)),
                Kind::Delete => files.push(operation(section.path, Access::Remove)),
                Kind::MoveTo(to) => {
                    // The content is taken through a link, and the link itself removed.
                    files.push(operation(section.path, Access::Read));
                    files.push(operation(section.path, Access::Remove));
                    files.push(operation(to, Access::Write));
                }
            }
        }
        Work::Files(files)
    }

    /// The change that it asks for, if that is to add or update one file.
    pub fn asked(&self) -> Option<Asked> {
        let [only] = self.sections.as_slice() else { return None };
        match only.kind {
            Kind::Add => Some(Asked::Content(only.content())),
            Kind::Update => Some(Asked::Chunks(only.chunks())),
            Kind::Delete | Kind::MoveTo(_) => None,
        }
    }

    /// All that its sections may leave in their files, as those now are in `folder`.
    pub fn parts(&self, folder: &Path) -> Vec<Part> {
        let mut parts = Vec::new();
        for section in &self.sections {
            let source = folder.join(section.path);
            let destination = match section.kind {
                Kind::MoveTo(to) => folder.join(to),
                _ => source.clone(),
            };
            // An earlier section may have changed the same file.
            let earlier = parts.iter().rfind(|part: &&Part| part.path == source);
            let before = match earlier {
                Some(part) => part.content.clone(),
                None => bytes_of(&source),
            };
            // The likeliest goes last, where a later section looks for it.
            for content in section.results(&before.unwrap_or_default()).into_iter().rev() {
                parts.push(Part { path: destination.clone(), content: Some(content) });
            }
            if matches!(section.kind, Kind::Delete | Kind::MoveTo(_)) {
                parts.push(Part { path: source, content: None });
            }
        }
        parts
    }
}

impl Section<'_> {
    /// What it may write, the likeliest first.
    fn results(&self, before: &[u8]) -> Vec<Vec<u8>> {
        match self.kind {
            Kind::Delete => Vec::new(),
            Kind::Add => Asked::Content(self.content()).results(before),
            Kind::Update | Kind::MoveTo(_) => Asked::Chunks(self.chunks()).results(before),
        }
    }

    fn is_update(&self) -> bool {
        matches!(self.kind, Kind::Update | Kind::MoveTo(_))
    }

    fn has_doubtful_path(&self) -> bool {
        self.path.contains(DOUBTFUL_SPACE)
            || matches!(self.kind, Kind::MoveTo(to) if to.contains(DOUBTFUL_SPACE))
    }

    /// The text of a file that it adds.
    fn content(&self) -> String {
        self.body
            .iter()
            .filter_map(|line| line.strip_prefix(['+', ' ']))
            .flat_map(|line| [line, "\n"])
            .collect()
    }

    fn chunks(&self) -> Vec<Chunk> {
        let mut chunks = Vec::new();
        // Each piece starts at a line with `@@`, which the first may lack.
        for piece in self.body.chunk_by(|_, next| !next.starts_with("@@")) {
            let heading = piece[0].strip_prefix("@@").map(str::trim).unwrap_or_default();
            // Empty lines at its end only set it off from what follows.
            let Some(last) = piece.iter().rposition(|line| line.starts_with([' ', '-', '+'])) else {
                continue;
            };
            let lines = &piece[..=last];
            chunks.push(Chunk {
                heading: if heading.is_empty() { None } else { Some(heading.into()) },
                lines: Replacement { old: side(lines, '-'), new: side(lines, '+'), everywhere: false },
                context: context_of(lines),
                is_last: piece.contains(&END_OF_FILE),
            });
        }
        chunks
    }
}

fn bytes_of(path: &Path) -> Option<Vec<u8>> {
    let found = path.metadata().ok()?;
    if found.is_file() && found.len() <= TEXT_BYTES as u64 { std::fs::read(path).ok() } else { None }
}

/// A header's path without the space around it that both hosts trim.
fn trim(path: &str) -> &str {
    path.trim_matches(|letter: char| letter.is_whitespace() && !DOUBTFUL_SPACE.contains(&letter))
}

/// The text of a chunk's lines that are context, or start with `mark`. An empty one is context.
fn side(lines: &[&str], mark: char) -> String {
    let mut text = String::new();
    for line in lines.iter().filter(|line| line.is_empty() || line.starts_with([' ', mark])) {
        text.push_str(line.get(1..).unwrap_or_default());
        text.push('\n');
    }
    text
}

/// For each of a chunk's new lines that is context, its place among the old ones.
fn context_of(lines: &[&str]) -> Vec<Option<usize>> {
    let mut places = Vec::new();
    let mut old = 0;
    for line in lines {
        match line.chars().next() {
            Some('+') => places.push(None),
            Some('-') => old += 1,
            Some(' ') | None => {
                places.push(Some(old));
                old += 1;
            }
            Some(_) => {}
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operations(body: &str) -> Vec<String> {
        let text = format!("*** Begin Patch\n{body}\n*** End Patch\n");
        let Work::Files(files) = Patch::parse(&text).work(Path::new("/p")) else { return Vec::new() };
        files.iter().map(|file| format!("{:?} {}", file.access, file.path)).collect()
    }

    #[test]
    fn each_kind_of_section_names_its_files() {
        assert_eq!(operations("*** Add File: a b\n+x"), ["Write /p/a b"]);
        assert_eq!(operations("*** Update File: /etc/a\r\n@@\r\n-x\r\n+y"), ["Write /etc/a"]);
        assert_eq!(operations("*** Delete File:a"), ["Remove /p/a"]);
        assert_eq!(operations("*** Add File: ~/a\n+x"), ["Write /p/~/a"]);
        assert_eq!(
            operations("*** Update File: a\n*** Move to: ../b\n@@\n-x\n+y"),
            ["Read /p/a", "Remove /p/a", "Write /p/../b"]
        );
    }

    #[test]
    fn a_header_counts_wherever_a_host_would_take_it_and_nowhere_else() {
        assert_eq!(operations("*** Add File: a\n+x\n  *** Delete File: b"), ["Write /p/a", "Remove /p/b"]);
        assert_eq!(operations("*** Add File: a\n+*** Delete File: b\n+--- c\n++++ d"), ["Write /p/a"]);
        assert_eq!(operations("*** Update File: a\n@@\n *** Delete File: b\n-x"), ["Write /p/a"]);
    }

    #[test]
    fn a_move_out_of_place_counts_as_an_update_and_as_a_move() {
        let both = ["Write /p/a", "Read /p/a", "Remove /p/a", "Write /p/b"];
        assert_eq!(operations("*** Update File: a\n@@\n-x\n*** Move to: b"), both);
        assert_eq!(operations("*** Update File: a\n\t*** Move to: b\n@@\n-x"), both);
        assert!(
            operations("*** Update File: a\n*** Move to: b\n*** Move to: c").contains(&"Write /p/c".into())
        );
    }

    #[test]
    fn an_update_is_foreseen_as_codex_makes_it() {
        for (before, body, after) in [
            ("a\nb\nc", "@@\n-b\n+B", "a\nB\nc\n"),
            ("a\nb", "-b\n+B\n", "a\nB\n"),
            ("a\r\nb\r\nc", "@@\n-b\n+B", "a\r\nB\r\nc\r\n"),
            ("a\r\nb\nc\r\n", "@@\n-c\n+C", "a\r\nb\nC\r\n"),
            ("a  \nb\n", "@@\n a\n-b\n+B", "a  \nB\n"),
            ("a  \nb\n", "@@\n-a\n-b\n+a\n+B", "a\nB\n"),
            ("  a\nb\n", "@@\n-a\n+A", "A\nb\n"),
            ("a\u{2013}z\nb\n", "@@\n a-z\n-b\n+B", "a\u{2013}z\nB\n"),
            ("a\n\nb\n", "@@\n a\n\n-b\n+B", "a\n\nB\n"),
            ("xb\nb\n", "@@\n-b\n+B", "xb\nB\n"),
            ("f\nr\ng\nr\n", "@@ g\n-r\n+s", "f\nr\ng\ns\n"),
            ("r\nr\n", "@@\n-r\n+s\n*** End of File", "r\ns\n"),
            ("A\nB\n", "@@\n-A\n+B\n@@\n-B\n+C", "B\nC\n"),
            ("a\nb\n", "@@ a\n+x", "a\nb\nx\n"),
            ("a\n", "@@\n-a", ""),
        ] {
            let text = format!("*** Update File: f\n{body}\n*** End Patch");
            let results = Asked::Chunks(Patch::parse(&text).sections[0].chunks()).results(before.as_bytes());
            assert_eq!(str::from_utf8(&results[0]).unwrap(), after, "{body}");
        }
    }
}
