//! One entry of a stored cache. `docs/library.md` has the format.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use mersey_resolve::Key;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::snapshot::{Guest, encode};
use crate::variant::{Origin, Parts, Shaders};
use crate::{Cause, Error, Profile, Reflection, Shader, Snapshot, Stage, Variant};

pub(crate) const MAGIC: &[u8; 8] = b"\x89mersey\n";
/// The kinds of entry. A release passes over those that it does not know.
const VARIANT: u32 = 1;
const STATE: u32 = 2;
/// The magic, the checksum of all that follows it, the kind, and the length of the contents.
const HEADER_BYTES: usize = 24;
const CHECKED_FROM: usize = 16;

/// What every later release must read.
#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    #[serde(with = "run")]
    snapshot: &'a [u8],
    fingerprint: u64,
    #[serde(with = "run")]
    compiled: &'a [u8],
}

/// What only a build with the same fingerprint reads.
#[derive(Serialize, Deserialize)]
struct Compiled<'a> {
    tweaks: Vec<[u64; 2]>,
    programs_id: u64,
    key: Key,
    has_failed: bool,
    /// A [`Summary`] in JSON.
    #[serde(with = "run")]
    summary: &'a [u8],
    #[serde(with = "run")]
    modules: &'a [u8],
}

/// Each shader with the length of its module.
type Summary<R, E> = Result<Vec<(Stage, R, usize)>, E>;

/// Bytes as one run, where serde would take them one by one.
mod run {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &&[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'de [u8], D::Error> {
        <&[u8]>::deserialize(deserializer)
    }
}

/// An entry whose checksum holds, within the bytes that were loaded.
#[derive(Clone)]
pub(crate) struct Record {
    all: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl std::fmt::Debug for Record {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Record({:?})", self.range)
    }
}

impl Record {
    pub fn write(variant: &Parts, guest: &Guest, shaders: &Shaders) -> Vec<u8> {
        let summary: Summary<&Reflection, &Error> = shaders.as_ref().map(|all| {
            all.iter()
                .map(|it| (it.stage, &it.reflection, it.words.len()))
                .collect()
        });
        let words = shaders.iter().flatten().flat_map(|shader| &shader.words);
        let compiled = encode(&Compiled {
            tweaks: variant.tweaks.clone(),
            programs_id: variant.programs_id,
            key: variant.key.clone(),
            has_failed: variant.has_failed,
            summary: &serde_json::to_vec(&summary)
                .expect("a reflection's maps have strings for keys"),
            modules: &Vec::from_iter(words.flat_map(|word| word.to_le_bytes())),
        });
        let contents = encode(&Contents {
            snapshot: &guest.to_bytes(),
            fingerprint: variant.fingerprint,
            compiled: &compiled,
        });
        framed(VARIANT, &contents)
    }

    /// A pipeline state, for the variant whose snapshot has this hash.
    pub fn write_state(snapshot: u64, state: &[u8]) -> Vec<u8> {
        framed(STATE, &[&snapshot.to_le_bytes(), state].concat())
    }

    /// Those two again, if it is such an entry.
    pub fn state(&self) -> Option<(u64, &[u8])> {
        let (snapshot, state) = self.of_kind(STATE)?.split_first_chunk()?;
        Some((u64::from_le_bytes(*snapshot), state))
    }

    fn of_kind(&self, kind: u32) -> Option<&[u8]> {
        let (header, contents) = self.bytes().split_at(HEADER_BYTES);
        (dwords(&header[MAGIC.len()..])[2] == kind).then_some(contents)
    }

    /// Every whole entry. After damage, the search goes on for the next magic.
    pub fn all_in(all: Arc<Vec<u8>>) -> impl Iterator<Item = Self> {
        let finder = memchr::memmem::Finder::new(MAGIC);
        // Damaged entries hardly overlap. Bytes that are made to would take quadratic time.
        let (mut next, mut patience) = (0, 16 * all.len());
        std::iter::from_fn(move || {
            loop {
                let start = next + finder.find(&all[next..])?;
                next = start + MAGIC.len();
                let header: &[u8; HEADER_BYTES] = all[start..].first_chunk()?;
                let [low, high, kind, length] = dwords(&header[MAGIC.len()..]);
                let end = (start + HEADER_BYTES).saturating_add(length as usize);
                let Some(checked) = all
                    .get(start + CHECKED_FROM..end)
                    .filter(|it| matches!(kind, VARIANT | STATE) && it.len() <= patience)
                else {
                    continue;
                };
                if xxh3_64(checked) == u64::from(high) << 32 | u64::from(low) {
                    next = end;
                    return Some(Self {
                        all: all.clone(),
                        range: start..end,
                    });
                }
                patience -= checked.len();
            }
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.all[self.range.clone()]
    }

    fn contents(&self) -> Option<Contents<'_>> {
        postcard::from_bytes(self.of_kind(VARIANT)?).ok()
    }

    pub fn snapshot_hash(&self) -> u64 {
        self.contents()
            .map_or(0, |contents| xxh3_64(contents.snapshot))
    }

    pub fn snapshot(&self, profile: &Profile) -> Option<Snapshot> {
        let guest = Guest::from_bytes(self.contents()?.snapshot)?;
        Some(Snapshot {
            analysis: None,
            profile: profile.for_guest(guest.console),
            guest,
        })
    }

    /// Its variant, unless that is stale.
    pub fn variant(&self, profile: &Profile) -> Option<Variant> {
        let fingerprint = profile.common_fingerprint();
        let contents = self.contents().filter(|it| it.fingerprint == fingerprint)?;
        let it: Compiled = postcard::from_bytes(contents.compiled).ok()?;
        let Compiled {
            tweaks,
            programs_id,
            key,
            has_failed,
            ..
        } = it;
        let is_fresh = tweaks
            .iter()
            .all(|&[id, hash]| profile.tweak_hash(id) == hash);
        let origin = Origin::Loaded(self.clone(), OnceLock::new());
        (is_fresh && key.can_be_asked()).then(|| {
            Variant(Arc::new(Parts {
                fingerprint,
                tweaks,
                programs_id,
                key,
                has_failed,
                origin,
            }))
        })
    }

    pub fn shaders(&self) -> Shaders {
        let decode = || {
            let compiled: Compiled<'_> = postcard::from_bytes(self.contents()?.compiled).ok()?;
            let summary: Summary<Reflection, Error> =
                serde_json::from_slice(compiled.summary).ok()?;
            let mut words = compiled
                .modules
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| u32::from_le_bytes(bytes));
            let guest = Guest::from_bytes(self.contents()?.snapshot)?.console;
            let shader = |(stage, reflection, length)| Shader {
                guest,
                stage,
                words: words.by_ref().take(length).collect(),
                reflection,
                ir: None,
            };
            Some(summary.map(|all| all.into_iter().map(shader).collect()))
        };
        decode().unwrap_or_else(|| {
            Err(Error::new(
                Cause::BadFile,
                "the cache's entry is not one that mersey wrote",
            ))
        })
    }
}

/// Some contents behind their header.
fn framed(kind: u32, contents: &[u8]) -> Vec<u8> {
    let checked = [
        &kind.to_le_bytes()[..],
        &(contents.len() as u32).to_le_bytes(),
        contents,
    ]
    .concat();
    [&MAGIC[..], &xxh3_64(&checked).to_le_bytes(), &checked].concat()
}

fn dwords(bytes: &[u8]) -> [u32; 4] {
    std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]))
}
