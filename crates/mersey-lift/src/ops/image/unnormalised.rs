//! Coordinates in texels.
//!
//! Vulkan's own unnormalised samplers can neither wrap nor have levels, so the shader divides by the
//! image's size and the host multiplies again. That may move a coordinate by its last bit: 7 in a
//! row of 1,920 can come back as 6.9999995, which is texel 6. A linear filter hardly tells. Where a
//! filter picks a texel, the shader picks it first and names its centre.

use mersey_gcn::MipFilter;
use mersey_ir::{Op, Relation, Value};

use super::sample::{Detail, Request};
use super::scaled::within_texel;
use crate::ops::{Lifter, alu::float};
use mersey_resolve::SamplerQuestion;

impl Lifter<'_, '_> {
    pub(super) fn normalise(&mut self, request: &mut Request) {
        request.in_texels = Some(request.position.clone());
        for axis in 0..request.position.len() {
            let size = self.float_extent(request.target, axis, Value::ZERO);
            let mut divide = |it: &mut Value| *it = self.w.b.apply(Op::FDiv, [*it, size]);
            divide(&mut request.position[axis]);
            if let Detail::Gradient(gradients) = &mut request.detail {
                gradients.iter_mut().for_each(|it| divide(&mut it[axis]));
            }
        }
    }

    /// Moves a position that was given in texels to `floor(position - margin) + offset`. With
    /// scaling, it keeps its place within the texel.
    pub(super) fn round_position(&mut self, request: &mut Request, margin: f64, offset: f64) {
        for (axis, &texels) in request.in_texels.iter().flatten().enumerate() {
            let size = self.float_extent(request.target, axis, Value::ZERO);
            let b = &mut self.w.b;
            let texels = if margin == 0.0 {
                texels
            } else {
                float::with(b, Op::FSub, texels, margin)
            };
            let whole = b.apply(Op::Floor, [texels]);
            let moved = if self.options.scaling {
                let within = within_texel(b, texels);
                b.apply(Op::FAdd, [whole, within])
            } else {
                float::with(b, Op::FAdd, whole, offset)
            };
            request.position[axis] = b.apply(Op::FDiv, [moved, size]);
        }
    }

    /// Sees to it that a sample whose filter may pick a texel gets the right one. A rounded position
    /// has other derivatives, so it serves only where the level of detail decides nothing.
    pub(super) fn settle_nearest(&mut self, request: &mut Request) {
        if request.in_texels.is_none() || !request.suits_host() {
            return;
        }
        let (pair, are_integers) = (request.pair(), request.texels.are_integers());
        let is_explicit = matches!(request.detail, Detail::Explicit(_));
        if !are_integers
            && (!self.state.sampler_is(pair, SamplerQuestion::Picks)
                || !is_explicit && self.state.sampler_is(pair, SamplerQuestion::IsAnisotropic))
        {
            return;
        }
        let blends = !are_integers && self.state.sampler_is(pair, SamplerQuestion::Blends);
        request.by_texel = blends || self.levels_read(request) != MipFilter::None;
        if !request.by_texel {
            self.round_position(request, 0.0, 0.5);
        }
    }

    /// A coordinate in the texels of a level.
    pub(super) fn texels_along(&mut self, request: &Request, axis: usize, level: Value) -> Value {
        let size = self.float_extent(request.target, axis, level);
        let scaled = self.w.b.apply(Op::FMul, [request.position[axis], size]);
        let Some(given) = request.in_texels.as_ref().map(|it| it[axis]) else {
            return scaled;
        };
        // Where a level is a whole fraction of the first, a power of two scales exactly.
        let [first, own] = [Value::ZERO, level].map(|it| self.extent(request.target, axis, it));
        let b = &mut self.w.b;
        let ratios = [first, own].map(|it| b.apply(Op::FindUMsb, [it]));
        let halvings = b.apply(Op::Sub, ratios);
        let (whole, bias) = (b.apply(Op::Shl, [own, halvings]), b.uint(127));
        let exponent = b.apply(Op::Sub, [bias, halvings]);
        let factor = b.with(Op::Shl, exponent, 23);
        let factor = b.cast(factor, b.ty(given));
        let is_fraction = b.test(Op::UCmp(Relation::EQ), whole, first);
        let exact = b.apply(Op::FMul, [given, factor]);
        if level == Value::ZERO {
            given
        } else {
            b.select(is_fraction, exact, scaled)
        }
    }
}
