//! Prints and saves the spec and the report.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Map, json};

use super::Args;
use crate::cli::{Outcome, complain, print_json, status, stdout};
use crate::comply::report::{self, Report, Thresholds};
use crate::comply::{Secrets, Spec, Target};
use crate::files::{self, save};
use crate::text::{mask_secrets, plain, plain_lines, shell_word};

pub const SPEC_ENDING: &str = "spec.toml";
const REPORT_ENDING: &str = "report.md";

impl Args {
    pub(super) fn output_file(&self, target: &Target) -> Result<PathBuf> {
        let Some(path) = &self.output else {
            return Ok(unused_name(target, if self.dry_run { SPEC_ENDING } else { REPORT_ENDING }));
        };
        let mut inputs = [Some(&self.file), self.spec.as_ref(), self.trace.as_ref()].into_iter().flatten();
        let is_input = match path.canonicalize() {
            Ok(real) => inputs.any(|input| input.canonicalize().is_ok_and(|input| input == real)),
            Err(_) => false,
        };
        ensure!(
            !is_input && !path.is_dir(),
            "--output {} is a folder, or one of the files that are read",
            path.display()
        );
        Ok(path.clone())
    }

    /// Prints a spec and its prompts in full, and saves it if there is a `file`.
    pub(super) fn show_spec(&self, spec: &Spec, target: &Target, file: Option<&Path>) -> Outcome {
        let tested = self.file.to_string_lossy();
        if spec.is_vague() {
            complain(format_args!(
                "sdc: {tested} is too vague to score: it has no clear step that a tool call could show."
            ));
            return Ok(status(false));
        }
        let toml = spec.to_toml()?;
        if let Some(file) = file {
            save(file, toml.as_bytes())?;
        }
        let saved = file.map(Path::to_string_lossy);
        let trials = spec.trials(target);
        if self.json {
            let prompts: Map<_, _> =
                trials.into_iter().map(|trial| (trial.prompt.to_string(), trial.text.into())).collect();
            let mut json = json!({"spec": spec, "prompts": prompts, "saved": saved});
            Secrets::default().hide(&mut json);
            print_json(&json)?;
            return Ok(status(true));
        }
        let mut out = stdout();
        writeln!(out, "{}", plain_lines(&mask_secrets(&toml)))?;
        for trial in trials {
            writeln!(out, "--- {} prompt\n{}\n", trial.prompt, plain_lines(&mask_secrets(&trial.text)))?;
        }
        if let Some(saved) = saved {
            let command = format!("sdc comply {} --spec {}", shell_word(&tested), shell_word(&saved));
            writeln!(out, "Saved {}. To run it: {command}", plain(&saved))?;
        }
        Ok(status(true))
    }

    /// Saves the report, prints its finding, and says why if the test does not pass.
    pub(super) fn deliver(&self, report: &Report, secrets: &Secrets, file: &Path) -> Outcome {
        let mut json = serde_json::to_value(report)?;
        secrets.hide(&mut json);
        let saved = save(file, report::render(&json, file)?.as_bytes());
        // What was paid for is not lost with a file that cannot be written.
        if self.json || saved.is_err() {
            print_json(&json)?;
        } else {
            let finding = json["finding"].as_str().unwrap_or_default();
            writeln!(stdout(), "{}\nReport: {}", plain(finding), plain(&file.to_string_lossy()))?;
        }
        saved?;
        let shortfalls =
            report.shortfalls(Thresholds { min_score: self.min_score, max_violations: self.max_violations });
        for shortfall in &shortfalls {
            complain(format_args!("sdc: {shortfall}"));
        }
        Ok(status(shortfalls.is_empty()))
    }
}

/// A name in the current folder that no earlier spec or report has.
pub fn unused_name(target: &Target, ending: &str) -> PathBuf {
    let stem = files::name(&target.name);
    let mut name = PathBuf::from(format!("{stem}.{ending}"));
    let mut number = 1;
    while name.symlink_metadata().is_ok() {
        number += 1;
        name = format!("{stem}-{number}.{ending}").into();
    }
    name
}
