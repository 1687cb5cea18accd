//! Generates programs whose results the hardware defines.
//!
//! Three rules keep them so. Each register has a class that says how well its value is known, and
//! an instruction reads only the classes that it can bear (see `builder`). A wave writes only its
//! own memory, except through commutative atomics or between barriers. Every loop counts.

/// Adds instructions and labels, separated by ` / `, to the statement that is being built.
macro_rules! emit {
    ($builder:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $builder.lines(&text)
    }};
}

mod buffer;
mod builder;
mod choice;
mod control;
mod data_share;

mod flat;
mod formats;
mod forms;
mod heap;
mod idioms;
mod image;
mod image_address;
mod lanes;

mod operand;
mod precision;
mod scalar;
mod scalar_memory;
mod sharing;
mod values;
mod vector;

use fastrand::Rng;
use mersey::{Console, Features, Host};
use mersey_gcn::{DsOperation, Encoding, Family, Isa, Opcode, Origin};

use self::builder::{Builder, Shape};
pub use self::choice::{Exception, exception, is_generated};
pub use self::idioms::{Fit, Idiom};
use crate::Program;

/// What a program may do with its wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// What a compiler emits for threads that do not know of each other.
    Compiled,
    /// The same, with one statement whose result depends on other lanes.
    Subtle,
    /// The same, with [idioms](Idiom) across lanes, and some of their near misses.
    Idioms,
    /// Anything: masks as numbers, lane reads, woken lanes.
    Wild,
    /// One opcode, with each result stored by itself.
    Directed,
}

/// The most statements at the top of a program, unless fewer are asked for.
pub const STATEMENTS: usize = 8;

const WAVE_SIZES: [Isa; 2] = [Isa::Rdna32, Isa::Rdna64];

/// The PS4's program with this seed. Every fifth is for Neo mode, and every third has idioms.
pub fn random(seed: u64) -> (Program, Style) {
    random_for(&Host::default(), seed, STATEMENTS)
}

/// As [`random`], with at most so many statements at its top, and only what the host can express.
pub fn random_for(host: &Host, seed: u64, statements: usize) -> (Program, Style) {
    random_in(Console::Ps4, host, seed, statements)
}

/// As [`random_for`], on either console. The PS5's programs change their size of wave at every fourth seed.
pub fn random_in(guest: Console, host: &Host, seed: u64, statements: usize) -> (Program, Style) {
    use Style::*;
    let mut rng = Rng::with_seed(seed);
    let style = values::pick(&mut rng, &[Compiled, Compiled, Subtle, Wild, Wild, Wild]);
    let style = if seed % 3 == 1 { Idioms } else { style };
    let style = if host.adreno.is_none() || host.has(Features::COMPUTE_SUBGROUPS) {
        style
    } else {
        Compiled
    };
    #[rustfmt::skip]
    let threads = values::pick(&mut rng, &[
        [64, 1, 1], [64, 1, 1], [8, 8, 1], [128, 1, 1], [4, 4, 12],
        [1, 1, 1], [7, 1, 1], [33, 1, 1], [65, 1, 1], [10, 10, 1], [5, 9, 3],
    ]);
    let isa = match guest {
        Console::Ps5 => WAVE_SIZES[seed as usize / 4 % 2],
        _ if seed % 5 == 4 => Isa::Neo,
        _ => Isa::Base,
    };
    let shape = Shape {
        threads,
        groups: rng.u32(1..=2),
    };
    let mut builder = Builder::new(rng, style, isa, shape);
    builder.has_64_bits = host.adreno.is_none();
    builder.draw_float_mode();
    let count = builder.rng.usize(statements.div_ceil(3)..=statements);
    let mut body = builder.statements(count);
    if style == Subtle {
        let place = builder.rng.usize(..=count);
        body.insert(place, builder.statement(Builder::subtle_dependence));
    }
    body.extend(builder.epilogue());
    (
        builder.finish(format!("Random program {seed}"), body, &[]),
        style,
    )
}

