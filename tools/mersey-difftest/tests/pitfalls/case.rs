//! A program that leaves each thread's result in `v10`.

use std::sync::LazyLock;

use mersey::{Cause, Console, Form, Host, Options, Outcome, Profile, Reflection};
use mersey_gcn::{BufferDescriptor, Isa, Register, Rsrc2, Stage};
use mersey_job::{Job, Results, Work};
use mersey_run::{CompiledStage, Device, DeviceOptions, Error};
use rspirv::dr::{Module, Operand};
use rspirv::spirv::{Op, Scope};

const CODE: u64 = 0x1_0000;
const OUT: u64 = 0x10_0000;
pub const DATA: u64 = 0x20_0000;

pub static DEVICE: LazyLock<Device> = LazyLock::new(|| {
    let mut options = DeviceOptions::default();
    options.validate = true;
    Device::open(&options).unwrap_or_else(|error| panic!("{error}"))
});

/// The thread's number is in `v0`. `s[4:7]` describe `data`, and `s[8:15]` hold `user`.
pub struct Case {
    /// Instructions, separated by ` / ` or by lines.
    code: String,
    pub isa: Isa,
    pub size: [u32; 2],
    /// The threads along z, whose position is in `v2`.
    pub depth: u32,
    /// With more than one, `s16` has the group's number, and `v0` counts on through the dispatch.
    pub groups: u32,
    pub user: Vec<u32>,
    pub data: Vec<u32>,
    pub buffer: Option<BufferDescriptor>,
    /// The `FLOAT_MODE` of `RSRC1`, and any other registers.
    pub float_mode: u32,
    pub registers: Vec<(Register, u32)>,
    pub options: Options,
    pub host: Host,
}

pub fn case(code: &str) -> Case {
    let (data, host) = (Vec::from_iter(100..356), DEVICE.host().clone());
    Case {
        code: code.into(),
        isa: Isa::Base,
        size: [64, 1],
        depth: 1,
        groups: 1,
        user: Vec::new(),
        data,
        buffer: None,
        // Denormal singles are flushed.
        float_mode: 0xc0,
        registers: Vec::new(),
        options: Options::default(),
        host,
    }
}

/// One thread, whose sources come from memory, so that nothing folds them. They are in `v2` to `v4`.
pub fn with_sources(code: &str, sources: [u32; 3]) -> Case {
    case(&format!(
        "buffer_load_dwordx3 v[2:4], off, s[4:7], 0 / {code}"
    ))
    .threads(1)
    .with(|it| it.data = sources.into())
}

/// A mask of the lanes that pass a test.
pub fn ballot(test: impl Fn(u32) -> bool) -> u64 {
    (0..64)
        .filter(|&lane| test(lane))
        .map(|lane| 1 << lane)
        .sum()
}

fn words(results: &Results, name: &str) -> Vec<u32> {
    results.words(name).unwrap()
}

impl Case {
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn threads(self, threads: u32) -> Self {
        Self {
            size: [threads, 1],
            ..self
        }
    }

    pub fn user(self, user: &[u32]) -> Self {
        Self {
            user: user.into(),
            ..self
        }
    }

    pub fn buffer(self, buffer: BufferDescriptor) -> Self {
        Self {
            buffer: Some(buffer),
            ..self
        }
    }

    fn results(&self) -> u32 {
        self.size[0] * self.size[1] * self.groups
    }

    /// Gives it all 256 VGPRs.
    pub fn with_all_vgprs(self) -> Self {
        self.with(|it| it.registers.push((Register::COMPUTE_PGM_RSRC1, 0x2c_027f)))
    }

    fn job(&self) -> Job {
        let [width, height] = self.size;
        let source = format!(
            "s_mov_b32 m0, -1 / s_mov_b64 s[70:71], exec / v_mad_u32_u24 v0, v1, {width_operand}, v0 {further}
             v_mov_b32 v31, v0 / v_mov_b32 v10, 0
             {} / s_mov_b64 exec, s[70:71] / v_lshlrev_b32 v31, 2, v31
             buffer_store_dword v10, v31, s[0:3], 0 offen / s_endpgm",
            self.code,
            further = match self.groups {
                1 => String::new(),
                _ => format!("/ s_mul_i32 s69, s16, {width} / v_mad_u32_u24 v0, s69, 1, v0"),
            },
            width_operand = if height > 1 { width } else { 0 },
        );
        let code = self
            .isa
            .assemble(&source.replace(" / ", "\n"))
            .unwrap_or_else(|error| panic!("{error} in {source}"));
        let (mut job, out) = (Job::default(), vec![0; self.results() as usize]);
        for (name, address, words) in [
            ("code", CODE, &code),
            ("out", OUT, &out),
            ("data", DATA, &self.data),
        ] {
            job.memory.insert_words(name, address, words).unwrap();
        }
        let buffer = self
            .buffer
            .unwrap_or(BufferDescriptor::raw(DATA, 4 * self.data.len() as u32));
        let user_data = [
            &BufferDescriptor::raw(OUT, 4 * self.results())
                .to(self.isa.generation())
                .0[..],
            &buffer.to(self.isa.generation()).0,
            &self.user,
        ]
        .concat();
        let rsrc2 = Rsrc2(0)
            .with_user_sgprs(16)
            .with_compute_lds_size(4)
            .with_tidig_comp_cnt(1 + u32::from(self.depth > 1))
            .with_tgid_en((self.groups > 1).into())
            .with_scratch_en(true);
        let registers = [
            (Register::COMPUTE_PGM_LO, (CODE >> 8) as u32),
            // 32 VGPRs, 80 SGPRs and DX10_CLAMP.
            (
                Register::COMPUTE_PGM_RSRC1,
                0x20_0247 | self.float_mode << 12,
            ),
            (Register::COMPUTE_PGM_RSRC2, rsrc2.0),
            (Register::COMPUTE_TMPRING_SIZE, 1 << 12 | 1),
            (Register::COMPUTE_NUM_THREAD_X, width),
            (Register::COMPUTE_NUM_THREAD_Y, height),
            (Register::COMPUTE_NUM_THREAD_Z, self.depth),
        ];
        let user_data = (0..).map(|at| Stage::Cs.user_data(at)).zip(user_data);
        job.registers.extend(
            user_data
                .chain(registers)
                .chain(self.registers.clone())
                .map(|(register, value)| (register.0, value)),
        );
        if self.isa.is_rdna() {
            let is_narrow = u32::from(self.isa == Isa::Rdna32);
            job.guest = Console::Ps5;
            job.registers
                .extend([(Register::COMPUTE_DISPATCH_INITIATOR.0, is_narrow << 15)]);
        }
        job.work = Some(Work::Dispatch([self.groups, 1, 1]));
        job
    }

