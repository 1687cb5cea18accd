//! What the caller chooses, and what the reflection tells.

use mersey::{
    Cause, ConstantPlace, DescriptorType, Form, HostStage, Layout, Outcome, Pattern, SpirvVersion,
    Tweak, identify, reflect,
};
use mersey_gcn::{DataFormat, NumberFormat};
use rspirv::dr::Operand;
use rspirv::spirv::Decoration;

use crate::guest::*;
use crate::*;

/// The values of a decoration in a module, sorted.
fn decorated(shader: &Shader, decoration: Decoration) -> Vec<u32> {
    let module = rspirv::dr::load_words(shader.spirv()).unwrap();
    let value = |operands: &[Operand]| match *operands {
        [.., Operand::Decoration(found), Operand::LiteralBit32(value)] if found == decoration => {
            Some(value)
        }
        _ => None,
    };
    let mut values = Vec::from_iter(
        module
            .annotations
            .iter()
            .filter_map(|it| value(&it.operands)),
    );
    values.sort_unstable();
    values.dedup();
    values
}

#[test]
fn bindings_and_constants_go_where_the_layout_says() {
    let guest = Guest::with_eight_resources();
    let with = |change: fn(&mut mersey::StageLayout)| {
        profile(|it| change(&mut it.layout[HostStage::Compute]))
    };
    let moved = shader(
        &with(|it| (it.set, it.first_binding, it.binding_step, it.push_offset) = (3, 10, 2, 16)),
        &guest,
    );
    let numbers = Vec::from_iter(moved.reflection().bindings.iter().map(|it| it.binding));
    assert_eq!(numbers, [10, 12, 14, 16, 18, 20, 22, 24]);
    assert_eq!(
        (
            decorated(&moved, Decoration::Binding),
            decorated(&moved, Decoration::DescriptorSet)
        ),
        (numbers, vec![3])
    );
    assert_eq!(moved.reflection().constants.place, ConstantPlace::Push(16));
    assert_eq!(decorated(&moved, Decoration::Offset)[..3], [0, 16, 20]);

    let uniform_buffers = |profile: &Profile| {
        let bindings = shader(profile, &guest).reflection().bindings.clone();
        bindings
            .iter()
            .filter(|it| it.resource.descriptor_type() == DescriptorType::UniformBuffer)
            .count()
    };
    assert_eq!(uniform_buffers(&with(|it| it.push_bytes = 0)), 2);
    assert_eq!(
        uniform_buffers(&with(|it| (it.push_bytes, it.uniform_buffers) = (0, 0))),
        0
    );
    let cause = |profile: &Profile| {
        with_dispatch(profile, &guest, compile)
            .shaders()
            .unwrap_err()
            .diagnostics()[0]
            .cause
    };
    assert_eq!(cause(&with(|it| it.max_bindings = 7)), Cause::Limit);
    assert_eq!(cause(&with(|it| it.first_binding = u32::MAX)), Cause::Limit);
    assert_eq!(cause(&with(|it| it.push_offset = 2)), Cause::BadState);
}

#[test]
fn a_shader_that_stores_reads_a_uniform_buffer_only_if_its_stores_lie_apart() {
    let mut guest = Guest::with_eight_resources();
    let has_uniforms = |guest: &Guest| {
        let bindings = shader(&Profile::default(), guest)
            .reflection()
            .bindings
            .clone();
        bindings
            .iter()
            .any(|it| matches!(it.resource, mersey::Resource::UniformBuffer { .. }))
    };
    assert!(has_uniforms(&guest));
    let both = mersey_gcn::BufferDescriptor::raw(CONSTANTS, 64).0;
    [0, 32]
        .into_iter()
        .for_each(|at| guest.write(BUFFERS + at, &both));
    assert!(!has_uniforms(&guest));
}

#[test]
fn stages_in_one_set_do_not_meet() {
    let (job, mut resolver) = (
        example(),
        Resolver::new(&profile(|it| {
            (it.layout, it.fetch_in_shader) = (Layout::in_one_set(1, 100), true)
        })),
    );
    let variant = compile(&resolver.resolve(Work::Draw, &job.registers, &job.memory));
    for (shader, turn) in variant.shaders().unwrap().iter().zip([0, 4]) {
        let bindings = &shader.reflection().bindings;
        assert!(
            !bindings.is_empty()
                && bindings
                    .iter()
                    .all(|it| it.set == 1 && (it.binding - 100) % 5 == turn)
        );
    }
}

