//! What a pixel shader exports.

use mersey::{Cause, Features, HostStage};
use mersey_gcn::{BufferDescriptor, Stage};
use mersey_job::TargetFormat::{self, *};

use crate::scene::*;

const FOUR: &str =
    "v_mov_b32 v8, 0.5 / v_mov_b32 v9, 1.0 / v_mov_b32 v10, 2.0 / v_mov_b32 v11, 4.0";

fn into(format: TargetFormat) -> Scene {
    let info = match format {
        Rgba32f => 0x738,
        Rgba8 => 0x28,
        Rgba32ui => 0x438,
        Rgba32i => 0x538,
    };
    Scene::new()
        .set(&[("CB_COLOR0_INFO", info)])
        .with(|it| it.draw.targets = vec![format])
}

#[test]
fn formats_of_whole_dwords_drop_channels() {
    for (format, expected) in [
        (0, NOTHING),
        (1, [0.5, 0.0, 0.0, 0.0]),
        (2, [0.5, 1.0, 0.0, 0.0]),
        (3, [0.5, 0.0, 0.0, 4.0]),
        (9, [0.5, 1.0, 2.0, 4.0]),
    ] {
        Scene::new()
            .set(&[("SPI_SHADER_COL_FORMAT", format)])
            .pixel(FOUR)
            .shows(|_, _| expected);
    }
    Scene::new()
        .set(&[("CB_SHADER_MASK", 0b0110)])
        .pixel(FOUR)
        .shows(|_, _| [0.0, 1.0, 2.0, 0.0]);
    into(Rgba32i)
        .pixel("v_mov_b32 v8, -7 / v_mov_b32 v11, 9")
        .shows(|_, _| [-7.0, 0.0, 0.0, 9.0]);
}

#[test]
fn packed_formats() {
    for (format, target, expected) in [
        (4, Rgba32f, [1.0, -2.0, 2.0, -0.0]),
        (5, Rgba32f, [0.234_379, 0.750_011, 0.250_004, 0.500_008]),
        (6, Rgba32f, [0.468_764, -0.500_015, 0.500_015, -1.0]),
        (7, Rgba32ui, [15360.0, 49152.0, 16384.0, 32768.0]),
        (8, Rgba32i, [15360.0, -16384.0, 16384.0, -32768.0]),
    ] {
        let scene = into(target).set(&[("SPI_SHADER_COL_FORMAT", format)]).user(
            Stage::Ps,
            0,
            &[0xc000_3c00, 0x8000_4000],
        );
        scene
            .code(
                Stage::Ps,
                "v_mov_b32 v0, s0 / v_mov_b32 v1, s1 / exp mrt0 v0, v0, v1, v1 done compr vm",
            )
            .shows(|_, _| expected);
    }
}

#[test]
fn component_swaps() {
    let swapped = |swap: u32| {
        Scene::new()
            .set(&[("CB_COLOR0_INFO", 0x738 | swap << 11)])
            .pixel(FOUR)
    };
    for (swap, expected) in [
        (1, [2.0, 1.0, 0.5, 4.0]),
        (2, [4.0, 2.0, 1.0, 0.5]),
        (3, [4.0, 0.5, 1.0, 2.0]),
    ] {
        assert!(
            swapped(swap)
                .shows(|_, _| expected)
                .of(HostStage::Fragment)
                .targets[0]
                .swapped
        );
    }
    swapped(2)
        .set(&[("CB_TARGET_MASK", 1)])
        .shows(|_, _| [0.0, 0.0, 0.0, 0.5]);

    // Where Vulkan has the order, the attachment swaps, after a blend by alpha.
    let blended = into(Rgba8)
        .set(&[
            ("CB_COLOR0_INFO", 0x828),
            ("CB_BLEND0_CONTROL", 1 << 30 | 4),
        ])
        .with(|it| it.draw.blend = true);
    let blended = blended.pixel("v_mov_b32 v8, 1.0 / v_mov_b32 v11, 0x3e4ccccd");
    for in_shader in [false, true] {
        let scene = blended
            .clone()
            .with(|it| it.options.swap_in_shader = in_shader);
        let rendered = scene.shows(|_, _| [0.0, 0.0, 51.0, 10.0]);
        assert_eq!(
            rendered.of(HostStage::Fragment).targets[0].swapped,
            in_shader
        );
    }
    let by_constant = swapped(1).set(&[("CB_BLEND0_CONTROL", 1 << 30 | 13)]);
    by_constant
        .approximately(&[Cause::UnsupportedState])
        .render();

    let by_alpha = swapped(2).set(&[("CB_BLEND0_CONTROL", 1 << 30 | 4)]);
    by_alpha.approximately(&[Cause::UnsupportedState]).render();
}

