//! Reading `job.json` and the files that it names.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use mersey_interface::{Console, Host};
use serde::de::DeserializeOwned;

use crate::error::Fault;
use crate::schema::{
    DrawEntry, ExpectEntry, FloatBounds, Header, Hex, JobFile, Number, RegionEntry, RegisterList,
    VERSION,
};
use crate::{
    Draw, Error, Expectation, Invalid, Job, RegisterFile, Tolerance, Work, limits, register_offset,
};

impl Job {
    /// Reads a `job.json`, and the files in its folder that it names.
    pub fn load(path: &Path) -> Result<Self, Error> {
        load(path).map_err(|fault| fault.in_file(path))
    }

    /// The paths of the files that a `job.json` names, which are not read.
    pub fn named_files(path: &Path) -> Result<Vec<PathBuf>, Error> {
        let file = read_job_file(path).map_err(|fault| fault.in_file(path))?;
        let regions = file
            .memory
            .iter()
            .flat_map(|entry| [&entry.file, &entry.asm]);
        let names = regions
            .chain(file.expect.iter().map(|entry| &entry.file))
            .flatten();
        Ok(names
            .map(|name| path.with_file_name(".").join(relative(name)))
            .collect())
    }
}

fn read_job_file(path: &Path) -> Result<JobFile, Fault> {
    let text = read_text(path)?;
    let Header {
        version: Number(version),
    } = parse(&text)?;
    if version != VERSION {
        return Err(Invalid::Version(version).at("version"));
    }
    parse(&text)
}

fn load(path: &Path) -> Result<Job, Fault> {
    let file = read_job_file(path)?;
    let folder = Folder::around(path)?;
    let mut job = Job {
        about: file.about,
        guest: file.guest,
        compile: file.compile,
        registers: registers(file.registers)?,
        work: work(file.dispatch, file.draw)?,
        ..Job::default()
    };
    for (index, entry) in file.memory.iter().enumerate() {
        let Hex(Number(address)) = entry.address;
        folder
            .region(entry, job.guest, job.memory.room())
            .and_then(|bytes| job.memory.insert(&entry.name, address, bytes))
            .map_err(|cause| cause.at(format!("memory[{index}]")))?;
    }
    // Every region and every target may have an expectation.
    let mut room = 2 * limits::MEMORY_BYTES;
    for (index, entry) in file.expect.iter().enumerate() {
        let expectation = folder
            .expectation(entry, room)
            .map_err(|cause| cause.at(format!("expect[{index}]")))?;
        room = room.saturating_sub(expectation.bytes.len() as u64);
        job.expect.push(expectation);
    }
    job.validate()?;
    Ok(job)
}

/// Reads a file that describes a device, as `mersey check` writes it.
pub fn load_host(path: &Path) -> Result<Host, Error> {
    let read = || {
        let text = read_text(path)?;
        // A key that is left out has its default, so one that is misspelt must not pass.
        let known = serde_json::to_value(Host::default())?;
        let given: serde_json::Map<_, _> = parse(&text)?;
        match given.keys().find(|it| known.get(it).is_none()) {
            Some(key) => {
                Err(Invalid::Json(serde::de::Error::custom("a host has no such key")).at(key))
            }
            None => parse(&text),
        }
    };
    read().map_err(|fault: Fault| fault.in_file(path))
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let key = error.path().to_string();
        let has_key = error.inner().is_data() && error.path().iter().len() > 0;
        let cause = Invalid::Json(error.into_inner());
        if has_key { cause.at(key) } else { cause.into() }
    })?;
    json.end()?;
    Ok(value)
}

fn registers(list: RegisterList) -> Result<RegisterFile, Fault> {
    let mut seen = HashSet::new();
    let entries = list
        .0
        .into_iter()
        .map(|(name, value)| match register_offset(&name) {
            Some(offset) if seen.insert(offset) => Ok((offset, value)),
            Some(offset) => Err(Invalid::RepeatedRegister(offset).at(format!("registers.{name}"))),
            None => Err(Invalid::UnknownRegister(name).at("registers")),
        });
    entries.collect()
}

fn work(
    dispatch: Option<[Number<u32>; 3]>,
    draw: Option<DrawEntry>,
) -> Result<Option<Work>, Invalid> {
    Ok(match (dispatch, draw) {
        (Some(_), Some(_)) => return Err(Invalid::Exclusive("dispatch", "draw")),
        (Some(groups), None) => Some(Work::Dispatch(groups.map(|count| count.0))),
        (None, Some(draw)) => Some(Work::Draw(Draw {
            vertices: draw.vertices.0,
            instances: draw.instances.map_or(1, |count| count.0),
            width: draw.width.0,
            height: draw.height.0,
            targets: draw.targets,
            indices: draw.indices,
            samples: draw.samples.map_or(1, |count| count.0),
            layers: draw.layers.map_or(1, |count| count.0),
            viewports: draw
                .viewports
                .iter()
                .map(|it| it.map(|number| number.0))
                .collect(),
            depth: draw.depth,
            stencil: draw.stencil,
            blend: draw.blend,
        })),
        (None, None) => None,
    })
}

