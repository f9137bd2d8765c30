//! `panel`: the best few genes for a label, as a targeted assay would measure them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Common, Pipeline, Run,
    cohort::{GeneFloor, match_genes},
    gene_groups::{GeneGroups, Grouping},
    portable::{self, Transform},
    predict,
    supervised::{
        self, Coefficients, Fitted, Learner, Performance, Predictions, Skipped, Stratum, Study, Task, searching,
    },
};
use crate::{
    dataset::{Note, Table},
    error::{Error, Result, short_list},
    numeric::statistics::{arg_max, mean},
    preprocess::{Expression, Standardised, gene_flag},
    progress::Progress,
    regression::{Curve, Measures, SearchOptions},
    row,
};

const DEFAULT_SIZE: usize = 20;
const MOST_GENES: usize = 1000;
/// Every size up to this one is scored, and beyond it every twentieth more.
const SINGLE_STEPS: usize = 100;
const SUBSTITUTES: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Parameters {
    /// The number of genes: by default 20 or, if `include` is given, just those.
    #[schema(minimum = 1, maximum = 1000)]
    pub size: Option<usize>,
    /// Genes that must be on the panel, by symbol or ID.
    #[serde(default)]
    pub include: Vec<String>,
    #[serde(flatten)]
    #[schema(inline)]
    pub predict: predict::Parameters,
}

#[derive(Serialize)]
pub struct Findings {
    pub label: String,
    /// Of the only panel; with `by`, see `models`.
    pub performance: Option<Performance>,
    pub curve: Vec<SizeScore>,
    pub models: Vec<Panel>,
    pub skipped: Vec<Skipped>,
}

#[derive(Serialize)]
pub struct Panel {
    pub name: String,
    pub classes: Vec<String>,
    pub cells: usize,
    pub folds: usize,
    pub lambda: f64,
    /// In the order in which they were chosen.
    pub genes: Vec<String>,
    pub performance: Option<Performance>,
    pub curve: Vec<SizeScore>,
    #[serde(flatten)]
    pub predictions: Predictions,
    #[serde(skip)]
    pub task: Task,
    #[serde(skip)]
    pub entries: Vec<Entry>,
    #[serde(skip)]
    scorer: portable::Scorer,
}

#[derive(Clone, Serialize)]
pub struct SizeScore {
    pub size: usize,
    #[serde(flatten)]
    pub measures: Measures,
}

/// Genes are columns of the data set.
pub struct Entry {
    pub gene: usize,
    is_included: bool,
    /// The class in which it is highest.
    class: Option<String>,
    /// (gene, correlation), best first.
    substitutes: Vec<(usize, f32)>,
}

impl Pipeline for Parameters {
    fn common(&self) -> &Common {
        self.predict.common()
    }

    fn check(&self) -> Result<()> {
        self.predict.check()
    }

    fn columns(&self) -> Vec<(&'static str, &str)> {
        self.predict.columns()
    }

    fn run<'a>(&'a self, run: &mut Run<'a>) -> Result<super::Findings> {
        let (mut study, tuning) =
            (Study::new(run, &self.predict.question, GeneFloor::for_panel(run.dataset))?, &self.predict.tuning);
        let included = self.included_genes(&study)?;
        let size = self.size.unwrap_or(if included.is_empty() { DEFAULT_SIZE } else { included.len() });
        if included.len() > size.min(MOST_GENES) {
            return Err(Error::invalid_parameter(
                "include",
                format!("has {} genes, and the panel holds {}.", included.len(), size.min(MOST_GENES)),
            ));
        }
        run.resolve("size", size);
        if !tuning.cuts.is_empty()
            || tuning.grouping.is_some_and(|grouping| grouping != Grouping::None)
            || tuning.learner != Learner::ElasticNet
        {
            run.note("not_used", "A panel is made of single genes and scored by a linear model, so `cuts`, `grouping` and `learner` play no part.");
        }
        let (models, skipped) = study
            .for_each_stratum(run, |study, stratum, progress| self.design(study, stratum, &included, size, progress))?;
        if !study.cohort.dataset.units.is_linear() || run.dataset.units == crate::dataset::Units::Normalised {
            run.note("normalised_input", "These values were normalised over all genes, which a panel cannot be, so its scores may be a little high. Counts avoid that.");
        }
        tabulate(run, &models);
        let cells = study.predictions(models.iter().map(|panel| (&panel.task, &panel.predictions)));
        study.cohort.account(run, cells);
        let scorers = models.iter().map(|panel| panel.scorer.clone()).collect();
        run.model = Some(study.portable(scorers, Transform::Log));
        let only = models.first().filter(|_| study.by.is_none());
        Ok(super::Findings::Panels(Findings {
            label: study.label.column.name.clone(),
            performance: only.and_then(|panel| panel.performance.clone()),
            curve: only.map(|panel| panel.curve.clone()).unwrap_or_default(),
            models,
            skipped,
        }))
    }
}

