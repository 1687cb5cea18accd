//! A draw that a test puts together. Every stage has 16 user SGPRs, so its system SGPRs start at
//! `s16`.

use std::collections::HashSet;
use std::sync::LazyLock;

use mersey::adreno::Generation;
use mersey::{Cause, Console, Features, Host, HostStage, Options, Preset, Profile, Reflection};
use mersey_adreno_sim::{Error as SimulatorError, Pipeline, Settings};
use mersey_gcn::{BufferDescriptor, Guest, Stage};
use mersey_job::{Draw, Job, Results, TargetFormat, Work, register_offset};
use mersey_run::{CompiledStage, Device, DeviceOptions, Error, Setup};

use crate::judges;

/// The width and the height of the targets.
pub const SIDE: u32 = 8;

/// Loads a vertex of [`Scene::vertices`]: its position to `v[4:7]`, and its value to `v[8:11]`.
pub const LOAD: &str = "buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen
    buffer_load_dwordx4 v[8:11], v0, s[0:3], 0 idxen offset:16";
pub const EXPORT: &str = "exp pos0 v4, v5, v6, v7 done / exp param0 v8, v9, v10, v11";
pub const COLOR: &str = "exp mrt0 v8, v9, v10, v11 done vm";
/// Puts the pixel's centre in `v2` and `v3`, behind the weights.
pub const WITH_POSITION: (&str, u32) = ("SPI_PS_INPUT_ADDR", 0x302);
pub const NOTHING: [f32; 4] = [0.0; 4];

pub static DEVICE: LazyLock<Device> = LazyLock::new(|| {
    let mut options = DeviceOptions::default();
    options.validate = true;
    Device::open(&options).unwrap_or_else(|error| panic!("{error}"))
});

/// Interpolates an attribute into four VGPRs, with the weights in two.
pub fn interpolate(first: u32, attribute: u32, weights: u32) -> String {
    let steps = "xyzw".chars().zip(first..).map(|(channel, to)| {
        format!(
            "v_interp_p1_f32 v{to}, v{weights}, attr{attribute}.{channel}
                 v_interp_p2_f32 v{to}, v{}, attr{attribute}.{channel}\n",
            weights + 1
        )
    });
    steps.collect()
}

/// A vertex at a place in the target, in pixels, with its value.
pub fn vertex([x, y]: [f32; 2], value: [f32; 4]) -> [[f32; 4]; 2] {
    let half = SIDE as f32 / 2.0;
    [[x / half - 1.0, y / half - 1.0, 0.5, 1.0], value]
}

/// A vertex whose value is its place.
pub fn at(x: f32, y: f32) -> [[f32; 4]; 2] {
    vertex([x, y], [x, y, 0.0, 1.0])
}

/// What [`at`] interpolates to.
pub fn place(x: f32, y: f32) -> [f32; 4] {
    [x, y, 0.0, 1.0]
}

pub fn only_if(condition: bool, value: [f32; 4]) -> [f32; 4] {
    if condition { value } else { NOTHING }
}

#[derive(Clone)]
pub struct Scene {
    job: Job,
    pub draw: Draw,
    pub options: Options,
    without: Features,
    approximations: Vec<Cause>,
    /// The address of another pixel shader, which must show the same, but needs the heap.
    pub with_heap: Option<u64>,
    /// The most vertices and instances, if it is launched as an indirect draw.
    pub most: Option<[u32; 2]>,
    /// With scaling, that of the targets, and that of the image in the region `texels`.
    pub target_scale: f32,
    pub image_scale: u32,
}

pub struct Rendered {
    pub results: Results,
    pub reflections: Vec<Reflection>,
    /// The results through compute passes, if it has a geometry or a mesh shader that those can stand for.
    pub by_passes: Option<Results>,
    /// The results on each Adreno that can run the scene exactly.
    pub simulated: Vec<(Generation, Results)>,
}

