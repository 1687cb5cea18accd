//! Loads and stores that go to another stage. In a survey they are probes, and afterwards ports.

use mersey_gcn::{self as gcn, Access, Buffer, Stage};
use mersey_interface::{Cause, Features, Stream};
use mersey_ir::{Array, Caching, Input, Op, Port, Relation, Space, Type, Value};

use super::Lifter;
use super::memory::{Place, Places};
use crate::link::Ring;
use crate::link::addresses::Numbers;
use crate::link::cells::{Cell, Home, Touched, Vertex};
use crate::link::survey::{Rings, dword_bytes, geometry_is_on_chip, patch_size, stream_dwords};
use crate::program::{Program, Role, writes_memory};

/// What is known of a program's rings.
#[derive(Clone, Copy)]
pub(crate) enum RingUse<'a> {
    None,
    /// They are being looked for.
    Survey,
    Known(&'a Rings),
}

impl RingUse<'_> {
    /// Whether the program may store to memory that is no ring.
    pub(super) fn leaves_stores(self, program: &Program) -> bool {
        let Self::Known(rings) = self else {
            return program.writes_memory;
        };
        let mut sites = program.sites.iter().zip(0..);
        sites.any(|(site, origin)| {
            writes_memory(site.instruction.opcode) && rings.of_site(origin).is_none()
        })
    }

    /// Whether an instruction goes to a ring, or may yet turn out to.
    pub(crate) fn may_hold(self, origin: u32) -> bool {
        match self {
            Self::None => false,
            Self::Survey => true,
            Self::Known(rings) => rings.of_site(origin).is_some(),
        }
    }
}

