//! The general way to sample: the shader is the texture unit, and needs no sampler of the host.
//!
//! It finds the level of detail, and then goes round a loop that reads one texel, a *tap*, in each
//! turn. The bits of the turn's number say which: one for each axis that is filtered, and then one
//! for the level.

use mersey_gcn::{
    AddressMode, BorderColor, DescriptorKind, Image, ImageKind, ImageModifiers as Has,
    ImageOperation, MipFilter, Opcode, Reduction, Stage,
};
use mersey_interface::Constant;
use mersey_ir::{Builder, Caching, Derivative, Op, Relation, Type, Value, wide};
use mersey_resolve::Question;
use mersey_resolve::heap::Usage;

use super::shape::Shape;
use super::table::Row;
use super::texel::Spot;
use crate::ops::Lifter;
use crate::ops::alu::float;
use crate::ops::image::SAMPLER;
use crate::ops::image::address::{self, Term};
use crate::ops::image::filter::GATHER_ORDER;
use crate::ops::image::sample::quad_changes;
use crate::ops::image::scaled::{GuestTexel, within_texel};
use crate::ops::image::{Handle, Texel, cube, moved};

/// The furthest that a tap can be from an image, in texels. Floats are whole from there on.
const FAR: f64 = (1 << 24) as f64;

/// An instruction's address registers. What it lacks, or the image does, is 0.
struct Address {
    offset: Value,
    reference: Option<Value>,
    bias: Value,
    gradients: Option<[[Value; 3]; 2]>,
    position: [Value; 3],
    layer: Value,
    /// The level of detail, or its least.
    level: Value,
}

/// What all the taps of a sample share.
#[derive(Clone, Copy)]
pub(super) struct Filter {
    shape: Shape,
    row: Row,
    position: [Value; 3],
    in_texels: Value,
    offset: Value,
    reference: Option<Value>,
    /// A layer, or a cube's face plus eight times its number.
    layer: Value,
    /// The first level, and how much the next counts.
    level: Value,
    level_weight: Value,
    /// Whether each axis is filtered.
    is_linear: [Value; 3],
    /// How many bits of a turn's number are for the axes, and how many turns there are.
    axis_bits: Value,
    turns: Value,
    /// The result before any tap, and after the loop's last.
    result: Texel,
}

fn is_set(b: &mut Builder, word: Value, bit: u32) -> Value {
    let own = b.with(Op::BitAnd, word, 1 << bit);
    b.is(own, Relation::NE, 0)
}

fn is_one_of(b: &mut Builder, mode: Value, modes: &[AddressMode]) -> Value {
    let all = b.uint(modes.iter().map(|it| 1 << it.bits()).sum());
    let own = b.apply(Op::Shr, [all, mode]);
    is_set(b, own, 0)
}

fn real(b: &mut Builder, whole: Value) -> Value {
    b.op(Op::UToF, Type::F32, [whole])
}

/// `weight` where `is_second` holds, and otherwise the rest of 1.
fn share(b: &mut Builder, is_second: Value, weight: Value) -> Value {
    let one = b.float(1.0);
    let rest = b.apply(Op::FSub, [one, weight]);
    b.select(is_second, weight, rest)
}

/// The texel that stands for a signed one. If it is not below `size`, it is the border.
fn wrap(b: &mut Builder, mode: Value, texel: Value, size: Value) -> Value {
    use AddressMode::*;
    let sign = b.with(Op::Sar, texel, 31);
    let (mirrored, last) = (b.apply(Op::BitXor, [texel, sign]), b.with(Op::Sub, size, 1));
    let turns = b.apply(Op::UDiv, [mirrored, size]);
    let start = b.apply(Op::Mul, [turns, size]);
    let forward = b.apply(Op::Sub, [mirrored, start]);
    let repeats = b.is(mode, Relation::EQ, Repeat.bits());
    let backward = b.apply(Op::Sub, [last, forward]);
    let flips = b.select(repeats, sign, turns);
    let is_backward = is_set(b, flips, 0);
    let periodic = b.select(is_backward, backward, forward);

    let once = &[MirrorOnceToEdge, MirrorOnceToHalfBorder, MirrorOnceToBorder];
    let mirrors = is_one_of(b, mode, once);
    let bordered = b.select(mirrors, mirrored, texel);
    let raised = b.with(Op::SMax, bordered, 0);
    let clamps = is_one_of(b, mode, &[ClampToEdge, MirrorOnceToEdge]);
    let clamped = b.apply(Op::UMin, [raised, last]);
    let is_periodic = is_one_of(b, mode, &[Repeat, Mirror]);
    let once = b.select(clamps, clamped, bordered);
    b.select(is_periodic, periodic, once)
}

