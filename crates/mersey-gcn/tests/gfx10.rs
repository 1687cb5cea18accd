//! GFX10 against `llvm-mc`, which both assembles and disassembles it, in each size of wave.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use mersey_gcn::*;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const WAVES: [Isa; 2] = [Isa::Rdna32, Isa::Rdna64];
/// The PS5's chip, then the one whose additions are taken too.
const CHIPS: [&str; 2] = ["gfx1013", "gfx1030"];

/// What `llvm-mc` makes of each line, if a chip takes it: its text and its words.
fn llvm_mc(isa: Isa, action: &str, lines: &[String]) -> Vec<Option<(String, Vec<u32>)>> {
    let tool = env::var("LLVM_MC").unwrap_or("llvm-mc-19".into());
    let folder = tempfile::tempdir().unwrap();
    // A marker after each line keeps count, whatever the line gives.
    let marker = match action {
        "-assemble" => "s_endpgm 12345",
        _ => "[0x39,0x30,0x81,0xbf]",
    };
    let mut results = vec![None; lines.len()];
    for chip in CHIPS {
        let open = Vec::from_iter((0..lines.len()).filter(|&at| results[at].is_none()));
        let text = open.iter().map(|&at| format!("{}\n{marker}\n", lines[at]));
        fs::write(folder.path().join("in"), String::from_iter(text)).unwrap();
        let output = Command::new(&tool)
            .args([
                action,
                "-triple=amdgcn",
                "-show-encoding",
                "in",
                &format!("-mcpu={chip}"),
            ])
            .arg(format!("-mattr=+wavefrontsize{}", 32 * isa.mask_dwords()))
            .current_dir(&folder)
            .output()
            .unwrap_or_else(|error| panic!("cannot run {tool} (LLVM_MC names another): {error}"));
        let mut open = open.into_iter().peekable();
        for line in String::from_utf8(output.stdout).unwrap().lines() {
            let Some((text, bytes)) = line.split_once("; encoding: [") else {
                continue;
            };
            if text.trim() == "s_endpgm 12345" {
                open.next();
                continue;
            }
            let bytes = bytes.trim_end_matches(']').split(',');
            let bytes =
                Vec::from_iter(bytes.map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()));
            results[*open.peek().unwrap()].get_or_insert((text.trim().into(), words(&bytes)));
        }
        assert_eq!(
            open.next(),
            None,
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    results
}

fn llvm_disassembly<'a>(
    isa: Isa,
    instructions: impl Iterator<Item = &'a Vec<u32>>,
) -> Vec<Option<String>> {
    let lines = instructions.map(|words| {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        format!(
            "[{}]",
            Vec::from_iter(bytes.map(|byte| format!("{byte:#x}"))).join(",")
        )
    });
    let results = llvm_mc(isa, "-disassemble", &Vec::from_iter(lines));
    Vec::from_iter(results.into_iter().map(|result| Some(result?.0)))
}

fn words(bytes: &[u8]) -> Vec<u32> {
    Vec::from_iter(
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&dword| u32::from_le_bytes(dword)),
    )
}

/// The first word of an instruction's text, without the suffix of its form.
fn name(text: &str) -> &str {
    let first = text.split(' ').next().unwrap();
    let suffixes = ["_e32", "_e64", "_sdwa", "_dpp"];
    suffixes
        .iter()
        .find_map(|it| first.strip_suffix(it))
        .unwrap_or(first)
}

