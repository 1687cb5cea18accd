//! Chooses the next statement, and hands each opcode to the code that can use it.

use std::sync::LazyLock;

use mersey_gcn::{DsOperation, Encoding, Family, Isa, Layout, Opcode};

use super::builder::{Builder, Flow};
use super::{Fit, Idiom, Style};

const MAX_DEPTH: u8 = 3;

/// Why no generated program has this opcode, if none has.
pub fn exception(opcode: Opcode) -> Option<Exception> {
    use {Exception::*, Opcode::*};
    Some(match opcode {
        SMemtime | SMemrealtime => {
            Approximate("reads the console's clock, which Vulkan lacks, as 0")
        }
        DsGwsInit | DsGwsBarrier | DsGwsSemaV | DsGwsSemaP | DsGwsSemaBr | DsGwsSemaReleaseAll => {
            Approximate("waits for other workgroups, which Vulkan need not run side by side")
        }
        Exp | VInterpP1F32 | VInterpP2F32 | VInterpMovF32 | ImageGetLod => Drawn,
        VInterpP1llF16 | VInterpP1lvF16 | VInterpP2F16 => Drawn,
        ImageBvhIntersectRay | ImageBvh64IntersectRay => Traced,
        _ => return None,
    })
}

/// Whether the programs of an instruction set have an opcode. A wave of 32 has no halves to loop over.
pub fn is_generated(isa: Isa, opcode: Opcode) -> bool {
    let loops_over_halves = matches!(
        opcode,
        Opcode::SSubvectorLoopBegin | Opcode::SSubvectorLoopEnd
    );
    isa.has(opcode) && exception(opcode).is_none() && !(loops_over_halves && isa == Isa::Rdna32)
}

/// Why no generated program has an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    /// It does nothing, and the shader is approximate.
    Approximate(&'static str),
    /// It belongs to a graphics stage, so the tests that draw have it.
    Drawn,
    /// Random data make no hierarchy of boxes, so the tests that trace rays have it.
    Traced,
}

/// Whether an opcode computes scalars from scalars, and does nothing else.
pub(super) fn is_scalar_arithmetic(opcode: Opcode) -> bool {
    use {Encoding::*, Opcode::*};
    let controls = matches!(
        opcode,
        SGetpcB64
            | SSetpcB64
            | SRfeB64
            | SSwappcB64
            | SCbranchJoin
            | SCbranchGFork
            | SCbranchIFork
            | SGetregB32
            | SSetregB32
            | SSetregImm32B32
            | SSetvskip
    ) || matches!(opcode.signature().layout, Layout::Branch | Layout::Number);
    matches!(opcode.encoding(), Sop1 | Sop2 | Sopk | Sopc)
        && !controls
        && !matches!(opcode.family(), Family::SaveExec(_) | Family::WriteExec(_))
}

/// Whether an opcode has a float or an atomic of 64 bits.
fn needs_64_bits(opcode: Opcode) -> bool {
    let name = opcode.mnemonic();
    let only_moves = name.starts_with("ds_read") || name.starts_with("ds_write");
    name.contains("f64")
        || name.ends_with("_x2")
        || name.starts_with("ds_") && name.ends_with("64") && !only_moves
}

/// The opcodes that the programs of an instruction set have, in the table's runs of one encoding.
fn by_encoding(isa: Isa) -> &'static [Vec<Opcode>] {
    static RUNS: LazyLock<[Vec<Vec<Opcode>>; 4]> = LazyLock::new(|| {
        [Isa::Base, Isa::Neo, Isa::Rdna32, Isa::Rdna64].map(|isa| {
            let opcodes = Vec::from_iter(
                Opcode::ALL
                    .iter()
                    .copied()
                    .filter(|&it| is_generated(isa, it)),
            );
            opcodes
                .chunk_by(|a, b| a.encoding() == b.encoding())
                .map(Vec::from)
                .collect()
        })
    });
    &RUNS[isa as usize]
}

/// How often an encoding is drawn. Memory instructions cost a driver the most.
fn weight(encoding: Encoding) -> u32 {
    use Encoding::*;
    match encoding {
        Vop2 => 30,
        Vop1 | Vop3 | Vop3p => 20,
        Vopc | Sop2 => 12,
        Sop1 => 10,
        Ds | Mubuf => 5,
        Sopc | Sopk | Sopp | Smrd => 3,
        _ => 1,
    }
}

