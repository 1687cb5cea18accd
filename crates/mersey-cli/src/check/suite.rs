//! The cases in `suite.txt`, as jobs with their expected results.
//!
//! A case has a title, lines of settings, and the code of its stages, each under `-- STAGE`.
//!
//! A compute shader runs as two groups of two waves. It finds its number in the group in `v0`, that in
//! the dispatch in `v3`, and two awkward values in `v1` and `v2`. It leaves its result in `v4`, which must
//! be the interpreter's. `s[0:3]` has the values, `s[4:7]` the results, and `s[8:9]` points to two T#s
//! and an S#.
//!
//! A draw is one triangle over the whole target, on which each pixel must show its own position. The
//! vertex shader leaves that in `v[4:7]`, and the pixel shader finds and leaves it in `v[8:11]`.

use std::error::Error;

use mersey::{Features, Form, Quirks};
use mersey_gcn::{BufferDescriptor, DataFormat, ImageDescriptor, ImageType, NumberFormat, Stage};
use mersey_job::{
    Draw, Expectation, Job, TargetFormat, Tolerance, Work, parse_number, register_offset,
};

/// The width and the height of a draw's target, and of the images.
const SIDE: u32 = 8;
const THREADS: u32 = 256;

#[rustfmt::skip]
const AWKWARD: [f32; 16] = [
    0.0, -0.0, 1.0, -1.5, 2.5, 0.1, -0.3, 65519.0,
    65520.0, 3e9, -3e9, 8_388_607.5, 2e-38, f32::INFINITY, f32::NEG_INFINITY, f32::NAN,
];

/// What it shows about a driver if a case fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    /// It has this quirk, if the case passes with that.
    Quirk(Quirks),
    /// It has this quirk, and there is no way round it.
    Limit(Quirks),
    /// It lacks this feature, for which Vulkan has no query.
    Feature(Features),
}

#[derive(Clone, Debug, Default)]
pub struct Case {
    pub title: &'static str,
    pub probe: Option<Probe>,
    pub form: Option<Form>,
    tolerance: Tolerance,
    registers: Vec<(u16, u32)>,
    stages: Vec<(Stage, &'static str)>,
}

pub fn cases() -> Vec<Case> {
    let all = include_str!("suite.txt").split("\n== ").skip(1);
    all.map(|text| {
        Case::parse(text).unwrap_or_else(|| panic!("the suite cannot be read at {text}"))
    })
    .collect()
}

/// Maps some words, and gives their address.
fn map(job: &mut Job, name: &str, words: &[u32]) -> Result<u64, Box<dyn Error>> {
    let address = (job.memory.regions().len() as u64 + 1) << 20;
    job.memory.insert_words(name, address, words)?;
    Ok(address)
}

fn records(address: u64, stride: u32, count: u32) -> [u32; 4] {
    BufferDescriptor::typed(
        address,
        stride,
        count,
        DataFormat::F32_32_32_32,
        NumberFormat::Float,
    )
    .0
}

fn set(job: &mut Job, registers: &[(&str, u32)]) {
    let offset = |name| register_offset(name).expect("the suite names real registers");
    job.registers
        .extend(registers.iter().map(|&(name, value)| (offset(name), value)));
}

fn add_program(
    job: &mut Job,
    stage: Stage,
    code: &str,
    user_data: &[u32],
) -> Result<(), Box<dyn Error>> {
    let code = mersey_gcn::assemble(&format!("s_mov_b32 m0, -1\n{code}\ns_endpgm"))?;
    let address = map(job, stage.name(), &code)?;
    // Each has 16 user SGPRs. A compute shader has its group's number after them, and 512 bytes of LDS.
    let more = if stage == Stage::Cs {
        1 << 7 | 1 << 15
    } else {
        0
    };
    let registers = [
        (stage.pgm_lo(), (address >> 8) as u32),
        (stage.rsrc1(), 0x2c_00cf),
        (stage.rsrc2(), 16 << 1 | more),
    ];
    job.registers
        .extend(registers.map(|(register, value)| (register.0, value)));
    job.registers
        .extend((stage.user_data(0).0..).zip(user_data.iter().copied()));
    Ok(())
}

impl Case {
    fn parse(text: &'static str) -> Option<Self> {
        let mut parts = text.split("\n-- ");
        let mut head = parts.next()?.lines();
        let mut case = Self {
            title: head.next()?,
            ..Self::default()
        };
        for line in head {
            let quirk = |name: &str| Quirks::from_name(&name.to_uppercase());
            match Vec::from_iter(line.split_whitespace())[..] {
                ["probes", "quirk", name] => case.probe = Some(Probe::Quirk(quirk(name)?)),
                ["probes", "limit", name] => case.probe = Some(Probe::Limit(quirk(name)?)),
                ["probes", "feature", name] => {
                    case.probe = Some(Probe::Feature(Features::from_name(&name.to_uppercase())?))
                }
                ["form", name] => {
                    case.form = Some(
                        [Form::Lane, Form::Subgroup, Form::Wave]
                            .into_iter()
                            .find(|it| it.to_string() == name)?,
                    )
                }
                ["within", share] => {
                    case.tolerance = share
                        .parse()
                        .ok()
                        .map(|it| Tolerance::F32 { abs: it, rel: it })?
                }
                ["set", name, value] => case
                    .registers
                    .push((register_offset(name)?, parse_number(value)?)),
                _ => return None,
            }
        }
        for part in parts {
            let (name, code) = part.split_at_checked(2)?;
            case.stages.push((
                Stage::ALL
                    .into_iter()
                    .find(|it| it.name().eq_ignore_ascii_case(name))?,
                code,
            ));
        }
        Some(case)
    }

