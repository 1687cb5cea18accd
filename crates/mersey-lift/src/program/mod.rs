//! The first phase: what can be known of a program without the contents of any descriptor.

pub(crate) mod choice;
mod look_ups;
mod meeting;
mod nest;
mod role;
mod scalars;
mod stores;
mod walk;
mod writes;

use std::ops::Range;

use mersey_gcn::{
    BranchCondition, Instruction, Isa, Opcode, Register, Rsrc2, Stage, StagesEn, Vgpr,
};
use mersey_interface::{Cause, Diagnostic, Layout, Memory, Options, Registers, Slot};
use smallvec::SmallVec;

use self::choice::Choices;
pub(crate) use self::look_ups::Part;
pub(crate) use self::meeting::ENDED;
pub use self::role::sgpr_bits;
pub use self::role::{Role, scratch_offset_sgpr};
pub(crate) use self::role::{System, system_sgprs};
pub(crate) use self::stores::{LateLoad, invalidates};
pub(crate) use self::writes::RegisterSets;
pub use self::writes::{vector_writes, writes_memory};
use crate::resolve::{self, Plan, ROOT_WORDS, Trace};

/// The most instructions in a program, once its calls are inlined.
pub const MAX_INSTRUCTIONS: usize = 1 << 18;

/// The options that shape the analysis.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each field is the option of its name")]
pub struct Mode {
    pub isa: Isa,
    pub constants_on_gpu: bool,

    pub layout: Layout,
}

impl From<&Options> for Mode {
    fn from(options: &Options) -> Self {
        Self {
            isa: if options.neo { Isa::Neo } else { Isa::Base },
            constants_on_gpu: options.constants_on_gpu,

            layout: options.layout,
        }
    }
}

/// A run of code that an analysis has read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The stage whose registers lead to it.
    pub stage: Stage,
    /// Where it starts.
    pub start: Location,
    /// Its length.
    pub bytes: u32,
}

impl Span {
    /// Its address in a draw.
    #[inline]
    pub fn address(&self, registers: &(impl Registers + ?Sized)) -> u64 {
        let word = |number| registers.get(self.stage.user_data(number).0);
        let base = match self.start.base {
            resolve::PROGRAM_ADDRESS => resolve::program_address(self.stage, registers),
            first => resolve::pointer(word(first), word(first + 1)),
        };
        base.wrapping_add_signed(self.start.offset.into())
    }
}

/// A place in the code, as the shader itself would compute it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The first of the two resolved words that hold the address that the offset counts from:
    /// [`resolve::PROGRAM_ADDRESS`], or the user data that point to a fetch shader.
    pub base: u8,
    /// The distance from there in bytes.
    pub offset: i32,
}

impl Location {
    /// Whether this is in a routine that the user data point to.
    pub fn is_in_fetch_shader(self) -> bool {
        self.base != resolve::PROGRAM_ADDRESS
    }

    pub(crate) fn plus(self, bytes: i32) -> Self {
        Self {
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }
}

/// An instruction, with what the analysis found out about it.
#[derive(Clone, Copy, Debug)]
pub struct Site {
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
}

/// What a node branches on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Guest(BranchCondition),
    /// The selector is below this.
    SelectorBelow(u32),
    /// The fork or the join that ends the node goes elsewhere than to the next instruction.
    Leaps,
    /// A join has taken up the side that starts here.
    ResumesAt(Location),
    /// The wave's next stretch is below this.
    StretchBelow(u32),
    /// Once all waves have met, one of them has more to run.
    Meeting,
    /// A part of a look-up sets the condition.
    OfLookUp,
}

/// What a node does after its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Chore {
    /// Sets the selector, which picks the entry of a loop that has several.
    Select(u32),
    /// Sets the stretch to run after the next meeting.
    Pause(u32),
    /// A part of the image instruction at this site, whose descriptor is looked up.
    LookUp(u32, Part),
}

/// A basic block of the guest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub sites: Range<u32>,
    /// None if the wave ends. With two, the first is taken if `test` holds.
    pub successors: SmallVec<[u32; 2]>,
    pub test: Option<Test>,
    pub chore: Option<Chore>,
    /// For the header of a loop: its last node, and which of the program's register sets it writes.
    pub heads: Option<(u32, u32)>,
}

