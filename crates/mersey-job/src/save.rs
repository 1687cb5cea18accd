//! Writing a job as a folder that loads again as the same job.

use std::fs;
use std::path::Path;

use mersey_gcn::Register;

use crate::error::Fault;
use crate::schema::{
    DrawEntry, ExpectEntry, FloatBounds, Hex, JobFile, Number, RegionEntry, RegisterList, VERSION,
};
use crate::{Error, Expectation, JOB_FILE, Job, Region, Tolerance, Work};

impl Job {
    /// Writes `job.json` into `folder`, with `NAME.bin` for each region that is not all zeros and
    /// `NAME.expected` for each expectation. It makes the folder, and replaces files of those
    /// names.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        let path = folder.join(JOB_FILE);
        self.validate().map_err(|fault| fault.in_file(&path))?;
        fs::create_dir_all(folder).map_err(|cause| Fault::from(cause).in_file(folder))?;

        let regions = self.memory.regions().iter();
        let expectations = self.expect.iter();
        let mut file = JobFile {
            version: Number(VERSION),
            guest: self.guest,
            about: self.about.clone(),
            registers: RegisterList(
                self.registers
                    .iter()
                    .map(|(offset, value)| (Register(offset).to_string(), value))
                    .collect(),
            ),
            memory: regions
                .map(|region| save_region(region, folder))
                .collect::<Result<_, _>>()?,
            dispatch: None,
            draw: None,
            compile: self.compile.clone(),
            expect: expectations
                .map(|expectation| save_expectation(expectation, folder))
                .collect::<Result<_, _>>()?,
        };
        match &self.work {
            Some(Work::Dispatch(groups)) => file.dispatch = Some(groups.map(Number)),
            Some(Work::Draw(draw)) => {
                file.draw = Some(DrawEntry {
                    vertices: Number(draw.vertices),
                    instances: Some(Number(draw.instances)),
                    width: Number(draw.width),
                    height: Number(draw.height),
                    targets: draw.targets.clone(),
                    indices: draw.indices.clone(),
                    samples: (draw.samples != 1).then_some(Number(draw.samples)),
                    layers: (draw.layers != 1).then_some(Number(draw.layers)),
                    viewports: draw.viewports.iter().map(|it| it.map(Number)).collect(),
                    depth: draw.depth,
                    stencil: draw.stencil,
                    blend: draw.blend,
                });
            }
            None => {}
        }
        let json = serde_json::to_string_pretty(&file)
            .map_err(|cause| Fault::from(cause).in_file(&path))?;
        write(&path, (json + "\n").as_bytes())
    }
}

fn save_region(region: &Region, folder: &Path) -> Result<RegionEntry, Error> {
    let mut entry = RegionEntry {
        name: region.name().into(),
        address: Hex(Number(region.address())),
        ..RegionEntry::default()
    };
    if region.bytes().iter().all(|&byte| byte == 0) {
        entry.size = Some(Number(region.bytes().len() as u64));
    } else {
        let file = entry.file.insert(format!("{}.bin", region.name()));
        write(&folder.join(file), region.bytes())?;
    }
    Ok(entry)
}

fn save_expectation(expectation: &Expectation, folder: &Path) -> Result<ExpectEntry, Error> {
    let file = format!("{}.expected", expectation.name);
    write(&folder.join(&file), &expectation.bytes)?;
    let mut entry = ExpectEntry {
        name: expectation.name.clone(),
        file: Some(file),
        ..ExpectEntry::default()
    };
    match expectation.tolerance {
        Tolerance::Exact => {}
        Tolerance::F32 { abs, rel } => entry.f32 = Some(FloatBounds { abs, rel }),
        Tolerance::U8(distance) => entry.u8 = Some(Number(distance)),
    }
    Ok(entry)
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    fs::write(path, bytes).map_err(|cause| Fault::from(cause).in_file(path))
}
