//! A cache in a file that only ever grows.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use crate::Variant;
use crate::variant::record::MAGIC;

/// A file of cache entries that any number of processes can share.
///
/// Nothing in it is ever rewritten. So a process that is killed as it writes, or a full disk, costs
/// only the entry that was being written.
#[derive(Debug)]
pub struct CacheFile(File);

impl CacheFile {
    /// Opens the file, or makes it. Gives its bytes, for [`Cache::load`](crate::Cache::load).
    ///
    /// It refuses a file that is something else, with [`io::ErrorKind::InvalidData`].
    pub fn open(path: &Path) -> io::Result<(Self, Vec<u8>)> {
        let mut options = File::options();
        let mut file = Self(options.read(true).append(true).create(true).open(path)?);
        let mut bytes = Vec::new();
        if file.0.metadata()?.is_file() {
            file.locked(|file| file.rewind().and_then(|()| file.read_to_end(&mut bytes)))?;
            // A crash can leave the start of an entry, or zeros where it was to be.
            let is_stump = MAGIC.starts_with(&bytes) || bytes.iter().all(|&byte| byte == 0);
            if is_stump || memchr::memmem::find(&bytes, MAGIC).is_some() {
                return Ok((file, bytes));
            }
        }
        Err(io::Error::new(
            io::ErrorKind::InvalidData,
            format!("{} is not a cache of mersey's", path.display()),
        ))
    }

    /// Adds a variant to the end.
    pub fn append(&mut self, variant: &Variant) -> io::Result<()> {
        let bytes = variant.to_bytes();
        self.locked(|file| file.write_all(&bytes))
    }

    /// Adds a [pipeline state](crate::Cache::insert_state) of a variant that the file has.
    pub fn append_state(&mut self, variant: &Variant, state: &[u8]) -> io::Result<()> {
        let bytes = variant.state_to_bytes(state);
        self.locked(|file| file.write_all(&bytes))
    }

    fn locked<T>(&mut self, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        lock(&self.0)?;
        let outcome = work(&mut self.0);
        // Under Wine this reports an error once the lock is gone. The work is done in any case.
        _ = unlock(&self.0);
        outcome
    }
}

// The standard library has no locks on Android, though the system has.
cfg_select! {
    target_os = "android" => {
        use rustix::fs::{FlockOperation, flock};

        fn lock(file: &File) -> io::Result<()> {
            Ok(flock(file, FlockOperation::LockExclusive)?)
        }

        fn unlock(file: &File) -> io::Result<()> {
            Ok(flock(file, FlockOperation::Unlock)?)
        }
    }
    _ => {
        fn lock(file: &File) -> io::Result<()> {
            file.lock()
        }

        fn unlock(file: &File) -> io::Result<()> {
            file.unlock()
        }
    }
}
