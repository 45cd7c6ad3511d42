//! The table of programs. To teach sdc one more, add a row here and two lines to tests/shell/programs.rs.
//!
//! A row lists every option whose effect is known, in GNU's spelling and in BSD's. Any other makes
//! the command unknown. Programs share a row only if they have the same options.
//!
//! The table is a `match`, and not a static list, because the loader would have to patch each
//! pointer of a list at every start.

use super::super::options::Style::{Exact, Go};
use super::row::Operands::{Format, Nothing, Read, ReadThenWrite, Special, Write};
use super::row::{Program, row};
use super::{
    archives, awk, beads, claude, compare, find, git, golang, inline, linters, lookups, moves, patch,
    printing, queries, remote, sdc, search, sed, writers,
};

/// The row for a program, whose first argument is `first`.
#[rustfmt::skip]
pub fn find(name: &str, first: &str) -> Option<Program<'static>> {
    Some(match name {
        // The commonest come first.
        "git" => row(Special(git::git)).any_option(),
        "echo" | "printf" | "pwd" => row(Special(printing::print)).any_option().free(),
        "cat" => row(Special(printing::cat)).filter()
            .flags("-[AbeElnstTuv] --show-all --number-nonblank --show-ends --number --squeeze-blank --show-tabs --show-nonprinting"),
        "head" => row(Read).flags("-[qvz0-9] --quiet --silent --verbose --zero-terminated").valued("-[nc] --lines --bytes").filter(),
        "tail" => row(Read).flags("-[fFqrvz0-9] --retry --quiet --silent --verbose --zero-terminated").filter()
            .valued("-[bncs] --lines --bytes --pid --follow? --sleep-interval --max-unchanged-stats"),
        "grep" | "egrep" | "fgrep" | "ggrep" | "zgrep" => row(Special(search::grep)).script("-e -f --regexp --file").reads("-f --file --exclude-from").filter()
            .flags("-[abcEFGhHiIlLnoPqrRsTUvVwxyzZ0-9] --extended-regexp --fixed-strings --basic-regexp --perl-regexp --ignore-case --no-ignore-case \
                    --word-regexp --line-regexp --null-data --no-messages --invert-match --byte-offset --line-number --line-buffered --with-filename \
                    --no-filename --only-matching --quiet --silent --text --recursive --dereference-recursive --files-without-match \
                    --files-with-matches --count --initial-tab --null --no-group-separator --binary")
            .valued("-[ABCmdD] --include --exclude --exclude-dir --max-count --context --after-context --before-context --label --directories \
                     --devices --binary-files --group-separator --color? --colour?"),
        "rg" => row(Special(search::ripgrep)).style(Exact).script("-e -f --regexp --file").reads("-f --file --ignore-file").filter()
            .unknown("--pre --pre-glob --hostname-bin")
            .flags("-[abcFhHiIlLnNopPqsSuUvVwxz0.] --files --type-list --passthru --binary --block-buffered --line-buffered --byte-offset \
                    --case-sensitive --ignore-case --smart-case --vimgrep --column --no-column --line-number --no-line-number --count --count-matches \
                    --with-filename --no-filename --include-zero --only-matching --crlf --debug --pcre2 --no-pcre2 --files-with-matches \
                    --files-without-match --fixed-strings --follow --heading --no-heading --hidden --no-hidden --invert-match --json --line-regexp \
                    --word-regexp --max-columns-preview --mmap --no-mmap --multiline --multiline-dotall --no-config --no-ignore --no-ignore-dot \
                    --no-ignore-exclude --no-ignore-global --no-ignore-parent --no-ignore-vcs --unrestricted --no-messages --no-unicode --null \
                    --null-data --one-file-system --pretty --quiet --search-zip --stats --text --trim --no-require-git --glob-case-insensitive \
                    --no-context-separator --sort-files")
            .valued("-[ABCmgtTjMrEd] --glob --iglob --type --type-not --type-add --max-count --context --after-context --before-context --max-depth \
                     --maxdepth --replace --sort --sortr --color --colors --encoding --engine --max-columns --max-filesize --threads \
                     --context-separator --field-context-separator --field-match-separator --path-separator --pre --pre-glob --hostname-bin"),
        "ag" => row(Special(search::silver_searcher)).script("").filter().opaque()
            .valued("-[ABCGgmpW] --ignore --ignore-dir --depth --max-count --file-search-regex"),
        "ls" => row(Special(printing::list))
            .flags("-[a-zA-Z1@%,] --all --almost-all --author --escape --ignore-backups --directory --dired --file-type --full-time --no-group \
                    --group-directories-first --human-readable --si --dereference --dereference-command-line --inode --kibibytes --literal \
                    --numeric-uid-gid --quote-name --reverse --recursive --size --context --zero --hide-control-chars --show-control-chars")
            .valued("-I --ignore --hide --block-size --color? --classify? --format --time --time-style --sort --hyperlink? --indicator-style \
                     --quoting-style --tabsize --width"),
        "find" | "gfind" | "bfs" => row(Special(find::find)).any_option(),
        "sed" | "gsed" => row(Special(sed::sed)).script("-e -f --expression --file").reads("-f --file").unknown("-f --file").filter()
            .flags("-[anErsuz] --quiet --silent --debug --follow-symlinks --posix --regexp-extended --separate --sandbox --unbuffered --null-data")
            .valued("-[iI]? -l --in-place? --line-length"),

        // Programs that touch no file's content.
        "sleep" | "seq" | "expr" | "yes" => row(Nothing).any_option().free(),
        "print" => row(Nothing).style(Exact).flags("-[lnNPrR]").free(),
        "kill" | "type" | "tput" | "clear" | "cal" | "factor" => row(Nothing).any_option(),
        "dirname" => row(Special(printing::dirname)).flags("-z --zero").free(),
        "basename" => row(Special(printing::basename)).flags("-[az] --multiple --zero").valued("-s --suffix").free(),
        "realpath" => row(Special(printing::real_path)).valued("--relative-to --relative-base").free()
            .flags("-[emLPqsz] --canonicalize-existing --canonicalize-missing --logical --physical --quiet --strip --no-symlinks --zero"),
        "readlink" => row(Special(printing::real_path)).free()
            .flags("-[efmnqsvz] --canonicalize --canonicalize-existing --canonicalize-missing --no-newline --quiet --silent --verbose --zero"),
        "date" | "gdate" => row(Special(printing::date)).flags("-[jnuR] --debug --resolution --rfc-email --utc --universal").free()
            .valued("-[dfrvz] -I? --date --file --reference --iso-8601? --rfc-3339"),
        "tr" => row(Nothing).flags("-[cCdstu] --complement --delete --squeeze-repeats --truncate-set1").filter(),
        "numfmt" => row(Nothing).flags("-z --grouping --zero-terminated").filter()
            .valued("-d --delimiter --field --format --from --from-unit --header? --invalid --padding --round --suffix --to --to-unit"),
        "uuidgen" => row(Nothing).flags("-[rtmsx] -hdr --random --time --md5 --sha1 --hex").valued("-[nNC] --namespace --name --count"),
        "which" => row(Nothing).flags("-[as] --all"),
        "whereis" => row(Nothing).flags("-[abmsul]"),
        "whoami" | "groups" | "logname" => row(Nothing),
        "arch" => row(Special(lookups::without_operands)),
        "hostname" => row(Special(lookups::without_operands)).flags("-[aAdfiIs] --fqdn --long --short --domain --ip-address --all-ip-addresses"),
        "id" => row(Nothing).flags("-[aFgGnpruzZ] --context --group --groups --name --real --user --zero"),
        "uname" => row(Nothing).flags("-[aimnoprsv] --all --kernel-name --nodename --kernel-release --kernel-version --machine --processor --operating-system"),
        "nproc" => row(Nothing).flags("--all").valued("--ignore"),
        "uptime" => row(Nothing).flags("-[ps] --pretty --since"),
        "printenv" => row(Nothing).flags("-0 --null"),
        "locale" => row(Nothing).flags("-[ackmv]"),
        "tty" => row(Nothing).flags("-s --silent --quiet"),
        "getconf" => row(Nothing).flags("-a").valued("-v"),
        "getent" => row(Nothing).flags("-[Ai]").valued("-s --service"),
        "sw_vers" => row(Nothing).style(Go).flags("-productName -productVersion -buildVersion"),
        "sync" => row(Nothing).flags("-[df] --data --file-system"),
        "stat" => row(Nothing).flags("-[FlLnqrstx] --dereference --file-system --terse").valued("-c -f? --format --printf --cached"),
        "du" => row(Nothing).reads("-X --exclude-from --files0-from")
            .flags("-[aAbcDghHklLmPrsSx0] --null --all --apparent-size --bytes --total --dereference-args --summarize --human-readable --inodes \
                    --dereference --count-links --no-dereference --separate-dirs --si --one-file-system")
            .valued("-[BdIt] --block-size --max-depth --threshold --time? --time-style --exclude"),
        "df" => row(Nothing).flags("-[abghHiklmnPTv] --all --human-readable --si --inodes --local --no-sync --portability --sync --total --print-type")
            .valued("-[Btx] --block-size --output? --type --exclude-type"),
        "free" => row(Nothing).flags("-[bkmghltvw] --bytes --kilo --mega --giga --kibi --mebi --gibi --human --si --total --wide").valued("-[sc] --seconds --count"),
        "ps" => row(Nothing).flags("-[aAcdeEfFhHjlLmMrSTvwxXyZ] --forest --no-headers --no-heading --headers")
            .valued("-[CgGoOpqstuU] --pid --ppid --user --sort --format --cols --columns --width"),
        "pgrep" => row(Nothing).flags("-[acfilLnoqvwx] --count --full --ignore-case --list-name --list-full --newest --oldest --inverse --exact")
            .valued("-[dgGPstuU] --delimiter --pgroup --group --parent --session --terminal --euid --uid").reads("-F --pidfile"),
        // Any signal's name is an option.
        "pkill" => row(Nothing).any_option().reads("-F --pidfile"),
        "killall" => row(Nothing).any_option(),
        "pidof" => row(Nothing).flags("-[scqwxz]").valued("-[oS]"),
        "lsof" => row(Nothing).flags("-[abhlnNPRtUvVwX]").valued("-[cdpu] -[FgisST]?"),
        "ss" => row(Nothing).flags("-[aeHilmnoOprstuwx046] --numeric --all --listening --processes --summary --tcp --udp --unix --no-header").valued("-[fA]"),
        "netstat" => row(Nothing).flags("-[aAbeilLnoprstuvwWx46] --all --listening --numeric --program --route --tcp --udp").valued("-[fI]"),
        "lscpu" => row(Nothing).flags("-[abBcJxy] --all --json").valued("-[Cep]? --caches? --extended? --parse?"),
        "lsblk" => row(Nothing).flags("-[abdfiJlmnOpPrsSt] --all --bytes --fs --json --list --noheadings --paths").valued("-[eIox] --output"),
        "dig" => row(Nothing).flags("-[46mru]").valued("-[bcpqtx]").reads("-[fk]"),
        "nslookup" => row(Nothing).style(Go).flags("-debug").valued("-type -query -q -port -timeout"),
        "ping" => row(Nothing).flags("-[46aDnoqv]").valued("-[ciIstwW]"),
        "tree" => row(Nothing).writes("-o").unknown("-R").valued("-[LIPHT] --sort --filelimit --charset --timefmt")
            .flags("-[acdfghilnpqrstuvxACDFJQNSUX] --gitignore --matchdirs --ignore-case --inodes --device --dirsfirst --filesfirst --si --du --prune --noreport"),
        "fd" | "fdfind" => row(Nothing).style(Exact).reads("--ignore-file").unknown("-[xX] --exec --exec-batch")
            .flags("-[aFgHiIlLpqsu01] --glob --regex --hidden --no-ignore --no-ignore-vcs --no-ignore-parent --unrestricted --case-sensitive --ignore-case \
                    --fixed-strings --absolute-path --list-details --follow --full-path --print0 --prune --quiet --one-file-system")
            .valued("-[cdeEjoSt] --and --max-depth --min-depth --exact-depth --exclude --type --extension --size --changed-within --changed-before --newer \
                     --older --owner --color --threads --max-results --base-directory --search-path --strip-cwd-prefix?"),

        // Readers.
        "wc" => row(Read).flags("-[clLmw] --bytes --chars --lines --max-line-length --words").valued("--total").reads("--files0-from").indirect("--files0-from").filter(),
        "tac" => row(Read).flags("-[br] --before --regex").valued("-s --separator").filter(),
        "nl" => row(Read).flags("-p --no-renumber").filter()
            .valued("-[bdfhilnsvw] --body-numbering --line-increment --number-format --number-separator --starting-line-number --number-width"),
        "rev" | "tsort" => row(Read).filter(),
        "less" => row(Special(lookups::pager)).flags("-[eEfFiImMnNqQrRsSX]").filter(),
        "more" => row(Read).flags("-[cdflpsu0-9]").valued("-n").filter(),
        "bat" | "batcat" => row(Read).style(Exact).flags("-[AnpPS] --plain --number --show-all --no-pager").filter()
            .valued("-[lrH] --language --line-range --highlight-line --style --paging --color --theme --wrap --decorations"),
        "strings" => row(Read).flags("-[adfow0-9] --all --data --print-file-name --include-all-whitespace").valued("-[enst] --bytes --radix --encoding").filter(),
        "od" => row(Read).flags("-[abBcdDfFhHiIlLoOsvxX] --traditional --output-duplicates").filter()
            .valued("-[AjNSt] -w? --address-radix --endian --skip-bytes --read-bytes --strings? --format --width?"),
        "hexdump" | "hd" => row(Read).flags("-[bcCdovx] --canonical --no-squeezing").valued("-[ens] --format --length --skip").reads("-f --format-file").filter(),
        "xxd" => row(ReadThenWrite).style(Exact).filter()
            .flags("-[abCdeEiprvu] -ps -plain -postscript -include -revert -bits -autoskip -capitalize")
            .valued("-[cglnosR] -cols -groupsize -len -name -seek"),
        "zcat" | "gzcat" => row(Special(archives::print_unpacked)).flags("-[fq] --force --quiet").filter(),
        "bzcat" | "xzcat" | "zstdcat" => row(Read).flags("-[fq] --force --quiet").filter(),
        "cmp" => row(Read).flags("-[blsxz] --print-bytes --verbose --quiet --silent").valued("-[in] --ignore-initial --bytes").filter(),
        "comm" => row(Read).flags("-[123iz] --check-order --nocheck-order --total --zero-terminated").valued("--output-delimiter").filter(),
        "expand" => row(Read).flags("-[i0-9] --initial").valued("-t --tabs").filter(),
        "unexpand" => row(Read).flags("-[a0-9] --all --first-only").valued("-t --tabs").filter(),
        "md5" => row(Read).flags("-[pqr]").valued("-s").filter(),
        "md5sum" | "sha1sum" | "sha224sum" | "sha256sum" | "sha384sum" | "sha512sum" => row(Read).indirect("-c --check").filter()
            .flags("-[btwz] --binary --tag --text --zero --ignore-missing --quiet --status --strict --warn"),
        "b2sum" => row(Read).flags("-[btwz] --binary --tag --text --zero --quiet --status").valued("-l --length").indirect("-c --check").filter(),
        "shasum" => row(Read).flags("-[bqstUw0] --binary --tag --text --quiet --status --strict --warn").valued("-a --algorithm").indirect("-c --check").filter(),
        "cksum" => row(Read).flags("-z --tag --untagged --zero --quiet --status").valued("-[alo] --algorithm --length").indirect("-c --check").filter(),
        "sum" => row(Read).flags("-[rs] --sysv").filter(),
        "cut" => row(Read).flags("-[nswz] --complement --only-delimited --zero-terminated").filter()
            .valued("-[bcdf] --bytes --characters --delimiter --fields --output-delimiter"),
        "paste" => row(Read).flags("-[sz] --serial --zero-terminated").valued("-d --delimiters").filter(),
        "fold" => row(Read).flags("-[bs0-9] --bytes --spaces").valued("-w --width").filter(),
        "fmt" => row(Read).flags("-[cstu0-9] --crown-margin --split-only --tagged-paragraph --uniform-spacing").valued("-[gpw] --width --prefix --goal").filter(),
        "column" => row(Read).flags("-[deJLtx] --table --json --fillrows --keep-empty-lines --table-noheadings").filter()
            .valued("-[cHlNoRsTW] --separator --output-separator --output-width --table-columns --table-right"),
        "join" => row(Read).flags("-[iz] --ignore-case --check-order --nocheck-order --header --zero-terminated").valued("-[aejotv12]").filter(),
        "pr" => row(Read).flags("-[acdfFJmrtTv0-9] --across --double-space --merge --omit-header --omit-pagination").filter()
            .valued("-[DhlNowW] -[einsS]? --columns --header --length --indent --width --separator?"),
        "file" => row(Read).reads("-[fm] --files-from --magic-file").indirect("-f --files-from").unknown("-C --compile").valued("-[eF] --exclude --separator")
            .flags("-[bhiIkLnNrsz0] --brief --mime --mime-type --mime-encoding --extension --keep-going --dereference --no-dereference --no-pad --print0 --uncompress"),
        // BSD's `-i` takes the file as its value, which is read either way.
        "base64" | "base32" => row(Read).flags("-[dDi] --decode --ignore-garbage").valued("-[bw] --wrap --break").reads("--input").writes("-o --output").filter(),
        "diff" | "colordiff" => row(Special(compare::diff)).reads("-X --exclude-from")
            .flags("-[abBcdeEinNpqrstTuwyZ0-9] --normal --brief --report-identical-files --ed --rcs --side-by-side --left-column --suppress-common-lines \
                    --show-c-function --expand-tabs --initial-tab --suppress-blank-empty --recursive --no-dereference --new-file --ignore-case \
                    --unidirectional-new-file --ignore-tab-expansion --ignore-trailing-space --ignore-space-change --ignore-all-space \
                    --ignore-blank-lines --text --strip-trailing-cr --minimal --speed-large-files")
            .valued("-[CDFILUWx] --context? --unified? --width --show-function-line --label --tabsize --exclude --ignore-matching-lines --ifdef --color? \
                     --from-file --to-file --line-format --old-line-format --new-line-format --unchanged-line-format --changed-group-format \
                     --unchanged-group-format --old-group-format --new-group-format"),
        "sort" => row(Special(printing::sort)).reads("--files0-from --random-source").indirect("--files0-from").writes("-o --output").filter()
            .flags("-[bcCdfghimMnrRsuVz] --ignore-leading-blanks --dictionary-order --ignore-case --general-numeric-sort --ignore-nonprinting --month-sort \
                    --human-numeric-sort --numeric-sort --random-sort --reverse --version-sort --debug --merge --stable --unique --zero-terminated")
            .valued("-[kStT] --key --field-separator --sort --check? --buffer-size --batch-size --parallel --temporary-directory"),
        "shuf" => row(Special(printing::shuffle)).reads("--random-source").writes("-o --output").filter()
            .flags("-[erz] --echo --repeat --zero-terminated").valued("-[in] --input-range --head-count"),
        "iconv" => row(Special(printing::convert)).flags("-[cls] --list --silent --verbose").valued("-[ft] --from-code --to-code").writes("-o --output").filter(),
        "uniq" => row(Special(printing::unique)).flags("-[cdDiuz] --count --repeated --ignore-case --unique --zero-terminated").filter()
            .valued("-[fsw] --all-repeated? --group? --skip-fields --skip-chars --check-chars"),
        "bc" => row(Read).flags("-[lqsw] --mathlib --quiet --standard --warn").filter(),
        "json.tool" => row(ReadThenWrite).flags("--sort-keys --no-ensure-ascii --json-lines --tab --no-indent --compact").valued("--indent").filter(),
        "jq" => row(Special(queries::jq)).any_option().filter(),
        "yq" => row(Special(queries::yq)).style(Exact).reads("--from-file").unknown("-s --split-exp --from-file").filter()
            .flags("-[cCeijMnNPrRSyY0] --inplace --in-place --colors --no-colors --exit-status --null-input --no-doc --prettyPrint --tojson --raw-output \
                    --yaml-output --yaml-roundtrip")
            .valued("-[Iop] --indent --output-format --input-format --unwrapScalar? --front-matter"),
        "awk" | "gawk" | "mawk" | "nawk" => row(Special(awk::awk)).script("-f -e --file --source").reads("-f --file").unknown("-f --file").filter()
            .flags("-[bM] --posix --traditional --re-interval --sandbox --csv").valued("-[Fvi] --field-separator --assign --include"),

        // Interpreters.
        "perl" => row(Special(sed::perl)).any_option(),
        "ruby" => row(Special(sed::ruby)).any_option(),
        "node" | "nodejs" | "tsx" | "ts-node" | "bun" => row(Special(inline::javascript)).any_option(),
        "deno" if first != "fmt" => row(Special(inline::javascript)).any_option(),
        _ if inline::is_python(name) => row(Special(inline::python)).any_option(),

        // Writers.
        "tee" => row(Write).flags("-[aip] --append --ignore-interrupts").valued("--output-error?").filter(),
        "sponge" => row(Write).flags("-a").filter(),
        "touch" => row(Special(writers::touch)).flags("-[acfhm] --no-create --no-dereference").valued("-[Adrt] --date --reference --time"),
        "truncate" => row(Write).flags("-[co] --no-create --io-blocks").valued("-[rs] --reference --size"),
        "shred" => row(Special(writers::shred)).flags("-[fuvxz] --force --verbose --exact --zero").valued("-[ns] --iterations --size --remove?").reads("--random-source"),
        "fallocate" => row(Write).flags("-[cdinpvxz] --keep-size --punch-hole --zero-range --dig-holes --posix --verbose").valued("-[lo] --length --offset"),
        "mkfifo" => row(Write).valued("-m --mode"),
        "dos2unix" | "unix2dos" => row(Write).style(Exact).flags("-[bfkoqrsv] --keep-bom --force --keepdate --oldfile --quiet --remove-bom --safe --verbose"),
        "mkdir" => row(Special(writers::make_folders)).flags("-[pv] --parents --verbose").valued("-m --mode"),
        "mktemp" => row(Special(writers::make_temporary)).flags("-[dqtu] --directory --dry-run --quiet").valued("-p --suffix --tmpdir?").free(),
        "rm" => row(Special(writers::remove)).flags("-[dfiIPrRvx] --force --one-file-system --recursive --dir --verbose").valued("--interactive? --preserve-root?"),
        "rmdir" => row(Special(writers::remove)).flags("-[pv] --ignore-fail-on-non-empty --parents --verbose"),
        "unlink" => row(Special(writers::remove)),
        "trash" => row(Special(writers::remove)).flags("-[frRv]"),
        "chmod" => row(Special(writers::change_mode)).flags("-[cfhRv] -[rwxXst] --changes --silent --quiet --verbose --preserve-root --recursive").valued("--reference"),
        "chown" | "chgrp" => row(Special(writers::change_mode)).valued("--reference --from")
            .flags("-[cfhPRv] --changes --silent --quiet --verbose --dereference --no-dereference --preserve-root --recursive"),
        "dd" => row(Special(writers::dd)),
        "split" => row(Special(writers::split)).flags("-[deux] --elide-empty-files --unbuffered --verbose").unknown("--filter")
            .valued("-[abClnpt] --suffix-length --additional-suffix --bytes --line-bytes --numeric-suffixes? --hex-suffixes? --lines --number --separator --filter"),
        "csplit" => row(Special(writers::split)).flags("-[ksz] --keep-files --suppress-matched --quiet --silent --elide-empty-files").unknown("-b --suffix-format")
            .valued("-[bfn] --prefix --digits --suffix-format"),
        "cp" | "gcp" => row(Special(moves::copy)).unknown("-[bS] --backup --suffix")
            .flags("-[acdfHilLnpPrRsTuvxX] --archive --attributes-only --no-dereference --force --interactive --link --dereference --no-clobber --parents \
                    --recursive --remove-destination --symbolic-link --no-target-directory --verbose --one-file-system")
            .valued("-[tS] --target-directory --suffix --backup? --preserve? --no-preserve --reflink? --sparse --update?"),
        "mv" | "gmv" => row(Special(moves::transfer)).flags("-[finTuv] --force --interactive --no-clobber --no-target-directory --verbose")
            .valued("-[tS] --target-directory --suffix --backup? --update?").unknown("-[bS] --backup --suffix"),
        "ln" => row(Special(moves::link)).valued("-[tS] --target-directory --suffix --backup?").unknown("-[bS] --backup --suffix")
            .flags("-[fhiLnPrsTv] --symbolic --force --interactive --logical --no-dereference --physical --relative --no-target-directory --verbose"),
        "install" => row(Special(moves::install)).flags("-[cCdDpTv] --compare --directory --preserve-timestamps --no-target-directory --verbose")
            .valued("-[gmoSt] --group --mode --owner --target-directory --suffix --backup?").unknown("-[bsS] --backup --strip --suffix"),
        "rsync" => row(Special(moves::synchronize)).opaque().writes("--log-file --write-batch").reads("--exclude-from --include-from --files-from")
            .flags("-[a-zA-Z0468] --archive --recursive --delete --dry-run --verbose --progress --compress --checksum --update --remove-source-files")
            .valued("-[efBMT] --exclude --include --filter --rsh --chmod --chown --bwlimit --timeout --port --max-size --min-size --info"),
        "scp" => row(Special(moves::synchronize)).opaque().flags("-[346BCOpqrTv]").valued("-[cFiJloPS]"),
        "patch" => row(Special(patch::patch)).reads("-i --input").writes("-[or] --output --reject-file").valued("-[dFp] --strip --directory --fuzz")
            .flags("-[cCEflnNRstu] --dry-run --check --forward --reverse --batch --force --quiet --silent --verbose --ignore-whitespace --unified --binary \
                    --no-backup-if-mismatch"),
        "ed" | "ex" | "vi" | "vim" | "nvim" | "nano" => row(Write).valued("-[cSup] --cmd").opaque(),

        // Archivers and downloaders.
        "tar" | "gtar" | "bsdtar" => row(Special(archives::tar)).any_option(),
        "zip" => row(Special(archives::zip)).any_option(),
        "unzip" => row(Special(archives::unzip)).flags("-[aCcjlnopqtuvxzZ1]").valued("-[dP]"),
        "gzip" | "gunzip" => row(Special(archives::compress)).valued("-S --suffix").unknown("-[rNS] --recursive --name --suffix").filter()
            .flags("-[cdfklnqtv1-9] --stdout --to-stdout --decompress --uncompress --force --keep --list --no-name --quiet --rsyncable --test --verbose --fast --best"),
        "bzip2" | "bunzip2" => row(Special(archives::compress)).filter()
            .flags("-[cdfkqstv1-9] --decompress --keep --force --test --stdout --quiet --verbose --small --fast --best"),
        "xz" | "unxz" => row(Special(archives::compress)).valued("-[ST] --threads --suffix").unknown("-S --suffix --files --files0").filter()
            .flags("-[cdefklqtv0-9] --decompress --uncompress --test --list --keep --force --stdout --to-stdout --extreme --quiet --verbose"),
        "zstd" | "unzstd" => row(Special(archives::compress)).style(Exact).reads("-D").writes("-o").unknown("-r").valued("-T? --threads --fast? --long?").filter()
            .flags("-[cdfklqtv0-9] --keep --rm --decompress --uncompress --force --stdout --verbose --quiet --ultra --list --test --no-progress"),
        "curl" => row(Special(remote::curl)).any_option(),
        "wget" => row(Special(remote::wget)).any_option(),
        "gh" => row(Special(remote::gh)).any_option(),

        // Formatters and linters. Most also follow imports or run plugins.
        "ruff" if first == "format" => row(Format).subcommand().style(Exact).switch("--check --diff").sources("py pyi ipynb")
            .flags("-[nqsv] --no-cache --quiet --silent --verbose --preview --isolated --force-exclude --respect-gitignore")
            .valued("--config --line-length --exclude --target-version --stdin-filename --range").indirect("--config"),
        "ruff" if first == "check" => row(Special(linters::ruff_check)).subcommand().style(Exact).writes("-o --output-file").unknown("--config --add-noqa")
            .flags("-[enqsv] --fix --fix-only --no-fix --unsafe-fixes --diff --show-fixes --statistics --no-cache --quiet --silent --verbose --preview --isolated \
                    --exit-zero --exit-non-zero-on-fix --force-exclude --ignore-noqa --show-files")
            .valued("--config --select --ignore --extend-select --extend-ignore --per-file-ignores --exclude --extend-exclude --output-format --line-length \
                     --target-version --stdin-filename --fixable --unfixable"),
        "gofmt" => row(Read).style(Go).flags("-[dels]").valued("-r").writes("-cpuprofile").switch("-w").sources("go"),
        "gofumpt" => row(Read).style(Go).flags("-[del] -extra").valued("-lang -modpath").switch("-w").sources("go"),
        "goimports" => row(Read).style(Go).flags("-[delv]").valued("-local -srcdir").switch("-w").opaque(),
        "shfmt" => row(Read).style(Go).flags("-[dlps] -bn -ci -sr -kp -fn -diff -list").valued("-i -ln -indent -filename").switch("-w -write").opaque(),
        "black" => row(Format).style(Exact).valued("-[ltcW] --line-length --target-version --config --exclude --extend-exclude --include").switch("--check --diff -c --code").opaque(),
        "isort" => row(Format).valued("-[lmp] --line-length --profile --settings-path --skip").switch("-[cd] --check --check-only --diff --stdout").opaque(),
        "rustfmt" => row(Format).valued("--edition --config --config-path --emit").switch("--check --emit --version").opaque(),
        "prettier" => row(Read).style(Exact).valued("--config --parser --plugin --ignore-path --log-level --print-width --tab-width").switch("-w --write").opaque(),
        "eslint" => row(Read).style(Exact).valued("-[cf] --config --ext --format --max-warnings --rule --ignore-pattern").switch("--fix").writes("-o --output-file").opaque(),
        "stylelint" => row(Read).style(Exact).valued("-[cf] --config --formatter --max-warnings").switch("--fix").writes("-o --output-file").opaque(),
        "biome" if matches!(first, "format" | "check" | "lint") => row(Read).subcommand().style(Exact).valued("--config-path").switch("--write --fix --apply").opaque(),
        "clang-format" => row(Read).style(Go).valued("-style -assume-filename -lines").switch("-i").opaque(),
        "autopep8" | "autoflake" => row(Read).valued("--max-line-length --exclude").switch("-i --in-place").opaque(),
        "yapf" => row(Read).valued("-[el] --style --exclude --lines").switch("-i --in-place").opaque(),
        "rubocop" => row(Read).valued("-[cf] --config --only --except --format").switch("-a -A --autocorrect --autocorrect-all").writes("-o --out").opaque(),
        "mix" if first == "format" => row(Format).subcommand().switch("--check-formatted --dry-run").opaque(),
        "deno" => row(Format).subcommand().valued("--config --ignore --ext").switch("--check").opaque(),
        "terraform" | "tofu" if first == "fmt" => row(Format).subcommand().style(Go).flags("-diff -recursive -no-color").switch("-check -write").opaque(),

        // Tools with subcommands.
        "go" => row(Special(golang::go)).any_option(),
        "claude" => row(Special(claude::claude)).any_option(),
        "bd" => row(Special(beads::bd)).any_option(),
        "docker" | "podman" | "npm" | "pnpm" | "pip" | "pip3" | "uv" | "brew" => row(Special(lookups::subcommand)).any_option(),
        "sdc" | "subagent-delegation-contract" => row(Special(sdc::sdc)).any_option(),
        "sdc-hook" | "sdc-shell" => row(Special(sdc::hook)).any_option(),
        _ => return None,
    })
}
