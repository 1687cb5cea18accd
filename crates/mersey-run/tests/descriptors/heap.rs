//! Heaps that mix types, formats and samplers, against the interpreter.

use mersey::{Cache, Features, Options, Outcome, Profile};
use mersey_gcn::{
    AddressMode, BorderColor, DataFormat as Data, DepthCompare, Filter, ImageDescriptor,
    ImageType as Shape, MipFilter, NumberFormat as Number, Reduction, SamplerDescriptor, Select,
};
use mersey_job::{Job, TextureLayout, Work};

use crate::{AT_S13, DEVICE, ENTRY_BYTES, LOAD, OUT, TABLE, TEXELS, compile, job, words, write};

const IMAGE_BYTES: u64 = 4096;

pub fn image(shape: Shape, data: Data, number: Number) -> ImageDescriptor {
    let image = ImageDescriptor::new(shape, data, number)
        .with_width(4)
        .with_pitch(4)
        .with_height(if shape.dimensions() > 1 { 4 } else { 1 })
        .with_last_level(1)
        .with_tiling_index(TextureLayout::LINEAR_TILING);
    match shape {
        Shape::D3 => image.with_depth(4),
        Shape::Cube => image.with_last_layer(5),
        _ if shape.is_array() => image.with_depth(3).with_last_layer(2),
        _ => image,
    }
}

/// Every type in one format, and then flat images in some others.
fn images(first: (Data, Number), others: &[(Data, Number)]) -> Vec<ImageDescriptor> {
    let shapes = [
        Shape::D1,
        Shape::D1Array,
        Shape::D2,
        Shape::D2Array,
        Shape::D3,
        Shape::Cube,
    ];
    let swizzled = image(
        Shape::D2,
        Data::F8_8_8_8,
        if first.1 == Number::Uint {
            first.1
        } else {
            Number::Unorm
        },
    )
    .with_dst_sel([Select::Z, Select::One, Select::X, Select::Y]);
    let flat = others
        .iter()
        .map(|&(data, number)| image(Shape::D2, data, number));
    let typed = shapes.map(|shape| image(shape, first.0, first.1));
    typed
        .into_iter()
        .chain(flat)
        .chain([
            swizzled,
            swizzled.with_last_level(0),
            ImageDescriptor::default(),
        ])
        .collect()
}

pub fn fractions() -> Vec<ImageDescriptor> {
    let others = [
        (Data::F8_8_8_8, Number::Srgb),
        (Data::F8, Number::Srgb),
        (Data::F16_16, Number::Snorm),
        (Data::F10_10_10_2, Number::Unorm),
        (Data::F6_5_5, Number::Unorm),
        (Data::F8_8, Number::SnormNoZero),
        (Data::F4_4_4_4, Number::Unorm),
    ];
    images((Data::F8_8_8_8, Number::Unorm), &others)
}

fn integers() -> Vec<ImageDescriptor> {
    let others = [
        (Data::F8, Number::Sint),
        (Data::F16_16, Number::Sint),
        (Data::F32_32_32_32, Number::Uint),
        (Data::F11_11_10, Number::Uint),
        (Data::F8_8, Number::Uscaled),
        (Data::F32_32, Number::Sint),
        (Data::F16, Number::Sscaled),
    ];
    images((Data::F32, Number::Uint), &others)
}

pub fn samplers() -> Vec<SamplerDescriptor> {
    let plain = SamplerDescriptor([0, 0xfff << 12, 0, 0]).with_depth_compare(DepthCompare::Less);
    let linear = plain
        .with_mag_filter(Filter::Linear)
        .with_min_filter(Filter::Linear);
    let wrapping = |it: SamplerDescriptor, mode| {
        it.with_address_x(mode)
            .with_address_y(mode)
            .with_address_z(mode)
    };
    vec![
        plain.with_mip_filter(MipFilter::Point),
        wrapping(linear, AddressMode::Mirror).with_mip_filter(MipFilter::Linear),
        wrapping(linear, AddressMode::ClampToHalfBorder)
            .with_border_color(BorderColor::White)
            .with_mip_filter(MipFilter::Linear),
        wrapping(plain, AddressMode::MirrorOnceToBorder)
            .with_border_color(BorderColor::OpaqueBlack),
        wrapping(plain, AddressMode::ClampToBorder),
        wrapping(linear, AddressMode::ClampToEdge).with_force_degamma(true),
        wrapping(linear, AddressMode::MirrorOnceToEdge).with_unnormalized(true),
        wrapping(linear, AddressMode::MirrorOnceToHalfBorder).with_reduction(Reduction::Max),
    ]
}