/// Each encoding's name, its fixed bits, the bits of its opcode from the lowest, and the bits that
/// real code seldom sets. This restates AMD's manual, apart from the crate's own layout.
const FORMS: [(&str, u64, u64, u64, u64); 20] = [
    ("SOP1", 0xbe80_0000, 0xff80_0000, 0xff00, 0),
    ("SOP2", 0x8000_0000, 0xc000_0000, 0x3f80_0000, 0),
    ("SOPK", 0xb000_0000, 0xf000_0000, 0x0f80_0000, 0),
    ("SOPC", 0xbf00_0000, 0xff80_0000, 0x7f_0000, 0),
    ("SOPP", 0xbf80_0000, 0xff80_0000, 0x7f_0000, 0xfff0),
    (
        "SMEM",
        0xf400_0000,
        0xfc00_0000,
        0x03fc_0000,
        0x0010_0000_0000_40c0,
    ),
    ("VOP1", 0x7e00_0000, 0xfe00_0000, 0x1_fe00, 0),
    ("VOP2", 0, 0x8000_0000, 0x7e00_0000, 0),
    ("VOPC", 0x7c00_0000, 0xfe00_0000, 0x01fe_0000, 0),
    (
        "VOP3",
        0xd400_0000,
        0xfc00_0000,
        0x03ff_0000,
        0xf800_0000_0000_ff00,
    ),
    (
        "VOP3P",
        0xcc00_0000,
        0xfc00_0000,
        0x7f_0000,
        0xe000_0000_0000_0700,
    ),
    ("VINTRP", 0xc800_0000, 0xfc00_0000, 0x3_0000, 0xfc),
    ("DS", 0xd800_0000, 0xfc00_0000, 0x03fc_0000, 0xffff),
    (
        "MUBUF",
        0xe000_0000,
        0xfc00_0000,
        0x03fc_0000,
        0x0080_0000_0001_0000,
    ),
    (
        "MTBUF",
        0xe800_0000,
        0xfc00_0000,
        0x0020_0000_0007_0000,
        0x0080_0000_0000_0000,
    ),
    ("FLAT", 0xdc00_0000, 0xfc00_c000, 0x01fc_0000, 0x2000),
    ("SCRATCH", 0xdc00_4000, 0xfc00_c000, 0x01fc_0000, 0x2000),
    ("GLOBAL", 0xdc00_8000, 0xfc00_c000, 0x01fc_0000, 0x2000),
    (
        "MIMG",
        0xf000_0000,
        0xfc00_0000,
        0x01fc_0001,
        0x8000_0000_0003_0c00,
    ),
    ("EXP", 0xf800_0000, 0xfc00_0000, 0, 0),
];

/// One number of one encoding.
#[derive(Clone, Copy)]
struct Slot {
    encoding: &'static str,
    number: u64,
    fixed: u64,
    free: u64,
    rare: u64,
}

fn slots() -> impl Iterator<Item = Slot> {
    FORMS
        .into_iter()
        .flat_map(|(encoding, mark, mark_bits, opcode_bits, rare)| {
            let mut places = Vec::from_iter((0..64).filter(|place| opcode_bits >> place & 1 != 0));
            // The rest of these two spaces belongs to other encodings.
            let count = match encoding {
                "SOP2" => 96,
                "SOPK" => 29,
                "VOP2" => 62,
                _ => 1 << places.len(),
            };
            places.rotate_left(usize::from(encoding == "MIMG"));
            (0..count).map(move |number| {
                let bits = places.iter().enumerate();
                let fixed = bits.fold(mark, |word, (bit, place)| {
                    word | (number >> bit & 1) << place
                });
                Slot {
                    encoding,
                    number,
                    fixed,
                    free: !(mark_bits | opcode_bits),
                    rare,
                }
            })
        })
}

impl Slot {
    /// A random instruction, tidied as a compiler's are, unless the slot is empty.
    fn sample(self, isa: Isa, rng: &mut TestRng) -> Option<(Instruction, Vec<u32>)> {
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
        const SOURCES: [u64; 12] = [255, 255, 249, 249, 250, 233, 234, 125, 106, 235, 242, 248];
        for _ in 0..5000 {
            let mut one_in = |n| rng.next_u32().is_multiple_of(n);
            let (is_odd, is_special, is_usual, has_null) =
                (one_in(4), one_in(2), one_in(2), one_in(4));
            let mut bits = rng.next_u64() & if is_odd { !0 } else { !self.rare };
            let source = SOURCES[rng.next_u32() as usize % SOURCES.len()];
            let mut set = |low: u32, width: u32, value: u64| {
                bits = bits & !(((1 << width) - 1) << low) | value << low
            };
            match self.encoding {
                "VOP1" | "VOP2" | "VOPC" if is_special => set(0, 9, source),
                "SOP1" | "SOP2" | "SOPC" if is_special => set(0, 8, source),
                "VOP3" | "VOP3P" if is_special => set(32 + 9 * (rng.next_u32() % 3), 9, source),
                "SMEM" if has_null => set(57, 7, 125),
                "SMEM" if is_special => set(32, 21, 0),
                "GLOBAL" | "SCRATCH" if is_special => set(48, 7, if has_null { 127 } else { 125 }),
                // The modifiers of a ray's test.
                "MIMG" if self.number >> 1 == 115 && is_special => {
                    set(3, 15, 0x13e0);
                    set(25, 1, 0);
                    set(63, 1, 0)
                }
                _ => {}
            }
            let word = self.fixed | bits & self.free;
            let mut words = [
                word as u32,
                (word >> 32) as u32,
                rng.next_u32(),
                rng.next_u32(),
                rng.next_u32(),
            ];
            if is_usual {
                let is_short =
                    word as u32 >> 30 != 3 && !matches!(word as u8, 233 | 234 | 249 | 250);
                words[if is_short { 1 } else { 2 }] = LITERALS[rng.next_u32() as usize % 8];
            }
            match isa.decode(&words) {
                Ok(instruction) => {
                    let tidy = Vec::from_iter(instruction.encode());
                    assert_eq!(isa.decode(&tidy), Ok(instruction), "{words:x?}");
                    assert_eq!(
                        Instruction::new(isa, instruction.opcode, instruction.fields),
                        instruction
                    );
                    return Some((instruction, tidy));
                }
                Err(
                    DecodeError::UnknownOpcode(..)
                    | DecodeError::Reserved(_, ReservedField::Segment),
                ) => return None,
                Err(_) => {}
            }
        }
        panic!("{} {} never decodes", self.encoding, self.number)
    }
}

