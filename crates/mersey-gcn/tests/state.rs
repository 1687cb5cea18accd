//! Descriptors and registers, against values whose meaning is known.

use mersey_gcn::*;

#[test]
fn buffer_descriptor() {
    let (data, number) = (DataFormat::F32_32_32_32, NumberFormat::Float);
    let buffer = BufferDescriptor::typed(0x2_1000_0000, 20, 54, data, number);
    assert_eq!(buffer.0, [0x1000_0000, 0x0014_0002, 54, 0x0007_7fac]);
    assert_eq!((buffer.base(), buffer.bytes()), (0x2_1000_0000, 1080));
    assert_eq!(buffer.dst_sel(), Select::IDENTITY);

    let scratch = Guest::PS4.buffer([0, 1 << 31, 9, 0x00e8_0000]);
    assert!(scratch.swizzled() && scratch.add_tid());
    assert_eq!(
        (
            scratch.element_size(),
            scratch.index_stride(),
            scratch.bytes()
        ),
        (4, 64, 9)
    );
}

#[test]
fn image_descriptor() {
    let image = ImageDescriptor::new(ImageType::D2Array, DataFormat::F8_8, NumberFormat::Srgb)
        .with_base(0x123_4567_8900)
        .with_width(640)
        .with_height(480)
        .with_last_level(3)
        .with_last_layer(5);
    assert_eq!(
        image.0,
        [
            0x2345_6789,
            0x2430_0001,
            0x0077_c27f,
            0xd003_022c,
            0,
            0xa000,
            0,
            0
        ]
    );
    assert_eq!(
        (image.base(), image.width(), image.height()),
        (0x123_4567_8900, 640, 480)
    );
    assert_eq!((image.levels(), image.layers(), image.samples()), (4, 6, 1));
    assert_eq!(image.image_type().coordinates(), 3);
}

#[test]
fn sampler_descriptor() {
    let sampler = SamplerDescriptor([0x0000_3432, 0x00f0_0080, 0x085f_ff00, 0x8000_0000]);
    assert_eq!(sampler.address_x(), AddressMode::ClampToEdge);
    assert_eq!(sampler.address_y(), AddressMode::ClampToBorder);
    assert_eq!(
        (sampler.max_anisotropy(), sampler.depth_compare()),
        (4, DepthCompare::LessEqual)
    );
    assert_eq!((sampler.min_lod(), sampler.max_lod()), (0.5, 15.0));
    assert_eq!(sampler.lod_bias(), -1.0);
    assert_eq!(
        (sampler.min_filter(), sampler.mip_filter()),
        (Filter::Linear, MipFilter::Linear)
    );
    assert_eq!(sampler.border_color(), BorderColor::White);
}

#[test]
fn a_format_name_lists_its_fields_from_the_top() {
    for format in (1..=21)
        .filter(|&code| code != 15)
        .map(DataFormat::from_bits)
    {
        let widths = format.component_bits().iter().rev().map(u8::to_string);
        assert_eq!(
            format!("F{}", Vec::from_iter(widths).join("_")),
            format!("{format:?}")
        );
    }
    assert_eq!(
        (DataFormat::F10_11_11.bytes(), DataFormat::Bc1.bytes()),
        (4, 8)
    );
}

#[test]
fn register_names() {
    for (name, address) in [
        ("spi_shader_user_data_ps_15", 0x2c1b),
        ("COMPUTE_USER_DATA_10", 0x2e4a),
        ("Spi_Ps_Input_Cntl_31", 0xa1b0),
        ("CB_COLOR7_INFO", 0xa385),
        ("VGT_PRIMITIVE_TYPE", 0xc242),
    ] {
        assert_eq!(Register::from_name(name), Some(Register(address)), "{name}");
    }
    assert_eq!(Register::from_name("CB_COLOR8_INFO"), None);
    assert_eq!(Register(1).to_string(), "0x0001");
    for (register, name) in Register::named() {
        assert_eq!(
            (register.name(), Register::from_name(name)),
            (Some(name), Some(register))
        );
    }
}

#[test]
fn each_stage_has_its_own_registers() {
    for stage in Stage::ALL {
        let registers = [stage.pgm_lo(), stage.pgm_hi(), stage.rsrc1(), stage.rsrc2()];
        let upper = stage.name().to_uppercase();
        for (register, part) in registers.into_iter().zip(["LO", "HI", "RSRC1", "RSRC2"]) {
            let name = match stage {
                Stage::Cs => format!("COMPUTE_PGM_{part}"),
                _ => format!("SPI_SHADER_PGM_{part}_{upper}"),
            };
            assert_eq!(register.to_string(), name);
        }
        assert!(stage.user_data(15).to_string().ends_with("_15"));
        assert_eq!(Stage::from_name(&upper), Some(stage));
    }
}

