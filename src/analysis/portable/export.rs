//! From a fitted model to one that can travel: its stand-in genes, and what its classes look like.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{Resemblance, Scorer, ScorerGene, scoring::Likeness};
use crate::{
    analysis::supervised::{Coefficients, Task},
    dataset::Gene,
    numeric::{
        column::Column,
        lanczos::Effort,
        neighbours::{Neighbour, Signs, nearest},
        statistics::{mean, order, quantile},
    },
    preprocess::{Operator, Standardised},
};

const STAND_INS: usize = 10;
/// Genes that follow a model's scores, kept to predict whatever part of them is not measured.
const HELPERS: usize = 2000;
const FACTORS: usize = 16;
/// The most expressed genes of the classes, by which a cell is compared with them.
const PROFILED: usize = 1000;
/// Stand-ins are looked for only for the strongest genes of a very dense model.
const MOST_WITH_STAND_INS: usize = 2000;

/// For each of `queries`, the `count` genes of `among` that correlate best with it, and their correlations.
pub fn stand_ins(
    genes: &[Column],
    queries: &[usize],
    among: impl Iterator<Item = usize>,
    count: usize,
) -> Vec<Vec<(usize, f32)>> {
    let listed = |gene: usize| (gene, &genes[gene]);
    let lists = nearest(
        &queries.iter().copied().map(listed).collect::<Vec<_>>(),
        &among.map(listed).collect::<Vec<_>>(),
        Signs::Free,
        count,
        0.0,
    );
    let signed = |(&query, list): (&usize, Vec<Neighbour>)| {
        let own = genes[query].to_dense();
        list.iter()
            .map(|other| {
                (other.id, rounded(other.similarity.min(1.0).copysign(genes[other.id].dot_centred(&own) as f32)))
            })
            .collect()
    };
    queries.par_iter().zip(lists).map(signed).collect()
}

/// Three decimals are plenty for a correlation, and halve the file.
fn rounded(value: f32) -> f32 {
    (value * 1e3).round() / 1e3
}

/// `genes` are those of the cells of `searched`, which may be a sample of those that gave the `coefficients`.
pub fn describe(
    names: &[Gene],
    searched: &Task,
    genes: &Standardised,
    coefficients: &Coefficients,
    level: Option<String>,
) -> Scorer {
    let outputs = searched.response.outputs();
    let gene = |index: usize| {
        let Gene { id, symbol } = names[genes.genes[index]].clone();
        let (coefficients, stand_ins, loadings, class_means) = Default::default();
        ScorerGene {
            index: genes.genes[index],
            id,
            symbol,
            mean: genes.means[index],
            sd: genes.sds[index],
            coefficients,
            stand_ins,
            loadings,
            class_means,
        }
    };
    // By position in `genes`.
    let mut listed: BTreeMap<usize, ScorerGene> = BTreeMap::new();
    let mut strongest = Vec::new();
    for weight in &coefficients.genes {
        let index = genes.genes.partition_point(|&gene| gene < weight.gene);
        let entry = listed.entry(index).or_insert_with(|| {
            strongest.push(index);
            ScorerGene { coefficients: vec![0.0; outputs], mean: weight.mean, sd: weight.sd, ..gene(index) }
        });
        entry.coefficients[weight.output] += weight.coefficient;
    }
    strongest.truncate(MOST_WITH_STAND_INS);
    let lists = stand_ins(&genes.columns, &strongest, 0..genes.columns.len(), STAND_INS);
    // Stand-ins stay out: many were picked for chance likenesses, and would bend the factors towards those.
    let mut pool: BTreeSet<usize> = listed.keys().copied().collect();
    pool.extend(followers(genes, &listed, outputs));
    let ((profiles, resemblance), loadings) =
        rayon::join(|| profile_classes(searched, genes), || loadings(genes, &pool));
    for (&index, loadings) in pool.iter().zip(loadings) {
        listed.entry(index).or_insert_with(|| gene(index)).loadings = loadings;
    }
    for (index, means) in profiles {
        listed.entry(index).or_insert_with(|| gene(index)).class_means = means;
    }
    for &(index, _) in lists.iter().flatten() {
        listed.entry(index).or_insert_with(|| gene(index));
    }
    let places: Vec<usize> = listed.keys().copied().collect();
    for (index, list) in strongest.iter().zip(lists) {
        let placed =
            list.into_iter().map(|(other, correlation)| (places.partition_point(|&place| place < other), correlation));
        listed.get_mut(index).expect("it has a coefficient").stand_ins = placed.collect();
    }
    Scorer {
        name: searched.name.clone(),
        level,
        family: searched.response.family().into(),
        classes: searched.classes.clone(),
        intercepts: coefficients.intercepts.clone(),
        prior_log_odds: coefficients.prior_log_odds.clone(),
        covariates: coefficients.covariates.clone(),
        resemblance,
        genes: listed.into_values().collect(),
    }
}

