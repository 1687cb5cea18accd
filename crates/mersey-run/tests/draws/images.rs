//! Images in a pixel shader. The differential tester has the rest of their instructions.

use mersey::{FormatSet, Host, Resource, ViewFormat};
use mersey_gcn::{DataFormat, ImageDescriptor, ImageType, NumberFormat, Select, Stage};
use mersey_job::TextureLayout;

use crate::scene::*;

/// S#s that clamp to the edge and have every level. The first takes the nearest texel.
pub const NEAREST: [u32; 4] = [0x92, 0xfff << 12, 1 << 26, 0];
const LINEAR: [u32; 4] = [0x92, 0xfff << 12, 1 << 26 | 5 << 20, 0];

pub fn image(shape: ImageType, [width, height, depth]: [u32; 3]) -> ImageDescriptor {
    let image = ImageDescriptor::new(shape, DataFormat::F32, NumberFormat::Float);
    let image = image
        .with_width(width)
        .with_height(height)
        .with_pitch(width)
        .with_tiling_index(TextureLayout::LINEAR_TILING);
    match shape {
        ImageType::Cube => image.with_depth(depth / 6).with_last_layer(depth - 1),
        ImageType::D3 => image.with_depth(depth),
        _ => image.with_depth(depth).with_last_layer(depth - 1),
    }
}

fn plane() -> ImageDescriptor {
    image(ImageType::D2, [8, 8, 1])
}

/// The T# is in `s[0:7]` and the S# in `s[8:11]`. The pixel's centre is in `v[2:3]`, as a fraction
/// of the target in `v[4:5]`, and as integers in `v[6:7]`.
pub fn with_texels(image: ImageDescriptor, sampler: [u32; 4], texels: &[u32], code: &str) -> Scene {
    let start = "s_mov_b64 s[20:21], exec / s_wqm_b64 exec, exec / v_mul_f32 v4, 0x3e000000, v2
        v_mul_f32 v5, 0x3e000000, v3
        v_cvt_u32_f32 v6, v2 / v_cvt_u32_f32 v7, v3";
    let mut scene = Scene::new()
        .set(&[WITH_POSITION])
        .pixel(&format!("{start} / {code} / s_mov_b64 exec, s[20:21]"));
    // Once a word of each has been through a lane, the CPU cannot know the descriptors.
    let hide = "v_mov_b32 v4, s0 / v_readfirstlane_b32 s0, v4 / v_mov_b32 v4, s8 / v_readfirstlane_b32 s8, v4";
    let twin = format!(
        "{hide} / s_mov_b32 m0, -1 / {start} / {code} / s_mov_b64 exec, s[20:21] / {COLOR} / s_endpgm"
    );
    scene.with_heap = Some(scene.map_code(&twin));
    let image = image.with_base(scene.map_as("texels", texels));
    scene
        .user(Stage::Ps, 0, &image.0)
        .user(Stage::Ps, 8, &sampler)
}

/// Each texel is the float of its own number.
pub fn counting(image: ImageDescriptor, sampler: [u32; 4], code: &str) -> Scene {
    with_texels(
        image,
        sampler,
        &Vec::from_iter((0..1024).map(|it| (it as f32).to_bits())),
        code,
    )
}

pub fn red(value: f32) -> [f32; 4] {
    [value, 0.0, 0.0, 0.0]
}

/// The number of the texel of a [`plane`] that is nearest to a place.
pub fn texel(x: f32, y: f32) -> f32 {
    x.clamp(0.0, 7.0).floor() + 8.0 * y.clamp(0.0, 7.0).floor()
}

const SAMPLE: &str = "image_sample v8, v[4:7], s[0:7], s[8:11] dmask:1";

#[test]
fn each_shape() {
    use ImageType::*;
    counting(image(D1, [8, 1, 1]), NEAREST, SAMPLE).shows(|x, _| red(x.floor()));
    counting(
        image(D1Array, [8, 1, 8]),
        NEAREST,
        &format!("v_floor_f32 v5, v3 / {SAMPLE} da"),
    )
    .shows(|x, y| red(texel(x, y)));
    counting(plane(), NEAREST, SAMPLE).shows(|x, y| red(texel(x, y)));
    counting(
        image(D3, [8, 8, 4]),
        NEAREST,
        &format!("v_mov_b32 v6, v4 / {SAMPLE}"),
    )
    .shows(|x, y| red(texel(x, y) + 64.0 * (x / 2.0).floor()));
    let layer = format!("v_mov_b32 v6, 2.0 / {SAMPLE}");
    counting(image(D2Array, [8, 8, 3]), NEAREST, &format!("{layer} da"))
        .shows(|x, y| red(texel(x, y) + 128.0));
    counting(image(D2Array, [8, 8, 3]), NEAREST, &layer).shows(|x, y| red(texel(x, y)));
}

