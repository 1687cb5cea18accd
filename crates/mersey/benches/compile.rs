//! `cargo bench -p mersey`: a whole draw, and how a compile grows.

use std::path::Path;

use divan::Bencher;
use divan::counter::ItemsCount;
use mersey::{Compiler, Form, Host, Input, Options, Overrides, Profile};

const EXAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../examples/mandelbrot/job.json"
);
const SIZES: [usize; 3] = [100, 1000, 10_000];

fn main() {
    divan::main();
}

fn compile(bencher: Bencher, input: &Input, form: Option<Form>) {
    let mut options = Options::default();
    options.form = form;
    let (mut compiler, profile) = (Compiler::default(), Profile::new(Host::default(), options));
    bencher.bench_local(|| compiler.compile_input(&profile, input).unwrap());
}

#[divan::bench]
fn example_draw(bencher: Bencher) {
    compile(
        bencher,
        &Input::from_job(Path::new(EXAMPLE), &Overrides::default()).unwrap(),
        None,
    );
}

/// A compute shader of about so many instructions, none dead. `wrap` is given each run of 20.
fn synthetic(instructions: usize, wrap: impl Fn(usize, String) -> String) -> Input {
    let line = |at: usize| {
        let op = ["v_add_f32", "v_mul_f32", "v_xor_b32", "v_max_f32"][at / 7 % 4];
        format!(
            "{op} v{}, v{}, v{}\n",
            4 + at % 4,
            4 + (at + 3) % 4,
            4 + at % 4
        )
    };
    let runs =
        (0..instructions / 20).map(|run| wrap(run, (20 * run..20 * (run + 1)).map(line).collect()));
    let text = format!(
        "buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen\n{}buffer_store_dwordx4 v[4:7], v0, s[0:3], 0 idxen\ns_endpgm",
        String::from_iter(runs)
    );
    let bytes = Vec::from_iter(
        mersey_gcn::assemble(&text)
            .unwrap()
            .iter()
            .flat_map(|word| word.to_le_bytes()),
    );
    Input::from_shader_file(&bytes, &Overrides::default()).unwrap()
}

fn divergent_if(run: usize, body: String) -> String {
    format!(
        "v_cmp_lt_f32 vcc, v4, v5\ns_and_saveexec_b64 s[20:21], vcc\ns_cbranch_execz end{run}\n{body}end{run}:\ns_mov_b64 exec, s[20:21]\n"
    )
}

#[divan::bench(args = SIZES)]
fn straight(bencher: Bencher, instructions: usize) {
    compile(
        bencher.counter(ItemsCount::new(instructions)),
        &synthetic(instructions, |_, body| body),
        None,
    );
}

#[divan::bench(args = SIZES)]
fn branches(bencher: Bencher, instructions: usize) {
    compile(
        bencher.counter(ItemsCount::new(instructions)),
        &synthetic(instructions, divergent_if),
        None,
    );
}

#[divan::bench(args = SIZES)]
fn branches_in_the_wave_form(bencher: Bencher, instructions: usize) {
    compile(
        bencher.counter(ItemsCount::new(instructions)),
        &synthetic(instructions, divergent_if),
        Some(Form::Wave),
    );
}
