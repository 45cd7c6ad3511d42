//! Reports made from the log and the observed changes.

pub mod page;
