//! The two instruction sets.

/// The instruction set of a console's mode.
///
/// [`decode`](crate::decode), [`assemble`](crate::assemble) and
/// [`disassemble`](crate::disassemble) work in the base one. The methods of the same names work in
/// either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Isa {
    /// GFX7.
    #[default]
    Base,
    /// That of a PS4 Pro in Neo mode, which `docs/neo.md` describes.
    Neo,
}
