//! The lifter takes the count of lanes from the guest: here, a PS4 with waves of 32.

use mersey_gcn::{Guest, Register, Stage, assemble};
use mersey_interface::{Denormals, FlatMemory, Host, Options};
use mersey_ir::{GeneratedStages, verify};
use mersey_lift::{Analyser, Context, Home, Mode, Settings};
use mersey_resolve::{Draw, Key, State};

const NARROW: Guest = Guest {
    lanes: 32,
    ..Guest::PS4
};

/// The wave IR of a compute shader that ends by writing `v1` to LDS.
fn lift(guest: &'static Guest, text: &str) -> String {
    let code = assemble(&format!(
        "{text}\ns_mov_b32 m0, -1\nds_write_b32 v0, v1\ns_endpgm"
    ))
    .unwrap();
    let bytes = Vec::from_iter(code.iter().flat_map(|word| word.to_le_bytes()));
    let mut registers = [0; 0x3000];
    for (register, value) in [
        (Register::COMPUTE_PGM_LO, 1),
        (Register::COMPUTE_PGM_RSRC2, 1 << 15),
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
    let text = "s_mov_b32 s5, 77\nv_cmp_lt_u32 s[4:5], 3, v0\nv_mov_b32 v1, s5";
    let (narrow, wide) = (lift(&NARROW, text), lift(&Guest::PS4, text));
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
    for (guest, lane) in [(&NARROW, ", 3"), (&Guest::PS4, ", 35")] {
        let code = lift(guest, text);
        assert!(
            code.lines()
                .any(|it| it.contains("read_lane") && it.ends_with(lane)),
            "{code}"
        );
    }
}
