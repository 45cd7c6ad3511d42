//! Colours and marks, and the one way by which text gets onto the screen.

use std::time::SystemTime;

use ratatui::style::{Color, Style};
use ratatui::text::Span;

use crate::clock;
use crate::report::status::Tone;
use crate::text::{clip, plain};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const GREEN: Style = Style::new().fg(Color::Green);
pub const RED: Style = Style::new().fg(Color::Red);
pub const YELLOW: Style = Style::new().fg(Color::Yellow);
pub const CYAN: Style = Style::new().fg(Color::Cyan);

/// Characters of one text that can matter. No terminal is wider.
const WIDEST: usize = 2000;

pub fn of(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Warning => YELLOW,
        Tone::Alarm => RED.bold(),
    }
}

/// The sign in the margin, which tells tones apart without colour.
pub fn mark(tone: Tone) -> Span<'static> {
    let sign = match tone {
        Tone::Plain => " ",
        Tone::Warning => "×",
        Tone::Alarm => "!",
    };
    Span::styled(sign, of(tone).bold())
}

/// Text from anyone, with whatever could act on the terminal spelt out.
pub fn text(text: &str, style: Style) -> Span<'static> {
    Span::styled(plain(&clip(text, WIDEST)).into_owned(), style)
}

/// The same, padded or cut to exactly `width` columns.
pub fn cell(content: &str, width: usize, style: Style) -> Span<'static> {
    let mut span = text(content, style);
    if span.width() > width {
        let mut kept = String::new();
        let mut used = 0;
        for grapheme in span.styled_graphemes(style) {
            used += Span::raw(grapheme.symbol).width();
            if used >= width {
                break;
            }
            kept.push_str(grapheme.symbol);
        }
        if width > 0 {
            kept.push('…');
        }
        span = Span::styled(kept, style);
    }
    let padding = " ".repeat(width.saturating_sub(span.width()));
    span.content.to_mut().push_str(&padding);
    span
}

/// How long ago `ts` was, in at most three columns or so: `5s`, `12m`, `3h`, `2d`.
pub fn age(ts: &str, now: SystemTime) -> String {
    let Some(then) = clock::parse(ts) else { return String::new() };
    match clock::since(then, now).as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_has_its_width_and_cannot_act() {
        for (content, width, expected) in [
            ("abc", 5, "abc  "),
            ("abcde", 5, "abcde"),
            ("abcdef", 5, "abcd…"),
            ("日本語です", 6, "日本… "),
            ("a\x1b[2J", 10, "a\\u{1b}[2J"),
            ("abc", 0, ""),
        ] {
            assert_eq!(cell(content, width, PLAIN).content, expected);
        }
    }
}
