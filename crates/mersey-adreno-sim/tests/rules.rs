//! Guest code that tempts the back end to break a rule of the hardware, for which the simulator
//! fails, or that it should move out of the shader.

use mersey::adreno::Generation::{self, A4xx, A6xx};
use mersey::{Cause, Options, Profile};
use mersey_adreno_sim::{Error, Pipeline, Settings};
use mersey_gcn::{
    BufferDescriptor, DataFormat, ImageDescriptor, ImageType, NumberFormat, Select, Stage,
};
use mersey_job::{Draw, Job, TargetFormat, TextureLayout, Work, register_offset};

const DATA: u64 = 1 << 20;

fn job(registers: &[(&str, u32)], stages: &[(Stage, &str, &[u32])], data: &[u32]) -> Job {
    let mut job = Job::default();
    job.memory.insert_words("data", DATA, data).unwrap();
    let named = registers
        .iter()
        .map(|&(name, value)| (register_offset(name).unwrap(), value));
    job.registers.extend(named);
    for (&(stage, code, user_data), page) in stages.iter().zip(1u32..) {
        let code = format!("s_mov_b32 m0, -1 / {code} / s_endpgm").replace(" / ", "\n");
        let words = mersey_gcn::assemble(&code).unwrap();
        job.memory
            .insert_words(&format!("code{page}"), u64::from(page) << 16, &words)
            .unwrap();
        let program = [
            (stage.pgm_lo(), page << 8),
            (stage.rsrc1(), 0x2c_01cf),
            (stage.rsrc2(), 16 << 1),
        ];
        let user_data = (0..)
            .map(|at| stage.user_data(at))
            .zip(user_data.iter().copied());
        job.registers.extend(
            user_data
                .chain(program)
                .map(|(register, value)| (register.0, value)),
        );
    }
    job
}

/// One workgroup, with the data in `s[0:3]` and 7 in `s4`.
fn dispatch(threads: u32, code: &str, buffer: BufferDescriptor) -> Job {
    let size = [
        ("COMPUTE_NUM_THREAD_X", threads),
        ("COMPUTE_NUM_THREAD_Y", 1),
        ("COMPUTE_NUM_THREAD_Z", 1),
    ];
    let user_data = [&buffer.0[..], &[7]].concat();
    let mut job = job(&size, &[(Stage::Cs, code, &user_data)], &[0; 1024]);
    let with_lds = [(Stage::Cs.rsrc2().0, 16 << 1 | 8 << 15)];
    job.registers.extend(with_lds);
    job.work = Some(Work::Dispatch([1; 3]));
    job
}

fn dwords(count: u32) -> BufferDescriptor {
    BufferDescriptor::typed(DATA, 4, count, DataFormat::F32, NumberFormat::Uint)
}

/// Covers 2 by 2 pixels, whose centres are the first two components of attribute 0. The pixel shader
/// leaves its colour in `v8`.
fn draw(pixel: &str, user_data: &[u32], data: &[u32]) -> Job {
    let registers = [
        ("VGT_PRIMITIVE_TYPE", 4),
        ("PA_CL_CLIP_CNTL", 0x8_0000),
        ("SPI_PS_INPUT_ADDR", 2),
        ("SPI_SHADER_COL_FORMAT", 9),
        ("CB_SHADER_MASK", 0xf),
        ("CB_TARGET_MASK", 0xf),
        ("CB_COLOR0_INFO", 0x738),
    ];
    let vertex = "v_and_b32 v1, 1, v0 / v_lshrrev_b32 v2, 1, v0 / v_cvt_f32_u32 v1, v1 / v_cvt_f32_u32 v2, v2
        v_mul_f32 v1, 4.0, v1 / v_mul_f32 v2, 4.0, v2 / v_add_f32 v3, -1.0, v1 / v_add_f32 v4, -1.0, v2
        v_mov_b32 v5, 0 / v_mov_b32 v6, 1.0 / exp pos0 v3, v4, v5, v6 done / exp param0 v1, v2, v5, v6";
    let pixel = format!("s_mov_b32 m0, s16 / {pixel} / exp mrt0 v8, v8, v8, v8 done vm");
    let mut job = job(
        &registers,
        &[(Stage::Vs, vertex, &[]), (Stage::Ps, &pixel, user_data)],
        data,
    );
    job.work = Some(Work::Draw(Draw::new(
        3,
        [2; 2],
        vec![TargetFormat::Rgba32f],
    )));
    job
}

