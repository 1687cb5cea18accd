//! The parts of the Vulkan kit that no job reaches.

use std::sync::LazyLock;

use mersey::heap::Key;
use mersey::{
    Compiler, Features, Heap, HeapArray, Input, Misses, Profile, Resolver, Resource, Target,
    Variant, Work,
};
use mersey_gcn::{ImageDescriptor, Register};
use mersey_job::RegisterFile;
use mersey_run::{Device, DeviceOptions};
use mersey_vulkan::vk::{self, DescriptorBufferInfo, Format, Handle};
use mersey_vulkan::{
    Bindings, BufferRequest, Error, Gpu, HeapSet, ImageInfo, LayoutInfo, PipelineState, Resources,
    SamplerInfo, color_format, depth_format,
};

static GPU: LazyLock<Gpu> = LazyLock::new(|| {
    Device::open(&DeviceOptions::default())
        .unwrap()
        .gpu()
        .clone()
});

/// Each view is the address of its image, plus 1.
struct Handles;

impl Resources for Handles {
    type Error = Error;

    fn buffer(&mut self, request: &BufferRequest) -> Result<Option<DescriptorBufferInfo>, Error> {
        Ok(Some(
            DescriptorBufferInfo::default()
                .offset(request.address)
                .range(request.bytes),
        ))
    }

    fn copy(&mut self, _: &BufferRequest, _: u32) -> Result<DescriptorBufferInfo, Error> {
        Ok(Default::default())
    }

    fn upload(&mut self, _: &[u32]) -> Result<DescriptorBufferInfo, Error> {
        Ok(Default::default())
    }

    fn own(&mut self, _: Resource) -> Result<DescriptorBufferInfo, Error> {
        Ok(Default::default())
    }

    fn image(
        &mut self,
        info: &ImageInfo,
    ) -> Result<Option<(vk::ImageView, vk::ImageLayout)>, Error> {
        Ok(Some((
            vk::ImageView::from_raw(info.address + 1),
            vk::ImageLayout::GENERAL,
        )))
    }

    fn sampler(&mut self, _: &mut SamplerInfo) -> Result<vk::Sampler, Error> {
        Ok(Default::default())
    }
}

