//! Rebuilds wave IR with the host's inputs and outputs in place of its accesses to rings.

use mersey_gcn::{Ring, Role, Stage, fields};
use mersey_interface::{Cause, Features, Host, Stream};
use mersey_ir::{
    Array, AtomicOp, Block, Builder, Diagnostics, Graph, Input, Level, Module, Op, Output, Port,
    Relation, Space, Table, Type, Value,
};
use mersey_resolve::State;
use smallvec::SmallVec;

use super::addresses::{Access, Numbers};
use super::factors::tess_factor;
use super::layout::{patch_size, stream_dwords};
use super::links::Links;
use super::ranges::{Home, RingRange, Touched, Vertex};
use super::survey::Rings;
use crate::cfg::Program;

pub(crate) struct Linker<'a, 's> {
    pub module: &'a mut Module,
    pub approximations: &'a mut Diagnostics,
    pub errors: &'a mut Diagnostics,
    pub program: &'a Program,
    pub state: &'a mut State<'s>,
    pub host: &'a Host,
    pub links: Links<'a>,
    pub rings: &'a Rings,
    /// A bit for each port that is written somewhere.
    pub written: u128,
}

impl Linker<'_, '_> {
    /// Builds the linked form of a function in `b`, and gives what each of its values has become.
    pub fn run(mut self, wave: Graph<'_>, b: &mut Builder) -> Table<Value, Value> {
        b.reset(Level::Wave, wave.function.lanes(), 0);
        if matches!(self.program.stage, Stage::Ls | Stage::Es) && self.rings.has_atomics() {
            self.module
                .reserve(Array::Outputs, u32::from(Port::COUNT) + 1);
        }
        self.open_rings(b);
        let values = b.append(wave, 0, |b, value, args| match wave.function[value].op {
            op if op.space() == Some(Space::Ring) => {
                let inst = &wave.function[value];
                Some(match (self.rings.access(value), op) {
                    (Some(access), Op::Atomic(_, op)) => {
                        self.update(b, access, (op, inst.ty), args)
                    }
                    (Some(access), _) => self.access(b, access, args),
                    (None, Op::Atomic(..)) => b.zero(inst.ty),
                    (None, _) => Value::ZERO,
                })
            }
            Op::Input(Input::RingVertex) if self.program.role != Role::Copy => Some(Value::ZERO),
            // The lifter had to read it before it knew as what.
            op @ Op::Uniform(..) if wave.schedule.is_only_cast(value) => {
                Some(b.op(op, Type::F32, []))
            }
            _ => None,
        });
        if matches!(self.program.stage, Stage::Ls | Stage::Es) {
            b.switch_to(Block::ENTRY);
            let missing = self.links.consumed_ports().unwrap_or(0) & !self.written;
            for dword in (0..Port::COUNT).filter(|dword| missing >> dword & 1 != 0) {
                let args = [Value::TRUE, Value::ZERO, Value::ZERO];
                self.store_to_port(b, Port::of_vertex(dword), args);
            }
        }
        values
    }

    fn access(
        &mut self,
        b: &mut Builder,
        access: &Access,
        [lanes, address, value, _]: [Value; 4],
    ) -> Value {
        let dword = b.with(Op::Shr, address, access.unit.ilog2());
        if access.ring == Ring::GsVs {
            let (space, [exists, index]) = (
                Space::Private(Array::Vertices),
                self.in_vertices(b, access, dword, 1),
            );
            if !access.is_store {
                return b.load(space, [exists, index]);
            }
            let lanes = b.and(lanes, exists);
            b.effect(Op::Store(space), [lanes, index, value]);
        } else if access.is_store {
            self.write_ranges(b, access, [lanes, dword, value]);
        } else {
            let ranges = &self.rings.readable.reach(access.ring, &access.threads);
            return self.read_ranges(b, ranges, dword);
        }
        Value::NONE
    }

    /// Whether `count` dwords are among those that a geometry shader stores, and where.
    fn in_vertices(
        &mut self,
        b: &mut Builder,
        access: &Access,
        dword: Value,
        count: u32,
    ) -> [Value; 2] {
        let dwords = self.state.field(fields::GSVS_RING_ITEMSIZE).max(1);
        self.module.reserve(Array::Vertices, dwords);
        let index = b.with(
            Op::Sub,
            dword,
            self.rings.first_vertex.wrapping_sub(access.first),
        );
        [b.is(index, Relation::LT, dwords + 1 - count), index]
    }

