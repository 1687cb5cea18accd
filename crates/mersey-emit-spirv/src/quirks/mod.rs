//! The faults of drivers, and the ways round them. Each is behind its flag of [`Quirks`], and a host
//! with none gets what the specification alone asks for.

mod loop_values;
mod rounding;
mod spellings;

use mersey_interface::{Constant, Denormals, Host, HostStage, Quirks, Slot};
use mersey_ir::{Block, Shader, Structurer, ThreadShader};

/// What a stage can rely on the host to do with denormal singles and doubles, unless it is told.
pub fn denormals(host: &Host, stage: HostStage) -> [Denormals; 2] {
    match stage != HostStage::Compute && host.quirks.contains(Quirks::DRAWS_FLUSH_DENORMALS) {
        true => [Denormals::Unknown; 2],
        false => [host.denormals32, host.denormals64],
    }
}

/// Changes structured IR where the host needs that. The word `even` is an even number, but not to
/// the driver's knowledge.
pub fn work_around(
    thread: &mut ThreadShader,
    host: &Host,
    structurer: &mut Structurer,
    even: Slot,
) {
    let may_diverge = thread.may_diverge;
    let Shader { code, schedule, .. } = &mut **thread;
    if host.quirks.contains(Quirks::LOSES_LOOP_VALUES) && may_diverge && code.block_count() > 1 {
        code.switch_to(Block::ENTRY);
        let even = code.word(Constant::Word(even));
        loop_values::pin(code, schedule, even);
        structurer.repair(code, schedule);
    }
}
