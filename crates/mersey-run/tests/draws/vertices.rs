//! What a vertex shader is given, and what it exports.

use mersey::{Cause, Features, Form, HostStage, InputRate};
use mersey_gcn::{BufferDescriptor, DataFormat, NumberFormat, Stage};

use crate::scene::*;

/// One point for each vertex and instance: the vertex picks its column, and the instance its row.
/// `code` puts its value in `v[8:11]`, and may first call `fetch` through `s[4:5]`.
fn grid(code: &str, fetch: &str) -> Scene {
    let code = format!(
        "v_cvt_f32_u32 v4, v0 / v_cvt_f32_u32 v5, v3 / v_mov_b32 v7, 0xbf600000
         v_madmk_f32 v4, v4, 0x3e800000, v7 / v_madmk_f32 v5, v5, 0x3e800000, v7 / v_mov_b32 v7, 1.0
         {code} / {EXPORT}"
    );
    let mut scene = Scene::new()
        .set(&[("VGT_PRIMITIVE_TYPE", 1)])
        .code(Stage::Vs, &code);
    (scene.draw.vertices, scene.draw.instances) = (SIDE, SIDE);
    let fetch = scene.map_code(&format!("{fetch} / s_setpc_b64 s[4:5]"));
    let numbers = scene.map(&Vec::from_iter((0..64).map(|it| (it as f32).to_bits())));
    let numbers = BufferDescriptor::typed(numbers, 4, 64, DataFormat::F32, NumberFormat::Float);
    scene
        .user(Stage::Vs, 0, &numbers.0)
        .user(Stage::Vs, 4, &[fetch as u32, 0, 10, 20])
}

const CALL: &str = "s_swappc_b64 s[4:5], s[4:5]";

#[test]
fn indices_and_step_rates() {
    let code = "v_cvt_f32_u32 v8, v0 / v_cvt_f32_u32 v9, v1 / v_cvt_f32_u32 v10, v2
        v_cvt_f32_u32 v11, v3";
    let scene = grid(code, "").set(&[
        ("VGT_INSTANCE_STEP_RATE_0", 2),
        ("VGT_INSTANCE_STEP_RATE_1", 3),
        ("SPI_SHADER_PGM_RSRC1_VS", 0x32c_00cf),
    ]);
    let expected = |x: f32, y: f32| [x, y / 2.0, y / 3.0, y].map(f32::floor);
    scene.shows(expected);

    let mut indexed = scene.set(&[("VGT_INDX_OFFSET", 1)]);
    indexed.map_as("indices", &[6 << 16 | 2]);
    (indexed.draw.indices, indexed.draw.vertices) = (Some("indices".into()), 2);
    indexed.shows(|x, y| only_if(x == 3.5 || x == 7.5, expected(x, y)));
}

#[test]
fn attributes_with_a_base_vertex_and_instance() {
    let fetch = "v_add_i32 v0, vcc, s6, v0 / v_add_i32 v3, vcc, s7, v3
        buffer_load_format_x v8, v0, s[0:3], 0 idxen
        tbuffer_load_format_x v9, v3, s[0:3], 0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT] \
        idxen
        buffer_load_format_x v10, v1, s[0:3], 0 idxen";
    let scene = grid(&format!("{CALL} / v_cvt_f32_u32 v11, s6"), fetch)
        .set(&[("VGT_INSTANCE_STEP_RATE_0", 4)]);
    let expected = |x: f32, y: f32| [x + 10.0, y + 20.0, y / 4.0, 10.0].map(f32::floor);

    let rendered = scene.shows(expected);
    let vertex = rendered.of(HostStage::Vertex);
    assert_eq!(
        (vertex.base_vertex, vertex.base_instance),
        (Some(6), Some(7))
    );
    assert_eq!(
        Vec::from_iter(vertex.vertex_inputs.iter().map(|it| it.rate)),
        [InputRate::Vertex, InputRate::Instance]
    );

    scene
        .clone()
        .without(Features::DRAW_PARAMETERS)
        .shows(expected);
    let fetched = scene
        .with(|it| it.options.fetch_in_shader = true)
        .shows(expected);
    assert_eq!(fetched.of(HostStage::Vertex).vertex_inputs, []);
}

#[test]
fn a_waterfall_loop_needs_no_subgroups() {
    let code =
        "s_mov_b64 s[20:21], exec / turn: / v_readfirstlane_b32 s22, v0 / v_cmp_eq_u32 vcc, s22, v0
        s_and_saveexec_b64 s[24:25], vcc / s_mul_i32 s23, s22, s22 / v_cvt_f32_u32 v8, s23
        s_andn2_b64 exec, s[24:25], exec / s_cbranch_execnz turn / s_mov_b64 exec, s[20:21]";
    let rendered = grid(code, "").shows(|x, _| [x.floor().powi(2), 0.0, 0.0, 0.0]);
    assert_eq!(rendered.of(HostStage::Vertex).form, Form::Lane);
}