#[test]
fn exports_may_skip_disabled_targets() {
    for (formats, second) in [(0x909, 2), (0x99, 1)] {
        let scene = Scene::new()
            .set(&[
                ("SPI_SHADER_COL_FORMAT", formats),
                ("CB_SHADER_MASK", 0xf0f),
                ("CB_COLOR2_INFO", 0x738),
            ])
            .pixel(&format!("{FOUR} / exp mrt{second} v11, v10, v9, v8"))
            .with(|it| it.draw.targets = vec![Rgba32f; 3]);
        let rendered = scene.shows(|_, _| [0.5, 1.0, 2.0, 4.0]);
        rendered.check("color1", |_, _| NOTHING);
        rendered.check("color2", |_, _| [4.0, 2.0, 1.0, 0.5]);
    }
}

#[test]
fn two_sources() {
    let blended = |factor: u32| {
        into(Rgba8)
            .set(&[("CB_BLEND0_CONTROL", 1 << 30 | factor)])
            .with(|it| it.draw.blend = true)
    };
    let white = "v_mov_b32 v8, 1.0 / v_mov_b32 v9, 1.0 / v_mov_b32 v10, 1.0 / v_mov_b32 v11, 1.0";
    let both = format!("{white} / v_mov_b32 v4, 0x3e4ccccd / exp mrt1 v4, v5, v8, v4");
    blended(15)
        .pixel(&both)
        .shows(|_, _| [51.0, 0.0, 255.0, 51.0]);
    // The second source is absent, and one less it is 1.
    blended(16).pixel(white).shows(|_, _| [255.0; 4]);
}

/// Depth is tested with "less" against a half, and written.
fn with_depth(shader_control: u32) -> Scene {
    Scene::new()
        .set(&[
            WITH_POSITION,
            ("DB_DEPTH_CONTROL", 0x16),
            ("DB_SHADER_CONTROL", shader_control),
        ])
        .with(|it| it.draw.depth = Some(0.5))
}

#[test]
fn depth_in_each_mode() {
    let code =
        "v_mul_f32 v8, 0x3d800000, v2 / v_add_f32 v4, 0x3e800000, v8 / exp mrtz v4, off, off, off";
    let rendered = with_depth(1)
        .pixel(code)
        .shows(|x, _| only_if(x < 4.0, [x / 16.0, 0.0, 0.0, 0.0]));
    rendered.check("depth", |x, _| [(0.25 + x / 16.0).min(0.5)]);
    // Each promise is kept: the primitive's own depth is a half.
    with_depth(1 | 1 << 13)
        .pixel("exp mrtz v4, off, off, off")
        .render()
        .check("depth", |_, _| [0.0]);
    let greater = with_depth(1 | 2 << 13)
        .set(&[("DB_DEPTH_CONTROL", 0x46)])
        .pixel("v_mov_b32 v4, 1.0 / exp mrtz v4, off, off, off");
    greater.render().check("depth", |_, _| [1.0]);
    with_depth(0).pixel(code).shows(|_, _| NOTHING);
}

#[test]
fn stores_wait_for_the_depth_test_only_if_the_register_says_so() {
    for (control, count) in [(0, SIDE * SIDE), (1 << 12, 0)] {
        let mut scene =
            with_depth(control).pixel("v_mov_b32 v4, 1 / buffer_atomic_add v4, off, s[0:3], 0");
        let counter = BufferDescriptor::raw(scene.map_as("count", &[0]), 4);
        assert_eq!(
            scene.user(Stage::Ps, 0, &counter.0).render().words("count"),
            [count]
        );
    }
}

#[test]
fn stencil_whole_or_packed() {
    let scene = |code: &str| {
        let scene = Scene::new().set(&[
            WITH_POSITION,
            ("DB_SHADER_CONTROL", 2),
            ("DB_STENCILREFMASK", 99),
        ]);
        scene
            .pixel(&format!("v_cvt_u32_f32 v4, v2 / {code}"))
            .with(|it| it.draw.stencil = true)
    };
    let whole = scene("v_or_b32 v4, 0x700, v4 / exp mrtz off, v4, off, off");
    whole.render().check("stencil", |x, _| [x.floor()]);
    scene("v_lshlrev_b32 v4, 16, v4 / exp mrtz v4, v4, off, off compr")
        .render()
        .check("stencil", |x, _| [x.floor()]);
    whole
        .without(Features::STENCIL_EXPORT)
        .approximately(&[Cause::MissingFeature])
        .render()
        .check("stencil", |_, _| [99.0]);
}

#[test]
fn the_sample_mask() {
    let scene = Scene::new()
        .set(&[WITH_POSITION, ("DB_SHADER_CONTROL", 0x100)])
        .with(|it| it.draw.samples = 4);
    let code = "v_cvt_u32_f32 v4, v2 / exp mrtz off, off, v4, off / v_mov_b32 v8, 4.0";
    scene
        .pixel(code)
        .shows(|x, _| [(x as u32).count_ones() as f32, 0.0, 0.0, 0.0]);
}
