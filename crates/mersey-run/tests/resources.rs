//! How guest memory reaches the device and comes back, under the validation layer.

use std::sync::LazyLock;

use mersey::Options;
use mersey_gcn::{
    BufferDescriptor, DataFormat, ImageDescriptor, ImageType, NumberFormat, Register, Stage,
};
use mersey_job::{Job, TextureLayout, Work};
use mersey_run::{Device, DeviceOptions};

const DATA: u64 = 0x2_0000_0000;

static DEVICE: LazyLock<Device> = LazyLock::new(|| {
    let mut options = DeviceOptions::default();
    options.validate = true;
    Device::open(&options).unwrap_or_else(|error| panic!("{error}"))
});

/// Runs one thread with `data` mapped at [`DATA`], and gives what is there afterwards.
fn run(code: &str, user_data: &[u32], data: &[u32]) -> Result<Vec<u32>, String> {
    let mut job = Job::default();
    job.memory
        .insert_words("code", 0x1000, &mersey_gcn::assemble(code).unwrap())
        .unwrap();
    job.memory.insert_words("data", DATA, data).unwrap();
    let registers = [
        (Register::COMPUTE_PGM_LO, 0x10),
        (Register::COMPUTE_PGM_RSRC1, 0x2c00c3),
        (Register::COMPUTE_PGM_RSRC2, (user_data.len() as u32) << 1),
        (Register::COMPUTE_NUM_THREAD_X, 1),
        (Register::COMPUTE_NUM_THREAD_Y, 1),
        (Register::COMPUTE_NUM_THREAD_Z, 1),
    ];
    let user_data = (0..)
        .zip(user_data)
        .map(|(index, &word)| (Stage::Cs.user_data(index), word));
    job.registers.extend(
        registers
            .into_iter()
            .chain(user_data)
            .map(|(at, value)| (at.0, value)),
    );
    job.work = Some(Work::Dispatch([1; 3]));

    let results = DEVICE
        .run(&job, &Options::default())
        .map_err(|error| error.to_string())?;
    Ok(results.words("data").unwrap())
}

#[test]
fn overlapping_buffers_are_the_same_memory() {
    let code = "
        v_mov_b32 v1, 7
        buffer_store_dword v1, off, s[0:3], 0 offset:4 glc
        s_waitcnt vmcnt(0)
        buffer_load_dword v2, off, s[4:7], 0 glc
        s_waitcnt vmcnt(0)
        buffer_store_dword v2, off, s[4:7], 0 offset:4
        s_endpgm";
    // The second starts off the host's alignment, and reaches far past mapped memory.
    let buffers = [
        BufferDescriptor::raw(DATA, 8).0,
        BufferDescriptor::raw(DATA + 4, 1 << 31).0,
    ];
    assert_eq!(
        run(code, &buffers.concat(), &[1, 2, 3, 4]),
        Ok(vec![1, 7, 7, 4])
    );
}

#[test]
fn a_null_or_unmapped_buffer_reads_as_zeros() {
    let code = "
        buffer_load_dword v1, off, s[4:7], 0
        s_waitcnt vmcnt(0)
        buffer_store_dword v1, off, s[0:3], 0
        s_endpgm";
    for source in [
        BufferDescriptor::default(),
        BufferDescriptor::raw(2 * DATA, 16),
    ] {
        let buffers = [BufferDescriptor::raw(DATA, 8).0, source.0];
        assert_eq!(run(code, &buffers.concat(), &[1, 2]), Ok(vec![0, 2]));
    }
}

const STORE_TEXEL: &str = "
    v_mov_b32 v0, 1
    v_mov_b32 v1, 1
    v_mov_b32 v2, 9
    image_store v2, v[0:1], s[0:7] dmask:1 unorm
    s_endpgm";

fn image() -> ImageDescriptor {
    ImageDescriptor::new(ImageType::D2, DataFormat::F32, NumberFormat::Uint)
        .with_base(DATA)
        .with_width(2)
        .with_height(2)
        .with_pitch(3)
        .with_tiling_index(TextureLayout::LINEAR_TILING)
}

#[test]
fn a_stored_texel_comes_back_at_the_pitch() {
    assert_eq!(
        run(STORE_TEXEL, &image().0, &[1; 6]),
        Ok(vec![1, 1, 1, 1, 9, 1])
    );
}

#[test]
fn a_texture_may_be_partly_unmapped() {
    assert_eq!(
        run(STORE_TEXEL, &image().with_height(3).0, &[1; 6]),
        Ok(vec![1, 1, 1, 1, 9, 1])
    );
    let early = image().with_base(DATA - 256).with_pitch(64);
    assert_eq!(
        run(STORE_TEXEL, &early.0, &[1; 6]),
        Ok(vec![1, 9, 1, 1, 1, 1])
    );
}

#[test]
fn a_texture_that_cannot_be_bound_is_refused_by_name() {
    for (image, cause) in [
        (image().with_tiling_index(13), "is tiled"),
        (image().with_pitch(1), "less than its width"),
        (
            image().with_pitch(1 << 14).with_height(1 << 14),
            "of which only 24 are mapped",
        ),
    ] {
        let error = run(STORE_TEXEL, &image.0, &[1; 6]).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