fn rng() -> TestRng {
    TestRng::from_seed(RngAlgorithm::XorShift, b"every GFX10 row.")
}

fn is_sonys(opcode: Opcode) -> bool {
    matches!(opcode.family(), Family::Image(it) if it.modifiers.contains(ImageModifiers::ADJUST))
}

/// Panics with one example of each kind of failure.
fn report(failures: BTreeMap<String, String>) {
    assert!(
        failures.is_empty(),
        "{} kinds:\n{}",
        failures.len(),
        Vec::from_iter(failures.into_values()).join("\n")
    );
}

/// Checks that `llvm-mc` assembles our text to the same words, and that we assemble its text to
/// those or to what it does. Gives the instructions that a listing spells.
fn both_ways(isa: Isa, mut all: Vec<(Instruction, Vec<u32>)>) -> Vec<Instruction> {
    all.retain(|(_, words)| !isa.disassemble(words).contains(".long"));
    let ours = Vec::from_iter(all.iter().map(|it| it.0.to_string()));
    let theirs = llvm_disassembly(isa, all.iter().map(|it| &it.1));
    let theirs = Vec::from_iter(theirs.into_iter().map(Option::unwrap_or_default));
    let assembled = [&ours, &theirs].map(|lines| llvm_mc(isa, "-assemble", lines));
    let mut failures = BTreeMap::new();
    for (at, (instruction, words)) in all.iter().enumerate() {
        // Its disassembler wants room for four registers of data before it looks at `d16`.
        let is_at_end = matches!(instruction.fields, Fields::Image(it) if it.vdata > Vgpr(252));
        let [of_ours, of_theirs] = [0, 1].map(|it| assembled[it][at].as_ref().map(|it| &it.1));
        let (ours, theirs) = (&ours[at], &theirs[at]);
        let failure = if of_ours != Some(words) {
            format!("{ours} is {words:x?}, but to llvm-mc {of_ours:x?}")
        } else if name(ours) != name(theirs) && !is_at_end {
            format!("{ours} is `{theirs}` to llvm-mc")
        } else if theirs.contains("UC_VERSION") {
            // These are symbols that `llvm-mc` defines.
            continue;
        } else if of_theirs.is_some_and(|again| {
            !isa.assemble(theirs)
                .is_ok_and(|it| [words, again].contains(&&it))
        }) {
            format!("llvm-mc's {theirs} is {:x?} to us", isa.assemble(theirs))
        } else {
            continue;
        };
        failures.insert(ours.split(' ').next().unwrap().into(), failure);
    }
    report(failures);
    Vec::from_iter(all.into_iter().map(|it| it.0))
}

