//! Each page is played from top to bottom, in the repository of tests/cases/fixture.sh.
//!
//! | Block | The test |
//! |---|---|
//! | `toml` | saves it as the policy, which must parse |
//! | `contract` | puts it in an Agent call, which must pass |
//! | `console` | runs each `$` line, and looks for the lines below it, where `…` is any text |
//! | `sh` | runs the demo, and has `sdc` lines end without a usage error |

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::hook::{Session, block};
use crate::support::supervisor::needs_a_supervisor;
use crate::support::{Ran, SDC, Sandbox, run};
use crate::{manual, read, source};

/// Each three-backtick block's label and lines.
fn blocks(page: &str) -> Vec<(&str, Vec<&str>)> {
    let mut lines = page.lines().filter(|line| !line.starts_with("````"));
    std::iter::from_fn(|| {
        let label = lines.find_map(|line| line.strip_prefix("```"))?;
        Some((label, lines.by_ref().take_while(|line| *line != "```").collect()))
    })
    .collect()
}

fn shell(sandbox: &Sandbox, line: &str) -> Ran {
    let line = format!("PATH={}:$PATH; exec 2>&1; {line}", sandbox.home.display());
    run(sandbox.command("bash").args(["-c", &line]), "")
}

fn play(path: &str) -> usize {
    let (sandbox, page) = (Sandbox::with_fixture(), read(path));
    symlink(SDC, sandbox.home.join("sdc")).unwrap();
    symlink(source("examples"), sandbox.path("examples")).unwrap();
    let session = Session::new(&sandbox).with_agent("a3f", "write = 'src/auth'");
    session.write("a3f", "src/auth/util.py", "value = 2\n");
    session.run("a3f", "./scripts/gen.sh").told("outside your contract");

    let mut played = 0;
    for (label, lines) in blocks(&page) {
        match label {
            "toml" => {
                sandbox.policy(&lines.join("\n"));
                sandbox.sdc(&["check", "--check", "policy-invalid"]).ok();
            }
            "contract" if lines[0].starts_with("add_") => {
                let message = json!({"to": "a3f", "message": block(&lines.join("\n"))});
                session.ask("main", "SendMessage", message).told("dc_");
            }
            "contract" => {
                _ = session.launch("main", &format!("b{played}"), &lines.join("\n")).reply.told("bound")
            }
            "console" => {
                for exchange in lines.chunk_by(|_, next| !next.starts_with("$ ")) {
                    let command = exchange[0].strip_prefix("$ ").unwrap();
                    if command.starts_with("sdc run") && !cfg!(target_os = "linux") {
                        continue;
                    }
                    let ran = shell(&sandbox, command);
                    assert!(exchange.len() > 1 || ran.code == 0, "{path}: {command}: {ran:?}");
                    exchange[1..].iter().flat_map(|line| line.split('…')).fold(&*ran.stdout, |rest, part| {
                        let found = rest.split_once(part.trim());
                        found.unwrap_or_else(|| panic!("{path}: {command}: no {part:?} in\n{}", ran.stdout)).1
                    });
                }
            }
            "sh" => {
                for line in lines.iter().map(|line| line.replace("cargo run --locked -- ", "sdc ")) {
                    if line.starts_with("sdc ") {
                        let ran = shell(&sandbox, &line);
                        assert!(ran.code <= 1, "{path}: {line}: {ran:?}");
                    }
                }
            }
            _ => continue,
        }
        played += 1;
    }
    played
}

#[test]
fn what_the_pages_show_is_what_happens() {
    needs_a_supervisor!();
    let played: usize = std::thread::scope(|scope| {
        let pages: Vec<_> = manual().into_iter().map(|path| scope.spawn(move || play(&path))).collect();
        pages.into_iter().map(|page| page.join().unwrap()).sum()
    });
    assert!(played > 30, "only {played} blocks were found");
}

#[test]
fn links_lead_somewhere() {
    for path in manual() {
        let page = read(&path);
        let targets = page.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.starts_with("http")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { source(&path) } else { source(&path).with_file_name(file) };
            assert!(file.exists(), "{path}: {target}");
            let has_heading = || {
                let text = std::fs::read_to_string(&file).unwrap().to_lowercase().replace(['`', ','], "");
                text.lines().any(|line| {
                    line.split_once("# ").is_some_and(|(_, title)| title.replace(' ', "-") == anchor)
                })
            };
            assert!(anchor.is_empty() || has_heading(), "{path}: {target}");
        }
    }
}

#[test]
fn the_demo_denies_reports_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let ran = sandbox.sdc(&["demo", "--html", "demo.html"]).ok();
    let ran =
        ran.says("3 subagents, 2 files changed, 4 denials, 1 breach").says("restored src/billing/pay.py");
    ran.says("Fix the login check\n    -    return True\n    +    return user.is_active\n  commit ")
        .says("Raise the timeout\n    -TIMEOUT = 5\n    +TIMEOUT = 30\n\n");
    assert!(sandbox.read("demo.html").contains("<b>1</b>breach<"));
    assert!(!sandbox.state.exists());
    assert!([&sandbox.home, &sandbox.tmp].iter().all(|folder| folder.read_dir().unwrap().next().is_none()));
}
