//! A SPIR-V module with its source's names, and its assembly.

use std::collections::HashMap;

use mersey::{Profile, Reflection, Shader};
use rspirv::binary::{Consumer, Disassemble, ParseAction, ParseState, parse_words};
use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::Names;

/// Whether a shader was compiled with [`mersey::Options::relaxed_floats`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Floats {
    /// Each operation stays as it is.
    Exact,
    /// Operations may be joined into the functions that they amount to.
    Relaxed,
}

/// A module that is to be read by people.
#[cfg_attr(not(feature = "source"), expect(dead_code))]
pub struct Module<'a> {
    pub(crate) spirv: dr::Module,
    pub(crate) reflection: &'a Reflection,
    pub(crate) names: &'a Names,
    pub(crate) floats: Floats,
}

/// rspirv's loader, which by itself knows no place for `OpExecutionModeId`.
struct Loader(dr::Loader, Vec<dr::Instruction>);

impl Consumer for Loader {
    fn initialize(&mut self) -> ParseAction {
        self.0.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.0.finalize()
    }

    fn consume_header(&mut self, header: dr::ModuleHeader) -> ParseAction {
        self.0.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: dr::Instruction) -> ParseAction {
        if instruction.class.opcode != Op::ExecutionModeId {
            return self.0.consume_instruction(instruction);
        }
        self.1.push(instruction);
        ParseAction::Continue
    }
}

/// Parses any module of mersey's.
pub fn load(words: &[u32]) -> Result<dr::Module, ParseState> {
    let mut loader = Loader(dr::Loader::new(), Vec::new());
    parse_words(words, &mut loader)?;
    let mut module = loader.0.module();
    module.execution_modes.extend(loader.1);
    Ok(module)
}

/// Text as a name that any language takes.
pub(crate) fn identifier(text: &str) -> Option<String> {
    let words = Vec::from_iter(
        text.split(|it: char| !it.is_ascii_alphanumeric())
            .filter(|it| !it.is_empty()),
    );
    let name = words.join("_");
    (name.starts_with(|it: char| it.is_ascii_alphabetic()) && !name.starts_with("gl_"))
        .then_some(name)
}

impl<'a> Module<'a> {
    /// The shader must have [debug names](mersey::Options::debug_names), some of which `names`
    /// replace.
    pub fn new(shader: &'a Shader, names: &'a Names, profile: &Profile) -> Result<Self, String> {
        let mut module =
            load(shader.spirv()).map_err(|error| format!("it has no SPIR-V: {error}"))?;
        let class = |id| {
            module
                .types_global_values
                .iter()
                .find(|it| it.result_id == Some(id))
                .and_then(|it| it.operands.first())
        };
        let given = |decoration: &dr::Instruction| match decoration.operands[..] {
            [
                Operand::IdRef(id),
                Operand::Decoration(kind),
                Operand::LiteralBit32(number),
            ] => {
                let list = match (kind, class(id)?) {
                    (Decoration::Binding, _) => &names.bindings,
                    (Decoration::Location, Operand::StorageClass(StorageClass::Input)) => {
                        &names.inputs
                    }
                    (Decoration::Location, _) => &names.outputs,
                    _ => return None,
                };
                Some((id, identifier(list.get(&number)?)?))
            }
            _ => None,
        };
        let mut given: HashMap<_, _> = module.annotations.iter().filter_map(given).collect();
        for instruction in &mut module.debug_names {
            if let [Operand::IdRef(id), Operand::LiteralString(name)] =
                &mut instruction.operands[..]
                && let Some(better) = given.remove(id)
            {
                *name = better;
            }
        }
        let is_description = |it: &dr::Instruction| match (it.class.opcode, &it.operands[..]) {
            (Op::String, [Operand::LiteralString(text)]) => text.starts_with("mersey.reflection"),
            _ => false,
        };
        module.debug_string_source.retain(|it| !is_description(it));
        let options = profile.options();
        let is_relaxed = options.relaxed_floats
            && options
                .tweaks
                .values()
                .all(|it| it.relaxed_floats != Some(false));
        Ok(Self {
            spirv: module,
            reflection: shader.reflection(),
            names,
            floats: if is_relaxed {
                Floats::Relaxed
            } else {
                Floats::Exact
            },
        })
    }

    /// The text that `spirv-as` reads.
    pub fn assembly(&self) -> String {
        let text = self.spirv.disassemble();
        // No decimal number spells these, so they go as raw words.
        let raw = |line: &str| {
            let (head, _) = line
                .rsplit_once(' ')
                .filter(|it| ["NaN", "inf", "-inf"].contains(&it.1))?;
            let id = head.strip_prefix('%')?.split_once(' ')?.0.parse().ok();
            match self
                .spirv
                .types_global_values
                .iter()
                .find(|it| it.result_id == id)?
                .operands[..]
            {
                [Operand::LiteralBit32(bits)] => Some(format!("{head} !{bits:#x}")),
                [Operand::LiteralBit64(bits)] => {
                    Some(format!("{head} !{:#x} !{:#x}", bits as u32, bits >> 32))
                }
                _ => None,
            }
        };
        text.lines()
            .map(|line| raw(line).unwrap_or_else(|| line.into()) + "\n")
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_a_file_cannot_become_code() {
        assert_eq!(
            identifier("x; } void main() {//\n").as_deref(),
            Some("x_void_main")
        );
        assert_eq!(
            ["gl_Position", "3d", "é", ""].map(identifier),
            [None, None, None, None]
        );
    }
}
