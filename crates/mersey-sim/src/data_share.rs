//! The local and global data shares. Lanes take their turns from the lowest.

use mersey_gcn::{AtomicOp, DataShare, DataSize, DsOperation, Layout, Signature, Stride};

use crate::atomic;
use crate::d16::D16;
use crate::error::Unsupported;
use crate::memory::{Bits, Memory, sign_extend, widen};
use crate::wave::{MAX_LANES, Wave};

/// The part of a data share that `M0` lets a wave reach.
struct Window<'a> {
    share: &'a mut Memory,
    base: u32,
    size: u32,
}

impl Window<'_> {
    /// The pieces of an access that are in range: the place of each in the share and in the value.
    /// An address is rounded down to the size of the access, and each dword is checked by itself.
    fn pieces(&self, address: u32, size: DataSize) -> impl Iterator<Item = (u64, u32)> + use<> {
        let (base, limit, bytes) = (self.base, self.size, u32::from(size.bytes()));
        let start = address & !(bytes.next_power_of_two() - 1);
        ((0..bytes).step_by(4).filter(move |at| start + at < limit))
            .map(move |at| (u64::from(base) + u64::from(start + at), 8 * at))
    }

    fn read(&self, address: u32, size: DataSize) -> Bits {
        (self.pieces(address, size))
            .map(|(place, shift)| self.share.read(place, size.bytes().min(4).into()) << shift)
            .sum()
    }

    fn write(&mut self, address: u32, size: DataSize, bits: Bits) {
        for (place, shift) in self.pieces(address, size) {
            (self.share).write(place, size.bytes().min(4).into(), bits >> shift);
        }
    }

    /// Returns the old value.
    fn atomic(&mut self, address: u32, size: DataSize, op: AtomicOp, data: [Bits; 2]) -> Bits {
        let old = self.read(address, size);
        let new = atomic::apply(op, size.bytes().into(), old, data);
        self.write(address, size, new);
        old
    }
}

/// The first address of LDS that the wave cannot reach, if that much is allocated.
pub(crate) fn lds_limit(wave: &Wave) -> u32 {
    if wave.isa.is_rdna() {
        u32::MAX
    } else {
        wave.m0()
    }
}

/// The address of a lane's dword in a row that starts `offset` bytes after the base in `M0`.
fn in_row(wave: &Wave, offset: i32, lane: usize) -> u32 {
    ((wave.m0() & 0xffff) + 4 * lane as u32).wrapping_add_signed(offset)
}

/// Ends a load that goes to LDS.
pub(crate) fn deposit(wave: &Wave, lds: &mut Memory, offset: i32, lane: usize, loaded: Bits) {
    lds.write((in_row(wave, offset, lane) & !3).into(), 4, loaded);
}

/// Runs an instruction on `share`, which is the one that its `gds` bit names.
pub(crate) fn run(
    wave: &mut Wave,
    share: &mut Memory,
    signature: &Signature,
    operation: DsOperation,
    ds: &DataShare,
) -> Result<(), Unsupported> {
    let (base, size) = match (operation, ds.gds) {
        (DsOperation::OrderedCount, _) => (wave.m0() >> 16, u32::MAX),
        (_, true) => (wave.m0() >> 16, wave.m0() & 0xffff),
        (DsOperation::Append | DsOperation::Consume, false) if wave.isa.is_rdna() => {
            (wave.m0() & 0xffff, u32::MAX)
        }
        (_, false) => (0, lds_limit(wave)),
    };
    let mut window = Window { share, base, size };
    let active = wave.exec().count_ones().into();
    let (op, address, value) = match operation {
        DsOperation::WaveSync => return Err(Unsupported::WaveSync),
        DsOperation::Append => (AtomicOp::Add, ds.offset, active),
        DsOperation::Consume => (AtomicOp::Sub, ds.offset, active),
        DsOperation::OrderedCount => {
            let [counter, control] = ds.offsets();
            let op = [AtomicOp::Add, AtomicOp::Swap][usize::from(control >> 4 & 1)];
            let counters = if wave.isa.is_rdna() {
                usize::from(control >> 6) + 1
            } else {
                1
            };
            if counters > 1 {
                // Each of the first lanes has a counter of its own.
                for lane in wave.active_lanes() {
                    let (address, data) = (
                        u32::from(counter) + 4 * lane as u32,
                        [wave.vgpr(ds.address, 1, lane), 0],
                    );
                    let old =
                        (lane < counters).then(|| window.atomic(address, DataSize::B32, op, data));
                    wave.set_vgpr(ds.vdst, 1, lane, old.unwrap_or(0));
                }
                return Ok(());
            }
            let Some(first) = wave.active_lanes().next() else {
                return Ok(());
            };
            (op, counter.into(), wave.vgpr(ds.address, 1, first))
        }
        DsOperation::Swizzle | DsOperation::Push | DsOperation::Pull => {
            move_across_lanes(wave, operation, ds);
            return Ok(());
        }
        _ => {
            for lane in wave.active_lanes() {
                access(wave, &mut window, signature, operation, ds, lane);
            }
            return Ok(());
        }
    };
    let old = window.atomic(address.into(), DataSize::B32, op, [value, 0]);
    for lane in wave.active_lanes() {
        wave.set_vgpr(ds.vdst, 1, lane, old);
    }
    Ok(())
}

