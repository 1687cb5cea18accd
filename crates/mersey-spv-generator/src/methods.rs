//! The rows that become the builder's methods.

use heck::ToSnakeCase;

use crate::grammar::{Grammar, Instruction};
use crate::place::{BY_HAND, declares_type, place};
use crate::{parameters, table};

pub fn core(core: &Grammar) -> String {
    let row = |instruction: &Instruction| {
        let name = instruction.name();
        let method = name.replace("Return", "Ret").to_snake_case();
        let parameters = parameters::list(name, &instruction.operands, core).join(", ");
        let (result, returns) = match () {
            _ if instruction.has("IdResultType") => ("Typed", " -> Id"),
            _ if declares_type(instruction) => ("Untyped", " -> Type"),
            _ if instruction.has("IdResult") => ("Untyped", " -> Id"),
            _ => ("Nothing", ""),
        };
        format!(
            "{name}, {}, {result}: {method}({parameters}){returns}",
            place(instruction)
        )
    };
    let generated = core
        .instructions
        .iter()
        .filter(|it| !BY_HAND.contains(&it.name()));
    table("instructions", "", generated.map(row))
}

pub fn extended(opcodes: &str, prefix: &str, set: &Grammar, core: &Grammar) -> String {
    let row = |instruction: &Instruction| {
        let name = instruction.name();
        let parameters = parameters::list(name, &instruction.operands, core).join(", ");
        format!("{name}: {prefix}{}({parameters})", name.to_snake_case())
    };
    table("extended", opcodes, set.instructions.iter().map(row))
}
