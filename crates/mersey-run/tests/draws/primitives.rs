//! The PS5's primitive shaders. One that moves its vertices about in its group must draw what one that passes
//! them through does, for which the host assembles the primitives.

use mersey::{Features, HostStage};
use mersey_gcn::Stage;

use crate::scene::*;

const NGG: u32 = 0x2010;
const PASS_THROUGH: u32 = 1 << 25;
const WAVE32: u32 = 1 << 22;

/// Loads a vertex to `v[12:19]`. Each instance lies further right.
const FETCH: &str = "buffer_load_dwordx4 v[12:15], v5, s[8:11], 0 idxen / buffer_load_dwordx4 v[16:19], v5, s[8:11], 0 idxen offset:16
    v_cvt_f32_u32 v9, v8 / v_mac_f32 v12, 0x3e99999a, v9";
const EXPORTS: &str = "exp pos0 v12, v13, v14, v15 done / exp param0 v16, v17, v18, v19";
const ALLOCATE: &str = "s_bfe_u32 s30, s2, 0x9000c / s_bfe_u32 s31, s2, 0x90016 / s_lshl_b32 m0, s31, 12 / s_or_b32 m0, m0, s30 / s_sendmsg 9";
const LANE: &str =
    "s_mov_b64 exec, -1 / v_mbcnt_lo_u32_b32 v20, -1, 0 / v_mbcnt_hi_u32_b32 v20, -1, v20";

/// Turns on the lanes whose threads are below a count.
fn below(count: &str) -> String {
    format!("s_mov_b64 exec, -1 / v_cmpx_gt_u32 {count}, v20")
}

fn passing() -> String {
    let lanes = |count| format!("s_sub_u32 s32, 0, {count} / s_lshr_b64 exec, -1, s32");
    format!(
        "{ALLOCATE} / s_bfe_u32 s33, s3, 0x80008 / {} / exp prim v0, off, off, off done / s_bfe_u32 s33, s3, 0x80000 / {} / {FETCH}",
        lanes("s33"),
        lanes("s33")
    )
}

/// Exports the vertices in reverse, through LDS. `dropping` may set the top bit of the primitive in `v0`.
fn reversing(lanes: u32, dropping: &str) -> String {
    let (vertices, primitives) = (below("s30"), below("s31"));
    let lane = if lanes == 32 {
        LANE.rsplit_once(" / ").unwrap().0
    } else {
        LANE
    };
    format!(
        "{ALLOCATE} / {lane} / s_bfe_u32 s32, s3, 0x40018 / v_mad_u32_u24 v20, s32, {lanes}, v20 / s_sub_u32 s33, s30, 1
         {vertices} / {FETCH} / v_lshlrev_b32 v21, 5, v20 / ds_write_b128 v21, v[12:15] / ds_write_b128 v21, v[16:19] offset:16
         s_waitcnt 0 / s_barrier
         {primitives} / v_lshrrev_b32 v22, 16, v0 / v_and_b32 v0, 0xffff, v0 / v_and_b32 v1, 0xffff, v1
         v_sub_nc_u32 v0, s33, v0 / v_sub_nc_u32 v22, s33, v22 / v_sub_nc_u32 v1, s33, v1
         v_lshl_or_b32 v0, v22, 10, v0 / v_lshl_or_b32 v0, v1, 20, v0 / {dropping} / exp prim v0, off, off, off done
         {vertices} / v_sub_nc_u32 v21, s33, v20 / v_lshlrev_b32 v21, 5, v21
         ds_read_b128 v[12:15], v21 / ds_read_b128 v[16:19], v21 offset:16"
    )
}

/// It shows the value, but for its last two components: the side that is seen, and the flat value's first.
fn scene(stages: u32, code: &str) -> Scene {
    // All lie within the target, since lavapipe misplaces a mesh's lines when it clips them.
    let vertices = Vec::from_iter((0..50u8).map(|it| {
        let [x, y] = [it * 5 % 17, it * 3 % 13].map(|it| f32::from(it) * 0.47 + 0.21);
        vertex([x, y], [it.into(), x, 0.0, 0.0])
    }));
    Scene::ps5()
        .set(&[
            ("VGT_SHADER_STAGES_EN", stages),
            ("VGT_ESGS_RING_ITEMSIZE", 1),
            ("VGT_GS_OUT_PRIM_TYPE", 2),
        ])
        .set(&[
            ("VGT_GS_ONCHIP_CNTL", 5 << 11 | 20),
            ("SPI_PS_INPUT_ADDR", 0x1002),
            ("SPI_PS_INPUT_CNTL_1", 1 << 10),
        ])
        .vertices(&vertices)
        .program(Stage::Gs, 8 << 19, &format!("{code} / {EXPORTS}"))
        .pixel(&format!(
            "{} / v_mov_b32 v10, v2 / v_interp_mov_f32 v11, p0, attr1.x",
            interpolate(8, 0, 0)
        ))
}

