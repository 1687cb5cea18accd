//! Finds which accesses of a program go to rings, and what stands for the places that they reach.

use mersey_gcn::{Fields, GsMode, LsHsConfig, Register, Stage, TessDomain, TfParam};
use mersey_interface::{Cause, Diagnostic, Slot};
use mersey_ir::{Graph, Op, Output, Port, Space};
use rustc_hash::FxHashMap;

use super::addresses::{Numbers, Rehearsal};
use super::anchors::Anchors;
use super::cells::{Cell, Cells, Home};
use super::{Ring, Supply, hull};
use crate::program::{Program, Role};
use crate::state::{Question, State};

/// The most dwords of rings that the instructions of a program may name.
const MAX_ACCESSES: usize = 4096;
/// The most control points in a patch, and dwords in a streamed vertex, that every host takes.
const MAX_POINTS: u32 = 32;
const MAX_STREAMED_DWORDS: u32 = 128;
/// The dwords between two components of a vertex in the ring that ES writes, if that is off chip.
const ESGS_ROW: u32 = 64;

/// One dword of an instruction that goes to a ring.
#[derive(Debug)]
pub(crate) struct Access {
    pub ring: Ring,
    pub is_store: bool,
    /// The dwords of the ring that it may name, in each thread.
    pub threads: Vec<Numbers>,
}

/// What a survey has found.
#[derive(Debug, Default)]
pub(crate) struct Rings {
    accesses: Vec<Access>,
    /// The index of each access, by its site and its number within that.
    numbers: FxHashMap<(u32, u8), usize>,
    sites: FxHashMap<u32, Ring>,
    /// What the stage before has written, what loads see, and what stores can change.
    pub inputs: Cells,
    pub readable: Cells,
    pub writable: Cells,
    /// A hull shader's inputs, as the outputs that pass them on.
    pub forwarded: Vec<Cell>,
    /// A bit for each output that is read back, and for each that passes between threads.
    pub read_back: u128,
    pub shared: u128,
    /// The first dword of what a geometry shader stores.
    pub first_vertex: u32,
    /// The V# of each stream-out buffer.
    pub streams: [Option<Slot>; 4],
    /// The layout of the inputs is a guess, since the stage before is not known.
    pub is_guess: bool,
}

/// The control points that enter a hull shader, and its threads.
pub(crate) fn patch_size(state: &mut State<'_>) -> [u32; 2] {
    let config = LsHsConfig(state.bits(Register::VGT_LS_HS_CONFIG, 0xf_ff00));
    [config.input_points(), config.output_points()].map(|count| count.clamp(1, MAX_POINTS))
}

pub(crate) fn geometry_is_on_chip(state: &mut State<'_>) -> bool {
    GsMode(state.bits(Register::VGT_GS_MODE, 3 << 21)).on_chip() != 0
}

/// The dwords of a vertex that ES writes.
pub(crate) fn vertex_dwords(state: &mut State<'_>) -> u32 {
    state.bits(Register::VGT_ESGS_RING_ITEMSIZE, 0x7fff)
}

/// The dwords between the vertices that a geometry shader is given.
pub(crate) fn vertex_stride(state: &mut State<'_>) -> u32 {
    if geometry_is_on_chip(state) {
        vertex_dwords(state).clamp(1, Port::COUNT.into())
    } else {
        1
    }
}

/// The bytes of an address that make one dword of a ring, in a program's access to a buffer. The
/// dwords of a lane lie apart in the rings of a geometry shader, with other lanes' between them.
pub(crate) fn dword_bytes(program: &Program, is_store: bool) -> u32 {
    match (program.stage, program.role, is_store) {
        (Stage::Es, _, true) => 4 * ESGS_ROW,
        (_, Role::Geometry, true) | (_, Role::Copy, false) => 64,
        _ => 4,
    }
}

/// The ring that a program's LDS is.
fn ring_in_lds(program: &Program, is_store: bool) -> Ring {
    match (program.stage, program.role, is_store) {
        (Stage::Es, _, true) | (_, Role::Geometry, false) => Ring::EsGs,
        (_, Role::Geometry | Role::Copy, _) => Ring::GsVs,
        _ => Ring::Lds,
    }
}

/// A cell for each port, for `count` vertices that are `stride` dwords apart.
fn vertices(ring: Ring, [row, stride, count]: [u32; 3], dwords: u32) -> impl Iterator<Item = Cell> {
    (0..dwords.min(Port::COUNT.into())).map(move |dword| {
        let home = Home::Input(Port::of_vertex(dword as u8));
        Cell {
            ring,
            base: row * dword,
            stride,
            count,
            home,
        }
    })
}

