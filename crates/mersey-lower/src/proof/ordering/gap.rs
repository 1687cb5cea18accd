//! Whether the gap between the addresses of two lanes can close.
//!
//! This is the dependence test of a loop optimiser, with lanes in place of iterations: the terms
//! that have a bound widen an interval, after Banerjee, and the others leave only a remainder.
//!
//! Take a store to byte `16 * x` and a load from `16 * x + 4 * k`, with `k` at most 3. The gap is
//! `16 * d + 4 * k`, where the distance `d` of the lanes is not 0. That is at least 16 or at most -4,
//! so dwords never meet. If `k` has no bound, only the remainder by 4 is left, and they may.

use std::ops::Range;

use smallvec::SmallVec;

pub(super) type Distances = SmallVec<[Row; 16]>;

/// Some distances along x, at one distance along y and z. No distance at all is not among them.
#[derive(Clone, Debug)]
pub(super) struct Row {
    pub x: Range<i32>,
    pub yz: [i32; 2],
}

/// How far two lanes of one wave can be from each other, along the axes of a group of some size.
pub(super) fn lane_distances(size: [u32; 3], lanes: i32) -> Distances {
    let [width, height, depth] = size.map(|it| it as i32);
    // Rows or layers that fill whole waves never share one.
    let most = |count: i32, step: i32| {
        if step % lanes == 0 {
            0
        } else {
            (count - 1).min((lanes - 1) / step + 1)
        }
    };
    let span = |most: i32| -most..=most;
    let mut distances = Distances::new();
    for z in span(most(depth, width * height)) {
        for y in span(if width % lanes == 0 { 0 } else { height - 1 }) {
            let row = width * (y + height * z);
            let (first, end) = ((1 - width).max(1 - lanes - row), width.min(lanes - row));
            // The distance `-row` along x leads back to the same lane.
            for x in [first..end.min(-row), first.max(1 - row)..end] {
                distances.extend((!x.is_empty()).then_some(Row { x, yz: [y, z] }));
            }
        }
    }
    distances
}

/// One address less another, where they are computed by different lanes.
#[derive(Clone, Debug, Default)]
pub(super) struct Gap {
    pub constant: u32,
    /// The factor of the distance between the lanes along each axis.
    pub threads: [u32; 3],
    /// The factors of numbers that may be anything from 0 to a bound.
    pub free: SmallVec<[(u32, u32); 4]>,
    /// The two accesses meet if the gap is at least the first and at most the second.
    pub window: [i64; 2],
}

/// The gap can close only if `(start - step * distance) & mask <= span`.
#[derive(Clone, Copy)]
struct Test {
    start: u32,
    mask: u32,
    span: u32,
}

/// A gap as the tests that it must all pass to close.
pub(super) struct Tests {
    threads: [u32; 3],
    tests: SmallVec<[Test; 4]>,
}

fn signed(factor: u32) -> i64 {
    (factor as i32).into()
}

impl Gap {
    /// A bound on its size plus that of its window, in a group of some size.
    pub fn reach(&self, size: [u32; 3]) -> u64 {
        let all = self
            .threads
            .into_iter()
            .zip(size)
            .chain(self.free.iter().copied())
            .chain([(self.constant, 1)]);
        let window = (self.window[1] - self.window[0]) as u64;
        all.fold(window, |sum, (factor, most)| {
            sum.saturating_add(signed(factor).unsigned_abs() * u64::from(most))
        })
    }

    /// There is a test for each way to take the small terms as an interval, and the large ones as
    /// a modulus. Sums wrap, so a modulus is a power of two.
    pub fn tests(mut self) -> Tests {
        self.free
            .sort_unstable_by_key(|&(factor, most)| (most == u32::MAX, signed(factor).abs()));
        let (mut tests, [mut low, mut high]) = (SmallVec::new(), self.window);
        for split in 0..=self.free.len() {
            let bits = self.free[split..].iter().fold(0, |bits, it| bits | it.0);
            let mask = (bits & bits.wrapping_neg()).wrapping_sub(1);
            if high - low < i64::from(mask) {
                tests.push(Test {
                    start: (high as u32).wrapping_sub(self.constant),
                    mask,
                    span: (high - low) as u32,
                });
            }
            let Some(&(factor, most)) = self.free.get(split).filter(|_| high - low < 1 << 32)
            else {
                break;
            };
            let end = signed(factor) * i64::from(most);
            if end.unsigned_abs() >> 32 != 0 {
                break;
            }
            (low, high) = (low - end.max(0), high - end.min(0));
        }
        Tests {
            threads: self.threads,
            tests,
        }
    }
}

impl Tests {
    /// Whether it says nothing of any two lanes.
    pub fn is_void(&self) -> bool {
        self.tests.is_empty()
    }

