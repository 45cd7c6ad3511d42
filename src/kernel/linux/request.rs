//! Turns a trapped call into what it would do, and to which files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::io::Errno;

use super::caller::Caller;
use super::resolve::{Last, Lookup, Place};
use super::syscalls::{self, At, Links, Shape};

/// What a call would do.
#[derive(Debug)]
pub enum Request {
    Read(Place),
    /// Opens a file to write it, making it if it is absent.
    Write {
        place: Place,
        /// Whether it is made as `mkstemp` makes one: anew, and for its owner alone.
        private: bool,
    },
    /// Changes the length, mode, owner, times or attributes of a file.
    Change(Place),
    MakeDir(Place),
    /// Makes a symbolic link, a pipe or a socket, or names a file that had no name.
    Create(Place),
    Remove(Place),
    /// With `swap`, the two change places.
    Rename {
        from: Place,
        to: Place,
        swap: bool,
    },
    Link {
        from: Place,
        to: Place,
    },
}

/// The request, or `None` if the call touches no named file. An error is one that the call would
/// meet anyway, such as a missing folder, and nothing to hold against the contract.
pub fn decode(call: &libc::seccomp_data, caller: &Caller) -> Result<Option<Request>, Errno> {
    let (_, shape) =
        syscalls::trapped().find(|row| row.0 == libc::c_long::from(call.nr)).ok_or(Errno::NOSYS)?;
    let call = Call { arguments: call.args, caller };
    let flags = |position: Option<usize>| position.map_or(0, |position| call.int(position));
    Ok(match shape {
        Shape::Open(at) => call.open(at, call.int(at.path + 1), call.int(at.path + 2) as u32, false)?,
        Shape::OpenHow => call.open_how()?,
        #[cfg(target_arch = "x86_64")]
        Shape::Creat => call.open(
            At { folder: None, path: 0 },
            libc::O_WRONLY | libc::O_CREAT,
            call.int(1) as u32,
            false,
        )?,
        Shape::Change(at, links) => {
            let follows = match links {
                Links::Followed => true,
                Links::Kept => false,
                Links::ByFlags(position) => call.int(position) & libc::AT_SYMLINK_NOFOLLOW == 0,
            };
            call.file(at, follows)?.map(present).transpose()?.map(Request::Change)
        }
        Shape::ChangeOpen | Shape::Ioctl => {
            call.find(call.int(0), Path::new(""), Last::Follow, false)?.map(Request::Change)
        }
        Shape::MakeDir(at) => Some(Request::MakeDir(absent(call.entry(at)?)?)),
        Shape::Create(at) => Some(Request::Create(absent(call.entry(at)?)?)),
        Shape::Bind => call.bind()?,
        Shape::Remove(at) => Some(Request::Remove(present(call.entry(at)?)?)),
        Shape::Rename { from, to, flags: position } => {
            let flags = flags(position) as u32;
            let (from, to) = (present(call.entry(from)?)?, call.entry(to)?);
            let to = if flags & libc::RENAME_NOREPLACE == 0 { to } else { absent(to)? };
            Some(Request::Rename { from, to, swap: flags & libc::RENAME_EXCHANGE != 0 })
        }
        Shape::Link { from, to, flags: position } => {
            let from =
                call.file(from, flags(position) & libc::AT_SYMLINK_FOLLOW != 0)?.map(present).transpose()?;
            let to = absent(call.entry(to)?)?;
            Some(match from {
                Some(from) => Request::Link { from, to },
                None => Request::Create(to),
            })
        }
    })
}

struct Call<'a> {
    arguments: [u64; 6],
    caller: &'a Caller,
}

