//! What sdc adds to one tool call of a subagent's, in each real client.
//!
//! The same session runs without sdc and with it. A call's time is the gap between two requests to the
//! scripted model, so it holds all that the host does for a hook. It states no target.
//!
//!     SDC_TEST_CLAUDE=… SDC_TEST_HOSTS=… cargo bench --bench hosts [-- CALLS]

#![allow(dead_code, reason = "it uses part of the tests' harness")]

#[path = "../tests/hosts/clients/mod.rs"]
mod clients;
#[path = "../tests/support/mod.rs"]
mod support;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use clients::{Host, Step};
use support::Sandbox;

const USUAL_CALLS: usize = 40;
const KINDS: [&str; 2] = ["file", "shell"];

fn main() {
    let calls = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(USUAL_CALLS);
    println!("Median of {calls} calls, in milliseconds");
    println!("{:10}{:7}{:>9}{:>9}{:>8}{:>7}", "host", "call", "without", "with", "added", "ratio");
    for host in [Host::Claude, Host::OpenCode, Host::Codex] {
        let without = medians(host, calls, Sdc::Absent);
        let with = medians(host, calls, Sdc::Installed);
        for (at, kind) in KINDS.iter().enumerate() {
            let added = with[at] - without[at];
            let ratio = with[at] / without[at];
            println!("{:10}{kind:7}{:9.1}{:9.1}{added:8.1}{ratio:7.2}", host.key(), without[at], with[at]);
        }
    }
}

#[derive(PartialEq)]
enum Sdc {
    Absent,
    Installed,
}

/// The median time of a call of each of the `KINDS`.
fn medians(host: Host, calls: usize, sdc: Sdc) -> [f64; 2] {
    let sandbox = Sandbox::with_fixture();
    host.configure(&sandbox);
    if sdc == Sdc::Installed {
        host.install(&sandbox);
    }
    let paths: Vec<_> = (0..=calls).map(|number| format!("src/auth/file{number}")).collect();
    let lines: Vec<_> = (1..=calls).map(|number| format!("echo > src/auth/line{number}")).collect();
    let steps = paths.iter().map(|path| Step::Write(path)).chain(lines.iter().map(|line| Step::Shell(line)));
    let scripts =
        [("main", vec![Step::Delegate(&[("child", "write = 'src/auth'")])]), ("child", steps.collect())];

    // The time of the first request after each call, by the file that the call made.
    let made: Vec<_> =
        paths.iter().cloned().chain(lines.iter().map(|line| line.replace("echo > ", ""))).collect();
    let made: Vec<_> = made.iter().map(|path| sandbox.path(path)).collect();
    let times = Arc::new(Mutex::new(Vec::new()));
    let recorded = Arc::clone(&times);
    let played = host.play(&sandbox, &scripts, move || {
        let mut times = recorded.lock().unwrap();
        if made.get(times.len()).is_some_and(|path| path.exists()) {
            times.push(Instant::now());
        }
    });
    let times = times.lock().unwrap();
    assert_eq!(times.len(), 2 * calls + 1, "not every call ran: {:?}", played.ran);
    assert_eq!(played.seen("main").all().contains("sdc receipt"), sdc == Sdc::Installed);

    let gaps: Vec<_> = times.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64() * 1000.0).collect();
    [&gaps[..calls], &gaps[calls..]].map(|gaps| {
        let mut gaps = gaps.to_vec();
        gaps.sort_by(f64::total_cmp);
        gaps[gaps.len() / 2]
    })
}
