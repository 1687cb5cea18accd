//! A generated program: a tree of assembly text, and the job that it runs in.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use mersey::Options;
use mersey_gcn::{Isa, Opcode};
use mersey_job::{Job, Results, Work};
use mersey_sim::{Order, Settings};

use crate::dialect::opcode_named;
use crate::tolerance::Comparison;

pub(crate) const CODE_ADDRESS: u64 = 0x1_0000_0000;
/// The region with a record of operands for each thread.
pub(crate) const INPUT: &str = "input";
pub(crate) const INPUT_DWORDS: usize = 8;
/// The region with a record of [`Column`]s for each thread.
pub(crate) const OUTPUT: &str = "output";
/// The one region of which nothing is expected.
pub(crate) const SCRATCH: &str = "scratch";

/// Instructions that stand or fall together. Taking a statement out, or putting its bodies in its
/// place, leaves a program that ends and has no races.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Statement(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    /// An instruction or a label.
    Line(String),
    Body(Vec<Statement>),
}

/// One value in each thread's output record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Column {
    pub offset: usize,
    pub comparison: Comparison,
}

/// A compute program whose results the hardware defines, to the precision of its columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// Gives a value to every register that a statement may read.
    pub(crate) prologue: Statement,
    pub(crate) body: Vec<Statement>,
    pub(crate) columns: Vec<Column>,
    pub(crate) groups: u32,
    pub(crate) isa: Isa,
    /// The job, without its code and its work.
    pub(crate) setting: Job,
}

impl Statement {
    /// Every line, with how deeply it is nested.
    fn lines(&self) -> Vec<(usize, &str)> {
        let mut lines = Vec::new();
        for piece in &self.0 {
            match piece {
                Piece::Line(line) => lines.push((0, line.as_str())),
                Piece::Body(body) => {
                    let inner = body.iter().flat_map(Self::lines);
                    lines.extend(inner.map(|(depth, line)| (depth + 1, line)));
                }
            }
        }
        lines
    }
}

impl Program {
    /// The instruction set that it needs.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// Names its console and mode in some options.
    pub fn set_guest(&self, options: &mut Options) {
        (options.guest, options.neo) = (self.setting.guest, self.isa == Isa::Neo);
    }

    /// The opcodes after the prologue.
    pub fn opcodes(&self) -> impl Iterator<Item = Opcode> {
        self.mnemonics().into_iter().filter_map(opcode_named)
    }

    /// The mnemonics after the prologue.
    pub fn mnemonics(&self) -> BTreeSet<&str> {
        let lines = self.body.iter().flat_map(Statement::lines);
        let words = lines.filter_map(|(_, line)| line.split(' ').next());
        words.filter(|word| !word.ends_with(':')).collect()
    }

    /// The program, assembled, with its registers and memory.
    pub fn job(&self) -> Job {
        let code = self
            .isa
            .assemble(&self.to_string())
            .unwrap_or_else(|error| panic!("{error}\n{self}"));
        let mut job = self.setting.clone();
        (job.memory.insert_words("code", CODE_ADDRESS, &code)).expect("the code has its own place");
        job.work = Some(Work::Dispatch([self.groups, 1, 1]));
        job
    }

    /// The interpreter's results for [`Self::job`].
    pub fn interpret(&self, order: Order) -> Results {
        let mut settings = Settings::default();
        settings.order = order;
        settings.isa = self.isa;
        mersey_sim::run(&self.job(), &settings).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    pub(crate) fn record_bytes(&self) -> usize {
        record_bytes(&self.columns)
    }
}

pub(crate) fn record_bytes(columns: &[Column]) -> usize {
    columns
        .last()
        .map_or(0, |last| last.offset + last.comparison.bytes())
}

/// The assembly text.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for statement in [&self.prologue].into_iter().chain(&self.body) {
            for (depth, line) in statement.lines() {
                let indent = 4 * (depth + usize::from(!line.ends_with(':')));
                writeln!(f, "{:indent$}{line}", "")?;
            }
            f.write_char('\n')?;
        }
        writeln!(f, "    s_endpgm")
    }
}
