//! Image instructions whose T# or S# has no binding.
//!
//! The shader looks each up in the [`table`], and branches on what it finds. On one of the host's
//! ways the instruction is lifted as for a binding, with the plainest answers about the descriptor,
//! and the branch to that way then tests for those answers. Everything else takes the general way,
//! whose code reads each field as it runs: [`texel`] has its loads and stores, and [`sample`] its
//! filter.

mod aliasing;
mod sample;
mod shape;
mod table;
mod texel;

use mersey_gcn::{
    DescriptorKind, Family, Fields, Image, ImageKind, ImageModifiers as Has, ImageOperation,
    Operand, Sgpr, Vgpr,
};
use mersey_interface::heap::{GENERAL_WAY, misses};
use mersey_interface::{Cause, Features, HeapArray, Resource};
use mersey_ir::{Address, Input, Op, Region, Relation, ResourceId, Size, Type, Value};
use mersey_resolve::heap::Usage;
use mersey_resolve::{Assumed, traits};
use rustc_hash::FxHashMap;

use self::sample::Filter;
use self::table::Row;
use super::{Handle, Texel};
use crate::cfg::Part;
use crate::descriptors::{host_usage, host_ways};
use crate::ops::Lifter;

/// What the parts of an instruction share. Each pair is for the T# and the S#.
#[derive(Default)]
pub(in crate::ops) struct LookUps {
    words: [[Value; 8]; 2],
    /// What was looked up for the host's ways.
    rows: [Option<Row>; 2],
    /// On one of those, the arrays that its code reads.
    arrays: Option<[Option<HeapArray>; 2]>,
    /// The first register after the address of a flat image.
    plain_end: Option<usize>,
    /// A register from there on has been taken for left over.
    has_left_overs: bool,
    filter: Option<Filter>,
    /// The result of each way so far.
    results: Vec<Texel>,
    /// The rows of earlier instructions, by their tags and words.
    known: FxHashMap<(u32, [Value; 8]), Row>,
}

impl LookUps {
    pub(super) fn words(&self, kind: DescriptorKind) -> &[Value] {
        match kind {
            DescriptorKind::Sampler => &self.words[1][..4],
            _ => &self.words[0],
        }
    }
}

const KINDS: [DescriptorKind; 2] = [DescriptorKind::Image, DescriptorKind::Sampler];

/// Samples mostly give floats, and loads anything.
fn result_type(operation: ImageOperation) -> Type {
    if operation.uses_sampler() {
        Type::F32
    } else {
        Type::U32
    }
}

impl Lifter<'_, '_> {
    pub(super) fn look_ups(&mut self) -> &mut LookUps {
        self.images.look_ups.get_or_insert_default()
    }

    pub(super) fn start_look_up(&mut self, image: &Image, operation: ImageOperation) {
        let mut read = |first: Sgpr, count: u8| -> [Value; 8] {
            std::array::from_fn(|at| match at < count.into() {
                true => self
                    .w
                    .operand(Operand::Sgpr(first.plus(at as u8)), Type::U32),
                false => Value::ZERO,
            })
        };
        let words = [
            read(image.resource, image.resource_dwords()),
            read(image.sampler, 4 * u8::from(operation.uses_sampler())),
        ];
        self.look_ups().words = words;
        if operation.kind == ImageKind::ResourceInfo {
            let sizes = self.query_any_size(image);
            return self.deliver(image, operation, Handle::IN_REGISTERS, sizes);
        }
        if operation.uses_sampler() {
            self.images.filtered.insert(self.w.b.origin());
            self.note_sample(None);
        } else {
            self.touch(Region::Heap, Address::Unknown, Size::ONE);
        }
        self.report_aliased_buffers();
        if !self.host.has(Features::DESCRIPTOR_ARRAYS) {
            let message = "the host has no descriptor arrays, so the heap holds only a few images of each type";
            self.approximate(Cause::MissingFeature, message);
        }

        let inst = self.inst();
        let usage = host_usage(self.program, inst, self.host)
            .filter(|_| !host_ways(self.program, inst, self.host).is_empty());
        let of_sampler = if operation.modifiers.contains(Has::COMPARE) {
            Usage::ComparingSampler
        } else {
            Usage::Sampler
        };
        let tags = [
            usage
                .filter(|_| inst.descriptor.is_none())
                .map(|it| it.tag(image.da.into())),
            usage
                .filter(|_| operation.uses_sampler() && inst.words.is_none())
                .map(|_| of_sampler.tag(0)),
        ];
        let rows = [0, 1].map(|at| tags[at].map(|tag| self.shared_row(KINDS[at], tag)));
        let shared = self.look_ups();
        shared.rows = rows;
        let end = image.vaddr.index() + usize::from(operation.address_dwords(2, 2));
        shared.plain_end = image.dim.is_none().then_some(end);
    }

