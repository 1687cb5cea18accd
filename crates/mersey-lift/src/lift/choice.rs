//! Instructions whose descriptors are picked as the shader runs.
//!
//! Such an instruction is lifted once for each binding that it may use, under a condition that
//! holds for just one of them. A table is an array for each kind of image in it. On a host without
//! arrays, its first entries are bindings of their own.

use mersey_gcn::{Fields, Operand, Sgpr};
use mersey_interface::{Array, Cause, Constant, Features, Resource, Slot};
use mersey_ir::{Caching, Op, Relation, Space, Type, Value};

use smallvec::{SmallVec, smallvec};

use super::Lifter;
use crate::program::choice::{Captured, Choice, Conditions};
use crate::resolve::DescriptorKind;
use crate::resolve::table::{self, FIXED_ENTRIES, MAX_GARBAGE};
use crate::state::{Extent, Question, Subject};
use crate::wave::Cell;

/// The kind of every sampler in a table.
const SAMPLERS: u8 = 1;

/// A descriptor, or an element of a table.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    pub subject: Subject,
    /// In a table, the element, and how many there can be.
    pub element: Value,
    length: u32,
}

impl Handle {
    pub fn single(descriptor: Slot) -> Self {
        Self {
            subject: Subject::single(descriptor),
            element: Value::NONE,
            length: 0,
        }
    }

    pub fn slot(self) -> Slot {
        self.subject.slot()
    }

    /// The memory of its image, unless that is one of a table.
    pub fn extent(self) -> Option<Extent> {
        (self.element == Value::NONE).then(|| Extent::texels(self.slot()))
    }

    /// How a resource names it.
    pub fn bound(self) -> (Slot, Option<Array>) {
        let array =
            (self.element != Value::NONE).then(|| Array::new(self.length, self.subject.kind()));
        (self.slot(), array)
    }
}

/// One thing that an instruction may use.
#[derive(Clone)]
pub(super) struct Case {
    pub handle: Handle,
    pub holds: Value,
    /// What is known of variables where it holds.
    when: Conditions,
}

impl Case {
    pub fn excludes(&self, other: &Self) -> bool {
        self.when
            .iter()
            .any(|a| other.when.iter().any(|b| a.0 == b.0 && a.1 != b.1))
    }
}

pub(super) type Cases = SmallVec<[Case; 2]>;

impl Lifter<'_, '_> {
    fn variable(&mut self, number: u8) -> Value {
        self.w.cell(Cell::variable(self.program, number), Type::U32)
    }

    /// Lifts the site with `lift`, and sets the variables that it defines.
    pub(super) fn capturing(&mut self, lift: impl FnOnce(&mut Self)) {
        // A load may overwrite its own offset.
        let is_load = matches!(self.site().instruction.fields, Fields::ScalarMemory(_));
        if is_load {
            self.capture();
        }
        lift(self);
        if !is_load {
            self.capture();
        }
    }

    fn capture(&mut self) {
        for capture in self.program.choices.captures_at(self.w.b.origin) {
            let value = match capture.captured {
                Captured::Number(number) => self.w.b.uint(number),
                Captured::Next => {
                    let last = self.variable(capture.variable);
                    self.w.b.with(Op::Add, last, 1)
                }
                Captured::Scc => {
                    let scc = self.w.scc();
                    self.w.b.bit(scc)
                }
                Captured::Quotient(sgpr, step) => {
                    let value = self.w.operand(Operand::Sgpr(sgpr), Type::U32);
                    match step.is_power_of_two() {
                        true => self.w.b.with(Op::Shr, value, step.ilog2()),
                        false => self.w.b.with(Op::UDiv, value, step),
                    }
                }
            };
            self.w
                .set_cell(Cell::variable(self.program, capture.variable), value);
        }
    }

    /// What the site's V#, T# or S# may be. `None` if that is not known.
    pub(super) fn cases(&mut self, kind: DescriptorKind) -> Option<Cases> {
        let site = self.site();
        let fixed = if kind == DescriptorKind::Sampler {
            site.words
        } else {
            site.descriptor
        };
        if let Some(descriptor) = fixed {
            return Some(smallvec![self.case(descriptor, Conditions::new())]);
        }
        Some(match *self.program.choices.get(self.w.b.origin, kind)? {
            Choice::Among(ref alternatives) => alternatives
                .iter()
                .map(|it| self.case(it.descriptor, it.when.clone()))
                .collect(),
            Choice::Table {
                table,
                variable,
                entries,
                is_bounded,
            } => {
                if !is_bounded {
                    self.assume_extent(table, entries);
                }
                match self.host.has(Features::DESCRIPTOR_ARRAYS) {
                    true => self.array_cases(kind, table, variable, entries),
                    false => self.first_entries(kind, table, variable),
                }
            }
        })
    }

    fn case(&mut self, descriptor: Slot, when: Conditions) -> Case {
        let holds = when.iter().fold(Value::TRUE, |holds, &(variable, number)| {
            let value = self.variable(variable);
            let is_so = self.w.b.is(value, Relation::EQ, number);
            self.w.b.and(holds, is_so)
        });
        Case {
            handle: Handle::single(descriptor),
            holds,
            when,
        }
    }

    fn assume_extent(&mut self, table: Slot, entries: u32) {
        let assumption = format!(
            "the table at slot {} is indexed from 0 by whole entries, and ends with its memory, \
             after \
             {MAX_GARBAGE} invalid entries in a row, or after {entries} entries",
            table.0
        );
        if !self.reflection.assumptions.contains(&assumption) {
            self.reflection.assume(&[assumption].into());
        }
    }

