//! `sdc comply`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use serde_json::json;

use crate::cli::{Outcome, complain, print_json, status, stdout};
use crate::comply::report::{self, Report, Run};
use crate::comply::{BATCH, Client, Grader, Kind, Spec, Stage, Target, generate, hide};
use crate::files::save;
use crate::hosts::claude::transcript::Transcript;
use crate::text::{count, mask_secrets, plain, plain_lines};

const EXAMPLES: &str = "\
Examples:
  sdc comply .claude/rules/tdd.md --dry-run             Write a spec to read and edit
  sdc comply .claude/rules/tdd.md --spec tdd.spec.toml  Run it
  sdc comply SKILL.md --runs 3 --baseline --output report.html
  sdc comply tdd.md --spec tdd.spec.toml --trace session.jsonl

Exit status 1: an incomplete run, a score under --min-score, or a file too vague to score.";

/// Measure whether an agent follows a skill, rule or agent file. It runs real agents, which costs money
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The Markdown file to test
    file: PathBuf,
    /// What the file is, if its place and fields do not say
    #[arg(long, value_enum)]
    kind: Option<Kind>,
    /// Stop after the spec and the prompts, and save them for --spec
    #[arg(long, conflicts_with = "trace")]
    dry_run: bool,
    /// Use this saved spec
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Grade this recorded session or stream, and run no agent
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "runs"])]
    trace: Option<PathBuf>,
    /// The agent's model
    #[arg(long)]
    model: Option<String>,
    /// The model that writes the spec and the prompts
    #[arg(long, value_name = "MODEL")]
    gen_model: Option<String>,
    /// The model that labels calls
    #[arg(long, value_name = "MODEL")]
    label_model: Option<String>,
    /// Runs of each prompt
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..))]
    runs: u8,
    /// Runs at once
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u8).range(1..))]
    jobs: u8,
    /// Also run the plain prompt without the file
    #[arg(long)]
    baseline: bool,
    /// Exit 1 if any prompt's mean score is lower: 0 to 1, or a percentage such as 80%
    #[arg(long, value_name = "X", value_parser = share)]
    min_score: Option<f64>,
    /// Stop spending at this many dollars in all
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_budget_usd: Option<f64>,
    /// End a run or a model call after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u64).range(1..))]
    timeout: u64,
    /// The Claude Code program
    #[arg(long, value_name = "PATH", default_value = "claude")]
    claude: PathBuf,
    /// Where the report goes (.md, .html or .json), or with --dry-run the spec
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also print the report as JSON
    #[arg(long)]
    json: bool,
}

fn share(text: &str) -> Result<f64, String> {
    let number = text
        .strip_suffix('%')
        .map_or_else(|| text.parse(), |percent| percent.parse().map(|percent: f64| percent / 100.0));
    number.ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("write it as 0.8 or 80%".into())
}

fn dollars(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|usd: &f64| *usd > 0.0 && usd.is_finite())
        .ok_or("it must be a number above 0".into())
}

impl Args {
    pub fn run(self) -> Outcome {
        let target = Target::read(&self.file, self.kind)?;
        let saved =
            self.spec.as_deref().map(|path| Spec::read(path, &target, self.trace.is_none())).transpose()?;
        let (trace, output) =
            (self.trace.as_deref().map(Transcript::read).transpose()?, self.output_file(&target)?);
        if let Some(spec) = saved.as_ref().filter(|spec| self.dry_run || spec.is_vague()) {
            return self.show(spec, &target, self.output.as_deref());
        }
        let client = Client::new(&self.claude, Duration::from_secs(self.timeout), self.max_budget_usd)?;
        self.announce(saved.is_none(), trace.as_ref());
        let model = self.gen_model.as_deref();
        let mut spec = saved
            .map_or_else(|| generate::rules(&client, model, &target).context("cannot make a spec"), Ok)?;
        if self.spec.is_none() && trace.is_none() && !spec.is_vague() {
            spec = generate::scenario(&client, model, &target, &spec).context("cannot make the prompts")?;
        }
        if self.dry_run || spec.is_vague() {
            return self.show(&spec, &target, Some(&output));
        }
        if spec.live_systems && self.spec.is_none() && trace.is_none() {
            complain(
                "sdc: this file is about live systems, messages or money, so no agent was run. Read the spec, then run it with --spec.",
            );
            return self
                .show(&spec, &target, Some(&unused_name(&target, "spec.toml")))
                .map(|_| status(false));
        }

        let (grader, kernel) = (
            Grader { client: &client, spec: &spec, model: self.label_model.as_deref() },
            crate::kernel::layers().seccomp.is_ok(),
        );
        let runs = match trace {
            Some(trace) => vec![grader.assess("trace", 1, trace.prompts.join("\n\n"), Ok(trace))],
            None => {
                let share = 0.75 / self.run_count() as f64;
                self.run_agents(
                    &grader,
                    &Stage {
                        client: &client,
                        target: &target,
                        spec: &spec,
                        model: self.model.as_deref(),
                        share,
                        kernel,
                    },
                )
            }
        };
        let named = |model: &Option<String>| model.clone().unwrap_or("the client's default".into());
        let held_by = self.trace.is_none().then_some(if kernel {
            "sdc's hook and the kernel layer"
        } else {
            "sdc's hook"
        });
        let settings = json!({
            "agent_model": runs.iter().find_map(|run| run.model.clone()).or(self.model.clone()), "generator_model": self.spec.is_none().then(|| named(&self.gen_model)),
            "label_model": named(&self.label_model), "runs_per_prompt": self.runs, "held_by": held_by, "timeout_seconds": self.timeout,
            "min_score": self.min_score, "max_budget_usd": self.max_budget_usd, "cost_usd": client.spent(),
        });
        let report = Report::new(self.file.to_string_lossy().into(), target.kind, spec, settings, runs);
        let mut json = serde_json::to_value(&report)?;
        hide(&mut json, &client.secrets());
        let saved = save(
            &output,
            report::render(&json, &output.extension().unwrap_or_default().to_string_lossy().to_lowercase())?
                .as_bytes(),
        );
        // What was paid for is not lost with a file that cannot be written.
        if self.json || saved.is_err() {
            print_json(&json)?;
        } else {
            writeln!(
                stdout(),
                "{}\nReport: {}",
                plain(json["finding"].as_str().unwrap_or_default()),
                plain(&output.to_string_lossy())
            )?;
        }
        saved.map(|()| status(report.passes(self.min_score)))
    }

