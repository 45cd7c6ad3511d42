//! Measures whether an agent follows one Markdown file, by running it and grading its tool calls.

mod client;
pub mod generate;
mod grade;
mod grader;
mod label;
mod loading;
pub mod report;
mod run;
mod secrets;
mod spec;
mod stage;
mod target;

pub use client::Client;
pub use grader::Grader;
pub use label::BATCH;
pub use run::{Prompt, Run, Trial};
pub use secrets::Secrets;
pub use spec::Spec;
pub use stage::Stage;
pub use target::{Kind, Target};
