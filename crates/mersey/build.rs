//! Hashes the compiler's source, so that a cache knows which of its entries another build made.
//! A version number would not do: most users build from a commit between two releases.

use std::path::{Path, PathBuf};
use std::{fs, io};

use xxhash_rust::xxh3::Xxh3;

/// The crates beside this one that shape a variant. In a registry they lie elsewhere, but there the
/// version pins them.
const CRATES: [&str; 11] = [
    "mersey",
    "mersey-emit-adreno",
    "mersey-adreno-isa",
    "mersey-gcn",
    "mersey-interface",
    "mersey-ir",
    "mersey-lift",
    "mersey-lower",
    "mersey-resolve",
    "mersey-emit-spirv",
    "mersey-spv",
];

fn hash_all(path: &Path, hasher: &mut Xxh3) -> io::Result<()> {
    if path.is_file() {
        hasher.update(&fs::read(path)?);
        return Ok(());
    }
    let mut paths: Vec<PathBuf> = fs::read_dir(path)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<_>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| hash_all(path, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = Xxh3::new();
    hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
    for source in CRATES.map(|name| Path::new("..").join(name).join("src")) {
        if source.is_dir() {
            println!("cargo::rerun-if-changed={}", source.display());
            hash_all(&source, &mut hasher)?;
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=MERSEY_BUILD={:016x}", hasher.digest());
    Ok(())
}
