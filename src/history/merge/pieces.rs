//! A version of a file as a row of pieces, so that lines, the mode and the last newline all merge alike.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, bail};

const FILE_TYPE: u32 = 0o170_000;
const LINK: u32 = 0o120_000;

/// A file at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Version {
    Absent,
    File {
        /// Its type and permissions, as `st_mode`.
        mode: u32,
        content: Content,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    /// What the file holds, or where the link points.
    Bytes(Rc<[u8]>),
    /// Content that is not to be had.
    Missing {
        /// What tells it from other missing content.
        name: String,
        reason: String,
    },
}

impl Content {
    pub fn bytes(&self) -> Result<&[u8]> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::Missing { reason, .. } => bail!("{reason}"),
        }
    }
}

impl Version {
    pub fn file(mode: u32, bytes: impl Into<Rc<[u8]>>) -> Self {
        Self::File { mode, content: Content::Bytes(bytes.into()) }
    }

    pub fn is_link(&self) -> bool {
        matches!(self, Self::File { mode, .. } if mode & FILE_TYPE == LINK)
    }

    pub fn why_missing(&self) -> Option<&str> {
        match self {
            Self::File { content: Content::Missing { reason, .. }, .. } => Some(reason),
            _ => None,
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::File { content: Content::Bytes(bytes), .. } => Some(bytes),
            _ => None,
        }
    }
}

/// A text file is `Mode, Start, Line…, End`. Any other file is `Mode, Whole`, and no file is no piece.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Piece {
    Mode(u32),
    /// With `End`, it puts every line inside the change that made the file.
    Start(Encoding),
    /// A line without its `\n`. A `\r` before that is part of the line.
    Line(Rc<[u8]>),
    End {
        newline: bool,
    },
    Whole(Content),
}

/// How a text is cut into lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Encoding {
    /// What stands before the first line.
    mark: &'static [u8],
    /// One character, whose length is that of every unit in the text.
    newline: &'static [u8],
}

impl Encoding {
    const BYTES: Self = Self { mark: b"", newline: b"\n" };
    const UTF_16: [Self; 2] =
        [Self { mark: b"\xFF\xFE", newline: b"\n\0" }, Self { mark: b"\xFE\xFF", newline: b"\0\n" }];

    /// None for a binary file.
    fn of(bytes: &[u8]) -> Option<Self> {
        let is_wide_text = || bytes.len().is_multiple_of(2) && !bytes.chunks(2).any(|unit| unit == [0, 0]);
        match Self::UTF_16.into_iter().find(|wide| bytes.starts_with(wide.mark)) {
            Some(wide) if is_wide_text() => Some(wide),
            _ if bytes.contains(&0) => None,
            _ => Some(Self::BYTES),
        }
    }

    /// The lines that end in a newline, without it, and what follows the last of them.
    fn lines(self, bytes: &[u8]) -> (Vec<&[u8]>, &[u8]) {
        let unit = self.newline.len();
        let mut lines = Vec::new();
        let mut start = self.mark.len();
        for end in memchr::memmem::find_iter(bytes, self.newline).filter(|end| end.is_multiple_of(unit)) {
            lines.push(&bytes[start..end]);
            start = end + unit;
        }
        (lines, &bytes[start..])
    }
}

/// Equal pieces have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PieceId(pub(super) usize);

/// Every piece that has been seen, once.
#[derive(Clone, Default)]
pub struct Pieces {
    all: Vec<Piece>,
    ids: HashMap<Piece, PieceId>,
}

impl Pieces {
    pub fn split(&mut self, version: &Version) -> Vec<PieceId> {
        let Version::File { mode, content } = version else { return Vec::new() };
        let mut row = vec![self.id(Piece::Mode(*mode))];
        let text = if version.is_link() { None } else { version.bytes() };
        let Some((text, encoding)) = text.and_then(|text| Some((text, Encoding::of(text)?))) else {
            row.push(self.id(Piece::Whole(content.clone())));
            return row;
        };
        row.push(self.id(Piece::Start(encoding)));
        let (mut lines, unended) = encoding.lines(text);
        if !unended.is_empty() {
            lines.push(unended);
        }
        for line in lines {
            row.push(self.id(Piece::Line(line.into())));
        }
        row.push(self.id(Piece::End { newline: unended.is_empty() }));
        row
    }

    /// The version that a row stands for, if it has the shape of one.
    pub fn join(&self, row: &[PieceId]) -> Option<Version> {
        let row: Vec<&Piece> = row.iter().map(|id| &self.all[id.0]).collect();
        match row.as_slice() {
            [] => Some(Version::Absent),
            [Piece::Mode(mode), Piece::Whole(content)] => {
                Some(Version::File { mode: *mode, content: content.clone() })
            }
            [Piece::Mode(mode), Piece::Start(encoding), lines @ .., Piece::End { newline }] => {
                let mut text = encoding.mark.to_vec();
                for piece in lines {
                    let Piece::Line(line) = piece else { return None };
                    text.extend_from_slice(line);
                    text.extend_from_slice(encoding.newline);
                }
                if !newline && !lines.is_empty() {
                    text.truncate(text.len() - encoding.newline.len());
                }
                Some(Version::file(*mode, text))
            }
            _ => None,
        }
    }

    pub fn is_blank(&self, id: PieceId) -> bool {
        matches!(&self.all[id.0], Piece::Line(line) if line.trim_ascii().is_empty())
    }

    /// How far a line that is not blank is indented.
    pub fn indent(&self, id: PieceId) -> Option<usize> {
        let Piece::Line(line) = &self.all[id.0] else { return None };
        line.iter().position(|byte| !byte.is_ascii_whitespace())
    }

    fn id(&mut self, piece: Piece) -> PieceId {
        let next = PieceId(self.all.len());
        let id = *self.ids.entry(piece.clone()).or_insert(next);
        if id == next {
            self.all.push(piece);
        }
        id
    }
}