/// The texel and the face that lie in the direction of a texel past the edge of a cube's face.
fn across_edge(b: &mut Builder, face: Value, texel: [Value; 2], size: Value) -> [Value; 3] {
    let size = real(b, size);
    let point = texel.map(|it| {
        let corner = b.op(Op::SToF, Type::F32, [it]);
        let centre = float::with(b, Op::FAdd, corner, 0.5);
        let along = b.apply(Op::FDiv, [centre, size]);
        float::with(b, Op::FAdd, along, 1.0)
    });
    let direction = cube::direction(b, face, point);
    let [s, t, face, major] = [
        Opcode::VCubescF32,
        Opcode::VCubetcF32,
        Opcode::VCubeidF32,
        Opcode::VCubemaF32,
    ]
    .map(|opcode| float::cube(b, opcode, direction));
    let major = b.apply(Op::FAbs, [major]);
    let [x, y] = [s, t].map(|it| {
        let along = b.apply(Op::FDiv, [it, major]);
        let along = float::with(b, Op::FAdd, along, 0.5);
        let texels = b.apply(Op::FMul, [along, size]);
        float::clamp(b, texels, 0.0, FAR)
    });
    [x, y, face].map(|it| b.op(Op::FToU, Type::U32, [it]))
}

impl Lifter<'_, '_> {
    fn any_address(&mut self, image: &Image, operation: ImageOperation, shape: Shape) -> Address {
        let has = |modifier| operation.modifiers.contains(modifier);
        let is_implicit = operation.has_implicit_derivatives() && self.program.stage == Stage::Ps;
        let is_by_quad = operation.has_implicit_derivatives() && self.program.stage == Stage::Cs;
        let (exec, zero) = (self.w.exec(), self.w.b.float(0.0));
        let lanes = match is_implicit {
            true => self.w.b.apply(Op::QuadAny, [exec]),
            false if is_by_quad => Value::TRUE,
            false => exec,
        };
        let from = &address::Address::new(image, operation, mersey_gcn::ImageType::Invalid, lanes);
        let offset = self.optional_term(from, Term::Offset, Type::U32);
        let bias = self.optional_term(from, Term::Bias, Type::F32);
        let reference = self.optional_term(from, Term::Reference, Type::F32);

        // Each term as it would be if the image had one, two or three dimensions.
        let vectors = if has(Has::DERIVATIVES) { 3 } else { 1 };
        let mut by_shape = |term: &dyn Fn(u8) -> Option<Term>| {
            let choices = [1, 2, 3]
                .map(|count| term(count).map_or(zero, |it| self.term(from, it, Type::F32)));
            shape.by_dimensions(&mut self.w.b, choices)
        };
        let mut vector = |number: u8| {
            [0, 1, 2].map(|axis| {
                by_shape(&|count| {
                    (axis < count).then_some(match image.dim {
                        None => Term::Later(number * count + axis),
                        Some(_) if number == vectors - 1 => Term::Coordinate(axis),
                        Some(_) => Term::Derivative(number, axis),
                    })
                })
            })
        };
        let position = vector(vectors - 1);
        let given = has(Has::DERIVATIVES).then(|| [vector(0), vector(1)]);
        let [next, after] = [0, 1].map(|at| {
            by_shape(&|count| {
                Some(match image.dim {
                    None => Term::Later(vectors * count + at),
                    Some(_) if at == 0 => Term::Coordinate(count),
                    Some(_) => Term::Level,
                })
            })
        });
        let b = &mut self.w.b;
        let changes = is_implicit.then(|| {
            [Derivative::CoarseX, Derivative::CoarseY]
                .map(|way| position.map(|it| b.apply(Op::Derivative(way), [it])))
        });
        let by_quad =
            is_by_quad.then(|| quad_changes(b, &position, None).map(|it| [it[0], it[1], it[2]]));
        Address {
            offset: offset.unwrap_or(Value::ZERO),
            reference,
            bias: bias.unwrap_or(zero),
            gradients: given.or(changes).or(by_quad),
            position,
            layer: b.select(shape.has_layer, next, zero),
            level: match operation.modifiers.intersects(Has::LOD | Has::CLAMP) {
                true if image.dim.is_some() => after,
                true => b.select(shape.has_layer, after, next),
                false => zero,
            },
        }
    }

