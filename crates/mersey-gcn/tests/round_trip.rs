//! Our disassembly, assembled by `llvm-mc` and by us, must give the same words back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use mersey_gcn::{Encoding, Isa, Opcode, Origin, ShaderFile, assemble, decode, disassemble};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const S_ENDPGM: u32 = 0xbf81_0000;

/// The `.text` section that `llvm-mc` makes of `text`.
fn llvm_mc(text: &str) -> Vec<u32> {
    llvm_mc_for(&["-mcpu=bonaire"], text)
}

fn llvm_mc_for(chip: &[&str], text: &str) -> Vec<u32> {
    let tool = env::var("LLVM_MC").unwrap_or("llvm-mc-19".into());
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.s"), text).unwrap();
    let output = Command::new(&tool)
        .args(chip)
        .args(["-triple=amdgcn", "-filetype=obj", "in.s", "-o=-"])
        .current_dir(&folder)
        .output()
        .unwrap_or_else(|error| panic!("cannot run {tool} (LLVM_MC names another): {error}"));
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let elf = output.stdout;
    let number = |at: usize| u64::from_le_bytes(*elf[at..].first_chunk().unwrap()) as usize;
    let is_executable = |&header: &usize| number(header + 8) & 4 != 0;
    let header = (number(0x28)..).step_by(64).find(is_executable).unwrap();
    words(&elf[number(header + 24)..][..number(header + 32)])
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&dword| u32::from_le_bytes(dword))
        .collect()
}

