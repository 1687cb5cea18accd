//! A variant that has been stored and loaded serves its draw, and any changed draw that it serves
//! can be bound.

#![no_main]

use mersey::{Cache, Compiler, Resolver};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

fn check(bytes: &[u8]) {
    let (profile, edits) = mersey_fuzz::profile(bytes);
    let (mut resolver, mut cache) = (Resolver::new(&profile), Cache::default());
    for (job, is_first) in [
        (&edits[..edits.len().min(edits.len() / 2 + 2)], true),
        (edits, false),
    ]
    .map(|it| (mersey_fuzz::edited_job(it.0), it.1))
    {
        resolver.invalidate(0..u64::MAX);
        let draw = resolver.resolve(mersey_fuzz::work(&job), &job.registers, &job.memory);
        if is_first {
            cache.load(
                &profile,
                Compiler::default().compile(&draw.snapshot()).to_bytes(),
            );
            assert!(cache.lookup(&draw).is_ok());
        }
        for shader in cache
            .lookup(&draw)
            .iter()
            .flat_map(|it| it.shaders())
            .flatten()
        {
            _ = draw.constants(shader).count();
            for binding in &shader.reflection().bindings {
                _ = draw.descriptors(shader, binding).count();
            }
        }
    }
}