    pub(in crate::ops) fn go_on_with_look_up(&mut self, part: Part) {
        let instruction = &self.inst().instruction;
        let (Fields::Image(image), Family::Image(operation)) =
            (&instruction.fields, instruction.opcode.family())
        else {
            unreachable!("{instruction} has no descriptor to look up");
        };
        self.look_ups().has_left_overs = false;
        let result = match part {
            Part::Host(way) => Some(self.host_way(image, operation, way)),
            Part::General => self.general_way(image, operation),
            Part::Taps => return self.add_tap(image, operation),
            Part::Filtered => Some(self.leave_taps()),
            Part::Miss => Some(self.miss(operation)),
            Part::Join => return self.join_ways(image, operation),
        };
        let result = result.map(|texel| texel.map(|it| self.w.b.cast(it, result_type(operation))));
        self.look_ups().results.extend(result);
    }

    /// Makes the condition of the branch that leads here.
    fn guard(&mut self, make: impl FnOnce(&mut Self) -> Value) {
        let own = self.w.b.block();
        self.w.b.switch_to(self.w.b[own].preds[0]);
        let condition = make(self);
        self.w.b.branch_on(condition);
        self.w.b.switch_to(own);
    }

    fn host_way(&mut self, image: &Image, operation: ImageOperation, way: u8) -> Texel {
        let (inst, rows) = (self.inst(), self.look_ups().rows);
        let [of_image, of_sampler] =
            [(rows[0], inst.descriptor), (rows[1], inst.words)].map(|(row, slot)| {
                row.map(|row| Handle {
                    subject: None,
                    element: row.index,
                })
                .or(slot.map(Handle::bound))
            });
        self.state.assumed =
            Assumed::of(host_ways(self.program, inst, self.host)[usize::from(way)]);
        self.look_ups().arrays = Some([None; 2]);
        let texel = of_image.and_then(|it| self.use_image(image, operation, it, of_sampler));

        let Assumed {
            absent, is_void, ..
        } = self.state.assumed;
        let arrays = self.look_ups().arrays.take().unwrap_or_default();
        let has_left_overs = self.look_ups().has_left_overs;
        self.guard(|it| {
            (0..2).fold(Value::from(!is_void && !has_left_overs), |holds, at| {
                let suits = match (rows[at], arrays[at]) {
                    (None, _) => Value::TRUE,
                    // The code reads nothing of it.
                    (Some(row), None) => it.has_traits(row, absent[at], 0),
                    (Some(row), Some(array)) => it.is_in(row, array, absent[at]),
                };
                it.w.b.and(holds, suits)
            })
        });
        texel.unwrap_or([Value::ZERO; 4])
    }

    /// Whether a row was found, and has the `expected` traits among those of a mask.
    fn has_traits(&mut self, row: Row, mask: u32, expected: u32) -> Value {
        let b = &mut self.w.b;
        let own = b.with(Op::BitAnd, row.traits, mask);
        let suits = b.is(own, Relation::EQ, expected);
        b.and(row.is_found, suits)
    }

    /// Whether a row was found, and has an element in this array and none of the `absent` traits.
    fn is_in(&mut self, row: Row, array: HeapArray, absent: u32) -> Value {
        let wanted = array.number() << traits::ARRAY_AT;
        let suits = self.has_traits(row, traits::ARRAY | absent, wanted);
        let has_way = self.has_way(1 << array.number());
        self.w.b.and(has_way, suits)
    }

    pub(super) fn is_on_host_way(&self) -> bool {
        self.images
            .look_ups
            .as_ref()
            .is_some_and(|it| it.arrays.is_some())
    }

    fn declare_array(&mut self, array: HeapArray) -> ResourceId {
        self.module
            .declare(Resource::heap_array(array, array.fixed_length(self.host)))
    }

    /// Declares the array that a host's way reads. If the heap has no array for such a `resource`, the
    /// way is void, and one of the same shape stands in.
    pub(super) fn assume_array(
        &mut self,
        array: Option<HeapArray>,
        resource: Resource,
    ) -> ResourceId {
        let is_like = |other: &HeapArray| match (resource, other.element()) {
            (Resource::Sampler { .. }, Resource::Sampler { .. }) => true,
            (
                Resource::SampledImage { view, class, .. },
                Resource::SampledImage {
                    view: a, class: b, ..
                },
            )
            | (
                Resource::StorageImage { view, class, .. },
                Resource::StorageImage {
                    view: a, class: b, ..
                },
            ) => (view, class) == (a, b),
            _ => false,
        };
        self.state.assumed.is_void |= array.is_none();
        if let Some(arrays) = &mut self.look_ups().arrays {
            arrays[usize::from(matches!(resource, Resource::Sampler { .. }))] = array;
        }
        let array = array.or_else(|| HeapArray::all().find(is_like));
        self.declare_array(array.expect("the heap has an array for each of the host's ways"))
    }