/// Puts the x of the pixel's centre in a register.
fn centre(to: &str) -> String {
    format!("v_interp_p1_f32 {to}, v0, attr0.x / v_interp_p2_f32 {to}, v1, attr0.x")
}

fn compile(generation: Generation, job: &Job) -> Result<Pipeline<'_>, Error> {
    Pipeline::compile(&Profile::new(generation.into(), Options::default()), job)
}

fn run(generation: Generation, job: &Job, result: &str) -> Vec<u32> {
    let results = compile(generation, job).unwrap().run(&Settings::default());
    results.unwrap().words(result).unwrap()
}

/// Both generations give the left and the right pixels these colours.
#[track_caller]
fn shows(job: &Job, columns: [f32; 2]) {
    for generation in [A6xx, A4xx] {
        let words = run(generation, job, "color0");
        let reds = Vec::from_iter(words.into_iter().step_by(4).map(f32::from_bits));
        assert_eq!(reds, columns.repeat(2), "{generation:?}");
    }
}

#[test]
fn varyings_are_fetched_before_any_kill_or_branch() {
    let (x, w) = (
        centre("v2"),
        "v_interp_p1_f32 v8, v0, attr0.w / v_interp_p2_f32 v8, v1, attr0.w",
    );
    let left_off = "v_cmpx_lt_f32 vcc, 1.0, v2";
    shows(
        &draw(
            &format!("{x} / {left_off} / exp null off, off, off, off vm / {w}"),
            &[],
            &[0],
        ),
        [0.0, 1.0],
    );
    let in_loop = format!(
        "{x} / v_mov_b32 v3, 0 / s_mov_b32 s1, 0 / again: / {w} / v_add_f32 v3, v3, v8 / s_add_u32 s1, s1, 1
        s_cmp_lt_u32 s1, s0 / s_cbranch_scc1 again / v_add_f32 v8, v2, v3"
    );
    shows(&draw(&in_loop, &[3], &[0]), [3.5, 4.5]);
}

#[test]
fn nothing_parts_a_fine_derivative() {
    let code = format!(
        "s_wqm_b64 exec, exec / {} / v_mul_f32 v2, v2, v2
        ds_swizzle_b32 v3, v2 offset:0x80f5 / ds_swizzle_b32 v4, v2 offset:0x80a0
        ds_swizzle_b32 v5, v2 offset:0x80ee / ds_swizzle_b32 v6, v2 offset:0x8044 / s_waitcnt 0
        v_sub_f32 v3, v3, v4 / v_sub_f32 v5, v5, v6 / v_add_f32 v8, v3, v5",
        centre("v2")
    );
    let job = draw(&code, &[], &[0]);
    assert!(listing(&job).contains("dsxpp.1.p"));
    shows(&job, [2.0; 2]);
}

/// A draw with a texture in `s[0:7]` and its sampler in `s[8:11]`. Its swizzle makes its two texels
/// start with 3 and 5.
fn textured(pixel: &str) -> Job {
    let image = ImageDescriptor::new(ImageType::D2, DataFormat::F32_32, NumberFormat::Float)
        .with_width(2)
        .with_height(1)
        .with_pitch(8)
        .with_tiling_index(TextureLayout::LINEAR_TILING)
        .with_dst_sel([Select::Y, Select::X, Select::Zero, Select::One])
        .with_base(DATA);
    let texels = [2f32, 3.0, 4.0, 5.0].map(f32::to_bits).repeat(16);
    draw(pixel, &[&image.0[..], &[0x92, 0, 0, 0]].concat(), &texels)
}

fn listing(job: &Job) -> String {
    let pipeline = compile(A6xx, job).unwrap();
    pipeline.shaders().last().unwrap().assembly().unwrap()
}

#[test]
fn a_gather_follows_the_swizzle() {
    let code = "v_mov_b32 v2, 0.5 / v_mov_b32 v3, 0.5
        image_gather4_lz v[8:11], v[2:3], s[0:7], s[8:11] dmask:1 / s_waitcnt 0";
    shows(&textured(code), [3.0; 2]);
}

#[test]
fn a_sample_at_varyings_is_prefetched() {
    let sample = |change| {
        textured(&format!(
            "s_wqm_b64 exec, exec / {} / {change} / v_interp_p1_f32 v3, v0, attr0.y / v_interp_p2_f32 v3, v1, attr0.y
            image_sample v8, v[2:3], s[0:7], s[8:11] dmask:1 / s_waitcnt 0",
            centre("v2")
        ))
    };
    let (plain, moved) = (sample("s_nop 0"), sample("v_mul_f32 v2, 0.5, v2"));
    assert!(!listing(&plain).contains("sam "));
    shows(&plain, [5.0; 2]);
    // Nothing that the sample reads comes behind `(ss)`.
    assert!(listing(&moved).contains("sam ") && !listing(&moved).contains("(ss)"));
    shows(&moved, [3.0, 5.0]);
}