    /// An atomic. A vertex does it on a private copy of its outputs, and a patch on the outputs themselves.
    fn update(
        &mut self,
        b: &mut Builder,
        access: &Access,
        (op, ty): (AtomicOp, Type),
        [exec, address, value, extra]: [Value; 4],
    ) -> Value {
        let dword = b.with(Op::Shr, address, access.unit.ilog2());
        let atomic = |b: &mut Builder, space, lanes, index| {
            b.build(Op::Atomic(space, op), ty, [lanes, index, value, extra])
        };
        if access.ring == Ring::GsVs {
            let [exists, index] = self.in_vertices(b, access, dword, ty.components().1 as u32);
            let lanes = b.and(exec, exists);
            return atomic(b, Space::Private(Array::Vertices), lanes, index);
        }
        let mut result = b.zero(ty);
        for (home, [lanes, vertex]) in self.written_homes(b, access, [exec, dword]) {
            let Home::Output(port) = home else {
                let message = "Vulkan takes factors and streamed vertices only as whole dwords, so this store is dropped";
                self.approximations
                    .note(b.origin(), Cause::UnsupportedInstruction, message);
                continue;
            };
            let old = if self.program.role == Role::Hull {
                self.check_port(b, port);
                atomic(b, Space::Output(port), lanes, vertex)
            } else {
                let (space, index) = (Space::Private(Array::Outputs), b.uint(port.dword.into()));
                let old = atomic(b, space, lanes, index);
                let new = b.load(space, [Value::TRUE, index]);
                if self.is_wanted(port) {
                    self.store_to_port(b, port, [lanes, vertex, new]);
                }
                old
            };
            let dwords = Vec::from_iter((0..ty.components().1).map(|at| {
                let [own, other] = [old, result].map(|it| b.extract(it, at as u8));
                b.select(lanes, own, other)
            }));
            result = b.vector(&dwords);
        }
        result
    }

    fn write_ranges(&mut self, b: &mut Builder, access: &Access, [exec, dword, value]: [Value; 3]) {
        for (home, [lanes, vertex]) in self.written_homes(b, access, [exec, dword]) {
            if let Home::Output(port) = home
                && self.module.private_dwords[Array::Outputs as usize] != 0
            {
                let args = [lanes, b.uint(port.dword.into()), value];
                b.effect(Op::Store(Space::Private(Array::Outputs)), args);
            }
            match home {
                Home::Output(port) if self.is_wanted(port) => {
                    self.store_to_port(b, port, [lanes, vertex, value])
                }
                Home::Export(output) => self.export(b, output, lanes, value),
                _ => {}
            }
        }
    }

    /// What a store may reach, each with the lanes in which it does and the vertex.
    fn written_homes(
        &mut self,
        b: &mut Builder,
        access: &Access,
        [exec, dword]: [Value; 2],
    ) -> SmallVec<[(Home, [Value; 2]); 1]> {
        let is_hull = self.program.role == Role::Hull;
        let threads = if is_hull {
            &access.threads[..]
        } else {
            &access.threads[..1]
        };
        let reach = self.rings.writable.reach(access.ring, threads);
        if is_hull
            && threads
                .iter()
                .any(|it| matches!(it, Numbers::Spaced { .. }))
        {
            let message =
                "its address has no bound, so it only reaches what other stores of its thread do";
            self.approximations
                .note(b.origin(), Cause::UnsupportedInstruction, message);
        }
        if reach.ranges.is_empty()
            && matches!(self.program.stage, Stage::Ls | Stage::Es)
            && threads != [Numbers::NONE]
        {
            let message = "a vertex has more than 128 dwords";
            self.errors.note(b.origin(), Cause::Limit, message);
        }
        let home = |&(range, _): &(RingRange, Vertex)| {
            let is_own = is_hull && matches!(range.home, Home::Output(port) if !port.is_patch);
            let vertex = if is_own {
                Vertex::Own
            } else {
                Vertex::Fixed(0)
            };
            let [vertex, is_here] = find_vertex(b, range, vertex, dword);
            let lanes = if reach.is_open {
                b.and(exec, is_here)
            } else {
                exec
            };
            (range.home, [lanes, vertex])
        };
        reach.ranges.iter().map(home).collect()
    }

    fn store_to_port(&mut self, b: &mut Builder, port: Port, args: [Value; 3]) {
        self.check_port(b, port);
        self.written |= 1u128.checked_shl(port.dword.into()).unwrap_or(0);
        b.effect(Op::Store(Space::Output(port)), args);
    }

    /// Exports a dword that is stored to a stream-out buffer, or to the buffer of factors.
    fn export(&mut self, b: &mut Builder, output: Output, lanes: Value, mut value: Value) {
        if let Output::TessFactor(_) = output {
            value = tess_factor(b, self.state, value);
        } else if self.module.streams.is_empty() {
            return;
        }
        b.effect(Op::Export(output), [lanes, value]);
    }

