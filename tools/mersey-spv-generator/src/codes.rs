//! The rows that become enums and masks: the bare codes, and the operands that carry parameters.

use heck::{ToShoutySnakeCase, ToSnakeCase};

use crate::grammar::{Enumerant, Grammar, Instruction, Kind, Status};
use crate::{parameters, table};

/// What a module must declare to use something, if anything.
fn needs(status: &Status, capabilities: &[String]) -> String {
    let version = |text: &str| format!("V{}", text.replace('.', "_"));
    let core = match (
        status.version.as_deref().unwrap_or("1.0"),
        &status.last_version,
    ) {
        ("1.0" | "None", None) if capabilities.is_empty() && status.extensions.is_empty() => {
            return String::new();
        }
        ("1.0", None) => "Always".into(),
        ("None", None) => "Never".into(),
        (first, None) => format!("Since({})", version(first)),
        ("1.0", Some(last)) => format!("Until({})", version(last)),
        (first, Some(last)) => unimplemented!("something that is only in {first} to {last}"),
    };
    format!(
        " needs({core}, [{}], {:?})",
        capabilities.join(", "),
        status.extensions
    )
}

fn aliases(names: impl Iterator<Item = String>) -> String {
    match &*Vec::from_iter(names).join(", ") {
        "" => String::new(),
        names => format!(" alias({names})"),
    }
}

/// An enumerant's name as an identifier: `2D` of `Dim` is `Dim2D`.
fn identifier(kind: &Kind, name: &str) -> String {
    let last_word = &kind.name[kind.name.rfind(char::is_uppercase).unwrap_or(0)..];
    let prefix = if name.starts_with(char::is_numeric) {
        last_word
    } else {
        ""
    };
    match format!("{prefix}{name}") {
        name if kind.is_mask() => name.replace("NaN", "Nan").to_shouty_snake_case(),
        name => name,
    }
}

pub fn opcodes(name: &str, set: &Grammar) -> String {
    let row = |instruction: &Instruction| {
        let (name, status) = (instruction.name(), &instruction.status);
        // A list of capabilities is one of alternatives, but these need both. Their types bring the
        // first.
        let needs_both = name.starts_with("HitObject") || name.starts_with("SubgroupAvc");
        let first = usize::from(needs_both && status.capabilities.len() == 2);
        let aliases = aliases(
            status
                .aliases
                .iter()
                .map(|alias| alias["Op".len()..].into()),
        );
        format!(
            "{name} = {}{}{aliases}",
            instruction.opcode,
            needs(status, &status.capabilities[first..])
        )
    };
    table("codes", name, set.instructions.iter().map(row))
}

fn enums(core: &Grammar) -> impl Iterator<Item = &Kind> {
    core.operand_kinds
        .iter()
        .filter(|kind| !kind.enumerants.is_empty())
}

pub fn enumerants(core: &Grammar) -> String {
    let tables = enums(core).map(|kind| {
        let row = |Enumerant {
                       name,
                       value,
                       status,
                       ..
                   }: &Enumerant| {
            let value = value
                .as_str()
                .map_or_else(|| value.to_string(), String::from);
            let aliases = aliases(status.aliases.iter().map(|alias| identifier(kind, alias)));
            format!(
                "{} = {value}{}{aliases}",
                identifier(kind, name),
                needs(status, &status.capabilities)
            )
        };
        table(
            if kind.is_mask() { "flags" } else { "codes" },
            &kind.name,
            kind.enumerants.iter().map(row),
        )
    });
    tables.collect()
}

/// The rows of a mask whose bits have parameters.
fn mask(kind: &Kind, core: &Grammar) -> String {
    let row = |bit: &Enumerant| {
        let parameters = bit.parameters.iter().zip(1..).map(|(parameter, number)| {
            let ty = parameters::rust_type(&bit.name, parameter, core);
            let name = match &*ty {
                "u32" => "number",
                "ScopeId" => "scope",
                _ => "value",
            };
            let number = if bit.parameters.len() > 1 {
                format!("_{number}")
            } else {
                String::new()
            };
            format!("{name}{number}: {ty}")
        });
        let parameters = Vec::from_iter(parameters).join(", ");
        format!(
            "{}: {}({parameters})",
            identifier(kind, &bit.name),
            bit.name.to_snake_case()
        )
    };
    table(
        "mask",
        &kind.name,
        kind.enumerants
            .iter()
            .filter(|bit| !bit.name.starts_with("None"))
            .map(row),
    )
}

/// The rows of an enum whose values have parameters. Each says what those are, which picks the
/// opcode.
fn choice(kind: &Kind, core: &Grammar) -> String {
    let row = |Enumerant {
                   name, parameters, ..
               }: &Enumerant| {
        if parameters.is_empty() {
            return format!("Literals: {name}");
        }
        let carries = match () {
            _ if parameters.iter().any(|it| it.kind.starts_with("Id")) => "Ids",
            _ if parameters.iter().all(|it| it.kind == "LiteralString") => "Strings",
            _ => "Literals",
        };
        format!(
            "{carries}: {name}({})",
            parameters::list(name, parameters, core)
                .join(", ")
                .replace('&', "&'a ")
        )
    };
    let lifetime = if kind.borrows() { "<'a>" } else { "" };
    table(
        "choice",
        &format!("{}{lifetime}", kind.name),
        kind.enumerants.iter().map(row),
    )
}

pub fn operands(core: &Grammar) -> String {
    // As an operand a capability is only named, so it needs nothing.
    let plain = enums(core).filter(|kind| !kind.has_parameters() && kind.name != "Capability");
    let others = enums(core).filter(|kind| kind.has_parameters());
    let others = others.map(|kind| {
        if kind.is_mask() {
            mask(kind, core)
        } else {
            choice(kind, core)
        }
    });
    table("plain", "", plain.map(|kind| kind.name.clone())) + &String::from_iter(others)
}