    fn output_file(&self, target: &Target) -> Result<PathBuf> {
        let Some(path) = &self.output else {
            return Ok(unused_name(target, if self.dry_run { "spec.toml" } else { "report.md" }));
        };
        let inputs = [Some(&self.file), self.spec.as_ref(), self.trace.as_ref()].into_iter().flatten();
        let is_input = inputs
            .filter_map(|input| input.canonicalize().ok())
            .any(|input| path.canonicalize().is_ok_and(|own| own == input));
        ensure!(
            !is_input && !path.is_dir(),
            "--output {} is a folder, or one of the files that are read",
            path.display()
        );
        Ok(path.clone())
    }

    fn run_count(&self) -> usize {
        usize::from(self.runs) * (3 + usize::from(self.baseline))
    }

    fn announce(&self, generates: bool, trace: Option<&Transcript>) {
        let writing = if generates { 2 - usize::from(trace.is_some()) } else { 0 };
        let (runs, labelling) = match trace {
            _ if self.dry_run => (0, 0),
            Some(trace) => (0, trace.calls.len().div_ceil(BATCH)),
            None => (self.run_count(), self.run_count()),
        };
        complain(format_args!(
            "sdc: this makes {}: {writing} to write the spec and prompts, {} and {labelling} to label. A retry or a long run adds more.",
            count(writing + runs + labelling, "model call"),
            count(runs, "whole agent run"),
        ));
        if runs > 0 {
            complain(
                "sdc: the agent is held to its folder, but can reach the network. A file about live systems, messages or money needs --dry-run first.",
            );
        }
    }

    fn run_agents(&self, grader: &Grader, stage: &Stage) -> Vec<Run> {
        let mut prompts = stage.spec.all_prompts(stage.target).to_vec();
        prompts.extend(self.baseline.then(|| ("baseline", stage.spec.prompts.task.clone())));
        let bar = indicatif::ProgressBar::new(self.run_count() as u64);
        bar.tick();
        let runs = grader.run_all(stage, &prompts, self.runs.into(), self.jobs.into(), &|run| {
            bar.inc(1);
            let ending = run.incomplete.as_ref().map_or_else(
                || count(run.calls.len(), "call"),
                |cause| format!("incomplete: {}", mask_secrets(cause)),
            );
            let line =
                format!("[{}/{}] {} {}: {ending}", bar.position(), self.run_count(), run.prompt, run.number);
            bar.suspend(|| complain(line));
        });
        bar.finish_and_clear();
        runs
    }

    /// Prints a spec and its prompts in full, and saves it if there is a `file`.
    fn show(&self, spec: &Spec, target: &Target, file: Option<&Path>) -> Outcome {
        if spec.is_vague() {
            complain(format_args!(
                "sdc: {} is too vague to score: it has no clear step that a tool call could show.",
                self.file.display()
            ));
            return Ok(status(false));
        }
        file.iter().try_for_each(|file| save(file, spec.to_toml()?.as_bytes()))?;
        let (prompts, mut out) = (spec.all_prompts(target), stdout());
        if self.json {
            let prompts: serde_json::Map<_, _> =
                prompts.into_iter().map(|(name, text)| (name.into(), text.into())).collect();
            let mut json =
                json!({"spec": spec, "prompts": prompts, "saved": file.map(Path::to_string_lossy)});
            hide(&mut json, &[]);
            return print_json(&json).map(|()| status(true));
        }
        writeln!(out, "{}", plain_lines(&mask_secrets(&spec.to_toml()?)))?;
        prompts.iter().try_for_each(|(name, text)| {
            writeln!(out, "--- {name} prompt\n{}\n", plain_lines(&mask_secrets(text)))
        })?;
        file.iter().try_for_each(|file| {
            writeln!(
                out,
                "Saved {0}. To run it: sdc comply {1} --spec {0}",
                plain(&file.to_string_lossy()),
                plain(&self.file.to_string_lossy())
            )
        })?;
        Ok(status(true))
    }
}

/// A name in the current folder that no earlier spec or report has.
fn unused_name(target: &Target, ending: &str) -> PathBuf {
    let stem = crate::files::name(&target.name);
    let names = (1..).map(|number| {
        PathBuf::from(if number == 1 {
            format!("{stem}.{ending}")
        } else {
            format!("{stem}-{number}.{ending}")
        })
    });
    names.into_iter().find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}
