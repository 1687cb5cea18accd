//! The generator and the shrinker, judged by the interpreter alone.

use std::collections::BTreeSet;

use mersey::Host;
use mersey_difftest::{Failure, Fault, Program, Style, directed, exception, random, shrink};
use mersey_gcn::Opcode;
use mersey_job::{JOB_FILE, Job, Results};
use mersey_sim::{Order, Settings};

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
    (0..300).for_each(|seed| assert_defined(&random(seed).0));
}

#[test]
fn random_programs_draw_every_opcode() {
    let wanted = Opcode::ALL
        .iter()
        .filter(|&&opcode| exception(opcode).is_none());
    let mut missing: BTreeSet<_> = wanted.map(|opcode| opcode.mnemonic()).collect();
    for seed in 0..40_000 {
        random(seed)
            .0
            .mnemonics()
            .into_iter()
            .for_each(|it| _ = missing.remove(it));
        if missing.is_empty() {
            return;
        }
    }
    panic!("never drawn: {missing:?}");
}

#[test]
fn directed_programs_have_their_opcode_and_defined_results() {
    for &opcode in Opcode::ALL {
        let programs = directed(opcode, &Host::default());
        assert_eq!(programs.is_empty(), exception(opcode).is_some(), "{opcode}");
        if let Some(program) = programs.first() {
            assert!(program.mnemonics().contains(opcode.mnemonic()), "{opcode}");
            assert_defined(program);
        }
    }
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
