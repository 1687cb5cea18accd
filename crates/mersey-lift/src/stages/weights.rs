//! Whether a pixel shader must be lifted again, with the real weights of its corners.

use mersey_gcn::{Rsrc2, Stage, StagesEn};
use mersey_interface::{Cause, Features, Host, Interpolation};
use mersey_ir::{CornerUse, Input, Op, Primitive, Shader, Value};
use mersey_resolve::State;

use super::Io;
use crate::ops::Snaps;
use crate::rings::Links;

const PARAMETERS: usize = 32;

/// What a pixel shader may know of its primitive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Weights {
    /// Only what the host interpolates.
    #[default]
    Hidden,
    /// The weights, and the corners of the parameters with a bit here.
    Known(u32),
    /// As `Hidden`, since the host has too few locations for the corners.
    Crowded,
}

/// How a lifting has read its parameters.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Parameters {
    /// For each, a bit for each way in which it is interpolated.
    pub modes: [u8; PARAMETERS],
    /// A bit for each that is read otherwise than by plain interpolation, and for each that is
    /// interpolated in several ways.
    pub irregular: u32,
    pub mixed: u32,
    pub are_snapped: bool,
    /// For each axis, the last value that was searched for a weight, and what was found.
    pub likely: [(Value, Option<(Input, Interpolation)>); 2],
}

/// Whether a pixel shader can be given its weights and corners.
fn has_barycentrics(host: &Host, links: Links<'_>, state: &mut State<'_>) -> bool {
    host.features.intersects(Features::CORNERS)
        || links.has_previous
            && host.has(Features::GEOMETRY)
            && links.primitive_numbers() == 0
            && state.bits(StagesEn::FIELDS.gs) == 0
            && state.bits(Stage::Vs.rsrc2().field(Rsrc2::FIELDS.so_en)) == 0
            && matches!(
                state.primitive(),
                Primitive::Points | Primitive::Lines | Primitive::Triangles
            )
}

/// The locations that a shader reads, if a generated stage passes on its corners and weights.
fn locations(shader: &Shader) -> u32 {
    let (mut corners, mut modes, mut weights) =
        ([CornerUse::default(); PARAMETERS], [0u8; PARAMETERS], 0u8);
    for &value in shader.schedule.all() {
        match shader.code[value].op {
            Op::Input(Input::Corner(parameter, component, corner)) => {
                corners[usize::from(parameter)].note(component, corner)
            }
            Op::Input(Input::Varying(parameter, _, mode)) => {
                modes[usize::from(parameter)] |= 1 << mode as u8
            }
            Op::Input(Input::Weight(mode, _)) => weights |= 1 << mode as u8,
            _ => {}
        }
    }
    let plain: u32 = modes
        .iter()
        .chain([&weights])
        .map(|it| it.count_ones())
        .sum();
    plain + corners.iter().map(|it| it.locations()).sum::<u32>()
}

impl Io<'_> {
    /// Whether the stage before can write a flat copy of some parameters, each at a spare location.
    pub fn has_room_for_copies(&self, mut parameters: u32, host: &Host) -> bool {
        let mut taken = 0;
        for (modes, parameter) in self.parameters.modes.into_iter().zip(0..) {
            taken += modes.count_ones();
            parameters &= !(u32::from(modes >> Interpolation::Flat as u8 & 1) << parameter);
        }
        self.links.has_previous
            && taken + parameters.count_ones() <= host.max_locations.min(PARAMETERS as u32)
    }

    /// The weights with which a shader can interpolate by itself what cannot have a flat copy.
    pub fn weights_for_snaps(
        &self,
        shader: &mut Shader,
        host: &Host,
        snaps: Snaps,
    ) -> Option<Weights> {
        if snaps.first.is_some() && host.features.intersects(Features::CORNERS) {
            let known = match self.weights {
                Weights::Hidden | Weights::Crowded => {
                    self.parameters.irregular | self.parameters.mixed
                }
                Weights::Known(known) => known,
            };
            return Some(Weights::Known(known | snaps.parameters));
        }
        let message = "equal corners may interpolate to a neighbour of their value: the host has no \
                       barycentrics, and no stage before can pass on a flat copy";
        shader.approximate(snaps.first, Cause::Precision, message);
        None
    }

    /// The weights for a shader that sees an `unknown` value, or that has a parameter in several
    /// modes and no stage before to repeat that.
    pub fn weights_for_unknown(
        &self,
        shader: &mut Shader,
        host: &Host,
        state: &mut State<'_>,
        unknown: Option<Value>,
    ) -> Option<Weights> {
        if matches!(self.weights, Weights::Known(_))
            && !host.features.intersects(Features::CORNERS)
            && locations(shader) > host.max_locations.min(PARAMETERS as u32)
        {
            return Some(Weights::Crowded);
        }
        let mixed = self.parameters.mixed * u32::from(!self.links.has_previous);
        if unknown.is_none() && mixed == 0 {
            return None;
        }
        let is_step = unknown
            .is_some_and(|value| matches!(shader.code[value].op, Op::Unknown | Op::Expect(_)));
        let parameters = match self.weights {
            // Half of an interpolation is seen, and it could be of any parameter.
            Weights::Known(known) if is_step && known != u32::MAX => Some(u32::MAX),
            Weights::Known(_) | Weights::Crowded => None,
            Weights::Hidden => Some(self.parameters.irregular | mixed),
        };
        if let Some(parameters) = parameters.filter(|_| has_barycentrics(host, self.links, state)) {
            return Some(Weights::Known(parameters));
        }
        let cause = match self.weights {
            Weights::Crowded => "no barycentrics, and too few locations to pass on the corners",
            _ => "no barycentrics",
        };
        let message = format!(
            "the host has {cause}: weights and differences read as 0, and attributes as at the centre"
        );
        shader.approximate(unknown, Cause::MissingFeature, &message);
        None
    }
}
