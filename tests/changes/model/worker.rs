//! A real script that changes a file when it is told to, so that a test decides the order of all writes.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process_group};

/// It writes in place or, as `sed -i` does, by way of a new file.
pub const SCRIPT: &str = r#"echo ready
while read -r how from to; do
    if [ "$how" = in-place ]; then cat "$from" > "$to"; else cp "$from" "$to.new" && mv "$to.new" "$to"; fi
    echo done
done
"#;

pub struct Worker {
    process: Child,
    answers: BufReader<ChildStdout>,
    pub started: Instant,
}

impl Worker {
    /// Starts `command`, which runs [`SCRIPT`], and waits until it does.
    pub fn start(command: &mut Command) -> Self {
        let started = Instant::now();
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut worker = Self { process, answers, started };
        worker.expect("ready\n");
        worker
    }

    pub fn copy(&mut self, how: &str, from: &Path, to: &str) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{how} {} {to}", from.display()).unwrap();
        self.expect("done\n");
    }

    pub fn finish(mut self) {
        assert!(self.process.wait().unwrap().success());
    }

    pub fn kill(mut self) {
        kill_process_group(Pid::from_child(&self.process), Signal::KILL).unwrap();
        self.process.wait().unwrap();
    }

    fn expect(&mut self, wanted: &str) {
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        assert_eq!(answer, wanted);
    }
}
