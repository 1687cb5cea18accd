//! What a module says about itself: requirements, models, entry points, modes and decorations.

use super::emit::{Place, Shape, Yield};
use super::{Builder, Section};
use crate::operands::{Decoration, ExecutionMode, Parameters};
use crate::spirv::{AddressingModel, Capability, ExecutionModel, MemoryModel, Op};
use crate::{Error, Id, Type};

const fn statement(op: Op, section: Section) -> Shape {
    Shape::new(op, Place::In(section), Yield::Nothing)
}

/// Settings of the module.
impl Builder {
    /// `OpCapability`, for one that does not follow from what is used, or to choose among several
    /// that would do.
    #[doc(alias = "OpCapability")]
    pub fn capability(&mut self, capability: Capability) {
        self.requirements.add_capability(capability);
    }

    /// Keeps a capability from being inferred. For example, a shader that only loads and stores
    /// halves can do without `Float16`.
    pub fn forgo(&mut self, capability: Capability) {
        self.requirements.forgo(capability);
    }

    /// `OpExtension`, for one that does not follow from what is used, or to choose among several
    /// that would do.
    #[doc(alias = "OpExtension")]
    pub fn extension(&mut self, name: &str) {
        if name.contains('\0') {
            return self.fail(Error::NulInString);
        }
        self.requirements.add_extension(name);
    }

    /// `OpMemoryModel`. Without this call a kernel gets `Physical64` and `OpenCL`. Any other module
    /// gets `Logical` and `GLSL450`, or `PhysicalStorageBuffer64` and `Vulkan` if it has their
    /// capabilities.
    #[doc(alias = "OpMemoryModel")]
    pub fn memory_model(&mut self, addressing: AddressingModel, memory: MemoryModel) {
        self.models = Some((addressing, memory));
    }

    /// `OpEntryPoint`. Its interface is the global variables that its call tree uses when the
    /// module is finished, and those in `unused`. Before SPIR-V 1.4 only inputs and outputs count.
    #[doc(alias = "OpEntryPoint")]
    pub fn entry_point(&mut self, model: ExecutionModel, function: Id, name: &str, unused: &[Id]) {
        let shape = const { statement(Op::EntryPoint, Section::EntryPoints) };
        self.emit_plainly(shape, (model, (function, name)));
        self.widen_interface(function, unused);
    }

    /// `OpConditionalEntryPointINTEL`, whose interface is made as an [entry
    /// point's](Self::entry_point).
    #[doc(alias = "OpConditionalEntryPointINTEL")]
    pub fn conditional_entry_point_intel(
        &mut self,
        condition: Id,
        model: ExecutionModel,
        function: Id,
        name: &str,
        unused: &[Id],
    ) {
        let shape = const { statement(Op::ConditionalEntryPointINTEL, Section::EntryPoints) };
        self.emit_plainly(shape, ((condition, model), (function, name)));
        self.widen_interface(function, unused);
    }

    fn widen_interface(&mut self, function: Id, variables: &[Id]) {
        let first = self.uses.len();
        variables
            .iter()
            .for_each(|&variable| self.mention(variable));
        self.uses.attribute(first, function);
    }

    /// `OpExecutionMode`, or `OpExecutionModeId` for a mode that has ids.
    #[doc(alias = "OpExecutionMode")]
    pub fn execution_mode(&mut self, entry_point: Id, mode: ExecutionMode) {
        if let Parameters::Ids = mode.parameters() {
            return self.execution_mode_id(entry_point, mode);
        }
        let shape = const { statement(Op::ExecutionMode, Section::Modes) };
        self.emit_plainly(shape, (entry_point, mode));
    }

    /// `OpDecorate`, or `OpDecorateId` or `OpDecorateString` for a decoration that needs it.
    #[doc(alias = "OpDecorate")]
    pub fn decorate(&mut self, target: impl Into<Id>, decoration: Decoration<'_>) {
        let (shape, target) = (
            const { statement(Op::Decorate, Section::Annotations) },
            target.into(),
        );
        match decoration.parameters() {
            Parameters::Ids => self.decorate_id(target, decoration),
            Parameters::Strings => self.decorate_string(target, decoration),
            Parameters::Literals => self.emit_plainly(shape, (target, decoration)),
        }
    }

    /// `OpMemberDecorate`, or `OpMemberDecorateIdEXT` or `OpMemberDecorateString` for a decoration
    /// that needs it.
    #[doc(alias = "OpMemberDecorate")]
    pub fn member_decorate(&mut self, structure: Type, member: u32, decoration: Decoration<'_>) {
        let shape = const { statement(Op::MemberDecorate, Section::Annotations) };
        match decoration.parameters() {
            Parameters::Ids => self.member_decorate_id_ext(structure, member, decoration),
            Parameters::Strings => self.member_decorate_string(structure, member, decoration),
            Parameters::Literals => self.emit_plainly(shape, (structure, (member, decoration))),
        }
    }
}
