//! Image instructions.
//!
//! The host's view and sampler do all that Vulkan lets them, so a plain sample is one operation.
//! The shader does the rest: [`bits`] converts the formats that hosts lack, and [`filter`] picks
//! levels and texels where no operation of the host reads the right ones. [`heap`] has the images
//! that no binding holds.

mod address;
mod bits;
mod cube;
mod descriptor;
mod filter;
mod heap;
mod sample;
mod scaled;
mod texel;
mod unnormalised;

use mersey_gcn::{
    DescriptorKind, Image, ImageDescriptor, ImageFields, ImageKind, ImageModifiers as Has,
    ImageOperation, ImageType, NumberFormat, SamplerDescriptor, SamplerFields, Select,
};
use mersey_interface::{Cause, HeapArray, ImageView, NumberClass, Resource, Slot, ViewFormat};
use mersey_ir::{Builder, Extent, Op, Relation, ResourceId, Type, Value};
use mersey_resolve::{Lacking, Reading, Subject};
use smallvec::SmallVec;

use self::bits::Packing;
pub(super) use self::heap::LookUps;
pub(crate) use self::scaled::{in_guest_pixels, in_host_pixels};
pub(super) use self::texel::Uses;
use super::Lifter;
use super::d16::{self, Numbers};

const IMAGE: ImageFields = ImageDescriptor::FIELDS;
const SAMPLER: SamplerFields = SamplerDescriptor::FIELDS;

type Values = SmallVec<[Value; 4]>;

/// Four components. A register takes any type, so they need not have the same one.
type Texel = [Value; 4];

/// A T# or an S#.
#[derive(Clone, Copy)]
struct Handle {
    subject: Subject,
    /// Where one that is looked up is in its array.
    element: Value,
}

impl Handle {
    /// The descriptor in the instruction's registers, for its words alone.
    const IN_REGISTERS: Self = Self {
        subject: None,
        element: Value::NONE,
    };

    fn bound(descriptor: Slot) -> Self {
        Self {
            subject: Some(descriptor),
            element: Value::NONE,
        }
    }

    /// The slot that its resource names.
    fn slot(self) -> Slot {
        self.subject.unwrap_or(Slot(0))
    }

    /// The memory of its image, if that is known.
    fn extent(self) -> Option<Extent> {
        self.subject.map(Extent::texels)
    }
}

/// An image, as one instruction sees it.
#[derive(Clone, Copy)]
struct Target {
    handle: Handle,
    /// An array is one layer unless the instruction says otherwise.
    shape: ImageType,
}

/// What the view of an image gives to the shader.
#[derive(Clone, Copy)]
struct Texels {
    format: ViewFormat,
    class: NumberClass,
    /// How to convert them, if they are the bits of a format that the host lacks.
    packing: Option<Packing>,
}

impl Target {
    fn dimensions(self) -> usize {
        self.shape.dimensions().into()
    }

    /// The view in which a cube is its faces.
    fn flat_view(self) -> ImageView {
        match self.shape {
            ImageType::D1 => ImageView::D1,
            ImageType::D3 => ImageView::D3,
            ImageType::D1Array => ImageView::D1Array,
            ImageType::D2Array | ImageType::Cube => ImageView::D2Array,
            ImageType::D2Msaa => ImageView::D2Multisampled,
            ImageType::D2MsaaArray => ImageView::D2MultisampledArray,
            ImageType::D2 | ImageType::Invalid => ImageView::D2,
        }
    }
}

impl Texels {
    /// Those of a view in the guest's own format.
    fn numbers(class: NumberClass) -> Self {
        Self {
            format: ViewFormat::Guest,
            class,
            packing: None,
        }
    }

    fn ty(self) -> Type {
        match self.class {
            NumberClass::Float => Type::F32x4,
            _ => Type::U32x4,
        }
    }

    /// Whether the guest sees integers.
    fn are_integers(self) -> bool {
        self.packing
            .map_or(self.class != NumberClass::Float, Packing::gives_integers)
    }
}

fn components(b: &mut Builder, vector: Value) -> Texel {
    [0, 1, 2, 3].map(|at| b.extract(vector, at))
}

