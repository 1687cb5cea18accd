//! The tables of the peers' figures.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// A row of `peer-baseline.tsv`: one stage of an input.
#[derive(Deserialize)]
pub struct Compile {
    pub input: String,
    #[serde(deserialize_with = "csv::invalid_option")]
    pub gcn_instructions: Option<f64>,
    pub shadps4_cpu_instructions: Option<f64>,
    pub shadps4_spirv_words: Option<f64>,
    pub fpps4_status: String,
    pub fpps4_spirv_words: Option<f64>,
}

/// A row of `round-trip.tsv`: one stage of a job.
#[derive(Deserialize)]
pub struct RoundTrip {
    pub job: String,
    pub stage: String,
    pub original_instructions: f64,
    pub original_vgprs: f64,
    pub in_mean: u8,
}

/// A row of `patterns/baseline.tsv`: what ACO makes of a job's source.
#[derive(Deserialize)]
pub struct Baseline {
    pub job: String,
    pub instructions: f64,
    pub navi21_instructions: f64,
}

pub fn read<Row: DeserializeOwned>(path: &Path) -> Result<Vec<Row>> {
    let rows = csv::ReaderBuilder::new()
        .delimiter(b'\t')
        .from_path(path)
        .and_then(|reader| reader.into_deserialize().collect());
    rows.map_err(|error| format!("{}: {error}", path.display()).into())
}