impl Parameters {
    /// In the order given. Of genes that share a symbol, the one that is detected most.
    fn included_genes(&self, study: &Study) -> Result<Vec<usize>> {
        let (dataset, cohort) = (study.cohort.dataset, &study.cohort);
        let (matched, unmatched) = match_genes(dataset, &self.include);
        if !unmatched.is_empty() {
            return Err(Error::invalid_parameter(
                "include",
                format!("names genes that the data set lacks: {}.", short_list(&unmatched, 10)),
            ));
        }
        let detections =
            if matched.is_empty() { Vec::new() } else { Expression::detections(&dataset.matrix, &cohort.cells) };
        let mut included = Vec::new();
        for (pattern, genes) in self.include.iter().zip(matched) {
            let best = arg_max(genes.iter().map(|&gene| detections[gene])).filter(|_| !pattern.contains(['*', '?']));
            for gene in best.map_or(genes.clone(), |best| vec![genes[best]]) {
                if !cohort.allowed[gene] {
                    return Err(Error::invalid_parameter(
                        "include",
                        format!("and `exclude` both name {}.", dataset.genes[gene].symbol),
                    ));
                }
                included.extend((!included.contains(&gene)).then_some(gene));
            }
        }
        Ok(included)
    }

    fn design(
        &self,
        study: &Study,
        whole: &Stratum,
        included: &[usize],
        size: usize,
        progress: &Progress,
    ) -> Result<Fitted<Panel>> {
        let (question, cohort, mut notes) = (study.question, &study.cohort, Vec::new());
        progress.stage("normalising", 0.02..0.05);
        let sample = study.search_sample(whole);
        let stratum = sample.as_ref().unwrap_or(whole);
        let task = study.task(stratum, None, &mut notes)?;
        let usable = cohort.expression(&stratum.cells, study.min_cells(stratum), &mut notes)?;
        let extra: Vec<usize> =
            (0..cohort.allowed.len()).filter(|gene| included.contains(gene) && !usable.has(*gene)).collect();
        let genes = usable.merged(cohort.expression_of(&stratum.cells, &extra)).standardise();
        let size = size.min(genes.genes.len());
        if self.size.is_some_and(|asked| asked > size) {
            notes.push(Note::new("panel_smaller", format!("Only {size} genes are usable, so the panel has them all.")));
        }
        let steps = |stride: fn(usize) -> usize| -> Vec<usize> {
            std::iter::successors(Some(1), |&step| Some(step + stride(step)))
                .take_while(|&step| step < size)
                .chain([size])
                .collect()
        };
        // Each late gene changes the model so little that several can be chosen at once.
        let (rounds, sizes) =
            (steps(|step| (step / 7).max(1)), steps(|step| if step < SINGLE_STEPS { 1 } else { step / 20 }));
        // A light ridge penalty that is fixed in advance leaves nothing to tune, and so no bias to correct.
        let given = self.predict.tuning.lambdas.iter().copied().reduce(f64::min);
        let lambda = given.unwrap_or((4.0 / stratum.cells.len() as f64).max(2e-3) * task.response.scale().1);
        let options =
            SearchOptions { alpha: given.map_or(0.0, |_| self.predict.tuning.alpha), lambdas: None, brisk: false };

        progress.stage("choosing genes", 0.05..0.6);
        let all = GeneGroups::ungrouped(genes);
        let forced: Vec<usize> =
            included.iter().map(|gene| all.genes.genes.partition_point(|other| other < gene)).collect();
        let design = all.design(&task.covariate_columns);
        let eligible: Vec<bool> = design.predictors.iter().map(|predictor| predictor.penalised).collect();
        let chosen = searching(&task, &design, &options)
            .select_forward(&forced, &eligible, &rounds, lambda, |done| progress.advance(done));

        progress.stage("scoring the panel", 0.6..0.95);
        let chosen: Vec<Vec<usize>> =
            chosen.iter().map(|own| own.iter().map(|&index| all.genes.genes[index]).collect()).collect();
        let score = |task: &Task, chosen: &[Vec<usize>], sizes: &[usize]| {
            let measured = GeneGroups::ungrouped(as_measured(study, task, &chosen.concat()));
            let place = |gene: &usize| measured.genes.genes.partition_point(|other| other < gene);
            let chosen: Vec<Vec<usize>> = chosen.iter().map(|own| own.iter().map(place).collect()).collect();
            let curve = searching(task, &measured.design(&task.covariate_columns), &options).run_nested(
                &chosen,
                sizes,
                lambda,
                |done| progress.advance(done),
            );
            (Coefficients::new(task, &measured, &curve.fits), curve)
        };
        let (mut coefficients, mut curve) = score(&task, &chosen, &sizes);
        let claims_accuracy = !study.label.column.from_clustering;
        let at_size = |(&size, point)| SizeScore { size, measures: task.assessor().measure(point) };
        let scores = sizes.iter().zip(&curve.points).filter(|_| claims_accuracy).map(at_size).collect();
        let last = Curve { points: vec![curve.best_point().clone()], ..Curve::default() };
        let performance = claims_accuracy.then(|| Performance::of(question, &task, std::slice::from_ref(&last), &last));
        let entries = entries(&task, &all.genes, &chosen[0], included.len());

        let mut final_task = task.clone();
        if let Some(sample) = &sample {
            notes.push(supervised::sample_note(sample, whole));
            final_task = study.task(whole, None, &mut Vec::new())?;
            (coefficients, curve) =
                score(&final_task, &vec![chosen[0].clone(); final_task.resampling.weights.len()], &[size]);
        }
        let names = &cohort.dataset.genes;
        let panel = Panel {
            name: task.name.clone(),
            classes: task.classes.clone(),
            cells: final_task.cells.len(),
            folds: task.resampling.folds(),
            lambda,
            genes: chosen[0].iter().map(|&gene| names[gene].symbol.clone()).collect(),
            performance,
            curve: scores,
            predictions: Predictions::new(&final_task, &curve.scores, claims_accuracy),
            scorer: portable::describe(
                names,
                &task,
                &as_measured(study, &task, &chosen[0]),
                &coefficients,
                study.level(whole),
            ),
            task: final_task,
            entries,
        };
        Ok(Fitted { models: vec![panel], notes })
    }
}