/// Checks both assemblers on the disassembly of `program`, and returns that.
fn round_trip(program: &[u32], name: &str) -> String {
    let text = disassemble(program);
    let ours = assemble(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
    for (tool, result) in [("llvm-mc", llvm_mc(&text)), ("assemble", ours)] {
        if let Some(at) = (0..program.len()).find(|&at| result.get(at) != Some(&program[at])) {
            let near = disassemble(&program[at.saturating_sub(1)..program.len().min(at + 2)]);
            panic!(
                "{name}: {tool} differs at dword {at}: {:x?}, near\n{near}",
                result.get(at)
            );
        }
        assert_eq!(result.len(), program.len(), "{name}: {tool}");
    }
    text
}

/// An encoding's fixed bits, the place of its opcode, the bits that are free, and those of them
/// that real code seldom sets. This restates AMD's manual, apart from the crate's own layout.
fn form(encoding: Encoding) -> (u64, u32, u64, u64) {
    match encoding {
        Encoding::Sop1 => (0xbe80_0000, 8, 0x007f_00ff, 0),
        Encoding::Sop2 => (0x8000_0000, 23, 0x007f_ffff, 0),
        Encoding::Sopk => (0xb000_0000, 23, 0x007f_ffff, 0),
        Encoding::Sopc => (0xbf00_0000, 16, 0xffff, 0),
        Encoding::Sopp => (0xbf80_0000, 16, 0xffff, 0xfc80),
        Encoding::Smrd => (0xc000_0000, 22, 0x003f_ffff, 0),
        Encoding::Vop1 => (0x7e00_0000, 9, 0x01fe_01ff, 0),
        Encoding::Vop2 => (0, 25, 0x01ff_ffff, 0),
        Encoding::Vopc => (0x7c00_0000, 17, 0x0001_ffff, 0),
        Encoding::Vop3 => (
            0xd000_0000,
            17,
            0xffff_ffff_0001_ffff,
            0xf800_0000_0000_0f00,
        ),
        Encoding::Vop3p => (0xcc00_0000, 16, 0xffff_ffff_0380_ffff, 0),
        Encoding::Vintrp => (0xc800_0000, 16, 0x03fc_ffff, 0xfc),
        Encoding::Ds => (0xd800_0000, 18, 0xffff_ffff_0003_ffff, 0x7fff),
        Encoding::Mubuf => (
            0xe000_0000,
            18,
            0xffff_ffff_0003_ffff,
            0x0080_0000_0001_0000,
        ),
        Encoding::Mtbuf => (
            0xe800_0000,
            16,
            0xffff_ffff_03f8_ffff,
            0x0080_0000_0000_0000,
        ),
        Encoding::Flat => (
            0xdc00_0000,
            18,
            0xffff_ffff_0203_ffff,
            0x0080_0000_0000_0000,
        ),
        Encoding::Mimg => (0xf000_0000, 18, 0xffff_ffff_0203_ffff, 0x0001_8c00),
        Encoding::Exp => (0xf800_0000, 0, 0xffff_ffff_03ff_ffff, 0),
    }
}

fn opcodes_of(origin: Origin) -> impl Iterator<Item = Opcode> {
    Opcode::ALL
        .iter()
        .copied()
        .filter(move |opcode| opcode.origin() == origin)
}

/// A random instruction that decodes. Most are tidy, as a compiler's are, and the rest are not.
fn random_instruction(
    rng: &mut TestRng,
    opcode: Opcode,
    encoding: Encoding,
    number: u16,
) -> Vec<u32> {
    const LITERALS: [u32; 8] = [
        0,
        64,
        65,
        0x3c00,
        0x3f80_0000,
        0x3ff0_0000,
        0xffff_fff0,
        0xffff,
    ];
    let (mark, shift, free, rare) = form(encoding);
    loop {
        let mut bits = rng.next_u64();
        let choice = rng.next_u32();
        let one_in = |n: u32, byte: usize| u32::from(choice.to_le_bytes()[byte]).is_multiple_of(n);
        if !one_in(4, 0) {
            bits &= !rare;
        }
        if one_in(8, 1) {
            // Operand codes 248 to 255 in the first source: a literal, or a special source.
            let first_source = if encoding == Encoding::Vop3 { 32 } else { 0 };
            bits |= if one_in(2, 2) { 0xff } else { 0xf8 } << first_source;
        }
        let word = mark | u64::from(number) << shift | bits & free;
        let second = match free >> 32 {
            0 if one_in(2, 3) => LITERALS[(bits >> 61) as usize],
            0 => rng.next_u32(),
            _ => (word >> 32) as u32,
        };
        let words = [word as u32, second];
        let Ok(instruction) = decode(&words) else {
            continue;
        };
        assert_eq!(instruction.opcode, opcode);
        let tidy: Vec<u32> = instruction.encode().collect();
        assert_eq!(decode(&tidy), Ok(instruction));
        return if rng.next_u32().is_multiple_of(16) {
            words[..tidy.len()].into()
        } else {
            tidy
        };
    }
}

#[test]
fn random_operands_of_every_opcode() {
    let samples = env::var("MERSEY_SAMPLES").map_or(32, |count| count.parse().unwrap());
    let mut rng = TestRng::from_seed(RngAlgorithm::XorShift, b"every GFX7 row..");
    let mut program = Vec::new();
    let mut count = 0;
    for opcode in opcodes_of(Origin::Gfx7) {
        let info = opcode.info();
        let long = info.vop3_number().map(|number| (Encoding::Vop3, number));
        for (encoding, number) in long.into_iter().chain([(info.encoding, info.number)]) {
            for _ in 0..samples {
                program.extend(random_instruction(&mut rng, opcode, encoding, number));
                count += 1;
            }
        }
    }
    program.push(S_ENDPGM);
    let text = round_trip(&program, "random");

    let spelled: Vec<&str> = (text.lines())
        .filter_map(|line| line.split_whitespace().next())
        .filter(|word| !word.starts_with('.'))
        .map(|word| word.trim_end_matches("_e32").trim_end_matches("_e64"))
        .collect();
    println!("{} of {count} instructions are spelled", spelled.len());
    assert!(spelled.len() * 3 > count * 2);
    let spelled = BTreeSet::from_iter(spelled);
    let missing = opcodes_of(Origin::Gfx7).filter(|opcode| !spelled.contains(opcode.mnemonic()));
    assert_eq!(missing.collect::<Vec<_>>(), [Opcode::SNop; 0]);
}

#[test]
fn random_words() {
    let mut rng = TestRng::from_seed(RngAlgorithm::XorShift, b"any words at all");
    let word = |index: u32| {
        if index % 5 == 4 {
            S_ENDPGM
        } else {
            rng.next_u32()
        }
    };
    round_trip(&(0..20_000).map(word).collect::<Vec<_>>(), "noise");
}

#[test]
fn written_syntax_means_what_it_does_to_llvm_mc() {
    let text = include_str!("syntax.s");
    let (ours, theirs) = (assemble(text).unwrap(), llvm_mc(text));
    assert_eq!(disassemble(&ours), disassemble(&theirs));
    assert_eq!(ours, theirs);
}

/// A line for Neo as GFX10 spells it.
fn text_on_gfx10(line: &str) -> String {
    let line = match line.starts_with("v_cmpx") {
        true => line.replace("vcc,", ""),
        false => line.into(),
    };
    let renamed = ["v_add_u16", "v_sub_u16", "v_add_i16", "v_sub_i16"];
    match renamed.iter().any(|name| line.starts_with(name)) {
        true => format!("{}_nc{}", &line[..5], &line[5..]),
        false => line.replace("v_mad_mix", "v_fma_mix"),
    }
}

/// An instruction of Neo's as GFX10 encodes it. Only VOP3 differs, in where its fields are.
fn words_on_gfx10(mut words: Vec<u32>) -> Vec<u32> {
    let first = words[0];
    if first >> 26 == 0b11_0100 {
        let number = first >> 17 & 511 | (first >> 16 & 1) << 9;
        let writes_carry = matches!(number, 783 | 784 | 793);
        let flags = match writes_carry {
            true => first & 0x7f00,
            false => first & 0x700 | (first & 0x800) << 4 | (first & 0xf000) >> 1,
        };
        words[0] = 0b11_0101 << 26 | number << 16 | flags | first & 0xff;
    }
    words
}

#[test]
fn neo_agrees_with_gfx10() {
    let plain = opcodes_of(Origin::Neo)
        .filter(|&it| it != Opcode::VMadF16)
        .map(|opcode| {
            let signature = opcode.signature();
            let dst = if signature.dst.is_some() { "v9," } else { "" };
            let mask = if signature.effects.contains(mersey_gcn::Effects::WRITES_MASK) {
                "vcc,"
            } else {
                ""
            };
            format!(
                "{opcode} {dst} {mask} {}",
                ["v1", "v2", "v3"][..signature.src.len()].join(", ")
            )
        });
    let lines =
        Vec::from_iter(plain.chain(include_str!("neo.s").lines().skip(1).map(String::from)));
    let text = Vec::from_iter(lines.iter().map(|line| text_on_gfx10(line))).join("\n");
    let mut theirs = llvm_mc_for(&["-mcpu=gfx1010", "-mattr=+wavefrontsize64"], &text).into_iter();
    for line in &lines {
        let ours = words_on_gfx10(Isa::Neo.assemble(line).unwrap());
        assert_eq!(
            ours,
            Vec::from_iter(theirs.by_ref().take(ours.len())),
            "{line}"
        );
    }
    assert_eq!(theirs.next(), None);
}

#[test]
fn random_neo_instructions() {
    let mut rng = TestRng::from_seed(RngAlgorithm::XorShift, b"the PS4 Pro's...");
    let (mut program, mut count) = (Vec::new(), 0);
    while count < 20_000 {
        let (low, high) = (rng.next_u32(), rng.next_u32());
        let first = match count % 6 {
            0 => low >> 1 & !0x1ff | 249,
            1 => low >> 1 & !0x1ff | 250,
            2 => 0x7c00_0000 | low >> 6 & !0x1ff | (248 + low % 3),
            3 => 0xd000_0000 | low >> 6,
            4 => 0xcc00_0000 | low >> 6,
            _ => 0xf000_0000 | low >> 6,
        };
        if let Ok(instruction) = Isa::Neo.decode(&[first, high]) {
            let words = Vec::from_iter(instruction.encode());
            assert_eq!(Isa::Neo.decode(&words), Ok(instruction));
            program.extend(words);
            count += 1;
        }
    }
    program.push(S_ENDPGM);
    let text = Isa::Neo.disassemble(&program);
    assert!(Isa::Neo.assemble(&text).unwrap() == program);
    // The rest read two scalars, or have a literal that would be inline.
    let unspelled = text.matches(".long").count();
    assert!(unspelled * 6 < count, "{unspelled} are not spelled");
}

fn files_under(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).unwrap() {
        match entry.unwrap().path() {
            path if path.is_dir() => files_under(&path, files),
            path => files.push(path),
        }
    }
}

