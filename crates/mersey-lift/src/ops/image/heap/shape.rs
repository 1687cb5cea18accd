//! The type and the size of an image that only the running shader knows.

use mersey_gcn::{Field, Image, ImageType};
use mersey_ir::{Builder, Op, Relation, Value};

use crate::ops::Lifter;
use crate::ops::image::IMAGE;
use crate::ops::image::{Handle, Target, Texel};

/// The image in the instruction's registers, with every axis.
pub(super) const VOLUME: Target = Target {
    handle: Handle::IN_REGISTERS,
    shape: ImageType::D3,
};

/// An image's type, as one instruction sees it.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// Whether it has each axis.
    pub axes: [Value; 3],
    pub is_cube: Value,
    /// Its address has a layer or a face.
    pub has_layer: Value,
    pub is_multisampled: Value,
}

impl Shape {
    /// Picks among what holds for one, two and three dimensions.
    pub fn by_dimensions(self, b: &mut Builder, [line, flat, volume]: [Value; 3]) -> Value {
        let more = b.select(self.axes[2], volume, flat);
        b.select(self.axes[1], more, line)
    }
}

impl Lifter<'_, '_> {
    /// A field of the T# or the S# in the instruction's registers.
    pub(super) fn field(&mut self, field: Field) -> Value {
        self.descriptor_field(Handle::IN_REGISTERS, field)
    }

    pub(super) fn field_is(&mut self, field: Field, relation: Relation, number: u32) -> Value {
        let value = self.field(field);
        self.w.b.is(value, relation, number)
    }

    /// Whether the T# is valid.
    pub(super) fn is_image(&mut self) -> Value {
        let kind = IMAGE.image_type;
        let has_type = self.field_is(kind, Relation::GE, ImageType::D1.bits());
        let has_format = self.field_is(self.data_formats().0, Relation::NE, 0);
        self.w.b.and(has_type, has_format)
    }

    pub(super) fn shape(&mut self, image: &Image) -> Shape {
        let (code, b) = (self.field(IMAGE.image_type), &mut self.w.b);
        let mut is = |test: &dyn Fn(ImageType) -> bool| {
            let passing = (8..16).filter(|&it| test(ImageType::from_bits(it)));
            let all = b.uint(passing.map(|it| 1 << it).sum());
            let own = b.apply(Op::Shr, [all, code]);
            let own = b.with(Op::BitAnd, own, 1);
            b.is(own, Relation::NE, 0)
        };
        Shape {
            axes: [
                Value::TRUE,
                is(&|it| it.dimensions() > 1),
                is(&|it| it.dimensions() > 2),
            ],
            is_cube: is(&|it| it == ImageType::Cube),
            has_layer: is(&|it| it == ImageType::Cube || it.is_array() && image.da),
            is_multisampled: is(&ImageType::is_multisampled),
        }
    }

    /// The size of a level, which is 1 along an axis that the image lacks.
    pub(super) fn size(&mut self, shape: Shape, level: Value) -> [Value; 3] {
        [0, 1, 2].map(|axis| {
            let (size, one) = (self.extent(VOLUME, axis, level), self.w.b.uint(1));
            self.w.b.select(shape.axes[axis], size, one)
        })
    }

    pub(super) fn last_level_of(&mut self, shape: Shape) -> Value {
        let last = self.last_level(VOLUME);
        self.w.b.select(shape.is_multisampled, Value::ZERO, last)
    }

    pub(super) fn last_layer_of(&mut self, shape: Shape) -> Value {
        let last = self.last_layer(VOLUME);
        self.w.b.select(shape.has_layer, last, Value::ZERO)
    }

    /// As [`Lifter::query_size`].
    pub(super) fn query_any_size(&mut self, image: &Image) -> Texel {
        let (shape, level) = (self.shape(image), self.queried_level(image));
        let ([x, y, z], is_image) = (self.size(shape, level), self.is_image());
        let counts = [self.last_layer_of(shape), self.last_level_of(shape)];
        let b = &mut self.w.b;
        let [layers, levels] = counts.map(|last| b.with(Op::Add, last, 1));
        let (levels, one) = (b.select(is_image, levels, Value::ZERO), b.uint(1));
        let exists = b.test(Op::UCmp(Relation::LT), level, levels);
        let sizes = [[x; 3], [layers, y, y], [one, layers, z]].map(|it| shape.by_dimensions(b, it));
        let [x, y, z] = sizes.map(|size| b.select(exists, size, Value::ZERO));
        [x, y, z, levels]
    }
}
