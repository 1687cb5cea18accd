//! Runs the stages before the rasteriser, each on some lanes.

use mersey::InputRate;
use mersey::adreno::{Generation, Input, Output};
use mersey_gcn::{DataFormat, Guest, NumberFormat};
use mersey_sim::load_element;

use super::{Bound, Result, Stage};
use crate::gpu::{Device, Name, Wave, lanes};

/// The outputs of one lane.
#[derive(Clone, Debug, Default)]
pub(super) struct Outputs(Vec<(Output, [u32; 4])>);

impl Outputs {
    pub fn find(&self, what: Output) -> Option<[u32; 4]> {
        self.0.iter().find(|it| it.0 == what).map(|it| it.1)
    }

    /// Zeros, if there is no such output.
    pub fn get(&self, what: Output) -> [u32; 4] {
        self.find(what).unwrap_or_default()
    }

    pub fn all(&self) -> impl Iterator<Item = (Output, [u32; 4])> {
        self.0.iter().copied()
    }
}

impl Stage {
    /// The outputs of each lane of a wave that has ended, unless it is a helper or was killed.
    pub(super) fn outputs(
        &self,
        wave: &mut Wave<'_>,
        launched: u64,
    ) -> Result<Vec<Option<Outputs>>> {
        let live = launched & !wave.helpers;
        let mut all = Vec::from_iter(
            (0..64 - launched.leading_zeros())
                .map(|lane| (live >> lane & 1 != 0).then(Outputs::default)),
        );
        for placed in &self.program().outputs {
            let rows: Vec<_> = (0..placed.count)
                .map(|at| {
                    wave.output(
                        Name {
                            number: placed.register + at,
                            is_half: placed.is_half,
                        },
                        live,
                    )
                })
                .collect::<Result<_>>()?;
            for lane in lanes(live) {
                // Only colours are left in half registers.
                let widen = |bits: u32| match placed.is_half {
                    true => half::f16::from_bits(bits as u16).to_f32().to_bits(),
                    false => bits,
                };
                all[lane].get_or_insert_default().0.push((
                    placed.what,
                    std::array::from_fn(|at| rows.get(at).map_or(0, |row| widen(row[lane]))),
                ));
            }
        }
        Ok(all)
    }
}

impl Bound<'_> {
    /// Runs so many lanes, in as many waves as that takes.
    pub(super) fn run(
        &mut self,
        count: usize,
        device: &mut Device,
        input: impl Fn(Input, usize) -> [u32; 4],
    ) -> Result<Vec<Option<Outputs>>> {
        let (stage, size, mut all) = (
            self.stage,
            self.stage.program().wave_size as usize,
            Vec::new(),
        );
        for first in (0..count).step_by(size) {
            let launched = u64::MAX >> (64 - size.min(count - first));
            let mut wave = stage.launch(launched, |what, lane| input(what, first + lane))?;
            if wave.run(device, &mut self.bindings)? != crate::gpu::Stop::End {
                return super::unsupported("a barrier outside a compute shader, which would hang");
            }
            all.extend(stage.outputs(&mut wave, launched)?);
        }
        Ok(all)
    }

    /// Runs a vertex shader. `bases` are the draw's first vertex and instance, which the indices
    /// lack.
    pub(super) fn shade_vertices(
        &mut self,
        indices: &[u32],
        instance: u32,
        bases: [u32; 2],
        device: &mut Device,
        other: impl Fn(Input, usize) -> [u32; 4],
    ) -> Result<Vec<Outputs>> {
        let (stage, mut attributes) = (self.stage, Vec::new());
        for (input, &words) in stage
            .reflection()
            .vertex_inputs
            .iter()
            .zip(&stage.vertex_buffers)
        {
            let buffer = Guest::of_console(self.guest).buffer(words);
            let format = input.format.map_or(
                (buffer.data_format(), buffer.number_format()),
                |(data, number)| {
                    (
                        DataFormat::from_bits(data.into()),
                        NumberFormat::from_bits(number.into()),
                    )
                },
            );
            let fetch = |&index: &u32| {
                let index = if input.rate == InputRate::Instance {
                    instance.wrapping_add(bases[1])
                } else {
                    index.wrapping_add(bases[0])
                };
                let is_there = format.0 != DataFormat::Invalid
                    && (index < buffer.records() || buffer.stride() == 0 && buffer.records() > 0);
                let address = buffer.base()
                    + u64::from(input.offset)
                    + u64::from(index) * u64::from(buffer.stride());
                Ok(if is_there {
                    load_element(&device.memory, address, format)?
                } else {
                    [0; 4]
                })
            };
            attributes.push((
                input.location,
                indices.iter().map(fetch).collect::<Result<Vec<_>>>()?,
            ));
        }
        let first = if stage.program().generation == Generation::A4xx {
            0
        } else {
            bases[0]
        };
        let outputs = self.run(indices.len(), device, |what, at| match what {
            Input::Attribute(location) => attributes
                .iter()
                .find(|it| it.0 == location)
                .map_or([0; 4], |it| it.1[at]),
            Input::VertexId => [indices[at].wrapping_add(first); 4],
            Input::InstanceId => [instance; 4],
            _ => other(what, at),
        })?;
        Ok(outputs.into_iter().flatten().collect())
    }
}
