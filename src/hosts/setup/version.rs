//! Versions of sdc and of its hosts, and asking a program for its own.

use std::fmt;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

/// How long a program has to say its version.
const PATIENCE: Duration = Duration::from_secs(20);

/// Major, minor and patch. A pre-release counts as its release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// The version of the running sdc.
    pub fn own() -> Self {
        Self::first_in(env!("CARGO_PKG_VERSION")).unwrap_or(Self(0, 0, 0))
    }

    /// The first word of `text` that is a version.
    pub fn first_in(text: &str) -> Option<Self> {
        text.split_whitespace().find_map(|word| {
            let mut numbers = word.split(['.', '-', '+']).map(str::parse::<u32>);
            Some(Self(numbers.next()?.ok()?, numbers.next()?.ok()?, numbers.next()?.ok()?))
        })
    }

    /// The version on the first line of `program --version` that holds `name`. A wrapper script may
    /// print other lines.
    pub fn ask(program: &Path, name: &str) -> Result<Self> {
        let asked = format!("`{} --version`", program.display());
        // A file, not a pipe, which a process that it leaves behind would hold open.
        let mut output = tempfile::tempfile().context("cannot make a temporary file")?;
        let mut command = Command::new(program);
        command.arg("--version").stdin(Stdio::null()).stdout(output.try_clone()?).stderr(Stdio::null());
        let mut child = command.spawn().with_context(|| format!("cannot run {asked}"))?;

        let deadline = Instant::now() + PATIENCE;
        while child.try_wait()?.is_none() {
            if Instant::now() > deadline {
                child.kill()?;
                bail!("{asked} gave no answer in {PATIENCE:?}");
            }
            std::thread::sleep(Duration::from_millis(5));
        }

        let mut text = String::new();
        output.rewind()?;
        output.read_to_string(&mut text).with_context(|| format!("cannot read the output of {asked}"))?;
        let mut lines = text.lines().filter(|line| line.contains(name));
        lines.find_map(Self::first_in).with_context(|| format!("{asked} gave no version of {name}"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.0, self.1, self.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_and_compared_as_numbers() {
        assert_eq!(Version::first_in("2.1.250 (Claude Code)"), Some(Version(2, 1, 250)));
        assert_eq!(Version::first_in("sdc 0.3.0-rc.1"), Some(Version(0, 3, 0)));
        assert_eq!(Version::first_in("version 2.1"), None);
        assert!(Version(2, 1, 99) < Version(2, 1, 250));
        assert!(Version(2, 2, 0) > Version(2, 1, 250));
    }
}
