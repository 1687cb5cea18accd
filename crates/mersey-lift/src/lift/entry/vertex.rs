//! How a vertex shader starts, in any of the three stages that can run one.

use mersey_gcn::{Fields, Opcode, Operand, Register, Sgpr, Stage, Vgpr};
use mersey_interface::{Constant, Features};
use mersey_ir::{Input, Op, Type, Value};

use crate::lift::Lifter;
use crate::program::user_sgprs;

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
            let rate = self.constant(Constant::Register(
                Register::VGT_INSTANCE_STEP_RATE_0.0 + u16::from(at),
            ));
            let rate = self.w.b.with(Op::UMax, rate, 1);
            let step = self.w.b.apply(Op::UDiv, [instance, rate]);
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

    /// The user data that the fetch shader adds to the vertex's index, and to the instance's.
    fn bases(&self) -> [Option<u8>; 2] {
        let mut bases = [None; 2];
        let sites = self
            .program
            .sites
            .iter()
            .skip_while(|site| !site.location.is_in_fetch_shader());
        for site in sites.take_while(|site| site.location.is_in_fetch_shader()) {
            if let (Opcode::VAddI32, Fields::VectorAlu(alu)) =
                (site.instruction.opcode, &site.instruction.fields)
                && let [
                    Operand::Sgpr(base),
                    Operand::Vgpr(index @ (VERTEX | INSTANCE)),
                    _,
                ] = alu.src
                && base.0 < user_sgprs(self.program.rsrc2)
                && !bases.contains(&Some(base.0))
            {
                bases[usize::from(index == INSTANCE)].get_or_insert(base.0);
            }
        }
        bases
    }

    /// An index without its base, which Vulkan has added and the fetch shader will add again. The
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
                    self.constant(Constant::Register(Register::VGT_INDX_OFFSET.0)),
                ];
                self.w.b.apply(Op::Sub, terms)
            }
        };
        self.w.set_scalar(sgpr, base);
        self.w.b.apply(Op::Sub, [sum, base])
    }
}
