//! Sampling that no single operation of the host can do.
//!
//! The shader finds the level of detail and reads each level by itself, which lets an offset count
//! that level's texels. If it must also convert, compare or gather, it reads single texels and
//! blends them. The host's sampler still wraps their coordinates, but for a border that it cannot give.

use mersey_gcn::{AddressMode, BorderColor, DescriptorKind, MipFilter, Reduction, Select};
use mersey_interface::{Cause, Constant, SamplerControl, Slot};
use mersey_ir::{Lod, Op, Relation, Type, Value};
use mersey_resolve::{SamplerMode, SamplerQuestion};
use smallvec::SmallVec;

use super::sample::{Comparison, Detail, Located, Request};
use super::scaled::within_texel;
use super::{Handle, Texel, Values, bits, components};
use crate::ops::alu::float;
use crate::ops::image::SAMPLER;
use crate::ops::{Lifter, format};

/// The texels of a gather: counter-clockwise from the lower left, with a bit for each axis.
pub(super) const GATHER_ORDER: [usize; 4] = [0b10, 0b11, 0b01, 0b00];

/// A level of detail that picks the first level, but with the filter for minifying.
const BARELY_MINIFIED: f64 = 0.25;

/// The two texels between which a position lies along one axis.
struct Span {
    /// The coordinates of their centres. With scaling, those of the same place within each.
    centres: [Value; 2],
    /// How much the second counts.
    weight: Value,
}

/// The position of the texel that has a bit of `corner` set for each axis on which it is second.
fn corner(spans: &[Span], corner: usize) -> Values {
    let centre = |(axis, span): (usize, &Span)| span.centres[corner >> axis & 1];
    spans.iter().enumerate().map(centre).collect()
}

impl Lifter<'_, '_> {
    /// Two texels as the sampler combines them, of which the second counts for `weight`.
    fn blend(&mut self, request: &Request, [near, far]: [Texel; 2], weight: Value) -> Texel {
        let reduces = self
            .state
            .sampler_is(request.pair(), SamplerQuestion::Reduces);
        let reduction = reduces.then(|| self.descriptor_field(request.sampler, SAMPLER.reduction));
        let b = &mut self.w.b;
        let is_near = float::is(b, weight, Relation::EQ, 0.0);
        std::array::from_fn(|at| {
            let mixed = if let Some(reduction) = reduction {
                let [least, most] = [Op::FMin, Op::FMax].map(|op| b.apply(op, [near[at], far[at]]));
                let takes_least = b.is(reduction, Relation::EQ, Reduction::Min.bits());
                b.select(takes_least, least, most)
            } else {
                let change = b.apply(Op::FSub, [far[at], near[at]]);
                let step = b.apply(Op::FMul, [change, weight]);
                b.apply(Op::FAdd, [near[at], step])
            };
            // An infinity that has no weight must not make a NaN.
            b.select(is_near, near[at], mixed)
        })
    }

    /// The request for single texels, whose sampler has no colour from the table.
    fn by_taps(&mut self, mut request: Request) -> Request {
        if self
            .state
            .sampler_mode(request.pair())
            .contains(SamplerMode::TABLE_BORDER)
        {
            request.has_own_border = true;
            if let Comparison::Host(reference) = request.comparison {
                request.comparison = Comparison::Shader(reference);
            }
        }
        request
    }

    pub(super) fn filter_in_shader(&mut self, request: Request) -> Texel {
        self.note_lost_anisotropy(&request);
        let (control, request) = match request.suits_host() {
            true => (SamplerControl::Level, &request),
            false => (SamplerControl::Texel, &self.by_taps(request)),
        };
        let lod = self.bounded_lod(request, control);
        let read = |lifter: &mut Self, level| match control {
            SamplerControl::Level => lifter.filter_level(request, level, lod),
            _ => lifter.blend_level(request, level, lod),
        };
        let levels = self.levels_read(request);
        let blends_levels = levels == MipFilter::Linear && !request.texels.are_integers();
        if !blends_levels {
            let level = self.nearest_level(request, levels, lod);
            return read(self, level);
        }
        let (last, b) = (self.last_level(request.target), &mut self.w.b);
        let (first, weight) = (b.op(Op::FToU, Type::U32, [lod]), b.apply(Op::Fract, [lod]));
        let levels = [first, b.with(Op::Add, first, 1)].map(|it| b.apply(Op::UMin, [it, last]));
        let texels = levels.map(|level| read(self, level));
        self.blend(request, texels, weight)
    }

