//! What the proof tells the lane form: the edges that a lane can take, the booleans that it knows,
//! and where barriers go.

use mersey_ir::{Block, Table, Value};

/// Which lanes the host runs together, so that they can take part in one operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Grouping {
    /// None, but for the quads of pixels.
    #[default]
    Lanes,
    /// Each aligned run of so many.
    Clusters(u32),
    /// All.
    Waves,
    /// All that a partly filled wave of pixels has.
    PartialWaves,
}

impl Grouping {
    pub fn has_waves(self) -> bool {
        matches!(self, Self::Waves | Self::PartialWaves)
    }
}

/// Who takes a vote together in the lane form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Voters {
    #[default]
    Lane,
    /// Each quad of pixels or subgroup of threads, because a cluster must stay together behind it.
    Cluster,
    /// There is a barrier behind it, so every lane takes the first edge. That does no harm.
    Nobody,
    /// There is a barrier behind it, and a loop or a test that must not be ignored.
    Group,
}

/// A boolean that is another, or else its negation. The default says nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Known(pub Value, pub bool);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BlockPlan {
    pub taken: [bool; 2],
    /// What its branch tests in one lane, and what is known of that.
    pub tested: Value,
    pub known: Known,
    pub voters: Voters,
    /// A lane that loses its vote is bound to be discarded.
    pub is_early_exit: bool,
    /// Only some of the lanes that run together may be here.
    pub is_partial: bool,
    /// It gets a barrier, and whether one is at its end.
    pub has_barrier: bool,
    pub barrier_after: bool,
}

#[derive(Debug, Default)]
pub(crate) struct LanePlan {
    pub grouping: Grouping,
    /// The operations that the lanes of the grouping take together. A lane takes any other alone.
    pub is_joint: Table<Value, bool>,
    pub blocks: Table<Block, BlockPlan>,
    /// It is valid in the blocks that get a barrier.
    pub barrier_before: Table<Value, bool>,
    /// Where `known` has the result and then the arguments of an instruction, or `u32::MAX`. Unless the
    /// result is a boolean, it has only the first argument.
    pub starts: Table<Value, u32>,
    pub known: Vec<Known>,
}

impl LanePlan {
    pub fn knows(&self, value: Value) -> bool {
        self.starts[value] != u32::MAX
    }

    pub fn result(&self, value: Value) -> Known {
        self.at(value, 0)
    }

    pub fn argument(&self, value: Value, at: usize) -> Known {
        self.at(value, 1 + at)
    }

    fn at(&self, value: Value, at: usize) -> Known {
        let all = self.known.get(self.starts[value] as usize..);
        all.map_or(Known::default(), |all| all[at])
    }
}
