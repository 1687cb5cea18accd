//! What makes a new variant, and what does not.

use mersey::{Cache, Profile, Resolver, Stage, Work};
use mersey_gcn::{DataFormat, ImageType, NumberFormat, Register};
use mersey_job::register_offset;

use crate::guest::*;
use crate::*;

#[test]
fn a_draw_is_served_just_if_it_would_give_the_same_modules() {
    let (first, mut resolver, mut cache) = (
        example(),
        Resolver::new(&Profile::default()),
        Cache::default(),
    );
    let variant = compile(&resolver.resolve(Work::Draw, &first.registers, &first.memory));
    cache.insert(variant.clone());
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
        let draw = resolver.resolve(Work::Draw, &job.registers, &job.memory);
        let modules = |variant: &Variant| {
            Vec::from_iter(variant.shaders().unwrap().iter().map(Shader::module_id))
        };
        let is_same = modules(&compile(&draw)) == modules(&variant);
        assert_eq!(
            (cache.lookup(&draw).is_ok(), is_same),
            (is_served, is_served),
            "{register} = {value:#x}"
        );
    }
}

/// Every bit of every table, and of every register of the pipeline.
#[test]
fn with_any_bit_changed_the_same_key_means_the_same_module() {
    let (first, profile, mut cache) = (
        Guest::with_eight_resources(),
        Profile::default(),
        Cache::default(),
    );
    cache.insert(with_dispatch(&profile, &first, compile));
    let (mut resolver, mut compiler, mut counts) =
        (Resolver::new(&profile), Compiler::default(), [0; 2]);
    let mut check = |guest: &Guest, what: String| {
        let memory = guest.memory();
        let draw = resolver.resolve(Work::Dispatch, &*guest.registers, &memory);
        let Ok(served) = cache.lookup(&draw) else {
            return counts[0] += 1;
        };
        let shader = &served.shaders().unwrap()[0];
        let is_null = |binding| {
            draw.descriptors(shader, binding)
                .any(|words| words.iter().all(|&word| word == 0))
        };
        if !shader.reflection().bindings.iter().any(is_null) {
            assert_eq!(
                compiler.compile(&draw.snapshot()).shaders().unwrap()[0],
                *shader,
                "{what}"
            );
            counts[1] += 1;
        }
    };
    let mut guest = first.clone();
    for address in [ROOT..ROOT + 16, IMAGES..IMAGES + 128, BUFFERS..BUFFERS + 48]
        .into_iter()
        .flat_map(|it| it.step_by(4))
    {
        let word = u32::from_le_bytes(
            *mersey::Memory::bytes_at(&first.memory(), address)
                .first_chunk()
                .unwrap(),
        );
        for bit in 0..32 {
            guest.write(address, &[word ^ 1 << bit]);
            check(&guest, format!("bit {bit} at {address:#x}"));
        }
        guest.write(address, &[word]);
    }
    for (register, name) in Register::named().filter(|it| it.1.starts_with("COMPUTE")) {
        for bit in 0..32 {
            guest.registers[usize::from(register.0)] ^= 1 << bit;
            check(&guest, format!("bit {bit} of {name}"));
            guest.registers[usize::from(register.0)] ^= 1 << bit;
        }
    }
    assert!(
        counts[0] > 100 && counts[1] > 2000,
        "{counts:?} missed and served"
    );
}

#[test]
fn addresses_sizes_strides_filters_and_unused_state_make_no_variant() {
    let (first, random) = (
        Guest::with_eight_resources(),
        &mut fastrand::Rng::with_seed(1),
    );
    for _ in 0..50 {
        let mut guest = first.clone();
        for number in 0..3 {
            let data = [DataFormat::F8, DataFormat::F16_16, DataFormat::Bc1][random.usize(..3)];
            let image = image(ImageType::D2, NumberFormat::Unorm)
                .with_data_format(data)
                .with_base(number << 36 | random.u64(..1 << 32) & !0xff)
                .with_width(random.u32(1..=4096))
                .with_pitch(random.u32(1..=4096))
                .with_tiling_index(random.u32(..32))
                .with_last_level(random.u32(..12));
            guest.write(IMAGES + 32 * number, &image.0);
            let buffer = records(DataFormat::F32_32_32_32, NumberFormat::Float)
                .with_base((4 + number) << 36 | random.u64(..1 << 32))
                .with_stride(random.u32(..4) * random.u32(..4096))
                .with_records(random.u32(..) >> random.u32(12..32));
            guest.write(BUFFERS + 16 * number, &buffer.0);
        }
        // All but the bits for unnormalised coordinates, for degamma, and for a border.
        guest.write(
            IMAGES + 96,
            &[
                random.u32(..) & !(1 << 15 | 1 << 20 | 0o444),
                random.u32(..),
                random.u32(..),
                random.u32(..),
            ],
        );
        guest.set(Register::CB_COLOR0_INFO, &[random.u32(..)]);
        guest.set(mersey_gcn::Stage::Cs.user_data(2), &[random.u32(..); 14]);
        assert_eq!(miss(&first, &guest), None);
    }
}