impl Call<'_> {
    fn int(&self, position: usize) -> i32 {
        self.arguments[position] as i32
    }

    fn folder(&self, at: At) -> i32 {
        at.folder.map_or(libc::AT_FDCWD, |position| self.int(position))
    }

    fn find(&self, folder: i32, path: &Path, last: Last, rooted: bool) -> Result<Option<Place>, Errno> {
        Lookup { caller: self.caller, folder, path, last, rooted }.resolve()
    }

    /// A path that must not be empty.
    fn named(&self, at: At) -> Result<std::path::PathBuf, Errno> {
        Some(self.caller.path(self.arguments[at.path])?)
            .filter(|path| !path.as_os_str().is_empty())
            .ok_or(Errno::NOENT)
    }

    /// A name in a folder, to be made, removed or moved.
    fn entry(&self, at: At) -> Result<Place, Errno> {
        self.find(self.folder(at), &self.named(at)?, Last::Keep, false)?.ok_or(Errno::NOENT)
    }

    /// A file by its path, or by its descriptor if the path is null or empty.
    fn file(&self, at: At, follows: bool) -> Result<Option<Place>, Errno> {
        let path = match (at.folder, self.arguments[at.path]) {
            (None, _) => self.named(at)?,
            (Some(_), 0) => Default::default(),
            (Some(_), address) => self.caller.path(address)?,
        };
        self.find(self.folder(at), &path, last(&path, follows), false)
    }

    fn open(&self, at: At, flags: i32, mode: u32, rooted: bool) -> Result<Option<Request>, Errno> {
        let has = |wanted: i32| flags & wanted == wanted;
        // The file of an `O_TMPFILE` has no name until it is linked, and is judged then.
        if has(libc::O_PATH) || has(libc::O_TMPFILE) || (has(libc::O_DIRECTORY) && !has(libc::O_CREAT)) {
            return Ok(None);
        }
        let exclusive = has(libc::O_CREAT | libc::O_EXCL);
        let path = self.named(at)?;
        let last = last(&path, !exclusive && !has(libc::O_NOFOLLOW));
        let Some(place) = self.find(self.folder(at), &path, last, rooted)? else { return Ok(None) };
        let place = match (exclusive, has(libc::O_CREAT)) {
            (true, _) => absent(place)?,
            (false, true) => place,
            (false, false) => present(place)?,
        };
        let writes = flags & (libc::O_ACCMODE | libc::O_TRUNC) != 0 || !place.exists;
        Ok(match (writes, place.held && flags & libc::O_ACCMODE == libc::O_WRONLY) {
            (true, true) => None,
            (true, false) => Some(Request::Write { place, private: exclusive && mode & 0o077 == 0 }),
            (false, _) => Some(Request::Read(place)),
        })
    }

    fn open_how(&self) -> Result<Option<Request>, Errno> {
        let mut how = [[0; 8]; 3];
        self.caller.read(self.arguments[2], how.as_flattened_mut())?;
        let [flags, mode, resolve] = how.map(u64::from_ne_bytes);
        // A flag that is newer than this code might change what the path means.
        if flags > u32::MAX.into() || resolve >= libc::RESOLVE_CACHED << 1 {
            return Err(Errno::INVAL);
        }
        self.open(
            At { folder: Some(0), path: 1 },
            flags as i32,
            mode as u32,
            resolve & libc::RESOLVE_IN_ROOT != 0,
        )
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
        match self.find(libc::AT_FDCWD, Path::new(OsStr::from_bytes(path)), Last::Keep, false)? {
            Some(place) if !place.exists => Ok(Some(Request::Create(place))),
            _ => Err(Errno::ADDRINUSE),
        }
    }
}

/// A slash or `/.` after a link makes the kernel follow it, whatever the flags say.
fn last(path: &Path, follows: bool) -> Last {
    let bytes = path.as_os_str().as_bytes();
    if follows || bytes.ends_with(b"/") || bytes.ends_with(b"/.") { Last::Follow } else { Last::Keep }
}

fn present(place: Place) -> Result<Place, Errno> {
    if place.exists { Ok(place) } else { Err(Errno::NOENT) }
}

fn absent(place: Place) -> Result<Place, Errno> {
    if place.exists { Err(Errno::EXIST) } else { Ok(place) }
}
