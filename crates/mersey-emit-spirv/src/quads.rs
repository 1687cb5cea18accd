//! A pixel's quad, on a host that has no subgroup operations in fragment shaders.
//!
//! A fine derivative is the difference between two neighbours. For integers of 16 bits that is exact, so a
//! pixel finds its neighbour's from its own.

use mersey_interface::{Features, HostStage};
use mersey_ir::{Derivative, Type};
use mersey_spv::Id;
use mersey_spv::spirv::{BuiltIn, GlslStd450Op as Glsl, Op as Spv};

use crate::Writer;

const AXES: [Derivative; 2] = [Derivative::FineX, Derivative::FineY];

impl Writer<'_> {
    pub(crate) fn lacks_quads(&self) -> bool {
        self.module.stage == HostStage::Fragment && !self.host.has(Features::FRAGMENT_SUBGROUPS)
    }

    /// Whether the pixel is its quad's second along each axis. Quads need not start at even coordinates.
    fn is_second(&mut self) -> [Id; 2] {
        let ty = self.ty(Type::F32x4);
        let coordinates = self.load_built_in(BuiltIn::FragCoord, ty);
        [0, 1].map(|axis| {
            let position = self.extract(Type::F32, coordinates, axis);
            let whole = self.value(Spv::ConvertFToU, Type::U32, &[position]);
            let parity = self.with(Spv::BitwiseAnd, whole, 1);
            let parity = self.value(Spv::ConvertUToF, Type::F32, &[parity]);
            // The second's parity less the first's is 1 or -1.
            let change = self.derivative(AXES[axis as usize], parity);
            let [zero, half] = [0.0, 0.5].map(|it| self.real(Type::F32, it));
            let tests = [[parity, half], [change, zero]]
                .map(|it| self.value(Spv::FOrdGreaterThan, Type::Bool, &it));
            self.value(Spv::LogicalEqual, Type::Bool, &tests)
        })
    }

    /// The pixel's number in its quad.
    pub(crate) fn place_in_quad(&mut self) -> Id {
        let ([right, low], [zero, one, two, three]) =
            (self.is_second(), [0, 1, 2, 3].map(|it| self.uint(it)));
        let rows = [[right, three, two], [right, one, zero]]
            .map(|it| self.value(Spv::Select, Type::U32, &it));
        self.value(Spv::Select, Type::U32, &[low, rows[0], rows[1]])
    }

    pub(crate) fn swizzle_by_derivatives(&mut self, pattern: u8, ty: Type, value: Id) -> Id {
        let (is_second, [zero, one]) = (self.is_second(), [0, 1].map(|it| self.uint(it)));
        let bits = match ty {
            Type::U32 => value,
            Type::Bool => self.value(Spv::Select, Type::U32, &[value, one, zero]),
            _ => self.value(Spv::Bitcast, Type::U32, &[value]),
        };
        let halves = [
            self.with(Spv::BitwiseAnd, bits, 0xffff),
            self.with(Spv::ShiftRightLogical, bits, 16),
        ];
        let [low, high] = halves.map(|half| {
            let own = self.value(Spv::ConvertUToF, Type::F32, &[half]);
            // What the top row has and what the bottom row has, and then those of each column.
            let rows = self.both_along(1, own, is_second);
            let all = rows.map(|it| self.both_along(0, it, is_second));
            let wanted =
                [0, 1, 2, 3].map(|lane| all.as_flattened()[usize::from(pattern >> (2 * lane) & 3)]);
            let [top, bottom] = [0, 2].map(|at| {
                self.value(
                    Spv::Select,
                    Type::F32,
                    &[is_second[0], wanted[at + 1], wanted[at]],
                )
            });
            let picked = self.value(Spv::Select, Type::F32, &[is_second[1], bottom, top]);
            self.value(Spv::ConvertFToU, Type::U32, &[picked])
        });
        let high = self.with(Spv::ShiftLeftLogical, high, 16);
        let bits = self.value(Spv::BitwiseOr, Type::U32, &[high, low]);
        match ty {
            Type::U32 => bits,
            Type::Bool => self.value(Spv::INotEqual, ty, &[bits, zero]),
            _ => self.value(Spv::Bitcast, ty, &[bits]),
        }
    }

    /// The values of the first and of the second pixel along an axis, of which one is `own`.
    fn both_along(&mut self, axis: usize, own: Id, is_second: [Id; 2]) -> [Id; 2] {
        let change = self.derivative(AXES[axis], own);
        let before = self.value(Spv::FSub, Type::F32, &[own, change]);
        let first = self.value(Spv::Select, Type::F32, &[is_second[axis], before, own]);
        [first, self.value(Spv::FAdd, Type::F32, &[first, change])]
    }

    pub(crate) fn any_by_derivatives(&mut self, mask: Id) -> Id {
        let [zero, one] = [0f32, 1.0].map(|number| self.constant(Type::F32, number.to_bits()));
        let own = self.value(Spv::Select, Type::F32, &[mask, one, zero]);
        let any = AXES.into_iter().fold(own, |any, kind| {
            let change = self.derivative(kind, any);
            let size = self.glsl(Glsl::FAbs, Type::F32, &[change]);
            self.value(Spv::FAdd, Type::F32, &[any, size])
        });
        self.value(Spv::FOrdNotEqual, Type::Bool, &[any, zero])
    }
}
