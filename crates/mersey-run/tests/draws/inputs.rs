//! What a pixel shader is given, and what it does across its quad and its wave.

use mersey::{Cause, Features, Form, Host, HostStage, Interpolation, Preset};
use mersey_gcn::Stage;

use crate::scene::*;

/// A triangle over the target whose second vertex is four times as far away. The first component of
/// its value is 1 there, and the second is 1 at the third vertex.
fn slanted() -> Scene {
    let mut far = vertex([16.0, 0.0], [1.0, 0.0, 7.0, 0.0]);
    far[0] = far[0].map(|it| 4.0 * it);
    Scene::new().vertices(&[
        vertex([0.0, 0.0], [0.0, 0.0, 5.0, 0.0]),
        far,
        vertex([0.0, 16.0], [0.0, 1.0, 9.0, 0.0]),
    ])
}

/// The weights of [`slanted`] without perspective and with it, and the reciprocal of w.
fn weights(x: f32, y: f32) -> ([f32; 2], [f32; 2], f32) {
    let [i, j] = [x / 16.0, y / 16.0];
    let reciprocal = 1.0 - i + i / 4.0;
    ([i, j], [i / 4.0 / reciprocal, j / reciprocal], reciprocal)
}

#[test]
fn each_mode_of_interpolation() {
    for bit in [0, 1, 2, 4, 5, 6] {
        slanted()
            .set(&[("SPI_PS_INPUT_ADDR", 1 << bit)])
            .shows(|x, y| {
                let [i, j] = if bit < 4 {
                    weights(x, y).1
                } else {
                    weights(x, y).0
                };
                [i, j, 5.0 + 2.0 * i + 4.0 * j, 0.0]
            });
    }
}

#[test]
fn one_attribute_in_three_modes() {
    let code = format!(
        "{} / {} / v_mov_b32 v9, v12 / v_interp_mov_f32 v10, p0, attr0.z",
        interpolate(8, 0, 0),
        interpolate(12, 0, 2)
    );
    let scene = slanted().set(&[("SPI_PS_INPUT_ADDR", 0x22)]).pixel(&code);
    let rendered = scene.shows(|x, y| [weights(x, y).1[0], weights(x, y).0[0], 5.0, 0.0]);
    assert_eq!(rendered.stages(), ["vert", "frag"]);
}

#[test]
fn inputs_are_flat_or_default_or_shared_or_never_written() {
    for (control, expected) in [
        (0x400, [0.0, 0.0, 5.0, 0.0]),
        (0x20, NOTHING),
        (0x120, [0.0, 0.0, 0.0, 1.0]),
        (0x220, [1.0, 1.0, 1.0, 0.0]),
        (0x320, [1.0; 4]),
        (17, NOTHING),
    ] {
        slanted()
            .set(&[("SPI_PS_INPUT_CNTL_0", control)])
            .shows(|_, _| expected);
    }
    let code = format!(
        "{} / {} / v_add_f32 v8, v8, v13",
        interpolate(8, 0, 0),
        interpolate(12, 1, 0)
    );
    Scene::new()
        .set(&[("SPI_PS_INPUT_CNTL_1", 0)])
        .pixel(&code)
        .shows(|x, y| [x + y, y, 0.0, 1.0]);
}

#[test]
fn differences_and_raw_values_at_the_corners() {
    let code = "v_interp_mov_f32 v8, p0, attr0.z / v_interp_mov_f32 v9, p10, attr0.z
        v_interp_mov_f32 v10, p20, attr0.z";
    let scene = slanted().pixel(code).without(Features::BARYCENTRICS);
    assert_eq!(
        scene.shows(|_, _| [5.0, 2.0, 4.0, 0.0]).stages(),
        ["vert", "geom", "frag"]
    );
    scene
        .clone()
        .set(&[("SPI_PS_INPUT_CNTL_0", 0x420)])
        .shows(|_, _| [5.0, 7.0, 9.0, 0.0]);

    let with_barycentrics = scene.compile(&Host::default()).unwrap();
    assert_eq!(with_barycentrics.len(), 2);
    assert_eq!(
        with_barycentrics[1].inputs[0].interpolation,
        Some(Interpolation::PerVertex)
    );
}

