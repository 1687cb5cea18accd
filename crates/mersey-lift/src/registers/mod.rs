//! The registers of a wave, as SSA values.
//!
//! Registers have no type, and most of what an instruction writes is never read: a carry, `SCC`,
//! the lanes that a write under `EXEC` leaves alone. So a register holds a [`Def`], which often only
//! says how its value could be made. The value is made when it is read, with the type that the
//! reader wants, in the block where it was written.
//!
//! A write to a VGPR is kept as `(value, mask, previous)`. A read under the same or a narrower mask
//! takes `value`; only a read under a wider one makes the select, and only as far back as
//! [its lanes](demand) need.

mod addresses;
pub(crate) mod array;
mod bitwise;
mod def;
mod demand;
mod joins;
mod masks;
mod phis;
pub(crate) mod read;
mod recipe;
mod spills;
mod writes;

use mersey_gcn::{Isa, Operand, Sgpr, Vgpr};
use mersey_interface::Slot;
use mersey_ir::{Builder, Type, Value};
use smallvec::SmallVec;

pub(crate) use self::bitwise::{Content, combine};
pub(crate) use self::def::{Def, Half, Kind, Register};
use self::def::{MAX_SPILLS, MAX_WIDTH};
use self::read::{Nesting, RECENT_MASKS};
use self::recipe::Deferred;
pub(crate) use self::recipe::{Bitwise, Recipe};
pub(crate) use self::writes::survey_writes;
use crate::cfg::Program;

#[derive(Debug)]
pub(crate) struct RegisterFile {
    pub b: Builder,
    pub isa: Isa,
    /// A write under this mask reaches every lane that there is.
    pub whole: Value,
    /// What the operand `lds_direct` of the instruction being lifted reads.
    pub lds_direct: Value,
    /// The words of each of the program's further bases.
    pub pointers: Vec<[Slot; 2]>,
    pub array: Option<array::VgprArray>,
    regs: Box<[Def; MAX_WIDTH]>,
    /// The slot of the first word of user data.
    first_slot: u32,
    width: usize,
    vgprs: usize,
    spills: SmallVec<[Vgpr; MAX_SPILLS]>,
    /// What a spill register holds when no scalar is spilled in it.
    blank: Def,
    /// `EXEC` as a mask, if it has been read since it was written.
    exec: Value,
    deferred: Vec<Deferred>,
    /// Pairs of masks that were compared lately. Most are again.
    nestings: [([Value; 2], Nesting); RECENT_MASKS],
    /// The writes that one read must merge.
    chain: Vec<u32>,
    /// The registers at the end of each block.
    exits: Vec<Def>,
    phis: phis::Phis,
}

impl Default for RegisterFile {
    fn default() -> Self {
        Self {
            b: Builder::default(),
            isa: Isa::Base,
            whole: Value::TRUE,
            lds_direct: Value::NONE,
            regs: Box::new([Def::BLANK; MAX_WIDTH]),
            pointers: Vec::new(),
            array: None,
            first_slot: 0,
            width: 0,
            vgprs: 0,
            spills: SmallVec::new(),
            blank: Def::BLANK,
            exec: Value::NONE,
            deferred: Vec::new(),
            chain: Vec::new(),
            nestings: Default::default(),
            exits: Vec::new(),
            phis: Default::default(),
        }
    }
}

impl RegisterFile {
    /// Makes every register of `program` hold `blank`.
    pub fn reset(&mut self, program: &Program, blank: Def) {
        (self.whole, self.isa) = (Value::TRUE, program.guest.isa);
        self.width = Register::width(program);
        self.first_slot = program.plan.first.0;
        self.vgprs = program.vgprs;
        if let Some(jumps) = &program.jumps {
            self.pointers.clone_from(&jumps.pointers);
        }
        self.spills.clone_from(&program.spills);
        (self.blank, self.array) = (blank, None);
        self.exec = Value::NONE;
        self.regs[..self.width].fill(blank);
        self.deferred.clear();
        self.nestings = Default::default();
        self.exits.clear();
        self.phis.reset(program.blocks.len());
    }

    pub fn load_user_data(&mut self, program: &Program) {
        let roots = mersey_resolve::sgpr_roots(program.guest, program.stage, program.user_sgprs());
        roots.for_each(|(sgpr, root)| self.set(Register::sgpr(sgpr), self.root(root)));
    }