    pub(super) fn gather_in_shader(&mut self, request: Request, component: usize) -> Texel {
        let request = &self.by_taps(request);
        let lod = self.bounded_lod(request, SamplerControl::Texel);
        let levels = self.levels_read(request);
        let level = self.nearest_level(request, levels, lod);
        let is_linear = Value::from(!request.texels.are_integers());
        let spans = self.spans(request, level, [is_linear, is_linear, Value::FALSE]);
        GATHER_ORDER.map(|at| self.tap(request, &corner(&spans, at), level)[component])
    }

    /// `image_gather4h`: the two texels that a filter would blend in the nearest row, and one on each side.
    pub(super) fn gather_row(&mut self, request: Request, component: usize) -> Texel {
        let mut request = self.by_taps(request);
        let lod = self.bounded_lod(&request, SamplerControl::Texel);
        let levels = self.levels_read(&request);
        let level = self.nearest_level(&request, levels, lod);
        let is_linear = Value::from(!request.texels.are_integers());
        [-1i32, 0, 1, 2].map(|step| {
            request.offset = Some(self.w.b.uint(step as u32 & 63));
            let spans = self.spans(&request, level, [is_linear, Value::FALSE, Value::FALSE]);
            self.tap(&request, &corner(&spans, 0), level)[component]
        })
    }

    /// An explicit level of detail has no direction.
    pub(super) fn note_lost_anisotropy(&mut self, request: &Request) {
        if !matches!(request.detail, Detail::Explicit(_))
            && (self.state).sampler_is(request.pair(), SamplerQuestion::IsAnisotropic)
        {
            let message = "the shader finds this sample's level, so it is not anisotropic";
            self.approximate(Cause::UnsupportedState, message);
        }
    }

    /// The level of detail with its biases, before its bounds. `control` names a sampler that the
    /// instruction needs anyway.
    pub(super) fn free_lod(&mut self, request: &Request, control: SamplerControl) -> Value {
        let lod = match &request.detail {
            Detail::Explicit(lod) => *lod,
            Detail::Implicit(bias) => {
                let [_, lod] = self.host_lod(request, control);
                let lod = bias.map_or(lod, |bias| self.w.b.apply(Op::FAdd, [lod, bias]));
                if control == SamplerControl::Guest {
                    return lod;
                }
                lod
            }
            Detail::Gradient(gradients) => {
                let squares = [0, 1].map(|at| self.squared_texels(request, &gradients[at]));
                let b = &mut self.w.b;
                let longest = b.apply(Op::FMax, squares);
                // Vulkan leaves the logarithm of zero undefined.
                let longest = float::with(b, Op::FMax, longest, f32::MIN_POSITIVE.into());
                let twice = b.apply(Op::Log2, [longest]);
                float::with(b, Op::FMul, twice, 0.5)
            }
        };
        let bias = self.lod_bias(request.sampler);
        self.w.b.apply(Op::FAdd, [lod, bias])
    }

    /// The square of a gradient's length in the texels of the first level.
    fn squared_texels(&mut self, request: &Request, gradient: &[Value]) -> Value {
        let mut sum = None;
        for (axis, &change) in gradient.iter().enumerate() {
            let size = self.float_extent(request.target, axis, Value::ZERO);
            let b = &mut self.w.b;
            let texels = b.apply(Op::FMul, [change, size]);
            let square = b.apply(Op::FMul, [texels, texels]);
            sum = Some(sum.map_or(square, |sum| b.apply(Op::FAdd, [sum, square])));
        }
        sum.unwrap_or_default()
    }

    /// The level of detail within the bounds of the instruction, the S# and the T#: from 0 to 16.
    fn bounded_lod(&mut self, request: &Request, control: SamplerControl) -> Value {
        let lod = self.free_lod(request, control);
        self.within_bounds(lod, request.floor, [request.target.handle, request.sampler])
    }

    pub(super) fn within_bounds(
        &mut self,
        lod: Value,
        floor: Option<Value>,
        [image, sampler]: [Handle; 2],
    ) -> Value {
        let [least, most] =
            [SAMPLER.min_lod_steps, SAMPLER.max_lod_steps].map(|it| self.lod_bound(sampler, it));
        let (of_image, b) = (self.image_floor(image), &mut self.w.b);
        let steps = (floor.into_iter().map(|floor| (Op::FMax, floor))).chain([
            (Op::FMax, least),
            (Op::FMin, most),
            (Op::FMax, of_image),
        ]);
        steps.fold(lod, |lod, (op, bound)| b.apply(op, [lod, bound]))
    }