    fn code(&self, stage: Stage) -> Option<&'static str> {
        self.stages.iter().find(|it| it.0 == stage).map(|it| it.1)
    }

    pub fn job(&self) -> Result<Job, Box<dyn Error>> {
        match self.code(Stage::Cs) {
            Some(code) => self.dispatch(code),
            None => self.draw(),
        }
    }

    fn dispatch(&self, code: &str) -> Result<Job, Box<dyn Error>> {
        let mut job = Job::default();
        let pairs = AWKWARD
            .iter()
            .flat_map(|b| AWKWARD.map(|a| [a.to_bits(), b.to_bits()]));
        let values = map(&mut job, "values", &Vec::from_iter(pairs.flatten()))?;
        let results = map(&mut job, "results", &[0; THREADS as usize])?;
        let mut table = Vec::new();
        for (name, factor) in [("first", 0x9e37_79b1u32), ("second", 0x85eb_ca6b)] {
            let texels = Vec::from_iter((0..SIDE * SIDE).map(|it| it.wrapping_mul(factor)));
            let image =
                ImageDescriptor::new(ImageType::D2, DataFormat::F8_8_8_8, NumberFormat::Unorm);
            let image = image
                .with_base(map(&mut job, name, &texels)?)
                .with_tiling_index(8);
            table.extend(image.with_width(SIDE).with_height(SIDE).with_pitch(SIDE).0);
        }
        // It repeats, and filters linearly.
        table.extend([0, 0xfff << 12, 5 << 20, 0]);
        let table = map(&mut job, "table", &table)?;

        let user_data = [
            &records(values, 8, THREADS)[..],
            &records(results, 4, THREADS),
            &[table as u32],
        ]
        .concat();
        let whole = format!(
            "s_lshl_b32 s20, s16, 7\n v_or_b32 v3, s20, v0
             buffer_load_dwordx2 v[1:2], v3, s[0:3], 0 idxen\n s_waitcnt vmcnt(0)
             {code}
             buffer_store_dword v4, v3, s[4:7], 0 idxen"
        );
        add_program(&mut job, Stage::Cs, &whole, &user_data)?;
        set(
            &mut job,
            &[
                ("COMPUTE_NUM_THREAD_X", THREADS / 2),
                ("COMPUTE_NUM_THREAD_Y", 1),
                ("COMPUTE_NUM_THREAD_Z", 1),
            ],
        );
        job.registers.extend(self.registers.iter().copied());
        job.work = Some(Work::Dispatch([2, 1, 1]));

        let expected = mersey_sim::run(&job, &mersey_sim::Settings::default())?;
        let (name, bytes) = (
            "results".to_owned(),
            expected.bytes("results").unwrap_or_default().to_vec(),
        );
        job.expect.push(Expectation {
            name,
            bytes,
            tolerance: self.tolerance,
        });
        Ok(job)
    }