    /// A word of user data, or of the program's address.
    fn root(&self, number: u8) -> Def {
        Def::word(Slot(self.first_slot + u32::from(number)))
    }

    pub fn defs_mut(&mut self) -> &mut [Def] {
        self.exec = Value::NONE;
        &mut self.regs[..self.width]
    }

    #[inline]
    pub fn get(&self, reg: Register) -> Def {
        self.regs[reg.0]
    }

    #[inline]
    pub fn set(&mut self, reg: Register, def: Def) {
        if reg.0 | 1 == Sgpr::EXEC_HI.index() {
            self.exec = Value::NONE;
        }
        self.regs[reg.0] = def;
    }

    /// The def that holds a value.
    #[inline]
    pub fn hold(&self, value: Value) -> Def {
        let def = Def::new(Kind::Value(value));
        if self.b.ty(value) == Type::F32 {
            def.as_float()
        } else {
            def
        }
    }

    #[inline]
    pub fn set_scalar(&mut self, sgpr: Sgpr, value: Value) {
        self.write(Register::sgpr(sgpr), value);
    }

    pub fn set_pair(&mut self, first: Sgpr, [low, high]: [Value; 2]) {
        self.set_scalar(first, low);
        self.write(Register::after(first), high);
    }

    pub fn set_scc_later(&mut self, recipe: Recipe) {
        self.set_later(Register::SCC, recipe);
    }

    #[inline]
    pub fn set_later(&mut self, reg: Register, recipe: Recipe) {
        let index = self.defer(recipe);
        self.set(reg, Def::new(Kind::Deferred(index)));
    }

    /// Writes a VGPR in the active lanes.
    #[inline(always)]
    pub fn set_vector(&mut self, vgpr: Vgpr, value: Value) {
        let exec = self.exec();
        self.write_lanes(vgpr, self.hold(value), exec);
    }

    /// Writes a VGPR in the lanes of `mask`.
    #[inline(always)]
    pub fn write_lanes(&mut self, vgpr: Vgpr, value: Def, mask: Value) {
        if self.has_spills() {
            self.drop_spills(vgpr);
        }
        self.merge_into(vgpr, value, mask);
    }

    #[inline(always)]
    fn merge_into(&mut self, vgpr: Vgpr, value: Def, mask: Value) {
        if mask == self.whole || mask == Value::TRUE {
            self.regs[Register::vgpr(vgpr).0] = value;
        } else {
            self.write_some_lanes(vgpr, value, mask);
        }
    }

    fn write_some_lanes(&mut self, vgpr: Vgpr, value: Def, mask: Value) {
        let reg = Register::vgpr(vgpr);
        let mut previous = self.regs[reg.0];
        match self.as_write(previous) {
            Some((_, covered, older)) if covered == mask => previous = older,
            None if previous == Def::STORED => previous = self.load_to_merge(vgpr),
            _ => {}
        }
        let index = self.defer(Recipe::Write {
            value,
            mask,
            previous,
        });
        self.regs[reg.0] = Def::new(Kind::Deferred(index)).hinted_by(value);
    }

    /// The mask of active lanes.
    #[inline(always)]
    pub fn exec(&mut self) -> Value {
        if self.exec == Value::NONE {
            self.exec = self.mask(Operand::Sgpr(Sgpr::EXEC_LO));
        }
        self.exec
    }

    pub fn scc(&mut self) -> Value {
        self.read(Register::SCC, Type::Bool)
    }

    /// The value of a register in all lanes.
    pub fn read(&mut self, reg: Register, ty: Type) -> Value {
        let def = self.current(reg, self.get(reg));
        self.value(def, ty)
    }

    /// `def`, unless that only says that its register is in the array.
    #[inline]
    fn current(&mut self, reg: Register, def: Def) -> Def {
        if def == Def::STORED {
            self.load_stored(reg.as_vgpr())
        } else {
            def
        }
    }

    #[inline]
    pub fn write(&mut self, reg: Register, value: Value) {
        self.set(reg, self.hold(value));
    }

    /// Copies what an operand holds into the lanes of `mask` of a VGPR.
    pub fn copy(&mut self, to: Vgpr, mut from: Def, mask: Value) {
        // The value of a write is never itself a write, so that making one never recurses.
        if self.as_write(from).is_some() {
            let ty = if from.seems_float() {
                Type::F32
            } else {
                Type::U32
            };
            let value = self.value_in(from, ty, mask);
            from = self.hold(value);
        }
        self.write_lanes(to, from, mask);
    }
}