/// A group for each entry, which runs `code` on that entry, and stores `v[10:13]` for each thread.
pub fn heap_job(entries: &[(ImageDescriptor, SamplerDescriptor)], code: &str) -> Job {
    let start = "s_lshl_b32 s13, s12, 6 / s_load_dwordx16 s[16:31], s[4:5], s13
        v_mov_b32 v11, 0 / v_mov_b32 v12, 0 / v_mov_b32 v13, 0";
    let end = "s_mov_b64 exec, -1 / v_mad_u32_u24 v0, s12, 64, v0 / buffer_store_dwordx4 v[10:13], v0, s[0:3], 0 idxen / s_endpgm";
    let (count, mut job) = (
        entries.len() as u32,
        job(1, &format!("{start} / {code} / {end}")),
    );
    let table = entries.iter().zip(0..).flat_map(|((image, sampler), at)| {
        let image = if image.0 == [0; 8] {
            *image
        } else {
            image.with_base(TEXELS + at * IMAGE_BYTES)
        };
        [&image.0[..], &sampler.0, &[0; 4]].concat()
    });
    // As floats, these lie between a half and 1.
    let texels = (0..count * IMAGE_BYTES as u32 / 4)
        .map(|at| 0x3f00_0000 | at.wrapping_mul(0x9e37_79b1) >> 9);
    let code = job.memory.region("code").unwrap().bytes().to_vec();
    job.memory = Default::default();
    job.memory.insert("code", 0x1000, code).unwrap();
    for (name, address, words) in [
        ("out", OUT, vec![0; 256 * entries.len()]),
        ("texels", TEXELS, texels.collect()),
        ("table", TABLE, table.collect()),
    ] {
        job.memory.insert_words(name, address, &words).unwrap();
    }
    let first = mersey_gcn::Stage::Cs.user_data(1).0;
    job.registers
        .extend([(first, 16 << 16), (first + 1, 64 * count)]);
    job.work = Some(Work::Dispatch([count, 1, 1]));
    job
}

/// Checks a job against the interpreter. With a `tolerance`, its results are floats.
#[track_caller]
pub fn agrees(job: &Job, tolerance: Option<f32>, about: &str) {
    assert_eq!(
        compile(job, Default::default()).unwrap().outcome,
        Outcome::Exact,
        "{about}"
    );
    let expected = mersey_sim::run(job, &Default::default()).unwrap();
    let results = DEVICE.run(job, &Options::default()).unwrap();
    let is_exact = DEVICE.host().has(Features::DESCRIPTOR_ARRAYS);
    assert!(!is_exact || results.approximated.is_empty(), "{about}");
    // A small heap says which images it had no room for.
    let is_listed = |entry: usize| {
        results.approximated.iter().any(|it| {
            mersey_gcn::Guest::PS4.image(*it).base() == TEXELS + entry as u64 * IMAGE_BYTES
        })
    };
    assert!(
        !is_listed(0)
            || results.approximated.len()
                < job.memory.region("table").unwrap().bytes().len() / 64 - 1
    );
    for (region, words_each, tolerance) in [
        ("out", 256, tolerance),
        ("texels", IMAGE_BYTES as usize / 4, None),
    ] {
        for (at, (got, wanted)) in words(&results, region)
            .into_iter()
            .zip(words(&expected, region))
            .enumerate()
        {
            let is_near = tolerance
                .is_some_and(|it| (f32::from_bits(got) - f32::from_bits(wanted)).abs() <= it);
            let entry = at / words_each;
            assert!(
                got == wanted || is_near || is_listed(entry),
                "{about}: word {} of entry {entry} in `{region}` is {got:#x}, not {wanted:#x}",
                at % words_each
            );
        }
    }
}

fn alone(images: Vec<ImageDescriptor>) -> Vec<(ImageDescriptor, SamplerDescriptor)> {
    images
        .into_iter()
        .map(|it| (it, SamplerDescriptor::default()))
        .collect()
}

/// Whole coordinates, some of which are out of range.
const TEXEL: &str = "v_and_b32 v4, 7, v0 / v_bfe_u32 v5, v0, 3, 1 / v_bfe_u32 v6, v0, 4, 1 / v_bfe_u32 v7, v0, 5, 1";

#[test]
fn any_image_is_loaded_and_measured() {
    for access in [
        "image_load",
        "image_load_mip",
        "image_load_pck_sgn",
        "image_get_resinfo",
    ] {
        for da in ["", "da"] {
            let code = format!("{TEXEL} / {access} v[10:13], v[4:7], s[16:23] dmask:15 {da}");
            agrees(&heap_job(&alone(integers()), &code), None, &code);
        }
    }
    let code = format!("{TEXEL} / image_load v[10:13], v[4:7], s[16:23] dmask:15");
    agrees(&heap_job(&alone(fractions()), &code), Some(0.003), &code);
}

