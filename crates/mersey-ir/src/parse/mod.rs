//! Reads the [text form](crate::text), so that a step can be tested on a few lines of it.
//!
//! Nothing is folded, and the origin of an instruction is the number of its line. A `;` starts a
//! comment. Text that is written by hand may leave out what can be worked out: the predecessors of a
//! block, and `uniform` on anything but a phi. After its first line it may describe its module:
//!
//! ```text
//! wave 32
//! module { stage: comp, group_size: [64, 1, 1], shared_dwords: 64, buffers: 1 }
//! ```

mod tokens;

use mersey_interface::{HostStage, Resource, Slot};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::Error as _;
use serde::de::value::Error;

use self::tokens::{Result, Tokens};
use crate::{Block, Builder, Level, LoopExits, Op, Shader, Type, Value};

/// As much of a module as a test needs.
#[derive(Deserialize)]
struct Declarations {
    stage: HostStage,
    #[serde(default = "one_thread")]
    group_size: [u32; 3],
    #[serde(default)]
    shared_dwords: u32,
    #[serde(default)]
    buffers: u8,
    /// It is the resource after the buffers.
    #[serde(default)]
    page_table: bool,
}

fn one_thread() -> [u32; 3] {
    [1; 3]
}

struct Parser<'a> {
    b: &'a mut Builder,
    values: FxHashMap<&'a str, Value>,
    /// Each phi, and the rest of its line. That is read once all values and edges are known.
    phis: Vec<(Value, Tokens<'a>)>,
    /// The predecessors that blocks have named, in their order.
    preds: Vec<(Block, Vec<Block>)>,
}

fn fault<T>(message: String) -> Result<T> {
    Err(Error::custom(message))
}

impl<'a> Parser<'a> {
    fn block(&self, line: &mut Tokens<'_>) -> Result<Block> {
        let word = line.next();
        match word.strip_prefix("block").map(str::parse::<u32>) {
            Some(Ok(number)) if (number as usize) < self.b.block_count() => {
                Ok(Block::from_u32(number))
            }
            _ => fault(format!("`{word}` is no block")),
        }
    }

    fn value(&mut self, line: &mut Tokens<'_>) -> Result<Value> {
        let word = line.next();
        let bits = |digits| u32::from_str_radix(digits, 16).ok();
        let (ty, bits) = match word {
            "_" => return Ok(Value::NONE),
            _ if let Some(&value) = self.values.get(word) => return Ok(value),
            _ if let Ok(truth) = word.parse::<bool>() => return Ok(truth.into()),
            _ if let Some(digits) = word.strip_prefix("nan0x") => (Type::F32, bits(digits)),
            _ if let Some(digits) = word.strip_prefix("0x") => (Type::U32, bits(digits)),
            _ if let Ok(number) = word.parse() => (Type::U32, Some(number)),
            _ => (Type::F32, word.parse().ok().map(f32::to_bits)),
        };
        bits.map_or_else(
            || fault(format!("`{word}` is no value")),
            |bits| Ok(self.b.constant(ty, bits)),
        )
    }

