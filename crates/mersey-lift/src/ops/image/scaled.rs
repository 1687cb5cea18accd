//! Images and targets that the host holds at another resolution than the guest's.
//!
//! The program goes on counting in the guest's pixels and texels, since its constants do. A texel of
//! the guest is then a block of the host's, and the shader asks the image for its size to learn how
//! large. Say that a target and an image both have twice the size:
//!
//! ```asm
//! v_cvt_u32_f32 v0, v2              ; the host's pixel 7 is at 3.75, so this is 3
//! image_load v4, v[0:1], s[0:7]     ; 0.75 of the way through the guest's texel 3 is the host's 7
//! ```
//!
//! So a pass that reads another's pixels keeps all their detail. Any other stage has no place within
//! the texel: it loads the middle of the block, and stores to all of it.

use mersey_gcn::Stage;
use mersey_interface::{Constant, Options};
use mersey_ir::{Builder, Input, Op, ResourceId, Type, Value};

use crate::ops::{Lifter, alu::float};

/// How near a place may come to the edge of its texel. It outweighs the error of a division in the
/// largest image.
const MARGIN: f64 = 1.0 / 64.0;
/// A coordinate that is outside any image, and still exact as a float.
const FAR: u32 = 1 << 15;

/// A texel as the guest names it, along the axes that can be scaled.
#[derive(Clone, Copy)]
pub(super) struct GuestTexel {
    /// The size of its level.
    pub sizes: [Value; 2],
    /// Where the lane is within it, from 0 to 1.
    pub within: [Value; 2],
}

/// How far a coordinate in texels is through its texel.
pub(super) fn within_texel(b: &mut Builder, texels: Value) -> Value {
    let fraction = b.apply(Op::Fract, [texels]);
    float::clamp(b, fraction, MARGIN, 1.0 - MARGIN)
}

/// A position or a length in the host's pixels, in the guest's.
pub(crate) fn in_guest_pixels(
    b: &mut Builder,
    options: &Options,
    axis: u8,
    pixels: Value,
) -> Value {
    scaled(b, options, Constant::InverseTargetScale(axis), pixels)
}

/// The other way round.
pub(crate) fn in_host_pixels(b: &mut Builder, options: &Options, axis: u8, pixels: Value) -> Value {
    scaled(b, options, Constant::TargetScale(axis), pixels)
}

fn scaled(b: &mut Builder, options: &Options, factor: Constant, pixels: Value) -> Value {
    if !options.scaling {
        return pixels;
    }
    let factor = b.word_as(factor.into(), Type::F32);
    b.apply(Op::FMul, [pixels, factor])
}

impl Lifter<'_, '_> {
    /// Where a lane is within the texels that it names by whole numbers.
    pub(super) fn own_place(&mut self) -> [Value; 2] {
        [0, 1].map(|axis| match self.program.stage {
            Stage::Ps => {
                let position = self.w.b.input(Input::FragCoord(axis), Type::F32);
                let position = in_guest_pixels(&mut self.w.b, self.options, axis, position);
                within_texel(&mut self.w.b, position)
            }
            _ => self.w.b.float(0.5),
        })
    }

    /// The ends of the part of a texel that a lane at `within` stores to.
    fn own_span(&mut self, axis: u8, within: Value) -> [Value; 2] {
        if self.program.stage != Stage::Ps {
            return [0.0, 1.0].map(|end| self.w.b.float(end));
        }
        let half = self.w.b.float(0.5);
        let half = in_guest_pixels(&mut self.w.b, self.options, axis, half);
        [Op::FSub, Op::FAdd].map(|op| {
            let end = self.w.b.apply(op, [within, half]);
            float::clamp(&mut self.w.b, end, 0.0, 1.0)
        })
    }

    /// The host's texels to each of the guest's, along each axis. `level` is that of the view, with any
    /// element of an array.
    fn ratios(&mut self, (view, level): (ResourceId, Value), guest: GuestTexel) -> [Value; 2] {
        let b = &mut self.w.b;
        let size = b.op(Op::ImageSize(view), Type::U32x2, [level]);
        [0, 1].map(|axis| {
            let sizes = [b.extract(size, axis), guest.sizes[usize::from(axis)]];
            let sizes = sizes.map(|it| b.op(Op::UToF, Type::F32, [it]));
            b.apply(Op::FDiv, sizes)
        })
    }

    /// Changes the first one or two coordinates of a guest's texel to those of the host's texel that
    /// the lane reads. What is outside the image stays so.
    pub(super) fn scale_load(
        &mut self,
        view: (ResourceId, Value),
        guest: GuestTexel,
        coordinates: &mut [Value],
    ) {
        let (ratios, b) = (self.ratios(view, guest), &mut self.w.b);
        for (axis, coordinate) in coordinates.iter_mut().enumerate() {
            let place = on_host(b, *coordinate, guest.within[axis], ratios[axis]);
            *coordinate = b.op(Op::FToU, Type::U32, [place]);
        }
    }

    /// The same for the first texel of the block that the lane stores to. Gives the block's size.
    pub(super) fn scale_store(
        &mut self,
        view: (ResourceId, Value),
        guest: GuestTexel,
        coordinates: &mut [Value],
    ) -> Value {
        let (ratios, mut size) = (self.ratios(view, guest), [self.w.b.uint(1); 2]);
        for (axis, coordinate) in coordinates.iter_mut().enumerate() {
            let (within, ratio) = (guest.within[axis], ratios[axis]);
            let (span, b) = (self.own_span(axis as u8, within), &mut self.w.b);
            // It has the texels whose centres are in its span, and always the one that it would load.
            let [first, end] = span.map(|end| {
                let place = on_host(b, *coordinate, end, ratio);
                let place = float::with(b, Op::FAdd, place, 0.5);
                b.op(Op::FToU, Type::U32, [place])
            });
            let own = on_host(b, *coordinate, within, ratio);
            let own = b.op(Op::FToU, Type::U32, [own]);
            let after = b.with(Op::Add, own, 1);
            *coordinate = b.apply(Op::UMin, [first, own]);
            let end = b.apply(Op::UMax, [end, after]);
            size[axis] = b.apply(Op::Sub, [end, *coordinate]);
        }
        self.w.b.vector(&size)
    }
}

/// A place within a guest's texel, in the host's texels.
fn on_host(b: &mut Builder, texel: Value, within: Value, ratio: Value) -> Value {
    let texel = b.with(Op::UMin, texel, FAR);
    let texel = b.op(Op::UToF, Type::F32, [texel]);
    let place = b.apply(Op::FAdd, [texel, within]);
    b.apply(Op::FMul, [place, ratio])
}
