//! What no sampler of Vulkan does by itself, against the interpreter: bound, and in the heap.

use mersey::{Features, Options, Outcome, Profile, Resource, SamplerControl};
use mersey_gcn::{
    AddressMode, BorderColor, DataFormat, Filter, ImageDescriptor, ImageType, MipFilter,
    NumberFormat, Reduction, SamplerDescriptor, Stage,
};
use mersey_job::Job;

use crate::heap::{POSITION, agrees, fractions, heap_job, image, pairs, samplers};
use crate::{DEVICE, words};

const SAMPLE: &str = "image_sample_lz v[10:13], v[4:7], s[16:23], s[24:27] dmask:15";
const LEVEL: &str =
    "v_mov_b32 v6, 0x3e800000 / image_sample_l v[10:13], v[4:7], s[16:23], s[24:27] dmask:15";
const GATHER: &str =
    "v_mov_b32 v3, 0x3f01 / image_gather4_lz_o v[10:13], v[3:6], s[16:23], s[24:27] dmask:2";
const COMPARE: &str =
    "v_mov_b32 v3, 0x3f400000 / image_sample_c_lz v10, v[3:6], s[16:23], s[24:27] dmask:1";

fn job(entries: &[(ImageDescriptor, SamplerDescriptor)], code: &str) -> Job {
    const COLORS: u64 = 0x50_0000;
    let mut job = heap_job(
        entries,
        &format!("v_mov_b32 v30, 0x3e800000 {POSITION} / {code}"),
    );
    let colors = [0.0, 0.0, 0.0, 0.0, 0.875, 0.25, 0.5, 0.125].map(f32::to_bits);
    job.memory.insert_words("colors", COLORS, &colors).unwrap();
    job.registers
        .set(Stage::Cs.border_table()[0].0, (COLORS >> 8) as u32);
    job
}

/// Checks one pair that the CPU finds, and gives how much the host's sampler does.
#[track_caller]
fn bound(
    pair: (ImageDescriptor, SamplerDescriptor),
    access: &str,
    without: Features,
) -> SamplerControl {
    let job = job(
        &[pair],
        &format!("s_load_dwordx16 s[16:31], s[4:5], 0 / {access}"),
    );
    let mut host = DEVICE.host().clone();
    host.features -= without;
    let stages = mersey_run::compile(&Profile::new(host, Options::default()), &job).unwrap();
    assert_eq!(stages[0].reflection().outcome, Outcome::Exact, "{access}");
    let results = [
        DEVICE.execute(&job, &stages).unwrap(),
        mersey_sim::run(&job, &Default::default()).unwrap(),
    ];
    let [got, wanted] =
        results.map(|it| Vec::from_iter(words(&it, "out").into_iter().map(f32::from_bits)));
    for (at, (got, wanted)) in got.iter().zip(&wanted).enumerate() {
        assert!(
            (got - wanted).abs() <= 0.02,
            "word {at} is {got}, not {wanted}, for {access} on {pair:x?}"
        );
    }
    let mut controls = stages[0]
        .reflection()
        .bindings
        .iter()
        .filter_map(|it| match it.resource {
            Resource::Sampler { control, .. } => Some(control),
            _ => None,
        });
    controls.next().unwrap_or(SamplerControl::Texel)
}

/// Checks each pair when it is bound, and then all of them in the heap.
#[track_caller]
fn both_ways(entries: &[(ImageDescriptor, SamplerDescriptor)], access: &str) {
    entries
        .iter()
        .for_each(|&pair| _ = bound(pair, access, Features::empty()));
    agrees(&job(entries, access), Some(0.02), access);
}

fn plane() -> ImageDescriptor {
    fractions()[2]
}

fn depths() -> ImageDescriptor {
    image(ImageType::D2, DataFormat::F32, NumberFormat::Float)
}

fn linear() -> SamplerDescriptor {
    samplers()[1]
}

#[test]
fn a_border_takes_its_colour_from_the_table() {
    let table = |it: SamplerDescriptor| {
        it.with_border_color(BorderColor::Table)
            .with_border_index(1)
    };
    let plain = table(linear().with_address_x(AddressMode::ClampToBorder));
    let (all, odd) = (fractions(), table(samplers()[2]));
    // These are plain, converted by the shader, reordered by the view, and swizzled.
    both_ways(
        &pairs(&[plane(), all[10], all[12], all[13]], &[plain, odd]),
        SAMPLE,
    );
    both_ways(&pairs(&[depths()], &[plain, odd]), COMPARE);
    for (image, access) in [(plane(), SAMPLE), (all[13], GATHER), (depths(), COMPARE)] {
        assert_eq!(
            bound((image, plain), access, Features::CUSTOM_BORDER),
            SamplerControl::Texel
        );
    }
    let is_hosted = bound((plane(), plain), SAMPLE, Features::empty()) == SamplerControl::Guest;
    assert_eq!(is_hosted, DEVICE.host().has(Features::CUSTOM_BORDER));
}

#[test]
fn half_borders_and_mirroring_once_to_the_border() {
    let odd = [2, 3, 7].map(|at| samplers()[at]);
    both_ways(
        &pairs(&[fractions()[0], plane(), fractions()[4]], &odd),
        SAMPLE,
    );
    both_ways(&pairs(&[plane()], &odd), GATHER);
    both_ways(&pairs(&[depths()], &odd), COMPARE);
    // An axis that the image lacks has no border.
    let unused = linear().with_address_z(AddressMode::ClampToHalfBorder);
    assert_eq!(
        bound((plane(), unused), SAMPLE, Features::empty()),
        SamplerControl::Guest
    );
}

#[test]
fn an_image_has_a_least_level() {
    let images = [128, 256].map(|steps| plane().with_min_lod_steps(steps));
    let capped = SamplerDescriptor([0, 0, 0, 0]).with_mip_filter(MipFilter::Linear);
    for access in [SAMPLE, LEVEL, GATHER] {
        both_ways(
            &pairs(
                &images[usize::from(access == GATHER)..],
                &[linear(), capped],
            ),
            access,
        );
    }
}

#[test]
fn the_shader_takes_a_minimum_or_a_maximum() {
    let reducing = [Reduction::Min, Reduction::Max].map(|it| linear().with_reduction(it));
    both_ways(&pairs(&[fractions()[10]], &reducing), LEVEL);
    both_ways(&pairs(&[depths()], &reducing), COMPARE);
}

#[test]
fn a_compute_shader_takes_derivatives_across_its_quads() {
    // The lanes of a quad are 1.4 and 0.8 texels apart, so the level of detail is a half.
    let position = "v_and_b32 v4, 1, v0 / v_cvt_f32_u32 v4, v4 / v_madak_f32 v4, 0x3eb50000, v4, 0x3eb50000
        v_bfe_u32 v5, v0, 1, 1 / v_cvt_f32_u32 v5, v5 / v_mul_f32 v5, 0x3e4c0000, v5 / v_mov_b32 v3, 0.5";
    let entries = pairs(
        &[plane()],
        &[
            linear(),
            linear()
                .with_min_filter(Filter::Point)
                .with_mip_filter(MipFilter::None),
        ],
    );
    for access in [
        "image_sample v[10:13], v[4:7], s[16:23], s[24:27] dmask:15",
        "image_sample_b v[10:13], v[3:6], s[16:23], s[24:27] dmask:15",
        "image_get_lod v[10:11], v[4:7], s[16:23], s[24:27] dmask:3",
    ] {
        both_ways(&entries, &format!("{position} / {access}"));
    }
}
