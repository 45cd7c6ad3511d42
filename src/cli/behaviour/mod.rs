//! The command that measures behaviour.

mod comply;

super::commands!(Comply in comply);