/// Samples a cube in the direction `v[12:14]`, in the layer `v15`.
const CUBE: &str = "v_cubesc_f32 v4, v12, v13, v14 / v_cubetc_f32 v5, v12, v13, v14
    v_cubeid_f32 v6, v12, v13, v14
    v_cubema_f32 v7, v12, v13, v14 / v_rcp_f32 v7, |v7| / v_madak_f32 v4, v4, v7, 0x3fc00000
    v_madak_f32 v5, v5, v7, 0x3fc00000
    v_madmk_f32 v6, v15, 0x41000000, v6 / image_sample_lz v8, v[4:7], s[0:7], s[8:11] dmask:1 da";

#[test]
fn cubes_filter_across_their_edges() {
    // The upper half looks at the edge between +x and +y, and the lower at the middle of -z.
    let direction =
        "v_cmp_gt_f32 vcc, 4.0, v3 / v_cndmask_b32 v12, 0, 1.0, vcc / v_mov_b32 v13, v12
        v_cndmask_b32 v14, -1.0, 0, vcc";
    let faces = Vec::from_iter((0..12).flat_map(|face| [(face as f32).to_bits(); 4]));
    let cube = |faces_in_all, layer: &str| {
        with_texels(
            image(ImageType::Cube, [2, 2, faces_in_all]),
            LINEAR,
            &faces,
            &format!("{direction} / v_mov_b32 v15, {layer} / {CUBE}"),
        )
    };
    cube(6, "0").shows(|_, y| red(if y < 4.0 { 1.0 } else { 5.0 }));
    cube(12, "1.0").shows(|_, y| red(if y < 4.0 { 7.0 } else { 11.0 }));
}

#[test]
fn levels_by_every_route() {
    let levels = Vec::from_iter(
        [64, 16, 4, 1]
            .into_iter()
            .zip(0..)
            .flat_map(|(texels, level)| vec![(level as f32).to_bits(); texels]),
    );
    let level = |code: &str| with_texels(plane().with_last_level(3), NEAREST, &levels, code);
    let doubled = "v_add_f32 v4, v4, v4 / v_add_f32 v5, v5, v5";
    level(&format!("{doubled} / {SAMPLE}")).shows(|_, _| red(1.0));
    level("v_mov_b32 v3, 2.0 / image_sample_b v8, v[3:6], s[0:7], s[8:11] dmask:1")
        .shows(|_, _| red(2.0));
    level("v_mov_b32 v6, 0x40400000 / image_sample_l v8, v[4:7], s[0:7], s[8:11] dmask:1")
        .shows(|_, _| red(3.0));
    level("v_mov_b32 v6, 2.0 / image_sample_cl v8, v[4:7], s[0:7], s[8:11] dmask:1")
        .shows(|_, _| red(2.0));
    level(
        "v_mov_b32 v0, 0.5 / v_mov_b32 v1, 0 / v_mov_b32 v2, 0 / v_mov_b32 v3, 0.5
        image_sample_d v8, v[0:7], s[0:7], s[8:11] dmask:1",
    )
    .shows(|_, _| red(2.0));
    level(&format!(
        "{doubled} / image_get_lod v9, v[4:5], s[0:7], s[8:11] dmask:2"
    ))
    .shows(|_, _| [0.0, 1.0, 0.0, 0.0]);
    let size = "v_mov_b32 v4, 1 / image_get_resinfo v[8:10], v4, s[0:7] dmask:0xb
        v_cvt_f32_u32 v8, v8 / v_cvt_f32_u32 v9, v9 / v_cvt_f32_u32 v10, v10";
    level(size).shows(|_, _| [4.0, 4.0, 4.0, 0.0]);
    let strip = image(ImageType::D2, [8, 1, 1]).with_last_level(3);
    counting(strip, NEAREST, size).shows(|_, _| [4.0, 1.0, 4.0, 0.0]);
}

