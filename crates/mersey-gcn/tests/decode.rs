//! What the decoder makes explicit, and what it refuses.

use mersey_gcn::*;

fn one(text: &str) -> Instruction {
    decode(&assemble(text).unwrap()).unwrap()
}

/// The destinations and sources of an ALU instruction, as text.
fn operands(text: &str) -> String {
    let instruction = one(text);
    let count = instruction.opcode.signature().src.len();
    let (vdst, sdst, src) = match &instruction.fields {
        Fields::VectorAlu(alu) => (alu.vdst, alu.sdst, &alu.src[..count]),
        Fields::ScalarAlu(alu) => (None, alu.sdst, &alu.src[..count]),
        _ => panic!("{text} is not an ALU instruction"),
    };
    let dst = vdst
        .map(Operand::Vgpr)
        .into_iter()
        .chain(sdst.map(Operand::Sgpr));
    let words = dst.map(|dst| dst.to_string()).chain(["<-".into()]);
    Vec::from_iter(words.chain(src.iter().map(Operand::to_string))).join(" ")
}

#[test]
fn implicit_operands_are_explicit() {
    for (text, expected) in [
        ("v_cndmask_b32_e32 v0, 1, v2, vcc", "v0 <- 1 v2 vcc_lo"),
        (
            "v_addc_u32_e32 v0, vcc, v1, v2, vcc",
            "v0 vcc_lo <- v1 v2 vcc_lo",
        ),
        ("v_addc_u32 v0, s[2:3], v1, v2, s[4:5]", "v0 s2 <- v1 v2 s4"),
        ("v_cmp_lt_f32_e32 vcc, 0.5, v2", "vcc_lo <- 0.5 v2"),
        ("v_mac_f32_e32 v7, v1, v2", "v7 <- v1 v2 v7"),
        ("v_mac_f32_e64 v7, v1, s2", "v7 <- v1 s2 v7"),
        ("v_madmk_f32 v0, v1, 0x99, v2", "v0 <- v1 0x99 v2"),
        ("v_madak_f32 v0, v1, v2, 0x99", "v0 <- v1 v2 0x99"),
        ("v_readlane_b32 s3, v1, 5", "s3 <- v1 5"),
        ("v_writelane_b32 v3, s1, m0", "v3 <- s1 m0"),
        ("s_movk_i32 s1, 0x8000", "s1 <- 0xffff8000"),
        ("s_addk_i32 s1, -1", "s1 <- s1 0xffffffff"),
        ("s_cmpk_lt_u32 s1, 0x8000", "<- s1 0x8000"),
        ("s_cmpk_lt_i32 s1, 0x8000", "<- s1 0xffff8000"),
    ] {
        assert_eq!(operands(text), expected, "{text}");
    }
}

#[test]
fn bad_words_are_refused() {
    use DecodeError::*;
    use Opcode::*;
    let cases: &[(&[u32], DecodeError)] = &[
        (&[], Cut),
        (&[0xbe80_03ff], Cut),
        (&[0xd206_0000], Cut),
        (&[0xffff_ffff, 0], UnknownEncoding(0xffff_ffff)),
        (&[0xbe80_0000], UnknownOpcode(Encoding::Sop1, 0)),
        (&[0xd240_0000, 0], UnknownOpcode(Encoding::Vop3, 288)),
        (&[0xbe80_037d], BadOperand(SMovB32, 125)),
        (&[0xbe80_03f9], BadOperand(SMovB32, 249)),
        (&[0xd206_0000, 0xff], BadOperand(VAddF32, 255)),
        (&[0x7ffe_0900], RegisterRange(VCvtF64I32)),
        (&[0x7e00_07ff], RegisterRange(VCvtI32F64)),
        (&[0xc130_0100], RegisterRange(SLoadDwordx16)),
        (&[0xbe80_047c], RegisterRange(SMovB64)),
        (
            &[0xe038_0000, 0x8000_fd00],
            RegisterRange(BufferLoadDwordx4),
        ),
        (&[0xbe81_0400], Misaligned(SMovB64)),
        (
            &[0xf800_00a0, 0],
            Reserved(Exp, ReservedField::ExportTarget),
        ),
    ];
    for (words, error) in cases {
        assert_eq!(decode(words), Err(*error), "{words:x?}");
    }
}

#[test]
fn flow() {
    let pair = |number| Operand::Sgpr(Sgpr(number));
    for (text, flow) in [
        ("v_nop", Flow::Next),
        ("s_endpgm", Flow::End),
        ("s_branch -20", Flow::Jump(-9)),
        (
            "s_cbranch_execz 2",
            Flow::Branch(BranchCondition::Execz, 13),
        ),
        ("s_setpc_b64 s[2:3]", Flow::SetPc(pair(2))),
        (
            "s_swappc_b64 s[0:1], s[4:5]",
            Flow::SwapPc {
                link: Sgpr(0),
                target: pair(4),
            },
        ),
    ] {
        assert_eq!(one(text).flow(10), flow, "{text}");
    }
}

