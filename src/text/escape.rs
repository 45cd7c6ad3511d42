//! Keeps text from acting on the terminal that shows it.

use std::borrow::Cow;

/// One line of text, with control and direction-changing characters spelt out (`\n`, `\u{1b}`).
pub fn plain(text: &str) -> Cow<'_, str> {
    replace(text, acts, |c| c.escape_default().to_string())
}

/// Like [`plain`], but newlines and tabs stay.
pub fn plain_lines(text: &str) -> Cow<'_, str> {
    replace(text, |c| acts(c) && c != '\n' && c != '\t', |c| c.escape_default().to_string())
}

/// The same JSON value, with the acting characters that JSON leaves bare written as escapes.
pub fn plain_json(json: &str) -> Cow<'_, str> {
    replace(json, |c| c > '~' && acts(c), |c| format!("\\u{:04x}", u32::from(c)))
}

/// At most `most` characters of `text`, and an ellipsis if there were more.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

fn acts(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

fn replace(text: &str, wanted: impl Fn(char) -> bool, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(&wanted) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if wanted(c) { shown.push_str(&spell(c)) } else { shown.push(c) }
    }
    shown.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelt_out() {
        assert_eq!(plain("a\x1b[2J\u{9b}\u{202e}\né"), "a\\u{1b}[2J\\u{9b}\\u{202e}\\né");
        assert_eq!(plain_lines("a\r\n\tb"), "a\\r\n\tb");
        assert_eq!(plain_json("[\n\"\u{9b}\"]"), "[\n\"\\u009b\"]");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("日本語", 2), "日本…");
        assert_eq!(clip("日本語", 3), "日本語");
    }
}