#[test]
fn any_image_is_stored_to_and_read_back() {
    // Six lanes each name a texel of their own, whatever the type makes of the other coordinates.
    let own = format!(
        "{TEXEL} / v_cmpx_gt_u32 vcc, 6, v0 / v_bfe_u32 v5, v0, 0, 1 / v_mov_b32 v6, v5 / v_mov_b32 v7, v5"
    );
    let whole = "v_add_i32 v20, vcc, 3, v0 / v_mov_b32 v21, 0x12345 / v_mov_b32 v22, -7 / v_mov_b32 v23, v0";
    let parts = "v_mov_b32 v20, 0x3e9a0000 / v_mov_b32 v21, 1.0 / v_mov_b32 v22, -2.0 / v_mov_b32 v23, 0x3f330000";
    let dwords = || images((Data::F32, Number::Uint), &[(Data::F32, Number::Sint)]);
    let load = "s_waitcnt 0 / image_load v[10:13], v[4:7], s[16:23] dmask:15 da";
    for (images, data, access, tolerance) in [
        (
            integers(),
            whole,
            "image_store v[20:23], v[4:7], s[16:23] dmask:15".into(),
            None,
        ),
        (
            integers(),
            whole,
            format!("image_store_mip v[20:21], v[4:7], s[16:23] dmask:5 da / {load}"),
            None,
        ),
        (
            integers(),
            whole,
            "image_store_pck v[20:23], v[4:7], s[16:23] dmask:15 da".into(),
            None,
        ),
        (
            fractions(),
            parts,
            "image_store v[20:23], v[4:7], s[16:23] dmask:15".into(),
            None,
        ),
        (
            dwords(),
            whole,
            "v_mov_b32 v10, v20 / image_atomic_add v10, v[4:7], s[16:23] dmask:1 glc da".to_owned(),
            None,
        ),
    ] {
        agrees(
            &heap_job(&alone(images), &format!("{own} / {data} / {access}")),
            tolerance,
            &access,
        );
    }
}

/// Positions that are clear of the edges of texels in both levels. Those of a cube are on its face,
/// and clear of its corners, which each host blends in its own way.
pub const POSITION: &str = "
    v_and_b32 v4, 7, v0 / v_cvt_f32_u32 v4, v4 / v_madak_f32 v4, v4, v30, 0xbee00000
    v_bfe_u32 v5, v0, 3, 2 / v_cvt_f32_u32 v5, v5 / v_madak_f32 v5, v5, v30, 0x3e400000
    v_bfe_u32 v6, v0, 5, 1 / v_cvt_f32_u32 v6, v6 / v_add_f32 v6, 0x3e400000, v6 / v_mov_b32 v7, 0x3f300000
    s_lshr_b32 s14, s19, 28 / s_cmp_eq_u32 s14, 11 / s_cbranch_scc0 flat
    v_fract_f32 v4, v4 / v_add_f32 v4, 1.0, v4 / v_madak_f32 v5, 0.5, v5, 0x3fa00000
    flat:";

pub fn pairs(
    images: &[ImageDescriptor],
    samplers: &[SamplerDescriptor],
) -> Vec<(ImageDescriptor, SamplerDescriptor)> {
    images
        .iter()
        .flat_map(|&image| samplers.iter().map(move |&sampler| (image, sampler)))
        .collect()
}

#[test]
fn any_image_is_sampled_with_any_sampler() {
    let position = format!("v_mov_b32 v30, 0x3e800000 {POSITION}");
    let entries = pairs(&fractions(), &samplers());
    for access in [
        "image_sample_lz v[10:13], v[4:7], s[16:23], s[24:27] dmask:15",
        "image_sample_l v[10:13], v[4:7], s[16:23], s[24:27] dmask:15 da",
        "v_mov_b32 v3, 0x3f01 / image_gather4_lz_o v[10:13], v[3:6], s[16:23], s[24:27] dmask:2 da",
    ] {
        agrees(
            &heap_job(&entries, &format!("{position} / {access}")),
            Some(0.02),
            access,
        );
    }
    let access = "image_sample_lz v[10:13], v[4:7], s[16:23], s[24:27] dmask:15";
    agrees(
        &heap_job(
            &pairs(&integers()[..8], &samplers()[..2]),
            &format!("{position} / {access}"),
        ),
        None,
        access,
    );

    let depths = images(
        (Data::F32, Number::Float),
        &[(Data::F16, Number::Unorm), (Data::F8, Number::Unorm)],
    );
    let access =
        "v_mov_b32 v3, 0x3f400000 / image_sample_c_lz v10, v[3:6], s[16:23], s[24:27] dmask:1 da";
    agrees(
        &heap_job(
            &pairs(&depths[..8], &samplers()[..4]),
            &format!("{position} / {access}"),
        ),
        Some(0.02),
        access,
    );
}

