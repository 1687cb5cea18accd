//! Plain descriptors in place of those that a file does not hold.

use std::collections::BTreeMap;

use mersey_gcn::{
    Access, BufferDescriptor, DataFormat, Family, Fields, Guest, ImageDescriptor, ImageKind,
    ImageType, NumberFormat, Operand,
};
use mersey_lift::{Analyser, GuestInst, Mode, Program, writes_memory};
use mersey_resolve::{Trace, words_at};

use super::Inference;
use crate::{Cause, Error, ImageView, NumberClass, Options, Slot, Stage};

/// A record holds whatever an instruction's offset can name.
const STRIDE: u32 = 1 << 13;
/// Where the first descriptor points, and how far on the next: beyond what any offset reaches.
const FIRST_BASE: u64 = 1 << 40;
const APART: u64 = 1 << 34;

fn number_format(class: NumberClass) -> NumberFormat {
    match class {
        NumberClass::Float => NumberFormat::Float,
        NumberClass::Uint => NumberFormat::Uint,
        NumberClass::Sint => NumberFormat::Sint,
    }
}

fn records(components: u8, class: NumberClass) -> BufferDescriptor {
    use DataFormat::*;
    let data = [F32, F32_32, F32_32_32, F32_32_32_32][usize::from(components.clamp(1, 4)) - 1];
    BufferDescriptor::typed(0, STRIDE, 1, data, number_format(class))
}

fn image(view: ImageView, class: NumberClass) -> ImageDescriptor {
    let shape = match view {
        ImageView::D1 => ImageType::D1,
        ImageView::D3 => ImageType::D3,
        ImageView::Cube | ImageView::CubeArray => ImageType::Cube,
        ImageView::D1Array => ImageType::D1Array,
        ImageView::D2Array => ImageType::D2Array,
        ImageView::D2Multisampled => ImageType::D2Msaa,
        ImageView::D2MultisampledArray => ImageType::D2MsaaArray,
        _ => ImageType::D2,
    };
    let descriptor = ImageDescriptor::new(shape, DataFormat::F32_32_32_32, number_format(class));
    descriptor
        .with_last_layer(if view == ImageView::CubeArray { 11 } else { 0 })
        .with_last_level(if shape.is_multisampled() { 2 } else { 0 })
}

