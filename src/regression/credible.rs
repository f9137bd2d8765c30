//! Genes with an effect of their own, each with the genes that the data cannot tell from it.
//!
//! The outcome is fitted as a sum of single effects. An effect is then reported only if it repeats across independent units.

use rayon::prelude::*;

use super::{
    replication,
    single_effects::{Effect, SingleEffects, Suspect},
};
use crate::numeric::{
    column::Column,
    elementary::{logistic, softmax},
    statistics::{arg_max, order},
};

/// Only the genes most associated with the outcome take part; the prior still counts them all.
const SHORTLIST: usize = 1500;

/// Genes less correlated than this with an effect's leading gene are a rival explanation, not part of its entry.
const LEAST_CORRELATION: f64 = 0.5;
/// Several small effects among close partners look like one effect, on a gene that may have none.
/// So partners this close join the entry unless the leading gene beats them by this many standard errors.
const CLOSE_CORRELATION: f64 = 0.7;
const CLEAR_LEAD: f64 = 2.6;
/// One effect in a linear model is never the whole truth, so its evidence between genes is discounted.
const TEMPERING: f64 = 0.7;
const LEAST_CONFIDENCE: f64 = 0.6;
const MOST_FALSE_DISCOVERY: f64 = 0.1;
/// A fit that leaves less of the variance than this leaves no room for other effects to show. Its genes are
/// then set aside and the rest are fitted again, since other genes may tell the outcome just as well.
const SATURATED: f64 = 0.25;
const MOST_FITS: usize = 6;

pub struct Evidence<'a> {
    /// Standardised.
    pub genes: &'a [Column],
    /// A number for each cell; for classes, 0 or 1.
    pub outcome: &'a [f32],
    pub nuisance: &'a Nuisance,
    /// Each cell's independent unit, numbered from zero: its donor, or itself.
    pub unit_of: &'a [usize],
}

#[derive(Clone, Debug)]
pub struct Candidate {
    /// (gene, its chance of being the one with the effect), likeliest first.
    pub genes: Vec<(usize, f64)>,
    /// The chance that at least one of them has an effect.
    pub confidence: f64,
}

#[derive(Default)]
pub struct Candidates {
    /// Most confident first.
    pub entries: Vec<Candidate>,
    /// Effects that the cells support but that do not repeat across units.
    pub unreplicated: usize,
}

impl Candidates {
    fn lists(&self, gene: usize) -> bool {
        self.entries.iter().flat_map(|entry| &entry.genes).any(|listed| listed.0 == gene)
    }

    fn consider(&mut self, mut entry: Candidate, false_discovery: &[f64]) {
        if entry.confidence < LEAST_CONFIDENCE {
            return;
        }
        let doubt = false_discovery[entry.genes[0].0];
        if doubt > MOST_FALSE_DISCOVERY {
            self.unreplicated += 1;
        } else if !self.lists(entry.genes[0].0) {
            entry.genes.retain(|&(gene, _)| !self.lists(gene));
            entry.confidence *= 1.0 - doubt;
            self.entries.push(entry);
        }
    }
}

/// Orthonormal directions to leave out of every comparison: the constant and the covariates.
pub struct Nuisance(Vec<Vec<f32>>);

impl Nuisance {
    pub fn new(cells: usize, covariates: &[Column]) -> Self {
        let mut nuisance = Self(vec![vec![(cells as f32).sqrt().recip(); cells]]);
        for mut direction in covariates.iter().map(Column::to_dense) {
            nuisance.remove_from(&mut direction);
            let square = dot(&direction, &direction);
            if square > 1e-6 * cells as f64 {
                nuisance.0.push(direction.iter().map(|value| value / square.sqrt() as f32).collect());
            }
        }
        nuisance
    }

    pub fn remove_from(&self, values: &mut [f32]) {
        for direction in &self.0 {
            let along = dot(direction, values) as f32;
            values.iter_mut().zip(direction).for_each(|(value, part)| *value -= along * part);
        }
    }
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

impl<'a> Evidence<'a> {
    pub fn candidates(&self) -> Candidates {
        let (cells, nuisance) = (self.outcome.len(), self.nuisance);
        let mut outcome = self.outcome.to_vec();
        nuisance.remove_from(&mut outcome);
        if dot(&outcome, &outcome) < 1e-6 * cells as f64 {
            return Candidates::default();
        }
        let directions = &nuisance.0[1..];
        let suspect = |(gene, column): (usize, &'a Column)| {
            let removed: f64 = directions.iter().map(|direction| column.dot_centred(direction).powi(2)).sum();
            let square = (cells as f64 - removed).max(1e-3 * cells as f64);
            Suspect { gene, column, square, product: column.dot_centred(&outcome) }
        };
        let mut suspects: Vec<Suspect> = self.genes.par_iter().enumerate().map(suspect).collect();
        let strength = |suspect: &Suspect| suspect.product.powi(2) / suspect.square;
        suspects.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        suspects.truncate(SHORTLIST);
        let mut model = SingleEffects::new(suspects, self.genes.len(), dot(&outcome, &outcome), directions);
        let false_discovery = replication::q_values(self.genes, &outcome, self.unit_of);
        let mut found = Candidates::default();
        for _ in 0..MOST_FITS {
            let ((effects, left), before) = (model.fit(), found.entries.len());
            effects.iter().for_each(|effect| found.consider(entry(&model, effect), &false_discovery));
            model.is_open = model.suspects.iter().map(|suspect| !found.lists(suspect.gene)).collect();
            if left > SATURATED || found.entries.len() == before || !model.is_open.contains(&true) {
                break;
            }
        }
        // Among entries that are all but certain, the strongest stay in front.
        found.entries.sort_by(|a, b| b.confidence.min(0.95).total_cmp(&a.confidence.min(0.95)));
        found
    }
}

fn entry(model: &SingleEffects, effect: &Effect) -> Candidate {
    let mut chances: Vec<f64> = effect.log_factors.iter().map(|factor| TEMPERING * factor).collect();
    softmax(&mut chances);
    let lead = arg_max(&chances).unwrap_or(0);
    // A correlation among few cells is itself uncertain, so a partner gets the benefit of two standard errors.
    let close = (CLOSE_CORRELATION.atanh() - 2.0 / (model.cells() as f64 - 3.0).max(1.0).sqrt()).tanh().max(0.3);
    let (mut genes, mut covered) = (Vec::new(), 0.0);
    let likeliest = order(&chances.iter().map(|chance| -chance).collect::<Vec<_>>());
    for index in likeliest.into_iter().filter(|&index| model.is_open[index]) {
        let correlation = model.correlation(lead, index).abs().min(1.0);
        let gap = effect.z_scores[lead].abs() - effect.z_scores[index].abs();
        let is_likely = correlation >= LEAST_CORRELATION && covered < 0.99 && chances[index] > 1e-3;
        if is_likely || correlation >= close && gap <= CLEAR_LEAD * (2.0 - 2.0 * correlation).sqrt() + 1e-3 {
            covered += chances[index];
            genes.push((model.suspects[index].gene, chances[index]));
        }
    }
    Candidate { genes, confidence: covered.min(1.0) * logistic(effect.support) }
}
