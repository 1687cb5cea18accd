//! Runs the fragment shader on the quads of a primitive, and writes the targets.

use mersey::adreno::{Input, Output, Varying};
use mersey::{Interpolation, NumberClass};
use mersey_gcn::{ClipCntl, ColorInfo, ColorMask, Register};
use mersey_job::{Draw, Job, Picture, TargetFormat};

use super::raster::Triangle;
use super::vertex::Outputs;
use super::{Bound, Result, unsupported};
use crate::Error;
use crate::gpu::Device;

/// Vulkan's places of 1, 2, 4 and 8 samples, in sixteenths of a pixel.
const SAMPLES: [&[[u32; 2]]; 4] = [
    &[[8, 8]],
    &[[12, 12], [4, 4]],
    &[[6, 2], [14, 6], [2, 10], [10, 14]],
    &[
        [9, 5],
        [7, 11],
        [13, 9],
        [5, 3],
        [3, 13],
        [1, 7],
        [11, 15],
        [15, 1],
    ],
];
const CENTRE: [u32; 2] = SAMPLES[0][0];

fn floats(bits: [u32; 4]) -> [f64; 4] {
    bits.map(|it| f32::from_bits(it).into())
}

/// A place in a pixel.
fn place([x, y]: [u32; 2], within: [u32; 2]) -> [f64; 2] {
    [16 * x + within[0], 16 * y + within[1]].map(|it| f64::from(it) / 16.0)
}

/// One lane: its pixel, and the samples that it shades.
#[derive(Clone, Copy)]
struct Fragment {
    pixel: [u32; 2],
    coverage: u32,
}

/// A triangle that is being painted.
struct Surface<'a> {
    triangle: Triangle,
    corners: [&'a Outputs; 3],
    varyings: Vec<[u32; 3]>,
    layer: u32,
}

pub(super) struct Painter<'a> {
    job: &'a Job,
    draw: &'a Draw,
    shader: Option<Bound<'a>>,
    viewports: Vec<[u32; 4]>,
    samples: &'static [[u32; 2]],
    clips_depth: bool,
    /// For each target, the components of each sample.
    targets: Vec<Vec<[u32; 4]>>,
}

impl<'a> Painter<'a> {
    pub fn new(
        job: &'a Job,
        draw: &'a Draw,
        shader: Option<Bound<'a>>,
        window: Option<u32>,
    ) -> Result<Self> {
        if draw.depth.is_some() || draw.stencil || draw.blend {
            return unsupported("depth, stencil or blending");
        }
        let whole = window.map_or([0, 0, draw.width, draw.height], |size| [0, 0, size, size]);
        let control = ClipCntl(job.registers.get(Register::PA_CL_CLIP_CNTL.0));
        Ok(Self {
            job,
            draw,
            shader,
            viewports: if window.is_some() || draw.viewports.is_empty() {
                vec![whole]
            } else {
                draw.viewports.clone()
            },
            samples: SAMPLES[draw.samples.ilog2() as usize],
            clips_depth: !control.clip_disable() && control.0 >> 26 & 3 == 0,
            targets: vec![
                vec![
                    [0; 4];
                    (draw.width * draw.height * draw.layers * draw.samples) as usize
                ];
                draw.targets.len()
            ],
        })
    }

    pub fn paint(&mut self, vertices: &[&Outputs], number: u32, device: &mut Device) -> Result<()> {
        let Some(shader) = &self.shader else {
            return Ok(());
        };
        let (first, locations) = (vertices[0], &shader.stage.program().varyings);
        let viewport = self
            .viewports
            .get(first.get(Output::Viewport)[0] as usize)
            .unwrap_or(&self.viewports[0])
            .map(f64::from);
        let position = |vertex: &Outputs| floats(vertex.get(Output::Position));
        // Each corner is a vertex, a position and a place in a point.
        let triangles = match *vertices {
            [a, b, c] | [a, _, b, _, c, _] => {
                vec![[a, b, c].map(|it| (it, position(it), [0.0f32; 2]))]
            }
            [point] => {
                let (size, [x, y, z, w]) = (
                    point
                        .find(Output::PointSize)
                        .map_or(1.0, |it| floats(it)[0]),
                    position(point),
                );
                let corner = |at: [f32; 2]| {
                    (
                        point,
                        [
                            x + f64::from(2.0 * at[0] - 1.0) * size * w / viewport[2],
                            y + f64::from(2.0 * at[1] - 1.0) * size * w / viewport[3],
                            z,
                            w,
                        ],
                        at,
                    )
                };
                vec![
                    [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]].map(corner),
                    [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(corner),
                ]
            }
            _ => return unsupported("lines"),
        };
        let is_culled = (0..8).any(|at| {
            vertices
                .iter()
                .all(|it| floats(it.get(Output::CullDistance(at)))[0] < 0.0)
        });
        for corners in triangles.into_iter().filter(|_| !is_culled) {
            let Some(triangle) = Triangle::new(corners.map(|it| it.1), viewport) else {
                continue;
            };
            let varying = |varying: &Varying| match *varying {
                Varying::Smooth(parameter, at) => {
                    corners.map(|it| it.0.get(Output::Parameter(parameter))[usize::from(at)])
                }
                Varying::Flat(parameter, at) => {
                    [first.get(Output::Parameter(parameter))[usize::from(at)]; 3]
                }
                Varying::PointCoord(axis) => corners.map(|it| it.2[usize::from(axis)].to_bits()),
                Varying::Layer => [first.get(Output::Layer)[0]; 3],
                _ => [number; 3],
            };
            let surface = Surface {
                triangle,
                corners: corners.map(|it| it.0),
                varyings: locations.iter().map(varying).collect(),
                layer: first.get(Output::Layer)[0],
            };
            self.fill(&surface, viewport, device)?;
        }
        Ok(())
    }

