//! Types and constants, each declared when it is first used.

use mersey_interface::{Cause, Features, NumberClass};
use mersey_ir::Type;
use mersey_spv::Id;
use mersey_spv::spirv::{Capability, GlslStd450Op as Glsl, Op as Spv, StorageClass};

use crate::Writer;

/// The ids that are asked for most, which are quicker to index than to intern.
#[derive(Default)]
pub(crate) struct Types {
    by_type: [Id; Type::COUNT],
    small_uints: [Id; 32],
    glsl: Id,
    /// The last pointer type that was asked for. Accesses come in runs of one kind.
    pointer: Option<(StorageClass, Id, Id)>,
}

impl Types {
    /// The id of a type, which is the default unless it has been declared.
    pub fn declared(&self, ty: Type) -> Id {
        self.by_type[ty as usize]
    }

    pub fn is_declared(&self, ty: Type) -> bool {
        self.by_type[ty as usize] != Id::default()
    }
}

impl Writer<'_> {
    #[inline]
    pub(crate) fn ty(&mut self, ty: Type) -> Id {
        if !self.types.is_declared(ty) {
            self.declare(ty);
        }
        self.types.by_type[ty as usize]
    }

    #[cold]
    fn declare(&mut self, ty: Type) {
        self.types.by_type[ty as usize] = match ty.components() {
            (Type::Void, _) => self.spv.ty(Spv::TypeVoid, Id::NONE),
            (Type::Bool, _) => self.spv.ty(Spv::TypeBool, Id::NONE),
            (Type::U32, 1) => self.spv.ty(Spv::TypeInt, &[32, 0]),
            (Type::F32, 1) => self.spv.ty(Spv::TypeFloat, &[32]),
            (Type::F64, _) if !self.host.has(Features::FLOAT64) => {
                self.approximate(
                    Cause::MissingFeature,
                    "the host has no doubles, so they are computed as singles".into(),
                );
                self.ty(Type::F32)
            }
            (Type::F64, _) => {
                self.require(Features::FLOAT64);
                self.spv.capability(Capability::Float64);
                self.spv.ty(Spv::TypeFloat, &[64])
            }
            (scalar, count) => {
                let scalar = self.ty(scalar);
                self.vector_ty(scalar, count as u32)
            }
        };
    }

    pub(crate) fn long_ty(&mut self) -> Id {
        self.spv.capability(Capability::Int64);
        self.spv.ty(Spv::TypeInt, &[64, 0])
    }

    pub(crate) fn vector_ty(&mut self, scalar: Id, count: u32) -> Id {
        self.spv.ty(Spv::TypeVector, &[u32::from(scalar), count])
    }

    #[inline]
    pub(crate) fn pointer_ty(&mut self, class: StorageClass, pointee: Id) -> Id {
        let last = self
            .types
            .pointer
            .filter(|last| (last.0, last.1) == (class, pointee));
        let ty = last.map_or_else(|| self.spv.pointer_ty(class, pointee), |last| last.2);
        self.types.pointer = Some((class, pointee, ty));
        ty
    }

    pub(crate) fn array_ty(&mut self, element: Id, count: u32) -> Id {
        let count = self.uint(count);
        self.spv.ty(Spv::TypeArray, &[element, count])
    }

    /// The scalar type of a format's numbers.
    pub(crate) fn class_ty(&mut self, class: NumberClass) -> Id {
        match class {
            NumberClass::Float => self.ty(Type::F32),
            NumberClass::Uint => self.ty(Type::U32),
            NumberClass::Sint => self.spv.ty(Spv::TypeInt, &[32, 1]),
        }
    }

    /// The type of four of a format's numbers.
    pub(crate) fn texel_ty(&mut self, class: NumberClass) -> Id {
        if class == NumberClass::Float {
            return self.ty(Type::F32x4);
        }
        let scalar = self.class_ty(class);
        self.vector_ty(scalar, 4)
    }

    /// Four of a format's numbers as the IR's type, which has no sign.
    pub(crate) fn texel_for_ir(&mut self, class: NumberClass, texel: Id) -> Id {
        if class == NumberClass::Sint {
            self.value(Spv::Bitcast, Type::U32x4, &[texel])
        } else {
            texel
        }
    }

    /// The reverse of [`Writer::texel_for_ir`].
    pub(crate) fn texel_for_format(&mut self, class: NumberClass, texel: Id) -> Id {
        if class != NumberClass::Sint {
            return texel;
        }
        let ty = self.texel_ty(class);
        self.spv.value(Spv::Bitcast, ty, &[texel])
    }

    pub(crate) fn constant(&mut self, ty: Type, bits: u32) -> Id {
        match ty {
            Type::U32 => self.uint(bits),
            _ => self.interned(ty, bits),
        }
    }

    fn interned(&mut self, ty: Type, bits: u32) -> Id {
        let id = self.ty(ty);
        match (ty, bits) {
            (Type::Bool, 0) => self.spv.constant(Spv::ConstantFalse, id, Id::NONE),
            (Type::Bool, _) => self.spv.constant(Spv::ConstantTrue, id, Id::NONE),
            _ => self.spv.constant(Spv::Constant, id, &[bits]),
        }
    }

    #[inline]
    pub(crate) fn uint(&mut self, value: u32) -> Id {
        match self.types.small_uints.get(value as usize) {
            Some(&id) if id != Id::default() => id,
            Some(_) => self.declare_small(value),
            None => self.interned(Type::U32, value),
        }
    }

    #[inline(never)]
    fn declare_small(&mut self, value: u32) -> Id {
        let ty = self.ty(Type::U32);
        let id = self.spv.distinct_constant(ty, value);
        self.types.small_uints[value as usize] = id;
        id
    }

    pub(crate) fn null(&mut self, ty: Type) -> Id {
        if matches!(ty, Type::U32 | Type::F32) {
            return self.constant(ty, 0);
        }
        let ty = self.ty(ty);
        self.spv.constant(Spv::ConstantNull, ty, Id::NONE)
    }

    #[inline]
    pub(crate) fn glsl(&mut self, op: Glsl, ty: Type, operands: &[Id]) -> Id {
        if self.types.glsl == Id::default() {
            self.types.glsl = self.spv.import("GLSL.std.450");
        }
        let ty = self.ty(ty);
        self.spv.extended(self.types.glsl, op as u32, ty, operands)
    }

    /// An integer operation whose second operand is a constant.
    pub(crate) fn with(&mut self, op: Spv, a: Id, b: u32) -> Id {
        let b = self.uint(b);
        self.value(op, Type::U32, &[a, b])
    }

    #[inline]
    pub(crate) fn extract(&mut self, ty: Type, composite: Id, index: u32) -> Id {
        let ty = self.ty(ty);
        self.spv
            .value(Spv::CompositeExtract, ty, &[u32::from(composite), index])
    }
}
