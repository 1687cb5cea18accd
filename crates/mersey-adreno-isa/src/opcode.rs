//! The table of instructions.

use std::sync::OnceLock;

use crate::field::{CATEGORY, Field, alu, alu3, barrier, flow, memory, mov, texture};
use crate::syntax::{Syntax, all};
use crate::{Gpu, formats};

/// The bits that mark a group of opcodes, and the field that tells those apart.
#[derive(Clone, Copy)]
struct Key {
    mask: u64,
    bits: u64,
    number: Field,
    gpus: &'static [Gpu],
}

impl Key {
    const fn new(category: u32, number: Field) -> Self {
        Self {
            mask: 0,
            bits: 0,
            number,
            gpus: &[Gpu::A420, Gpu::A540, Gpu::A630],
        }
        .with(CATEGORY, category)
    }

    const fn with(self, field: Field, value: u32) -> Self {
        Self {
            mask: self.mask | field.mask(),
            bits: self.bits | field.put(value),
            ..self
        }
    }

    const fn flags(self, set: &[u8], clear: &[u8]) -> Self {
        match (set, clear) {
            ([first, rest @ ..], _) => self.with(Field::bit(*first), 1).flags(rest, clear),
            (_, [first, rest @ ..]) => self.with(Field::bit(*first), 0).flags(set, rest),
            _ => self,
        }
    }

    const fn on(self, gpus: &'static [Gpu]) -> Self {
        Self { gpus, ..self }
    }
}

const U32: u32 = crate::Type::U32 as u32;
const A6XX: &[Gpu] = &[Gpu::A630];
const OLDER: &[Gpu] = &[Gpu::A420, Gpu::A540];

const FLOW: Key = Key::new(0, flow::OPCODE);
const BRANCH: Key = Key::new(0, flow::KIND).with(flow::OPCODE, 1);
const MOVE: Key = Key::new(1, mov::OPCODE);
const ALU: Key = Key::new(2, alu::OPCODE);
const ALU3: Key = Key::new(3, alu3::OPCODE);
const SPECIAL: Key = Key::new(4, alu::OPCODE);
const TEXTURE: Key = Key::new(5, texture::OPCODE);
const MEMORY: Key = Key::new(6, memory::OPCODE);
const DESCRIPTOR: Key = Key::new(6, memory::DESCRIPTOR_OPCODE)
    .with(memory::OPCODE, 0)
    .flags(&[22, 53], &[])
    .on(A6XX);
const BARRIER: Key = Key::new(7, barrier::OPCODE).flags(&[49], &[]);