#[test]
fn a_sample_in_a_branch_that_splits_quads_has_its_level() {
    let levels = Vec::from_iter([0.0f32; 64].into_iter().chain([1.0; 16]).map(f32::to_bits));
    let code = format!(
        "v_add_f32 v4, v4, v4 / v_add_f32 v5, v5, v5 / v_mov_b32 v8, 4.0 / v_cmpx_gt_u32 vcc, 3, v6
         s_cbranch_execz done / {SAMPLE} / done: / s_nop 0"
    );
    for last in [0, 1] {
        with_texels(plane().with_last_level(last), NEAREST, &levels, &code)
            .shows(|x, _| red(if x < 3.0 { last as f32 } else { 4.0 }));
    }
}

#[test]
fn offsets_are_constant_or_vary() {
    let offset = |code: &str| {
        counting(
            plane(),
            NEAREST,
            &format!("{code} / image_sample_o v8, v[3:6], s[0:7], s[8:11] dmask:1"),
        )
    };
    offset("v_mov_b32 v3, 0x3f02").shows(|x, y| red(texel(x + 2.0, y - 1.0)));
    offset("v_mov_b32 v3, v7").shows(|x, y| red(texel(x + y.floor(), y)));
}

#[test]
fn a_gather_and_a_comparison() {
    let corner = "v_add_f32 v4, 0x3d800000, v4 / v_add_f32 v5, 0x3d800000, v5";
    let gather = counting(
        plane(),
        NEAREST,
        &format!("{corner} / image_gather4_lz v[8:11], v[4:5], s[0:7], s[8:11] dmask:1"),
    );
    gather.shows(|x, y| {
        [
            texel(x, y + 1.0),
            texel(x + 1.0, y + 1.0),
            texel(x + 1.0, y),
            texel(x, y),
        ]
    });

    let depths = Vec::from_iter((0..64).map(|it| (it as f32 / 64.0).to_bits()));
    let less = [NEAREST[0] | 1 << 12, NEAREST[1], NEAREST[2], 0];
    let compare = with_texels(
        plane(),
        less,
        &depths,
        "v_mov_b32 v3, 0.5 / image_sample_c_lz v8, v[3:6], s[0:7], s[8:11] dmask:1",
    );
    compare.shows(|x, y| red(f32::from(texel(x, y) > 32.0)));
}

#[test]
fn unnormalised_coordinates_wrap() {
    let shifted = "v_add_f32 v2, 4.0, v2 / image_sample_lz v8, v[2:3], s[0:7], s[8:11] dmask:1";
    let expected = |x: f32, y| red(texel((x + 4.0) % 8.0, y));
    counting(plane(), [0; 4], &format!("{shifted} unorm")).shows(expected);
    counting(plane(), [1 << 15, 0, 0, 0], shifted).shows(expected);
}

#[test]
fn formats_and_swizzles() {
    use {DataFormat::*, NumberFormat::*};
    let one = |data, number| {
        ImageDescriptor::new(ImageType::D2, data, number)
            .with_tiling_index(TextureLayout::LINEAR_TILING)
    };
    let all = "image_sample v[8:11], v[4:5], s[0:7], s[8:11] dmask:15";
    let reversed = [Select::W, Select::Z, Select::One, Select::X];
    for (image, word, expected) in [
        (
            one(F8_8_8_8, Unorm).with_dst_sel(reversed),
            0x0033_66ff,
            [0.0, 0.2, 1.0, 1.0],
        ),
        (one(F8_8_8_8, Srgb), 0x33ff_bc00, [0.0, 0.5029, 1.0, 0.2]),
        (one(F8_8_8_8, Uscaled), 0x0403_02ff, [255.0, 2.0, 3.0, 4.0]),
        (one(F8_8_8_8, Sscaled), 0x0403_02ff, [-1.0, 2.0, 3.0, 4.0]),
        (
            one(F2_10_10_10, Unorm),
            0x4000_03ff,
            [1.0, 0.0, 0.0, 0.3333],
        ),
        (one(F10_11_11, Float), 0x7820_0380, [0.5, 2.0, 1.0, 1.0]),
    ] {
        with_texels(image, NEAREST, &[word], all).shows(|_, _| expected);
    }
    let degamma = [NEAREST[0] | 1 << 20, NEAREST[1], NEAREST[2], 0];
    with_texels(one(F8_8_8_8, Unorm), degamma, &[0x33ff_bc00], all)
        .shows(|_, _| [0.0, 0.5029, 1.0, 0.2]);
    // Integers are never filtered, whatever the sampler says.
    let integers = one(F32, Sint).with_width(2).with_pitch(2);
    with_texels(
        integers,
        LINEAR,
        &[-5i32 as u32, 9],
        &format!("{SAMPLE} / v_cvt_f32_i32 v8, v8"),
    )
    .shows(|x, _| red(if x < 4.0 { -5.0 } else { 9.0 }));
}

