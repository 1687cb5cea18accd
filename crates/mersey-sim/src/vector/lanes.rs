//! Sources that come from another lane: DPP and the permutes. A row is 16 lanes.

use mersey_gcn::{Absence, Dpp, LanePattern, Opcode, Type, VectorAlu, VectorForm, Vgpr};

use crate::memory::Bits;
use crate::wave::Wave;

/// In a DPP form, what each lane reads for its first source, or nothing if the lane takes no part.
pub(super) fn first_source(wave: &Wave, alu: &VectorAlu) -> Option<Vec<Option<Bits>>> {
    let lanes = 0..wave.lanes();
    let (octet, absence) = match alu.form {
        VectorForm::Dpp(dpp) => {
            return Some(lanes.map(|lane| in_row(wave, alu, dpp, lane)).collect());
        }
        VectorForm::Dpp8(octet) => (octet, Absence::READS_ZERO),
        VectorForm::Dpp8Inactive(octet) => (octet, Absence::READS_INACTIVE),
        _ => return None,
    };
    let source = |lane: usize| lane & !7 | octet.bits() as usize >> (3 * (lane % 8)) & 7;
    Some(
        lanes
            .map(|lane| read(wave, alu, Some(source(lane)), absence))
            .collect(),
    )
}

/// The first source as another lane has it, if there is such a lane.
fn read(wave: &Wave, alu: &VectorAlu, lane: Option<usize>, absence: Absence) -> Option<Bits> {
    match lane {
        Some(lane) if wave.is_active(lane) || absence.contains(Absence::READS_INACTIVE) => {
            Some(wave.operand(alu.src[0], Type::B32, lane))
        }
        _ => absence.contains(Absence::READS_ZERO).then_some(0),
    }
}

fn in_row(wave: &Wave, alu: &VectorAlu, dpp: Dpp, lane: usize) -> Option<Bits> {
    let (row, place) = (lane / 16, lane % 16);
    if dpp.row_mask() >> row & 1 == 0 || dpp.bank_mask() >> (place / 4) & 1 == 0 {
        return None;
    }
    let from = match dpp.pattern {
        LanePattern::Quad(lanes) => Some(place / 4 * 4 + usize::from(lanes >> (place % 4 * 2) & 3)),
        LanePattern::ShiftLeft(count) => Some(place + usize::from(count)).filter(|&it| it < 16),
        LanePattern::ShiftRight(count) => place.checked_sub(count.into()),
        LanePattern::RotateRight(count) => Some((place + 16 - usize::from(count)) % 16),
        LanePattern::Mirror => Some(15 - place),
        LanePattern::HalfMirror => Some(place / 8 * 8 + 7 - place % 8),
        LanePattern::Share(other) => Some(other.into()),
        LanePattern::Xor(bits) => Some(place ^ usize::from(bits)),
    };

    read(wave, alu, from.map(|place| 16 * row + place), dpp.absence)
}

/// `v_permlane16_b32` reads any lane of the same row, and `v_permlanex16_b32` any of its neighbour.
pub(super) fn permute(wave: &mut Wave, opcode: Opcode, alu: &VectorAlu, vdst: Vgpr) {
    let [low, high] = [1, 2].map(|index| wave.operand(alu.src[index], Type::B32, 0));
    let op_sel = if let VectorForm::HighHalves(op_sel) = alu.form {
        op_sel
    } else {
        0
    };
    let mut absence = Absence::empty();
    absence.set(Absence::READS_INACTIVE, op_sel & 1 != 0);
    absence.set(Absence::READS_ZERO, op_sel & 2 != 0);
    let value = |lane: usize| {
        let row = (lane / 16) ^ usize::from(opcode == Opcode::VPermlanex16B32);
        let place = (low | high << 32) >> (4 * (lane % 16)) & 15;
        Some((
            lane,
            read(wave, alu, Some(16 * row + place as usize), absence)?,
        ))
    };
    for (lane, value) in Vec::from_iter(wave.active_lanes().filter_map(value)) {
        wave.set_vgpr(vdst, 1, lane, value);
    }
}
