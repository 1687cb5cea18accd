//! The resolved words: those that come from registers, and the constants that follow from them.

use mersey_gcn::{BufferDescriptor, Generation, Register, Stage};
use mersey_interface::{Constant, Registers, Slot};

/// The first of the two words that hold the program's address.
pub const PROGRAM_ADDRESS: u8 = Stage::USER_DATA_DWORDS;
/// How many words come from registers.
pub const ROOT_WORDS: usize = PROGRAM_ADDRESS as usize + 2;

pub type Roots = [u32; ROOT_WORDS];

/// Where the program of a stage starts.
#[inline]
pub fn program_address(stage: Stage, registers: &(impl Registers + ?Sized)) -> u64 {
    address_in([stage.pgm_lo(), stage.pgm_hi()], registers)
}

/// The address that a pair of registers holds, in units of 256 bytes.
#[inline]
pub(super) fn address_in(pair: [Register; 2], registers: &(impl Registers + ?Sized)) -> u64 {
    let (low, high) = (registers.get(pair[0].0), registers.get(pair[1].0));
    u64::from(high & 0xff) << 40 | u64::from(low) << 8
}

#[inline(always)]
pub fn read_roots(stage: Stage, registers: &(impl Registers + ?Sized), roots: &mut Roots) {
    read_given_roots(stage, Stage::USER_DATA_DWORDS, registers, roots);
}

/// The same, but it may leave out the user data after the first `count` words.
#[inline(always)]
pub(super) fn read_given_roots(
    stage: Stage,
    count: u8,
    registers: &(impl Registers + ?Sized),
    roots: &mut Roots,
) {
    let ([user_data @ .., low, high], first) = (roots, stage.user_data(0).0);
    match registers
        .array()
        .get(first.into()..usize::from(first) + user_data.len())
    {
        Some(all) => user_data.copy_from_slice(all),
        None => registers.read(first, &mut user_data[..count.into()]),
    }
    let address = program_address(stage, registers);
    (*low, *high) = (address as u32, (address >> 32) as u32);
}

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
    // The two limits of a V# that has records and a stride. Any other has its size for both.
    let limit = |slot, with_stride: fn(BufferDescriptor) -> u32| match buffer(slot) {
        it if it.stride() == 0 || it.records() == 0 => it.records(),
        it => with_stride(it),
    };
    match constant {
        Constant::Word(slot) => words_at::<1>(words, slot)[0],
        Constant::Register(offset) => registers.get(offset),
        Constant::DivisorFactor(offset) => divisor(registers.get(offset))[0],
        Constant::DivisorShift(offset) => divisor(registers.get(offset))[1],
        Constant::IsBound(slot) => (words_at::<4>(words, slot) != [0; 4]).into(),
        Constant::BufferSkip(slot) => buffer(slot).base() as u32 & (alignment - 1),
        Constant::BufferBytes(slot) => u32::try_from(buffer(slot).bytes()).unwrap_or(u32::MAX),
        Constant::BufferStride(slot) => buffer(slot).stride(),
        Constant::BufferEnd(slot) => limit(slot, |_| u32::MAX),
        Constant::RecordEnd(slot) => limit(slot, BufferDescriptor::stride),
        Constant::LastRecord(slot) => match buffer(slot) {
            it if it.stride() == 0 => u32::MAX,
            it => it.records().saturating_sub(1),
        },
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
