//! One trial for each opcode: its directed programs must agree on the interpreter and on Vulkan.

use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use mersey_difftest::{Tester, directed, exception};
use mersey_gcn::Opcode;
use mersey_vulkan::{Device, DeviceOptions};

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
    let tester = Tester::new(device).comparing_approximate();
    for program in programs {
        if let Err(failure) = tester.check(&program) {
            return Err(format!("{failure}\n{program}").into());
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let trials = Opcode::ALL.iter().map(|&opcode| {
        let run = move || DEVICE.with(|device| check(device, opcode));
        let trial = Trial::test(opcode.mnemonic(), run);
        match exception(opcode) {
            Some(reason) => trial.with_kind(reason).with_ignored_flag(true),
            None => trial,
        }
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
