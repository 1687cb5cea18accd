//! The needs that the grammar does not state, because they depend on operands or on their types.

use super::Builder;
use crate::Id;
use crate::builder::literal::WordType;
use crate::spirv::need::{Need, need};
use crate::spirv::{Dim, GroupOperation, ImageFormat, Op, StorageClass};
use crate::words::Instruction;

/// The need for any one of some capabilities.
macro_rules! any_of {
    ($($capability:ident),*) => {
        need!(stringify!($($capability),*), Always, [$($capability),*], [])
    };
}

type Needed = Option<&'static Need>;

/// The `Sampled` operand of an image type: 0 in a kernel, and this for a storage image.
const STORAGE: u32 = 2;

const fn is_between(op: Op, first: Op, last: Op) -> bool {
    first as u32 <= op as u32 && op as u32 <= last as u32
}

const fn is_type(op: Op) -> bool {
    is_between(op, Op::TypeInt, Op::TypePointer)
}

const fn is_atomic(op: Op) -> bool {
    is_between(op, Op::AtomicLoad, Op::AtomicXor)
}

const fn is_reduction(op: Op) -> bool {
    is_between(op, Op::GroupNonUniformIAdd, Op::GroupNonUniformLogicalXor)
}

pub(super) const fn has_rule(op: Op) -> bool {
    use Op::*;
    is_type(op)
        || is_atomic(op)
        || is_reduction(op)
        || matches!(
            op,
            ExtInstImport | Variable | ImageRead | ImageSparseRead | ImageWrite
        )
        || matches!(op, AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT)
}

impl Builder {
    /// Follows the instruction that was just completed at `start`.
    pub(super) fn apply_rule(&mut self, op: Op, start: usize) {
        let instruction = Instruction(&self.frame.body[start..]);
        let (needs, narrow) = (
            self.needs_of(op, instruction),
            self.narrow_widths(op, instruction),
        );
        let word_type = match (op, instruction.word(2)) {
            (Op::TypeInt, 32) => Some(WordType::Int),
            (Op::TypeFloat, 32) => Some(WordType::Float),
            _ => None,
        };
        if is_type(op)
            && let Some(info) = self.ids.infos.get_mut(instruction.word(1) as usize)
        {
            (info.narrow, info.word_type) = (narrow, word_type);
        }
        needs
            .into_iter()
            .flatten()
            .for_each(|need| self.require(need));
    }

    fn narrow_widths(&self, op: Op, ty: Instruction<'_>) -> u8 {
        let of = |&part: &u32| self.ids.get(Id(part)).narrow;
        match (op, ty.word(2)) {
            (Op::TypeInt | Op::TypeFloat, width @ (8 | 16)) => width as u8,
            (Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray, part) => {
                of(&part)
            }
            (Op::TypeStruct, _) => ty.0[2..].iter().map(of).fold(0, |all, part| all | part),
            _ => 0,
        }
    }

    fn needs_of(&self, op: Op, instruction: Instruction<'_>) -> [Needed; 3] {
        let word = |at| instruction.word(at);
        let one = match (op, word(2)) {
            (Op::TypeImage, _) => return self.needs_of_image(instruction),
            (Op::TypePointer, class) => {
                let narrow = self.ids.get(Id(word(3))).narrow;
                let need = |width: u8| storage(StorageClass::from_code(class)?, narrow & width);
                return [need(8), need(16), None];
            }
            (Op::TypeInt, 8) => any_of!(Int8),
            (Op::TypeInt, 16) => any_of!(Int16),
            (Op::TypeInt, 32) => None,
            (Op::TypeInt, 64) => any_of!(Int64),
            (Op::TypeInt, 4) => any_of!(Int4TypeINTEL, ArbitraryPrecisionIntegersALTERA),
            (Op::TypeInt, _) => any_of!(ArbitraryPrecisionIntegersALTERA),
            // With an encoding it is not a half.
            (Op::TypeFloat, 16) if instruction.0.len() == 3 => any_of!(Float16, Float16Buffer),
            (Op::TypeFloat, 64) => any_of!(Float64),
            (Op::TypeVector, _) => match word(3) {
                ..=4 => None,
                8 | 16 => any_of!(Vector16, LongVectorEXT),
                _ => any_of!(LongVectorEXT),
            },
            (Op::Variable, _) => self.need_of_variable(instruction),
            (Op::ImageRead | Op::ImageSparseRead, _) if self.lacks_format(word(3)) => {
                any_of!(StorageImageReadWithoutFormat)
            }
            (Op::ImageWrite, _) if self.lacks_format(word(1)) => {
                any_of!(StorageImageWriteWithoutFormat)
            }
            (Op::ExtInstImport, _)
                if instruction.0[2..]
                    .iter()
                    .flat_map(|it| it.to_le_bytes())
                    .take(12)
                    .eq(*b"NonSemantic.") =>
            {
                need!(
                    "a non-semantic set",
                    Since(V1_6),
                    [],
                    ["SPV_KHR_non_semantic_info"]
                )
            }
            (Op::AtomicStore, _) => atomic(op, self.declaration(self.type_of_value(word(4)))),
            (Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT, _) => {
                atomic(op, self.declaration(word(1)))
            }
            _ if is_atomic(op) => atomic(op, self.declaration(word(1))),
            _ if is_reduction(op) && word(4) <= GroupOperation::ExclusiveScan as u32 => {
                any_of!(GroupNonUniformArithmetic)
            }
            _ => None,
        };
        [one, None, None]
    }

