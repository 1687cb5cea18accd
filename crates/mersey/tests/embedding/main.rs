//! The calls of an emulator.

mod cache;
mod guest;
mod keys;
mod options;
mod resolving;

use mersey::{
    Cache, Compiler, Draw, Host, Miss, Options, Profile, Resolver, Shader, Variant, Work,
};
use mersey_job::Job;

use crate::guest::Guest;

fn example() -> Job {
    Job::load(
        concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../examples/mandelbrot/job.json"
        )
        .as_ref(),
    )
    .unwrap()
}

fn profile(change: impl FnOnce(&mut Options)) -> Profile {
    let mut options = Options::default();
    change(&mut options);
    Profile::new(Host::default(), options)
}

fn with_dispatch<T>(profile: &Profile, guest: &Guest, work: impl FnOnce(&Draw<'_>) -> T) -> T {
    work(&Resolver::new(profile).resolve(Work::Dispatch, &*guest.registers, &guest.memory()))
}

fn compile(draw: &Draw<'_>) -> Variant {
    Compiler::default().compile(&draw.snapshot())
}

fn shader(profile: &Profile, guest: &Guest) -> Shader {
    with_dispatch(profile, guest, compile).shaders().unwrap()[0].clone()
}

/// What a cache that has the variant of `first` says to `second`.
fn miss(first: &Guest, second: &Guest) -> Option<Miss> {
    let (profile, mut cache) = (Profile::default(), Cache::default());
    cache.insert(with_dispatch(&profile, first, compile));
    with_dispatch(&profile, second, |draw| cache.lookup(draw).err())
}

fn changed(guest: &Guest, change: impl FnOnce(&mut Guest)) -> Guest {
    let mut guest = guest.clone();
    change(&mut guest);
    guest
}

#[test]
fn the_manual_quotes_the_examples() {
    let examples = [
        ("rust\n", include_str!("../../examples/draw.rs")),
        ("c\n", include_str!("../../../../examples/embed/draw.c")),
        (
            "cpp\n",
            concat!(
                include_str!("../../../../examples/emulator/device.cpp"),
                include_str!("../../../../examples/emulator/emulator.cpp"),
                include_str!("../../../../examples/emulator/frame.cpp"),
                include_str!("../../../../examples/emulator/pipelines.cpp")
            ),
        ),
    ];
    for (language, example) in examples {
        let pages = [
            include_str!("../../../../docs/embedding.md"),
            include_str!("../../../../docs/library.md"),
            include_str!("../../../../docs/bindless.md"),
        ];
        let blocks = pages
            .iter()
            .flat_map(|page| page.split("```"))
            .filter_map(|it| it.strip_prefix(language));
        let quoted = Vec::from_iter(blocks.flat_map(str::lines).map(str::trim));
        assert!(quoted.len() > 20);
        for line in quoted {
            assert!(example.lines().any(|own| own.trim() == line), "{line}");
        }
    }
}

#[test]
fn a_draw_takes_at_most_forty_lines() {
    let source = include_str!("../../../../examples/emulator/emulator.cpp");
    let body = source
        .split_once("bool Emulator::record")
        .unwrap()
        .1
        .split_once("\n}\n")
        .unwrap()
        .0;
    assert!(
        body.contains("mersey_resolve(")
            && body.contains("vkCmdDraw(")
            && body.lines().count() < 40
    );
}
