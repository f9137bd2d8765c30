//! What the job kinds that learn a label share: the question, its folds, the search and its tables.

mod candidates;
mod coefficients;
mod covariates;
mod donors;
mod folds;
mod label;
mod model;
mod parameters;
mod predictions;
mod search;
mod study;
mod tables;
mod task;

pub use candidates::CandidateGene;
pub use coefficients::{Coefficients, CovariateWeight, GeneWeight};
pub use folds::{deal, resampling};
pub use model::{Findings, Model, Performance, Skipped};
pub use parameters::{Learner, Question, Tuning};
pub use predictions::{ClassScore, DonorScore, Predictions};
pub(super) use predictions::{call, probabilities, score_classes};
pub(super) use search::searching;
pub(super) use study::{Contrast, Fitted, Stratum, Study, sample_note};
pub use task::Task;
