//! What a look-up costs, against the same source with the host's own indexing.

use std::path::Path;

use mersey::heap::REPORTING_WAY;
use mersey::{HeapArray, HostStage, ImageView, NumberClass, Resource};
use mersey_job::{JOB_FILE, Job};
use mersey_run::Setup;

use crate::report::Summary::GeometricMean;
use crate::report::{Figures, Report};
use crate::sets::{Floats, LaneJob, Sets};
use crate::{Result, driver};

const TARGET: f64 = 1.3;

pub fn round_trip(sets: &Sets, report: &Report) -> Result<()> {
    let is_flat = |array: &HeapArray| {
        matches!(
            array.element(),
            Resource::SampledImage {
                view: ImageView::D2,
                class: NumberClass::Float,
                compare: false,
                ..
            }
        )
    };
    let flat: u32 = HeapArray::all()
        .filter(is_flat)
        .map(|it| 1 << it.number())
        .sum();
    let material = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("material")
        .join(JOB_FILE);
    let waterfall = sets.job("aco/cs-waterfall").ok_or("there is no corpus")?;
    let device = driver::radv()?;
    for (what, path, ways) in [
        ("`aco/cs-waterfall`", &waterfall, 0),
        ("a bindless material, with every way", &material, u32::MAX),
        (
            "the same, for a heap of flat images",
            &material,
            flat | REPORTING_WAY,
        ),
        ("the same, without reports", &material, flat),
    ] {
        let source = LaneJob {
            name: what.into(),
            folder: path.with_file_name(""),
            job: Job::load(path)?,
        };
        let stages = mersey_run::compile(&Floats::Exact.profile(device.host()), &source.job)?;

        let instructions = |original| -> Result<f64> {
            let codes = device.code(
                &source.job,
                Setup {
                    original,
                    ways: Some(ways),
                    ..Setup::of(&stages)
                },
            )?;
            Ok(codes
                .iter()
                .filter(|it| it.stage != HostStage::Vertex)
                .map(|it| it.instructions as f64)
                .sum())
        };
        let (original, mut ratio) = (source.original()?, Figures::default());
        let (ours, native) = (instructions(None)?, instructions(Some(&original))?);
        ratio.push(format!("{ours} over {native}"), ours / native);
        report.row(
            &format!("round trip over the source's: {what}"),
            &ratio,
            GeometricMean,
            Some(TARGET),
        );
    }
    Ok(())
}
