use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::hook::each;

fn agent(name: &str, rest: &str) -> String {
    format!("---\nname: {name}\ndescription: d\n{rest}")
}

fn found(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let report = sandbox.sdc(&[&["check", "--json"], flags].concat()).json();
    let line = |finding: &Value| {
        format!(
            "{} {} {}",
            finding["check"].as_str().unwrap(),
            finding["severity"].as_str().unwrap(),
            finding["line"]
        )
    };
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn the_recorded_cases_are_predicted() {
    for case in
        include_str!("../cases/agents.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        let (sandbox, name) = (Sandbox::new(), case["name"].as_str().unwrap());
        sandbox.write(format!(".claude/agents/{name}.md"), case["file"].as_str().unwrap());
        let stopped = found(&sandbox, &["--check", "not-loaded", "--check", "tools-zero"]);
        let definition = sandbox.sdc(&["explain", name, "--json"]).ok().json()["definition"].clone();
        assert_eq!(
            (&json!(stopped.is_empty()), &definition["launches"]),
            (&case["launches"], &case["launches"]),
            "{name}"
        );
        // With every tool, the client offers some only through ToolSearch.
        match (case["tools"].as_array(), definition["inherits_tools"] == true) {
            (Some(tools), true) => assert!(
                tools.iter().all(|tool| definition["effective_tools"].as_array().unwrap().contains(tool)),
                "{name}"
            ),
            (Some(_), false) => assert_eq!(definition["tools"]["kept"], case["tools"], "{name}"),
            (None, _) => {}
        }
    }
}

#[test]
fn each_check_fires_on_its_line_and_only_there() {
    const AGENT: &str = ".claude/agents/a.md";
    const SKILL: &str = ".claude/skills/s/SKILL.md";
    const POLICY: &str = ".claude/sdc.toml";
    let many = format!("skills: {}\n---", vec!["lint"; 33].join(", "));
    #[rustfmt::skip]
    let cases: &[(&str, &str, &[&str])] = &[
        (AGENT, "model: sonnet[1m]\nomitClaudeMd: true\ntools: Read, mcp__a__b, TodoWrite\n---", &[]),
        (AGENT, "name: a:b\n---", &["not-loaded error 4"]),
        (AGENT, "version: 1\ntool: Read\nallowed-tools: Read\n---", &["unknown-field note 4", "unknown-field warning 5", "unknown-field warning 6"]),
        (AGENT, "tools:\n- Read\n- AskUserQuestion\n- ListAgents\n- Raed\n- LS\n---",
            &["tools-removed warning 6", "tools-background-removed warning 7", "tools-unknown warning 8", "tools-unknown note 9"]),
        (AGENT, "tools: Workflow\n---", &["tools-removed warning 4", "tools-zero error 4"]),
        (AGENT, "tools: Read, Bash\ndisallowedTools: Read, Bash(rm *)\n---", &["tools-denied-conflict note 5", "tools-denied-specifier warning 5"]),
        (AGENT, "tools: Bash(ls *), Bash(cat *)\nmemory: user\n---", &["tools-widened warning 4", "tools-widened warning 5"]),
        (AGENT, "skills:\n- lint\n- nope\n- deploy\n---", &["skill-missing warning 6", "skill-not-preloadable error 7"]),
        (AGENT, &many, &["skills-too-many warning 4"]),
        (AGENT, "tools: Read\n---\nUse the `lint` skill.\nRun /lint again.", &["skill-unreachable error 6"]),
        (AGENT, "---\nUse the lint skill.", &["skill-not-preloaded note 5"]),
        (AGENT, "tools: Read\n---\nNever use the `lint` skill. Lint the code.\n├── `lint` skill\n```\nthe `lint` skill\n```\nSee skills/lint/SKILL.md", &[]),
        (AGENT, "model: gpt-4\n---", &["model-unknown note 4"]),
        (AGENT, "color: a --- b\n---", &["frontmatter-ignored warning 4"]),
        (".claude/agents/z.md", "name: reader\n---", &["duplicate-name warning 4"]),
        ("kit/agents/deep/a.md", "hooks: {}\n---", &["plugin-field-ignored warning 4"]),
        ("listed/agents/a.md", "---", &["agent-unlisted warning 1"]),
        ("kit/.claude-plugin/plugin.json", "", &["manifest-invalid error 1"]),
        ("kit/.claude-plugin/plugin.json", "{\n\"agents\": [\"./agents\"]}", &["manifest-invalid error 2"]),
        ("kit/.claude-plugin/plugin.json", "{\"agents\": \"agents/helper.md\"}", &["manifest-invalid error 1"]),
        (SKILL, "agent: Explore\n---", &["agent-without-fork warning 4"]),
        (SKILL, "context: fork\nagent: nobody\n---", &["fork-agent-unresolved error 5"]),
        (SKILL, "context: fork\nagent: kit:helper\n---", &[]),
        (SKILL, "context: fork\nagent: Plan\nallowed-tools: ListAgents\n---", &["fork-skips-memory warning 5", "fork-background-tools warning 6"]),
        (SKILL, "context: fork\nallowed-tools: ListAgents\nbackground: false\n---", &[]),
        (POLICY, "[main]\nwirte = []", &["policy-invalid error 2"]),
        (POLICY, "[agents.explore]\n[agents.raeder]\nread = 'nowhere/**'", &["policy-agent-unknown warning 2", "policy-pattern-unmatched note 3"]),
        (POLICY, "[subagents]\nforbid = 'kit'\n[agents.Plan]\nwrite = ['kit/agents/**', 'CLAUDE.md']", &["policy-write-forbidden error 4"]),
        (POLICY, "[agents.reader]\nmust_run = 'Bash(make)'\nmust_write = 'a'", &["policy-tool-missing error 2", "policy-tool-missing error 3"]),
    ];
    for (path, text, expected) in cases {
        let sandbox = Sandbox::new();
        sandbox.write(".claude/skills/lint/SKILL.md", agent("lint", "---"));
        sandbox
            .write(".claude/skills/deploy/SKILL.md", agent("deploy", "disable-model-invocation: true\n---"));
        sandbox.write(".claude/agents/reader.md", agent("reader", "tools: Read\n---"));
        sandbox.write(".claude/agents/README.md", "About these agents");
        sandbox.write("kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
        sandbox.write("kit/agents/helper.md", agent("helper", "---"));
        sandbox.write("listed/.claude-plugin/plugin.json", r#"{"agents": []}"#);
        sandbox.write("CLAUDE.md", "- Never push");
        sandbox.write(path, if path.ends_with(".md") { agent("a", text) } else { (*text).into() });
        assert_eq!(found(&sandbox, &[]), *expected, "{text}");
        assert_eq!(
            sandbox.sdc(&["check"]).code,
            i32::from(expected.iter().any(|finding| finding.contains(" error ")))
        );
    }
}

#[test]
fn only_what_the_client_loads_is_listed() {
    let sandbox = Sandbox::new();
    let loaded = [".claude/agents/team/a.md", "market/b/b.md", "plugins/bare/agents/c.md"];
    for path in loaded.iter().chain(&[
        "docs/ja/agents/a.md",
        "node_modules/x/.claude/agents/a.md",
        "ignored/.claude/agents/a.md",
        "market/b/other.md",
    ]) {
        sandbox.write(path, agent("a", "---"));
    }
    sandbox.write(".gitignore", "ignored\n.claude\nCLAUDE.local.md");
    sandbox.write(
        ".claude-plugin/marketplace.json",
        r#"{"plugins": [{"name": "m", "source": "./market/b", "agents": ["./b.md"]}]}"#,
    );
    sandbox.sh("ln -s .. .claude/agents/team/loop; ln -s . self; for n in 1 2 3 4 5; do echo \"@$((n + 1)).md\" > $n.md; done");
    sandbox.write(
        "CLAUDE.local.md",
        "# Rules\n- Test first\nNever push. See @1.md and `@5.md`.\n```\n- code\n```",
    );
    let list = sandbox.sdc(&["list", "--json"]).ok().json();
    assert_eq!(each(&list["definitions"], "path"), loaded);
    assert_eq!(each(&list["definitions"], "agent_type"), ["a", "m:a", "bare:a"]);
    assert_eq!(each(&list["memory"], "path"), ["1.md", "2.md", "3.md", "4.md", "CLAUDE.local.md"]);
    assert_eq!(list["memory"][4], json!({"path": "CLAUDE.local.md", "directives": 2, "prohibitions": 1}));
}

#[test]
fn later_settings_win_and_formats_keep_text_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/agents/a,b.md", agent("a", "model: \"x\\n::error::\\e[1m%\"\n---"));
    sandbox.sdc(&["check"]).ok().says("    4 | model:");
    sandbox.write(
        "pyproject.toml",
        "\u{FEFF}[tool.rulereach-delegate]\r\nstrict = true\r\nexclude = 3\r\nother = 1",
    );
    sandbox.sdc(&["check"]).exits(1).says("`exclude` must be a list").says("unknown key `other`");
    sandbox.sdc(&["check", "--no-strict"]).ok();
    sandbox.write(".rulereach-delegate.toml", "exclude = ['.claude']");
    sandbox.sdc(&["check"]).ok();
    sandbox.policy("[check]\nexclude = []");
    sandbox.sdc(&["check", "--exclude", "*/a,b.md"]).ok();
    let github = sandbox.sdc(&["check", "--format", "github"]).exits(1).stdout;
    assert!(
        github.starts_with("::notice file=.claude/agents/a%2Cb.md,line=4,")
            && github.lines().count() == 1
            && !github.contains('\x1b')
    );
    let result = &sandbox.sdc(&["check", "--format", "sarif"]).json()["runs"][0]["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        ".claude/agents/a%2Cb.md"
    );
    sandbox.sdc(&["check", "--check", "nonsense"]).exits(2).says("not-loaded");
    sandbox.sdc(&["check", "missing"]).exits(2).says("missing");
    sandbox.sdc(&["explain", "nobody"]).exits(2).says("no agent");
}