fn plain() -> Scene {
    scene(NGG | PASS_THROUGH, &passing())
}

fn grouped() -> Scene {
    scene(NGG, &reversing(64, ""))
}

fn indexed(scene: Scene, indices: &[u16]) -> Scene {
    let words = Vec::from_iter(
        indices
            .chunks(2)
            .map(|it| it.iter().rfold(0, |all, &it| all << 16 | u32::from(it))),
    );
    scene.with(|it| {
        it.map_as("indices", &words);
        (it.draw.indices, it.draw.vertices) = (Some("indices".into()), indices.len() as u32);
    })
}

#[track_caller]
fn draws_the_same(scene: &Scene, original: &Scene) {
    let expected = original.render();
    assert_eq!(expected.stages(), ["vert", "frag"]);
    let pixels = expected.words("color0");
    assert!(pixels.iter().any(|&it| it != 0));
    let rendered = scene.shows(|x, y| {
        let first = 4 * (y as usize * SIDE as usize + x as usize);
        std::array::from_fn(|at| f32::from_bits(pixels[first + at]))
    });
    let first = if DEVICE.host().has(Features::MESH) {
        HostStage::Mesh
    } else {
        HostStage::Compute
    };
    assert_eq!(rendered.reflections[0].stage, first);
}

#[test]
fn a_group_is_given_each_kind_of_primitive() {
    // Points, lines and their strips, triangles with their fans and strips, and those four with adjacency.
    for (topology, corners) in [
        (1, 1),
        (2, 2),
        (3, 2),
        (4, 3),
        (5, 3),
        (6, 3),
        (10, 2),
        (11, 2),
        (12, 3),
        (13, 3),
    ] {
        let state = [
            ("VGT_PRIMITIVE_TYPE", topology),
            ("VGT_GS_OUT_PRIM_TYPE", corners - 1),
        ];
        draws_the_same(&grouped().set(&state), &plain().set(&state));
    }
}

#[test]
fn a_group_may_have_several_waves() {
    let state = [
        ("VGT_PRIMITIVE_TYPE", 6),
        ("VGT_GS_ONCHIP_CNTL", 64 << 11 | 126),
        ("GE_MAX_OUTPUT_PER_SUBGROUP", 128),
    ];
    draws_the_same(&grouped().set(&state), &plain().set(&state));
    let narrow = reversing(32, "").replace("s_mov_b64 exec,", "s_mov_b32 exec_lo,");
    draws_the_same(
        &scene(NGG | WAVE32, &narrow).set(&state),
        &plain().set(&state),
    );
}

#[test]
fn instances_and_indices_start_where_the_draw_says() {
    let change = |scene: Scene| {
        let indices = Vec::from_iter((0..21).map(|it| it * 7 % 40));
        indexed(scene, &indices)
            .set(&[("GE_INDX_OFFSET", 4)])
            .with(|it| it.draw.instances = 3)
    };
    draws_the_same(&change(grouped()), &change(plain()));
}

#[test]
fn the_groups_that_an_indirect_draw_leaves_over_do_nothing() {
    for (topology, instances) in [(4, 1), (4, 2), (6, 3)] {
        let change = |scene: Scene| {
            scene
                .set(&[("VGT_PRIMITIVE_TYPE", topology)])
                .with(|it| (it.draw.vertices, it.draw.instances) = (19, instances))
        };
        let indirect = change(grouped()).with(|it| it.most = Some([200, 5]));
        draws_the_same(&indirect, &change(plain()));
    }
}

