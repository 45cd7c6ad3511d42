//! The client's configuration folder and settings files.

use std::fmt;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// The user's configuration folder: `$CLAUDE_CONFIG_DIR`, or `~/.claude`.
pub fn config_dir() -> Result<PathBuf> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = set("CLAUDE_CONFIG_DIR").or_else(|| Some(set("HOME")?.join(".claude")));
    Ok(std::path::absolute(folder.context("neither CLAUDE_CONFIG_DIR nor HOME is set")?)?)
}

/// The settings files that a session started in `project` reads, each overriding those before it.
pub fn files(config_dir: &Path, project: &Path) -> [PathBuf; 4] {
    let managed = if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode"
    } else {
        "/etc/claude-code"
    };
    [
        config_dir.join("settings.json"),
        project.join(".claude/settings.json"),
        project.join(".claude/settings.local.json"),
        Path::new(managed).join("managed-settings.json"),
    ]
}

/// The text of a settings file. An edit changes only the bytes of the member that it names.
pub struct Settings {
    text: String,
}

impl Settings {
    /// Reads a settings file. One that is missing or blank has no settings.
    pub fn read(path: &Path) -> Result<Self> {
        let text = match std::fs::read(path) {
            Ok(bytes) => String::from_utf8(bytes).map_err(|_| anyhow!("not UTF-8; save the file as UTF-8")),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            Err(error) => Err(error.into()),
        };
        text.and_then(Self::parse).with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse(mut text: String) -> Result<Self> {
        ensure!(!text.contains('\0'), "not UTF-8; save the file as UTF-8");
        if text.trim_start_matches(BYTE_ORDER_MARK).trim().is_empty() {
            text.push_str("{}\n");
        }
        let settings = Self { text };
        let value: Value = serde_json::from_str(settings.json()).context("not valid JSON")?;
        ensure!(value.is_object(), "the top level is not a JSON object");
        Ok(settings)
    }

    /// The whole file.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(self.json()).unwrap_or_default()
    }

    /// The value of a variable under `env`.
    pub fn env(&self, name: &str) -> Option<String> {
        self.value().get("env")?.get(name)?.as_str().map(str::to_owned)
    }

    /// Sets a variable under `env`, laid out like its neighbours.
    pub fn set_env(&mut self, name: &str, value: &str) -> Result<()> {
        if self.env_object()?.is_none() {
            self.set(&self.top()?, "env", "{}", 1);
        }
        let env = self.env_object()?.context("`env` is missing")?;
        self.set(&env, name, &Value::from(value).to_string(), 2);
        Ok(())
    }

    /// Removes a variable under `env`, and `env` itself if that empties it.
    pub fn remove_env(&mut self, name: &str) -> Result<()> {
        while let Some(env) = self.env_object()?.filter(|env| env.find(name).is_some()) {
            let (object, key) = if env.members.len() == 1 { (self.top()?, "env") } else { (env, name) };
            self.text.replace_range(object.span_of(key).unwrap_or_default(), "");
        }
        Ok(())
    }

    fn json(&self) -> &str {
        self.text.trim_start_matches(BYTE_ORDER_MARK).trim_end()
    }

    fn top(&self) -> Result<Object> {
        Object::locate(&self.text, self.json().trim_start())
    }

    fn env_object(&self) -> Result<Option<Object>> {
        match self.top()?.find("env").map(|member| &self.text[member.value.clone()]) {
            Some(json) if !json.starts_with('{') => bail!("`env` is not a JSON object"),
            json => json.map(|json| Object::locate(&self.text, json)).transpose(),
        }
    }

    /// Sets a member of an object that lies `depth` levels down.
    fn set(&mut self, object: &Object, key: &str, json: &str, depth: usize) {
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let indent = self.text.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
        let indent = indent.into_iter().find(|indent| !indent.is_empty()).unwrap_or("  ");
        let line = |depth| format!("{newline}{}", indent.repeat(depth));
        let member = format!("{}: {json}", Value::from(key));
        let (span, new) = match (object.find(key), object.members.last()) {
            (Some(old), _) => (old.value.clone(), json.to_owned()),
            (None, Some(last)) => {
                let gap = &self.text[self.text[..last.start].trim_end().len()..last.start];
                (last.value.end..last.value.end, format!(",{gap}{member}"))
            }
            (None, None) => (object.inside.clone(), format!("{}{member}{}", line(depth), line(depth - 1))),
        };
        self.text.replace_range(span, &new);
    }
}