#[test]
fn loads_out_of_range_give_zero() {
    let load = "v_add_i32 v6, vcc, 4, v6 / image_load v8, v[6:7], s[0:7] dmask:1 unorm";
    counting(plane(), NEAREST, load).shows(|x, y| only_if(x < 4.0, red(texel(x + 4.0, y))));
}

#[test]
fn stores_invert_the_swizzle_and_atomics_count_each_pixel_once() {
    let bytes = plane()
        .with_data_format(DataFormat::F8_8_8_8)
        .with_number_format(NumberFormat::Uint);
    let store =
        "s_mov_b64 exec, s[20:21] / v_mov_b32 v12, v6 / v_mov_b32 v13, v7 / v_mov_b32 v14, 3
        v_mov_b32 v15, 4 / image_store v[12:15], v[6:7], s[0:7] dmask:15 unorm";
    let rotated = with_texels(
        bytes.with_dst_sel([Select::Y, Select::Z, Select::W, Select::X]),
        NEAREST,
        &[0; 64],
        store,
    );
    assert_eq!(
        rotated.render().words("texels"),
        Vec::from_iter((0..64).map(|it| 3 << 24 | (it / 8) << 16 | (it % 8) << 8 | 4))
    );

    let count = "s_mov_b64 exec, s[20:21] / v_mov_b32 v7, 0 / v_mov_b32 v12, 1
        image_atomic_add v12, v[6:7], s[0:7] dmask:1 unorm";
    let counters = image(ImageType::D2, [8, 1, 1]).with_number_format(NumberFormat::Uint);
    assert_eq!(
        with_texels(counters, NEAREST, &[0; 8], count)
            .render()
            .words("texels"),
        [SIDE; 8]
    );
}

#[test]
fn samples_wrap_and_fmask_is_the_identity() {
    let four = image(ImageType::D2Msaa, [8, 8, 1]).with_last_level(2);
    let load = "v_mov_b32 v8, v6 / image_load v8, v[6:8], s[0:7] dmask:1 unorm";
    counting(four, NEAREST, load).shows(|x, y| red(texel(x, y) + 64.0 * (x % 4.0).floor()));

    let store =
        "s_mov_b64 exec, s[20:21] / v_mov_b32 v8, 2 / image_store v2, v[6:8], s[0:7] dmask:1 unorm";
    let stored = with_texels(four, NEAREST, &[0; 256], store)
        .render()
        .words("texels");
    assert_eq!(
        stored,
        Vec::from_iter((0..256).map(|it| if it / 64 == 2 {
            ((it % 8) as f32 + 0.5).to_bits()
        } else {
            0
        }))
    );

    let fmask = plane()
        .with_data_format(DataFormat::Fmask32S8F8)
        .with_number_format(NumberFormat::Uint);
    let fragment = "image_load v8, v[6:7], s[0:7] dmask:1 unorm / v_lshlrev_b32 v6, 2, v6
        v_bfe_u32 v8, v8, v6, 4 / v_cvt_f32_u32 v8, v8";
    with_texels(fmask, NEAREST, &[0; 64], fragment).shows(|x, _| red(x.floor()));
}

#[test]
fn an_a420_reads_the_alpha_of_astc_in_srgb_through_a_linear_view() {
    use mersey::adreno::{Adreno, Generation};
    use mersey_adreno_sim::{Pipeline, Settings};

    let srgb = plane()
        .with_data_format(DataFormat::F8_8_8_8)
        .with_number_format(NumberFormat::Srgb)
        .with_dst_sel(Select::padded(4));
    let scene = with_texels(
        srgb,
        NEAREST,
        &[0x8080_8080; 64],
        "image_sample v[8:11], v[4:7], s[0:7], s[8:11] dmask:15",
    );
    let (job, mut faulty) = (scene.job(), Settings::default());
    faulty.astc_srgb = 1;
    let run = |mask| {
        let mut adreno = Adreno::from(Generation::A4xx);
        adreno.astc_srgb = mask;
        let pipeline = Pipeline::compile(
            &mersey::Profile::new(adreno.into(), Default::default()),
            &job,
        )
        .unwrap();
        let extra = pipeline
            .shaders()
            .last()
            .unwrap()
            .reflection()
            .adreno
            .as_ref()
            .unwrap()
            .linear_textures
            .clone();
        let words = pipeline.run(&faulty).unwrap().words("color0").unwrap();
        (
            [0, 3].map(|at| (100.0 * f32::from_bits(words[at])).round()),
            extra,
        )
    };
    assert_eq!(run(0), ([22.0, 22.0], vec![]));
    assert_eq!(run(1), ([22.0, 50.0], vec![0]));
}

