//! Which instructions can be spelled, so that their text assembles to the same words. For GFX7
//! the assembler is `llvm-mc`, and for Neo, which that does not know, it is ours.

use std::collections::HashSet;

use super::constant::Number;
use crate::instruction::*;

/// Why the text of `instruction`, which was decoded from `words`, would not give them back.
pub(super) fn obstacle(isa: Isa, instruction: &Instruction, words: &[u32]) -> Option<&'static str> {
    let opcode = instruction.opcode;
    let signature = opcode.signature();
    if !instruction.encode().eq(words.iter().copied()) {
        return Some("stray bits");
    }
    if isa != Isa::Base {
        let again = isa.assemble(&instruction.to_string());
        return (again.as_deref() != Ok(words))
            .then_some("operands that the assembler would change or refuse");
    }
    match &instruction.fields {
        Fields::ScalarAlu(alu) => scalar_alu(alu, opcode),
        Fields::ScalarMemory(load) => match load.offset {
            ScalarOffset::Dwords(..256) if instruction.size == 2 => Some(SHRINKS),
            _ => (signature.dst.is_some() && load.sdst >= Sgpr::M0).then_some(OPERAND),
        },
        Fields::VectorAlu(alu) => vector_alu(alu, opcode),
        Fields::Interp(_) => None,
        Fields::DataShare(access) => match opcode.family() {
            Family::DataShare(DsOperation::WaveSync | DsOperation::OrderedCount) => {
                (!access.gds).then_some(MODIFIER)
            }
            Family::DataShare(DsOperation::Nop) => {
                (*access != DataShare::default()).then_some(MODIFIER)
            }
            _ => None,
        },
        Fields::Buffer(access) => {
            let loads_one = signature.src.is_empty() && signature.dst_dwords == 1;
            let takes_tfe = signature.src.is_empty() && access.format.is_none() && !access.lds;
            (access.lds && !loads_one || access.tfe && !takes_tfe).then_some(MODIFIER)
        }
        Fields::Image(access) => image(access, opcode),
        Fields::Flat(access) => access.tfe.then_some(MODIFIER),
        Fields::Export(export) => {
            let halves_differ = (export.enable ^ export.enable >> 1) & 0b0101 != 0;
            (export.compressed && halves_differ).then_some("half of a packed pair")
        }
    }
}

const SHRINKS: &str = "a literal that llvm-mc would shorten";
const OPERAND: &str = "an operand that llvm-mc refuses";
const MODIFIER: &str = "modifiers that llvm-mc refuses";

fn shrinks(operand: Operand, ty: Type) -> bool {
    matches!(operand, Operand::Literal(bits) if Number::Int(bits.into()).operand(ty, Isa::Base) != Ok(operand))
}

fn scalar_alu(alu: &ScalarAlu, opcode: Opcode) -> Option<&'static str> {
    use Opcode::*;
    let takes_only_registers = matches!(
        opcode,
        SSetpcB64 | SRfeB64 | SMovrelsB32 | SMovrelsB64 | SCbranchJoin
    );
    let refused = |operand| match operand {
        Operand::Sgpr(_) => false,
        Operand::Literal(_) if opcode == SCbranchGFork => true,
        _ => takes_only_registers,
    };
    if opcode.encoding() == Encoding::Sopk {
        return None;
    }
    (alu.src.iter().zip(opcode.signature().src)).find_map(|(&operand, &ty)| {
        (refused(operand).then_some(OPERAND)).or(shrinks(operand, ty).then_some(SHRINKS))
    })
}

