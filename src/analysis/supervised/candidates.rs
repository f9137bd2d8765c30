//! The short list of genes that can be trusted, with the figures that a biologist checks them by.

use rayon::prelude::*;

use super::Task;
use crate::{
    dataset::Note,
    numeric::statistics::mean,
    preprocess::Standardised,
    regression::{Evidence, Nuisance, Response},
};

pub struct CandidateGene {
    pub output: usize,
    /// Its entry's place in the list, from 1.
    pub group: usize,
    pub confidence: f64,
    /// Its column in the data set.
    pub gene: usize,
    /// Its chance of being the gene of its entry that has the effect.
    pub probability: f64,
    /// With the label. This and the effects are adjusted for any covariates.
    pub correlation: f64,
    /// The change in log-normalised expression from the other cells to the class, or per unit of the number.
    pub effect: f64,
    pub cohens_d: Option<f64>,
    /// The share of the class's cells (or of all, for a number) that express it, and of the others.
    pub expressing: f64,
    pub expressing_elsewhere: Option<f64>,
}

pub fn find(task: &Task, genes: &Standardised, notes: &mut Vec<Note>) -> Vec<CandidateGene> {
    let (targets, nuisance) = (task.response.targets(), Nuisance::new(task.cells.len(), &task.covariate_columns));
    let search = |outcome: &Vec<f32>| {
        // A class with a single donor is no reason to spare the other classes the test across donors.
        let has_several = |donor_of: &&Vec<usize>| {
            let donors =
                |inside: f32| donor_of.iter().zip(outcome).filter(move |&(_, &y)| y == inside).map(|pair| pair.0);
            [0.0, 1.0].into_iter().all(|inside| donors(inside).min() != donors(inside).max())
        };
        let unit_of = task.donor_of.as_ref().filter(has_several).unwrap_or(&task.unit_of);
        Evidence { genes: &genes.columns, outcome, nuisance: &nuisance, unit_of }.candidates()
    };

    let adjusted = |values: &[f32]| {
        let mut values = values.to_vec();
        nuisance.remove_from(&mut values);
        let variance = mean(values.iter().map(|&value| f64::from(value).powi(2)));
        (values, variance)
    };
    let found: Vec<_> = targets.par_iter().map(search).collect();
    let entries =
        found.iter().enumerate().flat_map(|(output, found)| found.entries.iter().map(move |entry| (output, entry)));
    let mut rows = Vec::new();
    for (group, (output, entry)) in (1..).zip(entries) {
        let outcome = &targets[output];
        let (y, variance) = adjusted(outcome);
        for &(gene, probability) in &entry.genes {
            let values = genes.values(gene);
            let (x, own_variance) = adjusted(&values);
            let covariance = mean(x.iter().zip(&y).map(|(&x, &y)| f64::from(x) * f64::from(y)));
            let correlation = covariance / (variance * own_variance).sqrt();
            let effect = covariance / variance / task.response.scale().1;
            let has_classes = matches!(task.response, Response::Classes { .. });
            let expressing = |inside: bool| {
                mean(
                    values
                        .iter()
                        .zip(outcome)
                        .filter(|&(_, &y)| !has_classes || (y > 0.5) == inside)
                        .map(|(&x, _)| f64::from(x > 0.0)),
                )
            };
            rows.push(CandidateGene {
                output,
                group,
                confidence: entry.confidence,
                gene: genes.genes[gene],
                probability,
                correlation,
                effect,
                cohens_d: has_classes.then(|| effect / (own_variance * (1.0 - correlation * correlation)).sqrt()),
                expressing: expressing(true),
                expressing_elsewhere: has_classes.then(|| expressing(false)),
            });
        }
    }
    if rows.is_empty() {
        let why = if found.iter().any(|found| found.unreplicated > 0) && !task.donors.is_empty() {
            format!(
                "Some genes differ between these cells, but none consistently enough across the {} donors",
                task.donors.len()
            )
        } else {
            "No gene stands out from chance".into()
        };
        notes.push(Note::new("no_candidates", format!("{why}, so there are no candidates.")));
    }
    rows
}
