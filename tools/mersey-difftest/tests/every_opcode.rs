//! One trial for each opcode: its directed programs must agree on the interpreter, Vulkan and
//! Adreno. The few that have none must do what their exception says.

use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use mersey::adreno::Generation;
use mersey::{Compiler, Input, Overrides, Profile};
use mersey_difftest::{Engine, Exception, Tester, directed, exception};
use mersey_gcn::Opcode;
use mersey_run::{Device, DeviceOptions};

thread_local! {
    /// Runs on one device take turns, so each thread has its own.
    static DEVICE: Device = Device::open(&DeviceOptions::default()).unwrap();
}

fn check(device: &Device, opcode: Opcode) -> Result<(), Failed> {
    let programs = directed(opcode, device.host());
    if !programs
        .iter()
        .any(|program| program.mnemonics().contains(opcode.mnemonic()))
    {
        return Err("no program runs this opcode, and it is not listed as an exception".into());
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
    for engine in [Generation::A6xx, Generation::A4xx].map(Engine::Adreno) {
        let program = &directed(opcode, &engine.host())[0];
        Tester::new(engine)
            .check_chosen(program)
            .map_err(|failure| format!("on Adreno, {failure}\n{program}"))?;
    }
    Ok(())
}

/// Compiles a program of one instruction.
fn is_approximate(opcode: Opcode) -> Result<bool, Failed> {
    let spellings = ["", " 0", " s[0:1]", " gds", " v0 gds"]
        .map(|operands| format!("{opcode}{operands}\ns_endpgm"));
    let code = spellings
        .iter()
        .find_map(|text| mersey_gcn::assemble(text).ok())
        .ok_or("no spelling fits")?;
    let bytes = Vec::from_iter(code.iter().flat_map(|word| word.to_le_bytes()));
    let input = Input::from_shader_file(&bytes, &Overrides::default())?;
    let shaders = Compiler::default().compile_input(&Profile::default(), &input)?;
    Ok(!shaders[0].reflection().approximations.is_empty())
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

fn try_opcode(opcode: Opcode) -> Result<(), Failed> {
    let holds = match exception(opcode) {
        None => return DEVICE.with(|device| check(device, opcode)),
        Some(Exception::Approximate(_)) => is_approximate(opcode)?,
        Some(Exception::Drawn) => is_drawn(opcode)?,
    };
    if holds {
        Ok(())
    } else {
        Err(format!("it is not {:?}", exception(opcode)).into())
    }
}

/// Of the opcodes that need the device, one in this many is run unless `--include-ignored` is given.
const SAMPLE: usize = 12;

fn main() -> ExitCode {
    let trials = Opcode::ALL.iter().enumerate().map(|(at, &opcode)| {
        let is_left_out = at % SAMPLE != 0 && exception(opcode).is_none();
        Trial::test(opcode.mnemonic(), move || try_opcode(opcode)).with_ignored_flag(is_left_out)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