#[test]
fn corners_are_packed_by_component_and_give_way_where_they_do_not_fit() {
    let scene = |parameters: u32, channels: &str| {
        let reads = (0..parameters).flat_map(|at| channels.chars().map(move |channel| {
            format!("v_interp_p1_f32 v4, v0, attr{at}.{channel} / v_interp_p2_f32 v4, v1, attr{at}.{channel} / v_add_f32 v8, v4, v8")
        }));
        let exports =
            Vec::from_iter((1..parameters).map(|at| format!("exp param{at} v8, v9, v10, v11")));
        let scene = slanted()
            .code(
                Stage::Vs,
                &format!("{LOAD} / {EXPORT} / {}", exports.join(" / ")),
            )
            .pixel(&format!(
                "v_mul_f32 v0, 0.5, v0 / v_mov_b32 v8, 0 / {}",
                Vec::from_iter(reads).join(" / ")
            ));
        (0..parameters).fold(scene, |it, at| {
            it.set(&[(&format!("SPI_PS_INPUT_CNTL_{at}"), at)])
        })
    };
    let few = scene(11, "z").without(Features::BARYCENTRICS);
    let rendered = few.shows(|x, y| {
        let [i, j] = weights(x, y).1;
        [11.0 * (5.0 + i + 4.0 * j), 0.0, 0.0, 0.0]
    });
    assert_eq!(rendered.of(HostStage::Fragment).inputs.len(), 12);

    // Ten whole parameters take 31 locations.
    let many = scene(10, "xyzw");
    let [intel, amd] = [Preset::Intel, Preset::Amd].map(|it| many.compile(&it.into()).unwrap());
    assert!(
        intel[1].approximations[0]
            .message
            .contains("too few locations")
    );
    assert_eq!((amd.len(), &amd[1].approximations[..]), (2, &[][..]));
    assert!(amd[1].features.contains(Features::EXPLICIT_VERTEX));
}

#[test]
fn a_parameter_past_the_hosts_locations_moves_to_a_spare_one() {
    let scene = Scene::new()
        .code(
            Stage::Vs,
            &format!("{LOAD} / {}", EXPORT.replace("param0", "param30")),
        )
        .set(&[("SPI_PS_INPUT_CNTL_0", 30)]);
    let stages = scene.compile(&Preset::Intel.into()).unwrap();
    assert!(
        stages[1]
            .inputs
            .iter()
            .chain(&stages[0].outputs)
            .all(|it| it.location < 29)
    );
    assert_eq!(stages[0].outputs.len(), stages[1].inputs.len());
}

#[test]
fn computed_weights() {
    let swapped = format!(
        "v_mov_b32 v2, v1 / v_mul_f32 v3, 0.5, v0 / {} / v_mov_b32 v11, v0",
        interpolate(8, 0, 2)
    );
    slanted().pixel(&swapped).shows(|x, y| {
        let [i, j] = weights(x, y).1;
        [j, i / 2.0, 5.0 + 2.0 * j + 2.0 * i, i]
    });
    let scene = slanted()
        .pixel(&swapped)
        .without(Features::BARYCENTRICS | Features::GEOMETRY);
    scene.approximately(&[Cause::MissingFeature]).shows(|x, y| {
        let [i, j] = weights(x, y).1;
        [i, j, 5.0 + 2.0 * i + 4.0 * j, 0.0]
    });
}

#[test]
fn weights_that_a_branch_picks() {
    let code = format!(
        "v_cmp_lt_f32 vcc, 4.0, v4 / v_cndmask_b32 v0, v0, v2, vcc / v_cndmask_b32 v1, v1, v3, vcc
         {} / v_mov_b32 v10, 0",
        interpolate(8, 0, 0)
    );
    slanted()
        .set(&[("SPI_PS_INPUT_ADDR", 0x122)])
        .pixel(&code)
        .shows(|x, y| {
            let [i, j] = if x > 4.0 {
                weights(x, y).0
            } else {
                weights(x, y).1
            };
            [i, j, 0.0, 0.0]
        });
}