#[test]
fn a_miss_names_the_answer_that_differs() {
    let first = Guest::with_eight_resources();
    let cube = changed(&first, |it| {
        it.write(IMAGES + 32, &image(ImageType::Cube, NumberFormat::Unorm).0)
    });
    let found = miss(&first, &cube).unwrap();
    assert_eq!(found.stage(), Some(Stage::Cs));
    let text = found.to_string();
    assert!(
        text.starts_with("cs: the type of the T# at slot ") && text.ends_with(": now 0xb, not 0x9"),
        "{text}"
    );
    let wider = changed(&first, |it| it.set(Register::COMPUTE_NUM_THREAD_X, &[128]));
    assert_eq!(
        miss(&first, &wider).unwrap().to_string(),
        "cs: the bits 0xffff of COMPUTE_NUM_THREAD_X: now 0x80, not 0x40"
    );
    assert_eq!(
        miss(&first, &Guest::dispatching("s_endpgm"))
            .unwrap()
            .to_string(),
        "the programs are new"
    );
}

#[test]
fn dangling_pointers_and_invalid_descriptors_make_no_variant_and_no_error() {
    let unusual = changed(&Guest::with_eight_resources(), |it| {
        it.write(IMAGES, &image(ImageType::D3, NumberFormat::Uint).0);
        it.write(IMAGES + 96, &[1 << 15]);
        it.write(
            BUFFERS + 16,
            &records(DataFormat::F8_8, NumberFormat::Snorm).0,
        );
    });
    for (address, words) in [
        (ROOT, &[0xdead_0000_u32][..]),
        (ROOT + 8, &[0xdead_0000]),
        (IMAGES + 12, &[0x1234]),
        (BUFFERS + 16, &[u32::MAX; 4]),
        (IMAGES, &[0; 24]),
    ] {
        let broken = changed(&unusual, |it| it.write(address, words));
        assert_eq!(miss(&unusual, &broken), None, "{address:#x}");
        assert!(
            with_dispatch(&Profile::default(), &broken, compile)
                .shaders()
                .is_ok()
        );
    }
}

#[test]
fn every_variant_is_found_whatever_the_order_and_with_a_null_at_the_fork() {
    let shapes = [ImageType::D2, ImageType::D3, ImageType::D1];
    let guests = Vec::from_iter((0..27).map(|number| {
        changed(&Guest::with_eight_resources(), |it| {
            for (at, shape) in [number % 3, number / 3 % 3, number / 9]
                .into_iter()
                .enumerate()
            {
                it.write(
                    IMAGES + 32 * at as u64,
                    &image(shapes[shape], NumberFormat::Unorm).0,
                );
            }
        })
    }));
    let (profile, mut order) = (Profile::default(), Vec::from_iter(0..27));
    let variants = Vec::from_iter(
        guests
            .iter()
            .map(|guest| with_dispatch(&profile, guest, compile)),
    );
    fastrand::Rng::with_seed(2).shuffle(&mut order);
    let mut cache = Cache::default();
    for (count, &new) in order.iter().enumerate() {
        assert!(cache.insert(variants[new].clone()) && !cache.insert(variants[new].clone()));
        for (at, &number) in order.iter().enumerate() {
            let found = with_dispatch(&profile, &guests[number], |draw| {
                cache.lookup(draw).ok().map(Variant::id)
            });
            assert_eq!(found, (at <= count).then(|| variants[number].id()));
        }
        let nulled = changed(&guests[new], |it| it.write(IMAGES, &[0; 8]));
        assert!(with_dispatch(&profile, &nulled, |draw| cache
            .lookup(draw)
            .is_ok()));
    }
    assert_eq!(cache.len(), 27);
}

