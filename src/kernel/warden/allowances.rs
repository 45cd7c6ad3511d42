//! What ordinary programs need beyond the scope, and the Landlock wall around all of it.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::super::linux::Descriptors;
use super::super::linux::landlock::{self, Ruleset};
use crate::analysis::Workspace;
use crate::analysis::resolve::resolve;
use crate::contract::Chain;
use crate::effect::{Class, Guard};
use crate::places;

/// Tool caches in the home folder, each with the file that shows a project to need it.
const CACHES: &[(&str, &str)] = &[
    (".cache", "."),
    (".npm", "package.json"),
    (".yarn/berry", "yarn.lock"),
    (".local/share/pnpm", "pnpm-lock.yaml"),
    (".bun/install", "bun.lock"),
    (".gradle", "gradlew"),
    (".m2/repository", "pom.xml"),
    ("go/pkg", "go.mod"),
    (".config/go/telemetry", "go.mod"),
    (".nuget/packages", "global.json"),
    (".hex", "mix.exs"),
];
const CACHE_VARIABLES: [&str; 5] =
    ["XDG_CACHE_HOME", "GOCACHE", "GOMODCACHE", "npm_config_cache", "CARGO_TARGET_DIR"];
/// What cargo keeps in its home, beside its settings and installed programs.
const CARGO_CACHES: [&str; 6] =
    ["registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache", ".global-cache-journal"];
/// Folders that are caches wherever they are, whether git ignores them or not.
const CACHE_NAMES: [&str; 4] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
const SYSTEM: [&str; 7] = ["/usr", "/lib", "/lib64", "/opt", "/nix", "/etc/ssl", "/etc/pki"];
const SCRATCH: [&str; 4] = ["/tmp", "/var/tmp", "/dev", "/proc"];

pub struct Allowances {
    caches: Vec<PathBuf>,
    cargo: PathBuf,
    /// The chain for reading system files, where `*.pem` must not forbid the certificates that programs need.
    pub system: Chain,
}

pub fn is_system(real: &Path) -> bool {
    SYSTEM.iter().any(|folder| real.starts_with(folder)) || real.ends_with("certifi/cacert.pem")
}

impl Allowances {
    pub fn new(workspace: &Workspace, chain: &Chain) -> Self {
        let cargo =
            resolve(&places::from_env("CARGO_HOME").unwrap_or_else(|| workspace.home().join(".cargo")));
        let in_home = CACHES.iter().map(|(cache, _)| workspace.home().join(cache));
        let mut caches: Vec<_> =
            in_home.map(|cache| cache.read_link().map_or(cache.clone(), |_| resolve(&cache))).collect();
        caches.extend(CACHE_VARIABLES.into_iter().filter_map(places::from_env).map(|cache| resolve(&cache)));
        caches.extend(CARGO_CACHES.map(|name| cargo.join(name)));
        caches.retain(|cache| !workspace.root().starts_with(cache));
        let mut system = chain.clone();
        for terms in system.links.iter_mut().map(|link| &mut link.terms) {
            [&mut terms.forbid, &mut terms.forbid_any]
                .into_iter()
                .for_each(|list| list.0.retain(|pattern| pattern.starts_with(['/', '~', '!'])));
            terms.max_calls = Some(0);
        }
        Self { caches, cargo, system }
    }

    pub fn is_cache(&self, real: &Path) -> bool {
        self.caches.iter().any(|cache| real.starts_with(cache))
            || real.iter().any(|name| CACHE_NAMES.iter().any(|cache| name == *cache))
    }

    /// Whether a new folder is on the way to a cache, or is one that git ignores.
    pub fn leads_to_cache(&self, folder: &Path, workspace: &Workspace) -> bool {
        self.caches.iter().any(|cache| cache.starts_with(folder))
            || workspace.side_effect(&folder.join("any file")).class == Class::Ignored
    }