    /// The level of detail with its biases, before its bounds.
    fn any_lod(
        &mut self,
        address: &Address,
        operation: ImageOperation,
        (shape, in_texels): (Shape, Value),
    ) -> Value {
        let sizes = self.size(shape, Value::ZERO);
        let own_bias = self.lod_bias(Handle::IN_REGISTERS);
        let b = &mut self.w.b;
        let lod = match address.gradients {
            Some(gradients) => {
                let squares = gradients.map(|gradient| {
                    (gradient.into_iter().zip(sizes)).fold(b.float(0.0), |sum, (change, size)| {
                        let size = real(b, size);
                        let scaled = b.apply(Op::FMul, [change, size]);
                        let texels = b.select(in_texels, change, scaled);
                        b.apply(Op::Fma, [texels, texels, sum])
                    })
                });
                let longest = b.apply(Op::FMax, squares);
                let longest = float::with(b, Op::FMax, longest, f32::MIN_POSITIVE.into());
                let twice = b.apply(Op::Log2, [longest]);
                float::with(b, Op::FMul, twice, 0.5)
            }
            None if operation.modifiers.contains(Has::LOD) => address.level,
            None => b.float(0.0),
        };
        let bias = b.apply(Op::FAdd, [address.bias, own_bias]);
        b.apply(Op::FAdd, [lod, bias])
    }

    /// Whether the general way gives what the hardware would.
    fn filters_exactly(&mut self, op: ImageOperation, address: &Address, shape: Shape) -> Value {
        let mut faults = vec![vec![shape.is_multisampled]];
        if address.gradients.is_some() {
            faults.push(Vec::from(
                [SAMPLER.min_filter.part(1, 1), SAMPLER.anisotropy_code]
                    .map(|it| self.field_is(it, Relation::NE, 0)),
            ));
        } else if op.has_implicit_derivatives() {
            let last = self.last_level_of(shape);
            let has_levels = self.w.b.is(last, Relation::NE, 0);
            let filter = SAMPLER.mip_filter;
            let uses_levels = self.field_is(filter, Relation::NE, MipFilter::None.bits());
            faults.push(vec![has_levels, uses_levels]);
        }
        let (has_address, b) = (self.has_own_address(shape), &mut self.w.b);
        faults.into_iter().fold(has_address, |is_exact, fault| {
            let holds = fault
                .into_iter()
                .fold(Value::TRUE, |all, it| b.and(all, it));
            let is_clear = b.not(holds);
            b.and(is_exact, is_clear)
        })
    }