    fn check_port(&mut self, b: &Builder, port: Port) {
        if port.dword >= Port::COUNT {
            let message = "more than 128 dwords pass between the stages of tessellation";
            self.errors.note(b.origin(), Cause::Limit, message);
        }
    }

    fn read_ranges(&mut self, b: &mut Builder, reach: &Touched, dword: Value) -> Value {
        let mut value = Value::ZERO;
        for &(range, vertex) in reach.ranges.iter().rev() {
            let (space, port) = match range.home {
                Home::Input(port) => (Space::Input(port), port),
                Home::Output(port) => (Space::Output(port), port),
                Home::Export(_) => continue,
            };
            self.check_port(b, port);
            let [vertex, is_here] = find_vertex(b, range, vertex, dword);
            let loaded = b.load(space, [Value::TRUE, vertex]);
            value = if reach.is_open {
                b.select(is_here, loaded, value)
            } else {
                loaded
            };
        }
        value
    }

    /// Whether anything may read an output.
    fn is_wanted(&self, port: Port) -> bool {
        let wanted = self
            .links
            .consumed_ports()
            .map(|consumed| consumed | self.rings.read_back);
        wanted.is_none_or(|wanted| {
            wanted
                .checked_shr(port.dword.into())
                .is_some_and(|it| it & 1 != 0)
        })
    }

    /// Declares what the rings need. It comes before any instruction.
    fn open_rings(&mut self, b: &mut Builder) {
        let rings = self.rings;
        if rings.is_guess {
            let message = "the stage before is not known, so the layout of its outputs is a guess";
            self.approximations
                .note(None, Cause::UnsupportedState, message);
        }
        for (descriptor, buffer) in rings
            .streams
            .iter()
            .zip(0..)
            .filter_map(|(it, at)| Some(((*it)?, at)))
        {
            let stride = 4 * stream_dwords(self.state, buffer);
            self.module
                .streams
                .push(Stream::new(buffer.into(), descriptor, stride));
            self.module.geometry.buffer_streams[usize::from(buffer)] = self.links.stream().host;
        }
        if !self.module.streams.is_empty()
            && (self.module.generated.list.is_some()
                || !self.host.has(Features::TRANSFORM_FEEDBACK))
        {
            self.module.streams.clear();
            let message = "nothing is streamed out: that takes transform \
                feedback, and no rectangles or quads";
            self.approximations
                .note(None, Cause::MissingFeature, message);
        }
        if self.program.role == Role::Hull {
            self.module.shared_ports = rings.shared;
            self.copy_inputs(b);
        }
    }

    /// A hull shader's outputs may lie over its inputs, and then start with their values.
    fn copy_inputs(&mut self, b: &mut Builder) {
        let rings = self.rings;
        let [points, threads] = patch_size(self.state);
        let passes_on = self.links.next.is_some() || threads < points;
        let forwarded = rings.forwarded.iter().filter(|_| passes_on);
        for range in rings.writable.list.iter().chain(forwarded) {
            let Home::Output(port) = range.home else {
                continue;
            };
            let addresses =
                Vec::from_iter((0..range.count).map(|vertex| Numbers::one(range.address(vertex))));
            let reach = rings.inputs.reach(range.ring, &addresses);
            if reach.ranges.is_empty() || port.dword >= Port::COUNT || !self.is_wanted(port) {
                continue;
            }
            self.module.group_size[0] = self.module.group_size[0].max(range.count);
            let own = b.input(Input::Invocation, Type::U32);
            let vertex = if port.is_patch { Value::ZERO } else { own };
            let is_all = !port.is_patch && range.count >= points.max(threads);
            let lanes = if is_all {
                Value::TRUE
            } else {
                b.is(own, Relation::LT, range.count)
            };
            let start = b.with(Op::Mul, vertex, range.stride);
            let dword = b.with(Op::Add, start, range.base);
            let value = self.read_ranges(b, &reach, dword);
            self.store_to_port(b, port, [lanes, vertex, value]);
        }
    }
}

/// The vertex of a range that holds `dword`, and whether there is one.
fn find_vertex(b: &mut Builder, range: RingRange, vertex: Vertex, dword: Value) -> [Value; 2] {
    let offset = b.with(Op::Sub, dword, range.base);
    let vertex = match vertex {
        Vertex::Fixed(vertex) => b.uint(vertex),
        Vertex::Own => b.input(Input::Invocation, Type::U32),
        Vertex::Computed => {
            let quotient = b.with(Op::UDiv, offset, range.stride);
            b.with(Op::UMin, quotient, range.count - 1)
        }
    };
    let start = b.with(Op::Mul, vertex, range.stride);
    [vertex, b.test(Op::UCmp(Relation::EQ), start, offset)]
}
