//! LDS in pixel and vertex shaders.

use mersey::{Cause, Form, HostStage};
use mersey_gcn::Stage;

use crate::scene::*;

const LANE: &str = "v_mbcnt_lo_u32_b32 v20, -1, 0 / v_mbcnt_hi_u32_b32 v20, -1, v20";

/// The pixel's centre is in `v2` and `v3`, its column in `v21`, and its lane in `v20`.
fn pixel(code: &str) -> Scene {
    Scene::new()
        .set(&[WITH_POSITION])
        .pixel(&format!("{LANE} / v_cvt_u32_f32 v21, v2 / {code}"))
}

fn red(value: f32) -> [f32; 4] {
    [value, 0.0, 0.0, 0.0]
}

#[test]
fn registers_spilled_to_lds_stay_in_their_lane() {
    let code = "v_lshlrev_b32 v4, 2, v20 / ds_write_b32 v4, v2 / ds_write_b32 v4, v3 offset:256
        v_cmp_lt_f32 vcc, 4.0, v2 / s_and_saveexec_b64 s[20:21], vcc / s_cbranch_execz kept
        ds_write_b32 v4, v2 offset:256 / kept: / s_mov_b64 exec, s[20:21]
        ds_read_b32 v8, v4 / ds_read_b32 v9, v4 offset:256";
    let rendered = pixel(code).shows(|x, y| [x, if x > 4.0 { x } else { y }, 0.0, 0.0]);
    assert_eq!(rendered.of(HostStage::Fragment).form, Form::Lane);
}

#[test]
fn a_lane_indexes_its_own_array() {
    // The bytes from one lane to the next, and from one element to the next.
    for (lanes, elements, is_plainly_own) in [(4, 256, true), (16, 4, true), (20, 4, false)] {
        let stores = (0..4).map(|at| {
            format!(
                "v_add_f32 v5, {at}.0, v3 / ds_write_b32 v4, v5 offset:{}\n",
                at * elements
            )
        });
        let code = format!(
            "v_mul_u32_u24 v4, {lanes}, v20 / {} / v_and_b32 v6, 3, v21 / v_mul_u32_u24 v6, {elements}, v6
             v_add_i32 v6, vcc, v6, v4 / ds_read_b32 v8, v6",
            String::from_iter(stores)
        );
        let rendered = pixel(&code).shows(|x, y| red(y + x.floor() % 4.0));
        let needs_subgroups = rendered
            .of(HostStage::Fragment)
            .features
            .contains(mersey::Features::FRAGMENT_SUBGROUPS);
        assert_eq!(needs_subgroups, !is_plainly_own);
    }
}

/// Pushes the numbers from `v21` down to 0, and then pops them into a sum in `v8`, each doubled once
/// for every one that is popped after it.
const STACK: &str = "v_lshlrev_b32 v22, 2, v20 / v_mov_b32 v23, v21 / v_mov_b32 v8, 0 / s_mov_b64 s[20:21], exec
    push: / v_cvt_f32_u32 v24, v23 / ds_write_b32 v22, v24 / v_add_i32 v22, vcc, 256, v22
    v_subrev_i32 v23, vcc, 1, v23 / s_andn2_b64 exec, exec, vcc / s_cbranch_execnz push / s_mov_b64 exec, s[20:21]
    pop: / v_subrev_i32 v22, vcc, 256, v22 / ds_read_b32 v24, v22 / v_mad_f32 v8, v8, 2.0, v24
    v_subrev_i32 v21, vcc, 1, v21 / s_andn2_b64 exec, exec, vcc / s_cbranch_execnz pop / s_mov_b64 exec, s[20:21]";

fn popped(top: u32) -> f32 {
    (0..=top).fold(0.0, |sum, it| 2.0 * sum + it as f32)
}

#[test]
fn a_pixel_keeps_a_stack() {
    let rendered = pixel(STACK).shows(|x, _| red(popped(x as u32)));
    assert_eq!(rendered.of(HostStage::Fragment).form, Form::Lane);
}

#[test]
fn a_vertex_keeps_a_stack() {
    let code = format!("{LOAD} / {LANE} / v_add_i32 v21, vcc, 3, v0 / {STACK} / {EXPORT}");
    let scene = Scene::new()
        .code(Stage::Vs, &code)
        .pixel("v_interp_mov_f32 v8, p0, attr0.x");
    assert_eq!(
        scene
            .shows(|_, _| red(popped(3)))
            .of(HostStage::Vertex)
            .form,
        Form::Lane
    );
}

#[test]
fn a_pixel_reads_its_neighbours_in_the_quad() {
    let code = format!(
        "s_mov_b64 s[20:21], exec / s_wqm_b64 exec, exec / {LANE} / v_lshlrev_b32 v4, 3, v20 / ds_write_b64 v4, v[2:3]
         v_xor_b32 v5, 24, v4 / ds_read_b64 v[8:9], v5 / v_and_b32 v5, -32, v4 / ds_read_b32 v10, v5 offset:8
         s_mov_b64 exec, s[20:21]"
    );
    let other = |it: f32| (it as u32 ^ 1) as f32 + 0.5;
    let scene = pixel(&code).vertices(&[at(0.0, 0.0), at(8.5, 0.0), at(0.0, 8.5)]);
    let rendered = scene.shows(|x, y| {
        only_if(
            x + y < 8.5,
            [other(x), other(y), (x as u32 | 1) as f32 + 0.5, 0.0],
        )
    });
    assert_eq!(rendered.of(HostStage::Fragment).form, Form::Lane);
}

#[test]
fn the_lanes_of_a_quad_share_a_counter() {
    let code =
        "s_wqm_b64 exec, exec / v_cvt_u32_f32 v21, v2 / v_mbcnt_lo_u32_b32 v20, -1, 0 / v_mbcnt_hi_u32_b32 v20, -1, v20
        v_and_b32 v4, 60, v20 / v_mov_b32 v5, 0 / ds_write_b32 v4, v5 / ds_add_rtn_u32 v6, v4, v21
        ds_read_b32 v5, v4 / v_cvt_f32_u32 v8, v5 / v_cvt_f32_u32 v9, v6";
    pixel(code).shows(|x, y| {
        let left = (x as u32 & !1) as f32;
        let before = (x.floor() - left) * left + (y as u32 % 2) as f32 * (2.0 * left + 1.0);
        [4.0 * left + 2.0, before, 0.0, 0.0]
    });
}

#[test]
fn lanes_may_meet_anywhere_in_a_wave_that_they_can_see() {
    // Each lane stores at its rank, and all read what the first has stored.
    let code = "v_mbcnt_lo_u32_b32 v4, exec_lo, 0 / v_mbcnt_hi_u32_b32 v4, exec_hi, v4 / v_lshlrev_b32 v4, 2, v4
        ds_write_b32 v4, v2 / v_mov_b32 v5, 0 / ds_read_b32 v5, v5 / v_readfirstlane_b32 s20, v2 / v_subrev_f32 v8, s20, v5
        v_mov_b32 v9, 1.0";
    pixel(code)
        .approximately(&[Cause::CrossLane])
        .shows(|_, _| [0.0, 1.0, 0.0, 0.0]);
}
