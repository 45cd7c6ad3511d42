//! `replay --suggest` gives terms that serve the next task too.

use serde_json::json;

use crate::support::Sandbox;
use crate::transcript::Transcript;

/// Saves a session where the client keeps this project's, in which a worker writes `paths`.
fn save(sandbox: &Sandbox, id: &str, paths: &[&str]) -> String {
    let folder =
        sandbox.project.to_string_lossy().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let mut transcript = Transcript::new(sandbox, &format!("home/.claude/projects/{folder}/{id}"));
    transcript.launch("main", id, "");
    transcript.call(id, "Read", json!({"file_path": sandbox.path("README.md")}));
    for path in paths {
        transcript.call(id, "Write", json!({"file_path": sandbox.path(path)}));
    }
    transcript.save()
}

#[test]
fn files_become_their_folders_over_all_of_the_projects_sessions() {
    let sandbox = Sandbox::with_fixture();
    let notes = sandbox.home.join("notes/2026-01-01.md");
    let profile = sandbox.home.join(".profile");
    let first = save(&sandbox, "one", &["docs/plans/monday.md", "README.md", notes.to_str().unwrap()]);
    let second =
        save(&sandbox, "two", &["src/a/x", "src/b/x", "src/c/x", "src/d/x", profile.to_str().unwrap()]);

    let suggested = sandbox.sdc(&["replay", "--suggest"]).ok().stdout;
    let expected = r#"write = ["README.md", "docs/plans/**", "src/**", "~/.profile", "~/notes/[0-9]*.md"]
tools = ["Edit", "Glob", "Grep", "Read", "Write"]"#;
    assert!(suggested.contains(expected) && suggested.contains("2 sessions"), "{suggested}");
    assert_eq!(sandbox.sdc(&["replay", "--suggest", &first, &second]).ok().stdout, suggested);

    sandbox.policy(&suggested);
    sandbox.sdc(&["replay"]).ok().says("Session one").says("Session two").says("0 of 12 calls");
    sandbox.sdc(&["try", "worker", "Write", "docs/plans/tuesday.md"]).ok();
    sandbox.sdc(&["try", "worker", "Write", "docs/index.md"]).exits(1);
}

#[test]
fn a_date_in_a_name_stands_for_any_date() {
    let sandbox = Sandbox::with_fixture();
    save(&sandbox, "one", &["REPORT-2026-01-01.md", "runs/20260101/a", "runs/20260102/a", "x86_64/a"]);
    let suggested = sandbox.sdc(&["replay", "--suggest"]).ok();
    let suggested = suggested.says(r#"write = ["REPORT-[0-9]*.md", "runs/[0-9]*/**", "x86_64/**"]"#);
    sandbox.policy(&suggested.stdout);
    sandbox.sdc(&["try", "worker", "Write", "REPORT-2027-02-03.md"]).ok();
    sandbox.sdc(&["try", "worker", "Write", "runs/20270203/b"]).ok();
    sandbox.sdc(&["try", "worker", "Write", "runs/README.md"]).exits(1);
}

#[test]
fn a_protected_file_opens_no_folder() {
    let sandbox = Sandbox::with_fixture();
    save(&sandbox, "one", &[".claude/settings.json", "src/a"]);
    sandbox.sdc(&["replay", "--suggest"]).ok().says(r#"write = ["src/**"]"#);
}

#[test]
fn an_agent_that_only_read_may_search_too() {
    let sandbox = Sandbox::with_fixture();
    save(&sandbox, "one", &[]);
    sandbox.sdc(&["replay", "--suggest"]).ok().says("write = []\ntools = [\"Glob\", \"Grep\", \"Read\"]");
}

#[test]
fn a_project_with_a_name_that_starts_the_same_is_left_out() {
    let mut sandbox = Sandbox::with_fixture();
    let own = sandbox.project.clone();
    sandbox.project = sandbox.root.join("project-2");
    save(&sandbox, "other", &["src/x"]);
    sandbox.project = own;
    sandbox.sdc(&["replay"]).exits(2).says("has no session of");
}

#[test]
fn a_file_outside_the_project_opens_no_folder() {
    let sandbox = Sandbox::with_fixture();
    save(&sandbox, "one", &["/opt/example/hosts"]);
    let suggested = sandbox.sdc(&["replay", "--suggest"]).ok();
    suggested.says(r#"write = ["/opt/example/hosts"]"#).says("# Merge each table into");
}

#[test]
fn any_name_gives_a_pattern_that_is_taken_and_fits_no_more() {
    let sandbox = Sandbox::with_fixture();
    let names = [" sp.md", "end ", " in/a", "a, b.md", "$out/a", "~/a", "*", "!x", "[y]{z}", "t\tab"];
    save(&sandbox, "one", &names);
    sandbox.policy(&sandbox.sdc(&["replay", "--suggest"]).ok().stdout);
    sandbox.sdc(&["replay"]).ok().says("0 of 12 calls");
    for other in ["README.md", "~/a"] {
        sandbox.sdc(&["try", "worker", "Write", other]).exits(1);
    }
}
