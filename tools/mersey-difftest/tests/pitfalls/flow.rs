//! Indexed registers, jumps, and graphs that have no structure.

use mersey::Form::Lane;

use crate::case::*;

#[test]
fn indexed_registers() {
    let array = "v_mov_b32 v4, 40 / v_mov_b32 v5, 50 / v_mov_b32 v6, 60 / s_mov_b32 m0, s8";
    case(&format!(
        "{array} / v_movreld_b32 v5, v0 / v_movrels_b32 v7, v4 / v_add_i32 v10, vcc, v6, v7"
    ))
    .user(&[1])
    .gives(Lane, |lane| 50 + lane);
    case(&format!("{array} / v_movrels_b32 v10, v4"))
        .user(&[200])
        .gives(Lane, |lane| lane);
    case("s_and_b32 m0, s8, 3 / s_movreld_b32 s9, 7 / s_movrels_b32 s20, s9 / v_mov_b32 v10, s20")
        .user(&[2])
        .gives(Lane, |_| 7);
}

const CALL: &str = "s_getpc_b64 s[30:31] / here: / s_add_u32 s30, s30, routine-here
    s_addc_u32 s31, s31, 0 / s_swappc_b64 s[32:33], s[30:31]";

#[test]
fn an_indexed_write_spares_the_return_address() {
    let code = format!(
        "{CALL} / s_branch over / routine: / s_and_b32 m0, s8, 1 / s_movreld_b32 s9, 7
         s_setpc_b64 s[32:33] / over: / v_mov_b32 v10, s10"
    );
    case(&code).user(&[1]).gives(Lane, |_| 7);
}

#[test]
fn a_far_jump_passes_data_that_the_code_reads() {
    let code =
        "s_getpc_b64 s[30:31] / here: / s_add_u32 s32, s30, far-here / s_addc_u32 s33, s31, 0
        s_setpc_b64 s[32:33]
        table: / .long 0xffffffff, 77 / far: / s_mov_b32 s20, table-here+4
        s_load_dword s20, s[30:31], s20 / v_mov_b32 v10, s20";
    case(code).gives(Lane, |_| 77);
}

#[test]
fn a_routine_behind_user_data_may_change_while_its_caller_stays() {
    for number in [3, 4] {
        let routine =
            mersey_gcn::assemble(&format!("v_mov_b32 v10, {number}\ns_setpc_b64 s[8:9]")).unwrap();
        case("s_swappc_b64 s[8:9], s[8:9]")
            .user(&[DATA as u32, 0])
            .with(|it| it.data = routine)
            .gives(Lane, |_| number);
    }
}

/// A loop of `blocks` blocks, each of which can be entered from outside and jumps to a far one.
fn tangle(blocks: u32) -> Case {
    let entries = (0..blocks).map(|at| format!("s_cmp_eq_u32 s8, {at} / s_cbranch_scc1 b{at}\n"));
    let body = (0..blocks).map(|at| {
        format!(
            "b{at}: / v_mad_u32_u24 v10, v10, 3, v0 / v_add_i32 v10, vcc, {at}, v10
            s_sub_u32 s9, s9, 1 / s_cbranch_scc1 out / s_bitcmp1_b32 s9, 0
            s_cbranch_scc1 b{}\n",
            (5 * at + 2) % blocks
        )
    });
    case(&format!(
        "{} / s_branch b0 / out:",
        String::from_iter(entries.chain(body))
    ))
    .user(&[3, 20])
}

#[test]
fn an_irreducible_loop() {
    tangle(7).gives(Lane, |lane| {
        let step = |(value, at): (u32, u32), fuel: i32| {
            let next = if (fuel - 1) & 1 == 1 {
                5 * at + 2
            } else {
                at + 1
            };
            ((value & 0xff_ffff) * 3 + lane + at, next % 7)
        };
        (0..=20).rev().fold((0, 3), step).0
    });
}

#[test]
fn the_output_grows_linearly_with_an_irreducible_loop() {
    let [small, large] = [31, 248].map(|blocks| {
        tangle(blocks)
            .with(|it| it.host = mersey::Host::default())
            .compile()
            .unwrap()
            .spirv
            .len()
    });
    assert!(
        large < 10 * small,
        "eight times the blocks take {large} words against {small}"
    );
}

/// `moves` among `live` registers from `v32` on, each of which starts as its number plus the lane's.
fn among(live: u32, moves: &str) -> Case {
    let start =
        String::from_iter((32..32 + live).map(|it| format!("v_add_i32 v{it}, vcc, {it}, v0\n")));
    case(&format!("{start} / s_mov_b32 m0, s8 / {moves}")).with_all_vgprs()
}

#[test]
fn many_indexed_registers_lie_in_an_array() {
    // Mesa 22 takes a minute to compile an array of this size for each of a wave's slots.
    let gives = |case: Case, expected: fn(u32) -> u32| {
        let expected = Vec::from_iter((0..64).map(expected));
        assert_eq!(case.on_interpreter(), expected);
        assert_eq!(case.on_vulkan(), expected);
    };
    let moves = "s_mov_b32 s20, 3 / again: / v_cmp_lt_u32 vcc, 20, v0 / s_and_saveexec_b64 s[22:23], vcc / s_cbranch_execz over
        v_movrels_b32 v2, v32 / v_add_i32 v2, vcc, v2, v40 / v_movreld_b32 v33, v2 / v_add_i32 v40, vcc, 1, v40
        over: / s_mov_b64 exec, s[22:23] / s_add_u32 m0, m0, 1 / s_sub_u32 s20, s20, 1 / s_cbranch_scc0 again
        v_movrels_b32 v10, v32 / v_add_i32 v10, vcc, v10, v83";
    gives(among(200, moves).user(&[50]), |lane| match lane {
        ..=20 => 86 + 83 + 2 * lane,
        _ => (82 + lane + 4 * (40 + lane) + 6) + (82 + 40 + 2 * lane),
    });
    // Past the allocation, a source is `v0` and a destination is not written.
    let moves = "v_movreld_b32 v32, 7 / v_movrelsd_b32 v32, v33 / v_movrels_b32 v10, v32";
    gives(among(200, moves).user(&[224]), |lane| lane);
}

#[test]
fn an_indexed_move_costs_the_same_however_many_registers_are_live() {
    let size = |live, count| {
        let moves = String::from_iter((0..count).map(|at| {
            format!("s_cmp_eq_u32 s9, {at} / s_cbranch_scc1 o{at} / v_movreld_b32 v32, v10 / o{at}: / v_movrels_b32 v10, v33\n")
        }));
        among(live, &moves)
            .with(|it| it.host = mersey::Host::default())
            .compile()
            .unwrap()
            .spirv
            .len()
    };
    let [few, many] = [20, 200].map(|live| size(live, 40) - size(live, 20));
    assert!(
        many <= few + 80 && few < 20 * 120,
        "twenty pairs take {few} words, or {many} among more registers"
    );
}