fn is_shader(path: &Path) -> bool {
    let stem = path.file_stem().unwrap().to_string_lossy();
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("bin") => stem == "fetch" || mersey_gcn::Stage::from_name(&stem).is_some(),
        extension => matches!(extension, Some("sb" | "code" | "dump")),
    }
}

#[test]
#[ignore = "needs folders of shaders, named in MERSEY_CORPUS"]
fn corpus() {
    let mut files = Vec::new();
    for folder in env::split_paths(&env::var_os("MERSEY_CORPUS").expect("set MERSEY_CORPUS")) {
        files_under(&folder, &mut files);
    }
    let (mut shaders, mut sources, mut instructions, mut unspelled, mut data) = (0, 0, 0, 0, 0);
    for path in files.iter().filter(|path| is_shader(path)) {
        let name = path.display().to_string();
        let bytes = fs::read(path).unwrap();
        let file = ShaderFile::parse(&bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        for line in round_trip(&file.code, &name).lines() {
            if line.ends_with("; data") {
                data += 1;
            } else if !line.ends_with(':') {
                instructions += 1;
                unspelled += usize::from(line.contains(".long"));
            }
            if line.contains(".long") {
                println!("{name}:{line}");
            }
        }
        shaders += 1;
        if let Ok(source) = fs::read_to_string(path.with_extension("s")) {
            assert_eq!(assemble(&source), Ok(words(&bytes)), "{name}");
            sources += 1;
        }
    }
    println!("{shaders} shaders, {sources} with source; {instructions} instructions");
    println!(".long: {unspelled} instructions and {data} dwords of data");
    assert!(shaders > 0 && (unspelled + data) * 50 < instructions);
}
