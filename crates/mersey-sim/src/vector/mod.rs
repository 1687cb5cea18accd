//! The vector ALU: operands, modifiers, masks, and the moves between lanes and registers.

mod division;
mod dot;
mod integer;
mod lanes;
pub(crate) mod real;
mod routing;
mod short;

use mersey_gcn::{
    Family, Isa, Opcode, Operand, Origin, OutputModifier, Sgpr, Type, VectorAlu, VectorForm, Vgpr,
};

use crate::compare;
use crate::float::{Format, Wide};
use crate::memory::{Bits, Memory, widen};
use crate::wave::{Mode, Wave};

/// What one lane's operation can see.
struct Lane {
    opcode: Opcode,
    isa: Isa,
    number: usize,
    /// The sources after `abs` and `neg`. A mask is this lane's bit of it.
    src: [Bits; 3],
    /// This lane's bit of `VCC`.
    vcc: bool,
    clamp: bool,
    mode: Mode,
}

/// Whether an instruction treats halves as GFX9 and its successors do. GFX7's own conversions do not, even in Neo mode.
fn has_native_halves(isa: Isa, opcode: Opcode) -> bool {
    isa.is_rdna() || opcode.origin() != Origin::Gfx7
}

pub(crate) fn run(wave: &mut Wave, lds: &Memory, opcode: Opcode, mut alu: VectorAlu) {
    use Opcode::*;
    for source in alu.src.iter_mut().filter(|it| **it == Operand::LdsDirect) {
        *source = Operand::Literal(lds_direct(wave, lds));
    }
    let chosen_lane = wave.operand(alu.src[1], Type::U32, 0) as usize % wave.lanes();
    match (opcode, alu.vdst, alu.src[0]) {
        (VNop | VClrexcp | VPipeflush, ..) => {}
        (VReadlaneB32 | VReadfirstlaneB32, _, source) => {
            let lane = match opcode {
                VReadlaneB32 => chosen_lane,
                _ => wave.active_lanes().next().unwrap_or(0),
            };
            let sdst = alu.sdst.unwrap_or(Sgpr::NULL);
            wave.set_sgpr(sdst, 1, wave.operand(source, Type::B32, lane));
        }
        (VWritelaneB32, Some(vdst), source) => {
            let value = wave.operand(source, Type::B32, chosen_lane);
            wave.set_vgpr(vdst, 1, chosen_lane, value);
        }
        (VPermlane16B32 | VPermlanex16B32, Some(vdst), _) => {
            lanes::permute(wave, opcode, &alu, vdst)
        }
        (VMovrelsB32 | VMovreldB32 | VMovrelsdB32 | VMovrelsd2B32, Some(vdst), source) => {
            let [from, to] = if opcode == VMovrelsd2B32 {
                wave.two_indices()
            } else {
                [wave.m0(); 2]
            };
            if let (Operand::Vgpr(source), false) = (source, opcode == VMovreldB32) {
                alu.src[0] = Operand::Vgpr(relative(wave, source, from).unwrap_or(Vgpr(0)));
            }
            if opcode != VMovrelsB32 {
                alu.vdst = relative(wave, vdst, to);
            }
            each_lane(wave, VMovB32, &alu);
        }
        (VSwapB32, Some(vdst), Operand::Vgpr(source)) => swap(wave, [Some(source), Some(vdst)]),
        (VSwaprelB32, Some(vdst), Operand::Vgpr(source)) => {
            let [from, to] = wave.two_indices();
            swap(
                wave,
                [relative(wave, source, from), relative(wave, vdst, to)],
            );
        }
        _ => each_lane(wave, opcode, &alu),
    }
}

/// The register `distance` places after `first`, if it is allocated.
fn relative(wave: &Wave, first: Vgpr, distance: u32) -> Option<Vgpr> {
    let index = u32::from(first.0).checked_add(distance)?;
    (index < wave.allocated_vgprs()).then_some(Vgpr(index as u8))
}

/// A register that is not allocated reads as `v0`.
fn swap(wave: &mut Wave, registers: [Option<Vgpr>; 2]) {
    for lane in wave.active_lanes() {
        let [a, b] = registers.map(|it| wave.vgpr(it.unwrap_or(Vgpr(0)), 1, lane));
        for (register, value) in registers.into_iter().zip([b, a]) {
            if let Some(register) = register {
                wave.set_vgpr(register, 1, lane, value);
            }
        }
    }
}