/// Where the parts of a JSON object lie in a file.
struct Object {
    /// Between the braces.
    inside: Range<usize>,
    members: Vec<Member>,
}

struct Member {
    key: String,
    start: usize,
    value: Range<usize>,
}

impl Object {
    /// `json` is a slice of `file`, from one brace to the other.
    fn locate(file: &str, json: &str) -> Result<Self> {
        let span = |part: &str| {
            let start = part.as_ptr().addr() - file.as_ptr().addr();
            start..start + part.len()
        };
        let pairs = serde_json::Deserializer::from_str(json).deserialize_map(Pairs)?;
        let members = pairs.into_iter().map(|(key, value)| {
            Ok(Member {
                key: serde_json::from_str(key.get())?,
                start: span(key.get()).start,
                value: span(value.get()),
            })
        });
        Ok(Self {
            inside: span(json).start + 1..span(json).end - 1,
            members: members.collect::<Result<_>>()?,
        })
    }

    /// Of two members with one key, the client takes the last.
    fn find(&self, key: &str) -> Option<&Member> {
        self.members.iter().rfind(|member| member.key == key)
    }

    /// What to cut so that a member goes, with its comma.
    fn span_of(&self, key: &str) -> Option<Range<usize>> {
        let index = self.members.iter().rposition(|member| member.key == key)?;
        let (before, rest) = self.members.split_at(index);
        Some(match (before.last(), rest) {
            (Some(previous), [member, ..]) => previous.value.end..member.value.end,
            (None, [member, next, ..]) => member.start..next.start,
            _ => self.inside.clone(),
        })
    }
}

/// Collects an object's members as slices of its text.
struct Pairs;

impl<'de> Visitor<'de> for Pairs {
    type Value = Vec<(&'de RawValue, &'de RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn sets(before: &str, after: &str) {
        let mut settings = Settings::parse(before.into()).unwrap();
        settings.set_env("K", "v").unwrap();
        assert_eq!(settings.text(), after);
        settings.remove_env("K").unwrap();
        assert_eq!(settings.text(), before);
    }

    #[track_caller]
    fn removes(before: &str, after: &str) {
        let mut settings = Settings::parse(before.into()).unwrap();
        settings.remove_env("K").unwrap();
        assert_eq!(settings.text(), after);
    }

    #[test]
    fn a_new_variable_follows_the_layout_and_leaves_no_trace() {
        sets("{}\n", "{\n  \"env\": {\n    \"K\": \"v\"\n  }\n}\n");
        sets(
            r#"{"z":1.50,"env":{"é":"\u00e9"},"a":1e3}"#,
            r#"{"z":1.50,"env":{"é":"\u00e9","K": "v"},"a":1e3}"#,
        );
        sets(
            "\u{FEFF}{\r\n\t\"a\": 1\r\n}",
            "\u{FEFF}{\r\n\t\"a\": 1,\r\n\t\"env\": {\r\n\t\t\"K\": \"v\"\r\n\t}\r\n}",
        );
        sets(r#" {"env":{"A":"1"},"env":{"B":"2"}} "#, r#" {"env":{"A":"1"},"env":{"B":"2","K": "v"}} "#);
    }

    #[test]
    fn a_variable_goes_from_any_place() {
        removes(r#"{"env":{"K":"v", "A":"1"}}"#, r#"{"env":{"A":"1"}}"#);
        removes(r#"{"env":{"A":"1", "\u004b":"v", "B":"2", "K":"w"}}"#, r#"{"env":{"A":"1", "B":"2"}}"#);
        removes(r#"{"env":{"K":"v"}, "a":{"K":1}}"#, r#"{"a":{"K":1}}"#);
        removes(r#"{"env":{}}"#, r#"{"env":{}}"#);
    }

    #[test]
    fn what_cannot_be_edited_safely_is_refused() {
        let error = |text: &str| {
            format!("{:#}", Settings::parse(text.into()).and_then(|mut s| s.set_env("K", "v")).unwrap_err())
        };
        assert!(error("{\n\"a\": 1,\n}").contains("line 3"));
        assert!(error("[]").contains("top level"));
        assert!(error(r#"{"env": []}"#).contains("`env` is not"));
        assert!(error("{\0}\0").contains("UTF-8"));
    }
}
