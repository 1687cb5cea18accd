//! What a few guest instructions are raised to.

use mersey::{Compiler, Host, Input, Options, Overrides, Profile, Stage};
use mersey_gcn::Isa;
use mersey_view::{Language, Module, Names};

#[derive(PartialEq)]
enum Floats {
    Exact,
    Relaxed,
}

/// A pixel shader that starts with two varyings in `v[4:11]`, and gives `v[0:3]`.
fn text(code: &str, floats: Floats, language: Language) -> String {
    let read = |at: u8| {
        let (register, attribute) = (
            4 + at,
            format!(
                "attr{}.{}",
                at / 4,
                char::from(b"xyzw"[usize::from(at % 4)])
            ),
        );
        format!(
            "v_interp_p1_f32 v{register}, v0, {attribute}\nv_interp_p2_f32 v{register}, v1, {attribute}\n"
        )
    };
    let clear = String::from_iter((0..4).map(|it| format!("v_mov_b32 v{it}, 0\n")));
    let code = code.replace(" / ", "\n");
    let whole = format!(
        "s_mov_b32 m0, s15\n{}{clear}{code}\nexp mrt0 v0, v1, v2, v3 done vm\ns_endpgm",
        String::from_iter((0..8).map(read))
    );
    let bytes = Vec::from_iter(
        Isa::Base
            .assemble(&whole)
            .unwrap()
            .iter()
            .flat_map(|it| it.to_le_bytes()),
    );
    let (mut options, mut overrides) = (Options::default(), Overrides::default());
    (
        options.debug_names,
        options.describe,
        options.constants_on_gpu,
    ) = (true, true, true);
    (options.relaxed_floats, overrides.stage) = (floats == Floats::Relaxed, Some(Stage::Ps));
    let (profile, input) = (
        Profile::new(Host::default(), options),
        Input::from_shader_file(&bytes, &overrides).unwrap(),
    );
    let shaders = Compiler::default().compile_input(&profile, &input).unwrap();
    Module::new(&shaders[0], &Names::default(), &profile)
        .unwrap()
        .source(language)
        .unwrap()
}

