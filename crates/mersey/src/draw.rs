//! A resolved draw.

use std::fmt;
use std::ops::Range;

use mersey_gcn::DescriptorKind;
use mersey_resolve::{AnyRegisters, Trace, constant, words_at};

use crate::code::Code;
use crate::profile::Profile;
use crate::programs::Programs;
use crate::{Binding, Constant, Memory, Registers, Resource, Shader, Slot, Stage, Work};

/// A stage of the last draw.
#[derive(Clone, Debug)]
pub(crate) struct Current {
    /// Indexes into the resolver's programs and words.
    pub code: u32,
    pub words: Range<usize>,
}

/// The programs that a resolver knows, and what it found for the last draw.
#[derive(Debug)]
pub(crate) struct Resolved {
    pub profile: Profile,
    pub programs: Programs,
    pub stages: Vec<Current>,
    pub words: Vec<u32>,
    pub trace: Trace,
}

/// Where the caller has put what a shader works on, as far as that shapes its constants. None of it
/// makes a variant.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Placement<'a> {
    /// For each of the reflection's bindings that is a [`Resource::Buffer`], the offset in the caller's
    /// `VkBuffer` of the byte at the V#'s address. Bind it from there, rounded down to
    /// [`Host::buffer_alignment`](crate::Host::buffer_alignment). The offset must have the address's two
    /// lowest bits, and be the same for two bindings of one V#. Past the end of the list, a buffer is
    /// aligned as its address is.
    pub offsets: &'a [u64],
    /// With [scaling](crate::Options::scaling), the width and the height of the targets over the guest's.
    pub target_scale: [f32; 2],
}

impl Default for Placement<'_> {
    fn default() -> Self {
        Self {
            offsets: &[],
            target_scale: [1.0; 2],
        }
    }
}

/// A draw or a dispatch, resolved. Its methods that take a shader want one of the variant that
/// serves it.
///
/// A descriptor is its final raw words, with the shader's own patches. One that is not valid, that
/// lies in unmapped memory, or that only a path which this draw cannot take would use, is all
/// zeros.
#[derive(Clone, Copy)]
pub struct Draw<'a> {
    pub(crate) resolved: &'a Resolved,
    pub(crate) work: Work,
    pub(crate) id: u64,
    pub(crate) registers: AnyRegisters<'a>,
    pub(crate) memory: &'a dyn Memory,
}

impl<'a> Draw<'a> {
    /// A hash of its programs and the profile, which all their variants share.
    pub fn programs_id(&self) -> u64 {
        self.id
    }

    /// The guest memory that resolving read. If the GPU has yet to write any of it, wait for that
    /// and resolve again.
    pub fn ranges_read(&self) -> &'a [Range<u64>] {
        &self.resolved.trace.ranges
    }

    /// The guest memory that its programs came from. A resolver that
    /// [trusts code](Resolver::trust_code) must be [told](Resolver::invalidate) when that changes.
    pub fn code_ranges(&self) -> impl Iterator<Item = Range<u64>> + use<'a> {
        self.programs().flat_map(Code::ranges)
    }

    /// Whether resolving met memory that is not mapped.
    pub fn missed_memory(&self) -> bool {
        self.resolved.trace.missed_memory
    }

    /// The V#, T# or S# behind a binding: one, or none for one of mersey's own resources.
    pub fn descriptors(
        &self,
        shader: &Shader,
        binding: &Binding,
    ) -> impl ExactSizeIterator<Item = &'a [u32]> + use<'a> {
        let is_image = matches!(
            binding.resource,
            Resource::SampledImage { .. } | Resource::StorageImage { .. }
        );
        let size = if is_image { 8 } else { 4 };
        let (words, slot) = (self.words_of(shader.stage), binding.resource.descriptor());
        slot.and_then(|slot| words.get(slot.0 as usize..slot.0 as usize + size))
            .into_iter()
    }

    /// The colour that a sampler's S# names in the guest's table of border colours: four floats, or four
    /// integers for an `integer` sampler. It is zeros for any other S#, and `None` for any other binding.
    pub fn border_color(&self, shader: &Shader, binding: &Binding) -> Option<[u32; 4]> {
        let Resource::Sampler { descriptor, .. } = binding.resource else {
            return None;
        };
        Some(words_at(
            self.words_of(shader.stage),
            Slot(descriptor.0 + DescriptorKind::BORDER_WORD),
        ))
    }

    /// The V# of a vertex input or a stream.
    pub fn buffer(&self, shader: &Shader, descriptor: Slot) -> [u32; 4] {
        words_at(self.words_of(shader.stage), descriptor)
    }

    /// The values of a shader's [`Constants`](crate::Constants).
    pub fn constants(&self, shader: &'a Shader) -> impl ExactSizeIterator<Item = u32> + use<'a> {
        let (registers, words) = (self.registers, self.words_of(shader.stage));
        let (reflection, generation) = (&shader.reflection, self.profile().guest().generation());
        reflection.constants.words.iter().map(move |&word| {
            constant(
                word,
                generation,
                &registers,
                words,
                reflection.buffer_alignment,
            )
        })
    }

    /// The same, for a caller who moves buffers or scales targets.
    pub fn placed_constants(
        &self,
        shader: &'a Shader,
        placement: Placement<'a>,
    ) -> impl ExactSizeIterator<Item = u32> + use<'a> {
        let (
            reflection,
            Placement {
                offsets,
                target_scale,
            },
        ) = (&shader.reflection, placement);
        let skip = move |slot| {
            let is_its = |it: &Binding| matches!(it.resource, Resource::Buffer { descriptor, .. } if descriptor == slot);
            let offset = offsets.get(reflection.bindings.iter().position(is_its)?)?;
            Some(*offset as u32 & (reflection.buffer_alignment - 1))
        };
        let words = self.constants(shader).zip(&reflection.constants.words);
        words.map(move |(plain, &word)| match word {
            Constant::BufferSkip(slot) => skip(slot).unwrap_or(plain),
            Constant::TargetScale(axis) => target_scale[usize::from(axis & 1)].to_bits(),
            Constant::InverseTargetScale(axis) => {
                target_scale[usize::from(axis & 1)].recip().to_bits()
            }
            _ => plain,
        })
    }

    /// The profile that it was resolved with.
    pub fn profile(&self) -> &'a Profile {
        &self.resolved.profile
    }

    /// The registers that it was resolved with.
    pub fn registers(&self) -> impl Registers + use<'a> {
        self.registers
    }

    pub(crate) fn programs(&self) -> impl Iterator<Item = &'a Code> + use<'a> {
        let resolved = self.resolved;
        resolved
            .stages
            .iter()
            .map(|stage| &*resolved.programs[stage.code])
    }

    fn words_of(&self, stage: Stage) -> &'a [u32] {
        let at = self.programs().position(|code| code.stage == stage);
        at.map_or(&[], |at| self.state(at as u8).words)
    }

    /// All that the variant of a stage, counted from 0, may depend on.
    #[inline]
    pub(crate) fn state(&self, stage: u8) -> mersey_resolve::Draw<'a> {
        let Resolved { stages, words, .. } = self.resolved;
        let words = stages
            .get(usize::from(stage))
            .and_then(|it| words.get(it.words.clone()));
        mersey_resolve::Draw {
            registers: self.registers,
            words: words.unwrap_or_default(),
            generation: self.resolved.profile.guest().generation(),
            stage,
        }
    }
}

impl fmt::Debug for Draw<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draw")
            .field("work", &self.work)
            .field("programs_id", &self.id)
            .finish_non_exhaustive()
    }
}
