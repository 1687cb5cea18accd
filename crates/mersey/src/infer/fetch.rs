//! A fetch shader for a vertex shader that comes without its own.

use mersey_gcn::{Stage, Usage};

use super::Inference;
use crate::{Cause, Error, NumberClass};

/// The most attributes that are inferred. They lie in fours of VGPRs, from `v4`.
const MAX_ATTRIBUTES: u8 = 32;

impl Inference<'_> {
    /// Whether the call of the fetch shader reaches code that the file or the caller gave.
    pub(super) fn has_real_fetch_shader(&self) -> bool {
        let is_dumped = |pointer: u8| self.file.memory.iter().any(|it| it.user_data == pointer);
        let is_dumped = self
            .survey
            .call
            .is_some_and(|(pointer, _)| is_dumped(pointer.0));
        self.overrides.fetch_shader.is_some()
            || is_dumped && self.overrides.vertex_inputs.is_empty()
    }

    /// The first VGPR, the components and the numbers of each attribute.
    fn attributes(&self) -> Vec<(u8, u8, NumberClass)> {
        let floats = |first, components| (first, components, NumberClass::Float);
        if !self.overrides.vertex_inputs.is_empty() {
            return self.overrides.vertex_inputs.clone();
        }
        if !self.file.vertex_inputs.is_empty() {
            let stated = self.file.vertex_inputs.iter();
            return stated
                .map(|input| floats(input.vgpr.0, input.components))
                .collect();
        }
        let read = || self.survey.vector_inputs.iter().map(|vgpr| vgpr.0);
        let components = |four| {
            read()
                .filter(|vgpr| vgpr / 4 == four)
                .map(|vgpr| vgpr % 4 + 1)
                .max()
        };
        let fours = 1..=read().max().map_or(0, |last| last / 4).min(MAX_ATTRIBUTES);
        fours
            .map(|four| floats(4 * four, components(four).unwrap_or(1)))
            .collect()
    }

    /// A PS5's code fetches for itself as a rule, so no fetch shader is made up for it.
    fn supply_given_fetch_shader(&mut self) -> Result<(), Error> {
        let first = self.guest.first_user_sgpr(self.stage).0;
        let pointer = self
            .survey
            .call
            .and_then(|(pointer, _)| pointer.0.checked_sub(first));
        match (
            pointer.filter(|&it| u32::from(it) + 1 < self.user_data()),
            self.fetch_shader.take(),
        ) {
            (Some(pointer), Some(given)) => self.map_behind(pointer, &given.code),
            _ => Ok(()),
        }
    }

    pub(super) fn supply_fetch_shader(&mut self) -> Result<(), Error> {
        if self.guest.isa.is_rdna() {
            return self.supply_given_fetch_shader();
        }
        let in_user_data = |first: u8| first < Stage::USER_DATA_DWORDS - 1;
        let fetches = matches!(self.stage, Stage::Vs | Stage::Es | Stage::Ls);
        let call = self
            .survey
            .call
            .filter(|(pointer, _)| fetches && in_user_data(pointer.0));
        let Some((pointer, link)) = call else {
            return Ok(());
        };
        if let Some(given) = self.fetch_shader.take() {
            return self.map_behind(pointer.0, &given.code);
        }
        if self.has_real_fetch_shader() {
            return Ok(());
        }
        let table = self
            .file
            .usage
            .iter()
            .find(|slot| slot.usage == Usage::VertexBufferTable);
        let table = table
            .map(|slot| slot.start)
            .filter(|&start| in_user_data(start));
        let table = table.unwrap_or(pointer.0) & !1;
        let mut text = String::new();
        let attributes = self.attributes();
        for (number, &(first, components, _)) in attributes.iter().enumerate() {
            let last = components
                .checked_sub(1)
                .and_then(|more| first.checked_add(more));
            let (Some(last), Some(suffix)) = (last, "xyzw".get(..components.into())) else {
                let message = format!(
                    "vertex input {number} cannot have {components} components at v{first}"
                );
                return Err(Error::new(Cause::BadState, message));
            };
            text += &format!(
                "s_load_dwordx4 s[96:99], s[{table}:{}], {}\n\
                 buffer_load_format_{suffix} v[{first}:{last}], v0, s[96:99], 0 idxen\n",
                table + 1,
                4 * number,
            );
        }
        text += &format!("s_setpc_b64 s[{}:{}]\n", link.0, link.0 + 1);
        if self.overrides.vertex_inputs.is_empty() && !attributes.is_empty() {
            let place = |&(first, components, _): &(u8, u8, _)| format!("{components} at v{first}");
            let places = Vec::from_iter(attributes.iter().map(place)).join(", ");
            self.assume(format!(
                "the fetch shader loads floats for each vertex: {places}"
            ));
        }
        let unfit = |error| Error::new(Cause::BadState, format!("no fetch shader fits: {error}"));
        self.map_behind(pointer.0, &mersey_gcn::assemble(&text).map_err(unfit)?)
    }
}
