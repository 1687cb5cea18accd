//! Recognises the compute shaders with which games fill and copy memory.

use mersey_gcn::{Access, Family, Fields, ImageKind, Opcode, Operand, ScalarOffset, Vgpr};
use mersey_interface::{ImageView, Pattern, Resource, Slot};

use crate::cfg::{Program, vector_writes};

/// No such shader is longer.
const MAX_INSTRUCTIONS: usize = 64;

/// What a VGPR holds.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    Scalar,
    LoadedFrom(Slot),
    /// Sums and products of the thread's numbers and of scalars.
    Index,
    Other,
}

/// Whether an instruction keeps an index in order. Compression metadata is cleared at addresses whose bits
/// are shuffled, and an emulator must not take that for a fill of the memory.
fn keeps_order(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        VAddI32
            | VSubI32
            | VSubrevI32
            | VMulLoU32
            | VMulLoI32
            | VMulU32U24
            | VMulI32I24
            | VMadU32U24
            | VMadI32I24
            | VLshlB32
            | VLshlrevB32
            | VOrB32
    )
}

/// How many registers name a texel, in the view that a shader has of a T#.
fn coordinates(resources: &[Resource], slot: Slot) -> Option<u8> {
    use ImageView::*;
    let views = resources.iter().filter(|it| it.descriptor() == Some(slot));
    let counts = views.filter_map(|it| match it {
        Resource::SampledImage { view, .. } | Resource::StorageImage { view, .. } => {
            Some(match view {
                D1 => 1,
                D2 | D1Array => 2,
                D2MultisampledArray => 4,
                _ => 3,
            })
        }
        _ => None,
    });
    counts.max()
}

/// `resources` are those that the program's shader has.
pub fn pattern(program: &Program, resources: &[Resource]) -> Option<Pattern> {
    if !program.writes_memory || program.insts.len() > MAX_INSTRUCTIONS {
        return None;
    }
    let (mut vgprs, mut found) = ([Held::Index; 256], None);
    // The SGPRs that may differ between waves. Those after the user data hold the group's number.
    let mut varying = u128::MAX << program.user_sgprs();
    for inst in program
        .blocks
        .iter()
        .flat_map(|block| block.insts.clone())
        .map(|at| &program.insts[at as usize])
    {
        let instruction = &inst.instruction;
        let (mut held, mut stored) = (Held::Other, None);
        let varies = |it| matches!(it, Operand::Sgpr(sgpr) if varying >> sgpr.0 & 1 != 0);
        let is_index =
            |vgpr: Vgpr| matches!(vgprs.get(vgpr.index()), Some(Held::Scalar | Held::Index));
        let is_in_order =
            match instruction.fields {
                Fields::Buffer(it) => (0..u8::from(it.idxen) + u8::from(it.offen))
                    .all(|at| is_index(it.vaddr.plus(at))),
                Fields::Image(it) => (0..coordinates(resources, inst.descriptor?)?)
                    .all(|at| is_index(it.vaddr.plus(at))),
                _ => instruction.opcode != Opcode::SXorB32,
            };
        is_in_order.then_some(())?;
        match (instruction.fields, instruction.opcode.family()) {
            (Fields::VectorAlu(alu), _) if instruction.opcode == Opcode::VMovB32 => {
                held = match alu.src[0] {
                    Operand::Vgpr(from) => vgprs[from.index()],
                    source if varies(source) => Held::Index,
                    _ => Held::Scalar,
                };
            }
            (Fields::VectorAlu(alu), _)
                if keeps_order(instruction.opcode)
                    && alu
                        .src
                        .iter()
                        .all(|&it| !matches!(it, Operand::Vgpr(from) if !is_index(from))) =>
            {
                held = Held::Index
            }
            (Fields::Buffer(buffer), Family::Memory(access)) => match access {
                Access::Load(_) | Access::LoadFormat(_) => {
                    held = Held::LoadedFrom(inst.descriptor?)
                }
                Access::Store(size) => stored = Some((buffer.vdata, size.dwords())),
                Access::StoreFormat(count) => stored = Some((buffer.vdata, count)),
                Access::Atomic(..) => return None,
            },
            (Fields::Image(image), Family::Image(operation)) => match operation.kind {
                ImageKind::Load => held = Held::LoadedFrom(inst.descriptor?),
                ImageKind::Store => stored = Some((image.vdata, image.components(operation))),
                _ => return None,
            },
            (Fields::Flat(_) | Fields::DataShare(_), _) => return None,
            _ => {}
        }
        if let Some((first, count)) = stored {
            for &data in vgprs.iter().skip(first.index()).take(count.into()) {
                let store = (inst.descriptor?, data);
                if *found.get_or_insert(store) != store {
                    return None;
                }
            }
        }
        vgprs[vector_writes(instruction)].fill(held);
        let is_fixed = match instruction.fields {
            Fields::ScalarAlu(alu) => {
                matches!(
                    instruction.opcode,
                    Opcode::SMovB32 | Opcode::SMovB64 | Opcode::SMovkI32
                ) && !varies(alu.src[0])
            }
            Fields::ScalarMemory(load) => {
                !varies(Operand::Sgpr(load.base))
                    && !matches!(load.offset, ScalarOffset::Bytes(it) if varies(Operand::Sgpr(it)))
            }
            _ => false,
        };
        let written = inst.scalar_writes().registers;
        varying = if is_fixed {
            varying & !written
        } else {
            varying | written
        };
    }
    match found? {
        (_, Held::Scalar) => Some(Pattern::Fill),
        (target, Held::LoadedFrom(source)) if source != target => Some(Pattern::Copy),
        _ => None,
    }
}