impl Rings {
    /// Surveys a program that was lowered with probes.
    pub fn of(
        graph: Graph<'_>,
        program: &Program,
        supply: Option<&Supply>,
        state: &mut State<'_>,
    ) -> Result<Self, Diagnostic> {
        let mut rings = Self::default();
        let (anchors, mut probes, mut units) =
            (Anchors::of(graph, program), Vec::new(), Vec::new());
        for &value in graph.schedule.all() {
            let inst = &graph.function[value];
            let (Op::Load(Space::Probe(number), _) | Op::Store(Space::Probe(number))) = inst.op
            else {
                continue;
            };
            let (site, is_store) = (&program.sites[inst.origin as usize], inst.op.has_effect());
            let (ring, unit) = match (site.instruction.fields, anchors.ring(inst)) {
                (Fields::DataShare(_), _) => (ring_in_lds(program, is_store), 4),
                (_, Some(ring)) => (ring, dword_bytes(program, is_store)),
                _ => continue,
            };
            if let Ring::Stream(buffer) = ring {
                rings.streams[usize::from(buffer)] = site.descriptor;
            }
            rings.sites.insert(inst.origin, ring);
            rings.numbers.insert((inst.origin, number), probes.len());
            rings.accesses.push(Access {
                ring,
                is_store,
                threads: Vec::new(),
            });
            probes.push(value);
            units.push(unit);
        }
        let too_much = || {
            Diagnostic::new(
                Cause::Limit,
                "its accesses to rings are too many, or too involved",
            )
        };
        if probes.len() > MAX_ACCESSES {
            return Err(too_much());
        }
        let threads = match program.stage {
            Stage::Hs => Vec::from_iter((0..patch_size(state)[1]).map(Some)),
            Stage::Ls => vec![Some(0), Some(1)],
            _ => vec![None],
        };
        let mut rehearsal = Rehearsal::new(graph, &probes, state);
        for thread in threads {
            let found = rehearsal.run(&probes, thread).ok_or_else(too_much)?;
            for ((access, bytes), &unit) in rings.accesses.iter_mut().zip(found).zip(&units) {
                access.threads.push(bytes.divided_by(unit));
            }
        }
        rings.place_inputs(program, supply, state);
        rings.place_outputs(program, state);
        Ok(rings)
    }

    /// The ring that an instruction goes to.
    pub fn of_site(&self, origin: u32) -> Option<Ring> {
        self.sites.get(&origin).copied()
    }

    /// A dword of an instruction, unless it is dead.
    pub fn access(&self, origin: u32, number: u8) -> Option<&Access> {
        self.numbers
            .get(&(origin, number))
            .map(|&at| &self.accesses[at])
    }

    fn stores(&self, ring: Ring) -> impl Iterator<Item = &Access> {
        self.accesses
            .iter()
            .filter(move |it| it.is_store && it.ring == ring)
    }

    /// What the next stage of tessellation can read.
    pub fn supply(&self, program: &Program, state: &mut State<'_>) -> Supply {
        if program.stage == Stage::Ls {
            let stride = self.stores(Ring::Lds).find_map(hull::stride).unwrap_or(0);
            let cells = vertices(Ring::Lds, [1, stride, patch_size(state)[0]], stride).collect();
            return Supply {
                cells,
                ..Supply::default()
            };
        }
        let as_input = |cell: &Cell| match cell.home {
            Home::Output(port) => Some(Cell {
                home: Home::Input(port),
                ..*cell
            }),
            _ => None,
        };
        let written = self.writable.list.iter().chain(&self.forwarded);
        Supply {
            cells: written.filter_map(as_input).collect(),
            ..Supply::default()
        }
    }

    fn place_inputs(&mut self, program: &Program, supply: Option<&Supply>, state: &mut State<'_>) {
        match (program.role, supply) {
            (Role::Geometry, _) => {
                let (stride, count) = (vertex_stride(state), state.primitive().vertices());
                let row = if geometry_is_on_chip(state) {
                    1
                } else {
                    ESGS_ROW
                };
                self.inputs.extend(vertices(
                    Ring::EsGs,
                    [row, stride, count],
                    vertex_dwords(state),
                ));
            }
            (Role::Hull | Role::Domain, Some(supply)) => {
                self.inputs.extend(supply.cells.iter().copied())
            }
            (Role::Hull | Role::Domain, None) => {
                let mut loads = self.accesses.iter().filter(|it| !it.is_store);
                self.is_guess = loads.clone().next().is_some();
                let stride = loads.find_map(hull::stride).unwrap_or(Port::COUNT.into());
                for ring in [Ring::Lds, Ring::OffChip] {
                    self.inputs
                        .extend(vertices(ring, [1, stride, patch_size(state)[0]], stride));
                }
            }
            _ => {}
        }
    }

