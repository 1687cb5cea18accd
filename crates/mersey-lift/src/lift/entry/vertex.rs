//! How a vertex shader starts, in any of the three stages that can run one.

use mersey_gcn::{Fields, Opcode, Operand, Register, ScalarAlu, Sgpr, Stage, Vgpr};
use mersey_interface::{Constant, Features};
use mersey_ir::{Input, Op, Type, Value};

use crate::lift::Lifter;
use crate::program::{Site, user_sgprs, vector_writes};

/// The VGPRs that start with the index of the vertex and of the instance.
const VERTEX: Vgpr = Vgpr(0);
const INSTANCE: Vgpr = Vgpr(3);

impl Lifter<'_, '_> {
    /// `VGPR_COMP_CNT` need not be asked: a register beyond it may start with anything.
    pub(super) fn start_vertex(&mut self) {
        self.start_graphics(Input::Launched);
        [self.reflection.base_vertex, self.reflection.base_instance] = self.bases();
        let vertex = self.index(Input::VertexIndex, self.reflection.base_vertex);
        let instance = self.index(Input::InstanceIndex, self.reflection.base_instance);
        self.preload(VERTEX, vertex);
        self.preload(INSTANCE, instance);
        let is_local = self.program.stage == Stage::Ls;
        for at in 0..2 - u8::from(is_local) {
            let rate = Register::VGT_INSTANCE_STEP_RATE_0.plus(at.into()).0;
            let [factor, shift] =
                [Constant::DivisorFactor, Constant::DivisorShift].map(|it| self.w.b.word(it(rate)));
            let b = &mut self.w.b;
            let high = b.apply(Op::UMulHigh, [instance, factor]);
            let sum = b.apply(Op::Add, [high, instance]);
            let step = b.apply(Op::Shr, [sum, shift]);
            self.preload(Vgpr(1 + u8::from(is_local) + at), step);
        }
        if is_local {
            // A survey tries two vertices, to learn how far apart they lie.
            let number = if self.is_survey() {
                self.input(Input::Invocation)
            } else {
                Value::ZERO
            };
            self.preload(Vgpr(1), number);
        } else if self.state.bits(Register::VGT_PRIMITIVEID_EN, 1) != 0 {
            let primitive = self.input(Input::Primitive);
            self.preload(Vgpr(2), primitive);
        }
    }

    /// The user data that is added to the vertex's index, and to the instance's: by the fetch
    /// shader, or without one, as the shader starts.
    fn bases(&self) -> [Option<u8>; 2] {
        const PROLOGUE: usize = 32;
        let sites = &self.program.sites[..];
        let sites = match sites
            .iter()
            .position(|site| site.location.is_in_fetch_shader())
        {
            Some(first) => sites[first..]
                .split(|site| !site.location.is_in_fetch_shader())
                .next()
                .unwrap_or_default(),
            None => &sites[..PROLOGUE.min(self.program.nodes[0].sites.len())],
        };
        let count = user_sgprs(self.program.rsrc2);
        // The user data that each of the first SGPRs holds, and the indices that are as they
        // started.
        let mut holds: [Option<u8>; 16] =
            std::array::from_fn(|at| Some(at as u8).filter(|&at| at < count));
        let (mut bases, mut fresh) = ([None; 2], [Some(VERTEX), Some(INSTANCE)]);
        for Site { instruction, .. } in sites {
            let held = |sgpr: Sgpr| holds.get(sgpr.index()).copied().flatten();
            let mut copy = None;
            match (instruction.opcode, &instruction.fields) {
                (Opcode::VAddI32, Fields::VectorAlu(alu)) => {
                    if let [Operand::Sgpr(base), Operand::Vgpr(index), _] = alu.src
                        && let Some(at) = fresh.iter().position(|&it| it == Some(index))
                        && held(base).is_some()
                        && !bases.contains(&held(base))
                    {
                        bases[at] = bases[at].or(held(base));
                    }
                }
                (
                    Opcode::SMovB32,
                    Fields::ScalarAlu(ScalarAlu {
                        src: [Operand::Sgpr(from), _],
                        ..
                    }),
                ) => copy = held(*from),
                _ => {}
            }
            for sgpr in instruction
                .scalar_writes()
                .iter()
                .take_while(|it| it.index() < 16)
            {
                holds[sgpr.index()] = copy;
            }
            let written = vector_writes(instruction);
            fresh = fresh.map(|index| index.filter(|it| !written.contains(&it.index())));
        }
        bases
    }

    /// An index without its base, which Vulkan has added and the guest will add again. The
    /// host's own base stands for the user data, since an indirect draw has it only on the GPU.
    fn index(&mut self, index: Input, base: Option<u8>) -> Value {
        let sum = self.input(index);
        let Some(sgpr) = base.map(Sgpr) else {
            return sum;
        };
        let base = match index {
            _ if !self.host.has(Features::DRAW_PARAMETERS) => {
                self.w.operand(Operand::Sgpr(sgpr), Type::U32)
            }
            Input::InstanceIndex => self.input(Input::BaseInstance),
            _ => {
                let terms = [
                    self.input(Input::BaseVertex),
                    self.w
                        .b
                        .word(Constant::Register(Register::VGT_INDX_OFFSET.0)),
                ];
                self.w.b.apply(Op::Sub, terms)
            }
        };
        self.w.set_scalar(sgpr, base);
        self.w.b.apply(Op::Sub, [sum, base])
    }
}