    fn compile_with(&self, options: &Options) -> Result<CompiledStage, Error> {
        mersey_run::compile(
            &Profile::new(self.host.clone(), options.clone()),
            &self.job(),
        )
        .map(|mut stages| stages.remove(0))
    }

    pub fn compile(&self) -> Result<CompiledStage, Error> {
        self.compile_with(&self.options)
    }

    /// Why the shader is approximate.
    pub fn causes(&self) -> Vec<Cause> {
        self.compile()
            .unwrap()
            .reflection()
            .approximations
            .iter()
            .map(|it| it.cause)
            .collect()
    }

    fn module(&self) -> Module {
        mersey_view::load(&self.compile().unwrap().spirv).unwrap()
    }

    /// How often the module has an instruction.
    pub fn count(&self, op: Op) -> usize {
        self.module()
            .all_inst_iter()
            .filter(|it| it.class.opcode == op)
            .count()
    }

    pub fn has_device_fence(self) -> bool {
        let module = self
            .with(|it| it.host.quirks -= mersey::Quirks::WAITS_AT_FENCES)
            .module();
        let is_device = |id| {
            let mut constants = module.types_global_values.iter();
            constants.any(|it| {
                it.result_id == Some(id)
                    && it.operands == [Operand::LiteralBit32(Scope::Device as u32)]
            })
        };
        module.all_inst_iter().any(|it| {
            it.class.opcode == Op::MemoryBarrier && is_device(it.operands[0].unwrap_id_scope())
        })
    }

    /// The results on Vulkan, whether or not they are exact.
    pub fn on_vulkan(&self) -> Vec<u32> {
        words(
            &DEVICE
                .execute(&self.job(), &[self.compile().unwrap()])
                .unwrap(),
            "out",
        )
    }

    pub fn on_interpreter(&self) -> Vec<u32> {
        let results = mersey_sim::run(&self.job(), &mersey_sim::Settings::default()).unwrap();
        words(&results, "out")[..self.results() as usize].to_vec()
    }

    /// Checks a region after each engine and form, and gives the reflection of the chosen form.
    #[track_caller]
    pub fn leaves(&self, region: &str, expected: &[u32]) -> Reflection {
        let (job, code) = (self.job(), &self.code);
        let check = |results: &Results, engine: &str| {
            let actual = &words(results, region)[..expected.len()];
            assert!(
                actual == expected,
                "{engine} gives {actual:x?}, not {expected:x?}, for {code}"
            );
        };
        check(
            &mersey_sim::run(&job, &mersey_sim::Settings::default()).unwrap(),
            "the interpreter",
        );
        let mut reflections = Vec::new();
        for form in [None, Some(Form::Wave)] {
            let mut options = self.options.clone();
            options.form = form;
            let stage = self
                .compile_with(&options)
                .unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(
                stage.reflection().outcome,
                Outcome::Exact,
                "{:?}",
                stage.reflection().approximations
            );
            reflections.push(stage.reflection().clone());
            check(
                &DEVICE.execute(&job, &[stage]).unwrap(),
                &format!("the {} form", reflections[reflections.len() - 1].form),
            );
            if reflections[0].form == Form::Wave {
                break;
            }
        }
        reflections.remove(0)
    }

    /// Checks each thread's result, and the form that is chosen.
    #[track_caller]
    pub fn gives(&self, form: Form, expected: impl Fn(u32) -> u32) -> Reflection {
        let reflection = self.leaves("out", &Vec::from_iter((0..self.results()).map(expected)));
        assert_eq!(
            reflection.form, form,
            "{:?} in {}",
            reflection.form_reason, self.code
        );
        reflection
    }
}
