//! The heap's descriptor set.

use ash::vk;
use mersey::heap::{Key, MISSES_BINDING, TABLE_BINDING};
use mersey::{
    Access, Features, Heap, HeapArray, Host, ImageView, Misses, Profile, Resource, Shader,
};

use crate::error::{Result, unsupported};
use crate::writes::{Contents, Writes, descriptor_type};
use crate::{Gpu, Resources};

const BUFFERS: [(u32, Resource); 2] = [
    (TABLE_BINDING, Resource::HeapTable),
    (MISSES_BINDING, Resource::Misses),
];

#[derive(Clone, Debug)]
struct Array {
    name: HeapArray,
    /// 0 if the set does not have it.
    length: u32,
    /// The resource and the words of each element. The rest are null.
    elements: Vec<Option<(Resource, [u32; 8])>>,
    /// The elements that are to be written. `None` if all are.
    changed: Option<Vec<u32>>,
}

impl Array {
    fn set(&mut self, index: u32, element: Option<(Resource, [u32; 8])>) {
        self.elements
            .resize(self.elements.len().max(index as usize + 1), None);
        self.elements[index as usize] = element;
        self.changed.take_if(|it| it.len() >= self.length as usize);
        self.changed.iter_mut().for_each(|it| it.push(index));
    }
}

/// Keeps a descriptor set equal to a [`Heap`]. Every element is always written, if only with a null image,
/// so the set needs no flags.
#[derive(Clone, Debug)]
pub struct HeapSet {
    arrays: Vec<Array>,
    guest: mersey::Console,
    writes: Writes,
}

/// Whether a shader for a host may declare an array.
fn is_possible(host: &Host, array: HeapArray) -> bool {
    host.has(match array.element() {
        Resource::SampledImage {
            view: ImageView::CubeArray,
            ..
        } => Features::CUBE_ARRAY,
        Resource::SampledImage {
            view: ImageView::D2MultisampledArray,
            ..
        } => Features::DESCRIPTOR_ARRAYS,
        Resource::StorageImage {
            view: ImageView::D2MultisampledArray,
            ..
        } => Features::DESCRIPTOR_ARRAYS | Features::STORAGE_MULTISAMPLE,
        _ => Features::empty(),
    })
}

impl HeapSet {
    /// The set of an empty heap. `length` gives that of each array that has no
    /// [fixed one](HeapArray::fixed_length).
    pub fn new(profile: &Profile, mut length: impl FnMut(HeapArray) -> u32) -> Self {
        let array = |name: HeapArray| Array {
            name,
            length: match is_possible(profile.host(), name) {
                true => name
                    .fixed_length(profile.host())
                    .unwrap_or_else(|| length(name).max(1)),
                false => 0,
            },
            elements: Vec::new(),
            changed: None,
        };
        Self {
            guest: profile.options().guest,
            arrays: HeapArray::all().map(array).collect(),
            writes: Writes::default(),
        }
    }

    /// A set with just the arrays that some shaders read, each no longer than it must be now. It suits a
    /// device whose limits are too low for the whole heap.
    pub fn cut_to(&self, shaders: &[Shader]) -> Self {
        let bindings = shaders.iter().flat_map(|it| &it.reflection().bindings);
        let cut = |own: &Array| {
            let length = bindings.clone().find_map(|it| match it.resource {
                Resource::HeapArray { array, length, .. } if array == own.name => {
                    Some(length.unwrap_or(own.elements.len().max(1) as u32))
                }
                _ => None,
            });
            Array {
                length: length.unwrap_or(0),
                changed: None,
                ..own.clone()
            }
        };
        Self {
            guest: self.guest,
            arrays: self.arrays.iter().map(cut).collect(),
            writes: Writes::default(),
        }
    }

    /// The bindings of its set layout.
    pub fn layout_bindings(&self) -> Vec<vk::DescriptorSetLayoutBinding<'static>> {
        let arrays = self
            .arrays
            .iter()
            .map(|it| (it.name.binding(), it.name.element(), it.length));
        let all = BUFFERS
            .map(|(binding, resource)| (binding, resource, 1))
            .into_iter()
            .chain(arrays);
        let describe = |(binding, resource, count)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(descriptor_type(resource))
                .descriptor_count(count)
                .stage_flags(vk::ShaderStageFlags::ALL)
        };
        all.filter(|it| it.2 > 0).map(describe).collect()
    }

    fn array(&mut self, name: HeapArray) -> &mut Array {
        let own = self.arrays.iter_mut().find(|it| it.name == name);
        own.expect("it has every array")
    }

    /// Inserts the descriptors that draws have missed. True if any was new, so that those draws would
    /// now get further. It fails at a key whose array is full, and leaves that out of the heap.
    pub fn insert(&mut self, heap: &mut Heap, misses: &Misses) -> Result<bool> {
        let mut has_grown = false;
        for &key in &misses.descriptors {
            let was_there = heap.contains(key);
            if let Some(element) = heap.insert(key) {
                let array = self.array(element.array);
                if element.index >= array.length {
                    heap.remove(key);
                    unsupported!(
                        "more than {} elements at binding {} of the heap's set",
                        array.length,
                        element.array.binding()
                    );
                }
                array.set(element.index, Some((element.resource, key.words)));
            }
            has_grown |= !was_there && heap.contains(key);
        }
        Ok(has_grown)
    }

    /// Takes a key out of the heap, and makes its element null.
    pub fn remove(&mut self, heap: &mut Heap, key: Key) {
        if let Some(element) = heap.remove(key) {
            self.array(element.array).set(element.index, None);
        }
    }

    /// Makes the next [writes](Self::writes) those of every element, as a new set needs.
    pub fn reset(&mut self) {
        self.arrays.iter_mut().for_each(|it| it.changed = None);
    }

    /// The writes of the elements that have changed since the last call, and of the two buffers, which
    /// it asks for as [`Resource::HeapTable`] and [`Resource::Misses`]. Apply them while no command that
    /// uses the set is recorded or pending.
    pub fn writes<R: Resources>(
        &mut self,
        gpu: &Gpu,
        set: vk::DescriptorSet,
        resources: &mut R,
    ) -> Result<&[vk::WriteDescriptorSet<'_>], R::Error> {
        self.writes.clear();
        for (binding, resource) in BUFFERS {
            self.writes.push(
                [0, binding, 0],
                resource,
                Contents::Buffer(resources.own(resource)?),
            );
        }
        for array in &self.arrays {
            let (blank, mut null) = (array.name.element(), None);
            let access = match blank {
                Resource::StorageImage { .. } => Access::all(),
                _ => Access::READ,
            };
            let all = 0..if array.changed.is_none() {
                array.length
            } else {
                0
            };
            for index in all.chain(array.changed.iter().flatten().copied()) {
                let contents = match (array.elements.get(index as usize).copied().flatten(), null) {
                    (Some((resource, words)), _) => {
                        Contents::of_words((gpu, self.guest), (resource, access), words, resources)?
                    }
                    (None, Some(null)) => null,
                    (None, None) => *null.insert(Contents::of_words(
                        (gpu, self.guest),
                        (blank, access),
                        [0; 8],
                        resources,
                    )?),
                };
                self.writes
                    .push([0, array.name.binding(), index], blank, contents);
            }
        }
        self.arrays
            .iter_mut()
            .for_each(|it| it.changed.get_or_insert_default().clear());
        Ok(self.writes.to(0, set))
    }
}
