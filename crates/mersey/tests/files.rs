//! Raw code, for which all the state is inferred.

use mersey::{
    Cause, Compiler, Error, HostStage, ImageView, Input, NumberClass, Outcome, Overrides, Profile,
    Reflection, Resource, Shader, Stage,
};

fn bytes(code: &str) -> Vec<u8> {
    let words = mersey_gcn::assemble(&format!("{code} / s_endpgm").replace(" / ", "\n")).unwrap();
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn compile_with(code: &str, change: impl FnOnce(&mut Overrides)) -> Result<Shader, Error> {
    let mut overrides = Overrides::default();
    change(&mut overrides);
    let input = Input::from_shader_file(&bytes(code), &overrides)?;
    let mut shaders = Compiler::default().compile_input(&Profile::default(), &input)?;
    assert_eq!(shaders.len(), 1);
    Ok(shaders.remove(0))
}

fn reflect(code: &str) -> Reflection {
    compile_with(code, |_| {}).unwrap().reflection().clone()
}

#[track_caller]
fn assumes(reflection: &Reflection, words: &str) {
    assert!(
        reflection.assumptions.iter().any(|it| it.contains(words)),
        "{:#?}",
        reflection.assumptions
    );
}

fn locations(varyings: &[mersey::Varying]) -> Vec<(u32, u8)> {
    varyings
        .iter()
        .map(|it| (it.location, it.components))
        .collect()
}

const FETCH: &str = "s_swappc_b64 s[0:1], s[0:1]";

#[test]
fn a_vertex_shader_gets_the_attributes_that_it_reads() {
    let shader = compile_with(
        &format!("{FETCH} / exp pos0 v4, v5, v6, v7 done / exp param3 v8, v9, off, off"),
        |_| {},
    )
    .unwrap();
    assumes(shader.reflection(), "4 at v4, 2 at v8");
    assert_eq!(shader.reflection().vertex_inputs.len(), 2);
    assert_eq!(locations(&shader.reflection().outputs), [(3, 0b11)]);
    let module = rspirv::dr::load_words(shader.spirv()).unwrap();
    let invariant = rspirv::dr::Operand::Decoration(rspirv::spirv::Decoration::Invariant);
    assert!(
        module
            .annotations
            .iter()
            .any(|it| it.operands.contains(&invariant))
    );
}

#[test]
fn an_image_has_the_shape_that_its_coordinates_suggest() {
    let sampled = |coordinates: &str, flags: &str| {
        format!(
            "{coordinates} / image_sample v[0:3], v[4:7], s[0:7], s[8:11] dmask:15 {flags}
             exp mrt0 v0, v1, v2, v3 done vm"
        )
    };
    let view =
        |shader: Result<Shader, Error>| match shader.unwrap().reflection().bindings[0].resource {
            Resource::SampledImage { view, class, .. } => (view, class),
            other => panic!("{other:?}"),
        };
    let flat = "v_mov_b32 v4, 0.5 / v_mov_b32 v5, 0.5";
    for (third, flags, expected) in [
        ("", "", ImageView::D2),
        ("v_mov_b32 v6, 1.0", "", ImageView::D3),
        ("v_mov_b32 v6, 1.0", "da", ImageView::D2Array),
        ("v_cubeid_f32 v6, v4, v5, v5", "", ImageView::CubeArray),
    ] {
        assert_eq!(
            view(compile_with(
                &sampled(&format!("{flat} / {third}"), flags),
                |_| {}
            ))
            .0,
            expected
        );
    }
    let stated = (ImageView::D1, NumberClass::Uint);
    assert_eq!(
        view(compile_with(&sampled(flat, ""), |it| it
            .images
            .push((0, stated.0, stated.1)))),
        stated
    );
}

#[test]
fn a_compute_shader_has_the_axes_that_it_reads() {
    let reflection = reflect(
        "v_add_i32 v0, vcc, v0, v1 / v_add_i32 v0, vcc, s5, v0
         buffer_store_dword v0, v0, s[0:3], 0 idxen",
    );
    assert_eq!(reflection.workgroup.unwrap().size, [8, 8, 1]);
    assumes(&reflection, "4 SGPRs hold user data");
}

#[test]
fn dword_k_of_a_ring_is_component_k_of_the_interface() {
    let export = reflect(&format!(
        "{FETCH} / buffer_store_dword v4, off, s[4:7], s8
         buffer_store_dword v5, off, s[4:7], s8 offset:24"
    ));
    let local = reflect(&format!(
        "{FETCH} / s_mov_b32 m0, -1 / v_lshlrev_b32 v0, 5, v1 / ds_write2_b32 v0, v4, v5 offset1:6"
    ));
    for (reflection, stage) in [(export, "es"), (local, "ls")] {
        assumes(&reflection, &format!("the stage is {stage}"));
        assert_eq!(
            (locations(&reflection.outputs), reflection.outcome),
            (vec![(0, 1), (1, 4)], Outcome::Exact)
        );
    }
}

#[test]
fn a_geometry_shader_is_given_a_copy_shader_or_assumes_one() {
    let code = "s_mov_b32 m0, s9 / v_lshlrev_b32 v1, 2, v1
        buffer_load_dword v2, v1, s[0:3], 0 offen offset:1536
        buffer_store_dword v2, off, s[4:7], s8 / buffer_store_dword v2, off, s[4:7], s8 offset:16
        s_sendmsg 0x22 / s_sendmsg 3";
    let reflection = reflect(code);
    assumes(&reflection, "the topology is Lines");
    assumes(&reflection, "its position and then 1 parameters");
    assert_eq!(
        (reflection.stage, locations(&reflection.inputs)),
        (HostStage::Geometry, vec![(1, 4)])
    );

    let copy = "v_lshlrev_b32 v0, 2, v0 / buffer_load_dword v1, v0, s[0:3], 0 offen
        exp pos0 v1, v1, v1, v1 done / exp param7 v1, off, off, off";
    let given = compile_with(code, |it| it.copy_shader = Some(bytes(copy))).unwrap();
    assert_eq!(locations(&given.reflection().outputs), [(7, 1)]);
}

#[test]
fn a_hull_shader_alone_has_to_guess_its_inputs() {
    let code = "s_mov_b32 m0, -1 / v_bfe_u32 v1, v1, 8, 5 / v_lshlrev_b32 v1, 5, v1
        ds_read_b32 v2, v1 offset:20
        ds_write_b32 v1, v2 offset:1024 / buffer_store_dwordx4 v[2:5], off, s[0:3], s4";
    let shader = compile_with(code, |it| it.stage = Some(Stage::Hs)).unwrap();
    let reflection = shader.reflection();
    assert_eq!(
        (reflection.stage, reflection.outcome),
        (HostStage::TessellationControl, Outcome::Approximate)
    );
    assert_eq!(
        (
            locations(&reflection.inputs),
            locations(&reflection.outputs)
        ),
        (vec![(1, 2)], vec![(0, 1)])
    );
}

#[test]
fn every_instruction_that_is_not_translated_is_named_at_once() {
    let error = compile_with(
        "s_nop 0 / v_interp_p1_f32 v0, v1, attr32.x / v_interp_p1_f32 v0, v1, attr32.y",
        |_| {},
    )
    .unwrap_err();
    let named = Vec::from_iter(
        error
            .diagnostics()
            .iter()
            .map(|it| (it.cause, it.offset, it.instruction.as_deref())),
    );
    let cause = Cause::UnsupportedInstruction;
    assert_eq!(
        named,
        [
            (cause, Some(4), Some("v_interp_p1_f32 v0, v1, attr32.x")),
            (cause, Some(8), Some("v_interp_p1_f32 v0, v1, attr32.y"))
        ]
    );
}

#[test]
fn a_reflection_comes_back_from_its_json() {
    let reflection = reflect(
        "s_mov_b32 m0, s12 / v_interp_mov_f32 v4, p0, attr2.y
         image_sample v0, v[4:5], s[0:7], s[8:11] dmask:1 / exp mrt1 v0, v0, v0, v0 done vm",
    );
    assert_eq!(
        serde_json::from_value::<Reflection>(serde_json::to_value(&reflection).unwrap()).unwrap(),
        reflection
    );
}

/// Any instructions in any stage give a shader or an error. The IR is verified on the way.
#[test]
fn random_code_never_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    let lines = [
        "v_lshlrev_b32 v4, 4, v1",
        "v_add_i32 v4, vcc, v0, v4",
        "v_cvt_u32_f32 v4, v5",
        "v_mul_u32_u24 v4, 36, v4",
        "v_bfe_u32 v4, v1, 8, 5",
        "v_cmpx_lt_u32 vcc, 1, v4",
        "s_mov_b64 exec, s[20:21]",
        "s_mov_b64 exec, -1",
        "s_cbranch_execz end",
        "s_cbranch_vccnz top",
        "s_cbranch_scc1 end",
        "ds_write_b64 v4, v[5:6]",
        "ds_read2_b32 v[5:6], v4 offset1:9",
        "ds_add_u32 v4, v5",
        "s_barrier",
        "s_sendmsg 0x22",
        "s_sendmsg 0x12",
        "buffer_store_dword v5, v4, s[0:3], s4 offen",
        "buffer_load_dwordx2 v[5:6], v4, s[0:3], s4 offen offset:256",
        "buffer_store_dword v4, off, s[0:3], s5",
        "v_readfirstlane_b32 s6, v4",
        "v_readlane_b32 s6, v5, 31",
        "v_mov_b32 v5, s6",
        "ds_swizzle_b32 v6, v5 offset:0x41f",
        "v_min_u32 v5, v5, v6",
        "v_interp_p1_f32 v5, v0, attr0.x",
        "v_interp_p2_f32 v5, v4, attr0.x",
        "v_interp_mov_f32 v6, p20, attr0.x",
        "exp mrt0 v4, v5, v6, v0 vm",
        "exp pos0 v4, v5, v6, v0",
        "exp param1 v4, v5, off, off",
    ];
    let mut compiled = 0;
    for _ in 0..3000 {
        let stage = rng
            .choice([
                Stage::Vs,
                Stage::Ps,
                Stage::Cs,
                Stage::Es,
                Stage::Gs,
                Stage::Ls,
                Stage::Hs,
            ])
            .unwrap();
        let suits = |line: &&str| match line {
            it if it.contains("interp") || it.contains("mrt") => stage == Stage::Ps,
            it if it.starts_with("exp") => stage == Stage::Vs,
            it => !it.contains("sendmsg") || stage == Stage::Gs,
        };
        let body = Vec::from_iter(
            std::iter::repeat_with(|| rng.choice(lines).unwrap())
                .filter(suits)
                .take(10),
        );
        let code = format!(
            "s_mov_b64 s[20:21], exec / s_mov_b32 m0, -1 / top: / {} / end:",
            body.join(" / ")
        );
        let result = std::panic::catch_unwind(|| {
            compile_with(&code, |it| {
                (it.stage, it.user_sgprs) = (Some(stage), Some(4))
            })
        });
        compiled += usize::from(
            result
                .unwrap_or_else(|_| panic!("as {stage}: {code}"))
                .is_ok(),
        );
    }
    assert!(compiled > 1000, "only {compiled} programs compiled");
}

