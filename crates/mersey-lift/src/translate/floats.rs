//! What becomes of a lifting's floats, once it is known which of them are live.

use mersey_gcn::Family;
use mersey_interface::{Cause, Denormals, Features};
use mersey_ir::{Op, Type};

use super::Translator;
use crate::corrections::Snaps;
use crate::lift::{FloatPlan, Need, Task, Weights};
use crate::program::Role;

/// The locations that a fragment shader can read.
const LOCATIONS: u32 = 32;

impl Translator {
    /// A better plan to lift with, if there is one. Otherwise it notes what the host cannot do.
    pub(super) fn review_floats(&mut self, task: &Task<'_>) -> Option<FloatPlan> {
        let mut plan = self.report.floats;
        if self.report.needs.is_empty() {
            return (plan != task.floats).then_some(plan);
        }
        self.report.needs.sort_unstable();
        let (function, needs) = (&self.wave.b, &self.report.needs);
        let first_with = |need| {
            self.wave_schedule.all().iter().copied().find(|&value| {
                let inst = &function[value];
                let is_concerned = match (need, inst.op) {
                    (Need::Fusion, op) => op == Op::Fma,
                    (_, Op::Cast | Op::Select | Op::Phi(_)) => false,
                    _ => matches!(function[inst.args[0]].ty, Type::F32 | Type::F64),
                };
                is_concerned && needs.binary_search(&(inst.origin, need)).is_ok()
            })
        };
        let [singles, doubles, fused] =
            [Need::Denormals(0), Need::Denormals(1), Need::Fusion].map(first_with);
        let modes = [Features::DENORM_PRESERVE32, Features::DENORM_PRESERVE64];
        let untold = [task.host.denormals32, task.host.denormals64];
        for (at, user) in [singles, doubles].into_iter().enumerate() {
            let can_keep = task.host.has(modes[at]) || untold[at] == Denormals::Kept;
            plan.keeps_denormals[at] |=
                user.is_some() && can_keep && task.program.role != Role::Copy;
        }
        if plan != task.floats {
            return Some(plan);
        }
        self.approximate(
            task,
            singles,
            Cause::Precision,
            "the host cannot keep denormal floats",
        );
        self.approximate(
            task,
            doubles,
            Cause::Precision,
            "the host cannot keep denormal doubles",
        );
        self.approximate(
            task,
            fused,
            Cause::Precision,
            "the host rounds the product of a fused multiply-add",
        );
        None
    }

    pub(super) fn drop_corrections(&mut self, task: &Task<'_>) {
        self.unsnapped = Snaps::default();
        if !self.report.has_corrections {
            return;
        }
        let compares = |origin: u32| {
            matches!(
                task.program.sites[origin as usize]
                    .instruction
                    .opcode
                    .family(),
                Family::VectorCompare(_)
            )
        };
        let filters = |origin: u32| self.report.filtered.contains(&origin);
        let function = &mut self.wave.b;
        let mut snaps = self
            .corrections
            .survey(function, &self.wave_schedule, compares, filters);
        // The stage before writes each flat copy, at a spare location.
        let (taken, flat) = self.report.locations;
        if !task.links.has_previous || taken + (snaps.parameters & !flat).count_ones() > LOCATIONS {
            std::mem::swap(&mut snaps, &mut self.unsnapped);
        }
        self.corrections.drop_unseen(
            function,
            &mut self.wave_schedule,
            self.report.denormals,
            snaps.parameters,
        );
    }

    /// The weights to lift a pixel shader with next, if it can interpolate by itself what cannot
    /// have a flat copy.
    pub(super) fn weights_for_snaps(&mut self, task: &Task<'_>) -> Option<Weights> {
        let Snaps { parameters, first } = self.unsnapped;
        if first.is_some() && task.host.has(Features::BARYCENTRICS) {
            let known = match task.weights {
                Weights::Hidden => self.report.irregular | self.report.mixed,
                Weights::Known(known) => known,
            };
            return Some(Weights::Known(known | parameters));
        }
        let message = "equal corners may interpolate to a neighbour of their value: the host has no \
                       barycentrics, and no stage before can pass on a flat copy";
        self.approximate(task, first, Cause::Precision, message);
        None
    }
}
