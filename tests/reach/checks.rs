use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::hook::each;
use crate::{agent, found};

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
        (AGENT, "tools:\n---", &["tools-empty warning 4"]),
        (AGENT, "tools: true\n---", &["tools-empty warning 4"]),
        (AGENT, "tools: []\n---", &[]),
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
        (SKILL, "context: fork\nagent: helper\n---", &["fork-agent-unresolved error 5"]),
        (SKILL, "context: fork\nagent: elsewhere:writer\n---", &["fork-agent-unresolved warning 5"]),
        (SKILL, "context: fork\nagent: kit:helper\n---", &[]),
        (SKILL, "context: fork\nagent: Plan\nallowed-tools: ListAgents\n---", &["fork-skips-memory warning 5", "fork-background-tools warning 6"]),
        (SKILL, "context: fork\nallowed-tools: ListAgents\nbackground: false\n---", &[]),
        (POLICY, "[main]\nwirte = []", &["policy-invalid error 2"]),
        (POLICY, "[agents.explore]\n[agents.raeder]\nread = 'nowhere/**'", &["policy-agent-unknown warning 2", "policy-pattern-unmatched note 3"]),
        (POLICY, "[subagents]\nforbid = 'kit'\n[agents.Plan]\nwrite = ['kit/agents/**', 'CLAUDE.md']", &["policy-write-forbidden error 4"]),
        (POLICY, "[subagents]\ntools = ['Read', 'Gerp']", &["policy-invalid error 2"]),
        (POLICY, "[main]\ndeny_tools = ['WebFecth']", &["policy-invalid error 2"]),
        (POLICY, "[subagents]\ntools = ['codebase', 'Read']\n[main]\ndeny_tools = ['Internet']", &["policy-tool-unknown warning 2", "policy-tool-unknown warning 4"]),
        (POLICY, "[agents.reader]\ntools = ['Read', 'LS']\ndeny_tools = 'SlashCommand'", &["policy-tool-unknown warning 2", "policy-tool-unknown warning 3"]),
        (POLICY, "[subagents]\ndeny_tools = ['webfetch', 'Task', 'KillShell', 'Cron*', 'mcp__a', 'MultiEdit(a)', 'PowerShell', 'shell']", &[]),
        (POLICY, "[subagents]\ntools = ['save_note']\n[known_tools.'save_*']", &[]),
        (POLICY, "[subagents]\nforbid = ['.env', '*.pem', 'secerts/**']", &["policy-pattern-unmatched note 2"]),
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
    sandbox.sdc(&["check"]).ok().says("4 | model:");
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
fn a_fault_in_the_policy_ends_with_one_mark() {
    let sandbox = Sandbox::new();
    sandbox.policy("[main]\nwirte = []");
    let findings = sandbox.sdc(&["check", "--json"]).exits(1).json();
    assert_eq!(findings["findings"][0]["message"], "`wirte`: unknown key; did you mean `write`?");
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
fn a_skill_out_of_reach_is_an_error_only_where_the_agent_is_told_to_use_it() {
    let orders = [
        "Use the `house-style` skill.",
        "1. Write the page following house-style skill patterns",
        "When the user asks for a page, invoke the house-style skill first.",
        "You MUST load the **house-style** skill.",
        "Run /house-style before you report.",
        "Call Skill(house-style) at the start.",
        "Use the Skill tool with `house-style`.",
        "Apply the `other` and `house-style` skills.",
        "Use the following skills: `house-style`",
        "The house-style skill must be loaded first.",
        "Tone is covered by the house-style skill. Always follow the house-style skill.",
        "- **Important:** you need to run /house-style first.",
        "2) Read the diff and then run /house-style on it.",
    ];
    let passing = [
        "> The flags are documented in the house-style skill.",
        "- Use the lint.sh script from house-style skill",
        "Related skills: `house-style`",
        "The following skills exist: `house-style`",
        "Suggest that the user run /house-style afterwards.",
        "You may use the house-style skill.",
        "Use the house-style skill if available.",
        "This agent is started by the house-style skill.",
        "The parent will use the house-style skill on your report.",
        "Ask the developer to run `/house-style` afterwards.",
        "Tell them to run /house-style.",
        "The main agent will invoke the `house-style` skill afterwards.",
        "This agent is used after running the `house-style` skill.",
        "You are invoked when someone is using the `house-style` skill.",
        "Example: \"use the `house-style` skill\"",
        "You replace the need to run /house-style.",
        "Reviewers run /house-style before they merge.",
        "To use the `house-style` skill, a licence is needed.",
    ];
    let sandbox = Sandbox::new();
    sandbox.write(".claude/skills/house-style/SKILL.md", agent("house-style", "---"));
    for (prompts, severity) in [(&orders[..], "error"), (&passing[..], "note")] {
        for prompt in prompts {
            sandbox.write(".claude/agents/a.md", agent("a", &format!("tools: Read\n---\n{prompt}")));
            assert_eq!(found(&sandbox, &[]), [format!("skill-unreachable {severity} 6")], "{prompt}");
        }
    }
}

#[test]
fn what_introduces_or_quotes_an_order_can_take_it_back() {
    let orders = [
        "Do this:\n- Use the `deploy` skill",
        "## Steps\n\n1. Read the diff\n2. Run `/deploy`",
        "## Never\n\n- Guess\n\n## Always\n\n- Run `/deploy`",
        "Don't:\n- Guess\nDo:\n- Run `/deploy`",
        "Don't:\n- Guess\n\nRun `/deploy` at the end.",
        "- Never:\n  - Guess\n- Run `/deploy`",
        "Never skip these steps:\n- Run `/deploy`",
        "Never guess. Follow these steps:\n- Run `/deploy`",
        "If the tests do not fail:\n- Run `/deploy`",
        "When the user asks you to ship:\n- Run `/deploy`",
        "For changes such as migrations:\n- Run `/deploy`",
        "Example:\n```\nok\n```\nRun `/deploy`.",
        "> **Important:** run `/deploy` first.",
        "Say \"done\". Then run `/deploy`.",
    ];
    let passing = [
        "Don't:\n- Use the `deploy` skill",
        "Don't:\n\n- Guess, or\n  hope\n\n- Use the `deploy` skill",
        "## Never\n\n- Run `/deploy`",
        "## What not to do\n\n### In production\n\n1. Run `/deploy`",
        "**Anti-patterns**\n* Run `/deploy`",
        "- You must not:\n  - Run `/deploy`",
        "- ❌ Run `/deploy`",
        "Tell the user:\n\n> Run `/deploy` to ship.",
        "Your last line is:\n> Run `/deploy` to ship.",
        "If all is well, tell the user:\n\nRun `/deploy` to ship.",
        "The user should then:\n1. Run `/deploy`",
        "You may:\n- Run `/deploy`",
        "Suggest next steps, such as:\n- Run `/deploy` to ship",
        "Suggest next steps, such as: run `/deploy` to ship",
        "End your report with: \"Next step: run /deploy\".",
        "Close on “All done. Run /deploy now”.",
        "Close on 'Next step: run /deploy'.",
    ];
    let sandbox = Sandbox::new();
    sandbox.write(".claude/skills/deploy/SKILL.md", agent("deploy", "---"));
    for (prompts, severity) in [(&orders[..], "error"), (&passing[..], "note")] {
        for prompt in prompts {
            sandbox.write(".claude/agents/a.md", agent("a", &format!("tools: Read\n---\n{prompt}")));
            let last_line = 5 + prompt.lines().count();
            assert_eq!(
                found(&sandbox, &[]),
                [format!("skill-unreachable {severity} {last_line}")],
                "{prompt}"
            );
        }
    }
}

#[test]
fn an_agent_that_runs_the_session_is_not_judged_as_a_subagent() {
    const TOOLS: &str = "tools: Read, AskUserQuestion, TaskList, Agent(Plan)";
    const AS_SUBAGENT: [&str; 3] =
        ["tools-background-removed warning 4", "tools-removed warning 4", "tools-widened warning 4"];
    let findings = |more_fields: &str, other_file: Option<(&str, &str)>| {
        let sandbox = Sandbox::new();
        sandbox.write(".claude/agents/boss.md", agent("boss", &format!("{TOOLS}\n{more_fields}\n---")));
        if let Some((path, text)) = other_file {
            sandbox.write(path, text);
        }
        let findings = found(&sandbox, &[]);
        let definition = &sandbox.sdc(&["explain", "boss", "--json"]).ok().json()["definition"];
        assert_eq!(definition["main_agent"], findings.is_empty());
        findings
    };
    assert!(findings("initialPrompt: Begin", None).is_empty());
    assert!(findings("description: Best as the main agent of a session", None).is_empty());
    assert!(findings("", Some((".claude/settings.json", r#"{"agent": "boss"}"#))).is_empty());

    assert_eq!(findings("", None), AS_SUBAGENT);
    assert_eq!(findings("description: Not meant as the main agent", None), AS_SUBAGENT);
    let fork = (".claude/skills/s/SKILL.md", "---\ncontext: fork\nagent: boss\n---");
    assert_eq!(findings("initialPrompt: Begin", Some(fork)), AS_SUBAGENT);
}

#[test]
fn what_starts_without_claude_md_is_listed_with_the_lines_that_it_misses() {
    let sandbox = Sandbox::new();
    sandbox.write("CLAUDE.md", "- Test first\nNever push.\nA greeting.");
    sandbox.write(".claude/agents/a.md", agent("a", "---"));
    sandbox.write(".claude/agents/b.md", agent("b", "omitClaudeMd: true\n---"));
    sandbox.write(".claude/skills/s/SKILL.md", agent("s", "context: fork\nagent: Explore\n---"));
    let list = sandbox.sdc(&["list", "--json"]).ok().json();
    let missing: Vec<_> =
        list["definitions"].as_array().unwrap().iter().map(|one| one.get("missing_directives")).collect();
    assert_eq!(missing, [None, Some(&json!(2)), Some(&json!(2))]);
}

#[test]
fn a_file_that_the_client_cannot_read_is_named_with_the_cause() {
    let sandbox = Sandbox::new();
    let text = format!("\u{FEFF}{}", agent("a", "---"));
    sandbox.write(".claude/agents/a.md", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.sdc(&["check"]).exits(1).says("not saved as UTF-8");
}