#[test]
fn what_is_the_same_for_a_dispatch_is_computed_in_a_preamble() {
    // The second has more results than the constants that a preamble can fill.
    for (count, is_all) in [(20, true), (300, false)] {
        let step = "s_mul_i32 s4, s4, s4 / s_add_u32 s4, s4, 3 / v_xor_b32 v1, s4, v1 / v_add_i32 v1, vcc, v0, v1 / ";
        let code = format!(
            "v_mov_b32 v1, v0 / {} buffer_store_dword v1, v0, s[0:3], 0 idxen",
            step.repeat(count)
        );
        let job = dispatch(128, &code, dwords(1024));
        let expected = (0..128).map(|lane| {
            let step = |(s, v): (u32, u32), _| {
                let s = s.wrapping_mul(s).wrapping_add(3);
                (s, (v ^ s).wrapping_add(lane))
            };
            (0..count).fold((7, lane), step).1
        });
        assert_eq!(run(A6xx, &job, "data")[..128], Vec::from_iter(expected));
        if is_all {
            let text = listing(&job);
            let (preamble, _) = text.split_once("shpe").unwrap();
            assert_eq!(preamble.matches("mull").count(), count, "{text}");
        }
    }
}

#[test]
fn a_workgroup_that_would_hang_at_its_barrier_is_refused() {
    const STORE: &str = "buffer_store_dword v2, v0, s[0:3], 0 idxen";
    let nested = |threads, depth: u32| {
        let mask = |level| format!("s[{}:{}]", 8 + 2 * level, 9 + 2 * level);
        let opens = (0..depth).map(|it| {
            let saved = mask(it);
            format!("v_cmp_lt_u32 vcc, {it}, v2 / s_and_saveexec_b64 {saved}, vcc / s_cbranch_execz e{it} / {STORE} / ")
        });
        let closes = (0..depth)
            .rev()
            .map(|it| format!("e{it}: / s_mov_b64 exec, {} / {STORE} / ", mask(it)));
        let code = format!(
            "v_lshlrev_b32 v1, 2, v0 / ds_write_b32 v1, v0 / s_waitcnt 0 / s_barrier / v_xor_b32 v1, 0x100, v1
            ds_read_b32 v2, v1 / s_waitcnt 0 / {} s_nop 0",
            String::from_iter(opens.chain(closes))
        );
        dispatch(threads, &code, dwords(1024))
    };
    for (threads, depth) in [(1024, 4), (128, 12)] {
        let data = run(A6xx, &nested(threads, depth), "data");
        assert_eq!(
            data[..threads as usize],
            Vec::from_iter((0..threads).map(|it| it ^ 64))
        );
    }
    let Err(Error::Compile(error)) = compile(A6xx, &nested(1024, 12)).map(drop) else {
        panic!("it is not refused");
    };
    assert_eq!(error.diagnostics()[0].cause, Cause::Limit);
    assert!(error.to_string().contains("barrier"), "{error}");
}

#[test]
fn a_file_for_computerator_has_only_as_much_of_a_buffer_as_there_is() {
    let file = |mode, buffer| {
        let code = format!("v_lshlrev_b32 v1, 2, v0 / buffer_store_dword v0, v1, s[0:3], 0 {mode}");
        compile(A6xx, &dispatch(64, &code, buffer))
            .unwrap()
            .computerator()
    };
    assert!(file("offen", dwords(1)).unwrap().contains("@buf 1024 "));
    let huge = file("idxen", dwords(1 << 29));
    assert!(matches!(huge, Err(Error::Unsupported(_))));
}

