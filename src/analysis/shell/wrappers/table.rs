//! The commands that run another command. Lists of options are written as in [`super::super::options`].

/// What a wrapper does besides running its command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Nothing to any file, as long as its row lists each option that is given.
    Transparent,
    /// It first sets up who knows what, so the call is unknown. Its command is still judged.
    Launcher,
}

/// Where the command stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// After this many operands of the wrapper's own.
    After(usize),
    /// After any number of `NAME=value`.
    AfterAssignments,
    AfterDashes,
}

#[derive(Clone, Copy)]
pub struct Wrapper {
    pub kind: Kind,
    /// The subcommands that run a command, separated by commas. Empty if it needs none.
    pub verbs: &'static str,
    pub start: Start,
    pub flags: &'static str,
    /// Options whose value is none of the things below.
    pub valued: &'static str,
    /// Options whose value is the folder that the command runs in.
    pub folder: &'static str,
    /// Options whose value is a line for a shell, in place of the command.
    pub line: &'static str,
    /// Options whose value is a file that is written.
    pub writes: &'static str,
    /// Options, listed above too, with which the command runs in a folder that cannot be told.
    pub elsewhere: &'static str,
}

const PLAIN: Wrapper = Wrapper {
    kind: Kind::Transparent,
    verbs: "",
    start: Start::After(0),
    flags: "",
    valued: "",
    folder: "",
    line: "",
    writes: "",
    elsewhere: "",
};
const LAUNCHER: Wrapper = Wrapper { kind: Kind::Launcher, ..PLAIN };
const NPM: Wrapper = Wrapper {
    flags: "-[qy] --yes --no --quiet --silent --no-install --offline --prefer-offline --workspaces",
    valued: "-[pw] --package --workspace --prefix --registry --cache --loglevel --node-options",
    line: "-c --call",
    elsewhere: "-w --workspace --workspaces",
    ..LAUNCHER
};
const UV: Wrapper = Wrapper {
    valued: "-[pwP] --python --with --with-editable --with-requirements --from --extra --group --only-group --no-group \
             --package --project --env-file --index --index-url --extra-index-url --default-index --cache-dir --color",
    folder: "--directory",
    ..LAUNCHER
};

/// The subcommands of pnpm and yarn. Any other word is one of the project's scripts or programs.
pub const PACKAGE_COMMANDS: &str = "add approve-builds audit bin cache config create dedupe deploy doctor env fetch global \
    help i import info init install licenses link list ll ln ls outdated pack patch patch-commit prefix prune publish rb \
    rebuild remove rm root run set setup show start store t test un uninstall unlink up update upgrade version view \
    whoami why workspace workspaces";

