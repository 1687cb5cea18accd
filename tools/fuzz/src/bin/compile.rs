//! The whole compile of an edited job, to any target. One compiler serves all, so a failure must
//! leave it usable.

#![no_main]

use std::cell::RefCell;

use mersey::{Compiler, Resolver};

thread_local! { static COMPILER: RefCell<Compiler> = RefCell::default(); }

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(bytes));

fn check(bytes: &[u8]) {
    let (profile, edits) = mersey_fuzz::profile(bytes);
    let (job, mut resolver) = (mersey_fuzz::edited_job(edits), Resolver::new(&profile));
    let snapshot = resolver
        .resolve(mersey_fuzz::work(&job), &job.registers, &job.memory)
        .snapshot();
    let variant = COMPILER.with_borrow_mut(|it| it.compile(&snapshot));
    variant
        .shaders()
        .into_iter()
        .flatten()
        .for_each(mersey_fuzz::judge);
}
