//! The float bits of the `MODE` register, followed through the program.
//!
//! Nearly always each bit is known at each instruction. One that differs between the ways into a
//! block, or that is computed, is read from a register as the shader runs. A loop is first taken to
//! leave the mode as it found it, as the window around a division does. If it does not, the program
//! is lifted again.

use mersey_gcn::{Rsrc1, Stage};
use mersey_interface::{Denormals, Features, Host, Options};
use mersey_ir::{Block, EntityRef, Op, Relation, Type, Value};
use mersey_resolve::State;

use super::{Direction, Divisions, Need, width};
use crate::ops::alu::Alu;
use crate::registers::Register;

/// The bits of `MODE` that govern floats.
pub(crate) const MODE_BITS: u32 = 0x3ff;

/// The bits that govern singles, but for the two that only the modifiers and the extremes read.
const SINGLE_BITS: u32 = 0x33;

/// A bit of `MODE`.
#[derive(Clone, Copy)]
pub(crate) enum Flag {
    KeepsSingleSources = 4,
    KeepsSingleResults,
    KeepsDoubleSources,
    KeepsDoubleResults,
    Dx10Clamp,
    Ieee,
}

impl Flag {
    pub fn keeps_sources(ty: Type) -> Self {
        [Self::KeepsSingleSources, Self::KeepsDoubleSources][width(ty)]
    }

    pub fn keeps_results(ty: Type) -> Self {
        [Self::KeepsSingleResults, Self::KeepsDoubleResults][width(ty)]
    }
}

/// What an earlier lifting of the same program has shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatPlan {
    /// The bits of the mode that a loop changes.
    pub changed_in_loops: u32,
    /// For singles and for doubles, whether live code computes with denormals.
    pub keeps_denormals: [bool; 2],
    /// A phi may be a constant denormal, which a driver need not flush if it folds the phi.
    pub has_denormal_phi: bool,
}

/// What is known of the mode at one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Mode {
    bits: u32,
    /// These are not known, and are 0 in `bits`.
    varying: u32,
}

impl Mode {
    fn varying_in(self, more: u32) -> Self {
        Self {
            bits: self.bits & !more,
            varying: self.varying | more,
        }
    }

    fn join(self, other: Self) -> Self {
        self.varying_in(other.varying | self.bits ^ other.bits)
    }
}

/// The guest's mode and the host's.
pub(crate) struct Floats {
    mode: Mode,
    /// The mode as each block is entered and left, in a program that sets it.
    blocks: Vec<[Mode; 2]>,
    /// What the host does with denormal singles and doubles. `None` if that is left to it.
    pub host: [Option<Denormals>; 2],
    /// Singles round to nearest and are flushed, and the host does that by itself.
    pub is_native: bool,
    /// The singles being computed stand for halves, which round as doubles do.
    pub are_halves: bool,
    pub is_relaxed: bool,
    pub features: Features,
    pub plan: FloatPlan,
    /// The bits of the mode that loops have been seen to change.
    pub changed_in_loops: u32,
    /// What instructions need and the host does not give, by their origins.
    pub needs: Vec<(u32, Need)>,
    pub has_corrections: bool,
    pub divisions: Divisions,
}

impl Floats {
    pub fn new(
        state: &mut State<'_>,
        stage: Stage,
        plan: FloatPlan,
        host: &Host,
        options: &Options,
    ) -> Self {
        let it = Rsrc1::FIELDS;
        let modes = it
            .rounding_f32
            .and(it.rounding_f64)
            .and(it.denormals_f32)
            .and(it.denormals_f64);
        let asked = modes.and(it.dx10_clamp).and(it.ieee_mode);
        let rsrc1 = Rsrc1(state.bits(stage.rsrc1().field(asked)));
        let bits = (rsrc1.0 & modes.mask()) >> it.rounding_f32.low
            | u32::from(rsrc1.dx10_clamp()) << 8
            | u32::from(rsrc1.ieee_mode()) << 9;
        Self {
            mode: Mode { bits, varying: 0 },
            blocks: Vec::new(),
            host: [None; 2],
            is_native: false,
            are_halves: false,
            is_relaxed: options.relaxed_floats,
            features: host.features,
            plan,
            changed_in_loops: plan.changed_in_loops,
            needs: Vec::new(),
            has_corrections: false,
            divisions: Divisions::default(),
        }
    }
}

