//! A dispatch.

use ash::vk;
use mersey::Features;

use crate::CompiledStage;
use crate::commands::Commands;

use crate::error::{Error, Result, unsupported, within};
use crate::scope::Scope;

/// Records a dispatch of the pipeline that is bound.
pub(crate) fn record(scope: &Scope<'_>, commands: Commands<'_>, groups: [u32; 3]) -> Result<()> {
    let limits = &scope.device.abilities.limits;
    for (count, limit) in groups.into_iter().zip(limits.max_compute_work_group_count) {
        within("the number of workgroups along an axis", count, limit)?;
    }
    let [x, y, z] = groups;
    // SAFETY: the pipeline and its resources are bound, and the counts are within the limits.
    unsafe { commands.device.cmd_dispatch(commands.raw, x, y, z) };
    Ok(())
}

pub(crate) fn pipeline(
    scope: &Scope<'_>,
    (stages, constants): (&[CompiledStage], &vk::SpecializationInfo<'_>),
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline> {
    let [stage] = stages else {
        return Err(Error::BadJob("a dispatch takes one stage".into()));
    };
    let Some(group) = stage.reflection.workgroup else {
        return Err(Error::BadJob("a dispatch takes a compute shader".into()));
    };
    let abilities = &scope.device.abilities;
    let limits = &abilities.limits;
    for (size, limit) in group
        .size
        .into_iter()
        .zip(limits.max_compute_work_group_size)
    {
        within("a workgroup's size along an axis", size, limit)?;
    }
    let invocations: u64 = group.size.into_iter().map(u64::from).product();
    within(
        "a workgroup's size",
        invocations,
        limits.max_compute_work_group_invocations,
    )?;
    within(
        "a workgroup's memory",
        group.shared_bytes,
        limits.max_compute_shared_memory_size,
    )?;

    let size = abilities.host.subgroup_size;
    let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
        .required_subgroup_size(size);
    let mut shader = stage.pipeline_stage(scope, constants)?;
    if let Some(wanted) = group.full_subgroups {
        if wanted != size || !abilities.host.has(Features::FULL_SUBGROUPS) {
            unsupported!("full subgroups of {wanted} on this device");
        }
        shader.flags |= vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
    }
    let size_matters = group.full_subgroups.is_some()
        || stage
            .reflection
            .features
            .contains(Features::COMPUTE_SUBGROUPS);
    if let Some(most) = abilities.sized_subgroups
        && size_matters
    {
        within(
            "a workgroup's number of subgroups",
            invocations.div_ceil(size.into()),
            most,
        )?;
        shader = shader.push_next(&mut required);
    }

    let info = vk::ComputePipelineCreateInfo::default()
        .stage(shader)
        .layout(layout);
    // SAFETY: the layout comes from this shader's reflection, which is within the limits.
    unsafe { scope.compute_pipeline(info) }
}
