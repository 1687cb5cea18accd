//! The test of a ray against one node of a bounding volume hierarchy. `docs/ps5.md` has the layouts.
//!
//! A node's pointer is its offset over 8, with its kind in the low three bits. Lanes may be at nodes of any
//! kinds, so both tests are done on the same dwords, and the kind picks the result.

use std::array::from_fn;

use mersey_gcn::{Image, ImageModifiers, ImageOperation, Operand};
use mersey_ir::wide::{self, Pair};
use mersey_ir::{Builder, Caching, Op, Relation, SIGN, Size, Type, Value};

use super::Lifter;
use super::d16::{Numbers, widened};

/// The kinds of node after the four of triangles.
const HALF_BOXES: u32 = 4;
const BOXES: u32 = 5;
const NO_NODE: u32 = u32::MAX;
/// For each corner, a nibble for each kind of triangle: which of the node's five vertices it is.
const CORNERS: [u32; 3] = [0x2210, 0x4331, 0x0422];
/// The pairs of children that are put in order, one after another.
const SORTING: [[usize; 2]; 5] = [[0, 2], [1, 3], [0, 1], [2, 3], [1, 2]];

type Vector = [Value; 3];

struct Ray {
    extent: Value,
    origin: Vector,
    direction: Vector,
    inverse: Vector,
}

fn each(b: &mut Builder, op: Op, x: Vector, y: Vector) -> Vector {
    from_fn(|axis| b.apply(op, [x[axis], y[axis]]))
}

fn fold(b: &mut Builder, op: Op, [x, y, z]: Vector) -> Value {
    let first = b.apply(op, [x, y]);
    b.apply(op, [first, z])
}

/// `x · (y × z)`.
fn triple(b: &mut Builder, x: Vector, y: Vector, z: Vector) -> Value {
    let turned = |it: Vector, by: usize| from_fn(|axis| it[(axis + by) % 3]);
    let [ahead, behind] =
        [[1, 2], [2, 1]].map(|by| each(b, Op::FMul, turned(y, by[0]), turned(z, by[1])));
    let cross = each(b, Op::FSub, ahead, behind);
    let terms = each(b, Op::FMul, x, cross);
    fold(b, Op::FAdd, terms)
}

/// The one of `values` that an index names, or else the last.
fn pick(b: &mut Builder, index: Value, values: &[Value]) -> Value {
    let (&last, others) = values.split_last().expect("there is a value");
    others.iter().zip(0..).fold(last, |other, (&value, at)| {
        let is_named = b.is(index, Relation::EQ, at);
        b.select(is_named, value, other)
    })
}

fn nibble(b: &mut Builder, table: Value, at: Value) -> Value {
    let args = [table, b.with(Op::Shl, at, 2), b.uint(4)];
    b.apply(Op::UField, args)
}

