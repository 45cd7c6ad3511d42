//! `check` checks what it is given, and fails if that is nothing.

use crate::support::{SDC, Sandbox, run};
use crate::{agent, found};

const WITH_A_TYPO: &str = "tools: Read, Raed\n---";
const TYPO: &str = "tools-unknown warning 4";

#[test]
fn a_named_file_is_checked_wherever_it_lies() {
    for folder in [".", "drafts", ".github/agents", "kit/agents/team", ".claude/agents/team", "ignored/deep"]
    {
        let sandbox = Sandbox::new();
        sandbox.write(".gitignore", "ignored");
        let path = format!("{folder}/a.md");
        sandbox.write(&path, agent("a", WITH_A_TYPO));
        sandbox.write(format!("{folder}/b.md"), agent("b", "model: other\n---"));
        assert_eq!(found(&sandbox, &[&path]), [TYPO], "{path}");
        sandbox.sdc(&["check", &path]).ok().says("1 definition checked").says("a.md:4");
        sandbox.sdc(&["explain", &path]).ok().says("Raed");
        sandbox.sdc(&["check", folder]).ok().says("2 definitions checked: 0 errors, 1 warning, 1 note.");
    }
}

#[test]
fn in_a_named_folder_agents_and_skills_are_told_from_other_pages() {
    let sandbox = Sandbox::new();
    sandbox.write("drafts/web/a.md", agent("a", WITH_A_TYPO));
    sandbox.write("drafts/web/broken.md", "---\nname: broken\n---");
    sandbox.write("drafts/README.md", "About these");
    sandbox.write("drafts/post.md", "---\ntitle: A post\n---");
    sandbox.write("drafts/s/SKILL.md", agent("s", "context: fork\nagent: somebody\n---"));
    sandbox.write("drafts/s/reference.md", agent("reference", WITH_A_TYPO));
    sandbox.write("drafts/s/agents/grader.md", "A prompt that the skill reads");
    assert_eq!(found(&sandbox, &["drafts"]), ["fork-agent-unresolved warning 5", TYPO, "not-loaded error 1"]);
    sandbox.sdc(&["list", "drafts"]).ok().says("2 definitions").says("not loaded: web/broken.md");
}

#[test]
fn a_marketplace_hides_no_agent_that_lies_beside_it() {
    let sandbox = Sandbox::new();
    sandbox.write("parts/.claude-plugin/marketplace.json", r#"{"name": "parts", "plugins": []}"#);
    sandbox.write("parts/agents/web/a.md", agent("a", WITH_A_TYPO));
    assert_eq!(found(&sandbox, &["parts"]), [TYPO]);
}

#[test]
fn several_paths_are_checked_together() {
    let sandbox = Sandbox::new();
    for path in [".claude/agents/a.md", ".claude/agents/b.md", "drafts/c.md"] {
        sandbox.write(path, agent(&path.replace(['/', '.'], ""), WITH_A_TYPO));
    }
    assert_eq!(found(&sandbox, &[".claude/agents/a.md", "drafts/c.md"]), [TYPO, TYPO]);
    // Unless it is named, a file that the client would not load is left alone.
    sandbox.sdc(&["check"]).ok().says("2 definitions checked");
}

#[test]
fn nothing_to_check_is_no_pass() {
    let sandbox = Sandbox::new();
    sandbox.write("docs/guide.md", "# A guide");
    sandbox.write("README.md", "Hello");
    sandbox.write("main.py", "");
    for args in [&["check"][..], &["check", "docs"], &["check", "README.md"], &["check", "main.py", "--json"]]
    {
        sandbox.sdc(args).exits(2).says("nothing to check in");
    }
    sandbox.sdc(&["check", "docs/guide.md"]).exits(1).says("it has no frontmatter");
    sandbox.policy("[subagents]\nwrite = 'docs'");
    sandbox.sdc(&["check"]).ok().says("1 file checked");
    sandbox.sdc(&["check", ".claude/sdc.toml"]).ok().says("1 file checked");
    sandbox.sdc(&["check", ".", "docs"]).exits(2).says("project/docs");
    sandbox.sdc(&["check", "--exclude", ".claude"]).ok().says("every file is excluded");
}

#[test]
fn the_commit_hook_passes_a_project_with_no_agents() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("CLAUDE.md", "Be brief.");
    sandbox.write(".claude/settings.json", "{}");
    let hook = include_str!("../../.pre-commit-hooks.yaml");
    let entry = hook.lines().find_map(|line| line.strip_prefix("  entry: sdc ")).unwrap();
    sandbox.sdc(&Vec::from_iter(entry.split(' '))).ok().says("warning: nothing to check in");
}

#[test]
fn with_no_path_a_subfolder_stands_for_its_repository() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write(".claude/agents/a.md", agent("a", WITH_A_TYPO));
    let in_src = |args: &[&str]| run(sandbox.command(SDC).current_dir(sandbox.path("src")).args(args), "");
    in_src(&["check"]).ok().says("1 definition checked: 0 errors, 1 warning");
    in_src(&["list"]).ok().says(".claude/agents/a.md");
    in_src(&["explain", "a"]).ok().says("Raed");

    in_src(&["check", "."]).exits(2).says("nothing to check in");
    in_src(&["list", "."]).ok().says("0 definitions");
    in_src(&["explain", "a", "--path", "."]).exits(2).says("there is no agent");

    sandbox.write("src/.claude/agents/b.md", agent("b", "---"));
    in_src(&["check"]).ok().says("1 definition checked: 0 errors, 0 warnings");
}
