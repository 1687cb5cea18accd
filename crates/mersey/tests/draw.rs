//! The calls of an emulator, on the example's draw.

use std::path::Path;

use mersey::{Cause, Compiler, Host, Options, Program, Resolved, Shader, Stage, draw_stages};
use mersey_job::{Job, register_offset};

fn example() -> Job {
    Job::load(Path::new(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../examples/mandelbrot/job.json"
    )))
    .unwrap()
}

fn prepare(job: &Job, stage: Stage) -> (Program, Resolved) {
    let program = Compiler::new(Host::default(), Options::default())
        .analyse(stage, &job.registers, &job.memory)
        .unwrap();
    let mut resolved = Resolved::default();
    program.resolve(&job.registers, &job.memory, &mut resolved);
    (program, resolved)
}

fn compile(
    compiler: &mut Compiler,
    job: &Job,
    stages: &[Stage],
) -> Result<Vec<Shader>, mersey::Error> {
    let prepared = Vec::from_iter(stages.iter().map(|&stage| prepare(job, stage)));
    compiler.compile(
        &job.registers,
        &Vec::from_iter(
            prepared
                .iter()
                .map(|(program, resolved)| (program, resolved)),
        ),
    )
}

#[test]
fn shaders_serve_just_the_draws_that_would_give_them_again() {
    let (first, compiler) = (
        example(),
        &mut Compiler::new(Host::default(), Options::default()),
    );
    let shaders = compile(compiler, &first, &draw_stages(&first.registers)).unwrap();
    for (register, value, is_served) in [
        ("VGT_PRIMITIVE_TYPE", 4, true),
        ("VGT_PRIMITIVE_TYPE", 2, true),
        ("SPI_SHADER_USER_DATA_PS_0", 0x40_0000, true),
        ("CB_COLOR3_INFO", 0x438, true),
        ("CB_BLEND0_CONTROL", 1 << 30 | 4, true),
        ("VGT_INSTANCE_STEP_RATE_0", 3, true),
        ("VGT_PRIMITIVE_TYPE", 17, false),
        ("VGT_PRIMITIVE_TYPE", 1, false),
        ("PA_CL_CLIP_CNTL", 0, false),
        ("SPI_PS_INPUT_CNTL_0", 0x400, false),
        ("CB_COLOR0_INFO", 0x738, false),
        ("CB_BLEND0_CONTROL", 1 << 30 | 15, false),
    ] {
        let mut job = first.clone();
        job.registers.set(register_offset(register).unwrap(), value);
        let serves = shaders
            .iter()
            .all(|shader| shader.serves(&job.registers, &prepare(&job, shader.stage()).1));
        let again = compile(compiler, &job, &[Stage::Vs, Stage::Ps]).unwrap();
        let is_same = again
            .iter()
            .map(Shader::spirv)
            .eq(shaders.iter().map(Shader::spirv));
        assert_eq!(
            (serves, is_same),
            (is_served, is_served),
            "{register} = {value:#x}"
        );
    }
}

#[test]
fn stages_must_come_in_their_order() {
    let error = compile(
        &mut Compiler::new(Host::default(), Options::default()),
        &example(),
        &[Stage::Ps, Stage::Vs],
    )
    .unwrap_err();
    assert_eq!(error.diagnostics()[0].cause, Cause::BadState);
}

#[test]
fn names_come_only_on_request() {
    let names = |debug_names| {
        let mut options = Options::default();
        options.debug_names = debug_names;
        let shaders = compile(
            &mut Compiler::new(Host::default(), options),
            &example(),
            &[Stage::Ps],
        )
        .unwrap();
        format!(
            "{:?}",
            rspirv::dr::load_words(shaders[0].spirv())
                .unwrap()
                .debug_names
        )
    };
    assert_eq!(names(false), "[]");
    assert!(
        ["main", "in0", "uniforms", "v_mul_f32_"]
            .iter()
            .all(|name| names(true).contains(name))
    );
}
