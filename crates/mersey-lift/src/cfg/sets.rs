//! Sets of registers, by their numbers.

const BITS: usize = u64::BITS as usize;

/// Sets of the lifter's registers, all of one width.
#[derive(Clone, Debug, Default)]
pub(crate) struct RegisterSets {
    stride: usize,
    bits: Vec<u64>,
}

impl RegisterSets {
    /// Leaves no set, and makes the later ones this wide.
    pub fn reset(&mut self, width: usize) {
        self.stride = width.div_ceil(BITS);
        self.bits.clear();
    }

    pub fn add(&mut self) -> u32 {
        self.bits.resize(self.bits.len() + self.stride, 0);
        (self.bits.len() / self.stride - 1) as u32
    }

    /// As `clone_from`, but it keeps its memory.
    pub fn copy(&mut self, other: &Self) {
        self.stride = other.stride;
        self.bits.clone_from(&other.bits);
    }

    /// Becomes as many sets as `other` has, all empty.
    pub fn clear_like(&mut self, other: &Self) {
        self.stride = other.stride;
        self.bits.clear();
        self.bits.resize(other.bits.len(), 0);
    }

    pub fn insert(&mut self, set: u32, number: usize) {
        self.bits[set as usize * self.stride + number / BITS] |= 1 << (number % BITS);
    }

    /// Adds the numbers below 128 that have their bits set.
    pub fn insert_low(&mut self, set: u32, numbers: u128) {
        let words = &mut self.bits[set as usize * self.stride..][..2];
        words[0] |= numbers as u64;
        words[1] |= (numbers >> BITS) as u64;
    }

    pub fn unite(&mut self, set: u32, with: u32) {
        for at in 0..self.stride {
            self.bits[set as usize * self.stride + at] |=
                self.bits[with as usize * self.stride + at];
        }
    }

    pub fn iter(&self, set: u32) -> impl Iterator<Item = usize> {
        let words = &self.bits[set as usize * self.stride..][..self.stride];
        words.iter().enumerate().flat_map(|(at, &word)| {
            let rest = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rest.take_while(|&rest| rest != 0)
                .map(move |rest| BITS * at + rest.trailing_zeros() as usize)
        })
    }
}