    /// Prepares for the taps. A query of the level of detail needs none, and has its result at once.
    pub(super) fn start_filter(&mut self, image: &Image, op: ImageOperation) -> Option<Texel> {
        let shape = self.shape(image);
        let address = self.any_address(image, op, shape);
        let is_marked = self.field_is(SAMPLER.unnormalized, Relation::NE, 0);
        let b = &mut self.w.b;
        let (in_texels, is_flat) = (b.or(is_marked, image.unorm.into()), b.not(shape.is_cube));
        let in_texels = b.and(in_texels, is_flat);
        let free = self.any_lod(&address, op, (shape, in_texels));
        let floor = op.modifiers.contains(Has::CLAMP).then_some(address.level);
        let lod = self.within_bounds(free, floor, [Handle::IN_REGISTERS; 2]);
        let last = self.last_level_of(shape);
        let tag = self.w.b.uint(Usage::Texels.tag(0));
        let row = self.row(DescriptorKind::Image, tag);
        let tests = [
            self.has_numbers(row, Usage::Texels),
            self.filters_exactly(op, &address, shape),
        ];
        let is_exact = self.w.b.and(tests[0], tests[1]);
        self.report_general(row, is_exact);

        let b = &mut self.w.b;
        let (top, zero) = (real(b, last), b.float(0.0));
        let bounded = b.apply(Op::FMin, [lod, top]);
        if op.kind == ImageKind::Lod {
            return Some([bounded, free, zero, zero]);
        }
        // Integers are never blended.
        let one = row.format(b).one(b);
        let blends = b.is(one, Relation::NE, 1);
        let minifies = float::is(b, lod, Relation::GT, 0.0);
        let is_gather = op.kind == ImageKind::Gather;
        let (is_linear, axis_bits) = match is_gather {
            true => ([blends, blends, Value::FALSE], b.uint(2)),
            false => self.linear_axes(shape, minifies, blends),
        };

        let [mip_filter, reduction] =
            [SAMPLER.mip_filter, SAMPLER.reduction].map(|it| self.field(it));
        let truncates = self.field_is(SAMPLER.truncate_coordinates, Relation::NE, 0);
        let b = &mut self.w.b;
        let tests = [
            b.is(mip_filter, Relation::EQ, MipFilter::Linear.bits()),
            b.is(last, Relation::NE, 0),
            blends,
        ];
        let blends_levels = tests
            .into_iter()
            .fold(Value::from(!is_gather), |all, it| b.and(all, it));
        let raised = float::with(b, Op::FAdd, bounded, 0.5);
        let fraction = b.apply(Op::Fract, [bounded]);
        let level = b.select(blends_levels, bounded, raised);
        let level = b.op(Op::FToU, Type::U32, [level]);
        let has_levels = b.is(mip_filter, Relation::NE, MipFilter::None.bits());
        let rounded = b.apply(Op::RoundEven, [address.layer]);
        let layer = b.select(truncates, address.layer, rounded);
        let layer = float::clamp(b, layer, 0.0, FAR);
        let level_bit = b.bit(blends_levels);
        let (bits, first) = (b.apply(Op::Add, [axis_bits, level_bit]), b.uint(1));
        let start = [
            (Reduction::Min, f32::INFINITY),
            (Reduction::Max, f32::NEG_INFINITY),
        ]
        .into_iter()
        .fold(Value::ZERO, |other, (kind, start)| {
            let is_so = b.is(reduction, Relation::EQ, kind.bits());
            let start = b.uint(start.to_bits());
            b.select(is_so, start, other)
        });
        let filter = Filter {
            shape,
            row,
            position: address.position,
            in_texels,
            offset: address.offset,
            reference: address.reference,
            layer: b.op(Op::FToU, Type::U32, [layer]),
            level: b.select(has_levels, level, Value::ZERO),
            level_weight: b.select(blends_levels, fraction, zero),
            is_linear,
            axis_bits,
            turns: b.apply(Op::Shl, [first, bits]),
            result: [start; 4],
        };
        self.look_ups().filter = Some(filter);
        None
    }