#[test]
fn unnormalised_coordinates_on_a_texels_edge_pick_that_texel() {
    // No host's product with these widths gives every whole number back from its quotient.
    for width in [41, 47, 55, 61, 83, 97] {
        let start = "v_mad_u32_u24 v2, v7, 8, v6 / v_cvt_f32_u32 v2, v2 / v_mov_b32 v3, 0.5";
        let row = image(ImageType::D2, [width, 1, 1]);
        let expected = |x, y| red(texel(x, y).min(width as f32 - 1.0));
        counting(
            row,
            NEAREST,
            &format!("{start} / image_sample_lz v8, v[2:3], s[0:7], s[8:11] dmask:1 unorm"),
        )
        .shows(expected);
        let gather = "v_add_f32 v2, 0.5, v2 / image_gather4_lz v[12:15], v[2:3], s[0:7], s[8:11] dmask:1 unorm / v_mov_b32 v8, v15";
        counting(row, NEAREST, &format!("{start} / {gather}")).shows(expected);
    }
}

#[test]
fn a_format_that_the_host_lacks_is_converted_in_the_shader() {
    let narrow = ImageDescriptor::new(ImageType::D2, DataFormat::F8, NumberFormat::Srgb)
        .with_tiling_index(TextureLayout::LINEAR_TILING);
    let scene = with_texels(narrow, NEAREST, &[0xbc], SAMPLE);
    scene.shows(|_, _| red(0.5029));
    let view = |formats| {
        let mut host = Host::default();
        host.sampled_formats = formats;
        let pixel = scene.compile(&host).unwrap().pop().unwrap();
        pixel.bindings.iter().find_map(|it| match it.resource {
            Resource::SampledImage { format, .. } => Some(format),
            _ => None,
        })
    };
    assert_eq!(
        [FormatSet::all(), Host::default().sampled_formats].map(view),
        [ViewFormat::Guest, ViewFormat::R8Uint].map(Some)
    );
}

#[test]
fn a_half_for_a_fine_target_is_truncated() {
    let halves = |value: f32| {
        let code = "v_mov_b32 v4, s0 / v_add_f32 v5, s0, s0 clamp / v_cvt_pkrtz_f16_f32 v8, v4, v5
            v_cvt_pkrtz_f16_f32 v9, v4, v4 / exp mrt0 v8, v8, v9, v9 done compr vm";

        let scene = Scene::new()
            .set(&[("SPI_SHADER_COL_FORMAT", 4)])
            .code(Stage::Ps, code);
        let words = scene
            .user(Stage::Ps, 0, &[value.to_bits()])
            .render()
            .words("color0");
        assert_eq!(words[0], words[2], "{value}");
        [words[0], words[1]].map(f32::from_bits)
    };
    let step = 2f32.powi(-24);
    for (value, expected) in [
        (0.2, [0.199_951_17, 0.399_902_34]),
        (3.9 * step, [3.0 * step, 7.0 * step]),
        (-0.9 * step, [-0.0, 0.0]),
        (-3e38, [-65504.0, 0.0]),
        (f32::INFINITY, [f32::INFINITY, 1.0]),
    ] {
        assert_eq!(halves(value), expected);
    }
}

#[test]
fn degamma_is_forced_on_a_format_with_no_srgb_form() {
    // Four blocks of BC4, in each of which every texel is 188 of 255.
    let blocks = ImageDescriptor::new(ImageType::D2, DataFormat::Bc4, NumberFormat::Unorm)
        .with_width(8)
        .with_height(8)
        .with_pitch(8)
        .with_tiling_index(TextureLayout::LINEAR_TILING);
    let sampler = mersey_gcn::SamplerDescriptor(LINEAR).with_force_degamma(true);
    let code = format!("{SAMPLE} / v_mul_f32 v8, 0x42c80000, v8 / v_rndne_f32 v8, v8");
    let mut scene = with_texels(blocks, sampler.0, &[188, 0].repeat(4), &code);
    scene.with_heap = None;
    scene.shows(|_, _| red(50.0));
}