#[test]
fn a_value_from_far_back_lives_through_a_loop() {
    const STORE: &str = "buffer_store_dword v2, v0, s[0:3], 0 idxen";
    let skipped =
        |it| format!("s_cmp_eq_u32 s4, {it} / s_cbranch_scc0 e{it} / {STORE} / e{it}: / ");
    // After its read of `v1`, the loop wants more registers than were ever free.
    let terms = String::from_iter((3..11).map(|it| format!("v_xor_b32 v{it}, {it}, v2 / ")));
    let sums = String::from_iter((3..11).map(|it| format!("v_add_i32 v2, vcc, v{it}, v2 / ")));
    let code = format!(
        "v_mul_u32_u24 v1, 5, v0 / v_mov_b32 v2, 0 / {} again: / v_add_i32 v2, vcc, v1, v2 / {terms} {sums}
        s_sub_u32 s4, s4, 1 / s_cmp_lg_u32 s4, 0 / s_cbranch_scc1 again / {STORE}",
        String::from_iter((100..160).map(skipped))
    );
    let turn = |sum: u32| (3..11).fold(sum, |all, it| all.wrapping_add(sum ^ it));
    let expected = (0..64).map(|lane| (0..7).fold(0u32, |sum, _| turn(sum.wrapping_add(5 * lane))));
    assert_eq!(
        run(A6xx, &dispatch(64, &code, dwords(1024)), "data")[..64],
        Vec::from_iter(expected)
    );
}

/// The listing of a dispatch, behind its preamble.
fn main_code(job: &Job) -> String {
    let text = listing(job);
    text.rsplit("shpe").next().unwrap().to_owned()
}

/// A dispatch of 64 threads whose buffer starts with these dwords.
fn over(data: &[u32], code: &str) -> Job {
    let mut job = dispatch(64, code, dwords(1024));
    let bytes = Vec::from_iter(data.iter().flat_map(|it| it.to_le_bytes()));
    job.memory.write(DATA, &bytes);
    job
}

#[test]
fn a_load_moves_to_the_preamble_unless_a_store_may_reach_it() {
    let pixel = "v_mov_b32 v3, s4 / buffer_load_dword v3, v3, s[0:3], 0 idxen / s_waitcnt 0 / v_add_f32 v8, v3, v2";
    let user_data = [&dwords(4).0[..], &[1]].concat();
    let job = draw(
        &format!("{} / {pixel}", centre("v2")),
        &user_data,
        &[0, 2f32.to_bits(), 0, 0],
    );
    assert!(listing(&job).contains("ldib") && !main_code(&job).contains("ldib"));
    shows(&job, [2.5, 3.5]);

    let code = "v_mov_b32 v1, 9 / v_mov_b32 v2, 1 / buffer_store_dword v1, v2, s[0:3], 0 idxen / s_waitcnt 0
        v_mov_b32 v2, s4 / v_and_b32 v2, 1, v2 / buffer_load_dword v1, v2, s[0:3], 0 idxen / s_waitcnt 0
        v_add_i32 v1, vcc, v0, v1 / v_add_i32 v2, vcc, 64, v0 / buffer_store_dword v1, v2, s[0:3], 0 idxen";
    let data = run(A6xx, &over(&[0, 5], code), "data");
    assert_eq!(data[64..128], Vec::from_iter(9..73));
}

#[test]
fn a_short_branch_becomes_selects_unless_it_stores() {
    let job = |side: &str| {
        let code = format!(
            "v_mov_b32 v1, v0 / s_cmp_eq_u32 s4, 7 / s_cbranch_scc0 other / v_xor_b32 v1, 5, v0 / {side} / s_branch both
            other: / v_sub_i32 v1, vcc, 3, v0 / both: / buffer_store_dword v1, v0, s[0:3], 0 idxen"
        );
        over(&[], &code)
    };
    let branches = |job: &Job| main_code(job).matches("br ").count();
    let (short, storing) = (
        job("s_nop 0"),
        job("buffer_store_dword v0, v0, s[0:3], 0 idxen offset:256"),
    );
    assert!(!main_code(&short).contains("jump") && branches(&short) < branches(&storing));
    for (job, generation) in [(&short, A6xx), (&short, A4xx), (&storing, A6xx)] {
        let expected = Vec::from_iter((0..64).map(|it| it ^ 5));
        assert_eq!(run(generation, job, "data")[..64], expected);
    }
}

#[test]
fn halves_are_packed_and_unpacked_without_shifts() {
    let code = "buffer_load_dword v1, v0, s[0:3], 0 idxen / s_waitcnt 0 / v_lshrrev_b32 v2, 16, v1
        v_cvt_f32_f16 v1, v1 / v_cvt_f32_f16 v2, v2 / v_add_f32 v1, v1, v2 / v_cvt_pkrtz_f16_f32 v1, v2, v1
        buffer_store_dword v1, v0, s[0:3], 0 idxen";
    // 1 and 2 become 2 and 3. 2048 and 3 become 3 and 2051, which is rounded toward zero.
    let job = over(&[0x4000_3c00, 0x4200_6800], code);
    for generation in [A6xx, A4xx] {
        let data = run(generation, &job, "data");
        assert_eq!(data[..2], [0x4200_4000, 0x6801_4200]);
    }
    assert!(!listing(&job).contains("shlg"), "{}", listing(&job));
}

