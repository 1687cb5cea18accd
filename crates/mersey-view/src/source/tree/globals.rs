//! What a shader declares outside its function.

use rspirv::spirv::{BuiltIn, Decoration, Dim, ImageFormat};

use super::{GlobalId, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageType {
    pub dim: Dim,
    pub is_array: bool,
    pub is_multisampled: bool,
    /// Only a storage image has one.
    pub format: Option<ImageFormat>,
}

impl ImageType {
    /// The coordinates within a layer.
    pub fn axes(self) -> usize {
        match self.dim {
            Dim::Dim1D => 1,
            Dim::Dim2D => 2,
            _ => 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Input,
    Output,
    Uniforms,
    PushConstants,
    Buffer,
    /// Memory at any device address.
    Address,
    Shared,
    Private,
    Image(ImageType),
    Sampler,
    /// A specialisation constant, with its default.
    Specialization(u32),
}

/// Whether something is an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Single,
    Fixed(u32),
    Open,
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub class: Class,
    /// That of an element, or of a texel.
    pub ty: Type,
    pub length: Length,
    /// Each with its operand, or 0.
    pub decorations: Vec<(Decoration, u32)>,
}

impl Global {
    pub fn operand(&self, decoration: Decoration) -> Option<u32> {
        Some(self.decorations.iter().find(|it| it.0 == decoration)?.1)
    }

    pub fn has(&self, decoration: Decoration) -> bool {
        self.operand(decoration).is_some()
    }

    pub fn built_in(&self) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.operand(Decoration::BuiltIn)?)
    }

    /// Whether two loads from one place may differ.
    pub fn may_change(&self) -> bool {
        match self.class {
            Class::Buffer => !self.has(Decoration::NonWritable) || self.has(Decoration::Coherent),
            Class::Output | Class::Address | Class::Shared | Class::Private => true,
            _ => self.built_in() == Some(BuiltIn::HelperInvocation),
        }
    }

    /// Whether it is an array in which neighbours may be the lanes of a vector.
    pub fn is_memory(&self) -> bool {
        matches!(self.class, Class::Buffer | Class::Shared | Class::Private)
            && self.length != Length::Single
    }
}

/// A member of a block of uniforms. Its vectors are 16 bytes apart.
#[derive(Clone, Debug)]
pub struct Member {
    pub block: GlobalId,
    pub name: String,
    /// In bytes.
    pub offset: u32,
    /// That of a column, if it is a matrix.
    pub ty: Type,
    pub columns: u8,
    pub length: Length,
    /// Where the CPU takes it from, if it is the CPU that supplies it.
    pub origin: Option<String>,
    /// It is an integer whose sign its uses decide.
    pub is_inferred: bool,
}

impl Member {
    pub fn vectors(&self) -> u32 {
        let elements = if let Length::Fixed(length) = self.length {
            length
        } else {
            1
        };
        elements * u32::from(self.columns)
    }

    /// The offset behind it, by the rules of std140.
    pub fn end(&self) -> u32 {
        match (self.columns, self.length) {
            (1, Length::Single) => self.offset + 4 * u32::from(self.ty.lanes),
            _ => self.offset + 16 * self.vectors(),
        }
    }

    pub fn alignment(&self) -> u32 {
        (self.end() - self.offset).next_power_of_two().min(16)
    }
}