/// The usual vertex shader, with more exports before its own.
fn exporting(control: u32, code: &str) -> Scene {
    Scene::new()
        .set(&[("PA_CL_VS_OUT_CNTL", control)])
        .code(Stage::Vs, &format!("{LOAD} / {code} / {EXPORT}"))
}

#[test]
fn the_size_of_a_point() {
    let scene = exporting(0x21_0000, "v_mov_b32 v1, 4.0 / exp pos1 v1, off, off, off")
        .vertices(&[at(3.0, 5.0)]);
    scene
        .set(&[("VGT_PRIMITIVE_TYPE", 1)])
        .shows(|x, y| only_if((x - 3.0).abs().max((y - 5.0).abs()) < 2.0, place(3.0, 5.0)));
}

#[test]
fn the_viewport() {
    let scene = exporting(0x28_0000, "v_mov_b32 v1, 1 / exp pos1 off, off, off, v1")
        .with(|it| it.draw.viewports = vec![[0, 0, 4, 8], [4, 0, 4, 8]]);
    scene.shows(|x, y| only_if(x > 4.0, place(2.0 * (x - 4.0), y)));
    let dropped = scene
        .without(Features::VERTEX_LAYER)
        .approximately(&[Cause::MissingFeature]);
    dropped.shows(|x, y| only_if(x < 4.0, place(2.0 * x, y)));
}

#[test]
fn distances_follow_only_the_vectors_that_are_enabled() {
    let distances = "v_add_f32 v1, -2.0, v8 / v_sub_f32 v2, 4.0, v9 / v_mov_b32 v3, -1.0";
    let clipped = |x, y| only_if(x > 2.0 && y < 4.0, place(x, y));
    exporting(0x40_0005, &format!("{distances} / exp pos1 v1, v3, v2, v3")).shows(clipped);
    exporting(
        0xa0_0090,
        &format!("{distances} / exp pos1 v3, v3, v3, v3 / exp pos2 v1, v3, v3, v2"),
    )
    .shows(clipped);
    // The second vector is enabled and never exported.
    exporting(0xc0_0015, &format!("{distances} / exp pos1 v1, v3, v2, v3")).shows(clipped);
    // Culling takes whole primitives only.
    exporting(0x40_0100, &format!("{distances} / exp pos1 v1, v3, v3, v3")).shows(place);
    exporting(0x40_0200, &format!("{distances} / exp pos1 v1, v3, v3, v3")).shows(|_, _| NOTHING);
}

#[test]
fn a_flag_kills_a_vertex() {
    let killing = |vertices: u32, kills_by_any: u32| {
        let flag = format!("v_bfe_u32 v1, {vertices}, v0, 1 / exp pos1 off, off, v1, off");
        exporting(0x30_0000, &flag).set(&[("PA_CL_CLIP_CNTL", 1 << 19 | kills_by_any << 21)])
    };
    for (vertices, kills_by_any, is_drawn) in [
        (0, 0, true),
        (3, 0, true),
        (7, 0, false),
        (0, 1, true),
        (1, 1, false),
        (4, 1, false),
    ] {
        killing(vertices, kills_by_any).shows(|x, y| only_if(is_drawn, place(x, y)));
    }
}

#[test]
fn user_clip_planes() {
    let planes = [
        ("PA_CL_UCP_1_X", 1.0),
        ("PA_CL_UCP_1_W", 0.5),
        ("PA_CL_UCP_4_Y", -1.0),
        ("PA_CL_UCP_2_W", -1.0),
    ];
    let scene = Scene::new()
        .set(&planes.map(|(name, value)| (name, f32::to_bits(value))))
        .set(&[("PA_CL_CLIP_CNTL", 0x8_0012)]);
    scene.shows(|x, y| only_if(x > 2.0 && y < 4.0, place(x, y)));
}

#[test]
fn depth_from_minus_one() {
    let scene = Scene::new()
        .set(&[("PA_CL_CLIP_CNTL", 0), ("SPI_PS_INPUT_ADDR", 0x400)])
        .pixel("v_mov_b32 v8, v0");
    let [by_shader, by_pipeline] = [false, true].map(|is_set| {
        scene
            .clone()
            .with(|it| it.options.depth_clip_control = is_set)
    });
    by_shader.shows(|_, _| [0.75, 0.0, 0.0, 0.0]);
    by_pipeline.shows(|_, _| [0.75, 0.0, 0.0, 0.0]);
    // The range is then in no key.
    let modules = |scene: Scene| {
        let profile = mersey::Profile::new(DEVICE.host().clone(), scene.options.clone());
        mersey_run::compile(&profile, &scene.job())
            .unwrap()
            .remove(0)
            .spirv
    };
    let from_zero = by_pipeline.clone().set(&[("PA_CL_CLIP_CNTL", 1 << 19)]);
    assert!(modules(from_zero) == modules(by_pipeline));
}

