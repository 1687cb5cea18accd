//! The samples that an a6xx starts before a fragment shader does: those of a flat texture, straight
//! at two varyings.

use mersey_interface::adreno::{self, Prefetch, Varying};
use mersey_interface::{HostStage, ImageView, Interpolation};
use mersey_ir::{Block, Input, Lod, Op, TexelOffset, Type, Value};

use super::{Selector, split};
use crate::code::Home;

const MAX_PREFETCHES: usize = 4;
/// The slots of textures that a prefetch can name.
const TEXTURES: u32 = 16;

impl Selector<'_> {
    /// Gives those samples their values. It comes before all else, so that it can choose the
    /// locations of their varyings. A sample in a branch is left there, since it may not be wanted.
    pub(super) fn prefetch(&mut self) {
        let is_fragment = self.source.module.stage == HostStage::Fragment;
        if !is_fragment || !self.is_a6xx() || self.program.has_side_effects {
            return;
        }
        let mut count = 0;
        for &value in self.source.schedule.body(Block::ENTRY) {
            let Some(prefetch) = self.as_prefetch(value) else {
                continue;
            };
            // The hardware takes the weights from `r0.x`.
            self.preloaded(
                adreno::Input::Barycentric(Interpolation::PerspectiveCenter),
                Home::Fixed(0),
            );
            self.s.values[value] =
                split(self.preloaded(adreno::Input::Prefetch(prefetch), Home::Low));
            self.program.needs_helpers = true;
            count += 1;
            if count == MAX_PREFETCHES {
                break;
            }
        }
    }

    fn as_prefetch(&mut self, value: Value) -> Option<Prefetch> {
        let (function, inst) = (self.function, &self.function[value]);
        let (
            Op::Sample(sampling, Lod::Implicit),
            [position, Value::NONE, Value::NONE, Value::NONE],
        ) = (inst.op, inst.args)
        else {
            return None;
        };
        let varying = |value: Value| match function[value].op {
            Op::Input(Input::Varying(parameter, component, Interpolation::PerspectiveCenter)) => {
                Some(Varying::Smooth(parameter, component))
            }
            _ => None,
        };
        let [x, y] = function.made_by(position, Op::Vector)?;
        let (varyings, texture) = ([varying(x)?, varying(y)?], self.slot(sampling.image));
        if function[position].ty != Type::F32x2
            || inst.ty != Type::F32x4
            || self.view(sampling.image).0 != ImageView::D2
            || sampling.offset != TexelOffset::NONE
            || texture >= TEXTURES
        {
            return None;
        }
        let [x, y] = varyings.map(|it| self.location(it));
        if y != x + 1 {
            return None;
        }
        self.note_pair(sampling);
        let mut prefetch = Prefetch::default();
        (prefetch.location, prefetch.texture) = (x as u8, texture as u8);
        prefetch.sampler = self.slot(sampling.sampler) as u8;
        prefetch.components = self.s.uses[value].components.max(1).ilog2() as u8 + 1;
        Some(prefetch)
    }
}
