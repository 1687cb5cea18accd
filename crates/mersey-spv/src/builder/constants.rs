//! Constants whose words depend on their type, and short ways to the commonest.

use super::emit::{Place, Shape, Yield};
use super::{Builder, Encode, Section, Word};
use crate::spirv::{MemorySemantics, Op, Scope};
use crate::words::opening;
use crate::{Error, Id, Literal, Scalar, ScopeId, SemanticsId, Type};

const CONSTANT: Shape = Shape::new(
    Op::Constant,
    Place::Once(Section::Declarations),
    Yield::Typed,
);
const SPEC_CONSTANT: Shape = Shape::new(
    Op::SpecConstant,
    Place::In(Section::Declarations),
    Yield::Typed,
);
const SPEC_CONSTANT_OP: Shape = Shape::new(
    Op::SpecConstantOp,
    Place::In(Section::Declarations),
    Yield::Typed,
);

/// Types and constants.
///
/// They are interned by their words, so 0.0 and -0.0 differ, as do NaNs with different bits.
/// Specialisation constants are never merged.
impl Builder {
    /// The type of a Rust number: `b.type_of::<f32>()`.
    pub fn type_of<T: Scalar>(&mut self) -> Type {
        T::declare(self)
    }

    /// A constant of the type of a Rust number: `b.constant_of(1u32)`.
    pub fn constant_of<T: Scalar>(&mut self, value: T) -> Id {
        let ty = self.aside(T::declare);
        self.constant(ty, value)
    }

    /// `OpConstant`, at the width of its type.
    #[inline]
    #[doc(alias = "OpConstant")]
    pub fn constant(&mut self, result_type: Type, value: impl Into<Literal>) -> Id {
        let (value, Type(ty)) = (value.into(), result_type);
        let Some(word) = self.ids.get(ty).word_type.and_then(|ty| value.word(ty)) else {
            return self.number(CONSTANT, result_type, value);
        };
        // Most calls are for a constant of one word that the module has already.
        let known = self.known_declaration(&[opening(Op::Constant, 4), ty.0, 0, word]);
        known.unwrap_or_else(|| self.new_word(result_type, word))
    }

    /// `OpSpecConstant`, at the width of its type.
    #[doc(alias = "OpSpecConstant")]
    pub fn spec_constant(&mut self, result_type: Type, default: impl Into<Literal>) -> Id {
        self.number(SPEC_CONSTANT, result_type, default.into())
    }

    /// `OpSpecConstantOp`. The `literals` are the indices of a shuffle, an extract or an insert.
    #[doc(alias = "OpSpecConstantOp")]
    pub fn spec_constant_op(
        &mut self,
        result_type: Type,
        op: Op,
        operands: &[Id],
        literals: &[u32],
    ) -> Id {
        let op = op.word_and_needs(|need| self.require(need));
        self.emit(
            SPEC_CONSTANT_OP,
            |builder| [result_type.word(builder), op],
            |builder| (operands, literals).encode(builder),
        )
    }

    /// The constant that names a scope.
    pub fn scope(&mut self, scope: Scope) -> ScopeId {
        self.requirements.has_device_scope |= scope == Scope::Device;
        let code = scope.word_and_needs(|need| self.require(need));
        ScopeId(self.constant_of(code))
    }

    /// The constant that holds a mask of memory semantics.
    pub fn semantics(&mut self, semantics: MemorySemantics) -> SemanticsId {
        let bits = semantics.word_and_needs(|need| self.require(need));
        SemanticsId(self.constant_of(bits))
    }

    #[inline(never)]
    fn number(&mut self, shape: Shape, ty: Type, value: Literal) -> Id {
        self.emit(
            shape,
            |builder| [ty.word(builder)],
            |builder| builder.encode_literal(shape.op, ty.0.0, value),
        )
    }

    #[inline(never)]
    fn new_word(&mut self, ty: Type, word: u32) -> Id {
        self.emit(CONSTANT, |_| [ty.0.0, word], |_| {})
    }

    pub(super) fn encode_literal(&mut self, op: Op, ty: u32, value: Literal) {
        match value.bits(self.declaration(ty)) {
            Some((bits, words)) => {
                (0..words).for_each(|word| ((bits >> (32 * word)) as u32).encode(self))
            }
            None => self.fail(Error::Literal(op)),
        }
    }
}
