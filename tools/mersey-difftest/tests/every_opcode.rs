//! One trial for each opcode of each console: its directed programs must agree on the interpreter, Vulkan and
//! Adreno. The few that have none must do what their exception says.

use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use mersey::adreno::Generation;
use mersey::{Compiler, Console, Host, Input, Options, Overrides, Profile};
use mersey_difftest::{Engine, Exception, Tester, directed, exception, is_generated};
use mersey_gcn::{Isa, Opcode};
use mersey_run::{Device, DeviceOptions};

thread_local! {
    /// Runs on one device take turns, so each thread has its own.
    static DEVICE: Device = Device::open(&DeviceOptions::default()).unwrap();
}

fn check(device: &Device, guest: Console, opcode: Opcode) -> Result<(), Failed> {
    let programs = directed(guest, opcode, device.host());
    for isa in [Isa::Rdna32, Isa::Rdna64] {
        let is_wanted = guest == Console::Ps4 || is_generated(isa, opcode);
        let mut candidates = programs
            .iter()
            .filter(|it| guest == Console::Ps4 || it.isa() == isa);
        if is_wanted && !candidates.any(|program| program.opcodes().any(|it| it == opcode)) {
            return Err("no program runs this opcode, and it is not listed as an exception".into());
        }
    }
    // These programs stay within what any host can do, so an approximate shader must agree too.
    let tester = Tester::new(Engine::Vulkan(device)).comparing_approximate();
    for (program, number) in programs.iter().zip(0..) {
        // The driver is slow to compile the wave form, so only the first program is forced into it.
        let checked = if number == 0 {
            tester.check(program).map(drop)
        } else {
            tester.check_chosen(program).map(drop)
        };
        if let Err(failure) = checked {
            return Err(format!("{failure}\n{program}").into());
        }
    }
    // The simulated Adreno has no multisampled textures.
    if opcode == Opcode::ImageMsaaLoad {
        return Ok(());
    }
    for engine in [Generation::A6xx, Generation::A4xx].map(Engine::Adreno) {
        let program = &directed(guest, opcode, &engine.host())[0];
        Tester::new(engine)
            .check_chosen(program)
            .map_err(|failure| format!("on Adreno, {failure}\n{program}"))?;
    }
    Ok(())
}

/// Compiles a program of one instruction. Tells whether it is approximate, unless it does not compile.
fn is_approximate(guest: Console, opcode: Opcode) -> Result<Option<bool>, Failed> {
    let rays = [11, 12].map(|dwords| format!(" v[0:3], v[0:{}], s[0:3]", dwords - 1));
    let spellings = ["", " 0", " s[0:1]", " gds", " v0 gds", &rays[0], &rays[1]]
        .map(|operands| format!("{opcode}{operands}\ns_endpgm"));
    let code = spellings
        .iter()
        .find_map(|text| widest(guest).assemble(text).ok())
        .ok_or("no spelling fits")?;
    let bytes = Vec::from_iter(code.iter().flat_map(|word| word.to_le_bytes()));
    let (mut overrides, mut options) = (Overrides::default(), Options::default());
    (overrides.guest, options.guest) = (Some(guest), guest);
    let input = Input::from_shader_file(&bytes, &overrides)?;
    let shaders =
        Compiler::default().compile_input(&Profile::new(Host::default(), options), &input);
    Ok(shaders
        .ok()
        .map(|it| !it[0].reflection().approximations.is_empty()))
}

/// The instruction set that has all of a console's opcodes.
fn widest(guest: Console) -> Isa {
    if guest == Console::Ps5 {
        Isa::Rdna64
    } else {
        Isa::Neo
    }
}

fn is_drawn(opcode: Opcode) -> Result<bool, Failed> {
    for entry in fs::read_dir(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../crates/mersey-run/tests/draws"
    ))? {
        if fs::read_to_string(entry?.path())?.contains(&format!("{opcode} ")) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn try_opcode(guest: Console, opcode: Opcode) -> Result<(), Failed> {
    let holds = match exception(opcode) {
        None => return DEVICE.with(|device| check(device, guest, opcode)),
        Some(Exception::Approximate(_)) => is_approximate(guest, opcode)? == Some(true),
        Some(Exception::Traced) => include_str!("pitfalls/rays.rs").contains(&format!("{opcode} ")),
        Some(Exception::Drawn) => is_drawn(opcode)?,
    };
    if holds {
        Ok(())
    } else {
        Err(format!("it is not {:?}", exception(opcode)).into())
    }
}

/// Of the opcodes that need the device, one in this many is run unless `--include-ignored` is given.
/// A PS5's take longer, so a third as many of them are run.
const SAMPLE: usize = 12;

fn main() -> ExitCode {
    let trials = [
        (Console::Ps4, "", SAMPLE),
        (Console::Ps5, "ps5::", 3 * SAMPLE),
    ]
    .into_iter()
    .flat_map(|(guest, prefix, sample)| {
        widest(guest)
            .opcodes()
            .enumerate()
            .map(move |(at, opcode)| {
                let is_left_out = at % sample != 0 && exception(opcode).is_none();
                let name = format!("{prefix}{}", widest(guest).mnemonic(opcode));
                Trial::test(name, move || try_opcode(guest, opcode)).with_ignored_flag(is_left_out)
            })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
