//! The state that a shader file lacks. `docs/shader-files.md` has the rules.
//!
//! The caller's word comes first, then the file's, then what the code suggests. Each use of the
//! last is an assumption, and is listed.

mod descriptors;
mod fetch;
mod geometry;
mod registers;
mod survey;
mod waves;

use mersey_gcn::{ContainerError, Generation, Guest, Register, ShaderFile, Stage};

use self::survey::Survey;
use crate::{Cause, Error, Input, Overrides};

/// Where the code lies, and the distance to each further thing in memory. No file is larger.
const SPACING: u64 = 1 << 28;

struct Inference<'a> {
    file: &'a ShaderFile,
    /// The file's console, in the mode that the code is in.
    guest: &'static Guest,
    /// The one that the caller gave.
    fetch_shader: Option<ShaderFile>,
    overrides: &'a Overrides,
    survey: Survey,
    stage: Stage,
    input: Input,
}

fn input(file: &ShaderFile, overrides: &Overrides) -> Result<Input, Error> {
    if file.is_partial {
        let message =
            "it is half of a merged program, or a routine, and cannot be compiled by itself";
        return Err(Error::new(Cause::UnsupportedState, message));
    }
    let likely = file.generation.isa_of(&file.code);
    let survey = Survey::of(likely, &file.code);
    let stated = overrides.stage.map(crate::Stage::hardware).or(file.stage);
    let stage = match (stated, survey.stage()) {
        // A PS5's vertex shader runs in its primitive shader.
        (Some(Stage::Vs), Stage::Gs) if likely.is_rdna() => Stage::Gs,
        (_, suggested) => stated.unwrap_or(suggested),
    };
    let isa = waves::stated(file, overrides, stage)?;
    let guest = Guest::with_isa(isa.unwrap_or(likely));
    let mut survey = if guest.isa == likely {
        survey
    } else {
        Survey::of(guest.isa, &file.code)
    };
    let given = (overrides.fetch_shader.as_deref())
        .map(|bytes| ShaderFile::parse_for(Some(file.generation), bytes))
        .transpose();
    let fetch_shader =
        given.map_err(|error| Error::new(Cause::BadFile, format!("the fetch shader: {error}")))?;
    if let Some(fetch_shader) = fetch_shader.as_ref().filter(|_| survey.call.is_some()) {
        survey.add_routine(&Survey::of(
            file.generation.isa_of(&fetch_shader.code),
            &fetch_shader.code,
        ));
    }

    let input = Input::for_file(file, crate::Stage::of(stage));
    let mut inference = Inference {
        file,
        guest,
        fetch_shader,
        overrides,
        survey,
        stage,
        input,
    };
    if stated.is_none() {
        inference.assume(format!("the stage is {stage}"));
    }
    if isa.is_none() && likely.is_rdna() {
        inference.assume(format!("a wave has {} lanes", guest.lanes));
    }
    inference.fill_registers()?;
    inference.fill_wave_size();
    inference.fill_memory()?;
    inference.fill_descriptors()?;
    Ok(inference.input)
}

impl Inference<'_> {
    fn assume(&mut self, assumption: impl Into<String>) {
        let earlier = self.input.assumptions.iter().cloned();
        self.input.assumptions = earlier.chain([assumption.into()]).collect();
    }

    fn set(&mut self, register: Register, value: u32) {
        self.input.registers.set(register.0, value);
    }

    /// Puts words into guest memory, and gives their address.
    fn map(&mut self, words: &[u32]) -> Result<u64, Error> {
        let number = self.input.memory.regions().len() as u64 + 1;
        let inserted = self
            .input
            .memory
            .insert_words(&number.to_string(), number * SPACING, words);
        inserted.map_err(|error| Error::new(Cause::Limit, error))?;
        Ok(number * SPACING)
    }

    /// Maps words, and makes a pair of user data registers point to them.
    fn map_behind(&mut self, user_data: u8, words: &[u32]) -> Result<(), Error> {
        let (address, low) = (self.map(words)?, self.stage.user_data(user_data));
        self.set(low, address as u32);
        self.set(low.plus(1), (address >> 32) as u32);
        Ok(())
    }

    fn fill_memory(&mut self) -> Result<(), Error> {
        let address = self.map(&self.file.code)?;
        let entry = self.guest.entry_stage(self.stage);
        self.set(entry.pgm_lo(), (address >> 8) as u32);
        self.set(entry.pgm_hi(), 0);
        for memory in &self.file.memory {
            self.map_behind(memory.user_data, &memory.words)?;
        }
        self.supply_fetch_shader()?;
        self.supply_geometry()
    }
}

impl Input {
    /// Reads a shader file of any kind, and infers the state that it lacks. The reflection will
    /// list each assumption.
    pub fn from_shader_file(bytes: &[u8], overrides: &Overrides) -> Result<Self, Error> {
        let generation = overrides.guest.map(|it| Guest::of_console(it).generation());
        let file = match (&overrides.header, generation) {
            (Some(_), Some(Generation::Gfx7)) => Err(ContainerError::OtherGuest(Generation::Gfx10)),
            (Some(header), _) => ShaderFile::from_parts(header, overrides.header_address, bytes),
            (None, _) => ShaderFile::parse_for(generation, bytes),
        };
        input(
            &file.map_err(|error| Error::new(Cause::BadFile, error))?,
            overrides,
        )
    }
}
