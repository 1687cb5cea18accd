//! Which instructions can be spelled, so that their text assembles to the same words, both here and
//! with `llvm-mc`. That does not know Neo, so there only our assembler counts.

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
    if isa != Isa::Base && isa.assemble(&instruction.to_string()).as_deref() != Ok(words) {
        return Some("operands that the assembler would change or refuse");
    }
    // A load into LDS is of a dword or less, and takes the whole register.
    let loads_one =
        signature.src.is_empty() && signature.dst_dwords == 1 && signature.d16.is_none();
    match &instruction.fields {
        _ if isa == Isa::Neo => None,
        Fields::ScalarAlu(alu) => scalar_alu(isa, alu, opcode),
        Fields::ScalarMemory(access) => scalar_memory(instruction, access),
        Fields::VectorAlu(alu) => vector_alu(isa, alu, opcode),
        Fields::Interp(interp) => {
            let is_scaled = interp
                .long
                .is_some_and(|it| it.omod != OutputModifier::None);
            (is_scaled && opcode == Opcode::VInterpP2F16).then_some(MODIFIER)
        }
        Fields::DataShare(access) => match opcode.family() {
            Family::DataShare(DsOperation::WaveSync | DsOperation::OrderedCount) => {
                (!access.gds).then_some(MODIFIER)
            }
            Family::DataShare(DsOperation::Push | DsOperation::Pull) => {
                access.gds.then_some(MODIFIER)
            }
            Family::DataShare(DsOperation::Nop) => {
                (*access != DataShare::default()).then_some(MODIFIER)
            }
            _ => None,
        },
        Fields::Buffer(access) if runs_into_vcc(access.resource, 4) => Some(OPERAND),
        Fields::Buffer(access) => {
            let takes_tfe = signature.src.is_empty() && access.format.is_none() && !access.lds;
            let is_atomic = matches!(opcode.family(), Family::Memory(Access::Atomic(..)));
            let lacks_glc = opcode == Opcode::BufferAtomicCsub && !access.glc;
            (access.lds && !loads_one
                || access.tfe && !takes_tfe
                || access.dlc && is_atomic
                || lacks_glc)
                .then_some(MODIFIER)
        }
        Fields::Image(access) => image(isa, access, opcode),
        Fields::Flat(access) => {
            let takes_lds = loads_one
                && access.segment != Segment::Flat
                && signature.layout != Layout::AddsLane;
            let lacks_glc = opcode == Opcode::GlobalAtomicCsub && !access.glc;
            (access.tfe || access.lds && !takes_lds || lacks_glc).then_some(MODIFIER)
        }
        Fields::Export(export) => {
            let halves_differ = (export.enable ^ export.enable >> 1) & 0b0101 != 0;
            (export.compressed && halves_differ).then_some("half of a packed pair")
        }
    }
}

const SHRINKS: &str = "a literal that llvm-mc would shorten";
const OPERAND: &str = "an operand that llvm-mc refuses";
const MODIFIER: &str = "modifiers that llvm-mc refuses";

/// Whether a literal would become an inline constant, or does not fit its type.
fn shrinks(isa: Isa, operand: Operand, ty: Type) -> bool {
    matches!(operand, Operand::Literal(bits) if Number::Int(bits.into()).operand(ty, isa) != Ok(operand) || ty.is_narrow() && bits > 0xffff)
}

fn runs_into_vcc(first: Sgpr, dwords: u8) -> bool {
    first < Sgpr::VCC_LO && first.plus(dwords) > Sgpr::VCC_LO
}

fn scalar_memory(instruction: &Instruction, access: &ScalarMemory) -> Option<&'static str> {
    let signature = instruction.opcode.signature();
    let [base, data] = [
        signature.src_dwords[0],
        ScalarMemory::data_dwords(signature),
    ];
    let is_special = data > 0 && access.sdst >= Sgpr::M0 && access.sdst != Sgpr::NULL;
    match access.offset {
        ScalarOffset::Dwords(..256) if instruction.size == 2 && !instruction.isa.is_rdna() => {
            Some(SHRINKS)
        }
        ScalarOffset::Sum(_, ..0) if base == 4 => Some(OPERAND),
        _ => (is_special || runs_into_vcc(access.sdst, data) || runs_into_vcc(access.base, base))
            .then_some(OPERAND),
    }
}

