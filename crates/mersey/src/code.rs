//! A program that a resolver has met, with the code that it came from.

use mersey_gcn::{self as gcn, Guest, Register, StagesEn};
use mersey_lift::{Analyser, Mode, Pin, Program, Reads, Span};
use mersey_resolve::program_address;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Diagnostic, Identity, Memory, Profile, Registers, Stage};

/// The bits of registers that an analysis depends on.
pub(crate) type Setup = [u32; 3];

#[derive(Debug)]
pub(crate) struct Code {
    guest: &'static Guest,
    pub stage: Stage,
    pub address: u64,
    setup: Setup,
    pub program: Result<Program, Vec<Diagnostic>>,
    /// How many words it resolves.
    pub words: usize,
    /// A hash of all that the analysis read, and of its tweak.
    pub hash: u64,
    pub id: Option<u64>,
    /// What it was read from, and the bytes of that which were mapped.
    pub pieces: Vec<(Span, Vec<u8>)>,
    /// How many pieces are its own code, which a caller may vouch for.
    own: usize,
    pins: Vec<Pin>,
}

#[inline]
pub(crate) fn setup(
    guest: &'static Guest,
    stage: Stage,
    registers: &(impl Registers + ?Sized),
) -> Setup {
    let sgprs = |stage: gcn::Stage| registers.get(stage.rsrc2().0) & guest.sgpr_bits(stage);
    let enabled = || StagesEn(registers.get(Register::VGT_SHADER_STAGES_EN.0));
    let role = || guest.role(stage.hardware(), enabled()) as u32;
    let other = match stage {
        _ if guest.isa.is_rdna() => {
            let others = StagesEn::FIELDS.hs.and(StagesEn::FIELDS.ngg).mask()
                * u32::from(stage == Stage::Gs);
            role()
                | guest.in_stage(stage.hardware(), registers).lanes << 8
                | (enabled().0 & others) << 16
        }
        Stage::Vs | Stage::Es => role(),
        Stage::Gs => sgprs(gcn::Stage::Vs),
        _ => 0,
    };
    [stage as u32, sgprs(stage.hardware()), other]
}

/// The runs of mapped bytes from an address on, up to a length or to the first gap.
pub(crate) fn mapped(
    memory: &(impl Memory + ?Sized),
    mut address: u64,
    mut bytes: usize,
) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let run = if bytes > 0 {
            memory.bytes_at(address)
        } else {
            &[]
        };
        let run = &run[..bytes.min(run.len())];
        (address, bytes) = (address.wrapping_add(run.len() as u64), bytes - run.len());
        (!run.is_empty()).then_some(run)
    })
}

/// Whether a piece is what lies at an address.
#[inline(always)]
fn is_at((span, bytes): &(Span, Vec<u8>), address: u64, memory: &(impl Memory + ?Sized)) -> bool {
    match memory.bytes_at(address).get(..span.bytes as usize) {
        Some(whole) => whole == bytes,
        None => {
            std::hint::cold_path();
            mapped(memory, address, span.bytes as usize)
                .flatten()
                .eq(bytes)
        }
    }
}

impl Code {
    pub fn analyse(
        analyser: &mut Analyser,
        profile: &Profile,
        stage: Stage,
        (registers, memory): (&dyn Registers, &dyn Memory),
    ) -> Self {
        let (hardware, setup) = (stage.hardware(), setup(profile.guest(), stage, registers));
        let address = program_address(profile.guest(), hardware, registers);
        analyser.reads = Some(Reads::default());
        let mode = Mode::from(profile.options());
        let program = analyser.analyse(mode, hardware, registers, memory);
        let program = program.map(|it| {
            let kept = it.to_kept();
            analyser.recycle(it);
            kept
        });
        let Reads { mut spans, pins } = analyser.reads.take().unwrap_or_default();
        let identity = profile.identify(memory, address);
        if let Some(Identity { extent, .. }) = identity {
            // The whole program is compared at once.
            let is_within = |it: &Span| {
                let first = u32::try_from(it.start.offset)
                    .ok()
                    .filter(|_| it.stage == hardware && !it.start.is_in_fetch_shader());
                first.is_some_and(|first| first.saturating_add(it.bytes) <= extent)
            };
            spans.retain(|span| !is_within(span));
            spans.push(Span::from_entry(mode.guest, hardware, extent));
        }

        // Fetch and copy shaders are found through other registers. A failure may be mended
        // unannounced.
        let is_own = |span: &Span| {
            program.is_ok() && span.stage == hardware && !span.start.is_in_fetch_shader()
        };
        spans.sort_by_key(|span| !is_own(span));
        let own = spans.iter().take_while(|span| is_own(span)).count();
        let read = |span: Span| {
            let runs = mapped(
                memory,
                span.address((registers, memory), |_| {}),
                span.bytes as usize,
            );
            (span, Vec::from_iter(runs).concat())
        };
        let pieces = Vec::from_iter(spans.into_iter().map(read));

        let mut hashed = Vec::from_iter(setup.iter().flat_map(|word| word.to_le_bytes()));
        for (Span { stage, start, .. }, bytes) in &pieces {
            hashed.push(*stage as u8);
            hashed.extend(start.base.to_le_bytes());
            hashed.extend(start.offset.to_le_bytes());
            hashed.extend(xxh3_64(bytes).to_le_bytes());
        }
        for pin in &pins {
            hashed.extend(
                [pin.word.into(), pin.mask, pin.bits]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
            );
        }
        let id = identity.map(|it| it.id());
        hashed.extend(id.map_or(0, |it| profile.tweak_hash(it)).to_le_bytes());
        Self {
            guest: mode.guest,
            stage,
            address,
            setup,
            words: program.as_ref().map_or(0, Program::words),
            program,
            hash: xxh3_64(&hashed),
            id,
            pieces,
            own,
            pins,
        }
    }

    /// Whether a draw whose program has the same address runs this one.
    #[inline]
    pub fn is_run_by(
        &self,
        setup: Setup,
        trusts_code: bool,
        guest: (&(impl Registers + ?Sized), &(impl Memory + ?Sized)),
    ) -> bool {
        let (registers, memory) = guest;
        let is_there = |it: &(Span, Vec<u8>)| is_at(it, it.0.address(guest, |_| {}), memory);
        self.setup == setup
            && self.pins.iter().all(|it| it.holds(self.guest, registers))
            && (trusts_code || self.is_intact(memory))
            && self.pieces[self.own..].iter().all(is_there)
    }

    /// Whether a draw whose program has the same address and stage finds other code there.
    pub fn is_overwritten(&self, stage: Stage, memory: &dyn Memory) -> bool {
        self.stage == stage && !self.is_intact(memory)
    }

    /// Whether its own code is still at its address.
    #[inline]
    fn is_intact(&self, memory: &(impl Memory + ?Sized)) -> bool {
        let address = |span: &Span| self.address.wrapping_add_signed(span.start.offset.into());
        self.pieces[..self.own]
            .iter()
            .all(|it| is_at(it, address(&it.0), memory))
    }

    /// The memory that must stay the same for it to hold.
    pub fn ranges(&self) -> impl Iterator<Item = std::ops::Range<u64>> {
        self.pieces[..self.own].iter().map(|(span, _)| {
            let start = self.address.wrapping_add_signed(span.start.offset.into());
            start..start.saturating_add(span.bytes.into())
        })
    }
}
