//! The ways in which a job can be run.

use mersey::{Profile, Shader};

use crate::error::{Error, Result};
use crate::{CompiledStage, Original};

/// The stages to run a job with, and what to do otherwise than the guest would.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    /// The job's stages, as mersey compiled them, in pipeline order.
    pub stages: &'a [CompiledStage],
    /// What the guest's code was compiled from, to run that in their place.
    pub original: Option<&'a Original>,
    /// The ways to specialise them for, in place of those of the heap.
    pub ways: Option<u32>,
    /// They are run dry.
    pub is_dry: bool,
    /// How many times the guest's size the job's targets are.
    pub target_scale: f32,
    /// The textures, by address, that the job's memory holds at some times the width and the height of
    /// their T#s. The pitch grows with the width.
    pub image_scales: &'a [(u64, [u32; 2])],
    /// Each buffer that can be copied is, to a place that is not aligned as its address.
    pub moves_buffers: bool,
    /// Groups are launched for so many vertices and instances, as for an indirect draw that may have them.
    pub most: Option<[u32; 2]>,
}

impl<'a> Setup<'a> {
    /// Runs the stages as they are.
    pub fn of(stages: &'a [CompiledStage]) -> Self {
        Self {
            stages,
            original: None,
            ways: None,
            is_dry: false,
            target_scale: 1.0,
            image_scales: &[],
            moves_buffers: false,
            most: None,
        }
    }

    pub(crate) fn profile(self) -> Result<&'a Profile> {
        let first = self
            .stages
            .first()
            .ok_or_else(|| Error::BadJob("the job has no stage to run".into()))?;
        Ok(&first.profile)
    }

    pub(crate) fn shaders(self) -> Vec<Shader> {
        self.stages.iter().map(|it| it.shader.clone()).collect()
    }
}
