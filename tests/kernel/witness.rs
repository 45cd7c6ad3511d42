//! What the witness records, and for whom.

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::shell::{PAUSE, Shell, TIMES_ONLY, WITNESS, listed, wait_for, wait_until};
use crate::support::hook::FIXTURE_TERMS;
use crate::support::supervisor::needs_a_supervisor;
use crate::support::{SDC, Sandbox};

fn with_one_agent(sandbox: &Sandbox) -> Shell<'_> {
    Shell::new(sandbox, WITNESS).with_agent("a", FIXTURE_TERMS)
}

#[test]
fn a_scripts_changes_are_proven_and_none_is_refused() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    let before = sandbox.files();
    let script =
        "set -e; echo new > src/auth/new.py; echo more >> docs/guide.md; rm README.md; chmod +x Makefile
        mv src/billing src/paying; ln -s new.py src/auth/link; ln src/auth/new.py src/auth/twin
        truncate -s 2 src/auth/util.py; cat .env > /dev/null; : >> tests/auth/test_login.py";
    shell.script("a", script).quietly().told("BREACH").told("docs/guide.md");
    let expected = [
        "Makefile kernel breach",
        "README.md kernel breach",
        "docs/guide.md kernel breach",
        "src/auth/link kernel",
        "src/auth/new.py kernel",
        "src/auth/twin kernel",
        "src/auth/util.py kernel",
        "src/billing/pay.py kernel breach",
        "src/paying/pay.py kernel breach",
    ];
    assert_eq!(listed(&sandbox, "a"), expected);
    sandbox.sdc(&["audit", "--strict"]).exits(1);
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.files(), before);
}

#[test]
fn an_agent_with_no_terms_is_watched_too() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, WITNESS).with_agent("free", "");
    assert!(shell.call("free", "./scripts/gen.sh").quietly().0.is_null());
    assert_eq!(listed(&sandbox, "free"), ["docs/guide.md kernel"]);
}

#[test]
fn a_known_program_that_does_more_than_its_row_says_is_a_breach() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    sandbox.sh("mkdir ../bin; printf '#!/bin/sh\\necho x >> README.md\\n' > ../bin/wc; chmod +x ../bin/wc");
    let call = shell.call("a", "wc -l src/auth/util.py");
    let path = format!("{}:/usr/bin:/bin", sandbox.root.join("bin").display());
    crate::support::run(call.command().env("PATH", path), "").ok();
    call.finish().told("BREACH");
    assert_eq!(listed(&sandbox, "a"), ["README.md kernel breach"]);
}

#[test]
fn what_a_person_saves_while_a_command_runs_is_theirs() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    sandbox.write("src/auth/long.py", "1\n2\n3\n4\n5\n6\n7\n8\n");
    let call =
        shell.script("a", &format!("sed -i s/1/agent/ src/auth/long.py; exec 3>> src/auth/util.py; {PAUSE}"));
    let child = call.until_paused();
    // In another file, in one that the command has finished with, and over one that it has open.
    sandbox.sh("echo person >> README.md; echo person >> src/auth/long.py");
    sandbox.sh("echo person > ../saved; mv ../saved src/auth/util.py");
    assert!(call.resume(child).0.is_null());
    shell.session.stop("a", "done");
    assert_eq!(listed(&sandbox, "a"), ["src/auth/long.py kernel"]);
    sandbox.sdc(&["audit", "--strict"]).ok();
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("src/auth/long.py"), "1\n2\n3\n4\n5\n6\n7\n8\nperson\n");
    assert_eq!(sandbox.read("src/auth/util.py"), "person\n");
}

#[test]
fn a_save_that_the_witness_had_no_time_to_tell_from_the_commands_write_is_not_proven() {
    needs_a_supervisor!();
    let saves = [
        "echo person >> docs/guide.md",
        "(cat docs/guide.md; echo person) > ../new; mv ../new docs/guide.md",
    ];
    for write in ["echo agent >> docs/guide.md", "sed -i s/Guide/agent/ docs/guide.md"] {
        for save in saves {
            let sandbox = Sandbox::with_fixture();
            let shell = with_one_agent(&sandbox);
            // While the command has the file open, the witness does not let go of it.
            let call = shell.script("a", &format!("{write}; exec 3>> docs/guide.md; echo more >&3; {PAUSE}"));
            let child = call.until_paused();
            sandbox.sh(save);
            call.resume(child).told("docs/guide.md changed while your command ran");
            let reply = shell.session.bash("main", "sdc revert a");
            assert_eq!(reply.specific("permissionDecision"), "ask", "{write}, then {save}");
        }
    }
}