#[test]
fn weights_that_only_other_lanes_overwrite_are_still_the_weights() {
    let code = |others: &str| {
        format!(
        "v_cmp_lt_f32 vcc, 4.0, v2 / s_and_saveexec_b64 s[20:21], vcc / s_cbranch_execz rest
         v_mul_f32 v0, 0.5, v0 / v_mov_b32 v8, 3.0
         rest: / {others} / s_cbranch_execz done / v_interp_p1_f32 v8, v0, attr0.x / v_interp_p2_f32 v8, v1, attr0.x
         done: / s_mov_b64 exec, s[20:21]"
    )
    };
    let scene = |others| {
        slanted()
            .set(&[WITH_POSITION])
            .pixel(&code(others))
            .without(Features::BARYCENTRICS)
    };
    let shown = |right: f32, x, y| {
        [
            if x > 4.0 { right } else { weights(x, y).1[0] },
            0.0,
            0.0,
            0.0,
        ]
    };
    let rendered = scene("s_andn2_b64 exec, s[20:21], exec").shows(|x, y| shown(3.0, x, y));
    assert_eq!(rendered.stages(), ["vert", "frag"]);
    let rendered =
        scene("s_mov_b64 exec, s[20:21]").shows(|x, y| shown(weights(x, y).1[0] / 2.0, x, y));
    assert_eq!(rendered.stages(), ["vert", "geom", "frag"]);
}

#[test]
fn the_pull_model() {
    let scene = slanted()
        .set(&[("SPI_PS_INPUT_ADDR", 8)])
        .code(Stage::Ps, "exp mrt0 v0, v1, v2, v2 done vm");
    scene.shows(|x, y| {
        let (_, [i, j], reciprocal) = weights(x, y);
        [i * reciprocal, j * reciprocal, reciprocal, reciprocal]
    });
}

#[test]
fn position_and_face() {
    let scene = slanted()
        .set(&[("SPI_PS_INPUT_ADDR", 0xf00)])
        .code(Stage::Ps, "exp mrt0 v0, v1, v2, v3 done vm");
    scene.shows(|x, y| [x, y, 0.5, 1.0 / weights(x, y).2]);

    let code = "v_mov_b32 v8, v0 / v_cvt_f32_u32 v9, v0 / v_and_b32 v2, 0xffff, v1
        v_cvt_f32_u32 v10, v2 / v_lshrrev_b32 v2, 16, v1 / v_cvt_f32_u32 v11, v2";
    let back = Scene::new()
        .set(&[("SPI_PS_INPUT_ADDR", 0x9000)])
        .pixel(code);
    let front = back
        .clone()
        .vertices(&[at(0.0, 0.0), at(0.0, 16.0), at(16.0, 0.0)]);
    back.shows(|x, y| [-1.0, (-1f32).to_bits() as f32, x - 0.5, y - 0.5]);
    front
        .set(&[("SPI_BARYC_CNTL", 1 << 24)])
        .shows(|x, y| [0.0, 1.0, x - 0.5, y - 0.5]);
}

/// Covers all below the middle of row 2, with a viewport that is large enough to clip nothing. The
/// standard four samples lie at these heights, in eighths of a pixel: 1, 3, 5 and 7.
fn lower_half_of_row_2() -> Scene {
    let scene = Scene::new().vertices(&[at(0.0, 0.3125), at(8.0, 0.3125), at(0.0, 8.0)]);
    scene
        .set(&[("PA_SC_AA_CONFIG", 2)])
        .with(|it| (it.draw.samples, it.draw.viewports) = (4, vec![[0, 0, 64, 64]]))
}

#[test]
fn coverage_and_samples() {
    let covered = |y: f32, all, half| [0.0, 0.0, half, all][(y as usize).min(3)];
    let coverage = lower_half_of_row_2()
        .set(&[("SPI_PS_INPUT_ADDR", 0x4000)])
        .pixel("v_cvt_f32_u32 v8, v0");
    coverage.shows(|_, y| [covered(y, 15.0, 6.0), 0.0, 0.0, 0.0]);

    let number =
        lower_half_of_row_2().set(&[("SPI_PS_INPUT_ADDR", 0x2200), ("SPI_BARYC_CNTL", 2 << 16)]);
    let code = "v_bfe_u32 v1, v1, 8, 4 / v_cvt_f32_u32 v8, v1 / v_fract_f32 v9, v0";
    number
        .pixel(code)
        .shows(|_, y| [covered(y, 1.5, 1.25), covered(y, 0.5, 0.375), 0.0, 0.0]);
}

#[test]
fn the_position_is_at_the_centroid() {
    // Row 2 has its samples 2 and 3 covered, so it shows half.
    let code = "v_fract_f32 v8, v2 / v_fract_f32 v9, v3";
    for (priority, [x, y]) in [(0x3210, [0.125, 0.625]), (0x1230, [0.625, 0.875])] {
        let registers = [
            WITH_POSITION,
            ("SPI_BARYC_CNTL", 1 << 16),
            ("PA_SC_CENTROID_PRIORITY_0", priority),
        ];
        let scene = lower_half_of_row_2().set(&registers).pixel(code);
        scene.shows(|_, row| match row as u32 {
            0 | 1 => NOTHING,
            2 => [0.5 * x, 0.5 * y, 0.0, 0.0],
            _ => [0.5, 0.5, 0.0, 0.0],
        });
    }
}

