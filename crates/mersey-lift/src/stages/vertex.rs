//! How a vertex shader starts, in any of the three stages that can run one.

use mersey_gcn::{Fields, Opcode, Operand, Register, ScalarAlu, Sgpr, Stage, SystemVgpr, fields};
use mersey_interface::{Constant, Features};
use mersey_ir::{Input, Op, Type, Value};

use super::Interface;
use crate::cfg::{GuestInst, vector_writes};
use crate::registers::{self, Recipe};

impl Interface<'_, '_, '_> {
    /// `VGPR_COMP_CNT` need not be asked: a register beyond it may start with anything.
    pub(super) fn start_vertex(&mut self) {
        self.start_graphics(Input::Launched);
        if self.program.is_primitive_shader() {
            self.start_passing();
        }
        let bases = self.bases();
        self.module.draw.bases = bases;
        let vertex = self.index(Input::VertexIndex, bases[0]);
        let instance = self.index(Input::InstanceIndex, bases[1]);
        self.preload(SystemVgpr::VertexIndex, vertex);
        self.preload(SystemVgpr::InstanceIndex, instance);
        self.start_steps(instance);
        if self.program.stage == Stage::Ls {
            let number = self.input(Input::RingVertex);
            self.preload(SystemVgpr::RingVertex(0), number);
        } else if !self.program.is_primitive_shader()
            && self.state.bits(fields::PRIMITIVEID_EN) != 0
        {
            let primitive = self.input(Input::Primitive);
            self.preload(SystemVgpr::Primitive, primitive);
        }
    }

    /// The instance's index over each of the step rates.
    pub(super) fn start_steps(&mut self, instance: Value) {
        for at in 0..2 - u8::from(self.program.stage == Stage::Ls) {
            let rate = Register::VGT_INSTANCE_STEP_RATE_0.plus(at.into()).0;
            let vgpr = self.program.system_vgpr(SystemVgpr::Step(at));
            self.w.set_later(
                registers::Register::vgpr(vgpr),
                Recipe::Step(instance, rate),
            );
        }
    }

    /// The user data that is added to the vertex's index, and to the instance's: by the fetch
    /// shader, or without one, as the shader starts.
    pub(super) fn bases(&self) -> [Option<u8>; 2] {
        const PROLOGUE: usize = 32;
        const TRACKED: usize = 40;
        let insts = &self.program.insts[..];
        let insts = match insts
            .iter()
            .position(|inst| inst.location.is_in_fetch_shader())
            .filter(|_| !self.program.guest.is_merged(self.program.stage))
        {
            Some(first) => insts[first..]
                .split(|inst| !inst.location.is_in_fetch_shader())
                .next()
                .unwrap_or_default(),
            // A primitive shader first deals with its group.
            None if self.program.is_primitive_shader() => &insts[..(2 * PROLOGUE).min(insts.len())],
            None => &insts[..PROLOGUE.min(self.program.blocks[0].insts.len())],
        };
        let (first, count) = (
            self.program.guest.first_user_sgpr(self.program.stage).0,
            self.program.user_sgprs(),
        );
        // The user data that each of the first SGPRs holds, and the indices that are as they
        // started.
        let mut holds: [Option<u8>; TRACKED] =
            std::array::from_fn(|at| (at as u8).checked_sub(first).filter(|&at| at < count));
        let mut bases = [None; 2];
        let mut fresh = [SystemVgpr::VertexIndex, SystemVgpr::InstanceIndex]
            .map(|it| Some(self.program.system_vgpr(it)));
        for GuestInst { instruction, .. } in insts {
            if fresh == [None; 2] {
                break;
            }
            let held = |sgpr: Sgpr| holds.get(sgpr.index()).copied().flatten();
            let mut copy = None;
            match (instruction.opcode, &instruction.fields) {
                (
                    Opcode::VAddI32 | Opcode::VAddNcU32 | Opcode::VAddCoU32,
                    Fields::VectorAlu(alu),
                ) => {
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
                .take_while(|it| it.index() < TRACKED)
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
        let Some(sgpr) = base.map(|it| {
            self.program
                .guest
                .first_user_sgpr(self.program.stage)
                .plus(it)
        }) else {
            return sum;
        };
        let base = match index {
            _ if !self.host.has(Features::DRAW_PARAMETERS) => {
                self.w.operand(Operand::Sgpr(sgpr), Type::U32)
            }
            Input::InstanceIndex => self.input(Input::BaseInstance),
            _ => {
                let offset = Constant::Register(self.program.guest.index_offset().0);
                let terms = [self.input(Input::BaseVertex), self.w.b.word(offset)];
                self.w.b.apply(Op::Sub, terms)
            }
        };
        self.w.set_scalar(sgpr, base);
        self.w.b.apply(Op::Sub, [sum, base])
    }
}
