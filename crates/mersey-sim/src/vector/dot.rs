//! Dot products of the parts of two dwords, plus a third source.

use mersey_gcn::Opcode::*;
use mersey_gcn::{Denormals, Type};

use super::Lane;
use crate::bitwise::unsigned_field;
use crate::float::{Format, Wide};
use crate::memory::{Bits, sign_extend};

/// The sum, if the opcode is a dot product.
pub(super) fn evaluate(lane: &Lane) -> Option<Bits> {
    let width = match lane.opcode {
        VDot2F32F16 | VDot2cF32F16 => return Some(of_halves(lane)),
        VDot2I32I16 | VDot2U32U16 => 16,
        VDot4I32I8 | VDot4cI32I8 | VDot4U32U8 => 8,
        VDot8I32I4 | VDot8U32U4 => 4,
        _ => return None,
    };
    let number = |source: usize, offset, width| match lane.opcode.signature().dst {
        Some(Type::I32) => sign_extend(lane.src[source] >> offset, width),
        _ => unsigned_field(lane.src[source], offset, width) as i128,
    };
    let products = (0..32)
        .step_by(width as usize)
        .map(|at| number(0, at, width) * number(1, at, width));
    Some(lane.saturated(products.sum::<i128>() + number(2, 0, 32)))
}

/// Two fused steps in single precision, the low halves first. Nothing is flushed between them.
fn of_halves(lane: &Lane) -> Bits {
    let ([a, b, c], single, half) = (lane.src, lane.format(), Format::plain(Type::F16));
    let product = |shift| Wide::product(half.read(a >> shift), half.read(b >> shift));
    let partial = single
        .with_denormals(Denormals::Kept)
        .round(single.sum(product(0), single.read(c)));
    single.write(single.sum(product(16), partial))
}
