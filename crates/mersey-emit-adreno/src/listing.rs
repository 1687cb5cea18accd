//! A compiled shader as text.

use std::fmt::Write;

use mersey_adreno_isa::{Gpu, Register, disassemble};
use mersey_interface::adreno::{Content, Generation, Input, Program};

/// The most buffers that `computerator` has.
const MAX_BUFFERS: usize = 4;

/// The GPU that stands for a generation.
pub fn gpu(generation: Generation) -> Gpu {
    if generation == Generation::A4xx {
        Gpu::A420
    } else {
        Gpu::A630
    }
}

/// The code in Mesa's syntax. `halves` are those of its words, low first.
pub fn assembly(program: &Program, halves: &[u32]) -> String {
    let words = halves
        .as_chunks()
        .0
        .iter()
        .map(|&[low, high]| u64::from(high) << 32 | u64::from(low));
    disassemble(gpu(program.generation), &Vec::from_iter(words))
}

/// A compute shader as Mesa's `computerator` takes it, or why it cannot. `value` gives the
/// constants that depend on a dispatch, and `contents` the dwords that each binding starts with.
pub fn computerator(
    program: &Program,
    halves: &[u32],
    value: &dyn Fn(Content) -> u32,
    contents: &dyn Fn(u32) -> Vec<u32>,
) -> Result<String, &'static str> {
    if program.buffers.len() > MAX_BUFFERS {
        return Err("computerator has only 4 buffers");
    }
    if !(program.textures.is_empty()
        && program.images.is_empty()
        && program.uniform_buffers.is_empty())
    {
        return Err("computerator has no textures, images or uniform buffers");
    }
    let list = |words: &mut dyn Iterator<Item = u32>| {
        Vec::from_iter(words.map(|word| format!("{word:#010x}"))).join(", ")
    };
    let find = |content| {
        program
            .constants
            .iter()
            .find(|it| it.1 == content)
            .map(|it| Register(it.0))
    };
    let [x, y, z] = program.group_size;
    let mut lines = vec![format!("@localsize {x}, {y}, {z}")];
    for &binding in &program.buffers {
        let (words, mut address) = (contents(binding), String::new());
        find(Content::Address(binding))
            .into_iter()
            .for_each(|it| _ = write!(address, " (c{it})"));
        let contents = list(&mut words.iter().copied());
        lines.push(format!("@buf {}{address} {}", words.len().max(1), contents));
    }
    let is_given =
        |it: &&(u32, Content)| !matches!(it.1, Content::Address(_) | Content::GroupId(_));
    let given = Vec::from_iter(program.constants.iter().filter(is_given));
    for row in given.chunk_by(|a, b| a.0 / 4 == b.0 / 4) {
        let mut words = (0..4).map(|column| {
            row.iter()
                .find(|it| it.0 % 4 == column)
                .map_or(0, |it| value(it.1))
        });
        lines.push(format!(
            "@const(c{}) {}",
            Register(row[0].0 & !3),
            list(&mut words)
        ));
    }
    lines.extend(find(Content::GroupId(0)).map(|it| format!("@wgid(c{it})")));
    for input in &program.inputs {
        let name = if input.what == Input::LocalId {
            "invocationid"
        } else {
            "wgid"
        };
        lines.push(format!("@{name}(r{})", Register(input.register)));
    }
    let sizes = [
        ("branchstack", program.branch_stack),
        ("localmem", program.local_bytes),
        ("pvtmem", program.private_bytes),
    ];
    let used = sizes.iter().filter(|it| it.1 > 0);
    lines.extend(used.map(|(name, size)| format!("@{name} {size}")));
    Ok(lines.join("\n") + "\n" + &assembly(program, halves))
}
