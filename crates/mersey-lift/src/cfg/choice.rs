//! The descriptors that a shader picks as it runs, and how it learns which.

use std::collections::BTreeMap;

use mersey_gcn::{DescriptorKind, Sgpr};
use mersey_interface::Slot;
use smallvec::SmallVec;

/// The most variables by which a program picks descriptors.
pub(crate) const MAX_VARIABLES: usize = 64;

/// Variables, each with a value.
pub(crate) type Conditions = SmallVec<[(u8, u32); 2]>;

/// One of the descriptors that a use picks among. The conditions of just one hold.
#[derive(Clone, Debug)]
pub(crate) struct Alternative {
    pub descriptor: Slot,
    pub when: Conditions,
}

/// What a variable becomes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Captured {
    Number(u32),

    Scc,
    /// A register that an instruction writes , over a power of two.
    Quotient(Sgpr, u32),
}

/// A write to a variable, as an instruction runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capture {
    pub inst: u32,
    pub variable: u8,
    pub captured: Captured,
}

/// All the choices of a program. Nearly all programs have none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    pub variables: usize,
    /// By instruction, and by whether it is the instruction's sampler.
    uses: BTreeMap<(u32, bool), Vec<Alternative>>,
    /// In order of their instructions.
    captures: Vec<Capture>,
}

impl Choices {
    pub fn insert(&mut self, inst: u32, kind: DescriptorKind, choice: Vec<Alternative>) {
        self.uses
            .insert((inst, kind == DescriptorKind::Sampler), choice);
    }

    pub fn get(&self, inst: u32, kind: DescriptorKind) -> Option<&[Alternative]> {
        self.uses
            .get(&(inst, kind == DescriptorKind::Sampler))
            .map(Vec::as_slice)
    }

    pub fn remove(&mut self, inst: u32, kind: DescriptorKind) {
        self.uses.remove(&(inst, kind == DescriptorKind::Sampler));
    }

    pub fn set_captures(&mut self, mut captures: Vec<Capture>, variables: usize) {
        captures.sort_by_key(|capture| capture.inst);
        (self.captures, self.variables) = (captures, variables);
    }

    #[inline]
    pub fn captures_at(&self, inst: u32) -> impl Iterator<Item = &Capture> {
        let first = self.captures.partition_point(|capture| capture.inst < inst);
        self.captures[first..]
            .iter()
            .take_while(move |capture| capture.inst == inst)
    }

    /// The descriptors that are chosen among.
    pub fn single_slots(&self) -> impl Iterator<Item = Slot> {
        self.uses
            .values()
            .flatten()
            .map(|alternative| alternative.descriptor)
    }
}
