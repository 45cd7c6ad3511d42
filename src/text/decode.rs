//! Reads text files as people and Windows save them.

use std::fs::File;
use std::io::{Error, ErrorKind, Read, Result};
use std::path::Path;

/// Reads a text file of at most `limit` bytes. The error does not name the path.
pub fn read_file(path: &Path, limit: usize) -> Result<String> {
    decode(read_bytes(path, limit)?)
}

/// Reads a file as Claude Code does: as UTF-8, whatever it holds. A byte-order mark is dropped.
pub fn read_as_utf8(path: &Path, limit: usize) -> Result<String> {
    let bytes = read_bytes(path, limit)?;
    let (text, _malformed) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
    Ok(text.into_owned())
}

fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(Error::new(ErrorKind::FileTooLarge, format!("larger than the limit of {limit} bytes")));
    }
    Ok(bytes)
}

/// Whether bytes start with the byte-order mark of UTF-8 or UTF-16.
pub fn has_byte_order_mark(bytes: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(bytes).is_some()
}

/// Whether bytes start with the byte-order mark of UTF-16.
pub fn is_utf16(bytes: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8)
}

/// Decodes UTF-8, or UTF-16 that starts with a byte-order mark. The mark is dropped.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    // No text that sdc reads holds a NUL. A file in another encoding does, and must not pass for empty.
    let Some(fault) = text.find(|letter| letter == '\0' || (malformed && letter == '\u{FFFD}')) else {
        return Ok(text.into_owned());
    };
    let line = 1 + text[..fault].matches('\n').count();
    let message = format!("line {line} is not {}; save the file as UTF-8", encoding.name());
    Err(Error::new(ErrorKind::InvalidData, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "a = \"é😀\"";

    #[test]
    fn a_byte_order_mark_says_how_to_read_a_file() {
        let marked = format!("\u{FEFF}{TEXT}");
        let saved: [Vec<u8>; 4] = [
            TEXT.into(),
            marked.clone().into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        for bytes in saved {
            assert_eq!(decode(bytes).unwrap(), TEXT);
        }
    }

    #[test]
    fn any_other_encoding_is_refused_with_its_line() {
        let refusal = |bytes: Vec<u8>| decode(bytes).unwrap_err().to_string();
        assert_eq!(refusal(b"a\ncaf\xE9".to_vec()), "line 2 is not UTF-8; save the file as UTF-8");
        let unmarked = "a = 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(refusal(unmarked), "line 1 is not UTF-8; save the file as UTF-8");
        let utf32 = "\u{FEFF}a".chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect();
        assert_eq!(refusal(utf32), "line 1 is not UTF-16LE; save the file as UTF-8");
    }
}