impl Scene {
    /// A triangle over the whole target, on which each pixel shows [`place`].
    pub fn new() -> Self {
        let draw = Draw::new(3, [SIDE; 2], vec![TargetFormat::Rgba32f]);
        Self {
            job: Job::default(),
            draw,
            options: Options::default(),
            without: Features::empty(),
            approximations: Vec::new(),
            with_heap: None,
            most: None,
            target_scale: 1.0,
            image_scale: 1,
        }
        .set(&[
            ("VGT_PRIMITIVE_TYPE", 4),
            ("PA_CL_CLIP_CNTL", 0x8_0000),
            ("SPI_PS_INPUT_ADDR", 2),
            ("SPI_SHADER_COL_FORMAT", 9),
        ])
        .set(&[
            ("CB_SHADER_MASK", 0xf),
            ("CB_TARGET_MASK", u32::MAX),
            ("CB_COLOR0_INFO", 0x738),
            ("SPI_PS_INPUT_CNTL_1", 1),
        ])
        .vertices(&[at(0.0, 0.0), at(16.0, 0.0), at(0.0, 16.0)])
        .code(Stage::Vs, &format!("{LOAD} / {EXPORT}"))
        .pixel(&interpolate(8, 0, 0))
    }

    /// One that still needs its programs and its vertices. A merged stage has its user data from `s8`.
    pub fn ps5() -> Self {
        Self::new().with(|it| (it.job.guest, it.options.guest) = (Console::Ps5, Console::Ps5))
    }

