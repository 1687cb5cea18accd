//! Textures, and the texels of storage images.

use mersey_adreno_isa::field::texture::*;
use mersey_adreno_isa::{Opcode, Type};
use mersey_interface::{HostStage, ImageView, NumberClass, Resource, ViewFormat};
use mersey_ir::{Inst as Ir, Lod, Op, ResourceId, Sampling, TexelOffset, Value};
use smallvec::SmallVec;

use super::slots::Element;
use super::{Parts, Selector, split};
use crate::code::{Action, Inst, Order};
use crate::operand::Operand;

/// `getlod` counts in these parts of a level.
const LEVEL_STEPS: f32 = 256.0;
const ALPHA: u32 = 1 << 3;
/// The mode in which two registers name a texture and a sampler, which may differ between lanes.
const BINDLESS_NONUNIFORM: u32 = 2;

type List = SmallVec<[Operand; 12]>;

/// The coordinates of a view before any layer, and whether it has layers.
fn shape(view: ImageView) -> (usize, bool) {
    match view {
        ImageView::D1 => (1, false),
        ImageView::D1Array => (1, true),
        ImageView::D2Array | ImageView::D2MultisampledArray => (2, true),
        ImageView::D3 | ImageView::Cube => (3, false),
        ImageView::CubeArray => (3, true),
        _ => (2, false),
    }
}

/// An instruction of category 5, but for its texture and its result.
#[derive(Clone, Copy)]
struct Request {
    opcode: Opcode,
    bits: u64,
    sources: [Operand; 2],
    /// The registers that name its texture and its sampler, if it is bindless.
    descriptors: Operand,
}