#[rustfmt::skip]
pub fn find(name: &str) -> Option<Wrapper> {
    Some(match name {
        "builtin" | "nohup" | "busybox" | "noglob" | "nocorrect" => PLAIN,
        "command" => Wrapper { flags: "-[pvV]", ..PLAIN },
        "exec" => Wrapper { flags: "-[cl]", valued: "-a", ..PLAIN },
        "env" | "genv" => Wrapper {
            start: Start::AfterAssignments, flags: "-[iv0] --ignore-environment --null --debug", valued: "-u --unset",
            folder: "-C --chdir", line: "-S --split-string", ..PLAIN
        },
        "sudo" => Wrapper {
            start: Start::AfterAssignments, flags: "-[AEHiknPS] --login --non-interactive --set-home --stdin",
            valued: "-[CgpTu] --user --group --prompt --preserve-env?", folder: "-D --chdir", elsewhere: "-i --login", ..PLAIN
        },
        "doas" => Wrapper { flags: "-n", valued: "-u", ..PLAIN },
        "timeout" | "gtimeout" => Wrapper {
            start: Start::After(1), flags: "-[fpv] --foreground --preserve-status --verbose", valued: "-[ks] --signal --kill-after", ..PLAIN
        },
        "time" | "gtime" => Wrapper { flags: "-[ahlpqv] --append --portability --quiet --verbose", valued: "-f --format", writes: "-o --output", ..PLAIN },
        "nice" => Wrapper { flags: "-[0-9]", valued: "-n --adjustment", ..PLAIN },
        "ionice" => Wrapper { flags: "-t --ignore", valued: "-[cn] --class --classdata", ..PLAIN },
        "stdbuf" | "gstdbuf" => Wrapper { valued: "-[eio] --input --output --error", ..PLAIN },
        "setsid" => Wrapper { flags: "-[cfw] --ctty --fork --wait", ..PLAIN },
        "unbuffer" => Wrapper { flags: "-p", ..PLAIN },
        "chronic" => Wrapper { flags: "-[ev]", ..PLAIN },
        "caffeinate" => Wrapper { flags: "-[dimsu]", valued: "-[tw]", ..PLAIN },
        "taskset" => Wrapper { start: Start::After(1), flags: "-[ac] --all-tasks --cpu-list", ..PLAIN },
        "chrt" => Wrapper { start: Start::After(1), flags: "-[bfior] --batch --fifo --idle --other --rr", ..PLAIN },
        "flock" => Wrapper {
            start: Start::After(1), flags: "-[enosxF] --shared --exclusive --nonblock --close --no-fork --verbose",
            valued: "-[wE] --timeout --wait --conflict-exit-code", ..PLAIN
        },
        "watch" => Wrapper { flags: "-[bcegptwx] --color --errexit --chgexit --no-title --exec", valued: "-n --interval -d? --differences?", ..PLAIN },

        "repeat" => Wrapper { start: Start::After(1), ..LAUNCHER },
        "npx" | "pnpx" => NPM,
        "npm" => Wrapper { verbs: "exec, x", ..NPM },
        "bunx" => Wrapper { valued: "-p --package", ..LAUNCHER },
        "bun" => Wrapper { verbs: "x", valued: "-p --package", folder: "--cwd", ..LAUNCHER },
        "pnpm" => Wrapper {
            verbs: "exec, dlx", valued: "-F --filter --package --reporter --loglevel", folder: "-C --dir",
            elsewhere: "-[Frw] --filter --recursive --workspace-root", ..LAUNCHER
        },
        "yarn" => Wrapper { verbs: "exec, dlx", valued: "-p --package", folder: "--cwd", ..LAUNCHER },
        "corepack" | "xvfb-run" | "valgrind" => LAUNCHER,
        "uvx" => UV,
        "uv" => Wrapper { verbs: "run, tool run", ..UV },
        "pipx" => Wrapper { verbs: "run", valued: "--spec --python", ..LAUNCHER },
        "poetry" => Wrapper { verbs: "run", valued: "-P --project", folder: "-C --directory", ..LAUNCHER },
        "pipenv" | "pdm" | "hatch" | "rye" | "pixi" | "devbox" => Wrapper { verbs: "run", valued: "-[ep] --env --environment --project", ..LAUNCHER },
        "conda" | "mamba" | "micromamba" => Wrapper { verbs: "run", valued: "-[np] --name --prefix", folder: "--cwd", ..LAUNCHER },
        "bundle" | "asdf" | "pyenv" | "rbenv" | "nodenv" => Wrapper { verbs: "exec", ..LAUNCHER },
        "fnm" => Wrapper { verbs: "exec", valued: "--using", ..LAUNCHER },
        "volta" => Wrapper { verbs: "run", valued: "--node --npm --yarn --pnpm --env", ..LAUNCHER },
        "rustup" => Wrapper { verbs: "run", start: Start::After(1), ..LAUNCHER },
        "mise" | "rtx" => Wrapper {
            verbs: "exec, x", start: Start::AfterDashes, valued: "-[Ej] --env --jobs", folder: "-C --cd", line: "-c --command", ..LAUNCHER
        },
        // It takes the environment of the folder that it is given, and stays where it is.
        "direnv" => Wrapper { verbs: "exec", start: Start::After(1), ..LAUNCHER },
        "nix-shell" => Wrapper { start: Start::AfterDashes, line: "--run --command", ..LAUNCHER },
        "doppler" | "op" | "infisical" | "dotenvx" => Wrapper { verbs: "run", start: Start::AfterDashes, line: "--command", ..LAUNCHER },
        "aws-vault" => Wrapper { verbs: "exec", start: Start::AfterDashes, ..LAUNCHER },
        "dotenv" | "env-cmd" => Wrapper { valued: "-[efv] --file", ..LAUNCHER },
        "cross-env" => Wrapper { start: Start::AfterAssignments, ..LAUNCHER },
        "xcrun" => Wrapper { valued: "--sdk -sdk --toolchain", ..LAUNCHER },
        "strace" => Wrapper { valued: "-[eEpPs]", writes: "-o --output", ..LAUNCHER },
        _ => return None,
    })
}
