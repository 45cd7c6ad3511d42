//! The Linux layer: holds a command, and all that it starts, to a contract.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod kernel;
mod line;
mod prefix;
mod tag;

pub use prefix::{
    EARLIER_PREFIX_VAR, PREFIX_VAR, SWITCH_VAR, WRAPPER, as_shell_prefix, is_own_prefix, prefix_for,
};
pub use tag::untagged;

/// Which kernel layers work here. An error says why one does not.
#[derive(Debug)]
pub struct Layers {
    /// The supervisor, without which nothing can be confined.
    pub seccomp: Result<(), String>,
    /// The outer wall, and its version.
    pub landlock: Result<u32, String>,
}

/// Tries each layer.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn layers() -> Layers {
    Layers { seccomp: kernel::probe::seccomp(), landlock: kernel::landlock::version() }
}

/// Tries each layer.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub fn layers() -> Layers {
    let reason = format!(
        "it needs Linux on x86-64 or ARM64, and this is {} on {}",
        std::env::consts::OS,
        std::env::consts::ARCH
    );
    Layers { seccomp: Err(reason.clone()), landlock: Err(reason) }
}