#[test]
fn the_alpha_of_the_depth_export_gives_coverage() {
    // The alpha rises by a quarter every two pixels.
    let code = "v_mul_f32 v4, 0.5, v2 / v_floor_f32 v4, v4 / v_mul_f32 v4, 0x3e800000, v4 / exp mrtz off, off, off, v4 / v_mov_b32 v8, 4.0";
    let registers = [
        WITH_POSITION,
        ("DB_ALPHA_TO_MASK", 1),
        ("PA_SC_AA_CONFIG", 2),
    ];
    let scene = Scene::new()
        .set(&registers)
        .with(|it| it.draw.samples = 4)
        .pixel(code);
    let rendered = scene.shows(|x, _| [(x / 2.0).floor(), 0.0, 0.0, 0.0]);
    assert!(rendered.of(mersey::HostStage::Fragment).has_own_coverage);
}

#[test]
fn the_centroid_lies_among_the_covered_samples() {
    let code = format!(
        "{} / {} / v_cmp_lt_f32 vcc, v13, v9 / v_cndmask_b32 v4, 0, 1.0, vcc",
        interpolate(8, 0, 2),
        interpolate(12, 0, 0)
    );
    let scene = lower_half_of_row_2().set(&[("SPI_PS_INPUT_ADDR", 6)]).code(
        Stage::Ps,
        &format!("{code} / exp mrt0 v4, v5, v5, v5 done vm"),
    );
    let rendered = scene.render();
    assert!(
        rendered
            .words("color0")
            .chunks(4)
            .skip(16)
            .take(8)
            .all(|pixel| pixel[0] == 0.5f32.to_bits())
    );
}

#[test]
fn the_layer_is_read_without_shading_each_sample() {
    let scene = Scene::new()
        .set(&[
            ("PA_CL_VS_OUT_CNTL", 0x24_0000),
            ("SPI_PS_INPUT_ADDR", 0x2000),
        ])
        .code(
            Stage::Vs,
            &format!("{LOAD} / exp pos1 off, off, v3, off / {EXPORT}"),
        )
        .pixel("v_bfe_u32 v0, v0, 16, 11 / v_cvt_f32_u32 v8, v0 / v_mov_b32 v11, 1.0")
        .with(|it| (it.draw.layers, it.draw.instances) = (3, 2));
    let rendered = scene.shows(|_, y| only_if(y < 16.0, [(y / 8.0).floor(), 0.0, 0.0, 1.0]));
    assert!(
        !rendered
            .of(HostStage::Fragment)
            .features
            .contains(Features::SAMPLE_RATE_SHADING)
    );
}

#[test]
fn a_point_sprite() {
    let scene = Scene::new().vertices(&[at(4.0, 4.0)]).set(&[
        ("VGT_PRIMITIVE_TYPE", 1),
        ("PA_SU_POINT_SIZE", 32),
        ("SPI_PS_INPUT_CNTL_0", 1 << 17),
        (
            "SPI_INTERP_CONTROL_0",
            2 | 2 << 2 | 3 << 5 | 1 << 8 | 4 << 11,
        ),
    ]);
    scene.shows(|x, y| {
        only_if(
            (x - 4.0).abs().max((y - 4.0).abs()) < 2.0,
            [(x - 2.0) / 4.0, (y - 2.0) / 4.0, 1.0, 1.0],
        )
    });
}

/// The difference of `v8` to the right, in `v8`.
const SLOPE: &str = "ds_swizzle_b32 v5, v8 offset:0x80a0 / ds_swizzle_b32 v6, v8 offset:0x80f5
    v_sub_f32 v8, v6, v5";

