//! What a path's name says about its purpose.

use std::path::Path;

use crate::analysis::is_build_folder;

const TEMPORARY_WORDS: [&str; 8] = ["tmp", "temp", "swp", "swx", "part", "partial", "new", "isorted"];
/// gzip and its kin make their result as `mkstemp` would, and then remove the original.
const RESULTS: [&str; 13] =
    ["gz", "bz2", "xz", "zst", "lz", "lz4", "lzma", "lzo", "br", "Z", "zip", "gpg", "age"];
/// Where certificates and libraries come with the system.
const SYSTEM: [&str; 7] = ["/usr", "/lib", "/lib64", "/opt", "/nix", "/etc/ssl", "/etc/pki"];
/// Folders of other people's published code.
const PACKAGE_FOLDERS: [&str; 3] = ["site-packages", "dist-packages", "node_modules"];

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// `a.tmp`, `.tmpA1b2C3`, `a~`, `a.py.1834092`, and so on.
pub fn is_temporary(path: &Path) -> bool {
    let name = name_of(path);
    let is_random = |part: &str| part.len() >= 5 && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_made_up =
        |prefix: &str| name.strip_prefix(prefix).is_some_and(|rest| rest.len() >= 6 && !rest.contains('.'));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    name.ends_with('~')
        || TEMPORARY_WORDS.contains(&extension)
        || is_random(extension)
        || name.split(['.', '-', '_']).any(|part| part == "tmp" || part == "temp")
        || is_made_up(".tmp")
        || is_made_up("tmp")
}

pub fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| RESULTS.iter().any(|result| extension == *result))
}

/// cargo makes `targetXXXXXX` and pytest `pytest-cache-files-XXXXXXXX`, and each renames it.
pub fn is_staging_folder(folder: &Path) -> bool {
    let name = name_of(folder);
    name.starts_with("pytest-cache-files-") || name.strip_prefix("target").is_some_and(|rest| rest.len() == 6)
}

/// Whether tools that make a folder of this name put a `.gitignore` in it that hides it.
pub fn may_ignore_itself(folder: &Path) -> bool {
    let name = name_of(folder);
    is_build_folder(name) && (name.starts_with('.') || matches!(name, "venv" | "htmlcov"))
}

pub fn is_system(real: &Path) -> bool {
    SYSTEM.iter().any(|folder| real.starts_with(folder))
}

pub fn is_in_package(real: &Path) -> bool {
    real.iter().any(|name| PACKAGE_FOLDERS.iter().any(|folder| name == *folder))
}

/// The list of public certificates that Python programs carry.
pub fn is_certificate_bundle(real: &Path) -> bool {
    real.ends_with("certifi/cacert.pem")
}

/// A running process's own settings, such as its name or its core dump filter. Its memory is none.
pub fn is_process_setting(real: &Path) -> bool {
    let Some(process) = real.strip_prefix("/proc").ok().and_then(|below| below.iter().next()) else {
        return false;
    };
    process.as_encoded_bytes().iter().all(u8::is_ascii_digit) && !real.ends_with("mem")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn temporary_names() {
        for name in
            ["a.tmp", ".tmpA1b2C3", "tmpx8k2_q1z", "a.py~", "package.json.2871934", "a.tmp.12", ".a.swp"]
        {
            assert!(is_temporary(Path::new(name)), "{name}");
        }
        for name in
            ["big.csv.gz", "template.py", "tmpfiles.conf", "new.py", "part.rs", "libz.so.1", "Cargo.lock"]
        {
            assert!(!is_temporary(Path::new(name)), "{name}");
        }
    }
}