    /// The length of an address depends on the image, so code for a longer one reads registers that
    /// are mostly left over. If one holds a weight of interpolation, which not every host can give,
    /// then it reads as 0, and that code must not run.
    pub(super) fn unless_left_over(&mut self, register: Vgpr, value: Value) -> Value {
        let function = &self.w.b;
        let source = function
            .made_by(value, Op::Cast)
            .map_or(value, |[it, _]| it);
        let is_weight = matches!(
            function[source].op,
            Op::Unknown | Op::Input(Input::Barycentric(..))
        );
        let shared = self.look_ups();
        if !is_weight || shared.plain_end.is_none_or(|end| register.index() < end) {
            return value;
        }
        shared.has_left_overs = true;
        self.w.b.zero(self.w.b.ty(value))
    }

    /// What the general way looks up.
    fn general_usage(&self, operation: ImageOperation) -> Usage {
        let is_late = self.inst().is_late && self.program.writes_images;
        let stored = |features| {
            if self.host.has(features) {
                Usage::StoredBits
            } else {
                Usage::StoredDwords
            }
        };
        match operation.kind {
            ImageKind::Atomic(_) => Usage::StoredDwords,
            ImageKind::Store => stored(Features::STORAGE_WRITE_WITHOUT_FORMAT),
            ImageKind::Load if is_late => stored(Features::STORAGE_READ_WITHOUT_FORMAT),
            _ if operation.modifiers.contains(Has::PACKED) => Usage::Bits,
            _ => Usage::Texels,
        }
    }

    /// Whether the T# is one, and all that the host's ways look up has been found.
    fn is_ready(&mut self) -> Value {
        let is_image = self.is_image();
        self.look_ups()
            .rows
            .into_iter()
            .flatten()
            .fold(is_image, |all, row| self.w.b.and(all, row.is_found))
    }

    /// Gives the result, unless taps follow.
    fn general_way(&mut self, image: &Image, operation: ImageOperation) -> Option<Texel> {
        self.guard(|it| {
            let tests = [it.has_way(GENERAL_WAY), it.is_ready()];
            it.w.b.and(tests[0], tests[1])
        });
        let usage = self.general_usage(operation);
        if usage == Usage::StoredDwords && !matches!(operation.kind, ImageKind::Atomic(_)) {
            let message = "a storage image needs a format on this host, so one that is looked up must have texels of 32 bits";
            self.approximate(Cause::MissingFeature, message);
        }
        match operation.uses_sampler() {
            true => self.start_filter(image, operation),
            false => Some(self.access_any_texel(image, operation, usage)),
        }
    }

    /// Lists the T# if the general way has not found its row, or else if it is not `exact` for it.
    fn report_general(&mut self, row: Row, is_exact: Value) {
        let (words, b) = (self.look_ups().words[0], &mut self.w.b);
        let (is_served, inexact) = (b.and(row.is_found, is_exact), b.uint(misses::INEXACT));
        let (fails, tag) = (b.not(is_served), b.select(row.is_found, inexact, row.tag));
        self.report_miss(fails, tag, &words);
    }

    /// No way has been taken: a descriptor is null or is not in the table, or the pipeline lacks the
    /// general way.
    fn miss(&mut self, operation: ImageOperation) -> Texel {
        let LookUps { words, rows, .. } = *self.look_ups();
        let (is_image, is_ready) = (self.is_image(), self.is_ready());
        let (general, b) = (self.general_usage(operation).tag(0), &mut self.w.b);
        let general = b.uint(general);
        let (lacks, tag) = rows[0].map_or((Value::FALSE, general), |row| {
            (
                b.not(row.is_found),
                b.select(row.is_found, general, row.tag),
            )
        });
        let lacks = b.and(is_image, lacks);
        let lacks = b.or(lacks, is_ready);
        self.report_miss(lacks, tag, &words[0]);
        if let Some(row) = rows[1] {
            let lacks = self.w.b.not(row.is_found);
            let lacks = self.w.b.and(is_image, lacks);
            self.report_miss(lacks, row.tag, &words[1][..4]);
        }
        [Value::ZERO; 4]
    }

    /// A phi in the current block, whose arguments may be set later.
    fn phi(&mut self, ty: Type, args: impl IntoIterator<Item = Value>) -> Value {
        let b = &mut self.w.b;
        let phi = b.phi(b.block(), ty);
        b.args_mut(phi)
            .iter_mut()
            .zip(args)
            .for_each(|(slot, arg)| *slot = arg);
        phi
    }

    fn join_ways(&mut self, image: &Image, operation: ImageOperation) {
        let results = std::mem::take(&mut self.look_ups().results);
        self.look_ups().plain_end = None;
        let texel = [0, 1, 2, 3]
            .map(|at| self.phi(result_type(operation), results.iter().map(|it| it[at])));
        self.deliver(image, operation, Handle::IN_REGISTERS, texel);
    }
}