impl Node {
    fn jump(to: u32) -> Self {
        Self {
            successors: [to].into_iter().collect(),
            ..Self::default()
        }
    }

    fn branch(test: Test, successors: [u32; 2]) -> Self {
        Self {
            successors: successors.into(),
            test: Some(test),
            ..Self::default()
        }
    }
}

/// Adds the nodes of a binary search for the target whose number is `first` plus its index, and
/// gives the root.
fn search_tree(
    targets: &[u32],
    first: u32,
    is_below: fn(u32) -> Test,
    add: &mut dyn FnMut(Node) -> u32,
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
    add(Node::branch(is_below(middle), sides))
}

/// A program, decoded and analysed. Its nodes are numbered as the blocks of a function must be.
#[derive(Clone, Debug)]
pub struct Program {
    /// The hardware stage that runs it.
    pub stage: Stage,
    /// The kind of shader that it is.
    pub role: Role,
    /// A geometry shader's copy shader. Its slots follow those of the geometry shader.
    pub copy: Option<Box<Program>>,
    /// The value of `RSRC2` that it was analysed for.
    pub rsrc2: Rsrc2,
    /// Its instructions, those of a subroutine once for each call.
    pub sites: Vec<Site>,
    /// What the CPU runs at each draw.
    pub plan: Plan,
    pub(crate) choices: Choices,
    pub(crate) nodes: Vec<Node>,
    /// If it has a barrier, its nodes as they were before its loops were found.
    plain_nodes: Vec<Node>,
    /// How many entries of the stack of forks it can use.
    pub(crate) fork_levels: u8,
    /// It has `s_setvskip`.
    pub(crate) skips_vectors: bool,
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
    /// The VGPRs in whose lanes it parks scalars.
    pub(crate) parking: SmallVec<[Vgpr; 8]>,
    pub(crate) loop_writes: RegisterSets,
}

impl Program {
    /// A program with no code, in the memory of `spare`.
    fn empty((stage, role): (Stage, Role), rsrc2: Rsrc2, first: Slot, spare: Option<Self>) -> Self {
        let (sites, mut nodes, mut plain_nodes, plan, loop_writes) = match spare {
            Some(it) => (it.sites, it.nodes, it.plain_nodes, it.plan, it.loop_writes),
            None => Default::default(),
        };
        nodes.clear();
        plain_nodes.clear();
        Self {
            stage,
            role,
            copy: None,
            rsrc2,
            sites,
            plan: Plan::emptied(plan, first),
            choices: Choices::default(),
            nodes,
            plain_nodes,
            fork_levels: 0,
            skips_vectors: false,
            sets_mode: false,
            vgprs: 0,
            writes_memory: false,
            writes_images: false,
            picks_images: false,

            late_loads: Vec::new(),
            synchronises: false,
            parking: SmallVec::new(),
            loop_writes,
        }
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
            program.plan.run(program.stage, guest, words, trace);
        }
    }

    /// The instruction that a value of the translation came from. Those of a copy shader come last.
    pub fn site(&self, origin: u32) -> &Site {
        match (&self.copy, (origin as usize).checked_sub(self.sites.len())) {
            (Some(copy), Some(origin)) => &copy.sites[origin],
            _ => &self.sites[origin as usize],
        }
    }

    /// Whether it may pass data to or from another stage through memory.
    pub(crate) fn has_rings(&self) -> bool {
        match (self.stage, self.role) {
            (Stage::Cs | Stage::Ps, _) => false,
            (Stage::Vs, Role::Vertex) => self.rsrc2.so_en(),
            _ => true,
        }
    }

    pub(crate) fn has_meeting(&self) -> bool {
        self.nodes
            .iter()
            .any(|node| node.test == Some(Test::Meeting))
    }
}

impl Site {
    /// A name for the values that it makes, such as `v_mul_f32_1c`.
    pub fn debug_name(&self) -> String {
        let routine = if self.location.is_in_fetch_shader() {
            "fetch_"
        } else {
            ""
        };
        format!(
            "{routine}{}_{:x}",
            self.instruction.opcode.mnemonic(),
            self.location.offset
        )
    }

