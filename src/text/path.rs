//! Paths in JSON, whatever their bytes: `#[serde(with = "crate::text::path")]`.
//!
//! A byte that is not UTF-8 is written as a NUL and two hex digits. No path holds a NUL, so every
//! path comes back exactly, and an ordinary one is written as it is.

use std::borrow::Cow;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serializer};

pub fn encode(path: &Path) -> Cow<'_, str> {
    if let Some(text) = path.to_str() {
        return text.into();
    }
    let mut text = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\0{byte:02x}")));
    }
    text.into()
}

pub fn decode(text: &str) -> PathBuf {
    let mut pieces = text.split('\0');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let escaped =
            piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let (byte, rest) = escaped.unwrap_or((0, piece));
        bytes.push(byte);
        bytes.extend(rest.as_bytes());
    }
    OsString::from_vec(bytes).into()
}

pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&encode(path))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    Ok(decode(&String::deserialize(deserializer)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back() {
        let path = PathBuf::from(OsString::from_vec(b"caf\xE9/\xFF\xFEab/\xC3\xA9".to_vec()));
        assert_eq!(encode(&path), "caf\0e9/\0ff\0feab/é");
        assert_eq!(decode(&encode(&path)), path);
    }
}
