//! The general way to a texel: an operation for each array that its image may be in, and a
//! conversion for any format.

use mersey_gcn::{DescriptorKind, Image, ImageKind, ImageModifiers as Has, ImageOperation, Select};
use mersey_interface::ImageView;
use mersey_interface::heap::Holds;
use mersey_ir::{Builder, Op, Relation, ResourceId, Space, Type, Value};
use mersey_resolve::heap::{USAGE_BITS, Usage, general_arrays};
use mersey_resolve::traits;

use super::shape::{Shape, VOLUME};
use super::table::Row;
use crate::ops::Lifter;
use crate::ops::format::Format;
use crate::ops::image::address::{Address, Term};
use crate::ops::image::scaled::GuestTexel;
use crate::ops::image::texel::IDENTITY_FMASK;
use crate::ops::image::{Handle, Texel, bits, components, moved, one_of_four};
use crate::ops::memory::Place;

/// The texel of each lane. What the image lacks is 0.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub position: [Value; 3],
    pub layer: Value,
    pub sample: Value,
    pub level: Value,
    pub in_range: Value,
    /// Set with scaling.
    pub guest: Option<GuestTexel>,
}

/// One of the operations, of which a lane takes at most one.
struct Route {
    array: ResourceId,
    view: ImageView,
    coordinates: Value,
    /// With scaling, the size of the block that a store fills.
    block: Value,
    element: Value,
    lanes: Value,
}

/// The arrays that a read looks in.
fn sources(usage: Usage) -> &'static [Holds] {
    match usage {
        Usage::Bits => &[Holds::Uints],
        Usage::StoredBits => &[Holds::Floats, Holds::Uints, Holds::StoredUints],
        Usage::StoredDwords => &[Holds::Floats, Holds::Uints, Holds::StoredDwords],
        _ => &[Holds::Floats, Holds::Uints],
    }
}

impl Row {
    pub fn has(self, b: &mut Builder, flag: u32) -> Value {
        let own = b.with(Op::BitAnd, self.traits, flag);
        b.is(own, Relation::NE, 0)
    }

    fn bytes(self, b: &mut Builder) -> Value {
        b.field(self.traits, traits::BYTES_AT, 5)
    }

    fn width(self, b: &mut Builder, component: usize) -> Value {
        b.field(self.widths, 8 + 6 * component as u32, 6)
    }

    pub fn format(self, b: &mut Builder) -> Format {
        let widths = [0, 1, 2, 3].map(|at| self.width(b, at));
        Format::of_texels(self.traits, widths, self.bytes(b))
    }

    /// Inverts the top bit of each field, if the format is biased.
    fn unbias(self, b: &mut Builder, dwords: Texel) -> Texel {
        let (format, is_biased) = (self.format(b), self.has(b, traits::BIASED));
        let top_bits = format.pack(b, |b, at| {
            let (width, bit) = (self.width(b, at), b.bit(is_biased));
            let top = b.with(Op::Add, width, 31);
            let top = b.with(Op::BitAnd, top, 31);
            b.apply(Op::Shl, [bit, top])
        });
        std::array::from_fn(|at| b.apply(Op::BitXor, [dwords[at], top_bits[at]]))
    }
}

/// Applies `convert` to a component where `applies` holds.
fn convert_if(
    b: &mut Builder,
    applies: Value,
    value: Value,
    convert: fn(&mut Builder, Value) -> Value,
) -> Value {
    let converted = convert(b, value);
    let converted = b.cast(converted, Type::U32);
    b.select(applies, converted, value)
}

impl Lifter<'_, '_> {
    /// Whether a row has an element in the general way's arrays of one kind.
    fn is_among(&mut self, row: Row, holds: Holds) -> Value {
        general_arrays(self.host, holds).fold(Value::FALSE, |any, (array, _)| {
            let own = self.is_in(row, array, 0);
            self.w.b.or(any, own)
        })
    }

    fn routes(&mut self, row: Row, holds: Holds, spot: &Spot, kind: ImageKind) -> Vec<Route> {
        let mut routes = Vec::new();
        for (array, view) in general_arrays(self.host, holds) {
            let (id, is_here) = (self.declare_array(array), self.is_in(row, array, 0));
            let lanes = self.w.b.and(is_here, spot.in_range);
            let Some(length) = array.fixed_length(self.host) else {
                routes.push(self.route((id, view), [row.index, lanes], spot, kind));
                continue;
            };
            for number in 0..length {
                let b = &mut self.w.b;
                let is_this = b.is(row.index, Relation::EQ, number);
                let place = [b.uint(number), b.and(lanes, is_this)];
                routes.push(self.route((id, view), place, spot, kind));
            }
        }
        routes
    }

