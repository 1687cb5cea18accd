//! Lists of spans, all in one vector.

use crate::operand::Cell;

/// A run of positions in which a cell holds one value. Two cells that hold the same may share a
/// register.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
    pub value: Cell,
}

/// Some spans of a [`Pool`], in order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct List {
    first: u32,
    pub length: u32,
    capacity: u32,
}

#[derive(Debug, Default)]
pub(super) struct Pool(pub Vec<Span>);

impl Pool {
    #[inline]
    pub fn get(&self, list: List) -> &[Span] {
        &self.0[list.first as usize..][..list.length as usize]
    }

    #[inline]
    pub fn single(&mut self, span: Span) -> List {
        self.0.push(span);
        List {
            first: self.0.len() as u32 - 1,
            length: 1,
            capacity: 1,
        }
    }

    /// Makes a list of the spans that have been added, in any order, from `first` on.
    pub fn close(&mut self, first: usize) -> List {
        let length = tidy(&mut self.0[first..]);
        self.0.truncate(first + length);
        List {
            first: first as u32,
            length: length as u32,
            capacity: length as u32,
        }
    }

    /// Adds the spans of `few` to `many`.
    pub fn merge(&mut self, many: &mut List, few: List) {
        let range = |it: List| it.first as usize..(it.first + it.length) as usize;
        // Mostly a value lives on from one cell into the next.
        if let (&[a], &[b]) = (self.get(*many), self.get(few))
            && a.value == b.value
            && a.start <= b.end
            && b.start <= a.end
        {
            let joined = &mut self.0[many.first as usize];
            return (joined.start, joined.end) = (a.start.min(b.start), a.end.max(b.end));
        }
        let length = many.length + few.length;
        if length > many.capacity {
            let first = self.0.len();
            self.0.extend_from_within(range(*many));
            (many.first, many.capacity) = (first as u32, 2 * length);
            self.0.resize(first + 2 * length as usize, Span::default());
        }
        self.0.copy_within(range(few), range(*many).end);
        many.length = tidy(&mut self.0[many.first as usize..][..length as usize]) as u32;
    }
}

/// A span of `many` where `few` has another value. Each list is in order.
#[inline]
pub(super) fn clash(few: &[Span], many: &[Span]) -> Option<Span> {
    few.iter().find_map(|span| {
        let later = &many[many.partition_point(|it| it.end <= span.start)..];
        let mut overlapping = later.iter().take_while(|it| it.start < span.end);
        overlapping.find(|it| it.value != span.value).copied()
    })
}

/// Puts spans in order, and joins those of one value that touch. Gives how many are left.
fn tidy(spans: &mut [Span]) -> usize {
    spans.sort_unstable_by_key(|span| span.start);
    let mut count = 0usize;
    for at in 0..spans.len() {
        let span = spans[at];
        match spans[..count].last_mut() {
            Some(last) if last.value == span.value && last.end >= span.start => {
                last.end = last.end.max(span.end)
            }
            _ => {
                spans[count] = span;
                count += 1;
            }
        }
    }
    count
}
