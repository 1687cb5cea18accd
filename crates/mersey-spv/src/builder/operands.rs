//! The enums and masks that instructions take. Import them all.
//!
//! A code that has parameters carries them, so their number, kinds and order cannot be wrong:
//!
//! ```
//! # use mersey_spv::operands::*;
//! let place = Decoration::Location(2);
//! let size = ExecutionMode::LocalSize(8, 8, 1);
//! let access = MemoryAccess::NONE.aligned(16).volatile();
//! ```

use crate::builder::{Encode, Word};
pub use crate::spirv::Capability;
use crate::{Builder, Id, ScopeId, Type, spirv};

/// What the parameters of an enumerant are. The instructions that take one differ by this.
#[derive(Clone, Copy)]
pub(crate) enum Parameters {
    Literals,
    Ids,
    Strings,
}

/// Codes that have no parameters.
macro_rules! plain {
    ($($kind:ident;)*) => {$(
        #[doc(inline)]
        pub use spirv::$kind;

        impl Word for $kind {
            #[inline]
            fn word(self, builder: &mut Builder) -> u32 {
                self.word_and_needs(|need| builder.require(need))
            }
        }
    )*};
}

/// An enum in which some codes have parameters.
macro_rules! choice {
    ($kind:ident $(<$life:lifetime>)?: $($parameters:ident: $name:ident $(($($field:ident: $ty:ty),*))?;)*) => {
        #[doc = concat!("A [`spirv::", stringify!($kind), "`] with its parameters.")]
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum $kind $(<$life>)? {$(
            #[doc = concat!("`", stringify!($name), $("(", stringify!($($field),*), ")",)? "`")]
            $name $(($($ty),*))?,
        )*}

        impl $(<$life>)? $kind $(<$life>)? {
            pub(crate) fn parameters(self) -> Parameters {
                match self {
                    $(Self::$name { .. } => Parameters::$parameters,)*
                }
            }
        }

        impl $(<$life>)? Encode for $kind $(<$life>)? {
            fn encode(self, builder: &mut Builder) {
                let code = match self {
                    $(Self::$name { .. } => spirv::$kind::$name,)*
                };
                code.word_and_needs(|need| builder.require(need)).encode(builder);
                match self {
                    $(Self::$name $(($($field),*))? => { $($($field.encode(builder);)*)? })*
                }
            }
        }
    };
}

/// A mask in which some bits have parameters. They are written in the order of the bits.
macro_rules! mask {
    ($kind:ident: $($bit:ident: $name:ident($($field:ident: $ty:ty),*);)*) => {
        #[doc = concat!("A [`spirv::", stringify!($kind), "`] with the parameters of its bits.")]
        ///
        /// Start from [`NONE`](Self::NONE), and set bits in any order.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[must_use]
        pub struct $kind {
            $($name: Option<($($ty,)*)>,)*
        }

        impl $kind {
            /// No bit is set.
            pub const NONE: Self = Self { $($name: None,)* };

            $(
                #[doc = concat!("Sets [`spirv::", stringify!($kind), "::", stringify!($bit), "`].")]
                #[inline]
                pub const fn $name(mut self, $($field: $ty),*) -> Self {
                    self.$name = Some(($($field,)*));
                    self
                }
            )*
        }

        impl Encode for $kind {
            fn encode(self, builder: &mut Builder) {
                let mut bits = spirv::$kind::empty();
                $(bits.set(spirv::$kind::$bit, self.$name.is_some());)*
                bits.word_and_needs(|need| builder.require(need)).encode(builder);
                $(if let Some(($($field,)*)) = self.$name {
                    $($field.encode(builder);)*
                })*
            }
        }
    };
}

include!("../generated/operands.rs");
