//! What a patch tool makes of a file. It works on whole lines, finds them loosely, and ends the last one.

use super::asked::Replacement;

/// One place that a patch changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// A line that comes before it in the file, if the patch gives one.
    pub heading: Option<String>,
    /// Whole lines, the context included. With no old ones, the new go at the end of the file.
    pub lines: Replacement,
    /// For each new line that is context, its place among the old ones.
    pub context: Vec<Option<usize>>,
    /// Whether the patch says that it reaches the end of the file.
    pub is_last: bool,
}

/// The forms in which two lines are compared, the strictest first.
const LIKENESSES: [fn(&str) -> String; 4] = [
    |line| content_of(line).into(),
    |line| line.trim_end().into(),
    |line| line.trim().into(),
    |line| line.trim().chars().map(as_ascii).collect(),
];

/// How a tool writes a chunk's lines.
#[derive(Clone, Copy)]
enum Manner {
    /// Context stays as it is, and new lines end as the file's first does.
    AsInTheFile,
    AsInThePatch,
}

/// What a tool can have made of `before`, the likeliest first.
pub(super) fn results(chunks: &[Chunk], before: &[u8]) -> Vec<Vec<u8>> {
    let Ok(before) = str::from_utf8(before) else { return Vec::new() };
    let mut results = Vec::new();
    for manner in [Manner::AsInTheFile, Manner::AsInThePatch] {
        let Some(after) = applied(chunks, before, manner) else { break };
        results.push(after.clone().into_bytes());
        // Some tools take a blank last line for the end of the line above it.
        if let Some(shorter) = after.strip_suffix("\n\n") {
            results.push(format!("{shorter}\n").into_bytes());
        }
    }
    results
}

fn applied(chunks: &[Chunk], before: &str, manner: Manner) -> Option<String> {
    let lines: Vec<&str> = before.split_inclusive('\n').collect();
    let usual_end = match manner {
        Manner::AsInTheFile if lines.first().is_some_and(|first| first.ends_with("\r\n")) => "\r\n",
        _ => "\n",
    };
    let mut after: Vec<&str> = Vec::new();
    let mut appended = Vec::new();
    let mut done = 0;
    for chunk in chunks {
        let old: Vec<&str> = chunk.lines.old.lines().collect();
        if old.is_empty() {
            appended.extend(chunk.lines.new.lines());
            continue;
        }
        let start = chunk.place(&old, &lines, done)?;
        after.extend(&lines[done..start]);
        done = start + old.len();
        for (new, context) in chunk.lines.new.lines().zip(&chunk.context) {
            after.push(match (manner, context) {
                (Manner::AsInTheFile, Some(place)) => lines[start + place],
                _ => new,
            });
        }
    }
    after.extend(&lines[done..]);
    after.extend(appended);

    let mut text = String::with_capacity(before.len());
    for line in after {
        text.push_str(line);
        if !line.ends_with('\n') {
            text.push_str(usual_end);
        }
    }
    Some(text)
}

impl Chunk {
    /// Where its `old` lines start among a file's `lines`, at `from` or later.
    fn place(&self, old: &[&str], lines: &[&str], mut from: usize) -> Option<usize> {
        if let Some(heading) = &self.heading {
            from = find(&[heading], lines, from)? + 1;
        }
        let last_place = lines.len().checked_sub(old.len())?;
        if self.is_last && from <= last_place && find(old, lines, last_place).is_some() {
            return Some(last_place);
        }
        find(old, lines, from)
    }
}

fn find(wanted: &[&str], lines: &[&str], from: usize) -> Option<usize> {
    for form in LIKENESSES {
        let wanted: Vec<String> = wanted.iter().map(|line| form(line)).collect();
        let fits =
            |place: &[&str]| std::iter::zip(place, &wanted).all(|(line, wanted)| form(line) == *wanted);
        if let Some(offset) = lines[from..].windows(wanted.len()).position(fits) {
            return Some(from + offset);
        }
    }
    None
}

fn content_of(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

/// What a model types for a typographer's dash, quote or space.
fn as_ascii(letter: char) -> char {
    match letter {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201F}' => '"',
        '\u{A0}' | '\u{2002}'..='\u{200A}' | '\u{202F}' | '\u{205F}' | '\u{3000}' => ' ',
        other => other,
    }
}
