//! A program under construction: its registers, its memory, and what comes before and after the
//! statements.
//!
//! | registers | hold |
//! | --- | --- |
//! | `v0`, `v1` | the thread's number in its group, and its slot in the whole dispatch |
//! | `v2`-`v7`, `v32`-`v43`, `s16`-`s27`, `s44`-`s47` | what one statement needs for itself |
//! | `v8`-`v15`, `s32`-`s39` | exact values, which anything may read |
//! | `v16`-`v19`, `v20`-`v23` | floats and doubles, but for NaN payloads and -0 |
//! | `v24`-`v27` | a result that is stored at once, and never read again |
//! | `v28`-`v30`, `s48`-`s79` | the counters and saved masks of each depth of nesting |
//! | `v31`, `v44` | the hash that is the main result; parked scalars |
//! | `s4`-`s15` | the input and output V#s, the table's address, the group, the scratch offset |
//! | `s40`-`s43` | two masks |
//! | `s80`-`s95` | the masks of a waterfall; the data of a scalar access |
//!
//! In a wave of 32, a mask is the first register of its pair.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use fastrand::Rng;
use mersey::Console;
use mersey_gcn::{BufferDescriptor, Guest, Isa, Register, Rsrc1, Rsrc2, Stage, TmpringSize, Type};
use mersey_job::Job;

use super::{Sources, Style, values, vgprs};
use crate::dialect;
use crate::program::{self, Column, Piece, Program, Statement};
use crate::tolerance::Comparison;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub threads: [u32; 3],
    pub groups: u32,
}

/// Where in the control flow a statement stands.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Flow {
    /// Every thread of the group gets here together.
    Group,
    /// Every thread of a wave does.
    Wave,
    /// Some lanes may be off.
    Divergent,
}

pub(super) struct Builder {
    pub rng: Rng,
    pub style: Style,
    pub isa: Isa,
    pub shape: Shape,
    pub sources: Sources,
    /// Whether a fused multiply-add may get operands that tell it from two roundings.
    pub fused_fma: bool,
    /// Whether floats and atomics may have 64 bits.
    pub has_64_bits: bool,
    /// Whether statements nest.
    pub has_bodies: bool,
    pub flow: Flow,
    pub depth: u8,
    /// The float registers that have been written, with the dwords of each.
    pub floats: BTreeSet<(u8, u8)>,
    pub uses_lds: bool,
    pub uses_arenas: bool,
    pub uses_flat_scratch: bool,
    /// How many words have been stored for the scalar unit to load.
    pub mailboxes: u32,
    /// How many statements have a counter for their atomics.
    pub counters: u32,
    /// `RSRC1`, whose float mode every statement leaves as it found it.
    pub rsrc1: Rsrc1,
    pieces: Vec<Piece>,
    labels: u32,
    columns: Vec<Column>,
    /// The descriptors and pointers that the program loads.
    table: Vec<u32>,
    regions: BTreeMap<String, (u64, Vec<u32>)>,
}

