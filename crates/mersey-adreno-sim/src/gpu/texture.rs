//! Category 5: textures, and what reads across a quad.

use mersey::adreno::Prefetch;
use mersey_adreno_isa::Opcode::{self, *};
use mersey_adreno_isa::field::DESTINATION;
use mersey_adreno_isa::field::texture::*;
use mersey_adreno_isa::{Gpu, Place, Type};
use mersey_gcn::{ImageDescriptor, Select};
use mersey_sim::{Level, Lookup};

use super::registers::Wait;
use super::{Bindings, Device, Name, Result, Row, Slot, Wave, lanes};
use crate::{Error, Hazard};

type Texels = [[u32; 4]; 64];

/// The change of a float along x (0) or y (1), in the lane's own row or column, or else in the
/// first.
fn change(row: &Row, lane: usize, axis: usize, is_fine: bool) -> f32 {
    let near = lane & !if is_fine { 1 << axis } else { 3 };
    f32::from_bits(row[near | 1 << axis]) - f32::from_bits(row[near])
}

/// What a420's filter makes of the alpha of an sRGB texel.
fn as_if_srgb(alpha: u32) -> u32 {
    f32::from_bits(alpha).powf(2.2).to_bits()
}

/// Whether a view gives floats, in the order in which they are stored.
fn is_plain(view: ImageDescriptor) -> bool {
    view.dst_sel() == Select::IDENTITY && !view.number_format().is_integer()
}

