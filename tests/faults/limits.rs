use serde_json::{Value, json};

use crate::support::hook::{FIXTURE_TERMS, Reply, Session};
use crate::support::{Ran, SDC, Sandbox, run};

/// Sends a call to a hook that may use `megabytes` of memory.
fn capped(session: &Session, megabytes: usize, tool: &str, input: Value) -> Ran {
    let cap = if cfg!(target_os = "linux") { format!("ulimit -d {}", megabytes << 10) } else { ":".into() };
    let event =
        session.event("PreToolUse", "a", json!({"tool_name": tool, "tool_input": input, "tool_use_id": "t"}));
    run(session.sandbox.command("sh").args(["-c", &format!("{cap}; exec {SDC} hook")]), event.to_string())
}

#[test]
fn a_large_event_is_judged_and_a_larger_one_refused() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    let write = |path: &str, megabytes: usize| {
        capped(&session, 300, "Write", json!({"file_path": path, "content": "x".repeat(megabytes << 20)}))
    };
    write("README.md", 70).ok().says("OUT_OF_SCOPE_WRITE");
    write("src/auth/a", 129).exits(2).says("larger than the limit");
}

#[test]
fn commands_past_a_limit_are_refused_and_bombs_below_them_end() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    let nested = |open: &str, close: &str, depth| format!("{}x{}", open.repeat(depth), close.repeat(depth));
    let doubling = format!("a=xx; {} rm README.md", "a=$a$a; ".repeat(60));
    for (command, verdict) in [
        (format!("echo {}", "x".repeat(300_000)), "longer than 262144 bytes"),
        ("true;".repeat(9000), "outside heredocs"),
        (format!("touch {}", "'src/auth/a' ".repeat(2000)), "too many paths"),
        (format!("touch {}", format!("'src/auth/{}b' ", "a/".repeat(1000)).repeat(100)), "too deep"),
        (format!("cat {}.env", "a ".repeat(5000)), "too many paths"),
        (nested("$(", ")", 200), "nested more than 32"),
        (nested("echo $(", ")", 7), "substitutions more than 6"),
        (nested("if ", "; then :; fi", 40), "nested more than 32"),
        (nested("${a:-", "}", 5000), "nested more than 32"),
        (format!("cat > README.md <<E\n{}\nE", "((( it's ".repeat(25_000)), "README.md"),
        (format!("echo {}; rm README.md", "{a,b}".repeat(40)), "README.md"),
        ("for a in {1..999}; do for b in {1..999}; do echo $a; done; done; rm README.md".into(), "README.md"),
        ("f() { f; f; f; }; f; rm README.md".into(), "README.md"),
        (doubling, "README.md"),
        (format!("{}rm README.md; rm Makefile", "eval ".repeat(500)), "Makefile"),
        (format!("rm README.md; eval '{}x'", "! ".repeat(5000)), "README.md"),
        (format!("echo $(({}1)); rm README.md", "-".repeat(11_000)), "sdc: O"),
        (format!("[[ {}a ]]; rm README.md", "a && ! ".repeat(1500)), "sdc: O"),
        (format!("if a; then :; {}fi; rm README.md", "elif a; then :; ".repeat(700)), "sdc: O"),
        (format!("{}rm README.md", "a||".repeat(3900)), "sdc: O"),
        (format!("{}rm README.md", "a&".repeat(6000)), "sdc: O"),
        (format!("{}rm README.md", "a|".repeat(6000)), "sdc: O"),
        (format!("rm README.md\neval '{}&&'", "a||".repeat(3900)), "README.md"),
    ] {
        let ran = capped(&session, 64, "Bash", json!({"command": command}));
        assert!(ran.code == 0 && ran.stdout.contains(verdict), "{:.60}: {ran:?}", command);
        Reply(ran.json()).denied(verdict);
    }
}

#[test]
fn names_from_the_disk_and_long_loops_do_not_count_as_too_many_paths() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", FIXTURE_TERMS);
    let names: Vec<_> = (0..3000).map(|number| format!("src/auth/many/{number}.txt")).collect();
    names.iter().for_each(|name| sandbox.write(name, "a\n"));
    let headers = names.iter().map(|name| format!("--- a/{name}\n+++ b/{name}\n"));
    sandbox.write("src/auth/all.patch", headers.collect::<String>());
    for command in [
        "cp src/auth/many/* src/auth",
        "rm src/auth/many/*.txt",
        "find src/auth/many -type f -delete",
        "find src/auth/many -type f | xargs touch",
        "for f in src/auth/many/*; do cp $f $f.bak; done",
        "patch -p1 -i src/auth/all.patch",
        "for a in {1..200}; do for b in {1..200}; do cp src/auth/login.py src/auth/$a.$b; done; done",
        "touch src/auth/{a,b,c,d}{1..60} src/auth/{e,f,g,h}{1..60}",
        "touch $(seq -f src/auth/%g 5000)",
        "cd src/auth && seq 5000 | xargs touch",
    ] {
        let reply = session.bash("a", command);
        assert!(reply.0.is_null(), "{command}: {}", reply.0);
    }
    session.bash("a", "touch src/auth/many/* README.md").denied("README.md");
}

#[test]
fn terms_and_arguments_past_a_limit_name_it() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox).with_agent("a", "write = 'src'");
    for (terms, cause) in [
        (format!("write = '{}'", "{a,b}".repeat(30)), "more than 256 patterns"),
        (format!("write = '{}'", "a".repeat(2000)), "longer than 1024 bytes"),
        (format!("write = [{}]", "'a',".repeat(2000)), "more than 1000 entries"),
        (format!("constraints = '{}'", "a".repeat(2 << 20)), "larger than the limit"),
        ("forbid_text = '(a{999}){999}'".into(), "size limit"),
    ] {
        session.launch("main", "b", &terms).reply.denied(cause);
    }
    session.file("a", "Write", &"src/".repeat(2000)).denied("longer than 4096 bytes");
    session.ask("a", "mcp__x__put", json!({"paths": vec!["src/a"; 20_000]})).denied("more than 10000 paths");
}