/// One of the four samples that `image_msaa_load` reads for the number `sample`.
fn one_of_four(b: &mut Builder, sample: Value, which: u32) -> Value {
    let first = b.with(Op::BitAnd, sample, !3);
    b.with(Op::BitOr, first, which)
}

/// The components that an instruction moves, in the order of its data registers.
fn moved(image: &Image) -> impl Iterator<Item = usize> {
    (0..4).filter(|at| image.dmask.max(1) >> at & 1 != 0)
}

impl Lifter<'_, '_> {
    pub(super) fn image(&mut self, image: &Image, operation: ImageOperation) {
        let inst = self.inst();
        let lift = |lifter: &mut Self, slot, sampler: Option<Slot>| {
            let sampler = sampler.map(Handle::bound);
            let texel = lifter.use_image(image, operation, Handle::bound(slot), sampler);
            lifter.deliver(
                image,
                operation,
                Handle::bound(slot),
                texel.unwrap_or([Value::ZERO; 4]),
            );
        };
        if let Some(slot) = inst.descriptor.filter(|_| inst.has_single_descriptors()) {
            return lift(self, slot, inst.words);
        }
        if self.program.is_unbound(self.w.b.origin()) {
            return self.start_look_up(image, operation);
        }
        let samplers = operation
            .uses_sampler()
            .then(|| self.cases(DescriptorKind::Sampler))
            .flatten();
        for case in self.cases(DescriptorKind::Image).unwrap_or_default() {
            let Some(samplers) = &samplers else {
                self.provided(case.holds, |it| lift(it, case.descriptor, None));
                continue;
            };
            for sampler in samplers.iter().filter(|it| !it.excludes(&case)) {
                let holds = self.w.b.and(case.holds, sampler.holds);
                self.provided(holds, |it| {
                    lift(it, case.descriptor, Some(sampler.descriptor))
                });
            }
        }
    }

    /// Writes the registers of an instruction. An atomic's old value is the first component.
    fn deliver(&mut self, image: &Image, operation: ImageOperation, handle: Handle, texel: Texel) {
        let mut values: SmallVec<[Value; 5]> = match operation.kind {
            ImageKind::Store => return,
            ImageKind::Atomic(_) => {
                return self.set_vectors(image.vdata, &texel[..image.glc.into()]);
            }
            ImageKind::Gather => SmallVec::from_slice(&texel),
            _ if operation.modifiers.contains(Has::SAMPLES) => SmallVec::from_slice(&texel),
            _ => moved(image).map(|at| texel[at]).collect(),
        };
        if image.d16 {
            let (numbers, b) = (self.numbers(operation, handle), &mut self.w.b);
            values
                .iter_mut()
                .for_each(|it| *it = d16::narrowed(b, *it, numbers));
            self.set_halves(image.vdata, 0, &values);
            let status = [Value::ZERO; 1];
            return self.set_vectors(
                image.vdata.plus(image.data_dwords(operation)),
                &status[..(image.tfe || image.lwe).into()],
            );
        }
        // Every texel is resident, and no level draws a warning.
        values.extend((image.tfe || image.lwe).then_some(Value::ZERO));
        self.set_vectors(image.vdata, &values);
    }

    /// What the components are that an instruction moves.
    fn numbers(&mut self, operation: ImageOperation, handle: Handle) -> Numbers {
        let lacking = self.lacking();
        match operation.kind {
            ImageKind::ResourceInfo => Numbers::UNSIGNED,
            ImageKind::Lod => Numbers::FLOATS,
            _ if operation.modifiers.contains(Has::PACKED) => Numbers::UNSIGNED,
            _ if operation.modifiers.contains(Has::COMPARE) => Numbers::FLOATS,
            _ if handle.subject.is_some()
                && let Reading::Numbers(class) =
                    self.state.image_sampled_as(handle.subject, lacking) =>
            {
                Numbers {
                    are_integers: (class != NumberClass::Float).into(),
                    are_signed: (class != NumberClass::Uint).into(),
                }
            }
            _ => Numbers {
                are_integers: self.number_format_is(handle, NumberFormat::is_integer),
                are_signed: self.number_format_is(handle, NumberFormat::is_signed),
            },
        }
    }

