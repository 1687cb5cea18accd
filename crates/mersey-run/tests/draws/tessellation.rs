//! Tessellation, on chip and off. The strides come from a constant buffer, as they do in games.

use mersey::{Form, HostStage, Outcome};
use mersey_gcn::Stage;

use crate::geometry::Rings;
use crate::scene::*;

/// Loads the bytes of an input point and of an output point to `s24` and `s25`, where the output
/// points start to `s26`, and where the patch's data start to `s27`. No stride is a multiple of 16.
const STRIDES: &str = "s_buffer_load_dwordx4 s[24:27], s[8:11], 0";
const LAYOUT: [u32; 4] = [36, 40, 1000, 2000];

/// Stores `v[4:11]` at the address in `v12`, or loads them. LDS takes wide accesses only if
/// aligned.
fn point(op: &str) -> String {
    let line = |at: u32| match op {
        "write" => format!("ds_write_b32 v12, v{} offset:{}\n", 4 + at, 4 * at),
        "read" => format!("ds_read_b32 v{}, v12 offset:{}\n", 4 + at, 4 * at),
        _ => format!(
            "buffer_{op}_dword v{}, v12, s[12:15], s30 offen offset:{}\n",
            4 + at,
            4 * at
        ),
    };
    (0..8).map(line).collect()
}

/// Loads the input point with the number in a VGPR.
fn input(number: &str) -> String {
    format!("v_mul_u32_u24 v12, s24, {number} / {}", point("read"))
}

/// Writes or reads the output point with that number.
fn output(op: &str, number: &str) -> String {
    format!(
        "v_mul_u32_u24 v12, s25, {number} / v_add_i32 v12, vcc, s26, v12 / {}",
        point(op)
    )
}

/// Thread 0 stores these factors at an SGPR's offset, behind a control word if that is given.
fn factors(offset: &str, control_word: bool, factors: &[f32]) -> String {
    let words = control_word
        .then_some(1 << 31)
        .into_iter()
        .chain(factors.iter().map(|it| it.to_bits()));
    let stores = words.zip(0..).map(|(word, at)| {
        format!(
            "v_mov_b32 v3, {word} / buffer_store_dword v3, off, s[4:7], {offset} offset:{}\n",
            4 * at
        )
    });
    format!("v_cmpx_eq_u32 vcc, 0, v2 / {}", String::from_iter(stores))
}

/// Mixes the first three points by the domain's coordinates. `load` gets point number `v2`.
fn mix(load: &str) -> String {
    let step = |weight: &str, number: u32| {
        let sums = String::from_iter(
            (0..8).map(|at| format!("v_mac_f32 v{}, {weight}, v{}\n", 20 + at, 4 + at)),
        );
        format!("v_mov_b32 v2, {number} / {load} / {sums}")
    };
    let back = String::from_iter((0..8).map(|at| format!("v_mov_b32 v{}, v{}\n", 4 + at, 20 + at)));
    format!(
        "{STRIDES} / v_sub_f32 v14, 1.0, v0 / v_sub_f32 v14, v14, v1 / {} / {} / {} / {back}",
        step("v14", 0),
        step("v0", 1),
        step("v1", 2)
    )
}

/// Patches of three points. The hull shader has its thread's number in `v2`.
fn patches(threads: u32, parameters: u32, hull: &str, domain: &str) -> Scene {
    let scene = Scene::new()
        .set(&[
            ("VGT_SHADER_STAGES_EN", 0x45),
            ("VGT_PRIMITIVE_TYPE", 9),
            ("VGT_LS_HS_CONFIG", threads << 14 | 3 << 8 | 8),
            ("VGT_TF_PARAM", parameters),
        ])
        .code(
            Stage::Ls,
            &format!(
                "{STRIDES} / {LOAD} / v_mul_u32_u24 v12, s24, v1 / {}",
                point("write")
            ),
        )
        .code(
            Stage::Hs,
            &format!("{STRIDES} / v_bfe_u32 v2, v1, 8, 5 / {hull}"),
        )
        .code(Stage::Vs, &format!("{domain} / {EXPORT}"));
    [Stage::Ls, Stage::Hs, Stage::Vs, Stage::Es]
        .into_iter()
        .fold(scene, |scene, stage| scene.buffer(stage, 8, &LAYOUT))
}

const TRIANGLES: u32 = 0x41;