impl Wave<'_> {
    pub(super) fn texture(
        &mut self,
        opcode: Opcode,
        word: u64,
        device: &Device,
        bindings: &Bindings,
    ) -> Result<()> {
        let is_direct = !IS_INDIRECT.is_set(word) || opcode == Isam && MODE.get(word) == 6;
        if !(is_direct || self.is_bindless(word))
            || !IS_FULL.is_set(word)
            || Type::at(TYPE, word).is_half()
        {
            return Err(Hazard::NotSimulated(
                "this kind of indirect texture, or halves in category 5".into(),
            ));
        }
        // Each of these four serves one lane of a quad.
        let part = [Samgp0, Samgp1, Samgp2, Samgp3]
            .iter()
            .position(|&it| it == opcode);
        let resume = self.predication;
        if let Some(part) = part {
            self.predication = Some((0, self.running() & 0x1111_1111_1111_1111 << part));
        }
        // The first pass of a fine derivative gives nothing yet.
        if matches!(opcode, Dsxpp | Dsypp) && !IS_PROJECTED.is_set(word) {
            self.across_quad(opcode, word)?;
            return self.release_sources(None);
        }
        let results = match opcode {
            Dsx | Dsy | Dsxpp | Dsypp | QuadShuffle => self.across_quad(opcode, word)?,
            _ => self.read_texture(
                if part.is_some() { Samgq } else { opcode },
                word,
                device,
                bindings,
            )?,
        };
        self.deliver(
            Name::full(DESTINATION.get(word)),
            MASK.get(word),
            &results,
            Wait::Sy,
        )?;
        self.predication = resume;
        Ok(())
    }

    /// Starts a sample at the weights in `r0.x`, before the wave runs.
    pub fn prefetch(
        &mut self,
        (prefetch, first): (Prefetch, u32),
        device: &Device,
        bindings: &Bindings,
    ) -> std::result::Result<(), Error> {
        self.progress.owes_release = true;
        self.sample_varyings(prefetch, device, bindings)
            .and_then(|texels| match first {
                ..64 => self.deliver(
                    Name::full(first),
                    (1 << prefetch.components) - 1,
                    &texels,
                    Wait::Sy,
                ),
                _ => Err(Hazard::OutOfRange("the register of a prefetch".into())),
            })
            .map_err(|hazard| self.shader.error(0, hazard))
    }

    fn sample_varyings(
        &mut self,
        prefetch: Prefetch,
        device: &Device,
        bindings: &Bindings,
    ) -> Result<Texels> {
        let [x, y] = [0, 1].map(|at| {
            self.interpolate(u32::from(prefetch.location) + at, Some(Place::Register(0)))
        });
        let (position, mut texels) = ([x?, y?, [0; 64]], [[0; 4]; 64]);
        let slots = (
            bindings.textures.get(usize::from(prefetch.texture)),
            bindings.samplers.get(usize::from(prefetch.sampler)),
        );
        let (image, &sampler) = match slots {
            (Some(Slot::Null), Some(_)) => return Ok(texels),
            (Some(Slot::Image(image) | Slot::AstcSrgb(image)), Some(sampler)) => (image, sampler),
            _ => return Err(Hazard::OutOfRange("a slot of a prefetch".into())),
        };
        for lane in lanes(self.running()) {
            let changes =
                [0, 1].map(|way| position.each_ref().map(|row| change(row, lane, way, false)));
            let lookup = Lookup {
                position: position.each_ref().map(|row| f32::from_bits(row[lane])),
                layer: 0,
                reference: None,
                offset: [0; 3],
                level: Level::Changes(changes, 0.0),
            };
            texels[lane] = image.sample(&device.memory, sampler, lookup)?;
        }
        Ok(texels)
    }

    /// Whether two registers name a texture and a sampler of set 0, for each lane.
    fn is_bindless(&self, word: u64) -> bool {
        self.shader.gpu == Gpu::A630
            && IS_INDIRECT.is_set(word)
            && MODE.get(word) == 2
            && SET.get(word) == 0
    }

    fn across_quad(&mut self, opcode: Opcode, word: u64) -> Result<Texels> {
        if opcode == QuadShuffle && (self.shader.gpu != Gpu::A630 || LANES.get(word) == 0)
            || MASK.get(word) != 1
        {
            return Err(Hazard::NotSimulated(format!("this {}", opcode.mnemonic())));
        }
        let row = self.read_all(Name::full(SOURCES[0].get(word)), 1)?[0];
        Ok(std::array::from_fn(|lane| match opcode {
            QuadShuffle => [row[lane ^ LANES.get(word) as usize]; 4],
            _ => {
                [change(
                    &row,
                    lane,
                    usize::from(matches!(opcode, Dsy | Dsypp)),
                    matches!(opcode, Dsxpp | Dsypp),
                )
                .to_bits(); 4]
            }
        }))
    }

    fn read_texture(
        &mut self,
        opcode: Opcode,
        word: u64,
        device: &Device,
        bindings: &Bindings,
    ) -> Result<Texels> {
        let number = TEXTURE.get(word) & if IS_INDIRECT.is_set(word) { 15 } else { 127 };
        let is_bindless = self.is_bindless(word);
        let descriptors =
            self.read_all(Name::full(SOURCES[2].get(word)), 2 * u32::from(is_bindless))?;
        let axes = if !is_bindless
            && matches!(
                bindings.textures.get(number as usize),
                Some(Slot::Buffer(_))
            ) {
            1
        } else {
            2 + IS_3D.get(word)
        };
        let (layer_at, offsets) = (axes + IS_SHADOW.get(word), axes * HAS_OFFSET.get(word));
        let count = layer_at + IS_ARRAY.get(word) + u32::from(opcode == Isamm);
        let first = self.read_all(
            Name::full(SOURCES[0].get(word)),
            if opcode == Samgq {
                count.max(4) + 2 * axes
            } else {
                count
            },
        )?;
        let second = self.read_all(
            Name::full(SOURCES[1].get(word)),
            offsets + u32::from(matches!(opcode, Isaml | Samb | Saml)),
        )?;
        let (axes, memory, mut results) = (axes as usize, &device.memory, [[0; 4]; 64]);

        for lane in lanes(self.running()) {
            let (at, extra) = (
                |index: usize| first[index][lane],
                |index: usize| second.get(index).map_or(0, |row| row[lane]),
            );
            let along = |read: &dyn Fn(usize) -> u32| {
                [0, 1, 2].map(|axis| if axis < axes { read(axis) } else { 0 })
            };
            let (layer, last) = (
                if IS_ARRAY.is_set(word) {
                    at(layer_at as usize)
                } else {
                    0
                },
                extra(offsets as usize),
            );
            let (slots, number) = if is_bindless {
                (&bindings.bindless, descriptors[0][lane])
            } else {
                (&bindings.textures, number)
            };
            let absent = || Hazard::OutOfRange(format!("texture {number}"));
            let slot = slots.get(number as usize).ok_or_else(absent)?;
            let image = match slot {
                Slot::Sampler(_) => return Err(absent()),
                Slot::Null => continue,
                Slot::Buffer(range) => {
                    let mut bytes = [[0; 4]; 4];
                    let address =
                        Some(range.start + 4 * u64::from(at(0))).filter(|&it| it < range.end);
                    memory.0.read(
                        address.ok_or_else(|| Hazard::OutOfRange(format!("dword {}", at(0))))?,
                        bytes.as_flattened_mut(),
                    );
                    results[lane] = bytes.map(u32::from_le_bytes);
                    continue;
                }
                Slot::Image(image) | Slot::AstcSrgb(image) => image,
            };
            let changes = |read: &dyn Fn(usize, usize) -> f32| {
                [0, 1].map(|way| along(&|axis| read(way, axis).to_bits()).map(f32::from_bits))
            };
            let level = match opcode {
                Sam | Samb | Getlod => Level::Changes(
                    changes(&|way, axis| change(&first[axis], lane, way, false)),
                    f32::from_bits(last),
                ),
                Samgq => Level::Changes(
                    changes(&|way, axis| {
                        f32::from_bits(at(count.max(4) as usize + way * axes + axis))
                    }),
                    0.0,
                ),
                _ => Level::Given(f32::from_bits(last)),
            };
            let lookup = Lookup {
                position: along(&at).map(f32::from_bits),
                layer: f32::from_bits(layer) as u32 & 0xffff,
                reference: IS_SHADOW.is_set(word).then(|| f32::from_bits(at(axes))),
                offset: if offsets > 0 {
                    along(&extra).map(|it| it as i32)
                } else {
                    [0; 3]
                },
                level,
            };
            let sampler = || {
                let number = if is_bindless {
                    descriptors[1][lane]
                } else {
                    SAMPLER.get(word)
                };
                match bindings.bindless.get(number as usize) {
                    _ if !is_bindless => bindings.samplers.get(number as usize).copied(),
                    Some(&Slot::Sampler(state)) => Some(state),
                    _ => None,
                }
                .ok_or_else(|| Hazard::OutOfRange(format!("sampler {number}")))
            };
            results[lane] = match opcode {
                Isam | Isaml => image.load(
                    memory,
                    image.address(along(&at), layer, last).ok_or_else(|| {
                        Hazard::OutOfRange(format!("a texel of texture {number}"))
                    })?,
                ),
                Sam | Samb | Saml | Samgq => image.sample(memory, sampler()?, lookup)?,
                Getlod => image
                    .level(memory, sampler()?, lookup)?
                    .map(|it| (256.0 * f32::from_bits(it)).round() as i32 as u32),
                Gather4r | Gather4g | Gather4b | Gather4a
                    if self.shader.gpu == Gpu::A420 && !is_plain(image.image()) =>
                {
                    return Err(Hazard::Illegal(
                        "an a420 gathers wrongly through a swizzle, and from integers",
                    ));
                }
                Gather4r | Gather4g | Gather4b | Gather4a => image.gather(
                    memory,
                    sampler()?,
                    lookup,
                    (opcode.number() - Gather4r.number()) as usize,
                )?,
                _ => return Err(Hazard::NotSimulated(opcode.mnemonic().into())),
            };
            if matches!(
                (slot, self.shader.gpu, opcode),
                (
                    Slot::AstcSrgb(_),
                    Gpu::A420,
                    Isam | Isaml | Sam | Samb | Saml | Samgq
                )
            ) {
                results[lane][3] = as_if_srgb(results[lane][3]);
            }
        }
        Ok(results)
    }
}
