//! The system calls that reach files: which are trapped, where their arguments are, which are refused.

use libc::c_long;

use super::Purpose;

/// The positions of a path argument and of the descriptor that it is relative to.
#[derive(Clone, Copy, Debug)]
pub struct At {
    pub folder: Option<usize>,
    pub path: usize,
}

/// The file whose length or attributes a call changes.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    /// A path, with a final link followed.
    Followed(At),
    /// A path, with a final link kept.
    Kept(At),
    /// Followed unless the argument at this position has `AT_SYMLINK_NOFOLLOW`.
    ByFlags(At, usize),
    /// The descriptor in the first argument.
    Descriptor,
}

/// What a trapped call does. Each number is the position of an argument.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// The flags and the mode come straight after the path.
    Open(At),
    /// `openat2`, whose flags are in memory, where the filter cannot see them.
    OpenHow,
    Creat,
    /// Changes a file's length or mode.
    Change(Subject),
    /// Changes its owner, times or extended attributes, which no history holds.
    Touch(Subject),
    /// Like `Touch` for [`CHANGING_IOCTLS`].
    Ioctl,
    MakeDir(At),
    Create(At),
    Bind,
    Remove,
    /// `unlinkat`, which removes folders too.
    RemoveAt,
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
    /// The arguments and the environment come straight after the path.
    Run(At),
    /// `io_uring_setup`.
    Ring,
    Seccomp,
}

/// A call's number, and what it does.
pub type Row = (c_long, Shape);

pub const fn plain(path: usize) -> At {
    At { folder: None, path }
}

pub const fn at(folder: usize) -> At {
    At { folder: Some(folder), path: folder + 1 }
}

const RENAME: Shape = Shape::Rename { from: plain(0), to: plain(1), flags: None };
const RENAME_AT: Shape = Shape::Rename { from: at(0), to: at(2), flags: None };
const RENAME_AT_2: Shape = Shape::Rename { from: at(0), to: at(2), flags: Some(4) };
const LINK: Shape = Shape::Link { from: plain(0), to: plain(1), flags: None };
const LINK_AT: Shape = Shape::Link { from: at(0), to: at(2), flags: Some(4) };

// Calls from 424 on have one number on every architecture.
const IO_URING_SETUP: c_long = 425;
const OPENAT2: c_long = 437;
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const OPEN_TREE_ATTR: c_long = 467;
const FILE_SETATTR: c_long = 469;

/// The newest call that these tables account for. Confined, later ones fail as on an older kernel.
pub const NEWEST: c_long = FILE_SETATTR;

#[cfg(target_arch = "x86_64")]
mod machine {
    use super::*;

    pub const NATIVE: u32 = 0xC000_003E;
    pub const NARROW: u32 = 0x4000_0003;
    pub const RENAMEAT: c_long = libc::SYS_renameat;

    pub const OLD_CHANGES: &[Row] = &[
        (libc::SYS_open, Shape::Open(plain(0))),
        (libc::SYS_creat, Shape::Creat),
        (libc::SYS_chmod, Shape::Change(Subject::Followed(plain(0)))),
        (libc::SYS_mknod, Shape::Create(plain(0))),
        (libc::SYS_symlink, Shape::Create(plain(1))),
        (libc::SYS_unlink, Shape::Remove),
        (libc::SYS_rename, RENAME),
        (libc::SYS_link, LINK),
    ];

    pub const OLD_GUARDED: &[Row] = &[
        (libc::SYS_chown, Shape::Touch(Subject::Followed(plain(0)))),
        (libc::SYS_lchown, Shape::Touch(Subject::Kept(plain(0)))),
        (libc::SYS_utime, Shape::Touch(Subject::Followed(plain(0)))),
        (libc::SYS_utimes, Shape::Touch(Subject::Followed(plain(0)))),
        (libc::SYS_futimesat, Shape::Touch(Subject::Followed(at(0)))),
        (libc::SYS_mkdir, Shape::MakeDir(plain(0))),
        (libc::SYS_rmdir, Shape::Remove),
    ];

    /// The calls that i386 numbers in its own way.
    pub const NARROW_AT_CALLS: &[Row] = &[
        (295, Shape::Open(at(0))),
        (301, Shape::RemoveAt),
        (302, RENAME_AT),
        (303, LINK_AT),
        (304, Shape::Create(at(1))),
        (306, Shape::Change(Subject::Followed(at(0)))),
        (353, RENAME_AT_2),
    ];
}

#[cfg(target_arch = "aarch64")]
mod machine {
    use super::*;

    pub const NATIVE: u32 = 0xC000_00B7;
    pub const NARROW: u32 = 0x4000_0028;
    pub const RENAMEAT: c_long = 38;

    pub const OLD_CHANGES: &[Row] = &[];
    pub const OLD_GUARDED: &[Row] = &[];

    /// The calls that 32-bit ARM numbers in its own way.
    pub const NARROW_AT_CALLS: &[Row] = &[
        (322, Shape::Open(at(0))),
        (328, Shape::RemoveAt),
        (329, RENAME_AT),
        (330, LINK_AT),
        (331, Shape::Create(at(1))),
        (333, Shape::Change(Subject::Followed(at(0)))),
        (382, RENAME_AT_2),
    ];
}

/// The kernel's names for this machine's architecture, and for the 32-bit one that it can also run.
pub use machine::{NARROW, NATIVE};

