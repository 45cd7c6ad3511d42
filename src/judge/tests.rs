//! Table and property tests of the judge.
