//! The guest's address space. Unmapped bytes read as zero and ignore writes.

use std::ops::Range;

use mersey_gcn::DataSize;
use mersey_job::GuestMemory;

/// Up to 16 bytes, as they lie in memory or in consecutive registers.
pub(crate) type Bits = u128;

/// The lowest `count` bits.
pub(crate) fn low_bits(count: u32) -> Bits {
    Bits::MAX.unbounded_shr(128 - count.min(128))
}

/// The lowest `count` bits of `bits`, at least one, as a two's complement number.
pub(crate) fn sign_extend(bits: Bits, count: u32) -> i128 {
    ((bits << (128 - count)) as i128) >> (128 - count)
}

/// What a load of `size` leaves in its registers.
pub(crate) fn widen(loaded: Bits, size: DataSize) -> Bits {
    match size.is_signed() {
        true => sign_extend(loaded, 8 * u32::from(size.bytes())) as Bits,
        false => loaded,
    }
}

/// Guest memory, or a data share.
pub struct Memory(pub GuestMemory, pub(crate) Option<Vec<Range<u64>>>);

/// The second field, if it is set, collects what is written.
impl From<GuestMemory> for Memory {
    fn from(memory: GuestMemory) -> Self {
        Self(memory, None)
    }
}

impl Memory {
    /// A data share, which starts as zeros.
    pub(crate) fn share(bytes: u32) -> Self {
        let mut share = GuestMemory::new();
        if bytes > 0 {
            (share.insert("share", 0, vec![0; bytes as usize])).expect("one small region fits");
        }
        share.into()
    }

    pub(crate) fn read(&self, address: u64, bytes: u32) -> Bits {
        let mut value = [0; 16];
        self.0.read(address, &mut value[..bytes as usize]);
        Bits::from_le_bytes(value)
    }

    pub(crate) fn write(&mut self, address: u64, bytes: u32, bits: Bits) {
        if let Some(written) = &mut self.1 {
            written.push(address..address.saturating_add(bytes.into()));
        }
        self.0.write(address, &bits.to_le_bytes()[..bytes as usize]);
    }
}
