//! The reflection data at the end of a `.sb` file. Only names come from here, so damage costs
//! the names and nothing else.

use std::ffi::CStr;

use super::bytes::dword_at;

/// Names from the source program. They are the file's own text: any characters may occur.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Names {
    /// Constant buffers, other buffers and textures.
    pub buffers: Vec<NamedBuffer>,
    /// Samplers.
    pub samplers: Vec<NamedSampler>,
    /// Attributes or varyings that are read.
    pub inputs: Vec<NamedVarying>,
    /// Varyings or colours that are written.
    pub outputs: Vec<NamedVarying>,
}

/// A buffer or a texture.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NamedBuffer {
    /// Its name.
    pub name: String,
    /// The slot to which the game binds it. Constant buffers have slots of their own.
    pub api_slot: u32,
    /// Its size, or its stride, in bytes.
    pub size: u32,
    /// Whether it is a constant buffer.
    pub is_constant_buffer: bool,
    /// The members of a constant buffer, as far as they are numbers, vectors, matrices or arrays of those.
    pub members: Vec<NamedMember>,
}

/// What the lanes of a member are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scalar {
    /// Floats of 32 bits.
    Float,
    /// Signed integers.
    Int,
    /// Unsigned integers.
    Uint,
    /// Dwords that are 0 for false.
    Bool,
}

/// A member of a constant buffer. Its columns and its elements are 16 bytes apart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NamedMember {
    /// Its name.
    pub name: String,
    /// In bytes.
    pub offset: u32,
    /// What its lanes are.
    pub scalar: Scalar,
    /// The lanes of a vector or of a column.
    pub rows: u8,
    /// More than 1 for a matrix.
    pub columns: u8,
    /// The elements, if it is an array.
    pub length: Option<u32>,
}

/// A sampler.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NamedSampler {
    /// Its name.
    pub name: String,
    /// The slot to which the game binds it.
    pub api_slot: u32,
}

/// An input or an output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NamedVarying {
    /// Its name.
    pub name: String,
    /// The name of its semantic.
    pub semantic_name: String,
    /// An attribute's semantic number, or a varying's less 15.
    pub location: u8,
    /// Whether it is the program's own, rather than a system value such as the position.
    pub is_user_defined: bool,
}

pub(super) const HEAD_BYTES: usize = 28;
const CONSTANT_BUFFER_KIND: u8 = 22;
const USER_DEFINED_KIND: u8 = 36;
/// Records can share a string, so a limit keeps the result in proportion to the file.
const MAX_NAME_BYTES: usize = 256;
const ELEMENT_BYTES: usize = 36;
/// No member lies past the 64 KiB of a constant buffer.
const MAX_MEMBER_END: u64 = 1 << 16;

impl Names {
    /// The bytes of the reflection data that open with `head`.
    pub(super) fn length(head: &[u8]) -> Option<u64> {
        let [inputs, outputs, stream_outs, _] = dword_at(head, 16)?.to_le_bytes().map(u64::from);
        let sizes = [(0, 24), (4, 32), (8, 36), (12, 16), (20, 1), (24, 1)];
        let rest = sizes
            .into_iter()
            .map(|(at, size)| Some(size * u64::from(dword_at(head, at)?)))
            .sum::<Option<u64>>()?;
        Some(HEAD_BYTES as u64 + 16 * (inputs + outputs + stream_outs) + rest)
    }

    pub(super) fn parse(data: &[u8]) -> Option<Self> {
        let count = |offset| Some(dword_at(data, offset)? as usize);
        let [inputs, outputs, ..] = dword_at(data, 16)?.to_le_bytes();
        let mut end = HEAD_BYTES;
        // The offsets of the records of the next array.
        let mut array = |count: usize, size: usize| {
            let start = end;
            end = start.checked_add(count.checked_mul(size)?)?;
            (end <= data.len()).then(|| (start..end).step_by(size))
        };
        let buffers = array(count(0)?, 24)?;
        let _constants = array(count(4)?, 32)?;
        let mut elements = array(count(8)?, ELEMENT_BYTES)?;
        let samplers = array(count(12)?, 16)?;
        let inputs = array(inputs.into(), 16)?;
        let outputs = array(outputs.into(), 16)?;

        // Each buffer's elements follow those of the one before.
        let buffer = |at| {
            let own = Vec::from_iter(elements.by_ref().take(count(at + 12)?));
            Some(NamedBuffer {
                members: own.into_iter().filter_map(|at| member(data, at)).collect(),
                name: name(data, at + 20)?,
                api_slot: dword_at(data, at)?,
                size: dword_at(data, at + 4)?,
                is_constant_buffer: data[at + 8] == CONSTANT_BUFFER_KIND,
            })
        };
        let sampler = |at| {
            Some(NamedSampler {
                name: name(data, at + 12)?,
                api_slot: dword_at(data, at + 8)?,
            })
        };
        let varying = |at| {
            Some(NamedVarying {
                name: name(data, at + 8)?,
                semantic_name: name(data, at + 12)?,
                location: data[at + 3],
                is_user_defined: data[at + 1] == USER_DEFINED_KIND,
            })
        };
        Some(Self {
            buffers: buffers.filter_map(buffer).collect(),
            samplers: samplers.filter_map(sampler).collect(),
            inputs: inputs.filter_map(varying).collect(),
            outputs: outputs.filter_map(varying).collect(),
        })
    }
}

fn member(data: &[u8], at: usize) -> Option<NamedMember> {
    let (scalar, rows, columns) = match data[at] {
        code @ 0..4 => (Scalar::Float, code + 1, 1),
        code @ 8..12 => (Scalar::Int, code - 7, 1),
        code @ 12..16 => (Scalar::Uint, code - 11, 1),
        30 => (Scalar::Float, 3, 3),
        35 => (Scalar::Float, 4, 4),
        147 => (Scalar::Bool, 1, 1),
        _ => return None,
    };
    let (offset, length) = (dword_at(data, at + 4)?, dword_at(data, at + 12)?);
    let end = u64::from(offset) + 16 * u64::from(columns) * u64::from(length.max(1));
    let length = (length > 0).then_some(length);
    let name = name(data, at + 28)?;
    (end <= MAX_MEMBER_END).then_some(NamedMember {
        name,
        offset,
        scalar,
        rows,
        columns,
        length,
    })
}

/// The string that the field at `field` points to, counting from itself.
fn name(data: &[u8], field: usize) -> Option<String> {
    let rest = data.get(field.checked_add(dword_at(data, field)? as usize)?..)?;
    let text = CStr::from_bytes_until_nul(&rest[..rest.len().min(MAX_NAME_BYTES)]).ok()?;
    Some(text.to_string_lossy().into_owned())
}
