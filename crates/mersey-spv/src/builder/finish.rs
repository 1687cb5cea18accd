//! Putting a module together.

use super::{Builder, Section};
use crate::Error;
use crate::spirv::Op;
use crate::words::{close, header, opening, push_string};

impl Builder {
    /// The words of the module. The builder keeps them, so more can be added.
    pub fn finish(&mut self) -> Result<Vec<u32>, Error> {
        let mut words = Vec::new();
        self.finish_into(&mut words).map(|()| words)
    }

    /// The same, in the memory of `words`. They are empty after an error.
    pub fn finish_into(&mut self, words: &mut Vec<u32>) -> Result<(), Error> {
        words.clear();
        self.write(words).inspect_err(|_| words.clear())
    }

    fn write(&mut self, out: &mut Vec<u32>) -> Result<(), Error> {
        self.error.map_or(Ok(()), Err)?;
        let header = header(self.version, self.ids.last())?;
        if self.frame.is_open() {
            return Err(Error::UnendedFunction(self.frame.id));
        }
        self.ids.check_defined()?;
        let is_library = [Section::EntryPoints, Section::GraphEntryPoints]
            .iter()
            .all(|&it| self.sections[it as usize].is_empty());
        let (addressing, memory) =
            self.requirements
                .resolve(self.version, self.models, is_library)?;

        // The last term is a guess at what is not in the sections.
        out.reserve(self.sections.iter().map(Vec::len).sum::<usize>() + 128);
        out.extend(header);
        for capability in self.requirements.capabilities() {
            out.extend([opening(Op::Capability, 2), capability as u32]);
        }
        out.extend_from_slice(&self.sections[Section::Capabilities as usize]);
        for extension in self.requirements.extensions() {
            let start = out.len();
            out.push(Op::Extension as u32);
            push_string(out, extension)?;
            close(out, start)?;
        }
        out.extend_from_slice(&self.sections[Section::Extensions as usize]);
        out.extend_from_slice(&self.sections[Section::Imports as usize]);
        out.extend([
            opening(Op::MemoryModel, 3),
            addressing as u32,
            memory as u32,
        ]);
        out.extend_from_slice(&self.sections[Section::Models as usize]);
        self.write_entry_points(out)?;
        for section in &self.sections[Section::Modes as usize..] {
            out.extend_from_slice(section);
        }
        Ok(())
    }
}
