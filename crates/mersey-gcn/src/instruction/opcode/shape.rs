//! The words in which the table is written. A family's signature follows from its data here, so
//! that no row states a fact twice.

use super::family::*;
use super::signature::{Effects, Layout, Signature};
use super::{Encoding, OpcodeInfo};
use crate::instruction::types::Type::{self, *};

/// A row without its name and number.
pub(super) struct Shape {
    signature: Signature,
    family: Family,
}

impl Shape {
    const fn new(dst: Option<Type>, src: &'static [Type], family: Family) -> Self {
        let signature = Signature::new(dst, src);
        Self { signature, family }
    }

    pub(super) const fn with(mut self, effects: Effects) -> Self {
        self.signature.effects = self.signature.effects.union(effects);
        self
    }

    pub(super) const fn laid(mut self, layout: Layout) -> Self {
        self.signature.layout = layout;
        self
    }

    /// The `_d16` form of a load or a store, in which two components share a register.
    pub(super) const fn d16(mut self, half: Half) -> Self {
        self.signature = match self.family {
            Family::Memory(Access::LoadFormat(count)) => {
                Signature::new(result(count.div_ceil(2)), &[])
            }
            Family::Memory(Access::StoreFormat(count)) => {
                Signature::new(None, data(count.div_ceil(2)))
            }
            _ => self.signature,
        };
        self.signature.d16 = Some(half);
        match self.signature.dst {
            Some(_) => self.with(Effects::READS_DST),
            None => self,
        }
    }

    pub(super) const fn row(
        self,
        mnemonic: &'static str,
        encoding: Encoding,
        number: u16,
    ) -> OpcodeInfo {
        OpcodeInfo {
            mnemonic,
            encoding,
            number,
            signature: self.signature,
            family: self.family,
        }
    }
}

/// An opcode of no family that writes a value.
pub(super) const fn op(dst: Type, src: &'static [Type]) -> Shape {
    Shape::new(Some(dst), src, Family::Other)
}

/// An opcode of no family that writes no value.
pub(super) const fn reads(src: &'static [Type]) -> Shape {
    Shape::new(None, src, Family::Other)
}

const fn twice(ty: Type) -> &'static [Type] {
    match ty {
        I16 => &[I16, I16],
        U16 => &[U16, U16],
        F16 => &[F16, F16],
        B32 => &[B32, B32],
        I32 => &[I32, I32],
        U32 => &[U32, U32],
        F32 => &[F32, F32],
        B64 => &[B64, B64],
        I64 => &[I64, I64],
        U64 => &[U64, U64],
        F64 => &[F64, F64],
        _ => panic!("no family works on this type"),
    }
}

/// A data share address, followed by `count` values of `dwords` each.
const fn address_and(count: u8, dwords: u8) -> &'static [Type] {
    match (count, dwords) {
        (0, _) => &[U32],
        (1, 1) => &[U32, B32],
        (1, 2) => &[U32, B64],
        (1, 3) => &[U32, B96],
        (1, 4) => &[U32, B128],
        (2, 1) => &[U32, B32, B32],
        (2, 2) => &[U32, B64, B64],
        _ => panic!("no access has these data"),
    }
}

const fn data(dwords: u8) -> &'static [Type] {
    address_and(1, dwords).split_at(1).1
}

const fn result(dwords: u8) -> Option<Type> {
    Some(Type::untyped(dwords))
}

pub(super) const fn logic(logic: Logic, ty: Type) -> Shape {
    Shape::new(Some(ty), twice(ty), Family::ScalarLogic(logic)).with(Effects::WRITES_SCC)
}

const fn on_exec(family: Family, ty: Type) -> Shape {
    Shape::new(Some(ty), twice(ty).split_at(1).0, family)
        .with(Effects::WRITES_SCC)
        .with(Effects::WRITES_EXEC)
}

pub(super) const fn save_exec(logic: Logic, ty: Type) -> Shape {
    on_exec(Family::SaveExec(logic), ty)
}

pub(super) const fn write_exec(logic: Logic, ty: Type) -> Shape {
    on_exec(Family::WriteExec(logic), ty)
}

pub(super) const fn scalar_cmp(condition: Condition, ty: Type) -> Shape {
    let family = Family::ScalarCompare(ScalarCompare { condition, ty });
    Shape::new(None, twice(ty), family).with(Effects::WRITES_SCC)
}

pub(super) const fn branch(condition: BranchCondition) -> Shape {
    Shape::new(None, &[], Family::Branch(condition)).laid(Layout::Branch)
}

const fn scalar_base(base: ScalarBase) -> &'static [Type] {
    match base {
        ScalarBase::Pointer | ScalarBase::Scratch => &[U64],
        ScalarBase::Buffer => &[B128],
    }
}

pub(super) const fn scalar_load(base: ScalarBase, dwords: u8) -> Shape {
    let family = Family::ScalarLoad(ScalarLoad { base, dwords });
    Shape::new(result(dwords), scalar_base(base), family)
}

