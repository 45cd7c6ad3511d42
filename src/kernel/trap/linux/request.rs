//! Turns a trapped call into what it would do, and to which files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::Purpose;
use super::caller::Caller;
use super::resolve::{Last, Lookup, Place, Root};
use super::syscalls::{self, At, Shape, Subject, at, plain};

/// What a call would do.
#[derive(Debug)]
pub enum Request {
    Read(Place),
    /// Opens a file to write it, making it if it is absent.
    Write(Place, Opening),
    /// Changes the length or mode of a file.
    Change(Place),
    /// Changes its owner, times or extended attributes.
    Touch(Place),
    MakeDir(Place),
    /// Makes a symbolic link, a pipe or a socket, or names a file that had no name.
    Create(Place),
    Remove(Place),
    Rename {
        from: Place,
        to: Place,
    },
    /// Two files change places.
    Swap(Place, Place),
    Link {
        from: Place,
        to: Place,
    },
    /// Starts a program.
    Run(Place),
    /// Sets up io_uring, through which files can be changed with no call to trap.
    Ring,
    /// Asks for a seccomp listener, which Linux refuses to a process that has one above it.
    Listen,
    /// The caller has closed its memory, so the paths that it names cannot be read.
    Unreadable,
}

/// How a file is opened for writing.
#[derive(Clone, Copy, Debug)]
pub struct Opening {
    /// Whether it is made as `mkstemp` makes one: anew, and for its owner alone.
    pub is_private: bool,
    /// Whether the descriptor can be read from too, and so mapped into memory.
    pub reads: bool,
    /// Whether what the file held is thrown away.
    pub empties: bool,
}

/// The request, or `None` if the call touches no named file. An error is one that the call would
/// meet anyway, such as a missing folder, and nothing to hold against the contract.
pub fn decode(
    data: &libc::seccomp_data,
    caller: &Caller,
    purpose: Purpose,
) -> Result<Option<Request>, Errno> {
    let mut rows = syscalls::trapped(data.arch, purpose);
    let (_, shape) = rows.find(|(number, _)| *number == libc::c_long::from(data.nr)).ok_or(Errno::NOSYS)?;
    // A confined command may neither mount nor change its root.
    let root = if purpose == Purpose::Watch && caller.has_own_root() { Root::Callers } else { Root::Ours };
    let call = Call { arguments: data.args, caller, root };
    match shape {
        Shape::Open(at) => call.open(at, call.int(at.path + 1), call.int(at.path + 2) as u32),
        Shape::OpenHow => call.open_how(purpose),
        Shape::Creat => call.open(plain(0), libc::O_WRONLY | libc::O_CREAT, call.int(1) as u32),
        Shape::Change(subject) => Ok(call.subject(subject)?.map(Request::Change)),
        Shape::Touch(subject) => Ok(call.subject(subject)?.map(Request::Touch)),
        Shape::Ioctl => Ok(call.subject(Subject::Descriptor)?.map(Request::Touch)),
        Shape::MakeDir(at) => Ok(Some(Request::MakeDir(absent(call.entry(at)?)?))),
        Shape::Create(at) => Ok(Some(Request::Create(absent(call.entry(at)?)?))),
        Shape::Bind => call.bind(),
        Shape::Remove => Ok(Some(Request::Remove(present(call.entry(plain(0))?)?))),
        Shape::RemoveAt => Ok(Some(Request::Remove(present(call.entry(at(0))?)?))),
        Shape::Rename { from, to, flags } => call.rename(from, to, call.flags(flags) as u32).map(Some),
        Shape::Link { from, to, flags } => call.link(from, to, call.flags(flags)).map(Some),
        // No contract refuses a program here, so one that cannot be found is left to the kernel.
        Shape::Run(at) => Ok(call.file(at, Last::Follow).ok().flatten().map(Request::Run)),
        Shape::Ring => Ok(if call.is_event_loop_ring() { None } else { Some(Request::Ring) }),
        Shape::Seccomp => Ok(Some(Request::Listen)),
    }
}

struct Call<'a> {
    arguments: [u64; 6],
    caller: &'a Caller,
    root: Root,
}

