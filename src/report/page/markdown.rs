//! Writes any text into GitHub's Markdown so that it stays text.

use crate::text;

/// Prose on one line, safe in a heading, a list or a table. It forms no link and mentions nobody.
pub fn escape(value: &str) -> String {
    let line = value.split_whitespace().collect::<Vec<_>>().join(" ");
    let line = text::plain(&line);
    let mut escaped = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let before = &line[..at];
        let after = &line[at + c.len_utf8()..];
        let in_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let numbers_item = || {
            at > 0
                && before.bytes().all(|b| b.is_ascii_digit())
                && (after.is_empty() || after.starts_with(' '))
        };
        let acts = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '#' | '~' | '&' | '$' => true,
            '_' => !in_word,
            '-' | '+' | '=' => at == 0,
            ':' => after.starts_with("//"),
            '.' => before.ends_with("www") || numbers_item(),
            ')' => numbers_item(),
            _ => false,
        };
        if acts {
            escaped.push('\\');
        }
        escaped.push(c);
        // GitHub finds mentions after it has removed backslashes, but not across a comment.
        if c == '@' {
            escaped.push_str("<!-- -->");
        }
    }
    escaped
}

/// A code span on one line.
pub fn code(value: &str) -> String {
    let line = text::plain(value);
    let ticks = "`".repeat(longest_ticks(&line) + 1);
    let padded = line.is_empty() || line.starts_with(['`', ' ']) || line.ends_with(['`', ' ']);
    let pad = if padded { " " } else { "" };
    format!("{ticks}{pad}{line}{pad}{ticks}")
}

/// A code span for a table, where a bare `|` would end the cell.
pub fn cell(value: &str) -> String {
    code(value).replace('|', "\\|")
}

/// A fenced block that `value` cannot close.
pub fn fence(value: &str, language: &str) -> String {
    let lines = text::plain_lines(value);
    let ticks = "`".repeat(longest_ticks(&lines).max(2) + 1);
    format!("{ticks}{language}\n{}\n{ticks}", lines.trim_end_matches('\n'))
}

fn longest_ticks(value: &str) -> usize {
    value.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_stays_text() {
        for (value, escaped) in [
            ("plain_name, 1.5 (ok)", "plain_name, 1.5 (ok)"),
            ("<img src=x> ![a](b)", r"\<img src=x\> !\[a\](b)"),
            ("a\n\n# b | _c_", r"a \# b \| \_c\_"),
            ("- a - b", r"\- a - b"),
            ("12. a", r"12\. a"),
            ("https://a.test www.a.test", r"https\://a.test www\.a.test"),
            ("@all", "@<!-- -->all"),
            ("\x1b", r"\\u{1b}"),
        ] {
            assert_eq!(escape(value), escaped);
        }
    }

    #[test]
    fn code_cannot_be_closed_from_within() {
        assert_eq!(code("a`b\nc"), "``a`b\\nc``");
        assert_eq!(code("`a"), "`` `a ``");
        assert_eq!(cell("a | b"), r"`a \| b`");
        assert_eq!(fence("```\na\n", "diff"), "````diff\n```\na\n````");
    }
}
