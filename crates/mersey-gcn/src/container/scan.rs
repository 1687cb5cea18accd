//! Finds the shaders inside a larger file, through a window that moves over it.
//!
//! A shader is found by the `Shdr` of its `.sb` header, or by the first instruction that points to
//! its trailer. A PS5's is found by its ELF header, or from its footer. Code with none of these has
//! no start that can be told.

use std::io::{self, Read, Seek, SeekFrom};

use memchr::memmem;

use super::footer::{self, FOOTER_BYTES, Footer};
use super::names::{self, Names};
use super::trailer::{self, MarkedTrailer};
use super::{Container, ShaderFile, code, object, sb};
use crate::instruction::Generation;

const WINDOW_BYTES: u64 = 1 << 20;
/// So much of each signature is searched for.
const SIGNATURE_BYTES: u64 = 4;
const MAX_BYTES: u64 = ShaderFile::MAX_BYTES as u64;

/// A shader inside a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Embedded {
    /// Where it starts.
    pub offset: u64,
    /// [`Container::Sb`], [`Container::Trailer`], [`Container::Ps5Sb`] or [`Container::Footer`].
    pub container: Container,
    /// A shader file.
    pub bytes: Vec<u8>,
}

impl Embedded {
    /// The chips that it is for.
    pub fn generation(&self) -> Generation {
        match self.container {
            Container::Ps5Sb | Container::Footer => Generation::Gfx10,
            _ => Generation::Gfx7,
        }
    }
}

/// The shaders in a file, in order.
#[derive(Debug)]
pub struct Scanner<F> {
    file: F,
    length: u64,
    /// Where the next window starts, and the signatures of the last that are yet to be tried,
    /// reversed.
    next: u64,
    hits: Vec<u64>,
    /// The end of the last shader.
    resume: u64,
    /// How many more bytes may be read for what then is no shader.
    patience: u64,
}

impl<F: Read + Seek> Scanner<F> {
    /// A scanner at the start of a file.
    pub fn new(mut file: F) -> io::Result<Self> {
        let length = file.seek(SeekFrom::End(0))?;
        Ok(Self {
            file,
            length,
            next: 0,
            hits: Vec::new(),
            resume: 0,
            patience: length.saturating_add(16 * MAX_BYTES),
        })
    }

    /// Up to `count` bytes.
    fn read(&mut self, offset: u64, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count.min(self.length.saturating_sub(offset)) as usize);
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.by_ref().take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The next shader, unless the file has ended.
    pub fn find(&mut self) -> io::Result<Option<Embedded>> {
        loop {
            while let Some(hit) = self.hits.pop() {
                if hit >= self.resume
                    && let Some(found) = self.shader_at(hit)?
                {
                    self.resume = found.offset + found.bytes.len() as u64;
                    return Ok(Some(found));
                }
            }
            if self.next >= self.length {
                return Ok(None);
            }
            let window = self.read(self.next, WINDOW_BYTES + SIGNATURE_BYTES - 1)?;
            let marker = trailer::MARKER.to_le_bytes();
            for signature in [sb::SIGNATURE, &marker, object::SIGNATURE, footer::SIGNATURE] {
                let signature = &signature[..SIGNATURE_BYTES as usize];
                self.hits
                    .extend(memmem::find_iter(&window, signature).map(|at| self.next + at as u64));
            }
            self.hits.sort_unstable_by(|a, b| b.cmp(a));
            self.next += WINDOW_BYTES;
        }
    }

    /// The kind, the start and the length of the shader that a signature would be a part of.
    fn extent(&mut self, hit: u64) -> io::Result<Option<(Container, u64, usize)>> {
        let head = self.read(hit, object::HEADER_BYTES as u64)?;
        Ok(if let Some(offset) = trailer::marked_offset(&head) {
            let signature = self.read(
                hit.saturating_add(offset as u64),
                trailer::SIGNATURE.len() as u64,
            )?;
            (signature == trailer::SIGNATURE)
                .then(|| (Container::Trailer, hit, offset + trailer::TRAILER_BYTES))
        } else if let Some(length) = Footer::at(&head).map(Footer::program_bytes) {
            let start = hit
                .checked_sub((length - FOOTER_BYTES) as u64)
                .filter(|&start| start >= self.resume);
            start.map(|start| (Container::Footer, start, length))
        } else if head.starts_with(sb::SIGNATURE) {
            sb::length(&head).map(|length| (Container::Sb, hit, length))
        } else {
            object::length(&head).map(|length| (Container::Ps5Sb, hit, length))
        })
    }

    fn shader_at(&mut self, hit: u64) -> io::Result<Option<Embedded>> {
        let Some((container, offset, length)) = self.extent(hit)? else {
            return Ok(None);
        };
        let length = length as u64;
        if length > MAX_BYTES || offset + length > self.length {
            return Ok(None);
        }
        let mut found = Embedded {
            offset,
            container,
            bytes: self.read(offset, length)?,
        };
        let is_shader = match container {
            Container::Trailer => MarkedTrailer::of(&found.bytes).is_some(),
            Container::Footer => footer::parse(&found.bytes)
                .is_some_and(|it| code::check(it.generation, &it.code).is_ok()),
            _ => ShaderFile::parse(&found.bytes).is_ok_and(|it| it.container == container),
        };
        if !is_shader {
            let exhausted =
                || io::Error::other("the file has too many headers that lead to no shader");
            self.patience = self.patience.checked_sub(length).ok_or_else(exhausted)?;
            return Ok(None);
        }
        if container == Container::Sb {
            self.complete(&mut found)?;
        }
        Ok(Some(found))
    }

    /// Adds the file header before `Shdr` and the names after the program, if they are there.
    fn complete(&mut self, found: &mut Embedded) -> io::Result<()> {
        let end = found.offset + found.bytes.len() as u64;
        let Some(start) = found.offset.checked_sub(sb::FILE_HEADER_BYTES as u64) else {
            return Ok(());
        };
        let header = self.read(start, sb::FILE_HEADER_BYTES as u64)?;
        if !sb::opens_file(&header) {
            return Ok(());
        }
        let length = Names::length(&self.read(end, names::HEAD_BYTES as u64)?);
        let names = self.read(end, length.filter(|&it| it <= WINDOW_BYTES).unwrap_or(0))?;
        let names = if Names::parse(&names).is_some() {
            &names[..]
        } else {
            &[]
        };
        (found.offset, found.bytes) = (start, [&header, &found.bytes, names].concat());
        Ok(())
    }
}
