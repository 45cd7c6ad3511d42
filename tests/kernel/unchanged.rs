//! Watching changes nothing: each of these works as it does without sdc.

use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process};

use crate::shell::{PAUSE, Shell, TIMES_ONLY, WITNESS, listed, run_unprivileged};
use crate::support::hook::{FIXTURE_TERMS, shell_cases};
use crate::support::supervisor::needs_a_supervisor;
use crate::support::{SDC, Sandbox, run};

fn with_one_agent(sandbox: &Sandbox) -> Shell<'_> {
    Shell::new(sandbox, WITNESS).with_agent("a", FIXTURE_TERMS)
}

/// Runs a script bare and watched, each in a project of its own, and returns the watched one.
#[track_caller]
fn behaves_the_same(prepare: impl Fn(&Sandbox), script: &str) -> Sandbox {
    let bare = Sandbox::with_fixture();
    let watched = Sandbox::with_fixture();
    prepare(&bare);
    prepare(&watched);
    let expected = run(bare.command("bash").args(["-c", script]), "").ok();
    let shell = with_one_agent(&watched);
    let (ran, _) = shell.script("a", script).run();
    assert_eq!((ran.code, ran.stdout, ran.stderr), (0, expected.stdout, expected.stderr));
    assert_eq!(watched.files(), bare.files());
    watched
}

#[test]
fn streams_status_signals_and_environment() {
    needs_a_supervisor!();
    for settings in [WITNESS, TIMES_ONLY] {
        let sandbox = Sandbox::with_fixture();
        let shell = Shell::new(&sandbox, settings).with_agent("a", FIXTURE_TERMS);
        // `posix_spawn` leaves the C library's own two signals ignored, so those above 28 are cut off.
        let report = "cat; env | grep -v '^SHLVL=' | sort; ls /proc/self/fd; umask
            grep -E '^Sig(Blk|Ign)' /proc/self/status | cut -c-7,18-; exit 7";
        let call = shell.script("a", report);
        let expected = run(sandbox.command("bash").args(["-c", report]), "input").exits(7);
        let ran = run(&mut call.command(), "input").exits(7);
        // A script that is only timed is given one variable and one descriptor, and nothing else.
        let (added, same): (Vec<_>, Vec<_>) =
            ran.stdout.lines().partition(|line| line.starts_with("SDC_CALL=") || *line == "231");
        assert_eq!(added.len(), if settings == WITNESS { 0 } else { 2 });
        assert_eq!((same, ran.stderr), (expected.stdout.lines().collect(), expected.stderr));

        let status = shell.call("a", "./scripts/gen.sh; kill -USR1 $$").command().status().unwrap();
        assert_eq!(status.signal(), Some(libc::SIGUSR1));
        let mut child =
            shell.call("a", &format!("trap 'exit 9' TERM; ./scripts/gen.sh; {PAUSE}")).until_paused();
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(9));
    }
}

#[test]
fn a_timed_command_gets_an_early_signal_and_inherits_an_ignored_one() {
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, TIMES_ONLY).with_agent("a", "");
    // Whether the signal beats the prefix to its handlers is up to the scheduler, so it gets many tries.
    for _ in 0..30 {
        let call = shell.call("a", &format!("trap 'exit 9' TERM; kill $PPID; ./scripts/gen.sh; {PAUSE}"));
        assert_eq!(call.command().status().unwrap().code(), Some(9));
    }
    let call = shell.script("a", "kill -HUP $$; echo alive");
    let mut ignoring = call.under(&["sh", "-c", "trap '' HUP; exec \"$@\"", "sh"]);
    assert_eq!(run(&mut ignoring, "").ok().stdout, "alive\n");
}

#[test]
fn a_call_fails_with_the_kernels_own_error() {
    let script =
        "exec 2>&1; rm none; mv none other; ln README.md Makefile; echo > none/file; echo > README.md/x
        ln -s loop $TMPDIR/loop; (cd $TMPDIR; echo > loop); chmod 0 none; rmdir docs; true";
    behaves_the_same(|_| {}, &format!("bash -c '{script}' script"));
}

