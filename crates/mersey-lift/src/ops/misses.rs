//! The list of misses, and the dry run that fills it.

use mersey_interface::heap::REPORTING_WAY;
use mersey_interface::{Cause, Features, HostStage, Resource};
use mersey_ir::{Input, Op, Relation, Type, Value};

use super::Lifter;

impl Lifter<'_, '_> {
    /// Whether the pipeline has a way.
    pub(super) fn has_way(&mut self, way: u32) -> Value {
        let b = &mut self.w.b;
        let all = b.input(Input::Ways, Type::U32);
        let own = b.with(Op::BitAnd, all, way);
        b.is(own, Relation::NE, 0)
    }

    /// The mask for a store to memory that outlives the shader.
    pub(super) fn unless_dry(&mut self, lanes: Value) -> Value {
        self.memory.has_effects = true;
        if !self.memory.can_miss {
            return lanes;
        }
        let b = &mut self.w.b;
        let flag = b.input(Input::DryRun, Type::U32);
        let is_real = b.is(flag, Relation::EQ, 0);
        b.and(lanes, is_real)
    }

    /// Lists up to eight words, if the instruction runs in a lane that `misses`.
    pub(super) fn report_miss(&mut self, misses: Value, tag: Value, words: &[Value]) {
        let can_store = match self.module.stage {
            HostStage::Compute => true,
            HostStage::Fragment => self.host.has(Features::FRAGMENT_STORES),
            HostStage::Geometry if self.host.adreno.is_some() => false,
            _ => self.host.has(Features::VERTEX_STORES),
        };
        if !can_store {
            return self.approximate(
                Cause::MissingFeature,
                "the host lets this stage store nothing, so it cannot list its misses",
            );
        }
        let list = self.module.declare(Resource::Misses);
        let reports = self.has_way(REPORTING_WAY);
        let mut lanes = self.lanes();
        let b = &mut self.w.b;
        // What is the same in all lanes is listed once for the wave.
        if lanes != Value::TRUE && words.iter().chain(&[misses, tag]).all(|&it| b[it].uniform) {
            lanes = b.apply(Op::Any, [lanes]);
        }
        let misses = b.and(reports, misses);
        let mut args = [b.and(lanes, misses), tag, Value::NONE, Value::NONE];
        for (arg, words) in args[2..].iter_mut().zip(words.chunks(4)) {
            *arg = b.vector(words);
        }
        b.effect(Op::Miss(list), args);
    }
}
