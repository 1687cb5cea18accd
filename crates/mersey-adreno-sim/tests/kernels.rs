//! The simulator against Mesa's own code: it must get each kernel right, and notice a wait that is
//! taken away.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use mersey_adreno_isa::field::{JP, REPEAT, SS, SY, alu, alu3, flow};
use mersey_adreno_isa::{Gpu, Opcode};
use mersey_adreno_sim::gpu::{Bindings, Device, Name, Shader, Slot, Wave, run_group};
use mersey_adreno_sim::{Error, Hazard};
use mersey_job::GuestMemory;
use serde::Deserialize;

#[derive(Deserialize)]
struct Buffer {
    index: usize,
    #[serde(default)]
    address: Option<u64>,
    words: Vec<u32>,
}

#[derive(Deserialize)]
struct Kernel {
    name: String,
    gpu_id: u32,
    local_size: [u32; 3],
    groups: [u32; 3],
    wave_size: u32,
    local_id: String,
    group_id: String,
    shared_bytes: usize,
    private_bytes: u32,
    consts: BTreeMap<String, u32>,
    ubos: Vec<Buffer>,
    buffers: Vec<Buffer>,
    expected_buffer_1: Vec<u32>,
    compare: String,
    tolerance: f32,
    #[serde(skip)]
    code: Vec<u64>,
}

/// The number of `r2.y` or `c2.y`.
fn number(name: &str) -> u32 {
    let (row, column) = name[1..].split_once('.').unwrap();
    4 * row.parse::<u32>().unwrap() + "xyzw".find(column).unwrap() as u32
}

fn kernels() -> Vec<Kernel> {
    let folder = PathBuf::from(
        std::env::var_os("MERSEY_ADRENO").expect("MERSEY_ADRENO names the folder of Mesa's code"),
    )
    .join("kernels");
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let load = |path: PathBuf| {
        let code = fs::read(path.with_extension("bin"))
            .unwrap()
            .as_chunks()
            .0
            .iter()
            .map(|&it| u64::from_le_bytes(it))
            .collect();
        Kernel {
            code,
            ..serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
        }
    };
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "json"))
        .map(load)
        .collect()
}

impl Kernel {
    fn gpu(&self) -> Gpu {
        if self.gpu_id == 420 {
            Gpu::A420
        } else {
            Gpu::A630
        }
    }

    /// Buffer 1 after a run of some code.
    fn run(&self, code: &[u64]) -> Result<Vec<u32>, Error> {
        let (mut memory, mut bindings, mut windows) =
            (GuestMemory::new(), Bindings::default(), Vec::new());
        for (buffer, at) in self.buffers.iter().chain(&self.ubos).zip(1..) {
            let (start, bytes) = (at << 20, 4 * buffer.words.len() as u64);
            memory
                .insert_words(&format!("b{at}"), start, &buffer.words)
                .unwrap();
            windows.extend(buffer.address.map(|it| (it..it + bytes, start)));
            let lists = if at as usize > self.buffers.len() {
                vec![&mut bindings.uniforms]
            } else {
                vec![
                    &mut bindings.storage,
                    &mut bindings.textures,
                    &mut bindings.bindless,
                ]
            };
            for slots in lists {
                slots.resize_with(slots.len().max(buffer.index + 1), || Slot::Null);
                slots[buffer.index] = Slot::Buffer(start..start + bytes);
            }
        }
        bindings.constants.resize(2048, None);
        self.consts
            .iter()
            .for_each(|(name, &value)| bindings.constants[number(name) as usize] = Some(value));
        windows.sort_by_key(|it| it.0.start);
        let (mut device, mut shader) = (
            Device::new(memory, 1 << 20),
            Shader::new(self.gpu(), code.iter().copied()),
        );
        (device.windows, shader.wave_size, shader.private_bytes) =
            (windows, self.wave_size, self.private_bytes);

        let split = |index: u32, size: [u32; 3]| {
            [
                index % size[0],
                index / size[0] % size[1],
                index / (size[0] * size[1]),
            ]
        };
        let threads: u32 = self.local_size.iter().product();
        // A simulated wave has at most 64 lanes. The one kernel that fills wider ones has no wave operation.
        let width = self.wave_size.min(64);
        for group in (0..self.groups.iter().product()).map(|index| split(index, self.groups)) {
            device.local = vec![0; self.shared_bytes];
            let mut waves = Vec::new();
            for first in (0..threads).step_by(width as usize) {
                let mut wave = Wave::new(&shader, u64::MAX >> (64 - width.min(threads - first)));
                for axis in 0..3 {
                    wave.preload(Name::full(number(&self.local_id) + axis), |lane| {
                        split(first + lane as u32, self.local_size)[axis as usize]
                    })?;
                    match &self.group_id[..1] {
                        "c" => {
                            bindings.constants[(number(&self.group_id) + axis) as usize] =
                                Some(group[axis as usize])
                        }
                        _ => wave.preload(Name::full(number(&self.group_id) + axis), |_| {
                            group[axis as usize]
                        })?,
                    }
                }
                waves.push(wave);
            }
            run_group(waves, &mut device, &mut bindings)?;
        }
        Ok(device
            .memory
            .0
            .region("b2")
            .unwrap()
            .bytes()
            .as_chunks()
            .0
            .iter()
            .map(|&it| u32::from_le_bytes(it))
            .collect())
    }
}

