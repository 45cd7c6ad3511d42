//! Renders HTML and Markdown reports, in which every value is text.
//!
//! An HTML template extends `base.html`, filling the blocks `title`, `body` and optionally `style`.
//! The page loads nothing and runs no script. Beside minijinja's own filters there are:
//!
//! | Filter | Gives |
//! |---|---|
//! | `count(noun)` | `1 file`, `2 files` |
//! | `clip(most)` | at most so many characters |
//! | `plain` | one line, with control characters spelt out |
//! | `code`, `cell` | a Markdown code span; `cell` is for use in a table |
//! | `fence(language)` | a fenced Markdown block, which must start its line |

pub mod markdown;

use anyhow::Context;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, Value};
use minijinja::{AutoEscape, Environment, Error, Output, State, UndefinedBehavior};
use serde::Serialize;

use crate::text;

/// Renders the template `source` as HTML if `name` ends in `.html`, and otherwise as Markdown.
///
/// A block tag takes its indent and its newline with it. Printing a missing field is an error.
pub fn render(name: &str, source: &str, context: &impl Serialize) -> anyhow::Result<String> {
    let rendered = environment().and_then(|pages| pages.render_named_str(name, source, Serde(context)));
    rendered.with_context(|| format!("cannot render {name}"))
}

fn environment() -> Result<Environment<'static>, Error> {
    let mut pages = Environment::new();
    let mut syntax = SyntaxConfig::builder();
    pages.set_syntax(syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?);
    pages.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    pages.set_auto_escape_callback(|name| {
        if name.ends_with(".html") { AutoEscape::Html } else { AutoEscape::Custom("markdown".into()) }
    });
    pages.set_formatter(print);
    pages.add_filter("count", text::count);
    pages.add_filter("clip", |value: &str, most| text::clip(value, most).into_owned());
    pages.add_filter("plain", |value: &str| text::plain(value).into_owned());
    pages.add_filter("code", |value: &str| Value::from_safe_string(markdown::code(value)));
    pages.add_filter("cell", |value: &str| Value::from_safe_string(markdown::cell(value)));
    pages.add_filter("fence", |value: &str, language: Option<&str>| {
        Value::from_safe_string(markdown::fence(value, language.unwrap_or("text")))
    });
    pages.add_global("stylesheet", Value::from_safe_string(include_str!("page/style.css").into()));
    pages.add_global("sdc_version", env!("CARGO_PKG_VERSION"));
    pages.add_template("base.html", include_str!("page/base.html"))?;
    Ok(pages)
}

/// Prints a value as text of the template's language. `none` prints nothing.
fn print(out: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    if value.is_none() {
        return Ok(());
    }
    let shown = value.to_string();
    if value.is_safe() {
        Ok(out.write_str(&shown)?)
    } else if matches!(state.auto_escape(), AutoEscape::Html) {
        minijinja::escape_formatter(out, state, &Value::from(text::plain_lines(&shown).into_owned()))
    } else {
        Ok(out.write_str(&markdown::escape(&shown))?)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn html_values_stay_text() {
        let source = r#"{% extends "base.html" %}{% block body %}{{ task }}{{ gap }}{% endblock %}"#;
        let page = render("a.html", source, &json!({"task": "<i a=\"\">\x1b\u{202e}", "gap": null})).unwrap();
        assert!(page.contains("&lt;i a=&quot;&quot;&gt;\\u{1b}\\u{202e}</main>"), "{page}");
        assert!(page.contains("prefers-color-scheme: dark"));
    }

    #[test]
    fn markdown_values_stay_text() {
        let source = "{{ task }} {{ task|cell }} {{ 2|count('file') }}";
        assert_eq!(render("a.md", source, &json!({"task": "*a|b*"})).unwrap(), r"\*a\|b\* `*a\|b*` 2 files");
    }

    #[test]
    fn a_missing_field_is_an_error() {
        assert!(render("a.md", "{{ task }}", &json!({})).is_err());
    }
}
