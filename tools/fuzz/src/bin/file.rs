//! The whole compile of a shader file, with the inference of its state: as it says itself, and as a
//! PS5's. Its hash chooses the profile.

#![no_main]

use mersey::{Compiler, Console, Input, Overrides};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for guest in [None, Some(Console::Ps5)] {
        let mut overrides = Overrides::default();
        overrides.guest = guest;
        let Ok(input) = Input::from_shader_file(bytes, &overrides) else {
            continue;
        };
        let profile = mersey_fuzz::profile(&xxhash_rust::xxh3::xxh3_64(bytes).to_le_bytes()).0;
        Compiler::default()
            .compile_input(&profile, &input)
            .iter()
            .flatten()
            .for_each(mersey_fuzz::judge);
    }
});
