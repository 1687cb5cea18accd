//! Shader files of each kind, built here: whole, cut at every byte, and damaged.

use mersey_gcn::*;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const HASH: u64 = 0x1122_3344_5566_7788;
const BODY: &str = "s_swappc_b64 s[0:1], s[0:1]\n exp pos0 v4, v5, v6, v7 done\n s_endpgm";
/// The fetch shader's pointer in `s[0:1]`, and an image in `s[4:11]`.
const SLOTS: [u32; 2] = [0x0000_0012, 0x0304_0100];

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Six dwords that say that the trailer is 32 bytes on.
fn code() -> Vec<u32> {
    assemble(&format!(".long 0xbeeb03ff, 3\n{BODY}")).unwrap()
}

fn with_trailer(code: &[u32]) -> Vec<u8> {
    let info = (4 * code.len() as u32) << 8 | 1 << 2;
    let fields = bytes(&[info, 0x0200, HASH as u32, (HASH >> 32) as u32, 0]);
    [bytes(code), bytes(&SLOTS), b"OrbShdr\x07".into(), fields].concat()
}

/// One constant buffer, its one member and one input, which share a name.
fn reflection() -> Vec<u8> {
    let head = [1, 0, 1, 0, 1, 0, 8];
    let buffer = [3, 64, 22, 1, 0, 56];
    let member = [35, 16, 128, 2, 0, 0, 0, 24, 20];
    let input = [0x0200_2403, 0, 8, 4];
    [
        bytes(&head),
        bytes(&buffer),
        bytes(&member),
        bytes(&input),
        b"matrix\0\0".into(),
    ]
    .concat()
}

/// A vertex shader's `.sb` file, up to its reflection data.
fn sb() -> Vec<u8> {
    let program = with_trailer(&code());
    let mut header = [0; 36];
    (header[1], header[0xd]) = (4, 1);
    let shdr = [u32::from_le_bytes(*b"Shdr"), 0x0002_0007, 0x0e01, 0];
    let sizes = [2 << 24 | program.len() as u32, 0x0005_0001, 56, !0];
    let registers = [0xc0082, 0x18, 0, 4, 0];
    let tables = [0x0101, SLOTS[0], SLOTS[1], 0x0004_0402, 0x030f];
    let block = bytes(&[&shdr[..], &sizes, &registers, &tables].concat());
    [header.into(), block, program, bytes(&[1, 2, 3, 4])].concat()
}

fn piglet() -> Vec<u8> {
    let head = bytes(&[0xe891_bc71, 100, 1, 5]);
    [head, b"glsl.".into(), bytes(&[sb().len() as u32]), sb()].concat()
}

fn dump() -> Vec<u8> {
    let record = |register: Register, data: Vec<u8>| {
        [
            bytes(&[u32::from(register.0) | (data.len() as u32 / 4 - 1) << 16]),
            data,
        ]
        .concat()
    };
    [
        record(Stage::Vs.pgm_lo(), with_trailer(&code())),
        record(Stage::Vs.user_data(0), bytes(&[0xbe80_2000, 0])),
        record(Stage::Vs.user_data(4), bytes(&[77])),
        record(Stage::Vs.rsrc1(), bytes(&[0xc0082])),
        record(Stage::Vs.rsrc2(), bytes(&[0x18])),
    ]
    .concat()
}

fn files() -> [(Container, Vec<u8>); 5] {
    [
        (Container::Sb, sb()),
        (Container::Sb, sb()[36..].into()),
        (Container::Piglet, piglet()),
        (Container::Trailer, with_trailer(&code())),
        (Container::Dump, dump()),
    ]
}

#[test]
fn every_container_gives_the_program() {
    for (container, file) in files() {
        let file = ShaderFile::parse(&file).unwrap();
        assert_eq!(
            (file.container, file.stage, file.hash),
            (container, Some(Stage::Vs), Some(HASH))
        );
        assert_eq!(file.code, code());
        let slots = file
            .usage
            .iter()
            .map(|slot| (slot.usage, slot.start, slot.dwords, slot.is_image));
        assert!(slots.eq([
            (Usage::FetchShader, 0, 2, false),
            (Usage::Resource, 4, 8, true)
        ]));
    }
}

#[test]
fn an_sb_file_has_registers_tables_and_names() {
    let file = ShaderFile::parse(&[sb(), reflection()].concat()).unwrap();
    assert_eq!(file.register(Stage::Vs.rsrc2()), Some(0x18));
    assert_eq!(file.register(Register::SPI_SHADER_POS_FORMAT), Some(4));
    assert_eq!(file.register(Stage::Vs.pgm_lo()), None);
    assert_eq!(
        (&*file.embedded_constants, file.scratch_dwords),
        (&[1, 2, 3, 4][..], 5)
    );
    let (input, export) = (file.vertex_inputs[0], file.vertex_exports[0]);
    assert_eq!(
        (input.semantic, input.vgpr, input.components),
        (2, Vgpr(4), 4)
    );
    assert_eq!((export.semantic, export.parameter), (15, 3));
    let (buffer, input) = (&file.names.buffers[0], &file.names.inputs[0]);
    assert_eq!(
        (&*buffer.name, buffer.api_slot, buffer.is_constant_buffer),
        ("matrix", 3, true)
    );
    let member = &buffer.members[0];
    assert_eq!(
        (
            &*member.name,
            member.offset,
            member.rows,
            member.columns,
            member.length
        ),
        ("matrix", 16, 4, 4, Some(2))
    );
    assert_eq!(
        (&*input.name, input.location, input.is_user_defined),
        ("matrix", 2, true)
    );
}