#[test]
fn a_quad_is_swizzled_exactly_with_or_without_subgroups() {
    // Each pixel has a number with bits in both halves, and reads that of another in its quad.
    let number = |x: u32, y: u32| (x + 8 * y) * 0x0301_0203;
    for pattern in [0x00, 0x1b, 0x4e, 0xb1, 0x39, 0xfe] {
        let code = format!(
            "s_wqm_b64 exec, exec / v_cvt_u32_f32 v4, v2 / v_cvt_u32_f32 v5, v3 / v_mad_u32_u24 v4, v5, 8, v4
             v_mov_b32 v5, 0x03010203 / v_mul_lo_u32 v4, v4, v5 / ds_swizzle_b32 v4, v4 offset:{}
             v_cvt_f32_ubyte0 v8, v4 / v_cvt_f32_ubyte1 v9, v4 / v_cvt_f32_ubyte2 v10, v4 / v_cvt_f32_ubyte3 v11, v4",
            0x8000 | pattern
        );
        for without in [Features::empty(), Features::FRAGMENT_SUBGROUPS] {
            let scene = Scene::new()
                .set(&[WITH_POSITION])
                .pixel(&code)
                .without(without);
            scene.shows(|x, y| {
                let (x, y) = (x as u32, y as u32);
                let source = pattern >> (2 * (x & 1) + 4 * (y & 1)) & 3;
                number(x & !1 | source & 1, y & !1 | source >> 1)
                    .to_le_bytes()
                    .map(f32::from)
            });
        }
    }
}

#[test]
fn helpers_feed_derivatives() {
    let code = format!(
        "s_mov_b64 s[20:21], exec / s_wqm_b64 exec, exec / v_mul_f32 v8, v2, v2 / {SLOPE}
         s_mov_b64 exec, s[20:21]"
    );
    let scene = Scene::new().vertices(&[
        at(0.0, -64.0),
        at(5.0, 0.0),
        at(5.0, 64.0),
        at(0.0, -64.0),
        at(5.0, 64.0),
        at(-64.0, 0.0),
    ]);
    let rendered = scene
        .set(&[WITH_POSITION])
        .pixel(&code)
        .shows(|x, _| only_if(x < 5.0, [4.0 * (x / 2.0).floor() + 2.0, 0.0, 0.0, 0.0]));
    assert_eq!(rendered.of(HostStage::Fragment).form, Form::Lane);
}

#[test]
fn a_discarded_pixel_still_feeds_its_quad() {
    let code = format!(
        "s_mov_b64 s[20:21], exec / s_wqm_b64 exec, exec
         v_cmp_gt_f32 vcc, 0x40400000, v2 / s_andn2_b64 s[20:21], s[20:21], vcc
         s_cbranch_scc0 dead
         s_wqm_b64 exec, s[20:21] / v_mul_f32 v8, v2, v2 / {SLOPE} / s_mov_b64 exec, s[20:21]
         {COLOR} / s_endpgm
         dead: / s_mov_b64 exec, 0 / exp null off, off, off, off done vm"
    );
    let scene = Scene::new().set(&[WITH_POSITION]).code(Stage::Ps, &code);
    let rendered =
        scene.shows(|x, _| only_if(x > 3.0, [4.0 * (x / 2.0).floor() + 2.0, 0.0, 0.0, 0.0]));
    assert_eq!(rendered.of(HostStage::Fragment).form, Form::Lane);
}

#[test]
fn a_pixel_dies_without_a_branch_and_then_stores_nothing() {
    let code = "v_cmpx_gt_f32 vcc, 2.0, v3 / v_mov_b32 v4, 1 / buffer_atomic_add v4, off, s[0:3], 0
        v_mov_b32 v8, 1.0";
    let mut scene = Scene::new().set(&[WITH_POSITION]).pixel(code);
    let counter = mersey_gcn::BufferDescriptor::raw(scene.map_as("count", &[0]), 4);
    let rendered = scene
        .user(Stage::Ps, 0, &counter.0)
        .shows(|_, y| only_if(y < 2.0, [1.0, 0.0, 0.0, 0.0]));
    assert_eq!(rendered.words("count"), [2 * SIDE]);
}

/// Serves the pixels one column at a time. `pick` puts the next column's number in `s22`.
fn by_columns(form: Form, pick: &str) {
    let code = format!(
        "v_cvt_u32_f32 v4, v2 / s_mov_b64 s[20:21], exec
         turn: / {pick} / v_cmp_eq_u32 vcc, s22, v4 / s_and_saveexec_b64 s[24:25], vcc
         s_lshl_b32 s23, s22, 2 / s_buffer_load_dword s23, s[0:3], s23 / v_cvt_f32_u32 v8, s23
         s_andn2_b64 exec, s[24:25], exec / s_cbranch_execnz turn / s_mov_b64 exec, s[20:21]"
    );
    let scene = Scene::new().set(&[WITH_POSITION]).pixel(&code).buffer(
        Stage::Ps,
        0,
        &[0, 3, 6, 9, 12, 15, 18, 21],
    );
    let rendered = scene.shows(|x, _| [3.0 * x.floor(), 0.0, 0.0, 0.0]);
    assert_eq!(rendered.of(HostStage::Fragment).form, form);
}

