//! What is predicted, and the loss that goes with it.

use crate::{
    numeric::{
        elementary::{exp, ln},
        statistics::{members, weighted_moments},
    },
    with_simd,
};

/// Scores beyond this give probabilities that are 0 or 1 anyway, and would overflow `f32`.
pub(super) const LARGEST_SCORE: f32 = 35.0;
/// As in glmnet's cross-validation, so that one confident mistake cannot decide a search.
const LEAST_PROBABILITY: f32 = 1e-5;

#[derive(Clone, Debug)]
pub enum Response {
    /// Each cell's class, below `count`. Two classes have one score, the log-odds of class 1; more
    /// have a score each (multinomial).
    Classes {
        of_cell: Vec<usize>,
        count: usize,
    },
    Numbers(Vec<f64>),
}

impl Response {
    pub fn cells(&self) -> usize {
        match self {
            Self::Classes { of_cell, .. } => of_cell.len(),
            Self::Numbers(values) => values.len(),
        }
    }

    /// The number of linear scores in a model.
    pub fn outputs(&self) -> usize {
        match *self {
            Self::Classes { count, .. } if count > 2 => count,
            _ => 1,
        }
    }

    pub fn family(&self) -> &'static str {
        match self {
            Self::Classes { count: 2, .. } => "binomial",
            Self::Classes { .. } => "multinomial",
            Self::Numbers(_) => "gaussian",
        }
    }

    pub fn class_of(&self, cell: usize) -> Option<usize> {
        match self {
            Self::Classes { of_cell, .. } => Some(of_cell[cell]),
            Self::Numbers(_) => None,
        }
    }

    /// The cells of each class; nothing for a number.
    pub fn class_members(&self) -> Vec<Vec<usize>> {
        match self {
            Self::Classes { of_cell, count } => members(of_cell.iter().copied(), *count),
            Self::Numbers(_) => Vec::new(),
        }
    }

    pub fn select(&self, cells: &[usize]) -> Self {
        match self {
            Self::Classes { of_cell, count } => {
                Self::Classes { of_cell: cells.iter().map(|&cell| of_cell[cell]).collect(), count: *count }
            }
            Self::Numbers(values) => Self::Numbers(cells.iter().map(|&cell| values[cell]).collect()),
        }
    }

    /// The (centre, unit) in which scores are given: numbers are standardised, so that `f32` suits any.
    pub fn scale(&self) -> (f64, f64) {
        match self {
            Self::Classes { .. } => (0.0, 1.0),
            Self::Numbers(values) => {
                let (mean, variance) = weighted_moments(values.iter().map(|&value| (value, 1.0)));
                (mean, variance.sqrt())
            }
        }
    }

    /// What each output aims at, for each cell: 0 or 1, or the standardised number.
    pub fn targets(&self) -> Vec<Vec<f32>> {
        let (centre, unit) = self.scale();
        match self {
            Self::Classes { of_cell, count } => (count - self.outputs()..*count)
                .map(|class| of_cell.iter().map(|&own| f32::from(own == class)).collect())
                .collect(),
            Self::Numbers(values) => vec![values.iter().map(|value| ((value - centre) / unit) as f32).collect()],
        }
    }

    /// Each cell's deviance (for numbers, its squared error in standard units), given each output's scores.
    pub fn deviances(&self, scores: &[Vec<f32>]) -> Vec<f32> {
        let Self::Classes { of_cell, count } = self else {
            return self.targets()[0].iter().zip(&scores[0]).map(|(y, score)| (y - score).powi(2)).collect();
        };
        let first_scored = count - scores.len();
        let own_score =
            |(cell, &class): (usize, &usize)| class.checked_sub(first_scored).map_or(0.0, |k| scores[k][cell]);
        let own: Vec<f32> = of_cell.iter().enumerate().map(own_score).collect();
        let mut odds = vec![0.0; own.len()];
        let baseline = vec![0.0; own.len() * first_scored];
        with_simd!(|_| {
            for scores in scores.iter().chain([&baseline]) {
                for ((odds, score), own) in odds.iter_mut().zip(scores).zip(&own) {
                    *odds += exp((score - own).clamp(-LARGEST_SCORE, LARGEST_SCORE));
                }
            }
            for odds in &mut odds {
                *odds = 2.0 * ln(odds.clamp(1.0 / (1.0 - LEAST_PROBABILITY), 1.0 / LEAST_PROBABILITY));
            }
        });
        odds
    }
}