impl<'a> Lifter<'a, '_> {
    pub(super) fn is_survey(&self) -> bool {
        matches!(self.task.rings, RingUse::Survey)
    }

    fn rings(&self) -> Option<&'a Rings> {
        match self.task.rings {
            RingUse::Known(rings) => Some(rings),
            _ => None,
        }
    }

    /// An offset into a ring that the hardware gives the wave.
    pub(super) fn anchor(&mut self, ring: Ring, offset: u32) -> Value {
        match self.is_survey() {
            true => self
                .w
                .b
                .input(Input::Anchor(ring.number(), offset as u16), Type::U32),
            false => self.w.b.uint(offset),
        }
    }

    pub(super) fn lds_is_ring(&mut self) -> bool {
        match (self.program.stage, self.program.role) {
            (Stage::Ls, _) | (_, Role::Hull | Role::Domain) => true,
            (Stage::Es, _) | (_, Role::Geometry | Role::Copy) => geometry_is_on_chip(self.state),
            _ => false,
        }
    }

    /// `count` dwords from byte `address`, which are `step` bytes apart.
    pub(super) fn ring_places(&mut self, address: Value, count: u8, step: u32) -> Places {
        let (origin, first) = self.probed;
        let first = if origin == self.w.b.origin() {
            first
        } else {
            0
        };
        self.probed = (self.w.b.origin(), first + count);
        let place = |at: u8| Place {
            space: Space::Probe(first + at),
            address: self.w.b.with(Op::Add, address, step * u32::from(at)),
            in_range: Value::TRUE,
            byte: address,
        };
        (0..count).map(place).collect()
    }

    pub(super) fn refuse_ring(&mut self, place: Place) {
        if matches!(place.space, Space::Probe(_)) {
            self.unsupported("only whole dwords can be stored for another stage");
        }
    }

    /// Runs a buffer instruction that goes to a ring, or may. False if it is another.
    #[inline]
    pub(super) fn access_ring(&mut self, buffer: &Buffer, access: Access) -> bool {
        let may = match self.task.rings {
            RingUse::None => false,
            RingUse::Survey => !buffer.lds,
            RingUse::Known(rings) => rings.of_site(self.w.b.origin()).is_some(),
        };
        may && self.access_dwords(buffer, access)
    }

    fn access_dwords(&mut self, buffer: &Buffer, access: Access) -> bool {
        let (count, is_store) = match access {
            Access::Load(size) => (size.dwords(), false),
            Access::LoadFormat(count) => (count, false),
            Access::Store(size) => (size.dwords(), true),
            Access::StoreFormat(count) => (count, true),
            Access::Atomic(..) => return false,
        };
        let is_whole = match (access, buffer.format) {
            (Access::Load(size) | Access::Store(size), _) => size.bytes() >= 4,
            (_, format) => format.is_none_or(|(data, _)| data.bytes() == 4 * data.components()),
        };
        if !is_whole && !self.is_survey() {
            self.unsupported("only whole dwords can pass between stages");
        }
        // A store's own offset is swizzled, and its scalar offset is not.
        let unit = dword_bytes(self.program, is_store);
        let spread = if is_store { unit / 4 } else { 1 };
        let mut offset = self.w.b.uint(buffer.offset.into());
        if buffer.offen {
            let lane = self
                .w
                .vector(buffer.vaddr.plus(buffer.idxen.into()), Type::U32);
            offset = self.w.b.apply(Op::Add, [lane, offset]);
        }
        let terms = [
            self.w.b.with(Op::Mul, offset, spread),
            self.w.operand(buffer.soffset, Type::U32),
        ];
        let address = self.w.b.apply(Op::Add, terms);
        for (place, at) in self
            .ring_places(address, count, 4 * spread)
            .into_iter()
            .zip(0..)
        {
            if is_store {
                let value = self.w.vector(buffer.vdata.plus(at), Type::U32);
                self.store(place, value);
            } else {
                let value = self.load(place, Caching::Cached);
                self.w.set_vector(buffer.vdata.plus(at), value);
            }
        }
        true
    }

    /// The number of the dword that an address of this instruction names.
    fn dword_at(&mut self, address: Value, is_store: bool) -> Value {
        let is_lds = matches!(self.site().instruction.fields, gcn::Fields::DataShare(_));
        let unit = if is_lds {
            4
        } else {
            dword_bytes(self.program, is_store)
        };
        self.w.b.with(Op::Shr, address, unit.ilog2())
    }

    /// The index of a dword among the vertices that a geometry shader stores, and whether it has
    /// one.
    fn stored_vertex(&mut self, rings: &Rings, dword: Value) -> [Value; 2] {
        let dwords = self
            .state
            .bits(gcn::Register::VGT_GSVS_RING_ITEMSIZE, 0x7fff)
            .max(1);
        self.module.reserve(Array::Vertices, dwords);
        let index = self.w.b.with(Op::Sub, dword, rings.first_vertex);
        [index, self.w.b.is(index, Relation::LT, dwords)]
    }

    pub(super) fn load_from_ring(&mut self, number: u8, address: Value) -> Value {
        let Some(rings) = self.rings() else {
            let args = [self.w.exec(), address];
            return self.w.b.load(Space::Probe(number), args);
        };
        let Some(access) = rings.access(self.w.b.origin(), number) else {
            return Value::ZERO;
        };
        let dword = self.dword_at(address, false);
        if access.ring == Ring::GsVs {
            let [index, exists] = self.stored_vertex(rings, dword);
            return self
                .w
                .b
                .load(Space::Private(Array::Vertices), [exists, index]);
        }
        self.read_cells(&rings.readable.reach(access.ring, &access.threads), dword)
    }

    /// The vertex of a cell that holds `dword`, and whether there is one.
    fn find_vertex(&mut self, cell: Cell, vertex: Vertex, dword: Value) -> [Value; 2] {
        let b = &mut self.w.b;
        let offset = b.with(Op::Sub, dword, cell.base);
        let vertex = match vertex {
            Vertex::Fixed(vertex) => b.uint(vertex),
            Vertex::Own => b.input(Input::Invocation, Type::U32),
            Vertex::Computed => {
                let quotient = b.with(Op::UDiv, offset, cell.stride);
                b.with(Op::UMin, quotient, cell.count - 1)
            }
        };
        let start = b.with(Op::Mul, vertex, cell.stride);
        [vertex, b.test(Op::UCmp(Relation::EQ), start, offset)]
    }

    fn check_port(&mut self, port: Port) {
        if port.dword >= Port::COUNT {
            self.fail(
                Cause::Limit,
                "more than 128 dwords pass between the stages of tessellation",
            );
        }
    }

    fn read_cells(&mut self, reach: &Touched, dword: Value) -> Value {
        let mut value = Value::ZERO;
        for &(cell, vertex) in reach.cells.iter().rev() {
            let (space, port) = match cell.home {
                Home::Input(port) => (Space::Input(port), port),
                Home::Output(port) => (Space::Output(port), port),
                Home::Export(_) => continue,
            };
            self.check_port(port);
            let [vertex, is_here] = self.find_vertex(cell, vertex, dword);
            let b = &mut self.w.b;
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
    fn is_wanted(&self, rings: &Rings, port: Port) -> bool {
        let wanted = self
            .task
            .links
            .consumed_ports()
            .map(|consumed| consumed | rings.read_back);
        wanted.is_none_or(|wanted| {
            wanted
                .checked_shr(port.dword.into())
                .is_some_and(|it| it & 1 != 0)
        })
    }

    pub(super) fn store_to_port(&mut self, port: Port, [lanes, vertex, value]: [Value; 3]) {
        self.check_port(port);
        self.exported.ports |= 1u128.checked_shl(port.dword.into()).unwrap_or(0);
        self.w
            .b
            .effect(Op::Store(Space::Output(port)), [lanes, vertex, value]);
    }

    pub(super) fn store_to_ring(&mut self, number: u8, address: Value, value: Value) {
        let exec = self.w.exec();
        let Some(rings) = self.rings() else {
            self.w
                .b
                .effect(Op::Store(Space::Probe(number)), [exec, address, value]);
            return;
        };
        let Some(access) = rings.access(self.w.b.origin(), number) else {
            return;
        };
        let dword = self.dword_at(address, true);
        if access.ring == Ring::GsVs {
            let [index, exists] = self.stored_vertex(rings, dword);
            let lanes = self.w.b.and(exec, exists);
            self.w.b.effect(
                Op::Store(Space::Private(Array::Vertices)),
                [lanes, index, value],
            );
            return;
        }
        let is_hull = self.program.role == Role::Hull;
        let threads = if is_hull {
            &access.threads[..]
        } else {
            &access.threads[..1]
        };
        let reach = rings.writable.reach(access.ring, threads);
        if is_hull
            && threads
                .iter()
                .any(|it| matches!(it, Numbers::Spaced { .. }))
        {
            let message =
                "its address has no bound, so it only reaches what other stores of its thread do";
            self.approximate(Cause::UnsupportedInstruction, message);
        }
        if reach.cells.is_empty()
            && matches!(self.program.stage, Stage::Ls | Stage::Es)
            && threads != [Numbers::NONE]
        {
            self.fail(Cause::Limit, "a vertex has more than 128 dwords");
        }
        for &(cell, _) in &reach.cells {
            let is_own = is_hull && matches!(cell.home, Home::Output(port) if !port.is_patch);
            let [vertex, is_here] = self.find_vertex(
                cell,
                if is_own {
                    Vertex::Own
                } else {
                    Vertex::Fixed(0)
                },
                dword,
            );
            let lanes = if reach.is_open {
                self.w.b.and(exec, is_here)
            } else {
                exec
            };
            match cell.home {
                Home::Output(port) if self.is_wanted(rings, port) => {
                    self.store_to_port(port, [lanes, vertex, value])
                }
                Home::Export(output) => self.export_from_ring(output, lanes, value),
                _ => {}
            }
        }
    }

    /// Declares what the rings need. It comes before any instruction.
    pub(super) fn open_rings(&mut self) {
        let Some(rings) = self.rings() else { return };
        if rings.is_guess {
            self.concede(
                Cause::UnsupportedState,
                "the stage before is not known, so the layout of its outputs is a guess",
            );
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
        }
        if !self.module.streams.is_empty()
            && (self.report.followers.list.is_some()
                || !self.host.has(Features::TRANSFORM_FEEDBACK))
        {
            self.module.streams.clear();
            self.concede(
                Cause::MissingFeature,
                "nothing is streamed out: that takes transform \
                feedback, and no rectangles or quads",
            );
        }
        if self.program.role == Role::Hull {
            self.module.shared_ports = rings.shared;
            self.copy_inputs(rings);
        }
    }

    /// A hull shader's outputs may lie over its inputs, and then start with their values.
    fn copy_inputs(&mut self, rings: &Rings) {
        let [points, threads] = patch_size(self.state);
        let passes_on = self.task.links.next.is_some() || threads < points;
        let forwarded = rings.forwarded.iter().filter(|_| passes_on);
        for cell in rings.writable.list.iter().chain(forwarded) {
            let Home::Output(port) = cell.home else {
                continue;
            };
            let addresses =
                Vec::from_iter((0..cell.count).map(|vertex| Numbers::one(cell.address(vertex))));
            let reach = rings.inputs.reach(cell.ring, &addresses);
            if reach.cells.is_empty() || port.dword >= Port::COUNT || !self.is_wanted(rings, port) {
                continue;
            }
            self.module.group_size[0] = self.module.group_size[0].max(cell.count);
            let b = &mut self.w.b;
            let own = b.input(Input::Invocation, Type::U32);
            let vertex = if port.is_patch { Value::ZERO } else { own };
            let is_all = !port.is_patch && cell.count >= points.max(threads);
            let lanes = if is_all {
                Value::TRUE
            } else {
                b.is(own, Relation::LT, cell.count)
            };
            let start = b.with(Op::Mul, vertex, cell.stride);
            let dword = b.with(Op::Add, start, cell.base);
            let value = self.read_cells(&reach, dword);
            self.store_to_port(port, [lanes, vertex, value]);
        }
    }
}
