//! The table of programs. To teach sdc one more, add a row here and two lines to tests/shell/kinds.rs.
//!
//! Lists of names and options are separated by spaces.

use super::super::Shell;
use super::super::options::among;
use super::super::state::State;
use super::{
    Invocation, Output, archives, find, git, moves, network, patch, printing, scripts, sdc, search,
    toolchains,
};
use Operands::{Format, Nothing, Read, ReadThenWrite, Special, Write};

/// What a program does with its operands.
#[derive(Clone, Copy)]
pub enum Operands {
    /// They are not files, or only their names are looked at.
    Nothing,
    /// It reads them, or with an `in_place` option rewrites them.
    Read,
    /// It rewrites them, or with an `in_place` option only reads them.
    Format,
    Write,
    /// It reads the first and writes the second.
    ReadThenWrite,
    Special(fn(&mut Shell, &Invocation, &mut State) -> Output),
}

pub struct Program {
    names: &'static str,
    pub subcommand: Option<&'static str>,
    pub operands: Operands,
    /// Options whose value is no file.
    pub valued: &'static str,
    /// Options whose value is a file that is read.
    pub reads: &'static str,
    /// Options whose value is a file that is written.
    pub writes: &'static str,
    /// Options that switch between reading and rewriting the operands.
    pub in_place: &'static str,
    /// Options with which it reads all beneath a folder.
    pub recursive: &'static str,
    /// Options with which it does things that cannot be told.
    pub unknown: &'static str,
    /// 1 if the first operand is a pattern or script, unless one of `script` gives that.
    pub leading: usize,
    pub script: &'static str,
    /// Whether it may always do more than its row says.
    pub opaque: bool,
    /// Whether it needs no rule in `tools` at the end of a pipe.
    pub filter: bool,
    /// Whether it never needs one.
    pub free: bool,
}

const fn row(names: &'static str, operands: Operands) -> Program {
    let (subcommand, leading, opaque, filter, free) = (None, 0, false, false, false);
    let [valued, reads, writes, in_place, recursive, unknown, script] = [""; 7];
    Program {
        names,
        subcommand,
        operands,
        valued,
        reads,
        writes,
        in_place,
        recursive,
        unknown,
        leading,
        script,
        opaque,
        filter,
        free,
    }
}

