//! Agent and skill files, read as the client reads them.

pub mod facts;
mod frontmatter;
mod tools;
mod yaml;

pub use frontmatter::{Document, Fault};
pub use tools::{Entry, Tools};
