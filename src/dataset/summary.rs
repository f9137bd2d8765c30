//! What `inspect` and the API say of a data set.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CellColumn, Dataset, InputFile, Note, Units, matrix::total};

/// A column with more distinct values than this is a measurement or an ID, and they are not listed.
const MOST_LEVELS_LISTED: usize = 1000;

/// The data as imported, before any filter.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    pub cells: usize,
    pub genes: usize,
    pub nonzeros: usize,
    /// The sum of all values.
    pub total: f64,
    pub units: Units,
    pub columns: Vec<ColumnSummary>,
    /// Names of the embeddings that came with the file.
    pub embeddings: Vec<String>,
    pub notes: Vec<Note>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<InputFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ColumnSummary {
    pub name: String,
    pub r#type: ColumnType,
    /// Cells for each value; empty where there are over 1,000 values.
    pub levels: BTreeMap<String, usize>,
    pub missing: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    Categorical,
    Numeric,
}

impl Dataset {
    pub fn summary(&self) -> Summary {
        let values = self.matrix.values();
        let columns = &self.annotations.table.columns;
        Summary {
            cells: self.cells.len(),
            genes: self.genes.len(),
            nonzeros: values.len(),
            total: values.par_chunks(1 << 16).map(total).collect::<Vec<_>>().into_iter().fold(0.0, |a, b| a + b),
            units: self.units,
            columns: columns.iter().map(|column| summarise(column, self.cells.len())).collect(),
            embeddings: self.embeddings.iter().map(|embedding| embedding.name.clone()).collect(),
            notes: self.annotations.notes.clone(),
            inputs: self.annotations.inputs.clone(),
        }
    }
}

fn summarise(column: &CellColumn, cells: usize) -> ColumnSummary {
    let counts = column.counts();
    let numeric = column.numeric_levels().is_some_and(|levels| !levels.is_empty());
    ColumnSummary {
        name: column.name.clone(),
        r#type: if numeric { ColumnType::Numeric } else { ColumnType::Categorical },
        missing: cells - counts.iter().sum::<usize>(),
        levels: if counts.len() > MOST_LEVELS_LISTED {
            BTreeMap::new()
        } else {
            column.levels().iter().cloned().zip(counts).collect()
        },
    }
}