impl Ray {
    /// The distance as a fraction, and two weights over the same denominator or else the triangle's word and a flag.
    ///
    /// A weight is that of the opposite edge alone, and changes only its sign if that is reversed. So no ray
    /// passes between two triangles.
    fn triangle(
        &self,
        b: &mut Builder,
        node: &[Value],
        kind: Value,
        gives_weights: Value,
    ) -> [Value; 4] {
        let corners = CORNERS.map(|table| {
            let table = b.uint(table);
            let vertex = nibble(b, table, kind);
            from_fn(|axis| {
                let bits = pick(b, vertex, &[0, 3, 6, 9, 12].map(|first| node[first + axis]));
                b.cast(bits, Type::F32)
            })
        });
        let (near, half) = (
            corners.map(|it| each(b, Op::FSub, it, self.origin)),
            b.float(0.5),
        );
        let weights = [[2, 1], [0, 2], [1, 0]].map(|[to, from]| {
            let (edge, sum) = (
                each(b, Op::FSub, corners[to], corners[from]),
                each(b, Op::FAdd, near[to], near[from]),
            );
            let twice = triple(b, self.direction, edge, sum);
            b.apply(Op::FMul, [twice, half])
        });
        let sides = [1, 2].map(|it| each(b, Op::FSub, corners[it], corners[0]));
        let (numerator, denominator) = (
            triple(b, near[0], sides[1], sides[0]),
            fold(b, Op::FAdd, weights),
        );

        let (zero, bits) = (b.zero(Type::F32), b.cast(denominator, Type::U32));
        let (sign, size) = (
            b.with(Op::BitAnd, bits, SIGN),
            b.apply(Op::FAbs, [denominator]),
        );
        let mut hits = b.test(Op::FCmp(Relation::GT), size, zero);
        for term in weights.into_iter().chain([numerator]) {
            let bits = b.cast(term, Type::U32);
            let bits = b.apply(Op::BitXor, [bits, sign]);
            let share = b.cast(bits, Type::F32);
            let is_inside = b.test(Op::FCmp(Relation::GE), share, zero);
            hits = b.and(hits, is_inside);
        }
        let [numerator, denominator] =
            [(numerator, f32::INFINITY), (denominator, 1.0)].map(|(value, missed)| {
                let missed = b.float(missed);
                let value = b.select(hits, value, missed);
                b.cast(value, Type::U32)
            });

        // The node's last word says which corners were the second and the third before it was packed.
        let (word, weights, byte) = (
            node[15],
            weights.map(|it| b.cast(it, Type::U32)),
            b.with(Op::Shl, kind, 1),
        );
        let sources = nibble(b, word, byte);
        let [third, fourth] = [(0, word), (2, b.bit(hits))].map(|(low, other)| {
            let source = b.field(sources, low, 2);
            let weight = pick(b, source, &weights);
            b.select(gives_weights, weight, other)
        });
        [numerator, denominator, third, fourth]
    }

    /// Where it enters a box, and whether it does so before it leaves or ends.
    fn enters(&self, b: &mut Builder, bounds: [Vector; 2], growth: Value) -> (Value, Value) {
        let zero = b.zero(Type::F32);
        let [low, high] = bounds.map(|planes| {
            let distances = each(b, Op::FSub, planes, self.origin);
            each(b, Op::FMul, distances, self.inverse)
        });
        let rises = self
            .inverse
            .map(|it| b.test(Op::FCmp(Relation::GE), it, zero));
        let [entry, exit] =
            [(Op::FMax, low, high), (Op::FMin, high, low)].map(|(op, rising, falling)| {
                let times = from_fn(|axis| b.select(rises[axis], rising[axis], falling[axis]));
                fold(b, op, times)
            });
        let is_box = b.test(Op::FCmp(Relation::ORDERED), entry, exit);
        let (entry, exit) = (
            b.apply(Op::FMax, [entry, zero]),
            b.apply(Op::FMin, [exit, self.extent]),
        );
        let exit = b.apply(Op::FMul, [exit, growth]);
        let is_met = b.test(Op::FCmp(Relation::LE), entry, exit);
        (entry, b.and(is_box, is_met))
    }

    /// The children whose boxes it meets. The descriptor's second word says whether the nearest come first.
    fn boxes(&self, b: &mut Builder, node: &[Value], is_wide: Value, control: Value) -> [Value; 4] {
        let (steps, sorts) = (b.field(control, 23, 8), b.is(control, Relation::GE, SIGN));
        let args = [
            b.op(Op::UToF, Type::F32, [steps]),
            b.float(f32::EPSILON / 2.0),
        ];
        let args = [b.apply(Op::FMul, args), b.float(1.0)];
        let (growth, none) = (b.apply(Op::FAdd, args), b.uint(NO_NODE));
        let mut children: [[Value; 2]; 4] = from_fn(|child| {
            let bounds = [0, 3].map(|first| {
                from_fn(|axis| {
                    let at = 6 * child + first + axis;
                    let (wide, half) = (
                        b.cast(node[4 + at], Type::F32),
                        widened(b, node[4 + at / 2], at as u8 % 2, Numbers::FLOATS),
                    );
                    let half = b.cast(half, Type::F32);
                    b.select(is_wide, wide, half)
                })
            });
            let (entry, is_met) = self.enters(b, bounds, growth);
            [b.select(is_met, node[child], none), entry]
        });
        for places in SORTING {
            let [first, second] = places.map(|it| children[it]);
            let tests = [
                b.is(second[0], Relation::NE, NO_NODE),
                b.test(Op::FCmp(Relation::LT), second[1], first[1]),
            ];
            let (is_nearer, is_missed) = (
                b.and(tests[0], tests[1]),
                b.is(first[0], Relation::EQ, NO_NODE),
            );
            let is_reversed = b.or(is_nearer, is_missed);
            let swaps = b.and(sorts, is_reversed);
            children[places[0]] = wide::select(b, swaps, second, first);
            children[places[1]] = wide::select(b, swaps, first, second);
        }
        children.map(|it| it[0])
    }
}