    /// Whether a sample filters each axis, and how many axes it may filter in any lane.
    fn linear_axes(&mut self, shape: Shape, minifies: Value, blends: Value) -> ([Value; 3], Value) {
        let [minifying, magnifying] = SAMPLER
            .linear_bits()
            .map(|it| self.field_is(it, Relation::NE, 0));
        let [follows, across] = [MipFilter::None, MipFilter::Linear]
            .map(|it| self.field_is(SAMPLER.z_filter, Relation::EQ, it.bits()));
        let b = &mut self.w.b;
        let within = b.select(minifies, minifying, magnifying);
        let filters = [within, within, b.select(follows, within, across)];
        let is_linear = [0, 1, 2].map(|axis| {
            let can = b.and(blends, shape.axes[axis]);
            b.and(can, filters[axis])
        });
        let any = [minifying, magnifying]
            .into_iter()
            .fold(across, |any, it| b.or(any, it));
        let counts = [1, 2, 3].map(|it| b.uint(it));
        let dimensions = shape.by_dimensions(b, counts);
        (is_linear, b.select(any, dimensions, Value::ZERO))
    }

    /// The texel of one turn, and its weight.
    fn any_tap(&mut self, filter: &Filter, turn: Value) -> (Spot, Value) {
        let Filter { shape, .. } = *filter;
        let (last, b) = (self.last_level_of(shape), &mut self.w.b);
        let step = b.apply(Op::Shr, [turn, filter.axis_bits]);
        let corner = b.apply(Op::UField, [turn, Value::ZERO, filter.axis_bits]);
        let level = b.apply(Op::Add, [filter.level, step]);
        let is_next = b.is(step, Relation::NE, 0);
        let level = b.apply(Op::UMin, [level, last]);
        let mut weight = share(b, is_next, filter.level_weight);
        let (sizes, first_sizes) = (self.size(shape, level), self.size(shape, Value::ZERO));
        let modes = SAMPLER.address_modes().map(|it| self.field(it));
        let stays = self.field_is(SAMPLER.disable_cube_wrap, Relation::NE, 0);
        let last_layer = self.last_layer_of(shape);

        let b = &mut self.w.b;
        let [zero, half, one] = [0.0, 0.5, 1.0].map(|it| b.float(it));
        let clamp = b.uint(AddressMode::ClampToEdge.bits());
        let modes = [0, 1, 2].map(|axis| {
            let own = b.select(shape.axes[axis], modes[axis], clamp);
            b.select(shape.is_cube, clamp, own)
        });
        let mut within = [Value::NONE; 3];
        let mut texels = [0, 1, 2].map(|axis| {
            // The coordinates of a face run from 1 to 2.
            let origin = b.select(shape.is_cube, one, zero);
            let along = b.apply(Op::FSub, [filter.position[axis], origin]);
            let size = real(b, sizes[axis]);
            let first = real(b, first_sizes[axis]);
            let ratio = b.apply(Op::FDiv, [size, first]);
            let is_first = b.is(level, Relation::EQ, 0);
            let ratio = b.select(is_first, one, ratio);
            let scale = b.select(filter.in_texels, ratio, size);
            let offset = b.signed_field(filter.offset, 8 * axis as u32, 6);
            let scaled = b.apply(Op::FMul, [along, scale]);
            let offset = b.op(Op::SToF, Type::F32, [offset]);
            let moved = b.apply(Op::FAdd, [scaled, offset]);

            let [halves, mirrors] = [
                AddressMode::ClampToHalfBorder,
                AddressMode::MirrorOnceToHalfBorder,
            ]
            .map(|it| b.is(modes[axis], Relation::EQ, it.bits()));
            let (is_near, far) = (b.or(halves, mirrors), b.float(FAR as f32));
            let most = b.select(is_near, size, far);
            let least = b.apply(Op::FNeg, [most]);
            let least = b.select(halves, zero, least);
            let bounded = b.apply(Op::FClamp, [moved, least, most]);
            let margin = b.select(filter.is_linear[axis], half, zero);
            let centred = b.apply(Op::FSub, [bounded, margin]);
            let (floor, fraction) = (b.apply(Op::Floor, [centred]), b.apply(Op::Fract, [centred]));
            if self.options.scaling {
                within[axis] = within_texel(b, centred);
            }
            let is_second = is_set(b, corner, axis as u32);
            let fraction = b.select(filter.is_linear[axis], fraction, zero);
            let own = share(b, is_second, fraction);
            weight = b.apply(Op::FMul, [weight, own]);
            let terms = [b.op(Op::FToS, Type::U32, [floor]), b.bit(is_second)];
            b.apply(Op::Add, terms)
        });

        let face = b.with(Op::BitAnd, filter.layer, 7);
        let face = b.with(Op::UMin, face, 5);
        let [x, y, next_face] = across_edge(b, face, [texels[0], texels[1]], sizes[0]);
        let outer = b.apply(Op::UMax, [texels[0], texels[1]]);
        let tests = [
            b.test(Op::UCmp(Relation::GE), outer, sizes[0]),
            b.not(stays),
        ];
        let crosses = tests
            .into_iter()
            .fold(shape.is_cube, |all, it| b.and(all, it));
        (texels[0], texels[1]) = (
            b.select(crosses, x, texels[0]),
            b.select(crosses, y, texels[1]),
        );
        let numbers = [
            b.with(Op::Shr, filter.layer, 3),
            b.with(Op::UDiv, last_layer, 6),
        ];
        let number = b.apply(Op::UMin, numbers);
        let terms = [
            b.with(Op::Mul, number, 6),
            b.select(crosses, next_face, face),
        ];
        let of_cube = b.apply(Op::Add, terms);
        let layer = b.select(shape.is_cube, of_cube, filter.layer);

        let position = [0, 1, 2].map(|axis| wrap(b, modes[axis], texels[axis], sizes[axis]));
        let in_range = (0..3).fold(Value::TRUE, |all, axis| {
            let own = b.test(Op::UCmp(Relation::LT), position[axis], sizes[axis]);
            b.and(all, own)
        });
        (
            Spot {
                position,
                layer: b.apply(Op::UMin, [layer, last_layer]),
                sample: Value::ZERO,
                level,
                in_range,
                guest: self.options.scaling.then_some(GuestTexel {
                    sizes: [sizes[0], sizes[1]],
                    within: [within[0], within[1]],
                }),
            },
            weight,
        )
    }