#[test]
fn the_header_has_the_chosen_version() {
    let module = shader(
        &profile(|it| it.spirv_version = SpirvVersion::V1_5),
        &Guest::with_eight_resources(),
    );
    assert_eq!(module.spirv()[1], 0x1_0500);
}

#[test]
fn names_come_only_on_request() {
    let names = |debug_names| {
        let shader = shader(
            &profile(|it| it.debug_names = debug_names),
            &Guest::with_eight_resources(),
        );
        format!(
            "{:?}",
            rspirv::dr::load_words(shader.spirv()).unwrap().debug_names
        )
    };
    assert_eq!(names(false), "[]");
    assert!(
        ["main", "texture", "buffer", "image_sample_lz_"]
            .iter()
            .all(|name| names(true).contains(name))
    );
}

#[test]
fn a_module_describes_itself_on_request() {
    let (guest, described) = (
        Guest::with_eight_resources(),
        profile(|it| it.describe = true),
    );
    assert!(reflect(shader(&Profile::default(), &guest).spirv()).is_err());
    let compute = shader(&described, &guest);
    let reflection = reflect(compute.spirv()).unwrap();
    assert_eq!(reflection, *compute.reflection());
    let state = reflection.state.unwrap();
    assert_eq!(state.registers["COMPUTE_NUM_THREAD_X"], 64);
    let last = reflection.bindings.last().unwrap().resource.descriptor();
    let chain = state
        .chains
        .iter()
        .find(|it| Some(it.descriptor) == last)
        .unwrap();
    assert_eq!(
        (chain.user_data, &chain.offsets[..], chain.is_computed),
        (Some(0), &[8, 32][..], false)
    );
    for length in 0..compute.spirv().len() {
        assert!(
            reflect(&compute.spirv()[..length])
                .ok()
                .is_none_or(|it| it == *compute.reflection())
        );
    }

    let (mut job, mut resolver, mut cache) =
        (example(), Resolver::new(&described), Cache::default());
    let variant = compile(&resolver.resolve(Work::Draw, &job.registers, &job.memory));
    let [vertex, pixel] = [0, 1].map(|at| reflect(variant.shaders().unwrap()[at].spirv()).unwrap());
    assert!(
        !vertex.vertex_inputs.is_empty()
            && vertex
                .state
                .unwrap()
                .registers
                .contains_key("SPI_SHADER_PGM_RSRC1_VS")
    );
    let registers = pixel.state.unwrap().registers;
    assert!(
        [
            "DB_SHADER_CONTROL",
            "SPI_PS_INPUT_CNTL_0",
            "SPI_SHADER_COL_FORMAT"
        ]
        .iter()
        .all(|it| registers.contains_key(*it))
    );
    // What a module says must be true of every draw that it serves.
    cache.insert(variant);
    job.registers
        .set(mersey_gcn::Register::VGT_INSTANCE_STEP_RATE_0.0, 3);
    assert!(
        cache
            .lookup(&resolver.resolve(Work::Draw, &job.registers, &job.memory))
            .is_err()
    );
}

#[test]
fn a_tweak_reaches_only_its_own_shader() {
    let looping = Guest::dispatching(
        "again:\n buffer_atomic_add v0, off, s[0:3], 0\n s_cmp_eq_u32 s0, 7\n s_cbranch_scc0 \
         again\n s_endpgm",
    );
    let id = identify(&looping.memory(), CODE).unwrap().id();
    let with = |change: fn(&mut Tweak)| profile(|it| change(it.tweaks.entry(id).or_default()));
    let capped = with(|it| (it.form, it.loop_turns) = (Some(Form::Wave), Some(100)));
    let reflection = shader(&capped, &looping).reflection().clone();
    assert_eq!(
        (reflection.form, reflection.outcome),
        (Form::Wave, Outcome::Approximate)
    );
    assert_eq!(
        shader(&capped, &Guest::with_eight_resources())
            .reflection()
            .form,
        Form::Lane
    );
    assert_eq!(
        shader(&with(|it| it.spirv = Some(vec![1, 2, 3])), &looping).spirv(),
        [1, 2, 3]
    );
}