    fn array_cases(
        &mut self,
        kind: DescriptorKind,
        table: Slot,
        variable: u8,
        entries: u32,
    ) -> Cases {
        let (index, count) = (
            self.variable(variable),
            self.constant(Constant::Word(table)),
        );
        let b = &mut self.w.b;
        let (next, last) = (b.with(Op::Add, index, 1), b.with(Op::Sub, count, 1));
        let exists = b.test(Op::UCmp(Relation::LT), index, last);
        let element = b.select(exists, next, Value::ZERO);
        let case = |of_kind, element, holds| {
            let handle = Handle {
                subject: Subject::entries(table, of_kind),
                element,
                length: entries + 1,
            };
            Case {
                handle,
                holds,
                when: Conditions::new(),
            }
        };
        if kind == DescriptorKind::Sampler {
            return smallvec![case(SAMPLERS, element, Value::TRUE)];
        }
        let mut kinds = self.state.image_kinds(table).peekable();
        let (mut cases, mut is_left) = (Cases::new(), Value::TRUE);
        let found = self.element_word(table, kind, element, table::stride(kind) - 1);
        while let Some(of_kind) = kinds.next() {
            let b = &mut self.w.b;
            let is_so = b.is(found, Relation::EQ, of_kind.into());
            // The last array also serves null entries, with its own null element.
            let holds = if kinds.peek().is_some() {
                is_so
            } else {
                is_left
            };
            let element = match (cases.is_empty(), holds) {
                (true, Value::TRUE) => element,
                _ => b.select(is_so, element, Value::ZERO),
            };
            cases.push(case(of_kind, element, holds));
            let is_other = b.not(is_so);
            is_left = b.and(is_left, is_other);
        }
        if cases.is_empty() {
            cases.push(self.case(table::element(table, kind, 0), Conditions::new()));
        }
        cases
    }

    fn first_entries(&mut self, kind: DescriptorKind, table: Slot, variable: u8) -> Cases {
        if self.state.holds(Question::IsLong(table)) {
            let message = format!(
                "without descriptor arrays, a table's entries past the first {FIXED_ENTRIES} \
                 are null"
            );
            self.approximate(Cause::MissingFeature, &message);
        }
        let case = |entry| {
            self.case(
                table::element(table, kind, entry + 1),
                smallvec![(variable, entry)],
            )
        };
        let mut cases = Cases::from_iter((0..FIXED_ENTRIES).map(case));
        let index = self.variable(variable);
        cases.push(Case {
            handle: Handle::single(table::element(table, kind, 0)),
            holds: self.w.b.is(index, Relation::GE, FIXED_ENTRIES),
            when: smallvec![(variable, FIXED_ENTRIES)],
        });
        cases
    }

    fn element_word(
        &mut self,
        table: Slot,
        kind: DescriptorKind,
        element: Value,
        dword: u32,
    ) -> Value {
        let space = Space::Buffer(
            self.module
                .declare(Resource::table(table, table::stride(kind))),
        );
        let b = &mut self.w.b;
        let first = b.with(Op::Mul, element, table::stride(kind));
        let address = b.with(Op::Add, first, dword);
        b.op(
            Op::Load(space, Caching::Cached),
            Type::U32,
            [Value::TRUE, address],
        )
    }

    /// A word of a T# or an S#.
    pub(super) fn descriptor_word(
        &mut self,
        handle: Handle,
        kind: DescriptorKind,
        dword: u32,
    ) -> Value {
        match handle.element {
            Value::NONE => self.constant(Constant::Word(Slot(handle.slot().0 + dword))),
            element => self.element_word(handle.slot(), kind, element, dword),
        }
    }

    /// Lifts a vector instruction for the active lanes, if `holds`.
    #[inline]
    pub(super) fn provided(&mut self, holds: Value, lift: impl FnOnce(&mut Self)) {
        if holds == Value::TRUE {
            return lift(self);
        }
        let cells = [Sgpr::EXEC_LO, Sgpr::EXEC_HI].map(Cell::sgpr);
        let (saved, exec) = (cells.map(|cell| self.w.get(cell)), self.w.exec());
        let lanes = self.w.b.and(exec, holds);
        self.w.set_mask(Sgpr::EXEC_LO, lanes);
        lift(self);
        cells
            .into_iter()
            .zip(saved)
            .for_each(|(cell, def)| self.w.set(cell, def));
    }

    /// Lifts a load of `count` SGPRs for each case, and keeps what the one that holds has loaded.
    pub(super) fn scalar_cases(
        &mut self,
        cases: &[Case],
        (first, count): (Sgpr, u8),
        lift: impl Fn(&mut Self, Slot),
    ) {
        let cells = || (0..count).map(|at| Cell::sgpr(first.plus(at)));
        let before = Vec::from_iter(cells().map(|cell| self.w.get(cell)));
        let mut values = vec![Value::ZERO; before.len()];
        for case in cases {
            cells()
                .zip(&before)
                .for_each(|(cell, &def)| self.w.set(cell, def));
            lift(self, case.handle.slot());
            for (cell, value) in cells().zip(&mut values) {
                let loaded = self.w.cell(cell, Type::U32);
                *value = self.w.b.select(case.holds, loaded, *value);
            }
        }
        cells()
            .zip(values)
            .for_each(|(cell, value)| self.w.set_cell(cell, value));
    }
}
