//! The Rust name and type of an operand.

use heck::ToSnakeCase;

use crate::grammar::{Grammar, Operand};

/// Names that end in "type", and are those of values.
const NOT_TYPES: [&str; 4] = [
    "slice_type",
    "skip_block_partition_type",
    "block_based_skip_type",
    "cache_type",
];
const LABELS: [&str; 5] = [
    "merge_block",
    "continue_target",
    "target_label",
    "true_label",
    "false_label",
];
const KEYWORDS: [&str; 6] = ["type", "use", "ref", "in", "const", "final"];

fn name(operand: &Operand) -> String {
    let text = match (&operand.name, &*operand.kind) {
        (_, "IdResultType") => "result type",
        (_, "PairIdRefIdRef") => "incoming",
        (Some(name), _) => name,
        (None, kind) => kind,
    };
    // A list is named as "Member 0 type, member 1 type, ...".
    match text.split_once(',') {
        Some((first, _)) => {
            first
                .replace(|c: char| c.is_ascii_digit(), "")
                .to_snake_case()
                + "s"
        }
        None => text.to_snake_case(),
    }
}

/// The type of one value of an operand. `owner` is its instruction or enumerant.
fn single(owner: &str, operand: &Operand, core: &Grammar) -> String {
    let name = name(operand);
    let is_type = match (owner, &*name) {
        ("UntypedPrefetchKHR", _) => false,
        (_, "image_type") => owner.starts_with("Type"),
        (_, name) => {
            (name.ends_with("type") || name.ends_with("types")) && !NOT_TYPES.contains(&name)
        }
    };
    let borrows = |kind| {
        core.operand_kinds
            .iter()
            .any(|it| it.name == kind && it.borrows())
    };
    String::from(match &*operand.kind {
        "IdResultType" => "Type",
        "IdRef" if is_type => "Type",
        "IdRef" if LABELS.contains(&&*name) => "Label",
        "IdRef" if name == "target" && (owner == "Name" || owner.starts_with("Decorate")) => {
            "impl Into<Id>"
        }
        "IdRef" => "Id",
        "IdScope" => "ScopeId",
        "IdMemorySemantics" => "SemanticsId",
        "LiteralInteger" | "LiteralExtInstInteger" => "u32",
        "LiteralFloat" => "f32",
        "LiteralString" => "&str",
        "PairIdRefIdRef" => "(Id, Label)",
        "PairIdRefLiteralInteger" => "(Type, u32)",
        kind if borrows(kind) => return format!("{kind}<'_>"),
        kind => kind,
    })
}

pub fn rust_type(owner: &str, operand: &Operand, core: &Grammar) -> String {
    let single = single(owner, operand, core);
    match operand.quantifier {
        None => single,
        Some('?') => format!("Option<{single}>"),
        Some(_) => format!("&[{single}]"),
    }
}

/// `name: Type` for each operand but the result.
pub fn list(owner: &str, operands: &[Operand], core: &Grammar) -> Vec<String> {
    let operands = Vec::from_iter(operands.iter().filter(|it| it.kind != "IdResult"));
    let names = Vec::from_iter(operands.iter().map(|it| name(it)));
    let declare = |(at, operand): (usize, &&Operand)| {
        let (name, ty) = (&names[at], rust_type(owner, operand, core));
        let alike = |names: &[String]| names.iter().filter(|it| *it == name).count();
        match () {
            _ if alike(&names) > 1 => format!("{name}_{}: {ty}", alike(&names[..=at])),
            _ if KEYWORDS.contains(&&**name) => format!("{name}_: {ty}"),
            _ => format!("{name}: {ty}"),
        }
    };
    operands.iter().enumerate().map(declare).collect()
}
