//! Finds which accesses of a program go to rings, and what stands for the places that they reach.

use std::collections::BTreeSet;

use mersey_gcn::{Ring, Role, Stage};
use mersey_interface::{Cause, Constant, Diagnostic, Form, Host, Slot};
use mersey_ir::{Function, Level, Op, Output, Port, Shader, Space, ThreadShader, Value};
use mersey_resolve::{Question, State};
use rustc_hash::FxHashMap;

use super::addresses::{Access, Interpreter, Numbers};
use super::hull;
use super::layout::*;
use super::links::Supply;
use super::ranges::{Home, RingRange, RingRanges};
use super::streams::{Streams, stream_start, vertex_size};
use crate::cfg::{GuestInst, Program};

/// The most dwords of rings that the instructions of a program may name.
const MAX_ACCESSES: usize = 4096;

/// What a survey has found.
#[derive(Debug, Default)]
pub struct Rings {
    accesses: Vec<Access>,
    /// The index of each access, by its value in wave IR.
    numbers: FxHashMap<Value, usize>,
    /// What the stage before has written, what loads see, and what stores can change.
    pub(super) inputs: RingRanges,
    pub(super) readable: RingRanges,
    pub(super) writable: RingRanges,
    /// A hull shader's inputs, as the outputs that pass them on.
    pub(super) forwarded: Vec<RingRange>,
    /// A bit for each output that is read back, and for each that passes between threads.
    pub(super) read_back: u128,
    pub(super) shared: u128,
    /// The first dword of what a geometry shader stores.
    pub(super) first_vertex: u32,
    /// The V# of each stream-out buffer.
    pub(super) streams: [Option<Slot>; 4],
    /// The layout of the inputs is a guess, since the stage before is not known.
    pub(super) is_guess: bool,
}

/// A range for each port, for `count` vertices that are `stride` dwords apart.
fn vertices(
    ring: Ring,
    [row, stride, count]: [u32; 3],
    dwords: u32,
) -> impl Iterator<Item = RingRange> {
    (0..dwords.min(Port::COUNT.into())).map(move |dword| {
        let home = Home::Input(Port::of_vertex(dword as u8));
        RingRange {
            ring,
            base: row * dword,
            stride,
            count,
            home,
        }
    })
}

/// Makes `outline` the copy of some wave IR that a survey wants to see lowered. The origin of each
/// instruction is the value that it was times the number of lanes, and the `resolved` loads are the
/// words that the CPU has.
pub(crate) fn outline(wave: &Shader, resolved: &[(Value, Slot)], outline: &mut Shader) {
    let resolved = FxHashMap::from_iter(resolved.iter().copied());
    outline.module.clone_from(&wave.module);
    outline.code.reset(Level::Wave, wave.code.lanes(), 0);
    outline.code.append(wave.graph(), 0, |b, value, _| {
        b.set_origin(value.as_u32() * wave.code.lanes());
        resolved
            .get(&value)
            .map(|&slot| b.word(Constant::Word(slot)))
    });
    outline.analyse();
}

impl Rings {
    /// Surveys a program, given the thread IR of the [outline] of its `wave` IR.
    pub fn of(
        thread: &ThreadShader,
        wave: &Function,
        program: &Program,
        (host, supply): (&Host, Option<&Supply>),
        state: &mut State<'_>,
    ) -> Result<Self, Diagnostic> {
        let (mut rings, mut accesses) = (Self::default(), Vec::new());
        // Where one invocation runs all threads, each has its own copy of an access.
        let (graph, is_serial, mut owners) =
            (thread.graph(), thread.form == Form::Wave, Vec::new());
        let threads = match program.stage {
            Stage::Hs => Vec::from_iter((0..patch_size(state)[1]).map(Some)),
            Stage::Ls => vec![Some(0), Some(1)],
            _ => vec![None],
        };
        for &value in graph.schedule.all() {
            let inst = &graph.function[value];
            if inst.op.space() != Some(Space::Ring) {
                continue;
            }
            let (original, lane) = (
                Value::from_u32(inst.origin / wave.lanes()),
                inst.origin % wave.lanes(),
            );
            let (is_store, is_load) = (inst.op.has_effect(), !matches!(inst.op, Op::Store(_)));
            let number = *rings
                .numbers
                .entry(original)
                .or_insert(rings.accesses.len());
            accesses.push(value);
            owners.push((
                number,
                Some(lane as usize).filter(|_| is_serial && !wave[original].uniform),
            ));
            if number < rings.accesses.len() {
                continue;
            }
            let &GuestInst {
                ring, descriptor, ..
            } = program.inst(wave[original].origin);
            let (ring, unit) = match ring {
                Some(ring) => (ring, dword_bytes(program, is_store)),
                None => (ring_in_lds(program, is_store), 4),
            };
            rings.accesses.push(Access {
                ring,
                descriptor,
                unit,
                is_store,
                is_load,
                first: 0,
                threads: vec![Numbers::NONE; threads.len()],
            });
        }
        let too_much = || {
            Diagnostic::new(
                Cause::Limit,
                "its accesses to rings are too many, or too involved",
            )
        };
        if rings.accesses.len() > MAX_ACCESSES {
            return Err(too_much());
        }
        let (mut interpreter, mut found) = (Interpreter::new(graph, &accesses, state), Vec::new());
        for (at, thread) in threads.into_iter().enumerate() {
            if at == 0 || !is_serial {
                found = interpreter.run(&accesses, thread).ok_or_else(too_much)?;
            }
            for (&(number, _), bytes) in owners
                .iter()
                .zip(&found)
                .filter(|it| it.0.1.is_none_or(|lane| lane == at))
            {
                let access = &mut rings.accesses[number];
                access.threads[at] = bytes.divided_by(access.unit);
            }
        }
        for access in rings
            .accesses
            .iter()
            .filter(|it| it.threads[0] != Numbers::NONE)
        {
            if let Ring::Stream(buffer) = access.ring {
                rings.streams[usize::from(buffer)] = access.descriptor;
            }
        }
        rings.place_inputs(program, supply, state);
        rings.place_outputs(program, state);
        if program.stage == Stage::Gs {
            rings.place_vertices(&Streams::of(state, host), state);
        }
        Ok(rings)
    }

