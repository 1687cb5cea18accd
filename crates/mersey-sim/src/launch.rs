//! The registers with which the waves of a workgroup start. All others are zero.

use mersey_gcn::{Guest, NumThreads, Register, Rsrc1, Rsrc2, Stage, TmpringSize};
use mersey_job::RegisterFile;

use crate::error::Error;

use crate::wave::{Apertures, Wave};

/// The compute stage's state.
pub(crate) struct Launch<'a> {
    registers: &'a RegisterFile,
    threads: [u32; 3],
    rsrc2: Rsrc2,
    pub guest: &'static Guest,
    pub entry: u64,
}

impl<'a> Launch<'a> {
    pub fn new(guest: &'static Guest, registers: &'a RegisterFile) -> Result<Self, Error> {
        let get = |register: Register| registers.get(register.0);
        let threads =
            [0, 1, 2].map(|i| NumThreads(get(Register::COMPUTE_NUM_THREAD_X.plus(i))).full());
        let count = threads.into_iter().map(u64::from).product();
        if !(1..=2048).contains(&count) {
            return Err(Error::GroupSize(count));
        }
        Ok(Self {
            registers,
            threads,
            rsrc2: Rsrc2(get(Stage::Cs.rsrc2())),
            guest: guest.in_stage(Stage::Cs, registers),
            entry: u64::from(get(Stage::Cs.pgm_hi()) & 0xff) << 40
                | u64::from(get(Stage::Cs.pgm_lo())) << 8,
        })
    }

    fn thread_count(&self) -> u32 {
        self.threads.iter().product()
    }

    pub fn wave_count(&self) -> u32 {
        self.thread_count().div_ceil(self.guest.lanes)
    }

    pub fn lds_bytes(&self) -> u32 {
        self.rsrc2.lds_bytes(Stage::Cs).min(0x10000)
    }

    /// The address of the table of border colours.
    pub fn border_table(&self) -> u64 {
        let [low, high] = Stage::Cs
            .border_table()
            .map(|it| u64::from(self.registers.get(it.0)));
        (high & 0xff) << 40 | low << 8
    }

    fn apertures(&self) -> Apertures {
        let [bases, hidden] = [
            Register::SH_MEM_BASES,
            Register::SH_HIDDEN_PRIVATE_BASE_VMID,
        ]
        .map(|it| self.registers.get(it.0));
        let window = |base: u32| Some(base << 16).filter(|&it| it != 0);
        Apertures {
            lds: window(bases >> 16),
            scratch: window(bases & 0xffff).map(|it| it | u32::from(!self.guest.isa.is_rdna())),
            scratch_base: u64::from(hidden) << 16,
        }
    }

    /// Wave `number` of a group. Threads fill its lanes in order, x first.
    pub fn wave(&self, group: [u32; 3], number: u32) -> Wave {
        let rsrc1 = Rsrc1(self.registers.get(Stage::Cs.rsrc1().0));
        let mut wave = Wave::new(self.guest.isa, number, self.entry, rsrc1, self.apertures());
        let sgprs = self.sgprs(group, number);
        wave.sgprs[..sgprs.len()].copy_from_slice(&sgprs);
        let [width, height, _] = self.threads;
        let loaded = self.rsrc2.tidig_comp_cnt() as usize + 1;
        for (lane, thread) in (0..wave.lanes()).zip(number * self.guest.lanes..self.thread_count())
        {
            wave.set_exec(wave.exec() | 1 << lane);
            let place = [
                thread % width,
                thread / width % height,
                thread / width / height,
            ];
            for (register, value) in wave.vgprs.iter_mut().zip(place).take(loaded) {
                register[lane] = value;
            }
        }
        wave
    }

    /// User data, then the system registers that are enabled.
    fn sgprs(&self, group: [u32; 3], number: u32) -> Vec<u32> {
        let rsrc2 = self.rsrc2;
        let user_count = (rsrc2.user_sgprs() as u8).min(Stage::USER_DATA_DWORDS);
        let user_data = (0..user_count).map(|i| self.registers.get(Stage::Cs.user_data(i).0));
        let group_id = (0..3).filter(|axis| rsrc2.tgid_en() >> axis & 1 != 0);
        let group_info = self.wave_count() | number << 6 | u32::from(number == 0) << 31;
        // Groups run one after another, so they can all use the same scratch memory.
        let ring = TmpringSize(self.registers.get(Register::COMPUTE_TMPRING_SIZE.0));
        let scratch_offset = number * ring.wave_size() * 1024;
        user_data
            .chain(group_id.map(|axis| group[axis]))
            .chain(rsrc2.tg_size_en(Stage::Cs).then_some(group_info))
            .chain(rsrc2.scratch_en().then_some(scratch_offset))
            .collect()
    }
}
