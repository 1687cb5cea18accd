//! What one reading of the code, from top to bottom, suggests about the state that it expects.

use mersey_gcn::{
    Access, DsOperation, Effects, Export, ExportTarget, Family, Fields, Flow, Image, ImageKind,
    ImageModifiers, ImageOperation, ImageType, Instruction, InterpSource, Isa, Opcode, Operand,
    Segment, Sgpr, Stage, Vgpr,
};
use mersey_lift::vector_writes;

/// The last write to a VGPR.
#[derive(Clone, Copy, Default)]
struct Write {
    exists: bool,
    /// It is the one result of its instruction, and nothing has read it.
    is_unread: bool,
    /// It derives from the face of a cube.
    is_face: bool,
    /// An image instruction that would read it if its image were a volume.
    third_coordinate_of: Option<usize>,
}

#[derive(Default)]
pub(super) struct Survey {
    /// A bit for each SGPR that is read before it is written, and for those of them that are part
    /// of a pointer or a descriptor.
    pub scalar_inputs: u128,
    pub address_inputs: u128,
    /// The VGPRs that are read before they are written, in order of that reading.
    pub vector_inputs: Vec<Vgpr>,
    /// The first of those SGPRs that is copied to `M0`.
    pub copied_to_m0: Option<Sgpr>,
    /// The pointer through which a routine outside the code is called, and the link register.
    pub call: Option<(Sgpr, Sgpr)>,
    /// The highest VGPR input that is used as an interpolation weight.
    pub last_weight: Option<Vgpr>,
    pub attributes: u8,
    pub exports: Vec<Export>,
    pub uses_lds: bool,
    /// It has `scratch_*` instructions.
    pub uses_scratch: bool,
    /// How many messages emit a vertex, and the offset of each store to a buffer.
    pub emits: u32,
    pub stores: Vec<u32>,
    /// Some store adds a VGPR to its offset.
    pub has_moving_stores: bool,
    /// The type that each image instruction suggests, by its index in dwords.
    pub images: Vec<(u32, ImageType)>,
    written_sgprs: u128,
    writes: Vec<Write>,
}

fn span(first: Sgpr, dwords: u8) -> u128 {
    ((1 << dwords) - 1) << (first.0 % 128)
}

impl Survey {
    /// Counts the SGPRs that a fetch shader reads, but for its return address, as user data.
    pub fn add_routine(&mut self, routine: &Self) {
        let read = routine.scalar_inputs & !self.call.map_or(0, |(_, link)| span(link, 2));
        self.scalar_inputs |= read;
        self.address_inputs |= read;
    }

    pub fn of(isa: Isa, code: &[u32]) -> Self {
        let mut survey = Self {
            writes: vec![Write::default(); 256],
            ..Self::default()
        };
        isa.instructions(code)
            .for_each(|(index, instruction)| survey.step(index, &instruction));
        (0..256).for_each(|vgpr| survey.overwrite(vgpr, Write::default()));
        survey
    }

    pub fn stage(&self) -> Stage {
        use ExportTarget::{Parameter, Position, Primitive};
        let is_vertex = |export: &Export| matches!(export.target, Position(_) | Parameter(_));
        match &self.exports[..] {
            exports if exports.iter().any(|it| it.target == Primitive) => Stage::Gs,
            exports if exports.iter().any(is_vertex) => Stage::Vs,
            [] if self.emits > 0 => Stage::Gs,
            [] if self.call.is_some() && self.uses_lds => Stage::Ls,
            [] if self.call.is_some() && !self.stores.is_empty() => Stage::Es,
            [] if self.attributes == 0 => Stage::Cs,
            _ => Stage::Ps,
        }
    }

    fn step(&mut self, index: u32, instruction: &Instruction) {
        let reads_face = self.read_operands(index, instruction);
        let (results, flow) = (vector_writes(instruction), instruction.flow(index));
        let write = Write {
            exists: true,
            is_unread: results.len() == 1,
            is_face: reads_face || instruction.opcode == Opcode::VCubeidF32,
            third_coordinate_of: None,
        };
        results.for_each(|vgpr| self.overwrite(vgpr, write));
        // Past a branch, what looks unread may be read on another path.
        if flow.target().is_some() || matches!(instruction.opcode.family(), Family::SaveExec(_)) {
            self.writes
                .iter_mut()
                .for_each(|write| write.is_unread = false);
        }
        if let Flow::SwapPc {
            link,
            target: Operand::Sgpr(pointer),
        } = flow
            && self.written_sgprs & span(pointer, 2) == 0
        {
            self.call.get_or_insert((pointer, link));
        }
        self.written_sgprs |= instruction.scalar_writes().registers;
    }

    /// A value that nothing else reads, right behind an image's two coordinates, is a third.
    fn overwrite(&mut self, vgpr: usize, new: Write) {
        let old = std::mem::replace(&mut self.writes[vgpr], new);
        if let Some(image) = old.third_coordinate_of.filter(|_| old.is_unread) {
            self.images[image].1 = ImageType::D3;
        }
    }

    /// Tells whether any of the registers derives from the face of a cube.
    fn read(&mut self, operand: Operand, dwords: u8) -> bool {
        let mut is_face = false;
        match operand {
            Operand::Sgpr(first) => self.scalar_inputs |= span(first, dwords) & !self.written_sgprs,
            Operand::Vgpr(first) => {
                for vgpr in (0..dwords).map(|at| first.plus(at)) {
                    let write = &mut self.writes[vgpr.index()];
                    (write.is_unread, is_face) = (false, is_face || write.is_face);
                    if !write.exists && !self.vector_inputs.contains(&vgpr) {
                        self.vector_inputs.push(vgpr);
                    }
                }
            }
            _ => {}
        }
        is_face
    }