#[test]
fn without_clipping_it_draws_beyond_the_viewport() {
    let viewport = [
        "PA_CL_VPORT_XSCALE",
        "PA_CL_VPORT_XOFFSET",
        "PA_CL_VPORT_YSCALE",
        "PA_CL_VPORT_YOFFSET",
    ]
    .map(|name| (name, 2f32.to_bits()));
    let scene = Scene::new()
        .set(&viewport)
        .set(&[("PA_CL_CLIP_CNTL", 0x9_0000), ("PA_CL_VTE_CNTL", 0x43f)]);
    let scene = scene.vertices(&[at(0.0, 0.0), at(64.0, 0.0), at(0.0, 64.0)]);
    let rendered = scene.shows(|x, y| place(2.0 * x, 2.0 * y));
    assert!(rendered.of(HostStage::Vertex).window_size.is_some());
}

#[test]
fn stream_out() {
    // The SGPRs are the state, the index of the wave's first vertex, and the offset in buffer 1.
    let code = format!(
        "{LOAD} / s_bfe_u32 s20, s16, 0x70010 / v_mbcnt_lo_u32_b32 v1, -1, 0
         v_mbcnt_hi_u32_b32 v1, -1, v1
         v_cmp_gt_u32 vcc, s20, v1 / s_and_saveexec_b64 s[22:23], vcc
         v_add_i32 v1, vcc, s17, v1 / v_mul_u32_u24 v1, 16, v1 / s_lshl_b32 s21, s18, 2
         buffer_store_dwordx2 v[8:9], v1, s[4:7], s21 offen
         buffer_store_dword v0, v1, s[4:7], s21 offen offset:12
         s_mov_b64 exec, s[22:23] / {EXPORT}"
    );
    let mut scene = Scene::new().program(Stage::Vs, 0x1200, &code).set(&[
        ("VGT_STRMOUT_VTX_STRIDE_1", 4),
        ("VGT_STRMOUT_BUFFER_OFFSET_1", 1),
        ("VGT_STRMOUT_BUFFER_SIZE_1", 14),
    ]);
    let buffer = BufferDescriptor::raw(scene.map_as("stream", &[7; 14]), 56);
    let scene = scene.user(Stage::Vs, 4, &buffer.0);
    let far = 16f32.to_bits();
    assert_eq!(
        scene.shows(place).words("stream"),
        [7, 0, 0, 7, 0, far, 0, 7, 1, 0, far, 7, 2, 7]
    );
    let dropped = scene
        .without(Features::TRANSFORM_FEEDBACK)
        .approximately(&[Cause::MissingFeature]);
    assert_eq!(dropped.shows(place).words("stream"), [7; 14]);
}

#[test]
fn the_number_of_the_primitive_reaches_the_pixel_shader() {
    let off = at(-9.0, -9.0);
    let numbered = |code: &str| {
        exporting(0, code)
            .set(&[("VGT_PRIMITIVEID_EN", 1), ("SPI_PS_INPUT_CNTL_1", 0x401)])
            .vertices(&[off, off, off, at(0.0, 0.0), at(16.0, 0.0), at(0.0, 16.0)])
            .pixel(
                "v_interp_mov_f32 v8, p0, attr1.y / v_cvt_f32_u32 v8, v8
                v_interp_mov_f32 v9, p0, attr1.x",
            )
    };
    numbered("exp param1 v7, v2, off, off").shows(|_, _| [1.0, 1.0, 0.0, 0.0]);
    let computed = numbered("v_add_i32 v2, vcc, 5, v2 / exp param1 v7, v2, off, off");
    computed
        .approximately(&[Cause::UnsupportedState])
        .shows(|_, _| [5.0, 1.0, 0.0, 0.0]);
}

#[test]
fn an_attribute_past_its_record_is_zero_wherever_it_is_fetched() {
    let fetch = "buffer_load_format_x v8, v0, s[0:3], 0 idxen / buffer_load_format_x v9, v0, s[0:3], 0 idxen offset:4";
    for in_shader in [false, true] {
        grid(CALL, fetch)
            .with(|it| it.options.fetch_in_shader = in_shader)
            .shows(|x, _| [x.floor(), 0.0, 0.0, 0.0]);
    }
}