#[test]
fn bombs_and_huge_files_are_refused() {
    let sandbox = Sandbox::new();
    let levels: String =
        (1..40).map(|n| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(","))).collect();
    sandbox.write(".claude/agents/bomb.md", agent("bomb", &format!("l0: &l0 [x]\n{levels}---")));
    sandbox.write(
        ".claude/agents/deep.md",
        agent("deep", &format!("x: {}\n---", "- ".repeat(9).replace("- ", "\n - ") + &"- ".repeat(100_000))),
    );
    sandbox.sh("truncate -s 20G .claude/agents/huge.md");
    sandbox
        .sdc(&["check"])
        .exits(1)
        .says("aliases expand too far")
        .says("larger than the limit")
        .says("3 errors");
}

#[test]
fn init_writes_terms_that_hold_and_never_overwrites() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write(".env.local", "");
    for (name, tools) in
        [("reviewer", "Read, Bash"), ("differ", "Read, Bash(git diff *)"), ("coder", "Edit, Bash")]
    {
        sandbox.write(format!(".claude/agents/{name}.md"), agent(name, &format!("tools: {tools}\n---")));
    }
    sandbox
        .sdc(&["init"])
        .ok()
        .says(r#"forbid = [".env", ".env.*", "*.pem", "secrets/**", "!.env.example"]"#);
    for (name, command, code) in [
        ("reviewer", "rm README.md", 1),
        ("differ", "git log", 1),
        ("differ", "git diff", 0),
        ("coder", "rm README.md", 0),
        ("coder", "cat .env", 1),
    ] {
        sandbox.sdc(&["try", name, "Bash", command]).exits(code);
    }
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
