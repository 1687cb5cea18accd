//! Finding inputs among files and folders, and loading them.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use mersey::{Input, Overrides};
use mersey_gcn::{AsmError, ShaderFile};
use mersey_job::limits::TEXT_BYTES;
use mersey_job::{JOB_FILE, Job};

use crate::console::{At, Console, Failure, Result};
use crate::dumps::{self, Dump};

use crate::outputs::{identity, little_endian};

pub fn generation(guest: mersey::Console) -> mersey_gcn::Generation {
    mersey_gcn::Guest::of_console(guest).generation()
}

/// The extensions that a search passes over: our own outputs, then source, text and media.
const NOT_SHADERS: &str = "spv json ir spvasm \
    s asm rdna2 glsl hlsl pssl msl metal vert frag comp geom tesc tese c cpp h hpp rs py sh \
    txt md log csv tsv ini toml yaml yml xml html pdf \
    png jpg jpeg gif bmp dds zip gz 7z tar bak tmp expected";

/// A shader file, or the JSON file of a job.
pub struct Source {
    pub path: PathBuf,
    /// The folders between the one that was searched and it. Its outputs keep them.
    pub subfolder: PathBuf,
}

impl Source {
    /// The one input that a path names. A folder stands for its `job.json`.
    pub fn named(path: &Path) -> Self {
        let path = if path.is_dir() {
            path.join(JOB_FILE)
        } else {
            path.to_owned()
        };
        Self {
            path,
            subfolder: PathBuf::new(),
        }
    }

    pub fn is_job(&self) -> bool {
        has_extension(&self.path, "json")
    }

    /// The `NAME` of its outputs: the file's stem, or the name of the folder around a `job.json`.
    pub fn name(&self) -> OsString {
        if self.path.file_name() == Some(OsStr::new(JOB_FILE))
            && let Ok(folder) = self.path.with_file_name(".").canonicalize()
            && let Some(name) = folder.file_name()
        {
            return name.into();
        }
        if is_standard(&self.path) {
            "stdin".into()
        } else {
            self.path.file_stem().unwrap_or_default().into()
        }
    }

    /// The overrides, with what the name of an emulator's dump adds to them.
    fn completed(&self, overrides: &Overrides) -> Result<Overrides> {
        let mut overrides = overrides.clone();
        if let Some(dump) = Dump::named(&self.path) {
            overrides.stage = overrides.stage.or(Some(dump.stage));
            overrides.guest = overrides.guest.or(dump.guest);
            if overrides.fetch_shader.is_none() && overrides.vertex_inputs.is_empty() {
                overrides.fetch_shader = dump.fetch_shader.as_deref().map(read_file).transpose()?;
            }
        }
        Ok(overrides)
    }

    /// What its container says. A job has none.
    pub fn shader_file(&self, overrides: &Overrides) -> Result<ShaderFile> {
        let guest = overrides.guest.or_else(|| Dump::named(&self.path)?.guest);
        let bytes = read_shader_file(&self.path, guest)?;
        match &overrides.header {
            Some(header) => ShaderFile::from_parts(header, overrides.header_address, &bytes),
            None => ShaderFile::parse_for(guest.map(generation), &bytes),
        }
        .at(&self.path)
    }

    /// Every file that loading it would read.
    pub fn files(&self) -> Vec<PathBuf> {
        // A broken job is reported when it is loaded.
        let named = self.is_job().then(|| Job::named_files(&self.path).ok());
        let mut files = named.flatten().unwrap_or_default();
        files.extend(Dump::named(&self.path).and_then(|dump| dump.fetch_shader));
        files.push(self.path.clone());
        files
    }

    pub fn load(&self, overrides: &Overrides, console: &Console) -> Result<Input> {
        self.read(overrides, console)?.at(&self.path)
    }

    /// As [`Source::load`], with what mersey has against the input kept apart.
    pub fn read(
        &self,
        overrides: &Overrides,
        console: &Console,
    ) -> Result<std::result::Result<Input, mersey::Error>> {
        let path = &self.path;
        if !self.is_job() {
            let overrides = self.completed(overrides)?;
            let bytes = read_shader_file(path, overrides.guest)?;
            return Ok(Input::from_shader_file(&bytes, &overrides));
        }
        let for_shader_files = [
            ("--wave-size", overrides.wave_size.is_some()),
            ("--header", overrides.header.is_some()),
            ("--user-sgprs", overrides.user_sgprs.is_some()),
            ("--image", !overrides.images.is_empty()),
            ("--vertex-input", !overrides.vertex_inputs.is_empty()),
            ("--fetch-shader", overrides.fetch_shader.is_some()),
            ("--copy-shader", overrides.copy_shader.is_some()),
            ("--group-size", overrides.group_size.is_some()),
        ];
        for (flag, _) in for_shader_files.iter().filter(|&&(_, given)| given) {
            console.warn(path, format_args!("{flag} does not apply to a job"));
        }
        Ok(Input::from_job(path, overrides))
    }
}

