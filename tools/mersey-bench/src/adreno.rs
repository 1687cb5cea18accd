//! The Adreno back end: its code against Turnip's for the same shader, and its cost against the
//! SPIR-V path's.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use mersey::adreno::Generation;
use mersey::{
    Compiler, DescriptorType, Features, Form, Host, HostStage, NumberClass, Options, Profile,
    Shader,
};

use crate::report::Summary::{GeometricMean, Largest};
use crate::report::{Figures, Report};
use crate::sets::{self, Sets};
use crate::synthetic::Shape;
use crate::{Result, compile};

/// The same choices as for an a630, so that both back ends start from the same IR. Turnip has no
/// barycentrics.
fn turnip() -> Profile {
    let mut host = Host::from(Generation::A6xx);
    host.adreno = None;
    host.features -= Features::BARYCENTRICS;
    Profile::new(host, Options::default())
}

pub fn a630() -> Profile {
    Profile::new(Generation::A6xx.into(), Options::default())
}

/// Every job that an a630 can express, with its shaders.
fn jobs(sets: &Sets) -> Result<Vec<(String, PathBuf, Vec<Shader>)>> {
    let mut jobs = Vec::new();
    for (name, path) in sets.all_jobs()? {
        if let Ok(shaders) = Compiler::default().compile_input(&a630(), &sets::load(&path)?) {
            jobs.push((name, path, shaders));
        }
    }
    Ok(jobs)
}

/// The `VkShaderStageFlagBits` of a stage.
fn flag(stage: HostStage) -> u32 {
    1 << stage as u32
}

/// The commands of `turnip.c` for a pipeline.
fn describe(shaders: &[Shader], out: &mut impl Write) -> Result<()> {
    // `VK_FORMAT_R32G32B32A32_*`.
    let format = |class| match class {
        NumberClass::Uint => 107,
        NumberClass::Sint => 108,
        _ => 109,
    };
    for shader in shaders {
        let (reflection, words) = (shader.reflection(), shader.spirv());
        let subgroup_size = if reflection.form == Form::Lane { 0 } else { 64 };
        writeln!(
            out,
            "m {} {subgroup_size} {}",
            flag(reflection.stage),
            words.len()
        )?;
        words.iter().try_for_each(|word| writeln!(out, "{word}"))?;
        for binding in &reflection.bindings {
            let kind = match binding.resource.descriptor_type() {
                DescriptorType::Sampler => 0,
                DescriptorType::SampledImage => 2,
                DescriptorType::StorageImage => 3,
                DescriptorType::UniformBuffer => 6,
                _ => 7,
            };
            writeln!(out, "b {} {} {kind} 1", binding.set, binding.binding)?;
        }
        reflection
            .vertex_inputs
            .iter()
            .try_for_each(|it| writeln!(out, "a {} {}", it.location, format(it.class)))?;
        reflection
            .targets
            .iter()
            .try_for_each(|it| writeln!(out, "t {} {}", it.location, format(it.class)))?;
    }
    // Patches or triangles. The topology changes no code.
    let has_patches = shaders
        .iter()
        .any(|it| it.reflection().stage == HostStage::TessellationControl);
    Ok(writeln!(out, "p {} 3", if has_patches { 10 } else { 3 })?)
}

pub fn against_turnip(sets: &Sets, report: &Report) -> Result<()> {
    let (mut compared, mut commands) = (Vec::new(), std::io::BufWriter::new(tempfile::tempfile()?));
    for job in jobs(sets)? {
        // Turnip has no operations across a quad of fragments.
        if let Ok(shaders) = Compiler::default().compile_input(&turnip(), &sets::load(&job.1)?) {
            describe(&shaders, &mut commands)?;
            compared.push(job);
        }
    }
    commands.rewind()?;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/turnip");
    let output = Command::new(script)
        .stdin(commands.into_inner()?)
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err(format!("Turnip: {}", output.status).into());
    }
    let [mut slots, mut registers] = [(); 2].map(|()| Figures::default());
    for ((name, _, shaders), line) in compared
        .iter()
        .zip(String::from_utf8(output.stdout)?.lines())
    {
        let numbers: Vec<u32> = line
            .split_whitespace()
            .map(str::parse)
            .collect::<std::result::Result<_, _>>()?;
        for reflection in shaders.iter().map(Shader::reflection) {
            let theirs = numbers
                .as_chunks()
                .0
                .iter()
                .find(|it| it[0] == flag(reflection.stage));
            let (&[_, their_slots, their_registers], ours) = theirs
                .zip(reflection.adreno.as_ref())
                .ok_or("Turnip left out a stage")?;
            for (figures, ours, theirs) in [
                (&mut slots, ours.issue_slots, their_slots),
                (&mut registers, ours.full_registers, their_registers),
            ] {
                let name = format!(
                    "{name} {}: {ours} and {theirs}",
                    reflection.stage.short_name()
                );
                figures.push(name, f64::from(ours.max(1)) / f64::from(theirs.max(1)));
            }
        }
    }
    report.row(
        "a630: issue slots over Turnip's",
        &slots,
        GeometricMean,
        Some(0.9),
    );
    Report { each: false }.row(
        "the same, for the worst shader",
        &slots,
        Largest,
        Some(1.25),
    );
    report.row(
        "a630: registers over Turnip's",
        &registers,
        GeometricMean,
        Some(1.25),
    );
    Ok(())
}

pub fn cost(sets: &Sets, report: &Report) -> Result<()> {
    let jobs = jobs(sets)?;
    let paths = Vec::from_iter(jobs.iter().map(|it| it.1.clone()));
    let counts = compile::instructions_for(&paths, true)?
        .into_iter()
        .zip(compile::instructions(&paths)?);
    let ratios = Figures(
        jobs.into_iter()
            .zip(counts)
            .map(|(job, (adreno, spirv))| (job.0, adreno / spirv))
            .collect(),
    );
    report.row(
        "a630: CPU instructions over those for SPIR-V",
        &ratios,
        GeometricMean,
        Some(2.5),
    );

    let folder = tempfile::tempdir()?;
    let (small, few) = Shape::Registers.write(5000, folder.path())?;
    let (large, many) = Shape::Registers.write(50_000, folder.path())?;
    let counts = compile::instructions_for(&[small, large], true)?;
    let (first, last) = (counts[0] / few as f64, counts[1] / many as f64);
    report.row(
        "a630, spilling: cost of an instruction at 50,000 over that at 5,000",
        &Figures(vec![(
            format!("from {first:.0} to {last:.0}"),
            last / first,
        )]),
        Largest,
        Some(1.5),
    );
    Ok(())
}