fn with_job<T>(
    folder: &str,
    profile: &Profile,
    work: impl FnOnce(&mersey::Draw<'_>, &Variant) -> T,
) -> T {
    let path = format!("{}/../../{folder}/job.json", env!("CARGO_MANIFEST_DIR"));
    let (input, mut resolver) = (
        Input::from_job(path.as_ref(), &Default::default()).unwrap(),
        Resolver::new(profile),
    );
    let draw = resolver.resolve(Work::Draw, input.registers(), input.memory());
    work(&draw, &Compiler::default().compile(&draw.snapshot()))
}

fn profile() -> Profile {
    Profile::new(GPU.host().clone(), GPU.options())
}

#[test]
fn a_draw_allocates_nothing() {
    with_job(
        "tools/mersey-bench/shaders/lit-cutout",
        &profile(),
        |draw, variant| {
            let (shaders, mut bindings) = (variant.shaders().unwrap(), Bindings::default());
            let mut bind = || {
                let state = PipelineState::of(&GPU, draw, shaders).unwrap();
                bindings.fill(&GPU, draw, shaders, &mut Handles).unwrap();
                let writes: usize = (0..4)
                    .map(|set| bindings.writes(set, Default::default()).len())
                    .sum();
                assert_eq!(
                    writes,
                    shaders
                        .iter()
                        .map(|it| it.reflection().bindings.len())
                        .sum::<usize>()
                );
                assert!(
                    writes > 1 && state.color_count == 1 && !bindings.vertex_buffers().is_empty()
                );
            };
            bind();
            assert_eq!(allocation_counter::measure(bind).count_total, 0);
        },
    );
}

#[test]
fn a_state_comes_back_from_its_bytes() {
    let state = with_job("examples/mandelbrot", &profile(), |draw, variant| {
        PipelineState::of(&GPU, draw, variant.shaders().unwrap()).unwrap()
    });
    assert_eq!(
        (state.ways, state.color_formats[0]),
        (0, Format::R8G8B8A8_UNORM)
    );
    assert_eq!(
        PipelineState::from_bytes(state.as_bytes())
            .unwrap()
            .as_bytes(),
        state.as_bytes()
    );
    assert!(
        PipelineState::from_bytes(&vec![0; state.size]).is_none()
            && PipelineState::from_bytes(b"other").is_none()
    );
}

#[test]
fn a_layout_that_clashes_is_refused() {
    let mut options = GPU.options();
    options.layout[mersey::HostStage::Vertex].set = options.heap_set;
    options.fetch_in_shader = true;
    let profile = Profile::new(GPU.host().clone(), options);
    let stage = |job, at: usize| with_job(job, &profile, |_, it| it.shaders().unwrap()[at].clone());
    let shaders = [
        stage("tools/mersey-bench/shaders/lit-cutout", 0),
        stage("examples/bindless", 1),
    ];
    let refusal = |heap| {
        LayoutInfo::new(&GPU, &shaders, heap)
            .unwrap_err()
            .to_string()
    };
    let heap = HeapSet::new(&profile, |_| 1);
    assert!(refusal(Some(&heap)).contains("both to the heap and to a stage"));
    assert!(refusal(None).contains("none was given"));
}

#[test]
fn the_heaps_set_writes_what_has_changed_and_refuses_what_has_no_room() {
    use mersey_gcn::{DataFormat, ImageType, NumberFormat};
    const SAMPLE: u32 = 3;
    let mut host = GPU.host().clone();
    host.features |= Features::DESCRIPTOR_ARRAYS;
    let profile = Profile::new(host, GPU.options());
    let (mut heap, mut set) = (Heap::new(&profile), HeapSet::new(&profile, |_| 2));
    let image = ImageDescriptor::new(ImageType::D2, DataFormat::F8_8_8_8, NumberFormat::Unorm);
    let key = |address| Key {
        words: image.with_base(address).0,
        usage: SAMPLE,
    };
    let misses = |addresses: &[u64]| {
        let mut misses = Misses::default();
        misses
            .descriptors
            .extend(addresses.iter().map(|&it| key(it)));
        misses
    };
    let written = |set: &mut HeapSet| {
        let writes = &set.writes(&GPU, Default::default(), &mut Handles).unwrap()[2..];
        #[allow(unsafe_code, reason = "a write holds a pointer")]
        // SAFETY: each write after the first two points to one image.
        let view = |it: &vk::WriteDescriptorSet<'_>| unsafe { *it.p_image_info }.image_view;
        Vec::from_iter(
            writes
                .iter()
                .map(|it| (it.dst_array_element, view(it).as_raw())),
        )
    };
    assert!(written(&mut set).len() > HeapArray::all().len());
    assert_eq!(written(&mut set), []);

    assert!(set.insert(&mut heap, &misses(&[0x100, 0x200])).unwrap());
    assert!(!set.insert(&mut heap, &misses(&[0x100])).unwrap());
    assert_eq!(written(&mut set), [(0, 0x101), (1, 0x201)]);
    let full = set.insert(&mut heap, &misses(&[0x300])).unwrap_err();
    assert!(full.to_string().contains("more than 2 elements") && !heap.contains(key(0x300)));
    set.remove(&mut heap, key(0x100));
    assert_eq!(written(&mut set), [(0, 1)]);
    assert!(set.insert(&mut heap, &misses(&[0x300])).unwrap());
    assert_eq!(written(&mut set), [(0, 0x301)]);
}

#[test]
fn a_targets_format_has_the_order_that_the_shader_leaves_to_it() {
    for (info, is_swapped, format) in [
        (0, false, Format::UNDEFINED),
        (0x028, false, Format::R8G8B8A8_UNORM),
        (0x828, false, Format::B8G8R8A8_UNORM),
        (0x828, true, Format::R8G8B8A8_UNORM),
        (0xe28, false, Format::B8G8R8A8_SRGB),
        (0x824, false, Format::A2R10G10B10_UNORM_PACK32),
        (0x718, false, Format::B10G11R11_UFLOAT_PACK32),
        (0x040, false, Format::B5G6R5_UNORM_PACK16),
        (0x1040, false, Format::R5G6B5_UNORM_PACK16),
        (0xf30, true, Format::R16G16B16A16_SFLOAT),
    ] {
        let (registers, mut written) = (
            RegisterFile::from_iter([(Register::cb_color_info(3).0, info)]),
            Target::new(3, Default::default()),
        );
        written.swapped = is_swapped;
        assert_eq!(
            color_format(&GPU, &registers, 3, Some(&written)).unwrap(),
            format,
            "{info:#x}"
        );
    }
}

#[test]
fn depth_and_stencil_share_a_format() {
    for (codes, formats) in [
        ([0, 0], [Format::UNDEFINED; 2]),
        ([1, 0], [Format::D16_UNORM, Format::UNDEFINED]),
        ([3, 0], [Format::D32_SFLOAT, Format::UNDEFINED]),
        ([3, 1], [Format::D32_SFLOAT_S8_UINT; 2]),
    ] {
        let registers = RegisterFile::from_iter((Register::DB_Z_INFO.0..).zip(codes));
        assert_eq!(depth_format(&GPU, &registers).unwrap(), formats);
    }
}