/// Calls that change what a history holds, and those that start a program.
const CHANGES: &[Row] = &[
    (libc::SYS_openat, Shape::Open(at(0))),
    (OPENAT2, Shape::OpenHow),
    (libc::SYS_truncate, Shape::Change(Subject::Followed(plain(0)))),
    (libc::SYS_fchmodat, Shape::Change(Subject::Followed(at(0)))),
    (FCHMODAT2, Shape::Change(Subject::ByFlags(at(0), 3))),
    (libc::SYS_fchmod, Shape::Change(Subject::Descriptor)),
    (libc::SYS_mknodat, Shape::Create(at(0))),
    (libc::SYS_symlinkat, Shape::Create(at(1))),
    (libc::SYS_unlinkat, Shape::RemoveAt),
    (machine::RENAMEAT, RENAME_AT),
    (libc::SYS_renameat2, RENAME_AT_2),
    (libc::SYS_linkat, LINK_AT),
    (libc::SYS_execve, Shape::Run(plain(0))),
    (libc::SYS_execveat, Shape::Run(at(0))),
];

/// The same for a 32-bit program. i386 and ARM number these alike.
const NARROW_CHANGES: &[Row] = &[
    (5, Shape::Open(plain(0))),
    (8, Shape::Creat),
    (9, LINK),
    (10, Shape::Remove),
    (15, Shape::Change(Subject::Followed(plain(0)))),
    (38, RENAME),
    (83, Shape::Create(plain(1))),
    (92, Shape::Change(Subject::Followed(plain(0)))),
    (94, Shape::Change(Subject::Descriptor)),
    (193, Shape::Change(Subject::Followed(plain(0)))),
    (IO_URING_SETUP, Shape::Ring),
    (OPENAT2, Shape::OpenHow),
    (FCHMODAT2, Shape::Change(Subject::ByFlags(at(0), 3))),
];

/// Calls that tell the witness of something that it cannot see, or stands in the way of.
const NOTICED: &[Row] = &[(IO_URING_SETUP, Shape::Ring), (libc::SYS_seccomp, Shape::Seccomp)];

/// Further calls that a contract can refuse.
const GUARDED: &[Row] = &[
    (libc::SYS_fchownat, Shape::Touch(Subject::ByFlags(at(0), 4))),
    (libc::SYS_utimensat, Shape::Touch(Subject::ByFlags(at(0), 3))),
    (libc::SYS_setxattr, Shape::Touch(Subject::Followed(plain(0)))),
    (libc::SYS_lsetxattr, Shape::Touch(Subject::Kept(plain(0)))),
    (libc::SYS_removexattr, Shape::Touch(Subject::Followed(plain(0)))),
    (libc::SYS_lremovexattr, Shape::Touch(Subject::Kept(plain(0)))),
    (SETXATTRAT, Shape::Touch(Subject::ByFlags(at(0), 2))),
    (REMOVEXATTRAT, Shape::Touch(Subject::ByFlags(at(0), 2))),
    (FILE_SETATTR, Shape::Touch(Subject::ByFlags(at(0), 4))),
    (libc::SYS_fchown, Shape::Touch(Subject::Descriptor)),
    (libc::SYS_fsetxattr, Shape::Touch(Subject::Descriptor)),
    (libc::SYS_fremovexattr, Shape::Touch(Subject::Descriptor)),
    (libc::SYS_ioctl, Shape::Ioctl),
    (libc::SYS_mkdirat, Shape::MakeDir(at(0))),
    (libc::SYS_bind, Shape::Bind),
];

/// Every call of an architecture that is trapped for a purpose.
pub fn trapped(architecture: u32, purpose: Purpose) -> impl Iterator<Item = Row> {
    let tables: &[&[Row]] = match (architecture, purpose) {
        (NATIVE, Purpose::Watch) => &[CHANGES, machine::OLD_CHANGES, NOTICED],
        (NATIVE, Purpose::Confine) => &[CHANGES, machine::OLD_CHANGES, GUARDED, machine::OLD_GUARDED],
        (NARROW, Purpose::Watch) => &[NARROW_CHANGES, machine::NARROW_AT_CALLS],
        _ => &[],
    };
    tables.iter().copied().flatten().copied()
}

/// `FS_IOC_SETFLAGS`, `FS_IOC_FSSETXATTR` and `FS_IOC_ENABLE_VERITY`, which need no writable descriptor.
pub const CHANGING_IOCTLS: &[u32] = &[0x4008_6602, 0x401C_5820, 0x4080_6685];

/// `TIOCSTI` and `TIOCLINUX`, which type into the unconfined shell that shares the terminal.
pub const REFUSED_IOCTLS: &[u32] = &[0x5412, 0x541C];

/// A confined command is told that io_uring does not exist, and so falls back on ordinary calls.
pub const ABSENT: &[c_long] = &[IO_URING_SETUP, libc::SYS_io_uring_enter, libc::SYS_io_uring_register];

/// Calls that reach files with no path to judge, or change what a path means.
pub const REFUSED: &[c_long] = &[
    libc::SYS_open_by_handle_at,
    libc::SYS_fanotify_init,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_chroot,
    libc::SYS_setns,
    libc::SYS_open_tree,
    OPEN_TREE_ATTR,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    libc::SYS_acct,
    libc::SYS_swapon,
];
