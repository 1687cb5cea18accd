//! One draw through mersey, twice. It prints what an emulator would hand to Vulkan.
//!
//! ```text
//! cargo run -p mersey --example draw -- CACHE_FILE
//! ```

use std::error::Error;
use std::path::Path;

use mersey::{
    Cache, CacheFile, Compiler, ConstantPlace, FlatMemory, Heap, Misses, Options, Preset, Profile,
    Resolver, SpirvVersion, Work,
};

const GUEST_ADDRESS: u64 = 0x1_0000;

/// Triangles whose positions come from one buffer, in a grey that comes from another.
fn start_guest() -> (Box<[u32; 0x1_0000]>, Vec<u8>) {
    // `buffer_load_format_xyzw v[4:7], v0, s[0:3], 0 idxen`, `s_waitcnt`, `exp pos0`, `s_endpgm`.
    let vertex = [
        0xe00c_2000,
        0x8000_0400,
        0xbf8c_0f70,
        0xf800_08cf,
        0x0706_0504,
        0xbf81_0000,
    ];
    // `s_buffer_load_dword s0, s[0:3], 0`, `s_waitcnt`, `v_mov_b32 v0, s0`, `exp mrt0`, `s_endpgm`.
    let pixel = [
        0xc200_0100,
        0xbf8c_007f,
        0x7e00_0200,
        0xf800_180f,
        0,
        0xbf81_0000,
    ];
    let memory = [&vertex[..], &[0; 58], &pixel]
        .concat()
        .into_iter()
        .flat_map(u32::to_le_bytes);

    let mut registers = Box::new([0; 0x1_0000]);
    // From `SPI_SHADER_PGM_LO` on: the address, `RSRC1`, `RSRC2`, and a V# in the user data.
    registers[0x2c48..0x2c50].copy_from_slice(&[
        0x100,
        0,
        0x2c_0041,
        4 << 1,
        0x4_0000,
        16 << 16,
        3,
        0x7_7fac,
    ]);
    registers[0x2c08..0x2c10].copy_from_slice(&[
        0x101,
        0,
        0x2c_0040,
        4 << 1,
        0x5_0000,
        16 << 16,
        1,
        0x7_7fac,
    ]);
    registers[0xa08f] = 0xf; // CB_SHADER_MASK
    registers[0xa1c5] = 9; // SPI_SHADER_COL_FORMAT
    registers[0xa204] = 1 << 19; // PA_CL_CLIP_CNTL
    registers[0xa31c] = 0x28; // CB_COLOR0_INFO
    registers[0xc242] = 4; // VGT_PRIMITIVE_TYPE
    (registers, memory.collect())
}

/// Adds to the heap what the GPU has left in the buffer of misses.
fn fill_heap(heap: &mut Heap, read_back: &[u32]) {
    for key in Misses::read(read_back).descriptors {
        if let Some(element) = heap.insert(key) {
            let (binding, index) = (element.array.binding(), element.index);
            println!("binding {binding}[{index}]: {:?}", element.resource);
        }
    }
    for bytes in heap.take_changes() {
        println!("upload bytes {bytes:?} of {} words", heap.words().len());
    }
}

/// Gives how many draws needed a compile.
fn two_frames(path: &Path) -> Result<u32, Box<dyn Error>> {
    let ((registers, bytes), mut compiles) = (start_guest(), 0);
    let memory = FlatMemory::new(GUEST_ADDRESS, &bytes);

    let mut options = Options::default();
    options.spirv_version = SpirvVersion::V1_6;
    let profile = Profile::new(Preset::Amd.into(), options);
    let mut resolver = Resolver::new(&profile);
    let mut compiler = Compiler::default();
    let mut cache = Cache::default();
    let (mut file, stored) = CacheFile::open(path)?;
    for snapshot in cache.load(&profile, stored).stale {
        let variant = compiler.compile(&snapshot);
        file.append(&variant)?;
        cache.insert(variant);
    }

    let mut heap = Heap::new(&profile);
    let misses = Misses::blank(4096);

    for _ in 0..2 {
        fill_heap(&mut heap, &misses);
        let draw = resolver.resolve(Work::Draw, &*registers, &memory);
        let variant = match cache.lookup(&draw) {
            Ok(variant) => variant,
            Err(miss) => {
                println!("compiling: {miss}");
                compiles += 1;
                let variant = compiler.compile(&draw.snapshot());
                file.append(&variant)?;
                cache.insert(variant);
                cache.lookup(&draw)?
            }
        };
        for shader in variant.shaders().map_err(Clone::clone)? {
            let reflection = shader.reflection();
            println!("{:?}: {} words", reflection.stage, shader.spirv().len());
            for binding in &reflection.bindings {
                let descriptors = Vec::from_iter(draw.descriptors(shader, binding));
                println!("  {binding:?}: {descriptors:x?}");
            }
            if let ConstantPlace::Push(offset) = reflection.constants.place {
                let words = Vec::from_iter(draw.constants(shader));
                println!("  push constants at {offset}: {words:x?}");
            }
        }
    }
    Ok(compiles)
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os()
        .nth(1)
        .ok_or("give the path of a cache file")?;
    two_frames(path.as_ref()).map(drop)
}

#[test]
fn only_the_first_draw_of_the_first_run_compiles() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        [(); 2].map(|()| two_frames(&folder.path().join("cache")).unwrap()),
        [1, 0]
    );
}