impl Lifter<'_, '_> {
    /// The node's pointer, and the ray. With `a16`, the last six values are halves.
    fn ray(&mut self, image: &Image, is_wide: bool) -> (Pair, Ray) {
        let first = 1 + u8::from(is_wide);
        let pointer = [0, 1].map(|at| {
            if at < first {
                self.w.vector(image.address(at), Type::U32)
            } else {
                Value::ZERO
            }
        });
        let mut value = |at: u8| match at.checked_sub(4).filter(|_| image.a16) {
            None => self.w.vector(image.address(first + at), Type::F32),
            Some(half) => {
                let dword = self
                    .w
                    .vector(image.address(first + 4 + half / 2), Type::U32);
                let value = widened(&mut self.w.b, dword, half % 2, Numbers::FLOATS);
                self.w.b.cast(value, Type::F32)
            }
        };
        let extent = value(0);
        let [origin, direction, inverse] =
            [1, 4, 7].map(|first| [0, 1, 2].map(|axis| value(first + axis)));
        (
            pointer,
            Ray {
                extent,
                origin,
                direction,
                inverse,
            },
        )
    }

    /// Loads the `count` dwords of a node that start at a byte of it.
    fn load_node(&mut self, address: Pair, (first, count): (u64, u8), exists: Value) -> Vec<Value> {
        let offset = wide::constant(&mut self.w.b, first);
        let address = wide::add(&mut self.w.b, address, offset);
        self.touch_raw(address, Size::in_memory(4 * count));
        let places = self.guest_places(address, exists, count);
        places
            .into_iter()
            .map(|it| self.load(it, Caching::Cached))
            .collect()
    }

    #[inline(never)]
    pub(super) fn intersect_ray(&mut self, image: &Image, operation: ImageOperation) {
        let (pointer, ray) = self.ray(
            image,
            operation.modifiers.contains(ImageModifiers::WIDE_NODE),
        );
        let words = [0, 1, 2, 3].map(|at| {
            self.w
                .operand(Operand::Sgpr(image.resource.plus(at)), Type::U32)
        });
        let b = &mut self.w.b;
        let [three, six, eight] = [3, 6, 8].map(|it| b.uint(it));
        let (kind, number) = (
            b.field(pointer[0], 0, 3),
            wide::shift(b, Op::Shr, pointer, three),
        );
        let (base, last) = (
            [words[0], b.field(words[1], 0, 8)],
            [words[2], b.field(words[3], 0, 10)],
        );
        let terms = [
            wide::shift(b, Op::Shl, base, eight),
            wide::shift(b, Op::Shl, number, six),
        ];
        let address = wide::add(b, terms[0], terms[1]);
        let tests = [
            wide::compare(b, Op::UCmp(Relation::LE), number, last),
            b.is(kind, Relation::LE, BOXES),
        ];
        let (exists, is_wide) = (b.and(tests[0], tests[1]), b.is(kind, Relation::EQ, BOXES));
        let goes_on = b.and(exists, is_wide);
        let node = [
            self.load_node(address, (0, 16), exists),
            self.load_node(address, (64, 12), goes_on),
        ]
        .concat();

        let b = &mut self.w.b;
        let mode = b.field(words[3], 24, 1);
        let (gives_weights, is_triangle, none) = (
            b.is(mode, Relation::NE, 0),
            b.is(kind, Relation::LT, HALF_BOXES),
            b.uint(NO_NODE),
        );
        let corner = b.field(kind, 0, 2);
        let (hit, children) = (
            ray.triangle(b, &node, corner, gives_weights),
            ray.boxes(b, &node, is_wide, words[1]),
        );
        let results: [_; 4] = from_fn(|at| {
            let result = b.select(is_triangle, hit[at], children[at]);
            b.select(exists, result, none)
        });
        self.set_vectors(image.vdata, &results);
    }
}