#[test]
fn one_variant_can_serve_every_format() {
    let (first, generic, mut cache) = (
        Guest::with_eight_resources(),
        profile(|it| it.formats_at_run_time = true),
        Cache::default(),
    );
    let second = changed(&first, |it| {
        it.write(
            BUFFERS + 16,
            &records(DataFormat::F8_8, NumberFormat::Snorm).0,
        )
    });
    assert!(miss(&first, &second).is_some());
    cache.insert(with_dispatch(&generic, &first, compile));
    assert!(with_dispatch(&generic, &second, |draw| cache
        .lookup(draw)
        .is_ok()));
}

#[test]
fn the_reflection_tells_pairs_formats_fills_and_copies() {
    let reflection = shader(&Profile::default(), &Guest::with_eight_resources())
        .reflection()
        .clone();
    assert_eq!(reflection.sampled_pairs, [(2, 3), (4, 3), (5, 6)]);
    let formatted = Vec::from_iter(
        reflection
            .bindings
            .iter()
            .filter(|it| it.formatted)
            .map(|it| it.binding),
    );
    assert_eq!(formatted, [1]);
    for (body, pattern) in [
        ("v_mov_b32 v4, s2\n v_mov_b32 v5, 0", Some(Pattern::Fill)),
        (
            "buffer_load_format_xy v[4:5], v0, s[8:11], 0 idxen",
            Some(Pattern::Copy),
        ),
        (
            "buffer_load_format_xy v[4:5], v0, s[8:11], 0 idxen\n v_add_f32 v5, 1.0, v5",
            None,
        ),
        ("v_mov_b32 v4, v0\n v_mov_b32 v5, v0", None),
        (
            "s_buffer_load_dword s20, s[8:11], 0\n v_mov_b32 v4, s20\n v_mov_b32 v5, 0",
            Some(Pattern::Fill),
        ),
        (
            "s_buffer_load_dword s20, s[8:11], s6\n v_mov_b32 v4, s20\n v_mov_b32 v5, 0",
            None,
        ),
        (
            "s_mov_b32 s20, s6\n v_mov_b32 v4, s20\n v_mov_b32 v5, 0",
            None,
        ),
        (
            "v_mad_u32_u24 v0, s2, 64, v0\n v_mov_b32 v4, s2\n v_mov_b32 v5, 0",
            Some(Pattern::Fill),
        ),
        (
            "v_xor_b32 v0, s2, v0\n v_add_i32 v0, vcc, 1, v0\n v_mov_b32 v4, s2\n v_mov_b32 v5, 0",
            None,
        ),
    ] {
        let code = format!(
            "s_load_dwordx2 s[4:5], s[0:1], 2\n s_load_dwordx8 s[8:15], s[4:5], 0\n {body}
             buffer_store_format_xy v[4:5], v0, s[12:15], 0 idxen\n s_endpgm"
        );
        assert_eq!(
            shader(&Profile::default(), &Guest::dispatching(&code))
                .reflection()
                .workgroup
                .unwrap()
                .pattern,
            pattern,
            "{body}"
        );
    }
}

#[test]
fn a_store_to_an_image_is_a_fill_only_if_every_coordinate_is_in_order() {
    for (shuffled, pattern) in [(0, None), (1, None), (2, Some(Pattern::Fill))] {
        let code = format!(
            "s_load_dwordx2 s[4:5], s[0:1], 0\n s_load_dwordx8 s[8:15], s[4:5], 0
             v_mov_b32 v1, s3\n v_xor_b32 v{shuffled}, s2, v0\n v_mov_b32 v4, s2
             image_store v4, v[0:3], s[8:15] dmask:1\n s_endpgm"
        );
        let shader = shader(&Profile::default(), &Guest::dispatching(&code));
        assert_eq!(
            shader.reflection().workgroup.unwrap().pattern,
            pattern,
            "v{shuffled}"
        );
    }
}
