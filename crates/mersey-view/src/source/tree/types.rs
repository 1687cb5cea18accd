//! The types of values.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Void,
    Bool,
    Uint,
    /// Only declarations have it. A value of 32 bits is `Uint`, and its operations have a [`Sign`].
    Int,
    Long,
    Float,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub kind: Kind,
    pub lanes: u8,
}

impl Kind {
    pub fn times(self, lanes: usize) -> Type {
        Type {
            kind: self,
            lanes: lanes as u8,
        }
    }

    pub fn is_real(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }
}

impl Type {
    pub const VOID: Self = Self {
        kind: Kind::Void,
        lanes: 1,
    };
    pub const BOOL: Self = Self {
        kind: Kind::Bool,
        lanes: 1,
    };
    pub const UINT: Self = Self {
        kind: Kind::Uint,
        lanes: 1,
    };
    pub const FLOAT: Self = Self {
        kind: Kind::Float,
        lanes: 1,
    };

    pub fn scalar(self) -> Self {
        self.kind.times(1)
    }

    /// The type of a value that is declared as this.
    pub fn of_values(self) -> Self {
        match self.kind {
            Kind::Int => Kind::Uint.times(self.lanes.into()),
            _ => self,
        }
    }
}

/// How an operation reads integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Sign {
    #[default]
    Either,
    Signed,
    Unsigned,
}
