//! A program: its instructions and blocks, and what each analysis has found out about them.

use std::collections::BTreeMap;
use std::ops::{Deref, Range};

use mersey_gcn::{
    BranchCondition, Guest, Instruction, Ring, Role, Rsrc2, Sgpr, Stage, SystemSgpr, SystemVgpr,
    Vgpr,
};
use mersey_interface::{Cause, Diagnostic, HostStage, Layout, Memory, Options, Registers, Slot};
use mersey_resolve::{Plan, Trace};
use smallvec::SmallVec;

use super::choice::Choices;
use super::sets::RegisterSets;
use super::source::{Base, Location};

/// The most instructions in a program, once its calls are inlined.
pub const MAX_INSTRUCTIONS: usize = 1 << 18;

/// The options that shape the analysis.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each field is the option of its name")]
pub struct Mode {
    pub guest: &'static Guest,
    pub constants_on_gpu: bool,

    pub layout: Layout,
}

impl From<&Options> for Mode {
    fn from(options: &Options) -> Self {
        Self {
            guest: Guest::of(options),
            constants_on_gpu: options.constants_on_gpu,

            layout: options.layout,
        }
    }
}

/// An instruction, with what the analysis found out about it.
#[derive(Clone, Copy, Debug)]
pub struct GuestInst {
    /// The instruction.
    pub instruction: Instruction,
    /// Where it is.
    pub location: Location,
    /// Its V# or T#, if the CPU can find that before the draw.
    pub descriptor: Option<Slot>,
    /// The same for its S#, or for the words that it loads through a pointer or from a small
    /// buffer. In a program with rings, for those of any buffer: they may be strides.
    pub words: Option<Slot>,
    /// For `s_movreld`, the most that `M0` can be.
    pub(crate) last_index: u8,
    /// It may run after a store of the shader, or after a cache is invalidated.
    pub(crate) is_late: bool,
    /// For a buffer instruction, the ring that it goes to.
    pub(crate) ring: Option<Ring>,
}

impl Deref for GuestInst {
    type Target = Instruction;

    fn deref(&self) -> &Instruction {
        &self.instruction
    }
}

/// What a block branches on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Guest(BranchCondition),
    /// The selector is below this.
    SelectorBelow(u32),
    /// The fork, join or end of a subvector loop goes elsewhere than to the next instruction.
    Leaps,
    /// A join has taken up the side that starts here.
    ResumesAt(Location),
    /// The wave's next segment is below this.
    SegmentBelow(u32),
    /// Once all waves have met, one of them has more to run.
    Rendezvous,
    /// The epilogue sets the condition.
    OfEpilogue,
}

/// What a block does after its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Epilogue {
    /// Sets the selector, which picks the entry of a loop that has several.
    SetSelector(u32),
    /// Sets the segment to run after the next rendezvous.
    SetSegment(u32),
    /// A part of the image instruction at this instruction, whose descriptor is looked up.
    LookUp(u32, Part),
    /// A part of what the hardware does to launch a group.
    Launch(LaunchStep),
}

/// What one block does before or after a program that runs in groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LaunchStep {
    /// A loop that goes back to the start of the strip.
    FindStrip,
    /// A loop from there, that finds the group's primitives between the restarts.
    FindPrimitives,
    /// Fills the registers, and leaves if the group is empty.
    Fill,
    /// Emits what a geometry shader's group has exported.
    Emit,
}

/// How the host runs a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// In the stage of its role.
    Stage,
    /// With a workgroup for each of the groups that its draw is cut into: as a compute shader before the draw,
    /// or as a mesh shader.
    Compute,
    #[allow(missing_docs, reason = "see the one before")]
    Mesh,
    /// A primitive shader behind the tessellator, with each group in one invocation of a geometry shader.
    Serial,
    /// It stands in the draw for a program that has run as a compute shader, and passes on what that left.
    Replay,
}

/// What one block does for such an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// The host does the work, in the way with this number.
    Host(u8),
    /// The shader does it. A sample then goes on with the next two.
    General,
    Taps,
    Filtered,
    Miss,
    /// Writes the result of the way that was taken.
    Join,
}

/// A late scalar load whose words the CPU has read before the draw.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LateLoad {
    pub words: Slot,
    /// A V# for the memory that they came from.
    pub source: Slot,
}

/// A place where an `s_endpgm` stands for what cannot be translated.
#[derive(Clone, Debug)]
pub struct Fault {
    pub(crate) inst: u32,
    pub(crate) diagnostic: Diagnostic,
    /// What would stop a wave next, for an error to list too.
    pub(crate) behind: Vec<Diagnostic>,
    /// A resolved word that is 0 if the draw cannot get there.
    pub guard: Option<Slot>,
}

