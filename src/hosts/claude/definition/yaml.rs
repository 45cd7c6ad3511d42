//! YAML as a JSON value, with a bound on what aliases may expand to.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};

/// Values in one document, once its aliases are expanded.
const VALUES: usize = 100_000;
const DEPTH: usize = 64;
/// Long text counts as several values.
const BYTES_PER_VALUE: usize = 64;
const NO_ANCHOR: usize = 0;

pub enum Error {
    /// With its line, from 1.
    Syntax(usize, String),
    TooLarge,
}

/// A finished value, and how much it counts towards [`VALUES`].
#[derive(Clone)]
struct Node {
    value: Value,
    size: usize,
}

/// A list or a map that is still open.
struct Open {
    items: Vec<Value>,
    anchor: usize,
    count_before: usize,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    count: usize,
    whole: Value,
}

pub fn parse(text: &str) -> Result<Value, Error> {
    let mut builder = Builder::default();
    for item in Parser::new_from_str(text) {
        let (event, _) = item.map_err(|error| Error::Syntax(error.marker().line(), error.info().into()))?;
        builder.take(event)?;
    }
    Ok(builder.whole)
}

impl Builder {
    fn take(&mut self, event: Event) -> Result<(), Error> {
        match event {
            Event::Scalar(text, style, anchor, _) => {
                let size = 1 + text.len() / BYTES_PER_VALUE;
                self.charge(size)?;
                self.place(Node { value: scalar(&text, style), size }, anchor);
            }
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).cloned().unwrap_or(Node { value: Value::Null, size: 1 });
                self.charge(node.size)?;
                self.place(node, NO_ANCHOR);
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if self.open.len() == DEPTH {
                    return Err(Error::TooLarge);
                }
                self.open.push(Open { items: Vec::new(), anchor, count_before: self.count });
                // An alias can put one nest inside another, so depth counts towards size.
                self.charge(DEPTH)?;
            }
            Event::SequenceEnd => self.close(Value::Array),
            Event::MappingEnd => self.close(map),
            _ => {}
        }
        Ok(())
    }

    fn charge(&mut self, size: usize) -> Result<(), Error> {
        self.count += size;
        if self.count > VALUES { Err(Error::TooLarge) } else { Ok(()) }
    }

    fn close(&mut self, assemble: fn(Vec<Value>) -> Value) {
        if let Some(Open { items, anchor, count_before }) = self.open.pop() {
            self.place(Node { value: assemble(items), size: self.count - count_before }, anchor);
        }
    }

    fn place(&mut self, node: Node, anchor: usize) {
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(open) => open.items.push(node.value),
            None => self.whole = node.value,
        }
    }
}

/// Keys and values in turn. A key that is given twice has its last value.
fn map(items: Vec<Value>) -> Value {
    let mut members = Map::new();
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        let key = match key {
            Value::String(text) => text,
            other => other.to_string(),
        };
        members.insert(key, value);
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
