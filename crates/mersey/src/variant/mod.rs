//! The result of a compile.

pub(crate) mod record;

use std::sync::{Arc, OnceLock};

use mersey_resolve::Key;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use self::record::Record;
use crate::snapshot::{Analysis, Guest};
use crate::{Error, Shader, Snapshot};

pub(crate) type Shaders = Result<Vec<Shader>, Error>;

/// The shaders of some programs for one set of answers about guest state, or the failure to compile
/// them. It never changes, and a clone is a handle to it.
#[derive(Clone, Debug)]
pub struct Variant(pub(crate) Arc<Parts>);

#[derive(Debug)]
pub(crate) struct Parts {
    pub fingerprint: u64,
    /// The id of each program that has one, and the hash of its tweak.
    pub tweaks: Vec<[u64; 2]>,
    pub programs_id: u64,
    pub key: Key,
    pub has_failed: bool,
    pub origin: Origin,
}

#[derive(Debug)]
pub(crate) enum Origin {
    Compiled(Guest, Shaders),
    /// Most of a cache is not used in any one run, so a record is decoded when it first is.
    Loaded(Record, OnceLock<Shaders>),
}

impl Variant {
    pub(crate) fn compiled(
        snapshot: &Snapshot,
        analysis: &Analysis,
        key: Key,
        shaders: Shaders,
    ) -> Self {
        let (ids, profile) = (
            analysis.stages.iter().filter_map(|it| it.0.id),
            &snapshot.profile,
        );
        Self(Arc::new(Parts {
            fingerprint: profile.common_fingerprint(),
            tweaks: ids.map(|id| [id, profile.tweak_hash(id)]).collect(),
            programs_id: analysis.programs_id,
            key,
            has_failed: shaders.is_err(),
            origin: Origin::Compiled(snapshot.guest.clone(), shaders),
        }))
    }

    /// A shader for each stage of the host, in pipeline order.
    pub fn shaders(&self) -> Result<&[Shader], &Error> {
        match &self.0.origin {
            Origin::Compiled(_, shaders) => shaders.as_deref(),
            Origin::Loaded(record, shaders) => shaders.get_or_init(|| record.shaders()).as_deref(),
        }
    }

    /// Hashes its programs and its key. That does not depend on the order in which variants were
    /// met.
    pub fn id(&self) -> u64 {
        xxh3_64_with_seed(&crate::snapshot::encode(&self.0.key), self.0.programs_id)
    }

    /// It and its snapshot as one entry of a cache. Entries that are joined in any order are a
    /// cache.
    pub fn to_bytes(&self) -> Vec<u8> {
        match &self.0.origin {
            Origin::Compiled(guest, shaders) => Record::write(&self.0, guest, shaders),
            Origin::Loaded(record, _) => record.bytes().to_vec(),
        }
    }

    /// One of its [pipeline states](crate::Cache::insert_state) as an entry.
    pub fn state_to_bytes(&self, state: &[u8]) -> Vec<u8> {
        Record::write_state(self.snapshot_hash(), state)
    }

    /// What tells its entry from others in every build of mersey.
    pub(crate) fn snapshot_hash(&self) -> u64 {
        match &self.0.origin {
            Origin::Compiled(guest, _) => xxh3_64(&guest.to_bytes()),
            Origin::Loaded(record, _) => record.snapshot_hash(),
        }
    }
}
