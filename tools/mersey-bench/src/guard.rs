//! The figures of the project's own shaders, against those on record.

use std::fs;
use std::path::{Path, PathBuf};

use mersey_job::{JOB_FILE, Job};
use serde::{Deserialize, Serialize};

use crate::sets::Floats;
use crate::synthetic::Shape;
use crate::{Result, compile, driver, peers};

/// How far a figure may move. One that falls must be recorded too, or it could creep back.
const TOLERANCE: f64 = 0.05;

#[derive(Debug, Serialize, Deserialize)]
struct Figure {
    shader: String,
    what: String,
    count: u64,
}

fn here(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn measure() -> Result<Vec<Figure>> {
    let mut jobs = vec![here("../../examples/mandelbrot")];
    for entry in fs::read_dir(here("shaders"))? {
        jobs.push(entry?.path());
    }
    jobs.sort();
    let (device, folder) = (driver::radv()?, tempfile::tempdir()?);
    let mut figures = Vec::new();
    let mut note = |path: &Path, what: String, count| {
        let shader = path.file_stem().unwrap_or_default().display().to_string();
        figures.push(Figure {
            shader,
            what,
            count,
        });
    };
    for path in &jobs {
        for floats in Floats::ALL {
            let codes = driver::code(&device, &Job::load(&path.join(JOB_FILE))?, floats)?;
            note(
                path,
                format!("round trip, {}", floats.name()),
                codes.iter().map(|it| it.instructions).sum(),
            );
        }
    }
    let mut inputs = Vec::from_iter(jobs.iter().map(|it| it.join(JOB_FILE)));
    for shape in Shape::ALL {
        let (path, _) = shape.write(2000, folder.path())?;
        jobs.push(path.clone());
        inputs.push(path);
    }
    for (path, count) in jobs.iter().zip(compile::instructions(&inputs)?) {
        note(path, "CPU instructions".into(), count as u64);
    }
    Ok(figures)
}

pub fn bless() -> Result<()> {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(b'\t')
        .from_path(here("recorded.tsv"))?;
    measure()?
        .iter()
        .try_for_each(|figure| writer.serialize(figure))?;
    Ok(writer.flush()?)
}

/// A line for each figure that is not near its record.
fn strays(recorded: &[Figure], measured: &[Figure]) -> Vec<String> {
    let stray = |Figure {
                     shader,
                     what,
                     count,
                 }: &Figure| match recorded
        .iter()
        .find(|it| (&it.shader, &it.what) == (shader, what))
    {
        Some(record) if (*count as f64 / record.count as f64 - 1.0).abs() <= TOLERANCE => None,
        Some(record) => Some(format!(
            "{shader}: {what}: {count}, and {} on record",
            record.count
        )),
        None => Some(format!("{shader}: {what}: there is no record")),
    };
    measured.iter().filter_map(stray).collect()
}

pub fn check() -> Result<()> {
    let measured = measure()?;
    let strays = strays(&peers::read(&here("recorded.tsv"))?, &measured);
    if !strays.is_empty() {
        return Err(format!(
            "{}\nIf that is meant, run `scripts/bench guard --bless`.",
            strays.join("\n")
        )
        .into());
    }
    println!("{} figures are within 5% of their records", measured.len());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_may_move_by_five_percent() {
        let figure = |count| {
            [Figure {
                shader: "a".into(),
                what: "b".into(),
                count,
            }]
        };
        let found = [940, 960, 1040, 1060].map(|count| strays(&figure(1000), &figure(count)).len());
        assert_eq!(found, [1, 0, 0, 1]);
        assert_eq!(strays(&[], &figure(1)).len(), 1);
    }
}
