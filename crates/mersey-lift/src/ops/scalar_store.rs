//! GFX10's scalar stores and atomics, which one lane does for the wave whatever `EXEC` is.

use mersey_gcn::{Access, DescriptorKind, Operand, ScalarBase, ScalarMemory, Sgpr, Stage};
use mersey_ir::{Input, Op, Relation, Type, Value};
use smallvec::SmallVec;

use super::Lifter;
use super::buffer::Descriptor;

impl Lifter<'_, '_> {
    pub(super) fn scalar_access(
        &mut self,
        fields: &ScalarMemory,
        base: ScalarBase,
        access: Access,
    ) {
        if base != ScalarBase::Buffer {
            return self.access_as_wave(fields, None, access, Value::TRUE);
        }
        let Some(cases) = self.cases(DescriptorKind::Buffer) else {
            let descriptor = self.computed(fields.base);
            return self.access_as_wave(fields, Some(descriptor), access, Value::TRUE);
        };
        for case in cases {
            self.access_as_wave(
                fields,
                Some(Descriptor::Resolved(case.descriptor)),
                access,
                case.holds,
            );
        }
    }

    /// Runs the access, if it `holds`.
    fn access_as_wave(
        &mut self,
        fields: &ScalarMemory,
        descriptor: Option<Descriptor>,
        access: Access,
        holds: Value,
    ) {
        let (Access::Load(size) | Access::Store(size) | Access::Atomic(_, size)) = access else {
            return self.unsupported("it has no format");
        };
        let count = size.dwords();
        if let Access::Load(_) = access {
            return self.load_scalars(fields, descriptor, count);
        }
        let data = |it: &mut Self, first: Sgpr| {
            let dword = |at| it.w.operand(Operand::Sgpr(first.plus(at)), Type::U32);
            SmallVec::<[Value; 4]>::from_iter((0..count).map(dword))
        };
        let (own, first) = (data(self, fields.sdst), self.first_storing_lane());
        let lane = self.w.b.input(Input::Lane, Type::U32);
        let is_first = self.w.b.test(Op::UCmp(Relation::EQ), lane, first);
        let (lanes, mut old) = (self.w.b.and(is_first, holds), SmallVec::new());
        self.with_exec(lanes, |it| {
            let places = it.scalar_places(fields, descriptor, count);
            let Access::Atomic(op, _) = access else {
                return places
                    .into_iter()
                    .zip(&own)
                    .for_each(|(place, &value)| it.store(place, value));
            };
            let compared = (op.operands() == 2).then(|| data(it, fields.sdst.plus(count)));
            let operands = [Some(&own), compared.as_ref()]
                .map(|dwords| dwords.map_or(Value::NONE, |dwords| it.w.b.vector(dwords)));
            old = it.atomic(places[0], op, operands);
        });
        for (value, at) in old.into_iter().zip(0..).filter(|_| fields.glc) {
            let value = self.w.b.apply(Op::ReadLane, [value, first]);
            let value = self.w.b.select(holds, value, own[usize::from(at)]);
            self.w.set_scalar(fields.sdst.plus(at), value);
        }
    }

    /// The first lane whose stores the host keeps.
    fn first_storing_lane(&mut self) -> Value {
        let input = match self.program.stage {
            _ if self.program.has_workgroup() => return Value::ZERO,
            Stage::Ps => Input::Covered,
            _ => Input::Launched,
        };
        let lanes = self.w.b.input(input, Type::Bool);
        self.w.b.op(Op::FirstLane, Type::U32, [lanes])
    }
}
