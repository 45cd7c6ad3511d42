//! Reports made from the log and the observed changes.

mod audit;
mod html;
pub mod live;
pub mod otlp;
pub mod page;
pub mod patch;
pub mod status;
mod terminal;

pub use audit::{Audit, Selection, SessionReport, Unclaimed, fidelity};
