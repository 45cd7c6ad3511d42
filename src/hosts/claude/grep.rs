//! Takes the files that may not be read out of the Grep tool's result.

use serde_json::{Map, Value};

use crate::engine::Readable;
use crate::limits::PATH_BYTES;

/// Places in one line that are tried as the end of its file's name.
const NAME_ENDS: usize = 32;

/// Returns how many names and lines were taken out.
pub fn filter(result: &mut Value, readable: &mut Readable) -> usize {
    let Value::Object(result) = result else { return 0 };
    let dropped = filter_names(result, readable) + filter_lines(result, readable);
    if dropped > 0 {
        // The totals would tell how much was found in those files.
        result.retain(|member, _| !member.starts_with("total"));
    }
    dropped
}

fn filter_names(result: &mut Map<String, Value>, readable: &mut Readable) -> usize {
    let Some(Value::Array(names)) = result.get_mut("filenames") else { return 0 };
    let found = names.len();
    names.retain(|name| name.as_str().is_none_or(|name| readable.named(name)));
    let left = names.len();
    if left < found {
        result.insert("numFiles".into(), left.into());
    }
    found - left
}

fn filter_lines(result: &mut Map<String, Value>, readable: &mut Readable) -> usize {
    let Some(Value::String(content)) = result.get("content") else { return 0 };
    let (kept, dropped): (Vec<_>, Vec<_>) = content.split('\n').partition(|line| may_show(line, readable));
    let dropped = dropped.len();
    if dropped == 0 {
        return 0;
    }
    let lines = kept.len();
    let matches: u64 = kept.iter().filter_map(|line| line.rsplit(':').next()?.parse::<u64>().ok()).sum();
    let content = kept.join("\n");
    result.insert("content".into(), content.into());
    if result.get("mode").is_some_and(|mode| mode == "count") {
        result.insert("numMatches".into(), matches.into());
        result.insert("numFiles".into(), lines.into());
    } else {
        result.insert("numLines".into(), lines.into());
    }
    dropped
}

/// A line starts with its file and `:`, or `-` for context, and both can be in a name. So every file
/// that it could be from must be readable.
fn may_show(line: &str, readable: &mut Readable) -> bool {
    let ends = line.match_indices([':', '-']).map(|(at, _)| at).take_while(|at| *at < PATH_BYTES);
    let files: Vec<bool> = ends.take(NAME_ENDS).filter_map(|end| readable.existing(&line[..end])).collect();
    if files.is_empty() {
        return line.split_once(':').is_none_or(|(name, _)| readable.named(name));
    }
    files.iter().all(|may_read| *may_read)
}
