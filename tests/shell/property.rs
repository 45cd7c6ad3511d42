//! Composes commands from a seed, and compares what sdc predicts with what bash and zsh do.

use fastrand::Rng;

use crate::support::run;
use crate::trial::{Trial, seeds};

const ROUNDS: u64 = 200;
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
    "v='A B'; touch \"${v% *}\"",
    "a=(A B); touch ${a[1]}",
    "a=(A B); touch $a",
    "a=(A B); touch \"${a[@]}\"",
    "v='D/*.py'; touch $v",
    "v='D/p D/q'; touch $v",
    "touch $(echo A B)",
    "grep -rl TODO D | xargs -r sed -i s/TODO/done/",
    "(mkdir -p D/k && cd D/k\ntouch f)",
];
/// More of them, in zsh's own syntax.
const IN_ZSH: &[&str] = &[
    "echo x >! A",
    "echo x >>! A",
    "echo x &>| A",
    "echo x > A > B",
    "rm -f D/**/*.py",
    "touch D/**/*.py",
    "touch D/*.py(.)",
    "v=A; touch $v:r.txt ${v:h}/t",
    "v='A B'; touch ${=v}",
    "n=2; touch D/f{1..$n}",
    "for f (A B) touch $f",
    "cp =(echo a) A",
    "echo A | read v; touch $v",
    "(true | cd D; touch here)",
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
    shapes: Vec<&'static str>,
    /// Whether a path outside the scope may be written.
    strays: bool,
}

impl Composer {
    fn pick(&mut self, inside: &[&'static str], outside: &[&'static str]) -> &'static str {
        let from = if self.strays && self.random.bool() { outside } else { inside };
        from[self.random.usize(..from.len())]
    }

    fn file(&mut self) -> &'static str {
        let inside = [
            "src/auth/util.py",
            "src/auth/login.py",
            "src/auth/new.py",
            "tests/auth/test_login.py",
            "docs/../src/auth/z",
        ];
        self.pick(&inside, &["docs/guide.md", "src/billing/pay.py", "src/auth/billing/pay.py", "new.txt"])
    }

    fn command(&mut self, depth: u64) -> String {
        if depth == 0 {
            return self.simple();
        }
        let shape = COMPOUND[self.random.usize(..COMPOUND.len())]
            .replace("g()", &format!("g{depth}()"))
            .replace("; g", &format!("; g{depth}"));
        shape.replace('X', &self.command(depth - 1)).replace('Y', &self.command(depth - 1))
    }

    fn simple(&mut self) -> String {
        let shape = self.shapes[self.random.usize(..self.shapes.len())];
        let folder = self.pick(&["src/auth", "tests/auth"], &["docs", "src/billing", "src/auth/billing"]);
        let paths = [("A", self.file()), ("B", self.file()), ("D", folder), ("R", "scripts/gen.sh")];
        let fill = |word: &str| {
            let letters = word.trim_end_matches(|letter: char| !letter.is_ascii_uppercase());
            let path = paths.iter().find(|(name, _)| *name == letters);
            path.map_or(word.to_owned(), |(name, path)| word.replacen(name, path, 1))
        };
        let text: String =
            shape.split_inclusive(|letter: char| !letter.is_ascii_uppercase()).map(fill).collect();
        let can_be_quoted = !text.contains('\'');
        match self.random.u8(..10) {
            0 if can_be_quoted && !IN_ZSH.contains(&shape) => format!("timeout 9 bash -c '{text}'"),
            1 if can_be_quoted => format!("eval '{text}'"),
            _ => format!("{{ {text}; }}"),
        }
    }
}

fn predictions_hold(shell: &'static str, shapes: &[&'static str]) {
    let trial = Trial::new().shell(shell).after("mkdir -p tests/auth/a/b; echo > tests/auth/a/b/deep.py");
    let sandbox = &trial.sandbox;
    trial.keep();
    let before = sandbox.files();
    let mut changing = 0;
    for seed in seeds(ROUNDS) {
        let mut composer =
            Composer { random: Rng::with_seed(seed), shapes: shapes.into(), strays: seed % 2 == 0 };
        let command = composer.command(seed / 2 % 3);
        let verdict = trial.verdict(&command);
        assert!(
            composer.strays || verdict.is_allowed(),
            "seed {seed} stays in the scope:\n{command}\n{verdict}"
        );
        if !verdict.is_known() {
            continue;
        }
        run(sandbox.command(shell).args(["-c", &command]), "");
        let changed = sandbox.changed_since(&before);
        let missed: Vec<_> = changed.iter().filter(|path| !verdict.foresees("write", path)).collect();
        assert!(missed.is_empty(), "seed {seed} changed {missed:?}:\n{command}\n{verdict}");
        if !changed.is_empty() {
            changing += 1;
        }
        trial.restore();
    }
    println!("{changing} of {} were fully known and changed files", seeds(ROUNDS).count());
    assert!(changing * 2 > seeds(ROUNDS).count());
}

#[test]
fn predictions_hold_under_real_bash() {
    predictions_hold("bash", SIMPLE);
}

#[test]
#[ignore = "needs zsh"]
fn predictions_hold_under_real_zsh() {
    predictions_hold("zsh", &[SIMPLE, IN_ZSH].concat());
}