/// Whether the instruction reads more scalar values than the vector unit can fetch.
pub(super) fn overloads_constant_bus(isa: Isa, alu: &VectorAlu, opcode: Opcode) -> bool {
    let signature = opcode.signature();
    let implicit = [
        (
            Effects::READS_VCC,
            (Operand::Sgpr(Sgpr::VCC_LO), isa.mask_dwords()),
        ),
        (Effects::READS_M0, (Operand::Sgpr(Sgpr::M0), 1)),
    ];
    let implicit = (implicit.into_iter())
        .filter_map(|(effect, value)| signature.effects.contains(effect).then_some(value));
    let explicit = alu
        .src
        .into_iter()
        .zip(signature.src.iter().map(|&ty| isa.dwords(ty)));
    let scalars = explicit
        .filter(|value| match value.0 {
            Operand::Vgpr(_) | Operand::Int(_) | Operand::Float(_) => false,
            Operand::LdsDirect | Operand::Null => false,
            // `M0` can select the lane without the bus.
            Operand::Sgpr(Sgpr::M0) => signature.layout != Layout::WriteLane,
            _ => true,
        })
        .chain(implicit);
    let is_wide_shift = matches!(
        opcode,
        Opcode::VLshlrevB64 | Opcode::VLshrrevB64 | Opcode::VAshrrevI64
    );
    HashSet::<_>::from_iter(scalars).len() > 1 + usize::from(isa.is_rdna() && !is_wide_shift)
}

fn vector_alu(alu: &VectorAlu, opcode: Opcode) -> Option<&'static str> {
    let signature = opcode.signature();
    let layout = signature.layout;
    if overloads_constant_bus(Isa::Base, alu, opcode) {
        return Some("two scalar sources");
    }
    if matches!(layout, Layout::ReadLane | Layout::WriteLane) && alu.form == VectorForm::Long {
        return Some("a VOP3 form that llvm-mc lacks");
    }
    if signature.src == [Type::F16]
        && alu.form == VectorForm::Long
        && alu.src[0].constant32().is_some()
    {
        return Some(OPERAND);
    }
    let makes_float = signature.dst.is_some_and(Type::is_float);
    if (alu.clamp || alu.omod != OutputModifier::None) && !makes_float {
        return Some(MODIFIER);
    }
    for (index, (&operand, &ty)) in alu.src.iter().zip(signature.src).enumerate() {
        let is_implied = matches!(
            (layout, index),
            (Layout::Accumulate | Layout::ConstantAddend, 2) | (Layout::ConstantFactor, 1)
        );
        let takes_sign = ty.is_float() || opcode == Opcode::VCndmaskB32 && ty != Type::Mask;
        if (alu.abs | alu.neg) >> index & 1 != 0 && (is_implied || !takes_sign) {
            return Some(MODIFIER);
        } else if !is_implied && refuses(opcode, index, operand, ty) {
            return Some(OPERAND);
        } else if !is_implied && shrinks(operand, ty) {
            return Some(SHRINKS);
        }
    }
    None
}

/// Whether `llvm-mc` refuses `operand` as source `index` of a vector ALU opcode.
fn refuses(opcode: Opcode, index: usize, operand: Operand, ty: Type) -> bool {
    let layout = opcode.signature().layout;
    let is_reversed = opcode.mnemonic().contains("rev_") && opcode != Opcode::VBfrevB32;
    let is_relative = matches!(opcode, Opcode::VMovrelsB32 | Opcode::VMovrelsdB32);
    match (operand, layout, index) {
        (Operand::Vgpr(_), ..) => layout == Layout::WriteLane,
        _ if is_relative || ty == Type::B128 => true,
        (Operand::LdsDirect, ..) => index != 0 || layout == Layout::WriteLane || is_reversed,
        (_, Layout::ReadLane, 0) => true,
        (Operand::Sgpr(first), ..) => !first.is_aligned(ty.dwords()),
        (Operand::Literal(_), Layout::ReadLane | Layout::WriteLane, 1) => true,
        _ => ty == Type::Mask,
    }
}

fn image(access: &Image, opcode: Opcode) -> Option<&'static str> {
    let Family::Image(operation) = opcode.family() else {
        return None;
    };
    let dmask_fits = match operation.kind {
        ImageKind::Gather => access.dmask.is_power_of_two(),
        ImageKind::Atomic(op) => match access.dmask {
            0b0001 => op.operands() == 1,
            0b0011 => true,
            0b1111 => op.operands() == 2,
            _ => false,
        },
        _ => true,
    };
    (!dmask_fits || access.resource.room(Isa::Base) < 8).then_some(MODIFIER)
}