    fn place_outputs(&mut self, program: &Program, state: &mut State<'_>) {
        let record = |ring| {
            (0..Port::COUNT).map(move |dword| {
                Cell::single(ring, dword.into(), Home::Output(Port::of_vertex(dword)))
            })
        };
        match program.stage {
            Stage::Ls => self.writable.extend(record(Ring::Lds)),
            Stage::Es => self.writable.extend(record(Ring::EsGs)),
            Stage::Gs => self.place_vertices(program, state),
            Stage::Hs => {
                (self.writable, self.forwarded) =
                    hull::outputs(&self.accesses, patch_size(state)[1], &self.inputs.list);
                self.readable.clone_from(&self.writable);
                self.place_factors(state);
            }
            _ => {
                for buffer in (0..4).filter(|&buffer| self.streams[usize::from(buffer)].is_some()) {
                    let dwords = 0..stream_dwords(state, buffer);
                    let home = |dword| Home::Export(Output::Stream(buffer, dword as u16));
                    self.writable.extend(
                        dwords.map(|dword| Cell::single(Ring::Stream(buffer), dword, home(dword))),
                    );
                }
            }
        }
        self.readable.extend(self.inputs.list.iter().copied());
        if program.stage == Stage::Hs {
            [self.read_back, self.shared] =
                hull::read_back(&self.accesses, &self.readable, &self.inputs);
        }
    }

    /// Each stream has its own part of the ring, and the first is the one that is drawn.
    fn place_vertices(&mut self, program: &Program, state: &mut State<'_>) {
        if geometry_is_on_chip(state) {
            let starts = self
                .stores(Ring::GsVs)
                .filter_map(|store| store.threads[0].spacing());
            self.first_vertex = starts.map(|(least, _)| least).min().unwrap_or(0);
            return;
        }
        let descriptor = |origin: u32| program.sites[origin as usize].descriptor;
        let stored = self.sites.iter().filter(|it| *it.1 == Ring::GsVs);
        let parts =
            std::collections::BTreeSet::from_iter(stored.filter_map(|it| descriptor(*it.0)));
        let lower = |a, b| {
            if state.holds(Question::IsBelow(b, a)) {
                b
            } else {
                a
            }
        };
        let Some(first) = parts.iter().copied().reduce(lower) else {
            return;
        };
        let later = Vec::from_iter(
            parts
                .into_iter()
                .filter(|&part| part != first && state.holds(Question::IsBelow(first, part))),
        );
        self.numbers
            .retain(|&(origin, _), _| descriptor(origin).is_none_or(|it| !later.contains(&it)));
    }

    /// The factors are the last dwords that are stored. A control word may come before them.
    fn place_factors(&mut self, state: &mut State<'_>) {
        let factors: &[u8] = match TfParam(state.bits(Register::VGT_TF_PARAM, 3)).domain() {
            TessDomain::Lines => &[1, 0],
            TessDomain::Triangles => &[0, 1, 2, 4],
            _ => &[0, 1, 2, 3, 4, 5],
        };
        let stored = self.stores(Ring::Factors).flat_map(|store| &store.threads);
        let last = stored.filter_map(|addresses| match addresses {
            Numbers::Listed(list) => list.last().copied(),
            Numbers::Spaced { .. } => None,
        });
        let first = last
            .max()
            .unwrap_or(0)
            .saturating_sub(factors.len() as u32 - 1);
        let cell = |(&factor, at): (&u8, u32)| {
            Cell::single(
                Ring::Factors,
                first + at,
                Home::Export(Output::TessFactor(factor)),
            )
        };
        self.writable.extend(factors.iter().zip(0..).map(cell));
    }
}

/// The dwords of a vertex in a stream-out buffer.
pub(crate) fn stream_dwords(state: &mut State<'_>, buffer: u8) -> u32 {
    let stride = Register::VGT_STRMOUT_VTX_STRIDE_0.plus(4 * u16::from(buffer));
    state.bits(stride, 0x3ff).min(MAX_STREAMED_DWORDS)
}
