//! The typed builder.
//!
//! Every instruction is encoded at the end of the open function's body. If it belongs elsewhere it
//! is then moved, or dropped for an equal one. What can be known only at the end (capabilities,
//! extensions, the memory model, interfaces) is worked out by `finish`, from notes taken on the
//! way.

mod constants;
mod emit;
mod encode;
mod finish;
mod functions;
mod ids;
mod instructions;
mod interface;
pub(crate) mod literal;
pub mod operands;
mod requirements;
mod rules;
mod settings;

pub(crate) use self::encode::{Encode, Word};
use self::functions::{Frame, Frames};
use self::ids::Ids;
use self::interface::Uses;
use self::requirements::Requirements;
use crate::intern::Interner;
use crate::spirv::need::Need;
use crate::spirv::{AddressingModel, MemoryModel};
use crate::{Error, Id, Version};

/// The parts of a module, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Section {
    Capabilities,
    Extensions,
    Imports,
    /// What follows `OpMemoryModel`.
    Models,
    /// They lack their interfaces until the end.
    EntryPoints,
    Modes,
    Sources,
    Names,
    Processes,
    Annotations,
    /// A group comes after its decorations.
    Groups,
    Declarations,
    FunctionDeclarations,
    Functions,
    GraphEntryPoints,
    Graphs,
}

impl Section {
    /// The index of its interner, for one that has one.
    const fn interner(self) -> usize {
        match self {
            Self::Imports => 0,
            Self::Sources => 1,
            _ => 2,
        }
    }
}

const SECTIONS: usize = Section::Graphs as usize + 1;

/// Builds one module at a time. It has a method for each instruction, which takes the result type
/// and then the operands in the specification's order.
///
/// No method fails or panics. The first mistake is kept, and [`finish`](Self::finish) returns it.
#[derive(Debug)]
pub struct Builder {
    version: Version,
    error: Option<Error>,
    sections: [Vec<u32>; SECTIONS],
    interners: [Interner; 3],
    models: Option<(AddressingModel, MemoryModel)>,

    ids: Ids,
    /// The id of the next result, if it was chosen.
    next_result: Option<Id>,
    /// The import of each extended set that has methods.
    sets: [Option<Id>; 3],
    /// The open function, or else only a place to encode in.
    frame: Frame,
    suspended: Frames,
    gap: encode::Gap,

    uses: Uses,
    requirements: Requirements,
}

impl Builder {
    /// An empty module.
    pub fn new(version: Version) -> Self {
        let mut builder = Self {
            version,
            error: None,
            sections: Default::default(),
            interners: Default::default(),
            models: None,
            ids: Ids::new(),
            next_result: None,
            sets: [None; 3],
            frame: Frame::default(),
            suspended: Frames::default(),
            gap: encode::Gap::None,
            uses: Uses::default(),
            requirements: Requirements::default(),
        };
        // Room for a small shader, which spares a new builder most of its growing.
        builder.frame.body.reserve(2048);
        builder.ids.infos.reserve(512);
        builder.sections[Section::Declarations as usize].reserve(256);
        builder.interners[Section::Declarations.interner()].reserve(56);
        builder
    }

    /// Starts another module in the memory of the last.
    pub fn reset(&mut self, version: Version) {
        (self.version, self.error, self.models) = (version, None, None);
        (self.next_result, self.sets) = (None, [None; 3]);
        self.sections.iter_mut().for_each(Vec::clear);
        self.interners.iter_mut().for_each(Interner::clear);
        self.ids.clear();
        while self.suspended.resume(&mut self.frame) {}
        self.frame.clear();
        self.uses.clear();
        self.requirements.clear();
    }

    /// The version of the module.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The first mistake so far. Some are found only by [`finish`](Self::finish).
    pub fn error(&self) -> Option<Error> {
        self.error
    }

    #[cold]
    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    #[inline]
    fn check(&mut self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            self.fail(error);
        }
    }

    pub(crate) fn require(&mut self, need: &'static Need) {
        self.requirements.note(need);
    }
}
