//! The seccomp program, which sends file calls to the supervisor and lets all others run.

use std::io;
use std::os::fd::RawFd;

use libc::{
    BPF_ABS, BPF_JA, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter,
};

use super::Purpose;
use super::syscalls::{self, Row, Shape};

/// Where each field of `seccomp_data` is.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ARGUMENTS: u32 = 16;

const ALLOW: sock_filter = give(libc::SECCOMP_RET_ALLOW);
const TRAP: sock_filter = give(libc::SECCOMP_RET_USER_NOTIF);

/// The flags with which an open can change a file.
const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
/// With these an open neither reads nor changes a named file. `O_TMPFILE` includes the second.
const NO_FILE: i32 = libc::O_PATH | libc::O_DIRECTORY;

/// From Linux 5.19, a signal waits for a call that the supervisor has taken up.
const FINISH_IF_TAKEN_UP: libc::c_ulong = libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
/// `SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV`: a call that it has not is made again after the handler.
const RESTART_IF_WAITING: libc::c_ulong = 1 << 6;

// SAFETY: POSIX declares `environ` with this type.
unsafe extern "C" {
    static environ: *const *const libc::c_char;
}

type Program = Vec<sock_filter>;

pub struct Filter(Program);

impl Filter {
    pub fn new(purpose: Purpose) -> Self {
        let mut program = vec![load(ARCHITECTURE)];
        match purpose {
            Purpose::Watch => {
                for architecture in [syscalls::NATIVE, syscalls::NARROW] {
                    let mut body = vec![load(NUMBER)];
                    body.extend(traps(syscalls::trapped(architecture, purpose), purpose));
                    body.push(ALLOW);
                    program.extend(for_architecture(architecture, body));
                }
                program.push(ALLOW);
            }
            Purpose::Confine => {
                program.extend(for_architecture(syscalls::NATIVE, confining()));
                program.push(give(libc::SECCOMP_RET_KILL_PROCESS));
            }
        }
        Self(program)
    }

    /// Puts the calling thread under the filter for good, and returns the descriptor on which its
    /// calls arrive. It allocates nothing, so it may run between `clone` and `exec`.
    pub fn install(&self) -> io::Result<RawFd> {
        match self.attach() {
            // Only an administrator may filter a process that can still gain privileges.
            Err(error) if error.raw_os_error() == Some(libc::EACCES) => {
                rustix::thread::set_no_new_privs(true)?;
                self.attach()
            }
            attached => attached,
        }
    }

    fn attach(&self) -> io::Result<RawFd> {
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let attach = |flags: libc::c_ulong| {
            // SAFETY: `program` points at `self.0`, which the kernel only reads, during the call.
            super::check(unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
            })
        };
        // Without SPEC_ALLOW, kernels before 5.16 slow every filtered process with Spectre mitigations.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // Each of these keeps a signal from making a trapped call fail with EINTR. A kernel refuses
        // a flag that it does not know.
        for against_signals in [FINISH_IF_TAKEN_UP | RESTART_IF_WAITING, FINISH_IF_TAKEN_UP] {
            match attach(flags | against_signals) {
                Err(error) if error.raw_os_error() == Some(libc::EINVAL) => {}
                attached => return attached.map(|listener| listener as RawFd),
            }
        }
        attach(flags).map(|listener| listener as RawFd)
    }
}

fn confining() -> Program {
    // x32 calls are numbered from 2^30, so this refuses them as well.
    let mut program = vec![load(NUMBER), jump(BPF_JGT, syscalls::NEWEST as u32, 0, 1), fail(libc::ENOSYS)];
    program.extend(traps(syscalls::trapped(syscalls::NATIVE, Purpose::Confine), Purpose::Confine));
    program.extend(for_calls(syscalls::ABSENT, &[fail(libc::ENOSYS)]));
    program.extend(for_calls(syscalls::REFUSED, &[fail(libc::EPERM)]));
    program.extend(for_calls(&[libc::SYS_prctl], &stay_readable()));
    program.push(ALLOW);
    program
}

