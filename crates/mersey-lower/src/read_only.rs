//! Finds the buffers that stay as they are, in a shader that stores to others.
//!
//! Any two descriptors may name one memory, so each load would have to follow each store, and see it.
//! That keeps a driver from hoisting loads, and from using its scalar cache. So the draw is asked
//! whether what is read overlaps what is written.

use mersey_interface::Resource;
use mersey_ir::{Aliasing, Caching, Extent, Footprint, Op, Overlap, Region, Shader, Space};
use smallvec::SmallVec;

/// The most extents that are asked about, of either kind. Each pair costs at every draw.
const MAX_EXTENTS: usize = 16;

/// The footprints of a guest instruction, among `all` in order of their origins.
pub(crate) fn footprints_of(all: &[Footprint], origin: u32) -> impl Iterator<Item = &Footprint> {
    let from = all.partition_point(|it| it.origin < origin);
    all[from..].iter().take_while(move |it| it.origin == origin)
}

/// What goes into [`Module::read_only`](mersey_ir::Module::read_only).
pub(crate) fn find(shader: &Shader, draw: &mut dyn Aliasing) -> Option<u64> {
    let (mut written, mut read) = (
        SmallVec::<[Extent; MAX_EXTENTS]>::new(),
        SmallVec::<[(u64, Extent); MAX_EXTENTS]>::new(),
    );
    let (mut changing, mut last) = (0, None);
    (!shader.module.listens).then_some(())?;
    for inst in shader.schedule.special().iter().map(|&it| &shader.code[it]) {
        let is_load = matches!(inst.op, Op::Load(_, Caching::Cached));
        let bit = match inst.op.space() {
            Some(Space::Buffer(id)) => match shader.module.resources[usize::from(id.0)] {
                Resource::Buffer { .. } => 1u64.unbounded_shl(id.0.into()),
                Resource::Pages if !is_load => return None,
                _ => continue,
            },
            Some(Space::Guest(_)) if !is_load => return None,
            _ => continue,
        };
        if last.replace((inst.origin, inst.op)) == Some((inst.origin, inst.op)) {
            continue;
        }
        let mut own = footprints_of(&shader.footprints, inst.origin).peekable();
        own.peek()?;
        for footprint in own {
            match footprint.region {
                Region::Bound(extent) if is_load => {
                    read.extend((!read.contains(&(bit, extent))).then_some((bit, extent)))
                }
                Region::Bound(extent) => {
                    written.extend((!written.contains(&extent)).then_some(extent))
                }
                _ if is_load => changing |= bit,
                _ => return None,
            }
        }
        changing |= if is_load { 0 } else { bit };
        (read.len().max(written.len()) <= MAX_EXTENTS).then_some(())?;
    }
    written.first()?;
    for &(bit, extent) in &read {
        let mut overlaps = |&it: &Extent| {
            it == extent || draw.overlap(it.min(extent), it.max(extent)) != Overlap::Apart
        };
        if changing & bit == 0 && written.iter().any(&mut overlaps) {
            changing |= bit;
        }
    }
    Some(read.iter().fold(0, |bits, it| bits | it.0) & !changing)
}
