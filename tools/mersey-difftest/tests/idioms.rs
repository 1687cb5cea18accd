//! Each idiom across lanes gets its cheap way, and is right. So are its near misses, on a narrow subgroup
//! and on the simulated Adreno's, which holds a whole wave.

use mersey::adreno::Generation;
use mersey::{Form, Host, Options, Profile};
use mersey_difftest::{Engine, Fit, Idiom, Program, Tester, idiomatic};
use mersey_gcn::Isa;
use mersey_run::{Device, DeviceOptions};

const SEEDS: u64 = 12;

/// Every other is for Neo mode.
fn for_ps4(idiom: Idiom, fit: Fit, seed: u64) -> Program {
    idiomatic([Isa::Base, Isa::Neo][seed as usize % 2], idiom, fit, seed)
}

fn programs(fit: Fit) -> impl Iterator<Item = (Idiom, Program)> {
    Idiom::ALL.into_iter().flat_map(move |idiom| {
        let for_ps5 = move |seed: u64| {
            idiomatic(
                [Isa::Rdna32, Isa::Rdna64][seed as usize % 2],
                idiom,
                fit,
                seed,
            )
        };
        let programs = (0..SEEDS)
            .map(move |seed| for_ps4(idiom, fit, seed))
            .chain((0..SEEDS / 2).map(for_ps5));
        programs.map(move |program| (idiom, program))
    })
}

/// The form on subgroups of 8, and whether the module has a reduction or a scan of the host's.
fn compiled(program: &Program) -> (Form, bool) {
    const ARITHMETIC: [u32; 2] = [2 << 16 | 17, 63];
    let (mut host, mut options) = (Host::default(), Options::default());
    (host.subgroup_size, options.relaxed_floats) = (8, true);
    program.set_guest(&mut options);
    let stage = mersey_run::compile(&Profile::new(host, options), &program.job())
        .unwrap()
        .remove(0);
    (
        stage.reflection().form,
        stage.spirv.windows(2).any(|it| it == ARITHMETIC),
    )
}

#[test]
fn each_idiom_is_recognised() {
    for (idiom, program) in programs(Fit::Exact) {
        let is_tree = matches!(idiom, Idiom::Reduction | Idiom::Scan);
        let expected = (if is_tree { Form::Wave } else { Form::Lane }, is_tree);
        assert_eq!(
            compiled(&program),
            expected,
            "{}\n{program}",
            program.job().about
        );
    }
}

#[test]
fn most_near_misses_lose_the_lane_form() {
    // A tile keeps it with more barriers, and a random test may happen to be uniform.
    for idiom in Idiom::ALL.into_iter().filter(|&it| it != Idiom::Tile) {
        let is_wave = |&seed: &u64| compiled(&for_ps4(idiom, Fit::NearMiss, seed)).0 == Form::Wave;
        assert!(
            (0..SEEDS).filter(is_wave).count() as u64 > SEEDS * 3 / 4,
            "{idiom:?}"
        );
    }
}

fn all_agree(engine: Engine<'_>) {
    for (_, program) in programs(Fit::Exact).chain(programs(Fit::NearMiss)) {
        let run = Tester::new(engine).check_chosen(&program);
        let run = run.unwrap_or_else(|it| panic!("{}: {it}\n{program}", program.job().about));
        assert!(run.compared, "{}", program.job().about);
    }
}

#[test]
fn all_agree_with_the_interpreter_on_the_device() {
    all_agree(Engine::Vulkan(
        &Device::open(&DeviceOptions::default()).unwrap(),
    ));
}

#[test]
fn all_agree_with_the_interpreter_on_a_whole_wave() {
    all_agree(Engine::Adreno(Generation::A6xx));
}