    fn nearest_level(&mut self, request: &Request, levels: MipFilter, lod: Value) -> Value {
        if levels == MipFilter::None {
            return Value::ZERO;
        }
        let (last, b) = (self.last_level(request.target), &mut self.w.b);
        let raised = float::with(b, Op::FAdd, lod, 0.5);
        let level = b.op(Op::FToU, Type::U32, [raised]);
        b.apply(Op::UMin, [level, last])
    }

    /// What the host's sampler gives at an explicit level of detail.
    fn sample_at(
        &mut self,
        request: &Request,
        control: SamplerControl,
        position: &[Value],
        lod: Value,
    ) -> Texel {
        let Located { view, coordinates } = self.locate(request, position);
        let op = Op::Sample(self.sampling(request, view, control), Lod::Explicit);
        let coordinates = self.sampled_at(request, &coordinates);
        let (b, (reference, ty)) = (&mut self.w.b, request.host_reference());
        let texel = b.op(op, ty, [coordinates, reference, lod]);
        components(b, texel)
    }

    /// One level, filtered by the host.
    fn filter_level(&mut self, request: &Request, level: Value, lod: Value) -> Texel {
        let (position, b) = (self.shifted(request, level), &mut self.w.b);
        let level = b.op(Op::UToF, Type::F32, [level]);
        let minified = float::with(b, Op::FMin, lod, BARELY_MINIFIED);
        let lod = b.apply(Op::FMax, [level, minified]);
        self.sample_at(request, SamplerControl::Level, &position, lod)
    }

    /// One level, filtered by the shader.
    fn blend_level(&mut self, request: &Request, level: Value, lod: Value) -> Texel {
        if request.texels.are_integers()
            || !(self.state).sampler_is(request.pair(), SamplerQuestion::Blends)
        {
            let spans = self.spans(request, level, [Value::FALSE; 3]);
            return self.tap(request, &corner(&spans, 0), level);
        }
        let [minifying, magnifying] = SAMPLER
            .linear_bits()
            .map(|it| self.descriptor_field(request.sampler, it));
        let b = &mut self.w.b;
        let minifies = float::is(b, lod, Relation::GT, 0.0);
        let filter = b.select(minifies, minifying, magnifying);
        let is_linear = b.is(filter, Relation::NE, 0);

        let spans = self.spans(request, level, [is_linear; 3]);
        let mut texels: SmallVec<[Texel; 8]> = (0..1 << spans.len())
            .map(|at| self.tap(request, &corner(&spans, at), level))
            .collect();
        for span in &spans {
            let pairs = texels.as_chunks().0.iter();
            texels = (pairs.map(|&pair| self.blend(request, pair, span.weight))).collect();
        }
        texels[0]
    }

    /// Along an axis that is not linear, the first texel is the nearest and has all the weight.
    fn spans(
        &mut self,
        request: &Request,
        level: Value,
        linear: [Value; 3],
    ) -> SmallVec<[Span; 3]> {
        use AddressMode::*;
        let borders = self.own_borders(request);
        let span = |axis: usize| {
            let size = self.float_extent(request.target, axis, level);
            let mut texels = self.texels_along(request, axis, level);
            let (mut offset, b) = (self.offset_along(request, axis), &mut self.w.b);
            let (zero, half) = (b.float(0.0), b.float(0.5));
            let mirrors = matches!(
                borders[axis],
                Some(MirrorOnceToHalfBorder | MirrorOnceToBorder)
            );
            if let Some(ClampToHalfBorder | MirrorOnceToHalfBorder) = borders[axis] {
                let moved = offset
                    .take()
                    .map_or(texels, |it| b.apply(Op::FAdd, [texels, it]));
                let least = if mirrors {
                    b.apply(Op::FNeg, [size])
                } else {
                    zero
                };
                texels = b.apply(Op::FClamp, [moved, least, size]);
            }

            let margin = b.select(linear[axis], half, zero);
            let texels = b.apply(Op::FSub, [texels, margin]);
            let (first, weight) = (b.apply(Op::Floor, [texels]), b.apply(Op::Fract, [texels]));
            let first = offset.map_or(first, |offset| b.apply(Op::FAdd, [first, offset]));
            let within =
                (self.options.scaling && !request.is_cube()).then(|| within_texel(b, texels));
            Span {
                centres: [0.0, 1.0].map(|step| {
                    let texels = match within {
                        Some(within) => {
                            let step = float::with(b, Op::FAdd, within, step);
                            b.apply(Op::FAdd, [first, step])
                        }
                        None => float::with(b, Op::FAdd, first, step + 0.5),
                    };
                    let texels = if mirrors {
                        b.apply(Op::FAbs, [texels])
                    } else {
                        texels
                    };
                    b.apply(Op::FDiv, [texels, size])
                }),
                weight: b.select(linear[axis], weight, zero),
            }
        };
        (0..request.position.len()).map(span).collect()
    }

