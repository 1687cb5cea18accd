//! A PS5's shader files of each kind: whole, cut at every byte, damaged, and inside larger ones.

use std::io::Cursor;

use mersey_gcn::*;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const HASH: u64 = 0x5eed_1234;
const ADDRESS: u64 = 0x9_1234_5600;

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn assembled(text: &str) -> Vec<u8> {
    bytes(&Generation::Gfx10.assemble(text).unwrap())
}

fn sb() -> Vec<u8> {
    assembled(include_str!("ps5_sb.s"))
}

/// The header and the code.
fn parts() -> (Vec<u8>, Vec<u8>) {
    let sb = sb();
    let find = |text: &[u8]| sb.windows(text.len()).position(|it| it == text).unwrap();
    let [header, end] = [find(b"1234"), find(b"\0.shader_text")];
    (sb[header..end].into(), sb[0x100..header].into())
}

/// A header as `sceAgcCreateShader` leaves it.
fn created(mut header: Vec<u8>) -> Vec<u8> {
    for (field, at) in header[..0x40]
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip((0..).step_by(8))
        .skip(1)
    {
        let distance = u64::from_le_bytes(*field);
        if distance != 0 {
            *field = (ADDRESS + at + distance).to_le_bytes();
        }
    }
    header
}

fn error(read: Result<ShaderFile, ContainerError>) -> String {
    read.unwrap_err().to_string()
}

#[test]
fn a_sb_file_states_its_registers() {
    use Register as R;
    let file = ShaderFile::parse(&sb()).unwrap();
    assert_eq!(
        (file.container, file.generation, file.stage),
        (Container::Ps5Sb, Generation::Gfx10, Some(Stage::Gs))
    );
    assert_eq!(
        (file.hash, file.scratch_dwords, file.is_partial),
        (Some(HASH), 5, false)
    );
    assert_eq!(
        file.registers,
        [
            (R::SPI_SHADER_POS_FORMAT, 4),
            (Stage::Gs.rsrc1(), 0x2c_0001),
            (Stage::Gs.rsrc2(), 0x3_0008),
            (R::VGT_SHADER_STAGES_EN, 0x0240_2000)
        ]
    );
    assert_eq!(
        Vec::from_iter(
            file.vertex_exports
                .iter()
                .map(|it| (it.semantic, it.parameter))
        ),
        [(15, 0)]
    );
    // The code and its padding, without the block and the footer.
    assert_eq!(bytes(&file.code), parts().1[..96]);
    assert!(error(ShaderFile::parse_for(Some(Generation::Gfx7), &sb())).contains("is a PS5's"));
}

#[test]
fn the_two_parts_say_the_same() {
    let (header, code) = parts();
    let mut expected = ShaderFile::parse(&sb()).unwrap();
    expected.container = Container::Parts;
    let hex = String::from_iter(header.iter().map(|byte| format!("{byte:02x} ")));
    let longer = [&code[..], &[0xff; 100]].concat();
    for (header, address, code) in [
        (&header, None, &code),
        (&header, Some(ADDRESS), &longer),
        (&hex.into_bytes(), None, &code),
        (&created(header.clone()), Some(ADDRESS), &code),
    ] {
        assert_eq!(
            ShaderFile::from_parts(header, address, code).as_ref(),
            Ok(&expected)
        );
    }
    let after = created(header.clone());
    assert!(error(ShaderFile::from_parts(&after, None, &code)).contains("--header-address"));
    assert!(error(ShaderFile::from_parts(&after, Some(0x1000), &code)).contains("leads outside"));
    assert!(error(ShaderFile::from_parts(&code, None, &header)).contains("does not open with"));
    assert!(error(ShaderFile::from_parts(&header, None, &sb())).contains("bare code"));
    assert!(error(ShaderFile::parse(&header)).contains("only the header"));
}

#[test]
fn each_type_of_header_has_its_own_tables() {
    let (mut header, code) = parts();
    let mut read = |changes: &[(usize, u8)]| {
        changes.iter().for_each(|&(at, byte)| header[at] = byte);
        ShaderFile::from_parts(&header, None, &code).unwrap()
    };
    // Bit 15 of the dispatch's modifier.
    let compute = read(&[(0x5a, 0), (0x71, 0x80)]);
    assert_eq!(
        (
            compute.stage,
            compute.register(Register::COMPUTE_DISPATCH_INITIATOR)
        ),
        (Some(Stage::Cs), Some(0x8000))
    );
    // One input, which is the output's dword, with bit 22.
    let pixel = read(&[(0x5a, 1), (0x30, 0x58), (0x50, 1), (0x8a, 0x40)]);
    assert_eq!(
        Vec::from_iter(
            pixel
                .pixel_inputs
                .iter()
                .map(|it| (it.semantic, it.flat, it.linear))
        ),
        [(15, true, false)]
    );
    assert!(read(&[(0x5a, 6)]).is_partial);
}

