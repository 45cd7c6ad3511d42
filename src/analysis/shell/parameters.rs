//! The values of variables, and what `${name…}` makes of them.

use super::folders::spelt;
use super::glob::text_matches;
use super::state::State;
use super::syntax::Word;
use super::{ANY, NAME, Shell, is_known};

/// What may follow the name, with the longer of two that start alike first.
const OPERATORS: &str = ":- := :+ :? - = + ? ## # %% % // /";
/// Bytes in a value that a pattern edits, and in that pattern.
const EDITED_BYTES: usize = 256;
const PATTERN_BYTES: usize = 32;

impl Shell<'_> {
    /// A variable's items. Of the environment, only what the hook can be sure of is known.
    pub fn variable(&self, name: &str, state: &State) -> Vec<String> {
        if let Some(items) = state.variables.get(name) {
            return items.clone();
        }
        if let Some(arguments) = &state.arguments {
            match (name, name.parse::<usize>()) {
                ("@" | "*", _) => return arguments.to_vec(),
                (_, Ok(number @ 1..)) => return Vec::from_iter(arguments.get(number - 1).cloned()),
                _ => {}
            }
        }
        let workspace = self.context.workspace;
        vec![match name {
            "HOME" => spelt(Some(workspace.home())),
            "TMPDIR" => spelt(Some(workspace.temp())),
            "SDC_HOME" if std::env::var_os(name).is_some() => spelt(Some(&workspace.places().state)),
            "PWD" => spelt(state.cwd.as_deref()),
            "$" | "!" | "?" | "#" | "RANDOM" | "BASHPID" | "PPID" | "SECONDS" | "USER" | "UID" => NAME.into(),
            _ => ANY.into(),
        }]
    }

    /// `${name…}`, where `rest` is all that follows the name.
    pub fn parameter(&mut self, name: &str, rest: &str, quoted: bool, state: &mut State) -> Vec<String> {
        let items = self.variable(name, state);
        // To bash, the bare name of an array is its first item. To zsh it is all of them.
        let means_all = matches!((name, rest), ("*", "") | (_, "[*]")) || (state.is_zsh() && rest.is_empty());
        match (name, rest) {
            ("@", "") | (_, "[@]") => items,
            _ if means_all && quoted => vec![items.join(" ")],
            _ if means_all => items,
            (_, "") => vec![items.into_iter().next().unwrap_or_default()],
            _ => vec![self.modified(name, rest, &items, state)],
        }
    }

    fn modified(&mut self, name: &str, rest: &str, items: &[String], state: &mut State) -> String {
        // zsh's flags, as in `${(e)name}`, and bash's `${name@P}` can run commands.
        if name == "(" || rest == "@P" {
            self.unknown(&format!("${{{name}{rest}}}"));
        }
        let operator = OPERATORS.split(' ').find(|operator| rest.starts_with(operator)).unwrap_or_default();
        let written = &rest[operator.len()..];
        let value = match items {
            [_, _, ..] if state.is_zsh() && !operator.is_empty() => ANY.into(),
            _ => items.first().cloned().unwrap_or_default(),
        };
        let is_set = if operator.starts_with(':') { !value.is_empty() } else { !items.is_empty() };
        if is_known(&value) && is_set && operator.ends_with(['-', '=', '?']) {
            return value;
        }
        let operand = self.nested(&Word::of(written), state);
        let is_plain = is_known(&value) && is_known(&operand) && !matches!(name, "@" | "*" | "!");
        let result = match operator.trim_start_matches(':') {
            _ if name == "#" => Some(NAME.into()),
            _ if !is_plain => None,
            "-" | "=" | "+" if state.is_zsh() && written.contains(['*', '?', '[']) => None,
            "-" | "=" => Some(operand),
            "+" if is_set => Some(operand),
            "+" => Some(String::new()),
            _ if written.contains(['\'', '"', '\\', '(']) => None,
            "" => subscript(items, written, state),
            operator => edit(&value, operator, &operand),
        };
        let result = result.unwrap_or_else(|| ANY.into());
        if operator.ends_with('=') {
            state.set(name, vec![result.clone()]);
        }
        result
    }
}

/// The item that `[2]` picks. zsh counts from one, and from a string it picks a letter.
fn subscript(items: &[String], written: &str, state: &State) -> Option<String> {
    let number: usize = written.strip_prefix('[')?.strip_suffix(']')?.parse().ok()?;
    if !state.is_zsh() {
        return items.get(number).cloned();
    }
    if items.len() > 1 { items.get(number.checked_sub(1)?).cloned() } else { None }
}

/// `${value#pattern}` and its kin.
fn edit(value: &str, operator: &str, operand: &str) -> Option<String> {
    if value.len() > EDITED_BYTES || operand.len() > PATTERN_BYTES {
        return None;
    }
    let cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let mut without_start =
        cuts.clone().filter(|(start, _)| text_matches(operand, start)).map(|(_, end)| end);
    let mut without_end = cuts.filter(|(_, end)| text_matches(operand, end)).map(|(start, _)| start);
    let left = match operator {
        "#" => without_start.next(),
        "##" => without_start.next_back(),
        "%" => without_end.next_back(),
        "%%" => without_end.next(),
        _ => return replace(value, operator, operand),
    };
    Some(left.unwrap_or(value).into())
}

/// `${value/old/new}`, if `old` is plain text.
fn replace(value: &str, operator: &str, operand: &str) -> Option<String> {
    let (old, new) = operand.split_once('/').unwrap_or((operand, ""));
    if old.is_empty() || old.contains(['*', '?', '[', '#', '%']) || new.contains('&') {
        return None;
    }
    match operator {
        "/" => Some(value.replacen(old, new, 1)),
        "//" => Some(value.replace(old, new)),
        _ => None,
    }
}