impl Selector<'_> {
    pub(super) fn view(&self, id: ResourceId) -> (ImageView, Type, ViewFormat) {
        let (Resource::SampledImage {
            view,
            class,
            format,
            ..
        }
        | Resource::StorageImage {
            view,
            class,
            format,
            ..
        }) = self.resource(id)
        else {
            unreachable!("{id:?} is no image")
        };
        (
            view,
            match class {
                NumberClass::Float => Type::F32,
                NumberClass::Uint => Type::U32,
                NumberClass::Sint => Type::S32,
            },
            format,
        )
    }

    fn list(&self, value: Value) -> List {
        self.s.values[value]
            .into_iter()
            .take_while(|&it| it != Operand::NONE)
            .collect()
    }

    /// The elements of arrays of images and of samplers that go with some coordinates, and any mask.
    fn elements(&self, coordinates: Value) -> [Value; 3] {
        match self.function[coordinates] {
            Ir {
                op: Op::InArrays,
                args: [_, rest @ ..],
                ..
            } => rest,
            _ => [Value::NONE; 3],
        }
    }

    /// Guards a read that has a mask, outside which it gives zeros.
    fn guard_read(&mut self, coordinates: Value, result: Operand) {
        if let [.., mask] = self.elements(coordinates)
            && mask != Value::NONE
        {
            self.assign(result, &[0.into(); 4][..result.count.into()]);
            self.guard_by(mask);
        }
    }

    /// Has a request take its texture and any sampler from the bindless set.
    fn unbind(&mut self, request: Request, image: ResourceId, inst: &Ir) -> Request {
        let [of_image, of_sampler, _] = self.elements(inst.args[0]);
        let sampler = match inst.op {
            Op::Sample(it, _) | Op::Gather(it, _) | Op::QueryLod(it) => {
                self.descriptor(it.sampler, of_sampler)
            }
            _ => 0.into(),
        };
        let pair = [self.descriptor(image, of_image), sampler];
        let bits =
            request.bits & !SAMPLER.mask() | IS_INDIRECT.mask() | MODE.put(BINDLESS_NONUNIFORM);
        Request {
            bits,
            descriptors: self.collect(&pair),
            ..request
        }
    }

    pub(super) fn texel(&mut self, id: ResourceId, coordinates: Value) -> Element {
        if matches!(
            self.view(id).0,
            ImageView::D2Multisampled | ImageView::D2MultisampledArray
        ) {
            self.lacks("multisampled storage images");
        }
        let position = self.list(coordinates);
        Element {
            id,
            position: self.collect(&position[..position.len().min(3)]),
            is_texel: true,
            element: self.elements(coordinates)[0],
        }
    }

    pub(super) fn store_texel(&mut self, inst: &Ir, id: ResourceId) {
        let element = self.texel(id, inst.args[1]);
        let value = self.collect(&{ self.s.values[inst.args[2]] });
        self.guard_by(inst.args[0]);
        self.slots.store(self, element, self.view(id).1, value);
    }

    pub(super) fn read_image(&mut self, value: Value) -> Parts {
        let inst = &self.function[value];
        if matches!(inst.op, Op::Sample(..)) && self.scalar(value) != Operand::NONE {
            return self.s.values[value];
        }
        let mask = u32::from(self.s.uses[value].components) & ((1 << inst.ty.components().1) - 1);
        let result = self.fresh(mask.max(1).ilog2() as usize + 1);
        let (image, request) = match inst.op {
            Op::ImageLoad(id) if matches!(self.resource(id), Resource::StorageImage { .. }) => {
                let (element, (_, ty, format)) = (self.texel(id, inst.args[0]), self.view(id));
                if !self.is_a6xx() && format != ViewFormat::R32Uint {
                    self.lacks("loads from a storage image whose texels are not 32 bits");
                }
                self.guard_read(inst.args[0], result);
                self.slots.load(self, element, ty, result);
                return split(result);
            }
            Op::ImageLoad(id) => (id, self.fetch(id, inst)),
            Op::Sample(sampling, _) | Op::Gather(sampling, _) | Op::QueryLod(sampling) => {
                (sampling.image, self.sample(sampling, inst))
            }
            op => unreachable!("{op:?} reads no image"),
        };
        let elements = self.elements(inst.args[0]);
        let is_bindless = self.is_a6xx() && elements != [Value::NONE; 3];
        let request = if is_bindless {
            self.unbind(request, image, inst)
        } else {
            request
        };
        let slot = if is_bindless {
            0
        } else {
            self.slot_of(image, elements[0])
        };
        let is_query = matches!(inst.op, Op::QueryLod(_));
        let ty = if is_query {
            Type::S32
        } else {
            self.view(image).1
        };
        let request = Request {
            bits: request.bits | TYPE.put(ty as u32),
            ..request
        };
        let has_fault = !self.is_a6xx()
            && elements[0] == Value::NONE
            && u32::from(self.adreno.astc_srgb).unbounded_shr(slot) & 1 != 0
            && matches!(inst.op, Op::Sample(..) | Op::ImageLoad(_));
        if has_fault && mask & ALPHA != 0 {
            return self.read_alpha_apart(request, slot, mask);
        }
        self.guard_read(inst.args[0], result);
        self.issue(request, slot, mask, result);
        split(result).map(|part| {
            if !is_query || part == Operand::NONE {
                return part;
            }
            let steps = self.round(part, Type::S32, Type::F32);
            self.alu(Opcode::MulF, [steps, LEVEL_STEPS.recip().into()])
        })
    }

    /// An a420 gets alpha wrong through a view of ASTC in sRGB, so that comes from a linear view in
    /// a slot of its own.
    fn read_alpha_apart(&mut self, request: Request, slot: u32, mask: u32) -> Parts {
        let linear = &mut self.program.linear_textures;
        let at = linear
            .iter()
            .position(|&it| it == slot)
            .unwrap_or(linear.len());
        linear.extend((at == linear.len()).then_some(slot));
        let (color, alpha) = (self.fresh(3), self.fresh(4));
        if mask != ALPHA {
            self.issue(request, slot, mask & !ALPHA, color);
        }
        let slot = (self.program.textures.len() + at) as u32;
        self.issue(request, slot, ALPHA, alpha);
        [color.at(0), color.at(1), color.at(2), alpha.at(3)]
    }

    fn issue(
        &mut self,
        Request {
            opcode,
            bits,
            sources: [first, second],
            descriptors,
        }: Request,
        slot: u32,
        mask: u32,
        result: Operand,
    ) {
        use Opcode::*;
        let (sources, fields): (_, &[_]) = match second {
            Operand::NONE => (
                [first, descriptors, second],
                const { &[SOURCES[0], SOURCES[2]] },
            ),
            _ => ([first, second, descriptors], &SOURCES),
        };
        let inst = Inst {
            fields,
            guard: self.guard.take(),
            ..Inst::run(opcode, result, sources)
                .with(bits | IS_FULL.mask() | TEXTURE.put(slot) | MASK.put(mask))
        };
        let has_quads = matches!(
            self.source.module.stage,
            HostStage::Fragment | HostStage::Compute
        );
        let order = if self.program.has_side_effects {
            Order::Load
        } else {
            Order::Free
        };
        self.program.needs_helpers |= matches!(opcode, Sam | Samb | Getlod);
        // Without quads, an a6xx takes gradients in four parts, which the first stands for.
        let is_in_parts = opcode == Samgq && !has_quads && self.is_a6xx();
        let action = Action::Run(if is_in_parts { Samgp0 } else { opcode });
        self.push(Inst {
            action,
            order,
            ..inst
        });
    }

    /// The flags of a view, its coordinates with `y` for the second of one dimension, and what
    /// follows them.
    fn coordinates(&self, id: ResourceId, value: Value, y: Operand) -> (u64, List, List) {
        let ((count, has_layers), mut position) = (shape(self.view(id).0), self.list(value));
        let rest = position.drain(count..).collect();
        position.extend((count == 1).then_some(y));
        (
            IS_3D.put((count == 3).into()) | IS_ARRAY.put(has_layers.into()),
            position,
            rest,
        )
    }

    fn fetch(&mut self, id: ResourceId, inst: &Ir) -> Request {
        let (bits, mut first, rest) = self.coordinates(id, inst.args[0], 0.into());
        first.extend(rest);
        let first = self.collect(&first);
        if matches!(
            self.view(id).0,
            ImageView::D2Multisampled | ImageView::D2MultisampledArray
        ) {
            return Request {
                opcode: Opcode::Isamm,
                bits,
                sources: [first, Operand::NONE],
                descriptors: Operand::NONE,
            };
        }
        let level = self.list(inst.args[1]).first().copied().unwrap_or(0.into());
        Request {
            opcode: Opcode::Isaml,
            bits,
            sources: [first, self.register(level)],
            descriptors: Operand::NONE,
        }
    }

    pub(super) fn note_pair(&mut self, sampling: Sampling) {
        let pair = [sampling.image, sampling.sampler]
            .map(|id| self.binding(id))
            .into();
        if !self.reflection.sampled_pairs.contains(&pair) {
            self.reflection.sampled_pairs.push(pair);
        }
    }

    fn sample(&mut self, sampling: Sampling, inst: &Ir) -> Request {
        use Opcode::*;
        if self.elements(inst.args[0]) == [Value::NONE; 3] {
            self.note_pair(sampling);
        }
        let (mut bits, mut first, layer) =
            self.coordinates(sampling.image, inst.args[0], 0.5f32.into());
        let (axes, [reference, a, b]) = (first.len(), [1, 2, 3].map(|at| self.list(inst.args[at])));
        bits |= SAMPLER.put(self.slot(sampling.sampler)) | IS_SHADOW.put(reference.len() as u32);
        first.extend(reference);
        match layer[..] {
            [] => bits &= !IS_ARRAY.mask(),
            // The unit truncates, and IR has it rounded to even.
            [layer, ..] => {
                let whole = self.alu(RndneF, [layer]);
                first.push(self.alu(AddF, [whole, 0.5f32.into()]));
            }
        }
        let mut second = List::new();
        if sampling.offset != TexelOffset::NONE {
            bits |= HAS_OFFSET.mask();
            second.extend(
                sampling.offset.axes()[..axes]
                    .iter()
                    .map(|&it| Operand::from(it as u32)),
            );
        }
        let opcode = match inst.op {
            Op::Sample(_, Lod::Gradient) => {
                first.resize(first.len().max(4), 0.into());
                for mut change in [a, b] {
                    change.resize(axes, 0.into());
                    first.extend(change);
                }
                Samgq
            }
            Op::Sample(_, lod) => {
                second.extend(a.iter().copied());
                if lod == Lod::Explicit {
                    Saml
                } else if a.is_empty() {
                    Sam
                } else {
                    Samb
                }
            }
            Op::Gather(..) if !self.is_a6xx() => unreachable!("an a4xx gathers texel by texel"),
            Op::Gather(_, component) => {
                [Gather4r, Gather4g, Gather4b, Gather4a][usize::from(component)]
            }
            _ => Getlod,
        };
        let second = if second.is_empty() {
            Operand::NONE
        } else {
            self.collect(&second)
        };
        Request {
            opcode,
            bits,
            sources: [self.collect(&first), second],
            descriptors: Operand::NONE,
        }
    }
}