    /// What a load or a store of wave IR reaches, unless it never runs.
    pub(super) fn access(&self, value: Value) -> Option<&Access> {
        self.numbers.get(&value).map(|&at| &self.accesses[at])
    }

    pub(super) fn has_atomics(&self) -> bool {
        self.accesses.iter().any(|it| it.is_store && it.is_load)
    }

    fn stores(&self, ring: Ring) -> impl Iterator<Item = &Access> {
        self.accesses
            .iter()
            .filter(move |it| it.is_store && it.ring == ring)
    }

    /// What the next program can read.
    pub fn supply(&self, program: &Program, state: &mut State<'_>) -> Supply {
        if program.stage == Stage::Ls {
            let stride = self.stores(Ring::Lds).find_map(hull::stride).unwrap_or(0);
            let ranges = vertices(Ring::Lds, [1, stride, patch_size(state)[0]], stride).collect();
            return Supply {
                ranges,
                ..Supply::default()
            };
        }
        let as_input = |range: &RingRange| match range.home {
            Home::Output(port) => Some(RingRange {
                home: Home::Input(port),
                ..*range
            }),
            _ => None,
        };
        let written = self.writable.list.iter().chain(&self.forwarded);
        Supply {
            ranges: written.filter_map(as_input).collect(),
            first_vertex: self.first_vertex,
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
                    program.guest.lanes
                };
                let dwords = vertex_dwords(state);
                self.inputs
                    .extend(vertices(Ring::EsGs, [row, stride, count], dwords));
            }
            (Role::Copy, Some(supply)) => {
                self.first_vertex = supply.first_vertex;
                let first = stream_start(state, supply.stream.guest);
                self.accesses.iter_mut().for_each(|it| it.first = first);
            }
            (Role::Hull | Role::Domain, Some(supply)) => {
                self.inputs.extend(supply.ranges.iter().copied())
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
                RingRange::single(ring, dword.into(), Home::Output(Port::of_vertex(dword)))
            })
        };
        match program.stage {
            Stage::Ls => self.writable.extend(record(Ring::Lds)),
            Stage::Es => self.writable.extend(record(Ring::EsGs)),
            Stage::Gs => {}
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
                        dwords.map(|dword| {
                            RingRange::single(Ring::Stream(buffer), dword, home(dword))
                        }),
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

    /// Each stream that has vertices has its own part of the ring, and a V# for that. They lie in order.
    fn place_vertices(&mut self, streams: &Streams, state: &mut State<'_>) {
        if geometry_is_on_chip(state) {
            let starts = self
                .stores(Ring::GsVs)
                .filter_map(|store| store.threads[0].spacing());
            self.first_vertex = starts.map(|(least, _)| least).min().unwrap_or(0);
            return;
        }
        let mut parts = Vec::from_iter(BTreeSet::from_iter(
            self.stores(Ring::GsVs).filter_map(|it| it.descriptor),
        ));
        for stream in 0..4 {
            if !streams.is_plain() && vertex_size(state, stream) == 0 {
                continue;
            }
            let lower = |a, b| {
                if state.holds(Question::IsBelow(b, a)) {
                    b
                } else {
                    a
                }
            };
            let Some(lowest) = parts.iter().copied().reduce(lower) else {
                break;
            };
            let own = Vec::from_iter(parts.extract_if(.., |it| {
                *it == lowest || !state.holds(Question::IsBelow(lowest, *it))
            }));
            let first = stream_start(state, stream);
            for access in self
                .accesses
                .iter_mut()
                .filter(|it| it.descriptor.is_some_and(|it| own.contains(&it)))
            {
                access.first = first;
            }
            if streams.is_plain() {
                break;
            }
        }
        self.numbers.retain(|_, at| {
            self.accesses[*at]
                .descriptor
                .is_none_or(|it| !parts.contains(&it))
        });
    }

    /// The factors are the last dwords that are stored. A control word may come before them.
    fn place_factors(&mut self, state: &mut State<'_>) {
        let factors = super::factor_order(state);
        let stored = self.stores(Ring::Factors).flat_map(|store| &store.threads);
        let last = stored.filter_map(|addresses| match addresses {
            Numbers::Listed(list) => list.last().copied(),
            Numbers::Spaced { .. } => None,
        });
        let first = last
            .max()
            .unwrap_or(0)
            .saturating_sub(factors.len() as u32 - 1);
        let range = |(&factor, at): (&u8, u32)| {
            let home = Home::Export(Output::TessFactor(factor));
            RingRange::single(Ring::Factors, first + at, home)
        };
        self.writable.extend(factors.iter().zip(0..).map(range));
    }
}
