//! What is read of a grammar file.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Grammar {
    pub instructions: Vec<Instruction>,
    #[serde(default)]
    pub operand_kinds: Vec<Kind>,
}

#[derive(Deserialize)]
pub struct Instruction {
    opname: String,
    pub opcode: u32,
    #[serde(default)]
    pub class: String,
    #[serde(default)]
    pub operands: Vec<Operand>,
    #[serde(flatten)]
    pub status: Status,
}

#[derive(Deserialize)]
pub struct Operand {
    pub kind: String,
    pub name: Option<String>,
    pub quantifier: Option<char>,
}

#[derive(Deserialize)]
pub struct Kind {
    #[serde(rename = "kind")]
    pub name: String,
    pub category: String,
    #[serde(default)]
    pub enumerants: Vec<Enumerant>,
}

#[derive(Deserialize)]
pub struct Enumerant {
    #[serde(rename = "enumerant")]
    pub name: String,
    /// A number, or for a bit its hexadecimal text.
    pub value: serde_json::Value,
    #[serde(default)]
    pub parameters: Vec<Operand>,
    #[serde(flatten)]
    pub status: Status,
}

/// Where something is allowed, and its other names.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub capabilities: Vec<String>,
    pub extensions: Vec<String>,
    pub version: Option<String>,
    pub last_version: Option<String>,
    pub aliases: Vec<String>,
}

impl Instruction {
    /// Its name, without `Op`.
    pub fn name(&self) -> &str {
        self.opname.strip_prefix("Op").unwrap_or(&self.opname)
    }

    pub fn has(&self, kind: &str) -> bool {
        self.operands.iter().any(|operand| operand.kind == kind)
    }
}

impl Kind {
    pub fn is_mask(&self) -> bool {
        self.category == "BitEnum"
    }

    pub fn has_parameters(&self) -> bool {
        self.enumerants.iter().any(|it| !it.parameters.is_empty())
    }

    /// Whether a parameter is text or a list.
    pub fn borrows(&self) -> bool {
        let mut parameters = self.enumerants.iter().flat_map(|it| &it.parameters);
        parameters.any(|it| it.kind == "LiteralString" || it.quantifier.is_some())
    }
}