#[test]
#[ignore = "it needs the corpus"]
fn corpus_kernels_give_their_results() {
    let kernels = kernels();
    assert_eq!(kernels.len(), 37);
    for kernel in kernels {
        let name = format!("{} on the a{}", kernel.name, kernel.gpu_id);
        let results = kernel
            .run(&kernel.code)
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(results.len(), kernel.expected_buffer_1.len());
        for (at, (&found, &expected)) in results.iter().zip(&kernel.expected_buffer_1).enumerate() {
            let [a, b] = [found, expected].map(f32::from_bits);
            let is_near =
                kernel.compare == "f32" && (a - b).abs() <= kernel.tolerance * b.abs().max(1.0);
            assert!(
                found == expected || is_near,
                "{name}: dword {at} is {found:#x}, not {expected:#x}"
            );
        }
    }
}

/// A word without the slots that it adds.
fn without_delay(word: u64, opcode: Opcode) -> u64 {
    word & !match opcode.category() {
        0 => flow::REPEAT.mask(),
        2 if !REPEAT.is_set(word) => alu::NOPS.mask(),
        3 if !REPEAT.is_set(word) => alu3::NOPS.mask(),
        _ => 0,
    }
}

/// Mesa places some waits that no lane of these runs needs, so not every removal can be noticed.
#[test]
#[ignore = "it needs the corpus"]
fn corpus_kernels_have_a_hazard_without_a_wait() {
    type Case = (
        &'static str,
        fn(u64, Opcode) -> u64,
        fn(&Hazard) -> bool,
        f64,
    );
    let cases: [Case; 4] = [
        (
            "delays",
            without_delay,
            |it| matches!(it, Hazard::MissingDelay(..)),
            0.9,
        ),
        (
            "(ss)",
            |word, opcode| {
                if matches!(opcode.category(), 5 | 6) {
                    word
                } else {
                    word & !SS.mask()
                }
            },
            |it| matches!(it, Hazard::MissingSs(_)),
            0.8,
        ),
        (
            "(sy)",
            |word, _| word & !SY.mask(),
            |it| matches!(it, Hazard::MissingSy(_) | Hazard::MissingSs(_)),
            0.8,
        ),
        (
            "(jp)",
            |word, _| word & !JP.mask(),
            |it| matches!(it, Hazard::MissingJp(_)),
            0.7,
        ),
    ];
    for (what, remove, is_it, share) in cases {
        let (mut removed, mut noticed) = (0, 0);
        for kernel in kernels() {
            for (at, &word) in kernel.code.iter().enumerate() {
                let mut code = kernel.code.clone();
                code[at] = remove(word, Opcode::of(kernel.gpu(), word).unwrap());
                removed += u32::from(code[at] != word);
                if code[at] != word
                    && let Err(Error::Hazard { hazard, .. }) = kernel.run(&code)
                {
                    noticed += u32::from(is_it(&hazard));
                }
            }
        }
        println!("{what}: {noticed} of {removed} removals are hazards");
        assert!(f64::from(noticed) >= share * f64::from(removed), "{what}");
    }
}
