//! Reads a module of mersey's as a [`Program`]. Afterwards every operation is on scalars, but for those
//! that only exist for vectors.

mod access;
mod arithmetic;
mod control;
mod declarations;

use cranelift_entity::PrimaryMap;
use mersey::HostStage;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, Word as Id};
use rustc_hash::FxHashMap;

use super::tree::{
    Block, Data, GlobalId, Graph, Kind, Lanes, Node, Op, Point, Program, Statement, Var,
};
use super::{Floats, Result};

/// What an id stands for.
#[derive(Clone)]
enum Value {
    /// The lanes of a number, the fields of a struct, or an image and its sampler.
    Lanes(Lanes),
    /// A variable, and the indices into it so far.
    Pointer(GlobalId, Lanes),
}

struct Reader<'a> {
    program: Program,
    /// Types and constants.
    definitions: FxHashMap<Id, &'a Instruction>,
    decorations: FxHashMap<Id, Vec<(Decoration, u32)>>,
    blocks: FxHashMap<Id, &'a dr::Block>,
    values: FxHashMap<Id, Value>,
    /// The constructs that are open, from the outermost on.
    open: Vec<control::Construct>,
    /// Conditions that the way here has decided.
    facts: FxHashMap<Node, bool>,
    /// The phis of each `if` that has two ways back.
    merges: FxHashMap<Var, control::Merge>,
    /// The statements so far of the block being read, and the one that comes next.
    block: Block,
    point: Point,
    /// Whether a value refers to that one.
    is_point_used: bool,
}

/// An operand that is an id or a number.
fn word(operand: &Operand) -> u32 {
    match *operand {
        Operand::LiteralBit32(word) | Operand::LiteralExtInstInteger(word) => word,
        Operand::BuiltIn(built_in) => built_in as u32,
        _ => operand.id_ref_any().unwrap_or(0),
    }
}

fn result(instruction: &Instruction) -> Id {
    instruction.result_id.unwrap_or(0)
}

fn unknown<T>(instruction: &Instruction) -> Result<T> {
    Err(format!(
        "it has an Op{} that mersey cannot read back",
        instruction.class.opname
    ))
}

pub fn read(module: &dr::Module, stage: HostStage, floats: Floats) -> Result<Program> {
    let mut statements = PrimaryMap::new();
    let point = statements.push(Statement::Nothing);
    let mode = |it: &Instruction| {
        (
            it.operands[1].unwrap_execution_mode(),
            it.operands[2..].iter().map(word).collect(),
        )
    };
    let blocks = &module.functions.first().ok_or("it has no function")?.blocks;
    let label = |block: &dr::Block| block.label_id().unwrap_or(0);
    let mut reader = Reader {
        program: Program {
            stage,
            modes: module.execution_modes.iter().map(mode).collect(),
            globals: PrimaryMap::new(),
            members: PrimaryMap::new(),
            graph: Graph::new(floats),
            vars: PrimaryMap::new(),
            statements,
            body: Block::new(),
        },
        definitions: module
            .types_global_values
            .iter()
            .map(|it| (result(it), it))
            .collect(),
        decorations: FxHashMap::default(),
        blocks: blocks.iter().map(|it| (label(it), it)).collect(),
        values: FxHashMap::default(),
        open: Vec::new(),
        facts: FxHashMap::default(),
        merges: FxHashMap::default(),
        block: Block::new(),
        point,
        is_point_used: false,
    };
    reader.declare_all(module)?;
    let body = reader.read_body(label(&blocks[0]))?;
    Ok(Program {
        body,
        ..reader.program
    })
}

impl Reader<'_> {
    fn graph(&mut self) -> &mut Graph {
        &mut self.program.graph
    }

    fn define(&mut self, instruction: &Instruction, lanes: Lanes) {
        self.values.insert(result(instruction), Value::Lanes(lanes));
    }

    /// Defines an instruction's result as the lanes of a node.
    fn define_as(&mut self, instruction: &Instruction, node: Node) {
        let lanes = self.graph().lanes(node);
        self.define(instruction, lanes);
    }

    /// A value as it is here, where some of its choices may be made.
    fn decided(&self, mut node: Node) -> Node {
        let chosen = |node| {
            let [condition, a, b] = self.program.graph.made_by(node, Op::Select)?;
            Some(if *self.facts.get(&condition)? { a } else { b })
        };
        while let Some(known) = chosen(node).or_else(|| self.known_source(node)) {
            node = known;
        }
        node
    }

    fn lanes(&mut self, operand: &Operand) -> Lanes {
        let Some(Value::Lanes(lanes)) = self.values.get(&word(operand)) else {
            unreachable!("{operand} is used before it is defined")
        };
        let lanes = Lanes::from_iter(lanes.iter().map(|&it| self.decided(it)));
        let known = |node| match self.facts.get(&node) {
            Some(&holds) => self.program.graph.constant(Kind::Bool, holds.into()),
            None => node,
        };
        lanes.into_iter().map(known).collect()
    }

    fn node(&mut self, operand: &Operand) -> Node {
        let lanes = self.lanes(operand);
        self.graph().vector(&lanes)
    }

    /// A value that cannot be had before the next statement.
    fn here(&mut self, data: Data) -> Node {
        self.is_point_used = true;
        self.program.graph.add(Data {
            at: Some(self.point),
            ..data
        })
    }

    /// Adds a statement to the block.
    fn push(&mut self, statement: Statement) -> Point {
        let next = self.program.statements.push(Statement::Nothing);
        let point = std::mem::replace(&mut self.point, next);
        self.program.statements[point] = statement;
        self.block.push(point);
        self.is_point_used = false;
        point
    }
}
