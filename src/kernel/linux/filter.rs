//! The seccomp program, which sends file calls to the supervisor and lets all others run.

use std::io;
use std::os::fd::RawFd;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, sock_filter};

use super::syscalls::{self, Shape};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xC000_00B7;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const TRAP: u32 = libc::SECCOMP_RET_USER_NOTIF;

/// The flags with which an open can change a file.
const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

pub struct Filter(Vec<sock_filter>);

impl Filter {
    /// A filter that traps changes to files, and opens for reading, since the key may never be read.
    pub fn new() -> Self {
        let mut program =
            vec![load(4), jump(BPF_JEQ, ARCHITECTURE, 1, 0), give(libc::SECCOMP_RET_KILL_PROCESS)];
        // x32 calls are numbered from 2^30, so this refuses them as well.
        program.extend([load(0), jump(BPF_JGT, syscalls::NEWEST as u32, 0, 1), fail(libc::ENOSYS)]);
        let mut on = |calls: &[libc::c_long], body: &[sock_filter]| {
            for (index, call) in calls.iter().enumerate() {
                let later = (calls.len() - 1 - index) as u8;
                program.push(jump(
                    BPF_JEQ,
                    *call as u32,
                    later,
                    if later == 0 { body.len() as u8 } else { 0 },
                ));
            }
            program.extend(body);
        };
        let mut always = Vec::new();
        for (call, shape) in syscalls::trapped() {
            match shape {
                Shape::Open(at) => on(&[call], &open(at.path + 1)),
                Shape::Ioctl => on(&[call], &ioctl()),
                _ => always.push(call),
            }
        }
        on(&always, &[give(TRAP)]);
        for group in syscalls::REFUSED.chunk_by(|a, b| a.1 == b.1) {
            on(&group.iter().map(|row| row.0).collect::<Vec<_>>(), &[fail(group[0].1)]);
        }
        on(&[libc::SYS_prctl], &stay_readable());
        program.push(give(ALLOW));
        Self(program)
    }

    /// Puts the calling thread under the filter for good, and returns the descriptor on which its
    /// calls arrive. It allocates nothing, so it may run between `clone` and `exec`.
    pub fn install(&self) -> io::Result<RawFd> {
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let install = |flags: libc::c_ulong| {
            // SAFETY: `program` points at `self.0`, which the kernel only reads, during the call.
            super::check(unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
            })
        };
        // Without SPEC_ALLOW, kernels before 5.16 slow every filtered process with Spectre mitigations.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // From 5.19, a signal need not interrupt a call that the supervisor has taken up.
        let listener = match install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => install(flags),
            installed => installed,
        };
        listener.map(|listener| listener as RawFd)
    }
}

/// Opening a folder or a bare path neither reads nor changes a file.
fn open(flags: usize) -> Vec<sock_filter> {
    let mut body = vec![argument(flags), jump(BPF_JSET, WRITING as u32, 0, 1), give(TRAP)];
    body.extend([jump(BPF_JSET, (libc::O_PATH | libc::O_DIRECTORY) as u32, 1, 0), give(TRAP), give(ALLOW)]);
    body
}

fn ioctl() -> Vec<sock_filter> {
    let mut body = vec![argument(1)];
    for (requests, action) in
        [(syscalls::CHANGING_IOCTLS, give(TRAP)), (syscalls::REFUSED_IOCTLS, fail(libc::EPERM))]
    {
        body.extend(requests.iter().flat_map(|request| [jump(BPF_JEQ, *request, 0, 1), action]));
    }
    body.push(give(ALLOW));
    body
}

/// ssh and gpg close their memory to other processes, which would hide their paths from the
/// supervisor and so fail their every open. The request succeeds and does nothing.
fn stay_readable() -> [sock_filter; 4] {
    [argument(0), jump(BPF_JEQ, libc::PR_SET_DUMPABLE as u32, 0, 1), fail(0), give(ALLOW)]
}

fn load(offset: u32) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

/// Loads the low half of an argument, which is all that the kernel reads of an `int`.
fn argument(position: usize) -> sock_filter {
    load(16 + 8 * position as u32)
}

fn jump(test: u32, operand: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt: if_true, jf: if_false, k: operand }
}

fn give(action: u32) -> sock_filter {
    sock_filter { code: BPF_RET as u16, jt: 0, jf: 0, k: action }
}

fn fail(errno: i32) -> sock_filter {
    give(libc::SECCOMP_RET_ERRNO | errno as u32)
}