    fn draw(&self) -> Result<Job, Box<dyn Error>> {
        let mut job = Job::default();
        let position = |[x, y]: [f32; 2]| [x, y, 0.5, 1.0];
        let corners =
            [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]].map(|it| position(it).map(f32::to_bits));
        let vertices = records(map(&mut job, "vertices", corners.as_flattened())?, 16, 3);

        let load = self
            .code(Stage::Vs)
            .unwrap_or("buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen");
        let vertex = format!("{load}\n exp pos0 v4, v5, v6, v7 done\n exp param0 v4, v5, v6, v7");
        let steps = |(channel, to)| {
            format!(
                "v_interp_p1_f32 v{to}, v0, attr0.{channel}\n v_interp_p2_f32 v{to}, v1, attr0.{channel}\n"
            )
        };
        let pixel = String::from_iter("xyzw".chars().zip(8..).map(steps))
            + self.code(Stage::Ps).unwrap_or_default()
            + "\n exp mrt0 v8, v9, v10, v11 done vm";
        let earlier = self
            .stages
            .iter()
            .copied()
            .filter(|it| !matches!(it.0, Stage::Vs | Stage::Ps));
        for (stage, code) in earlier.chain([(Stage::Vs, &vertex[..]), (Stage::Ps, &pixel)]) {
            let is_first = matches!(stage, Stage::Ls | Stage::Es)
                || stage == Stage::Vs && self.code(stage).is_none();
            add_program(
                &mut job,
                stage,
                code,
                if is_first { &vertices } else { &[] },
            )?;
        }
        #[rustfmt::skip]
        set(&mut job, &[
            ("VGT_PRIMITIVE_TYPE", 4), ("PA_CL_CLIP_CNTL", 0x8_0000), ("SPI_PS_INPUT_ADDR", 2),
            ("SPI_SHADER_COL_FORMAT", 9), ("CB_SHADER_MASK", 0xf), ("CB_TARGET_MASK", 0xf), ("CB_COLOR0_INFO", 0x738),
        ]);
        job.registers.extend(self.registers.iter().copied());
        job.work = Some(Work::Draw(Draw::new(
            3,
            [SIDE; 2],
            vec![TargetFormat::Rgba32f],
        )));

        let centre = |pixel: u32| (2 * pixel + 1) as f32 / SIDE as f32 - 1.0;
        let pixels = (0..SIDE * SIDE).flat_map(|at| position([at % SIDE, at / SIDE].map(centre)));
        // The corners of tessellated triangles snap to the rasteriser's grid.
        let (bytes, tolerance) = (
            pixels.flat_map(f32::to_le_bytes).collect(),
            Tolerance::F32 {
                abs: 0.02,
                rel: 0.0,
            },
        );
        job.expect.push(Expectation {
            name: "color0".into(),
            bytes,
            tolerance,
        });
        Ok(job)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_quirk_has_a_probe() {
        let probed = cases().into_iter().filter_map(|case| match case.probe? {
            Probe::Quirk(it) | Probe::Limit(it) => Some(it),
            Probe::Feature(_) => None,
        });
        assert_eq!(Quirks::from_iter(probed), Quirks::all());
    }

    #[test]
    fn each_case_is_exact_on_a_host_with_every_feature() {
        for case in cases() {
            let job = case
                .job()
                .unwrap_or_else(|error| panic!("{}: {error}", case.title));
            for stage in mersey_run::compile(&mersey::Profile::default(), &job).unwrap() {
                assert_eq!(stage.reflection().approximations, [], "{}", case.title);
            }
        }
    }
}
