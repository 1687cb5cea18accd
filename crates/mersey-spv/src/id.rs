//! Ids, with a type of its own for each use that takes only one kind.

use std::fmt;

/// The result of an instruction. The default is no id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(crate) u32);

impl Id {
    /// An empty list of operands.
    pub const NONE: &'static [Id] = &[];
}

impl From<Id> for u32 {
    #[inline]
    fn from(id: Id) -> u32 {
        id.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) Id);

        impl $name {
            /// Takes an id to be of this kind.
            #[inline]
            pub const fn from_id(id: Id) -> Self {
                Self(id)
            }
        }

        impl From<$name> for Id {
            #[inline]
            fn from(id: $name) -> Id {
                id.0
            }
        }
    )*};
}

kinds! {
    /// The id of a type.
    Type,
    /// The id of a block.
    Label,
    /// The id of a number that is a scope. See [`Builder::scope`](crate::Builder::scope).
    ScopeId,
    /// The id of a mask of memory semantics. See [`Builder::semantics`](crate::Builder::semantics).
    SemanticsId,
}
