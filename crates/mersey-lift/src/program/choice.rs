//! The descriptors that a shader picks as it runs, and how it learns which.

use std::collections::BTreeMap;

use mersey_gcn::Sgpr;
use mersey_interface::Slot;
use smallvec::SmallVec;

use crate::resolve::DescriptorKind;
use crate::resolve::table::{FIXED_ENTRIES, element};

/// The most variables by which a program picks descriptors.
pub(crate) const MAX_VARIABLES: usize = 64;

/// Variables, each with a value.
pub(crate) type Conditions = SmallVec<[(u8, u32); 2]>;

#[derive(Clone, Debug)]
pub(crate) struct Alternative {
    pub descriptor: Slot,
    pub when: Conditions,
}

#[derive(Clone, Debug)]
pub(crate) enum Choice {
    /// The conditions of just one of them hold.
    Among(Vec<Alternative>),
    /// A variable indexes a table of at most so many entries.
    Table {
        table: Slot,
        variable: u8,
        entries: u32,
        is_bounded: bool,
    },
}

impl Choice {
    /// Every slot by which one of its images may be bound.
    pub fn images(&self) -> Vec<Slot> {
        match *self {
            Self::Among(ref alternatives) => alternatives.iter().map(|it| it.descriptor).collect(),
            Self::Table { table, .. } => {
                let first =
                    (0..=FIXED_ENTRIES).map(|number| element(table, DescriptorKind::Image, number));
                first.chain([table]).collect()
            }
        }
    }
}

/// What a variable becomes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Captured {
    Number(u32),
    /// One more than it was.
    Next,
    Scc,
    /// A register that a site writes or that a load takes its offset from, over a constant.
    Quotient(Sgpr, u32),
}

/// A write to a variable, as a site runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capture {
    pub site: u32,
    pub variable: u8,
    pub captured: Captured,
}

/// All the choices of a program. Nearly all programs have none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    pub variables: usize,
    /// By site, and by whether it is the site's sampler.
    uses: BTreeMap<(u32, bool), Choice>,
    /// In order of their sites.
    captures: Vec<Capture>,
}

impl Choices {
    pub fn insert(&mut self, site: u32, kind: DescriptorKind, choice: Choice) {
        self.uses
            .insert((site, kind == DescriptorKind::Sampler), choice);
    }

    pub fn get(&self, site: u32, kind: DescriptorKind) -> Option<&Choice> {
        self.uses.get(&(site, kind == DescriptorKind::Sampler))
    }

    pub fn remove(&mut self, site: u32, kind: DescriptorKind) {
        self.uses.remove(&(site, kind == DescriptorKind::Sampler));
    }

    pub fn set_captures(&mut self, mut captures: Vec<Capture>, variables: usize) {
        captures.sort_by_key(|capture| capture.site);
        (self.captures, self.variables) = (captures, variables);
    }

    #[inline]
    pub fn captures_at(&self, site: u32) -> impl Iterator<Item = &Capture> {
        let first = self.captures.partition_point(|capture| capture.site < site);
        self.captures[first..]
            .iter()
            .take_while(move |capture| capture.site == site)
    }

    /// The descriptors that are chosen among.
    pub fn single_slots(&self) -> impl Iterator<Item = Slot> {
        self.uses
            .values()
            .flat_map(|choice| match choice {
                Choice::Among(alternatives) => &alternatives[..],
                Choice::Table { .. } => &[],
            })
            .map(|alternative| alternative.descriptor)
    }
}