#[test]
fn waterfall_loops() {
    by_columns(Form::Lane, "v_readfirstlane_b32 s22, v4");
    by_columns(
        Form::Subgroup,
        "v_readfirstlane_b32 s22, v4 / s_and_b32 s22, s22, 7",
    );
    by_columns(
        Form::Lane,
        "s_ff1_i32_b64 s22, exec / v_readlane_b32 s22, v4, s22",
    );
}

#[test]
fn a_reduction_that_wakes_idle_lanes() {
    let steps = [1, 2, 4, 8, 16].map(|bit| {
        format!(
            "ds_swizzle_b32 v6, v5 offset:{} / v_max_i32 v5, v5, v6",
            bit << 10 | 31
        )
    });
    for (form, last) in [
        (Form::Lane, "s_nop 0"),
        (Form::Subgroup, "s_and_b32 s22, s22, 7"),
    ] {
        by_columns(
            form,
            &format!(
        "s_or_saveexec_b64 s[26:27], -1 / v_bfrev_b32 v5, 1 / v_cndmask_b32 v5, v5, v4, s[26:27]
         {}
         s_mov_b64 exec, s[26:27] / v_readlane_b32 s22, v5, 31 / v_readlane_b32 s23, v5, 63
         s_max_i32 s22, s22, s23 / {last}",
        steps.join(" / ")
    ),
        );
    }
}

#[test]
fn reading_a_lane_that_may_not_exist_is_approximate() {
    let scene = Scene::new()
        .set(&[WITH_POSITION])
        .pixel("v_readlane_b32 s20, v2, 40 / v_mov_b32 v8, s20");
    assert_eq!(
        scene.compile(&Host::default()).unwrap()[1].approximations[0].cause,
        Cause::CrossLane
    );
}

/// A triangle whose corners are far apart in depth, and all have the same four values.
fn uniform(values: [f32; 4], far: [f32; 3]) -> Scene {
    let places = [[-3.1, -2.3], [41.7, 0.9], [-1.3, 37.9]];
    let corners: [_; 3] = std::array::from_fn(|at| {
        let [place, values] = vertex(places[at], values);
        [place.map(|it| far[at] * it), values]
    });
    Scene::new().vertices(&corners)
}

#[test]
fn equal_corners_give_their_value_wherever_its_last_bit_is_seen() {
    let code = format!("{} / v_cvt_u32_f32 v8, v8 / v_cvt_f32_u32 v8, v8 / v_floor_f32 v9, v9
        v_cmp_eq_f32 vcc, 0x3e99999a, v10 / v_cndmask_b32 v10, 0, 1.0, vcc / v_and_b32 v11, 0xff, v11 / v_cvt_f32_u32 v11, v11", interpolate(8, 0, 0));
    for far in [
        [1.0, 3.7, 11.3],
        [977.0, 0.013, 5.1],
        [0.31, 4099.0, 4001.0],
    ] {
        for index in [3.0, 7.0, 1021.0] {
            let scene = uniform([index, index, 0.3, f32::from_bits(0x4123_4567)], far).pixel(&code);
            let rendered = scene
                .without(Features::BARYCENTRICS)
                .shows(|_, _| [index, index, 1.0, 103.0]);
            assert_eq!(rendered.stages(), ["vert", "frag"]);
        }
    }
}

#[test]
fn a_value_that_is_only_exported_has_no_flat_copy() {
    let rendered = uniform([1.0; 4], [1.0; 3]).render();
    assert_eq!(rendered.of(HostStage::Fragment).inputs.len(), 1);
}

#[test]
fn a_read_of_a_lane_that_the_subgroup_lacks_gives_one_that_it_has() {
    let code = "s_or_saveexec_b64 s[20:21], -1 / v_interp_mov_f32 v4, p0, attr0.w / ds_swizzle_b32 v5, v4 offset:0x401f
        v_readlane_b32 s22, v5, 63 / s_mov_b64 exec, s[20:21] / v_mov_b32 v8, s22";
    Scene::new()
        .pixel(code)
        .approximately(&[mersey::Cause::CrossLane])
        .shows(|_, _| [1.0, 0.0, 0.0, 0.0]);
}
