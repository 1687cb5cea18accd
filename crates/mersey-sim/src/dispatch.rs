//! Runs the groups of a dispatch one after another, and the waves of a group in turns.

use mersey_gcn::{Family, Fields, Guest, Instruction, Opcode};
use mersey_job::{Job, Results, Work};

use crate::control::{self, Status};
use crate::error::{Error, Unsupported};
use crate::launch::Launch;
use crate::memory::Memory;
use crate::trace::{Store, Tracer};
use crate::wave::Wave;
use crate::{Order, Settings, buffer, data_share, flat, image, scalar_memory, vector};

/// How many instructions a wave runs before the next has its turn, so that it may wait for one.
const TURN: u32 = 4096;
const GDS_BYTES: u32 = 0x10000;
const MAX_INSTRUCTION_DWORDS: usize = 5;

/// All that the waves share.
struct Machine<'a> {
    launch: Launch<'a>,
    settings: &'a Settings,
    memory: Memory,
    lds: Memory,
    gds: Memory,
    steps: u64,
    on_store: Option<&'a mut dyn FnMut(Store)>,
    /// The group and the wave whose turn it is.
    running: ([u32; 3], u32),
    /// Every earlier wave of its group has ended, or waits at a barrier.
    has_turn: bool,
}

pub(crate) fn run<'a>(
    job: &'a Job,
    settings: &'a Settings,
    on_store: Option<&'a mut dyn FnMut(Store)>,
    mut tracer: Option<Tracer>,
) -> Result<Results, Error> {
    let Some(Work::Dispatch(groups)) = job.work else {
        return Err(Error::NotCompute);
    };
    let guest = match Guest::of_console(job.guest) {
        ps5 if ps5.isa.is_rdna() => ps5,
        _ => Guest::with_isa(settings.isa),
    };
    let launch = Launch::new(guest, &job.registers)?;
    if let Some(Tracer { watch, .. }) = tracer {
        let group_exists = (0..3).all(|axis| watch.group[axis] < groups[axis]);
        if !group_exists || watch.wave >= launch.wave_count() || watch.lane >= launch.guest.lanes {
            return Err(Error::NotWatchable(watch));
        }
    }
    let group_count = groups
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul);
    if group_count > settings.step_limit {
        return Err(Error::StepLimit(settings.step_limit));
    }
    let mut machine = Machine {
        launch,
        settings,
        memory: Memory(job.memory.clone(), on_store.is_some().then(Vec::new)),
        on_store,
        running: Default::default(),
        has_turn: false,
        lds: Memory::share(0),
        gds: Memory::share(GDS_BYTES),
        steps: 0,
    };
    let [width, height, _] = groups.map(u64::from);
    // Each group runs to its end, so none can wait at a counter for one that has yet to start.
    let order = match settings.order {
        Order::Backward if !machine.may_count_in_order() => Order::Backward,
        _ => Order::Forward,
    };
    for index in order.of(group_count) {
        let group = [
            index % width,
            index / width % height,
            index / width / height,
        ];
        machine.run_group(group.map(|it| it as u32), &mut tracer)?;
    }
    Ok(Results {
        memory: machine.memory.0,
        ..Results::default()
    })
}

impl Order {
    /// The numbers below `count`, in this order.
    fn of(self, count: u64) -> impl Iterator<Item = u64> {
        (0..count).map(move |index| match self {
            Self::Forward => index,
            Self::Backward => count - 1 - index,
        })
    }
}