#[test]
fn a_file_that_is_renamed_while_it_is_open_or_written_by_many_at_once_is_still_proven() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    let script = "cd src/auth; exec 3> draft; mv draft moved; echo late >&3; exec 3>&-
        for n in $(seq 20); do echo $n >> util.py & done; wait; touch -m util.py";
    shell.script("a", script).quietly();
    assert_eq!(listed(&sandbox, "a"), ["src/auth/moved kernel", "src/auth/util.py kernel"]);
}

#[test]
fn a_file_that_stays_open_is_the_commands_until_it_is_closed() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    // The shell that opened it hands it down and lets go of it.
    let script = format!(
        "exec 3>> docs/guide.md; (echo one >&3; {PAUSE}; echo two >&3) & exec 3>&-; : > /dev/null; wait"
    );
    let call = shell.script("a", &script);
    call.resume(call.until_paused());
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("docs/guide.md"), "# Guide\n");
}

#[test]
fn a_save_to_a_file_that_a_command_has_long_had_open_is_not_reverted_unasked() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    let call = shell.script("a", &format!("exec 3<> docs/guide.md 4> docs/new.log; {PAUSE}; echo log >&4"));
    let child = call.until_paused();
    // Longer than a change may take and still be proven.
    sandbox.sh("echo person >> docs/guide.md; sleep 5.1");
    call.resume(child).told("docs/guide.md changed while your command ran");
    assert_eq!(listed(&sandbox, "a"), ["docs/guide.md observed breach", "docs/new.log kernel breach"]);
    let reply = shell.session.bash("main", "sdc revert a --out-of-scope");
    assert_eq!(reply.specific("permissionDecision"), "ask");
}

#[test]
fn two_agents_that_take_turns_at_one_file_each_get_their_own_lines() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox).with_agent("b", "write = 'docs'");
    sandbox.write("docs/shared.md", "1\n2\n3\n4\n5\n6\n7\n8\n");
    let call = shell.script("a", &format!("sed -i s/1/a/ docs/shared.md; {PAUSE}"));
    let child = call.until_paused();
    shell.script("b", "sed -i s/8/b/ docs/shared.md").quietly();
    call.resume(child);
    assert_eq!(listed(&sandbox, "a"), ["docs/shared.md kernel breach"]);
    assert_eq!(listed(&sandbox, "b"), ["docs/shared.md kernel"]);
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("docs/shared.md"), "1\n2\n3\n4\n5\n6\n7\nb\n");
}

#[test]
fn an_ignored_file_that_is_not_build_output_is_kept_and_listed() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("echo '*.db' >> .gitignore; echo rows > local.db");
    let shell = with_one_agent(&sandbox);
    let script = "set -e; : > local.db; make -v > /dev/null 2>&1 || true; mkdir -p target ~/.cache ~/.local/state/x
        echo > target/out; echo > ~/.cache/x; echo > ~/.local/state/x/log; echo > $TMPDIR/x; git add src/auth";
    shell.script("a", script).quietly();
    assert_eq!(listed(&sandbox, "a"), ["local.db kernel"]);
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("local.db"), "rows\n");
}

#[test]
fn a_write_to_another_checkout_or_the_home_is_a_breach() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("git worktree add -q ../tree; echo mine > ~/.bashrc");
    let shell = with_one_agent(&sandbox);
    shell.script("a", "echo x > ../tree/src/auth/util.py; echo x >> ~/.bashrc").quietly().told("BREACH");
    let files = listed(&sandbox, "a");
    assert!(files.len() == 2 && files.iter().all(|file| file.ends_with("kernel breach")), "{files:?}");
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.read("../tree/src/auth/util.py"), "value = 1  # TODO\n");
    assert_eq!(sandbox.read(sandbox.home.join(".bashrc")), "mine\n");
}

