//! Dominators and loops.

use cranelift_entity::EntityRef;

use crate::{Block, Function, Table};

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The block's place in the layout, from 1. It is 0 for a block that is not reached.
    rank: u32,
    parent: Block,
    /// The subtree is the blocks whose `first` lies in `first..first + size`.
    first: u32,
    size: u32,
    /// The `first` of the next child to be numbered.
    free: u32,
}

/// The dominator tree, after Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
/// Every graph here is reducible, so one pass is enough.
#[derive(Debug, Default)]
pub struct Dominators(Table<Block, Node>);

impl Dominators {
    /// Computes the tree of `function`.
    pub fn compute(&mut self, function: &Function) {
        let nodes = &mut self.0;
        let leaf = Node {
            size: 1,
            ..Node::default()
        };
        nodes.reset(function.blocks.len(), leaf);
        nodes[Block::ENTRY].rank = 1;
        nodes[Block::ENTRY].free = 1;
        let others = &function.layout[1..];

        for (&block, rank) in others.iter().zip(2..) {
            let preds = function.blocks[block].preds.iter().copied();
            let parent = preds
                .filter(|&pred| nodes[pred].rank != 0)
                .reduce(|mut a, mut b| {
                    while a != b {
                        let later = if nodes[a].rank > nodes[b].rank {
                            &mut a
                        } else {
                            &mut b
                        };
                        *later = nodes[*later].parent;
                    }
                    a
                });
            if let Some(parent) = parent {
                nodes[block].parent = parent;
                nodes[block].rank = rank;
            }
        }
        for &block in others.iter().rev() {
            let Node { parent, size, .. } = nodes[block];
            nodes[parent].size += size;
        }
        for &block in others {
            let Node { parent, size, .. } = nodes[block];
            let first = nodes[parent].free;
            nodes[parent].free += size;
            nodes[block].first = first;
            nodes[block].free = first + 1;
        }
    }

    /// The immediate dominator. That of the entry is itself.
    #[inline]
    pub fn parent(&self, block: Block) -> Block {
        self.0[block].parent
    }

    /// How many blocks `block` dominates, itself included.
    pub fn size(&self, block: Block) -> u32 {
        self.0[block].size
    }

    /// Whether every path to `b` passes `a`.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.0[b].first.wrapping_sub(self.0[a].first) < self.0[a].size
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Nest {
    /// For a header, the last block of its loop.
    last: Option<Block>,
    /// The header of the innermost loop around the block. A header is not around itself.
    around: Option<Block>,
}

/// The loops of a function that is not yet structured. A loop is named by its header.
#[derive(Debug, Default)]
pub struct Loops {
    nests: Table<Block, Nest>,
    open: Vec<Block>,
}

impl Loops {
    /// Finds the loops of `function`.
    pub fn compute(&mut self, function: &Function) {
        let Self { nests, open } = self;
        nests.reset(function.blocks.len(), Nest::default());
        if function.blocks.len() == 1 {
            return;
        }
        // From the innermost, so that a loop can take in the whole of those that start within it.
        for header in function.block_numbers().rev() {
            let preds = &function.blocks[header].preds;
            let Some(mut last) = preds.iter().copied().filter(|&pred| pred >= header).max() else {
                continue;
            };
            while let Some(inner) = open.pop_if(|inner| *inner <= last) {
                last = last.max(nests[inner].last.unwrap_or(inner));
            }
            nests[header].last = Some(last);
            open.push(header);
        }
        open.clear();
        for block in function.block_numbers() {
            while open
                .pop_if(|header| nests[*header].last < Some(block))
                .is_some()
            {}
            nests[block].around = open.last().copied();
            if nests[block].last.is_some() {
                open.push(block);
            }
        }
        open.clear();
    }

    /// The last block of the loop that `header` heads, if it heads one.
    #[inline]
    pub fn last(&self, header: Block) -> Option<Block> {
        self.nests[header].last
    }

    /// The innermost loop that holds `block`, which may be its own.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Block> {
        self.last(block).map(|_| block).or(self.nests[block].around)
    }

    /// Whether the loop of `header` holds `block`.
    #[inline]
    pub fn contains(&self, header: Block, block: Block) -> bool {
        header <= block && Some(block) <= self.last(header)
    }

    /// The loops that hold `block`, from the innermost.
    #[inline]
    pub fn around(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(self.innermost(block), |&header| self.nests[header].around)
    }

    /// The outermost loop that holds `from` but not `to`.
    pub fn outermost_left(&self, from: Block, to: Block) -> Option<Block> {
        self.around(from)
            .take_while(|&header| !self.contains(header, to))
            .last()
    }

    /// The blocks of the loop of `header`.
    pub fn blocks(&self, header: Block) -> impl Iterator<Item = Block> + use<> {
        (header.index()..self.last(header).map_or(0, |last| last.index() + 1)).map(Block::new)
    }
}