/// The sources are the base, and then any data.
pub(super) const fn scalar_access(base: ScalarBase, access: Access) -> Shape {
    let plain = memory(access).signature;
    let src: &[Type] = match (base, plain.src_dwords[0]) {
        (_, 0) => scalar_base(base),
        (ScalarBase::Buffer, 1) => &[B128, B32],
        (ScalarBase::Buffer, 2) => &[B128, B64],
        (ScalarBase::Buffer, _) => &[B128, B128],
        (_, 1) => &[U64, B32],
        (_, 2) => &[U64, B64],
        _ => &[U64, B128],
    };
    Shape::new(plain.dst, src, Family::ScalarAccess(base, access))
}

pub(super) const fn cmp(condition: Condition, ty: Type) -> Shape {
    let src: &[Type] = match (condition, ty) {
        (Condition::Class, F16) => &[F16, U32],
        (Condition::Class, F32) => &[F32, U32],
        (Condition::Class, _) => &[F64, U32],
        _ => twice(ty),
    };
    let family = Family::VectorCompare(VectorCompare {
        condition,
        ty,
        writes_exec: false,
        signalling: false,
    });
    Shape::new(None, src, family).with(Effects::WRITES_MASK)
}

pub(super) const fn cmpx(condition: Condition, ty: Type) -> Shape {
    let mut shape = cmp(condition, ty).with(Effects::WRITES_EXEC);
    if let Family::VectorCompare(compare) = &mut shape.family {
        compare.writes_exec = true;
    }
    shape
}

pub(super) const fn cmps(condition: Condition, ty: Type) -> Shape {
    signalling(cmp(condition, ty))
}

pub(super) const fn cmpsx(condition: Condition, ty: Type) -> Shape {
    signalling(cmpx(condition, ty))
}

const fn signalling(mut shape: Shape) -> Shape {
    if let Family::VectorCompare(compare) = &mut shape.family {
        compare.signalling = true;
    }
    shape
}

pub(super) const fn ds(operation: DsOperation) -> Shape {
    use DsOperation::*;
    let (dst, src): (_, &[Type]) = match operation {
        Read(size) => (result(size.dwords()), &[U32]),
        Write(size) => (None, address_and(1, size.dwords())),
        Read2(size, _) => (result(2 * size.dwords()), &[U32]),
        Write2(size, _) => (None, address_and(2, size.dwords())),
        Exchange2(size, _) => (result(2 * size.dwords()), address_and(2, size.dwords())),
        Atomic { op, size, returns } => (
            if returns { result(size.dwords()) } else { None },
            address_and(op.operands(), size.dwords()),
        ),
        AtomicSrc2 { .. } => (None, &[U32]),
        Swizzle | OrderedCount => (Some(B32), &[B32]),
        Push | Pull => (Some(B32), &[U32, B32]),
        Append | Consume => (Some(U32), &[]),
        WaveSync | Nop => (None, &[]),
    };
    let shape = Shape::new(dst, src, Family::DataShare(operation));
    match operation {
        Swizzle | Push | Pull | Nop => shape,
        _ => shape.with(Effects::READS_M0),
    }
}

pub(super) const fn ds_atomic(op: AtomicOp, size: DataSize) -> Shape {
    let returns = false;
    ds(DsOperation::Atomic { op, size, returns })
}

pub(super) const fn ds_rtn(op: AtomicOp, size: DataSize) -> Shape {
    let returns = true;
    ds(DsOperation::Atomic { op, size, returns })
}

pub(super) const fn ds_src2(op: AtomicOp, size: DataSize) -> Shape {
    ds(DsOperation::AtomicSrc2 { op, size })
}

pub(super) const fn wave_sync(src: &'static [Type]) -> Shape {
    Shape::new(None, src, Family::DataShare(DsOperation::WaveSync)).with(Effects::READS_M0)
}

pub(super) const fn memory(access: Access) -> Shape {
    let (dst, src): (_, &[Type]) = match access {
        Access::Load(size) => (result(size.dwords()), &[]),
        Access::Store(size) => (None, data(size.dwords())),
        Access::LoadFormat(components) => (result(components), &[]),
        Access::StoreFormat(components) => (None, data(components)),
        Access::Atomic(op, size) => (result(size.dwords()), data(op.operands() * size.dwords())),
    };
    Shape::new(dst, src, Family::Memory(access))
}

pub(super) const fn atomic(op: AtomicOp, size: DataSize) -> Shape {
    memory(Access::Atomic(op, size))
}

pub(super) const fn image(kind: ImageKind, mut suffixes: &[ImageModifiers]) -> Shape {
    let mut modifiers = ImageModifiers::empty();
    while let [first, rest @ ..] = suffixes {
        modifiers = modifiers.union(*first);
        suffixes = rest;
    }
    Shape::new(None, &[], Family::Image(ImageOperation { kind, modifiers }))
}
