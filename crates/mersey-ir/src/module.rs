//! What a back end must know about a shader besides its code, and dense side tables.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;
use mersey_interface::{HostStage, NumberClass, Resource, VertexInput};

use crate::ResourceId;

/// A promise about the depth that a fragment shader writes, compared with the primitive's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub enum DepthBound {
    #[default]
    Any,
    Less,
    Greater,
}

/// The declarations that a function's operations refer to. Not all of them need be used.
#[derive(Clone, Debug)]
pub struct Module {
    /// The host's stage.
    pub stage: HostStage,
    /// Buffers, images and samplers, by [`ResourceId`].
    pub resources: Vec<Resource>,
    /// The vertex attributes, by location.
    pub vertex_inputs: Vec<VertexInput>,
    /// The numbers that each colour target takes.
    pub target_classes: [NumberClass; 8],
    /// The size of a workgroup.
    pub group_size: [u32; 3],
    /// The dwords of [`Space::Shared`](crate::Space::Shared).
    pub shared_dwords: u32,
    /// The dwords of [`Space::Private`](crate::Space::Private).
    pub private_dwords: u32,
    /// Depth and stencil are tested before a fragment shader runs.
    pub early_tests: bool,
    /// What is promised about the depth that is written.
    pub depth_bound: DepthBound,
}

impl Default for Module {
    fn default() -> Self {
        Self {
            stage: HostStage::Compute,
            resources: Vec::new(),
            vertex_inputs: Vec::new(),
            target_classes: Default::default(),
            group_size: [1; 3],
            shared_dwords: 0,
            private_dwords: 0,
            early_tests: false,
            depth_bound: DepthBound::Any,
        }
    }
}

impl Module {
    /// Makes the module empty, keeping its memory.
    pub fn reset(&mut self, stage: HostStage) {
        let Self {
            mut resources,
            mut vertex_inputs,
            ..
        } = std::mem::take(self);
        resources.clear();
        vertex_inputs.clear();
        *self = Self {
            stage,
            resources,
            vertex_inputs,
            ..Self::default()
        };
    }

    /// The id of a resource, which is declared if it is new.
    pub fn declare(&mut self, resource: Resource) -> ResourceId {
        let index = self.resources.iter().position(|&known| known == resource);
        ResourceId(index.unwrap_or_else(|| {
            self.resources.push(resource);
            self.resources.len() - 1
        }) as u16)
    }
}

/// A dense side table with one entry for each value or block, which keeps its memory.
#[derive(Clone, Debug)]
pub struct Table<K, V>(Vec<V>, PhantomData<K>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K, V: Clone> Table<K, V> {
    /// Makes the table `len` copies of `fill`.
    #[inline]
    pub fn reset(&mut self, len: usize, fill: V) {
        self.0.clear();
        self.0.resize(len, fill);
    }

    /// The entries, by their numbers.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [V] {
        &mut self.0
    }
}

impl<K: EntityRef, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

impl<K: EntityRef, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key.index()]
    }
}