    fn list<T>(
        &mut self,
        line: &mut Tokens<'a>,
        item: fn(&mut Self, &mut Tokens<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        while all.is_empty() && !line.peek().is_empty() || line.eat(",") {
            all.push(item(self, line)?);
        }
        Ok(all)
    }

    fn label(&mut self, line: &mut Tokens<'a>) -> Result<()> {
        let block = self.block(line)?;
        line.expect(":")?;
        self.b.block = block;
        self.b.layout.push(block);
        if line.eat("from") {
            let preds = self.list(line, |it, line| it.block(line))?;
            self.preds.push((block, preds));
        }
        if line.eat("latch") {
            let latch = self.block(line)?;
            line.expect("merge")?;
            self.b.blocks[block].heads_loop = Some(LoopExits {
                latch,
                merge: self.block(line)?,
            });
        }
        Ok(())
    }

    fn exit(&mut self, line: &mut Tokens<'a>) -> Result<()> {
        let block = self.b.block;
        let count = match line.next() {
            "jump" => 1,
            "branch" => 2,
            _ => 0,
        };
        let condition = if count == 2 {
            self.value(line)?
        } else {
            Value::NONE
        };
        let targets = (0..count).map(|_| {
            line.eat(",");
            self.block(line)
        });
        let targets = targets.collect::<Result<Vec<_>>>()?;
        self.b.set_exit(block, &targets);
        self.b.branch_on(condition);
        self.b.blocks[block].merge = line.eat("merge").then(|| self.block(line)).transpose()?;
        Ok(())
    }

    fn instruction(&mut self, line: &mut Tokens<'a>) -> Result<()> {
        let (mut name, mut ty, mut is_uniform) = (None, Type::Void, false);
        if line.peek().starts_with('%') {
            name = Some(line.next());
            line.expect(":")?;
            (is_uniform, ty) = (line.eat("uniform"), line.read()?);
            line.expect("=")?;
        }
        let value = if line.eat("phi") {
            let phi = self.b.phi(self.b.block, ty);
            self.phis.push((phi, Tokens(std::mem::take(&mut line.0))));
            phi
        } else {
            let (op, mut args) = (line.read()?, self.list(line, Self::value)?);
            args.resize(args.len().max(4), Value::NONE);
            let Ok(args) = <[Value; 4]>::try_from(args) else {
                return fault("it has more than four arguments".into());
            };
            if let Op::GetLocal(local) | Op::SetLocal(local) = op {
                let ty = if name.is_some() {
                    ty
                } else {
                    self.b.ty(args[0])
                };
                let locals = &mut self.b.locals;
                locals.resize(locals.len().max(usize::from(local as u16) + 1), Type::U32);
                locals[usize::from(local as u16)] = ty;
            }
            let value = self.b.push(op, ty, args);
            is_uniform |= match op {
                Op::Input(input) => input.is_uniform(),
                _ => op != Op::Unknown && self.b[value].uniform,
            };
            value
        };
        self.b.set_uniform(value, is_uniform);
        match name.filter(|&name| self.values.insert(name, value).is_some()) {
            Some(name) => fault(format!("`{name}` is defined twice")),
            None => Ok(()),
        }
    }

    /// Puts the predecessors in the order that was named, and then fills the phis.
    fn finish(&mut self) -> std::result::Result<(), String> {
        for (block, preds) in std::mem::take(&mut self.preds) {
            for (&pred, index) in preds.iter().zip(0..) {
                let edges = self.b.blocks[pred].exit.edges_mut().iter_mut();
                edges
                    .filter(|it| it.to == block)
                    .for_each(|it| it.index = index);
            }
            self.b.blocks[block].preds = preds.into();
        }
        for (phi, mut line) in std::mem::take(&mut self.phis) {
            let at = |fault| format!("line {}: {fault}", self.b[phi].origin);
            let wrong_count = at("it needs one argument for each predecessor");
            let number = self.b[phi].origin;
            let args = self
                .list(&mut line, Self::value)
                .map_err(|it| format!("line {number}: {it}"))?;
            if args.len() != self.b[self.b[phi].block].preds.len() {
                return Err(wrong_count);
            }
            self.b.set_phi_args(phi, &args);
        }
        Ok(())
    }
}

/// The shader that some text describes, with its analyses. It has not been [verified](crate::verify).
pub fn parse(text: &str) -> std::result::Result<Box<Shader>, String> {
    let lines = text
        .lines()
        .map(|it| Tokens(it.split(';').next().unwrap_or(it)))
        .zip(1..);
    let mut lines = lines.filter(|it| !it.0.peek().is_empty());
    let mut shader = Box::<Shader>::default();
    let (mut first, _) = lines.next().ok_or("it is empty")?;
    let level = match first.next() {
        "wave" => Some(Level::Wave),
        "thread" => Some(Level::Thread),
        word => (word == "structured").then_some(Level::Structured),
    };
    let lanes = first
        .next()
        .parse()
        .ok()
        .filter(|&it| matches!(it, 32 | crate::MAX_LANES));
    let (level, lanes) = level
        .zip(lanes)
        .ok_or("it must start with its level and its lanes")?;

    let Shader {
        code: b, module, ..
    } = &mut *shader;
    b.reset(level, lanes, 0);
    lines
        .clone()
        .filter(|it| it.0.peek().starts_with("block"))
        .skip(1)
        .for_each(|_| _ = b.add_block());
    b.layout.clear();
    let (values, phis, preds) = Default::default();
    let mut parser = Parser {
        b,
        values,
        phis,
        preds,
    };
    for (mut line, number) in lines {
        parser.b.origin = number;
        let read = match line.peek() {
            "module" => line.read().map(|it: Declarations| {
                (module.stage, module.group_size, module.shared_dwords) =
                    (it.stage, it.group_size, it.shared_dwords);
                module
                    .resources
                    .extend((0..it.buffers.into()).map(|it| Resource::buffer(Slot(4 * it))));
                module
                    .resources
                    .extend(it.page_table.then_some(Resource::PageTable));
            }),
            "return" | "jump" | "branch" => parser.exit(&mut line),
            word if word.starts_with("block") => parser.label(&mut line),
            _ => parser.instruction(&mut line),
        };
        read.and_then(|()| line.expect(""))
            .map_err(|it| format!("line {number}: {it}"))?;
    }
    parser.finish()?;
    shader.analyse();
    Ok(shader)
}
