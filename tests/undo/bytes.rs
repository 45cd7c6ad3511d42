//! Line ends, encodings and git's filters come through byte for byte.

use std::fs;

use crate::{repository, revert, script, session_of};

/// How the file is saved, and what git is told about it.
struct Saving {
    name: &'static str,
    encode: fn(&str) -> Vec<u8>,
    setup: &'static str,
}

fn crlf(text: &str) -> Vec<u8> {
    text.replace('\n', "\r\n").into()
}

fn utf16(text: &str) -> Vec<u8> {
    [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

const SAVINGS: &[Saving] = &[
    Saving { name: "CRLF", encode: crlf, setup: "" },
    Saving {
        name: "mixed",
        encode: |text| text.replace("x\n", "x\r\n").replace('y', "y\ry").into(),
        setup: "",
    },
    Saving { name: "no last newline", encode: |text| text.trim_end().into(), setup: "" },
    Saving { name: "BOM", encode: |text| format!("\u{FEFF}{text}").into(), setup: "" },
    Saving { name: "Latin-1", encode: |text| text.chars().map(|c| c as u8).collect(), setup: "" },
    Saving { name: "eol=crlf", encode: crlf, setup: "echo 'file text eol=crlf' > .gitattributes" },
    Saving { name: "text=auto", encode: crlf, setup: "echo '* text=auto' > .gitattributes" },
    Saving { name: "autocrlf", encode: crlf, setup: "git config core.autocrlf true" },
    Saving {
        name: "CRLF committed before autocrlf",
        encode: crlf,
        setup: "git add file; git config core.autocrlf input",
    },
    Saving {
        name: "a clean filter",
        encode: |text| text.into(),
        setup: "echo 'file filter=case' > .gitattributes; git config filter.case.clean 'tr x X'; git config filter.case.smudge 'tr X x'",
    },
];

#[test]
fn revert_diff_and_commit_keep_every_byte() {
    for Saving { name, encode, setup } in SAVINGS {
        let sandbox = repository("");
        sandbox.write("file", encode("é x\ny\nz\n"));
        sandbox.sh(&format!("{setup}\ngit add -A; git commit -qm file"));
        let session = session_of(&sandbox, &["a", "b"]);
        for (agent, text) in [("a", "é x\ny\nz è\n"), ("b", "ê x\ny\nz è\n")] {
            sandbox.write("../next", encode(text));
            session.run(agent, "cp ../next file");
        }
        let on_disk = || fs::read(sandbox.path("file")).unwrap();
        let id = revert(&sandbox, "a");
        assert_eq!(on_disk(), encode("ê x\ny\nz\n"), "{name}");
        revert(&sandbox, &id);
        assert_eq!(on_disk(), encode("ê x\ny\nz è\n"), "{name}");

        // Git itself says what each agent's lines alone are stored as.
        for (agent, alone) in [("a", "é x\ny\nz è\n"), ("b", "ê x\ny\nz\n")] {
            sandbox.write("../next", encode(alone));
            let blobs = script(
                &sandbox,
                &format!(
                    "cp file ../both; cp ../next file; git add file; git rev-parse :file; git reset -q; cp ../both file
                    sdc diff {agent} | git apply --cached; git rev-parse :file; git reset -q
                    sdc commit {agent} --branch {agent} > /dev/null; git rev-parse {agent}:file"
                ),
            );
            let blobs: Vec<_> = blobs.lines().collect();
            assert_eq!(blobs, [blobs[0]; 3], "{name}: {agent}");
        }
    }
}

#[test]
fn utf16_that_git_stores_as_utf8_is_committed_by_the_line() {
    let sandbox = repository("echo 'file text working-tree-encoding=UTF-16LE-BOM' > .gitattributes");
    sandbox.write("file", utf16("1\n2\n"));
    sandbox.sh("git add -A; git commit -qm file");
    let session = session_of(&sandbox, &["a", "b"]);
    for (agent, text) in [("a", "é\n2\n"), ("b", "é\nè\n")] {
        sandbox.write("../next", utf16(text));
        session.run(agent, "cp ../next file");
    }
    sandbox.sdc(&["commit", "b"]).ok();
    assert_eq!(sandbox.sh("git show HEAD:file"), "1\nè\n");
    sandbox.sdc(&["revert", "a"]).ok();
    assert_eq!(fs::read(sandbox.path("file")).unwrap(), utf16("1\nè\n"));
}
