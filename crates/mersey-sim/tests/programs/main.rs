//! Small programs, with results that follow from the instruction set's definitions.

mod alu;
mod images;
mod memory;
mod neo;
mod rdna;
mod waves;

use mersey_gcn::{BufferDescriptor, Guest, Isa, Register, Rsrc2, Stage};
use mersey_job::{Job, Work};
use mersey_sim::{Error, Settings};

const CODE: u64 = 0x1_0000;
const OUT: u64 = 0x2_0000;
const DATA: u64 = 0x3_0000;

/// A program that leaves each thread's result in `v10`. `s[4:15]` hold `user`, and the region at
/// [`DATA`] holds `data`.
struct Case<'a> {
    /// Instructions, separated by ` / `.
    code: &'a str,
    threads: u32,
    user: &'a [u32],
    data: &'a [u32],
    isa: Isa,
}

const WAVE: Case = Case {
    code: "",
    threads: 64,
    user: &[],
    data: &[0],
    isa: Isa::Base,
};

impl Case<'_> {
    fn job(&self) -> Job {
        let [mask, exec, saved] = match self.isa {
            Isa::Rdna32 => ["s_mov_b32", "exec_lo", "s30"],
            _ => ["s_mov_b64", "exec", "s[30:31]"],
        };
        let source = format!(
            "s_mov_b32 m0, -1 / {mask} {saved}, {exec} / {} / {mask} {exec}, {saved}
             v_lshlrev_b32 v0, 2, v0 / buffer_store_dword v10, v0, s[0:3], 0 offen / s_endpgm",
            self.code
        );
        let mut job = Job::default();
        let code = self.isa.assemble(&source.replace(" / ", "\n")).unwrap();
        let out = vec![0; self.threads as usize];
        for (name, address, words) in [
            ("code", CODE, &*code),
            ("out", OUT, &out),
            ("data", DATA, self.data),
        ] {
            job.memory.insert_words(name, address, words).unwrap();
        }
        let rsrc2 = Rsrc2(0).with_user_sgprs(16).with_compute_lds_size(1);
        let out = BufferDescriptor::raw(OUT, 4 * self.threads)
            .to(self.isa.generation())
            .0;
        let user_data = (0..).map(|i| Stage::Cs.user_data(i));
        let registers = [
            (Register::COMPUTE_PGM_LO, (CODE >> 8) as u32),
            // 16 VGPRs, 40 SGPRs, f32 denormals flushed, f64 ones kept, DX10_CLAMP.
            (Register::COMPUTE_PGM_RSRC1, 0x2c_0103),
            (Register::COMPUTE_PGM_RSRC2, rsrc2.0),
            (Register::COMPUTE_NUM_THREAD_X, self.threads),
            (Register::COMPUTE_NUM_THREAD_Y, 1),
            (Register::COMPUTE_NUM_THREAD_Z, 1),
        ];
        let words = out
            .iter()
            .chain(self.user)
            .zip(user_data)
            .map(|(word, register)| (register, *word));
        job.registers.extend(
            words
                .chain(registers)
                .map(|(register, value)| (register.0, value)),
        );
        if self.isa == Isa::Rdna32 {
            let field = Guest::wave32_field(Stage::Cs);
            job.registers.set(field.dword, field.mask());
        }
        job.work = Some(Work::Dispatch([1; 3]));
        job
    }

    fn try_run(&self) -> Result<Vec<u32>, Error> {
        let mut settings = Settings::default();
        settings.step_limit = 100_000;
        settings.isa = self.isa;
        let results = mersey_sim::run(&self.job(), &settings)?;
        Ok(results.words("out").unwrap())
    }

    /// Checks each thread's result.
    fn gives(&self, expected: impl Fn(u32) -> u32) {
        let expected: Vec<_> = (0..self.threads).map(expected).collect();
        assert_eq!(self.try_run().unwrap(), expected, "{}", self.code);
    }
}

/// The result of thread 0.
fn first(code: &str, user: &[u32], data: &[u32]) -> u32 {
    Case {
        code,
        user,
        data,
        ..WAVE
    }
    .try_run()
    .unwrap()[0]
}