/// A program that is little more than one idiom, or one of its near misses.
pub fn idiomatic(isa: Isa, idiom: Idiom, fit: Fit, seed: u64) -> Program {
    let lanes = 32 * u32::from(isa.mask_dwords());
    let shape = Shape {
        threads: values::pick(
            &mut Rng::with_seed(seed),
            &[[lanes, 1, 1], [8, lanes / 8, 1], [lanes - 14, 1, 1]],
        ),
        groups: 2,
    };

    let mut builder = Builder::new(Rng::with_seed(!seed), Style::Compiled, isa, shape);
    builder.has_bodies = false;
    let mut body = vec![builder.statement(|it| it.idiom(idiom, fit))];
    body.extend(builder.epilogue());
    builder.finish(format!("{idiom:?} {seed}, {fit:?}"), body, &[])
}

/// Programs that run one opcode on awkward values; none unless it [`is_generated`]. The operands of
/// an ALU instruction start at dwords 0, 2 and 4 of each thread's input. For a PS5, the two sizes of wave take turns.
pub fn directed(guest: Console, opcode: Opcode, host: &Host) -> Vec<Program> {
    use Encoding::*;
    use mersey_gcn::Access::{LoadFormat, StoreFormat};
    let is_ps5 = guest == Console::Ps5;
    let shape = |threads, groups| Shape {
        threads: [threads, 1, 1],
        groups,
    };
    let every_pair = values::PAIRS + 256;
    let (shape, programs) = match (opcode.encoding(), opcode.family()) {
        (Vop1 | Vop2 | Vop3 | Vop3p | Vopc, _) => (shape(64, every_pair / 64), 1),
        _ if choice::is_scalar_arithmetic(opcode) => (shape(1, every_pair), 1),
        (_, Family::DataShare(DsOperation::OrderedCount)) => (shape(64, 1), 1),
        (_, Family::DataShare(DsOperation::Append | DsOperation::Consume)) => (shape(64, 2), 2),
        (_, Family::Memory(LoadFormat(_) | StoreFormat(_))) => (shape(64, 2), 16),
        _ => (shape(128, 3), 2),
    };
    // An opcode with floats has one more program, in another float mode.
    let programs = match opcode.encoding() {
        _ if !is_ps5 => programs,
        // These have many more ways to give an address on GFX10.
        Flat | Mimg => 6,
        _ => programs.max(2),
    };
    let (usual, signature) = (
        programs + forms::directed_programs(opcode),
        opcode.signature(),
    );
    let has_floats = signature
        .src
        .iter()
        .chain(&signature.dst)
        .any(|it| it.is_float());
    let isa = |index: u64| match opcode.origin() {
        _ if is_ps5 => WAVE_SIZES[(index + opcode as u64) as usize % 2],
        Origin::Gfx7 if !(programs..usual).contains(&index) => Isa::Base,
        _ => Isa::Neo,
    };
    let program = |index: u64| {
        let (rng, isa) = (Rng::with_seed((opcode as u64) << 8 | index), isa(index));
        let mut builder = Builder::new(rng, Style::Directed, isa, shape);
        builder.fused_fma = host.has(Features::FUSED_FMA);
        while index == usual && builder.rsrc1.0 >> 12 & 0x3f == 0 {
            builder.draw_float_mode();
        }
        let mut body = Vec::from([Sources::Inputs, Sources::Modified, Sources::Any].map(
            |sources| {
                builder.sources = sources;
                builder.statement(|builder| builder.operation(opcode))
            },
        ));
        body.extend(builder.epilogue());
        builder.finish(
            format!("Case {index} of {opcode}"),
            body,
            opcode.signature().src,
        )
    };
    (0..usual + u64::from(has_floats))
        .filter(|&index| is_generated(isa(index), opcode))
        .map(program)
        .collect()
}

/// Where an ALU instruction's sources come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sources {
    /// The input record, in order.
    Inputs,
    /// The same, with modifiers.
    Modified,
    /// Anywhere.
    Any,
}

fn range(file: char, first: u8, dwords: u8) -> String {
    match dwords {
        1 => format!("{file}{first}"),
        _ => format!("{file}[{first}:{}]", first + dwords - 1),
    }
}

pub(super) fn vgprs(first: u8, dwords: u8) -> String {
    range('v', first, dwords)
}

pub(super) fn sgprs(first: u8, dwords: u8) -> String {
    range('s', first, dwords)
}
