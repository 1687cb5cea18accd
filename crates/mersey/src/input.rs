//! Guest state that comes from a file.

use std::path::Path;
use std::sync::Arc;

use mersey_gcn::{self as gcn, Fields, Generation, ShaderFile};
use mersey_job::{self as job, GuestMemory, Job, RegisterFile};
use mersey_lift::{GuestInst, Program};
use mersey_resolve::program_address;
use smallvec::smallvec;

use crate::identity::identify_in;
use crate::stage::Stages;
use crate::{
    Cause, Console, Error, ImageView, Memory, NumberClass, Profile, Registers, Stage, Work,
};

/// What the caller knows about a shader file, in place of what it says or would be inferred.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Overrides {
    /// The console, which bare code does not state. A file or a job that states another is refused.
    pub guest: Option<Console>,
    /// The lanes of a wave: 64, or on a PS5 also 32.
    pub wave_size: Option<u32>,
    /// The header that a PS5's game passes to `sceAgcCreateShader`. The file is then the code that it
    /// passes beside that.
    pub header: Option<Vec<u8>>,
    /// Where that header lies in the game's memory. It is needed after the call, which makes addresses
    /// of the header's pointers.
    pub header_address: Option<u64>,
    /// The hardware stage.
    pub stage: Option<Stage>,
    /// How many SGPRs start with user data: up to 16, or 32 in a graphics stage of a PS5.
    pub user_sgprs: Option<u32>,
    /// Raw register values, by dword offset.
    pub registers: Vec<(u16, u32)>,
    /// The type and the numbers of images, which are counted from 0 by their first use.
    pub images: Vec<(u32, ImageView, NumberClass)>,
    /// What the absent fetch shader loads: the first VGPR, 1 to 4 components, and their numbers.
    pub vertex_inputs: Vec<(u8, u8, NumberClass)>,
    /// The code of the fetch shader.
    pub fetch_shader: Option<Vec<u8>>,
    /// The code of a geometry shader's copy shader.
    pub copy_shader: Option<Vec<u8>>,
    /// The threads of a compute workgroup.
    pub group_size: Option<[u32; 3]>,
}

/// The guest state of a job, or that which a shader file implies.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) registers: RegisterFile,
    pub(crate) memory: GuestMemory,
    pub(crate) work: Work,
    pub(crate) guest: Console,
    /// It is one shader, without the other stages of its draw.
    is_shader_file: bool,
    /// The words that stand in for descriptors which a file does not hold, each with a instruction that
    /// uses it.
    pub(crate) descriptors: Vec<(usize, Vec<u32>)>,
    pub(crate) assumptions: Arc<[String]>,
    game_hash: Option<u64>,
    profile: Option<Profile>,
}

impl Input {
    /// Reads a `job.json` and the files that it names. Of the overrides, `registers` applies, and
    /// `stage` picks one stage to compile alone.
    pub fn from_job(path: &Path, overrides: &Overrides) -> Result<Self, Error> {
        let mut job = Job::load(path).map_err(|error| Error::new(Cause::BadFile, error))?;
        job.registers.extend(overrides.registers.iter().copied());
        let guest = gcn::Guest::of_console(job.guest);
        if overrides.guest.is_some_and(|it| it != job.guest) {
            let message = format!(
                "the job is a {}'s, and another guest was asked for; its \"guest\" says which it is",
                guest.generation()
            );
            return Err(Error::new(Cause::BadFile, message));
        }
        let has = |stage: Stage| stage.has_program(guest, &job.registers);
        let unknown = |name| {
            Error::new(
                Cause::BadFile,
                format!("compile.work: `{name}` is not draw, dispatch or a stage"),
            )
        };
        let work = match (overrides.stage, &job.compile, &job.work) {
            // A PS5's vertex shader runs in its primitive shader.
            (Some(Stage::Vs), ..) if guest.isa.is_rdna() && !has(Stage::Vs) => {
                Work::Alone(Stage::Gs)
            }
            (Some(stage), ..) => Work::Alone(stage),
            (_, Some(recipe), _) => {
                Work::named(&recipe.work).ok_or_else(|| unknown(&recipe.work))?
            }
            (.., Some(job::Work::Dispatch(_))) => Work::Dispatch,
            (.., None) if has(Stage::Cs) => Work::Dispatch,
            (.., None) if has(Stage::Ps) && !has(Stage::Vs) && !has(Stage::Gs) => {
                Work::Alone(Stage::Ps)
            }
            _ => Work::Draw,
        };
        Ok(Self {
            registers: job.registers,
            guest: job.guest,
            memory: job.memory,
            profile: job
                .compile
                .map(|recipe| Profile::new(recipe.host, recipe.options).for_guest(job.guest)),
            ..Self::blank(work)
        })
    }

    /// The profile that a [saved snapshot](crate::Snapshot::save) was made with.
    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }

    /// The console that it is from. A compile follows this, whatever the profile names.
    pub fn guest(&self) -> Console {
        self.guest
    }

    /// The guest's registers, to [resolve](crate::Resolver::resolve) a job as an emulator would.
    pub fn registers(&self) -> &impl Registers {
        &self.registers
    }

    /// The guest's memory, for the same.
    pub fn memory(&self) -> &impl Memory {
        &self.memory
    }

    fn blank(work: Work) -> Self {
        Self {
            registers: RegisterFile::new(),
            memory: GuestMemory::new(),
            work,
            is_shader_file: false,
            guest: Console::Ps4,
            descriptors: Vec::new(),
            assumptions: Arc::default(),
            game_hash: None,
            profile: None,
        }
    }

    /// The input for a shader file, before anything is inferred.
    pub(crate) fn for_file(file: &ShaderFile, stage: Stage) -> Self {
        Self {
            is_shader_file: true,
            guest: match file.generation {
                Generation::Gfx7 => Console::Ps4,
                Generation::Gfx10 => Console::Ps5,
            },
            game_hash: file.hash,
            ..Self::blank(Work::Alone(stage))
        }
    }

    pub(crate) fn stages(&self) -> Stages {
        match self.work {
            Work::Alone(stage) if self.is_shader_file => smallvec![stage],
            work => work.stages(gcn::Guest::of_console(self.guest), &self.registers),
        }
    }

    /// The [id](crate::Identity::id) of a stage's program, by which a tweak names it.
    pub fn program_id(&self, stage: Stage) -> Option<u64> {
        self.id(stage.hardware())
    }

    /// That of the [`Identity`](crate::Identity) of a stage's program.
    pub(crate) fn id(&self, stage: gcn::Stage) -> Option<u64> {
        let guest = gcn::Guest::of_console(self.guest);
        let address = program_address(guest, stage, &self.registers);
        self.game_hash
            .or_else(|| Some(identify_in(guest.generation(), &self.memory, address)?.id()))
    }

    pub(crate) fn supply_descriptors(&self, program: &Program, resolved: &mut [u32]) {
        for (inst, words) in &self.descriptors {
            // Without the option, Neo's code has other instructions here.
            let is_alike =
                |it: &&GuestInst| matches!(it.fields, Fields::Image(_)) == (words.len() == 8);
            if let Some(slot) = program
                .insts
                .get(*inst)
                .filter(is_alike)
                .and_then(|it| it.descriptor)
            {
                resolved[slot.0 as usize..][..words.len()].copy_from_slice(words);
            }
        }
        // A file does not hold the constants that could rule a path out.
        if let Work::Alone(_) = self.work
            && !self.assumptions.is_empty()
        {
            program
                .faults
                .iter()
                .filter_map(|it| it.guard)
                .for_each(|it| resolved[it.0 as usize] = 1);
        }
    }
}
