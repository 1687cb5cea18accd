//! Runs one block of IR in step, as a wave or as a subgroup.

use std::collections::BTreeMap;

use mersey_ir::{Input, Op, Shader, Table, Value, evaluate};

/// The dword that is left at each address, once all the groups of `size` have run. They are the waves
/// of wave IR, or else the host's subgroups.
pub fn run(shader: &Shader, size: u32) -> BTreeMap<u32, u32> {
    assert_eq!(shader.code.block_count(), 1);
    let (threads, mut memory) = (shader.module.threads(), BTreeMap::new());
    for group in 0..threads.div_ceil(size) {
        let mut values = Table::filled(shader.code.value_count(), vec![0; size as usize]);
        for &value in shader.schedule.all() {
            let inst = &shader.code[value];
            let [a, b, c, _] = inst.args.map(|arg: Value| &values[arg]);
            let first_of = |mask: &[u32]| mask.iter().position(|&it| it != 0);
            let result = Vec::from_iter((0..size).map(|lane| {
                let (own, thread) = (lane as usize, size * group + lane);
                match inst.op {
                    Op::Const(bits) => bits,
                    Op::Input(Input::Lane | Input::SubgroupLane) => lane,
                    Op::Input(Input::WaveIndex | Input::SubgroupIndex) => group,
                    Op::Input(Input::ThreadId(0) | Input::ThreadIndex) => thread,
                    Op::Input(Input::Launched) => (thread < threads).into(),
                    Op::Any => first_of(a).is_some().into(),
                    Op::Ballot(half) => a
                        .iter()
                        .skip(32 * usize::from(half))
                        .take(32)
                        .zip(0..)
                        .map(|(set, at)| set << at)
                        .sum(),
                    Op::InverseBallot => [a[own], b[own]][own / 32] >> (lane % 32) & 1,
                    Op::ReadLane => a[b[own] as usize],
                    Op::ReadFirstLane => first_of(b).map_or(c[0], |at| a[at]),
                    Op::Swizzle(it) => {
                        let [and, or, xor] = [0, 5, 10].map(|bit| usize::from(it) >> bit & 31);
                        a[(own & (and | !31) | or) ^ xor]
                    }
                    Op::QuadSwizzle(it) => a[own & !3 | usize::from(it) >> (2 * (own & 3)) & 3],
                    Op::Store(_) if a[own] != 0 && thread < threads => {
                        memory.insert(b[own], c[own]).unwrap_or(0)
                    }
                    Op::Store(_) | Op::Barrier(_) => 0,
                    op => {
                        evaluate(op, [a[own], b[own], c[own]]).unwrap_or_else(|| panic!("{op:?}"))
                    }
                }
            }));
            values[value] = result;
        }
    }
    memory
}
