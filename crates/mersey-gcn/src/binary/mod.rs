//! Instructions as machine words. One decoder and one encoder serve every instruction set, and
//! take the places of fields from `gfx7/` and `gfx10/`.

pub(crate) mod decode;
mod encode;
mod numbering;
pub(crate) mod walk;
mod wave_size;

pub use self::decode::{DecodeError, ReservedField, decode};