    fn coverage(&self, surface: &Surface<'_>, pixel: [u32; 2], viewport: [f64; 4]) -> u32 {
        let covers = |at: [f64; 2]| {
            let is_in_view = (0..2).all(|axis| {
                (viewport[axis]..viewport[axis] + viewport[2 + axis]).contains(&at[axis])
            });
            is_in_view && surface.triangle.covers(at) && {
                let place = surface.triangle.at(at);
                let distance = |what| place.mix(surface.corners.map(|it| floats(it.get(what))[0]));
                let mut planes = surface.corners[0]
                    .all()
                    .filter(|it| matches!(it.0, Output::ClipDistance(_)));
                (!self.clips_depth || (-1e-9..=1.0 + 1e-9).contains(&place.depth))
                    && planes.all(|it| distance(it.0) >= 0.0)
            }
        };
        let is_inside = pixel[0] < self.draw.width
            && pixel[1] < self.draw.height
            && surface.layer < self.draw.layers;
        self.samples
            .iter()
            .zip(0..)
            .map(|(&within, at)| u32::from(is_inside && covers(place(pixel, within))) << at)
            .sum()
    }

    fn fill(
        &mut self,
        surface: &Surface<'_>,
        viewport: [f64; 4],
        device: &mut Device,
    ) -> Result<()> {
        let Some(program) = self.shader.as_ref().map(|it| it.stage.program()) else {
            return Ok(());
        };
        let ([low, high], size) = (surface.triangle.bounds, [self.draw.width, self.draw.height]);
        let [xs, ys] = [0, 1].map(|axis| {
            (low[axis] as u32 & !1..(high[axis].ceil() as u32).min(size[axis])).step_by(2)
        });
        let quads = ys.flat_map(|y| {
            xs.clone()
                .map(move |x| [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]])
        });
        let quads = Vec::from_iter(quads.map(|quad| {
            quad.map(|pixel| Fragment {
                pixel,
                coverage: self.coverage(surface, pixel, viewport),
            })
        }));
        for sample in 0..if program.per_sample {
            self.draw.samples
        } else {
            1
        } {
            let shaded = if program.per_sample {
                1 << sample
            } else {
                u32::MAX
            };
            let own = quads.iter().map(|quad| {
                quad.map(|it| Fragment {
                    coverage: it.coverage & shaded,
                    ..it
                })
            });
            let fragments = Vec::from_iter(
                own.filter(|quad| quad.iter().any(|it| it.coverage != 0))
                    .flatten(),
            );
            for wave in fragments.chunks(program.wave_size as usize) {
                self.shade(surface, wave, sample, device)?;
            }
        }
        Ok(())
    }

    fn shade(
        &mut self,
        surface: &Surface<'_>,
        fragments: &[Fragment],
        sample: u32,
        device: &mut Device,
    ) -> Result<()> {
        use Interpolation::*;
        let Some(Bound {
            stage, bindings, ..
        }) = &mut self.shader
        else {
            return Ok(());
        };
        let (stage, program, samples) = (*stage, stage.program(), self.samples);
        let covered: u64 = fragments
            .iter()
            .zip(0..)
            .map(|(it, lane)| u64::from(it.coverage != 0) << lane)
            .sum();
        let launched = if program.needs_helpers {
            u64::MAX >> (64 - fragments.len())
        } else {
            covered
        };
        let own = if program.per_sample {
            samples[sample as usize]
        } else {
            CENTRE
        };
        let mut wave = stage.launch(launched, |what, lane| {
            let Fragment { pixel, coverage } = fragments[lane];
            let at = |within| surface.triangle.at(place(pixel, within));
            let is_partial = coverage != 0 && coverage.count_ones() as usize != samples.len();
            let centroid = if is_partial {
                samples[coverage.trailing_zeros() as usize]
            } else {
                CENTRE
            };
            let pair = |weights: [f64; 3]| {
                [weights[1], weights[2], 0.0, 0.0].map(|it| (it as f32).to_bits())
            };
            match what {
                Input::Barycentric(PerspectiveCenter) => pair(at(CENTRE).perspective),
                Input::Barycentric(PerspectiveCentroid) => pair(at(centroid).perspective),
                Input::Barycentric(PerspectiveSample) => pair(at(own).perspective),
                Input::Barycentric(LinearCentroid) => pair(at(centroid).linear),
                Input::Barycentric(LinearSample) => pair(at(own).linear),
                Input::Barycentric(_) => pair(at(CENTRE).linear),
                Input::FragCoord => [
                    16 * pixel[0] + own[0],
                    16 * pixel[1] + own[1],
                    (at(own).depth as f32).to_bits(),
                    (at(own).inverse_w as f32).to_bits(),
                ],
                Input::Face => {
                    [if surface.triangle.is_front {
                        0
                    } else {
                        u32::MAX
                    }; 4]
                }
                Input::SampleId => [sample; 4],
                _ => [coverage; 4],
            }
        })?;
        (wave.helpers, wave.varyings) = (launched & !covered, &surface.varyings);
        for input in &program.inputs {
            if let Input::Prefetch(prefetch) = input.what {
                wave.prefetch((prefetch, input.register), device, bindings)?;
            }
        }
        wave.run(device, bindings)?;
        for (fragment, outputs) in fragments.iter().zip(stage.outputs(&mut wave, launched)?) {
            outputs.map_or(Ok(()), |outputs| {
                self.write(stage.reflection(), (*fragment, surface.layer), &outputs)
            })?;
        }
        Ok(())
    }

    fn write(
        &mut self,
        reflection: &mersey::Reflection,
        (fragment, layer): (Fragment, u32),
        outputs: &Outputs,
    ) -> Result<()> {
        let (draw, register) = (self.draw, |register: Register| {
            self.job.registers.get(register.0)
        });
        let coverage = fragment.coverage
            & outputs
                .find(Output::SampleMask)
                .map_or(u32::MAX, |it| it[0]);
        let first = (((layer * draw.height + fragment.pixel[1]) * draw.width + fragment.pixel[0])
            * draw.samples) as usize;
        for (target, number) in reflection
            .targets
            .iter()
            .zip(0..)
            .filter(|(it, _)| !it.second_source && (it.location as usize) < draw.targets.len())
        {
            let (location, color) = (target.location as u8, outputs.get(Output::Color(number)));
            let format = draw.targets[usize::from(location)];
            if (target.class == NumberClass::Float)
                != matches!(format, TargetFormat::Rgba8 | TargetFormat::Rgba32f)
            {
                return Err(Error::BadJob(format!(
                    "target {location} is {format}, but by its registers the shader writes {:?}",
                    target.class
                )));
            }
            let (order, mask) = (
                ColorInfo(register(Register::cb_color_info(location)))
                    .swap()
                    .order(4),
                ColorMask(register(Register::CB_TARGET_MASK)).target(location),
            );
            for (to, &from) in order
                .iter()
                .enumerate()
                .filter(|&(_, from)| mask >> from & 1 != 0)
            {
                let component = if target.swapped { to } else { from.into() };
                for sample in (0..draw.samples as usize).filter(|at| {
                    coverage >> at & u32::from(target.components) >> component & 1 != 0
                }) {
                    self.targets[usize::from(location)][first + sample][to] = color[component];
                }
            }
        }
        Ok(())
    }

    /// A float is the average of its samples, and any other number is the first.
    pub fn finish(self) -> Vec<Picture> {
        let picture = |(samples, &format): (&Vec<[u32; 4]>, &TargetFormat)| {
            let mut bytes = Vec::new();
            for (pixel, at) in samples
                .chunks(self.samples.len())
                .flat_map(|pixel| (0..4).map(move |at| (pixel, at)))
            {
                let mean = |store: fn(f32) -> f32| {
                    pixel
                        .iter()
                        .map(|it| store(f32::from_bits(it[at])))
                        .reduce(|a, b| a + b)
                        .unwrap_or(0.0)
                        / pixel.len() as f32
                };
                match format {
                    TargetFormat::Rgba8 => bytes.push(
                        mean(|it| (255.0 * it.clamp(0.0, 1.0)).round_ties_even()).round() as u8,
                    ),
                    TargetFormat::Rgba32f if pixel.len() > 1 => {
                        bytes.extend(mean(|it| it).to_le_bytes())
                    }
                    _ => bytes.extend(pixel[0][at].to_le_bytes()),
                }
            }
            Picture {
                format,
                width: self.draw.width,
                height: self.draw.height * self.draw.layers,
                bytes,
            }
        };
        self.targets
            .iter()
            .zip(&self.draw.targets)
            .map(picture)
            .collect()
    }
}
