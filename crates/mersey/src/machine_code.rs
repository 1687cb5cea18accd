//! What only a shader for Adreno has.

use crate::adreno::{Adreno, Content, Generation};
use crate::{Cause, Diagnostic, Error, Form, Reflection, Shader};

/// An a4xx has no operation across lanes at all, so a shader that needs one would be far from the
/// guest's.
pub(crate) fn refuse_waves(adreno: Adreno, reflection: &Reflection) -> Result<(), Vec<Diagnostic>> {
    match &reflection.form_reason {
        Some(reason) if adreno.generation == Generation::A4xx && reflection.form == Form::Lane => {
            let mut reason = reason.clone();
            (reason.cause, reason.message) = (
                Cause::MissingFeature,
                format!("an a4xx has no wave operations, and {}", reason.message),
            );
            Err(vec![reason])
        }
        _ => Ok(()),
    }
}

/// These need the feature `adreno`.
impl Shader {
    /// The [machine code](Self::machine_code) in Mesa's syntax.
    pub fn assembly(&self) -> Option<String> {
        Some(mersey_emit_adreno::assembly(
            self.reflection.adreno.as_ref()?,
            &self.words,
        ))
    }

    /// A compute shader as a file for Mesa's `computerator`. `value` gives each constant, and
    /// `contents` the dwords that a binding starts with.
    pub fn computerator(
        &self,
        value: impl Fn(Content) -> u32,
        contents: impl Fn(u32) -> Vec<u32>,
    ) -> Result<String, Error> {
        let program = self
            .reflection
            .adreno
            .as_ref()
            .filter(|_| self.reflection.workgroup.is_some());
        let text = program
            .ok_or("computerator runs only compute shaders for Adreno")
            .and_then(|it| mersey_emit_adreno::computerator(it, &self.words, &value, &contents));
        text.map_err(|why| Error::new(Cause::UnsupportedState, why))
    }
}
