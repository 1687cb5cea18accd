//! One compiled variant of a program.

use mersey_lift::resolve::constant;
use mersey_lift::state::{Draw, Key};

use crate::{Reflection, Registers, Resolved, Stage};

/// One compiled variant of a program.
#[derive(Clone, Debug)]
pub struct Shader {
    pub(crate) stage: Stage,
    pub(crate) spirv: Vec<u32>,
    pub(crate) reflection: Reflection,
    pub(crate) key: Key,
    pub(crate) ir: Option<String>,
}

impl Shader {
    /// The guest's stage that it comes from, or that it is generated behind. Its slots, and the other
    /// methods, refer to what that stage's program resolves.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// The SPIR-V module.
    pub fn spirv(&self) -> &[u32] {
        &self.spirv
    }

    /// What it takes to use the module.
    pub fn reflection(&self) -> &Reflection {
        &self.reflection
    }

    /// The IR after each step, if [`Compiler::keep_ir`](crate::Compiler::keep_ir) asked for it.
    /// The text is for people, and may change in any release.
    pub fn ir(&self) -> Option<&str> {
        self.ir.as_deref()
    }

    /// Whether it suits another draw of the same programs. If all the shaders of one compile do, then
    /// compiling for that draw would give them again.
    pub fn serves(&self, registers: &dyn Registers, resolved: &Resolved) -> bool {
        self.key
            .first_difference(&draw(registers, resolved))
            .is_none()
    }

    /// The values of the reflection's [`Constants`](crate::Constants) for one draw.
    pub fn constants<'a>(
        &'a self,
        registers: &'a dyn Registers,
        resolved: &'a Resolved,
    ) -> impl Iterator<Item = u32> + 'a {
        let alignment = self.reflection.buffer_alignment;
        let words = self.reflection.constants.words.iter();
        words.map(move |&word| constant(word, registers, &resolved.words, alignment))
    }
}

/// All the state that a variant may depend on.
pub(crate) fn draw<'a>(registers: &'a dyn Registers, resolved: &'a Resolved) -> Draw<'a> {
    Draw {
        registers,
        words: &resolved.words,
    }
}
