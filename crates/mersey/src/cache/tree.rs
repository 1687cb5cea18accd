//! The variants of one set of programs.
//!
//! Each question of a compile depends only on the answers before it, so the keys form a decision
//! tree. The first variant's key is its trunk, and each later one branches off the key with which
//! it has the most in common. A lookup follows one key, and changes to a branch where an answer
//! differs.

use std::fmt;

use mersey_resolve::{Entry, Question};

use crate::{Draw, Stage, Variant};

#[derive(Clone, Debug)]
struct Node {
    variant: Variant,
    /// The nodes that leave this one's key, each with the entry at which it does.
    branches: Vec<(usize, usize)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    nodes: Vec<Node>,
}

/// Why no variant serves a draw. It displays as a sentence, such as "ps: the type of the T# at slot
/// 27: now 0xb, not 0x9".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Miss(Option<Difference>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Difference {
    stage: Option<Stage>,
    question: Question,
    was: u32,
    is: Option<u32>,
}

impl Miss {
    pub(super) const NEW_PROGRAMS: Self = Self(None);

    /// The stage that asked for the first answer in which the draw differs from the nearest
    /// variant. `None` if its programs have no variant yet.
    pub fn stage(&self) -> Option<Stage> {
        self.0?.stage
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Difference {
            stage,
            question,
            was,
            is,
        }) = self.0
        else {
            return f.write_str("the programs are new");
        };
        stage.map_or(Ok(()), |stage| write!(f, "{stage}: "))?;
        match is {
            Some(is) => write!(f, "{question}: now {is:#x}, not {was:#x}"),
            None => write!(f, "{question}: now null, not {was:#x}"),
        }
    }
}

impl std::error::Error for Miss {}

fn key(node: &Node) -> &[Entry] {
    &node.variant.0.key.0
}

/// The first entry from `start` on that does not suit a draw.
#[inline]
fn first_unsuited(node: &Node, start: usize, draw: &Draw<'_>) -> Option<usize> {
    let mut entries = key(node)[start..].iter();
    while let Some(&Entry { stage, .. }) = entries.as_slice().first() {
        let state = draw.state(stage);
        while let [entry, ..] = entries.as_slice()
            && entry.stage == stage
        {
            if !entry.suits(&state) {
                return Some(key(node).len() - entries.len());
            }
            entries.next();
        }
    }
    None
}

/// A null descriptor takes any branch, but none to a failure that a real one may have caused.
#[cold]
fn first_nulled(node: &Node, draw: &Draw<'_>) -> Option<usize> {
    let is_nulled =
        |entry: &Entry| !entry.was_null && draw.state(entry.stage).answer(entry.question).is_none();
    key(node).iter().position(is_nulled)
}

impl Tree {
    pub fn lookup(&self, draw: &Draw<'_>) -> Result<&Variant, Miss> {
        let (mut node, mut start) = (self.nodes.first().ok_or(Miss::NEW_PROGRAMS)?, 0);
        while let Some(at) = first_unsuited(node, start, draw) {
            let entry = key(node)[at];
            let answer = draw
                .state(entry.stage)
                .answer(entry.question)
                .unwrap_or(entry.answer);
            let mut branches = node
                .branches
                .iter()
                .filter(|it| it.0 == at)
                .map(|it| &self.nodes[it.1]);
            let admits = |other: &Entry| {
                (other.question, other.stage) == (entry.question, entry.stage)
                    && other.answer == answer
            };
            match branches.find(|branch| key(branch).get(at).is_some_and(admits)) {
                Some(branch) => (node, start) = (branch, at + 1),
                None => return self.search(draw),
            }
        }
        if node.variant.0.has_failed && first_nulled(node, draw).is_some() {
            return self.search(draw);
        }
        Ok(&node.variant)
    }

    /// Tries every variant: a null descriptor may have led down the wrong branch.
    #[cold]
    fn search(&self, draw: &Draw<'_>) -> Result<&Variant, Miss> {
        let mut nearest: Option<(usize, Entry)> = None;
        for node in &self.nodes {
            let nulled = || {
                node.variant
                    .0
                    .has_failed
                    .then(|| first_nulled(node, draw))?
            };
            let Some(at) = first_unsuited(node, 0, draw).or_else(nulled) else {
                return Ok(&node.variant);
            };
            nearest = nearest
                .filter(|it| it.0 >= at)
                .or(Some((at, key(node)[at])));
        }
        Err(Miss(nearest.map(|(_, entry)| {
            Difference {
                stage: draw
                    .programs()
                    .nth(entry.stage.into())
                    .map(|code| code.stage),
                question: entry.question,
                was: entry.answer,
                is: draw.state(entry.stage).answer(entry.question),
            }
        })))
    }

    /// If it has an equal variant already, gives the id of that.
    pub fn insert(&mut self, variant: Variant) -> Result<(), u64> {
        let new = Node {
            variant,
            branches: Vec::new(),
        };
        let mut index = 0;
        // Whether a descriptor was null matters only to a failure.
        let plain = |entry: &Entry| Entry {
            was_null: entry.was_null && new.variant.0.has_failed,
            ..*entry
        };
        let entry = |node: &Node, at: usize| key(node).get(at).map(plain);
        while let Some(node) = self.nodes.get(index) {
            let length = key(node).len().max(key(&new).len());
            let Some(at) = (0..length).find(|&at| entry(node, at) != entry(&new, at)) else {
                return Err(node.variant.id());
            };
            let follows = |it: &&(usize, usize)| {
                it.0 == at && entry(&self.nodes[it.1], at) == entry(&new, at)
            };
            let next = node.branches.iter().find(follows).map(|it| it.1);
            if next.is_none() {
                let branch = (at, self.nodes.len());
                self.nodes[index].branches.push(branch);
            }
            index = next.unwrap_or(self.nodes.len());
        }
        self.nodes.push(new);
        Ok(())
    }
}