fn access(
    wave: &mut Wave,
    window: &mut Window,
    signature: &Signature,
    operation: DsOperation,
    ds: &DataShare,
    lane: usize,
) {
    let d16 = signature.d16.map(D16::raw);
    let base = match signature.layout {
        Layout::AddsLane => in_row(wave, 0, lane),
        _ => wave.vgpr(ds.address, 1, lane) as u32,
    };
    let address = base.wrapping_add(ds.offset.into());
    let addresses = |size, stride: Stride| {
        (ds.offsets()).map(|offset| base.wrapping_add(u32::from(offset) * stride.bytes(size)))
    };
    let data = |size: DataSize| ds.data.map(|first| wave.vgpr(first, size.dwords(), lane));
    let both = |size: DataSize, [low, high]: [Bits; 2]| {
        (2 * size.dwords(), low | high << (8 * size.bytes()))
    };
    let (dwords, result) = match operation {
        DsOperation::Read(size) => (size.dwords(), widen(window.read(address, size), size)),
        DsOperation::Read2(size, stride) => both(
            size,
            addresses(size, stride).map(|at| window.read(at, size)),
        ),
        DsOperation::Exchange2(size, stride) => {
            let (at, data) = (addresses(size, stride), data(size));
            let swap = |i: usize| window.atomic(at[i], size, AtomicOp::Swap, [data[i], 0]);
            both(size, [0, 1].map(swap))
        }
        DsOperation::Atomic { op, size, returns } => {
            let old = window.atomic(address, size, op, data(size));
            (if returns { size.dwords() } else { 0 }, old)
        }
        DsOperation::Write(size) => {
            let [data, _] = data(size);
            return window.write(address, size, d16.map_or(data, |it| it.widen(data)));
        }
        DsOperation::Write2(size, stride) => {
            for (address, data) in addresses(size, stride).into_iter().zip(data(size)) {
                window.write(address, size, data);
            }
            return;
        }
        DsOperation::AtomicSrc2 { op, size } => {
            // The distance to the source is in dwords, in the offset or above the address.
            let (address, distance) = match ds.offset >> 15 {
                0 => (base, u32::from(ds.offset)),
                _ => (base & 0x1ffff, base >> 17),
            };
            let source = address.wrapping_add_signed(4 * sign_extend(distance.into(), 15) as i32);
            window.atomic(address, size, op, [window.read(source, size), 0]);
            return;
        }
        _ => return,
    };
    let result = d16.map_or(result, |it| it.narrow(result, wave.vgpr(ds.vdst, 1, lane)));
    wave.set_vgpr(ds.vdst, dwords, lane, result);
}

/// The instructions that touch no memory. None crosses between the halves of a wave of 64.
fn move_across_lanes(wave: &mut Wave, operation: DsOperation, ds: &DataShare) {
    let [addresses, data] = [ds.address, ds.data[0]].map(|it| wave.vgprs[it.index()]);
    let named = |lane: usize| {
        lane & 32 | (addresses[lane].wrapping_add(ds.offset.into()) / 4 % 32) as usize
    };
    let taken = |values: &[u32; MAX_LANES], source: usize| {
        if wave.is_active(source) {
            values[source]
        } else {
            0
        }
    };
    let mut results = [0; MAX_LANES];
    for lane in wave.active_lanes() {
        match operation {
            DsOperation::Push => results[named(lane)] = data[lane],
            DsOperation::Pull => results[lane] = taken(&data, named(lane)),
            _ => {
                results[lane] = taken(
                    &addresses,
                    lane & 32 | swizzled(wave, ds.offset.into(), lane % 32),
                )
            }
        }
    }
    for lane in wave.active_lanes() {
        wave.vgprs[ds.vdst.index()][lane] = results[lane];
    }
}

/// The lane that `ds_swizzle_b32` reads, among 32.
fn swizzled(wave: &Wave, pattern: usize, lane: usize) -> usize {
    let [low, middle, high] = [0, 5, 10].map(|shift| pattern >> shift & 31);
    match pattern {
        // For a Fourier transform.
        0xe000.. if wave.isa.is_rdna() => {
            usize::from((lane as u8).reverse_bits() >> 3) >> low.count_ones() | lane & low
        }
        0xc000.. if wave.isa.is_rdna() => {
            let rotation = if high % 2 == 0 { middle } else { 32 - middle };
            lane & low | ((lane + rotation) % 32) & !low
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & low | middle) ^ high,
    }
}