#[test]
fn a_failure_is_cached_but_does_not_serve_a_null_descriptor() {
    let (mut options, mut cache) = (mersey::Options::default(), mersey::Cache::default());
    options.layout[mersey::HostStage::Compute].max_bindings = 7;
    let (profile, failing) = (
        Profile::new(Default::default(), options),
        Guest::with_eight_resources(),
    );
    let variant = with_dispatch(&profile, &failing, compile);
    assert!(variant.shaders().is_err());
    cache.insert(variant);
    let hits = |guest| with_dispatch(&profile, guest, |draw| cache.lookup(draw).is_ok());
    assert!(hits(&failing));
    assert!(!hits(&changed(&failing, |it| it.write(IMAGES, &[0; 8]))));
}

/// Each opens a region that runs only if the first constant is not 0. The constant is in `s20`.
const REGIONS: [&str; 7] = [
    "s_cmp_eq_u32 s20, 0\n s_cbranch_scc1 end",
    "s_cmp_lg_u32 s20, 0\n s_cselect_b64 s[30:31], -1, 0\n s_and_b64 vcc, exec, s[30:31]\n \
     s_cbranch_vccz end",
    "v_cmp_neq_f32 vcc, s20, 0\n s_cbranch_vccz end",
    "v_mov_b32 v1, s20\n v_cmp_eq_f32 vcc, 0, v1\n s_cbranch_vccnz end",
    "v_cmp_lt_f32 vcc, 0, s20\n s_and_saveexec_b64 s[30:31], vcc\n s_cbranch_execz end",
    "v_cmp_eq_u32 vcc, s20, 0\n s_and_saveexec_b64 s[30:31], vcc\n s_cbranch_execz else\n \
     v_mov_b32 v4, 1.0
     else:\n s_andn2_b64 exec, s[30:31], exec\n s_cbranch_execz end",
    "v_cmpx_gt_u32 vcc, 7, v0\n s_cbranch_execz end\n v_cmpx_ne_u32 vcc, s20, 0\n \
     s_cbranch_execz end",
];

#[test]
fn a_descriptor_on_a_path_that_constants_rule_out_is_null_and_is_not_read() {
    for region in REGIONS {
        let code = format!(
            "s_load_dwordx4 s[4:7], s[0:1], 0\n s_load_dwordx4 s[40:43], s[6:7], 0\n \
             s_buffer_load_dword s20, s[40:43], 0
             {region}\n s_load_dwordx8 s[8:15], s[4:5], 0\n image_load v4, v[0:3], s[8:15] dmask:1
             end:\n s_mov_b64 exec, -1\n buffer_store_dword v4, v0, s[40:43], 0 idxen\n s_endpgm"
        );
        let taken = changed(&Guest::dispatching(&code), |it| {
            it.write(CONSTANTS, &[1f32.to_bits()])
        });
        let other = changed(&taken, |it| {
            it.write(IMAGES, &image(ImageType::D3, NumberFormat::Sint).0)
        });
        let skipped = changed(&other, |it| it.write(CONSTANTS, &[0]));
        assert!(
            miss(&taken, &other).is_some() && miss(&taken, &skipped).is_none(),
            "{region}"
        );

        let reads = |profile: &Profile, address| {
            with_dispatch(profile, &skipped, |draw| {
                draw.ranges_read()
                    .iter()
                    .any(|range| range.contains(&address))
            })
        };
        assert!(
            reads(&Profile::default(), CONSTANTS) && !reads(&Profile::default(), IMAGES),
            "{region}"
        );
        let cautious = profile(|it| it.constants_on_gpu = true);
        assert!(
            !reads(&cautious, CONSTANTS) && reads(&cautious, IMAGES),
            "{region}"
        );
    }
}

#[test]
fn a_buffer_that_comes_to_overlap_one_that_is_written_makes_a_variant() {
    let first = Guest::with_eight_resources();
    let written = records(DataFormat::F32_32_32_32, NumberFormat::Float).with_base(CONSTANTS + 192);
    let text = miss(
        &first,
        &changed(&first, |it| it.write(BUFFERS + 32, &written.0)),
    )
    .unwrap()
    .to_string();
    assert!(
        text.starts_with("cs: the overlap of the descriptors at slots "),
        "{text}"
    );
}
