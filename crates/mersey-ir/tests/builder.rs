//! What the builder makes of small functions.

use mersey_ir::{Builder, Input, Level, Op, Space, Type, Value, evaluate};

/// A function of wave IR that stores what `build` makes of the lane's number.
fn storing(build: impl FnOnce(&mut Builder, Value) -> Value) -> Builder {
    let mut b = Builder::default();
    b.reset(Level::Wave, 64, 0);
    let lane = b.input(Input::Lane, Type::U32);
    let value = build(&mut b, lane);
    b.effect(Op::Store(Space::Shared), [Value::TRUE, Value::ZERO, value]);
    b
}

#[test]
fn the_text_has_only_what_is_live() {
    let b = storing(|b, lane| {
        b.with(Op::Mul, lane, 9);
        b.with(Op::Add, lane, 0x1_0000)
    });
    let text = "wave 64\nblock0:\n    %0: u32 = input(lane)\n    %1: u32 = add %0, 0x10000\n    \
        store(shared) true, 0, %1\n    return\n";
    assert_eq!(b.to_string(), text);
}

fn run(b: &Builder, value: Value, lane: u32) -> u32 {
    let inst = &b[value];
    match inst.op {
        Op::Const(bits) => bits,
        Op::Input(_) => lane,
        op => evaluate(op, [0, 1, 2].map(|at| run(b, inst.args[at], lane))).unwrap(),
    }
}

#[test]
fn folding_keeps_the_value_of_random_expressions() {
    use Op::{Add, BitAnd, BitOr, BitXor, Mul, SField, Sar, Shl, Shr, Sub, UField, UMax, UMin};
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..4000 {
        let (mut b, lane) = (Builder::default(), rng.u32(..64));
        b.reset(Level::Wave, 64, 0);
        let mut known = vec![(b.input(Input::Lane, Type::U32), lane)];
        known.extend([0, 1, 63, 0xff00, u32::MAX].map(|bits| (b.uint(bits), bits)));
        for _ in 0..8 {
            let op = rng
                .choice([
                    Add, Sub, Mul, BitAnd, BitOr, BitXor, UMin, UMax, Shl, Shr, Sar, UField, SField,
                ])
                .unwrap();
            let mut args = [
                known[known.len() - 1],
                *rng.choice(&known).unwrap(),
                (Value::NONE, 0),
            ];
            let (offset, mut count) = (rng.u32(..32), None);
            if matches!(op, UField | SField) {
                count = Some(rng.u32(..=32 - offset));
            }
            if matches!(op, Shl | Shr | Sar | UField | SField) {
                args[1] = (b.uint(offset), offset);
                args[2] = count.map_or(args[2], |count| (b.uint(count), count));
            }
            let (value, expected) = (
                b.apply(op, args.map(|it| it.0)),
                evaluate(op, args.map(|it| it.1)).unwrap(),
            );
            assert_eq!(run(&b, value, lane), expected, "{op:?} of {args:?}");
            assert_eq!(expected & !b.possible_bits(value), 0, "{op:?} of {args:?}");
            known.push((value, expected));
        }
    }
}
