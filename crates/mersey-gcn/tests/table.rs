//! The table's family data must say what the mnemonics say.

use mersey_gcn::*;

fn lower(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn condition(condition: Condition, ty: Type) -> String {
    match condition {
        Condition::Never => "f".into(),
        Condition::Always => if ty.is_float() { "tru" } else { "t" }.into(),
        Condition::Lg if !ty.is_float() => "ne".into(),
        Condition::Ordered => "o".into(),
        Condition::Unordered => "u".into(),
        _ => lower(condition),
    }
}

fn logic(logic: Logic) -> String {
    match logic {
        Logic::NotAnd => "andn1".into(),
        Logic::NotOr => "orn1".into(),
        _ => lower(logic).replace("not", "n2"),
    }
}

/// The operation of a data share atomic, and the letter of its type.
fn ds_atomic(op: AtomicOp) -> (String, char) {
    use AtomicOp::*;
    match op {
        SMin | SMax => (lower(op)[1..].into(), 'i'),
        UMin | UMax => (lower(op)[1..].into(), 'u'),
        FMin | FMax | FAdd => (lower(op)[1..].into(), 'f'),
        Add | Sub | RSub | Inc | Dec => (lower(op), 'u'),
        And | Or | Xor | Wrap => (lower(op), 'b'),
        Swap => ("wrxchg".into(), 'b'),
        CmpSwap => ("cmpst".into(), 'b'),
        FCmpSwap => ("cmpst".into(), 'f'),
        MaskOr => ("mskor".into(), 'b'),
        CondSwap => ("condxchg32".into(), 'b'),
        ClampedSub => unreachable!("only buffers and global memory have it"),
    }
}

fn data_share(operation: DsOperation) -> Option<String> {
    use DsOperation::*;
    let st64 = |stride| {
        if stride == Stride::Elements64 {
            "st64"
        } else {
            ""
        }
    };
    let atomic = |op, infix, size: DataSize| {
        let (name, letter) = ds_atomic(op);
        format!("{name}{infix}_{letter}{}", 8 * size.bytes())
    };
    Some(match operation {
        Read(size) => format!("read_{}", lower(size)),
        Write(size) => format!("write_{}", lower(size)),
        Read2(size, stride) => format!("read2{}_{}", st64(stride), lower(size)),
        Write2(size, stride) => format!("write2{}_{}", st64(stride), lower(size)),
        Exchange2(size, stride) => format!("wrxchg2{}_rtn_{}", st64(stride), lower(size)),
        Atomic { op, size, returns } => atomic(op, if returns { "_rtn" } else { "" }, size),
        AtomicSrc2 { op, size } => atomic(op, "_src2", size).replace("wrxchg", "write"),
        Swizzle => "swizzle_b32".into(),
        Push => "permute_b32".into(),
        Pull => "bpermute_b32".into(),
        OrderedCount => "ordered_count".into(),
        Append | Consume | Nop => lower(operation),
        WaveSync => return None,
    })
}

fn memory(access: Access) -> String {
    let size = |size: DataSize| match (lower(size).as_bytes()[0], size.bytes()) {
        (_, 4) => "dword".into(),
        (_, 8..) => format!("dwordx{}", size.dwords()),
        (letter, bytes) => {
            let sign = if size.is_signed() {
                "s"
            } else if letter == b'u' {
                "u"
            } else {
                ""
            };
            format!("{sign}{}", if bytes == 1 { "byte" } else { "short" })
        }
    };
    match access {
        Access::Load(loaded) => format!("load_{}", size(loaded)),
        Access::Store(stored) => format!("store_{}", size(stored)),
        Access::LoadFormat(count) => format!("load_format_{}", &"xyzw"[..count.into()]),
        Access::StoreFormat(count) => format!("store_format_{}", &"xyzw"[..count.into()]),
        Access::Atomic(AtomicOp::ClampedSub, _) => "atomic_csub".into(),
        Access::Atomic(op, DataSize::B32) => format!("atomic_{}", lower(op)),
        Access::Atomic(op, _) => format!("atomic_{}_x2", lower(op)),
    }
}

fn image(
    ImageOperation {
        kind,
        mut modifiers,
    }: ImageOperation,
) -> String {
    use ImageModifiers as M;
    let mut name = match kind {
        ImageKind::Atomic(op) => format!("atomic_{}", lower(op)),
        ImageKind::Gather => "gather4".into(),
        ImageKind::Load if modifiers == M::SAMPLES => return "msaa_load".into(),
        ImageKind::Ray if modifiers == M::WIDE_NODE => return "bvh64_intersect_ray".into(),
        ImageKind::Ray => "bvh_intersect_ray".into(),
        ImageKind::ResourceInfo if modifiers == M::MIP => return "get_resinfo".into(),
        ImageKind::Lod => "get_lod".into(),
        _ => lower(kind),
    };
    for (flag, suffix) in [
        (M::ROW, "h"),
        (M::COMPARE, "_c"),
        (M::COARSE_DERIVATIVES, "_cd"),
        (M::DERIVATIVES, "_d"),
        (M::BIAS, "_b"),
        (M::LOD, "_l"),
        (M::LOD_ZERO, "_lz"),
        (M::CLAMP, "_cl"),
        (M::OFFSET, "_o"),
        (M::MIP, "_mip"),
        (M::PACKED, "_pck"),
        (M::SIGNED, "_sgn"),
        (M::G16, "_g16"),
        (M::ADJUST, "_a"),
    ] {
        if modifiers.contains(flag) {
            modifiers.remove(flag);
            name += suffix;
        }
    }
    name
}

/// The mnemonic that an opcode's family data spell, less its first word.
fn spelled(info: &OpcodeInfo) -> Option<String> {
    let letter = |is_set, letter| if is_set { letter } else { "" };
    Some(match info.family {
        Family::Other | Family::Branch(BranchCondition::Debug) => return None,
        Family::ScalarLogic(op) => format!("{}_{}", logic(op), lower(info.signature.dst?)),
        Family::SaveExec(op) => format!("{}_saveexec_{}", logic(op), lower(info.signature.dst?)),
        Family::WriteExec(op) => format!("{}_wrexec_{}", logic(op), lower(info.signature.dst?)),
        Family::ScalarAccess(ScalarBase::Pointer, access) => memory(access),
        Family::ScalarAccess(base, access) => format!("{}_{}", lower(base), memory(access)),
        Family::ScalarCompare(compare) => {
            let k = letter(info.encoding == Encoding::Sopk, "k");
            format!("cmp{k}_{}_{}", lower(compare.condition), lower(compare.ty))
        }
        Family::Branch(BranchCondition::Always) => "branch".into(),
        Family::Branch(condition) => format!("cbranch_{}", lower(condition)),
        Family::ScalarLoad(load) => {
            let buffer = letter(load.base == ScalarBase::Buffer, "buffer_");
            let count = format!("x{}", load.dwords);
            format!(
                "{buffer}load_dword{}",
                if load.dwords > 1 { &count } else { "" }
            )
        }
        Family::VectorCompare(compare) => {
            let (s, x) = (
                letter(compare.signalling, "s"),
                letter(compare.writes_exec, "x"),
            );
            let test = condition(compare.condition, compare.ty);
            format!("cmp{s}{x}_{test}_{}", lower(compare.ty))
        }
        Family::DataShare(operation) => data_share(operation)?,
        Family::Memory(access) => memory(access),
        Family::Image(operation) => image(operation),
    })
}

/// A name with the words that its signature adds to its family's.
fn with_infixes(name: String, signature: &Signature) -> String {
    let name = match signature.layout {
        Layout::AddsLane if name.contains("_b32") => name.replace("_b32", "_addtid_b32"),
        Layout::AddsLane => name + "_addtid",
        _ => name,
    };
    let d16 = match signature.d16 {
        None => return name,
        Some(Half::Low) => "_d16",
        Some(Half::High) => "_d16_hi",
    };
    match name.split_once("format") {
        Some((before, after)) => format!("{before}format{d16}{after}"),
        // A half is not extended, so it has no sign.
        None => name.replace("ushort", "short") + d16,
    }
}

#[test]
fn families_match_mnemonics() {
    let families = [
        "v_cmp", "s_cmp", "s_load", "s_buffer", "ds_", "flat_", "tbuffer", "image_",
    ];
    for &opcode in Opcode::ALL {
        let mnemonic = opcode.mnemonic();
        match spelled(opcode.info()) {
            Some(name) => assert_eq!(
                with_infixes(name, opcode.signature()),
                mnemonic.split_once('_').unwrap().1
            ),
            None if mnemonic.starts_with("ds_gws") || mnemonic.contains("inv") => {}
            None => {
                let mut prefixes = families.iter().chain(&["buffer_"]);
                assert!(
                    !prefixes.any(|prefix| mnemonic.starts_with(prefix)),
                    "{mnemonic}"
                );
            }
        }
    }
}

#[test]
fn names_match_mnemonics() {
    let counts = Isa::ALL.map(|isa| isa.opcodes().count());
    assert_eq!(counts, [880, 880 + 140, 1189, 1189]);
    for &opcode in Opcode::ALL {
        assert_eq!(lower(opcode), opcode.mnemonic().replace('_', ""));
        assert_eq!(Opcode::from_mnemonic(opcode.mnemonic()), Some(opcode));
    }
}

#[test]
fn a_float_condition_is_the_low_bits_of_its_opcode() {
    for info in Opcode::ALL.iter().map(|opcode| opcode.info()) {
        if let Family::VectorCompare(compare) = info.family
            && info.number < 128
        {
            assert_eq!(
                compare.condition as u16,
                info.number % 16,
                "{}",
                info.mnemonic
            );
        }
    }
}
