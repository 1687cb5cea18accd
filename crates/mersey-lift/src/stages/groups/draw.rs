//! What a group reads of its draw: the arguments, the indices, and which primitives are its own.

use mersey_gcn::Register;
use mersey_interface::{Constant, Resource};
use mersey_ir::{Builder, Module, Op, Relation, Space, Type, Value};

use super::shape::Shape;

/// The draw's indices.
#[derive(Clone, Copy)]
pub(super) struct Indices {
    space: Space,
    /// The bytes of each, or 0 if they only count up.
    bytes: Value,
    first: Value,
    pub count: Value,
    restarts: bool,
}

impl Indices {
    /// The index at a place, in some lanes.
    pub fn at(&self, b: &mut Builder, lanes: Value, place: Value) -> Value {
        let (is_indexed, number) = (
            b.is(self.bytes, Relation::NE, 0),
            b.apply(Op::Add, [self.first, place]),
        );
        let byte = b.apply(Op::Mul, [number, self.bytes]);
        let args = [b.and(is_indexed, lanes), b.with(Op::Shr, byte, 2)];
        let dword = b.load(self.space, args);
        let within = b.with(Op::BitAnd, byte, 3);
        let [offset, bits] = [within, self.bytes].map(|it| b.with(Op::Shl, it, 3));
        let index = b.apply(Op::UField, [dword, offset, bits]);
        b.select(is_indexed, index, place)
    }

    /// Whether a place holds a vertex, and so is neither past the end nor a restart.
    pub fn has_vertex(&self, b: &mut Builder, place: Value) -> Value {
        let is_inside = b.test(Op::UCmp(Relation::LT), place, self.count);
        if !self.restarts {
            return is_inside;
        }
        let (index, bits) = (self.at(b, is_inside, place), b.with(Op::Shl, self.bytes, 3));
        let restart = b.word(Constant::Register(Register::VGT_MULTI_PRIM_IB_RESET_INDX.0));
        let restart = b.apply(Op::UField, [restart, Value::ZERO, bits]);
        let tests = [
            b.test(Op::UCmp(Relation::NE), index, restart),
            b.is(self.bytes, Relation::EQ, 0),
        ];
        let is_vertex = b.or(tests[0], tests[1]);
        b.and(is_inside, is_vertex)
    }
}

/// A group's part of the draw. All is uniform, but for the strip.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub indices: Indices,
    /// What the draw adds to each index, and to each instance's number.
    pub bases: [Value; 2],
    /// Its first instance, the number of its first primitive in that, and how many primitives it has.
    instance: Value,
    pub first: Value,
    pub count: Value,
    /// The primitives that it has of each instance, if it may have several.
    each: Option<Value>,
    /// Where the strip of a lane's vertex starts, and the number of its primitive in that.
    pub strip: [Value; 2],
    /// Where the next loop over the indices starts.
    from: Value,
}

/// A phi of a loop of one block, with its first value.
fn phi(b: &mut Builder, first: Value, is_uniform: bool) -> Value {
    let phi = b.phi(b.block(), Type::U32);
    b.args_mut(phi)[0] = first;
    b.set_uniform(phi, is_uniform);
    phi
}

impl Share {
    /// That of group `number`, if no index restarts a strip. A lane's vertex is in its primitive `own`.
    pub fn of(
        b: &mut Builder,
        module: &mut Module,
        shape: &Shape,
        [number, own]: [Value; 2],
        restarts: bool,
    ) -> Self {
        let [arguments, space] =
            [Resource::Arguments, Resource::Indices].map(|it| Space::Buffer(module.declare(it)));
        let [bytes, count, instances, third, fourth, fifth] = [0, 1, 2, 3, 4, 5].map(|at| {
            let at = b.uint(at);
            b.load(arguments, [Value::TRUE, at])
        });
        let is_indexed = b.is(bytes, Relation::NE, 0);
        let bases = [
            b.select(is_indexed, fourth, third),
            b.select(is_indexed, fifth, fourth),
        ];

        let primitives = shape.assembly.count(b, count);
        let rounded = b.with(Op::Add, primitives, shape.primitives - 1);
        let groups = b.with(Op::UDiv, rounded, shape.primitives);
        let groups = b.with(Op::UMax, groups, 1);
        let batch = b.apply(Op::UDiv, [number, groups]);
        let earlier = b.apply(Op::Mul, [batch, groups]);
        let within = b.apply(Op::Sub, [number, earlier]);
        let first = b.with(Op::Mul, within, shape.primitives);
        let left = b.apply(Op::Sub, [primitives, first]);
        let left = b.with(Op::UMin, left, shape.primitives);

        let each = shape.packs_instances.then(|| b.with(Op::UMax, left, 1));
        let packed = match shape.packs_instances {
            true => {
                let args = [b.uint(shape.primitives), b.with(Op::UMax, primitives, 1)];
                let fitting = b.apply(Op::UDiv, args);
                b.with(Op::UMax, fitting, 1)
            }
            false => b.uint(1),
        };
        let instance = b.apply(Op::Mul, [batch, packed]);
        let end = b.apply(Op::UMax, [instances, instance]);
        let later = b.apply(Op::Sub, [end, instance]);
        let drawn = b.apply(Op::UMin, [later, packed]);
        let mut share = Self {
            indices: Indices {
                space,
                bytes,
                first: third,
                count,
                restarts,
            },
            bases,
            instance,
            first,
            count: b.apply(Op::Mul, [left, drawn]),
            each,
            strip: [Value::ZERO; 2],
            from: Value::ZERO,
        };
        share.strip[1] = share.locate(b, own)[1];
        share
    }

