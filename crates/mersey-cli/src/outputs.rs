//! Writing files whole, and never over an input or another output of the same call.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io, process};

use crate::console::{At, Failure, Result};

enum Owner {
    Input,
    OutputOf(PathBuf),
}

/// A file to write.
pub struct Output {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

pub struct Outputs {
    taken: HashMap<PathBuf, Owner>,
}

impl Outputs {
    pub fn sparing(inputs: impl IntoIterator<Item = PathBuf>) -> Self {
        let taken = inputs
            .into_iter()
            .map(|path| (identity(&path), Owner::Input));
        Self {
            taken: taken.collect(),
        }
    }

    /// Writes the outputs of one source, or none of them if any path is taken.
    pub fn write(&mut self, source: &Path, outputs: &[Output]) -> Result<()> {
        self.claim(source, outputs)
            .and_then(|()| write_all(outputs))
    }

    /// Takes the paths of one source's outputs, or none of them if any is taken.
    pub fn claim(&mut self, source: &Path, outputs: &[Output]) -> Result<()> {
        let identities = Vec::from_iter(outputs.iter().map(|output| identity(&output.path)));
        for (Output { path, .. }, identity) in outputs.iter().zip(&identities) {
            let owner = match self.taken.get(identity) {
                None => continue,
                Some(Owner::Input) => "an input".into(),
                Some(Owner::OutputOf(other)) => format!("the output of {}", other.display()),
            };
            let message = format_args!("not written, since {} is {owner}", path.display());
            return Err(Failure::at(source, message));
        }
        self.taken.extend(
            identities
                .into_iter()
                .map(|path| (path, Owner::OutputOf(source.to_owned()))),
        );
        Ok(())
    }
}

/// Writes outputs that have been claimed.
pub fn write_all(outputs: &[Output]) -> Result<()> {
    outputs
        .iter()
        .try_for_each(|Output { path, bytes }| write_whole(path, bytes).at(path))
}

fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A pipe or a device must be written to, not replaced.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let path = identity(path);
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let partial = path.with_file_name(format!(
        ".mersey-{}-{}.tmp",
        process::id(),
        rayon::current_thread_index().unwrap_or(0)
    ));
    let written = fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, &path));
    if written.is_err() {
        // The first error is the one worth reporting.
        let _ = fs::remove_file(&partial);
    }
    written
}

pub fn little_endian(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The same for every path that leads to one existing file. A file that is yet to be made has its
/// own path.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