#[test]
fn bare_code_is_known_by_its_end_or_by_the_callers_word() {
    let file = ShaderFile::parse(&parts().1).unwrap();
    assert_eq!((file.container, file.hash), (Container::Footer, Some(HASH)));
    assert_eq!(file.code, ShaderFile::parse(&sb()).unwrap().code);

    let text = "s_load_dword s0, s[0:1], 4\ns_endpgm";
    let generation = |stated, text: &str| {
        ShaderFile::parse_for(stated, &assembled(text)).map(|it| it.generation)
    };
    assert_eq!(generation(None, text), Err(ContainerError::MayBePs5));
    assert_eq!(
        generation(Some(Generation::Gfx10), text),
        Ok(Generation::Gfx10)
    );
    assert_eq!(
        generation(None, &format!("{text}\ns_code_end")),
        Ok(Generation::Gfx10)
    );
    assert_eq!(
        generation(None, "v_mov_b32 v0, 0xbf9f0000\ns_endpgm"),
        Ok(Generation::Gfx7)
    );
}

#[test]
fn the_size_of_a_wave_shows_in_its_masks() {
    for (text, isa) in [
        ("s_and_saveexec_b32 s0, vcc_lo", Isa::Rdna32),
        ("s_mov_b32 s0, exec_lo", Isa::Rdna32),
        ("v_cmp_eq_u32 s1, v0, v1", Isa::Rdna32),
        (
            "v_cmp_eq_u32 vcc_lo, v0, v1\ns_and_b32 s0, vcc_lo, s2",
            Isa::Rdna32,
        ),
        (
            "v_cmp_eq_u32 vcc, v0, v1\ns_and_b64 s[0:1], vcc, s[2:3]",
            Isa::Rdna64,
        ),
        ("s_mov_b32 exec_lo, -1\ns_mov_b32 exec_hi, 0", Isa::Rdna64),
        ("s_mov_b32 exec_lo, 1\ns_wqm_b64 exec, exec", Isa::Rdna64),
        ("s_mov_b32 vcc_lo, 1\ns_and_b32 s0, vcc_lo, s2", Isa::Rdna64),
    ] {
        let code = Generation::Gfx10
            .assemble(&format!("{text}\ns_endpgm"))
            .unwrap();
        assert_eq!(Generation::Gfx10.isa_of(&code), isa, "{text}");
    }
}

#[test]
fn a_footer_belongs_only_to_the_code_right_before_it() {
    let code = parts().1;
    let end = code
        .windows(4)
        .position(|it| it == assembled("s_code_end"))
        .unwrap();
    let footer = Footer::behind(&code, end).unwrap();
    assert_eq!(
        (footer.hash, footer.program_bytes()),
        (Some(HASH), code.len())
    );
    assert_eq!(
        Footer::behind(&[&[0; 16], &code[..]].concat(), 16 + end),
        None
    );
}

#[test]
fn a_cut_is_named() {
    let (sb, (header, code)) = (sb(), parts());
    assert!((0..sb.len()).all(|end| ShaderFile::parse(&sb[..end]).is_err()));
    for end in 8..header.len() {
        assert!(
            error(ShaderFile::from_parts(&header[..end], None, &code)).contains("cut short"),
            "{end}"
        );
    }
    assert!(error(ShaderFile::from_parts(&header, None, &code[..40])).contains("cut short"));
}

#[test]
fn damage_is_refused_or_read() {
    let mut rng = TestRng::from_seed(RngAlgorithm::XorShift, b"a damaged header");
    let (sb, mut refused) = (sb(), 0);
    for _ in 0..5000 {
        let mut damaged = sb.clone();
        for _ in 0..4 {
            damaged[rng.next_u32() as usize % sb.len()] = rng.next_u32() as u8;
        }
        refused += usize::from(ShaderFile::parse(&damaged).is_err());
    }
    assert!((500..4500).contains(&refused), "{refused}");
}

#[test]
fn a_scan_finds_files_and_code_with_a_footer() {
    let (sb, code) = (sb(), parts().1);
    let whole = [
        &b"\x7fELF barefoot"[..],
        &sb,
        &[7; 33],
        &code,
        b"barefoot",
        &[0; 64],
    ]
    .concat();
    let mut scanner = Scanner::new(Cursor::new(whole)).unwrap();
    let found = Vec::from_iter(
        std::iter::from_fn(|| scanner.find().unwrap())
            .map(|it| (it.offset as usize, it.container, it.bytes)),
    );
    assert_eq!(
        found,
        [
            (13, Container::Ps5Sb, sb.clone()),
            (13 + sb.len() + 33, Container::Footer, code)
        ]
    );
}
