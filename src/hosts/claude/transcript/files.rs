//! Finds a session's files and splits them into records.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

use crate::{json, text};

/// How many lines of a file beside the session are searched for the session's id.
const OPENING_LINES: usize = 20;
/// The client cuts the name of a project's folder here, and adds a hash.
const FOLDER_NAME_CHARS: usize = 200;

/// One subagent's own transcript.
pub struct AgentFile {
    pub id: String,
    pub path: PathBuf,
}

impl AgentFile {
    fn at(path: PathBuf) -> Option<Self> {
        let id = path.file_name()?.to_str()?.strip_prefix("agent-")?.strip_suffix(".jsonl")?.to_owned();
        Some(Self { id, path })
    }

    /// What the client noted about the agent. Older clients note nothing.
    pub fn meta(&self) -> Value {
        let bytes = fs::read(self.path.with_extension("meta.json")).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    fn belongs_to(&self, session: &str) -> bool {
        let Ok(file) = File::open(&self.path) else { return false };
        let lines = BufReader::new(file).lines().map_while(Result::ok).take(OPENING_LINES);
        let mut records = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        records.find_map(|record| Some(record["sessionId"].as_str()? == session)).unwrap_or(false)
    }
}

/// The files of the sessions that may have started in `folder` or beneath it, by name.
///
/// The client names a session's folder for its path, with `-` for all but letters and digits. So `app/web`
/// and `app-web` cannot be told apart here, and the caller looks at [`Transcript::project`](super::Transcript).
pub fn sessions_near(folder: &Path, config: &Path) -> Vec<PathBuf> {
    let spelt = |unit: u16| match char::from_u32(unit.into()) {
        Some(letter) if letter.is_ascii_alphanumeric() => letter,
        _ => '-',
    };
    let stem: String = folder.to_string_lossy().encode_utf16().map(spelt).take(FOLDER_NAME_CHARS).collect();
    let is_near = |entry: &walkdir::DirEntry| {
        entry.depth() != 1 || entry.file_name().to_string_lossy().starts_with(&stem)
    };
    let is_session = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "jsonl")
            && AgentFile::at(path.clone()).is_none()
    };
    let entries = WalkDir::new(config.join("projects")).max_depth(2).sort_by_file_name().into_iter();
    entries.filter_entry(is_near).flatten().map(walkdir::DirEntry::into_path).filter(is_session).collect()
}

/// The session's own file, given that or its folder.
pub fn session_file(path: &Path) -> PathBuf {
    let beside = path.components().as_path().with_added_extension("jsonl");
    if path.is_dir() && beside.is_file() { beside } else { path.to_owned() }
}

/// The subagents' files: all under `<session>/subagents/`, and those beside it that bear its id.
pub fn agent_files(path: &Path, session: Option<&str>) -> Vec<AgentFile> {
    let within = |folder: &Path, depth| {
        let entries = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten();
        entries.filter_map(|entry| AgentFile::at(entry.into_path()))
    };
    let mut files: Vec<_> = within(&path.with_extension("").join("subagents"), usize::MAX).collect();
    let is_an_agents_own = AgentFile::at(path.to_owned()).is_some();
    if let Some(session) = session
        && !is_an_agents_own
    {
        let beside = within(&Path::new(".").join(path.with_file_name("")), 1);
        files.extend(beside.filter(|file| file.belongs_to(session)));
    }
    files
}

/// Hands each record of the file to `take`, and says what part of the file, if any, was damaged.
pub fn each_record(path: &Path, take: impl FnMut(Value)) -> io::Result<Option<String>> {
    let mut input = BufReader::with_capacity(1 << 16, File::open(path)?);
    // A transcript can be larger than memory, so only one that must be decoded is read whole.
    let damaged = if text::is_utf16(input.fill_buf()?) {
        let mut bytes = Vec::new();
        input.read_to_end(&mut bytes)?;
        split(text::decode(bytes)?.as_bytes(), take)?
    } else {
        split(input, take)?
    };
    let name = path.file_name().unwrap_or_default().display();
    Ok(match damaged[..] {
        [] => None,
        [line] => Some(format!("line {line} of {name} is not JSON")),
        [line, ..] => Some(format!("{} lines of {name} are not JSON, from line {line}", damaged.len())),
    })
}

/// Reads JSON lines, a JSON array, or indented records. Returns the numbers of the damaged lines.
fn split(mut input: impl BufRead, mut take: impl FnMut(Value)) -> io::Result<Vec<usize>> {
    let mut take = |value: Value| match value {
        Value::Array(records) => records.into_iter().for_each(&mut take),
        record => take(record),
    };
    let mut damaged = Vec::new();
    let mut has_started = false;
    for number in 1.. {
        let mut bytes = Vec::new();
        if input.read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        // The client leaves half a surrogate pair where it cuts a string in an emoji.
        let text = json::mended(bytes);
        let line = text.trim_matches(is_padding);
        if line.is_empty() {
            continue;
        }
        if !has_started && matches!(line, "{" | "[") {
            for value in serde_json::Deserializer::from_reader(line.as_bytes().chain(input)).into_iter() {
                match value {
                    Ok(value) => take(value),
                    Err(error) => return Ok(vec![number + error.line() - 1]),
                }
            }
            break;
        }
        has_started = true;
        match serde_json::from_str(line) {
            Ok(value) => take(value),
            Err(_) => damaged.push(number),
        }
    }
    Ok(damaged)
}

/// What editors and crashes leave around a line: a byte-order mark, zeros, or DOS's end-of-file mark.
fn is_padding(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{FEFF}' | '\0' | '\x1a')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> (Vec<Value>, Vec<usize>) {
        let mut records = Vec::new();
        let damaged = split(text.as_bytes(), |record| records.push(record["a"].clone())).unwrap();
        (records, damaged)
    }

    #[test]
    fn records_are_found_however_they_were_saved() {
        for text in [
            "{\"a\":1}\n{\"a\":2}",
            "\u{FEFF}{\"a\":1}\r\n\r\n{\"a\":2}\r\n",
            "[{\"a\":1},{\"a\":2}]\n",
            "[\n {\"a\":1},\n {\"a\":2}\n]",
            "{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n",
        ] {
            assert_eq!(read(text), (vec![json!(1), json!(2)], vec![]), "{text}");
        }
    }

    #[test]
    fn a_damaged_line_costs_only_itself() {
        assert_eq!(read("{\"a\":1}\noops\n{\"a\":2}\n{\"a\""), (vec![json!(1), json!(2)], vec![2, 4]));
    }

    #[test]
    fn half_an_emoji_loses_no_record() {
        assert_eq!(read(r#"{"a":"\\ud83d \n\ud83d"}"#), (vec![json!("\\ud83d \n\u{FFFD}")], vec![]));
    }
}