    /// The texel at a position, converted and compared.
    fn tap(&mut self, request: &Request, position: &[Value], level: Value) -> Texel {
        let lod = self.w.b.op(Op::UToF, Type::F32, [level]);
        let mut texel = self.sample_at(request, SamplerControl::Texel, position, lod);
        if request.has_own_border {
            let (selection, b) = (self.selection(request.target), &mut self.w.b);
            if let Some(packing) = request.texels.packing {
                self.images.invents_values = true;
                let stored = packing.decode(b, texel);
                texel = bits::select(b, selection, stored);
            }
            for (value, select) in texel.iter_mut().zip(selection) {
                if request.decodes_srgb && select.component().is_some_and(|it| it < 3) {
                    *value = bits::from_srgb(b, *value);
                }
            }
            texel = self.with_border(request, position, selection, texel);
        }
        match request.comparison {
            Comparison::Shader(reference) => {
                [self.compare_depth(request.sampler, reference, texel[0]); 4]
            }
            _ => texel,
        }
    }

    /// The address mode of each axis along which the shader puts in the border.
    fn own_borders(&mut self, request: &Request) -> [Option<AddressMode>; 3] {
        match request.has_own_border && !request.is_cube() {
            true => self.state.sampler_borders(request.pair()),
            false => [None; 3],
        }
    }

    /// The border where the position is outside the image, and otherwise the texel.
    fn with_border(
        &mut self,
        request: &Request,
        position: &[Value],
        selection: [Select; 4],
        texel: Texel,
    ) -> Texel {
        let borders = self.own_borders(request);
        let (b, mut is_outside) = (&mut self.w.b, Value::FALSE);
        for (&coordinate, _) in position.iter().zip(borders).filter(|it| it.1.is_some()) {
            for (relation, edge) in [(Relation::LT, 0.0), (Relation::GT, 1.0)] {
                let is_past = float::is(b, coordinate, relation, edge);
                is_outside = b.or(is_outside, is_past);
            }
        }
        if is_outside == Value::FALSE {
            return texel;
        }
        let has_table = self
            .state
            .sampler_mode(request.pair())
            .contains(SamplerMode::TABLE_BORDER);
        let color = self.descriptor_field(request.sampler, SAMPLER.border_color);
        let b = &mut self.w.b;
        let ty = b.ty(texel[0]);
        let [zero, one] = [Select::Zero, Select::One].map(|it| format::fixed(b, it, ty));
        let is_white = b.is(color, Relation::EQ, BorderColor::White.bits());
        let is_opaque = b.is(color, Relation::NE, BorderColor::TransparentBlack.bits());
        let border = [0, 1, 2, 3].map(|at| {
            if has_table {
                let slot = Slot(request.sampler.slot().0 + DescriptorKind::BORDER_WORD + at);
                let word = b.word(Constant::Word(slot));
                return b.cast(word, ty);
            }
            b.select(if at == 3 { is_opaque } else { is_white }, one, zero)
        });
        let border = bits::select(b, selection, border);
        std::array::from_fn(|at| b.select(is_outside, border[at], texel[at]))
    }

    /// 1 if the reference passes the sampler's test, and otherwise 0. The test has a bit for each
    /// outcome that passes.
    pub(super) fn compare_depth(
        &mut self,
        sampler: Handle,
        reference: Value,
        depth: Value,
    ) -> Value {
        let test = self.descriptor_field(sampler, SAMPLER.depth_compare);
        let b = &mut self.w.b;
        let mut outcome = b.uint(Relation::GT.0.into());
        for relation in [Relation::LT, Relation::EQ] {
            let holds = b.test(Op::FCmp(relation), reference, depth);
            let bit = b.uint(relation.0.into());
            outcome = b.select(holds, bit, outcome);
        }
        let passed = b.apply(Op::BitAnd, [test, outcome]);
        let passed = b.with(Op::UMin, passed, 1);
        b.op(Op::UToF, Type::F32, [passed])
    }
}
