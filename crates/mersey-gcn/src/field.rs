//! Bit fields of hardware words, named once and then used to read and to write.

/// The three kinds of descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "a V#, a T# and an S#")]
pub enum DescriptorKind {
    Buffer,
    Image,
    Sampler,
}

impl DescriptorKind {
    /// The words that one takes once it is resolved. An S# of zeros is valid, so it has a fifth
    /// word that is 0 where it is null. Its colour from the table of borders follows that.
    pub const fn size(self) -> u32 {
        [4, 8, Self::BORDER_WORD + 4][self as usize]
    }

    /// Where the colour is in a resolved S#.
    pub const BORDER_WORD: u32 = 5;
}

/// Some bits of an instruction, a register or a descriptor. One constant serves the CPU, which
/// reads the field, and the lifter, which makes a shader read it.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// The descriptor that has it, if one does.
    pub descriptor: Option<DescriptorKind>,
    /// Its dword of that descriptor, or the offset of its register.
    pub dword: u16,
    /// Its lowest bit.
    pub low: u32,
    /// Its bits, moved down by that much.
    mask: u32,
}

/// The field from bit `low` through bit `high` of a word, at most 32 bits wide.
pub(crate) const fn bits(low: u32, high: u32) -> Field {
    Field {
        descriptor: None,
        dword: 0,
        low,
        mask: u32::MAX >> (31 - (high - low)),
    }
}

/// The field of one bit.
pub(crate) const fn bit(index: u32) -> Field {
    bits(index, index)
}

impl Field {
    /// The same bits of a descriptor's dword, or else of the register with that offset.
    pub const fn of(mut self, descriptor: Option<DescriptorKind>, dword: u16) -> Self {
        (self.descriptor, self.dword) = (descriptor, dword);
        self
    }

    /// `count` of its bits, from its bit `first`.
    pub const fn part(self, first: u32, count: u32) -> Self {
        bits(self.low + first, self.low + first + count - 1).of(self.descriptor, self.dword)
    }

    /// How many bits it has.
    pub const fn width(self) -> u32 {
        self.mask.count_ones()
    }

    /// Its bits, where they are in their dword.
    pub const fn mask(self) -> u32 {
        self.mask << self.low
    }

    /// Its bits and those of another field of the same dword, as one to ask about.
    pub const fn and(mut self, other: Self) -> Self {
        (self.low, self.mask) = (0, self.mask() | other.mask());
        self
    }

    /// Its value in a word.
    #[inline]
    pub const fn get(self, word: u64) -> u32 {
        (word >> self.low) as u32 & self.mask
    }

    /// The same, as two's complement.
    #[inline]
    pub(crate) const fn get_signed(self, word: u64) -> i32 {
        let spare = 32 - self.width();
        (self.get(word) << spare) as i32 >> spare
    }

    #[inline]
    pub(crate) const fn is_set(self, word: u64) -> bool {
        self.get(word) != 0
    }

    /// `word` with the low bits of `value` in this field.
    #[inline]
    pub(crate) const fn replace(self, word: u32, value: u32) -> u32 {
        word & !self.mask() | (value & self.mask) << self.low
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

/// Declares the table of a newtype's fields as its `FIELDS`, and a getter, and optionally a builder,
/// for each. The newtype is over one dword or several.
///
/// A line is `getter / builder: Type = dword[low..=high]`. The type is `u32`, `bool`, `count`
/// for a number that is stored less one, or a [`field_enum`] with a fallback.
macro_rules! accessors {
    ($name:ident in $table:ident at ($descriptor:expr, $first:expr) {$(
        $(#[$doc:meta])*
        $get:ident $(/ $set:ident)?: $ty:ident = $($dword:literal)? [$low:literal $(..= $high:literal)?];
    )*}) => {
        #[doc = concat!("Where the fields of a [`", stringify!($name), "`] lie.")]
        #[derive(Clone, Copy, Debug)]
        pub struct $table { $($(#[$doc])* pub $get: crate::Field,)* }

        impl $table {
            /// All of them as one, if they are of one dword.
            pub const fn all(self) -> crate::Field {
                [$(self.$get),*][0]$(.and(self.$get))*
            }
        }

        impl $name {
            /// Where its fields lie.
            pub const FIELDS: $table = $table {$(
                $get: crate::field::bits($low, accessors!(@last $low $($high)?)).of($descriptor, $first $(+ $dword)?),
            )*};
            $(accessors!(@one $(#[$doc])* $get $(/ $set)?: $ty, ($([$dword])?));)*
        }
    };
    (@one $(#[$doc:meta])* $get:ident: $ty:ident, ($($dword:tt)?)) => {
        $(#[$doc])*
        #[inline]
        pub const fn $get(self) -> accessors!(@type $ty) {
            accessors!(@read $ty, const { Self::FIELDS.$get }.get(self.0 $($dword)? as u64))
        }
    };
    (@one $(#[$doc:meta])* $get:ident / $set:ident: $ty:ident, ($($dword:tt)?)) => {
        accessors!(@one $(#[$doc])* $get: $ty, ($($dword)?));

        #[doc = concat!("A copy with another [`", stringify!($get), "`](Self::", stringify!($get), ").")]
        #[must_use]
        pub const fn $set(mut self, value: accessors!(@type $ty)) -> Self {
            self.0 $($dword)? = Self::FIELDS.$get.replace(self.0 $($dword)?, accessors!(@write $ty, value));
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
