//! A call that names a file is given the change that it asked for, and not what others wrote meanwhile.

use serde_json::json;

use crate::record::{changes, finish_after, script};
use crate::support::Sandbox;
use crate::support::hook::{Session, Started};

type Encoding = fn(&str) -> Vec<u8>;

const LINES: &str = "one\n2\n3\n4\nfive\n6\n7\n8\nnine\n";

fn with_lines() -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("f", LINES);
    sandbox
}

fn edit<'a>(session: &'a Session, agent: &str, word: &str) -> Started<'a> {
    let path = session.sandbox.path("f");
    session.start(
        agent,
        "Edit",
        json!({"file_path": path, "old_string": word, "new_string": word.to_uppercase()}),
    )
}

/// Puts a word in capitals, and returns what the file held before.
fn shout(sandbox: &Sandbox, word: &str) -> String {
    let before = sandbox.read("f");
    sandbox.write("f", before.replace(word, &word.to_uppercase()));
    before
}

#[test]
fn an_edit_that_failed_gets_nothing_of_what_another_wrote_meanwhile() {
    let sandbox = with_lines();
    let session = Session::new(&sandbox).with_agent("a", "").with_agent("b", "");
    let failing = edit(&session, "a", "one");
    let other = edit(&session, "b", "nine");
    other.finish(json!({"originalFile": shout(&sandbox, "nine")}));
    shout(&sandbox, "five");
    session.send("PostToolUseFailure", "a", failing.event.clone());

    assert_eq!(changes(&session), ["b f tool", "nobody f outside"]);
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("f"), LINES.replace("five", "FIVE").replace("nine", "NINE"));
}

#[test]
fn two_edits_and_a_save_between_the_same_two_events_are_told_apart() {
    for says_original in [true, false] {
        let sandbox = with_lines();
        let session = Session::new(&sandbox).with_agent("a", "").with_agent("b", "");
        let first = edit(&session, "a", "one");
        let second = edit(&session, "b", "nine");
        // The person saves while both wait for approval.
        shout(&sandbox, "five");
        let originals = [shout(&sandbox, "one"), shout(&sandbox, "nine")];
        for (call, original) in [first, second].iter().zip(originals) {
            call.finish(if says_original { json!({"originalFile": original}) } else { json!({}) });
        }

        assert_eq!(changes(&session), ["a f tool", "b f tool", "nobody f outside"]);
        session.bash("main", "sdc revert a").passed();
        sandbox.sdc(&["revert", "a"]).ok();
        assert_eq!(sandbox.read("f"), LINES.replace("five", "FIVE").replace("nine", "NINE"));
        sandbox.sdc(&["revert", "b"]).ok();
        assert_eq!(sandbox.read("f"), LINES.replace("five", "FIVE"));
    }
}

#[test]
fn an_edit_is_not_lost_to_the_first_look_at_the_checkout() {
    let sandbox = with_lines();
    let session = Session::new(&sandbox).with_agent("a", "").with_agent("b", "");
    let call = edit(&session, "a", "one");
    let original = shout(&sandbox, "one");
    let other = script(&session, "b");
    call.finish(json!({"originalFile": original}));
    other.finish(json!({}));
    assert_eq!(changes(&session), ["a f tool"]);
}

#[test]
fn reverting_a_write_brings_back_what_was_saved_while_it_waited() {
    let sandbox = with_lines();
    let session = Session::new(&sandbox).with_agent("a", "");
    let call = session.start("a", "Write", json!({"file_path": sandbox.path("f"), "content": "new\n"}));
    shout(&sandbox, "five");
    let saved = sandbox.read("f");
    sandbox.write("f", "new\n");
    call.finish(json!({"type": "update", "originalFile": saved}));
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("f"), saved);
}

#[test]
fn an_edit_of_a_file_with_crlf_or_in_another_encoding_is_one_step() {
    let wide = |text: &str| -> Vec<u8> {
        [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
    };
    let encodings: [Encoding; 3] =
        [|text| text.replace('\n', "\r\n").into(), |text| format!("\u{FEFF}{text}").into(), wide];
    for encode in encodings {
        let sandbox = Sandbox::with_fixture();
        sandbox.write("f", encode(LINES));
        let session = Session::new(&sandbox).with_agent("a", "");
        let call = edit(&session, "a", "five");
        sandbox.write("f", encode(&LINES.replace("five", "FIVE")));
        call.finish(json!({"originalFile": LINES}));
        let recorded = changes(&session);
        assert!(recorded.len() == 1 && recorded[0].starts_with("a f "), "{recorded:?}");
        sandbox.sdc(&["revert", "a"]).ok();
        assert_eq!(std::fs::read(sandbox.path("f")).unwrap(), encode(LINES));
    }
}

#[test]
fn a_shell_line_is_only_inferred_to_have_made_a_change_that_others_can_have_had_a_hand_in() {
    let sandbox = with_lines();
    let session = Session::new(&sandbox).with_agent("a", "").with_agent("b", "");
    let other = script(&session, "b");
    session.run("a", "echo more >> f");
    other.finish(json!({}));

    let waiting = session.start("a", "Bash", json!({"command": "echo more >> README.md"}));
    std::thread::sleep(std::time::Duration::from_millis(1600));
    sandbox.sh("echo more >> README.md");
    finish_after(&session, "a", &waiting, 1);

    let recorded = changes(&session);
    assert_eq!(recorded.len(), 2, "{recorded:?}");
    assert!(recorded.iter().all(|change| change.ends_with(" observed")), "{recorded:?}");
}

#[test]
fn a_quick_shell_line_is_proven_only_if_its_text_accounts_for_all_of_the_change() {
    let cases = [
        ("echo more >> f", "true", "a f tool"),
        ("cat > f <<END\nall\nnew\nEND", "true", "a f tool"),
        ("rm f", "true", "a f tool"),
        ("mv README.md f", "true", "a f tool"),
        ("cp README.md f", "true", "a f tool"),
        ("sed -i.bak s/2/two/ f", "true", "a f tool"),
        ("cp README.md f", "echo saved >> f", "a f observed"),
        ("sed -i.bak s/2/two/ f", "echo saved >> f", "a f observed"),
        ("echo more >> f", "echo saved >> f", "a f observed"),
        ("cat > f <<END\nall\nnew\nEND", "echo saved >> f", "a f observed"),
        ("mv README.md f", "echo saved >> f", "a f observed"),
        ("sort -o f f", "true", "a f observed"),
    ];
    for (line, save, expected) in cases {
        let sandbox = with_lines();
        let session = Session::new(&sandbox).with_agent("a", "");
        let began = std::time::Instant::now();
        let call = session.start("a", "Bash", json!({"command": line}));
        sandbox.sh(&format!("{line}\n{save}"));
        call.finish(json!({}));
        // A line that took longer may have waited at a prompt.
        if expected.ends_with("observed") || began.elapsed().as_secs() < 5 {
            assert!(changes(&session).contains(&expected.into()), "{line}, then {save}");
        }
    }
}

#[test]
fn a_known_line_in_the_background_is_followed_until_it_ends() {
    let sandbox = with_lines();
    let session = Session::new(&sandbox).with_agent("a", "");
    let input = json!({"command": "sleep 60; echo late >> f", "run_in_background": true});
    session.start("a", "Bash", input).finish(json!({"backgroundTaskId": "task"}));
    sandbox.sh("echo late >> f");
    session.stop("a", "done");
    assert_eq!(changes(&session), ["a f observed"]);
}