#[test]
fn scalar_writes() {
    let cases: &[(&str, &[u8], bool)] = &[
        ("s_add_u32 s3, s0, s1", &[3], true),
        ("s_cmpk_eq_u32 s3, 1", &[], true),
        ("s_and_saveexec_b64 s[4:5], vcc", &[4, 5, 126, 127], true),
        ("s_movreld_b32 s101, 0", &[101, 102, 103], false),
        ("s_load_dwordx4 s[8:11], s[0:1], 0", &[8, 9, 10, 11], false),
        ("v_cmpx_eq_u32 vcc, v0, v1", &[106, 107, 126, 127], false),
        ("v_readfirstlane_b32 m0, v0", &[124], false),
        ("v_mad_u64_u32 v[0:1], s[6:7], v0, v1, 0", &[6, 7], false),
        ("v_add_f32 v0, s0, v1", &[], false),
    ];
    for &(text, registers, scc) in cases {
        let writes = one(text).scalar_writes();
        let written: Vec<u8> = writes.iter().map(|register| register.0).collect();
        assert_eq!((&*written, writes.scc), (registers, scc), "{text}");
    }
}

#[test]
fn wide_constants() {
    let literal = Operand::Literal(0x8000_0000);
    assert_eq!(literal.constant64(Type::F64), Some(1 << 63));
    assert_eq!(literal.constant64(Type::U64), Some(0x8000_0000));
    assert_eq!(literal.constant64(Type::I64), Some(0xffff_ffff_8000_0000));
    assert_eq!(Operand::Int(-1).constant64(Type::B64), Some(u64::MAX));
    let two = Operand::Float(InlineFloat::Two);
    assert_eq!(two.constant64(Type::F64), Some(2f64.to_bits()));
}

#[test]
fn neo_is_refused_by_name_without_its_mode() {
    for text in [
        "v_add_f16 v0, v1, v2",
        "v_add_u16 v0, v1, v2",
        "v_pk_add_f16 v0, v1, v2",
        "v_mov_b32_sdwa v0, v1",
        "v_mov_b32 v0, v1 row_mirror",
        "v_mul_f32 v0, 0.15915494, v1",
        "s_mov_b32 s0, 0.15915494",
    ] {
        let words = Isa::Neo.assemble(text).unwrap();
        let opcode = Isa::Neo.decode(&words).unwrap().opcode;
        assert_eq!(decode(&words), Err(DecodeError::NeedsNeo(opcode)), "{text}");
    }
    for text in [
        "v_add_f16 v0, v1, v2",
        "v_cvt_f32_f16 v0, v1 op_sel:[1,0]",
        "image_load v0, v0, s[0:7] dmask:3 d16",
    ] {
        assert!(
            assemble(text).unwrap_err().cause.contains("--neo"),
            "{text}"
        );
    }
}

#[test]
fn bits_that_only_neo_reads() {
    use DecodeError::*;
    let [first, second] = assemble("image_load v0, v0, s[0:7] dmask:1").unwrap()[..] else {
        panic!("an image instruction has two dwords")
    };
    assert_eq!(decode(&[first | 1, second]), decode(&[first, second]));
    assert_eq!(
        decode(&[first, second | 3 << 30]),
        Err(NeedsNeo(Opcode::ImageLoad))
    );
    let [long, sources] = assemble("v_cvt_f32_f16_e64 v0, v1").unwrap()[..] else {
        panic!("the long encoding has two dwords")
    };
    assert_eq!(
        decode(&[long | 1 << 12, sources]),
        Err(NeedsNeo(Opcode::VCvtF32F16))
    );
    assert_eq!(
        Isa::Neo.decode(&[first | 1, second]),
        Err(UnknownOpcode(Encoding::Mimg, 128))
    );
    let narrow = Isa::Neo.decode(&[first, second | 1 << 30]).unwrap();
    assert!(matches!(narrow.fields, Fields::Image(image) if image.a16 && !image.d16));
    for (words, error) in [
        (
            [0x7e00_02f9, 0x0007_0600],
            Reserved(Opcode::VMovB32, ReservedField::Part),
        ),
        ([0x7e00_02f9, 0x0086_06ff], BadOperand(Opcode::VMovB32, 255)),
        (
            [0x7e00_02fa, 0xff01_4200],
            Reserved(Opcode::VMovB32, ReservedField::LanePattern),
        ),
        (
            [0x7e00_06fa, 0xff00_e400],
            BadOperand(Opcode::VCvtI32F64, 250),
        ),
    ] {
        assert_eq!(Isa::Neo.decode(&words), Err(error), "{words:x?}");
    }
}

#[test]
fn an_instruction_stays_small() {
    assert_eq!(size_of::<Instruction>(), 44);
}
