//! The registers as a wave starts, and the modes of its stage.

mod compute;
mod geometry;
mod pixel;
mod vertex;

use mersey_gcn::{Sgpr, Vgpr};
use mersey_interface::{Cause, Diagnostic};
use mersey_ir::{Input, Type, Value};

pub(crate) use self::compute::Launch;
use super::{Lifter, note};
use crate::program::{Role, System, system_sgprs, user_sgprs};

impl Lifter<'_, '_> {
    /// Sets up the module and the registers. False if the state rules out a translation.
    pub(super) fn start_wave(&mut self) -> bool {
        let (stage, rsrc2) = (self.program.stage, self.program.rsrc2);
        self.w.load_user_data(user_sgprs(rsrc2));
        match self.program.role {
            Role::Compute => {
                if !self.start_compute() {
                    return false;
                }
            }
            Role::Pixel => self.start_pixel(),
            Role::Vertex => self.start_vertex(),
            Role::Hull => self.start_hull(),
            Role::Domain => self.start_domain(),
            Role::Geometry => self.start_geometry(),
            Role::Copy => self.start_copy(),
        }
        for (system, number) in system_sgprs(stage, rsrc2)
            .into_iter()
            .zip(user_sgprs(rsrc2)..)
        {
            let value = match system {
                System::GroupId(axis) => self.input(Input::GroupId(axis)),
                System::GroupInformation => self.group_information(),
                System::Offset(ring) => self.anchor(ring, 0),
                // Its one vertex, which the host drops if there is no room for it.
                System::StreamState => self.w.b.uint(1 << 16),
                System::Zero => continue,
            };
            self.w.set_scalar(Sgpr(number), value);
        }
        self.open_rings();
        true
    }

    fn refuse(&mut self, cause: Cause, message: &str) -> bool {
        self.report.errors.push(Diagnostic::new(cause, message));
        false
    }

    pub(super) fn concede(&mut self, cause: Cause, message: &str) {
        note(&mut self.report.approximations, || {
            Diagnostic::new(cause, message)
        });
    }

    fn input(&mut self, input: Input) -> Value {
        self.w.b.input(input, Type::U32)
    }

    fn preload(&mut self, vgpr: Vgpr, value: Value) {
        self.w.write_lanes(vgpr, self.w.hold(value), Value::TRUE);
    }

    /// Lanes without a thread do not exist on the host in a graphics stage.
    fn start_graphics(&mut self, active: Input) {
        self.w.whole = self.w.b.input(Input::Launched, Type::Bool);
        let exec = self.w.b.input(active, Type::Bool);
        self.w.set_mask(Sgpr::EXEC_LO, exec);
    }
}
