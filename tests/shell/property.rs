//! Composes commands from a seed, and compares what sdc predicts with what bash does.

use fastrand::Rng;

use crate::kinds::{is_known, tried};
use crate::support::hook::FIXTURE_TERMS;
use crate::support::{Sandbox, run};

/// Commands on the files `A` and `B` and the folder `D`, which they may all write. `R` is only read.
const SIMPLE: &[&str] = &[
    "echo x > A",
    "echo y >> A",
    "printf z | tee A B",
    "touch A",
    "rm -f A",
    "cp R A",
    "mv A B",
    "cp R D",
    "mv A D",
    "sed -i s/1/2/ A",
    "sed -i.bak s/e/E/ A",
    "sort -o A R",
    "truncate -s 1 A",
    "chmod 700 A",
    "mkdir -p D/n && touch D/n/f",
    "rm -rf D/n",
    "cat R > A",
    "dd if=R of=A status=none",
    "gzip -f A",
    "tar cf A R",
    "cp -r docs D/n",
    "rm -f D/*.py",
    "touch D/{p,q}.py",
    "F=A; echo v > \"$F\"",
    "for f in D/*.py; do echo l >> $f; done",
    "find D -name '*.py' -delete",
    "find D -type f -exec touch {}.t \\;",
    "echo A | xargs rm -f",
    "(cd D && echo c > here)",
    "cat > A <<EOF\nrm R\nEOF\n:",
    "git checkout -q -- A",
    "ln -sf $PWD/A D/l; echo k > D/l",
    "mv D/n D/m",
    "cat R",
    "grep -c x R",
    "true",
    "false",
    "test -f A",
    "t=$(mktemp); cp R $t; mv $t A",
];
/// Ways to put the commands `X` and `Y` together.
const COMPOUND: &[&str] = &[
    "X; Y",
    "X && Y",
    "X || Y",
    "( X ); Y",
    "{ X; } | cat; Y",
    "if X; then Y; fi",
    "if X; then :; else Y; fi",
    "for i in 1 2; do X; done; Y",
    "g() { X; }; Y; g",
    "case a in a) X;; b) Y;; esac",
    "v=$( X\n); Y",
    "! { X; } && Y",
];

struct Composer {
    random: Rng,
    /// Whether a path outside the scope may be written.
    strays: bool,
}

impl Composer {
    fn pick(&mut self, inside: &[&'static str], outside: &[&'static str]) -> &'static str {
        let from = if self.strays && self.random.bool() { outside } else { inside };
        from[self.random.usize(..from.len())]
    }

    fn command(&mut self, depth: usize) -> String {
        if depth > 0 {
            let shape = COMPOUND[self.random.usize(..COMPOUND.len())]
                .replace("g()", &format!("g{depth}()"))
                .replace("; g", &format!("; g{depth}"));
            let (x, y) = (self.command(depth - 1), self.command(depth - 1));
            return shape.replace('X', &x).replace('Y', &y);
        }
        let mut file = || {
            let inside = [
                "src/auth/util.py",
                "src/auth/login.py",
                "src/auth/new.py",
                "tests/auth/test_login.py",
                "docs/../src/auth/z",
            ];
            self.pick(&inside, &["docs/guide.md", "src/billing/pay.py", "src/auth/billing/pay.py", "new.txt"])
        };
        let (a, b, folder) = (
            file(),
            file(),
            self.pick(&["src/auth", "tests/auth"], &["docs", "src/billing", "src/auth/billing"]),
        );
        let shape = SIMPLE[self.random.usize(..SIMPLE.len())].replace("$PWD", "$\u{1}");
        let text = shape
            .replace('A', a)
            .replace('B', b)
            .replace('D', folder)
            .replace('R', "scripts/gen.sh")
            .replace('\u{1}', "PWD");
        let wrappable = !text.contains('\'');
        match self.random.u8(..10) {
            0 if wrappable => format!("timeout 9 bash -c '{text}'"),
            1 if wrappable => format!("eval '{text}'"),
            _ => format!("{{ {text}; }}"),
        }
    }
}

#[test]
fn predictions_hold_under_real_bash() {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (first, rounds): (u64, u64) = (number("SDC_TEST_SEED", 0), number("SDC_TEST_ROUNDS", 400));
    let (sandbox, mut known, mut changing) = (Sandbox::with_fixture(), 0, 0);
    sandbox.sh("cp -a . ../clean");
    for seed in first..first + rounds {
        let mut composer = Composer { random: Rng::with_seed(seed), strays: seed % 2 == 0 };
        let command = composer.command(seed as usize / 2 % 3);
        let (before, verdict) = (sandbox.files(), tried(&sandbox, FIXTURE_TERMS, &command));
        assert!(
            composer.strays || verdict["allowed"] == true,
            "seed {seed} names nothing outside the scope:\n{command}\n{verdict:#}"
        );
        run(sandbox.command("bash").args(["-c", &command]), "");
        let changed = sandbox.changed_since(&before);
        if is_known(&verdict) {
            let predicted = |path: &&String| {
                verdict["effects"].as_array().unwrap().iter().any(|effect| effect["write"] == **path)
            };
            let missed: Vec<_> = changed.iter().filter(|path| !predicted(path)).collect();
            assert!(missed.is_empty(), "seed {seed} changed {missed:?}:\n{command}\n{}", verdict["effects"]);
            (known, changing) = (known + 1, changing + u64::from(!changed.is_empty()));
        }
        sandbox.sh("find . -mindepth 1 -maxdepth 1 -exec rm -rf {} +; cp -a ../clean/. .");
    }
    println!("{known} of {rounds} fully known, of which {changing} changed files");
    assert!(changing * 2 > rounds);
}