#[test]
fn a_gradient_picks_the_level_of_any_flat_image() {
    let flat = Vec::from_iter(
        fractions()
            .into_iter()
            .filter(|it| it.image_type() == Shape::D2),
    );
    let code = format!(
        "v_mov_b32 v30, 0x3e800000 {POSITION} / v_mov_b32 v20, 0.5 / v_mov_b32 v21, 0 / v_mov_b32 v22, 0 / v_mov_b32 v23, v30
        v_mov_b32 v24, v4 / v_mov_b32 v25, v5 / image_sample_d v[10:13], v[20:27], s[16:23], s[24:27] dmask:15"
    );
    agrees(
        &heap_job(&pairs(&flat, &samplers()[..3]), &code),
        Some(0.02),
        "image_sample_d",
    );
}

#[test]
fn one_variant_serves_whatever_a_table_holds() {
    let (mut job, mut cache) = (
        job(4, &format!("s_lshl_b32 s13, s12, 6 / {AT_S13} / {LOAD}")),
        Cache::default(),
    );
    let profile = Profile::new(DEVICE.host().clone(), Options::default());
    for (image, entry) in fractions()
        .into_iter()
        .chain(integers())
        .zip((0..4).cycle())
    {
        write(&mut job, TABLE + entry * ENTRY_BYTES, &image.0);
        mersey_run::compile_with(&mut cache, &profile, &job).unwrap();
    }
    assert_eq!(cache.len(), 1);
}

#[test]
fn a_pipeline_that_is_not_specialised_gives_the_same() {
    let code = format!("{TEXEL} / image_load v[10:13], v[4:7], s[16:23] dmask:15");
    let (job, profile) = (
        heap_job(&alone(integers()), &code),
        Profile::new(DEVICE.host().clone(), Options::default()),
    );
    let stages = mersey_run::compile(&profile, &job).unwrap();
    let specialised = words(&DEVICE.execute(&job, &stages).unwrap(), "out");
    let setup = mersey_run::Setup {
        ways: Some(u32::MAX),
        ..mersey_run::Setup::of(&stages)
    };
    assert!(specialised.iter().any(|&it| it > 1));
    assert_eq!(
        words(&DEVICE.execute_with(&job, setup).unwrap(), "out"),
        specialised
    );
}

#[test]
fn a_use_that_the_host_cannot_have_is_listed() {
    let anisotropic =
        SamplerDescriptor([2 << 9, 0, 3 << 22, 0]).with_address_x(AddressMode::ClampToHalfBorder);
    let entries = pairs(&fractions()[2..3], &[samplers()[0], anisotropic]);
    let job = heap_job(
        &entries,
        "image_sample_d v[10:13], v[4:11], s[16:23], s[24:27] dmask:15",
    );
    let listed = DEVICE.run(&job, &Options::default()).unwrap().approximated;
    assert_eq!(listed, [entries[1].0.with_base(TEXELS + IMAGE_BYTES).0]);
}

/// Each lane reads another image, of `entries`.
fn large_heap(entries: u32, step: u32) {
    let code = format!(
        "v_mad_u32_u24 v1, s12, 64, v0 / v_mul_u32_u24 v1, {step}, v1 / again: / v_readfirstlane_b32 s13, v1
        v_cmp_eq_u32 vcc, s13, v1 / s_and_saveexec_b64 s[40:41], vcc / s_lshl_b32 s13, s13, 6 / {AT_S13} / {LOAD}
        s_andn2_b64 exec, s[40:41], exec / s_cbranch_execnz again"
    );
    let (mut job, threads) = (job(entries.into(), &code), entries / step / 64 * 64);
    job.memory
        .insert_words("all", 0x2_0000_0000, &vec![0; threads as usize])
        .unwrap();
    let first = mersey_gcn::Stage::Cs.user_data(0).0;
    job.registers
        .extend([(first, 0), (first + 1, 4 << 16 | 2), (first + 2, threads)]);
    job.work = Some(Work::Dispatch([threads / 64, 1, 1]));
    let results = DEVICE.run(&job, &Options::default()).unwrap();
    let right = words(&results, "all")
        .into_iter()
        .zip(0..)
        .filter(|&(got, at)| got == crate::texel(at * step))
        .count();
    assert_eq!(right + results.approximated.len(), threads as usize);
    assert_eq!(
        results.approximated.is_empty(),
        DEVICE.host().has(Features::DESCRIPTOR_ARRAYS)
    );
}

#[test]
fn lanes_pick_from_all_over_a_heap_of_100_000() {
    large_heap(100_032, 97);
}

#[test]
#[ignore = "it makes 100,000 images"]
fn every_entry_of_a_heap_of_100_000_is_read() {
    large_heap(100_032, 1);
}
