//! The variables through which a stage talks to its neighbours.

mod explicit;
mod fragment;
mod input;
mod mesh;
mod output;
mod port;

use mersey_interface::{Cause, HostStage};
use mersey_ir::{CornerUse, Input, Output};
use mersey_spv::Id;
use mersey_spv::spirv::{BuiltIn, Decoration, StorageClass};

use crate::Writer;

/// The most locations that a stage has on each side.
const LOCATIONS: u32 = 32;

/// What an interface variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Name {
    BuiltIn(StorageClass, BuiltIn),
    Location(StorageClass, u8),
    /// The second source of a blend.
    SecondColor,
    /// A dword of a transform feedback buffer.
    Stream(u8, u16),
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    name: Name,
    variable: Id,
    /// For an input, its whole value, once the entry block has loaded it.
    loaded: Id,
    /// For an output: how often it is exported, and a bit for each component that ever is.
    exports: u32,
    components: u8,
}

#[derive(Debug, Default)]
pub(crate) struct Interface {
    slots: Vec<Slot>,
    variables: Vec<Id>,
    /// A bit for each location that a parameter has, or has been given.
    taken: u32,
    corners: [CornerUse; LOCATIONS as usize],
    /// For each stream, how many dwords are streamed out so far, and the location of the last.
    streamed: [(u32, u8); 4],
}

impl Interface {
    pub fn reset(&mut self) {
        self.slots.clear();
        self.variables.clear();
        (self.taken, self.corners, self.streamed) = Default::default();
    }

    pub fn variables(&self) -> &[Id] {
        &self.variables
    }

    #[inline]
    fn slot(&mut self, name: Name) -> usize {
        self.slots
            .iter()
            .position(|slot| slot.name == name)
            .unwrap_or_else(|| {
                let none = Id::default();
                self.slots.push(Slot {
                    name,
                    variable: none,
                    loaded: none,
                    exports: 0,
                    components: 0,
                });
                self.slots.len() - 1
            })
    }

    #[inline]
    pub fn note_input(&mut self, input: Input) {
        if let Input::Varying(parameter, ..) | Input::Corner(parameter, ..) = input {
            self.taken |= 1 << parameter;
        }
        if let Input::Corner(parameter, component, corner) = input {
            self.corners[usize::from(parameter)].note(component, corner);
        }
    }

    fn note_export(&mut self, output: Output, (name, components): (Name, u8)) {
        if let Output::Varying(location, _) = output {
            self.taken |= 1 << location;
        }
        let at = self.slot(name);
        let slot = &mut self.slots[at];
        slot.exports += u32::from(slot.exports == 0 || slot.components & components != 0);
        slot.components |= components;
    }
}

impl Writer<'_> {
    /// A variable, and whether it has just been declared.
    fn variable(&mut self, name: Name, ty: Id) -> (Id, bool) {
        let at = self.e.interface.slot(name);
        if self.e.interface.slots[at].variable != Id::default() {
            return (self.e.interface.slots[at].variable, false);
        }
        let (class, decoration, operand) = match name {
            Name::BuiltIn(class, built_in) => (class, Decoration::BuiltIn, built_in as u32),
            Name::Location(class, location) => (class, Decoration::Location, location.into()),
            Name::SecondColor => (StorageClass::Output, Decoration::Location, 0),
            Name::Stream(buffer, _) => (StorageClass::Output, Decoration::XfbBuffer, buffer.into()),
        };
        let variable = self.spv.variable(class, ty, None);
        self.spv.decorate(variable, decoration, &[operand]);
        self.e.interface.slots[at].variable = variable;
        self.e.interface.variables.push(variable);
        self.name(variable, || match name {
            Name::BuiltIn(_, built_in) => format!("{built_in:?}"),
            Name::Location(StorageClass::Input, location) => format!("in{location}"),
            Name::Location(_, location) => format!("out{location}"),
            Name::SecondColor => "out0_second".into(),
            Name::Stream(buffer, dword) => format!("stream{buffer}_{dword}"),
        });
        (variable, true)
    }

    /// How many locations there are on the side that has parameters.
    fn locations(&self) -> u32 {
        match self.module.stage {
            HostStage::Fragment => self.host.max_locations.min(LOCATIONS),
            _ => LOCATIONS,
        }
    }

    /// The lowest location that no parameter has.
    fn spare_location(&mut self) -> u8 {
        let (location, most) = (self.e.interface.taken.trailing_ones(), self.locations());
        if location >= most {
            self.fail(
                Cause::Limit,
                format!("it needs more than the host's {most} locations"),
            );
            return 0;
        }
        self.e.interface.taken |= 1 << location;
        location as u8
    }
}