    fn route(
        &mut self,
        (array, view): (ResourceId, ImageView),
        [element, lanes]: [Value; 2],
        spot: &Spot,
        kind: ImageKind,
    ) -> Route {
        let (mut position, mut block) = (spot.position, Value::NONE);
        if let Some(guest) = spot.guest {
            let level = self.w.b.op(
                Op::InArrays,
                Type::U32,
                [spot.level, element, Value::NONE, lanes],
            );
            let scaled = &mut position[..if view == ImageView::D1Array { 1 } else { 2 }];
            match kind {
                ImageKind::Store => block = self.scale_store((array, level), guest, scaled),
                _ => self.scale_load((array, level), guest, scaled),
            }
        }
        let ([x, y, z], b) = (position, &mut self.w.b);
        let coordinates = match view {
            ImageView::D1Array => b.vector(&[x, spot.layer]),
            ImageView::D2Array => b.vector(&[x, y, spot.layer]),
            ImageView::D3 => b.vector(&[x, y, z]),
            _ => b.vector(&[x, y, spot.layer, spot.sample]),
        };
        Route {
            array,
            view,
            coordinates,
            block,
            element,
            lanes,
        }
    }

    /// What the view of a texel gives, or zeros.
    fn fetch(&mut self, row: Row, usage: Usage, spot: &Spot) -> Texel {
        let mut texel = [Value::ZERO; 4];
        for &holds in sources(usage) {
            let ty = if holds == Holds::Floats {
                Type::F32x4
            } else {
                Type::U32x4
            };
            for route in self.routes(row, holds, spot, ImageKind::Load) {
                let has_levels = matches!(holds, Holds::Floats | Holds::Uints)
                    && route.view != ImageView::D2MultisampledArray;
                let level = if has_levels { spot.level } else { Value::NONE };
                let b = &mut self.w.b;
                let args = [route.coordinates, route.element, Value::NONE, route.lanes];
                let place = b.op(Op::InArrays, b.ty(route.coordinates), args);
                let loaded = b.op(Op::ImageLoad(route.array), ty, [place, level]);
                for (all, own) in texel.iter_mut().zip(components(b, loaded)) {
                    let own = b.cast(own, Type::U32);
                    *all = b.apply(Op::BitOr, [*all, own]);
                }
            }
        }
        texel
    }

    /// Whether [`Lifter::read_numbers`] can read an image.
    pub(super) fn has_numbers(&mut self, row: Row, usage: Usage) -> Value {
        let is_convertible = row.has(&mut self.w.b, traits::CONVERTIBLE);
        sources(usage).iter().fold(Value::FALSE, |any, &holds| {
            let (own, b) = (self.is_among(row, holds), &mut self.w.b);
            let own = if holds == Holds::Floats {
                own
            } else {
                b.and(own, is_convertible)
            };
            b.or(any, own)
        })
    }

    /// The bits of a texel's components, converted and selected.
    pub(super) fn read_numbers(
        &mut self,
        row: Row,
        usage: Usage,
        spot: &Spot,
        forces_srgb: Value,
    ) -> Texel {
        let viewed = self.fetch(row, usage, spot);
        let is_hosts = self.is_among(row, Holds::Floats);
        let (has_numbers, b) = (self.has_numbers(row, usage), &mut self.w.b);
        let (format, dwords) = (row.format(b), row.unbias(b, viewed));
        let stored = format.decode(b, dwords, Value::ZERO, spot.in_range);
        let converted = format.select(b, stored, 4);
        // Outside the image, the selection's constants are all that there is.
        let (is_viewed, is_ours) = (b.and(is_hosts, spot.in_range), b.not(is_hosts));
        let is_srgb = row.has(b, traits::SRGB);
        let is_srgb = b.and(is_srgb, is_ours);
        let is_srgb = b.or(is_srgb, forces_srgb);
        std::array::from_fn(|at| {
            let selector = format.selector(b, at as u8);
            let channel = b.with(Op::Sub, selector, Select::X.bits());
            let is_colour = b.is(channel, Relation::LT, 3);
            let value = b.select(is_viewed, viewed[at], converted[at]);
            let applies = b.and(is_srgb, is_colour);
            let value = convert_if(b, applies, value, bits::from_srgb);
            b.select(has_numbers, value, Value::ZERO)
        })
    }

