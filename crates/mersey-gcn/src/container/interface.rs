//! The tables in which a file describes a shader's inputs and outputs.

use crate::field::field_enum;
use crate::instruction::Vgpr;
use crate::register::DefaultValue;

field_enum! {
    /// What a [`UsageSlot`] puts in the user data.
    Usage {
        /// A read-only buffer or image descriptor.
        Resource = 0x00,
        Sampler = 0x01,
        ConstantBuffer = 0x02,
        VertexBuffer = 0x03,
        /// A writable buffer or image descriptor.
        RwResource = 0x04,
        FloatConstant = 0x05,
        BoolConstants = 0x06,
        GdsCounterRange = 0x07,
        GdsMemoryRange = 0x08,
        GwsBase = 0x09,
        /// The root of a shader resource table, of the program's own design.
        SrtRoot = 0x0a,
        LdsEsGsSize = 0x0d,
        /// This and the codes through 0x1e are pointers.
        FetchShader = 0x12,
        ResourceTable = 0x13,
        InternalResourceTable = 0x14,
        SamplerTable = 0x15,
        ConstantBufferTable = 0x16,
        VertexBufferTable = 0x17,
        StreamOutTable = 0x18,
        RwResourceTable = 0x19,
        GlobalTable = 0x1a,
        /// The memory that holds user data from dword 16 on.
        ExtendedUserData = 0x1b,
        IndirectResourceTable = 0x1c,
        IndirectInternalTable = 0x1d,
        IndirectRwResourceTable = 0x1e,
        DispatchDrawGdsRange = 0x22,
        DispatchDrawGwsBase = 0x23,
        /// A pointer.
        DispatchDrawData = 0x24,
        DispatchDrawInstances = 0x25,
        /// Any code that is not listed.
        Unknown = 0xff,
    } else Unknown
}

impl Usage {
    /// Whether the slot holds a 64-bit address.
    pub const fn is_pointer(self) -> bool {
        matches!(self.bits(), 0x12..=0x1e | 0x24)
    }
}

/// One thing that a shader expects in its user data. This is a hint: the code is the authority.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UsageSlot {
    /// What it is.
    pub usage: Usage,
    /// The slot to which the game binds it.
    pub api_slot: u8,
    /// Its first dword of user data. From 16 on, that is in the extended user data.
    pub start: u8,
    /// How many dwords it takes.
    pub dwords: u16,
    /// Whether a resource is an image rather than a buffer.
    pub is_image: bool,
}

impl UsageSlot {
    pub(super) fn parse(&[usage, api_slot, start, flags]: &[u8; 4]) -> Self {
        let usage = Usage::from_bits(usage.into());
        let is_resource = matches!(usage, Usage::Resource | Usage::RwResource);
        Self {
            usage,
            api_slot,
            start,
            dwords: match usage {
                _ if is_resource => 4 << (flags & 1),
                _ if usage.is_pointer() => 2,
                Usage::Sampler | Usage::ConstantBuffer | Usage::VertexBuffer => 4,
                Usage::SrtRoot => u16::from(flags) + 1,
                _ => 1,
            },
            is_image: is_resource && flags & 2 != 0,
        }
    }
}

/// A vertex attribute, which the fetch shader loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VertexInput {
    /// The attribute's number.
    pub semantic: u8,
    /// Its first register.
    pub vgpr: Vgpr,
    /// How many registers it fills.
    pub components: u8,
}

impl VertexInput {
    /// From a dword of a PS5's header.
    pub(super) fn of_semantic(word: u32) -> Self {
        Self::parse(&(word & 0xf_ffff).to_le_bytes())
    }

    pub(super) fn parse(&[semantic, vgpr, components, _]: &[u8; 4]) -> Self {
        Self {
            semantic,
            vgpr: Vgpr(vgpr),
            components,
        }
    }
}

/// A parameter that a vertex shader exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VertexExport {
    /// The varying's number, from 15.
    pub semantic: u8,
    /// The parameter that carries it.
    pub parameter: u8,
}

impl VertexExport {
    /// From a dword of a PS5's header.
    pub(super) fn of_semantic(word: u32) -> Self {
        Self::parse(&(word as u16).to_le_bytes())
    }

    pub(super) fn parse(&[semantic, parameter]: &[u8; 2]) -> Self {
        Self {
            semantic,
            parameter: parameter & 0x1f,
        }
    }
}

/// An attribute of a pixel shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PixelInput {
    /// The varying's number, from 15.
    pub semantic: u8,
    /// Its value if the vertex shader lacks it.
    pub default_value: DefaultValue,
    /// It is not interpolated.
    pub flat: bool,
    /// It is interpolated without perspective.
    pub linear: bool,
    /// The shader interpolates it in a way of its own.
    pub custom: bool,
}

impl PixelInput {
    /// From a dword of a PS5's header, which has the same flags in other places.
    pub(super) fn of_semantic(word: u32) -> Self {
        Self::parse(&[word as u8, (word >> 28 & 3 | (word >> 22 & 7) << 2) as u8])
    }

    pub(super) fn parse(&[semantic, flags]: &[u8; 2]) -> Self {
        Self {
            semantic,
            default_value: DefaultValue::from_bits((flags & 3).into()),
            flat: flags & 4 != 0,
            linear: flags & 8 != 0,
            custom: flags & 16 != 0,
        }
    }
}