#[test]
fn small_instances_share_a_group_unless_the_guest_parts_them() {
    // A group has room for five triangles. The second of each instance is dropped, by its number.
    let odd = scene(NGG, &reversing(64, "v_lshl_or_b32 v0, v2, 31, v0"))
        .set(&[("VGT_PRIMITIVEID_EN", 1)]);
    let five = |scene: Scene, vertices| {
        scene
            .set(&[("GE_INDX_OFFSET", 2)])
            .with(|it| (it.draw.vertices, it.draw.instances) = (vertices, 5))
    };
    for (vertices, control, count) in [(3, 0, 1), (6, 0, 3), (6, 1 << 18, 5)] {
        let scene = five(odd.clone(), vertices).set(&[("GE_CNTL", control)]);
        draws_the_same(&scene, &five(plain(), 3));
        let groups = scene.compile(DEVICE.host()).unwrap()[0].groups.unwrap();
        assert_eq!(groups.count(vertices, 5), count);
    }
}

#[test]
fn an_index_restarts_a_strip() {
    const CUT: u16 = 0xffff;
    let strips = [
        &[0, 1, 2, 3, 4, 5, 6, 7, 8][..],
        &[],
        &[9, 10],
        &[11, 12, 13, 14],
        &[20, 21, 22, 23, 24, 25, 26],
    ];
    let triangles = strips.iter().flat_map(|strip| {
        strip
            .windows(3)
            .enumerate()
            .flat_map(|(at, it)| [it[0], it[1 + at % 2], it[2 - at % 2]])
    });
    let restarting = [
        ("VGT_PRIMITIVE_TYPE", 6),
        ("GE_MULTI_PRIM_IB_RESET_EN", 1),
        ("VGT_MULTI_PRIM_IB_RESET_INDX", u32::MAX),
    ];
    draws_the_same(
        &indexed(grouped(), &strips.join(&CUT)).set(&restarting),
        &indexed(plain(), &Vec::from_iter(triangles)),
    );
}

#[test]
fn a_primitive_may_be_dropped() {
    let odd = scene(NGG, &reversing(64, "v_lshl_or_b32 v0, v2, 31, v0"))
        .set(&[("VGT_PRIMITIVEID_EN", 1)]);
    draws_the_same(
        &odd,
        &indexed(
            plain(),
            &Vec::from_iter((0..48).filter(|it| it / 3 % 2 == 0)),
        ),
    );
}

#[test]
fn a_program_may_have_two_halves() {
    let split = scene(NGG, "s_setpc_b64 s[6:7]").with(|it| {
        let back = it.map_code(&format!("{} / {EXPORTS} / s_endpgm", reversing(64, "")));
        *it = it
            .clone()
            .set(&[("SPI_SHADER_PGM_LO_GS", (back >> 8) as u32)]);
    });
    draws_the_same(&split, &plain());
}

#[test]
fn both_halves_of_a_parameter_are_interpolated() {
    // Each is 1 more than its coordinate: 1 or 17.
    let corners = [
        ([0.0, 0.0], 0x3c00_3c00),
        ([16.0, 0.0], 0x3c00_4c40),
        ([0.0, 16.0], 0x4c40_3c00),
    ];
    let code = "v_mov_b32 v4, 0x3c00 / v_interp_p1lv_f16 v4, v0, attr0.x, v4 / v_interp_p2_f16 v4, v1, attr0.x, v4
        v_interp_p1ll_f16 v5, v0, attr0.x high / v_interp_p2_f16 v5, v1, attr0.x, v5 high
        v_cvt_f32_f16 v8, v4 / v_cvt_f32_f16 v9, v5 / v_mov_b32 v10, 0 / v_mov_b32 v11, 0";
    plain()
        .vertices(&corners.map(|(place, halves)| vertex(place, [f32::from_bits(halves); 4])))
        .pixel(code)
        .shows(|x, y| [x + 1.0, y + 1.0, 0.0, 0.0]);
}

#[test]
fn the_stages_that_stand_for_a_program_can_be_named_and_listed() {
    let scene = grouped()
        .set(&[
            ("VGT_SHADER_STAGES_EN", NGG | 4),
            ("VGT_PRIMITIVE_TYPE", 9),
            ("VGT_TF_PARAM", 0x41),
        ])
        .code(Stage::Hs, "s_nop 0");
    let named = scene.with(|it| (it.options.debug_names, it.options.debug_info) = (true, true));
    let stages = named
        .compile(DEVICE.host())
        .unwrap()
        .into_iter()
        .map(|it| it.stage.short_name());
    assert_eq!(
        Vec::from_iter(stages),
        ["comp", "vert", "tesc", "tese", "geom", "frag"]
    );
}