    pub fn set(mut self, registers: &[(&str, u32)]) -> Self {
        let offset = |name| register_offset(name).unwrap_or_else(|| panic!("no register {name}"));
        self.job
            .registers
            .extend(registers.iter().map(|&(name, value)| (offset(name), value)));
        self
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// Compiles as if the device lacked these.
    pub fn without(self, without: Features) -> Self {
        Self { without, ..self }
    }

    /// Expects the shaders to be approximate, for these causes.
    pub fn approximately(self, causes: &[Cause]) -> Self {
        Self {
            approximations: causes.into(),
            ..self
        }
    }

    /// Expects the shaders to use the heap, which is small without descriptor arrays.
    pub fn for_heap(self) -> Self {
        let has_arrays = DEVICE.host().has(Features::DESCRIPTOR_ARRAYS);
        self.approximately(if has_arrays {
            &[]
        } else {
            &[Cause::MissingFeature]
        })
    }

    /// Maps words as the region `name`, and gives their address.
    pub fn map_as(&mut self, name: &str, words: &[u32]) -> u64 {
        let address = (self.job.memory.regions().len() as u64 + 1) << 20;
        self.job.memory.insert_words(name, address, words).unwrap();
        address
    }

    pub fn map(&mut self, words: &[u32]) -> u64 {
        self.map_as(&format!("region{}", self.job.memory.regions().len()), words)
    }

    /// Assembles instructions that ` / ` or lines separate, and maps them.
    pub fn map_code(&mut self, code: &str) -> u64 {
        let code = code.replace(" / ", "\n");
        self.map(
            &Guest::of_console(self.job.guest)
                .isa
                .assemble(&code)
                .unwrap_or_else(|error| panic!("{error} in\n{code}")),
        )
    }

    pub fn user(mut self, stage: Stage, first: u8, words: &[u32]) -> Self {
        self.job.registers.extend(
            (first..)
                .map(|at| stage.user_data(at).0)
                .zip(words.iter().copied()),
        );
        self
    }

    /// Puts a V# for some words in the user data.
    pub fn buffer(mut self, stage: Stage, first: u8, words: &[u32]) -> Self {
        let descriptor = BufferDescriptor::raw(self.map(words), 4 * words.len() as u32);
        self.user(stage, first, &descriptor.0)
    }

    /// Gives a stage its code, and these bits of `RSRC2` besides its user SGPRs.
    pub fn program(mut self, stage: Stage, rsrc2: u32, code: &str) -> Self {
        let address = self.map_code(&format!("s_mov_b32 m0, -1 / {code} / s_endpgm"));
        let registers = [
            (
                Guest::of_console(self.job.guest)
                    .entry_stage(stage)
                    .pgm_lo(),
                (address >> 8) as u32,
            ),
            (stage.rsrc1(), 0x2c_00cf),
            (stage.rsrc2(), 16 << 1 | rsrc2),
        ];
        self.job
            .registers
            .extend(registers.map(|(register, value)| (register.0, value)));
        self
    }

    pub fn code(self, stage: Stage, code: &str) -> Self {
        self.program(stage, 0, code)
    }

    /// A pixel shader that leaves its colour in `v[8:11]`.
    pub fn pixel(self, code: &str) -> Self {
        self.code(Stage::Ps, &format!("{code} / {COLOR}"))
    }

    /// The vertices to draw, for [`LOAD`] in whichever stage comes first.
    pub fn vertices(mut self, vertices: &[[[f32; 4]; 2]]) -> Self {
        let words = Vec::from_iter(
            vertices
                .as_flattened()
                .as_flattened()
                .iter()
                .map(|it| it.to_bits()),
        );
        let (data, number) = (
            mersey_gcn::DataFormat::F32_32_32_32,
            mersey_gcn::NumberFormat::Float,
        );
        let descriptor =
            BufferDescriptor::typed(self.map(&words), 32, vertices.len() as u32, data, number);
        self.draw.vertices = vertices.len() as u32;
        let descriptor = descriptor.to(Guest::of_console(self.job.guest).generation());
        let stages: &[_] = if self.job.guest == Console::Ps5 {
            &[Stage::Gs]
        } else {
            &[Stage::Vs, Stage::Es, Stage::Ls]
        };
        stages
            .iter()
            .fold(self, |scene, &stage| scene.user(stage, 0, &descriptor.0))
    }

    pub fn job(&self) -> Job {
        let mut job = self.job.clone();
        job.work = Some(Work::Draw(self.draw.clone()));
        job
    }

    /// The reflections for a host, or why there are none.
    pub fn compile(&self, host: &Host) -> Result<Vec<Reflection>, mersey::Error> {
        match mersey_run::compile(
            &Profile::new(host.clone(), self.options.clone()),
            &self.job(),
        ) {
            Ok(stages) => Ok(stages
                .into_iter()
                .map(|stage| stage.reflection().clone())
                .collect()),
            Err(Error::Compile(error)) => Err(error),
            Err(error) => panic!("{error}"),
        }
    }

    /// Any host gets valid modules that it can load, or is told of a feature that it lacks.
    fn check_other_hosts(&self, job: &Job) {
        let mut validated = HashSet::new();
        for host in Preset::ALL
            .iter()
            .copied()
            .map(Host::from)
            .chain([Host::default()])
        {
            match mersey_run::compile(&Profile::new(host.clone(), self.options.clone()), job) {
                Ok(stages) => {
                    for stage in stages {
                        judges::fits(&stage.spirv, stage.reflection(), &host).unwrap();
                        if validated.insert(stage.spirv.clone()) {
                            judges::validate(&stage.spirv).unwrap();
                        }
                    }
                }
                Err(Error::Compile(error)) if host != Host::default() => {
                    assert!(
                        error
                            .diagnostics()
                            .iter()
                            .all(|it| it.cause == Cause::MissingFeature),
                        "{error}"
                    );
                }
                Err(error) => panic!("{error}"),
            }
        }
    }

    fn simulate(&self, job: &Job, generation: Generation) -> Option<(Generation, Results)> {
        let run = Pipeline::compile(&Profile::new(generation.into(), self.options.clone()), job)
            .and_then(|pipeline| {
                let is_exact = pipeline
                    .shaders()
                    .all(|it| it.reflection().approximations.is_empty());
                is_exact
                    .then(|| pipeline.run(&Settings::default()))
                    .transpose()
            });
        match run {
            Ok(results) => Some(generation).zip(results),
            Err(SimulatorError::Unsupported(_)) => None,
            Err(SimulatorError::Compile(error))
                if error.diagnostics().iter().all(|it| {
                    it.cause == Cause::MissingFeature
                        || generation == Generation::A4xx && it.cause == Cause::Limit
                }) =>
            {
                None
            }
            Err(error) => panic!("on {generation:?}: {error}"),
        }
    }

    #[track_caller]
    pub fn render(&self) -> Rendered {
        let (job, mut host) = (self.job(), DEVICE.host().clone());
        host.features -= self.without;
        self.check_other_hosts(&job);
        let stages =
            mersey_run::compile(&Profile::new(host.clone(), self.options.clone()), &job).unwrap();
        let noted = Vec::from_iter(
            stages
                .iter()
                .flat_map(|stage| &stage.reflection().approximations),
        );
        let mut causes = Vec::from_iter(noted.iter().map(|it| it.cause));
        causes.dedup();
        assert_eq!(causes, self.approximations, "{noted:#?}");
        let image_scales = Vec::from_iter(
            job.memory
                .region("texels")
                .map(|it| (it.address(), [self.image_scale; 2])),
        );
        let execute = |stages: &[CompiledStage]| {
            let setup = Setup {
                target_scale: self.target_scale,
                image_scales: &image_scales,
                most: self.most,
                ..Setup::of(stages)
            };
            let results = DEVICE.execute_with(&job, setup);
            results.unwrap_or_else(|error| panic!("{error}"))
        };
        let results = execute(&stages);
        let is_replaceable = |it: &CompiledStage| {
            matches!(it.reflection().stage, HostStage::Geometry | HostStage::Mesh)
        };
        host.features -= Features::GEOMETRY | Features::MESH;
        let passes = stages
            .iter()
            .any(is_replaceable)
            .then(|| mersey_run::compile(&Profile::new(host, self.options.clone()), &job).ok());
        let is_exact = |passes: &Vec<CompiledStage>| {
            passes
                .iter()
                .all(|it| it.reflection().approximations.is_empty())
        };
        Rendered {
            results,
            by_passes: passes.flatten().filter(is_exact).map(|it| execute(&it)),
            simulated: [Generation::A6xx, Generation::A4xx]
                .into_iter()
                .filter(|_| {
                    self.approximations.is_empty()
                        && !self.options.scaling
                        && !self.options.depth_clip_control
                })
                .filter_map(|it| self.simulate(&job, it))
                .collect(),
            reflections: stages
                .into_iter()
                .map(|stage| stage.reflection().clone())
                .collect(),
        }
    }

    /// The scene with its other pixel shader.
    pub fn looked_up(&self) -> Self {
        let mut twin = self.clone();
        twin.job
            .registers
            .extend([(Stage::Ps.pgm_lo().0, (self.with_heap.unwrap() >> 8) as u32)]);
        let can_miss = twin
            .compile(DEVICE.host())
            .unwrap()
            .iter()
            .any(|it| it.can_miss);
        if can_miss { twin.for_heap() } else { twin }
    }

    /// Checks each pixel of target 0 against a function of its centre.
    #[track_caller]
    pub fn shows(&self, expected: impl Fn(f32, f32) -> [f32; 4]) -> Rendered {
        let rendered = self.render();
        rendered.check("color0", &expected);
        if self.with_heap.is_some() && self.approximations.is_empty() {
            let looked_up = self.looked_up().render();
            if DEVICE.host().has(Features::DESCRIPTOR_ARRAYS)
                || looked_up.results.approximated.is_empty()
            {
                looked_up.check("color0", expected);
            }
        }
        rendered
    }
}

impl Rendered {
    pub fn words(&self, name: &str) -> Vec<u32> {
        self.results.words(name).unwrap()
    }

