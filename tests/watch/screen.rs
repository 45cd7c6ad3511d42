//! `sdc watch` on a terminal.

use serde_json::json;

use crate::support::client::Terminal;
use crate::support::hook::{FIXTURE_TERMS, block};
use crate::support::{SDC, Sandbox};
use crate::{end, hidden_write, session};

fn watch(sandbox: &Sandbox, columns: u16, rows: u16) -> Terminal<'_> {
    Terminal::start(sandbox, sandbox.command(SDC).arg("watch"), columns, rows)
}

/// Waits until one line of the screen has all of `parts`.
#[track_caller]
fn shows_line(terminal: &Terminal, parts: &[&str]) {
    let has_them = |line: &str| parts.iter().all(|part| line.contains(part));
    terminal.until(&format!("a line with {parts:?}"), || terminal.visible(false).lines().any(has_them));
}

#[track_caller]
fn hides(terminal: &Terminal, text: &str) {
    terminal.until(&format!("{text:?} to go"), || !terminal.visible(false).contains(text));
}

#[test]
#[ignore = "needs tmux"]
fn it_follows_two_sessions_at_80_columns() {
    let sandbox = Sandbox::with_fixture();
    let terminal = watch(&sandbox, 80, 24);
    terminal.shows("No session has been recorded");

    let first = session(&sandbox, "one").with_agent("a", &format!("{FIXTURE_TERMS}\nmax_calls = 40"));
    first.write("a", "src/auth/new.py", "the new line\n");
    first.launch("a", "child", "write = []");
    first.bash("child", "pytest -q").passed();
    shows_line(&terminal, &["└ ● task of a", "src/auth/** +1", "Agent", " 1 ", "2/40"]);
    shows_line(&terminal, &["  └ ● task of child", "nothing", "Bash pytest -q"]);
    first.stop("child", "Done.");
    shows_line(&terminal, &["✓ task of child", "done"]);

    let second = session(&sandbox, "two").with_agent("b", "write = 'docs'");
    second.file("b", "Write", "README.md").denied("OUT_OF_SCOPE_WRITE");
    first.run("a", &hidden_write(&sandbox, "src/billing/pay.py"));
    terminal.shows("2 running · 1 denied · 1 breach");
    shows_line(&terminal, &["×", "denied", "task of b", "would change README.md"]);
    shows_line(&terminal, &["!", "breach", "task of a", "src/billing/pay.py"]);

    // Selecting an agent shows its diff, which grows as it works.
    terminal.press(&["n", "n"]);
    shows_line(&terminal, &["src/billing/pay.py", "outside its contract"]);
    terminal.press(&["Enter"]);
    terminal.shows("+the new line").shows("max_calls = 40").shows("+more");
    first.write("a", "src/auth/new.py", "a later line\n");
    terminal.shows("+a later line");
    sandbox.sdc(&["revert", "a", "--out-of-scope"]).ok();
    hides(&terminal, "+more");

    terminal.press(&["Enter", "r"]);
    end(&second);
    hides(&terminal, "session two");
    hides(&terminal, "task of child");
    terminal.press(&["q"]);
    terminal.until("it to exit", || terminal.has_exited());
    assert!(!terminal.visible(false).contains("sdc watch"));
}

#[test]
#[ignore = "needs tmux"]
fn fifty_agents_can_be_gone_through_on_any_terminal() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s");
    for number in 1..=50 {
        let agent = format!("w{number:02}");
        session.launch("main", &agent, &format!("write = 'd{number}/**'"));
        session.file(&agent, "Write", if number == 37 { "elsewhere" } else { "/dev/null" });
    }
    let terminal = watch(&sandbox, 80, 24);
    terminal.shows("50 running · 1 denied").shows("1-19 of 51").shows("task of w01");
    terminal.press(&["n"]);
    shows_line(&terminal, &["×├ ● task of w37", "d37/**"]);
    terminal.press(&["End"]);
    terminal.shows("└ ● task of w50");

    for (columns, rows) in [(1, 1), (12, 3), (40, 8), (250, 70)] {
        let script = format!("{SDC} watch; echo $? > status");
        let terminal = Terminal::start(&sandbox, sandbox.command("sh").args(["-c", &script]), columns, rows);
        terminal.until("a first picture", || columns == 1 || terminal.visible(false).contains("denied"));
        // Each key is drawn by itself, before the next.
        for key in ["Down", "PageDown", "Enter", "End", "Enter", "r"] {
            terminal.press(&[key]);
            terminal.visible(false);
        }
        terminal.press(&["q"]);
        terminal.until("it to exit", || terminal.has_exited());
        assert_eq!(sandbox.read("status"), "0\n", "{}", terminal.screen());
    }
}

#[test]
#[ignore = "needs tmux"]
fn an_agents_text_cannot_act_on_the_terminal() {
    const RED: &str = "\x1b[41m";
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s");
    let input = json!({"description": format!("task{RED}x"), "prompt": block("write = 'src'")});
    let launched = session.start("main", "Agent", input);
    session.meta("a", json!({"toolUseId": launched.event["tool_use_id"], "name": format!("n{RED}")}));
    session.write("a", &format!("src/file{RED}x"), &format!("line{RED}x\r\x1b[2J\n"));
    session.file("a", "Write", &format!("denied{RED}x")).denied("OUT_OF_SCOPE_WRITE");
    session.bash("a", &format!("make {RED}x")).passed();

    let terminal = watch(&sandbox, 200, 40);
    for key in ["End", "Enter"] {
        terminal.shows("task");
        terminal.press(&[key]);
        terminal.shows(if key == "End" { "select" } else { "scroll" });
        // A file's name is spelt as git spells it.
        terminal.shows(r"file\033[41mx");
        for text in ["task", "line", "denied", "make "] {
            terminal.shows(&format!("{text}\\u{{1b}}[41mx"));
        }
        assert!(!terminal.visible(true).contains(RED));
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_signal_leaves_the_terminal_as_it_was() {
    let sandbox = Sandbox::with_fixture();
    let script =
        format!("stty -g > before; sh -c 'echo $$ > pid; exec {SDC} watch'; stty -g > after; echo over");
    let terminal = Terminal::start(&sandbox, sandbox.command("sh").args(["-c", &script]), 80, 24);
    terminal.shows("0 running");
    sandbox.sh("kill $(cat pid)");
    terminal.shows("over");
    assert_eq!(sandbox.read("after"), sandbox.read("before"));
    assert!(!terminal.visible(false).contains("0 running"));
}

#[test]
#[ignore = "needs tmux"]
fn the_end_of_a_long_line_can_be_brought_into_sight() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s").with_agent("a", FIXTURE_TERMS);
    session.write("a", "src/auth/new.py", &format!("head {} tail\n", "-".repeat(100)));
    let terminal = watch(&sandbox, 80, 24);
    terminal.shows("task of a");
    terminal.press(&["End", "Enter"]);
    terminal.shows("scroll").shows("+head");
    assert!(!terminal.visible(false).contains("tail"));
    terminal.press(&["Right"; 5]);
    terminal.shows("- tail");
    terminal.press(&["Left"; 5]);
    terminal.shows("+head");
}

#[test]
#[ignore = "needs tmux"]
fn a_breach_is_the_last_count_to_go_from_a_narrow_pane() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s").with_agent("a", FIXTURE_TERMS);
    session.file("a", "Write", "README.md").denied("OUT_OF_SCOPE_WRITE");
    session.run("a", &hidden_write(&sandbox, "src/billing/pay.py"));
    watch(&sandbox, 24, 10).shows("1 denied · 1 breach");
    watch(&sandbox, 14, 10).shows("1 breach");
}
