//! Finds the first store that an engine gets wrong, by the interpreter's account.

use std::collections::BTreeMap;

use mersey_job::{Expectation, Job, Results};
use mersey_sim::{Error, Settings, Store};

/// A value that differs, in words, and the interpreter's last store to it with its turn.
type Wrong = (String, Option<(u64, Store)>);

/// What is to be said if `actual` is not what the interpreter gives, within the job's tolerances.
pub fn first_wrong_store(
    job: &Job,
    settings: &Settings,
    actual: &Results,
) -> Result<Option<String>, Error> {
    const MOST: usize = 1 << 20;
    let mut wrong = BTreeMap::<u64, Wrong>::new();
    for region in mersey_sim::run(job, settings)?.memory.regions() {
        let tolerance = job
            .expect
            .iter()
            .find(|it| it.name == region.name())
            .map(|it| it.tolerance)
            .unwrap_or_default();
        let expected = Expectation {
            name: region.name().into(),
            bytes: region.bytes().into(),
            tolerance,
        };
        for it in expected.differences(actual).take(MOST) {
            let text = format!(
                "byte {:#x} of `{}` has {}, and the interpreter gives {}",
                it.offset,
                region.name(),
                tolerance.show(it.actual),
                tolerance.show(it.expected)
            );
            wrong.insert(region.address() + it.offset as u64, (text, None));
        }
    }
    if wrong.is_empty() {
        return Ok(None);
    }
    let mut turn = 0;
    mersey_sim::list_stores(job, settings, &mut |store| {
        turn += 1;
        wrong
            .range_mut(store.addresses.start & !3..store.addresses.end)
            .for_each(|(_, it)| it.1 = Some((turn, store.clone())));
    })?;
    let first = wrong
        .into_values()
        .min_by_key(|it| it.1.as_ref().map_or(u64::MAX, |it| it.0));
    Ok(first.map(|(text, store)| match store {
        Some((
            _,
            Store {
                offset,
                instruction,
                group: [x, y, z],
                wave,
                ..
            },
        )) => format!(
            "the first store that differs is at byte {offset:#x}, `{instruction}`, in wave \
             {wave} of group {x},{y},{z}\n  {text}\n  \
             help: --engine interpreter --trace={x},{y},{z}:{wave}:LANE shows how a lane \
             gets there"
        ),
        None => format!("there is a store that the interpreter does not make\n  {text}"),
    }))
}