#[track_caller]
fn check(cases: &[(&str, &str)], floats: impl Fn() -> Floats) {
    let failures = Vec::from_iter(cases.iter().filter_map(|(code, wanted)| {
        let text = text(code, floats(), Language::Glsl);
        let flat = Vec::from_iter(text.split_whitespace()).join(" ");
        (!flat.contains(wanted)).then(|| format!("{wanted}\nis not in\n{text}"))
    }));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

const DOT: &str = "v_mul_f32 v0, v6, v10 / v_mac_f32 v0, v4, v8 / v_mac_f32 v0, v9, v5";

#[test]
fn scalars_become_vectors_and_functions() {
    let cases = [
        ("v_mul_f32 v0, v5, v8 / v_mul_f32 v1, v8, v4 / v_mul_f32 v2, v6, v8", "(in0.xyz * in1.x).yxz"),
        (DOT, "dot(in0.xyz, in1.xyz)"),
        ("v_mul_f32 v0, v4, v4 / v_mac_f32 v0, v5, v5 / v_sqrt_f32 v0, v0", "length(in0.xy)"),
        (
            "v_mul_f32 v3, v4, v4 / v_mac_f32 v3, v5, v5 / v_mac_f32 v3, v6, v6 / v_rsq_f32 v12, v3
             v_mul_f32 v0, v4, v12 / v_mul_f32 v1, v5, v12 / v_mul_f32 v2, v6, v12 / v_mov_b32 v3, 1.0",
            "vec4(normalize(in0.xyz), 1.0)",
        ),
        (
            "v_mul_f32 v0, v6, v9 / v_mad_f32 v0, v5, v10, -v0 / v_mul_f32 v1, v4, v10 / v_mad_f32 v1, v6, v8, -v1
             v_mul_f32 v2, v5, v8 / v_mad_f32 v2, v4, v9, -v2",
            "vec4(cross(in0.xyz, in1.xyz), 0.0)",
        ),
        ("v_sub_f32 v0, v8, v4 / v_mad_f32 v0, v0, v7, v4", "mix(in0.x, in1.x, in0.w)"),
        ("v_sub_f32 v0, 1.0, v7 / v_mul_f32 v0, v0, v4 / v_mac_f32 v0, v7, v8", "mix(in0.x, in1.x, in0.w)"),
        ("v_mad_f32 v0, -v4, v7, v4 / v_mac_f32 v0, v7, v8", "mix(in0.x, in1.x, in0.w)"),
        ("v_max_f32 v0, 0.5, v4 / v_min_f32 v0, 2.0, v0", "clamp(in0.x, 0.5, 2.0)"),
        ("v_max_f32 v0, 2.0, v4 / v_min_f32 v0, 0.5, v0", "min(max(in0.x, 2.0), 0.5)"),
        (
            "v_add_f32 v1, -0.5, v4 / v_mul_f32 v1, 4.0, v1 clamp / v_mov_b32 v0, 0x40400000 / v_mac_f32 v0, -2.0, v1
             v_mul_f32 v1, v1, v1 / v_mul_f32 v0, v0, v1 / v_mov_b32 v1, 0",
            "smoothstep(0.5, 0.75, in0.x)",
        ),
        ("v_log_f32 v0, v4 / v_mul_f32 v0, v8, v0 / v_exp_f32 v0, v0", "pow(in0.x, in1.x)"),
        ("v_rcp_f32 v0, v8 / v_mul_f32 v0, v4, v0", "in0.x / in1.x"),
        ("v_mul_f32 v0, 0x3b808081, v4", "in0.x / 255.0"),
        ("v_rcp_f32 v0, v8 / v_mul_f32 v0, v4, v0 / v_floor_f32 v0, v0 / v_mad_f32 v0, -v0, v8, v4", "mod(in0.x, in1.x)"),
        ("v_floor_f32 v0, v4 / v_sub_f32 v0, v0, v4", "-fract(in0.x)"),
        ("v_mul_f32 v0, 0x3e6147ae, v4", "0.22 * in0.x"),
    ];
    check(&cases, || Floats::Relaxed);
}

#[test]
fn constants_stay_in_their_buffer_as_typed_members() {
    let load = "s_buffer_load_dwordx16 s[16:31], s[0:3], 4 / s_waitcnt lgkmcnt(0)\n";
    let product = |element: fn(u32, u32) -> u32| {
        let step = |(row, at)| {
            format!(
                "v_mac_f32 v{row}, s{}, v{}\n",
                16 + element(row, at),
                4 + at
            )
        };
        load.to_owned() + &String::from_iter((0..16).map(|it| step((it / 4, it % 4))))
    };
    let (by_columns, by_rows) = (
        product(|row, at| 4 * at + row),
        product(|row, at| 4 * row + at),
    );
    let scalars =
        format!("{load}v_mul_f32 v0, s18, v4 / v_mul_f32 v1, s19, v5 / v_cvt_f32_i32 v3, s21");
    let cases = [
        (&*by_columns, "{ layout(offset = 16) mat4 cb0_16; };"),
        (&by_columns, "color0 = cb0_16 * in0;"),
        (&by_rows, "color0 = in0 * cb0_16;"),
        (
            &scalars,
            "{ layout(offset = 24) vec2 cb0_24; layout(offset = 36) int cb0_36; };",
        ),
        (
            "s_load_dword s16, s[2:3], 4 / s_waitcnt lgkmcnt(0) / v_mul_f32 v0, s16, v4",
            "float user2_16; // s2 -> +0x10",
        ),
    ];
    check(&cases, || Floats::Relaxed);
}

#[test]
fn integers_get_their_divisions_back_only_where_those_are_exact() {
    let divide = |factor: u32| {
        format!(
            "v_mov_b32 v0, {factor} / v_mul_hi_u32 v0, v0, s0 / v_lshrrev_b32 v0, 3, v0 / v_cvt_f32_u32 v0, v0"
        )
    };
    check(
        &[
            (&divide(0xba2e_8ba3), "user0 / 11u"),
            (&divide(0xba2e_8ba2), "mulHigh("),
        ],
        || Floats::Exact,
    );
}

#[test]
fn loops_are_counted_and_leave_without_flags() {
    let turn = "v_mad_f32 v0, v0, v4, v5 / s_add_i32 s16, s16, 1";
    let rotated =
        format!("s_mov_b32 s16, 0 / top: / {turn} / s_cmp_lt_i32 s16, 9 / s_cbranch_scc1 top");
    let tested = format!(
        "s_mov_b32 s16, 0 / top: / s_cmp_ge_i32 s16, s0 / s_cbranch_scc1 out / {turn} / s_branch top / out:"
    );
    let broken = format!(
        "s_mov_b64 s[20:21], exec / s_mov_b32 s16, 0 / top: / s_cmp_ge_i32 s16, s0 / s_cbranch_scc1 out / {turn}
         v_cmpx_lt_f32 vcc, v0, v6 / s_cbranch_execnz top / out: / s_mov_b64 exec, s[20:21]"
    );
    let cases = [
        (&*rotated, "for (int i = 0; i < 9; i++) {"),
        (&tested, "for (int i = 0; i < user0; i++) {"),
        (&broken, "< in0.z)) break; }"),
    ];
    check(&cases, || Floats::Relaxed);
}

#[test]
fn masks_become_the_two_arms_of_one_if() {
    let sample = |at| {
        format!(
            "image_sample_lz v[0:3], v[{at}:{}], s[0:7], s[8:11] dmask:0xf / s_waitcnt vmcnt(0)",
            at + 1
        )
    };
    let code = format!(
        "v_cmp_lt_f32 vcc, v4, v5 / s_and_saveexec_b64 s[20:21], vcc / s_cbranch_execz else / {} / else:
         s_andn2_b64 exec, s[20:21], exec / s_cbranch_execz end / {} / end: / s_mov_b64 exec, s[20:21]",
        sample(6),
        sample(8)
    );
    let text = text(&code, Floats::Relaxed, Language::Glsl);
    let counts = ["if (in0.x < in0.y) {", "if (", " texel = "].map(|it| text.matches(it).count());
    assert_eq!(counts, [1, 1, 2], "{text}");
}

#[test]
fn exact_floats_keep_every_operation() {
    let text = text(DOT, Floats::Exact, Language::Glsl);
    assert!(
        text.contains("precise ") && !text.contains("dot("),
        "{text}"
    );
}

#[test]
fn hlsl_has_its_own_words() {
    let text = text(
        "v_mul_hi_u32 v0, s0, v4 / v_fract_f32 v1, v5 clamp",
        Floats::Relaxed,
        Language::Hlsl,
    );
    assert!(
        text.contains("uint mulHigh(")
            && text.contains("frac(input.in0.y)")
            && !text.contains("umulExtended"),
        "{text}"
    );
}

#[test]
fn long_chains_and_deep_nests_need_no_large_stack_of_the_caller() {
    let chain = "v_mad_f32 v0, v0, v4, v5 / v_mad_f32 v1, v1, v4, v6\n".repeat(10_000);
    let open =
        |at| format!("s_cmp_lt_u32 s0, {at} / s_cbranch_scc1 end{at} / v_mad_f32 v0, v0, v4, v5\n");
    let close = |at| format!("v_mul_f32 v0, v0, v6 / end{at}:\n");
    let nest = String::from_iter((1..900).map(open).chain((1..900).rev().map(close)));
    for code in [chain, nest] {
        let text = text(&code, Floats::Relaxed, Language::Glsl);
        assert!(text.lines().count() > 800 && text.lines().all(|it| it.len() <= 120));
    }
}
