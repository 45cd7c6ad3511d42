//! What sdc remembers: the chained log, the key, contracts and bindings.

pub mod log;
pub mod store;
