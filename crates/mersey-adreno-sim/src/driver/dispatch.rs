//! A dispatch: one workgroup after the other.

use mersey::adreno::{Content, Input};

use super::{Bound, Result};
use crate::gpu::{Device, run_group};

pub(super) fn set_counts(bound: &mut Bound<'_>, groups: [u32; 3]) {
    bound.set_constants(|content| {
        if let Content::GroupCount(axis) = content {
            Some(groups[usize::from(axis)])
        } else {
            None
        }
    });
}

pub(super) fn run(bound: &mut Bound<'_>, groups: [u32; 3], device: &mut Device) -> Result<()> {
    let (stage, program) = (bound.stage, bound.stage.program());
    let ([width, height, depth], size) = (program.group_size, program.wave_size);
    let threads = width * height * depth;
    stage.code.admit(threads.div_ceil(size))?;
    set_counts(bound, groups);
    let all = (0..groups[2])
        .flat_map(|z| (0..groups[1]).flat_map(move |y| (0..groups[0]).map(move |x| [x, y, z, 0])));
    for group in all.take(if groups.contains(&0) { 0 } else { usize::MAX }) {
        bound.set_constants(|content| {
            if let Content::GroupId(axis) = content {
                Some(group[usize::from(axis)])
            } else {
                None
            }
        });
        device.local = vec![0; program.local_bytes as usize];
        let wave = |first: u32| {
            stage.launch(
                u64::MAX >> (64 - size.min(threads - first)),
                |input, lane| match (input, first + lane as u32) {
                    (Input::LocalId, thread) => [
                        thread % width,
                        thread / width % height,
                        thread / (width * height),
                        0,
                    ],
                    _ => group,
                },
            )
        };
        run_group(
            (0..threads)
                .step_by(size as usize)
                .map(wave)
                .collect::<Result<_>>()?,
            device,
            &mut bound.bindings,
        )?;
    }
    Ok(())
}
