//! `mersey scan`.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use mersey_gcn::{Container, Generation, Scanner};
use xxhash_rust::xxh3::xxh3_128;

use crate::console::{At, Console, Result};
use crate::flags;
use crate::inputs::{self, Wanted};
use crate::outputs::{Output, Outputs};

#[derive(clap::Args)]
pub struct Arguments {
    /// Unpacked files of any size, such as an ELF or an archive, or folders of them
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Where each shader goes, as NAME_OFFSET.sb or .bin [default: nowhere; they are only listed]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Only the shaders of one console: ps4 or ps5 [default: both]
    #[arg(long, value_parser = flags::guest)]
    guest: Option<mersey::Console>,
}

pub fn scan(arguments: &Arguments, console: &mut Console) -> Result<()> {
    let found = Vec::from_iter(
        arguments
            .files
            .iter()
            .map(|it| inputs::search(it, Wanted::Files, console)),
    );
    let (mut outputs, mut seen) = (
        Outputs::sparing(found.iter().flatten().map(|it| it.0.clone())),
        HashSet::new(),
    );
    for (root, files) in arguments.files.iter().zip(found) {
        let mut is_barren = true;
        for (path, subfolder) in files {
            let folder = arguments.out_dir.as_ref().map(|it| it.join(subfolder));
            let scanned = scan_file(
                &path,
                arguments.guest.map(crate::inputs::generation),
                folder.as_deref(),
                (&mut outputs, &mut seen),
                console,
            );
            let counts = console.report(scanned);
            is_barren &= counts.is_some_and(|it| it.0 == 0);
            if let Some((found @ 1.., new)) = counts {
                console.note(format_args!(
                    "{}: shaders: {found}, of which new: {new}",
                    path.display()
                ));
            }
        }
        if is_barren {
            console.warn(
                root,
                "no shader was found; a packed or encrypted file must be unpacked first",
            );
        }
    }
    Ok(())
}

/// Gives how many shaders it found, and how many of those had not been `seen`.
fn scan_file(
    path: &Path,
    wanted: Option<Generation>,
    folder: Option<&Path>,
    (outputs, seen): (&mut Outputs, &mut HashSet<u128>),
    console: &mut Console,
) -> Result<(usize, usize)> {
    let mut scanner = File::open(path).and_then(Scanner::new).at(path)?;
    let (mut found, before) = (0, seen.len());
    while let Some(shader) = scanner.find().at(path)? {
        if wanted.is_some_and(|it| it != shader.generation()) {
            continue;
        }
        found += 1;
        if !seen.insert(xxh3_128(&shader.bytes)) {
            continue;
        }
        let Some(folder) = folder else {
            console.print(format_args!(
                "{:#010x} {:8}  {}\n",
                shader.offset,
                shader.bytes.len(),
                shader.container
            ));
            continue;
        };
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!(
            "_{:08x}.{}",
            shader.offset,
            if matches!(shader.container, Container::Sb | Container::Ps5Sb) {
                "sb"
            } else {
                "bin"
            }
        ));
        let output = [Output {
            path: folder.join(name),
            bytes: shader.bytes,
        }];
        outputs.write(path, &output)?;
        console.print(format_args!("{}\n", output[0].path.display()));
    }
    Ok((found, seen.len() - before))
}
