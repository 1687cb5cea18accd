//! What every compile for one device shares.

use std::sync::Arc;

use mersey_gcn::Guest;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Cause, Console, Error, Host, HostStage, Options};

/// A device and the options to compile for it with. It never changes, and a clone is a handle to
/// it.
#[derive(Clone, Debug)]
pub struct Profile(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    host: Host,
    options: Options,
    guest: &'static Guest,
    fingerprint: u64,
    /// The same without the tweaks, and a hash of each of those.
    common: u64,
    tweaks: FxHashMap<u64, u64>,
    fault: Option<&'static str>,
}

impl Profile {
    /// If the two are not [valid](Self::check), every compile fails and says why.
    pub fn new(host: Host, mut options: Options) -> Self {
        let own = std::mem::take(&mut options.tweaks);
        let common = xxh3_64(format!("{} {host:?} {options:?}", env!("MERSEY_BUILD")).as_bytes());
        let hashes = Vec::from_iter(
            own.iter()
                .map(|(&id, tweak)| (id, xxh3_64(format!("{tweak:?}").as_bytes()))),
        );
        let fingerprint = xxh3_64(format!("{common} {hashes:?}").as_bytes());
        options.tweaks = own;
        let fault = fault(&host, &options);
        Self(Arc::new(Parts {
            guest: Guest::of(&options),
            host,
            options,
            fingerprint,
            common,
            tweaks: hashes.into_iter().collect(),
            fault,
        }))
    }

    /// The device.
    pub fn host(&self) -> &Host {
        &self.0.host
    }

    /// The options.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// The same for another guest. It is this one if that has the guest already.
    #[must_use]
    pub fn for_guest(&self, guest: Console) -> Self {
        if guest == self.options().guest {
            return self.clone();
        }
        let mut options = self.options().clone();
        options.guest = guest;
        Self::new(self.host().clone(), options)
    }

    #[inline]
    pub(crate) fn guest(&self) -> &'static Guest {
        self.0.guest
    }

    /// A hash of the device, the options and this build of mersey. With equal ones, equal snapshots
    /// give equal bytes.
    pub fn fingerprint(&self) -> u64 {
        self.0.fingerprint
    }

    /// The fingerprint without the tweaks, each of which shapes only the variants of its own program.
    pub(crate) fn common_fingerprint(&self) -> u64 {
        self.0.common
    }

    /// A hash of the tweak for a program, or 0 if it has none.
    pub(crate) fn tweak_hash(&self, id: u64) -> u64 {
        self.0.tweaks.get(&id).copied().unwrap_or(0)
    }

    /// Says what is wrong with the device's description or the options, if anything is.
    pub fn check(&self) -> Result<(), Error> {
        self.0
            .fault
            .map_or(Ok(()), |message| Err(Error::new(Cause::BadState, message)))
    }
}

/// The default [`Host`] with the default [`Options`].
impl Default for Profile {
    fn default() -> Self {
        Self::new(Host::default(), Options::default())
    }
}

fn fault(host: &Host, options: &Options) -> Option<&'static str> {
    use HostStage::*;
    let is_power_in = |value: u32, most| value.is_power_of_two() && (4..=most).contains(&value);
    let stages = [
        Vertex,
        TessellationControl,
        TessellationEvaluation,
        Geometry,
        Fragment,
        Compute,
    ];
    let places = stages.map(|stage| options.layout[stage]);
    let own = host.adreno.map(Host::from);
    let rules = [
        (
            own.is_none() || cfg!(feature = "adreno"),
            "machine code for Adreno needs mersey's cargo feature `adreno`",
        ),
        (
            own.is_none_or(|own| own == *host),
            "an Adreno's features and subgroup size cannot be changed",
        ),
        (
            host.adreno.is_none() || !(options.scaling || options.depth_clip_control),
            "scaling and depth clip control are for Vulkan, and not for an Adreno",
        ),
        (
            is_power_in(host.subgroup_size, 128),
            "the host's subgroup size must be a power of two from 4 to 128",
        ),
        (
            is_power_in(host.buffer_alignment, 256),
            "the host's buffer alignment must be a power of two from 4 to 256",
        ),
        (
            host.max_locations >= 15,
            "the host must have at least 15 locations",
        ),
        (
            places.iter().all(|it| it.binding_step > 0),
            "a layout's step between bindings must not be 0",
        ),
        (
            places.iter().all(|it| {
                it.push_offset.is_multiple_of(4)
                    && it.push_offset.saturating_add(it.push_bytes) <= 4096
            }),
            "a layout's push constants must start at a multiple of 4, and end within 4,096 bytes",
        ),
        (
            options
                .flat_page_table
                .is_none_or(|bits| (15..=40).contains(&bits)),
            "a flat page table must cover from 15 to 40 bits",
        ),
    ];
    rules
        .into_iter()
        .find(|(holds, _)| !holds)
        .map(|(_, message)| message)
}
