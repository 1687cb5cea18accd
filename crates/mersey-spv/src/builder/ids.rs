//! What is known of each id, and ids that are used before they are defined.

use super::{Builder, Section};
use crate::builder::literal::WordType;
use crate::words::Instruction;
use crate::{Error, Id, Label, Type};

/// A use of an id matters to the builder from `Tracked` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub(super) enum Role {
    /// A label, a string, or a value in a function.
    Local,
    /// A type or a constant.
    Declared,
    /// A global variable, or a declaration that leads to one.
    Tracked,
    Function,
    Reserved,
    /// Reserved, and used.
    Awaited,
    /// Id 0.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
#[repr(align(8))]
pub(super) struct Info {
    pub role: Role,
    /// For a type, the widths among 8 and 16 of the numbers in it, added up.
    pub narrow: u8,
    pub word_type: Option<WordType>,
    /// A value's type, or where a declaration starts in its section.
    pub detail: u32,
}

impl Info {
    #[inline]
    pub fn new(role: Role, detail: u32) -> Self {
        Self {
            role,
            narrow: 0,
            word_type: None,
            detail,
        }
    }
}

#[derive(Debug)]
pub(super) struct Ids {
    pub infos: Vec<Info>,
    /// How many are [awaited](Role::Awaited).
    awaited: u32,
}

impl Ids {
    pub fn new() -> Self {
        Self {
            infos: vec![Info::new(Role::Unknown, 0)],
            awaited: 0,
        }
    }

    pub fn clear(&mut self) {
        self.infos.truncate(1);
        self.awaited = 0;
    }

    #[inline]
    pub fn last(&self) -> u32 {
        (self.infos.len() - 1) as u32
    }

    #[inline]
    pub fn add(&mut self, info: Info) -> Id {
        let id = Id(self.infos.len() as u32);
        self.infos.push(info);
        id
    }

    #[inline]
    pub fn get(&self, id: Id) -> Info {
        self.infos
            .get(id.0 as usize)
            .copied()
            .unwrap_or(Info::new(Role::Unknown, 0))
    }

    fn fill(&mut self, id: Id, info: Info) -> Result<(), Error> {
        match self.get(id).role {
            Role::Reserved => {}
            Role::Awaited => self.awaited -= 1,
            Role::Unknown => return Err(Error::UnknownId(id)),
            _ => return Err(Error::DefinedTwice(id)),
        }
        self.infos[id.0 as usize] = info;
        Ok(())
    }

    pub fn check_defined(&self) -> Result<(), Error> {
        let first = || self.infos.iter().position(|it| it.role == Role::Awaited);
        let awaited = if self.awaited > 0 { first() } else { None };
        awaited.map_or(Ok(()), |id| Err(Error::NeverDefined(Id(id as u32))))
    }
}

/// Forward references.
impl Builder {
    /// An id that can be used now, and [defined](Self::define) later.
    #[inline]
    pub fn reserve(&mut self) -> Id {
        self.ids.add(Info::new(Role::Reserved, 0))
    }

    /// The same for a type, such as that of a [forward pointer](Self::type_forward_pointer).
    pub fn reserve_type(&mut self) -> Type {
        Type(self.reserve())
    }

    /// A label that can be branched to now, and [placed](Self::label) later.
    #[inline]
    pub fn reserve_label(&mut self) -> Label {
        Label(self.reserve())
    }

    /// Makes a reserved id the result of the next call that has one. That result is not interned.
    ///
    /// ```
    /// # use mersey_spv::{Builder, Version, operands::*};
    /// # let mut b = Builder::new(Version::V1_5);
    /// let link = b.reserve_type();
    /// b.type_forward_pointer(link, StorageClass::PhysicalStorageBuffer);
    /// let node = b.type_struct(&[link]);
    /// b.define(link).type_pointer(StorageClass::PhysicalStorageBuffer, node);
    /// # b.finish().unwrap();
    /// ```
    #[inline]
    pub fn define(&mut self, reserved: impl Into<Id>) -> &mut Self {
        self.next_result = Some(reserved.into());
        self
    }

    /// Makes the next type or constant equal no other, so that it can carry its own decorations:
    /// `b.distinct().type_struct(&members)`. SPIR-V allows that of structures, arrays, pointers and
    /// constants.
    pub fn distinct(&mut self) -> &mut Self {
        let id = self.reserve();
        self.define(id)
    }

    /// The id of a new result.
    #[inline(always)]
    pub(super) fn result(&mut self, info: Info) -> Id {
        match self.next_result {
            None => self.ids.add(info),
            Some(id) => {
                self.next_result = None;
                self.fill(id, info)
            }
        }
    }

    #[inline(never)]
    pub(super) fn fill(&mut self, id: Id, info: Info) -> Id {
        let outcome = self.ids.fill(id, info);
        self.check(outcome);
        id
    }

    /// Runs calls that the user did not make, and so did not choose a result for.
    #[inline]
    pub(super) fn aside<T>(&mut self, calls: impl FnOnce(&mut Self) -> T) -> T {
        let chosen = self.next_result.take();
        let result = calls(self);
        self.next_result = chosen;
        result
    }

    /// Notes that an id is an operand.
    #[inline(always)]
    pub(super) fn mention(&mut self, id: Id) {
        if !matches!(self.ids.infos.get(id.0 as usize), Some(info) if info.role < Role::Tracked) {
            self.mention_tracked(id);
        }
    }

    #[inline(never)]
    fn mention_tracked(&mut self, id: Id) {
        let Some(info) = self.ids.infos.get_mut(id.0 as usize).filter(|_| id.0 != 0) else {
            return self.fail(Error::UnknownId(id));
        };
        if info.role == Role::Reserved {
            info.role = Role::Awaited;
            self.ids.awaited += 1;
        }
        self.uses.push(self.frame.id, id);
    }

    /// The instruction that declares a type, a constant or a global variable. Empty for any other
    /// id.
    #[inline]
    pub(super) fn declaration(&self, id: u32) -> Instruction<'_> {
        let info = self.ids.get(Id(id));
        let words = self.sections[Section::Declarations as usize].get(info.detail as usize..);
        let is_declared = matches!(info.role, Role::Declared | Role::Tracked);
        words
            .filter(|_| is_declared)
            .and_then(Instruction::first)
            .unwrap_or_default()
    }

    /// The id of a value's type. 0 if it is not defined yet.
    pub(super) fn type_of_value(&self, id: u32) -> u32 {
        match self.ids.get(Id(id)) {
            Info {
                role: Role::Local,
                detail,
                ..
            } => detail,
            _ => self.declaration(id).word(1),
        }
    }
}
