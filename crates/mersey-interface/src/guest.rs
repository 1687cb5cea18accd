//! How mersey reads the state of the guest GPU.

/// The guest's register file.
pub trait Registers {
    /// The raw value of the register at a hardware dword offset, such as `0x2e0c` for
    /// `COMPUTE_PGM_LO`. A register that was never written is 0.
    fn get(&self, offset: u16) -> u32;
}

/// The guest's memory.
pub trait Memory {
    /// The bytes from `address` to the end of its mapping. Empty if the address is not mapped.
    fn bytes_at(&self, address: u64) -> &[u8];
}
