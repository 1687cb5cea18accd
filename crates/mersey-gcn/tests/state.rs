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
