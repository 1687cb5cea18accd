//! The syntax of each group of opcodes. Each function is given the mnemonic.

mod alu;
mod flow;
mod memory;
mod texture;

pub(crate) use self::{alu::*, flow::*, memory::*, texture::*};
use crate::field::{self, Field, JP, SS, SY};
use crate::syntax::{Spelling, Syntax, all, cases, either, flag, is, number, unless_zero};
use crate::{Register, Type};

type Name = &'static str;

fn unsigned(field: Field) -> Syntax {
    number(field, Spelling::Unsigned)
}

/// A register, without the `h` of a half.
fn register(field: Field) -> Syntax {
    let named = |first, name| {
        let component = cases(field.part(0, 1), ["x", "y", "z", "w"]);
        all![is(field.part(2, 7), first / 4), name, component]
    };
    either![
        all![is(field, Register::ADDRESS + 1), "a1.x"],
        named(Register::ADDRESS, "a0."),
        named(Register::PREDICATE, "p0."),
        all!["r", number(field, Spelling::Component)],
    ]
}

fn type_name(field: Field) -> Syntax {
    cases(field, Type::NAMES)
}

/// The `h` of an operand whose type is in a field.
fn half_if_type(field: Field) -> Syntax {
    cases(
        field,
        Type::ALL.map(|ty| if ty.is_half() { "h" } else { "" }),
    )
}

fn half_unless(is_full: Field) -> Syntax {
    cases(is_full, ["h", ""])
}

fn repeat(field: Field) -> Syntax {
    unless_zero(field, all!["(rpt", unsigned(field), ")"])
}

fn waits() -> Syntax {
    all![flag(SY, "(sy)"), flag(SS, "(ss)")]
}

/// The flags of categories 5 and 6.
fn short_prefix() -> Syntax {
    all![flag(SY, "(sy)"), flag(JP, "(jp)")]
}

fn typed_destination(ty: Field) -> Syntax {
    all![half_if_type(ty), register(field::DESTINATION)]
}
