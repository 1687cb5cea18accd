//! Jumps and calls whose targets are computed.

use mersey::Form::{Lane, Wave};
use mersey::{Cause, Features};

use crate::case::*;

/// Adds `s21` to the address of `here`, and jumps there.
const JUMP: &str = "s_add_u32 s22, s22, s21 / s_addc_u32 s23, s23, 0 / s_setpc_b64 s[22:23]";
const ARMS: &str = "a: / v_add_i32 v10, vcc, 10, v0 / s_branch end / b: / v_add_i32 v10, vcc, 20, v0 / s_branch end
    c: / v_add_i32 v10, vcc, 30, v0 / s_branch end";
/// An index that the CPU cannot know, in `s20`.
const FROM_LANE: &str = "buffer_load_dword v2, off, s[4:7], 0 / v_readfirstlane_b32 s20, v2";

/// A switch on `s20`, which `bound` leaves below 3.
fn switch(index: &str, bound: &str, way: &str) -> Case {
    case(&format!(
        "{index} / {bound} / s_lshl_b32 s21, s20, 2 / s_getpc_b64 s[22:23] / here: / {way} / {ARMS} / end:"
    ))
}

fn by_table() -> String {
    format!(
        "s_add_u32 s21, s21, table-here / s_load_dword s21, s[22:23], s21 / {JUMP} / table: / .long a-here, b-here, c-here"
    )
}

fn by_row() -> String {
    format!("s_add_u32 s21, s21, row-here / {JUMP} / row: / s_branch a / s_branch b / s_branch c")
}

#[test]
fn a_switch_is_bounded_by_its_code() {
    let bounds = [
        "s_min_u32 s20, s20, 2",
        "s_max_i32 s20, s20, 0 / s_min_i32 s20, s20, 2",
        "s_cmp_lt_u32 s20, 3 / s_cbranch_scc0 c",
        "s_cmpk_gt_u32 s20, 2 / s_cbranch_scc1 c",
        "s_cmp_lt_i32 s20, 0 / s_cbranch_scc1 c / s_cmp_ge_i32 2, s20 / s_cbranch_scc0 c",
        "s_and_b32 s20, s20, 3 / s_cmp_eq_u32 s20, 3 / s_cbranch_scc1 c",
        "v_min_u32 v2, 2, v2 / v_readfirstlane_b32 s20, v2",
    ];
    for (bound, index) in bounds.into_iter().zip([0, 1, 2, 7].into_iter().cycle()) {
        for way in [by_table(), by_row()] {
            let case = switch(FROM_LANE, bound, &way).with(|it| it.data = vec![index]);
            // The CPU reads the table, so the shader needs no raw address.
            let case = case.with(|it| it.host.features -= Features::BUFFER_DEVICE_ADDRESS);
            let reflection = case.leaves(
                "out",
                &Vec::from_iter((0..64).map(|it| it + 10 + 10 * index.min(2))),
            );
            assert_eq!(reflection.bindings.len(), 2);
        }
    }
}

#[test]
fn an_index_with_no_bound_is_asked_of_the_draw() {
    for index in 0..3 {
        for source in [
            "s_mov_b32 s20, s8",
            "s_buffer_load_dword s20, s[4:7], 1",
            "s_load_dword s20, s[4:5], 1",
        ] {
            let case = switch(source, "s_nop 0", &by_table())
                .user(&[index])
                .with(|it| it.data = vec![9, index]);
            case.gives(Lane, |lane| lane + 10 + 10 * index);
        }
    }
}

#[test]
fn a_table_of_shorts_may_lead_back() {
    // `a` is 32 bytes before `here`, and `b` 24.
    let code = format!(
        "s_branch start / {ARMS} / start: / s_and_b32 s20, s8, 1 / s_getpc_b64 s[22:23] / here: / s_branch on
         .long 0xffe8ffe0 / on: / s_load_dword s21, s[22:23], 1 / s_lshl_b32 s20, s20, 4 / s_lshr_b32 s21, s21, s20
         s_sext_i32_i16 s21, s21 / s_add_u32 s22, s22, s21 / s_addc_u32 s23, s23, -1 / s_setpc_b64 s[22:23] / end:"
    );
    for index in 0..2 {
        case(&code)
            .user(&[index])
            .gives(Lane, |lane| lane + 10 + 10 * index);
    }
}

/// Data with a table of pointers at dword 0, and routine n at dword 16 + 8n. Each adds to `v10`.
fn routines(case: Case) -> Case {
    let mut data = vec![0; 48];
    for number in 0..3 {
        let text = format!(
            "v_mad_u32_u24 v10, v10, 10, {}\ns_setpc_b64 s[30:31]",
            number + 1
        );
        let (code, at) = (mersey_gcn::assemble(&text).unwrap(), 16 + 8 * number);
        data[at..][..code.len()].copy_from_slice(&code);
        data[2 * number] = DATA as u32 + 4 * at as u32;
    }
    data[8] = DATA as u32;
    case.with(|it| it.data = data)
}

