//! The command as its users call it.

mod check;
mod folders;
mod harm;
mod options;
mod pages;
mod ps5;
mod reading;

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mersey::{HostStage, Reflection};
use mersey_job::{JOB_FILE, Job};
use tempfile::TempDir;

const MERSEY: &str = env!("CARGO_BIN_EXE_mersey");
const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/mandelbrot");

/// Doubles the floats of the buffer in `s[0:3]`.
const DOUBLE: &str = "
    buffer_load_dword v1, v0, s[0:3], 0 idxen
    s_waitcnt vmcnt(0)
    v_add_f32 v1, v1, v1
    buffer_store_dword v1, v0, s[0:3], 0 idxen
    s_endpgm";

/// A folder in which the command runs.
struct Folder(TempDir);

struct Printed {
    out: String,
    errors: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn list(&self, name: &str) -> String {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names.join(" ")
    }

    fn reflection(&self, name: &str) -> Reflection {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// Writes the dispatch that the manual of jobs opens with.
    fn write_job(&self, name: &str) {
        let manual = include_str!("../../../../docs/jobs.md");
        let json = manual
            .split("```")
            .nth(1)
            .unwrap()
            .strip_prefix("json")
            .unwrap();
        self.write(&format!("{name}/{JOB_FILE}"), json);
        self.write(&format!("{name}/double.s"), DOUBLE);
    }

    /// Runs the command, in whose arguments `EXAMPLE` stands for the example's folder.
    #[track_caller]
    fn call(&self, arguments: &str, status: i32) -> Printed {
        let words = arguments
            .split_whitespace()
            .map(|word| word.replace("EXAMPLE", EXAMPLE));
        let output = Command::new(MERSEY)
            .args(words)
            .current_dir(&self.0)
            .output()
            .unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(
            output.status.code(),
            Some(status),
            "mersey {arguments}\n{out}{errors}"
        );
        Printed { out, errors }
    }
}

fn code(assembly: &str) -> Vec<u8> {
    mersey_gcn::assemble(assembly)
        .unwrap()
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

#[test]
fn bad_files_are_named_and_the_good_one_is_compiled() {
    let folder = Folder::new();
    folder.write("cut.bin", &code(DOUBLE)[..14]);
    folder.write("empty.sb", "");
    folder.write("foreign.sb", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    folder.write("good.bin", code(DOUBLE));
    folder.write("broken/job.json", "{");
    let printed = folder.call(
        "compile cut.bin empty.sb foreign.sb absent.sb broken good.bin --out-dir out",
        1,
    );
    assert_has(&printed.errors, "cut.bin: the file is cut short");
    assert_has(&printed.errors, "empty.sb: the file is empty");
    assert_has(&printed.errors, "foreign.sb: the file is a PNG");
    assert_has(&printed.errors, "absent.sb: ");
    assert_has(&printed.errors, "job.json: EOF while parsing");
    assert_eq!(printed.errors.lines().count(), 5);
    assert_eq!(folder.list("out"), "good.comp.json good.comp.spv");
}

#[test]
fn a_folder_compiles_in_place_again_and_again() {
    let folder = Folder::new();
    folder.write("set/a.bin", code(DOUBLE));
    folder.write("set/README.MD", "Notes");
    folder.write("set/.hidden", "");
    folder.write_job("set/deep/twice");
    for _ in 0..2 {
        let summary = "inputs: 2 exact, 0 approximate, 0 failed\nforms of their shaders: 2 lane\n";
        assert_eq!(folder.call("compile set set/a.bin", 0).errors, summary);
    }
    assert_eq!(
        folder.list("set"),
        ".hidden README.MD a.bin a.comp.json a.comp.spv deep"
    );
    assert_eq!(
        folder.list("set/deep/twice"),
        "double.s job.json twice.comp.json twice.comp.spv"
    );

    folder.write("notes/a.txt", "");
    assert_has(
        &folder.call("compile notes", 1).errors,
        "notes: there is no shader or job",
    );
}

#[test]
fn a_draw_gives_a_valid_module_for_each_stage() {
    let folder = Folder::new();
    folder.call("compile EXAMPLE --out-dir out --strict --debug-names", 0);
    for (name, stage) in [("vert", HostStage::Vertex), ("frag", HostStage::Fragment)] {
        assert_eq!(
            folder
                .reflection(&format!("out/mandelbrot.{name}.json"))
                .stage,
            stage
        );
        let module = folder.path(&format!("out/mandelbrot.{name}.spv"));
        let status = Command::new("spirv-val")
            .args(["--target-env", "vulkan1.3"])
            .arg(module)
            .status();
        assert!(status.expect("spirv-val must be installed").success());
    }
    folder.call(
        "compile EXAMPLE/job.json --out-dir ir --stage ps --emit ir",
        0,
    );
    assert_eq!(folder.list("ir"), "mandelbrot.frag.ir mandelbrot.frag.json");
}

#[test]
fn flags_override_what_is_inferred() {
    let folder = Folder::new();
    folder.write("a.bin", code(DOUBLE));
    folder.call(
        "compile a.bin --stage cs --user-sgprs 4 --group-size 8,4,2",
        0,
    );
    assert_eq!(
        folder.reflection("a.comp.json").workgroup.unwrap().size,
        [8, 4, 2]
    );

    folder.write_job("job");
    let printed = folder.call(
        "compile job --register COMPUTE_NUM_THREAD_X=16 --user-sgprs 2",
        0,
    );
    assert_eq!(
        folder
            .reflection("job/job.comp.json")
            .workgroup
            .unwrap()
            .size,
        [16, 1, 1]
    );
    assert_has(&printed.errors, "--user-sgprs does not apply to a job");
}

#[test]
fn one_output_never_replaces_another() {
    let folder = Folder::new();
    folder.write("one/a.bin", code(DOUBLE));
    folder.write("two/a.bin", code("s_endpgm"));
    let printed = folder.call("compile one two --stage cs --out-dir out", 1);
    assert_has(&printed.errors, "a.comp.spv is the output of one");
    assert_eq!(folder.reflection("out/a.comp.json").bindings.len(), 1);
}

#[test]
fn an_output_never_replaces_an_input() {
    let folder = Folder::new();
    folder.write("a.s", DOUBLE);
    assert_has(&folder.call("asm a.s -o ./a.s", 1).errors, "is an input");
    assert_eq!(folder.read("a.s"), DOUBLE.as_bytes());

    folder.write("a.bin", code(DOUBLE));
    folder.write("a.comp.spv", code(DOUBLE));
    assert_has(
        &folder.call("compile a.bin a.comp.spv", 1).errors,
        "a.comp.spv is an input",
    );
    assert_eq!(folder.read("a.comp.spv"), code(DOUBLE));

    folder.write_job("text");
    Job::load(&folder.path("text/job.json"))
        .unwrap()
        .save(&folder.path("job"))
        .unwrap();
    let before = folder.read("job/data.bin");
    assert_has(
        &folder.call("run job --out-dir job", 1).errors,
        "is an input",
    );
    assert_eq!(folder.read("job/data.bin"), before);
}

#[test]
fn a_wrong_call_exits_with_2() {
    let folder = Folder::new();
    for arguments in [
        "",
        "compile",
        "compile a --subgroup-size 24",
        "compile a --form quad",
        "compile a --stage xs",
        "compile a --register BOGUS=1",
        "compile a --image 0=4d",
        "compile a --vertex-input v255:2",
        "compile a --group-size 64,64,1",
        "run a --engine steam",
        "asm a.s",
        "bench a --iterations 0",
    ] {
        assert_ne!(folder.call(arguments, 2).errors, "");
    }
}

#[test]
fn disassembly_assembles_to_the_same_bytes() {
    let folder = Folder::new();
    folder.call("asm EXAMPLE/pixel.s -o first.bin", 0);
    let text = folder.call("disasm first.bin", 0).out;
    assert_has(&text, "s_cbranch_execnz");
    folder.write("again.s", &text);
    folder.call("asm again.s -o second.bin", 0);
    assert_eq!(folder.read("first.bin"), folder.read("second.bin"));

    assert_eq!(folder.call("disasm EXAMPLE --stage ps", 0).out, text);
    assert_has(
        &folder.call("disasm EXAMPLE", 1).errors,
        "choose one of vs, ps with --stage",
    );
    assert_has(
        &folder.call("disasm EXAMPLE --stage gs", 1).errors,
        "gs: no code",
    );
}

#[test]
fn bad_assembly_is_placed_and_writes_nothing() {
    let folder = Folder::new();
    folder.write("a.s", "s_nop 0\r\ns_bogus\r\n");
    assert_has(&folder.call("asm a.s -o a.bin", 1).errors, "a.s: line 2");
    assert_eq!(folder.list("."), "a.s");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(MERSEY);
    command
        .args(["disasm", EXAMPLE, "--stage", "ps"])
        .stdout(Stdio::from(writer));
    let output = command.output().unwrap();
    assert_eq!(
        (output.status.code(), &output.stderr[..]),
        (Some(0), &b""[..])
    );
}

#[test]
fn a_run_checks_its_expectations() {
    let folder = Folder::new();
    folder.write_job("job");
    assert_has(
        &folder.call("run job --validate", 0).out,
        "expectations met: 1 of 1",
    );
    assert_has(
        &folder.call("run job --device abacus", 1).errors,
        "device `abacus`",
    );

    folder.write("job/double.s", DOUBLE.replace("v_add_f32", "v_mul_f32"));
    let printed = folder.call("run job --out-dir out", 1);
    assert_has(
        &printed.errors,
        "`data` is not as expected in 3 of 4 values",
    );
    assert_eq!(
        folder.read("out/data.bin"),
        [1f32, 4.0, 9.0, 16.0].map(f32::to_le_bytes).concat()
    );
}

#[test]
fn the_interpreter_runs_and_traces_a_job() {
    let folder = Folder::new();
    folder.write_job("job");
    let call =
        |flags: &str, status| folder.call(&format!("run job --engine interpreter {flags}"), status);
    assert_has(&call("--trace", 0).out, "expectations met: 1 of 1");
    assert_has(&call("--trace=0:0:2", 0).out, "v1=0x40c00000");
    assert_has(&call("--trace=0,1", 1).errors, "in group [0, 1, 0]");
    assert_has(&call("--trace=0:0:0:0", 2).errors, "as in 2,0,0:1:17");
    assert_has(&call("--step-limit 2", 1).errors, "within 2 instructions");
    assert_has(&folder.call("run job --trace", 2).errors, "needs --engine");
}

#[test]
fn bench_prints_a_row_for_each_input() {
    let folder = Folder::new();
    folder.write("a.bin", code(DOUBLE));
    folder.call("compile a.bin", 0);
    let printed = folder.call("bench a.bin absent.sb EXAMPLE --iterations 3", 1);
    let rows = Vec::from_iter(
        printed
            .out
            .lines()
            .map(|row| Vec::from_iter(row.split_whitespace())),
    );
    let words = (folder.read("a.comp.spv").len() / 4).to_string();
    assert_eq!((rows.len(), &rows[1][2..]), (3, &[&words, "a.bin"][..]));
}

/// The colour that the example's pixel shader is meant to give a pixel.
fn mandelbrot(constants: &[f64], pixel: [usize; 2]) -> [f64; 3] {
    let &[
        x,
        y,
        radius,
        limit,
        red,
        green,
        blue,
        frequency,
        ref offsets @ ..,
    ] = constants
    else {
        panic!("the example has too few constants");
    };
    let [u, v] = pixel.map(|place| (place as f64 + 0.5) / 256.0 - 1.0);
    let mut colour = [0.0; 3];
    for offset in offsets.chunks(2) {
        let c = [x + radius * (u + offset[0]), y + radius * (-v + offset[1])];
        let (mut z, mut steps, mut norm) = ([0.0; 2], 0.0, 0.0);
        while norm < 256.0 && steps < limit {
            z = [z[0] * z[0] - z[1] * z[1] + c[0], 2.0 * z[0] * z[1] + c[1]];
            norm = z[0] * z[0] + z[1] * z[1];
            steps += 1.0;
        }
        if norm >= 256.0 {
            let turns = frequency * (steps + 4.0 - norm.log2().log2()).log2();
            for (sum, phase) in colour.iter_mut().zip([red, green, blue]) {
                *sum += 255.0 / 8.0 * (1.0 + ((turns + phase) * std::f64::consts::TAU).cos());
            }
        }
    }
    colour
}

#[test]
fn the_example_draws_the_mandelbrot_set() {
    let folder = Folder::new();
    folder.call("run EXAMPLE --out-dir out --validate --strict", 0);
    let mut decoder = png::Decoder::new(Cursor::new(folder.read("out/color0.png")))
        .read_info()
        .unwrap();
    let mut pixels = vec![0; 512 * 512 * 4];
    decoder.next_frame(&mut pixels).unwrap();
    assert!(pixels == folder.read("out/color0.bin"));

    let job = Job::load(&Path::new(EXAMPLE).join(JOB_FILE)).unwrap();
    let words = job
        .memory
        .region("constants")
        .unwrap()
        .bytes()
        .as_chunks()
        .0
        .iter();
    let constants = Vec::from_iter(words.map(|&word| f64::from(f32::from_le_bytes(word))));
    let matching = (0..512 * 512).step_by(257).filter(|&index| {
        let expected = mandelbrot(&constants, [index % 512, index / 512]);
        let actual = &pixels[4 * index..][..4];
        actual[3] == 255
            && expected
                .iter()
                .zip(actual)
                .all(|(e, &a)| (e - f64::from(a)).abs() < 4.0)
    });
    // Near the set's edge, the rounding of floats decides the colour.
    let matching = matching.count();
    assert!(matching > 800, "only {matching} of 1021 pixels are right");
}

#[test]
fn neo_code_needs_its_flag_and_works_with_it() {
    let folder = Folder::new();
    let doubling = "v_mad_mix_f32 v1, v1, 2.0, 0 op_sel_hi:[0,1,0]";
    folder.write_job("job");
    folder.write(
        "job/double.s",
        DOUBLE.replace("v_add_f32 v1, v1, v1", doubling),
    );
    for command in [
        "asm job/double.s -o raw.bin",
        "compile raw.bin",
        "run job --engine interpreter",
        "run job",
    ] {
        assert_has(&folder.call(command, 1).errors, "needs Neo mode (--neo)");
        let printed = folder.call(&format!("{command} --neo"), 0);
        if command.starts_with("run") {
            assert_has(&printed.out, "expectations met: 1 of 1");
        }
    }
    assert_has(&folder.call("disasm raw.bin", 0).out, "needs Neo mode");
    assert_has(&folder.call("disasm raw.bin --neo", 0).out, doubling);
}

/// Code with its marker and its trailer, as it lies in a game's files.
fn with_trailer(assembly: &str) -> Vec<u8> {
    let mut bytes = code(&format!(".long 0xbeeb03ff, 15\n{assembly}"));
    let length = bytes.len() as u32;
    bytes.resize(128, 0);
    [
        &bytes[..],
        b"OrbShdr\x07",
        &(length << 8 | 4 << 2).to_le_bytes(),
        &[0; 16],
    ]
    .concat()
}

#[test]
fn scan_extracts_each_shader_once_and_they_compile() {
    let (folder, shaders) = (
        Folder::new(),
        [with_trailer(DOUBLE), with_trailer("s_endpgm")],
    );
    let decoys = [&b"Shdr"[..], &shaders[0][..40], b"OrbShdr"].concat();
    folder.write(
        "game.elf",
        [
            &b"\x7fELF."[..],
            &shaders[0],
            &decoys,
            &[7; 999],
            &shaders[1],
            &shaders[0],
        ]
        .concat(),
    );
    let printed = folder.call("scan game.elf --out-dir found", 0);
    assert_eq!(printed.errors, "game.elf: shaders: 3, of which new: 2\n");
    assert_eq!(folder.list("found"), "game_00000005.bin game_000004bb.bin");
    assert_eq!(folder.read("found/game_00000005.bin"), shaders[0]);
    assert_has(&folder.call("compile found", 0).errors, "2 exact");
    assert_eq!(folder.call("scan game.elf", 0).out.lines().count(), 2);
    folder.write("disc/data/game.elf", folder.read("game.elf"));
    folder.call("scan disc --out-dir all", 0);
    assert_eq!(
        folder.list("all/data"),
        "game_00000005.bin game_000004bb.bin"
    );
    folder.write("packed", [1; 99]);
    assert_has(
        &folder.call("scan packed absent", 1).errors,
        "no shader was found",
    );
}

#[test]
fn the_names_of_shadps4_dumps_give_the_stage_and_the_fetch_shader() {
    let folder = Folder::new();
    let fetch = "buffer_load_format_xy v[4:5], v0, s[4:7], 0 idxen\n buffer_load_format_xy v[6:7], \
        v3, s[8:11], 0 idxen\n s_setpc_b64 s[0:1]";
    folder.write(
        "dumps/vs_0x00000000deadbeef_0.bin",
        code("s_swappc_b64 s[0:1], s[0:1]\n exp pos0 v4, v5, v6, v7 done\n s_endpgm"),
    );
    folder.write("dumps/vs_0x00000000deadbeef.fetch.bin", code(fetch));
    folder.write("dumps/vs_0x00000000deadbeef_0.spv", "theirs");
    folder.write("dumps/vs_0x0000000000000007_0.copy.bin", code("s_endpgm"));
    folder.write("dumps/fs_0x0000000000000001_0.bin", code("s_endpgm"));
    assert_has(
        &folder.call("compile dumps --out-dir out", 0).errors,
        "2 exact, 0 approximate, 0 failed",
    );
    assert_eq!(
        folder
            .reflection("out/fs_0x0000000000000001_0.frag.json")
            .stage,
        HostStage::Fragment
    );
    let inputs = folder
        .reflection("out/vs_0x00000000deadbeef_0.vert.json")
        .vertex_inputs;
    assert_eq!(
        Vec::from_iter(inputs.iter().map(|it| it.rate)),
        [mersey::InputRate::Vertex, mersey::InputRate::Instance]
    );
}

#[test]
fn a_folder_gives_the_same_on_any_threads_and_ends_with_its_causes() {
    let folder = Folder::new();
    for number in 0..300 {
        let first = if number % 100 == 7 {
            "image_atomic_add v[2:3], v0, s[0:7] dmask:3 unorm".into()
        } else {
            format!("s_mov_b32 s2, {number}")
        };
        folder.write(
            &format!("game/{number:03}.bin"),
            code(&format!("{first}\n{DOUBLE}")),
        );
    }
    let [one, many] = [1, 5].map(|threads| {
        folder.call(
            &format!("compile game --describe --threads {threads} --out-dir out{threads}"),
            1,
        )
    });
    assert_eq!(
        (one.out.replace("out1", "out5"), &one.errors),
        (many.out, &many.errors)
    );
    assert!(
        folder.list("out1").split(' ').all(
            |name| folder.read(&format!("out1/{name}")) == folder.read(&format!("out5/{name}"))
        )
    );
    assert_has(
        &one.errors,
        "inputs: 297 exact, 0 approximate, 3 failed\nforms of their shaders: 297 lane\n\
         the commonest causes:\n       3  failed: image_atomic_add",
    );
}
