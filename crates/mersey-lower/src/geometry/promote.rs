//! Turns a geometry shader's arrays into values, where it has no loops and only numbers index them.
//! That is mem2reg. A Vulkan driver does it itself.
//!
//! Once the count of vertices is a value, it mostly folds to a number, and so gives the cuts fixed
//! places too. A dword that was never stored may hold anything, as one of the guest's ring does.

use mersey_ir::{Array, Block, Builder, EntityRef, Op, Shader, Space, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most dwords that all blocks together may have to follow.
const MAX_CELLS: usize = 1 << 14;

/// Does that to a shader that has its copy shaders, and is not yet structured.
pub fn promote_arrays(shader: &mut Shader) {
    if (shader.code.blocks()).any(|(block, data)| data.preds.iter().any(|&it| it >= block)) {
        return;
    }
    for array in [Array::Progress, Array::Cuts, Array::Vertices] {
        shader.analyse();
        let dwords = shader.module.private_dwords[array as usize];
        if has_fixed_places(shader, array, dwords) {
            promote(shader, array, dwords as usize);
            shader.module.private_dwords[array as usize] = 0;
        }
    }
}

fn has_fixed_places(shader: &Shader, array: Array, dwords: u32) -> bool {
    let (code, all) = (&shader.code, shader.schedule.all().iter());
    let mut accesses = all
        .map(|&it| &code[it])
        .filter(|it| it.op.space() == Some(Space::Private(array)));
    (1..=MAX_CELLS).contains(&(dwords as usize * code.block_count()))
        && accesses.all(|it| {
            !matches!(it.op, Op::Atomic(..))
                && code.as_constant(it.args[1]).is_some_and(|at| at < dwords)
        })
}

fn promote(shader: &mut Shader, array: Array, dwords: usize) {
    // What each block so far leaves in the array.
    let mut contents = vec![vec![Value::NONE; dwords]];
    let is_float = |it: &Value| shader.code[*it].ty == Type::F32;
    let floats = FxHashSet::from_iter(shader.schedule.all().iter().copied().filter(is_float));
    let rewrite = |b: &mut Builder, value: Value, op: Op, [mask, index, stored, _]: [Value; 4]| {
        op.space().filter(|&it| it == Space::Private(array))?;
        while contents.len() <= b.block().index() {
            contents.push(merge(b, Block::new(contents.len()), &contents));
        }
        let cell = &mut contents[b.block().index()][b.as_constant(index)? as usize];
        if let Op::Load(..) = op {
            let dword = b.select(mask, or_zero(*cell), Value::ZERO);
            return Some(match floats.contains(&value) {
                true => b.cast(dword, Type::F32),
                false => dword,
            });
        }
        let stored = b.cast(stored, Type::U32);
        *cell = match *cell {
            Value::NONE => stored,
            old => b.select(mask, stored, old),
        };
        Some(Value::NONE)
    };
    super::rebuild(shader, rewrite, |_| {});
}

fn or_zero(cell: Value) -> Value {
    match cell {
        Value::NONE => Value::ZERO,
        _ => cell,
    }
}

/// What the array holds where a block starts.
fn merge(b: &mut Builder, block: Block, contents: &[Vec<Value>]) -> Vec<Value> {
    let (preds, mut phis) = (b[block].preds.clone(), FxHashMap::default());
    let cell = |dword: usize| {
        let arriving = Vec::from_iter(preds.iter().map(|it| contents[it.index()][dword]));
        let mut stored = arriving.iter().filter(|&&it| it != Value::NONE);
        let Some(&first) = stored.next() else {
            return Value::NONE;
        };
        let dominates = b[first].block == Block::ENTRY || !arriving.contains(&Value::NONE);
        if dominates && stored.all(|&it| it == first) {
            return first;
        }
        let args = Vec::from_iter(arriving.into_iter().map(or_zero));
        *phis.entry(args).or_insert_with_key(|args| {
            let phi = b.phi(block, Type::U32);
            b.set_phi_args(phi, args);
            phi
        })
    };
    (0..contents[0].len()).map(cell).collect()
}