const CALL: &str = "s_swappc_b64 s[30:31], s[22:23]";

#[test]
fn a_call_through_a_pointer_that_is_loaded() {
    for (load, expected) in [
        ("s_load_dwordx2 s[22:23], s[4:5], 2", 2),
        ("s_buffer_load_dwordx2 s[22:23], s[4:7], 4", 3),
        (
            "s_load_dwordx2 s[22:23], s[4:5], 8 / s_load_dwordx2 s[22:23], s[22:23], 0",
            1,
        ),
        (
            "s_and_b32 s20, s8, 8 / s_load_dwordx2 s[22:23], s[4:5], s20",
            2,
        ),
        ("s_load_dword s22, s[4:5], 4 / s_mov_b32 s23, 0", 3),
    ] {
        routines(case(&format!("{load} / {CALL}")).user(&[8])).gives(Lane, |_| expected);
    }
}

#[test]
fn a_call_through_a_pointer_that_lanes_select() {
    let load = "s_load_dwordx4 s[24:27], s[4:5], 0 / v_cmp_lt_u32 vcc, s8, v0";
    for choice in [
        "s_and_b64 vcc, vcc, exec / s_cselect_b64 s[22:23], s[24:25], s[26:27]",
        "s_mov_b64 s[22:23], s[24:25] / s_cbranch_vccnz chosen / s_mov_b64 s[22:23], s[26:27] / chosen:",
    ] {
        let case = routines(case(&format!("{load} / {choice} / {CALL}")))
            .threads(128)
            .user(&[100]);
        case.gives(Wave, |thread| if thread < 64 { 2 } else { 1 });
    }
}

#[test]
fn a_loop_calls_each_entry_of_a_table() {
    let code = format!(
        "s_mov_b32 s20, 0 / next: / s_load_dwordx2 s[22:23], s[4:5], s20 / {CALL}
         s_add_u32 s20, s20, 8 / s_cmp_lt_u32 s20, 24 / s_cbranch_scc1 next"
    );
    routines(case(&code)).gives(Lane, |_| 123);
}

#[test]
fn a_null_entry_counts_only_if_it_may_be_picked() {
    let code = format!("s_and_b32 s20, s8, 24 / s_load_dwordx2 s[22:23], s[4:5], s20 / {CALL}");
    routines(case(&code).user(&[16])).gives(Lane, |_| 3);
    assert_eq!(routines(case(&code).user(&[24])).causes(), [Cause::BadCode]);
}

#[test]
fn a_return_address_may_be_spilled() {
    let outer = |save: &str, restore: &str| {
        routines(case(&format!(
            "s_getpc_b64 s[22:23] / here: / s_add_u32 s22, s22, outer-here / s_addc_u32 s23, s23, 0 / {CALL}
             s_branch end / outer: / {save} / s_load_dwordx2 s[22:23], s[4:5], 2 / {CALL} / {restore}
             s_setpc_b64 s[30:31] / end:"
        )))
    };
    let [save, restore] = [
        "v_writelane_b32 v9, s30, 0 / v_writelane_b32 v9, s31, 1",
        "v_readlane_b32 s30, v9, 0 / v_readlane_b32 s31, v9, 1",
    ];
    outer(save, restore).gives(Lane, |_| 2);
    // Through memory it cannot be followed, so the shader tests it.
    let through_lds = outer(
        &format!("{save} / v_lshlrev_b32 v8, 2, v0 / ds_write_b32 v8, v9"),
        &format!("ds_read_b32 v9, v8 / {restore}"),
    );
    assert_eq!(
        (through_lds.causes(), through_lds.on_vulkan()),
        (vec![Cause::UnknownJump], vec![2; 64])
    );
}

#[test]
fn an_index_may_come_from_a_sum_with_a_carry() {
    for (test, expected) in [("lg", 7), ("eq", 9)] {
        let code = format!(
            "s_mov_b32 s22, 1 / s_cmp_{test}_u32 s22, 1 / s_addc_u32 s22, s22, 0 / s_and_b32 s22, s22, 2
             s_lshl_b32 s22, s22, 2 / s_getpc_b64 s[20:21] / here: / s_add_u32 s22, s22, table-here
             s_add_u32 s20, s20, s22 / s_addc_u32 s21, s21, 0 / s_setpc_b64 s[20:21]
             table: / v_mov_b32 v10, 7 / s_branch end / v_mov_b32 v10, 9 / end:"
        );
        case(&code).gives(Lane, |_| expected);
    }
}