struct Row {
    mnemonic: &'static str,
    key: Key,
    number: u32,
    format: fn(&'static str) -> Syntax,
}

macro_rules! table {
    ($($format:ident, $key:expr => { $($name:ident $mnemonic:literal $number:literal,)* })*) => {
        /// What an instruction does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode {
            $($(#[doc = concat!("`", $mnemonic, "`")] $name,)*)*
        }

        impl Opcode {
            /// Every opcode, by category.
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];
        }

        static ROWS: [Row; Opcode::ALL.len()] = [$($(Row {
            mnemonic: $mnemonic,
            key: $key.with($key.number, $number),
            number: $number,
            format: formats::$format,
        },)*)*];
    };
}

table! {
    plain, FLOW => {
        Nop "nop" 0, Ret "ret" 4, End "end" 6,
        Chmask "chmask" 9, Chsh "chsh" 10, Shpe "shpe" 24,
        Predt "predt" 29, Predf "predf" 30, Prede "prede" 31,
    }
    jump, FLOW => {
        Jump "jump" 2, Call "call" 3, Getone "getone" 21,
        Shps "shps" 23,
    }
    jump, FLOW.with(Field::bits(52, 54), 2) => {
        Getlast "getlast.w8" 20,
    }
    kill, FLOW => {
        Kill "kill" 5,
    }
    branch, BRANCH => {
        Br "br" 0, Bany "bany" 4, Ball "ball" 5,
    }
    double_branch, BRANCH => {
        Brao "brao" 1, Braa "braa" 2,
    }
    moving, MOVE => {
        Mov "mov" 0,
    }
    swap, MOVE => {
        Swz "swz" 2,
    }
    active_mask, MOVE.with(mov::SOURCE_TYPE, U32).with(mov::DESTINATION_TYPE, U32) => {
        Movmsk "movmsk" 3,
    }
    unary, ALU => {
        SignF "sign.f" 4, AbsnegF "absneg.f" 6, FloorF "floor.f" 9,
        CeilF "ceil.f" 10, RndneF "rndne.f" 11, RndazF "rndaz.f" 12,
        TruncF "trunc.f" 13, AbsnegS "absneg.s" 26, NotB "not.b" 30,
        BfrevB "bfrev.b" 51, ClzS "clz.s" 52, ClzB "clz.b" 53,
        CbitsB "cbits.b" 61,
    }
    binary, ALU => {
        AddF "add.f" 0, MinF "min.f" 1, MaxF "max.f" 2,
        MulF "mul.f" 3, AddU "add.u" 16, AddS "add.s" 17,
        SubU "sub.u" 18, SubS "sub.s" 19, MinU "min.u" 22,
        MinS "min.s" 23, MaxU "max.u" 24, MaxS "max.s" 25,
        AndB "and.b" 28, OrB "or.b" 29, XorB "xor.b" 31,
        MulU24 "mul.u24" 48, MulS24 "mul.s24" 49, MullU "mull.u" 50,
        ShlB "shl.b" 54, ShrB "shr.b" 55, AshrB "ashr.b" 56,
    }
    compare, ALU => {
        CmpsF "cmps.f" 5, CmpsU "cmps.u" 20, CmpsS "cmps.s" 21,
    }
    varying, ALU.with(alu::IS_FLAT, 0) => {
        BaryF "bary.f" 57,
    }
    varying, ALU.with(alu::IS_FLAT, 1) => {
        FlatB "flat.b" 57,
    }
    three_half, ALU3 => {
        MadU16 "mad.u16" 0, MadS16 "mad.s16" 2, MadF16 "mad.f16" 6,
        SelB16 "sel.b16" 8, SelS16 "sel.s16" 10, SelF16 "sel.f16" 12,
        SadS16 "sad.s16" 14,
    }
    three_full, ALU3 => {
        MadshU16 "madsh.u16" 1, MadshM16 "madsh.m16" 3, MadU24 "mad.u24" 4,
        MadS24 "mad.s24" 5, MadF32 "mad.f32" 7, SelB32 "sel.b32" 9,
        SelS32 "sel.s32" 11, SelF32 "sel.f32" 13, SadS32 "sad.s32" 15,
    }
    shift_and_mask, ALU3 => {
        Shrm "shrm" 24, Shlm "shlm" 25, Shrg "shrg" 26,
        Shlg "shlg" 27, Andg "andg" 28,
    }
    special, SPECIAL => {
        Rcp "rcp" 0, Rsq "rsq" 1, Log2 "log2" 2,
        Exp2 "exp2" 3, Sin "sin" 4, Cos "cos" 5,
        Sqrt "sqrt" 6, Hrsq "hrsq" 9, Hlog2 "hlog2" 10,
        Hexp2 "hexp2" 11,
    }
    fetch, TEXTURE => {
        Isam "isam" 0,
    }
    sample, TEXTURE => {
        Isamm "isamm" 2, Sam "sam" 3, Samgq "samgq" 6,
        Getlod "getlod" 7, Gather4r "gather4r" 16, Gather4g "gather4g" 17,
        Gather4b "gather4b" 18, Gather4a "gather4a" 19, Samgp0 "samgp0" 20,
        Samgp1 "samgp1" 21, Samgp2 "samgp2" 22, Samgp3 "samgp3" 23,
    }
    sample_level, TEXTURE => {
        Isaml "isaml" 1, Samb "samb" 4, Saml "saml" 5,
    }
    level_query, TEXTURE => {
        Getsize "getsize" 10,
    }
    query, TEXTURE => {
        Getbuf "getbuf" 11, Getinfo "getinfo" 13,
    }
    target_query, TEXTURE => {
        Rgetinfo "rgetinfo" 27,
    }
    derivative, TEXTURE => {
        Dsx "dsx" 14, Dsy "dsy" 15,
    }
    fine_derivative, TEXTURE => {
        Dsxpp "dsxpp.1" 24, Dsypp "dsypp.1" 25,
    }
    quad, TEXTURE.with(texture::IS_PROJECTED, 1) => {
        QuadShuffle "quad_shuffle" 31,
    }
    broadcast, TEXTURE.with(texture::IS_PROJECTED, 0) => {
        BrcstActive "brcst.active" 31,
    }
    by_descriptor, DESCRIPTOR.flags(&[21], &[52]) => {
        LdibB "ldib.b" 6, StibB "stib.b" 29,
    }
    by_descriptor, DESCRIPTOR.flags(&[21, 52], &[]) => {
        AtomicBAdd "atomic.b.add" 16, AtomicBSub "atomic.b.sub" 17, AtomicBXchg "atomic.b.xchg" 18,
        AtomicBCmpxchg "atomic.b.cmpxchg" 21, AtomicBMin "atomic.b.min" 22, AtomicBMax "atomic.b.max" 23,
        AtomicBAnd "atomic.b.and" 24, AtomicBOr "atomic.b.or" 25, AtomicBXor "atomic.b.xor" 26,
    }
    descriptor_size, DESCRIPTOR.flags(&[21], &[52]) => {
        ResinfoB "resinfo.b" 15,
    }
    load_uniform, DESCRIPTOR => {
        Ldc "ldc" 30,
    }
    identity, DESCRIPTOR => {
        Getspid "getspid" 36, Getwid "getwid" 37,
    }
    identity, DESCRIPTOR.flags(&[23], &[]) => {
        Getfiberid "getfiberid" 38,
    }
    load, MEMORY.flags(&[0, 23], &[22, 52, 53]) => {
        Ldg "ldg" 0, Ldl "ldl" 1, Ldp "ldp" 2,
        Ldlw "ldlw" 10,
    }
    indexed_load, MEMORY.flags(&[0, 22, 23], &[53]).on(A6XX) => {
        LdgA "ldg.a" 0,
    }
    store, MEMORY.flags(&[23, 40], &[52]) => {
        Stg "stg" 3, Stl "stl" 4, Stp "stp" 5,
        Stlw "stlw" 11,
    }
    indexed_store, MEMORY.flags(&[23, 40, 52], &[]).on(A6XX) => {
        StgA "stg.a" 3,
    }
    load_varying, MEMORY.flags(&[22, 23], &[]) => {
        Ldlv "ldlv" 31,
    }
    store_constant, MEMORY.flags(&[23], &[53]).on(A6XX) => {
        Stc "stc" 28,
    }
    shuffle, MEMORY.flags(&[53], &[]).on(A6XX) => {
        Shfl "shfl" 27,
    }
    load_slot, MEMORY.on(OLDER) => {
        Ldgb "ldgb" 27, Ldib "ldib" 6,
    }
    store_slot, MEMORY.on(OLDER) => {
        Stgb "stgb" 28, Stib "stib" 29,
    }
    slot_size, MEMORY.on(OLDER) => {
        Resinfo "resinfo" 15,
    }
    local_atomic, MEMORY.flags(&[0], &[52]) => {
        AtomicAdd "atomic.add" 16, AtomicSub "atomic.sub" 17, AtomicXchg "atomic.xchg" 18,
        AtomicInc "atomic.inc" 19, AtomicDec "atomic.dec" 20, AtomicCmpxchg "atomic.cmpxchg" 21,
        AtomicMin "atomic.min" 22, AtomicMax "atomic.max" 23, AtomicAnd "atomic.and" 24,
        AtomicOr "atomic.or" 25, AtomicXor "atomic.xor" 26,
    }
    global_atomic, MEMORY.flags(&[0, 52], &[53]).on(A6XX) => {
        AtomicGAdd "atomic.g.add" 16, AtomicGSub "atomic.g.sub" 17, AtomicGXchg "atomic.g.xchg" 18,
        AtomicGInc "atomic.g.inc" 19, AtomicGDec "atomic.g.dec" 20, AtomicGCmpxchg "atomic.g.cmpxchg" 21,
        AtomicGMin "atomic.g.min" 22, AtomicGMax "atomic.g.max" 23, AtomicGAnd "atomic.g.and" 24,
        AtomicGOr "atomic.g.or" 25, AtomicGXor "atomic.g.xor" 26,
    }
    slot_atomic, MEMORY.flags(&[52], &[]).on(OLDER) => {
        AtomicSAdd "atomic.s.add" 16, AtomicSSub "atomic.s.sub" 17, AtomicSXchg "atomic.s.xchg" 18,
        AtomicSInc "atomic.s.inc" 19, AtomicSDec "atomic.s.dec" 20, AtomicSCmpxchg "atomic.s.cmpxchg" 21,
        AtomicSMin "atomic.s.min" 22, AtomicSMax "atomic.s.max" 23, AtomicSAnd "atomic.s.and" 24,
        AtomicSOr "atomic.s.or" 25, AtomicSXor "atomic.s.xor" 26,
    }
    fence, BARRIER => {
        Bar "bar" 0, Fence "fence" 1,
    }
}

impl Opcode {
    /// The opcode of a word.
    pub fn of(gpu: Gpu, word: u64) -> Option<Self> {
        let first = Self::ALL.partition_point(|it| it.category() < CATEGORY.get(word));
        let fits = |opcode: &&Self| {
            let key = &opcode.row().key;
            word & key.mask == key.bits && key.gpus.contains(&gpu)
        };
        Self::ALL[first..].iter().find(fits).copied()
    }