#[test]
fn a_usage_slot_beyond_the_user_data_is_passed_over() {
    let code = bytes("s_swappc_b64 s[0:1], s[0:1] / exp pos0 v4, v5, v6, v7 done");
    // A table of vertex buffers at dword 255, and the trailer of a vertex shader that has one slot.
    let trailer = [
        0x00ff_0017,
        0x5362_724f,
        0x0772_6468,
        (code.len() as u32) << 8 | 1 << 2,
        0x0100,
        0,
        0,
        0,
    ]
    .map(u32::to_le_bytes);
    let input = Input::from_shader_file(
        &[&code, trailer.as_flattened()].concat(),
        &Overrides::default(),
    )
    .unwrap();
    let shaders = Compiler::default()
        .compile_input(&Profile::default(), &input)
        .unwrap();
    assert_eq!(shaders[0].reflection().vertex_inputs.len(), 1);
}

#[test]
fn a_program_of_the_ps5_is_identified_as_its_file_is() {
    let words = mersey_gcn::Generation::Gfx10
        .assemble(include_str!("../../mersey-gcn/tests/ps5_sb.s"))
        .unwrap();
    let file = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let input = Input::from_shader_file(&file, &Overrides::default()).unwrap();
    assert_eq!(input.guest(), mersey::Console::Ps5);

    struct File(Vec<u8>);
    impl mersey::Memory for File {
        fn bytes_at(&self, address: u64) -> &[u8] {
            self.0.get(address as usize..).unwrap_or_default()
        }
    }
    let profile = Profile::default().for_guest(input.guest());
    let found = profile.identify(&File(file.clone()), 0x100).unwrap();
    assert_eq!(
        (found.bytes, Some(found.id())),
        (84, input.program_id(Stage::Gs))
    );
    let bare = profile
        .identify(&File(file[..0x100 + 84].into()), 0x100)
        .unwrap();
    assert_eq!((bare.hash, bare.game_hash), (found.hash, None));
}