impl Call<'_> {
    fn int(&self, position: usize) -> i32 {
        self.arguments[position] as i32
    }

    fn flags(&self, position: Option<usize>) -> i32 {
        position.map_or(0, |position| self.int(position))
    }

    fn folder(&self, at: At) -> i32 {
        at.folder.map_or(libc::AT_FDCWD, |position| self.int(position))
    }

    fn find(&self, folder: i32, path: &Path, last: Last) -> Result<Option<Place>, Errno> {
        Lookup { caller: self.caller, folder, path, last, root: self.root }.resolve()
    }

    /// A path that must not be empty.
    fn named(&self, at: At) -> Result<PathBuf, Errno> {
        let path = self.caller.path(self.arguments[at.path])?;
        if path.as_os_str().is_empty() { Err(Errno::NOENT) } else { Ok(path) }
    }

    /// A name in a folder, to be made, removed or moved.
    fn entry(&self, at: At) -> Result<Place, Errno> {
        self.find(self.folder(at), &self.named(at)?, Last::Keep)?.ok_or(Errno::NOENT)
    }

    /// A file that exists, by its path, or by its descriptor if the path is null or empty.
    fn file(&self, at: At, last: Last) -> Result<Option<Place>, Errno> {
        let path = match (at.folder, self.arguments[at.path]) {
            (None, _) => self.named(at)?,
            (Some(_), 0) => PathBuf::new(),
            (Some(_), address) => self.caller.path(address)?,
        };
        self.find(self.folder(at), &path, last.given(&path))?.map(present).transpose()
    }

    fn subject(&self, subject: Subject) -> Result<Option<Place>, Errno> {
        match subject {
            Subject::Kept(at) => self.file(at, Last::Keep),
            Subject::ByFlags(at, flags) if self.int(flags) & libc::AT_SYMLINK_NOFOLLOW != 0 => {
                self.file(at, Last::Keep)
            }
            Subject::Followed(at) | Subject::ByFlags(at, _) => self.file(at, Last::Follow),
            Subject::Descriptor => self.find(self.int(0), Path::new(""), Last::Follow),
        }
    }

    fn rename(&self, from: At, to: At, flags: u32) -> Result<Request, Errno> {
        let from = present(self.entry(from)?)?;
        let to = self.entry(to)?;
        if flags & libc::RENAME_EXCHANGE != 0 {
            Ok(Request::Swap(from, present(to)?))
        } else if flags & libc::RENAME_NOREPLACE != 0 {
            Ok(Request::Rename { from, to: absent(to)? })
        } else {
            Ok(Request::Rename { from, to })
        }
    }

    fn link(&self, from: At, to: At, flags: i32) -> Result<Request, Errno> {
        let last = if flags & libc::AT_SYMLINK_FOLLOW == 0 { Last::Keep } else { Last::Follow };
        let from = self.file(from, last)?;
        let to = absent(self.entry(to)?)?;
        Ok(match from {
            Some(from) => Request::Link { from, to },
            None => Request::Create(to),
        })
    }

    fn open(&self, at: At, flags: i32, mode: u32) -> Result<Option<Request>, Errno> {
        let has = |wanted: i32| flags & wanted == wanted;
        // The file of an `O_TMPFILE` has no name until it is linked, and is judged then.
        if has(libc::O_PATH) || has(libc::O_TMPFILE) || (has(libc::O_DIRECTORY) && !has(libc::O_CREAT)) {
            return Ok(None);
        }
        let exclusive = has(libc::O_CREAT | libc::O_EXCL);
        let path = self.named(at)?;
        let last = if exclusive || has(libc::O_NOFOLLOW) { Last::Keep } else { Last::Follow };
        let Some(place) = self.find(self.folder(at), &path, last.given(&path))? else { return Ok(None) };
        let place = match (exclusive, has(libc::O_CREAT)) {
            (true, _) => absent(place)?,
            (false, true) => place,
            (false, false) => present(place)?,
        };
        if place.exists && flags & (libc::O_ACCMODE | libc::O_TRUNC) == 0 {
            return Ok(Some(Request::Read(place)));
        }
        let reads = flags & libc::O_ACCMODE != libc::O_WRONLY;
        if place.held && !reads {
            return Ok(None);
        }
        let is_private = exclusive && mode & 0o077 == 0;
        Ok(Some(Request::Write(place, Opening { is_private, reads, empties: has(libc::O_TRUNC) })))
    }

    fn open_how(self, purpose: Purpose) -> Result<Option<Request>, Errno> {
        let mut how = [[0; 8]; 3];
        self.caller.read(self.arguments[2], how.as_flattened_mut())?;
        let [flags, mode, resolve] = how.map(u64::from_ne_bytes);
        // A flag that is newer than this code might change what the path means.
        let is_known = flags <= u32::MAX.into() && resolve < libc::RESOLVE_CACHED << 1;
        if !is_known && purpose == Purpose::Confine {
            return Err(Errno::INVAL);
        }
        let in_root = resolve & libc::RESOLVE_IN_ROOT != 0 && self.root == Root::Ours;
        let root = if in_root { Root::Folder } else { self.root };
        Self { root, ..self }.open(at(0), flags as i32, mode as u32)
    }

    /// Binding a Unix socket to a path makes a file.
    fn bind(&self) -> Result<Option<Request>, Errno> {
        let mut address = [0; size_of::<libc::sockaddr_un>()];
        let length = (self.int(2) as usize).min(address.len());
        self.caller.read(self.arguments[1], &mut address[..length])?;
        let (family, rest) = address.split_at(2);
        let path = rest.split(|byte| *byte == 0).next().unwrap_or_default();
        if family != (libc::AF_UNIX as u16).to_ne_bytes() || path.is_empty() {
            return Ok(None);
        }
        match self.find(libc::AT_FDCWD, Path::new(OsStr::from_bytes(path)), Last::Keep)? {
            Some(place) if !place.exists => Ok(Some(Request::Create(place))),
            _ => Err(Errno::ADDRINUSE),
        }
    }

    /// libuv, and so every Node program, makes a ring of this size just after its epoll descriptor,
    /// and only ever sends it `epoll_ctl`. Its ring for files has another size.
    fn is_event_loop_ring(&self) -> bool {
        const ENTRIES: i32 = 256;
        self.int(0) == ENTRIES && self.caller.has_epoll()
    }
}

fn present(place: Place) -> Result<Place, Errno> {
    if place.exists { Ok(place) } else { Err(Errno::NOENT) }
}

fn absent(place: Place) -> Result<Place, Errno> {
    if place.exists { Err(Errno::EXIST) } else { Ok(place) }
}
