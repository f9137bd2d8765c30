//! One thing to learn: its cells, their outcome, and how they are held out.

use super::{
    covariates::{self, Covariate},
    folds,
    study::Study,
};
use crate::{
    dataset::Note,
    error::{Error, Result},
    numeric::column::Column,
    regression::{Assessor, Resampling, Response},
};

const MOST_FOLDS: usize = 200;

#[derive(Clone)]
pub struct Task {
    pub name: String,
    /// Rows of the data set.
    pub cells: Vec<usize>,
    pub response: Response,
    /// Empty for a number.
    pub classes: Vec<String>,
    /// The donors that are held out whole; empty if cells are held out.
    pub donors: Vec<String>,
    /// Each cell's donor, or else its own position.
    pub unit_of: Vec<usize>,
    /// Each cell's donor, even if donors could not be held out.
    pub donor_of: Option<Vec<usize>>,
    pub resampling: Resampling,
    /// Whether donors are known but could not be held out.
    pub within_samples_only: bool,
    /// Whether the classes were weighted equally, so that scores lack their prior odds.
    pub balanced: bool,
    pub covariates: Vec<Covariate>,
    pub covariate_columns: Vec<Column>,
}

impl Task {
    pub(in crate::analysis) fn new(
        study: &Study,
        name: String,
        cells: Vec<usize>,
        (response, classes): (Response, Vec<String>),
        notes: &mut Vec<Note>,
    ) -> Result<Self> {
        let question = study.question;
        let given_folds = study.fold_column.map(|column| column.renumber(&cells));
        let (mut donors, mut unit_of, mut within_samples_only) = (Vec::new(), (0..cells.len()).collect(), false);
        let known_donors = study.donors.map(|column| (column, column.renumber(&cells)));
        if let Some((column, (levels, donor_of))) = &known_donors {
            let obstacle = match folds::class_confined_to_one(&response, donor_of) {
                _ if levels.len() == 1 => Some(format!("These cells all come from 1 donor in `{}`", column.name)),
                Some(class) => Some(format!(
                    "All cells of `{}` come from 1 donor (`{}` in `{}`), so the class cannot be told apart from the donor",
                    classes[class],
                    (0..cells.len())
                        .find(|&cell| response.class_of(cell) == Some(class))
                        .and_then(|cell| column.text(cells[cell]))
                        .unwrap_or(""),
                    column.name
                )),
                None if levels.len() < 3 && classes.is_empty() => Some(format!(
                    "With {} donors in `{}`, the label cannot be told apart from the donor",
                    levels.len(),
                    column.name
                )),
                None if study.fold_column.is_some_and(|folds| !super::donors::lies_within(column, folds, &cells)) => {
                    Some(format!("`fold_column` splits the cells of a donor in `{}` between folds", column.name))
                }
                None => None,
            };
            if let Some(obstacle) = obstacle {
                let message = format!(
                    "{obstacle}. Cells were held out instead of donors: every score and candidate holds within these samples only.{}",
                    if classes.len() > 2 && levels.len() > 2 {
                        " To hold out donors, name the other classes in `classes`."
                    } else {
                        ""
                    }
                );
                notes.push(Note::new("within_samples_only", message));
                within_samples_only = true;
            } else {
                (donors, unit_of) =
                    (levels.iter().map(|&level| column.levels()[level].clone()).collect(), donor_of.clone());
            }
        }
        let fold_of = match given_folds {
            None => folds::deal(&response, &unit_of, question.folds, question.common.seed),
            Some((levels, _)) if !(2..=MOST_FOLDS).contains(&levels.len()) => {
                return Err(Error::invalid_parameter(
                    "fold_column",
                    format!("must give 2 to {MOST_FOLDS} folds, and gives {}.", levels.len()),
                ));
            }
            Some((_, fold_of)) => fold_of,
        };
        if let Some(class) = folds::class_confined_to_one(&response, &fold_of) {
            let problem =
                format!("puts every cell of `{}` in one fold, so no model could learn that class.", classes[class]);
            return Err(Error::invalid_parameter("fold_column", problem));
        }
        let resampling = folds::resampling(&response, &unit_of, fold_of, question.preset);
        let (covariates, covariate_columns) = covariates::encode(&study.covariates, &cells)?;
        Ok(Self {
            name,
            response,
            classes,
            donors,
            unit_of,
            donor_of: known_donors.map(|(_, (_, donor_of))| donor_of),
            resampling,
            within_samples_only,
            balanced: !question.is_paper(),
            covariates,
            covariate_columns,
            cells,
        })
    }

    pub fn assessor(&self) -> Assessor<'_> {
        Assessor { response: &self.response, weights: &self.resampling.weights[0], unit_of: &self.unit_of }
    }

    /// The fewest units that any class has, or all of them for a number.
    pub fn fewest_units(&self) -> usize {
        let distinct = |cells: &[usize]| {
            cells.iter().map(|&cell| self.unit_of[cell]).collect::<std::collections::HashSet<_>>().len()
        };
        let all = || distinct(&(0..self.cells.len()).collect::<Vec<_>>());
        self.response.class_members().iter().map(|cells| distinct(cells)).min().unwrap_or_else(all)
    }

    /// What each output's score lacks because the classes were balanced: their prior log-odds.
    pub fn prior_offsets(&self) -> Vec<f64> {
        let log_shares: Vec<f64> = self
            .response
            .class_members()
            .iter()
            .map(|cells| (cells.len() as f64 / self.cells.len() as f64).ln())
            .collect();
        match log_shares[..] {
            [negative, positive] if self.balanced => vec![positive - negative],
            [_, _, _, ..] if self.balanced => log_shares,
            _ => vec![0.0; self.response.outputs()],
        }
    }

    /// The class that each output scores.
    pub fn output_class(&self, output: usize) -> Option<&String> {
        self.classes.get(if self.classes.len() == 2 { 1 } else { output })
    }
}
