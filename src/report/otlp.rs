//! The log as OpenTelemetry log records, in the JSON encoding of OTLP: one request to a line.

use std::io::{self, Write};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use serde_json::{Value, json};

use super::Source;
use crate::journal::log::{Kind, Record, Verdict};
use crate::{clock, text};

/// Records in one request, which keeps a line well under a collector's default limit.
const BATCH: usize = 200;

/// A severity's number and text.
#[derive(Clone, Copy)]
struct Severity(u8, &'static str);

const INFO: Severity = Severity(9, "INFO");
const WARN: Severity = Severity(13, "WARN");
const ERROR: Severity = Severity(17, "ERROR");

/// The records that have yet to be written.
struct Batch<'a> {
    session: &'a str,
    project: String,
    records: Vec<Value>,
}

/// Writes the records that `wanted` picks, and then one that says whether the chain holds.
pub fn export(source: &Source, wanted: impl Fn(&Record) -> bool, out: &mut impl Write) -> Result<()> {
    let mut batch =
        Batch { session: source.session.name.as_str(), project: String::new(), records: Vec::new() };
    let mut written = Ok(());
    let mut last = String::new();
    let integrity = source.log.read(source.key.as_ref(), |mut record| {
        if let Some(project) = record.project.take() {
            batch.project = project;
        }
        last.clone_from(&record.ts);
        if written.is_ok() && wanted(&record) {
            batch.records.push(convert(&record));
        }
        if batch.records.len() == BATCH {
            written = batch.flush(out);
        }
    })?;
    written?;
    let severity = if integrity.is_sound() { INFO } else { ERROR };
    let fields = serde_json::to_value(&integrity)?;
    batch.records.push(log_record(&last, "sdc.Integrity", severity, &integrity.summary(), fields));
    Ok(batch.flush(out)?)
}

impl Batch<'_> {
    fn flush(&mut self, out: &mut impl Write) -> io::Result<()> {
        let resource =
            json!({"service.name": "sdc", "session.id": self.session, "sdc.project": self.project});
        let request = json!({"resourceLogs": [{
            "resource": {"attributes": attributes(resource, "")},
            "scopeLogs": [{
                "scope": {"name": "sdc", "version": env!("CARGO_PKG_VERSION")},
                "logRecords": std::mem::take(&mut self.records),
            }],
        }]});
        writeln!(out, "{}", text::plain_json(&request.to_string()))
    }
}

fn convert(record: &Record) -> Value {
    let has_breach = record.changes.iter().any(|change| change.breach.is_some());
    let severity = if has_breach || record.flag.is_some() || record.event == Kind::NotSeen {
        ERROR
    } else if record.verdict == Verdict::Denied {
        WARN
    } else {
        INFO
    };
    let body =
        format!("{:?} {} {}", record.event, record.tool, record.flag.as_ref().unwrap_or(&record.detail));
    let fields = serde_json::to_value(record).unwrap_or_default();
    log_record(&record.ts, &format!("sdc.{:?}", record.event), severity, body.trim_end(), fields)
}

fn log_record(ts: &str, name: &str, Severity(number, level): Severity, body: &str, fields: Value) -> Value {
    let nanos = clock::parse(ts).map_or(0, |at| clock::since(UNIX_EPOCH, at).as_nanos()).to_string();
    json!({
        "timeUnixNano": nanos,
        "observedTimeUnixNano": nanos,
        "severityNumber": number,
        "severityText": level,
        "eventName": name,
        "body": {"stringValue": body},
        "attributes": attributes(fields, "sdc."),
    })
}

/// An object's members, without those that are empty.
fn attributes(object: Value, prefix: &str) -> Vec<Value> {
    let Value::Object(members) = object else { return Vec::new() };
    let is_empty = |value: &Value| value.is_null() || *value == "" || *value == json!([]);
    let set = members.into_iter().filter(|(_, value)| !is_empty(value));
    set.map(|(key, value)| json!({"key": format!("{prefix}{key}"), "value": any_value(value)})).collect()
}

fn any_value(value: Value) -> Value {
    match value {
        Value::Null => json!({}),
        Value::Bool(flag) => json!({"boolValue": flag}),
        Value::Number(number) if number.is_i64() => json!({"intValue": number.to_string()}),
        Value::Number(number) => json!({"doubleValue": number}),
        Value::String(text) => json!({"stringValue": text}),
        Value::Array(items) => {
            json!({"arrayValue": {"values": items.into_iter().map(any_value).collect::<Vec<_>>()}})
        }
        object => json!({"kvlistValue": {"values": attributes(object, "")}}),
    }
}
