//! Little-endian reads that fail by naming the part of the file that is cut.

use super::{Container, ContainerError, Result};

/// The bytes of a file, or of a piece of one.
#[derive(Clone, Copy)]
pub(super) struct Bytes<'a> {
    pub(super) data: &'a [u8],
    pub(super) container: Container,
}

impl<'a> Bytes<'a> {
    pub(super) fn cut(self, part: &'static str) -> ContainerError {
        let container = self.container;
        ContainerError::Cut { container, part }
    }

    pub(super) fn damaged(self, cause: &'static str) -> ContainerError {
        let container = self.container;
        ContainerError::Damaged { container, cause }
    }

    /// Removes `length` bytes from the front.
    pub(super) fn take(&mut self, length: usize, part: &'static str) -> Result<&'a [u8]> {
        self.data.split_off(..length).ok_or(self.cut(part))
    }

    /// Removes `count` records of `N` bytes from the front.
    pub(super) fn records<const N: usize>(
        &mut self,
        count: usize,
        part: &'static str,
    ) -> Result<&'a [[u8; N]]> {
        Ok(self.take(count.saturating_mul(N), part)?.as_chunks().0)
    }

    pub(super) fn array<const N: usize>(&mut self, part: &'static str) -> Result<[u8; N]> {
        Ok(self.records(1, part)?[0])
    }

    pub(super) fn u16(&mut self, part: &'static str) -> Result<u16> {
        self.array(part).map(u16::from_le_bytes)
    }

    pub(super) fn u32(&mut self, part: &'static str) -> Result<u32> {
        self.array(part).map(u32::from_le_bytes)
    }
}

/// The whole dwords of `bytes`.
pub(super) fn words(bytes: &[u8]) -> Vec<u32> {
    let dwords = bytes.as_chunks().0.iter();
    dwords.map(|&dword| u32::from_le_bytes(dword)).collect()
}

/// The dword at `offset`, if all of it is there.
pub(super) fn dword_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}
