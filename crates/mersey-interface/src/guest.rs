//! How mersey reads the state of the guest GPU.

use serde::{Deserialize, Serialize};

/// A guest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Console {
    /// A PS4 or a PS4 Pro.
    #[default]
    Ps4,
    /// A PS5.
    Ps5,
}

/// The guest's register file. An array of all 65,536 registers is one.
pub trait Registers {
    /// The raw value of the register at a hardware dword offset, such as `0x2e0c` for
    /// `COMPUTE_PGM_LO`. A register that was never written is 0.
    fn get(&self, offset: u16) -> u32;

    /// Fills `values` from the registers at `first` and after. Override it if a copy is quicker.
    #[inline]
    fn read(&self, first: u16, values: &mut [u32]) {
        for (value, offset) in values.iter_mut().zip(first..=u16::MAX) {
            *value = self.get(offset);
        }
    }

    /// The registers from offset 0 on, as far as they lie in one array. A lookup reads those without
    /// a call. By default there are none.
    #[inline]
    fn array(&self) -> &[u32] {
        &[]
    }
}

/// Registers past the end of the array are 0.
impl<const N: usize> Registers for [u32; N] {
    #[inline]
    fn get(&self, offset: u16) -> u32 {
        self.as_slice()
            .get(usize::from(offset))
            .copied()
            .unwrap_or(0)
    }

    #[inline]
    fn array(&self) -> &[u32] {
        self
    }
}

/// The guest's memory.
pub trait Memory {
    /// The bytes from `address` to the end of its mapping. Empty if the address is not mapped.
    fn bytes_at(&self, address: u64) -> &[u8];
}

/// Guest memory that is one run of bytes.
#[derive(Clone, Copy, Debug)]
pub struct FlatMemory<'a> {
    address: u64,
    bytes: &'a [u8],
}

impl<'a> FlatMemory<'a> {
    /// `bytes` lie at the guest's `address`, and nothing else is mapped.
    pub fn new(address: u64, bytes: &'a [u8]) -> Self {
        Self { address, bytes }
    }
}

impl Memory for FlatMemory<'_> {
    #[inline]
    fn bytes_at(&self, address: u64) -> &[u8] {
        let offset = usize::try_from(address.wrapping_sub(self.address)).unwrap_or(usize::MAX);
        self.bytes.get(offset..).unwrap_or_default()
    }
}