/// Each thread copies its point, and the factors are these.
fn plain(parameters: u32, all: &[f32], domain: &str) -> Scene {
    let hull = format!(
        "{} / {} / {}",
        input("v2"),
        output("write", "v2"),
        factors("s16", false, all)
    );
    patches(
        3,
        parameters,
        &hull,
        &format!("{} / {domain}", mix(&output("read", "v2"))),
    )
}

#[test]
fn triangles_on_chip() {
    let rendered = plain(TRIANGLES, &[3.0, 2.0, 5.0, 4.0], "").shows(place);
    assert_eq!(rendered.simulated.len(), 1, "an a6xx runs it too");
    assert_eq!(rendered.stages(), ["vert", "tesc", "tese", "frag"]);
    plain(TRIANGLES, &[3.0, 0.0, 5.0, 4.0], "").shows(|_, _| NOTHING);
}

#[test]
fn triangles_off_chip_with_a_control_word() {
    let hull = format!(
        "{STRIDES} / v_bfe_u32 v2, v1, 8, 5 / s_mov_b32 s30, s16 / {} / {} / {}",
        input("v2"),
        output("store", "v2"),
        factors("s17", true, &[2.0; 4])
    );
    let domain = format!(
        "s_mov_b32 s30, s17 / {} / {EXPORT}",
        mix(&output("load", "v2"))
    );
    patches(3, TRIANGLES, "", "")
        .program(Stage::Hs, 0x80, &hull)
        .program(Stage::Vs, 0x80, &domain)
        .shows(place);
}

#[test]
fn both_windings() {
    let facing = |topology: u32| {
        plain(topology << 5 | 1, &[1.0; 4], "")
            .set(&[("SPI_PS_INPUT_ADDR", 0x1000)])
            .pixel("v_mov_b32 v8, v0")
    };
    // The domain lies on the target as Vulkan draws it, so clockwise there is clockwise here.
    facing(2).shows(|_, _| [-1.0, 0.0, 0.0, 0.0]);
    facing(3).shows(|_, _| [1.0, 0.0, 0.0, 0.0]);
}

/// A square domain from the centre of the first pixel to that of pixel 6.
fn square(parameters: u32, all: &[f32]) -> Scene {
    plain(parameters, all, "v_mov_b32 v8, 1.0 / v_mov_b32 v9, 0").vertices(&[
        at(0.5, 0.5),
        at(6.5, 0.5),
        at(0.5, 6.5),
    ])
}

const LIT: [f32; 4] = [1.0, 0.0, 0.0, 1.0];

#[test]
fn each_spacing_of_a_quad() {
    let points = |step: u32| {
        move |x: f32, y: f32| {
            only_if(
                [x, y]
                    .iter()
                    .all(|&it| it < 7.0 && (it as u32).is_multiple_of(step)),
                LIT,
            )
        }
    };
    square(2, &[2.2; 6]).shows(points(2));
    square(2 << 2 | 2, &[3.0; 6]).shows(points(2));
    square(3 << 2 | 2, &[1.0; 6]).shows(points(3));
    square(1 << 2 | 2, &[2.0; 6]).shows(points(3));
    // Three round up to four, whose points lie two pixels apart.
    let quarters =
        square(1 << 2 | 2, &[2.5; 6]).vertices(&[at(0.25, 0.25), at(8.25, 0.25), at(0.25, 8.25)]);
    quarters.shows(|x, y| only_if([x, y].iter().all(|&it| (it as u32).is_multiple_of(2)), LIT));
    square(2, &[9.0; 6])
        .set(&[("VGT_HOS_MAX_TESS_LEVEL", 2f32.to_bits())])
        .shows(points(3));
    plain(0x42, &[2.0, 3.0, 4.0, 5.0, 6.0, 7.0], "")
        .vertices(&[at(0.0, 0.0), at(8.0, 0.0), at(0.0, 8.0)])
        .shows(place);
}

#[test]
fn lines_have_their_detail_before_their_density() {
    square(0, &[3.0, 2.0]).shows(|x, y| {
        only_if(
            x < 7.0 && (x as u32).is_multiple_of(2) && (y == 0.5 || y == 3.5),
            LIT,
        )
    });
    let lines =
        plain(1 << 5, &[3.0, 2.0], "").vertices(&[at(-4.0, 0.5), at(12.0, 0.5), at(-4.0, 6.5)]);
    lines.shows(|x, y| only_if(y == 0.5 || y == 3.5, place(x, y)));
}