#[test]
#[ignore = "needs python3, perl and make"]
fn every_hidden_breach_runs_and_is_flagged() {
    for command in shell_cases("hidden") {
        let bare = Sandbox::with_fixture();
        let before = bare.files();
        let expected = run(bare.command("bash").args(["-c", &command]), "");
        let sandbox = Sandbox::with_fixture();
        let shell = with_one_agent(&sandbox);
        let (ran, _) = shell.script("a", &command).run();
        assert_eq!((ran.code, sandbox.files()), (expected.code, bare.files()), "{command}");
        let is_outside = |path: &String| !path.starts_with("src/auth/") && !path.starts_with("tests/auth/");
        let files = listed(&sandbox, "a");
        for path in bare.changed_since(&before).into_iter().filter(is_outside) {
            assert!(
                files.contains(&format!("{path} kernel breach")),
                "{command}: {path} is not in {files:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs gcc"]
fn io_uring_works_and_what_it_changes_is_inferred() {
    let build = |sandbox: &Sandbox| {
        sandbox.write(sandbox.tmp.join("ring.c"), include_str!("programs/ring.c"));
        sandbox.sh("gcc -o $TMPDIR/ring $TMPDIR/ring.c");
    };
    let sandbox = behaves_the_same(build, "$TMPDIR/ring README.md");
    assert_eq!(listed(&sandbox, "a"), ["README.md observed breach"]);
}

#[test]
#[ignore = "needs node"]
fn the_ring_that_node_makes_for_its_event_loop_is_no_reason_to_infer() {
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    let call =
        shell.script("a", &format!("node -e 'fs.promises.writeFile(\"src/auth/a.js\", \"\")'; {PAUSE}"));
    let child = call.until_paused();
    sandbox.write("README.md", "a person's\n");
    call.resume(child);
    shell.session.stop("a", "done");
    assert_eq!(listed(&sandbox, "a"), ["src/auth/a.js kernel"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs gcc, and a kernel that runs 32-bit programs"]
fn a_32_bit_program_runs_and_is_seen() {
    let build = |sandbox: &Sandbox| {
        sandbox.write(sandbox.tmp.join("narrow.c"), include_str!("programs/narrow.c"));
        sandbox.sh("gcc -m32 -static -nostdlib -fno-pie -o $TMPDIR/narrow $TMPDIR/narrow.c");
    };
    let sandbox = behaves_the_same(build, "$TMPDIR/narrow");
    assert_eq!(listed(&sandbox, "a"), ["README.md kernel breach", "docs/guide.md kernel breach"]);
}

#[test]
#[ignore = "needs bubblewrap, and user namespaces"]
fn mounts_and_a_nested_sandbox_work_and_their_paths_are_traced_back() {
    let script = r#"set -e
        bwrap --ro-bind / / --dev /dev --tmpfs /mnt --bind "$PWD" '/mnt/my work' --chdir '/mnt/my work' --unshare-all \
            sh -c 'echo a >> README.md; echo b > "/mnt/my work/src/auth/b.py"; echo private > /mnt/file'
        unshare --map-root-user --mount sh -c 'mount -t tmpfs none docs; echo hidden > docs/guide.md; echo c > src/auth/c.py'"#;
    let sandbox = behaves_the_same(|_| {}, script);
    assert_eq!(
        listed(&sandbox, "a"),
        ["README.md kernel breach", "src/auth/b.py kernel", "src/auth/c.py kernel"]
    );
}

#[test]
#[ignore = "needs gdb and strace"]
fn debuggers_work_and_what_they_run_is_seen() {
    let script = "set -e; strace -f -o /dev/null sh -c 'echo a >> README.md'
        gdb -nx -batch -ex 'catch syscall write' -ex run -ex continue -ex continue --args /bin/sh -c 'echo b >> Makefile' 2>&1 |
            grep -c 'Catchpoint 1 (call'";
    let sandbox = behaves_the_same(|_| {}, script);
    assert_eq!(listed(&sandbox, "a"), ["Makefile kernel breach", "README.md kernel breach"]);
}

#[test]
#[ignore = "needs ssh and python3"]
fn ssh_and_other_programs_that_close_their_memory_work() {
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    // `ssh -G` prints the settings for a host, and connects to nothing.
    let script = r#"set -e; ssh-keygen -q -t ed25519 -N '' -f $TMPDIR/key; ssh -F /dev/null -G example | grep '^port'
        python3 -c "import ctypes; c = ctypes.CDLL(None); c.prctl(4, 0); print('dumpable', c.prctl(3)); open('README.md', 'w')""#;
    let call = shell.script("a", script);
    run_unprivileged(&sandbox, &mut call.command()).ok().says("port 22").says("dumpable 0");
    call.finish();
    assert_eq!(listed(&sandbox, "a"), ["README.md observed breach"]);
}

/// A setuid program, to stand for `sudo`.
const SU: &str = "su --help > /dev/null";
const MAY_GAIN_PRIVILEGES: &str = "grep -q 'NoNewPrivs:.0' /proc/self/status";

#[test]
#[ignore = "needs a setuid su"]
fn a_line_or_its_script_that_names_a_setuid_program_runs_unwatched() {
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    sandbox.write("deploy.sh", format!("#!/bin/sh\n{SU}\n"));
    for (number, line) in [SU, "sh deploy.sh", "passwd --help > /dev/null"].into_iter().enumerate() {
        let call =
            shell.call("a", &format!("{line}; {MAY_GAIN_PRIVILEGES} && echo {number} >> src/auth/util.py"));
        run_unprivileged(&sandbox, &mut call.command()).ok();
        call.finish();
    }
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("src/auth/util.py"), "value = 1  # TODO\n");
}

#[test]
#[ignore = "needs a setuid su, and python3"]
fn a_program_in_another_language_that_calls_sudo_runs_unwatched() {
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    // It stands for `sudo`, and is only looked at.
    let setuid = sandbox.root.join("bin");
    sandbox.sh("mkdir ../bin; ln -s $(command -v su) ../bin/sudo");
    sandbox.write("deploy.py", "command = ['sudo', 'true']\n");
    sandbox.write("draw.py", "screen = su = 1\n");
    sandbox.write("setup", "python3 deploy.py\n");
    for (line, code) in [("python3 -B deploy.py", 0), ("bash setup", 0), ("python3 draw.py", 1)] {
        let call = shell.call("a", &format!("{line}; {MAY_GAIN_PRIVILEGES}"));
        let path = format!("PATH={}:/usr/bin:/bin", setuid.display());
        run_unprivileged(&sandbox, &mut call.under(&["env", &path])).exits(code);
        call.finish();
    }
}

#[test]
#[ignore = "needs a setuid su"]
fn a_command_that_hides_a_setuid_program_is_told_and_runs_unwatched_the_next_time() {
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    let command = format!("$(echo us | rev) --help > /dev/null; {MAY_GAIN_PRIVILEGES}");
    let first = shell.call("a", &command);
    run_unprivileged(&sandbox, &mut first.command()).exits(1);
    first.finish().told("run the same command again");
    run_unprivileged(&sandbox, &mut shell.call("a", &command).command()).ok();
}

#[test]
fn a_command_that_needs_a_supervisor_of_its_own_runs_unwatched() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, WITNESS).with_agent("a", "");
    sandbox.sdc(&["encode", "--task", "t", "--output", "../c.json"]).ok();
    let nested = format!("{SDC} run --contract ../c.json -- true");
    shell.call("a", &nested).quietly();

    // As sdc's own tests do it: from a program that the project lists, or else at the second try.
    sandbox.write("../suite", &nested);
    let listed = shell.call("a", "sh ../suite");
    run(listed.command().env("SDC_UNWATCHED", "make, suite"), "").ok();
    let (ran, reply) = shell.call("a", "sh ../suite").run();
    ran.exits(2);
    reply.told("run the same command again");
    shell.call("a", "sh ../suite").quietly();
}

#[test]
fn everyday_words_do_not_keep_a_line_from_being_watched() {
    needs_a_supervisor!();
    for unwatched in [None, Some(""), Some("cargo, ")] {
        let sandbox = Sandbox::with_fixture();
        let shell = Shell::new(&sandbox, WITNESS).with_agent("a", "");
        sandbox.write("../format", "echo formatted >> README.md");
        for words in [".", "..", "/", "./", "--root=.", "./...", "src/..", "'' -", "/usr/bin ~", "'a, b'"] {
            let call = shell.call("a", &format!("sh ../format {words}"));
            run(call.command().envs(unwatched.map(|list| ("SDC_UNWATCHED", list))), "").ok();
            call.finish();
            assert_eq!(listed(&sandbox, "a"), ["README.md kernel"], "{words} with {unwatched:?}");
        }
    }
}

#[test]
fn under_a_listener_that_is_already_there_the_command_runs_and_is_inferred() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    let call = shell.call("a", "./scripts/gen.sh");
    let elsewhere = Sandbox::with_fixture();
    let outer = Shell::new(&elsewhere, WITNESS).with_agent("outer", "");
    let words = [shell.prefix.to_str().unwrap(), &call.line].map(|word| shlex::try_quote(word).unwrap());
    let (project, state) = (sandbox.project.display(), sandbox.state.display());
    outer.script("outer", &format!("cd {project}; SDC_HOME={state} {}", words.join(" "))).quietly();
    call.finish();
    assert_eq!(listed(&sandbox, "a"), ["docs/guide.md observed breach"]);
}

#[test]
#[ignore = "needs bubblewrap, and user namespaces"]
fn with_read_only_state_or_no_proc_the_command_runs_and_is_inferred() {
    for obstacle in ["--ro-bind $SDC_HOME $SDC_HOME", "--tmpfs /proc"] {
        let sandbox = Sandbox::with_fixture();
        let shell = with_one_agent(&sandbox);
        let call = shell.call("a", "./scripts/gen.sh");
        let wrapper = format!("exec bwrap --dev-bind / / {obstacle} \"$@\"");
        assert_eq!(run(&mut call.under(&["sh", "-c", &wrapper, "sh"]), "").ok().stderr, "");
        call.finish();
        assert_eq!(listed(&sandbox, "a"), ["docs/guide.md observed breach"], "{obstacle}");
    }
}

#[test]
#[ignore = "needs python3"]
fn a_signal_handler_never_interrupts_making_a_folder() {
    let script = "python3 -c \"
import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, .0002, .0002)
for _ in range(5000):
    os.mkdir('src/auth/d')
    os.rmdir('src/auth/d')
signal.setitimer(signal.ITIMER_REAL, 0)\"";
    behaves_the_same(|_| {}, script);
}