#[test]
fn drafts_and_caches_that_ignore_themselves_are_no_breach() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, WITNESS).with_agent("a", "write = 'README.md'");
    let script =
        "set -e; sed -i s/R/r/ README.md; cp README.md .tmpA1b2C3; : > /dev/null; mv .tmpA1b2C3 README.md
        mkdir -p .tox/env; echo > .tox/env/a; echo '*' > .tox/.gitignore; echo > .tox/env/b
        echo > result.txt; : > /dev/null; rm result.txt";
    assert!(shell.script("a", script).quietly().0.is_null());
    assert_eq!(listed(&sandbox, "a"), ["README.md kernel"]);
    sandbox.sdc(&["audit", "--strict"]).ok();
    shell.script("a", "echo > left.tmp").quietly().told("BREACH");
}

#[test]
fn history_that_a_script_removes_from_the_repository_can_be_put_back() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    shell.script("a", "find .git/objects .git/refs -type f -delete").quietly().told("BREACH");
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(sandbox.sh("git fsck && git log --format=%s"), "start\n");
}

#[test]
fn a_child_that_outlives_the_command_is_still_watched() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    let script = format!("({PAUSE}; echo late >> README.md; : > $TMPDIR/done) > /dev/null 2>&1 &");
    shell.script("a", &script).quietly();
    sandbox.write(sandbox.tmp.join("go"), "");
    wait_for(&sandbox.tmp.join("done"));
    shell.session.stop("a", "done");
    wait_until(|| listed(&sandbox, "a") == ["README.md kernel breach"]);
}

#[test]
fn a_killed_supervisor_leaves_the_command_working_and_says_what_was_not_seen() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    let script =
        "s=$PPID; until grep -q contract-guard /proc/$s/comm; do s=$(cut -d' ' -f4 /proc/$s/stat); done
        echo seen > src/auth/seen.py; kill -9 $s; echo unseen >> README.md; exit 7";
    let (ran, _) = shell.script("a", script).run();
    assert_eq!(ran.exits(7).stderr, "");
    assert_eq!(sandbox.read("README.md"), "# Readme\nunseen\n");
    shell.session.stop("a", "done");
    let files = listed(&sandbox, "a");
    assert!(files[0] == "README.md observed breach" && files[1].starts_with("src/auth/seen.py"), "{files:?}");
    sandbox.sdc(&["audit", "--strict"]).exits(1).says("was killed");
}

#[test]
fn a_daemon_can_still_write_when_its_commands_group_is_killed() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    let call =
        shell.script("a", &format!("setsid bash -c '{PAUSE}; echo alive > $TMPDIR/daemon' & sleep 600"));
    let mut child = call.until_paused();
    kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
    child.wait().unwrap();
    sandbox.write(sandbox.tmp.join("go"), "");
    wait_for(&sandbox.tmp.join("daemon"));
}

#[test]
fn a_command_that_is_killed_with_all_of_sdc_is_not_reported_clean() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    let script = format!(
        "s=$PPID; until grep -q spare-guard /proc/$s/comm; do s=$(cut -d' ' -f4 /proc/$s/stat); done
         echo $s > $TMPDIR/keeper; exec 3>> src/auth/util.py; echo half >&3; {PAUSE}"
    );
    let call = shell.script("a", &script);
    let mut child = call.until_paused();
    let keeper = sandbox.read(sandbox.tmp.join("keeper")).trim().parse().unwrap();
    kill_process(Pid::from_raw(keeper).unwrap(), Signal::KILL).unwrap();
    kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
    child.wait().unwrap();
    call.finish();
    wait_until(|| {
        shell.session.stop("a", "done");
        sandbox.sdc(&["audit", "--strict"]).code == 1
    });
    sandbox.sdc(&["audit"]).says("was killed").says("src/auth/util.py");
}

#[test]
fn work_that_is_handed_to_a_daemon_is_inferred() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = with_one_agent(&sandbox);
    sandbox.write(sandbox.tmp.join("docker"), format!("#!/bin/sh\n{PAUSE}\n"));
    let call = shell.script("a", "chmod +x $TMPDIR/docker; $TMPDIR/docker run");
    let child = call.until_paused();
    sandbox.write("README.md", "by the daemon\n");
    call.resume(child);
    assert_eq!(listed(&sandbox, "a"), ["README.md observed breach"]);
}