    /// The numbers of a result, whatever their format.
    fn numbers(results: &Results, name: &str) -> Vec<f32> {
        let (bytes, words) = (
            results.bytes(name).unwrap(),
            results.words(name).unwrap().into_iter(),
        );
        match results.target(name).map(|picture| picture.format) {
            Some(TargetFormat::Rgba32ui) => words.map(|word| word as f32).collect(),
            Some(TargetFormat::Rgba32i) => words.map(|word| word as i32 as f32).collect(),
            Some(TargetFormat::Rgba8) => bytes.iter().map(|&byte| byte.into()).collect(),
            None if name == "stencil" => bytes.iter().map(|&byte| byte.into()).collect(),
            _ => words.map(f32::from_bits).collect(),
        }
    }

    /// Checks a target. The rows of later layers follow those of the first.
    #[track_caller]
    pub fn check<const N: usize>(&self, name: &str, expected: impl Fn(f32, f32) -> [f32; N]) {
        let simulated = self
            .simulated
            .iter()
            .map(|it| (format!("{:?}", it.0), &it.1));
        for (engine, results) in [("Vulkan".into(), &self.results)]
            .into_iter()
            .chain(
                self.by_passes
                    .iter()
                    .map(|it| ("compute passes".into(), it)),
            )
            .chain(simulated)
        {
            for (actual, pixel) in Self::numbers(results, name)
                .as_chunks::<N>()
                .0
                .iter()
                .zip(0..)
            {
                let [x, y] = [pixel % SIDE, pixel / SIDE].map(|it| it as f32 + 0.5);
                let expected = expected(x, y);
                let agrees = actual
                    .iter()
                    .zip(expected)
                    .all(|(a, b)| (a - b).abs() <= 5e-3);
                assert!(
                    agrees,
                    "on {engine}, {name} at ({x}, {y}) is {actual:?}, not {expected:?}"
                );
            }
        }
    }

    pub fn stages(&self) -> Vec<&'static str> {
        self.reflections
            .iter()
            .map(|it| it.stage.short_name())
            .collect()
    }

    pub fn of(&self, stage: HostStage) -> &Reflection {
        self.reflections
            .iter()
            .find(|it| it.stage == stage)
            .unwrap()
    }
}
