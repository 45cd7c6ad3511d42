//! Bounds the time that one line spends resolving paths, without refusing it for a large folder.

use std::cell::Cell;
use std::path::Path;

/// The cost of the paths that a line's own text may name: about a thousand of usual depth.
const ALLOWED: isize = 20_000;
/// The cost of a path of usual depth.
const USUAL: isize = 20;
/// How often a line may use each name that it took from the disk.
const USES: isize = 16;

/// What is left to spend. Once it is overdrawn, it stays so.
pub struct Lookups(Cell<isize>);

impl Lookups {
    pub fn new() -> Self {
        Self(Cell::new(ALLOWED))
    }

    /// Pays for resolving `path`, and says whether that may be done.
    pub fn spend(&self, path: &Path) -> bool {
        let depth = memchr::memchr_iter(b'/', path.as_os_str().as_encoded_bytes()).count() as isize;
        // Each folder on the way is looked up by its whole path.
        self.0.set(self.0.get().saturating_sub(12 + depth + 32 * (depth / 16).pow(2)));
        !self.overdrawn()
    }

    /// Makes room for names that came from a folder, from git or from a file.
    pub fn earn(&self, names: usize) {
        if !self.overdrawn() {
            self.0.set(self.0.get().saturating_add(names as isize * USES * USUAL));
        }
    }

    /// Whether `count` more paths would leave half of the allowance for the rest of the line.
    pub fn can_afford(&self, count: usize) -> bool {
        self.0.get() - count as isize * USUAL > ALLOWED / 2
    }

    pub fn overdrawn(&self) -> bool {
        self.0.get() < 0
    }
}
