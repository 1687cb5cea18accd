//! A guest as an emulator has it: an array of registers, and one mapping of memory.

use mersey::FlatMemory;
use mersey_gcn::{
    BufferDescriptor, DataFormat, ImageDescriptor, ImageType, NumberFormat, Register, Rsrc2, Stage,
};

pub const CODE: u64 = 0x1_0000;
pub const ROOT: u64 = 0x1_2000;
pub const IMAGES: u64 = 0x1_3000;
pub const BUFFERS: u64 = 0x1_3800;
pub const CONSTANTS: u64 = 0x1_3c00;
const BYTES: usize = 0x4000;

/// Three images, two samplers and three buffers, behind two levels of tables.
const EIGHT_RESOURCES: &str = "
    s_load_dwordx4 s[4:7], s[0:1], 0
    s_load_dwordx8 s[8:15], s[4:5], 0
    s_load_dwordx8 s[16:23], s[4:5], 8
    s_load_dwordx8 s[24:31], s[4:5], 16
    s_load_dwordx4 s[32:35], s[4:5], 24
    s_load_dwordx4 s[36:39], s[4:5], 28
    s_load_dwordx4 s[40:43], s[6:7], 0
    s_load_dwordx4 s[44:47], s[6:7], 4
    s_load_dwordx4 s[48:51], s[6:7], 8
    s_buffer_load_dword s52, s[40:43], 0
    buffer_load_format_xyzw v[4:7], v0, s[44:47], 0 idxen
    image_sample_lz v8, v[4:5], s[8:15], s[32:35] dmask:1
    image_sample_lz v9, v[5:6], s[16:23], s[32:35] dmask:1
    image_sample_lz v10, v[6:7], s[24:31], s[36:39] dmask:1
    v_mov_b32 v11, s52
    buffer_store_dwordx4 v[8:11], v0, s[48:51], 0 idxen
    s_endpgm";

pub fn image(shape: ImageType, number: NumberFormat) -> ImageDescriptor {
    ImageDescriptor::new(shape, DataFormat::F8_8_8_8, number)
        .with_base(0x80_0000)
        .with_width(64)
        .with_height(64)
}

pub fn records(data: DataFormat, number: NumberFormat) -> BufferDescriptor {
    BufferDescriptor::typed(CONSTANTS, 16, 8, data, number)
}

#[derive(Clone)]
pub struct Guest {
    pub registers: Box<[u32; 1 << 16]>,
    bytes: Vec<u8>,
}

impl Guest {
    /// A dispatch of this code, whose first user data point to [`ROOT`].
    pub fn dispatching(code: &str) -> Self {
        let registers = vec![0; 1 << 16].try_into().unwrap();
        let mut guest = Self {
            registers,
            bytes: vec![0; BYTES],
        };
        guest.write(CODE, &mersey_gcn::assemble(code).unwrap());
        guest.set(Register::COMPUTE_PGM_LO, &[(CODE >> 8) as u32]);
        guest.set(
            Register::COMPUTE_PGM_RSRC1,
            &[0x2c_0247, Rsrc2(0).with_user_sgprs(4).0],
        );
        guest.set(Register::COMPUTE_NUM_THREAD_X, &[64, 1, 1]);
        guest.set(Stage::Cs.user_data(0), &[ROOT as u32]);
        guest.write(ROOT, &[IMAGES as u32, 0, BUFFERS as u32, 0]);
        guest.write(
            IMAGES,
            [image(ImageType::D2, NumberFormat::Unorm).0; 3].as_flattened(),
        );
        guest.write(
            IMAGES + 96,
            [[0x92, 0xfff << 12, 5 << 20, 0]; 2].as_flattened(),
        );
        guest.write(
            BUFFERS,
            [0, 1, 2]
                .map(|at| {
                    records(DataFormat::F32_32_32_32, NumberFormat::Float)
                        .with_base(CONSTANTS + 128 * at)
                        .0
                })
                .as_flattened(),
        );
        guest
    }

    pub fn with_eight_resources() -> Self {
        Self::dispatching(EIGHT_RESOURCES)
    }

    pub fn set(&mut self, first: Register, values: &[u32]) {
        self.registers[first.0.into()..][..values.len()].copy_from_slice(values);
    }

    pub fn write(&mut self, address: u64, words: &[u32]) {
        let (places, _) = self.bytes[(address - CODE) as usize..].as_chunks_mut();
        places
            .iter_mut()
            .zip(words)
            .for_each(|(place, word)| *place = word.to_le_bytes());
    }

    pub fn memory(&self) -> FlatMemory<'_> {
        FlatMemory::new(CODE, &self.bytes)
    }
}
