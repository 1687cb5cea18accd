//! The global variables that an entry point uses.

use super::ids::Role;
use super::{Builder, Section};
use crate::spirv::{Op, StorageClass};
use crate::words::{Instruction, close};
use crate::{Error, Id, Version};

/// Which function or declaration uses which global variable, function, or id that may turn out to
/// be one.
#[derive(Debug, Default)]
pub(super) struct Uses {
    edges: Vec<(Id, Id)>,
    /// Scratch for a search: what it has reached, and the same by id.
    reached: Vec<Id>,
    is_reached: Vec<bool>,
}

impl Uses {
    pub fn clear(&mut self) {
        self.edges.clear();
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.edges.len()
    }

    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.edges.truncate(length);
    }

    pub fn push(&mut self, user: Id, used: Id) {
        self.edges.push((user, used));
    }

    /// Names the user of the edges from `first` on. With no user they are dropped: a name is not a
    /// use.
    pub fn attribute(&mut self, first: usize, user: Id) {
        match user {
            Id(0) => self.edges.truncate(first),
            _ => self.edges[first..]
                .iter_mut()
                .for_each(|edge| edge.0 = user),
        }
    }

    /// Finds all that `root` leads to, in the order of ids. The edges must be sorted.
    fn search(&mut self, root: Id) {
        self.reached.clear();
        self.reached.push(root);
        let mut next = 0;
        while let Some(&user) = self.reached.get(next) {
            let first = self.edges.partition_point(|edge| edge.0 < user);
            for &(_, used) in self.edges[first..].iter().take_while(|edge| edge.0 == user) {
                if !std::mem::replace(&mut self.is_reached[used.0 as usize], true) {
                    self.reached.push(used);
                }
            }
            next += 1;
        }
        self.reached
            .iter()
            .for_each(|id| self.is_reached[id.0 as usize] = false);
        self.reached.sort_unstable();
    }
}

impl Builder {
    /// Writes each entry point with its interface.
    pub(super) fn write_entry_points(&mut self, out: &mut Vec<u32>) -> Result<(), Error> {
        // Most forward references were to labels.
        self.uses
            .edges
            .retain(|&(_, used)| self.ids.get(used).role >= Role::Tracked);
        self.uses.edges.sort_unstable();
        self.uses.edges.dedup();
        self.uses.is_reached.resize(self.ids.infos.len(), false);
        for entry_point in Instruction::all(&self.sections[Section::EntryPoints as usize]) {
            let function = entry_point.word(if entry_point.is(Op::EntryPoint) { 2 } else { 3 });
            self.uses.search(Id(function));
            let start = out.len();
            out.extend_from_slice(entry_point.0);
            out.extend(
                self.uses
                    .reached
                    .iter()
                    .map(|id| id.0)
                    .filter(|&id| self.is_in_interfaces(id)),
            );
            close(out, start)?;
        }
        Ok(())
    }

    fn is_in_interfaces(&self, id: u32) -> bool {
        let variable = self.declaration(id);
        let class = StorageClass::from_code(variable.word(3));
        (variable.is(Op::Variable) || variable.is(Op::UntypedVariableKHR))
            && (self.version >= Version::V1_4
                || matches!(class, Some(StorageClass::Input | StorageClass::Output)))
    }
}
