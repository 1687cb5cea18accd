//! The bare codes of SPIR-V: opcodes, enumerants and masks, under the names of the specification.
//!
//! The [`Builder`](crate::Builder) takes the types of [`operands`](crate::operands) instead, in
//! which a code carries its parameters.

#![allow(
    non_camel_case_types,
    non_upper_case_globals,
    reason = "the names are Khronos's"
)]

pub(crate) mod need;

use crate::spirv::need::{Need, need};

/// The first word of every module.
pub const MAGIC_NUMBER: u32 = 0x0723_0203;

macro_rules! codes {
    ($kind:ident: $($name:ident = $code:literal $(needs($($need:tt)*))? $(alias($($alias:ident),*))?;)*) => {
        #[doc = concat!("The codes of `", stringify!($kind), "`.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u32)]
        #[non_exhaustive]
        pub enum $kind {
            $(#[doc = concat!("Code ", $code, ".")] $name = $code,)*
        }

        impl $kind {
            $($($(
                #[doc = concat!("Another name for [`Self::", stringify!($name), "`].")]
                pub const $alias: Self = Self::$name;
            )*)?)*

            /// The value that has a code.
            pub const fn from_code(code: u32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub(crate) const fn need(self) -> Option<&'static Need> {
                match self {
                    $(Self::$name => need!(concat!(stringify!($kind), "::", stringify!($name)) $(, $($need)*)?),)*
                }
            }

            #[allow(dead_code, reason = "opcodes are not operands")]
            #[inline]
            pub(crate) fn word_and_needs(self, note: impl FnOnce(&'static Need)) -> u32 {
                self.need().map(note);
                self as u32
            }
        }
    };
}

macro_rules! flags {
    ($kind:ident: $($name:ident = $bit:literal $(needs($($need:tt)*))? $(alias($($alias:ident),*))?;)*) => {
        bitflags::bitflags! {
            #[doc = concat!("The bits of `", stringify!($kind), "`.")]
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $kind: u32 {
                $(#[doc = concat!("Mask ", stringify!($bit), ".")] const $name = $bit;)*
            }
        }

        impl $kind {
            $($($(
                #[doc = concat!("Another name for [`Self::", stringify!($name), "`].")]
                pub const $alias: Self = Self::$name;
            )*)?)*

            #[inline]
            pub(crate) fn word_and_needs(self, mut note: impl FnMut(&'static Need)) -> u32 {
                $(if self.intersects(Self::$name) {
                    need!(concat!(stringify!($kind), "::", stringify!($name)) $(, $($need)*)?).map(&mut note);
                })*
                self.bits()
            }
        }
    };
}

include!("../generated/opcodes.rs");
include!("../generated/enumerants.rs");