    /// Landlock rules that close every folder in which nothing may be written. None if there is no such folder, or no Landlock.
    pub fn wall(
        &self,
        workspace: &Workspace,
        chain: &Chain,
        descriptors: &Descriptors,
    ) -> Result<Option<Ruleset>> {
        let Some(version) = landlock::version().ok().filter(|_| chain.any(|terms| terms.write.is_some()))
        else {
            return Ok(None);
        };
        let (wall, places) =
            (Ruleset::new(version).context("cannot make Landlock rules")?, workspace.places());
        let mut open: Vec<PathBuf> = [workspace.checkout(), &places.temp]
            .into_iter()
            .chain(workspace.git_dir())
            .chain(SCRATCH.map(Path::new))
            .map(Into::into)
            .collect();
        open.extend(
            ["projects", "plans", "agent-memory"]
                .map(|name| places.config.join(name))
                .into_iter()
                .chain([self.cargo.clone()])
                .chain(self.caches.clone()),
        );
        // A folder that is not there yet can be made only if the nearest one above it is open. For a
        // cache that would be the whole home, so those that the project needs are made now.
        for (cache, marker) in CACHES.iter().chain(&[(".cargo", "Cargo.toml")]) {
            if workspace.project().join(marker).exists() && places.home.is_dir() {
                let _ = std::fs::create_dir_all(places.home.join(cache));
            }
        }
        let named = chain.links.iter().flat_map(|link| {
            link.terms.write.iter().flat_map(|list| &list.0).map(|pattern| (&link.root, pattern))
        });
        let starts = named
            .filter(|(_, pattern)| {
                pattern.contains("..") || pattern.contains(['~', '{']) || pattern.starts_with('/')
            })
            .map(|(root, pattern)| {
                let fixed = pattern
                    .split_once(['*', '?', '[', '{'])
                    .map_or(&**pattern, |(head, _)| head.rsplit_once('/').map_or("", |(folder, _)| folder));
                if fixed.is_empty() && pattern.contains(['/', '~']) && pattern.starts_with(['/', '{']) {
                    "/".into()
                } else {
                    workspace.absolute(root, fixed)
                }
            });
        let wanted = starts.chain(CACHE_VARIABLES.into_iter().filter_map(places::from_env));
        open.extend(
            wanted.filter_map(|path| path.ancestors().find(|above| above.is_dir()).map(PathBuf::from)),
        );
        for folder in open.iter().filter_map(|path| {
            File::options().read(true).custom_flags(libc::O_PATH | libc::O_DIRECTORY).open(path).ok()
        }) {
            wall.grant(&folder, landlock::ALL).context("cannot make Landlock rules")?;
        }
        // A file that the kernel gives no rule to is on no file system that a path can reach.
        descriptors.written_files().for_each(|file| _ = wall.grant(file, landlock::REWRITE));
        Ok(Some(wall))
    }
}

/// Whether a new path outside the scope looks like the first half of write-then-rename onto one inside it.
pub fn is_temporary(
    real: &Path,
    is_folder: bool,
    private: bool,
    workspace: &Workspace,
    chain: &Chain,
) -> bool {
    let Some((folder, name)) = real.parent().zip(real.file_name().and_then(|name| name.to_str())) else {
        return false;
    };
    let sibling = |name: &str| workspace.link_target(&folder.join(name));
    if is_folder {
        // cargo makes `targetXXXXXX` and pytest `pytest-cache-files-XXXXXXXX`, and each renames it.
        let stem = name.get(..name.len().saturating_sub(6)).filter(|stem| !stem.is_empty());
        return name.starts_with("pytest-cache-files-")
            || stem.is_some_and(|stem| sibling(stem).class == Class::BuildOutput);
    }
    let present = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let patterns = chain.links.iter().flat_map(|link| link.terms.write.iter().flat_map(|list| &list.0));
    let named =
        patterns.filter_map(|pattern| pattern.rsplit('/').next()).map(|last| last.replace(['*', '?'], "x"));
    let names = present.take(5000).filter_map(|entry| entry.file_name().into_string().ok()).chain(named);
    let looks_temporary = private
        || name.ends_with('~')
        || name.split(['.', '-', '_']).any(|part| ["tmp", "temp", "swp", "part"].contains(&part));
    let mut in_scope = names
        .filter(|other| !folder.join(other).is_dir())
        .map(|other| (sibling(&other), other))
        .filter(|(target, _)| target.class == Class::Ordinary && chain.may_write(target));
    in_scope.any(|(_, other)| {
        looks_temporary
            || name.trim_start_matches('.').strip_prefix(&other).is_some_and(|rest| rest.starts_with('.'))
    })
}
