//! One imported data set: the matrix, its genes and cells, and what is known about the cells.

mod cell_table;
mod disk;
mod droplets;
pub mod logarithm;
mod matrix;
mod summary;
mod table;

pub use cell_table::{CellColumn, CellTable, find_column};
pub use droplets::SAMPLE_COLUMN;
pub use matrix::{Matrix, stored_value};
use serde::{Deserialize, Serialize};
pub use summary::{ColumnSummary, ColumnType, Summary};
pub use table::{Table, Value, inert};
use utoipa::ToSchema;

use crate::error::short_list;

pub struct Dataset {
    pub matrix: Matrix,
    /// One for each column of `matrix`.
    pub genes: Vec<Gene>,
    /// Distinct IDs, one for each row of `matrix`.
    pub cells: Vec<String>,
    pub units: Units,
    pub embeddings: Vec<Embedding>,
    pub annotations: Annotations,
}

/// The part of a data set that can change after import, and so has versions.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Annotations {
    pub table: CellTable,
    pub notes: Vec<Note>,
    pub inputs: Vec<InputFile>,
}

/// Where a file gives one name, it is both. Symbols may repeat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gene {
    pub id: String,
    pub symbol: String,
}

/// The scale of a matrix's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Units {
    Counts,
    /// TPM, FPKM and the like.
    #[serde(alias = "normalized")]
    Normalised,
    Log,
    Scaled,
}

impl Units {
    /// Whether values still need a library size and a logarithm.
    pub fn is_linear(self) -> bool {
        matches!(self, Self::Counts | Self::Normalised)
    }
}

/// Coordinates that came with the file, such as `X_pca`.
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding {
    pub name: String,
    /// Cells by dimensions.
    pub scores: ndarray::Array2<f32>,
}

/// Something that was detected, dropped or assumed, in plain words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Note {
    pub code: String,
    pub message: String,
}

impl Note {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }

    /// From the notes of named parts, such as samples. One that holds for them all is given as it is, and any other once, after the names of its parts.
    pub fn of_parts<'a>(
        parts: impl ExactSizeIterator<Item = (&'a str, &'a [Self])>,
        most_of_a_kind: usize,
    ) -> Vec<Self> {
        let (count, mut distinct) = (parts.len(), Vec::<(&Self, Vec<&str>)>::new());
        for (name, note) in parts.flat_map(|(name, notes)| notes.iter().map(move |note| (name, note))) {
            if let Some((_, names)) = distinct.iter_mut().find(|(known, _)| *known == note) {
                names.push(name);
            } else if distinct.iter().filter(|(known, _)| known.code == note.code).count() < most_of_a_kind {
                distinct.push((note, vec![name]));
            }
        }
        let attributed = |(note, names): (&Self, Vec<&str>)| match names.len() == count {
            true => note.clone(),
            false => Self::new(&note.code, format!("{}: {}", short_list(&names, 5), note.message)),
        };
        distinct.into_iter().map(attributed).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct InputFile {
    pub name: String,
    pub sha256: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_given_once_and_names_its_parts_unless_it_holds_for_all() {
        let notes = [Note::new("a", "Everywhere."), Note::new("b", "Here.")];
        let parts = [("T", &notes[..]), ("B", &notes[..1]), ("NK", &notes[..])];
        assert_eq!(Note::of_parts(parts.into_iter(), 5), [notes[0].clone(), Note::new("b", "T, NK: Here.")]);
    }
}
