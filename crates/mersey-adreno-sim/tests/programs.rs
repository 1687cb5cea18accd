//! What the corpus does not show: the simulator's own rules, spills and refusals.

use mersey::adreno::Generation;
use mersey::{Cause, Compiler, Input, Options, Overrides, Profile};
use mersey_adreno_isa::Gpu;
use mersey_adreno_sim::gpu::{Bindings, Device, Name, Shader, Wave};
use mersey_adreno_sim::{Error, Hazard, Pipeline, Settings};
use mersey_gcn::{BufferDescriptor, Register, Rsrc2, Stage};
use mersey_job::{GuestMemory, Job, Work};

/// Runs a listing in which `r0.x` is the lane's number and the branch stack has one entry.
fn hazard(listing: &str) -> Option<Hazard> {
    let mut shader = Shader::new(
        Gpu::A630,
        mersey_adreno_isa::assemble(Gpu::A630, &listing.replace(" / ", "\n")).unwrap(),
    );
    shader.branch_stack = 1;
    let mut wave = Wave::new(&shader, u64::MAX);
    wave.preload(Name::full(0), |lane| lane as u32).unwrap();
    wave.varyings = &[[0; 3]];
    match wave.run(
        &mut Device::new(GuestMemory::new(), 1000),
        &mut Bindings::default(),
    ) {
        Ok(_) => None,
        Err(Error::Hazard { hazard, .. }) => Some(hazard),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn each_broken_rule_is_a_hazard() {
    let sum = |nops| format!("(nop{nops}) add.u r0.y, r0.x, 1 / add.u r0.z, r0.y, 1 / end");
    assert_eq!(
        [hazard(&sum(3)), hazard(&sum(2))],
        [None, Some(Hazard::MissingDelay("r0.y".into(), 1))]
    );
    assert_eq!(
        hazard("add.u r0.y, r0.z, 1 / end"),
        Some(Hazard::Undefined("r0.z".into()))
    );

    let choice =
        |test| format!("(nop3) sel.b32 r0.y, r0.x, {test}, r0.z / add.u r0.y, r0.y, 1 / end");
    let choices = ["r0.w", "r0.x"]
        .map(|test| hazard(&format!("(nop3) or.b r0.w, r0.x, 1 / {}", choice(test))));
    assert_eq!(choices, [None, Some(Hazard::Undefined("r0.y".into()))]);

    let special = |flag| format!("rcp r0.y, r0.x / {flag}add.f r0.z, r0.y, r0.y / end");
    assert!(matches!(
        [hazard(&special("(ss)")), hazard(&special(""))],
        [None, Some(Hazard::MissingSs(_))]
    ));

    let test = "cmps.u.lt p0.x, r0.x, 8 / cmps.u.lt p0.y, r0.x, 16 / (rpt5)nop / br p0.x, #l1";
    assert_eq!(hazard(&format!("{test} / nop / l1: / (jp)end")), None);
    assert_eq!(
        hazard(&format!("{test} / nop / l1: / end")),
        Some(Hazard::MissingJp(5))
    );
    assert_eq!(
        hazard(&format!(
            "{test} / br p0.y, #l2 / nop / l2: / (jp)nop / l1: / (jp)end"
        )),
        Some(Hazard::DeepStack(1))
    );
}

#[test]
fn some_instructions_must_keep_their_order() {
    let test = "cmps.u.lt p0.x, r0.x, 8 / (rpt5)nop";
    let (fetch, first, second) = (
        "flat.b (ei)r0.y, 0, 0",
        "dsxpp.1 (x)r0.y, r0.x",
        "dsxpp.1.p (x)r0.y, r0.x",
    );
    let store = "stc.u32 c[0], r0.x, 1";
    for (right, wrong) in [
        (
            format!("{fetch} / {test} / kill p0.x"),
            format!("{test} / kill p0.x / {fetch}"),
        ),
        (
            format!("{test} / br p0.x, #l1 / nop / l1: / (jp){fetch}"),
            format!("{test} / br p0.x, #l1 / {fetch} / l1: / (jp)nop"),
        ),
        (
            format!("{first} / {second}"),
            format!("{first} / nop / {second}"),
        ),
        (
            format!("{first} / {second}"),
            format!("{first} / (sy){second}"),
        ),
        (
            format!("shps #l1 / {store} / (sy)(ss)shpe / l1: / nop"),
            store.into(),
        ),
        (
            "shps #l1 / (sy)(ss)shpe / l1: / nop".into(),
            "shps #l1 / (ss)shpe / l1: / nop".into(),
        ),
        (
            "mov.u32u32 r48.x, r0.x".into(),
            "add.u r48.x, r0.x, 1".into(),
        ),
        (
            "add.u r0.y, r0.x, 511".into(),
            "add.u r0.y, r0.x, 512".into(),
        ),
    ] {
        let hazards = [&right, &wrong].map(|it| hazard(&format!("{it} / end")));
        assert!(
            matches!(hazards, [None, Some(Hazard::Illegal(_))]),
            "{wrong}: {hazards:?}"
        );
    }
}

#[test]
fn the_waves_at_a_barrier_share_the_registers_and_the_branch_stack() {
    let admits = |registers, stack| {
        let mut shader = Shader::new(
            Gpu::A630,
            mersey_adreno_isa::assemble(Gpu::A630, "bar.g").unwrap(),
        );
        (shader.footprint[0], shader.branch_stack) = (registers, stack);
        shader.admit(16).is_ok()
    };
    assert_eq!(
        [admits(12, 8), admits(13, 8), admits(12, 9)],
        [true, false, false]
    );
}

/// Loads `count` dwords for each of 64 threads, and only then stores them, in the opposite order.
fn reversal(count: u32) -> Job {
    let access = |name, register, at: u32| {
        format!(
            "buffer_{name}_dword v{register}, v0, s[0:3], 0 offen offset:{}\n",
            4 * at
        )
    };
    let loads = String::from_iter((0..count).map(|at| access("load", at + 1, at)));
    let stores = String::from_iter((0..count).map(|at| access("store", count - at, at)));
    let code = format!(
        "v_mul_u32_u24 v0, {}, v0\n{loads}s_waitcnt 0\n{stores}s_endpgm",
        4 * count
    );
    let mut job = Job::default();
    job.memory
        .insert_words("code", 0x100, &mersey_gcn::assemble(&code).unwrap())
        .unwrap();
    job.memory
        .insert_words("data", 1 << 20, &Vec::from_iter(0..64 * count))
        .unwrap();
    let user_data = (0..)
        .map(|at| Stage::Cs.user_data(at))
        .zip(BufferDescriptor::raw(1 << 20, 256 * count).0);
    let registers = [
        (Register::COMPUTE_PGM_LO, 1),
        (Register::COMPUTE_PGM_RSRC1, 0x2c_003f),
        (Register::COMPUTE_PGM_RSRC2, Rsrc2(0).with_user_sgprs(4).0),
        (Register::COMPUTE_NUM_THREAD_X, 64),
        (Register::COMPUTE_NUM_THREAD_Y, 1),
        (Register::COMPUTE_NUM_THREAD_Z, 1),
    ];
    job.registers.extend(
        user_data
            .chain(registers)
            .map(|(register, value)| (register.0, value)),
    );
    job.work = Some(Work::Dispatch([1; 3]));
    job
}

fn profile(generation: Generation) -> Profile {
    Profile::new(generation.into(), Options::default())
}

#[test]
fn an_a6xx_spills_what_an_a4xx_has_no_room_for() {
    const COUNT: u32 = 250;
    let job = reversal(COUNT);
    let pipeline = Pipeline::compile(&profile(Generation::A6xx), &job).unwrap();
    assert!(
        pipeline
            .shaders()
            .all(|it| it.reflection().adreno.as_ref().unwrap().private_bytes > 0)
    );
    let reversed =
        Vec::from_iter((0..64 * COUNT).map(|at| at - at % COUNT + (COUNT - 1 - at % COUNT)));
    assert!(pipeline.run(&Settings::default()).unwrap().words("data") == Some(reversed));

    let refusal = Pipeline::compile(&profile(Generation::A4xx), &job).err();
    assert!(
        matches!(refusal, Some(Error::Compile(error)) if error.diagnostics()[0].cause == Cause::Limit)
    );
}

#[test]
fn a_refusal_names_its_instruction_and_leaves_the_compiler_usable() {
    let input = |body: &str| {
        let code = mersey_gcn::assemble(&format!(
            "{body}\nbuffer_store_dword v2, v0, s[0:3], 0 idxen\ns_endpgm"
        ))
        .unwrap();
        Input::from_shader_file(
            &Vec::from_iter(code.iter().flat_map(|it| it.to_le_bytes())),
            &Overrides::default(),
        )
        .unwrap()
    };
    let (mut compiler, plain) = (Compiler::default(), input("v_mov_b32 v2, v0"));
    for (generation, body) in [
        (Generation::A6xx, "v_cvt_f64_u32 v[1:2], v0"),
        (
            Generation::A4xx,
            "v_readlane_b32 s9, v0, 5\nv_mov_b32 v2, s9",
        ),
    ] {
        let profile = profile(generation);
        let error = compiler.compile_input(&profile, &input(body)).unwrap_err();
        let cause = &error.diagnostics()[0];
        assert_eq!(cause.cause, Cause::MissingFeature);
        assert!(
            cause.instruction.as_ref().unwrap().starts_with(&body[..10]),
            "{error}"
        );
        assert_eq!(
            compiler.compile_input(&profile, &plain).unwrap(),
            Compiler::default().compile_input(&profile, &plain).unwrap()
        );
    }
}
