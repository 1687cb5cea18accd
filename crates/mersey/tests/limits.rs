//! At each limit a compile fits in a small stack, and past it the refusal names it.

use mersey::{
    Cause, Compiler, Error, Form, Host, Input, Options, Overrides, Profile, Shader, Stage,
};

const STORE: &str = "buffer_store_dword v1, v0, s[0:3], 0 idxen\ns_endpgm\n";

/// Compiles on a thread with a stack of 256 KB.
fn compile(host: Host, form: Option<Form>, assembly: &str) -> Result<Vec<Shader>, Error> {
    let bytes = Vec::from_iter(
        mersey_gcn::assemble(assembly)
            .unwrap()
            .into_iter()
            .flat_map(u32::to_le_bytes),
    );
    let (mut overrides, mut options) = (Overrides::default(), Options::default());
    (overrides.stage, overrides.user_sgprs, options.form) = (Some(Stage::Cs), Some(8), form);
    let work = move || {
        Compiler::default().compile_input(
            &Profile::new(host, options),
            &Input::from_shader_file(&bytes, &overrides)?,
        )
    };
    std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(work)
        .unwrap()
        .join()
        .unwrap()
}

fn repeat(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

fn chain(count: usize) -> String {
    repeat(count / 2, |_| {
        "v_xor_b32 v1, v1, v0\nv_add_i32 v1, vcc, v1, v1\n".into()
    }) + STORE
}

/// Uniform `if`s within one another.
fn nest(depth: usize) -> String {
    let open = repeat(depth, |at| {
        format!("s_cmp_gt_u32 s4, {at}\ns_cbranch_scc0 end{at}\nv_xor_b32 v1, {at}, v1\n")
    });
    open + &repeat(depth, |at| {
        format!("end{}: v_add_i32 v1, vcc, v0, v1\n", depth - 1 - at)
    }) + STORE
}

fn loops(depth: usize) -> String {
    let open = repeat(depth, |at| format!("top{at}: v_xor_b32 v1, {at}, v1\n"));
    open + &repeat(depth, |at| {
        format!(
            "s_add_u32 s4, s4, 1\ns_cmp_lt_u32 s4, s5\ns_cbranch_scc1 top{}\n",
            depth - 1 - at
        )
    }) + STORE
}

/// A mask that is narrowed again and again.
fn masks(count: usize) -> String {
    repeat(count, |at| {
        format!(
            "v_cmpx_ne_u32 vcc, {}, v1\nv_add_i32 v1, vcc, v0, v1\n",
            at + 100
        )
    }) + STORE
}

/// A descriptor behind so many tables, with so much arithmetic on its address.
fn tables(depth: usize, sums: usize) -> String {
    let loads = repeat(depth, |_| "s_load_dwordx2 s[4:5], s[4:5], 2\n".into());
    loads
        + &repeat(sums, |_| {
            "s_xor_b32 s4, s4, s6\ns_add_u32 s4, s4, s7\n".into()
        })
        + "s_load_dwordx4 s[0:3], s[4:5], 0\n"
        + STORE
}

/// Loads from images whose T#s come from a lane.
fn look_ups(count: usize) -> String {
    repeat(count, |_| {
        "v_readfirstlane_b32 s8, v1\nimage_load v1, v[0:1], s[8:15] dmask:1 unorm\n".into()
    }) + STORE
}

#[test]
fn large_shaders_fit_in_a_small_stack() {
    for program in [
        chain(20_000),
        nest(1000),
        loops(250),
        masks(2000),
        tables(500, 2000),
        look_ups(32),
    ] {
        for form in [None, Some(Form::Wave)] {
            let mut host = Host::default();
            host.subgroup_size = 64;
            compile(host, form, &program).unwrap();
        }
    }
    #[cfg(feature = "adreno")]
    for program in [chain(20_000), nest(60), masks(2000)] {
        compile(mersey::adreno::Generation::A6xx.into(), None, &program).unwrap();
    }
}

#[test]
fn past_a_limit_the_refusal_names_it() {
    let descriptors = repeat(1100, |at| {
        format!(
            "s_load_dwordx4 s[0:3], s[4:5], {}\nbuffer_store_dword v1, v0, s[0:3], 0 idxen\n",
            4 * at
        )
    }) + STORE;
    for (program, limit) in [
        (chain(270_000), "262144"),
        (nest(1100), "1020"),
        (loops(300), "256"),
        (descriptors, "1024"),
        (look_ups(513), "512"),
    ] {
        let error = compile(Host::default(), None, &program).unwrap_err();
        assert_eq!(error.diagnostics()[0].cause, Cause::Limit, "{error}");
        assert!(
            error.to_string().replace(',', "").contains(limit),
            "{error}"
        );
    }
}

/// The formula of `a0 & b0 | a1 & b1 | ...` doubles with each pair, if all of `a` come first.
#[test]
fn the_length_of_a_shader_buys_its_masks_little_more_work() {
    let reason = |pairs: usize| {
        let mask = |at: usize| format!("s[{}:{}]", 8 + 2 * at, 9 + 2 * at);
        let firsts = repeat(pairs, |at| format!("v_cmp_eq_u32 {}, {at}, v1\n", mask(at)));
        let sum = repeat(pairs, |at| {
            format!(
                "v_cmp_eq_u32 vcc, {at}, v2\ns_and_b64 vcc, vcc, {}\ns_or_b64 s[4:5], s[4:5], vcc\n",
                mask(at)
            )
        });
        let code = format!(
            "buffer_load_dwordx2 v[1:2], v0, s[0:3], 0 idxen\ns_mov_b64 s[4:5], 0\n{firsts}{sum}\
             s_mov_b64 exec, s[4:5]\ns_cbranch_execz end\n{}end: s_endpgm\n",
            chain(20_000)
        );
        let shaders = compile(Host::default(), None, &code).unwrap();
        let reason = shaders[0].reflection().form_reason.clone();
        reason.map(|it| it.message)
    };
    assert_eq!(reason(8), None);
    assert!(reason(21).unwrap().contains("too involved"));
}
