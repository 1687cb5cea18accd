//! The pipeline of a job. It needs no memory on the device.

use std::rc::Rc;

use ash::vk;
use mersey::Shader;
use mersey_job::{Job, Work};
use mersey_vulkan::{HeapSet, Layout, LayoutInfo, PipelineInfo, PipelineState};

use crate::Setup;
use crate::compile::CompiledStage;
use crate::draw::Drawing;
use crate::error::{Error, Result};
use crate::heap::Filling;
use crate::scope::Scope;

pub(crate) struct Pipeline<'s> {
    pub raw: vk::Pipeline,
    pub layout: Rc<Layout>,
    pub shaders: Vec<Shader>,
    pub heap: HeapSet,
    pub drawing: Option<Drawing<'s>>,
}

impl<'s> Pipeline<'s> {
    /// All that a job runs, in order.
    pub fn all(
        scope: &'s Scope<'s>,
        work: (&'s Job, &mersey::Draw<'_>),
        setup: Setup<'_>,
        filling: &Filling,
    ) -> Result<Vec<Self>> {
        let (shaders, mut stages) = (setup.shaders(), setup.stages);
        let counts = mersey_vulkan::pipelines(&shaders).map(<[_]>::len);
        counts
            .map(|count| {
                Self::new(
                    scope,
                    work,
                    (setup, stages.split_off(..count).unwrap_or_default()),
                    filling,
                )
            })
            .collect()
    }

    fn new(
        scope: &'s Scope<'s>,
        (job, draw): (&'s Job, &mersey::Draw<'_>),
        (setup, stages): (Setup<'_>, &[CompiledStage]),
        filling: &Filling,
    ) -> Result<Self> {
        let (gpu, shaders) = (
            &scope.device.gpu,
            Vec::from_iter(stages.iter().map(|it| it.shader.clone())),
        );
        let heap = filling.set.cut_to(&shaders);
        let (layout, modules) = match setup.original {
            Some(original) => (original.layout_info(), Vec::from_iter(&original.modules)),
            None => (
                LayoutInfo::new(gpu, &shaders, Some(&heap))?,
                stages.iter().map(|it| &it.spirv).collect(),
            ),
        };
        let layout = scope.layout(layout)?;
        let modules = modules
            .into_iter()
            .map(|it| scope.shader_module(it))
            .collect::<Result<Vec<_>>>()?;

        let mut state = PipelineState::default();
        (state.ways, state.dry_run) = (
            setup.ways.unwrap_or(filling.heap.ways()),
            setup.is_dry.into(),
        );
        let drawing = match job.work.as_ref().ok_or(Error::NoWork)? {
            Work::Dispatch(_) => None,
            Work::Draw(_) if shaders[0].reflection().stage == mersey::HostStage::Compute => None,
            Work::Draw(own) => {
                state.set_geometry(gpu, draw, &shaders)?;
                Some(Drawing::new(scope, (job, own), &shaders, &mut state)?)
            }
        };
        let mut info = PipelineInfo::new(gpu, &shaders, &modules, layout.raw, &state)?;
        // SAFETY: the kit has checked the state against the device, and the layout suits the modules.
        let raw = unsafe {
            match (&drawing, setup.original) {
                (None, _) => scope.compute_pipeline(info.compute()),
                (Some(drawing), None) => scope.graphics_pipeline(drawing.complete(&mut info)),
                (Some(drawing), Some(original)) => {
                    let (attributes, bindings) = original.vertex_input()?;
                    let input = vk::PipelineVertexInputStateCreateInfo::default()
                        .vertex_attribute_descriptions(&attributes)
                        .vertex_binding_descriptions(&bindings);
                    scope.graphics_pipeline(drawing.complete(&mut info).vertex_input_state(&input))
                }
            }
        }?;
        Ok(Self {
            raw,
            layout,
            shaders,
            heap,
            drawing,
        })
    }
}