/// The value whose address and type are in `M0`.
fn lds_direct(wave: &Wave, lds: &Memory) -> u32 {
    use mersey_gcn::DataSize::*;
    let size = [U8, U16, B32, B32, I8, I16, B32, B32][wave.m0() as usize >> 16 & 7];
    let address = wave.m0() & 0xfffc;
    widen(lds.read(address.into(), size.bytes().into()), size) as u32
}

fn each_lane(wave: &mut Wave, opcode: Opcode, alu: &VectorAlu) {
    let signature = opcode.signature();
    let moved = lanes::first_source(wave, alu);
    let mut mask = 0;
    for number in wave.active_lanes() {
        let mut operands =
            [0, 1, 2].map(|index| routing::operand(wave, opcode, alu, index, number));
        match moved.as_ref().map(|moved| moved[number]) {
            Some(None) => continue,
            Some(Some(bits)) => operands[0] = bits,
            None => {}
        }
        let compute = |opcode, alu: &VectorAlu| {
            let lane = Lane {
                opcode,
                isa: wave.isa,
                number,
                src: [0, 1, 2].map(|index| routing::source(opcode, alu, index, operands[index])),
                vcc: wave.vcc() >> number & 1 != 0,
                clamp: alu.clamp,
                mode: wave.mode,
            };
            let (value, flag) = evaluate(&lane);
            (modify_result(value, &lane, alu.omod), flag)
        };
        if let Some(((opcode, it), vdst)) = routing::packed(opcode, alu.form).zip(alu.vdst) {
            let half = |op_sel, neg| {
                let form = VectorForm::HighHalves(op_sel);
                compute(opcode, &VectorAlu { form, neg, ..*alu }).0 & 0xffff
            };
            let both = half(it.op_sel, alu.neg) | half(it.op_sel_hi, it.neg_hi) << 16;
            wave.set_vgpr(vdst, 1, number, both);
            continue;
        }
        let (value, flag) = compute(opcode, alu);
        mask |= u64::from(flag) << number;
        if let Some((vdst, ty)) = alu.vdst.zip(signature.dst) {
            let value = routing::place(
                wave.isa,
                opcode,
                alu.form,
                ty,
                value,
                wave.vgpr(vdst, 1, number),
            );
            wave.set_vgpr(vdst, ty.dwords(), number, value);
        }
    }
    if let Some(sdst) = alu.sdst {
        wave.set_mask(sdst, mask);
    }
    if matches!(opcode.family(), Family::VectorCompare(it) if it.writes_exec) {
        wave.set_exec(mask);
    }
}

/// The lane's result, and its bit of any mask that is written.
fn evaluate(lane: &Lane) -> (Bits, bool) {
    let signature = lane.opcode.signature();
    let [a, b, _] = lane.src;
    if let Family::VectorCompare(it) = lane.opcode.family() {
        (0, compare::passes(it.condition, it.ty, lane.mode, a, b))
    } else if matches!(lane.opcode, Opcode::VDivScaleF32 | Opcode::VDivScaleF64) {
        division::scale(lane)
    } else if let Some(sum) = dot::evaluate(lane) {
        (sum, false)
    } else if lane.opcode == Opcode::VPackB32F16 {
        (a | b << 16, false)
    } else if (signature.src.iter().chain(&signature.dst)).any(|ty| ty.is_float()) {
        (real::evaluate(lane), false)
    } else if signature.dst.is_some_and(Type::is_narrow) {
        (short::evaluate(lane), false)
    } else {
        integer::evaluate(lane)
    }
}

/// Applies `omod`, then `clamp`.
fn modify_result(mut bits: Bits, lane: &Lane, omod: OutputModifier) -> Bits {
    let Lane { opcode, mode, .. } = *lane;
    let Some(ty @ (Type::F16 | Type::F32 | Type::F64)) = opcode.signature().dst else {
        return bits;
    };
    let is_native_half = ty == Type::F16 && has_native_halves(lane.isa, opcode);
    let format = Format::new(ty, mode).with_rounding(mode.rounding(if is_native_half {
        Type::F64
    } else {
        ty
    }));
    let exact = Format::plain(ty);
    let exponent = match omod {
        OutputModifier::None => 0,
        OutputModifier::Mul2 => 1,
        OutputModifier::Mul4 => 2,
        OutputModifier::Div2 => -1,
    };
    let scales = !format.keeps_denormal_results() || is_native_half;
    if exponent != 0 && scales && !mode.ieee() {
        bits = format.write(Wide::from(format.round(exact.read(bits))).scaled(exponent));
    }
    match exact.read(bits) {
        _ if !lane.clamp => bits,
        value if value <= 0.0 || (value.is_nan() && mode.dx10_clamp()) => 0,
        value if value > 1.0 => exact.write(1.0),
        _ => bits,
    }
}
