//! Loads, stores and atomics, which name a texel by whole numbers.
//!
//! An image that the program only reads is a sampled one. Any other is a storage image, with a view
//! for each level, and the shader applies the T#'s selection.

use mersey_gcn::{
    AtomicOp, DescriptorKind, Family, Image, ImageKind, ImageModifiers as Has, ImageOperation,
    Select,
};
use mersey_interface::{Features, Resource, Slot, ViewFormat};
use mersey_ir::{Address, Op, Region, Relation, ResourceId, Size, Space, Type, Value};
use mersey_resolve::{Lacking, Reading};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::address::{self, Term};
use super::scaled::GuestTexel;
use super::{Target, Texel, Texels, Values, bits, components, moved};
use crate::cfg::Program;
use crate::ops::Lifter;
use crate::ops::memory::Place;

/// An FMASK that maps each sample to the fragment of the same number, as the host's images do.
pub(super) const IDENTITY_FMASK: [u32; 4] = [0x7654_3210, 0xfedc_ba98, 0, 0];

/// What a whole program does with the texels of one T#.
#[derive(Clone, Copy, Default)]
struct Use {
    loads: bool,
    writes: bool,
    /// Some instruction moves bits, so all do: two views of one texel would not see each other.
    moves_bits: bool,
}

/// The [`Use`] of each T#, found when the first is asked for.
#[derive(Default)]
pub(in crate::ops) struct Uses(FxHashMap<Slot, Use>);

impl Uses {
    fn of(&mut self, program: &Program, slot: Slot) -> Use {
        if self.0.is_empty() && program.writes_memory {
            for (inst, at) in program.insts.iter().zip(0..) {
                let Family::Image(it) = inst.opcode.family() else {
                    continue;
                };
                let chosen = program.choices.get(at, DescriptorKind::Image);
                for slot in inst
                    .descriptor
                    .into_iter()
                    .chain(chosen.into_iter().flatten().map(|it| it.descriptor))
                {
                    let all = self.0.entry(slot).or_default();
                    let is_atomic = matches!(it.kind, ImageKind::Atomic(_));
                    all.loads |= it.kind == ImageKind::Load;
                    all.writes |= it.kind == ImageKind::Store || is_atomic;
                    all.moves_bits |= it.modifiers.contains(Has::PACKED) || is_atomic;
                }
            }
        }
        self.0.get(&slot).copied().unwrap_or_default()
    }
}

/// The texel of each lane.
pub(super) struct Spot {
    target: Target,
    texels: Texels,
    coordinates: Values,
    level: Value,
    /// The lanes whose texel exists, as far as the shader must see to that.
    in_range: Value,
}

impl Lifter<'_, '_> {
    /// Gives the texel, unless the instruction is a store.
    pub(super) fn access_texel(
        &mut self,
        image: &Image,
        operation: ImageOperation,
        target: Target,
    ) -> Option<Texel> {
        let has = |modifier| operation.modifiers.contains(modifier);
        let all = self.use_of(target, operation);
        let reading = match all.writes {
            true => self.storage_reading(target, all),
            false => self.sampled_reading(target),
        };
        let moves_bits = has(Has::PACKED) || matches!(operation.kind, ImageKind::Atomic(_));
        let texels = match reading {
            Reading::Fmask => {
                self.images.invents_values = true;
                return Some(IDENTITY_FMASK.map(|dword| self.w.b.uint(dword)));
            }
            _ if moves_bits => {
                let bytes = self.state.image_texel_bytes(target.handle.subject);
                self.plain_bits(bytes)?
            }
            Reading::Numbers(class) => Texels::numbers(class),
            Reading::Bits => self.converted_bits(target)?,
        };
        if all.writes && texels.format == ViewFormat::Rgb32Uint {
            return self.untranslated("writing to texels of 96 bits");
        }

        let from = &address::Address::new(image, operation, target.shape, self.w.exec());
        let coordinates = self.terms(
            from,
            target.shape.coordinates(),
            Term::Coordinate,
            Type::U32,
        );
        let level = match has(Has::MIP) && !target.shape.is_multisampled() {
            true => self.term(from, Term::Level, Type::U32),
            false => Value::ZERO,
        };
        if let Some(extent) = target.handle.extent() {
            let placed =
                &coordinates[..coordinates.len() - usize::from(target.shape.is_multisampled())];
            let axes = std::array::from_fn(|axis| placed.get(axis).copied().unwrap_or(Value::ZERO));
            self.touch(Region::Bound(extent), Address::Coordinates(axes), Size::ONE);
        }
        if has(Has::SAMPLES) {
            let component = moved(image).next().unwrap_or(0);
            return Some([0, 1, 2, 3].map(|sample| {
                let mut coordinates = coordinates.clone();
                if let Some(last) = coordinates
                    .last_mut()
                    .filter(|_| target.shape.is_multisampled())
                {
                    *last = super::one_of_four(&mut self.w.b, *last, sample);
                }
                let spot = self.spot(target, texels, coordinates, level);
                (if all.writes {
                    self.load_stored(&spot)
                } else {
                    self.fetch_texel(&spot)
                })[component]
            }));
        }
        let spot = self.spot(target, texels, coordinates, level);
        let texel = match operation.kind {
            ImageKind::Atomic(op) => return self.texel_atomic(image, op, &spot),
            ImageKind::Store => {
                self.store_texel(image, operation, &spot);
                return None;
            }
            _ if all.writes => self.load_stored(&spot),
            _ => self.fetch_texel(&spot),
        };
        Some(match (texels.format.bytes(), moves_bits) {
            (Some(bytes), true) => std::array::from_fn(|at| match at as u32 {
                0 if bytes < 4 && has(Has::SIGNED) => self.w.b.signed_field(texel[0], 0, 8 * bytes),
                dword if 4 * dword < bytes => texel[at],
                _ => Value::ZERO,
            }),
            _ => texel,
        })
    }

