//! The loads of a resolve program, and the record of what they have read.

use std::ops::Range;

use mersey_interface::Memory;

/// What resolving did besides filling words.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The guest memory that was read.
    pub ranges: Vec<Range<u64>>,
    /// A read met memory that is not mapped.
    pub missed_memory: bool,
}

impl Trace {
    /// Forgets the last draw.
    pub fn clear(&mut self) {
        self.ranges.clear();
        self.missed_memory = false;
    }

    #[inline(always)]
    pub(super) fn note(&mut self, start: u64, bytes: usize) {
        let end = start + bytes as u64;
        match self.ranges.last_mut() {
            Some(last) if (last.start..=last.end).contains(&start) => last.end = last.end.max(end),
            _ => self.ranges.push(start..end),
        }
    }
}

/// Reads the guest's memory for one plan.
pub(super) struct Reader<'a, M: ?Sized> {
    memory: &'a M,
    pub trace: &'a mut Trace,
    /// The last address that was asked for, and what is mapped there. Loads come in runs from one table.
    address: u64,
    mapped: &'a [u8],
}

impl<'a, M: Memory + ?Sized> Reader<'a, M> {
    pub fn new(memory: &'a M, trace: &'a mut Trace) -> Self {
        Self {
            memory,
            trace,
            address: 0,
            mapped: &[],
        }
    }

    /// The bytes from an address to the end of its mapping.
    #[inline(always)]
    pub fn map(&mut self, address: u64) -> &'a [u8] {
        (self.address, self.mapped) = (address, self.memory.bytes_at(address));
        self.mapped
    }

    /// Fills `out` from `address`, if `N` words are mapped there. A copy of a known size is a few
    /// moves.
    #[inline(always)]
    fn copy<const N: usize>(&mut self, address: u64, out: &mut [u32]) -> Option<()> {
        let rest = usize::try_from(address.wrapping_sub(self.address))
            .ok()
            .and_then(|it| self.mapped.get(it..));
        let mapped = match rest.and_then(|it| it.as_chunks().0.first_chunk::<N>()) {
            Some(mapped) => mapped,
            None => self.map(address).as_chunks().0.first_chunk()?,
        };
        let (words, arrived) = out.get_mut(..=N)?.split_first_chunk_mut::<N>()?;
        (*words, arrived[0]) = (mapped.map(u32::from_le_bytes), 1);
        self.trace.note(address, 4 * N);
        Some(())
    }

    /// Runs a load of `dwords`, of which only the first `held` are to be read. The rest are zeros,
    /// and so are those that are not mapped.
    #[inline(always)]
    pub fn load(&mut self, address: u64, [held, dwords]: [u8; 2], out: &mut [u32]) {
        let copied = match dwords {
            _ if held < dwords => None,
            1 => self.copy::<1>(address, out),
            2 => self.copy::<2>(address, out),
            4 => self.copy::<4>(address, out),
            8 => self.copy::<8>(address, out),
            16 => self.copy::<16>(address, out),
            _ => None,
        };
        if copied.is_none() {
            self.load_by_words(address, held.into(), &mut out[..=usize::from(dwords)]);
        }
    }

    #[cold]
    pub fn load_color(&mut self, address: u64, color: &mut [u32]) {
        let mut loaded = [0; 5];
        self.load_by_words(address, 4, &mut loaded);
        color.copy_from_slice(&loaded[..4]);
    }

    #[inline(never)]
    fn load_by_words(&mut self, first: u64, held: usize, out: &mut [u32]) {
        out.fill(0);
        let mut is_whole = true;
        for (word, address) in out[..held].iter_mut().zip((first..).step_by(4)) {
            let bytes = self.memory.bytes_at(address).first_chunk();
            *word = bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes));
            match bytes {
                Some(_) => self.trace.note(address, 4),
                None => is_whole = false,
            }
        }
        self.trace.missed_memory |= !is_whole;
        let dwords = out.len() - 1;
        out[dwords] = (is_whole && held == dwords).into();
    }
}