    fn needs_of_image(&self, image: Instruction<'_>) -> [Needed; 3] {
        let [dim, arrayed, multisampled, sampled] = [3, 5, 6, 7].map(|at| image.word(at));
        let (dim, component) = (Dim::from_code(dim), self.declaration(image.word(2)));
        let shape = match (dim, arrayed, sampled) {
            (_, _, 0) => any_of!(ImageBasic),
            (Some(Dim::Dim1D), _, STORAGE) => any_of!(Image1D),
            (Some(Dim::Rect), _, STORAGE) => any_of!(ImageRect),
            (Some(Dim::Buffer), _, STORAGE) => any_of!(ImageBuffer),
            (Some(Dim::Cube), 1, STORAGE) => any_of!(ImageCubeArray),
            (Some(Dim::Cube), 1, _) => any_of!(SampledCubeArray),
            (Some(Dim::Dim2D), 1, STORAGE) if multisampled == 1 => any_of!(ImageMSArray),
            _ => None,
        };
        let access = match (dim, multisampled, sampled) {
            (Some(Dim::Dim2D), 1, STORAGE) => any_of!(StorageImageMultisample),
            (.., 0) if image.word(9) == crate::spirv::AccessQualifier::ReadWrite as u32 => {
                any_of!(ImageReadWrite)
            }
            _ => None,
        };
        let is_wide = component.is(Op::TypeInt) && component.word(2) == 64;
        [
            shape,
            access,
            if is_wide {
                any_of!(Int64ImageEXT)
            } else {
                None
            },
        ]
    }

    fn need_of_variable(&self, variable: Instruction<'_>) -> Needed {
        use StorageClass::{StorageBuffer, Uniform, UniformConstant};
        let pointee = self.declaration(self.declaration(variable.word(1)).word(3));
        match StorageClass::from_code(variable.word(3))? {
            UniformConstant | Uniform | StorageBuffer if pointee.is(Op::TypeRuntimeArray) => {
                any_of!(RuntimeDescriptorArray)
            }
            _ => None,
        }
    }

    fn lacks_format(&self, image: u32) -> bool {
        let ty = self.declaration(self.type_of_value(image));
        let is_attachment = matches!(
            Dim::from_code(ty.word(3)),
            Some(Dim::SubpassData | Dim::TileImageDataEXT)
        );
        ty.is(Op::TypeImage)
            && ty.word(7) == STORAGE
            && ty.word(8) == ImageFormat::Unknown as u32
            && !is_attachment
    }
}

/// The need of memory that holds numbers of 8 or of 16 bits.
fn storage(class: StorageClass, width: u8) -> Needed {
    use StorageClass::*;
    match (class, width) {
        (StorageBuffer | PhysicalStorageBuffer, 8) => any_of!(StorageBuffer8BitAccess),
        (StorageBuffer | PhysicalStorageBuffer, 16) => any_of!(StorageBuffer16BitAccess),
        (Uniform, 8) => any_of!(UniformAndStorageBuffer8BitAccess),
        (Uniform, 16) => any_of!(UniformAndStorageBuffer16BitAccess),
        (PushConstant, 8) => any_of!(StoragePushConstant8),
        (PushConstant, 16) => any_of!(StoragePushConstant16),
        (Input | Output, 16) => any_of!(StorageInputOutput16),
        _ => None,
    }
}

fn atomic(op: Op, ty: Instruction<'_>) -> Needed {
    match (op, ty.word(2)) {
        _ if ty.is(Op::TypeVector) => any_of!(AtomicFloat16VectorNV),
        (Op::AtomicFAddEXT, 16) => any_of!(AtomicFloat16AddEXT),
        (Op::AtomicFAddEXT, 32) => any_of!(AtomicFloat32AddEXT),
        (Op::AtomicFAddEXT, 64) => any_of!(AtomicFloat64AddEXT),
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 16) => any_of!(AtomicFloat16MinMaxEXT),
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 32) => any_of!(AtomicFloat32MinMaxEXT),
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 64) => any_of!(AtomicFloat64MinMaxEXT),
        (_, 64) if ty.is(Op::TypeInt) => any_of!(Int64Atomics),
        _ => None,
    }
}
