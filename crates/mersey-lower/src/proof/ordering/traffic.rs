//! Which lanes of a simulated wave use each dword between two barriers, and whether two of them meet.
//!
//! Most accesses are to a part of memory in which no other can conflict with them. So an access is
//! first known only by its span, and is entered dword by dword once another overlaps that.

use std::array::from_fn;

use mersey_ir::MAX_LANES;

pub(super) const LANES: usize = MAX_LANES as usize;
/// The fewest dwords that are told apart.
const MIN_DWORDS: u32 = 1 << 10;
/// The most accesses that wait to be entered.
const MAX_WAITING: usize = 64;
const EMPTY: [u32; 2] = [u32::MAX, 0];

pub(super) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Reader,
    /// Of the one kind that commutes.
    Updater,
    Writer,
}

impl Role {
    const ALL: [Self; 3] = [Self::Reader, Self::Updater, Self::Writer];

    fn conflicts_with(self, other: Self) -> bool {
        self != other || self == Self::Writer
    }
}

/// One dword in each of some lanes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    addresses: [u32; LANES],
    offset: u32,
    lanes: u64,
    role: Role,
    /// The first and the last dword.
    pub span: [u32; 2],
}

fn overlap(a: [u32; 2], b: [u32; 2]) -> bool {
    a[0] <= b[1] && b[0] <= a[1]
}

impl Touch {
    /// That of the `active` lanes whose address is below `end`, at an offset from there, if there are any.
    #[inline]
    pub fn of(
        addresses: &[u32; LANES],
        mut active: u64,
        end: u32,
        offset: u32,
        role: Role,
    ) -> Option<Self> {
        let widen = |[low, high]: [u32; 2], it: u32| [low.min(it), high.max(it)];
        let mut span = addresses.iter().copied().fold(EMPTY, widen);
        if active != u64::MAX || span[1] >= end {
            span = EMPTY;
            for lane in lanes(active) {
                match addresses[lane] {
                    address if address < end => span = widen(span, address),
                    _ => active ^= 1 << lane,
                }
            }
        }
        let span = span.map(|it| it.saturating_add(offset));
        (active != 0).then_some(Self {
            addresses: *addresses,
            offset,
            lanes: active,
            role,
            span,
        })
    }

    /// The place of each lane's dword in a table whose size is a power of two, and the lane's bit.
    fn places(&self, size: usize) -> impl Iterator<Item = (usize, u64)> {
        lanes(self.lanes).map(move |lane| {
            (
                self.addresses[lane].wrapping_add(self.offset) as usize & (size - 1),
                1 << lane,
            )
        })
    }
}

#[derive(Debug, Default)]
pub(super) struct Traffic {
    /// Two lanes have used a dword in one epoch, in ways whose order matters: both changing it, and one
    /// reading it.
    pub have_met: [bool; 2],
    /// It goes up with each barrier and each wave.
    epoch: u64,
    /// By the low bits of its address: the epoch in which a dword was used, and its lanes in each role.
    users: Vec<(u64, [u64; 3])>,
    /// The span of all that has been entered in each role.
    entered: [[u32; 2]; 3],
    waiting: Vec<Touch>,
}

impl Traffic {
    /// Starts afresh, for a memory of so many dwords.
    pub fn reset(&mut self, dwords: u32) {
        self.have_met = [false; 2];
        self.users.resize(
            dwords.max(MIN_DWORDS).next_power_of_two() as usize,
            Default::default(),
        );
    }

    pub fn start_epoch(&mut self) {
        self.epoch += 1;
        self.entered = [EMPTY; 3];
        self.waiting.clear();
    }

    /// The lanes of one write are not ordered among themselves, so they do not meet.
    pub fn add(&mut self, touch: &Touch) {
        if self.have_met[1] && (touch.role == Role::Reader || self.have_met[0]) {
            return;
        }
        let mut waiting = std::mem::take(&mut self.waiting);
        let is_full = waiting.len() == MAX_WAITING;
        for at in (0..waiting.len()).rev() {
            let other = &waiting[at];
            if is_full || other.role.conflicts_with(touch.role) && overlap(other.span, touch.span) {
                self.enter(other);
                waiting.swap_remove(at);
            }
        }
        waiting.push(*touch);
        self.waiting = waiting;

        let rivals = Role::ALL.map(|it| {
            it.conflicts_with(touch.role) && overlap(self.entered[it as usize], touch.span)
        });
        if !rivals.contains(&true) {
            return;
        }
        let mut others = [0; 3];
        for (place, lane) in touch.places(self.users.len()) {
            let (used_in, users) = self.users[place];
            if used_in == self.epoch {
                others = from_fn(|role| others[role] | users[role] & !lane);
            }
        }
        for other in Role::ALL
            .into_iter()
            .filter(|&it| rivals[it as usize] && others[it as usize] != 0)
        {
            self.have_met[usize::from(other == Role::Reader || touch.role == Role::Reader)] = true;
        }
    }

    fn enter(&mut self, touch: &Touch) {
        let span = &mut self.entered[touch.role as usize];
        *span = [span[0].min(touch.span[0]), span[1].max(touch.span[1])];
        for (place, lane) in touch.places(self.users.len()) {
            let (used_in, users) = &mut self.users[place];
            if std::mem::replace(used_in, self.epoch) != self.epoch {
                *users = [0; 3];
            }
            users[touch.role as usize] |= lane;
        }
    }
}