impl Machine<'_> {
    /// Whether any dword from the entry to the end of its region starts a `ds_ordered_count`.
    fn may_count_in_order(&self) -> bool {
        let (entry, bytes) = (
            self.launch.entry,
            self.memory.0.bytes_at(self.launch.entry).len(),
        );
        (0..bytes as u64).step_by(4).any(|at| {
            self.fetch(entry + at, 0)
                .is_ok_and(|it| it.opcode == Opcode::DsOrderedCount)
        })
    }

    fn run_group(&mut self, group: [u32; 3], tracer: &mut Option<Tracer>) -> Result<(), Error> {
        self.lds = Memory::share(self.launch.lds_bytes());
        let numbers = self.settings.order.of(self.launch.wave_count().into());
        let mut waves: Vec<_> = (numbers.map(|number| number as u32))
            .map(|number| (number, self.launch.wave(group, number), Status::Running))
            .collect();
        while !waves.is_empty() {
            // Waves that have ended are gone from the list, so a barrier does not wait for them.
            let released = waves.iter().all(|wave| wave.2 == Status::AtBarrier);
            let is_awake =
                |it: &&(u32, Wave, Status)| matches!(it.2, Status::Running | Status::AtCounter);
            let first = waves.iter().filter(is_awake).map(|it| it.0).min();
            for (number, wave, status) in &mut waves {
                self.has_turn = first == Some(*number);
                if released || *status == Status::Running || self.has_turn {
                    let watched =
                        |it: &&mut Tracer| (it.watch.group, it.watch.wave) == (group, *number);
                    self.running = (group, *number);
                    *status = self.take_turn(wave, tracer.as_mut().filter(watched))?;
                }
            }
            waves.retain(|wave| wave.2 != Status::Ended);
        }
        Ok(())
    }

    fn take_turn(
        &mut self,
        wave: &mut Wave,
        mut tracer: Option<&mut Tracer>,
    ) -> Result<Status, Error> {
        for _ in 0..TURN {
            if self.steps == self.settings.step_limit {
                return Err(Error::StepLimit(self.steps));
            }
            self.steps += 1;
            let offset = wave.pc.wrapping_sub(self.launch.entry) as i64;
            let instruction = self.fetch(wave.pc, offset)?;
            if instruction.opcode == Opcode::DsOrderedCount && !self.has_turn {
                return Ok(Status::AtCounter);
            }
            let before = tracer.is_some().then(|| wave.clone());
            wave.pc = (wave.pc & !3) + 4 * u64::from(instruction.size);
            let status =
                (self.execute(wave, &instruction)).map_err(|cause| Error::Unsupported {
                    offset,
                    instruction: instruction.to_string(),
                    cause,
                })?;
            if let Some((tracer, before)) = tracer.as_mut().zip(before) {
                tracer.line(offset, &instruction, &before, wave);
            }
            if let Some((written, on_store)) = self.memory.1.as_mut().zip(self.on_store.as_mut()) {
                let (group, wave) = self.running;
                written.drain(..).for_each(|addresses| {
                    on_store(Store {
                        addresses,
                        offset,
                        instruction,
                        group,
                        wave,
                    })
                });
            }
            if status != Status::Running {
                return Ok(status);
            }
        }
        Ok(Status::Running)
    }

    fn fetch(&self, pc: u64, offset: i64) -> Result<Instruction, Error> {
        if self.memory.0.bytes_at(pc).is_empty() {
            return Err(Error::Unmapped(pc));
        }
        let mut bytes = [[0; 4]; MAX_INSTRUCTION_DWORDS];
        self.memory.0.read(pc & !3, bytes.as_flattened_mut());
        (self.launch.guest.isa.decode(&bytes.map(u32::from_le_bytes)))
            .map_err(|cause| Error::BadCode { offset, cause })
    }

    fn execute(
        &mut self,
        wave: &mut Wave,
        instruction: &Instruction,
    ) -> Result<Status, Unsupported> {
        let Self {
            memory, lds, gds, ..
        } = self;
        let opcode = instruction.opcode;
        match (&instruction.fields, opcode.family()) {
            (Fields::ScalarAlu(alu), _) => return control::run(wave, opcode, alu),
            (Fields::ScalarMemory(fields), _) => {
                scalar_memory::run(wave, memory, self.steps, opcode, fields)?
            }
            _ if wave.mode.vskip() => {}
            (Fields::VectorAlu(alu), _) => vector::run(wave, lds, opcode, *alu),
            (Fields::DataShare(fields), Family::DataShare(operation)) => {
                let share = if fields.gds { gds } else { lds };
                data_share::run(wave, share, opcode.signature(), operation, fields)?;
            }
            (Fields::Buffer(fields), Family::Memory(access)) => {
                buffer::run(wave, [memory, lds], opcode.signature(), access, fields)?;
            }
            (Fields::Flat(fields), Family::Memory(access)) => {
                flat::run(wave, [memory, lds], opcode.signature(), access, fields)?;
            }
            (Fields::Image(fields), _) if (fields.a16 || fields.d16) && !wave.isa.is_rdna() => {
                return Err(Unsupported::NarrowImageOperands);
            }
            (Fields::Image(fields), Family::Image(operation)) => {
                image::run(
                    wave,
                    (memory, self.launch.border_table()),
                    operation,
                    fields,
                )?;
            }
            (Fields::Interp(_) | Fields::Export(_), _) => return Err(Unsupported::Graphics),
            // What is left works on caches, and there are none.
            _ => {}
        }
        Ok(Status::Running)
    }
}
