use crate::support::client::Terminal;
use crate::support::{SDC, Sandbox};
use crate::{changed_lines, edit, repository, script, session_of};

#[test]
fn the_patch_holds_one_agents_lines_and_fits_head() {
    let sandbox = repository("seq 9 > shared; mkdir src; echo 1 > src/other");
    let session = session_of(&sandbox, &["a", "b"]);
    edit(&session, "b", "shared", "3", "three");
    edit(&session, "a", "shared", "2", "two");
    sandbox.sh("echo mine >> shared");
    edit(&session, "a", "shared", "9", "nine");
    session.write("a", "src/other", "2\n");
    let patch = sandbox.sdc(&["diff", "a", "shared"]).ok().stdout;
    assert_eq!(changed_lines(&patch), ["-2", "+two", "-9", "+nine"]);
    assert_eq!(changed_lines(&script(&sandbox, "cd src; sdc diff a .")), ["-1", "+2"]);
    script(&sandbox, "git clone -q . ../clean; sdc diff a | git -C ../clean apply");
    assert_eq!(sandbox.read("../clean/shared"), "1\ntwo\n3\n4\n5\n6\n7\n8\nnine\n");

    sandbox.sh("git commit -qam all");
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a", "shared"]).ok().stdout), changed_lines(&patch));
    script(&sandbox, "sdc diff a | git apply --reverse --check");
}

#[test]
fn new_deleted_renamed_and_binary_files_and_modes_come_through() {
    let sandbox = repository(
        "seq 50 > old; echo 1 > gone; echo 1 > tool; printf 'a\\0b' > image; ln -s old link; echo 1 > place",
    );
    sandbox.write(
        "../work.sh",
        r#"mv old renamed; rm gone; chmod +x tool; printf 'c\0d' > image; printf '\0' > 'new "é" image'
        ln -sf tool link; : > empty; rm place; mkdir place; echo inside > place/file; echo x > "$(printf 'a\tb\nc')""#,
    );
    session_of(&sandbox, &["a"]).run("a", "sh ../work.sh");
    let patch = sandbox.sdc(&["diff", "a"]).ok().says("rename to renamed").says("new mode 100755");
    patch.says("GIT binary patch").says("tool: this change is inferred");
    let trees = script(
        &sandbox,
        "git clone -q . ../clean; sdc diff a | git -C ../clean apply --index; git -C ../clean write-tree
        sdc commit a > /dev/null; git rev-parse HEAD^{tree}; git add -A; git write-tree",
    );
    let trees: Vec<_> = trees.lines().collect();
    assert_eq!(trees, [trees[2]; 3]);
}

#[test]
fn lines_that_rest_on_anothers_are_shown_on_those() {
    let sandbox = repository("echo old > file");
    let session = session_of(&sandbox, &["a", "b"]);
    session.write("a", "file", "first\n");
    session.write("b", "file", "second\n");
    let shown = sandbox.sdc(&["diff", "b"]).ok().says("does not fit HEAD, because of lines by agent a");
    assert_eq!(changed_lines(&shown.stdout), ["-first", "+second"]);
    sandbox.sdc(&["revert", "b"]).ok();
    assert_eq!(sandbox.sdc(&["diff", "b"]).ok().says("was reverted").stdout, "");
}

#[test]
fn lines_that_were_wiped_out_since_are_still_shown() {
    let sandbox = repository("seq 3 > file");
    let session = session_of(&sandbox, &["a", "b"]);
    edit(&session, "a", "file", "1\n", "1\nnew\n");
    edit(&session, "b", "file", "2", "two");
    sandbox.sh("git checkout file");
    assert_eq!(changed_lines(&sandbox.sdc(&["diff", "a"]).ok().stdout), ["+new"]);
}

#[test]
fn a_file_that_was_not_kept_is_named_and_no_git_is_needed() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo made-up > .env; echo 'echo more >> .env; echo 1 > new' > work.sh");
    crate::Session::new(&sandbox).with_agent("a", "forbid = '.env'").run("a", "sh work.sh");
    let shown = sandbox.sdc(&["diff", "a"]).exits(1).says(".env is left out: its content was not kept");
    assert_eq!(changed_lines(&shown.stdout), ["+1"]);
    sandbox.sdc(&["commit", "a"]).exits(2).says("is not a git repository");
}

#[test]
#[ignore = "needs tmux"]
fn on_a_terminal_it_is_coloured_and_paged_and_stays_text() {
    let sandbox = repository("git config core.pager 'cat > ../paged; echo pager ended'");
    session_of(&sandbox, &["a"]).write("a", "file", "\x1b[2Jhostile\n");
    let mut command = sandbox.command("sh");
    command.env("TERM", "xterm").args(["-c", &format!("'{SDC}' diff a; read line")]);
    Terminal::start(&sandbox, &command, 80, 24).shows("pager ended");
    assert!(sandbox.read("../paged").contains("\x1b[32m+\\u{1b}[2Jhostile\x1b[0m\n"));
}