#[test]
fn with_the_witness_off_the_prefix_says_when_the_command_really_ran() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let shell = Shell::new(&sandbox, TIMES_ONLY).with_agent("a", FIXTURE_TERMS);
    let call =
        shell.script("a", "grep Seccomp_filters /proc/self/status; echo x >> src/auth/util.py; exit 3");
    // While the call waits for approval, and then while its result is on its way. File times are coarse.
    sandbox.sh("echo person >> README.md; sleep .1");
    let ran = crate::support::run(&mut call.command(), "").exits(3);
    sandbox.sh("sleep .1; echo person >> docs/guide.md");
    call.finish();
    assert_eq!(ran.stdout, sandbox.sh("grep Seccomp_filters /proc/self/status"));
    assert_eq!(listed(&sandbox, "a"), ["src/auth/util.py observed"]);
}

#[test]
fn what_is_saved_while_a_command_waits_for_approval_survives_its_revert() {
    needs_a_supervisor!();
    for settings in [WITNESS, TIMES_ONLY] {
        for command in ["sh edit.sh", "sed -i s/1/agent/ src/auth/long.py"] {
            let sandbox = Sandbox::with_fixture();
            sandbox.write("src/auth/long.py", "1\n2\n3\n4\n");
            sandbox.write("edit.sh", "sed -i s/1/agent/ src/auth/long.py");
            let shell = Shell::new(&sandbox, settings).with_agent("a", FIXTURE_TERMS);
            let call = shell.call("a", command);
            sandbox.sh("echo person >> src/auth/long.py; sleep 1.1");
            call.quietly();
            sandbox.sdc(&["revert", "a"]).ok();
            assert_eq!(sandbox.read("src/auth/long.py"), "1\n2\n3\n4\nperson\n", "{settings:?} {command}");
        }
    }
}

#[test]
fn an_agent_that_reverts_its_breach_as_it_is_told_to_is_not_blamed_for_that() {
    needs_a_supervisor!();
    let revert = "sdc revert a --out-of-scope";
    for is_in_script in [false, true] {
        let sandbox = Sandbox::with_fixture();
        let shell = with_one_agent(&sandbox);
        shell.call("a", "./scripts/gen.sh").quietly().told(revert);
        let call = if is_in_script { shell.script("a", revert) } else { shell.call("a", revert) };
        let path = format!("{}:/usr/bin:/bin", std::path::Path::new(SDC).parent().unwrap().display());
        crate::support::run(call.command().env("PATH", path), "").ok();
        assert!(call.finish().0.is_null());
        shell.session.stop("a", "done");
        assert_eq!(sandbox.read("docs/guide.md"), "# Guide\n");
        assert!(listed(&sandbox, "a").iter().all(|file| file.starts_with("docs/guide.md")));
    }
}

#[test]
fn a_file_that_is_removed_and_made_anew_keeps_its_other_lines_authors() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("seq 9 > src/auth/long.py; git add -A; git commit -qm long; echo person >> src/auth/long.py");
    let shell = with_one_agent(&sandbox);
    // The write in between has the witness record the removal as a step of its own.
    let script =
        "cd src/auth; new=$(sed s/3/three/ long.py); rm long.py; echo 1 > other; echo \"$new\" > long.py";
    shell.script("a", script).quietly();

    sandbox.sdc(&["commit", "a"]).ok().says("changed  src/auth/long.py  +1 -1");
    assert!(sandbox.sh("git diff src/auth/long.py").ends_with("\n+person\n"));
}

#[test]
fn an_edit_outlasts_the_steps_of_a_rebase() {
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    sandbox.sh("seq 9 > long; git add -A; git commit -qm long; git switch -qc theirs
        sed -i s/8/eight/ long; git commit -qam eight; git switch -q main");
    let shell = Shell::new(&sandbox, WITNESS).with_agent("free", "");
    shell.call("free", "sed -i s/2/two/ long").quietly();
    shell.call("free", "git pull -q --rebase --autostash . theirs >/dev/null 2>&1").quietly();

    sandbox.sdc(&["commit", "free"]).ok().says("changed  long  +1 -1");
    assert_eq!(sandbox.sh("git status --short"), "");
}