    /// What is done with an image's texels: through its T#, and through others whose stores this
    /// instruction may have to see.
    fn use_of(&mut self, target: Target, operation: ImageOperation) -> Use {
        let Some(slot) = target.handle.subject else {
            return Use {
                writes: operation.kind == ImageKind::Store,
                ..Use::default()
            };
        };
        let mut all = self.images.uses.of(self.program, slot);
        if operation.kind == ImageKind::Load
            && self.follows_store_to_heap()
            && !matches!(self.state.image_texel_bytes(Some(slot)), 0 | 12)
        {
            (all.writes, all.moves_bits) = (true, true);
        }
        let own = target
            .handle
            .extent()
            .filter(|_| operation.kind == ImageKind::Load);
        for other in own.map(|own| self.stores_before(own)).unwrap_or_default() {
            if other.is_image() {
                all.writes = true;
                all.moves_bits |= self
                    .images
                    .uses
                    .of(self.program, other.descriptor)
                    .moves_bits;
            } else {
                self.report_unseen_store();
            }
        }
        all
    }

    fn storage_reading(&mut self, target: Target, all: Use) -> Reading {
        let is_unformatted = self.host.has(Features::STORAGE_WRITE_WITHOUT_FORMAT)
            && (!all.loads || self.host.has(Features::STORAGE_READ_WITHOUT_FORMAT));
        let reading = match is_unformatted && !all.moves_bits {
            true => self.state.image_stored_as(
                target.handle.subject,
                Lacking::of(self.host.storage_formats),
            ),
            false => Reading::Bits,
        };
        match reading {
            Reading::Fmask => Reading::Bits,
            reading => reading,
        }
    }

    /// The shader checks the range if the host does not, or if the host's zeros would be decoded as
    /// something else.
    pub(super) fn spot(
        &mut self,
        target: Target,
        texels: Texels,
        mut coordinates: Values,
        level: Value,
    ) -> Spot {
        let placed = coordinates.len() - usize::from(target.shape.is_multisampled());
        if let Some(sample) = coordinates.get_mut(placed) {
            *sample = self.wrap_sample(target, *sample);
        }
        let mut in_range = Value::TRUE;
        if !self.host.has(Features::ROBUST_IMAGE_ACCESS)
            || texels.packing.is_some_and(|it| !it.keeps_zero())
        {
            in_range = self.has_level(target, level);
            for (axis, &coordinate) in coordinates[..placed].iter().enumerate() {
                let (relation, bound) = match axis < target.dimensions() {
                    true => (Relation::LT, self.extent(target, axis, level)),
                    false => (Relation::LE, self.last_layer(target)),
                };
                let is_inside = self.w.b.test(Op::UCmp(relation), coordinate, bound);
                in_range = self.w.b.and(in_range, is_inside);
            }
        }
        Spot {
            target,
            texels,
            coordinates,
            level,
            in_range,
        }
    }

