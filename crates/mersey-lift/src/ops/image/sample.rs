//! Instructions with a sampler: what they ask for, and the one operation of the host that serves
//! nearly all of them.
//!
//! The address registers come in this order: offset, bias, reference, derivatives, coordinates,
//! then the level or its clamp. How many there are of each depends on the type in the T#.

use mersey_gcn::{
    DataFormat, Image, ImageKind, ImageModifiers as Has, ImageOperation, ImageType, MipFilter,
    NumberFormat, Stage,
};
use mersey_interface::adreno::Generation;
use mersey_interface::{
    Cause, Features, ImageView, NumberClass, Resource, SamplerControl, ViewFormat,
};
use mersey_ir::{Builder, Lod, Op, Sampling, Type, Value};

use super::address::{Address, Term};
use super::{Handle, Target, Texel, Texels, Values, components, cube, moved};

use crate::ops::{Lifter, alu::float};
use mersey_resolve::{ImageQuestion, Reading, SamplerMode as Mode, SamplerQuestion, Subject};

/// Where the level of detail comes from.
#[derive(Clone)]
pub(super) enum Detail {
    /// The coordinates in the quad, and maybe a bias.
    Implicit(Option<Value>),
    Explicit(Value),
    /// The derivatives of the position in x and in y.
    Gradient([Values; 2]),
}

/// Who compares texels with a reference.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Comparison {
    None,
    Host(Value),
    /// Vulkan compares only depth formats, and not in a volume.
    Shader(Value),
}

/// What an instruction asks of an image and a sampler.
#[derive(Clone)]
pub(super) struct Request {
    pub target: Target,
    pub texels: Texels,
    pub sampler: Handle,
    /// The normalised coordinate along each dimension.
    pub position: Values,
    /// The same in the texels of the first level, if that is how the guest gave it.
    pub in_texels: Option<Values>,
    /// The shader must find each texel, since the host's rounding might take its neighbour.
    pub by_texel: bool,
    /// The shader must find the level, since the host's bounds would cross.
    pub by_level: bool,
    /// The shader puts in the border, as it must if it converts texels.
    pub has_own_border: bool,
    /// The view gives sRGB codes as they are, and the shader decodes them.
    pub decodes_srgb: bool,
    /// The layer, or a cube's third coordinate.
    pub layer: Option<Value>,
    /// Six signed bits for each dimension, eight bits apart.
    pub offset: Option<Value>,
    pub comparison: Comparison,
    pub detail: Detail,
    /// The least level of detail.
    pub floor: Option<Value>,
}

/// Coordinates as the host takes them, and the view that they are for.
pub(super) struct Located {
    pub view: ImageView,
    pub coordinates: Values,
}

impl Request {
    /// What a question about its sampler is about.
    pub fn pair(&self) -> [Subject; 2] {
        [self.target.handle.subject, self.sampler.subject]
    }

    pub fn is_cube(&self) -> bool {
        self.target.shape == ImageType::Cube
    }

    /// Whether the host's view and sampler give what the guest's would.
    pub fn suits_host(&self) -> bool {
        !(self.by_texel || self.has_own_border || matches!(self.comparison, Comparison::Shader(_)))
    }

    /// The host's reference argument, and the type of a sample.
    pub fn host_reference(&self) -> (Value, Type) {
        match self.comparison {
            Comparison::Host(reference) => (reference, Type::F32),
            _ => (Value::NONE, self.texels.ty()),
        }
    }
}

/// Whether a mask is plainly that of the start, or one that every quad is wholly in or out of.
fn is_of_whole_quads(b: &Builder, mask: Value) -> bool {
    let is_plain = |it: Value| b[it].uniform || matches!(b[it].op, Op::Input(_) | Op::QuadAny);
    is_plain(mask)
        || b.made_by(mask, Op::And)
            .is_some_and(|it| it.into_iter().all(is_plain))
}

/// The changes of a position across its quad, in x and in y, made longer by any bias.
pub(super) fn quad_changes(
    b: &mut Builder,
    position: &[Value],
    bias: Option<Value>,
) -> [Values; 2] {
    let scale = bias.map(|it| b.apply(Op::Exp2, [it]));
    [0x55, 0xaa].map(|other| {
        Values::from_iter(position.iter().map(|&coordinate| {
            let ends = [other, 0].map(|lane| b.apply(Op::QuadSwizzle(lane), [coordinate]));
            let change = b.apply(Op::FSub, ends);
            scale.map_or(change, |scale| b.apply(Op::FMul, [change, scale]))
        }))
    })
}

