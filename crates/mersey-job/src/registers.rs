//! A register file that is sparse, yet answers in two loads.

use std::fmt;

use mersey_gcn::Register;
use mersey_interface::Registers;

use crate::parse_number;

const PAGE: usize = 256;

/// The guest's registers, by dword offset. One that was never set is 0.
#[derive(Clone)]
pub struct RegisterFile {
    /// For each high byte of an offset, an index into `pages`.
    directory: [u16; PAGE],
    /// Page 0 stays zero, and stands for every page in which nothing was set.
    pages: Vec<[u32; PAGE]>,
}

impl RegisterFile {
    /// A file of zeros.
    pub fn new() -> Self {
        Self {
            directory: [0; PAGE],
            pages: vec![[0; PAGE]],
        }
    }

    /// The value at a dword offset.
    #[inline]
    pub fn get(&self, offset: u16) -> u32 {
        let [high, low] = offset.to_be_bytes().map(usize::from);
        self.pages[usize::from(self.directory[high])][low]
    }

    /// Sets the value at a dword offset.
    pub fn set(&mut self, offset: u16, value: u32) {
        let [high, low] = offset.to_be_bytes().map(usize::from);
        if self.directory[high] == 0 {
            self.directory[high] = self.pages.len() as u16;
            self.pages.push([0; PAGE]);
        }
        self.pages[usize::from(self.directory[high])][low] = value;
    }

    /// The offset and the value of each register that is not 0, in order of offset.
    pub fn iter(&self) -> impl Iterator<Item = (u16, u32)> {
        (0..=u8::MAX)
            .filter(|&high| self.directory[usize::from(high)] != 0)
            .flat_map(|high| (0..=u8::MAX).map(move |low| u16::from_be_bytes([high, low])))
            .map(|offset| (offset, self.get(offset)))
            .filter(|&(_, value)| value != 0)
    }
}

/// The dword offset that `text` stands for: a register's name in any letter case, or a number.
pub fn register_offset(text: &str) -> Option<u16> {
    parse_number(text).or_else(|| Register::from_name(text.trim()).map(|register| register.0))
}

impl Registers for RegisterFile {
    #[inline]
    fn get(&self, offset: u16) -> u32 {
        RegisterFile::get(self, offset)
    }
}

impl Default for RegisterFile {
    fn default() -> Self {
        Self::new()
    }
}

impl Extend<(u16, u32)> for RegisterFile {
    fn extend<I: IntoIterator<Item = (u16, u32)>>(&mut self, values: I) {
        for (offset, value) in values {
            self.set(offset, value);
        }
    }
}

impl FromIterator<(u16, u32)> for RegisterFile {
    fn from_iter<I: IntoIterator<Item = (u16, u32)>>(values: I) -> Self {
        let mut file = Self::new();
        file.extend(values);
        file
    }
}

impl PartialEq for RegisterFile {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for RegisterFile {}

impl fmt::Debug for RegisterFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = self.iter().map(|(offset, value)| (Register(offset), value));
        f.debug_map().entries(named).finish()
    }
}