    fn any_spot(&mut self, image: &Image, operation: ImageOperation, shape: Shape) -> Spot {
        let from = &Address::new(
            image,
            operation,
            mersey_gcn::ImageType::Invalid,
            self.w.exec(),
        );
        let term = if image.dim.is_some() {
            Term::Coordinate
        } else {
            Term::Later
        };
        let [first, second, third, fourth, fifth] =
            [0, 1, 2, 3, 4].map(|at| self.term(from, term(at), Type::U32));
        let has_mip = operation.modifiers.contains(Has::MIP);
        let own_mip =
            (has_mip && image.dim.is_some()).then(|| self.term(from, Term::Level, Type::U32));
        let b = &mut self.w.b;
        let position = [
            first,
            b.select(shape.axes[1], second, Value::ZERO),
            b.select(shape.axes[2], third, Value::ZERO),
        ];
        let [next, after] =
            [[second, third, fourth], [third, fourth, fifth]].map(|it| shape.by_dimensions(b, it));
        let layer = b.select(shape.has_layer, next, Value::ZERO);
        let last = b.select(shape.has_layer, after, next);
        let level = match has_mip {
            true => b.select(shape.is_multisampled, Value::ZERO, own_mip.unwrap_or(last)),
            false => Value::ZERO,
        };
        let sizes = self.size(shape, level);
        let bounds = [
            (layer, self.last_layer_of(shape)),
            (level, self.last_level_of(shape)),
        ];
        let tests = (position.into_iter().zip(sizes).map(|it| (Relation::LT, it)))
            .chain(bounds.map(|it| (Relation::LE, it)));
        let in_range = tests.fold(Value::TRUE, |all, (relation, (value, bound))| {
            let own = self.w.b.test(Op::UCmp(relation), value, bound);
            self.w.b.and(all, own)
        });
        Spot {
            position,
            layer,
            sample: self.wrap_sample(VOLUME, last),
            level,
            in_range,
            guest: self.options.scaling.then(|| GuestTexel {
                sizes: [sizes[0], sizes[1]],
                within: self.own_place(),
            }),
        }
    }

    /// Whether the address of this shape is not one that has registers that were taken for left over.
    pub(super) fn has_own_address(&mut self, shape: Shape) -> Value {
        if !self.look_ups().has_left_overs {
            return Value::TRUE;
        }
        let b = &mut self.w.b;
        let is_long = [shape.has_layer, shape.is_multisampled]
            .into_iter()
            .fold(shape.axes[2], |any, it| b.or(any, it));
        b.not(is_long)
    }

    /// A load, a store or an atomic.
    pub(super) fn access_any_texel(
        &mut self,
        image: &Image,
        operation: ImageOperation,
        usage: Usage,
    ) -> Texel {
        let shape = self.shape(image);
        let spot = self.any_spot(image, operation, shape);
        let mut tag = self.w.b.uint(usage.tag(0));
        if matches!(usage, Usage::StoredBits | Usage::StoredDwords) {
            // A storage view has one level.
            let (last, b) = (self.last_level_of(shape), &mut self.w.b);
            let level = if spot.level == Value::ZERO {
                Value::ZERO
            } else {
                b.apply(Op::UMin, [spot.level, last])
            };
            let detail = b.with(Op::Shl, level, USAGE_BITS);
            tag = b.apply(Op::BitOr, [tag, detail]);
        }
        let row = self.row(DescriptorKind::Image, tag);
        let holds = if usage == Usage::StoredBits {
            Holds::StoredUints
        } else {
            Holds::StoredDwords
        };
        let (texel, is_served) = match operation.kind {
            ImageKind::Atomic(op) => {
                let (operands, mut old) = (self.atomic_operands(image, op), Value::ZERO);
                for route in self.routes(row, holds, &spot, operation.kind) {
                    let b = &mut self.w.b;
                    let args = [route.coordinates, route.element];
                    let address = b.op(Op::InArrays, b.ty(route.coordinates), args);
                    let place = Place {
                        space: Space::Image(route.array),
                        address,
                        in_range: route.lanes,
                        byte: Value::ZERO,
                    };
                    let own = self.atomic(place, op, operands)[0];
                    old = self.w.b.apply(Op::BitOr, [old, own]);
                }
                ([old; 4], self.is_among(row, holds))
            }
            ImageKind::Store => (
                [Value::ZERO; 4],
                self.store_any_texel(image, operation, (row, holds), &spot),
            ),
            _ if operation.modifiers.contains(Has::SAMPLES) => {
                let loads = [0, 1, 2, 3].map(|which| {
                    let sample = one_of_four(&mut self.w.b, spot.sample, which);
                    let sample = self.wrap_sample(VOLUME, sample);
                    self.load_any_texel(operation, (row, usage), &Spot { sample, ..spot })
                });
                (
                    loads.map(|it| it.0[moved(image).next().unwrap_or(0)]),
                    loads[0].1,
                )
            }
            _ => self.load_any_texel(operation, (row, usage), &spot),
        };
        let has_address = self.has_own_address(shape);
        let is_exact = self.w.b.and(is_served, has_address);
        self.report_general(row, is_exact);
        texel
    }

