//! Reads text files as people and Windows save them.

use std::fs::File;
use std::io::{Error, ErrorKind, Read, Result};
use std::path::Path;

/// Reads a text file of at most `limit` bytes. The error does not name the path.
pub fn read_file(path: &Path, limit: usize) -> Result<String> {
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(Error::new(ErrorKind::FileTooLarge, format!("larger than the limit of {limit} bytes")));
    }
    decode(bytes)
}

/// Decodes UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, and drops the mark.
///
/// Without a mark, the wide encodings are known by the zero bytes of an ASCII first character.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let mut text = match bytes.as_slice() {
        [0xFF, 0xFE, 0, 0, ..] | [1..=127, 0, 0, 0, ..] => utf32(&bytes, u32::from_le_bytes)?,
        [0, 0, 0xFE, 0xFF, ..] | [0, 0, 0, 1..=127, ..] => utf32(&bytes, u32::from_be_bytes)?,
        [0xFF, 0xFE, ..] | [1..=127, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=127, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
            let line = 1 + valid.filter(|byte| **byte == b'\n').count();
            invalid(format!("line {line} is not UTF-8; save the file as UTF-8"))
        })?,
    };
    text.drain(..text.len() - text.trim_start_matches('\u{FEFF}').len());
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (units, rest) = bytes.as_chunks();
    let text =
        char::decode_utf16(units.iter().copied().map(unit)).map(|next| next.ok()).collect::<Option<String>>();
    text.filter(|_| rest.is_empty()).ok_or_else(|| invalid("broken UTF-16; save the file as UTF-8".into()))
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Result<String> {
    let (units, rest) = bytes.as_chunks();
    let text = units.iter().copied().map(unit).map(char::from_u32).collect::<Option<String>>();
    text.filter(|_| rest.is_empty()).ok_or_else(|| invalid("broken UTF-32; save the file as UTF-8".into()))
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidData, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unicode_encoding_gives_the_same_text() {
        for text in ["a = \"é😀\"", "\u{FEFF}a = \"é😀\""] {
            let saved: [Vec<u8>; 5] = [
                text.into(),
                text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
                text.chars().flat_map(|c| u32::from(c).to_be_bytes()).collect(),
            ];
            for bytes in saved {
                assert_eq!(decode(bytes).unwrap(), "a = \"é😀\"");
            }
        }
    }

    #[test]
    fn a_legacy_encoding_is_refused_with_its_line() {
        assert!(decode(b"a\ncaf\xE9".to_vec()).unwrap_err().to_string().starts_with("line 2 is not UTF-8"));
    }
}
