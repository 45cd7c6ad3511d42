//! The log as OpenTelemetry log records, in the JSON encoding of OTLP: one request to a line.

use std::io::Write;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use serde_json::{Value, json};

use crate::contract::Secret;
use crate::journal::log::{Integrity, Log, Record, Verdict};
use crate::{clock, text};

/// Records in one request, which keeps a line well under a collector's default limit.
const BATCH: usize = 200;

/// Writes the records that `wanted` picks, and then one that says whether the chain holds.
pub fn export(
    log: &Log,
    session: &str,
    key: Option<&Secret>,
    wanted: impl Fn(&Record) -> bool,
    out: &mut impl Write,
) -> Result<Integrity> {
    let (mut batch, mut project, mut written, mut last) = (Vec::new(), String::new(), Ok(()), String::new());
    let mut flush = |batch: &mut Vec<Value>, project: &str| {
        let resource =
            attributes(json!({"service.name": "sdc", "session.id": session, "sdc.project": project}), "");
        let scope = json!({"name": "sdc", "version": env!("CARGO_PKG_VERSION")});
        let request = json!({"resourceLogs": [{"resource": {"attributes": resource}, "scopeLogs": [{"scope": scope, "logRecords": std::mem::take(batch)}]}]});
        writeln!(out, "{}", text::plain_json(&request.to_string()))
    };
    let integrity = log.read(key, |mut record| {
        project = record.project.take().unwrap_or_else(|| std::mem::take(&mut project));
        last.clone_from(&record.ts);
        batch.extend((written.is_ok() && wanted(&record)).then(|| convert(&record)));
        if batch.len() == BATCH {
            written = flush(&mut batch, &project);
        }
    })?;
    written?;
    let level = if integrity.is_sound() { (9, "INFO") } else { (17, "ERROR") };
    batch.push(log_record(
        &last,
        "sdc.Integrity",
        level,
        integrity.summary(),
        serde_json::to_value(&integrity)?,
    ));
    flush(&mut batch, &project)?;
    Ok(integrity)
}

fn convert(record: &Record) -> Value {
    let level = match record {
        _ if record.flag.is_some() || record.changes.iter().any(|change| change.breach.is_some()) => {
            (17, "ERROR")
        }
        _ if record.verdict == Verdict::Denied => (13, "WARN"),
        _ => (9, "INFO"),
    };
    let body =
        format!("{:?} {} {}", record.event, record.tool, record.flag.as_ref().unwrap_or(&record.detail));
    log_record(
        &record.ts,
        &format!("sdc.{:?}", record.event),
        level,
        body.trim_end().into(),
        serde_json::to_value(record).unwrap_or_default(),
    )
}

fn log_record(ts: &str, name: &str, (number, level): (u8, &str), body: String, fields: Value) -> Value {
    let nanos = clock::parse(ts).map_or(0, |at| clock::since(UNIX_EPOCH, at).as_nanos()).to_string();
    json!({
        "timeUnixNano": nanos, "observedTimeUnixNano": nanos, "severityNumber": number, "severityText": level,
        "eventName": name, "body": {"stringValue": body}, "attributes": attributes(fields, "sdc."),
    })
}

/// An object's members, without those that are empty.
fn attributes(object: Value, prefix: &str) -> Vec<Value> {
    let members = if let Value::Object(members) = object { members } else { Default::default() };
    let set =
        members.into_iter().filter(|(_, value)| !value.is_null() && *value != "" && *value != json!([]));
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