    /// A texel or the border, after any comparison.
    fn read_tap(&mut self, filter: &Filter, spot: &Spot) -> Texel {
        let tests = [
            self.field_is(SAMPLER.force_degamma, Relation::NE, 0),
            self.number_format_is(Handle::IN_REGISTERS, |it| {
                it == mersey_gcn::NumberFormat::Unorm
            }),
        ];
        let forces_srgb = self.w.b.and(tests[0], tests[1]);
        let texel = self.read_numbers(filter.row, Usage::Texels, spot, forces_srgb);
        let [is_white, is_black] = [BorderColor::White, BorderColor::OpaqueBlack]
            .map(|it| self.field_is(SAMPLER.border_color, Relation::EQ, it.bits()));
        let b = &mut self.w.b;
        let (format, is_opaque) = (filter.row.format(b), b.or(is_white, is_black));
        let one = format.one(b);
        let border = [is_white, is_white, is_white, is_opaque]
            .map(|is_one| b.select(is_one, one, Value::ZERO));
        let is_outside = b.not(spot.in_range);
        let border = self.with_table(border, is_outside);
        let b = &mut self.w.b;
        let border = format.select(b, border, 4);
        let texel: Texel = std::array::from_fn(|at| b.select(spot.in_range, texel[at], border[at]));
        let Some(reference) = filter.reference else {
            return texel;
        };
        let depth = b.cast(texel[0], Type::F32);
        let passed = self.compare_depth(Handle::IN_REGISTERS, reference, depth);
        [self.w.b.cast(passed, Type::U32); 4]
    }

