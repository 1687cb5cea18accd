//! Bit fields of hardware words, named once and then used to read and to write.

/// A run of bits in a word of up to 64 bits.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    low: u32,
    mask: u32,
}

/// The field from bit `low` through bit `high`, at most 32 bits wide.
pub(crate) const fn bits(low: u32, high: u32) -> Field {
    let mask = u32::MAX >> (31 - (high - low));
    Field { low, mask }
}

/// The field of one bit.
pub(crate) const fn bit(index: u32) -> Field {
    bits(index, index)
}

impl Field {
    #[inline]
    pub(crate) const fn get(self, word: u64) -> u32 {
        (word >> self.low) as u32 & self.mask
    }

    #[inline]
    pub(crate) const fn is_set(self, word: u64) -> bool {
        self.get(word) != 0
    }

    /// `word` with the low bits of `value` in this field.
    #[inline]
    pub(crate) const fn replace(self, word: u32, value: u32) -> u32 {
        word & !(self.mask << self.low) | (value & self.mask) << self.low
    }

    /// A word with the low bits of `value` in this field, and nothing else.
    #[inline]
    pub(crate) fn put(self, value: impl Into<u32>) -> u64 {
        u64::from(value.into() & self.mask) << self.low
    }
}

/// Declares the enum of a hardware field, with `from_bits` and `bits`.
///
/// `from_bits` gives the value marked `else` for a code that the list lacks, or an `Option` if
/// no value is marked.
macro_rules! field_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $code:literal,)* }) => {
        field_enum!(@declare $(#[$meta])* $name { $($(#[$doc])* $variant = $code,)* });
        impl $name {
            /// The value with this code, unless the code is reserved.
            #[inline]
            pub const fn from_bits(code: u32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $code:literal,)* }
     else $fallback:ident) => {
        field_enum!(@declare $(#[$meta])* $name { $($(#[$doc])* $variant = $code,)* });
        impl $name {
            #[doc = concat!("The value with this code; `", stringify!($fallback), "` for any other.")]
            #[inline]
            pub const fn from_bits(code: u32) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    _ => Self::$fallback,
                }
            }
        }
    };
    (@declare $(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum $name {
            $(#[doc = concat!("Code ", $code, ".")] $(#[$doc])* $variant = $code,)*
        }
        impl $name {
            /// The hardware's code for this value.
            #[inline]
            pub const fn bits(self) -> u32 {
                self as u32
            }
        }
    };
}
pub(crate) use field_enum;

/// Declares the getters, and optionally the builders, of a newtype over one dword or several.
///
/// A line is `getter / builder: Type = dword[low..=high]`. The type is `u32`, `bool`, `count`
/// for a number that is stored less one, or a [`field_enum`] with a fallback.
macro_rules! accessors {
    ($($(#[$doc:meta])* $get:ident $(/ $set:ident)?: $ty:ident =
       $($dword:literal)? [$low:literal $(..= $high:literal)?];)*) => {$(
        accessors!(@one $(#[$doc])* $get $(/ $set)?: $ty, ($([$dword])?),
            crate::bits::bits($low, accessors!(@last $low $($high)?)));
    )*};
    (@one $(#[$doc:meta])* $get:ident: $ty:ident, ($($dword:tt)?), $field:expr) => {
        $(#[$doc])*
        #[inline]
        pub const fn $get(self) -> accessors!(@type $ty) {
            accessors!(@read $ty, $field.get(self.0 $($dword)? as u64))
        }
    };
    (@one $(#[$doc:meta])* $get:ident / $set:ident: $ty:ident, ($($dword:tt)?), $field:expr) => {
        accessors!(@one $(#[$doc])* $get: $ty, ($($dword)?), $field);

        #[doc = concat!("A copy with another [`", stringify!($get), "`](Self::", stringify!($get), ").")]
        #[must_use]
        pub const fn $set(mut self, value: accessors!(@type $ty)) -> Self {
            self.0 $($dword)? = $field.replace(self.0 $($dword)?, accessors!(@write $ty, value));
            self
        }
    };
    (@last $only:literal) => { $only };
    (@last $low:literal $high:literal) => { $high };
    (@type count) => { u32 };
    (@type $ty:ident) => { $ty };
    (@read u32, $bits:expr) => { $bits };
    (@read bool, $bits:expr) => { $bits != 0 };
    (@read count, $bits:expr) => { $bits + 1 };
    (@read $ty:ident, $bits:expr) => { $ty::from_bits($bits) };
    (@write u32, $value:expr) => { $value };
    (@write count, $value:expr) => { $value.wrapping_sub(1) };
    (@write $ty:ident, $value:expr) => { $value as u32 };
}
pub(crate) use accessors;