    fn read_vectors(&mut self, first: Vgpr, dwords: u8) {
        self.read(Operand::Vgpr(first), dwords);
    }

    fn read_address(&mut self, first: Sgpr, dwords: u8) {
        self.read(Operand::Sgpr(first), dwords);
        self.address_inputs |= span(first, dwords) & !self.written_sgprs;
    }

    /// Tells whether the result derives from the face of a cube.
    fn read_operands(&mut self, index: u32, instruction: &Instruction) -> bool {
        let (opcode, signature) = (instruction.opcode, instruction.opcode.signature());
        let sizes = || signature.src.iter().map(|&ty| instruction.isa.dwords(ty));
        match (instruction.fields, opcode.family()) {
            (Fields::VectorAlu(alu), _) => {
                let sources = alu.src.into_iter().zip(sizes());
                return sources.fold(false, |face, (src, size)| self.read(src, size) | face);
            }
            (Fields::ScalarAlu(alu), _) => {
                self.emits += u32::from(opcode == Opcode::SSendmsg && alu.imm & 0x2f == 0x22);
                sizes()
                    .zip(alu.src)
                    .for_each(|(size, src)| _ = self.read(src, size));
                if let (Some(Sgpr::M0), Opcode::SMovB32, Operand::Sgpr(source)) =
                    (alu.sdst, opcode, alu.src[0])
                    && self.written_sgprs & span(source, 1) == 0
                {
                    self.copied_to_m0.get_or_insert(source);
                }
            }
            (Fields::ScalarMemory(load), _) => {
                sizes()
                    .take(1)
                    .for_each(|size| self.read_address(load.base, size));
                sizes()
                    .skip(1)
                    .for_each(|size| _ = self.read(Operand::Sgpr(load.sdst), size));
                if let (Some(offset), _) = load.offset.terms() {
                    self.read(Operand::Sgpr(offset), 1);
                }
            }
            (Fields::Interp(interp), _) => {
                self.attributes = self.attributes.max(interp.attribute + 1);
                if let InterpSource::Barycentric(weight) = interp.src {
                    self.read_vectors(weight, 1);
                    let input = Some(weight).filter(|weight| !self.writes[weight.index()].exists);
                    self.last_weight = self.last_weight.max(input);
                }
                self.read_vectors(
                    interp.vdst,
                    signature.effects.contains(Effects::READS_DST).into(),
                );
            }
            (Fields::DataShare(share), Family::DataShare(operation)) => {
                self.uses_lds |= !share.gds
                    && !matches!(
                        operation,
                        DsOperation::Swizzle | DsOperation::Push | DsOperation::Pull
                    );
                let registers = [share.address, share.data[0], share.data[1]];
                sizes()
                    .zip(registers)
                    .for_each(|(size, first)| self.read_vectors(first, size));
            }
            (Fields::Buffer(buffer), family) => {
                if matches!(family, Family::Memory(Access::Store(_))) {
                    self.stores.push(buffer.offset.into());
                    self.has_moving_stores |= buffer.offen;
                }
                self.read_address(buffer.resource, 4);
                self.read(buffer.soffset, 1);
                self.read_vectors(buffer.vaddr, buffer.address_dwords());
                sizes().for_each(|size| self.read_vectors(buffer.vdata, size));
            }
            (Fields::Flat(flat), Family::Memory(_)) => {
                self.uses_scratch |= flat.segment == Segment::Scratch;
                self.read_vectors(flat.address, flat.address_dwords(signature));
                if let Some(base) = flat.base {
                    self.read_address(base, 1 + u8::from(flat.segment == Segment::Global));
                }
                sizes().for_each(|size| self.read_vectors(flat.data, size));
            }
            (Fields::Image(image), Family::Image(operation)) => self.image(index, image, operation),
            (Fields::Export(export), _) => {
                for (at, source) in export.src.into_iter().enumerate() {
                    self.read_vectors(source, export.sources_read() >> at & 1);
                }
                self.exports.push(export);
            }
            _ => {}
        }
        false
    }

    fn image(&mut self, index: u32, image: Image, operation: ImageOperation) {
        self.read_address(image.resource, image.resource_dwords());
        if operation.uses_sampler() {
            self.read_address(image.sampler, 4);
        }
        if matches!(operation.kind, ImageKind::Store | ImageKind::Atomic(_)) {
            self.read_vectors(image.vdata, image.data_dwords(operation));
        }
        if let Some(shape) = image.dim {
            (0..image.address_dwords(operation, shape))
                .for_each(|at| self.read_vectors(image.address(at), 1));
            return self.images.push((index, shape));
        }
        let flat = operation.address_dwords(2, 2);
        let trailing = ImageModifiers::LOD | ImageModifiers::CLAMP | ImageModifiers::MIP;
        let third = flat - u8::from(operation.modifiers.intersects(trailing));
        let is_face = self.writes[image.vaddr.plus(third).index()].is_face;
        let shape = match operation.kind {
            ImageKind::Sample | ImageKind::Gather | ImageKind::Lod if is_face => ImageType::Cube,
            _ if image.da => ImageType::D2Array,
            _ => ImageType::D2,
        };
        self.read_vectors(
            image.vaddr,
            operation.address_dwords(shape.coordinates(), 2),
        );
        if shape == ImageType::D2 && operation.kind != ImageKind::Gather {
            let behind = &mut self.writes[image.vaddr.plus(flat).index()];
            behind.third_coordinate_of = Some(self.images.len());
        }
        self.images.push((index, shape));
    }
}
