//! Programs and their options: a line that is refused and one that is not, for each kind.

use crate::support::Sandbox;
use crate::support::hook::Session;
use crate::trial::{READ, Trial, WRITE};

#[test]
fn options_are_read_as_each_program_reads_them() {
    let writes = r#"
        sed --in s/1/2/ README.md
        cp --target=docs src/auth/util.py
        sort --out README.md docs/guide.md
        truncate -s 0 -o README.md
        tar -cf src/auth/a.tar --listed-incremental=docs/snar src/auth
        go test -coverprofile=docs/cover.txt ./...
        go test --coverprofile docs/cover.txt ./...
        base64 -i docs/guide.md -o README.md
        sed -i .bak s/1/2/ README.md
        xxd -r docs/guide.md README.md
        tree -o README.md
    "#;
    let reads = r#"
        od -c .env
        xxd -ps .env
        date -f .env
        date --fi=.env
        hexdump -C .env
        iconv -f ./.env README.md
        base64 -i .env
        tail -r .env
        diff secrets docs -N
        diff -r . docs
        diff docs/.env .
    "#;
    let known = r#"
        go build -tags=production ./...; gofmt -l src; uuidgen
        gzip --to-stdout docs/guide.md
        sed -i .bak 's/1/2/' src/auth/util.py
        stat -f %z .env; date -j -f %Y 2020 +%s; du -sh secrets; ls -lT; md5 -q README.md
        diff docs scripts; diff -r . docs -x .env -x secrets
    "#;
    Trial::new().denies(WRITE, writes).denies(READ, reads).knows(known);
}

#[test]
fn an_option_that_no_row_lists_makes_the_command_unknown() {
    let table = r#"
        cat --new-option README.md
        head -X README.md
        sort --compress-program=sh README.md
        cp --backup README.md src/auth/util.py
        tar --checkpoint-action=exec=sh -tf a.tar
        rg --pre sh TODO docs
        go build -toolexec=sh ./...
        find . -fprintf docs/a %p
        ls --new-option
        RIPGREP_CONFIG_PATH=a rg TODO docs
        GOFLAGS=-toolexec=sh go vet ./...
    "#;
    Trial::new().watches(table);
}

#[test]
fn a_literal_path_that_inline_code_opens_is_read_or_written() {
    let writes = r#"
        python3 -c "open('README.md', 'w').write('x')"
        python3 -c "open('README.md', mode='a')"
        python3 - <<'PY'⏎name = 'docs/guide.md'⏎with open(name, "r+") as f:⏎    pass⏎PY
        python3 -c "from pathlib import Path; (Path('docs') / 'a').write_text('x')"
        python3 -c "import shutil; shutil.rmtree('docs')"
        uv run python -c "import os; os.remove('README.md')"
        echo "open('README.md', 'w')" | python3
        node -e "require('fs').writeFileSync('README.md', 'x')"
        node --input-type=module <<'JS'⏎import {rm} from 'fs'; const p = `docs/guide.md`; await fs.promises.unlink(p)⏎JS
        bun -e 'Bun.write("README.md", "x")'
    "#;
    let reads = r#"
        python3 -c "print(open('.env').read())"
        python -c "import json; json.load(open('secrets/key.pem', encoding='ascii'))"
        python3 -c "import pathlib; p = pathlib.Path('.env'); print(p.read_text())"
        cd secrets && node -p "fs.readFileSync('key.pem', 'utf8')"
        deno eval "Deno.readTextFileSync('.env')"
    "#;
    let watched = r#"
        python3 -c "print('.env is ignored')"
        python3 -c "print(\"open('.env')\")  # open('.env')"
        python3 -c "import os; print(os.path.exists('.env'))"
        python3 -c "print(open('README.md').read()); open('src/auth/a', 'w')"
        python3 -c "import os; os.chdir('src/auth'); open('a', 'w')"
        python3 -c "p = 'README.md'; p = pick(); open(p, 'w')"
        python3 -c "print('a'.replace('README.md', 'docs')); names.remove('README.md')"
        node -e "console.log(process.env.HOME, '.env') // readFileSync('.env')"
    "#;
    Trial::new().denies(WRITE, writes).denies(READ, reads).watches(watched);
}

#[test]
fn a_forbidden_file_that_is_only_loaded_or_left_out_is_no_read() {
    let table = r#"
        docker compose --env-file .env up -d
        docker run --env-file=.env image
        node --env-file .env server.js
        some-tool --exclude .env --ignore=.env
    "#;
    Trial::new().watches(table).denies(READ, "some-tool --env-file a .env\nsome-tool --ignore=a .env");
}

#[test]
fn a_policy_can_describe_more_programs() {
    let trial = Trial::new();
    trial.sandbox.policy(
        "[known_programs.lint]\noperands = 'read'\nflags = ['-q']\nwrites = ['--report']\n\
         [known_programs.'lint fix']\noperands = 'write'\n[known_programs.'pnpm typecheck']",
    );
    let sandbox = &trial.sandbox;
    let session =
        Session::new(sandbox).with_agent("a", "write = ['src/auth/**']\nforbid = ['.env']\nopaque = 'deny'");
    session
        .bash("a", "lint -q README.md --report src/auth/r; lint fix src/auth/util.py; pnpm typecheck")
        .passed();
    session.bash("a", "lint --report=README.md").denied(WRITE);
    session.bash("a", "timeout 5 lint fix README.md").denied(WRITE);
    session.bash("a", "lint .env").denied(READ);
    session.bash("a", "lint --fast README.md").denied("lint --fast");
}

#[test]
fn a_restricted_agent_may_only_look_with_sdc() {
    let sandbox = Sandbox::with_fixture();
    let session = Session::new(&sandbox).with_agent("a", "write = ['src/auth/**']\nopaque = 'deny'");
    for command in
        ["sdc status --json", "sdc watch --once", "sdc diff b src", "sdc commit b --dry-run", "sdc grant -h"]
    {
        session.bash("a", command).passed();
    }
    for (command, named) in [
        ("sdc commit b -m --dry-run", "sdc commit"),
        ("sdc grant a --write '**'", "grant"),
        ("sdc revert b src", "sdc revert"),
        ("sdc bind --subagent-id b --block ''", "sdc bind --block"),
        ("echo {} | ~/.local/bin/sdc-hook", "sdc-hook"),
        ("sdc-shell ls", "sdc-shell"),
        ("sdc status --status-line --after 'rm README.md'", WRITE),
        ("sdc demo --html README.md", WRITE),
    ] {
        session.bash("a", command).denied(named);
    }
}