impl Alu<'_> {
    fn adopt_mode(&mut self, mode: Mode) {
        self.floats.mode = mode;
        self.floats.is_native = (mode.bits | mode.varying) & SINGLE_BITS == 0
            && matches!(self.floats.host[0], None | Some(Denormals::Flushed));
    }

    pub(crate) fn start_mode(&mut self, host: [Option<Denormals>; 2]) {
        self.floats.host = host;
        self.adopt_mode(self.floats.mode);
    }

    /// Gives `MODE` its first value, in a program that sets it.
    pub(crate) fn load_mode(&mut self) {
        let bits = self.w.b.uint(self.floats.mode.bits);
        self.w.write(Register::MODE, bits);
    }

    /// Starts a block of a program that sets the mode.
    pub(crate) fn enter_mode(&mut self, block: Block) {
        let preds = &self.w.b[block].preds;
        let arriving = preds
            .iter()
            .filter_map(|pred| Some(self.floats.blocks.get(pred.index())?[1]));
        let mut mode = arriving.reduce(Mode::join).unwrap_or(self.floats.mode);
        if preds.iter().any(|&pred| pred >= block) {
            mode = mode.varying_in(self.floats.plan.changed_in_loops);
        }
        self.floats.blocks.push([mode; 2]);
        self.adopt_mode(mode);
    }

    /// Ends it.
    pub(crate) fn leave_mode(&mut self, block: Block) {
        let Floats {
            mode,
            blocks,
            changed_in_loops,
            ..
        } = &mut self.floats;
        blocks[block.index()][1] = *mode;
        for edge in self.w.b[block].exit.edges() {
            if let Some([entered, _]) = blocks.get(edge.to.index()) {
                *changed_in_loops |= entered.join(*mode).varying & !entered.varying;
            }
        }
    }

    /// The bits of the mode under `mask`, in their places.
    pub(crate) fn mode_bits(&mut self, mask: u32) -> Value {
        let Mode { bits, varying } = self.floats.mode;
        if varying & mask == 0 {
            return self.w.b.uint(bits & mask);
        }
        let all = self.w.read(Register::MODE, Type::U32);
        self.w.b.with(Op::BitAnd, all, mask)
    }

    /// Gives the bits of the mode under `mask` those of `value`.
    pub(crate) fn set_mode_bits(&mut self, mask: u32, value: Value) {
        let (others, b) = (self.mode_bits(MODE_BITS & !mask), &mut self.w.b);
        let new = b.with(Op::BitAnd, value, mask);
        let (known, all) = (b.as_constant(new), b.apply(Op::BitOr, [others, new]));
        self.w.write(Register::MODE, all);
        let old = self.floats.mode;
        self.adopt_mode(match known {
            Some(bits) => Mode {
                bits: old.bits & !mask | bits,
                varying: old.varying & !mask,
            },
            None => old.varying_in(mask),
        });
    }

    #[inline]
    pub(crate) fn flag(&mut self, flag: Flag) -> Value {
        let (Mode { bits, varying }, mask) = (self.floats.mode, 1 << flag as u32);
        if varying & mask == 0 {
            return Value::from(bits & mask != 0);
        }
        let bit = self.mode_bits(mask);
        self.w.b.is(bit, Relation::NE, 0)
    }

    /// How results of a type are rounded, unless that is known to be to nearest.
    #[inline]
    pub(crate) fn direction(&mut self, ty: Type) -> Option<Direction> {
        let offset = if ty == Type::F64 || self.floats.are_halves {
            2
        } else {
            0
        };
        let Mode { bits, varying } = self.floats.mode;
        ((bits | varying) >> offset & 3 != 0).then(|| {
            let field = self.mode_bits(3 << offset);
            Direction(self.w.b.with(Op::Shr, field, offset))
        })
    }
}