    /// The sampler's colour from the table if it has one, and otherwise `border`. A guest that has set
    /// no table needs no page table for this.
    fn with_table(&mut self, border: Texel, is_outside: Value) -> Texel {
        let [low, high] = self.program.stage.border_table().map(|it| it.0);
        if !self.state.holds(Question::AnyBit(low, u32::MAX)) {
            return border;
        }
        let has_table = self.field_is(
            SAMPLER.border_color,
            Relation::EQ,
            BorderColor::Table.bits(),
        );
        let (index, b) = (self.field(SAMPLER.border_index), &mut self.w.b);
        let [low, high] = [low, high].map(|it| b.word(Constant::Register(it)));
        let (top, carried) = (b.with(Op::Shl, high, 8), b.with(Op::Shr, low, 24));
        let table = [b.with(Op::Shl, low, 8), b.apply(Op::BitOr, [top, carried])];
        let offset = [b.with(Op::Shl, index, 4), Value::ZERO];
        let (address, reads) = (wide::add(b, table, offset), b.and(has_table, is_outside));
        let places = self.guest_places(address, reads, 4);
        std::array::from_fn(|at| {
            let word = self.load(places[at], Caching::Cached);
            self.w.b.select(has_table, word, border[at])
        })
    }

    /// The body of the loop.
    pub(super) fn add_tap(&mut self, image: &Image, operation: ImageOperation) {
        let mut filter = self
            .look_ups()
            .filter
            .expect("the general way comes before its taps");
        let turn = self.phi(Type::U32, [Value::ZERO]);
        let before = filter.result.map(|it| self.phi(Type::U32, [it]));
        self.w.b.set_uniform(turn, true);
        let is_row = operation.modifiers.contains(Has::ROW);
        let (spot, weight) = match is_row {
            true => {
                let step = self.w.b.with(Op::Sub, turn, 1);
                let offset = self.w.b.with(Op::BitAnd, step, 63);
                let is_linear = [filter.is_linear[0], Value::FALSE, Value::FALSE];
                self.any_tap(
                    &Filter {
                        offset,
                        is_linear,
                        ..filter
                    },
                    Value::ZERO,
                )
            }
            false => self.any_tap(&filter, turn),
        };
        let texel = self.read_tap(&filter, &spot);
        let [takes_least, takes_most] = [Reduction::Min, Reduction::Max]
            .map(|it| self.field_is(SAMPLER.reduction, Relation::EQ, it.bits()));

        let b = &mut self.w.b;
        filter.result = std::array::from_fn(|at| {
            if operation.kind == ImageKind::Gather {
                let is_this = b.is(
                    turn,
                    Relation::EQ,
                    if is_row { at } else { GATHER_ORDER[at] } as u32,
                );
                return b.select(is_this, texel[moved(image).next().unwrap_or(0)], before[at]);
            }
            let [old, new] = [before[at], texel[at]].map(|it| b.cast(it, Type::F32));
            let blended = b.apply(Op::Fma, [new, weight, old]);
            let combined = [(takes_least, Op::FMin), (takes_most, Op::FMax)]
                .into_iter()
                .fold(blended, |other, (is_so, op)| {
                    let own = b.apply(op, [old, new]);
                    b.select(is_so, own, other)
                });
            // One texel alone keeps its bits, and an infinity that has no weight makes no NaN.
            let is_alone = float::is(b, weight, Relation::EQ, 1.0);
            let counts = float::is(b, weight, Relation::GT, 0.0);
            let combined = b.cast(combined, Type::U32);
            let after = b.select(counts, combined, before[at]);
            b.select(is_alone, texel[at], after)
        });
        let next = b.with(Op::Add, turn, 1);
        for (phi, value) in before.into_iter().zip(filter.result).chain([(turn, next)]) {
            b.args_mut(phi)[1] = value;
        }
        let goes_on = b.test(Op::UCmp(Relation::LT), next, filter.turns);
        b.branch_on(goes_on);
        self.look_ups().filter = Some(filter);
    }

    pub(super) fn leave_taps(&mut self) -> Texel {
        let filter = self
            .look_ups()
            .filter
            .take()
            .expect("the general way comes before its taps");
        filter.result.map(|it| {
            let (value, b) = (self.phi(Type::U32, [it]), &mut self.w.b);
            b.select(filter.row.is_found, value, Value::ZERO)
        })
    }
}