/// A job states its guest, on which the reading of its assembly and its descriptors depends.
pub fn check_guest(path: &Path, job: &Job, guest: Option<mersey::Console>) -> Result<()> {
    match guest.filter(|&it| it != job.guest) {
        Some(_) => Err(Failure::at(
            path,
            format_args!(
                "the job is a {}'s, and another guest was asked for; its \"guest\" says which it is",
                generation(job.guest)
            ),
        )),
        None => Ok(()),
    }
}

/// The inputs that `paths` name or hold, each once, in order. Faults are reported on the way.
pub fn find(paths: &[PathBuf], console: &mut Console) -> Vec<Source> {
    let mut sources = Vec::new();
    for path in paths {
        let before = sources.len();
        for (found, subfolder) in search(path, Wanted::Shaders, console) {
            sources.push(Source {
                subfolder,
                ..Source::named(&found)
            });
        }
        if sources.len() == before {
            console.error(Failure::at(
                path,
                "there is no shader or job in this folder",
            ));
        }
    }
    let mut seen = HashSet::new();
    sources.retain(|source| seen.insert((identity(&source.path), source.name())));
    sources
}

/// Whether a path is a folder, and not that of a job.
pub fn is_searched(path: &Path) -> bool {
    path.is_dir() && !path.join(JOB_FILE).exists()
}

/// What a search is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// Jobs, and files that may be shaders.
    Shaders,
    Files,
}

/// What a path names or holds, each with the folders that lie between.
pub fn search(root: &Path, wanted: Wanted, console: &mut Console) -> Vec<(PathBuf, PathBuf)> {
    // Links can lead in a circle.
    let (mut visited, mut found) = (HashSet::new(), Vec::new());
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let is_folder = if wanted == Wanted::Files {
            path.is_dir()
        } else {
            is_searched(&path)
        };
        if !is_folder {
            let within = path.strip_prefix(root).ok().and_then(Path::parent);
            let subfolder = within.map(Path::to_owned).unwrap_or_default();
            found.push((path, subfolder));
        } else if visited.insert(identity(&path)) {
            let entries = console.report(candidates(&path, wanted).at(&path));
            pending.extend(entries.into_iter().flatten().rev());
        }
    }
    found
}

/// The folders and the wanted files in a folder, sorted, without hidden ones.
fn candidates(folder: &Path, wanted: Wanted) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_other = NOT_SHADERS
            .split(' ')
            .any(|extension| has_extension(&path, extension));
        let is_wanted = wanted == Wanted::Files || !is_other && !dumps::is_companion(&path);
        if !is_hidden && (path.is_dir() || path.is_file() && is_wanted) {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Whether a path stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// Reads a file or standard input, but stops one byte past the limit of shader files and of text,
/// which is enough to see that it is too large.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    static STANDARD: OnceLock<io::Result<Vec<u8>>> = OnceLock::new();
    let read = |file: &mut dyn Read| {
        let mut bytes = Vec::new();
        file.take(TEXT_BYTES.max(ShaderFile::MAX_BYTES as u64) + 1)
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    };
    if is_standard(path) {
        return STANDARD
            .get_or_init(|| read(&mut io::stdin()))
            .as_ref()
            .cloned()
            .at(path);
    }
    File::open(path)
        .and_then(|mut file| read(&mut file))
        .at(path)
}

/// The code that a file of assembly gives.
pub fn assemble(
    path: &Path,
    assembler: impl Fn(&str) -> std::result::Result<Vec<u32>, AsmError>,
) -> Result<Vec<u8>> {
    let bytes = read_file(path)?;
    if bytes.len() as u64 > TEXT_BYTES {
        return Err(Failure::at(
            path,
            format_args!("it is larger than the limit of {} MiB", TEXT_BYTES >> 20),
        ));
    }
    let text = str::from_utf8(&bytes)
        .map_err(|_| "it is not UTF-8 text")
        .at(path)?;
    Ok(little_endian(&assembler(text).at(path)?))
}

/// Assembly is assembled. Whatever runs the code refuses Neo's if that mode is off.
pub fn read_shader_file(path: &Path, guest: Option<mersey::Console>) -> Result<Vec<u8>> {
    if has_extension(path, "s") || has_extension(path, "asm") {
        return assemble(path, |text| {
            generation(guest.unwrap_or_default()).assemble(text)
        });
    }
    read_file(path)
}