    /// Gives the texel, and whether the image can be read so.
    fn load_any_texel(
        &mut self,
        operation: ImageOperation,
        (row, usage): (Row, Usage),
        spot: &Spot,
    ) -> (Texel, Value) {
        let (texel, is_served) = if operation.modifiers.contains(Has::PACKED) {
            let is_served = sources(usage)
                .iter()
                .filter(|&&it| it != Holds::Floats)
                .fold(Value::FALSE, |any, &holds| {
                    let own = self.is_among(row, holds);
                    self.w.b.or(any, own)
                });
            let (mut dwords, b) = (self.fetch(row, usage, spot), &mut self.w.b);
            let bytes = row.bytes(b);
            if operation.modifiers.contains(Has::SIGNED) {
                let first = b.with(Op::UMin, bytes, 4);
                let width = b.with(Op::Shl, first, 3);
                dwords[0] = b.apply(Op::SField, [dwords[0], Value::ZERO, width]);
            }
            let texel = std::array::from_fn(|at| {
                let exists = b.is(bytes, Relation::GT, 4 * at as u32);
                b.select(exists, dwords[at], Value::ZERO)
            });
            (texel, is_served)
        } else {
            (
                self.read_numbers(row, usage, spot, Value::FALSE),
                self.has_numbers(row, usage),
            )
        };
        let is_fmask = self.has_traits(row, traits::FMASK, traits::FMASK);
        let b = &mut self.w.b;
        let texel = std::array::from_fn(|at| {
            let identity = b.uint(IDENTITY_FMASK[at]);
            b.select(is_fmask, identity, texel[at])
        });
        (texel, b.or(is_served, is_fmask))
    }

    /// Gives whether the image can be written so.
    fn store_any_texel(
        &mut self,
        image: &Image,
        operation: ImageOperation,
        (row, holds): (Row, Holds),
        spot: &Spot,
    ) -> Value {
        let mut registers = [Value::ZERO; 4];
        for (at, register) in moved(image).zip(0..) {
            registers[at] = self.stored_component(
                image,
                (operation, Handle::IN_REGISTERS),
                register,
                Type::U32,
            );
        }
        let (exec, b) = (self.w.exec(), &mut self.w.b);
        let (dwords, is_possible) = if operation.modifiers.contains(Has::PACKED) {
            let bytes = row.bytes(b);
            let first = b.with(Op::UMin, bytes, 4);
            let width = b.with(Op::Shl, first, 3);
            registers[0] = b.apply(Op::UField, [registers[0], Value::ZERO, width]);
            (registers, Value::TRUE)
        } else {
            let (format, is_srgb) = (row.format(b), row.has(b, traits::SRGB));
            let mut stored = format.unselect(b, &registers);
            stored[..3]
                .iter_mut()
                .for_each(|it| *it = convert_if(b, is_srgb, *it, bits::to_srgb));
            let dwords = format.encode(b, stored);
            (row.unbias(b, dwords), row.has(b, traits::CONVERTIBLE))
        };
        let (texel, lanes) = (b.vector(&dwords), b.and(exec, is_possible));
        let writers = self.unless_dry(lanes);
        for route in self.routes(row, holds, spot, operation.kind) {
            let (b, args) = (&mut self.w.b, [route.coordinates, route.element]);
            let place = b.op(Op::InArrays, b.ty(route.coordinates), args);
            let lanes = b.and(writers, route.lanes);
            b.effect(
                Op::ImageStore(route.array),
                [lanes, place, texel, route.block],
            );
        }
        let is_there = self.is_among(row, holds);
        self.w.b.and(is_there, is_possible)
    }
}