#[test]
fn register_views() {
    let rsrc1 = Rsrc1(0x002c_0041);
    assert_eq!(
        (rsrc1.vgprs(), rsrc1.sgprs(), rsrc1.dx10_clamp()),
        (8, 16, true)
    );
    assert_eq!(
        (rsrc1.denormals_f32(), rsrc1.denormals_f64()),
        (Denormals::Flushed, Denormals::Kept)
    );
    let rsrc2 = Rsrc2(0x0001_0884);
    assert_eq!(
        (rsrc2.user_sgprs(), rsrc2.tgid_en(), rsrc2.tidig_comp_cnt()),
        (2, 1, 1)
    );
    assert_eq!(rsrc2.lds_bytes(Stage::Cs), 1024);

    let inputs = Vec::from_iter(
        PsInputs(0x110a)
            .layout()
            .map(|(input, vgpr)| (input, vgpr.0)),
    );
    use PsInput::*;
    assert_eq!(
        inputs,
        [
            (PerspCenter, 0),
            (PerspPullModel, 2),
            (PosX, 5),
            (FrontFace, 6)
        ]
    );

    let info = ColorInfo(0x8628);
    assert_eq!(
        (info.data_format(), info.number_format()),
        (DataFormat::F8_8_8_8, NumberFormat::Srgb)
    );
    assert_eq!(ColFormat(0x44).with_target(1, ExportFormat::Abgr32).0, 0x94);
    assert_eq!(
        VsOutCntl(1 << 23).position_vector(1),
        Some(PositionVector::Distances1)
    );

    let both = StagesEn(0xad);
    assert!(both.ls() && both.hs() && both.gs());
    assert_eq!((both.es(), both.vs()), (EsRole::Domain, VsRole::Copy));
}

#[test]
fn a_buffer_of_gfx10() {
    // 16_16 floats in records of 12 bytes, checked by index, at an address of 48 bits.
    let words = [0x89ab_cdef, 0x000c_f123, 7, 0x1101_dfac];
    let buffer = Guest::PS5.buffer(words);
    assert_eq!(
        (buffer.base(), buffer.stride(), buffer.bytes()),
        (0xf123_89ab_cdef, 12, 84)
    );
    assert_eq!(buffer.format(), (DataFormat::F16_16, NumberFormat::Float));
    assert_eq!(
        (buffer.range_check(), buffer.element_size()),
        (Some(RangeCheck::Index), 4)
    );
    assert_eq!(buffer.dst_sel(), Select::IDENTITY);

    let built = BufferDescriptor::typed(0, 12, 7, DataFormat::F16_16, NumberFormat::Float)
        .with_dst_sel(Select::IDENTITY)
        .to(Generation::Gfx10);
    assert_eq!(built.range_check(), Some(RangeCheck::Record));
    assert_eq!(
        built
            .with_base(buffer.base())
            .with_range_check(RangeCheck::Index),
        buffer
    );
    // What Mesa writes for a raw buffer.
    assert_eq!(
        BufferDescriptor::raw(0, 16)
            .with_number_format(NumberFormat::Float)
            .to(Generation::Gfx10)
            .0[3],
        0x3101_6fac
    );
}

#[test]
fn an_image_of_gfx10() {
    // Layers 2 to 5 of 1920 by 1080 texels in sRGB, with levels 1 to 3.
    let words = [
        0x1234_5678,
        0xc820_00f1,
        0x810d_c1df,
        0xd003_1fac,
        0x0002_0005,
        0,
        0,
        0,
    ];
    let image = Guest::PS5.image(words);
    assert_eq!(
        (image.base(), image.image_type()),
        (0xf112_3456_7800, ImageType::D2Array)
    );
    assert_eq!(image.format(), (DataFormat::F8_8_8_8, NumberFormat::Srgb));
    assert_eq!((image.extent(), image.pitch()), ([1920, 1080, 1], 1920));
    assert_eq!(
        (
            image.base_layer(),
            image.layers(),
            image.stored_layers(),
            image.levels()
        ),
        (2, 4, 6, 3)
    );
    assert!(image.is_linear());

    let built = ImageDescriptor::new(ImageType::D2Array, DataFormat::F8_8_8_8, NumberFormat::Srgb)
        .with_width(1920)
        .with_height(1080)
        .with_base_layer(2)
        .with_last_layer(5)
        .with_base_level(1)
        .with_last_level(3)
        .with_tiling_index(ImageDescriptor::LINEAR_TILING);
    assert_eq!(built.to(Generation::Gfx10).with_base(image.base()), image);

    // The field of the last layer has the depth of a volume, and the faces of a cube.
    let with_type = |ty| Guest::PS5.image(image.with_image_type(ty).0);
    assert_eq!(
        (
            with_type(ImageType::D3).extent(),
            with_type(ImageType::D3).layers()
        ),
        ([1920, 1080, 6], 1)
    );
    assert_eq!(with_type(ImageType::Cube).depth(), 1);
}

#[test]
fn unified_formats() {
    use {DataFormat::*, NumberFormat::*};
    for (number, pair) in [
        (0, (Invalid, Unorm)),
        (1, (F8, Unorm)),
        (13, (F16, Float)),
        (20, (F32, Uint)),
        (36, (F10_11_11, Float)),
        (56, (F8_8_8_8, Unorm)),
        (77, (F32_32_32_32, Float)),
        (169, (Bc1, Unorm)),
        (182, (Bc7, Srgb)),
    ] {
        assert_eq!(UnifiedFormat(number).split(), pair);
        assert_eq!(
            UnifiedFormat::of(pair.0, pair.1),
            Some(UnifiedFormat(number))
        );
    }
    assert_eq!(UnifiedFormat::of(F32, Unorm), None);
    assert_eq!(
        [78, 183, 511].map(|it| UnifiedFormat(it).split().0),
        [Invalid; 3]
    );
}
