//! Commands that read agent definitions.

mod check;
mod explain;
mod init;
mod list;
mod scope;

super::commands!(Init in init, Check in check, List in list, Explain in explain);