    /// A diagnostic about this instruction.
    pub fn diagnose(&self, cause: Cause, message: impl Into<String>) -> Diagnostic {
        let mut diagnostic = diagnose_at(self.location, cause, message);
        diagnostic.instruction = Some(self.instruction.to_string());
        diagnostic
    }
}

fn diagnose_at(location: Location, cause: Cause, message: impl Into<String>) -> Diagnostic {
    let mut diagnostic = Diagnostic::new(cause, message);
    diagnostic.offset = u32::try_from(location.offset).ok();
    if location.is_in_fetch_shader() {
        diagnostic.message += " (in the fetch shader)";
    }
    diagnostic
}

/// Analyses programs, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Analyser {
    walker: walk::Walker,
    nester: nest::Nester,
    tracer: scalars::Tracer,
    /// Programs that are done with, for their memory.
    spares: Vec<Program>,
    /// If set, it is given the code that each analysis reads, even one that fails.
    pub spans: Option<Vec<Span>>,
}

impl Analyser {
    /// Analyses the program that the registers of `stage` point to, and its copy shader if it has
    /// one.
    pub fn analyse(
        &mut self,
        mode: Mode,
        stage: Stage,
        registers: &dyn Registers,
        memory: &dyn Memory,
    ) -> Result<Program, Vec<Diagnostic>> {
        let role = Role::of(
            stage,
            StagesEn(registers.get(Register::VGT_SHADER_STAGES_EN.0)),
        );
        if role == Role::Copy {
            let message = "this is a copy shader, which is compiled as a part of the gs stage";
            return Err(vec![Diagnostic::new(Cause::BadState, message)]);
        }
        let mut program = self.analyse_one(mode, (stage, role), Slot(0), registers, memory)?;
        if role == Role::Geometry {
            let copy = self.analyse_one(
                mode,
                (Stage::Vs, Role::Copy),
                program.plan.end,
                registers,
                memory,
            );
            program.copy = Some(Box::new(copy.map_err(in_copy_shader)?));
        }
        Ok(program)
    }

    /// Takes back a program, so that a later analysis need not allocate. The last to come back is
    /// the first to be used.
    pub fn recycle(&mut self, mut program: Program) {
        self.spares.extend(program.copy.take().map(|copy| *copy));
        self.spares.push(program);
    }

    #[inline]
    fn analyse_one(
        &mut self,
        mode: Mode,
        (stage, role): (Stage, Role),
        first: Slot,
        registers: &dyn Registers,
        memory: &dyn Memory,
    ) -> Result<Program, Vec<Diagnostic>> {
        let rsrc2 = Rsrc2(registers.get(stage.rsrc2().0));
        let mut roots = [0; ROOT_WORDS];
        resolve::read_roots(stage, registers, &mut roots);
        let source = walk::Source {
            isa: mode.isa,
            roots: &roots,
            user_sgprs: user_sgprs(rsrc2),
            memory,
        };
        let mut program = Program::empty((stage, role), rsrc2, first, self.spares.pop());
        let spans = self.spans.as_mut().map(|spans| (stage, spans));
        let walk = self.walker.walk(source, &mut program.sites, spans)?;
        program.fork_levels = walk.fork_levels;
        if stage == Stage::Cs
            && program
                .sites
                .iter()
                .any(|site| site.instruction.opcode == Opcode::SBarrier)
        {
            program.plain_nodes.clone_from(walk.nodes);
        }
        self.nester
            .order(walk.nodes, &mut program.nodes)
            .map_err(|limit| vec![limit])?;
        writes::survey(&mut program).map_err(|limit| vec![limit])?;
        stores::mark_late_sites(&mut program);
        self.tracer.trace(&mut program, walk.jumps, mode)?;

        Ok(program)
    }
}

/// Says of each diagnostic that it is about a copy shader.
pub(crate) fn in_copy_shader(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics
        .iter_mut()
        .for_each(|it| it.message += " (in the copy shader)");
    diagnostics
}

/// How many SGPRs start with user data.
pub(crate) fn user_sgprs(rsrc2: Rsrc2) -> u8 {
    rsrc2.user_sgprs().min(Stage::USER_DATA_DWORDS.into()) as u8
}
