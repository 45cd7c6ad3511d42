//! Asks `sdc try` about commands, in the fixture's repository.

use std::ops::Range;

use serde_json::Value;

use crate::support::hook::FIXTURE_TERMS;
use crate::support::{SDC, Sandbox, run};

pub struct Trial {
    pub sandbox: Sandbox,
    /// The user's shell.
    pub shell: &'static str,
}

impl Trial {
    /// Under bash and the fixture's terms.
    pub fn new() -> Self {
        Self { sandbox: Sandbox::with_fixture(), shell: "bash" }.terms(FIXTURE_TERMS)
    }

    pub fn shell(self, shell: &'static str) -> Self {
        Self { shell, ..self }
    }

    pub fn terms(self, terms: &str) -> Self {
        self.sandbox.write(self.sandbox.root.join("terms.toml"), terms);
        self
    }

    /// Runs a script in the repository first.
    pub fn after(self, script: &str) -> Self {
        self.sandbox.sh(script);
        self
    }

    pub fn verdict(&self, command: &str) -> Verdict {
        self.verdict_under("terms.toml", command)
    }

    /// The verdict under the terms in another file of the sandbox's root.
    pub fn verdict_under(&self, file: &str, command: &str) -> Verdict {
        let mut sdc = self.sandbox.command(SDC);
        sdc.env("SHELL", format!("/bin/{}", self.shell));
        sdc.args(["try", "--json", "--terms"]).arg(self.sandbox.root.join(file));
        Verdict(run(sdc.args(["--", "worker", "Bash", command]), "").json())
    }

    /// Checks each line of `table`, in which `⏎` is a newline, and reports all that fail.
    #[track_caller]
    pub fn check(&self, table: &str, is_right: impl Fn(&Verdict) -> bool) -> &Self {
        let mut wrong = Vec::new();
        for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let verdict = self.verdict(&line.replace('⏎', "\n"));
            if !is_right(&verdict) {
                wrong.push(format!("{line}\n    {verdict}"));
            }
        }
        assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
        self
    }

    #[track_caller]
    pub fn knows(&self, table: &str) -> &Self {
        self.check(table, |verdict| verdict.is_allowed() && verdict.is_known())
    }

    /// Each command is allowed, as one with an unknown effect.
    #[track_caller]
    pub fn watches(&self, table: &str) -> &Self {
        self.check(table, |verdict| verdict.is_allowed() && !verdict.is_known())
    }

    #[track_caller]
    pub fn denies(&self, code: &str, table: &str) -> &Self {
        self.check(table, |verdict| verdict.0["code"] == code)
    }

    /// Keeps a copy of the project, for [`Self::restore`].
    pub fn keep(&self) {
        self.sandbox.sh("rm -f .git/hooks/*.sample; cp -a . ../kept");
    }

    pub fn restore(&self) {
        self.sandbox.sh("find . -mindepth 1 -maxdepth 1 -exec rm -rf {} +; cp -a ../kept/. .");
    }
}

/// What `sdc try --json` printed.
pub struct Verdict(pub Value);

impl Verdict {
    pub fn is_allowed(&self) -> bool {
        self.0["allowed"] == true
    }

    fn effects(&self) -> &[Value] {
        self.0["effects"].as_array().unwrap()
    }

    pub fn is_known(&self) -> bool {
        self.effects().iter().all(|effect| effect.get("unknown").is_none())
    }

    /// Whether it lists this path under the kind of effect: `read` or `write`.
    pub fn foresees(&self, kind: &str, path: &str) -> bool {
        self.effects().iter().any(|effect| effect[kind] == path)
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {} {}", self.0["code"], self.0["detail"], self.0["effects"])
    }
}

/// The seeds of a seeded test: `SDC_TEST_ROUNDS` of them, or `usual`, from `SDC_TEST_SEED` on.
pub fn seeds(usual: u64) -> Range<u64> {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = number("SDC_TEST_SEED", 0);
    first..first + number("SDC_TEST_ROUNDS", usual)
}

pub const WRITE: &str = "OUT_OF_SCOPE_WRITE";
pub const READ: &str = "FORBID_ARG";