impl Lifter<'_, '_> {
    pub(super) fn sample(
        &mut self,
        image: &Image,
        operation: ImageOperation,
        target: Target,
        sampler: Handle,
    ) -> Option<Texel> {
        let mut request = self.request(image, operation, target, sampler)?;
        if target.shape.is_multisampled() {
            self.round_position(&mut request, 0.0, 0.5);
            return self.sample_multisampled(operation, &request);
        }
        Some(match operation.kind {
            ImageKind::Lod => self.query_lod(&request),
            ImageKind::Gather if operation.modifiers.contains(Has::ROW) => {
                self.gather_row(request, moved(image).next().unwrap_or(0))
            }
            ImageKind::Gather => self.gather(request, moved(image).next().unwrap_or(0)),
            _ => self.filtered(request),
        })
    }

    fn request(
        &mut self,
        image: &Image,
        operation: ImageOperation,
        target: Target,
        sampler: Handle,
    ) -> Option<Request> {
        let has = |modifier| operation.modifiers.contains(modifier);
        let (exec, is_pixel) = (self.w.exec(), self.program.stage == Stage::Ps);
        // In a branch that splits quads, the host must bring all of each here for its derivatives. That
        // costs enough to ask whether they matter, which they seldom do for a shadow map.
        let is_implicit = operation.has_implicit_derivatives()
            && is_pixel
            && (is_of_whole_quads(&self.w.b, exec)
                || self.derivatives_matter(operation, target, sampler));
        let is_by_quad = operation.has_implicit_derivatives()
            && !is_pixel
            && self.reads_quads(operation, target, sampler);
        let lanes = match is_implicit {
            true => self.w.b.apply(Op::QuadAny, [exec]),
            false if is_by_quad => Value::TRUE,
            false => exec,
        };
        let (shape, dimensions) = (target.shape, target.shape.dimensions());
        let from = &Address::new(image, operation, shape, lanes);
        let offset = self.optional_term(from, Term::Offset, Type::U32);
        let bias = self.optional_term(from, Term::Bias, Type::F32);
        let reference = self.optional_term(from, Term::Reference, Type::F32);
        let gradients = has(Has::DERIVATIVES).then(|| {
            [0, 1].map(|by| {
                self.terms(
                    from,
                    dimensions,
                    |axis| Term::Derivative(by, axis),
                    Type::F32,
                )
            })
        });
        let position = self.terms(from, dimensions, Term::Coordinate, Type::F32);
        let layer = (shape.is_array() || shape == ImageType::Cube)
            .then(|| self.term(from, Term::Coordinate(dimensions), Type::F32));
        let level = has(Has::LOD).then(|| self.term(from, Term::Level, Type::F32));
        let floor = has(Has::CLAMP).then(|| self.term(from, Term::Level, Type::F32));

        let mode = self
            .state
            .sampler_mode([target.handle.subject, sampler.subject]);
        let gradients = match is_by_quad {
            true => Some(quad_changes(&mut self.w.b, &position, bias)),
            false => gradients,
        };
        let mut decodes_srgb = false;
        let texels = match self.sampled_reading(target) {
            Reading::Fmask => return self.untranslated("sampling an FMASK"),
            reading if mode.contains(Mode::FORCES_SRGB) => {
                self.forced_srgb(target, reading, &mut decodes_srgb)?
            }
            Reading::Numbers(class) => Texels::numbers(class),
            Reading::Bits => self.converted_bits(target)?,
        };
        let has_own_border = texels.packing.is_some()
            || mode.contains(Mode::ODD_BORDER)
            || mode.contains(Mode::TABLE_BORDER) && !self.host.has(Features::CUSTOM_BORDER)
            || decodes_srgb;
        let comparison = match reference {
            None => Comparison::None,
            Some(_) if texels.are_integers() => {
                return self.untranslated("comparing with integers");
            }
            Some(reference)
                if shape != ImageType::D3
                    && !has_own_border
                    && (texels.format, texels.class) == (ViewFormat::Guest, NumberClass::Float)
                    && self
                        .state
                        .image_is(target.handle.subject, ImageQuestion::IsDepth)
                    && !self.state.sampler_is(
                        [target.handle.subject, sampler.subject],
                        SamplerQuestion::Reduces,
                    ) =>
            {
                Comparison::Host(reference)
            }
            Some(reference) => Comparison::Shader(reference),
        };
        let mut request = Request {
            target,
            texels,
            sampler,
            position,
            in_texels: None,
            by_texel: false,
            by_level: mode.contains(Mode::HIGH_FLOOR),
            has_own_border,
            decodes_srgb,
            layer,
            offset: offset.filter(|&offset| offset != Value::ZERO),
            comparison,
            detail: match gradients {
                Some(gradients) => Detail::Gradient(gradients),
                None if is_implicit => Detail::Implicit(bias),
                None => Detail::Explicit(level.or(bias).unwrap_or_else(|| self.w.b.float(0.0))),
            },
            floor,
        };
        if mode.contains(Mode::FLOOR) {
            let own = self.image_floor(target.handle);
            request.floor = Some(floor.map_or(own, |it| self.w.b.apply(Op::FMax, [it, own])));
        }
        // The general way moves a texel across an edge, where the host can only move the direction.
        self.state.assumed.is_void |= request.is_cube() && request.offset.is_some();
        if (mode.contains(Mode::IN_TEXELS) || image.unorm) && !request.is_cube() {
            self.normalise(&mut request);
        }
        Some(request)
    }