/// Decides each of these calls, and falls through for any other.
fn traps(rows: impl Iterator<Item = Row>, purpose: Purpose) -> Program {
    let mut program = Vec::new();
    let mut always = Vec::new();
    for (call, shape) in rows {
        let body = match shape {
            Shape::Open(at) => open(at.path + 1, purpose),
            Shape::Ioctl => ioctl(),
            Shape::Run(at) => all_but_the_first_exec(at.path + 2),
            Shape::Seccomp => with_flag(1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as u32, TRAP, ALLOW),
            Shape::RemoveAt if purpose == Purpose::Watch => {
                with_flag(2, libc::AT_REMOVEDIR as u32, ALLOW, TRAP)
            }
            _ => {
                always.push(call);
                continue;
            }
        };
        program.extend(for_calls(&[call], &body));
    }
    program.extend(for_calls(&always, &[TRAP]));
    program
}

fn for_architecture(architecture: u32, body: Program) -> Program {
    let mut program = vec![jump(BPF_JEQ, architecture, 1, 0), jump(BPF_JA, body.len() as u32, 0, 0)];
    program.extend(body);
    program
}

/// Runs `body`, which must end in a verdict, for any of `calls`.
fn for_calls(calls: &[c_long], body: &[sock_filter]) -> Program {
    let mut program = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let later_tests = (calls.len() - 1 - index) as u8;
        let past_body = if later_tests == 0 { body.len() as u8 } else { 0 };
        program.push(jump(BPF_JEQ, *call as u32, later_tests, past_body));
    }
    program.extend(body);
    program
}

fn with_flag(position: usize, flag: u32, if_set: sock_filter, if_clear: sock_filter) -> Program {
    vec![argument(position), jump(BPF_JSET, flag, 0, 1), if_set, if_clear]
}

fn open(flags: usize, purpose: Purpose) -> Program {
    // A confined command's reads are trapped under any contract, since the key may never be read.
    let reading = if purpose == Purpose::Confine { TRAP } else { ALLOW };
    let mut body = vec![argument(flags), jump(BPF_JSET, WRITING as u32, 0, 1), TRAP];
    body.extend([jump(BPF_JSET, NO_FILE as u32, 0, 1), ALLOW, reading]);
    body
}

fn ioctl() -> Program {
    let mut body = vec![argument(1)];
    for request in syscalls::CHANGING_IOCTLS {
        body.extend([jump(BPF_JEQ, *request, 0, 1), TRAP]);
    }
    for request in syscalls::REFUSED_IOCTLS {
        body.extend([jump(BPF_JEQ, *request, 0, 1), fail(libc::EPERM)]);
    }
    body.push(ALLOW);
    body
}

/// The supervisor is suspended until the command's own `exec`, so it could not answer that one. It
/// is known by its environment, which is at this process's address.
fn all_but_the_first_exec(environment: usize) -> Program {
    // SAFETY: only the pointer is read, and no other thread changes the environment.
    let own = unsafe { environ } as usize as u32;
    vec![argument(environment), jump(BPF_JEQ, own, 0, 1), ALLOW, TRAP]
}

/// ssh and gpg close their memory to other processes, which would hide their paths from the
/// supervisor and so fail their every open. The request succeeds and does nothing.
fn stay_readable() -> [sock_filter; 4] {
    [argument(0), jump(BPF_JEQ, libc::PR_SET_DUMPABLE as u32, 0, 1), fail(0), ALLOW]
}

fn load(offset: u32) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

/// Loads the low half of an argument, which is all that the kernel reads of an `int`.
fn argument(position: usize) -> sock_filter {
    load(ARGUMENTS + 8 * position as u32)
}

fn jump(test: u32, operand: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt: if_true, jf: if_false, k: operand }
}

const fn give(action: u32) -> sock_filter {
    sock_filter { code: BPF_RET as u16, jt: 0, jf: 0, k: action }
}

fn fail(errno: i32) -> sock_filter {
    give(libc::SECCOMP_RET_ERRNO | errno as u32)
}