    fn has_level(&mut self, target: Target, level: Value) -> Value {
        if level == Value::ZERO {
            return Value::TRUE;
        }
        let last = self.last_level(target);
        self.w.b.test(Op::UCmp(Relation::LE), level, last)
    }

    /// With scaling, the guest's texel and how many of its coordinates can be scaled.
    fn guest_texel(&mut self, spot: &Spot) -> Option<(GuestTexel, usize)> {
        self.options.scaling.then(|| {
            let sizes = [0, 1].map(|axis| self.extent(spot.target, axis, spot.level));
            (
                GuestTexel {
                    sizes,
                    within: self.own_place(),
                },
                spot.target.dimensions().min(2),
            )
        })
    }

    /// The coordinates of the one texel that stands for a spot, in a level of a view.
    fn host_texel(&mut self, spot: &Spot, (view, level): (ResourceId, Value)) -> Values {
        let mut coordinates = spot.coordinates.clone();
        if let Some((guest, axes)) = self.guest_texel(spot) {
            let level = self.coordinates(&[level], spot.target.handle, None);
            self.scale_load((view, level), guest, &mut coordinates[..axes]);
        }
        coordinates
    }

    /// The coordinates for a load that matters in `lanes`. It runs in the others too, where a host
    /// that is not robust must be given a texel that exists.
    fn load_coordinates(&mut self, spot: &Spot, view: (ResourceId, Value), lanes: Value) -> Value {
        let (mut coordinates, b) = (self.host_texel(spot, view), &mut self.w.b);
        if !self.host.has(Features::ROBUST_IMAGE_ACCESS) {
            for coordinate in &mut coordinates {
                *coordinate = b.select(lanes, *coordinate, Value::ZERO);
            }
        }
        self.coordinates(&coordinates, spot.target.handle, None)
    }

    /// Loads through a sampled view.
    pub(super) fn fetch_texel(&mut self, spot: &Spot) -> Texel {
        let Spot { target, texels, .. } = *spot;
        let slot = target.handle.slot();
        let view = target.flat_view();
        let view = Resource::sampled_image(slot, view, (texels.format, texels.class), false);
        let view = self.declare(target.handle, view);
        let level = self.w.b.select(spot.in_range, spot.level, Value::ZERO);
        let coordinates = self.load_coordinates(spot, (view, level), spot.in_range);
        let level = if target.shape.is_multisampled() {
            Value::NONE
        } else {
            level
        };
        let b = &mut self.w.b;
        let loaded = b.op(Op::ImageLoad(view), texels.ty(), [coordinates, level]);
        let loaded = components(b, loaded);
        if texels.format != ViewFormat::Guest {
            return self.finish_load(spot, loaded, spot.in_range);
        }
        if spot.in_range == Value::TRUE {
            return loaded;
        }
        let (selection, b) = (self.selection(target), &mut self.w.b);
        let zeros = [b.zero(b.ty(loaded[0])); 4];
        let outside = bits::select(b, selection, zeros);
        std::array::from_fn(|at| b.select(spot.in_range, loaded[at], outside[at]))
    }

    /// Converts and selects what a view without a swizzle gave.
    fn finish_load(&mut self, spot: &Spot, loaded: Texel, exists: Value) -> Texel {
        let (b, texels) = (&mut self.w.b, spot.texels);
        self.images.invents_values |= texels.packing.is_some_and(|it| !it.keeps_zero());
        let stored = texels.packing.map_or(loaded, |it| it.decode(b, loaded));
        let zero = b.zero(b.ty(stored[0]));
        let stored = stored.map(|value| b.select(exists, value, zero));
        let selection = self.texel_selection(spot);
        bits::select(&mut self.w.b, selection, stored)
    }

    /// Bits that nothing converts are not selected either.
    fn texel_selection(&mut self, spot: &Spot) -> [Select; 4] {
        match (spot.texels.format, spot.texels.packing) {
            (ViewFormat::Guest, _) | (_, Some(_)) => self.selection(spot.target),
            _ => Select::IDENTITY,
        }
    }

