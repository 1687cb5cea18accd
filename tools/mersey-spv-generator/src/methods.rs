//! The rows that become the builder's methods.

use heck::ToSnakeCase;

use crate::grammar::{Grammar, Instruction, Operand};
use crate::place::{BY_HAND, declares_type, place};
use crate::{parameters, table};

/// The parameters in two lists: those at the start that are one word each, and the rest.
fn lists(instruction: &Instruction, core: &Grammar) -> String {
    let is_word = |operand: &&Operand| {
        let varies = core
            .operand_kinds
            .iter()
            .any(|it| it.name == operand.kind && it.has_parameters());
        !varies && operand.quantifier.is_none() && operand.kind != "LiteralString"
    };
    let words = instruction
        .operands
        .iter()
        .filter(|it| it.kind != "IdResult")
        .take_while(is_word);
    let all = parameters::list(instruction.name(), &instruction.operands, core);
    let (head, tail) = all.split_at(words.count());
    format!("({})({})", head.join(", "), tail.join(", "))
}

pub fn core(core: &Grammar) -> String {
    let row = |instruction: &Instruction| {
        let name = instruction.name();
        let method = name.replace("Return", "Ret").to_snake_case();
        let parameters = lists(instruction, core);
        let (result, returns) = match () {
            _ if instruction.has("IdResultType") => ("Typed", " -> Id"),
            _ if declares_type(instruction) => ("Untyped", " -> Type"),
            _ if instruction.has("IdResult") => ("Untyped", " -> Id"),
            _ => ("Nothing", ""),
        };
        format!(
            "{name}, {}, {result}: {method}{parameters}{returns}",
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
        let parameters = lists(instruction, core);
        format!("{name}: {prefix}{}{parameters}", name.to_snake_case())
    };
    table("extended", opcodes, set.instructions.iter().map(row))
}
