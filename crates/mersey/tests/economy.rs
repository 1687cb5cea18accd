//! What a compile leaves out, each beside a case that needs it.

use mersey::{Compiler, Host, Input, Overrides, Preset, Profile, Stage};

const STORE: &str = "buffer_store_dword v1, v0, s[0:3], 0 idxen\ns_endpgm";

fn module(compiler: &mut Compiler, threads: u32, assembly: &str) -> Vec<u32> {
    let words = mersey_gcn::assemble(assembly).unwrap();
    let bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
    let mut overrides = Overrides::default();
    (overrides.stage, overrides.user_sgprs) = (Some(Stage::Cs), Some(8));
    overrides.group_size = Some([threads, 1, 1]);
    let input = Input::from_shader_file(&bytes, &overrides).unwrap();
    let mut host = Host::from(Preset::Amd);
    host.subgroup_size = 64;
    let profile = Profile::new(host, Default::default());
    compiler.compile_input(&profile, &input).unwrap()[0]
        .spirv()
        .to_vec()
}

#[test]
fn a_value_that_every_lane_overwrites_is_not_made() {
    const OLD: u32 = 0x1234_5678;
    let has_old = |other: &str| {
        let code = format!(
            "v_xor_b32 v1, {OLD}, v0
            v_cmp_gt_u32 vcc, 8, v0
            s_and_saveexec_b64 s[8:9], vcc
            s_cbranch_execz other
            v_mul_u32_u24 v1, 3, v0
            other: s_andn2_b64 exec, s[8:9], exec
            s_cbranch_execz done
            {other}
            done: s_mov_b64 exec, s[8:9]
            {STORE}"
        );
        module(&mut Compiler::default(), 64, &code).contains(&OLD)
    };
    assert!(!has_old("v_mul_u32_u24 v1, 5, v0"));
    assert!(has_old("v_mul_u32_u24 v2, 5, v0"));
    assert!(has_old(
        "v_cmpx_gt_u32 vcc, 20, v0\nv_mul_u32_u24 v1, 5, v0"
    ));
}

#[test]
fn the_only_subgroup_of_a_workgroup_is_not_asked_its_number() {
    let reads_number = |threads| {
        let code =
            format!("v_mul_lo_u32 v1, v0, v0\nv_readlane_b32 s4, v1, 5\nv_mov_b32 v1, s4\n{STORE}");
        // `OpDecorate`, a variable, `BuiltIn`, `SubgroupId`.
        let is_decoration = |it: &[u32]| matches!(it, [0x4_0047, _, 11, 40]);
        module(&mut Compiler::default(), threads, &code)
            .windows(4)
            .any(is_decoration)
    };
    assert_eq!([64, 65, 128].map(reads_number), [false, true, true]);
}

#[test]
fn a_compiler_that_has_given_its_memory_back_compiles_as_before() {
    let code = |count| {
        let step = "v_xor_b32 v1, v1, v0\nv_add_i32 v1, vcc, v1, v1\n";
        format!(
            "v_cmpx_gt_u32 vcc, 8, v0\ns_cbranch_execz done\n{}done: {STORE}",
            step.repeat(count)
        )
    };
    let compiler = &mut Compiler::default();
    let [first, second] = [(); 2].map(|()| [10, 9000].map(|it| module(compiler, 64, &code(it))));
    assert!(first == second);
}
