//! The system calls that reach files: which are trapped, where their arguments are, which are refused.

use libc::c_long;

/// The positions of a path argument and of the descriptor that it is relative to.
#[derive(Clone, Copy, Debug)]
pub struct At {
    pub folder: Option<usize>,
    pub path: usize,
}

/// Whether a call that changes attributes follows a final link.
#[derive(Clone, Copy, Debug)]
pub enum Links {
    Followed,
    Kept,
    /// Followed unless the argument at this position has `AT_SYMLINK_NOFOLLOW`.
    ByFlags(usize),
}

/// What a trapped call does. Each number is the position of an argument.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// The flags and the mode come straight after the path.
    Open(At),
    /// `openat2`, whose flags are in memory, where the filter cannot see them.
    OpenHow,
    #[cfg(target_arch = "x86_64")]
    Creat,
    Change(At, Links),
    /// Changes the attributes of the descriptor in the first argument.
    ChangeOpen,
    /// Like `ChangeOpen` for [`CHANGING_IOCTLS`].
    Ioctl,
    /// The mode comes straight after the path.
    MakeDir(At),
    Create(At),
    Bind,
    Remove(At),
    Rename {
        from: At,
        to: At,
        flags: Option<usize>,
    },
    Link {
        from: At,
        to: At,
        flags: Option<usize>,
    },
}

const fn plain(path: usize) -> At {
    At { folder: None, path }
}

const fn at(folder: usize) -> At {
    At { folder: Some(folder), path: folder + 1 }
}

// Calls from 424 on have one number on every architecture.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const OPEN_TREE_ATTR: c_long = 467;
const FILE_SETATTR: c_long = 469;

/// The newest call that these tables account for. Later ones fail as on an older kernel.
pub const NEWEST: c_long = FILE_SETATTR;

#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(target_arch = "aarch64")]
const RENAMEAT: c_long = 38;

const COMMON: &[(c_long, Shape)] = &[
    (libc::SYS_openat, Shape::Open(at(0))),
    (libc::SYS_openat2, Shape::OpenHow),
    (libc::SYS_truncate, Shape::Change(plain(0), Links::Followed)),
    (libc::SYS_fchmodat, Shape::Change(at(0), Links::Followed)),
    (FCHMODAT2, Shape::Change(at(0), Links::ByFlags(3))),
    (libc::SYS_fchownat, Shape::Change(at(0), Links::ByFlags(4))),
    (libc::SYS_utimensat, Shape::Change(at(0), Links::ByFlags(3))),
    (libc::SYS_setxattr, Shape::Change(plain(0), Links::Followed)),
    (libc::SYS_lsetxattr, Shape::Change(plain(0), Links::Kept)),
    (libc::SYS_removexattr, Shape::Change(plain(0), Links::Followed)),
    (libc::SYS_lremovexattr, Shape::Change(plain(0), Links::Kept)),
    (SETXATTRAT, Shape::Change(at(0), Links::ByFlags(2))),
    (REMOVEXATTRAT, Shape::Change(at(0), Links::ByFlags(2))),
    (FILE_SETATTR, Shape::Change(at(0), Links::ByFlags(4))),
    (libc::SYS_fchmod, Shape::ChangeOpen),
    (libc::SYS_fchown, Shape::ChangeOpen),
    (libc::SYS_fsetxattr, Shape::ChangeOpen),
    (libc::SYS_fremovexattr, Shape::ChangeOpen),
    (libc::SYS_ioctl, Shape::Ioctl),
    (libc::SYS_mkdirat, Shape::MakeDir(at(0))),
    (libc::SYS_mknodat, Shape::Create(at(0))),
    (libc::SYS_symlinkat, Shape::Create(at(1))),
    (libc::SYS_bind, Shape::Bind),
    (libc::SYS_unlinkat, Shape::Remove(at(0))),
    (RENAMEAT, Shape::Rename { from: at(0), to: at(2), flags: None }),
    (libc::SYS_renameat2, Shape::Rename { from: at(0), to: at(2), flags: Some(4) }),
    (libc::SYS_linkat, Shape::Link { from: at(0), to: at(2), flags: Some(4) }),
];

#[cfg(target_arch = "x86_64")]
const LEGACY: &[(c_long, Shape)] = &[
    (libc::SYS_open, Shape::Open(plain(0))),
    (libc::SYS_creat, Shape::Creat),
    (libc::SYS_chmod, Shape::Change(plain(0), Links::Followed)),
    (libc::SYS_chown, Shape::Change(plain(0), Links::Followed)),
    (libc::SYS_lchown, Shape::Change(plain(0), Links::Kept)),
    (libc::SYS_utime, Shape::Change(plain(0), Links::Followed)),
    (libc::SYS_utimes, Shape::Change(plain(0), Links::Followed)),
    (libc::SYS_futimesat, Shape::Change(at(0), Links::Followed)),
    (libc::SYS_mkdir, Shape::MakeDir(plain(0))),
    (libc::SYS_mknod, Shape::Create(plain(0))),
    (libc::SYS_symlink, Shape::Create(plain(1))),
    (libc::SYS_unlink, Shape::Remove(plain(0))),
    (libc::SYS_rmdir, Shape::Remove(plain(0))),
    (libc::SYS_rename, Shape::Rename { from: plain(0), to: plain(1), flags: None }),
    (libc::SYS_link, Shape::Link { from: plain(0), to: plain(1), flags: None }),
];
#[cfg(not(target_arch = "x86_64"))]
const LEGACY: &[(c_long, Shape)] = &[];

/// Every trapped call.
pub fn trapped() -> impl Iterator<Item = (c_long, Shape)> {
    COMMON.iter().chain(LEGACY).copied()
}

/// `FS_IOC_SETFLAGS`, `FS_IOC_FSSETXATTR` and `FS_IOC_ENABLE_VERITY`, which need no writable descriptor.
pub const CHANGING_IOCTLS: &[u32] = &[0x4008_6602, 0x401C_5820, 0x4080_6685];

/// `TIOCSTI` and `TIOCLINUX`, which type into the unconfined shell that shares the terminal.
pub const REFUSED_IOCTLS: &[u32] = &[0x5412, 0x541C];

/// Calls that reach files with no path to judge, or change what a path means, and their errors.
/// Runtimes that are told io_uring does not exist fall back on ordinary calls.
pub const REFUSED: &[(c_long, i32)] = &[
    (libc::SYS_io_uring_setup, libc::ENOSYS),
    (libc::SYS_io_uring_enter, libc::ENOSYS),
    (libc::SYS_io_uring_register, libc::ENOSYS),
    (libc::SYS_open_by_handle_at, libc::EPERM),
    (libc::SYS_fanotify_init, libc::EPERM),
    (libc::SYS_mount, libc::EPERM),
    (libc::SYS_umount2, libc::EPERM),
    (libc::SYS_pivot_root, libc::EPERM),
    (libc::SYS_chroot, libc::EPERM),
    (libc::SYS_setns, libc::EPERM),
    (libc::SYS_open_tree, libc::EPERM),
    (OPEN_TREE_ATTR, libc::EPERM),
    (libc::SYS_move_mount, libc::EPERM),
    (libc::SYS_fsopen, libc::EPERM),
    (libc::SYS_fspick, libc::EPERM),
    (libc::SYS_mount_setattr, libc::EPERM),
    (libc::SYS_acct, libc::EPERM),
    (libc::SYS_swapon, libc::EPERM),
];