#[test]
fn a_minimum_and_a_maximum_pass_over_a_nan() {
    let code = "buffer_load_dword v1, v0, s[0:3], 0 idxen / s_waitcnt 0 / v_min_f32 v2, 2.0, v1 / v_max_f32 v3, v1, v2
        v_add_f32 v1, v2, v3 / buffer_store_dword v1, v0, s[0:3], 0 idxen";
    let job = over(&[f32::NAN, 1.0, 5.0].map(f32::to_bits), code);
    for generation in [A6xx, A4xx] {
        let data = run(generation, &job, "data");
        assert_eq!(data[..3], [4f32, 2.0, 7.0].map(f32::to_bits));
    }
}

#[test]
fn what_leaves_two_loops_at_once_takes_no_register_before_them() {
    const STORE: &str = "buffer_store_dword v1, v0, s[0:3], 0 idxen";
    let piece = |it| {
        format!(
            "s_mov_b32 s5, 0 / outer{it}: / {STORE} / inner{it}: / s_add_u32 s5, s5, 1 / v_add_i32 v2, vcc, s5, v1
            s_cmp_eq_u32 s5, s4 / s_cbranch_scc1 early{it} / v_xor_b32 v1, 5, v2 / s_bitcmp1_b32 s5, 0 / s_cbranch_scc1 inner{it}
            {STORE} / s_cmp_lt_u32 s5, {} / s_cbranch_scc1 outer{it} / s_branch both{it}
            early{it}: / v_add_i32 v1, vcc, v0, v2 / {STORE} / both{it}: / ",
            6 + it % 3
        )
    };
    let pieces = String::from_iter((0..60).map(piece));
    let job = over(&[], &format!("v_mov_b32 v1, v0 / {pieces} s_nop 0"));
    let expected = (0..64).map(|lane| {
        (0..60).fold(lane, |first, it| {
            let sum = (1..7).fold(first, |sum, turn| (sum + turn) ^ 5);
            if it % 3 == 0 { sum } else { sum + 7 + lane }
        })
    });
    assert_eq!(run(A6xx, &job, "data")[..64], Vec::from_iter(expected));
    let pipeline = compile(A6xx, &job).unwrap();
    let program = pipeline
        .shaders()
        .last()
        .unwrap()
        .reflection()
        .adreno
        .clone();
    assert!(program.unwrap().full_registers <= 4);
}

#[test]
fn spills_that_follow_one_another_share_their_memory() {
    const LIVE: u32 = 220;
    let spilled = |rounds: usize| {
        // Each value comes from the one before it, and they are used in reverse.
        let made = (2..=LIVE).map(|it| format!("v_mad_u32_u24 v{it}, v{}, 3, v0 / ", it - 1));
        let used = (2..=LIVE)
            .rev()
            .map(|it| format!("v_alignbit_b32 v1, v1, v{it}, 5 / v_xor_b32 v1, v1, v{it} / "));
        let code = format!(
            "v_mov_b32 v1, v0 / {} buffer_store_dword v1, v0, s[0:3], 0 idxen",
            String::from_iter(made.chain(used)).repeat(rounds)
        );
        let mut job = over(&[], &code);
        job.registers.extend([(Stage::Cs.rsrc1().0, 0x2c_01ff)]);
        let round = |first: u32, lane: u32| {
            let next = |it: &u32| Some((it & 0xff_ffff) * 3 + lane);
            let made = Vec::from_iter(std::iter::successors(Some(first), next).take(LIVE as usize));
            let mix = |all: u32, it: &u32| (all << 27 | it >> 5) ^ it;
            made[1..].iter().rev().fold(first, mix)
        };
        let expected = (0..64).map(|lane| (0..rounds).fold(lane, |all, _| round(all, lane)));
        assert_eq!(run(A6xx, &job, "data")[..64], Vec::from_iter(expected));
        let pipeline = compile(A6xx, &job).unwrap();
        let program = &pipeline.shaders().last().unwrap().reflection().adreno;
        program.as_ref().unwrap().private_bytes
    };
    let once = spilled(1);
    assert!(once > 0 && spilled(12) == once);
}
