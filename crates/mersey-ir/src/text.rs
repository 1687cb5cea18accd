//! The text form: one line for each live instruction, with constants written where they are used.
//!
//! ```text
//! wave 64
//! block0:
//!     %0: u32 = input(thread_id(0))
//!     %1: bool = ucmp(lt) %0, 32
//!     %2: uniform bool = any %1
//!     branch %2, block1, block2
//! ```

use std::fmt::{self, Debug, Display, Formatter, Write};

use crate::{Exit, Function, Level, Op, Schedule, Table, Type, Value};

/// Writes the `Debug` form of something in lower case, with `_` between words.
struct Snake<T>(T);

impl<T: Debug> Display for Snake<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut after_word = false;
        for letter in format!("{:?}", self.0).chars() {
            if after_word && letter.is_ascii_uppercase() {
                f.write_char('_')?;
            }
            after_word = letter.is_ascii_lowercase();
            f.write_char(letter.to_ascii_lowercase())?;
        }
        Ok(())
    }
}

struct Printer<'a> {
    function: &'a Function,
    /// Values are numbered in the order in which they are printed.
    numbers: Table<Value, u32>,
    place: Option<&'a dyn Fn(u32) -> String>,
}

impl Printer<'_> {
    fn name(&self, value: Value) -> String {
        match (self.function.as_constant(value), self.function[value].ty) {
            (None, _) => format!("%{}", self.numbers[value]),
            (_, Type::Void) => "_".into(),
            (Some(bits), Type::Bool) => (bits != 0).to_string(),
            (Some(bits), Type::F32) if f32::from_bits(bits).is_nan() => format!("nan{bits:#x}"),
            (Some(bits), Type::F32) => format!("{:?}", f32::from_bits(bits)),
            (Some(bits @ ..4096), _) => bits.to_string(),
            (Some(bits), _) => format!("{bits:#x}"),
        }
    }

    fn instruction(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let inst = &self.function[value];
        f.write_str("    ")?;
        if inst.ty != Type::Void {
            let uniform = inst.uniform && self.function.level == Level::Wave;
            let uniform = if uniform { "uniform " } else { "" };
            write!(f, "{}: {uniform}{} = ", self.name(value), Snake(inst.ty))?;
        }
        match inst.op {
            Op::Phi(_) => f.write_str("phi")?,
            op => write!(f, "{}", Snake(op))?,
        }
        let args = self.function.args(value);
        let count = args
            .iter()
            .rposition(|&arg| arg != Value::NONE)
            .map_or(0, |last| last + 1);
        for (at, &arg) in args[..count].iter().enumerate() {
            write!(f, "{}{}", if at == 0 { " " } else { ", " }, self.name(arg))?;
        }
        match self
            .place
            .filter(|_| !matches!(inst.op, Op::Phi(_) | Op::GetLocal(_) | Op::SetLocal(_)))
        {
            Some(place) => writeln!(f, " ; {}", place(inst.origin)),
            None => writeln!(f),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, None)
    }
}

impl Function {
    /// The text, with a comment on each instruction that names its origin.
    pub fn with_places<'a>(&'a self, place: &'a dyn Fn(u32) -> String) -> impl Display {
        fmt::from_fn(move |f| self.write(f, Some(place)))
    }

    fn write(&self, f: &mut Formatter<'_>, place: Option<&dyn Fn(u32) -> String>) -> fmt::Result {
        let mut schedule = Schedule::default();
        schedule.compute(self);
        let printed = |block| {
            schedule
                .block(block)
                .iter()
                .copied()
                .filter(|&value| self.as_constant(value).is_none())
        };
        let mut printer = Printer {
            function: self,
            numbers: Table::default(),
            place,
        };
        printer.numbers.reset(self.insts.len(), 0);
        let values = self.layout.iter().flat_map(|&block| printed(block));
        for (value, number) in values
            .filter(|&value| self[value].ty != Type::Void)
            .zip(0..)
        {
            printer.numbers[value] = number;
        }

        writeln!(f, "{} {}", Snake(self.level), self.lanes)?;
        for &block in &self.layout {
            let data = &self.blocks[block];
            write!(f, "{block}:")?;
            for (at, pred) in data.preds.iter().enumerate() {
                write!(f, "{}{pred}", if at == 0 { " from " } else { ", " })?;
            }
            if let Some(exits) = data.heads_loop {
                write!(f, " latch {} merge {}", exits.latch, exits.merge)?;
            }
            writeln!(f)?;
            printed(block).try_for_each(|value| printer.instruction(f, value))?;
            match data.exit {
                Exit::Return => write!(f, "    return")?,
                Exit::Jump(edge) => write!(f, "    jump {}", edge.to)?,
                Exit::Branch(condition, [a, b]) => {
                    let condition = printer.name(condition);
                    write!(f, "    branch {}, {}, {}", condition, a.to, b.to)?;
                }
            }
            if let Some(merge) = data.merge {
                write!(f, " merge {merge}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