impl Builder {
    pub fn new(rng: Rng, style: Style, isa: Isa, shape: Shape) -> Self {
        Self {
            rng,
            style,
            isa,
            shape,
            sources: Sources::Any,
            fused_fma: false,
            has_64_bits: true,
            has_bodies: style != Style::Directed,
            flow: Flow::Group,
            depth: 0,
            floats: BTreeSet::new(),
            uses_lds: false,
            uses_arenas: false,
            uses_flat_scratch: false,
            mailboxes: 0,
            counters: 0,
            // 48 VGPRs and at least 104 SGPRs.
            rsrc1: Rsrc1((6 * u32::from(isa.mask_dwords()) - 1) | 12 << 6).with_dx10_clamp(true),
            pieces: Vec::new(),
            labels: 0,
            columns: Vec::new(),
            table: Vec::new(),
            regions: BTreeMap::new(),
        }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        values::pick(&mut self.rng, choices)
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    /// The two bits of `MODE` from `offset`, as the program starts.
    pub fn mode_bits(&self, offset: u32) -> u32 {
        self.rsrc1.0 >> (12 + offset) & 3
    }

    /// Draws a float mode. Half of all programs have the console's usual one.
    pub fn draw_float_mode(&mut self) {
        const FLUSHED_SINGLES: u32 = 0xc0;
        let mode = match self.rng.u8(..4) {
            0 => self.rng.u32(..256),
            1 => self.rng.u32(..16) << 4,
            _ => FLUSHED_SINGLES * self.rng.u32(..2),
        };
        self.rsrc1.0 |= mode << 12;
        self.rsrc1 = self
            .rsrc1
            .with_dx10_clamp(!self.one_in(4))
            .with_ieee_mode(self.one_in(4));
    }

    /// True once in so many times on GFX10. It draws nothing on GFX7, where a seed keeps its program.
    pub fn gfx10_one_in(&mut self, chances: u32) -> bool {
        self.isa.is_rdna() && self.one_in(chances)
    }

    pub fn lanes(&self) -> u32 {
        Guest::with_isa(self.isa).lanes
    }

    pub fn threads(&self) -> u32 {
        self.shape.threads.iter().product()
    }

    /// A wild program may wake the lanes that have no thread, so they have slots too.
    fn slots_per_group(&self) -> u32 {
        match self.style {
            Style::Wild => self.threads().next_multiple_of(self.lanes()),
            _ => self.threads(),
        }
    }

    pub fn slots(&self) -> u32 {
        self.shape.groups * self.slots_per_group()
    }

    pub fn lines(&mut self, text: &str) {
        let lines = text.lines().flat_map(|line| line.split(" / "));
        self.pieces
            .extend(lines.map(|line| Piece::Line(dialect::spell(self.isa, line.trim()))));
    }

    /// Leaves in `dst` the `addend` plus the bits of a mask that lie below the lane's own.
    pub fn rank(&mut self, dst: &str, [low, high]: [&str; 2], addend: &str) {
        emit!(self, "v_mbcnt_lo_u32_b32 {dst}, {low}, {addend}");
        if self.lanes() == 64 {
            emit!(self, "v_mbcnt_hi_u32_b32 {dst}, {high}, {dst}");
        }
    }

    pub fn label(&mut self) -> String {
        self.labels += 1;
        format!("label{}", self.labels)
    }

    pub fn statement(&mut self, build: impl FnOnce(&mut Self)) -> Statement {
        let outer = mem::take(&mut self.pieces);
        build(self);
        Statement(mem::replace(&mut self.pieces, outer))
    }

    pub fn statements(&mut self, count: usize) -> Vec<Statement> {
        (0..count).map(|_| self.statement(Self::anything)).collect()
    }

    /// Nests some statements, which only the threads of `flow` reach together. Where none nest,
    /// it only leaves a mark in the hash.
    pub fn body(&mut self, flow: Flow) {
        if !self.has_bodies {
            return emit!(self, "v_mad_u32_u24 v31, v31, 5, {}", self.rng.u8(1..64));
        }
        let outer = self.flow;
        self.flow = if flow > outer { flow } else { outer };
        self.depth += 1;
        let count = self.rng.usize(1..=2);
        let body = self.statements(count);
        self.pieces.push(Piece::Body(body));
        self.depth -= 1;
        self.flow = outer;
    }

    /// Stores a value in a column of its own.
    pub fn observe(&mut self, first: u8, comparison: Comparison) {
        let offset = program::record_bytes(&self.columns);
        self.columns.push(Column { offset, comparison });
        let dwords = comparison.bytes() as u8 / 4;
        let (suffix, data) = (if dwords == 2 { "x2" } else { "" }, vgprs(first, dwords));
        emit!(
            self,
            "buffer_store_dword{suffix} {data}, v1, s[8:11], 0 idxen offset:{offset}"
        );
    }

    /// The address of a region, which is filled when it is first named.
    pub fn region(
        &mut self,
        name: &str,
        dwords: u32,
        mut fill: impl FnMut(&mut Rng) -> u32,
    ) -> u64 {
        let address = 0x2_0000_0000 + 0x10_0000 * self.regions.len() as u64;
        let contents = || (address, (0..dwords).map(|_| fill(&mut self.rng)).collect());
        self.regions.entry(name.into()).or_insert_with(contents).0
    }

    /// Loads a descriptor or a pointer from the table into the registers from `first` on.
    pub fn load_words(&mut self, first: usize, words: &[u32]) {
        let known = self
            .table
            .chunks(8)
            .position(|entry| entry.starts_with(words));
        let offset = known.map_or(self.table.len(), |entry| 8 * entry);
        if known.is_none() {
            self.table.extend(words);
            self.table.resize(offset + 8, 0);
        }
        let (count, last) = (words.len(), first + words.len() - 1);
        let offset = self.scalar_offset(offset as u32);
        emit!(
            self,
            "s_load_dwordx{count} s[{first}:{last}], s[12:13], {offset} / s_waitcnt 0"
        );
    }

    /// Loads a V# of GFX7, or its counterpart, into `s[16:19]`.
    pub fn load_buffer(&mut self, buffer: BufferDescriptor) {
        self.load_words(16, &buffer.to(self.isa.generation()).0);
    }

    pub fn load_pointer(&mut self, first: usize, address: u64) {
        self.load_words(first, &[address as u32, (address >> 32) as u32]);
    }

    /// The constant by which a scalar load skips some dwords.
    pub fn scalar_offset(&self, dwords: u32) -> u32 {
        if self.isa.is_rdna() {
            4 * dwords
        } else {
            dwords
        }
    }

    /// The units of 1,024 bytes that each wave has of scratch memory.
    pub fn scratch_units(&self) -> u32 {
        if self.isa.is_rdna() { 2 } else { 1 }
    }

    fn prologue(&mut self) {
        let [width, height, depth] = self.shape.threads;
        if height * depth > 1 {
            emit!(
                self,
                "v_mad_u32_u24 v1, v2, {height}, v1 / v_mad_u32_u24 v0, v1, {width}, v0"
            );
        }
        let wakes = self.slots_per_group() > self.threads();
        if wakes {
            self.lines(
                "v_readfirstlane_b32 s44, v0 / s_or_saveexec_mask s[46:47], -1 / v_mov_b32 v0, s44",
            );
            self.rank("v0", ["-1"; 2], "v0");
        }
        emit!(
            self,
            "s_mul_i32 s44, s14, {} / v_add v1, s44, v0",
            self.slots_per_group()
        );
        if self.style == Style::Directed {
            self.lines(
                "buffer_load_dwordx4 v[8:11], v1, s[4:7], 0 idxen
                 buffer_load_dwordx4 v[12:15], v1, s[4:7], 0 idxen offset:16
                 s_lshl_b32 s44, s44, 5 / s_buffer_load_dwordx8 s[32:39], s[4:7], s44
                 s_waitcnt 0",
            );
        } else {
            // Loads cost a driver far more than arithmetic does.
            let [a, b, c, d] = [(); 4].map(|()| values::word(&mut self.rng));
            emit!(
                self,
                "buffer_load_dwordx2 v[8:9], v1, s[4:7], 0 idxen / s_waitcnt 0
                 v_xor_b32 v10, v8, v9 / v_mul_u32_u24 v11, 0x9e3779, v1 / v_mov_b32 v12, v1
                 v_mov_b32 v13, s0 / v_mov_b32 v14, {a:#x} / v_bfrev_b32 v15, v8
                 s_mov_b64 s[32:33], s[0:1] / s_mov_b64 s[34:35], s[2:3] / s_mov_b32 s36, {b:#x}
                 s_mov_b32 s37, {c:#x} / s_mov_b32 s38, s14 / s_mul_i32 s39, s14, {d:#x}"
            );
        }
        for register in 16..24 {
            emit!(self, "v_mov_b32 v{register}, v{}", register - 8);
        }
        if self.isa.is_rdna() && matches!(self.style, Style::Wild | Style::Directed) {
            self.lines("s_mov_b64 vcc, s[0:1]");
            if self.lanes() == 32 {
                self.lines("s_mov_b32 s41, s2 / s_mov_b32 s43, s3 / s_mov_b32 exec_hi, s2");
            }
        }
        if self.uses_flat_scratch {
            self.set_flat_scratch();
        }
        if self.uses_arenas {
            self.lines("s_mov_b32 m0, -1");
            self.fill_arenas();
        }
        self.lines(
            "v_mov_b32 v31, 0 / v_cmp_gt_i32 s[40:41], 0, v15 / v_cmp_lt_u32 s[42:43], v8, v10
             s_mov_b32 m0, -1 / s_cmp_lt_u32 s32, s33",
        );
        if wakes {
            self.lines("s_mov_mask exec, s[46:47]");
        }
    }

    /// Stores the floats, and a hash of the exact registers. Each is a statement, so that shrinking
    /// leaves only the one that differs.
    pub fn epilogue(&mut self) -> Vec<Statement> {
        let mut hashed = Vec::new();
        if self.style != Style::Directed {
            hashed.extend((8..16).map(|number| format!("v{number}")));
            hashed.extend((32..40).map(|number| format!("s{number}")));
        }
        let mut statements = Vec::new();
        for source in hashed {
            let mix = format!("v_alignbit_b32 v31, v31, v31, 7 / v_add v31, {source}, v31");
            statements.push(self.statement(|it| it.lines(&mix)));
        }
        for mask in ["s[40:41]", "s[42:43]"] {
            statements
                .push(self.statement(|it| emit!(it, "v_addc_u32 v31, vcc, v31, v31, {mask}")));
        }
        statements.push(self.statement(|it| it.observe(31, Comparison::Bits)));
        for (first, dwords) in mem::take(&mut self.floats) {
            let ty = if dwords == 2 { Type::F64 } else { Type::F32 };
            statements.push(self.statement(|it| it.observe(first, Comparison::Value(ty))));
        }
        statements
    }

    /// The inputs: values of these `types` at every other dword, and anything after them.
    fn inputs(&mut self, types: &[Type]) -> Vec<u32> {
        let has_every_pair = self.slots() > values::PAIRS;
        let mut words = Vec::new();
        for thread in 0..self.slots() as usize {
            for source in 0..program::INPUT_DWORDS / 2 {
                let rng = &mut self.rng;
                words.extend(match types.get(source) {
                    Some(&ty) if has_every_pair => values::operand(rng, ty, source, thread),
                    _ => [values::word(rng), values::word(rng)],
                });
            }
        }
        words
    }

    pub fn finish(mut self, about: String, body: Vec<Statement>, types: &[Type]) -> Program {
        let prologue = self.statement(Self::prologue);
        let (slots, record) = (self.slots(), program::record_bytes(&self.columns) as u32);
        let mut user_data = Vec::from([(); 4].map(|()| values::word(&mut self.rng)));
        let output = vec![0; (slots * record / 4) as usize];
        for (name, words) in [
            (program::INPUT, self.inputs(types)),
            (program::OUTPUT, output),
        ] {
            let stride = 4 * words.len() as u32 / slots;
            user_data.extend(
                BufferDescriptor::raw(self.filled(name, words), slots)
                    .with_stride(stride)
                    .to(self.isa.generation())
                    .0,
            );
        }
        let table = self.filled("table", [&self.table[..], &[0]].concat());
        user_data.extend([table as u32, (table >> 32) as u32]);

        let mut setting = Job::default();
        setting.about = match self.isa {
            Isa::Base => about,
            Isa::Neo => about + ", for Neo mode",
            Isa::Rdna32 | Isa::Rdna64 => format!("{about}, for a PS5 in waves of {}", self.lanes()),
        };
        if self.isa.is_rdna() {
            let wave32 = Guest::wave32_field(Stage::Cs);
            setting.guest = Console::Ps5;
            setting
                .registers
                .set(wave32.dword, wave32.mask() * u32::from(self.lanes() == 32));
            setting.registers.set(Register::SH_MEM_BASES.0, APERTURES);
        }
        for (name, (address, words)) in &self.regions {
            (setting.memory.insert_words(name, *address, words)).expect("regions lie far apart");
        }

        let rsrc2 = Rsrc2::default()
            .with_user_sgprs(user_data.len() as u32)
            .with_tgid_en(1)
            .with_tidig_comp_cnt(2)
            .with_scratch_en(self.regions.contains_key(program::SCRATCH))
            .with_compute_lds_size(u32::from(self.uses_lds || self.uses_arenas) * LDS_BYTES / 512);
        let state = [
            (
                Register::COMPUTE_PGM_LO,
                (program::CODE_ADDRESS >> 8) as u32,
            ),
            (Register::COMPUTE_PGM_RSRC1, self.rsrc1.0),
            (Register::COMPUTE_PGM_RSRC2, rsrc2.0),
            (
                Register::COMPUTE_TMPRING_SIZE,
                TmpringSize(6).with_wave_size(self.scratch_units()).0,
            ),
        ];
        let threads = (0..).map(|axis| Register::COMPUTE_NUM_THREAD_X.plus(axis));
        let user = (0..).map(|index| Stage::Cs.user_data(index));
        let registers = threads
            .zip(self.shape.threads)
            .chain(user.zip(user_data))
            .chain(state);
        setting
            .registers
            .extend(registers.map(|(register, value)| (register.0, value)));
        Program {
            prologue,
            body,
            columns: self.columns,
            groups: self.shape.groups,
            isa: self.isa,
            setting,
        }
    }

    pub fn filled(&mut self, name: &str, words: Vec<u32>) -> u64 {
        let mut words = words.into_iter();
        self.region(name, words.len() as u32, |_| words.next().unwrap_or(0))
    }
}

/// The top 16 bits of the flat addresses of LDS, and of those of scratch memory.
const APERTURES: u32 = 0x1000_2000;

/// LDS starts with two planes, each of which has a cell of 16 bytes for every thread.
pub(super) const LDS_PLANE: u32 = 384 * 16;
/// After the planes: a dword for each thread of a group, then a counter.
pub(super) const LDS_SPARE: u32 = 2 * LDS_PLANE;
/// Then the arena of each wave.
pub(super) const LDS_ARENAS: u32 = LDS_SPARE + 1024;
pub(super) const LDS_BYTES: u32 = LDS_ARENAS + 1024;