    /// Whether a sample depends on the coordinates in its quad.
    fn derivatives_matter(
        &mut self,
        operation: ImageOperation,
        target: Target,
        sampler: Handle,
    ) -> bool {
        use SamplerQuestion::{Blends, IsAnisotropic, Picks};
        let pair = [target.handle.subject, sampler.subject];
        operation.kind == ImageKind::Lod
            || self.mip_filter(target, sampler) != MipFilter::None
            || [Blends, Picks]
                .into_iter()
                .all(|it| self.state.sampler_is(pair, it))
            || self.state.sampler_is(pair, IsAnisotropic)
    }

    /// Whether a sample outside a pixel shader depends on the coordinates in its quad, and has one.
    fn reads_quads(&mut self, operation: ImageOperation, target: Target, sampler: Handle) -> bool {
        let matters = self.derivatives_matter(operation, target, sampler);
        if matters && self.program.stage != Stage::Cs {
            let message =
                "Vulkan has no quads of vertices, so the derivatives of coordinates are ignored";
            self.approximate(Cause::CrossLane, message);
        }
        matters && self.program.stage == Stage::Cs
    }

    /// The texels under a sampler that reads normalised numbers as sRGB.
    fn forced_srgb(
        &mut self,
        target: Target,
        reading: Reading,
        in_shader: &mut bool,
    ) -> Option<Texels> {
        use DataFormat::*;
        let lacking = self.lacking();
        match (self.state.image_format(target.handle.subject), reading) {
            ((data @ (F8 | F8_8 | F8_8_8_8 | Bc1 | Bc2 | Bc3 | Bc7), NumberFormat::Unorm), _)
                if lacking.samples(data, NumberFormat::Srgb) =>
            {
                Some(Texels {
                    format: ViewFormat::Srgb,
                    ..Texels::numbers(NumberClass::Float)
                })
            }
            ((data, NumberFormat::Unorm), _) if !data.component_bits().is_empty() => {
                self.bits_of(data, NumberFormat::Srgb)
            }
            ((_, NumberFormat::Unorm), _) => {
                *in_shader = true;
                Some(Texels::numbers(NumberClass::Float))
            }
            (_, Reading::Numbers(class)) => Some(Texels::numbers(class)),
            ((data, number), _) => self.bits_of(data, number),
        }
    }

    /// The filter between levels, which is none if there is only one.
    fn mip_filter(&mut self, target: Target, sampler: Handle) -> MipFilter {
        match self
            .state
            .image_is(target.handle.subject, ImageQuestion::HasLevels)
        {
            true => self
                .state
                .sampler_mip_filter([target.handle.subject, sampler.subject]),
            false => MipFilter::None,
        }
    }

    /// As [`Lifter::mip_filter`], and also none if a request can only read the first level.
    pub(super) fn levels_read(&mut self, request: &Request) -> MipFilter {
        if let (Detail::Explicit(lod), None) = (&request.detail, request.floor)
            && self.w.b.as_constant(*lod) == Some(0)
            && !(self.state).sampler_is(request.pair(), SamplerQuestion::RaisesZero)
        {
            return MipFilter::None;
        }
        self.mip_filter(request.target, request.sampler)
    }

