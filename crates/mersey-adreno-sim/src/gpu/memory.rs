//! Category 6: every kind of memory, and shuffles. Lanes take their turns in order, and helpers
//! write nothing.

use mersey_adreno_isa::Opcode::{self, *};
use mersey_adreno_isa::field::{DESTINATION, Field, memory::*};
use mersey_adreno_isa::{Gpu, Type};

use super::registers::Wait;
use super::{Bindings, Device, Name, Result, Row, Slot, Wave, lanes};
use crate::Hazard;

/// On an a420, the constant with the address of the first slot.
const FIRST_ADDRESS: usize = 4 * 448;

/// The first dword of one lane's access.
#[derive(Clone, Copy, Default)]
enum Spot {
    /// In a null image.
    #[default]
    Nowhere,
    Device(u64),
    /// The texel at this address of the image in a slot.
    Texel((bool, usize), u64),
    Local(usize),
    Private(usize),
}

type Spots = [Spot; 64];

fn out_of_range<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(Hazard::OutOfRange(what.to_string()))
}

fn atomic(opcode: Opcode, is_signed: bool, old: u32, data: &[u32]) -> Result<u32> {
    let is_less = if is_signed {
        (data[0] as i32) < old as i32
    } else {
        data[0] < old
    };
    Ok(match opcode.mnemonic().rsplit('.').next() {
        Some("add") => old.wrapping_add(data[0]),
        Some("sub") => old.wrapping_sub(data[0]),
        Some("xchg") => data[0],
        Some("cmpxchg") => {
            if old == data[1] {
                data[0]
            } else {
                old
            }
        }
        Some("min") => {
            if is_less {
                data[0]
            } else {
                old
            }
        }
        Some("max") => {
            if is_less {
                old
            } else {
                data[0]
            }
        }
        Some("and") => old & data[0],
        Some("or") => old | data[0],
        Some("xor") => old ^ data[0],
        _ => return Err(Hazard::NotSimulated(opcode.mnemonic().into())),
    })
}

/// What one instruction reaches.
struct Access<'a> {
    word: u64,
    device: &'a mut Device,
    bindings: &'a mut Bindings,
}

