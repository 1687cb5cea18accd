//! The size of a wave, which a PS5 has in one bit of a register for each stage.

use mersey_gcn::{Generation, Guest, Isa, Register, ShaderFile, Stage};

use super::Inference;
use crate::{Cause, Error, Overrides};

/// The instruction set of a PS5's code, if the caller or the file says how large its waves are.
pub(super) fn stated(
    file: &ShaderFile,
    overrides: &Overrides,
    stage: Stage,
) -> Result<Option<Isa>, Error> {
    let field = Guest::wave32_field(stage);
    let by_caller = overrides
        .registers
        .iter()
        .rfind(|it| it.0 == field.dword)
        .map(|it| it.1);
    let register = by_caller.or(file.register(Register(field.dword)));
    let in_register = register.map(|value| if value & field.mask() == 0 { 64 } else { 32 });
    match (file.generation, overrides.wave_size) {
        (Generation::Gfx7, None | Some(64)) => Ok(None),
        (Generation::Gfx10, None | Some(32 | 64)) => {
            let lanes = overrides.wave_size.or(in_register);
            Ok(lanes.map(|lanes| {
                if lanes == 32 {
                    Isa::Rdna32
                } else {
                    Isa::Rdna64
                }
            }))
        }
        (generation, Some(lanes)) => Err(Error::new(
            Cause::BadState,
            format!("a {generation} has no waves of {lanes} lanes"),
        )),
    }
}

impl Inference<'_> {
    pub(super) fn fill_wave_size(&mut self) {
        if self.guest.isa.is_rdna() {
            let field = Guest::wave32_field(self.stage);
            let (register, bit) = (
                Register(field.dword),
                u32::from(self.guest.lanes == 32) << field.low,
            );
            self.set(register, self.get(register) & !field.mask() | bit);
        }
    }
}
