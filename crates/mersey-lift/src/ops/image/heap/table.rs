//! A look-up in the heap's table.

use mersey_gcn::DescriptorKind;
use mersey_interface::Resource;
use mersey_ir::{Builder, Op, Relation, Space, Value};
use mersey_resolve::heap::table::{
    Arithmetic, DISPLACEMENT, FACTOR, HEADER_WORDS, INDEX, ROW_WORDS, SHIFT, TAG, TRAITS,
};

use crate::ops::Lifter;

/// The row in which a descriptor would be.
#[derive(Clone, Copy)]
pub(super) struct Row {
    /// What was looked for.
    pub tag: Value,
    /// The rest means nothing without this.
    pub is_found: Value,
    pub index: Value,
    pub traits: Value,
    /// The word with the width of each component.
    pub widths: Value,
}

impl Lifter<'_, '_> {
    /// Looks up the instruction's T# or S#.
    pub(super) fn row(&mut self, kind: DescriptorKind, tag: Value) -> Row {
        let words = self.look_ups().words(kind).to_vec();
        let table = Space::Buffer(self.module.declare(Resource::HeapTable));
        let b = &mut self.w.b;
        let load = |b: &mut Builder, start: Value, word: u32| {
            let index = b.with(Op::Add, start, word);
            b.load(table, [Value::TRUE, index])
        };
        let [factor, shift] = [FACTOR, SHIFT].map(|word| load(b, Value::ZERO, word));
        let hash = b.hash(factor, tag, &words);
        let bucket = b.bucket(hash, shift);
        let start = b.with(Op::Mul, bucket, ROW_WORDS);
        let displacement = load(b, start, HEADER_WORDS + DISPLACEMENT);
        let row = b.row(hash, displacement, [factor, shift]);
        let start = b.with(Op::Mul, row, ROW_WORDS);

        let key =
            Vec::from_iter((0..words.len() as u32).map(|word| load(b, start, HEADER_WORDS + word)));
        let [widths, index, traits] =
            [TAG, INDEX, TRAITS].map(|word| load(b, start, HEADER_WORDS + word));
        let own_tag = b.with(Op::BitAnd, widths, 0xff);
        let pairs = key.into_iter().zip(words).chain([(own_tag, tag)]);
        let difference = pairs.fold(Value::ZERO, |all, pair| {
            let own = b.apply(Op::BitXor, [pair.0, pair.1]);
            b.apply(Op::BitOr, [all, own])
        });
        Row {
            tag,
            is_found: b.is(difference, Relation::EQ, 0),
            index,
            traits,
            widths,
        }
    }

    /// As [`Lifter::row`], where the last of the words is made. That is outside each loop that does
    /// not change them, and there it serves every instruction that has the same words.
    pub(super) fn shared_row(&mut self, kind: DescriptorKind, tag: u32) -> Row {
        let words = self.look_ups().words[usize::from(kind == DescriptorKind::Sampler)];
        if let Some(&row) = self.look_ups().known.get(&(tag, words)) {
            return row;
        }
        let b = &mut self.w.b;
        let (here, latest) = (b.block(), words.iter().map(|&it| b[it].block).max());
        b.switch_to(latest.unwrap_or(here));
        let value = b.uint(tag);
        let row = self.row(kind, value);
        self.w.b.switch_to(here);
        self.look_ups().known.insert((tag, words), row);
        row
    }
}