/// The folder of a job, outside which nothing is read.
struct Folder {
    root: PathBuf,
}

impl Folder {
    fn around(job: &Path) -> Result<Self, Invalid> {
        Ok(Self {
            root: std::path::absolute(job)?
                .with_file_name(".")
                .canonicalize()?,
        })
    }

    fn region(&self, entry: &RegionEntry, guest: Console, room: u64) -> Result<Vec<u8>, Invalid> {
        match (
            &entry.file,
            &entry.asm,
            &entry.words,
            &entry.floats,
            entry.size,
        ) {
            (Some(name), None, None, None, None) => self.bytes(name, room),
            (None, Some(name), None, None, None) => self.read(name, |path| assemble(path, guest)),
            (None, None, Some(words), None, None) => Ok(word_bytes(words)),
            (None, None, None, Some(floats), None) => float_bytes(floats),
            (None, None, None, None, Some(Number(size))) if size > room => {
                Err(Invalid::MemoryLimit)
            }
            (None, None, None, None, Some(Number(size))) => Ok(vec![0; size as usize]),
            _ => Err(Invalid::Contents(
                "`file`, `asm`, `words`, `floats` and `size`",
            )),
        }
    }

    fn expectation(&self, entry: &ExpectEntry, room: u64) -> Result<Expectation, Invalid> {
        let tolerance = match (&entry.f32, entry.u8) {
            (Some(_), Some(_)) => return Err(Invalid::Exclusive("f32", "u8")),
            (&Some(FloatBounds { abs, rel }), None) => Tolerance::F32 { abs, rel },
            (None, Some(Number(distance))) => Tolerance::U8(distance),
            (None, None) => Tolerance::Exact,
        };
        let bytes = match (&entry.file, &entry.words, &entry.floats) {
            (Some(name), None, None) => self.bytes(name, room)?,
            (None, Some(words), None) => word_bytes(words),
            (None, None, Some(floats)) => float_bytes(floats)?,
            _ => return Err(Invalid::Contents("`file`, `words` and `floats`")),
        };
        Ok(Expectation {
            name: entry.name.clone(),
            bytes,
            tolerance,
        })
    }

    fn bytes(&self, name: &str, room: u64) -> Result<Vec<u8>, Invalid> {
        self.read(name, |path| read_within(path, room, Invalid::MemoryLimit))
    }

    fn read(
        &self,
        name: &str,
        reader: impl FnOnce(&Path) -> Result<Vec<u8>, Invalid>,
    ) -> Result<Vec<u8>, Invalid> {
        let contents = self.find(name).and_then(|path| reader(&path));
        contents.map_err(|cause| Invalid::InFile {
            name: name.into(),
            cause: Box::new(cause),
        })
    }

    fn find(&self, name: &str) -> Result<PathBuf, Invalid> {
        let relative = relative(name);
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !relative.components().all(descends) {
            return Err(Invalid::OutsideFolder);
        }
        // A link can still lead out.
        let path = self.root.join(relative).canonicalize()?;
        if !path.starts_with(&self.root) {
            return Err(Invalid::OutsideFolder);
        }
        Ok(path)
    }
}

/// A job may have been written with either separator.
fn relative(name: &str) -> PathBuf {
    name.replace('\\', "/").into()
}

fn word_bytes(words: &[Number<u32>]) -> Vec<u8> {
    words.iter().flat_map(|word| word.0.to_le_bytes()).collect()
}

fn float_bytes(floats: &[f32]) -> Result<Vec<u8>, Invalid> {
    if floats.iter().any(|float| float.is_infinite()) {
        return Err(Invalid::FloatRange);
    }
    Ok(floats
        .iter()
        .flat_map(|float| float.to_le_bytes())
        .collect())
}

fn assemble(path: &Path, guest: Console) -> Result<Vec<u8>, Invalid> {
    // The mode is not part of a job. Whatever runs the code refuses Neo's if that mode is off.
    let text = read_text(path)?;
    let words = mersey_gcn::Guest::of_console(guest)
        .generation()
        .assemble(&text)?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn read_text(path: &Path) -> Result<String, Invalid> {
    let bytes = read_within(path, limits::TEXT_BYTES, Invalid::TextLimit)?;
    let text = str::from_utf8(&bytes).map_err(|_| Invalid::NotText)?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Reading a pipe or a device might never end, so only regular files are read.
fn read_within(path: &Path, limit: u64, too_large: Invalid) -> Result<Vec<u8>, Invalid> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(Invalid::NotAFile);
    }
    if metadata.len() > limit {
        return Err(too_large);
    }
    Ok(fs::read(path)?)
}