#[test]
fn damaged_reflection_data_cost_only_the_names() {
    for data in [&reflection()[..40], &[0xff; 64]] {
        assert_eq!(
            ShaderFile::parse(&[&sb(), data].concat()),
            ShaderFile::parse(&sb())
        );
    }
}

#[test]
fn a_dump_has_user_data_and_memory() {
    let file = ShaderFile::parse(&dump()).unwrap();
    assert_eq!(file.register(Stage::Vs.user_data(4)), Some(77));
    assert_eq!(
        file.memory,
        [PointedMemory {
            user_data: 0,
            words: vec![0xbe80_2000, 0]
        }]
    );
}

#[test]
fn a_trailer_is_found_without_a_right_marker() {
    for marker in ["", ".long 0xbeeb03ff, 99"] {
        let code = assemble(&format!("{marker}\n{BODY}")).unwrap();
        let file = ShaderFile::parse(&with_trailer(&code)).unwrap();
        assert_eq!((file.container, file.code), (Container::Trailer, code));
    }
}

#[test]
fn raw_code_must_end_on_every_path() {
    let parse =
        |text| ShaderFile::parse(&bytes(&assemble(text).unwrap())).map(|file| file.container);
    assert_eq!(parse("s_endpgm\n .long -1"), Ok(Container::Raw));
    assert_eq!(parse("s_setpc_b64 s[0:1]\n .long 2"), Ok(Container::Raw));
    assert_eq!(
        parse("s_cbranch_scc0 9\n s_endpgm"),
        Err(ContainerError::NoEnd)
    );
    assert_eq!(parse("again: s_branch again"), Err(ContainerError::NoEnd));
    let error = parse("v_nop\n .long -1\n s_endpgm");
    assert!(matches!(
        error,
        Err(ContainerError::NotCode { offset: 4, .. })
    ));
}

#[test]
fn a_cut_file_says_so() {
    for (container, file) in files() {
        for length in 12..file.len() {
            let result = ShaderFile::parse(&file[..length]);
            if container == Container::Trailer && length == 4 * code().len() {
                // This is what an emulator dumps.
                assert_eq!(result, Ok(ShaderFile::from_code(Generation::Gfx7, code())));
            } else {
                let is_cut = matches!(result, Err(ContainerError::Cut { .. }));
                assert!(is_cut, "{container} cut to {length}: {result:?}");
            }
        }
    }
}

#[test]
fn a_foreign_file_is_named() {
    let elf = [b"\x7fELF", &sb()[..]].concat();
    let huge = vec![0xbf; ShaderFile::MAX_BYTES + 4];
    let cases: &[(&[u8], &str)] = &[
        (b"", "empty"),
        (b"#version 450\r\nvoid main() {}\n", "text"),
        (b"\x89PNG\r\n\x1a\n", "PNG"),
        (&elf, "ELF"),
        (&bytes(&[0x0723_0203, 0x0001_0600]), "SPIR-V"),
        (b"PK\x03\x04\x14\0", "zip"),
        (&[0; 4096], "all zeros"),
        (&huge, "larger than"),
    ];
    for (file, cause) in cases {
        let error = ShaderFile::parse(file).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let mut rng = TestRng::from_seed(RngAlgorithm::XorShift, b"not a shader....");
    for _ in 0..200 {
        let mut noise = [0; 4096];
        rng.fill_bytes(&mut noise);
        assert!(
            ShaderFile::parse(&noise)
                .unwrap_err()
                .to_string()
                .contains("GCN code")
        );
    }
}

#[test]
fn a_mutated_file_is_read_or_refused() {
    let mut rng = TestRng::from_seed(RngAlgorithm::XorShift, b"damaged shaders.");
    let mut below = |limit: usize| rng.next_u32() as usize % limit;
    for (container, whole) in files() {
        let tail = if container == Container::Sb {
            reflection()
        } else {
            Vec::new()
        };
        let whole = [whole, tail].concat();
        let mut refused = 0;
        for _ in 0..5_000 {
            let mut file = whole.clone();
            for _ in 0..=below(4) {
                file[below(whole.len())] = [0, 0xff, below(256) as u8][below(3)];
            }
            match ShaderFile::parse(&file) {
                Ok(read) => assert!((1..=file.len() / 4).contains(&read.code.len())),
                Err(_) => refused += 1,
            }
        }
        assert!((100..4_900).contains(&refused), "{container}: {refused}");
    }
}

#[test]
fn a_scan_finds_shaders_at_any_offset_of_a_large_file() {
    let (sb, bare) = (sb(), with_trailer(&code()));
    // Each signature lies across the end of a window once.
    for offset in ((1 << 20) - 41..(1 << 20) - 34).chain((1 << 20) - 5..(1 << 20) + 1) {
        for shader in [&sb, &bare] {
            let file = [
                &vec![0xa5; offset][..],
                shader,
                &[0xa5; 3],
                &piglet(),
                &shader[..shader.len() / 3],
            ]
            .concat();
            let mut scanner = Scanner::new(std::io::Cursor::new(file)).unwrap();
            let found = Vec::from_iter(std::iter::from_fn(|| scanner.find().unwrap()));
            assert_eq!(found[0].offset, offset as u64);
            assert!(
                found.iter().map(|it| &it.bytes).eq([shader, &sb]),
                "at {offset}"
            );
        }
    }
}
