//! The vector ALU: operands, modifiers, masks, and the moves between lanes and registers.

mod division;
mod integer;
pub(crate) mod real;
mod routing;
mod short;

use mersey_gcn::{
    Family, Layout, Opcode, Operand, Origin, OutputModifier, Type, VectorAlu, VectorForm, Vgpr,
};

use crate::compare;
use crate::float::{Format, Wide};
use crate::memory::{Bits, Memory, widen};
use crate::wave::{LANES, Mode, Wave};

/// What one lane's operation can see.
struct Lane {
    opcode: Opcode,
    number: usize,
    /// The sources after `abs` and `neg`. A mask is this lane's bit of it.
    src: [Bits; 3],
    /// This lane's bit of `VCC`.
    vcc: bool,
    clamp: bool,
    mode: Mode,
}

pub(crate) fn run(wave: &mut Wave, lds: &Memory, opcode: Opcode, mut alu: VectorAlu) {
    use Opcode::*;
    for source in alu.src.iter_mut().filter(|it| **it == Operand::LdsDirect) {
        *source = Operand::Literal(lds_direct(wave, lds));
    }
    let chosen_lane = wave.operand(alu.src[1], Type::U32, 0) as usize % LANES;
    match (opcode, alu.sdst, alu.vdst) {
        (VNop | VClrexcp, ..) => {}
        (VReadlaneB32 | VReadfirstlaneB32, Some(sdst), _) => {
            let lane = match opcode {
                VReadlaneB32 => chosen_lane,
                _ => wave.active_lanes().next().unwrap_or(0),
            };
            wave.set_sgpr(sdst, 1, wave.operand(alu.src[0], Type::B32, lane));
        }
        (VWritelaneB32, _, Some(vdst)) => {
            let value = wave.operand(alu.src[0], Type::B32, chosen_lane);
            wave.set_vgpr(vdst, 1, chosen_lane, value);
        }
        (VMovrelsB32 | VMovreldB32 | VMovrelsdB32, _, Some(vdst)) => {
            if let (VMovrelsB32 | VMovrelsdB32, Operand::Vgpr(source)) = (opcode, alu.src[0]) {
                alu.src[0] = Operand::Vgpr(relative(wave, source).unwrap_or(Vgpr(0)));
            }
            if opcode != VMovrelsB32 {
                alu.vdst = relative(wave, vdst);
            }
            each_lane(wave, VMovB32, &alu);
        }
        _ => each_lane(wave, opcode, &alu),
    }
}

/// The register `M0` places after `first`, if it is allocated.
fn relative(wave: &Wave, first: Vgpr) -> Option<Vgpr> {
    let index = u32::from(first.0).checked_add(wave.m0())?;
    (index < wave.rsrc1.vgprs()).then_some(Vgpr(index as u8))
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
    let moved = match alu.form {
        VectorForm::Dpp(dpp) => Some(routing::across_lanes(wave, dpp, alu.src[0])),
        _ => None,
    };
    let mut mask = 0;
    for number in wave.active_lanes() {
        let mut operands =
            [0, 1, 2].map(|index| routing::operand(wave, opcode, alu, index, number));
        match moved.as_ref().map(|moved| moved[number]) {
            Some(None) => continue,
            Some(Some(bits)) => operands[0] = bits,
            None => {}
        }
        let compute = |alu: &VectorAlu| {
            let lane = Lane {
                opcode,
                number,
                src: [0, 1, 2].map(|index| routing::source(opcode, alu, index, operands[index])),
                vcc: wave.vcc() >> number & 1 != 0,
                clamp: alu.clamp,
                mode: wave.mode,
            };
            let (value, flag) = evaluate(&lane);
            (modify_result(value, opcode, alu, wave.mode), flag)
        };
        if let (VectorForm::Packed(it), Layout::Plain, Some(vdst)) =
            (alu.form, signature.layout, alu.vdst)
        {
            let half = |op_sel, neg| {
                let form = VectorForm::HighHalves(op_sel);
                compute(&VectorAlu { form, neg, ..*alu }).0 & 0xffff
            };
            let both = half(it.op_sel, alu.neg) | half(it.op_sel_hi, it.neg_hi) << 16;
            wave.set_vgpr(vdst, 1, number, both);
            continue;
        }
        let (value, flag) = compute(alu);
        mask |= u64::from(flag) << number;
        if let Some((vdst, ty)) = alu.vdst.zip(signature.dst) {
            let value = routing::place(opcode, alu.form, ty, value, wave.vgpr(vdst, 1, number));
            wave.set_vgpr(vdst, ty.dwords(), number, value);
        }
    }
    if let Some(sdst) = alu.sdst {
        wave.set_sgpr(sdst, 2, mask.into());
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
fn modify_result(mut bits: Bits, opcode: Opcode, alu: &VectorAlu, mode: Mode) -> Bits {
    let Some(ty @ (Type::F16 | Type::F32 | Type::F64)) = opcode.signature().dst else {
        return bits;
    };
    let is_neo_half = ty == Type::F16 && opcode.origin() != Origin::Gfx7;
    let format = Format::new(ty, mode).with_rounding(mode.rounding(if is_neo_half {
        Type::F64
    } else {
        ty
    }));
    let exact = Format::plain(ty);
    let exponent = match alu.omod {
        OutputModifier::None => 0,
        OutputModifier::Mul2 => 1,
        OutputModifier::Mul4 => 2,
        OutputModifier::Div2 => -1,
    };
    let scales = !format.keeps_denormal_results() || is_neo_half;
    if exponent != 0 && scales && !mode.ieee() {
        bits = format.write(Wide::from(format.round(exact.read(bits))).scaled(exponent));
    }
    match exact.read(bits) {
        _ if !alu.clamp => bits,
        value if value <= 0.0 || (value.is_nan() && mode.dx10_clamp()) => 0,
        value if value > 1.0 => exact.write(1.0),
        _ => bits,
    }
}