    /// The storage view of each level that a lane may name, with the lanes that do.
    fn storage_views(&mut self, spot: &Spot) -> SmallVec<[(ResourceId, Value); 1]> {
        let Spot { target, texels, .. } = *spot;
        let (levels, exists) = match self.w.b.as_constant(spot.level) {
            // A T# has at most 16 levels, and no lane reaches a view past them.
            Some(level) => (
                level.min(15)..=level.min(15),
                self.has_level(target, spot.level),
            ),
            None => (
                0..=self.state.image_levels(target.handle.subject) - 1,
                Value::TRUE,
            ),
        };
        let in_range = self.w.b.and(spot.in_range, exists);
        let view = |level| {
            let format = (texels.format, texels.class);
            let view =
                Resource::storage_image(target.handle.slot(), target.flat_view(), format, level);
            let is_named = self.w.b.is(spot.level, Relation::EQ, level);
            (
                self.declare(target.handle, view),
                self.w.b.and(in_range, is_named),
            )
        };
        levels.map(view).collect()
    }

    fn load_stored(&mut self, spot: &Spot) -> Texel {
        let (mut loaded, mut exists) = (None, Value::FALSE);

        for (view, lanes) in self.storage_views(spot) {
            let coordinates = self.load_coordinates(spot, (view, Value::ZERO), lanes);
            let b = &mut self.w.b;
            let texel = b.op(Op::ImageLoad(view), spot.texels.ty(), [coordinates]);
            let texel = components(b, texel);
            let others: Texel = loaded.unwrap_or(texel);
            loaded = Some(std::array::from_fn(|at| {
                b.select(lanes, texel[at], others[at])
            }));
            exists = b.or(exists, lanes);
        }
        self.finish_load(spot, loaded.unwrap_or([Value::ZERO; 4]), exists)
    }

    /// A store writes the whole texel. Each component gets the register that a load would select
    /// it into, or 0.
    fn store_texel(&mut self, image: &Image, operation: ImageOperation, spot: &Spot) {
        let (texels, selection) = (spot.texels, self.texel_selection(spot));
        let scalar = texels
            .packing
            .map_or(texels.ty().components().0, bits::Packing::scalar);
        let mut stored = [self.w.b.zero(scalar); 4];
        for (at, register) in moved(image).zip(0..) {
            if let Some(component) = selection[at].component()
                && !selection[..at].contains(&selection[at])
            {
                stored[component] =
                    self.stored_component(image, (operation, spot.target.handle), register, scalar);
            }
        }
        let b = &mut self.w.b;
        match (texels.packing, texels.format.bytes()) {
            (Some(packing), _) => stored = packing.encode(b, stored),
            (None, Some(bytes @ ..4)) => stored[0] = b.field(stored[0], 0, 8 * bytes),
            _ => {}
        }
        let stored = b.vector(&stored);
        let exec = self.w.exec();
        let exec = self.unless_dry(exec);
        for (view, lanes) in self.storage_views(spot) {
            let (mut coordinates, mut size) = (spot.coordinates.clone(), Value::NONE);
            if let Some((guest, axes)) = self.guest_texel(spot) {
                let level = self.coordinates(&[Value::ZERO], spot.target.handle, None);
                size = self.scale_store((view, level), guest, &mut coordinates[..axes]);
            }
            let coordinates = self.coordinates(&coordinates, spot.target.handle, None);
            let args = [self.w.b.and(exec, lanes), coordinates, stored, size];
            self.w.b.effect(Op::ImageStore(view), args);
        }
    }

    fn texel_atomic(&mut self, image: &Image, op: AtomicOp, spot: &Spot) -> Option<Texel> {
        if spot.texels.format != ViewFormat::R32Uint {
            return self.untranslated("an atomic on a texel of other than 32 bits");
        }
        let (view, in_range) = self.storage_views(spot)[0];
        let operands = self.atomic_operands(image, op);
        let coordinates = self.host_texel(spot, (view, Value::ZERO));
        let place = Place {
            space: Space::Image(view),
            address: self.coordinates(&coordinates, spot.target.handle, None),
            in_range,
            byte: Value::ZERO,
        };
        Some([self.atomic(place, op, operands)[0]; 4])
    }

    pub(super) fn atomic_operands(&mut self, image: &Image, op: AtomicOp) -> [Value; 2] {
        [0, 1].map(|at| match at < op.operands() {
            true => self.w.vector(image.vdata.plus(at), Type::U32),
            false => Value::NONE,
        })
    }
}
