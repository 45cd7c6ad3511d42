//! Reports made from the log and the observed changes.

mod audit;
pub mod live;
pub mod otlp;
pub mod page;
pub mod patch;
pub mod status;

pub use audit::{Audit, Selection, Source, Span, Wanted, fidelity};