fn scalar_alu(isa: Isa, alu: &ScalarAlu, opcode: Opcode) -> Option<&'static str> {
    use Opcode::*;
    let takes_only_registers = matches!(
        opcode,
        SSetpcB64 | SRfeB64 | SMovrelsB32 | SMovrelsB64 | SCbranchJoin
    );
    let refused = |operand| match operand {
        Operand::Sgpr(_) | Operand::Null => false,
        Operand::Literal(_) if opcode == SCbranchGFork => true,
        _ => takes_only_registers,
    };
    if opcode.encoding() == Encoding::Sopk {
        return None;
    }
    (alu.src.iter().zip(opcode.signature().src)).find_map(|(&operand, &ty)| {
        (refused(operand).then_some(OPERAND)).or(shrinks(isa, operand, ty).then_some(SHRINKS))
    })
}

/// Whether the instruction reads more scalar values than the vector unit can fetch.
pub(super) fn overloads_constant_bus(isa: Isa, alu: &VectorAlu, opcode: Opcode) -> bool {
    let signature = opcode.signature();
    // `llvm-mc` counts this `VCC` as a pair in any wave.
    let implicit = [
        (Effects::READS_VCC, (Operand::Sgpr(Sgpr::VCC_LO), 2)),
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

/// Whether `llvm-mc` takes `clamp` on the VOP3 form of an opcode.
fn takes_clamp(isa: Isa, opcode: Opcode) -> bool {
    const SATURATING: [&str; 9] = [
        "_nc_", "_co_", "mad_", "sad_", "3_i16", "3_u16", "mul_i32", "mul_u32", "v_dot",
    ];
    let signature = opcode.signature();
    let reads_float = match opcode.family() {
        Family::VectorCompare(compare) if compare.condition == Condition::Class => false,
        _ => signature.src.iter().any(|ty| ty.is_float()),
    };
    let saturates = || {
        opcode.encoding() == Encoding::Vop3p
            || SATURATING
                .iter()
                .any(|part| isa.mnemonic(opcode).contains(part))
    };
    signature.dst.is_some_and(Type::is_float) || isa.is_rdna() && (reads_float || saturates())
}

/// What `llvm-mc` lacks of the forms that GFX10 adds.
fn form(isa: Isa, alu: &VectorAlu, opcode: Opcode) -> Option<&'static str> {
    use Opcode::*;
    let signature = opcode.signature();
    let is_refused = match alu.form {
        VectorForm::Dpp(_) | VectorForm::Dpp8(_) | VectorForm::Dpp8Inactive(_)
            if alu.vdst.is_none() || opcode == VPkFmacF16 || opcode == VMacLegacyF32 =>
        {
            return Some("a DPP form that llvm-mc lacks");
        }
        VectorForm::HighHalves(_) => {
            isa.place(opcode).0 != Encoding::Vop3
                || matches!(
                    opcode,
                    VMulLoU16
                        | VLshlrevB16
                        | VLshrrevB16
                        | VAshrrevI16
                        | VMaxU16
                        | VMaxI16
                        | VMinU16
                        | VMinI16
                )
        }
        VectorForm::Sdwa(sdwa) => (sdwa.src.iter().zip(signature.src))
            .any(|(part, &ty)| part.fill() == Fill::Sign && takes_sign(opcode, ty)),
        // Of integers, it negates only the first source.
        VectorForm::Packed(packed) => !signature.src[0].is_float() && alu.neg | packed.neg_hi > 1,
        _ => false,
    };
    is_refused.then_some(MODIFIER)
}

fn takes_sign(opcode: Opcode, ty: Type) -> bool {
    ty.is_float() || opcode == Opcode::VCndmaskB32 && ty != Type::Mask
}

fn vector_alu(isa: Isa, alu: &VectorAlu, opcode: Opcode) -> Option<&'static str> {
    let signature = opcode.signature();
    let layout = signature.layout;
    if overloads_constant_bus(isa, alu, opcode) {
        return Some("two scalar sources");
    }
    if !isa.is_rdna() && alu.form == VectorForm::Long {
        if matches!(layout, Layout::ReadLane | Layout::WriteLane) {
            return Some("a VOP3 form that llvm-mc lacks");
        } else if signature.src == [Type::F16] && alu.src[0].constant32().is_some() {
            return Some(OPERAND);
        }
    }
    let takes_clamp = takes_clamp(isa, opcode) || matches!(alu.form, VectorForm::Sdwa(_));
    let takes_scale = signature.dst.is_some_and(Type::is_float);
    if alu.clamp && !takes_clamp || alu.omod != OutputModifier::None && !takes_scale {
        return Some(MODIFIER);
    }
    let is_packed = opcode.encoding() == Encoding::Vop3p && layout != Layout::Mixed;
    for (index, (&operand, &ty)) in alu.src.iter().zip(signature.src).enumerate() {
        let is_implied = matches!(
            (layout, index),
            (Layout::Accumulate | Layout::ConstantAddend, 2) | (Layout::ConstantFactor, 1)
        );
        // The type by which `llvm-mc` reads a number.
        let written = match ty {
            _ if layout == Layout::Mixed => Type::F16,
            Type::F16 if is_packed => Type::F16x2,
            Type::I16 | Type::U16 if is_packed => Type::B32,
            _ => ty,
        };
        let is_long_literal = ty == Type::F64 && matches!(operand, Operand::Literal(_));
        let takes_sign = is_packed || takes_sign(opcode, ty) && !is_long_literal;
        if (alu.abs | alu.neg) >> index & 1 != 0 && (is_implied || !takes_sign) {
            return Some(MODIFIER);
        } else if !is_implied && refuses(isa, opcode, index, operand, ty) {
            return Some(OPERAND);
        } else if !is_implied && shrinks(isa, operand, written) {
            return Some(SHRINKS);
        } else if is_implied && ty.is_narrow() && matches!(operand, Operand::Literal(0x1_0000..)) {
            return Some(OPERAND);
        }
    }
    form(isa, alu, opcode)
}

