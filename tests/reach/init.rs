//! `init` writes terms that hold, block no honest work, and pass `check`.

use serde_json::json;

use crate::support::Sandbox;
use crate::{agent, found};

fn with_agents(agents: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_fixture();
    for (name, rest) in agents {
        sandbox.write(format!(".claude/agents/{name}.md"), agent(name, rest));
    }
    sandbox
}

/// Runs `init`, and gives the policy, on which `check` must have nothing to say.
#[track_caller]
fn init(sandbox: &Sandbox) -> String {
    sandbox.sdc(&["init"]).ok();
    sandbox.sdc(&["check", "--strict", ".claude/sdc.toml"]).ok();
    sandbox.read(".claude/sdc.toml")
}

#[track_caller]
fn allows(sandbox: &Sandbox, name: &str, command: &str) {
    sandbox.sdc(&["try", name, "Bash", command]).ok();
}

#[track_caller]
fn denies(sandbox: &Sandbox, name: &str, command: &str) {
    sandbox.sdc(&["try", name, "Bash", command]).exits(1).says("DENIED");
}

#[test]
fn it_writes_terms_that_hold_and_never_overwrites() {
    let sandbox = with_agents(&[
        ("reviewer", "tools: Read, Bash\n---"),
        ("differ", "tools: Read, Bash(git diff *)\n---"),
        ("coder", "tools: Edit, Bash\n---"),
    ]);
    assert!(
        init(&sandbox).contains(r#"forbid = [".env", ".env.*", "*.pem", "secrets/**", "!.env.example"]"#)
    );
    denies(&sandbox, "reviewer", "rm README.md");
    denies(&sandbox, "differ", "git log");
    allows(&sandbox, "differ", "git diff");
    allows(&sandbox, "coder", "rm README.md");
    denies(&sandbox, "coder", "cat .env");
    sandbox.sdc(&["check", "--strict"]).ok();
    sandbox.sdc(&["explain", "reviewer"]).ok().says("write = [] ([agents.reviewer]");

    for lax in
        ["[agents.differ]\ntools = 'Bash'", "mode = 'observe'\n[agents.differ]\ntools = 'Bash(git diff *)'"]
    {
        sandbox.policy(lax);
        assert_eq!(found(&sandbox, &[]), ["tools-widened warning 4"]);
    }
    sandbox.policy("# mine");
    sandbox.sdc(&["init"]).exits(1).says("already exists");
    assert_eq!(sandbox.read(".claude/sdc.toml"), "# mine");
}

#[test]
fn a_reviewer_passes_on_no_term_that_would_stop_its_writer() {
    let sandbox = with_agents(&[
        ("reviewer", "tools: Read, Bash, TaskList, Agent(fixer)\n---"),
        ("fixer", "tools: Read, Write\n---"),
        ("open", "tools: Read, Bash, Agent\n---"),
        ("inheritor", "disallowedTools: Write, Edit\n---\nDelegate each fix."),
        ("loner", "disallowedTools: Write, Edit\n---\nReview the diff."),
        ("scout", "tools: Read, Bash, Agent(Explore)\n---"),
    ]);
    assert!(init(&sandbox).contains("may start fixer"));
    for name in ["reviewer", "open", "inheritor"] {
        allows(&sandbox, name, "touch a.txt");
    }
    for name in ["loner", "scout"] {
        denies(&sandbox, name, "touch a.txt");
    }
    // A child is held to its parent's list of tools too.
    sandbox.sdc(&["try", "reviewer", "Write", "a.txt"]).ok();
    sandbox.sdc(&["try", "scout", "Grep", "value"]).ok();
    sandbox.sdc(&["try", "reviewer", "Agent", "fixer"]).ok();
    sandbox.sdc(&["try", "reviewer", "Agent", "open"]).exits(1);
}

#[test]
fn an_agent_that_is_told_to_write_a_file_is_not_made_read_only() {
    let writers = [
        ("Save your findings to `reports/audit.md`.", r#"["reports/audit.md"]"#),
        ("```sh\nnpm audit --json > audit.json\n```", r#"["audit.json"]"#),
        ("Write the report to a file.", "[]"),
        ("Write the report through Bash.", "[]"),
        ("Save it with a heredoc.", "[]"),
        ("Do not edit code; save findings to FINDINGS.md.", r#"["FINDINGS.md"]"#),
        ("Run `npm audit --json >audit.json`.", r#"["audit.json"]"#),
        ("Generate `docs/report.md` at the end.", r#"["docs/report.md"]"#),
        ("Save it to $OUT/report.md, and a copy in notes/<date>.md.", r#"["**/report.md", "notes/*"]"#),
    ];
    for (prompt, files) in writers {
        let sandbox = with_agents(&[("auditor", &format!("tools: Read, Bash\n---\n{prompt}"))]);
        let policy = init(&sandbox);
        assert!(policy.contains("its prompt has it write files (.claude/agents/auditor.md:"), "{policy}");
        assert!(policy.contains(&format!("# write = {files}\n")), "{policy}");
        allows(&sandbox, "auditor", "echo x > audit.json");
    }
    for prompt in
        ["Never write to notes.md.", "Run `make > /tmp/log.txt`.", "Write a short report on main.py."]
    {
        let sandbox = with_agents(&[("auditor", &format!("tools: Read, Bash\n---\n{prompt}"))]);
        assert!(init(&sandbox).contains("If it must save a report, list that here"));
        denies(&sandbox, "auditor", "echo x > audit.json");
    }
}

#[test]
fn an_agent_that_is_told_to_change_things_by_shell_is_not_made_read_only() {
    let changers = [
        "Run `git add -A` and `git commit`.",
        "Run `prettier --write .` and `ruff format`.",
        "Run `ruff format`.",
        "Tidy up with `cargo fmt`.",
        "Run `npm run lint:fix`.",
        "Do not edit by hand; use `sed -i s/a/b/ <file>`.",
        "Steps:\n1. `git stash`",
        "```bash\n$ git commit -m done\n```",
    ];
    let lookers = [
        "Run `git diff <base>...HEAD` and `cargo test`.",
        "Run `cargo fmt --check` and `npm run format:check`.",
        "Run `mkdir /tmp/out` and `grep format README.md`.",
        "Never run `git commit`.",
        "Flag any script that deletes with `rm -rf src`.",
        "Run `dotnet format --verify-no-changes`.",
        "You are called before `git commit`.",
        "Suggest that they run `prettier --write .`.",
        "## Forbidden\n- `git push`",
        "Look for:\n- `rm -rf src`",
        "Tell the user to run:\n```sh\ngit commit\n```",
        "```\ninput -> output\n```",
    ];
    let notes = [(&changers[..], "has it change things by shell"), (&lookers[..], "write = []")];
    for (prompts, note) in notes {
        for prompt in prompts {
            let sandbox = with_agents(&[("worker", &format!("tools: Bash, Read\n---\n{prompt}"))]);
            let policy = init(&sandbox);
            assert!(policy.split("[agents.worker]").nth(1).unwrap().contains(note), "{prompt}\n{policy}");
        }
    }

    let sandbox = with_agents(&[
        ("committer", "tools: Bash, Read\n---\nRun `git commit`."),
        ("lead", "tools: Bash, Agent(committer)\n---"),
    ]);
    assert!(init(&sandbox).contains("(.claude/agents/committer.md:6)"));
    allows(&sandbox, "committer", "touch a.txt");
    allows(&sandbox, "lead", "touch a.txt");
}

#[test]
fn a_specifier_in_disallowed_tools_takes_away_only_what_it_names() {
    let sandbox = with_agents(&[
        ("differ", "tools: Read, Bash(git *)\ndisallowedTools: Bash(git log *)\n---"),
        ("reviewer", "tools: Read, Bash\ndisallowedTools: Bash(curl *)\n---"),
        ("coder", "disallowedTools: Write(docs/**), Edit(docs/**)\n---"),
    ]);
    init(&sandbox);
    allows(&sandbox, "differ", "git diff");
    denies(&sandbox, "differ", "git log -1");
    denies(&sandbox, "reviewer", "touch a.txt");
    allows(&sandbox, "coder", "touch a.txt");
    denies(&sandbox, "coder", "touch docs/a.txt");
}

#[test]
fn a_template_is_no_secret_and_a_later_env_file_is_one() {
    let sandbox = Sandbox::new();
    sandbox.write("site/.env.tpl", "");
    sandbox.write("example.tfvars", "");
    assert!(init(&sandbox).contains(r#"forbid = [".env", ".env.*", "!.env.example", "!.env.tpl"]"#));
    allows(&sandbox, "any", "cat site/.env.tpl");
    for later in [".env", "site/.env.local"] {
        sandbox.write(later, "");
        denies(&sandbox, "any", &format!("cat {later}"));
    }
}

#[test]
fn the_path_rules_of_the_settings_are_carried_over() {
    let sandbox = Sandbox::with_fixture();
    let rules = [
        "Read(./c.txt)",
        "Read(vault/**)",
        "Read(/top.txt)",
        "Read(~/.aws/**)",
        "Read(//opt/keys)",
        "Read(.env.*)",
        "Edit(/src/billing/**)",
        "Write(*.lock)",
        "Read(a[)",
        "Bash(curl *)",
    ];
    sandbox.write(".claude/settings.json", json!({"permissions": {"deny": rules}}).to_string());
    let policy = init(&sandbox);
    assert!(policy.contains("# Read(a[) of `permissions.deny` is no pattern") && !policy.contains("curl"));
    for path in ["src/c.txt", "src/vault/a", "top.txt", "~/.aws/config", "/opt/keys/a", ".env.example"] {
        denies(&sandbox, "any", &format!("cat {path}"));
    }
    allows(&sandbox, "any", "cat src/top.txt src/billing/pay.py");
    denies(&sandbox, "any", "echo x > src/billing/pay.py");
    denies(&sandbox, "any", "touch src/a.lock");

    sandbox.write(".claude/settings.json", "{");
    sandbox
        .sdc(&["init", "--dry-run"])
        .ok()
        .says("# No rule of `permissions.deny` was carried over: cannot read");
}

#[test]
fn a_subagent_must_ask_before_it_pushes() {
    let sandbox = Sandbox::with_fixture();
    assert!(init(&sandbox).contains("remote = \"ask\""));
    sandbox.sdc(&["try", "any", "Bash", "git push"]).says("ASK");
}

#[test]
fn personal_rules_stay_out_of_a_file_that_is_committed() {
    let sandbox = Sandbox::with_fixture();
    let rules = ["Read(~/diary/**)", "Edit(/diary.md)", "Read(diary[)"];
    sandbox.write(".claude/settings.local.json", json!({"permissions": {"deny": rules}}).to_string());
    let policy = init(&sandbox);
    assert!(!policy.contains("diary") && policy.contains("settings.local.json are personal"), "{policy}");
}

#[test]
fn a_policy_for_a_subfolder_is_said_to_replace_the_one_above() {
    let sandbox = Sandbox::with_fixture();
    assert_eq!(sandbox.sdc(&["init", "src", "--dry-run"]).ok().stderr, "");
    sandbox.policy("[subagents]\nforbid = 'vault'");
    assert_eq!(sandbox.sdc(&["init", ".", "--dry-run"]).ok().stderr, "");
    let warning = format!("this policy replaces {}", sandbox.path(".claude/sdc.toml").display());
    sandbox.sdc(&["init", "src", "--dry-run"]).ok().says(&warning);
    sandbox.sdc(&["init", "src"]).ok().says(&warning).says("not even its `forbid`");
}

#[test]
fn the_agents_of_a_project_beneath_are_not_passed_over_in_silence() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("pkg/.claude/agents/r.md", agent("r", "tools: Read, Bash(git diff *)\n---"));
    sandbox.sdc(&["check"]).ok().says("in pkg/.claude/sdc.toml, where it holds; `sdc init pkg` does.");
    let advice = format!("`sdc init {}` writes those", sandbox.path("pkg").display());
    sandbox.sdc(&["init"]).ok().says("pkg/.claude/agents get no terms").says(&advice);
    sandbox.sdc(&["init", "pkg"]).ok().says("[agents.r]");
    sandbox.sdc(&["check", "--strict"]).ok();
    assert_eq!(sandbox.sdc(&["init", "--dry-run"]).ok().stderr, "");
}