    /// The distances of a row that pass its first test.
    #[inline]
    pub fn candidates(&self, row: &Row) -> impl Iterator<Item = [i32; 3]> {
        let (Test { start, mask, span }, [y, z]) = (self.tests[0], row.yz);
        let [step, across, deep] = self.threads;
        let start = start
            .wrapping_sub(across.wrapping_mul(y as u32))
            .wrapping_sub(deep.wrapping_mul(z as u32));
        let passes = move |&x: &i32| start.wrapping_sub(step.wrapping_mul(x as u32)) & mask <= span;
        // Where nothing wraps, a division finds them.
        let (mut xs, unused) = (row.x.clone(), mask.leading_zeros());
        let (rest, factor) = (signed(start.unbounded_shl(unused)) >> unused, signed(step));
        let most =
            rest.abs() + factor * i64::from(xs.start.abs().max(xs.end.abs())) + i64::from(span);
        if factor > 0 && most <= mask.into() {
            let [first, end] =
                [rest - i64::from(span) - 1, rest].map(|it| it.div_euclid(factor) + 1);
            let within = |x: i64| x.clamp(xs.start.into(), xs.end.into()) as i32;
            xs = within(first)..within(end);
        }
        xs.filter(passes).map(move |x| [x, y, z])
    }

    #[inline]
    pub fn may_close(&self, distance: [i32; 3]) -> bool {
        let moved = self
            .threads
            .iter()
            .zip(distance)
            .fold(0u32, |sum, (factor, along)| {
                sum.wrapping_add(factor.wrapping_mul(along as u32))
            });
        self.tests
            .iter()
            .all(|test| test.start.wrapping_sub(moved) & test.mask <= test.span)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use mersey_ir::MAX_LANES;

    use super::*;

    #[test]
    fn the_distances_are_at_least_those_within_each_wave() {
        let sizes = [
            [64, 1, 1],
            [8, 8, 1],
            [16, 16, 1],
            [4, 4, 8],
            [5, 7, 3],
            [100, 3, 2],
            [128, 2, 1],
            [1, 1, 70],
            [2, 40, 4],
            [1; 3],
        ];
        for (size, lanes) in sizes.into_iter().flat_map(|it| [(it, 32), (it, MAX_LANES)]) {
            let place = |thread: u32| {
                [
                    thread % size[0],
                    thread / size[0] % size[1],
                    thread / size[0] / size[1],
                ]
                .map(|it| it as i32)
            };
            let rows = lane_distances(size, lanes as i32).into_iter();
            let found = BTreeSet::from_iter(
                rows.flat_map(|Row { x, yz: [y, z] }| x.map(move |x| [x, y, z])),
            );
            let threads = size.iter().product();
            assert!(!found.contains(&[0; 3]), "{size:?}");
            for (a, b) in (0..threads).flat_map(|a| {
                (a / lanes * lanes..threads.min((a / lanes + 1) * lanes)).map(move |b| (a, b))
            }) {
                let distance = std::array::from_fn(|axis| place(a)[axis] - place(b)[axis]);
                assert!(a == b || found.contains(&distance), "{size:?} {distance:?}");
            }
        }
    }

    #[test]
    fn a_gap_that_closes_for_some_values_passes_its_tests() {
        let factors = [0, 1, 3, 4, 12, 64, 256, 1 << 31]
            .into_iter()
            .flat_map(|it: u32| [it, it.wrapping_neg()]);
        let (factors, mut kept_open) = (Vec::from_iter(factors), 0);
        for (&thread, &a, &b) in factors
            .iter()
            .flat_map(|t| factors.iter().map(move |a| (t, a)))
            .flat_map(|(t, a)| factors.iter().map(move |b| (t, a, b)))
        {
            let gap = Gap {
                constant: 8,
                threads: [thread, 0, 0],
                free: [(a, 3), (b, 2)][..].into(),
                window: [-3, 7],
            };
            let tests = gap.tests();
            for distance in -5..5 {
                let closes = (0..12u32).any(|at| {
                    let parts = [
                        8,
                        thread.wrapping_mul(distance as u32),
                        a.wrapping_mul(at % 4),
                        b.wrapping_mul(at / 4),
                    ];
                    (-3..=7).contains(&(parts.into_iter().fold(0, u32::wrapping_add) as i32))
                });
                assert!(
                    !closes || tests.may_close([distance, 0, 0]),
                    "{thread} {a} {b} {distance}"
                );
                kept_open += usize::from(!tests.may_close([distance, 0, 0]));
            }
            if !tests.is_void() {
                let row = Row {
                    x: -5..5,
                    yz: [0; 2],
                };
                let found = tests.candidates(&row).filter(|&it| tests.may_close(it));
                let all = row.x.clone().map(|x| [x, 0, 0]);
                assert!(
                    found.eq(all.filter(|&it| tests.may_close(it))),
                    "{thread} {a} {b}"
                );
            }
        }
        assert!(kept_open > 10_000, "{kept_open}");
    }
}