/// What a search has found out about the computed jumps of a program. Nearly all need none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Jumps {
    /// The targets of each jump that has several, by its instruction. The jump sets the selector to
    /// the index of the one that it names, or else to that of the last.
    pub switches: BTreeMap<u32, Vec<Option<Location>>>,
    /// The places that a load of a target may read, each with its words once those are in the plan.
    pub tables: BTreeMap<u32, Vec<(Location, Slot)>>,
    pub bases: Vec<Base>,
    /// The two resolved words of each base.
    pub pointers: Vec<[Slot; 2]>,
    /// A target follows from a word that is not in the program's own memory.
    pub are_pinned: bool,
}

/// Where the waves of a dispatch let the next go on. Bit n of a mask is for counter n.
#[derive(Clone, Debug, Default)]
pub(crate) struct Turns {
    /// The offsets of the counters.
    pub counters: Vec<u8>,
    /// Before each of these instructions, the wave is done with some counters.
    pub before: BTreeMap<u32, u32>,
    /// After each of these, it is done with the instruction's own.
    pub last_uses: Vec<u32>,
    /// One wave may wait for its turn while an earlier one waits at a barrier.
    pub spans_barrier: bool,
}

/// A basic block of the guest.
#[derive(Clone, Debug, Default)]
pub(crate) struct GuestBlock {
    pub insts: Range<u32>,
    /// None if the wave ends. With two, the first is taken if `test` holds.
    pub successors: SmallVec<[u32; 2]>,
    pub test: Option<Test>,
    pub epilogue: Option<Epilogue>,
    /// For the header of a loop: its last block, and which of the program's register sets it writes.
    pub heads: Option<(u32, u32)>,
}

