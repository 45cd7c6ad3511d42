//! That there is one engine: every way in gives the same answer, and earlier releases' state goes on in it.

#[path = "../support/mod.rs"]
mod support;

mod agreement;
mod layers;
mod layout;
mod live;
mod offline;
mod released;
mod suggest;
mod transcript;