/// ln(1 + value): a panel does not measure the cell's total, so the model must do without it.
fn as_measured(study: &Study, task: &Task, genes: &[usize]) -> Standardised {
    let mut genes = genes.to_vec();
    genes.sort_unstable();
    genes.dedup();
    let unit_totals = study.cohort.dataset.units.is_linear().then(|| vec![1e4; task.cells.len()]);
    Expression::new(&study.cohort.dataset.matrix, &task.cells, &genes, unit_totals.as_deref()).standardise()
}

fn entries(task: &Task, genes: &Standardised, panel: &[usize], included: usize) -> Vec<Entry> {
    let places: Vec<usize> = panel.iter().map(|gene| genes.genes.partition_point(|other| other < gene)).collect();
    let others = (0..genes.genes.len()).filter(|place| !places.contains(place));
    let members = task.response.class_members();
    let entry = |(rank, (&place, substitutes)): (usize, (&usize, Vec<_>))| {
        let values = genes.values(place);
        let highest = arg_max(members.iter().map(|cells| mean(cells.iter().map(|&cell| values[cell].into()))));
        Entry {
            gene: genes.genes[place],
            is_included: rank < included,
            class: highest.map(|class| task.classes[class].clone()),
            substitutes: substitutes
                .into_iter()
                .map(|(other, correlation)| (genes.genes[other], correlation))
                .collect(),
        }
    };
    places
        .iter()
        .zip(portable::stand_ins(&genes.columns, &places, others, SUBSTITUTES))
        .enumerate()
        .map(entry)
        .collect()
}

fn tabulate(run: &mut Run, panels: &[Panel]) {
    let names = &run.dataset.genes;
    let mut table = Table::new(["model", "rank", "gene", "gene_id", "class", "source", "substitutes", "flag"]);
    let mut substitutes = Table::new(["model", "gene", "rank", "substitute", "substitute_id", "correlation"]);
    for panel in panels {
        for (rank, entry) in (1_usize..).zip(&panel.entries) {
            let (gene, source) = (&names[entry.gene], if entry.is_included { "included" } else { "selected" });
            let listed: Vec<&str> = entry.substitutes.iter().map(|&(other, _)| names[other].symbol.as_str()).collect();
            table.push(row![
                &panel.name,
                rank,
                &gene.symbol,
                &gene.id,
                entry.class.as_ref(),
                source,
                listed.join("|"),
                gene_flag(gene)
            ]);
            for (rank, &(other, correlation)) in (1_usize..).zip(&entry.substitutes) {
                substitutes.push(row![
                    &panel.name,
                    &gene.symbol,
                    rank,
                    &names[other].symbol,
                    &names[other].id,
                    correlation
                ]);
            }
        }
    }
    run.tables.extend([("panel.csv", table), ("substitutes.csv", substitutes)]);
}