    /// Component number `at` of a store's data.
    fn stored_component(
        &mut self,
        image: &Image,
        (operation, handle): (ImageOperation, Handle),
        at: u8,
        ty: Type,
    ) -> Value {
        if !image.d16 {
            return self.w.vector(image.vdata.plus(at), ty);
        }
        let numbers = self.numbers(operation, handle);
        let bits = self.widened(image.vdata, at, numbers);
        self.w.b.cast(bits, ty)
    }

    /// Gives the result, if there is one.
    fn use_image(
        &mut self,
        image: &Image,
        operation: ImageOperation,
        handle: Handle,
        sampler: Option<Handle>,
    ) -> Option<Texel> {
        let if_null = image.dim.unwrap_or(if image.da {
            ImageType::D2Array
        } else {
            ImageType::D2
        });
        let shape = match self.state.image_type(handle.subject, if_null) {
            ImageType::D1Array if !image.da => ImageType::D1,
            ImageType::D2Array if !image.da => ImageType::D2,
            ImageType::D2MsaaArray if !image.da => ImageType::D2Msaa,
            shape => shape,
        };
        let count = operation.address_dwords(shape.coordinates(), shape.dimensions());
        if image.dim.is_none() && image.vaddr.index() + usize::from(count) > 256 {
            return self.untranslated("an address that runs past the last VGPR");
        }
        let target = Target { handle, shape };
        let texel = match (operation.kind, sampler) {
            (_, Some(sampler)) => {
                if handle.subject.is_some() {
                    self.note_sample(handle.extent());
                }
                self.sample(image, operation, target, sampler)
            }
            (ImageKind::ResourceInfo, _) => Some(self.query_size(image, target)),
            _ => self.access_texel(image, operation, target),
        };
        let invents_values = std::mem::take(&mut self.images.invents_values);
        let mut texel = texel?;
        if invents_values && handle.subject.is_some() {
            let word = self.word_with(handle, IMAGE.dst_sel_code);
            let b = &mut self.w.b;
            let is_bound = b.is(word, Relation::NE, 0);
            texel = texel.map(|value| {
                let zero = b.zero(b.ty(value));
                b.select(is_bound, value, zero)
            });
        }
        Some(texel)
    }

    /// Declares a view or a sampler: a binding, or the array of the heap that holds such.
    fn declare(&mut self, handle: Handle, resource: Resource) -> ResourceId {
        match handle.subject {
            Some(_) => self.module.declare(resource),
            None => self.assume_array(HeapArray::holding(resource), resource),
        }
    }

    /// The formats that the host cannot sample.
    fn lacking(&mut self) -> Lacking {
        *self
            .images
            .lacking
            .get_or_insert_with(|| Lacking::of(self.host.sampled_formats))
    }

    fn sampled_reading(&mut self, target: Target) -> Reading {
        let lacking = self.lacking();
        self.state.image_sampled_as(target.handle.subject, lacking)
    }

    /// An image's selection, for the shader to apply. Any variant serves a null image, so one that
    /// selects a constant 1 must look whether it has one.
    fn selection(&mut self, target: Target) -> [Select; 4] {
        let selection = self.state.image_selection(target.handle.subject);
        self.images.invents_values |= selection.contains(&Select::One);
        selection
    }

    /// Coordinates, with the elements that an operation on arrays of images or samplers reads.
    fn coordinates(&mut self, position: &[Value], image: Handle, sampler: Option<Handle>) -> Value {
        let b = &mut self.w.b;
        let vector = b.vector(position);
        match [image.element, sampler.map_or(Value::NONE, |it| it.element)] {
            [Value::NONE, Value::NONE] => vector,
            [image, sampler] => b.op(Op::InArrays, b.ty(vector), [vector, image, sampler]),
        }
    }

    /// Gives up on an instruction because of what its descriptor holds, which is never an error: the
    /// draw may not use that descriptor at all.
    fn untranslated<T>(&mut self, what: &str) -> Option<T> {
        if !self.is_on_host_way() {
            self.approximate(
                Cause::UnsupportedState,
                &format!("{what} is not translated: it reads zeros and stores nothing"),
            );
        }
        self.state.assumed.is_void = true;
        None
    }
}
