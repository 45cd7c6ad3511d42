//! Agent and skill files, read as the client reads them.

mod document;
pub mod facts;
mod frontmatter;
mod tools;
mod yaml;

pub use document::{Document, Line};
pub use frontmatter::Fault;
pub use tools::{Entry, Origin, Role, Tools};