    /// The offset along an axis, as a float.
    pub(super) fn offset_along(&mut self, request: &Request, axis: usize) -> Option<Value> {
        let texels = self.w.b.signed_field(request.offset?, 8 * axis as u32, 6);
        Some(self.w.b.op(Op::SToF, Type::F32, [texels]))
    }

    /// The position, moved by the offset in the texels of `level`.
    pub(super) fn shifted(&mut self, request: &Request, level: Value) -> Values {
        let mut position = request.position.clone();
        for (axis, coordinate) in position.iter_mut().enumerate() {
            if let Some(texels) = self.offset_along(request, axis) {
                let size = self.float_extent(request.target, axis, level);
                let shift = self.w.b.apply(Op::FDiv, [texels, size]);
                *coordinate = self.w.b.apply(Op::FAdd, [*coordinate, shift]);
            }
        }
        position
    }

    /// The offset, if it is a constant within the range that every host takes, and the host's texels are
    /// the guest's.
    fn constant_offset(&self, request: &Request) -> Option<[i8; 3]> {
        let mut offset = [0; 3];
        if let Some(packed) = request.offset {
            let bytes = self.w.b.as_constant(packed)?.to_le_bytes();
            for axis in 0..request.position.len() {
                offset[axis] = (bytes[axis] as i8) << 2 >> 2;
            }
            let fits = offset.iter().all(|texels| (-8..8).contains(texels));
            return (fits && !request.is_cube() && !self.options.scaling).then_some(offset);
        }
        Some(offset)
    }

    /// The host's coordinates for `position` in the request's layer.
    pub(super) fn locate(&mut self, request: &Request, position: &[Value]) -> Located {
        let mut view = request.target.flat_view();
        let mut coordinates = Values::from_slice(position);
        match (request.layer, position) {
            (None, _) => {}
            (Some(third), &[s, t]) if request.is_cube() => {
                view = ImageView::Cube;
                // Gradients are relative to the length of the direction, so that must be known.
                let projected = match request.detail {
                    Detail::Gradient(_) => None,
                    _ => cube::projected(&mut self.w.b, [s, t], third),
                };
                if let Some(direction) = projected {
                    coordinates = Values::from_slice(&direction);
                    // The heap has one view of a cube.
                    if request.target.handle.subject.is_none()
                        && self.host.has(Features::CUBE_ARRAY)
                    {
                        view = ImageView::CubeArray;
                        coordinates.push(self.w.b.float(0.0));
                    }
                } else {
                    let (face, number) = self.cube_face(request, third);
                    coordinates = Values::from_slice(&cube::direction(&mut self.w.b, face, [s, t]));
                    if self.host.has(Features::CUBE_ARRAY)
                        || (self.state)
                            .image_is(request.target.handle.subject, ImageQuestion::HasCubes)
                    {
                        view = ImageView::CubeArray;
                        coordinates.push(number);
                    }
                }
            }
            // The host rounds a layer by itself.
            (Some(layer), _) => coordinates.push(match self.layer_rounding(request, layer) {
                Some(Op::Trunc) => self.w.b.apply(Op::Trunc, [layer]),
                _ => layer,
            }),
        }
        Located { view, coordinates }
    }

    /// What makes a layer whole, unless it is so already.
    fn layer_rounding(&mut self, request: &Request, layer: Value) -> Option<Op> {
        match self.w.b[layer].op {
            Op::RoundEven | Op::Floor | Op::Ceil | Op::Trunc | Op::UToF | Op::SToF => None,
            _ if (self.state).sampler_is(request.pair(), SamplerQuestion::Truncates) => {
                Some(Op::Trunc)
            }
            _ => Some(Op::RoundEven),
        }
    }

    fn whole_layer(&mut self, request: &Request, layer: Value) -> Value {
        let rounding = self.layer_rounding(request, layer);
        rounding.map_or(layer, |op| self.w.b.apply(op, [layer]))
    }

    /// The face and the cube's number in a third coordinate.
    fn cube_face(&mut self, request: &Request, third: Value) -> (Value, Value) {
        let third = self.whole_layer(request, third);
        cube::split(&mut self.w.b, third)
    }

