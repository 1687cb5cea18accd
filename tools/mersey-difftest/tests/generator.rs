//! The generator and the shrinker, judged by the interpreter alone.

use std::collections::BTreeSet;

use mersey::{Console, Host};
use mersey_difftest::{
    Failure, Fault, Fit, Idiom, Program, STATEMENTS, Style, directed, idiomatic, is_generated,
    random, random_in, shrink,
};
use mersey_gcn::{Isa, Opcode, Origin};
use mersey_job::{JOB_FILE, Job, Results};
use mersey_sim::{Order, Settings};

/// Each console, with the instruction sets that must each have all of their opcodes. Neo has those of GFX7.
const GUESTS: [(Console, &[Isa]); 2] = [
    (Console::Ps4, &[Isa::Neo]),
    (Console::Ps5, &[Isa::Rdna32, Isa::Rdna64]),
];

fn random_of(guest: Console, seed: u64) -> Program {
    random_in(guest, &Host::default(), seed, STATEMENTS).0
}

/// Whether a program counts for one of the instruction sets of [`GUESTS`].
fn is_in(program: &Program, isa: Isa) -> bool {
    program.isa() == isa || isa == Isa::Neo
}

fn settings(program: &Program) -> Settings {
    let mut settings = Settings::default();
    settings.isa = program.isa();
    settings
}

/// The results of an engine that runs the text with one mistake in it, and with `start` before it.
fn run_edited(program: &Program, start: &str, [right, wrong]: [&str; 2]) -> Results {
    let mut job = program.job();
    let code = job.memory.region("code").unwrap().clone();
    let text = start.to_string() + &program.to_string().replace(right, wrong);
    let others = std::mem::take(&mut job.memory);
    for region in others
        .regions()
        .iter()
        .filter(|region| region.name() != "code")
    {
        job.memory
            .insert(region.name(), region.address(), region.bytes().into())
            .unwrap();
    }
    job.memory
        .insert_words(
            "code",
            code.address(),
            &program.isa().assemble(&text).unwrap(),
        )
        .unwrap();
    let mut results = mersey_sim::run(&job, &settings(program)).unwrap();
    // The code itself is not a result.
    let after = std::mem::replace(&mut results.memory, others);
    for region in after
        .regions()
        .iter()
        .filter(|region| region.name() != "code")
    {
        results.memory.write(region.address(), region.bytes());
    }
    results
}

/// Checks that the results depend neither on the order of waves nor on what registers start with.
fn assert_defined(program: &Program) {
    let scalars = (16..100).map(|it| format!("s_mov_b32 s{it}, 0xbad{it}\n"));
    let vectors = (3..48).map(|it| format!("v_mov_b32 v{it}, 0xbad{it}\n"));
    let junk = format!(
        "{}s_or_saveexec_b64 vcc, -1\n{}s_mov_b64 exec, vcc\n",
        String::from_iter(scalars),
        String::from_iter(vectors)
    );
    let expected = program.interpret(Order::Forward);
    for results in [
        program.interpret(Order::Backward),
        run_edited(program, &junk, ["", ""]),
    ] {
        if let Some(difference) = program.difference(&results, &expected) {
            panic!("{}: {difference}\n{program}", program.job().about);
        }
    }
}

#[test]
fn a_seed_names_one_program() {
    assert_eq!(random(7), random(7));
    assert_ne!(random(7), random(8));
}

#[test]
fn random_programs_end_and_have_defined_results() {
    for (guest, _) in GUESTS {
        (0..300).for_each(|seed| assert_defined(&random_of(guest, seed)));
    }
}

#[test]
fn idioms_have_defined_results_in_both_sizes_of_wave() {
    for (isa, idiom) in [Isa::Rdna32, Isa::Rdna64]
        .into_iter()
        .flat_map(|isa| Idiom::ALL.map(|it| (isa, it)))
    {
        for (seed, fit) in (0..4).zip([Fit::Exact, Fit::NearMiss].into_iter().cycle()) {
            assert_defined(&idiomatic(isa, idiom, fit, seed));
        }
    }
}

#[test]
fn random_programs_draw_every_opcode() {
    for (guest, isas) in GUESTS {
        let wanted = |&isa: &Isa| {
            BTreeSet::from_iter(
                isa.opcodes()
                    .filter(|&it| is_generated(isa, it))
                    .map(Opcode::mnemonic),
            )
        };
        let mut missing = Vec::from_iter(isas.iter().map(wanted));
        for program in (0..100_000).map(|seed| random_of(guest, seed)) {
            for (_, missing) in isas
                .iter()
                .zip(&mut missing)
                .filter(|it| is_in(&program, *it.0))
            {
                program
                    .opcodes()
                    .for_each(|it| _ = missing.remove(it.mnemonic()));
            }
            if missing.iter().all(BTreeSet::is_empty) {
                break;
            }
        }
        assert!(
            missing.iter().all(BTreeSet::is_empty),
            "never drawn in {isas:?}: {missing:?}"
        );
    }
}

/// Runs the first program of each instruction set. Where a PS4 has the opcode too, that of a PS5 is only assembled.
fn check_directed((guest, isas): (Console, &[Isa])) {
    for &opcode in Opcode::ALL {
        let programs = directed(guest, opcode, &Host::default());
        for &isa in isas {
            let first = programs.iter().find(|it| is_in(it, isa));
            assert_eq!(
                first.is_some(),
                is_generated(isa, opcode),
                "{opcode} in {isa:?}"
            );
            if let Some(program) = first {
                assert!(
                    program.opcodes().any(|it| it == opcode),
                    "{opcode} in {isa:?}"
                );
                match guest == Console::Ps4 || opcode.origin() == Origin::Gfx10 {
                    true => assert_defined(program),
                    false => drop(program.job()),
                }
            }
        }
    }
}

#[test]
fn directed_programs_have_their_opcode_and_defined_results() {
    check_directed(GUESTS[0]);
}

#[test]
fn so_have_those_of_a_ps5_in_both_sizes_of_wave() {
    check_directed(GUESTS[1]);
}

#[test]
fn a_mistake_shrinks_to_a_small_job_that_shows_it() {
    let mistake = ["v_min_u32", "v_min_i32"];
    let difference = |program: &Program| {
        let expected = program.interpret(Order::Forward);
        program.difference(&run_edited(program, "", mistake), &expected)
    };
    // A loop that serves the least index would not end with that mistake.
    let programs = (0..2000)
        .map(random)
        .filter(|it| it.1 != Style::Idioms)
        .map(|it| it.0);
    let mut suspects = programs.filter(|it| it.mnemonics().contains(mistake[0]));
    let large = suspects
        .find(|it| it.mnemonics().len() > 20 && difference(it).is_some())
        .unwrap();
    let small = shrink(large, |candidate| difference(candidate).is_some());
    assert!(small.mnemonics().len() <= 5, "{small}");

    let folder = tempfile::tempdir().unwrap();
    let fault = Fault::Results(mersey::Form::Lane, difference(&small).unwrap());
    Failure {
        forced: None,
        fault,
    }
    .save(&small, folder.path())
    .unwrap();
    let job = Job::load(&folder.path().join(JOB_FILE)).unwrap();
    assert_eq!(
        job.check(&mersey_sim::run(&job, &settings(&small)).unwrap()),
        []
    );
    assert_eq!(job.check(&run_edited(&small, "", mistake)).len(), 1);
}
