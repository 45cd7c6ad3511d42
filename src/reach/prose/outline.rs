//! What a line of a prompt stands under: headings, a label such as "Don't:", and the items of outer lists.

use crate::hosts::claude::definition::Line;

/// How deep an introduction lies. It holds until the next one that lies no deeper.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    Heading { level: usize },
    Label,
    Item { indent: usize },
}

#[derive(Clone, Copy)]
struct Introduction<'a> {
    depth: Depth,
    text: &'a str,
}

/// What came before a line. A label holds for one paragraph, list or block of code.
#[derive(Clone, Copy, Default, PartialEq)]
enum Previous {
    Label,
    Paragraph,
    #[default]
    EndOfBlock,
}

/// The place in a prompt that has been read up to.
#[derive(Default)]
pub struct Outline<'a> {
    /// Outermost first.
    above: Vec<Introduction<'a>>,
    /// The current line, if it introduces those that follow.
    current: Option<Introduction<'a>>,
    previous: Previous,
    is_block_quote: bool,
}

impl<'a> Outline<'a> {
    /// Moves on to `line`. It must be given every line, in order.
    pub fn advance(&mut self, line: &Line<'a>) {
        self.above.extend(self.current.take());
        if line.is_code {
            self.is_block_quote = false;
            self.previous = Previous::EndOfBlock;
            return;
        }
        let text = line.text.trim_start_matches([' ', '\t', '>']);
        let margin = &line.text[..line.text.len() - text.len()];
        let indent = margin.len();
        let text = text.trim_end();
        self.is_block_quote = margin.contains('>');

        if text.is_empty() {
            if self.previous == Previous::Paragraph {
                self.previous = Previous::EndOfBlock;
            }
        } else if let Some(level) = heading_level(text) {
            self.open(Depth::Heading { level }, text);
        } else if is_list_item(text) || (indent > 0 && is_label(text)) {
            self.open(Depth::Item { indent }, text);
        } else if is_label(text) {
            self.open(Depth::Label, text);
        } else {
            if indent == 0 && self.previous == Previous::EndOfBlock {
                self.close(Depth::Label);
            }
            self.close(Depth::Item { indent });
            let is_in_list = self.above.last().is_some_and(|nearest| nearest.depth > Depth::Label);
            self.previous = if is_in_list { Previous::EndOfBlock } else { Previous::Paragraph };
        }
    }

    /// The lines that the current one stands under.
    pub fn introductions(&self) -> impl Iterator<Item = &'a str> {
        self.above.iter().map(|introduction| introduction.text)
    }

    /// Whether the current line is quoted. A `>` that nothing introduces only makes a line stand out.
    pub fn is_quotation(&self) -> bool {
        self.is_block_quote && self.above.iter().any(|introduction| introduction.depth == Depth::Label)
    }

    fn open(&mut self, depth: Depth, text: &'a str) {
        self.close(depth);
        self.current = Some(Introduction { depth, text });
        self.previous = if depth == Depth::Label { Previous::Label } else { Previous::EndOfBlock };
    }

    fn close(&mut self, depth: Depth) {
        self.above.retain(|introduction| introduction.depth < depth);
    }
}

fn heading_level(text: &str) -> Option<usize> {
    let title = text.trim_start_matches('#');
    let level = text.len() - title.len();
    if level > 0 && title.starts_with(' ') { Some(level) } else { None }
}

fn is_list_item(text: &str) -> bool {
    let marker = text.split(' ').next().unwrap_or_default();
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok());
    is_number || matches!(marker, "-" | "*" | "+")
}

/// Whether it ends with a colon, or is all in bold.
fn is_label(text: &str) -> bool {
    text.trim_end_matches(['*', '_']).ends_with(':') || (text.starts_with("**") && text.ends_with("**"))
}
