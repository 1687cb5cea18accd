//! A brief run of the differential tester.

use mersey::adreno::Generation;
use mersey::{Console, Form};
use mersey_difftest::{Engine, STATEMENTS, Tester, random, random_for, random_in};
use mersey_run::{Device, DeviceOptions};

#[test]
fn the_first_seeds_agree_in_every_form() {
    let device = Device::open(&DeviceOptions::default()).unwrap();
    let tester = Tester::new(Engine::Vulkan(&device));
    let mut compared = Vec::new();
    // Seed 69 subtracts a denormal from -0, which Mesa 26 does not flush: see `docs/testing.md`.
    for seed in (0..100).filter(|&it| it != 69) {
        let runs = tester
            .check(&random(seed).0)
            .unwrap_or_else(|it| panic!("seed {seed}: {it}"));
        compared.extend(
            runs.iter()
                .filter(|run| run.compared)
                .filter_map(|run| run.form),
        );
    }
    for form in [Form::Lane, Form::Wave] {
        let count = compared.iter().filter(|&&it| it == form).count();
        assert!(
            count >= 10,
            "only {count} shaders were compared in the {form} form"
        );
    }
}

#[test]
fn those_of_a_ps5_agree_in_both_sizes_of_wave() {
    let device = Device::open(&DeviceOptions::default()).unwrap();
    let tester = Tester::new(Engine::Vulkan(&device));
    let mut compared = [0; 2];
    for seed in 0..48 {
        let (program, _) = random_in(Console::Ps5, device.host(), seed, STATEMENTS);
        let runs = tester
            .check(&program)
            .unwrap_or_else(|it| panic!("seed {seed}: {it}"));
        compared[usize::from(program.isa().mask_dwords()) - 1] +=
            runs.iter().filter(|run| run.compared).count();
    }
    assert!(
        compared.iter().all(|&it| it >= 10),
        "only {compared:?} shaders were compared"
    );
}

#[test]
fn the_first_seeds_agree_on_adreno() {
    for engine in [Generation::A6xx, Generation::A4xx].map(Engine::Adreno) {
        let agrees = |&seed: &u64| {
            let run =
                Tester::new(engine).check_chosen(&random_for(&engine.host(), seed, STATEMENTS).0);
            run.unwrap_or_else(|it| panic!("seed {seed}: {it}"))
                .compared
        };
        // Seed 11567 takes the legacy minimum of a negated denormal, which an Adreno's negation loses.
        let count = (0..170).chain([11567]).filter(agrees).count();
        assert!(count >= 75, "only {count} shaders were compared");
    }
}
