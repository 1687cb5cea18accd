//! What the host is told to do with denormals, and what follows once it is known which floats are
//! live.

use mersey_gcn::{Opcode, Role};
use mersey_interface::{Cause, Denormals, Features, Host};
use mersey_ir::{Op, Shader, Type, Value};

use super::Lifter;
use super::alu::Alu;
use super::alu::float::{FloatPlan, Floats, Need};

impl Lifter<'_, '_> {
    /// Gives the wave its float mode, once the module says what the host does.
    pub(crate) fn start_mode(&mut self) {
        let (host, sets_mode) = (self.module.host_denormals, self.program.sets_mode);
        let mut alu = self.alu(Opcode::SNop);
        alu.start_mode(host);
        if sets_mode {
            alu.load_mode();
        }
    }

    /// Settles what the host does with the denormals of each width, given what it does `untold`.
    pub(crate) fn choose_denormals(&mut self, untold: [Denormals; 2]) {
        use Features as F;
        let (host, options) = (self.host, self.options);
        let mut alu = Alu::new(self.w, &mut self.floats, Opcode::SNop);
        if options.relaxed_floats && !options.flush_denormals {
            self.module.draw.denormals_left_to_host = alu.mode_bits(0x30) != alu.w.b.uint(0x30);
            return;
        }
        let widths = [
            (0x30, F::DENORM_FLUSH32, F::DENORM_PRESERVE32),
            (0xc0, F::DENORM_FLUSH64, F::DENORM_PRESERVE64),
        ];
        let count = 1 + usize::from(host.has(F::FLOAT64));
        for (at, (bits, flush, preserve)) in widths.into_iter().enumerate().take(count) {
            let keeps = alu.floats.plan.keeps_denormals[at] || alu.mode_bits(bits) != Value::ZERO;
            let untold = untold[at];
            let (told, done) = match () {
                _ if keeps && host.has(preserve) => (Denormals::Kept, Denormals::Kept),
                _ if keeps && untold == Denormals::Kept => (Denormals::Unknown, untold),
                _ if options.flush_denormals && untold != Denormals::Kept => {
                    (Denormals::Unknown, Denormals::Unknown)
                }
                _ if host.has(flush) && !options.flush_denormals => {
                    (Denormals::Flushed, Denormals::Flushed)
                }
                _ => (Denormals::Unknown, untold),
            };
            (self.module.denormals[at], self.module.host_denormals[at]) = (told, Some(done));
        }
    }
}

impl Floats {
    /// The plan that a lifting should have had. It notes what the host cannot do in any case.
    pub(crate) fn review(&mut self, shader: &mut Shader, host: &Host, role: Role) -> FloatPlan {
        let mut plan = FloatPlan {
            changed_in_loops: self.changed_in_loops,
            ..self.plan
        };
        plan.has_denormal_phi |= shader.module.host_denormals[0] == Some(Denormals::Flushed)
            && shader.code.has_denormal_phi(shader.schedule.all());
        if self.needs.is_empty() {
            return plan;
        }
        self.needs.sort_unstable();
        let first_with = |need| {
            shader.schedule.all().iter().copied().find(|&value| {
                let inst = &shader.code[value];
                let is_concerned = match (need, inst.op) {
                    (Need::Fusion, op) => op == Op::Fma,
                    (_, Op::Cast | Op::Select | Op::Phi(_)) => false,
                    _ => matches!(shader.code[inst.args[0]].ty, Type::F32 | Type::F64),
                };
                is_concerned && self.needs.binary_search(&(inst.origin, need)).is_ok()
            })
        };
        let users = [Need::Denormals(0), Need::Denormals(1), Need::Fusion].map(first_with);
        let modes = [
            (Features::DENORM_PRESERVE32, host.denormals32),
            (Features::DENORM_PRESERVE64, host.denormals64),
        ];
        for (at, (mode, untold)) in modes.into_iter().enumerate() {
            let can_keep = host.has(mode) || untold == Denormals::Kept;
            plan.keeps_denormals[at] |= users[at].is_some() && can_keep && role != Role::Copy;
        }
        let messages = [
            "the host cannot keep denormal floats",
            "the host cannot keep denormal doubles",
            "the host rounds the product of a fused multiply-add",
        ];
        for (user, message) in users.into_iter().zip(messages) {
            shader.approximate(user, Cause::Precision, message);
        }
        plan
    }
}