#[test]
fn one_thread_passes_the_points_through() {
    // It changes one dword of the second point, where that lies.
    let hull = format!(
        "v_mov_b32 v3, 4.0 / v_mov_b32 v12, s24 / ds_write_b32 v12, v3 offset:24 / {}",
        factors("s16", false, &[2.0; 4])
    );
    patches(1, TRIANGLES, &hull, &mix(&input("v2"))).shows(|x, y| [x, y, x / 4.0, 1.0]);
}

#[test]
fn outputs_lie_over_the_inputs() {
    let hull = format!(
        "v_mul_u32_u24 v12, s24, v2 / ds_read_b32 v3, v12 offset:16 / v_add_f32 v3, v3, v3
         ds_write_b32 v12, v3 offset:16 / {}",
        factors("s16", false, &[2.0; 4])
    );
    patches(3, TRIANGLES, &hull, &mix(&input("v2"))).shows(|x, y| place(2.0 * x, y));
}

#[test]
fn one_thread_copies_the_points_in_a_loop() {
    let hull = format!(
        "s_mov_b32 s20, 0 / turn: / v_mov_b32 v3, s20 / {} / {} / s_add_u32 s20, s20, 1
         s_cmp_lt_u32 s20, 3 / s_cbranch_scc1 turn / {}",
        input("v3"),
        output("write", "v3"),
        factors("s16", false, &[2.0; 4])
    );
    patches(1, TRIANGLES, &hull, &mix(&output("read", "v2"))).shows(place);
}

#[test]
fn threads_read_each_other_with_no_barrier() {
    // Thread 0 leaves the patch the sum of the other two's values, and the patch's number.
    let hull = format!(
        "{} / {} / v_mov_b32 v12, s26 / ds_read_b32 v8, v12 offset:56
         ds_read_b32 v9, v12 offset:100 / v_add_f32 v8, v8, v9
         v_cvt_f32_u32 v9, v0 / {} / v_mov_b32 v12, s27 / ds_write_b32 v12, v8
         ds_write_b32 v12, v9 offset:4",
        input("v2"),
        output("write", "v2"),
        factors("s16", false, &[1.0; 4])
    );
    let domain = format!(
        "{} / v_mov_b32 v12, s27 / ds_read_b32 v10, v12 / ds_read_b32 v11, v12 offset:4
         v_cvt_f32_u32 v8, v3",
        mix(&output("read", "v2"))
    );
    let off = at(-9.0, -9.0);
    let scene = patches(3, TRIANGLES, &hull, &domain).vertices(&[
        off,
        off,
        off,
        at(0.0, 0.0),
        at(16.0, 0.0),
        at(0.0, 20.0),
    ]);
    scene.shows(|_, y| [1.0, y, 36.0, 1.0]);
}

/// The threads copy their points, and run `code`, which leaves two dwords for the patch at `s27`. Those
/// show as red and green.
fn for_the_patch(code: &str) -> Scene {
    let hull = format!(
        "{} / {} / v_mov_b32 v12, s27 / {code} / {}",
        input("v2"),
        output("write", "v2"),
        factors("s16", false, &[1.0; 4])
    );
    let domain = format!(
        "{} / v_mov_b32 v12, s27 / ds_read_b32 v8, v12 / ds_read_b32 v9, v12 offset:4 / v_cvt_f32_u32 v8, v8 / v_cvt_f32_u32 v9, v9",
        mix(&output("read", "v2"))
    );
    patches(3, TRIANGLES, &hull, &domain)
}

#[test]
fn the_threads_of_a_patch_depend_on_one_another() {
    // The points' values are 0, 16 and 0. The second dword is a ballot of those that are 0.
    let lanes = "v_cvt_u32_f32 v3, v8 / v_readlane_b32 s20, v3, 1 / v_mov_b32 v13, s20 / ds_write_b32 v12, v13
        v_cmp_eq_u32 vcc, 0, v3 / v_mov_b32 v13, vcc_lo / ds_write_b32 v12, v13 offset:4";
    let rendered = for_the_patch(lanes).shows(|_, _| place(16.0, 5.0));
    assert_eq!(rendered.of(HostStage::TessellationControl).form, Form::Wave);
    // A scalar that only the second thread's branch sets says where each stores.
    let scalar = "s_mov_b32 s20, 0 / v_cmp_eq_u32 vcc, 1, v2 / s_and_saveexec_b64 s[22:23], vcc / s_cbranch_execz over
        s_mov_b32 s20, 4 / ds_write_b32 v12, v2 / over: / s_andn2_b64 exec, s[22:23], exec
        v_add_i32 v13, vcc, s20, v12 / v_mov_b32 v3, 7 / ds_write_b32 v13, v3 / s_mov_b64 exec, s[22:23]";
    for_the_patch(scalar).shows(|_, _| place(1.0, 7.0));
}

