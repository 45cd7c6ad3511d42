//! Findings for a person: each message once, with its source line and the other places that have it.

use std::collections::HashMap;
use std::io::{Result, Write};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::reach::Finding;
use crate::reach::catalogue::Severity;
use crate::text::{count, plain};

/// The further places of one message that [`Places::Few`] names.
const FEW: usize = 3;

/// How many places of a repeated message are named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Places {
    Few,
    All,
}

/// Findings that differ only in where they are.
struct Repeats<'a> {
    first: &'a Finding,
    others: Vec<&'a Finding>,
}

/// `prefix` leads from the working directory to the checked folder.
pub fn terminal(findings: &[Finding], prefix: &str, places: Places, out: &mut impl Write) -> Result<()> {
    let renderer = Renderer::styled();
    for repeats in grouped(findings) {
        writeln!(out, "{}\n", renderer.render(&[repeats.report(prefix, places)]))?;
    }
    Ok(())
}

/// Errors come last, where they stay on the screen.
fn grouped(findings: &[Finding]) -> Vec<Repeats<'_>> {
    let mut groups: Vec<Repeats> = Vec::new();
    let mut places: HashMap<_, usize> = HashMap::new();
    for finding in findings {
        let key = (finding.check.id, &finding.message, &finding.hint);
        if let Some(at) = places.get(&key) {
            groups[*at].others.push(finding);
        } else {
            places.insert(key, groups.len());
            groups.push(Repeats { first: finding, others: Vec::new() });
        }
    }
    groups.sort_by_key(|group| (group.first.severity, group.first.check.id));
    groups
}

impl<'a> Repeats<'a> {
    fn report(&self, prefix: &str, places: Places) -> Group<'a> {
        let Finding { check, severity, path, line, excerpt, marked, message, hint, doc, .. } = self.first;
        let level = match severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let title = level.primary_title(plain(message)).id(check.id);
        let path = plain(&format!("{prefix}{path}")).into_owned();
        let mut group = if excerpt.is_empty() {
            title.element(Origin::path(path).line(*line))
        } else {
            let source = plain(excerpt);
            let underline = AnnotationKind::Primary.span(span(&source, marked.as_deref()));
            title.element(Snippet::source(source).path(path).line_start(*line).annotation(underline))
        };
        if !self.others.is_empty() {
            group = group.element(Level::NOTE.with_name("also").message(self.other_places(prefix, places)));
        }
        group
            .element(Level::HELP.with_name("fix").message(plain(hint)))
            .element(Level::NOTE.with_name("docs").message(*doc))
    }

    fn other_places(&self, prefix: &str, places: Places) -> String {
        let shown = match places {
            Places::Few if self.others.len() > FEW + 1 => FEW,
            Places::Few | Places::All => self.others.len(),
        };
        let mut lines = Vec::new();
        for Finding { path, line, .. } in &self.others[..shown] {
            lines.push(plain(&format!("{prefix}{path}:{line}")).into_owned());
        }
        if shown < self.others.len() {
            let more = count(self.others.len() - shown, "more place");
            lines.push(format!("and {more}, which `--check {}` lists", self.first.check.id));
        }
        lines.join("\n")
    }
}

/// The bytes of `source` to underline: the marked part if it is there, or else all but the indent.
fn span(source: &str, marked: Option<&str>) -> Range<usize> {
    if let Some(part) = marked.map(plain)
        && let Some(start) = source.find(&*part)
    {
        return start..start + part.len();
    }
    source.len() - source.trim_start().len()..source.len()
}
