//! Stored caches.

#![no_main]

use mersey::{Cache, Compiler, Profile};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

fn check(bytes: &[u8]) {
    let mut cache = Cache::default();
    for snapshot in cache.load(&Profile::default(), bytes.into()).stale {
        cache.insert(Compiler::default().compile(&snapshot));
    }
    cache
        .variants()
        .flat_map(|it| it.shaders())
        .flatten()
        .for_each(mersey_fuzz::judge);
}
