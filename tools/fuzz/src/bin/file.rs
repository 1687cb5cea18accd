//! The whole compile of a shader file, with the inference of its state. Its hash chooses the
//! profile.

#![no_main]

use mersey::{Compiler, Input, Overrides};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(input) = Input::from_shader_file(bytes, &Overrides::default()) {
        let profile = mersey_fuzz::profile(&xxhash_rust::xxh3::xxh3_64(bytes).to_le_bytes()).0;
        Compiler::default()
            .compile_input(&profile, &input)
            .iter()
            .flatten()
            .for_each(mersey_fuzz::judge);
    }
});