impl Builder {
    pub fn anything(&mut self) {
        if self.depth < MAX_DEPTH && self.one_in(3 + 2 * u32::from(self.depth)) {
            return self.structure();
        }
        if self.style == Style::Idioms && self.depth < MAX_DEPTH && self.one_in(3) {
            let (idiom, fit) = (
                self.pick(&Idiom::ALL),
                if self.one_in(6) {
                    Fit::NearMiss
                } else {
                    Fit::Exact
                },
            );
            return self.idiom(idiom, fit);
        }
        match self.rng.u8(..46) {
            0 => self.park_scalar(),
            1 => self.scratch(),
            2 | 3 if self.keeps_scalars() => self.combine_masks(),
            4..12 if self.style == Style::Wild => self.cross_lanes(),
            40..43 => self.share(),
            43 => self.store_then_scalar_load(),
            44 | 45 if self.style != Style::Directed => self.heap_access(),
            _ => {
                let opcode = self.draw_opcode();
                self.operation(opcode);
            }
        }
    }

    fn draw_opcode(&mut self) -> Opcode {
        let runs = by_encoding(self.isa);
        loop {
            let opcodes = &runs[self.rng.usize(..runs.len())];
            let opcode = self.pick(opcodes);
            if self.rng.u32(..30) < weight(opcode.encoding()) && self.permits(opcode) {
                return opcode;
            }
        }
    }

    /// Whether the style has this opcode, and it can stand here.
    fn permits(&self, opcode: Opcode) -> bool {
        use Opcode::*;
        let wild = self.style == Style::Wild;
        let nests = self.depth < MAX_DEPTH;
        match (opcode, opcode.family()) {
            _ if !self.has_64_bits && needs_64_bits(opcode) => false,
            (VReadlaneB32 | VReadfirstlaneB32 | VWritelaneB32 | SSetvskip, _) => wild,
            (VPermlane16B32 | VPermlanex16B32, _) | (_, Family::ScalarAccess(..)) => wild,
            _ if opcode.signature().layout == Layout::AddsLane => wild,
            (SSubvectorLoopBegin | SSubvectorLoopEnd, _) => wild && nests,
            (SEndpgmSaved | SEndpgmOrderedPsDone | SCodeEnd, _) => wild && self.depth == 0,
            (SMovreldB32 | SMovreldB64 | SMovrelsd2B32, _) => self.keeps_scalars(),
            (SBarrier, _) => self.flow == Flow::Group,
            (SEndpgm | SCbranchIFork | SCbranchGFork | SCbranchJoin, _) => wild && self.depth == 0,
            (SGetpcB64 | SSetpcB64 | SSwappcB64 | SCallB64 | SRfeB64, _)
            | (_, Family::Branch(_)) => nests,
            (_, Family::SaveExec(_) | Family::WriteExec(_)) => wild && nests,
            (_, Family::VectorCompare(compare)) => nests || !compare.writes_exec,
            (_, Family::DataShare(operation)) => match operation {
                DsOperation::Swizzle | DsOperation::Append | DsOperation::Consume => wild,
                DsOperation::Push | DsOperation::Pull => wild,
                DsOperation::OrderedCount => wild && self.slots() == 64,
                _ => true,
            },
            _ => true,
        }
    }

    /// An instruction with this opcode, and whatever it needs around it.
    pub fn operation(&mut self, opcode: Opcode) {
        use Encoding::*;
        match (opcode.encoding(), opcode.family()) {
            _ if is_scalar_arithmetic(opcode) => self.scalar_operation(opcode),
            (Vop1 | Vop2 | Vop3 | Vop3p | Vopc, _) => self.vector_operation(opcode),
            (_, Family::ScalarLoad(load)) => self.scalar_load(opcode, load),
            (_, Family::ScalarAccess(base, access)) => self.scalar_access(opcode, base, access),
            (_, Family::DataShare(operation)) => self.data_share(opcode, operation),
            (_, Family::Memory(access)) => self.memory(opcode, access),
            (_, Family::Image(operation)) => self.image(opcode, operation),
            (Smrd, _) => self.scalar_memory_control(opcode),
            (Mubuf, _) => emit!(self, "{opcode}"),
            _ => self.control(opcode),
        }
    }
}
