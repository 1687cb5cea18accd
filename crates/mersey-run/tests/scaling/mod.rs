//! The trials of a job at another resolution.

use std::path::Path;

use libtest_mimic::Failed;
use mersey::{Access, Profile, Resolver, Resource};
use mersey_job::{Expectation, GuestMemory, Job, TextureLayout, Work};
use mersey_run::{Device, Original, Setup};

const SCALE: u32 = 2;

fn profile(device: &Device) -> Profile {
    let mut options = device.options();
    options.scaling = true;
    Profile::new(device.host().clone(), options)
}

fn check(job: &Job, device: &Device, setup: Setup<'_>) -> Result<(), Failed> {
    let mismatches = job.check(&device.execute_with(job, setup)?);
    match mismatches.is_empty() {
        true => Ok(()),
        false => Err(Vec::from_iter(mismatches.iter().map(ToString::to_string))
            .join("\n")
            .into()),
    }
}

/// Draws at twice the size, and compares with the job's GLSL at that size. That is given its position in
/// the guest's pixels, in which its constants count.
pub fn against_source(device: &Device, job: &Job, folder: &Path) -> Result<(), Failed> {
    let position = format!("vec4(gl_FragCoord.xy / {SCALE}.0, gl_FragCoord.zw)");
    let original = Original::load(folder, |text| text.replace("gl_FragCoord", &position))?;
    let mut job = job.clone();
    if let Some(Work::Draw(draw)) = &mut job.work {
        (draw.width, draw.height) = (SCALE * draw.width, SCALE * draw.height);
    }
    let stages = mersey_run::compile(&profile(device), &job)?;
    let setup = Setup {
        target_scale: SCALE as f32,
        ..Setup::of(&stages)
    };
    let expected = device.execute_with(
        &job,
        Setup {
            original: Some(&original),
            ..setup
        },
    )?;
    job.expect.retain(|it| expected.target(&it.name).is_some());
    assert!(!job.expect.is_empty());
    for it in &mut job.expect {
        it.bytes = expected.bytes(&it.name).unwrap().to_vec();
    }
    check(&job, device, setup)
}

/// The textures that a job only loads from and stores to, each of which starts a region that has room to grow.
pub fn unfiltered_textures(job: &Job) -> Vec<TextureLayout> {
    let work = if matches!(job.work, Some(Work::Draw(_))) {
        mersey::Work::Draw
    } else {
        mersey::Work::Dispatch
    };
    let mut resolver = Resolver::new(&Profile::default());
    let draw = resolver.resolve(work, &job.registers, &job.memory);
    let variant = mersey::Compiler::default().compile(&draw.snapshot());
    let (mut textures, mut others) = (Vec::new(), Vec::new());
    for shader in variant.shaders().unwrap_or_default() {
        let reflection = shader.reflection();
        for binding in &reflection.bindings {
            let words = draw.descriptors(shader, binding).next().unwrap_or_default();
            // An atomic changes only one of the texels that stand for the guest's.
            let is_plain = !binding.access.contains(Access::ATOMIC)
                && reflection
                    .sampled_pairs
                    .iter()
                    .all(|it| it.0 != binding.binding);
            match (
                binding.resource,
                words
                    .try_into()
                    .ok()
                    .and_then(|it| TextureLayout::of_words(job.guest, it)),
            ) {
                (Resource::PageTable, _) => return Vec::new(),
                (_, Some(layout)) if is_plain && !layout.format.is_block_compressed() => {
                    textures.push(layout)
                }
                (_, Some(layout)) => others.push(layout.address),
                (Resource::Buffer { descriptor, .. }, _) => others.push(
                    mersey_gcn::Guest::of_console(job.guest)
                        .buffer(draw.buffer(shader, descriptor))
                        .base(),
                ),
                _ => {}
            }
        }
    }
    let all = textures.clone();
    textures.retain(|it| {
        let own = job
            .memory
            .regions()
            .iter()
            .find(|region| region.address() == it.address);
        own.is_some_and(|region| {
            let is_within = |address: &u64| (it.address..region.end()).contains(address);
            let room = region.end()
                ..it.address + u64::from(2 * SCALE * SCALE) * region.bytes().len() as u64;
            job.memory
                .regions()
                .iter()
                .all(|other| !room.contains(&other.address()))
                && !others.iter().any(is_within)
                && all
                    .iter()
                    .all(|other| other == it || !is_within(&other.address))
        })
    });
    textures.sort_by_key(|it| it.address);
    textures.dedup();
    textures
}

/// The memory of a texture in which each texel has become a block, for the levels that `bytes` has.
fn enlarged(bytes: &[u8], guest: TextureLayout, is_flat: bool) -> Vec<u8> {
    let (mut host, size) = (guest, guest.format.bytes() as usize);
    host.extent[..1 + usize::from(is_flat)]
        .iter_mut()
        .chain([&mut host.pitch])
        .for_each(|it| *it *= SCALE);
    let mut all = Vec::new();
    for (from, to) in guest
        .levels()
        .zip(host.levels())
        .take_while(|it| it.0.offset + it.0.bytes <= bytes.len() as u64)
    {
        let source = |axis: usize, at: u32| {
            u64::from((2 * at + 1) * from.extent[axis] / (2 * to.extent[axis]))
        };
        for slice in 0..from.bytes / from.slice_bytes {
            for (y, x) in (0..to.extent[1]).flat_map(|y| (0..to.pitch).map(move |x| (y, x))) {
                let texel = source(1, y) * u64::from(from.pitch)
                    + source(0, x).min(u64::from(from.pitch) - 1);
                all.extend(
                    &bytes[(from.offset + slice * from.slice_bytes) as usize
                        + texel as usize * size..][..size],
                );
            }
        }
    }
    all
}

/// With those textures at twice the size, a job gives its results, and those in the textures enlarged.
pub fn with_larger_textures(device: &Device, job: &Job) -> Result<(), Failed> {
    let textures = unfiltered_textures(job);
    let mut larger = job.clone();
    larger.memory = GuestMemory::new();
    for region in job.memory.regions() {
        let texture = textures.iter().find(|it| it.address == region.address());
        let enlarge = |bytes: &[u8]| {
            texture.map_or(bytes.to_vec(), |&it| enlarged(bytes, it, it.extent[1] > 1))
        };
        larger
            .memory
            .insert(region.name(), region.address(), enlarge(region.bytes()))?;
        for Expectation { bytes, .. } in larger
            .expect
            .iter_mut()
            .filter(|it| it.name == region.name())
        {
            *bytes = enlarge(bytes);
        }
    }
    let stages = mersey_run::compile(&profile(device), &larger)?;
    let scales = Vec::from_iter(textures.iter().map(|it| {
        (
            it.address,
            [SCALE, if it.extent[1] > 1 { SCALE } else { 1 }],
        )
    }));
    check(
        &larger,
        device,
        Setup {
            image_scales: &scales,
            ..Setup::of(&stages)
        },
    )
}
