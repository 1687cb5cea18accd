//! Control registers: their addresses and names, and typed views of their values.

pub mod fields;
pub(crate) mod geometry;
mod names;
mod pixel;
mod program;

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use crate::field::Field;
pub use geometry::*;
pub use pixel::*;
pub use program::*;

/// A control register, by its dword address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u16);

/// Every name, in order of address.
static NAMES: LazyLock<Vec<(Register, String)>> = LazyLock::new(|| {
    let mut names = Vec::new();
    for series in names::SERIES {
        names.extend((0..series.count).map(|index| {
            let name = series.name.replacen('0', &index.to_string(), 1);
            (series.first.plus(index * series.step), name)
        }));
    }
    names.sort();
    names
});

impl Register {
    /// Its bits from `low` through `high`.
    pub const fn bits(self, low: u32, high: u32) -> Field {
        crate::field::bits(low, high).of(None, self.0)
    }

    /// All of it.
    pub const fn whole(self) -> Field {
        self.bits(0, 31)
    }

    /// A field of the first register of a series, in this one.
    pub const fn field(self, field: Field) -> Field {
        field.of(None, self.0)
    }

    /// The register `count` dwords further on.
    #[inline]
    pub const fn plus(self, count: u16) -> Self {
        Self(self.0.wrapping_add(count))
    }

    /// The register whose lowest bit lets an index restart a strip.
    pub const fn restart_enable(generation: crate::Generation) -> Self {
        match generation {
            crate::Generation::Gfx7 => Self::VGT_MULTI_PRIM_IB_RESET_EN,
            crate::Generation::Gfx10 => Self::GE_MULTI_PRIM_IB_RESET_EN,
        }
    }

    /// `SPI_PS_INPUT_CNTL_n`, for an attribute below 32.
    #[inline]
    pub const fn ps_input_cntl(attribute: u8) -> Self {
        Self::SPI_PS_INPUT_CNTL_0.plus(attribute as u16)
    }

    /// `CB_COLORn_INFO`, for a target below 8.
    #[inline]
    pub const fn cb_color_info(target: u8) -> Self {
        Self::CB_COLOR0_INFO.plus(15 * target as u16)
    }

    /// The register with AMD's name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<HashMap<&str, Register>> = LazyLock::new(|| {
            (Register::named().map(|(register, name)| (name, register))).collect()
        });
        BY_NAME.get(name.to_ascii_uppercase().as_str()).copied()
    }

    /// AMD's name, if this is a register that we know.
    pub fn name(self) -> Option<&'static str> {
        let index = NAMES.binary_search_by_key(&self, |entry| entry.0).ok()?;
        Some(&NAMES[index].1)
    }

    /// Every register that has a name, in order of address.
    pub fn named() -> impl Iterator<Item = (Self, &'static str)> {
        NAMES.iter().map(|(register, name)| (*register, &**name))
    }
}

/// The name, or else the address in hexadecimal.
impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => write!(f, "{:#06x}", self.0),
        }
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Declares the view of a register's value, with [`accessors`](crate::field::accessors).
macro_rules! view {
    ($(#[$doc:meta])* $name:ident = $register:ident { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u32);

        const _: () = {
            accessors! { $name in Fields at (None, super::Register::$register.0) { $($fields)* } }
        };
        impl $name {
            /// All its fields, as one to ask about.
            pub const ALL: crate::Field = Self::FIELDS.all();
        }
    };
}
pub(super) use view;