#[test]
fn random_operands_of_every_opcode() {
    let samples = env::var("MERSEY_SAMPLES").map_or(24, |count| count.parse().unwrap());
    let mut rng = rng();
    for isa in WAVES {
        let mut all = Vec::new();
        for slot in slots() {
            // Few of an image's modifiers go together.
            let samples = if slot.encoding == "MIMG" {
                8 * samples
            } else {
                samples
            };
            all.extend((0..samples).map_while(|_| slot.sample(isa, &mut rng)));
        }
        let mut program = Vec::from_iter(all.iter().flat_map(|it| &it.1).copied());
        program.extend(isa.assemble("s_endpgm").unwrap());
        assert!(isa.assemble(&isa.disassemble(&program)).unwrap() == program);

        let count = all.len();
        let spelled = both_ways(isa, all);
        println!("{} of {count} instructions are spelled", spelled.len());
        assert!(spelled.len() * 2 > count);
        let spelled = BTreeSet::from_iter(spelled.iter().map(|it| it.opcode));
        let missing = isa
            .opcodes()
            .filter(|&it| !spelled.contains(&it) && !is_sonys(it));
        assert_eq!(Vec::from_iter(missing), []);
    }
}

#[test]
fn llvm_mc_has_no_opcode_that_we_lack() {
    let mut rng = rng();
    let empty = slots().filter(|slot| slot.sample(Isa::Rdna64, &mut rng).is_none());
    // Operands that any opcode of the encoding would take: zeros, or VGPRs and no scalar base.
    let tries = empty.flat_map(|slot| {
        [0, 0x100, 0x0402_0100 << 32, 0x7d << 48].map(|operands| slot.fixed | operands & slot.free)
    });
    let tries = Vec::from_iter(tries.map(|word| match word as u32 >> 30 {
        3 => vec![word as u32, (word >> 32) as u32],
        _ => vec![word as u32],
    }));
    assert!(tries.len() > 4000);
    // After a first dword that it refuses, `llvm-mc` leaves the line.
    let known = llvm_disassembly(Isa::Rdna64, tries.iter())
        .into_iter()
        .flatten();
    // That is its name for a dword of zeros.
    assert_eq!(
        Vec::from_iter(known.filter(|it| it != "v_illegal")),
        [""; 0]
    );
}

#[test]
fn written_syntax_means_what_it_does_to_llvm_mc() {
    for isa in WAVES {
        let [vcc, pair] = match isa {
            Isa::Rdna32 => ["vcc_lo", "s3"],
            _ => ["vcc", "s[2:3]"],
        };
        let text = include_str!("gfx10.s")
            .replace("VCC", vcc)
            .replace("MASK", pair);
        let lines = Vec::from_iter(text.lines().skip(1).map(String::from));
        for (line, theirs) in lines.iter().zip(llvm_mc(isa, "-assemble", &lines)) {
            assert_eq!(isa.assemble(line), Ok(theirs.expect(line).1), "{line}");
        }
        assert_eq!(Generation::Gfx10.assemble(&text), isa.assemble(&text));
    }
}

#[test]
fn what_llvm_mc_lacks_is_listed_with_its_text() {
    for (text, words) in [
        (
            "s_load_dwordx4 s[104:107], s[0:1], 0x0",
            &[0xf408_1a00, 0xfa00_0000][..],
        ),
        (
            "image_sample_a v0, v[2:3], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D",
            &[0xf080_0109, 0x0040_0002],
        ),
        (
            "v_cmp_lt_f32_dpp vcc, v0, v1 row_shl:1 row_mask:0xf bank_mask:0xf",
            &[0x7c02_02fa, 0xff01_0100],
        ),
    ] {
        assert_eq!(Isa::Rdna64.assemble(text).unwrap(), words);
        let listing = Isa::Rdna64.disassemble(words);
        assert!(
            listing.starts_with("\t.long") && listing.contains(text),
            "{listing}"
        );
    }
}

