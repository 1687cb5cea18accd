//! The programs that carry a stage where no stage of the host fits it.

use mersey_gcn::{Export, ExportTarget, Fields, Instruction, Opcode, Role, Vgpr};

use super::walk::end;
use super::{Epilogue, GuestBlock, GuestInst, LaunchStep, Location, Program, Route, Test};

impl Program {
    /// Whether a primitive shader may turn out only to pass its vertices through.
    pub fn may_pass_vertices(&self) -> bool {
        self.is_primitive_shader() && self.role != Role::Geometry && !self.sees_group
    }

    /// The same program, run in groups.
    pub fn by_route(&self, route: Route) -> Self {
        Self {
            route,
            ..self.clone()
        }
    }

    /// The positions and the parameters that it may export, in order, each with its components.
    pub(crate) fn vertex_exports(&self) -> Vec<(ExportTarget, u8)> {
        let mut all = std::collections::BTreeMap::new();
        for inst in &self.insts {
            if let Fields::Export(
                it @ Export {
                    target: ExportTarget::Position(_) | ExportTarget::Parameter(_),
                    ..
                },
            ) = inst.fields
            {
                *all.entry(it.target).or_default() |= it.enable;
            }
        }
        all.into_iter().collect()
    }

    /// A program of this `role` that stands for it in the draw. As a vertex shader it has one export for each of the program's
    /// targets, which it starts with in `v0` and on.
    pub fn replay(&self, role: Role) -> Self {
        let mut replay = Self::empty(
            (self.guest, self.stage, role),
            self.rsrc2.with_scratch_en(false),
            self.plan.first,
            None,
        );
        let export = |((target, enable), at): (_, u8)| {
            let src = [0, 1, 2, 3].map(|component| Vgpr(4 * at + component));
            let export = Export {
                target,
                enable,
                src,
                compressed: false,
                done: false,
                valid_mask: false,
            };
            GuestInst::new(
                Instruction::new(self.guest.isa, Opcode::Exp, Fields::Export(export)),
                Location::ENTRY.plus(8 * i32::from(at)),
            )
        };
        if role == Role::Vertex {
            replay
                .insts
                .extend(self.vertex_exports().into_iter().zip(0..).map(export));
        }
        // Every value has an instruction as its origin, so there must be one.
        let last = Location::ENTRY.plus(8 * replay.insts.len() as i32);
        let exports = replay.insts.len();
        replay.insts.push(GuestInst::new(end(self.guest.isa), last));
        replay.blocks.push(GuestBlock {
            insts: 0..exports as u32,
            ..GuestBlock::default()
        });
        (replay.route, replay.vgprs) = (Route::Replay, 4 * exports);
        replay
    }

    /// Makes every way end in a block that emits what was exported.
    pub(crate) fn add_emission(&mut self) {
        let last = self.blocks.len() as u32;
        self.blocks
            .iter_mut()
            .filter(|it| it.successors.is_empty())
            .for_each(|it| it.successors.push(last));
        self.blocks.push(GuestBlock {
            epilogue: Some(Epilogue::Launch(LaunchStep::Emit)),
            ..GuestBlock::default()
        });
    }

    /// Puts the blocks of a group's launch in front, and behind all one to which an empty group goes.
    pub(crate) fn add_launch(&mut self, restarts: bool) {
        let first = if restarts { 4 } else { 1 };
        let step = |step, successors| GuestBlock {
            epilogue: Some(Epilogue::Launch(step)),
            ..GuestBlock::branch(Test::OfEpilogue, successors)
        };
        let looped = |kind, own| GuestBlock {
            heads: Some((own, 0)),
            ..step(kind, [own, own + 1])
        };
        let mut blocks = match restarts {
            true => vec![
                GuestBlock::jump(1),
                looped(LaunchStep::FindStrip, 1),
                looped(LaunchStep::FindPrimitives, 2),
            ],
            false => Vec::new(),
        };
        blocks.push(step(
            LaunchStep::Fill,
            [first, first + self.blocks.len() as u32],
        ));
        for mut block in self.blocks.drain(..) {
            block.successors.iter_mut().for_each(|to| *to += first);
            block.heads = block.heads.map(|(last, set)| (last + first, set));
            blocks.push(block);
        }
        blocks.push(GuestBlock::default());
        self.blocks = blocks;
    }
}
