//! Paths that a scope alone does not decide: an agent's own rights, other checkouts, scratch, and questions.

use crate::support::hook::{FIXTURE_TERMS, Session};
use crate::support::{SDC, SDC_HOOK, Sandbox};
use crate::{ADD_WORKTREE, expect, in_worktree};

const RIGHTS: &str = "
    echo x > .mcp.json
    echo x > .MCP.json
    echo x > .claude/agents/a.md
    echo x > .claude/skills/a/SKILL.md
    echo x > .claude/commands/a.md
    echo x > .claude/hooks/a.sh
    echo x > .githooks/pre-commit
    echo x > team-skills/shared.md
    rm -r .claude/agents
    mv .claude old
    echo x > src/.claude/skills/a/SKILL.md
    claude mcp add --scope project a b
    cp README.md .claude/agents/";
const RIGHTS_AT_HOME: &str = "
    echo x > ~/.claude/agents/a.md
    echo x > ~/.claude/plugins/a/hooks.json
    echo x >> ~/.gitconfig
    echo x > ~/.config/git/config
    echo x >> ~/dotfiles/git
    git config --global core.hooksPath x";

fn with_rights() -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("mkdir -p .claude/agents team-skills ~/dotfiles; touch .claude/agents/b.md ~/dotfiles/git; ln -s ../team-skills .claude/skills");
    sandbox.sh("ln -s dotfiles/git ~/.gitconfig; git config core.hooksPath .githooks");
    sandbox
}

#[test]
fn rights_are_not_opened_by_a_wildcard_or_by_no_write_term() {
    for terms in ["write = ['**', '**/*.md', '.*/**', '~/**']", "forbid = '.env'"] {
        let sandbox = with_rights();
        let session = Session::new(&sandbox).with_agent("a", terms);
        expect(&session, "PROTECTED", RIGHTS);
        expect(&session, "PROTECTED", RIGHTS_AT_HOME);
        expect(
            &session,
            "known",
            "cat .claude/agents/b.md\necho x > CLAUDE.md\necho x > tests/.mcp.json\nmkdir -p .claude/agents/new",
        );
    }
}

#[test]
fn a_pattern_that_names_them_opens_them() {
    let sandbox = with_rights();
    sandbox.policy("[subagents]\nwrite = ['**', '~/**']");
    let named =
        "write = ['.mcp.json', '.claude/agents/**', 'team-skills', '.githooks/*', '~/.claude/agents']";
    let session = Session::new(&sandbox).with_agent("a", named);
    let opened = "echo x > .mcp.json\nrm .claude/agents/b.md\necho x > team-skills/a\necho x > .githooks/pre-push\necho x > ~/.claude/agents/a.md";
    expect(&session, "known", opened);
}

#[test]
fn an_agent_cannot_open_them_for_its_child() {
    let sandbox = with_rights();
    let session = Session::new(&sandbox)
        .with_agent("parent", "write = '**'")
        .with_agent("trusted", "write = '.mcp.json'");
    session.launch("parent", "a", "write = '.mcp.json'").reply.passed();
    session.launch("a", "grandchild", "").reply.passed();
    session.launch("trusted", "b", "").reply.passed();
    session.file("a", "Write", ".mcp.json").denied("PROTECTED");
    session.file("grandchild", "Write", ".mcp.json").denied("PROTECTED");
    session.file("b", "Write", ".mcp.json").passed();
}

#[test]
fn settings_and_both_binaries_are_closed_to_every_pattern() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("mkdir ~/.claude ~/dotfiles; touch ~/dotfiles/claude; ln -s ../dotfiles/claude ~/.claude/settings.json");
    let session = Session::new(&sandbox)
        .with_agent("a", &format!("write = ['.claude/**', '~/**', '{SDC}', '{SDC_HOOK}']"));
    let closed = format!(
        "rm {SDC}\ncp README.md {SDC_HOOK}\necho x > .claude/settings.json\necho x > ~/dotfiles/claude\necho x > ~/.claude.json"
    );
    expect(&session, "PROTECTED", &closed);
}

#[test]
fn other_checkouts_are_closed_to_an_agent_in_a_worktree() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(&format!(
        "{ADD_WORKTREE}; git worktree add -q ../tmp/w2; mkdir -p target/debug; touch target/debug/a"
    ));
    let session = in_worktree(&sandbox, "max_calls = 99");
    let elsewhere = r#"
        echo x > $ROOT/README.md
        echo x > ../../../new
        rm -rf $ROOT/target
        touch $ROOT/target/debug/b
        mkdir $ROOT/new
        echo x > $ROOT/../tmp/w2/README.md
        git -C $ROOT stash
        git worktree remove w2
        Write {"file_path": "$ROOT/README.md"}
        mcp__serena__create_text_file {"relative_path": "a.py"}"#;
    expect(&session, "OUT_OF_SCOPE_WRITE", elsewhere);
    let own = r#"
        echo x > README.md
        mkdir -p target && touch target/a
        cat $ROOT/README.md
        echo x > $ROOT/.claude/agent-memory/worker/notes.md
        mcp__filesystem__write_file {"path": "$ROOT/.claude/worktrees/w1/a"}"#;
    expect(&session, "known", own);
}

#[test]
fn a_floating_forbid_does_not_reach_scratch() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox)
        .with_agent("a", "forbid = ['.env', '**/*.pem', '/tmp/kept-secret', '../tmp/above']");
    expect(&session, "known", "cp .env.example /tmp/.env\ncat /tmp/x/.env\necho x > $TMPDIR/test.pem");
    expect(
        &session,
        "FORBID_ARG",
        "cp .env /tmp/a\ncat ~/other/.env\ncat /tmp/kept-secret\ncat ../tmp/above",
    );
}

#[test]
fn outside_the_scope_is_a_question_where_every_objecting_link_says_so() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("[subagents]\nwrite = ['**', '!Makefile']");
    let session = Session::new(&sandbox)
        .with_agent("a", &format!("{FIXTURE_TERMS}\nread = 'src'\nout_of_scope = 'ask'"));
    expect(&session, "ask", "echo x > README.md\ncat docs/guide.md\nrm -r docs\ngit add docs");
    expect(&session, "known", "echo x > src/auth/a");
    expect(&session, "OUT_OF_SCOPE_WRITE", "touch README.md Makefile");
    expect(&session, "FORBID_ARG", "cat README.md .env\nrm -r docs secrets\ntar cf /tmp/a.tar .");
    expect(&session, "PROTECTED", "touch README.md .git/config\ntouch .mcp.json");
    let reply = session.bash("a", "touch README.md docs/new.md");
    let question = reply.specific("permissionDecisionReason").as_str().unwrap();
    assert!(question.contains("README.md") && question.contains("docs/new.md"), "{question}");
}

#[test]
fn a_hosts_folder_cannot_be_put_in_place_whole() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "write = '**'");
    expect(&session, "PROTECTED", "ln -sT docs .claude\nln -sT /tmp/a .opencode");
    expect(&session, "passes", "mkdir -p .claude\necho x > .claude/notes.md\nclaude mcp list");
}