    /// The instance of one of the group's primitives, and its number in that.
    pub fn locate(&self, b: &mut Builder, own: Value) -> [Value; 2] {
        let [instances, rest] = self.each.map_or([Value::ZERO, own], |each| {
            let instances = b.apply(Op::UDiv, [own, each]);
            let whole = b.apply(Op::Mul, [instances, each]);
            [instances, b.apply(Op::Sub, [own, whole])]
        });
        [[self.instance, instances], [self.first, rest]].map(|it| b.apply(Op::Add, it))
    }

    /// With restarts, a group has the primitives whose last vertices lie between these two places.
    fn window(&self, b: &mut Builder, shape: &Shape) -> [Value; 2] {
        let ends = [self.first, b.apply(Op::Add, [self.first, self.count])];
        ends.map(|primitive| {
            let steps = b.with(Op::Mul, primitive, shape.assembly.step);
            b.with(Op::Add, steps, shape.assembly.first - 1)
        })
    }

    /// Chooses where the search for the start of the strip begins. To number the primitives, all must be counted.
    pub fn start_search(&mut self, b: &mut Builder, shape: &Shape, are_numbered: bool) {
        let ([start, _], is_used) = (self.window(b, shape), b.is(self.count, Relation::NE, 0));
        let goes_back = b.and(is_used, (!are_numbered).into());
        self.from = b.select(goes_back, start, Value::ZERO);
    }

    /// The body of the loop that goes back from there. Gives whether to go on.
    pub fn find_strip(&mut self, b: &mut Builder) -> Value {
        let start = phi(b, self.from, true);
        let before = b.with(Op::Sub, start, 1);
        b.args_mut(start)[1] = before;
        self.from = start;
        self.indices.has_vertex(b, before)
    }

    /// The body of the loop that goes on to the end of the window, and counts primitives. Each lane keeps the
    /// strip of its `own`. Gives whether to go on.
    pub fn find_primitives(&mut self, b: &mut Builder, shape: &Shape, own: Value) -> Value {
        let [place, start, before, count] =
            [self.from, self.from, Value::ZERO, Value::ZERO].map(|it| phi(b, it, true));
        let kept = [Value::ZERO; 2].map(|it| phi(b, it, false));
        let ([window, end], assembly) = (self.window(b, shape), shape.assembly);
        let (has_vertex, next) = (self.indices.has_vertex(b, place), b.with(Op::Add, place, 1));
        let lengths = [next, place].map(|it| b.apply(Op::Sub, [it, start]));
        let [with, without] = lengths.map(|it| assembly.count(b, it));
        let is_new = b.test(Op::UCmp(Relation::NE), with, without);
        let completes = b.and(has_vertex, is_new);
        let tests = [
            b.test(Op::UCmp(Relation::GE), place, window),
            b.test(Op::UCmp(Relation::LT), place, end),
        ];
        let is_within = b.and(tests[0], tests[1]);
        let is_earlier = b.not(tests[0]);
        let [is_ours, is_earlier] = [is_within, is_earlier].map(|it| b.and(completes, it));
        let is_own = b.test(Op::UCmp(Relation::EQ), count, own);
        let keeps = b.and(is_ours, is_own);

        self.strip = [
            b.select(keeps, start, kept[0]),
            b.select(keeps, without, kept[1]),
        ];
        [self.first, self.count] = [(before, is_earlier), (count, is_ours)].map(|(sum, adds)| {
            let one = b.bit(adds);
            b.apply(Op::Add, [sum, one])
        });
        let nexts = [
            next,
            b.select(has_vertex, start, next),
            self.first,
            self.count,
            self.strip[0],
            self.strip[1],
        ];
        for (phi, value) in [place, start, before, count, kept[0], kept[1]]
            .into_iter()
            .zip(nexts)
        {
            b.args_mut(phi)[1] = value;
        }
        b.test(Op::UCmp(Relation::LT), next, end)
    }
}
