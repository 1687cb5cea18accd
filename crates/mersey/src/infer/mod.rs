//! The state that a shader file lacks. `docs/shader-files.md` has the rules.
//!
//! The caller's word comes first, then the file's, then what the code suggests. Each use of the
//! last is an assumption, and is listed.

mod descriptors;
mod fetch;
mod geometry;
mod registers;
mod survey;

use mersey_gcn::{Register, ShaderFile, Stage};

use self::survey::Survey;
use crate::{Cause, Error, Input, Overrides};

/// Where the code lies, and the distance to each further thing in memory. No file is larger.
const SPACING: u64 = 1 << 28;

struct Inference<'a> {
    file: &'a ShaderFile,
    /// The one that the caller gave.
    fetch_shader: Option<ShaderFile>,
    overrides: &'a Overrides,
    survey: Survey,
    stage: Stage,
    input: Input,
}

fn input(file: &ShaderFile, overrides: &Overrides) -> Result<Input, Error> {
    let mut survey = Survey::of(mersey_gcn::instructions(&file.code));
    let given = overrides
        .fetch_shader
        .as_deref()
        .map(ShaderFile::parse)
        .transpose();
    let fetch_shader =
        given.map_err(|error| Error::new(Cause::BadFile, format!("the fetch shader: {error}")))?;
    if let Some(fetch_shader) = fetch_shader.as_ref().filter(|_| survey.call.is_some()) {
        survey.add_routine(&Survey::of(mersey_gcn::instructions(&fetch_shader.code)));
    }
    let stated = overrides.stage.map(crate::Stage::hardware).or(file.stage);
    let stage = stated.unwrap_or_else(|| survey.stage());
    let input = Input::for_file(file, crate::Stage::of(stage));
    let mut inference = Inference {
        file,
        fetch_shader,
        overrides,
        survey,
        stage,
        input,
    };
    if stated.is_none() {
        inference.assume(format!("the stage is {stage}"));
    }
    inference.fill_registers()?;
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
        self.set(self.stage.pgm_lo(), (address >> 8) as u32);
        self.set(self.stage.pgm_hi(), 0);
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
        let file = ShaderFile::parse(bytes).map_err(|error| Error::new(Cause::BadFile, error))?;
        input(&file, overrides)
    }
}