macro_rules! setters {
    ($($field:ident)*; $($flag:ident)*) => {
        $(const fn $field(self, $field: &'static str) -> Self { Self { $field, ..self } })*
        $(const fn $flag(self) -> Self { Self { $flag: true, ..self } })*
    };
}

impl Program {
    setters!(valued reads writes in_place recursive unknown; opaque filter free);

    const fn script(self, script: &'static str) -> Self {
        Self { leading: 1, script, ..self }
    }

    const fn sub(self, subcommand: &'static str) -> Self {
        Self { subcommand: Some(subcommand), ..self }
    }
}

pub fn find(name: &str, first: Option<&String>) -> Option<&'static Program> {
    let fits = |program: &&Program| {
        among(program.names, name)
            && program.subcommand.is_none_or(|sub| first.is_some_and(|first| first == sub))
    };
    PROGRAMS.iter().find(fits)
}

#[rustfmt::skip]
static PROGRAMS: &[Program] = &[
    // The commonest come first.
    row("git", Special(git::git)),
    row("echo printf pwd", Special(printing::print)).free(),
    row("cat", Special(printing::cat)).filter(),
    row("head tail", Read).valued("-n -c -s --lines --bytes --pid").filter(),
    row("grep egrep fgrep zgrep", Special(search::grep)).script("-e -f --regexp --file").reads("-f --file --exclude-from").filter()
        .valued("-A -B -C -m -d -D --include --exclude --exclude-dir --max-count --context --after-context --before-context --label --directories"),
    row("rg ag", Special(search::ripgrep)).script("-e -f --regexp --file").reads("-f --file --ignore-file").unknown("--pre").filter()
        .valued("-A -B -C -m -g -t -T -j -M -r -E -d --glob --iglob --type --type-not --type-add --max-count --context --after-context \
                 --before-context --max-depth --replace --sort --sortr --color --colors --encoding --max-columns --max-filesize --threads --ignore"),
    row("ls", Special(printing::list)).valued("-I -w --ignore"),
    row("find", Special(find::find)),
    row("sed gsed", Special(scripts::sed)).script("-e -f --expression --file").valued("-i? -l").reads("-f --file").unknown("-f --file").filter(),

    // Programs that touch no file's content.
    row("sleep seq expr yes", Nothing).free(),
    row("dirname basename realpath readlink date", Special(printing::names)).valued("-d -s -I? --date --suffix").reads("-f?").free(),
    row("tr", Nothing).filter(),
    row("which type whereis whoami id groups hostname uname arch nproc uptime printenv locale tty stat du df free ps pgrep pidof lsof \
         kill pkill killall getconf cal clear tput sync ss netstat lscpu lsblk sw_vers getent dig nslookup ping", Nothing),
    row("tree", Nothing).valued("-L -I -P").writes("-o"),
    row("fd fdfind", Nothing).valued("-e -t -d -E").unknown("-x -X --exec --exec-batch"),

    // Readers.
    row("wc tac nl rev less more strings hexdump hd zcat bzcat xzcat cmp comm expand unexpand md5 bat", Read).valued("--files0-from").filter(),
    row("md5sum sha1sum sha256sum sha512sum shasum cksum b2sum sum", Read).valued("-a").filter(),
    row("cut paste fold fmt column od join pr", Read).valued("-d -f -c -b -w -s? -t? -j -N -A --delimiter --fields --width").filter(),
    row("file", Read).valued("-m -F").reads("-f").unknown("-C"),
    row("base64 base32", Read).valued("-w --wrap").reads("-i").writes("-o").filter(),
    row("diff colordiff", Read).valued("-U -C -x -I -L -W --exclude --label").recursive("-r --recursive").reads("--from-file --to-file"),
    row("sort", Read).valued("-k -t -S -T --key --field-separator").writes("-o --output").unknown("--compress-program").filter(),
    row("shuf", Read).valued("-n -i").writes("-o --output").filter(),
    row("iconv", Read).valued("-f -t").writes("-o --output").filter(),
    row("uniq", ReadThenWrite).valued("-f -s -w").filter(),
    row("json.tool", ReadThenWrite).valued("--indent").filter(),
    row("xxd", ReadThenWrite).valued("-c -g -l -s -o -n").filter(),
    row("jq", Special(scripts::jq)).filter(),
    row("yq", Read).script("--from-file").valued("-o -p -I").in_place("-i --inplace --in-place").unknown("-s --split-exp").filter(),
    row("awk gawk mawk nawk", Special(scripts::awk)).script("-f -e --file --source").valued("-F -v -i").reads("-f --file").unknown("-f --file").filter(),
    row("perl ruby", Special(scripts::perl)).script("-e -E").valued("-i? -I -M? -m? -F? -r -x? -C?"),

    // Writers.
    row("tee sponge", Write).filter(),
    row("touch", Write).valued("-d -t -r --date --reference"),
    row("truncate shred fallocate mkfifo", Write).valued("-s -r -n -l -m -o --size --reference"),
    row("dos2unix unix2dos", Write).unknown("-n --newfile"),
    row("mkdir", Special(moves::make_folders)).valued("-m --mode"),
    row("mktemp", Special(moves::make_temporary)).valued("-p --suffix").free(),
    row("rm unlink rmdir trash", Special(moves::remove)),
    row("cp mv ln", Special(moves::transfer)).valued("-t -S --target-directory --suffix").unknown("-b --backup --parents"),
    row("install", Special(moves::transfer)).valued("-t -m -o -g --target-directory --mode --owner --group").unknown("-b --backup -s"),
    row("rsync scp", Special(moves::synchronize)).valued("-e -P? -i? --exclude --include --filter --rsh"),
    row("chmod chown chgrp", Special(moves::change_mode)),
    row("dd", Special(moves::dd)),
    row("split csplit", Special(moves::split)).valued("-a -b -C -l -n -f --prefix"),
    row("patch", Special(patch::patch)).valued("-p -d -F --strip --directory").reads("-i --input").writes("-o -r --output"),
    row("ed ex vi vim nvim nano", Write).valued("-c -S -u -p --cmd").opaque(),

    // Archivers and downloaders.
    row("tar gtar bsdtar", Special(archives::tar)),
    row("zip", Special(archives::zip)),
    row("unzip", Special(archives::unzip)).valued("-d -P"),
    row("gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd", Special(archives::compress)).valued("-T").writes("-o").unknown("-r -S -N --suffix").filter(),
    row("curl", Special(network::curl)).reads("-T -K --upload-file --config --cacert --cert --key").unknown("-K --config -J --remote-header-name")
        .writes("-D -c --dump-header --cookie-jar --trace --trace-ascii --stderr --etag-save")
        .valued("-o -X -H -d -F -u -A -e -m -w -x -b -r -C --output --output-dir --request --header --data --data-binary --data-raw \
                 --data-urlencode --json --form --user --user-agent --max-time --connect-timeout --write-out --retry --proxy --url"),
    row("wget", Special(network::wget)).valued("-O -P -T -t -U --output-document --directory-prefix --header").reads("-i --post-file --body-file")
        .writes("-o -a --output-file --append-output"),

    // Formatters. Most also follow imports or run plugins.
    row("black isort", Format).valued("-l -t -c? --line-length --target-version --config --profile --exclude").in_place("--check --check-only --diff -c").opaque(),
    row("ruff", Format).sub("format").valued("--config --line-length --exclude --target-version").in_place("--check --diff"),
    row("ruff", Read).sub("check").valued("--config --select --ignore --extend-select --exclude --output-format --line-length").in_place("--fix --fix-only").writes("-o --output-file").unknown("--fix --fix-only --add-noqa"),
    row("rustfmt", Format).valued("--edition --config --config-path --emit").in_place("--check --emit --version").opaque(),
    row("prettier", Read).valued("--config --parser --plugin --ignore-path --log-level --print-width --tab-width").in_place("-w --write").opaque(),
    row("eslint stylelint", Read).valued("-c -f --config --ext --format --max-warnings --rule").in_place("--fix").writes("-o --output-file").opaque(),
    row("gofmt goimports gofumpt shfmt", Read).valued("-r -i -ln -local").in_place("-w --write").opaque(),
    row("clang-format autopep8 yapf autoflake", Read).valued("--style --max-line-length").in_place("-i --in-place").opaque(),
    row("rubocop", Read).valued("-c --config --only --except --format").in_place("-a -A --autocorrect --autocorrect-all").opaque(),
    row("mix", Format).sub("format").in_place("--check-formatted --dry-run").opaque(),
    row("terraform tofu deno", Format).sub("fmt").valued("-check -diff").in_place("--check -check -diff").opaque(),

    row("go", Special(toolchains::subcommand)).valued("-o -tags -ldflags -gcflags -C").unknown("-C -w -u -mod -toolexec -vettool"),
    row("gh bd docker podman kubectl npm pnpm pip pip3 uv brew", Special(toolchains::subcommand)).valued("-R --repo"),
    row("sdc subagent-delegation-contract", Special(sdc::sdc)),
];
