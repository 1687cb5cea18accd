//! An analysed program, and what it finds at each draw.

use mersey_lift::resolve::words_at;

use crate::{Memory, Registers, Slot, Stage};

/// A guest program, decoded and analysed. It holds for as long as its code, that of its fetch and
/// copy shaders, their `RSRC2` and the role that `VGT_SHADER_STAGES_EN` gives its stage stay the same.
#[derive(Clone, Debug)]
pub struct Program(pub(crate) mersey_lift::program::Program);

impl Program {
    /// The stage that it was analysed for.
    pub fn stage(&self) -> Stage {
        Stage::of(self.0.stage)
    }

    /// Finds the descriptors and constants of one draw. It decodes nothing, and allocates only
    /// while `out` grows. Memory that is not mapped reads as zeros.
    pub fn resolve(&self, registers: &dyn Registers, memory: &dyn Memory, out: &mut Resolved) {
        self.0.resolve(registers, memory, &mut out.words);
    }
}

/// The words that a [`Program`] finds for one draw. Reuse it between draws.
#[derive(Clone, Debug, Default)]
pub struct Resolved {
    pub(crate) words: Vec<u32>,
}

impl Resolved {
    /// The descriptor at a slot that the reflection names: 4 words for a V# or an S#, and 8 for a
    /// T#. They include the shader's own patches. A descriptor that is not valid is all zeros.
    pub fn descriptor<const N: usize>(&self, slot: Slot) -> [u32; N] {
        words_at(&self.words, slot)
    }
}