    pub(super) fn sampled_at(&mut self, request: &Request, coordinates: &[Value]) -> Value {
        self.coordinates(coordinates, request.target.handle, Some(request.sampler))
    }

    /// Declares the view and the sampler.
    pub(super) fn sampling(
        &mut self,
        request: &Request,
        view: ImageView,
        control: SamplerControl,
    ) -> Sampling {
        let Texels { format, class, .. } = request.texels;
        let compare = matches!(request.comparison, Comparison::Host(_));
        let image =
            Resource::sampled_image(request.target.handle.slot(), view, (format, class), compare);
        let sampler = Resource::sampler(request.sampler.slot(), compare, class, control);
        Sampling {
            image: self.declare(request.target.handle, image),
            sampler: self.declare(request.sampler, sampler),
            offset: Default::default(),
        }
    }

    /// The level that a sampler would read, and its level of detail before the bounds.
    pub(super) fn host_lod(&mut self, request: &Request, control: SamplerControl) -> [Value; 2] {
        let Located { view, coordinates } = self.locate(request, &request.position);
        let sampling = self.sampling(request, view, control);
        let layerless = request.position.len() + usize::from(request.is_cube());
        let coordinates = self.sampled_at(request, &coordinates[..layerless]);
        let b = &mut self.w.b;
        let levels = b.op(Op::QueryLod(sampling), Type::F32x2, [coordinates]);
        [0, 1].map(|at| b.extract(levels, at))
    }

    fn query_lod(&mut self, request: &Request) -> Texel {
        let zero = self.w.b.float(0.0);
        let control = if request.suits_host() {
            SamplerControl::Guest
        } else {
            SamplerControl::Texel
        };
        let [bounded, free] = match request.detail {
            Detail::Explicit(_) => [zero; 2],
            Detail::Implicit(_) if request.floor.is_none() && !request.has_own_border => {
                self.host_lod(request, SamplerControl::Guest)
            }
            _ => {
                let free = self.free_lod(request, control);
                let bounded =
                    self.within_bounds(free, None, [request.target.handle, request.sampler]);
                let last = self.last_level(request.target);
                let last = self.w.b.op(Op::UToF, Type::F32, [last]);
                [self.w.b.apply(Op::FMin, [bounded, last]), free]
            }
        };
        [bounded, free, zero, zero]
    }

    /// Vulkan gathers only from the first level of a flat image or a cube. In a scaled image its four texels
    /// might all be of one of the guest's.
    fn gather(&mut self, mut request: Request, component: usize) -> Texel {
        // An a4xx's gather goes wrong through a swizzle and on integers.
        let is_faulty = self
            .host
            .adreno
            .is_some_and(|it| it.generation == Generation::A4xx);
        if !request.suits_host()
            || is_faulty
            || request.position.len() != 2
            || self.options.scaling && !request.is_cube()
            || self.levels_read(&request) != MipFilter::None
        {
            return self.gather_in_shader(request, component);
        }
        // The hardware does not filter integers, so it does not take off the filter's half texel.
        let margin = if request.texels.are_integers() {
            0.0
        } else {
            0.5
        };
        self.round_position(&mut request, margin, 1.0);
        let has_offsets = self.host.has(Features::GATHER_EXTENDED);
        let offset = self.constant_offset(&request).filter(|_| has_offsets);
        if offset.is_none() {
            request.position = self.shifted(&request, Value::ZERO);
        }
        if request.texels.are_integers() && request.in_texels.is_none() {
            for axis in 0..2 {
                let size = self.float_extent(request.target, axis, Value::ZERO);
                let (b, coordinate) = (&mut self.w.b, &mut request.position[axis]);
                let half = b.float(0.5);
                let shift = b.apply(Op::FDiv, [half, size]);
                *coordinate = b.apply(Op::FAdd, [*coordinate, shift]);
            }
        }
        let Located { view, coordinates } = self.locate(&request, &request.position);
        let sampling = Sampling {
            offset: offset.unwrap_or_default().into(),
            ..self.sampling(&request, view, SamplerControl::Guest)
        };
        let args = [
            self.sampled_at(&request, &coordinates),
            request.host_reference().0,
        ];
        let b = &mut self.w.b;
        let op = Op::Gather(sampling, component as u8);
        let texels = b.op(op, request.texels.ty(), args);
        components(b, texels)
    }