#[test]
fn an_error_has_a_cause() {
    for (text, cause) in [
        ("v_add_i32 v0, vcc, v1, v2", "GFX10 has no such"),
        ("v_addc_u32 v0, vcc, v1, v2, vcc", "GFX10 has no such"),
        ("scratch_atomic_add v0, v1, off", "GFX10 has no such"),
        ("v_fma_f32 v0, s0, s1, s2", "at most two scalar"),
        ("v_add_f32 v0, 0.3, 0.7", "no encoding"),
        ("s_load_dword s0, s[0:1], 0x100000", "to 1048575"),
        ("flat_load_dword v0, v[0:1] offset:-4", "from 0 to 2047"),
        ("global_load_dword v0, v[0:1], s[0:1]", "one register"),
        ("image_load v0, v1, s[0:7] dmask:1", "`dim:`"),
        (
            "image_load v0, [v1, v5], s[0:7] dmask:1 dim:3D",
            "has 3 registers",
        ),
        ("v_cmp_eq_u32 vcc_lo, v0, v1\nv_nop v0", "a modifier"),
    ] {
        let error = Generation::Gfx10.assemble(text).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
    let error = assemble("v_add_nc_u32 v0, v1, v2").unwrap_err();
    assert!(error.cause.contains("--guest ps5"), "{error}");
}

#[test]
fn a_mask_is_as_wide_as_the_wave() {
    let written = |isa: Isa, text| {
        let instruction = isa.decode(&isa.assemble(text).unwrap()).unwrap();
        Vec::from_iter(instruction.scalar_writes().iter().map(|it| it.0))
    };
    assert_eq!(written(Isa::Rdna32, "v_cmp_eq_u32 s3, v0, v1"), [3]);
    assert_eq!(written(Isa::Rdna32, "v_cmpx_eq_u32 v0, v1"), [126]);
    assert_eq!(written(Isa::Rdna64, "v_cmpx_eq_u32 v0, v1"), [126, 127]);
    assert_eq!(written(Isa::Rdna32, "s_and_saveexec_b32 s0, s1"), [0, 126]);
    assert_eq!(written(Isa::Rdna64, "v_add_co_u32 v0, null, v0, v1"), []);
}

fn corpus() -> PathBuf {
    let folders = env::var_os("MERSEY_CORPUS").expect("set MERSEY_CORPUS");
    let places = env::split_paths(&folders).flat_map(|folder| [folder.join("rdna"), folder]);
    { places }
        .find(|it| it.join("opcodes.tsv").exists())
        .expect("no folder has opcodes.tsv")
}

#[test]
#[ignore = "needs the folder `rdna`, named in MERSEY_CORPUS"]
fn corpus_opcodes() {
    let table = fs::read_to_string(corpus().join("opcodes.tsv")).unwrap();
    // Three numbers are gfx1013's, and mean something else on gfx1030.
    let rows = table
        .lines()
        .skip(1)
        .filter(|row| !row.contains("fmac_legacy") && !row.contains("fma_legacy"));
    let theirs = BTreeSet::from_iter(rows.map(|row| row.rsplit_once('\t').unwrap().0.to_owned()));
    for isa in WAVES {
        let mut rng = rng();
        let ours = BTreeSet::from_iter(slots().filter_map(|slot| {
            let (instruction, _) = slot
                .sample(isa, &mut rng)
                .filter(|it| !is_sonys(it.0.opcode))?;
            Some(format!(
                "{}\t{}\t{}",
                slot.encoding,
                slot.number,
                name(&instruction.to_string())
            ))
        }));
        assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs)), [""; 0]);
    }
}

#[test]
#[ignore = "needs the folder `rdna`, named in MERSEY_CORPUS"]
fn corpus_programs() {
    let (mut programs, mut unspelled, mut found) = (0, 0, [BTreeMap::new(), BTreeMap::new()]);
    for job in fs::read_dir(corpus()).unwrap() {
        for stage in ["cs", "ps", "gs", "hs"] {
            let path = job.as_ref().unwrap().path().join(format!("{stage}.bin"));
            let Ok(bytes) = fs::read(&path) else { continue };
            let code = words(&bytes);
            let isa = Generation::Gfx10.isa_of(&code);
            let listing = isa.disassemble(&code);
            assert!(
                isa.assemble(&listing).unwrap() == code,
                "{}",
                path.display()
            );
            for line in listing
                .lines()
                .filter(|it| it.contains(".long") && !it.ends_with("; data"))
            {
                println!("{}:{line}", path.display());
                unspelled += 1;
            }
            let instructions = isa
                .instructions(&code)
                .map(|(_, it)| (Vec::from_iter(it.encode()), it));
            found[usize::from(isa == Isa::Rdna64)].extend(instructions);
            programs += 1;
        }
    }
    let mut spelled = 0;
    for (isa, found) in WAVES.into_iter().zip(found) {
        spelled += both_ways(
            isa,
            Vec::from_iter(found.into_iter().map(|(words, it)| (it, words))),
        )
        .len();
    }
    println!("{programs} programs, {spelled} distinct instructions; {unspelled} are `.long`");
    assert!(programs > 0 && unspelled * 100 < spelled);
}
