//! The constants that follow from resolved words.

use mersey_gcn::{BufferDescriptor, Generation, RangeCheck};
use mersey_interface::{Constant, Registers, Slot};

/// The `N` words from `slot`, or zeros if `words` was not resolved for the same program.
#[inline]
pub fn words_at<const N: usize>(words: &[u32], slot: Slot) -> [u32; N] {
    let run = words.get(slot.0 as usize..slot.0 as usize + N);
    run.and_then(|it| it.try_into().ok()).unwrap_or([0; N])
}

/// The factor and the shift that divide by a number, after Granlund and Montgomery, "Division by
/// Invariant Integers using Multiplication". No dividend reaches 2³¹, so no divisor need exceed it.
fn divisor(number: u32) -> [u32; 2] {
    let number = u64::from(number.clamp(1, 1 << 31));
    let shift = number.next_power_of_two().ilog2();
    [((((1 << shift) - number) << 32) / number + 1) as u32, shift]
}

/// A V#'s range check, as bounds on the three terms of an address.
struct Limits {
    last_record: u32,
    record_end: u32,
    end: u32,
}

#[inline(always)]
fn limits(buffer: BufferDescriptor) -> Limits {
    const ANY: u32 = u32::MAX;
    let (stride, records) = (buffer.stride(), buffer.records());
    let [last_record, record_end, end] = match buffer.range_check() {
        _ if records == 0 => [if stride == 0 { ANY } else { 0 }, 0, 0],
        None if stride == 0 => [ANY, records, records],
        None | Some(RangeCheck::Record) => [records - 1, stride, ANY],
        Some(RangeCheck::Index) => [records - 1, ANY, ANY],
        Some(RangeCheck::Empty) => [ANY; 3],
        Some(RangeCheck::Bytes) => [ANY, ANY, records],
    };
    Limits {
        last_record,
        record_end,
        end,
    }
}

/// The value of a shader's constant for one draw, on a host that binds buffers at `alignment`.
#[inline]
pub fn constant(
    constant: Constant,
    generation: Generation,
    registers: &dyn Registers,
    words: &[u32],
    alignment: u32,
) -> u32 {
    let buffer = |slot| BufferDescriptor(words_at(words, slot), generation);
    match constant {
        Constant::Word(slot) => words_at::<1>(words, slot)[0],
        Constant::Register(offset) => registers.get(offset),
        Constant::DivisorFactor(offset) => divisor(registers.get(offset))[0],
        Constant::DivisorShift(offset) => divisor(registers.get(offset))[1],
        Constant::IsBound(slot) => (words_at::<4>(words, slot) != [0; 4]).into(),
        Constant::BufferSkip(slot) => buffer(slot).base() as u32 & (alignment - 1),
        Constant::BufferBytes(slot) => u32::try_from(buffer(slot).bytes()).unwrap_or(u32::MAX),
        Constant::BufferStride(slot) => buffer(slot).stride(),
        Constant::BufferEnd(slot) => limits(buffer(slot)).end,
        Constant::RecordEnd(slot) => limits(buffer(slot)).record_end,
        Constant::LastRecord(slot) => limits(buffer(slot)).last_record,
        Constant::TargetScale(_) | Constant::InverseTargetScale(_) => 1f32.to_bits(),
        _ => unreachable!("the lifter makes no other constant"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_divisor_divides_every_number_below_the_sign_bit() {
        let edges = || {
            (0..32).flat_map(|bit| [(1u32 << bit) - 1, 1 << bit, (1 << bit) + 1, (3 << bit) >> 1])
        };
        for number in edges().chain([7, 641, u32::MAX]) {
            let [factor, shift] = super::divisor(number);
            for n in edges()
                .chain([number.wrapping_mul(3).wrapping_sub(1)])
                .filter(|&n| n < 1 << 31)
            {
                let high = ((u64::from(n) * u64::from(factor)) >> 32) as u32;
                assert_eq!((n + high) >> shift, n / number.max(1), "{n} / {number}");
            }
        }
    }
}
