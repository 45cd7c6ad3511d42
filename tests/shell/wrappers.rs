//! Commands that run other commands, and pipes that feed them.

use crate::trial::{READ, Trial, WRITE};

/// Each of these, put before a command, runs it.
const WRAPPERS: &str = "
    env -i A=b
    env --un=A --
    timeout --sig KILL 5
    nice -5
    sudo -E -u root
    rtk
    rtk -v proxy
    rtk err
    mise exec --
    mise x node@20 python@3 --
    direnv exec docs
    npx -y
    npx --package=a --yes
    npm exec --
    pnpm
    pnpm --silent exec
    pnpm dlx
    yarn
    bun x
    uv --quiet run --with a --env-file .env
    uv tool run
    poetry run
    conda run -n a
    python3.12 -u -m
    dotenv -e .env --
    doppler run -p a --
    cross-env A=b
    rustup run nightly";

fn wrapped(command: &str) -> String {
    WRAPPERS.trim().lines().map(|wrapper| format!("{wrapper} {command}\n")).collect()
}

#[test]
fn the_command_inside_is_judged() {
    let trial = Trial::new();
    trial.denies(WRITE, &wrapped("prettier --write README.md"));
    trial.check(&wrapped("prettier --write src/auth/util.py"), |verdict| verdict.is_allowed());
    let trial = trial.terms("deny_tools = ['Bash(prisma migrate reset *)']");
    trial.check(&wrapped("prisma migrate reset --force"), |verdict| !verdict.is_allowed());
    trial.check("npx -y prisma@latest migrate reset --force", |verdict| !verdict.is_allowed());
}

#[test]
fn a_wrappers_own_options_are_followed() {
    let writes = r#"
        mise exec -c 'rm README.md'
        mise exec node@20 -C docs -- touch a
        npx -c 'rm README.md'
        npx @biomejs/biome@2 format --write README.md
        nix-shell -p a --run 'rm README.md'
        env -S 'rm README.md'
        env --ch=docs touch a
        command time --out=README.md ls
        rtk git add -A
        direnv exec src/auth touch a
        bash -s README.md <<< 'rm $1'
    "#;
    let watched = r#"
        uv run --directory src/auth touch a
        pnpm -C src/auth exec touch a
        pnpm --filter web exec touch a
        pnpm install README.md docs
        pnpm rm left-pad
        mise exec -- ls
        direnv exec . ls
        env --new-option ls
        xargs --process-slot-var=A ls
        bash --rcfile a -c ls
        rtk cargo test
        rtk init
        rm $(rtk ls src/auth)
    "#;
    let known = "rtk git status -s; rtk ls -la; rtk read README.md -l minimal\nflock 9; command -v rm";
    let reads = "rtk read .env\nrtk grep TOKEN .env\nrtk json -d 2 secrets/key.pem\nuv run cat .env";
    Trial::new().denies(WRITE, writes).watches(watched).knows(known).denies(READ, reads);
}

#[test]
fn a_launcher_needs_a_rule_whatever_it_runs() {
    let trial = Trial::new().terms("tools = ['Bash(uv run pytest *)', 'Bash(ls *)']");
    trial.check("npx echo\nuv run true\npnpm exec cd\npnpm dev", |verdict| !verdict.is_allowed());
    trial.check("uv run pytest -q\ntimeout 5 ls docs", |verdict| verdict.is_allowed());
}

#[test]
fn what_a_search_lists_is_what_xargs_gets() {
    let writes = r#"
        grep -rl TODO src | xargs sed -i s/TODO/DONE/
        grep -rlZ 'other\|none' src | xargs -0 sed -i s/1/2/
        grep -rlE 'oth(er|ers)' src | sort -u | xargs -I{} sed -i s/1/2/ {}
        rg -l TODO | xargs -d '\n' perl -pi -e s/1/2/
        sed -i s/1/2/ $(grep -rl TODO src)
        for f in $(rg --files docs); do rm $f; done
    "#;
    let known = r#"
        grep -rl mine src | xargs sed -i s/mine/ours/
        grep -rl TODO src tests | grep -v billing | xargs sed -i s/TODO/DONE/
        grep -rl TODO src --exclude-dir=billing | xargs sed -i s/TODO/DONE/
        grep -rl nowhere src | xargs -I{} rm {}
    "#;
    let watched = r#"
        grep -rl TODO src | head -1 | xargs rm
        echo mine > src/auth/a; grep -rl mine src | xargs rm
        grep -rl "$WORD" src | xargs rm
    "#;
    Trial::new().denies(WRITE, writes).knows(known).watches(watched);
}