    /// A sample.
    fn filtered(&mut self, mut request: Request) -> Texel {
        self.settle_nearest(&mut request);
        if !request.suits_host() || request.by_level {
            return self.filter_in_shader(request);
        }
        let offset = self.constant_offset(&request);
        if let (None, Some(packed)) = (offset, request.offset) {
            // Moving the position must not change its derivatives.
            let is_steady =
                self.w.b[packed].uniform || !matches!(request.detail, Detail::Implicit(_));
            if !is_steady || self.levels_read(&request) != MipFilter::None {
                return self.filter_in_shader(request);
            }
            request.position = self.shifted(&request, Value::ZERO);
        }
        self.apply_floor(&mut request);

        let Located { view, coordinates } = self.locate(&request, &request.position);
        let sampling = Sampling {
            offset: offset.unwrap_or_default().into(),
            ..self.sampling(&request, view, SamplerControl::Guest)
        };
        let (lod, first, second) = match &request.detail {
            Detail::Implicit(bias) => (
                Lod::Implicit,
                bias.unwrap_or_default(),
                request.floor.unwrap_or_default(),
            ),
            Detail::Explicit(lod) => (Lod::Explicit, *lod, Value::NONE),
            Detail::Gradient(gradients) => {
                let [x, mut y] = [0, 1].map(|at| self.host_gradient(&request, &gradients[at]));
                y.extend(request.floor);
                (Lod::Gradient, self.w.b.vector(&x), self.w.b.vector(&y))
            }
        };
        let (reference, ty) = request.host_reference();
        let at = self.sampled_at(&request, &coordinates);
        let args = [at, reference, first, second];
        let b = &mut self.w.b;
        let texel = b.op(Op::Sample(sampling, lod), ty, args);
        components(b, texel)
    }

    fn host_gradient(&mut self, request: &Request, change: &[Value]) -> Values {
        match (request.layer, change) {
            (Some(third), &[s, t]) if request.is_cube() => {
                let (face, _) = self.cube_face(request, third);
                Values::from_slice(&cube::gradient(&mut self.w.b, face, [s, t]))
            }
            _ => Values::from_slice(change),
        }
    }

    /// Turns a least level of detail that the host cannot take into an explicit one.
    fn apply_floor(&mut self, request: &mut Request) {
        let is_explicit = matches!(request.detail, Detail::Explicit(_));
        let Some(floor) = request
            .floor
            .take_if(|_| is_explicit || !self.host.has(Features::MIN_LOD))
        else {
            return;
        };
        self.note_lost_anisotropy(request);
        let lod = self.free_lod(request, SamplerControl::Guest);
        // The host's sampler adds its bias again.
        let bias = self.lod_bias(request.sampler);
        let b = &mut self.w.b;
        let raised = b.apply(Op::FMax, [lod, floor]);
        request.detail = Detail::Explicit(b.apply(Op::FSub, [raised, bias]));
    }

    /// Vulkan cannot sample such an image, and what the hardware does is not documented.
    fn sample_multisampled(&mut self, op: ImageOperation, request: &Request) -> Option<Texel> {
        if op.kind != ImageKind::Sample || request.comparison != Comparison::None {
            return self.untranslated("a gather, a comparison or a level in a multisampled image");
        }
        let message = "sampling a multisampled image gives the first sample of the nearest texel";
        self.approximate(Cause::UnsupportedInstruction, message);
        let (target, position) = (request.target, self.shifted(request, Value::ZERO));
        let mut coordinates = Values::new();
        for (axis, coordinate) in position.into_iter().chain(request.layer).enumerate() {
            let (texel, last) = if axis < target.dimensions() {
                let size = self.float_extent(target, axis, Value::ZERO);
                let b = &mut self.w.b;
                let last = float::with(b, Op::FSub, size, 1.0);
                (b.apply(Op::FMul, [coordinate, size]), last)
            } else {
                let last = self.last_layer(target);
                let last = self.w.b.op(Op::UToF, Type::F32, [last]);
                (self.whole_layer(request, coordinate), last)
            };
            let b = &mut self.w.b;
            let zero = b.float(0.0);
            let inside = b.apply(Op::FClamp, [texel, zero, last]);
            coordinates.push(b.op(Op::FToU, Type::U32, [inside]));
        }
        coordinates.push(Value::ZERO);
        let spot = self.spot(target, request.texels, coordinates, Value::ZERO);
        Some(self.fetch_texel(&spot))
    }
}
