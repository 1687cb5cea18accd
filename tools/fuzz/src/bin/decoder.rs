//! Any words have a listing, which assembles to the same words.

#![no_main]

use mersey_adreno_isa::Gpu;
use mersey_gcn::{Generation, Isa};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

fn check(bytes: &[u8]) {
    let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    for isa in Isa::ALL {
        assert_eq!(
            isa.assemble(&isa.disassemble(&words).to_string()).unwrap(),
            words
        );
    }
    _ = Generation::Gfx10.isa_of(&words);
    let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    for gpu in [Gpu::A420, Gpu::A630] {
        _ = mersey_adreno_isa::disassemble(gpu, &words);
    }
}