impl Inference<'_> {
    pub(super) fn fill_descriptors(&mut self) -> Result<(), Error> {
        let (registers, memory) = (&self.input.registers, &self.input.memory);
        // The mode is the compiler's option, so it is the compiler that refuses Neo's code without
        // it.
        let mode = Mode::from(&Options::default());
        let analyse = |guest| {
            Analyser::default().analyse(Mode { guest, ..mode }, self.stage, registers, memory)
        };
        let analysed = match analyse(Guest::of_console(self.input.guest)) {
            usual if self.guest.isa.is_rdna() => usual,
            Ok(program) if program.faults.is_empty() => Ok(program),
            base => analyse(&Guest::NEO).or_else(|causes| base.or(Err(causes))),
        };
        let generation = self.guest.generation();
        let program = analysed.map_err(|causes| Error::in_stage(Stage::of(self.stage), causes))?;
        let mut words = vec![0; program.words()];
        program.resolve((registers, memory), &mut words, &mut Trace::default());

        if program.is_pinned() {
            self.assume("the constants that decide where it jumps are 0");
        }

        // Slots grow in the order of first use.
        let mut users: BTreeMap<Slot, (usize, Vec<&GuestInst>)> = BTreeMap::new();
        for (at, inst) in program.insts.iter().enumerate() {
            if let Some(slot) = inst.descriptor {
                users.entry(slot).or_insert((at, Vec::new())).1.push(inst);
            }
        }
        let (mut images, mut has_plain_buffers) = (0, false);
        let writes = users
            .values()
            .flat_map(|it| &it.1)
            .any(|inst| writes_memory(inst.opcode));
        let (count, mut invented) = (users.len(), 0);
        for (slot, (user, insts)) in users {
            let base = FIRST_BASE + invented * APART;
            let is_invented =
                insts[0].location.is_in_fetch_shader() && !self.has_real_fetch_shader();
            let is_held = !is_invented && words_at::<4>(&words, slot) != [0; 4];
            if matches!(insts[0].fields, Fields::Image(_)) {
                let stated = self
                    .overrides
                    .images
                    .iter()
                    .rfind(|stated| stated.0 == images);
                let kind = stated.map(|&(_, view, class)| (view, class));
                let kind = kind.or_else(|| (!is_held).then(|| self.likely_image(images, &insts)));
                let words = kind.map(|(view, class)| {
                    (
                        user,
                        image(view, class).with_base(base).to(generation).0.into(),
                    )
                });
                invented += u64::from(words.is_some());
                self.input.descriptors.extend(words);
                images += 1;
            } else if !is_held {
                has_plain_buffers |= !is_invented;
                let buffer = self
                    .likely_buffer(&program, &insts)
                    .with_base(base)
                    .to(generation);
                invented += 1;
                self.input.descriptors.push((user, buffer.0.into()));
            }
        }
        if writes && invented > 0 && count > 1 {
            self.assume("no two descriptors name the same memory");
        }
        if has_plain_buffers {
            self.assume(
                "buffers are not swizzled, and the format that a V# gives is 32-bit floats",
            );
        }
        if has_plain_buffers && self.guest.isa.is_rdna() {
            self.assume(
                "a V# checks its records if the code gives it an index, and otherwise its bytes",
            );
        }
        match self
            .overrides
            .images
            .iter()
            .find(|stated| stated.0 >= images)
        {
            Some((number, ..)) => {
                let message = format!("there is no image {number}: the code uses {images}");
                Err(Error::new(Cause::BadState, message))
            }
            None => Ok(()),
        }
    }

    fn likely_image(&mut self, number: u32, insts: &[&GuestInst]) -> (ImageView, NumberClass) {
        let suggested = |inst: &&GuestInst| {
            let index = inst.location.offset as u32 / 4;
            let at = self
                .survey
                .images
                .binary_search_by_key(&index, |image| image.0);
            at.ok().map(|at| self.survey.images[at].1)
        };
        let has = |shape| {
            insts
                .iter()
                .filter_map(suggested)
                .any(|found| found == shape)
        };
        let shapes = [
            (ImageType::Cube, ImageView::Cube, "a cube"),
            (ImageType::D2Array, ImageView::D2Array, "a 2D array"),
            (ImageType::D3, ImageView::D3, "3D"),
            (
                ImageType::D2MsaaArray,
                ImageView::D2MultisampledArray,
                "a 2D array with 4 samples",
            ),
            (
                ImageType::D2Msaa,
                ImageView::D2Multisampled,
                "2D with 4 samples",
            ),
            (ImageType::D2, ImageView::D2, "2D"),
            (ImageType::D1Array, ImageView::D1Array, "a 1D array"),
            (ImageType::D1, ImageView::D1, "1D"),
        ];
        let found = shapes.into_iter().find(|&(shape, ..)| has(shape));
        let (view, name) = found.map_or((ImageView::D2, "2D"), |(_, view, name)| (view, name));
        let is_atomic = |inst: &&GuestInst| match inst.opcode.family() {
            Family::Image(it) => matches!(it.kind, ImageKind::Atomic(_)),
            _ => false,
        };
        let (class, numbers) = match insts.iter().any(is_atomic) {
            true => (NumberClass::Uint, "unsigned integers"),
            false => (NumberClass::Float, "floats"),
        };
        self.assume(format!("image {number} is {name}, and gives {numbers}"));
        (view, class)
    }

    fn likely_buffer(&self, program: &Program, insts: &[&GuestInst]) -> BufferDescriptor {
        let scratch = program.scratch_offset_sgpr().map(Operand::Sgpr);
        let (mut widest, mut class, mut is_indexed) = (0, NumberClass::Float, false);
        for inst in insts {
            let Fields::Buffer(buffer) = inst.fields else {
                continue;
            };
            is_indexed |= buffer.idxen;
            if Some(buffer.soffset) == scratch {
                let swizzled = BufferDescriptor::raw(0, u32::MAX).with_swizzled(true);
                return swizzled
                    .with_add_tid(true)
                    .with_element_size_code(1)
                    .with_index_stride_code((self.guest.lanes / 8).ilog2());
            }
            if let Family::Memory(Access::LoadFormat(count) | Access::StoreFormat(count)) =
                inst.opcode.family()
            {
                widest = widest.max(count);
            }
            let stated = self
                .overrides
                .vertex_inputs
                .iter()
                .find(|it| it.0 == buffer.vdata.0);
            if let Some(stated) = stated.filter(|_| inst.location.is_in_fetch_shader()) {
                class = stated.2;
            }
        }
        // GFX10's check is state that shapes the code, and follows from the stride.
        let has_stride = is_indexed || !self.guest.isa.is_rdna();
        records(widest, class).with_stride(if has_stride { STRIDE } else { 0 })
    }
}