/// The genes that correlate best with each output's score.
fn followers(genes: &Standardised, in_model: &BTreeMap<usize, ScorerGene>, outputs: usize) -> Vec<usize> {
    if in_model.is_empty() {
        return Vec::new();
    }
    let score = |output: usize| {
        Column::combine(
            in_model.iter().map(|(&index, gene)| (gene.coefficients[output] * gene.sd, &genes.columns[index])),
        )
    };
    let scores: Vec<Column> = (0..outputs).into_par_iter().map(score).collect();
    let queries: Vec<(usize, &Column)> = scores.iter().map(|score| (usize::MAX, score)).collect();
    let lists = nearest(
        &queries,
        &genes.columns.iter().enumerate().collect::<Vec<_>>(),
        Signs::Free,
        (HELPERS / outputs).max(100),
        0.0,
    );
    lists.into_iter().flatten().map(|neighbour| neighbour.id).collect()
}

fn loadings(genes: &Standardised, pool: &BTreeSet<usize>) -> Vec<Vec<f32>> {
    let columns: Vec<&Column> = pool.iter().map(|&index| &genes.columns[index]).collect();
    let Some(cells) = columns.first().map(|column| column.cells()) else { return Vec::new() };
    // With as many factors as cells, the loadings would give the cells away.
    let count = FACTORS.min(cells / 4).min(columns.len()).max(1);
    let pca = Operator::new(&columns).pca(count, Effort { tolerance: 0.05, steps: 6 }, 1);
    let shrink = ((cells - 1) as f64 / cells as f64).sqrt();
    let of_gene = |gene: usize| {
        (0..count).map(|factor| rounded((pca.loadings[(factor, gene)] * pca.sds[factor] * shrink) as f32)).collect()
    };
    (0..columns.len()).map(of_gene).collect()
}

/// Each profiled gene's mean in each class, and how closely the training cells follow those means.
fn profile_classes(task: &Task, genes: &Standardised) -> (Vec<(usize, Vec<f32>)>, Option<Resemblance>) {
    let members = task.response.class_members();
    if members.is_empty() {
        return (Vec::new(), None);
    }
    let class_of: Vec<usize> = (0..task.cells.len()).filter_map(|cell| task.response.class_of(cell)).collect();
    let class_means = |index: usize| {
        let (column, mut sums) = (&genes.columns[index], vec![0.0; members.len()]);
        column.for_each(|cell, value| sums[class_of[cell]] += value);
        let unscale = |(sum, cells): (f32, &Vec<usize>)| {
            genes.means[index] + genes.sds[index] * (f64::from(sum) / cells.len() as f64 - column.offset())
        };
        sums.into_iter().zip(&members).map(|pair| rounded(unscale(pair) as f32)).collect::<Vec<f32>>()
    };
    let means: Vec<Vec<f32>> = (0..genes.columns.len()).into_par_iter().with_min_len(256).map(class_means).collect();
    let peaks: Vec<f32> = means.iter().map(|means| -means.iter().copied().fold(f32::MIN, f32::max)).collect();
    let profiled: Vec<usize> = order(&peaks).into_iter().take(PROFILED).collect();

    let trial: Vec<usize> =
        members.iter().flat_map(|cells| cells.iter().copied().step_by(cells.len().div_ceil(100))).collect();
    let mut likenesses = vec![Likeness::default(); trial.len()];
    for &index in &profiled {
        let values = genes.values(index);
        for (likeness, &cell) in likenesses.iter_mut().zip(&trial) {
            // The cell is taken out of its class's mean, as a new one would be.
            let (value, size) = (f64::from(values[cell]), members[class_of[cell]].len() as f64);
            likeness.add(value, (size * f64::from(means[index][class_of[cell]]) - value) / (size - 1.0));
        }
    }
    let points: Vec<(usize, f64, f64)> = trial
        .iter()
        .zip(&likenesses)
        .map(|(&cell, likeness)| (class_of[cell], likeness.log_detected(), likeness.fisher()))
        .collect();
    let centre = |class: usize, value: fn(&(usize, f64, f64)) -> f64| {
        mean(points.iter().filter(|point| point.0 == class).map(value))
    };
    let centres: Vec<(f64, f64)> =
        (0..members.len()).map(|class| (centre(class, |point| point.1), centre(class, |point| point.2))).collect();
    let centred = || points.iter().map(|&(class, x, y)| (x - centres[class].0, y - centres[class].1));
    let slope = centred().map(|(x, y)| x * y).sum::<f64>() / (centred().map(|(x, _)| x * x).sum::<f64>() + 0.01);
    let sd = quantile(&mut centred().map(|(x, y)| (y - slope * x).abs()).collect::<Vec<_>>(), 0.95) / 1.96;
    let resemblance = Resemblance { intercepts: centres.iter().map(|(x, y)| y - slope * x).collect(), slope, sd };
    (profiled.into_iter().map(|index| (index, means[index].clone())).collect(), Some(resemblance))
}