#[test]
fn threads_meet_under_a_branch() {
    // The two whose value is 0 pass a number from the last to the first, for as many turns as the last says.
    let code = "v_mov_b32 v3, 0 / ds_write_b32 v12, v3 / ds_write_b32 v12, v3 offset:4 / s_mov_b64 s[22:23], exec
        v_cvt_u32_f32 v14, v9 / v_cmpx_eq_f32 vcc, 0, v8 / s_cbranch_execz over
        turn: / ds_read_b32 v3, v12 / v_add_i32 v3, vcc, 1, v3 / v_cmp_eq_u32 vcc, 2, v2 / s_and_saveexec_b64 s[20:21], vcc
        ds_write_b32 v12, v3 / s_andn2_b64 exec, s[20:21], exec / ds_read_b32 v13, v12 / ds_write_b32 v12, v13 offset:4
        s_mov_b64 exec, s[20:21] / v_cmpx_lt_u32 vcc, v3, v14 / s_cbranch_execnz turn / over: / s_mov_b64 exec, s[22:23]";
    for_the_patch(code).shows(|_, _| place(16.0, 1.0));
}

#[test]
fn atomics_and_bytes_pass_between_stages() {
    let clear = "v_mov_b32 v3, 0 / ds_write_b32 v12, v3 / ds_write_b32 v12, v3 offset:4 / v_add_i32 v3, vcc, 1, v2";
    let bytes = format!(
        "{clear} / ds_add_u32 v12, v3 / v_add_i32 v13, vcc, v12, v2 / ds_write_b8 v13, v3 offset:4"
    );
    for_the_patch(&bytes).shows(|_, _| place(6.0, 0x03_02_01 as f32));
    let wide = format!(
        "{clear} / v_mov_b32 v14, 0x80000001 / v_mov_b32 v15, 1 / ds_add_u64 v12, v[14:15] / ds_and_b32 v12, v3"
    );
    for_the_patch(&wide.replace("ds_and_b32 v12, v3", "v_mov_b32 v3, 7 / ds_and_b32 v12, v3"))
        .shows(|_, _| place(3.0, 4.0));
    // The vertex shader makes its 0.0 a 2.0, and then a 4.0.
    let changed = format!(
        "{STRIDES} / {LOAD} / v_mul_u32_u24 v12, s24, v1 / {} / v_mov_b32 v3, 0x4000 / ds_write_b16 v12, v3 offset:26
         v_mov_b32 v3, 0x800000 / ds_add_u32 v12, v3 offset:24",
        point("write")
    );
    plain(TRIANGLES, &[1.0; 4], "")
        .code(Stage::Ls, &changed)
        .shows(|x, y| [x, y, 4.0, 1.0]);
}

#[test]
fn the_domain_shader_picks_a_point_at_run_time() {
    let pick = format!(
        "s_mov_b32 s20, s12 / v_mov_b32 v2, s20 / v_cvt_u32_f32 v2, v2 / {} / v_mov_b32 v4, v20
         v_mov_b32 v5, v21",
        output("read", "v2")
    );
    plain(TRIANGLES, &[2.0; 4], &pick)
        .user(Stage::Vs, 12, &[2f32.to_bits()])
        .shows(|_, _| place(0.0, 16.0));
}

#[test]
fn tessellation_feeds_geometry() {
    for rings in [Rings::OffChip, Rings::OnChip] {
        let scene = plain(TRIANGLES, &[2.0; 4], "").set(&[("VGT_SHADER_STAGES_EN", 0xad)]);
        let scene = scene.code(
            Stage::Es,
            &format!("{} / {}", mix(&output("read", "v2")), rings.pass_on("s16")),
        );
        let rendered = rings.behind(scene, &rings.pick(&[0, 1, 2])).shows(place);
        assert_eq!(rendered.stages(), ["vert", "tesc", "tese", "geom", "frag"]);
        assert_eq!(
            rendered.of(HostStage::TessellationEvaluation).outcome,
            Outcome::Exact
        );
    }
}
