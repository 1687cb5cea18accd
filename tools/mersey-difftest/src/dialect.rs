//! Spells a line of a template for the program's instruction set.
//!
//! Templates have the table's names, and write each mask as a pair of registers. They have two words of their own.
//!
//! | template | GFX7 | GFX10, in waves of 32 |
//! | --- | --- | --- |
//! | `s_and_mask vcc, exec, s[40:41]` | `s_and_b64 vcc, exec, s[40:41]` | `s_and_b32 vcc_lo, exec_lo, s40` |
//! | `v_add v2, v3, v4` | `v_add_i32 v2, vcc, v3, v4` | `v_add_nc_u32 v2, v3, v4` |
//! | `v_cmpx_eq_u32 vcc, v2, v3` | the same | `v_cmpx_eq_u32 v2, v3` |

use mersey_gcn::{Effects, Isa, Opcode, Type};

pub(crate) fn spell(isa: Isa, line: &str) -> String {
    let Some((word, rest)) = line.split_once(' ') else {
        return line.into();
    };
    // A modifier's list may have commas too.
    let (rest, lists) = rest.split_at(rest.find(":[").unwrap_or(rest.len()));
    let mut operands = Vec::from_iter(rest.trim_start().split(", ").map(String::from));
    let (stem, form) = split_form(word);
    let name = if let Some(stem) = word.strip_suffix("_mask") {
        operands.iter_mut().for_each(|it| narrow(isa, it));
        format!("{stem}_b{}", 32 * isa.mask_dwords())
    } else if stem == "v_add" && isa.is_rdna() {
        "v_add_nc_u32".into()
    } else if stem == "v_add" {
        operands.insert(1, "vcc".into());
        "v_add_i32".into()
    } else if let Some(opcode) = isa.is_rdna().then(|| Opcode::from_mnemonic(stem)).flatten() {
        for_gfx10(isa, opcode, &mut operands).into()
    } else {
        return line.into();
    };
    format!("{name}{form} {}{lists}", operands.join(", "))
}

/// The opcode that the first word of a line names, in any instruction set, segment and form.
pub(crate) fn opcode_named(word: &str) -> Option<Opcode> {
    let (name, _) = split_form(word);
    Opcode::from_mnemonic(name).or_else(|| match name.split_once('_')? {
        ("global" | "scratch", action) => Opcode::from_mnemonic(&format!("flat_{action}")),
        _ => Isa::Rdna64
            .opcodes()
            .find(|&it| Isa::Rdna64.mnemonic(it) == name),
    })
}

/// A mnemonic, and any suffix that names its form.
fn split_form(word: &str) -> (&str, &str) {
    let stem = ["_sdwa", "_dpp"]
        .iter()
        .find_map(|it| word.strip_suffix(it));
    word.split_at(stem.unwrap_or(word).len())
}

/// Fits an instruction's masks to the wave, and gives its name.
fn for_gfx10(isa: Isa, opcode: Opcode, operands: &mut Vec<String>) -> &'static str {
    let signature = opcode.signature();
    if let (Some(Type::Mask), Some(mask)) = (signature.src.last(), operands.last_mut()) {
        narrow(isa, mask);
    }
    if isa.names_mask(signature) {
        narrow(isa, &mut operands[usize::from(signature.dst.is_some())]);
    } else if signature.effects.contains(Effects::WRITES_MASK) {
        operands.remove(0);
    }
    isa.mnemonic(match opcode {
        Opcode::VAddI32 => Opcode::VAddCoU32,
        Opcode::VSubrevI32 => Opcode::VSubrevCoU32,
        same => same,
    })
}

/// In a wave of 32, turns a pair into its first register. Modifiers may follow it.
fn narrow(isa: Isa, operand: &mut String) {
    if isa != Isa::Rdna32 {
        return;
    }
    let (pair, modifiers) = operand.split_at(operand.find(' ').unwrap_or(operand.len()));
    *operand = match pair.strip_prefix("s[").and_then(|it| it.split_once(':')) {
        Some((first, _)) => format!("s{first}{modifiers}"),
        None if matches!(pair, "vcc" | "exec") => format!("{pair}_lo{modifiers}"),
        None => return,
    };
}