impl Wave<'_> {
    fn operand(&mut self, word: u64, field: Field, count: u32) -> Result<Vec<Row>> {
        self.read_all(Name::full(field.get(word)), count)
    }

    /// An operand that is a number if a flag is set.
    fn general(
        &mut self,
        word: u64,
        (field, is_number): (Field, bool),
        count: u32,
    ) -> Result<Vec<Row>> {
        if is_number {
            Ok(vec![[field.get(word); 64]])
        } else {
            self.operand(word, field, count)
        }
    }

    fn each(&self, mut spot: impl FnMut(usize) -> Result<Spot>) -> Result<Spots> {
        let mut spots = [Spot::Nowhere; 64];
        lanes(self.running()).try_for_each(|lane| spot(lane).map(|it| spots[lane] = it))?;
        Ok(spots)
    }

    /// `count` dwords at an address in registers plus an offset, in the memory that the opcode
    /// names.
    fn addressed(
        &mut self,
        opcode: Opcode,
        access: &Access<'_>,
        (field, offsets): (Field, Row),
        count: u32,
    ) -> Result<Spots> {
        let is_global =
            matches!(opcode, Ldg | LdgA | Stg | StgA) || opcode.mnemonic().starts_with("atomic.g");
        let halves = self.operand(
            access.word,
            field,
            1 + u32::from(is_global && self.shader.gpu == Gpu::A630),
        )?;
        let (bytes, private) = (4 * u64::from(count), u64::from(self.shader.private_bytes));
        self.each(|lane| {
            let address = match &halves[..] {
                [low, high] => (u64::from(high[lane]) << 32 | u64::from(low[lane]))
                    .wrapping_add_signed((offsets[lane] as i32).into()),
                _ => halves[0][lane].wrapping_add(offsets[lane]).into(),
            };
            let (windows, end) = (&access.device.windows, address.saturating_add(bytes));
            match opcode {
                _ if address % 4 != 0 => Err(Hazard::Illegal("an address is not aligned")),
                _ if is_global => {
                    match windows[..windows.partition_point(|it| it.0.start <= address)].last() {
                        Some((window, start)) if end <= window.end => {
                            Ok(Spot::Device(start + (address - window.start)))
                        }
                        _ => out_of_range(format_args!("the address {address:#x}")),
                    }
                }
                Ldp | Stp if end <= private => {
                    Ok(Spot::Private((lane as u64 * private + address) as usize))
                }
                Ldp | Stp => out_of_range(format_args!("byte {address} of private memory")),
                _ if end <= access.device.local.len() as u64 => Ok(Spot::Local(address as usize)),
                _ => out_of_range(format_args!("byte {address} of local memory")),
            }
        })
    }

    /// `count` dwords or a texel of a slot. An a420 names the place by its `address` too, and the
    /// two must agree.
    fn in_slot(
        &mut self,
        access: &Access<'_>,
        address: Option<(Field, bool)>,
        count: u32,
    ) -> Result<Spots> {
        let (word, bindings) = (access.word, &*access.bindings);
        let is_direct = if address.is_some() {
            SLOT_IS_NUMBER.is_set(word)
        } else {
            SLOT_MODE.get(word) == 0
        };
        let numbers = self.general(word, (SLOT, is_direct), 1)?[0];
        let number = numbers[lanes(self.running()).next().unwrap_or(0)] as usize;
        let is_bindless = address.is_none() && IS_BINDLESS.is_set(word);
        if is_bindless && SET.get(word) != 0 {
            return out_of_range("a set other than 0");
        }
        let Some(slot) = bindings.storage_at(is_bindless, number) else {
            return out_of_range(format_args!("slot {number}"));
        };
        let axes = if matches!(slot, Slot::Buffer(_)) {
            1
        } else {
            DIMENSIONS.get(word) + 1
        };
        let position = self.general(
            word,
            (SECOND, address.is_some() && SECOND_IS_NUMBER.is_set(word)),
            axes,
        )?;
        if let Some(address) = address {
            let (given, constant) = (self.general(word, address, 1)?[0], |at: usize| {
                bindings
                    .constants
                    .get(FIRST_ADDRESS + 4 * number + at)
                    .copied()
                    .flatten()
            });
            let steps = if matches!(slot, Slot::Buffer(_)) {
                [Some(4); 3]
            } else {
                [3, 1, 2].map(constant)
            };
            let expected = |lane: usize| {
                position
                    .iter()
                    .zip(steps)
                    .try_fold(constant(0)?, |sum, (row, step)| {
                        Some(sum.wrapping_add(row[lane].wrapping_mul(step?)))
                    })
            };
            if lanes(self.running()).any(|lane| expected(lane) != Some(given[lane])) {
                return Err(Hazard::Illegal(
                    "its address and its position name different places",
                ));
            }
        }
        self.each(|lane| {
            let number = if address.is_none() && SLOT_MODE.get(word) == 2 {
                numbers[lane] as usize
            } else {
                number
            };
            let Some(slot) = bindings.storage_at(is_bindless, number) else {
                return out_of_range(format_args!("slot {number}"));
            };
            match slot {
                Slot::Sampler(_) => out_of_range(format_args!("an image in slot {number}")),
                Slot::Null => Ok(Spot::Nowhere),
                Slot::Buffer(range) => match range.start + 4 * u64::from(position[0][lane]) {
                    address if address + 4 * u64::from(count) <= range.end => {
                        Ok(Spot::Device(address))
                    }
                    _ => out_of_range(format_args!("dword {} of slot {number}", position[0][lane])),
                },
                Slot::Image(image) | Slot::AstcSrgb(image) => {
                    let (axes, at) = (
                        usize::from(image.image().image_type().dimensions()),
                        |axis: usize| position.get(axis).map_or(0, |row| row[lane]),
                    );
                    let address = image.address(
                        [0, 1, 2].map(|axis| if axis < axes { at(axis) } else { 0 }),
                        at(axes),
                        0,
                    );
                    address.map_or_else(
                        || out_of_range(format_args!("a texel of slot {number}")),
                        |it| Ok(Spot::Texel((is_bindless, number), it)),
                    )
                }
            }
        })
    }

    /// Reads the dwords at a spot, and then writes any that `update` gives for them.
    fn touch(
        &mut self,
        access: &mut Access<'_>,
        spot: Spot,
        count: usize,
        update: impl FnOnce([u32; 4]) -> Result<Option<[u32; 4]>>,
    ) -> Result<[u32; 4]> {
        let (memory, mut bytes) = (&mut access.device.memory, [0; 16]);
        let held = match spot {
            Spot::Nowhere => return Ok([0; 4]),
            Spot::Texel((is_bindless, slot), address) => {
                let Some(Slot::Image(image) | Slot::AstcSrgb(image)) =
                    access.bindings.storage_at(is_bindless, slot)
                else {
                    unreachable!("a texel is of an image")
                };
                let old = image.load(memory, address);
                update(old)?.map_or(Ok(()), |new| image.store(memory, address, new))?;
                return Ok(old);
            }
            Spot::Device(address) => {
                memory.0.read(address, &mut bytes[..4 * count]);
                &mut bytes[..4 * count]
            }
            Spot::Local(at) => &mut access.device.local[at..][..4 * count],
            Spot::Private(at) => &mut self.private[at..][..4 * count],
        };
        let old = std::array::from_fn(|at| {
            held.as_chunks()
                .0
                .get(at)
                .map_or(0, |&it| u32::from_le_bytes(it))
        });
        if let Some(new) = update(old)? {
            held.copy_from_slice(&new.map(u32::to_le_bytes).as_flattened()[..4 * count]);
            if let Spot::Device(address) = spot {
                memory.0.write(address, held);
            }
        }
        Ok(old)
    }

    /// Writes those of each lane's values that are in `mask`, and lets go of the sources.
    pub(super) fn deliver(
        &mut self,
        first: Name,
        mask: u32,
        values: &[[u32; 4]; 64],
        wait: Wait,
    ) -> Result<()> {
        for at in (0..4).filter(|at| mask >> at & 1 != 0) {
            self.registers.write(
                first.plus(at),
                self.running(),
                &values.map(|it| it[at as usize]),
                Some(wait),
            )?;
        }
        self.release_sources(Some(Some(wait)))
    }

    pub(super) fn memory(
        &mut self,
        opcode: Opcode,
        word: u64,
        device: &mut Device,
        bindings: &mut Bindings,
    ) -> Result<()> {
        let is_new = matches!(opcode, Ldp | Stp | Ldlw | Stlw);
        if Type::at(TYPE, word).bytes() != 4 || is_new && self.shader.gpu != Gpu::A630 {
            return Err(Hazard::Illegal(
                "this GPU, or its simulator, has no such access",
            ));
        }
        let access = &mut Access {
            word,
            device,
            bindings,
        };
        let (count, components, offset) = (
            COUNT.get(word).min(4),
            COMPONENTS.get(word) + 1,
            |field: Field| [field.signed(word) as u32; 64],
        );
        let scaled = |index: &Row| {
            index.map(|it| {
                (it << INDEX_SHIFT.get(word))
                    .wrapping_add(INDEX_ADDEND.get(word))
                    .wrapping_mul(4)
            })
        };
        let (spots, count, value) = match opcode {
            Ldg | Ldl | Ldp | Ldlw => (
                self.addressed(opcode, access, (LOAD_ADDRESS, offset(LOAD_OFFSET)), count)?,
                count,
                None,
            ),
            Stg | Stl | Stp | Stlw => (
                self.addressed(opcode, access, (STORE_ADDRESS, offset(STORE_OFFSET)), count)?,
                count,
                Some(VALUE),
            ),
            LdgA | StgA => {
                let (address, index, value) = if opcode == LdgA {
                    (LOAD_ADDRESS, VALUE, None)
                } else {
                    (STORE_ADDRESS, DESTINATION, Some(VALUE))
                };
                let offsets = scaled(&self.operand(word, index, 1)?[0]);
                (
                    self.addressed(opcode, access, (address, offsets), count)?,
                    count,
                    value,
                )
            }
            LdibB => (self.in_slot(access, None, components)?, components, None),
            StibB => (
                self.in_slot(access, None, components)?,
                components,
                Some(DESTINATION),
            ),
            Ldgb if IS_TYPED.is_set(word) && components > 1 => {
                return Err(Hazard::Illegal("an a420 loads one channel of an image"));
            }
            Ldgb => (
                self.in_slot(
                    access,
                    Some((FIRST, FIRST_IS_NUMBER.is_set(word))),
                    components,
                )?,
                components,
                None,
            ),
            Stgb | Stib => (
                self.in_slot(
                    access,
                    Some((DESTINATION, DESTINATION_IS_NUMBER.is_set(word))),
                    components,
                )?,
                components,
                Some(VALUE),
            ),
            Ldc => (self.in_uniforms(access, components)?, components, None),
            _ if opcode.is_atomic() => return self.atomic(opcode, access),
            _ => return self.within_core(opcode, word, access.bindings),
        };
        let (mut results, count) = ([[0; 4]; 64], count as usize);
        let Some(value) = value else {
            for lane in lanes(self.running()) {
                results[lane] = self.touch(access, spots[lane], count, |_| Ok(None))?;
            }
            return self.deliver(
                Name::full(DESTINATION.get(word)),
                (1 << count) - 1,
                &results,
                if matches!(opcode, Ldl | Ldlw) {
                    Wait::Ss
                } else {
                    Wait::Sy
                },
            );
        };
        let rows = self.operand(word, value, count as u32)?;
        for lane in lanes(
            self.running()
                & if opcode == Stp {
                    u64::MAX
                } else {
                    !self.helpers
                },
        ) {
            self.touch(access, spots[lane], count, |_| {
                Ok(Some(std::array::from_fn(|at| {
                    rows.get(at).map_or(0, |row| row[lane])
                })))
            })?;
        }
        self.release_sources(Some(None))
    }

    fn in_uniforms(&mut self, access: &Access<'_>, count: u32) -> Result<Spots> {
        let word = access.word;
        let (rows, number) = (
            self.general(word, (SECOND, SECOND_IS_NUMBER.is_set(word)), 1)?[0],
            SLOT.get(word) as usize,
        );
        self.each(|lane| {
            match (
                access.bindings.uniforms.get(number),
                16 * u64::from(rows[lane]) + 4 * u64::from(DIMENSIONS.get(word)),
            ) {
                (Some(Slot::Buffer(range)), byte)
                    if range.start + byte + 4 * u64::from(count) <= range.end =>
                {
                    Ok(Spot::Device(range.start + byte))
                }
                _ => out_of_range(format_args!(
                    "row {} of uniform buffer {number}",
                    rows[lane]
                )),
            }
        })
    }

    fn atomic(&mut self, opcode: Opcode, access: &mut Access<'_>) -> Result<()> {
        let (word, count) = (
            access.word,
            1 + u32::from(opcode.mnemonic().ends_with("cmpxchg")),
        );
        let (spots, data, wait) = match opcode.mnemonic().split('.').nth(1) {
            Some("b") => (
                self.in_slot(access, None, 1)?,
                DESTINATION.get(word) + 1,
                Wait::Sy,
            ),
            Some("s") => (
                self.in_slot(access, Some((VALUE, false)), 1)?,
                FIRST.get(word),
                Wait::Sy,
            ),
            memory => (
                self.addressed(opcode, access, (FIRST, [0; 64]), 1)?,
                SECOND.get(word),
                if memory == Some("g") {
                    Wait::Sy
                } else {
                    Wait::Ss
                },
            ),
        };
        let (rows, mut results) = (self.read_all(Name::full(data), count)?, [[0; 4]; 64]);
        for lane in lanes(self.running()) {
            let (data, writes) = (
                Vec::from_iter(rows.iter().map(|row| row[lane])),
                self.helpers >> lane & 1 == 0,
            );
            let update = |old: [u32; 4]| {
                Ok(
                    Some([atomic(opcode, Type::at(TYPE, word) == Type::S32, old[0], &data)?; 4])
                        .filter(|_| writes),
                )
            };
            results[lane] = self.touch(access, spots[lane], 1, update)?;
        }
        self.deliver(Name::full(DESTINATION.get(word)), 1, &results, wait)
    }

    /// The instructions that reach no memory.
    fn within_core(&mut self, opcode: Opcode, word: u64, bindings: &mut Bindings) -> Result<()> {
        let (name, running) = (Name::full(DESTINATION.get(word)), self.running());
        match opcode {
            Ldlv => {
                let values = self.interpolate(LOAD_OFFSET.get(word), None)?;
                self.deliver(name, 1, &values.map(|it| [it; 4]), Wait::Ss)
            }
            Stc => {
                for (row, number) in self
                    .operand(word, VALUE, COUNT.get(word))?
                    .iter()
                    .zip(name.number as usize..)
                {
                    bindings
                        .constants
                        .resize(bindings.constants.len().max(number + 1), None);
                    bindings.constants[number] = lanes(running).next().map(|lane| row[lane]);
                }
                self.constants_epoch = self.registers.epoch(Wait::Ss);
                self.release_sources(Some(None))
            }
            Shfl => {
                let (values, amounts) = (
                    self.operand(word, VALUE, 1)?[0],
                    self.general(word, (SECOND, SECOND_IS_NUMBER.is_set(word)), 1)?[0],
                );
                let (amount, size) = (
                    amounts[lanes(running).next().unwrap_or(0)] as usize,
                    self.shader.wave_size as usize,
                );
                if lanes(running).any(|lane| amounts[lane] as usize != amount) {
                    return Err(Hazard::Illegal(
                        "the amount of a shuffle differs between lanes",
                    ));
                }
                let source = |lane: usize| match SHUFFLE_MODE.get(word) {
                    1 => lane ^ amount,
                    2 => lane.wrapping_sub(amount),
                    3 => lane.wrapping_add(amount),
                    6 => lane.wrapping_sub(amount) % size,
                    _ => (lane + amount) % size,
                };
                let read = |lane| {
                    Some(source(lane))
                        .filter(|&it| it < size.min(64) && running >> it & 1 != 0)
                        .map_or(0x5eed_f00d, |it| values[it])
                };
                self.deliver(
                    name,
                    1,
                    &std::array::from_fn(|lane| [read(lane); 4]),
                    Wait::Ss,
                )
            }
            _ => Err(Hazard::NotSimulated(opcode.mnemonic().into())),
        }
    }
}
