//! The lifter takes the count of lanes from the guest: a PS5 has waves of both sizes.

use mersey_gcn::{Guest, Register, Stage};
use mersey_interface::{Denormals, FlatMemory, Host, Options};
use mersey_ir::{GeneratedStages, verify};
use mersey_lift::{Analyser, Context, Home, Mode, Settings};
use mersey_resolve::{Draw, Key, State};

const NARROW: &Guest = &Guest::PS5_WAVE32;
const WIDE: &Guest = &Guest::PS5;

/// The wave IR of a compute shader that ends by writing `v1` to LDS.
fn lift(guest: &'static Guest, text: &str) -> String {
    let code = guest
        .isa
        .assemble(&format!("{text}\nds_write_b32 v0, v1\ns_endpgm"))
        .unwrap();
    let bytes = Vec::from_iter(code.iter().flat_map(|word| word.to_le_bytes()));
    let mut registers = [0; 0x3000];
    for (register, value) in [
        (Register::COMPUTE_PGM_LO, 1),
        (Register::COMPUTE_PGM_RSRC2, 1 << 15),
        (
            Register::COMPUTE_DISPATCH_INITIATOR,
            u32::from(guest.lanes == 32) << 15,
        ),
        (Register::COMPUTE_NUM_THREAD_X, 64),
        (Register::COMPUTE_NUM_THREAD_Y, 1),
        (Register::COMPUTE_NUM_THREAD_Z, 1),
    ] {
        registers[usize::from(register.0)] = value;
    }
    let (host, options) = (Host::default(), Options::default());
    let mode = Mode {
        guest,
        ..Mode::from(&options)
    };
    let memory = FlatMemory::new(256, &bytes);
    let program = Analyser::default()
        .analyse(mode, Stage::Cs, &registers, &memory)
        .unwrap();
    let (generated, mut key) = (GeneratedStages::default(), Key::default());
    let (links, launch, weights, floats) = Default::default();
    let home = Home::Own([Denormals::Unknown; 2], &generated);
    let settings = Settings {
        host: &host,
        options: &options,
        links,
        home,
        launch,
        weights,
        floats,
        has_vgpr_array: false,
    };
    let draw = Draw {
        registers: mersey_resolve::AnyRegisters::new(&registers),
        words: &[0; 32],
        stage: 0,
        generation: guest.generation(),
    };
    let lifted = Context::default().lift(&program, &mut State::new(draw, &mut key), settings);
    let code = &lifted.unwrap().shader.0.code;
    assert_eq!(verify(code), Ok(()));
    code.to_string()
}

#[test]
fn a_mask_of_32_lanes_fills_one_register() {
    let text = |mask| format!("s_mov_b32 s5, 77\nv_cmp_lt_u32 {mask}, 3, v0\nv_mov_b32 v1, s5");
    let (narrow, wide) = (lift(NARROW, &text("s4")), lift(WIDE, &text("s[4:5]")));
    assert!(
        narrow.starts_with("wave 32") && narrow.contains(", 77\n"),
        "{narrow}"
    );
    assert!(
        wide.contains("ballot(1)") && !wide.contains(", 77\n"),
        "{wide}"
    );
}

#[test]
fn the_number_of_a_lane_wraps_at_the_end_of_the_wave() {
    let text = "v_readlane_b32 s4, v0, 35\nv_mov_b32 v1, s4";
    for (guest, lane) in [(NARROW, ", 3"), (WIDE, ", 35")] {
        let code = lift(guest, text);
        assert!(
            code.lines()
                .any(|it| it.contains("read_lane") && it.ends_with(lane)),
            "{code}"
        );
    }
}

/// `s4` and `s5` come round a loop, and only what reads their union tells what they are.
fn union_in_loop(update: &str, reader: &str) -> String {
    let text = format!(
        "s_mov_b32 s4, 0\ns_mov_b32 s5, 0\ns_mov_b32 s7, 0
         again: s_or_b32 s6, s4, s5\n{reader}\ns_mov_b32 s5, s4\n{update}
         s_add_u32 s7, s7, 1\ns_cmp_lt_u32 s7, 9\ns_cbranch_scc1 again"
    );
    lift(NARROW, &text)
}

#[test]
fn the_reader_decides_whether_logic_is_on_masks_or_on_numbers() {
    let masks = union_in_loop("v_cmp_eq_u32 s4, s7, v0", "v_cndmask_b32 v1, 0, 1, s6");
    assert!(
        masks.contains("bool = or") && !masks.contains("ballot"),
        "{masks}"
    );
    let numbers = union_in_loop("s_add_u32 s4, s4, 3", "v_mov_b32 v1, s6");
    assert!(
        numbers.contains("bit_or") && !numbers.contains("ballot"),
        "{numbers}"
    );
}

#[test]
fn counts_and_searches_of_one_register_are_the_waves() {
    for (text, op) in [
        ("s_bcnt1_i32_b32 s4, vcc_lo\nv_mov_b32 v1, s4", "= count"),
        ("s_ff1_i32_b32 s4, vcc_lo\nv_mov_b32 v1, s4", "= first_lane"),
        ("v_mbcnt_lo_u32_b32 v1, vcc_lo, 0", "= rank"),
        (
            "s_cmp_lg_u32 vcc_lo, 0\ns_cselect_b32 s4, 3, 4\nv_mov_b32 v1, s4",
            "= any",
        ),
        ("s_wqm_b32 exec_lo, vcc_lo", "= quad_any"),
        (
            "s_ff1_i32_b32 s4, vcc_lo\ns_lshl_b32 s4, 1, s4\ns_and_b32 exec_lo, vcc_lo, s4",
            "= elect",
        ),
    ] {
        let code = lift(NARROW, &format!("v_cmp_lt_u32 vcc_lo, 3, v0\n{text}"));
        assert!(code.contains(op) && !code.contains("ballot"), "{code}");
    }
}