impl GuestBlock {
    pub fn jump(to: u32) -> Self {
        Self {
            successors: [to].into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn branch(test: Test, successors: [u32; 2]) -> Self {
        Self {
            successors: successors.into(),
            test: Some(test),
            ..Self::default()
        }
    }
}

/// Adds the blocks of a binary search for the target whose number is `first` plus its index, and
/// gives the root.
pub(super) fn search_tree(
    targets: &[u32],
    first: u32,
    is_below: fn(u32) -> Test,
    add: &mut dyn FnMut(GuestBlock) -> u32,
) -> u32 {
    if let [only] = targets {
        return *only;
    }
    let (below, above) = targets.split_at(targets.len() / 2);
    let middle = first + below.len() as u32;
    let sides = [
        search_tree(below, first, is_below, add),
        search_tree(above, middle, is_below, add),
    ];
    add(GuestBlock::branch(is_below(middle), sides))
}

/// A program, decoded and analysed. Its blocks are numbered as the blocks of a function must be.
#[derive(Clone, Debug)]
pub struct Program {
    pub guest: &'static Guest,
    /// The hardware stage that runs it.
    pub stage: Stage,
    /// The kind of shader that it is.
    pub role: Role,
    /// A geometry shader's copy shader. Its slots follow those of the geometry shader.
    pub copy: Option<Box<Program>>,
    /// The value of `RSRC2` that it was analysed for.
    pub rsrc2: Rsrc2,
    /// Its instructions, those of a subroutine once for each call.
    pub insts: Vec<GuestInst>,
    /// Those of them that may use a descriptor or an address, in order.
    pub(crate) accesses: Vec<u32>,
    /// What the CPU runs at each draw.
    pub plan: Plan,
    /// In order of their instructions.
    pub faults: Vec<Fault>,
    pub(crate) jumps: Option<Box<Jumps>>,
    pub(crate) choices: Choices,
    pub(crate) blocks: Vec<GuestBlock>,
    /// If it has a barrier, its blocks as they were before its loops were found.
    pub(crate) plain_blocks: Vec<GuestBlock>,
    /// It has been rebuilt around one barrier.
    pub(crate) has_rendezvous: bool,
    /// It has `ds_ordered_count`, and how its waves then take turns.
    pub(crate) has_ordered_count: bool,
    pub(crate) turns: Option<Box<Turns>>,
    /// How many entries of the stack of forks it can use.
    pub(crate) fork_levels: u8,
    /// How the host runs it.
    pub route: Route,
    /// It is a primitive shader whose vertices come from the tessellator.
    pub is_tessellated: bool,
    /// It is a primitive shader whose vertices may depend on their group.
    pub(crate) sees_group: bool,
    /// It has `s_setvskip`.
    pub(crate) skips_vectors: bool,
    /// It may give GFX10's `FLAT_SCRATCH` more than one address.
    pub(crate) moves_flat_scratch: bool,
    /// It has `s_setreg`.
    pub(crate) sets_mode: bool,
    /// How many VGPRs it can write.
    pub(crate) vgprs: usize,
    /// It may store to a buffer, an image or a raw address.
    pub(crate) writes_memory: bool,

    /// It may store to an image.
    pub(crate) writes_images: bool,
    /// It has an image instruction for which the CPU does not find just one T# and one S#.
    pub(crate) picks_images: bool,
    /// The late loads whose words the CPU reads.
    pub(crate) late_loads: Vec<LateLoad>,
    /// It has an atomic, an access with `glc`, or an instruction that invalidates a cache.
    pub(crate) synchronises: bool,
    /// The VGPRs in whose lanes it spills scalars.
    pub(crate) spills: SmallVec<[Vgpr; 8]>,
    pub(crate) loop_writes: RegisterSets,
}

impl Program {
    /// A program with no code, in the memory of `spare`.
    pub(crate) fn empty(
        (guest, stage, role): (&'static Guest, Stage, Role),
        rsrc2: Rsrc2,
        first: Slot,
        spare: Option<Self>,
    ) -> Self {
        let (insts, accesses, mut blocks, mut plain_blocks, plan, loop_writes) = match spare {
            Some(it) => (
                it.insts,
                it.accesses,
                it.blocks,
                it.plain_blocks,
                Some(it.plan),
                it.loop_writes,
            ),
            None => Default::default(),
        };
        blocks.clear();
        plain_blocks.clear();
        Self {
            guest,
            stage,
            role,
            copy: None,
            rsrc2,
            insts,
            accesses,
            plan: Plan::new(guest, first, guest.user_sgprs(stage, rsrc2), plan),
            faults: Vec::new(),
            jumps: None,
            choices: Choices::default(),
            blocks,
            plain_blocks,
            has_rendezvous: false,
            has_ordered_count: false,
            turns: None,
            fork_levels: 0,
            sees_group: false,
            route: Route::Stage,
            is_tessellated: false,
            skips_vectors: false,
            moves_flat_scratch: false,
            sets_mode: false,
            vgprs: 0,
            writes_memory: false,
            writes_images: false,
            picks_images: false,

            late_loads: Vec::new(),
            synchronises: false,
            spills: SmallVec::new(),
            loop_writes,
        }
    }

    /// The instructions that may use a descriptor or an address, each with its number.
    pub(crate) fn accesses(&self) -> impl Iterator<Item = (&GuestInst, u32)> {
        self.accesses
            .iter()
            .map(|&at| (&self.insts[at as usize], at))
    }

    /// Whether the steps should give back the memory that it took them. Otherwise they keep that for the
    /// next program.
    pub fn is_large(&self) -> bool {
        self.insts.len() > 1 << 14
    }

    /// A copy that is to serve many draws. It has no room to spare, and resolves more quickly.
    pub fn to_kept(&self) -> Self {
        let mut kept = self.clone();
        kept.plan.batch();
        kept.copy.iter_mut().for_each(|it| it.plan.batch());
        kept
    }

    /// How many words it resolves.
    pub fn words(&self) -> usize {
        self.copy.as_deref().unwrap_or(self).plan.end.0 as usize
    }

    /// Fills [that many](Self::words) words for one draw.
    #[inline]
    pub fn resolve(
        &self,
        guest: (&(impl Registers + ?Sized), &(impl Memory + ?Sized)),
        words: &mut [u32],
        trace: &mut Trace,
    ) {
        for program in std::iter::successors(Some(self), |program| program.copy.as_deref()) {
            program
                .plan
                .run((program.guest, program.stage), guest, words, trace);
        }
    }

    /// The program that an origin lies in, and its instruction there. A copy shader's come last.
    fn locate(&self, origin: u32) -> (&Self, u32) {
        match (&self.copy, origin.checked_sub(self.insts.len() as u32)) {
            (Some(copy), Some(origin)) => (copy, origin),
            _ => (self, origin),
        }
    }

    /// The instruction that a value of the translation came from.
    pub fn inst(&self, origin: u32) -> &GuestInst {
        let (program, inst) = self.locate(origin);
        &program.insts[inst as usize]
    }

    pub(crate) fn fault_at(&self, origin: u32) -> Option<&Fault> {
        let (Self { faults, .. }, inst) = self.locate(origin);
        let at = faults.binary_search_by_key(&inst, |it| it.inst);
        at.ok().map(|at| &faults[at])
    }

    /// Whether it was analysed for the constants that this draw gives it.
    pub fn is_pinned(&self) -> bool {
        self.jumps.as_ref().is_some_and(|it| it.are_pinned)
    }

    /// How many SGPRs start with user data.
    pub(crate) fn user_sgprs(&self) -> u8 {
        self.guest.user_sgprs(self.stage, self.rsrc2)
    }

    /// The SGPRs between the user data and the offset in scratch memory.
    pub(crate) fn system_sgprs(&self) -> impl Iterator<Item = (SystemSgpr, Sgpr)> + use<> {
        let all = (self.guest.system_sgprs)(self.stage, self.rsrc2);
        let merged: &[_] = match self.stage {
            Stage::Hs if self.guest.is_merged(self.stage) => {
                &[(Ring::OffChip, 2), (Ring::Factors, 4)]
            }
            _ if self.is_tessellated => &[(Ring::OffChip, 4)],
            _ => &[],
        };
        let merged = merged
            .iter()
            .map(|&(ring, at)| (SystemSgpr::Offset(ring), Sgpr(at)));
        all.into_iter()
            .zip((self.user_sgprs()..).map(Sgpr))
            .chain(merged)
    }

    pub(crate) fn system_vgpr(&self, vgpr: SystemVgpr) -> Vgpr {
        (self.guest.system_vgpr)(self.stage, self.role, vgpr)
    }

    /// The host keeps scratch private to each invocation, so this SGPR starts as 0.
    pub fn scratch_offset_sgpr(&self) -> Option<Sgpr> {
        self.guest.scratch_offset_sgpr(self.stage, self.rsrc2)
    }

    /// Says which of its instructions each diagnostic of a step is about.
    pub fn explain(&self, all: impl IntoIterator<Item = mersey_ir::Diagnostic>) -> Vec<Diagnostic> {
        let mut explained = Vec::new();
        for mut it in all {
            if let Some(seen) = it.seen_at.filter(|&at| it.origin != Some(at)) {
                let place = self.inst(seen).diagnose(it.cause, "");
                if let (Some(offset), Some(text)) = (place.offset, place.instruction) {
                    it.message += &format!(", and `{text}` at byte {offset:#x} shows that");
                }
            }
            let it = match it.origin {
                Some(origin) if let Some(fault) = self.fault_at(origin) => {
                    let mut diagnostic = fault.diagnostic.clone();
                    (diagnostic.cause, diagnostic.message) = (it.cause, it.message);
                    diagnostic
                }
                Some(origin) => self.inst(origin).diagnose(it.cause, it.message),
                None => Diagnostic::new(it.cause, it.message),
            };
            // A subroutine's instruction has an origin for each call.
            explained.extend((!explained.contains(&it)).then_some(it));
        }
        explained
    }

    /// Whether its waves are those of a workgroup of the host, and share LDS and barriers.
    #[inline]
    pub fn has_workgroup(&self) -> bool {
        self.stage == Stage::Cs || !matches!(self.route, Route::Stage | Route::Replay)
    }

    /// The stage that it is lifted and lowered for.
    #[inline]
    pub fn host_stage(&self) -> HostStage {
        match (self.route, self.role) {
            (Route::Serial, _) => HostStage::Geometry,
            (Route::Compute | Route::Mesh, _) => HostStage::Compute,
            (Route::Replay, Role::Copy) => HostStage::Vertex,
            (_, role) => role.host_stage(),
        }
    }

    /// Whether its exports go to the rasteriser.
    pub fn exports_vertices(&self) -> bool {
        let is_early = matches!(
            (self.route, self.role),
            (Route::Compute, _) | (Route::Replay, Role::Domain)
        );
        self.stage == Stage::Vs || self.is_primitive_shader() && !is_early
    }

    /// Whether it exports its primitives too.
    pub fn is_primitive_shader(&self) -> bool {
        self.stage == Stage::Gs && self.guest.is_merged(self.stage)
    }

    /// Whether it may pass data to or from another stage through memory.
    pub fn has_rings(&self) -> bool {
        match (self.stage, self.role) {
            (Stage::Cs | Stage::Ps, _) => false,
            _ if self.guest.is_merged(self.stage) => false,
            (Stage::Vs, Role::Vertex) => self.rsrc2.so_en(),
            _ => true,
        }
    }
}

impl GuestInst {
    /// One of which nothing is known yet.
    pub(crate) fn new(instruction: Instruction, location: Location) -> Self {
        let (descriptor, words, ring) = (None, None, None);
        Self {
            instruction,
            location,
            descriptor,
            words,
            last_index: u8::MAX,
            is_late: false,
            ring,
        }
    }

    /// A name for the values that it makes, such as `v_mul_f32_1c`.
    pub fn debug_name(&self) -> String {
        let routine = if self.location.is_in_fetch_shader() {
            "fetch_"
        } else {
            ""
        };
        format!(
            "{routine}{}_{:x}",
            self.opcode.mnemonic(),
            self.location.offset
        )
    }

    /// A diagnostic about this instruction.
    pub fn diagnose(&self, cause: Cause, message: impl Into<String>) -> Diagnostic {
        let mut diagnostic = self.location.diagnose(cause, message);
        diagnostic.instruction = Some(self.instruction.to_string());
        diagnostic
    }
}