    #[inline]
    const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// Its name, without suffixes.
    pub fn mnemonic(self) -> &'static str {
        self.row().mnemonic
    }

    /// The word in which every field is 0.
    #[inline]
    pub const fn bits(self) -> u64 {
        self.row().key.bits
    }

    /// 0 to 7.
    #[inline]
    pub const fn category(self) -> u32 {
        CATEGORY.get(self.bits())
    }

    /// Its number in its group. All atomics of one operation have the same.
    pub fn number(self) -> u32 {
        self.row().number
    }

    /// Whether it has the offset of a branch.
    pub fn has_target(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            Br | Brao | Braa | Bany | Ball | Jump | Call | Getone | Getlast | Shps
        )
    }

    /// Whether it is an atomic, of any memory.
    pub fn is_atomic(self) -> bool {
        self.category() == 6 && (16..=26).contains(&self.number())
    }

    pub(crate) fn syntax(self) -> &'static Syntax {
        static BUILT: [OnceLock<Syntax>; ROWS.len()] = [const { OnceLock::new() }; ROWS.len()];
        let row = self.row();
        let (mnemonic, key, format) = (&row.mnemonic, &row.key, &row.format);
        BUILT[self as usize].get_or_init(|| {
            let bits = Syntax::Bits(key.mask, key.bits);
            all![Syntax::On(key.gpus), bits, format(mnemonic)]
        })
    }
}
