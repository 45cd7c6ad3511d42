//! YAML as a JSON value, with a bound on what aliases may expand to.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};

/// Values in one document, once its aliases are expanded.
const VALUES: usize = 100_000;
const DEPTH: usize = 64;

pub enum Error {
    /// With its line, from 1.
    Syntax(usize, String),
    TooLarge,
}

/// A list or a map that is still open, with its anchor and the count of values before it.
struct Open(Vec<Value>, usize, usize);

pub fn parse(text: &str) -> Result<Value, Error> {
    let (mut open, mut anchors) = (Vec::<Open>::new(), HashMap::<usize, (Value, usize)>::new());
    let (mut count, mut whole) = (0, Value::Null);
    for item in Parser::new_from_str(text) {
        let (event, _) = item.map_err(|error| Error::Syntax(error.marker().line(), error.info().into()))?;
        let (value, anchor, size) = match event {
            Event::Scalar(text, style, anchor, _) => {
                count += 1 + text.len() / 64;
                (scalar(&text, style), anchor, 1 + text.len() / 64)
            }
            Event::Alias(anchor) => {
                let size = anchors.get(&anchor).map_or(1, |(_, size)| *size);
                count += size;
                (
                    anchors
                        .get(&anchor)
                        .filter(|_| count <= VALUES)
                        .map(|(value, _)| value.clone())
                        .unwrap_or_default(),
                    0,
                    size,
                )
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) if open.len() < DEPTH => {
                open.push(Open(Vec::new(), anchor, count));
                // An alias can put one nest inside another, so depth counts towards size.
                count += DEPTH;
                continue;
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => return Err(Error::TooLarge),
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open(items, anchor, before)) = open.pop() else { continue };
                (
                    if event == Event::SequenceEnd { Value::Array(items) } else { map(items) },
                    anchor,
                    count - before,
                )
            }
            _ => continue,
        };
        if count > VALUES {
            return Err(Error::TooLarge);
        }
        if anchor != 0 {
            anchors.insert(anchor, (value.clone(), size));
        }
        match open.last_mut() {
            Some(Open(items, ..)) => items.push(value),
            None => whole = value,
        }
    }
    Ok(whole)
}

/// A key that is given twice has its last value.
fn map(items: Vec<Value>) -> Value {
    let (mut items, mut members) = (items.into_iter(), Map::new());
    while let Some((key, value)) = items.next().zip(items.next()) {
        members.insert(key.as_str().map_or_else(|| key.to_string(), String::from), value);
    }
    Value::Object(members)
}

fn scalar(text: &str, style: ScalarStyle) -> Value {
    match text {
        _ if style != ScalarStyle::Plain => text.into(),
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => text.parse().map_or_else(|_| text.into(), Value::Number),
    }
}