/// Whether `llvm-mc` refuses `operand` as source `index` of a vector ALU opcode.
fn refuses(isa: Isa, opcode: Opcode, index: usize, operand: Operand, ty: Type) -> bool {
    let layout = opcode.signature().layout;
    let is_reversed = isa.mnemonic(opcode).contains("rev_") && opcode != Opcode::VBfrevB32;
    let is_relative = matches!(
        opcode,
        Opcode::VMovrelsB32 | Opcode::VMovrelsdB32 | Opcode::VMovrelsd2B32
    );
    match (operand, layout, index) {
        (Operand::Vgpr(_), ..) => layout == Layout::WriteLane,
        _ if is_relative || ty == Type::B128 => true,
        (Operand::LdsDirect, ..) => index != 0 || layout == Layout::WriteLane || is_reversed,
        (_, Layout::ReadLane, 0) => true,
        (Operand::Sgpr(first), ..) => !first.is_aligned(isa.dwords(ty)),
        (Operand::Null, ..) => false,
        (Operand::Literal(_), Layout::ReadLane | Layout::WriteLane, 1) => true,
        _ => ty == Type::Mask,
    }
}

fn image(isa: Isa, access: &Image, opcode: Opcode) -> Option<&'static str> {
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
    let converts = matches!(
        operation.kind,
        ImageKind::Load | ImageKind::Store | ImageKind::Sample | ImageKind::Gather
    ) && !operation.modifiers.contains(ImageModifiers::PACKED);
    let lacks_samples = operation.modifiers.contains(ImageModifiers::SAMPLES)
        && !access.dim.is_some_and(ImageType::is_multisampled);
    // It has no sizes of address for these, which mean nothing.
    let has_too_many = access.dim == Some(ImageType::D2MsaaArray)
        && (operation.uses_sampler()
            || operation.modifiers.contains(ImageModifiers::MIP)
                && operation.kind != ImageKind::ResourceInfo);
    let takes_d16 = converts && !(operation.kind == ImageKind::Gather && access.tfe);
    let resource = if operation.kind == ImageKind::Ray {
        4
    } else {
        8
    };
    if operation.modifiers.contains(ImageModifiers::ADJUST) {
        Some("an opcode that llvm-mc lacks")
    } else if runs_into_vcc(access.resource, resource) || runs_into_vcc(access.sampler, 4) {
        Some(OPERAND)
    } else {
        (!dmask_fits
            || access.resource.room(isa) < resource
            || access.d16 && !takes_d16
            || lacks_samples
            || has_too_many)
            .then_some(MODIFIER)
    }
}
