//! Floats of 16 bits. An a6xx's half registers are the halves of its full ones, so a pair is packed
//! by writing each, and unpacked by reading each. An a4xx has to shift.

use mersey_adreno_isa::field::mov;
use mersey_adreno_isa::{Opcode, Type};
use mersey_ir::{Inst as Ir, Op, Value};

use super::emit::ROUND_TO_EVEN;
use super::{Parts, Selector};
use crate::code::{Home, Inst, move_types};
use crate::operand::{Operand, Width};

/// A float that is to become a half, and the bits that say how it is rounded.
type Narrowed = (Operand, u64);

/// Whether a float is a half that is neither a denormal nor special.
fn is_plain_half(bits: u32) -> bool {
    let size = f32::from_bits(bits).abs();
    size == 0.0 || bits.trailing_zeros() >= 13 && (1.0 / 16384.0..65536.0).contains(&size)
}

impl Selector<'_> {
    /// One of the two floats of an instruction, if it packs halves.
    fn packed(&self, inst: &Ir, half: usize) -> Option<Narrowed> {
        let rounding = match inst.op {
            Op::PackHalves => mov::ROUNDING.put(ROUND_TO_EVEN),
            Op::PackHalvesTowardZero => 0,
            _ => return None,
        };
        Some((self.scalar(inst.args[half]), rounding))
    }

    fn narrow(&mut self, to: Operand, (float, rounding): Narrowed) {
        let inst = match float.bits() {
            Some(0) => Inst::copy(to, float),
            _ => Inst::run(Opcode::Mov, to, [self.convertible(float)])
                .with(move_types(Type::F32, Type::F16) | rounding),
        };
        self.push(Inst {
            is_partial: to.width == Width::HighHalf,
            ..inst
        });
    }

    /// On a6xx, some halves in a row of cells.
    fn narrow_all(&mut self, floats: &[Narrowed]) -> Operand {
        let row = (self.code).group(floats.len().div_ceil(2), Width::Half, Home::Registers);
        for (at, &float) in floats.iter().enumerate() {
            self.narrow(row.half_at(at), float);
        }
        row
    }

    pub(super) fn pack_halves(&mut self, inst: &Ir) -> Operand {
        let floats = [0, 1].map(|at| self.packed(inst, at).unwrap_or_default());
        if self.is_a6xx() {
            // The copy can be spilled.
            let pair = self.narrow_all(&floats);
            return self.copy_of(pair.at_width(Width::Full))[0];
        }
        let [low, high] = floats.map(|float| {
            if float.0.bits() == Some(0) {
                return float.0;
            }
            let half = self.fresh_half();
            self.narrow(half, float);
            self.truncate(half, Type::U16, Type::U32)
        });
        match high.bits() {
            Some(0) => low,
            _ => self.shift_and(Opcode::Shlg, [high, 16.into(), low]),
        }
    }

    pub(super) fn unpack_halves(&mut self, value: Value) -> Parts {
        let packed = self.function[value].args[0];
        let maker = self.maker(packed).filter(|it| it.block == self.current);
        let (dword, mut pair) = (self.scalar(packed), None);
        let [low, high] = [0, 1].map(|at| {
            // Halves that have just been packed need not pass through their dword.
            let half = if let Some(float) = maker.and_then(|it| self.packed(it, at)) {
                self.narrow_alone(float)
            } else if self.is_a6xx() {
                let pair = pair.get_or_insert_with(|| {
                    let pair = self.code.group(1, Width::Half, Home::Registers);
                    self.assign(pair.at_width(Width::Full), &[dword]);
                    pair
                });
                pair.half_at(at)
            } else {
                let bits = self.with(Opcode::ShrB, dword, 16 * at as u32);
                self.truncate(bits, Type::U32, Type::U16)
            };
            self.truncate(half, Type::F16, Type::F32)
        });
        [low, high, Operand::NONE, Operand::NONE]
    }

    fn narrow_alone(&mut self, float: Narrowed) -> Operand {
        let half = self.fresh_half();
        self.narrow(half, float);
        half
    }

    /// On a6xx, the first components of a colour in half registers, if the guest has exported halves.
    pub(super) fn color_in_halves(&mut self, color: Value, count: usize) -> Option<Operand> {
        let vector = self
            .maker(color)
            .filter(|it| it.op == Op::Vector && self.is_a6xx())?;
        let (mut floats, mut saves) = ([Narrowed::default(); 4], false);
        for (float, &part) in floats.iter_mut().zip(&vector.args).take(count) {
            let inst = self.maker(part)?;
            *float = match inst.op {
                Op::Const(bits) if is_plain_half(bits) => (bits.into(), 0),
                Op::Extract(half) => {
                    let [dword, _] = self.made_by(inst.args[0], Op::UnpackHalves)?;
                    saves = true;
                    self.packed(self.maker(dword)?, half.into())?
                }
                _ => return None,
            };
        }
        saves.then(|| self.narrow_all(&floats[..count]))
    }
}
