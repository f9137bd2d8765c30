//! From a question to its tasks: which cells take part, in which model, as which class.

use rayon::prelude::*;

use super::{
    Findings, Model, Question, Task, Tuning, donors,
    label::{Label, Values, is_named_for_clusters},
    model::Skipped,
    search::Searcher,
};
use crate::{
    analysis::{
        Run,
        cohort::{Cohort, Exclusion, GeneFloor},
        gene_groups::default_min_cells,
        portable::{Library, PortableModel, Scorer, Transform},
    },
    dataset::{CellColumn, Note},
    error::{Code, Error, Result, short_list},
    numeric::{
        random::{generator, sorted_sample},
        statistics::{members, parts},
    },
    progress::Progress,
    regression::Response,
};

/// With fewer cells, a class cannot be both learnt and tested.
const SMALLEST_CLASS: usize = 3;
const FEWEST_CELLS_FOR_A_NUMBER: usize = 10;
/// Above this many cells the search runs on a sample, and only the final model sees all.
const SEARCH_CELLS: usize = 20_000;
const MOST_CLASSES: usize = 200;
const MOST_LEVELS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contrast {
    AllClasses,
    EachAgainstRest,
}

pub struct Study<'a> {
    pub question: &'a Question,
    pub cohort: Cohort<'a>,
    pub label: Label<'a>,
    pub by: Option<&'a CellColumn>,
    pub donors: Option<&'a CellColumn>,
    pub fold_column: Option<&'a CellColumn>,
    pub covariates: Vec<&'a CellColumn>,
}

/// The labelled cells of one level of `by`, or of the whole data set.
#[derive(Clone)]
pub struct Stratum {
    pub name: String,
    pub cells: Vec<usize>,
    pub response: Response,
    pub classes: Vec<String>,
}

/// What fitting one stratum gave.
pub struct Fitted<M> {
    pub models: Vec<M>,
    pub notes: Vec<Note>,
}

impl<'a> Study<'a> {
    pub fn new(run: &mut Run<'a>, question: &'a Question, floor: GeneFloor) -> Result<Self> {
        run.progress.stage("choosing cells", 0.0..0.02);
        let table = &run.dataset.annotations.table;
        let optional =
            |parameter, name: &Option<String>| name.as_ref().map(|name| table.column(parameter, name)).transpose();
        let (by, fold_column) = (optional("by", &question.by)?, optional("fold_column", &question.fold_column)?);
        let covariates: Vec<_> =
            question.covariates.iter().map(|name| table.column("covariates", name)).collect::<Result<_>>()?;
        let label = Label::new(run, question)?;
        let mut cohort = Cohort::new(run, &question.common)?;
        if let (Values::Classes(levels), false) = (&label.values, question.classes.is_empty()) {
            cohort.exclude(Exclusion::OtherClass, |cell| {
                label.column.code(cell).is_some_and(|level| !levels.contains(&level))
            })?;
        }
        cohort.control_quality(run, &question.common, if question.is_paper() { GeneFloor::None } else { floor })?;
        cohort.exclude(Exclusion::Unlabelled, |cell| label.column.code(cell).is_none())?;
        let needed: Vec<&CellColumn> = by.into_iter().chain(fold_column).chain(covariates.iter().copied()).collect();
        cohort.exclude(Exclusion::MissingValue, |cell| needed.iter().any(|column| column.code(cell).is_none()))?;
        let donors = donors::column(run, question, label.column, &cohort.cells)?;
        cohort.exclude(Exclusion::UnknownDonor, |cell| donors.is_some_and(|column| column.code(cell).is_none()))?;
        run.resolve("subject", donors.map_or("none", |column| &column.name));

        let circular = "were drawn from this same expression data, so telling them apart proves nothing about them";
        if label.column.from_clustering {
            run.note(
                "circular_label",
                format!(
                    "The clusters in `{}` {circular}. They get markers, but no claim of accuracy.",
                    label.column.name
                ),
            );
        } else if is_named_for_clusters(label.column) {
            run.note(
                "possibly_circular_label",
                format!("It may be that the clusters in `{}` {circular}.", label.column.name),
            );
        }
        Ok(Self { question, cohort, label, by, donors, fold_column, covariates })
    }

    pub fn fit_all(&mut self, run: &mut Run, tuning: &Tuning, contrast: Contrast) -> Result<Findings> {
        if matches!(self.label.values, Values::Numbers(_))
            && (contrast == Contrast::EachAgainstRest || tuning.learner == super::Learner::Centroids)
        {
            let problem = format!(
                "`{}` was read as a quantity, and this needs classes. If they are, set `label_type=classes`.",
                self.label.column.name
            );
            return Err(Error::unsuitable(problem));
        }
        run.resolve("grouping", tuning.grouping(self.question));
        run.resolve("cuts", tuning.cuts(self.question));
        let fit = |study: &Self, stratum: &Stratum, progress: &Progress| {
            Searcher { study, tuning, contrast }.fit(stratum, progress)
        };
        let (models, skipped): (Vec<Model>, _) = self.for_each_stratum(run, fit)?;
        Ok(Findings::new(
            self.label.column.name.clone(),
            models,
            skipped,
            self.by.is_some() && contrast == Contrast::AllClasses,
        ))
    }

    /// Runs `fit` on each level of `by`, or once. A level that does not suit is skipped, with its reason.
    pub fn for_each_stratum<M: Send>(
        &mut self,
        run: &mut Run,
        fit: impl Fn(&Self, &Stratum, &Progress) -> Result<Fitted<M>> + Sync,
    ) -> Result<(Vec<M>, Vec<Skipped>)> {
        let (mut models, mut notes, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        let mut fate = vec![Some(Exclusion::SkippedLevel); run.dataset.cells.len()];
        let levels = self.levels()?;
        let silent = Progress::silent();
        let progress = if self.by.is_some() { &silent } else { run.progress };
        if self.by.is_some() {
            run.progress.stage("fitting each level", 0.02..0.95);
        }
        // A batch at a time, so that only a few levels' genes are in memory at once.
        for (done, batch) in levels.chunks(rayon::current_num_threads()).enumerate() {
            let attempt = |(name, cells): &(String, Vec<usize>)| {
                let (stratum, small) = self.stratum(name, cells)?;
                Ok((fit(self, &stratum, progress)?, stratum.cells, small))
            };
            let attempts: Vec<Result<_>> = batch.par_iter().map(attempt).collect();
            for ((name, cells), attempt) in batch.iter().zip(attempts) {
                let prefix = if self.by.is_some() { format!("{name}: ") } else { String::new() };
                match attempt {
                    Ok((fitted, used, small)) => {
                        cells.iter().for_each(|&cell| fate[cell] = Some(Exclusion::SmallClass));
                        used.iter().for_each(|&cell| fate[cell] = None);
                        notes.push((name.as_str(), fitted.notes));
                        skipped.extend(
                            small.into_iter().map(|class| Skipped { name: format!("{prefix}{}", class.name), ..class }),
                        );
                        models.extend(fitted.models);
                    }
                    Err(error) if self.by.is_some() && error.code != Code::Internal => {
                        skipped.push(Skipped { name: name.clone(), cells: cells.len(), reason: error.detail });
                    }
                    Err(error) => return Err(error),
                }
            }
            run.progress.advance(((done + 1) * rayon::current_num_threads()) as f64 / levels.len() as f64);
        }
        run.notes.extend(Note::of_parts(notes.iter().map(|(name, own)| (*name, &own[..])), usize::MAX));
        if let (true, Some(first)) = (models.is_empty(), skipped.first()) {
            return Err(Error::unsuitable(format!(
                "No level of `by` could be fitted. For `{}`: {}",
                first.name, first.reason
            )));
        }
        for Skipped { name, reason, .. } in skipped.iter().take(50) {
            run.note("skipped", format!("`{name}` was skipped. {reason}"));
        }
        for reason in [Exclusion::SmallClass, Exclusion::SkippedLevel] {
            self.cohort.exclude(reason, |cell| fate[cell] == Some(reason))?;
        }
        Ok((models, skipped))
    }

    fn levels(&self) -> Result<Vec<(String, Vec<usize>)>> {
        let cells = &self.cohort.cells;
        let Some(by) = self.by else { return Ok(vec![("all".into(), cells.clone())]) };
        let (levels, level_of) = by.renumber(cells);
        if levels.len() > MOST_LEVELS {
            return Err(Error::invalid_parameter(
                "by",
                format!("has {} levels, and the limit is {MOST_LEVELS}.", levels.len()),
            ));
        }
        let named = |(&level, own): (&usize, Vec<usize>)| {
            (by.levels()[level].clone(), own.into_iter().map(|cell| cells[cell]).collect())
        };
        Ok(levels.iter().zip(members(level_of, levels.len())).map(named).collect())
    }

    /// Also returns the classes that are too small.
    fn stratum(&self, name: &str, cells: &[usize]) -> Result<(Stratum, Vec<Skipped>)> {
        let column = self.label.column;
        let level = |cell: usize| column.code(cell).expect("unlabelled cells are excluded");
        let levels = match &self.label.values {
            Values::Classes(levels) => levels,
            Values::Numbers(numbers) => {
                let values: Vec<f64> = cells.iter().map(|&cell| numbers[level(cell)]).collect();
                if cells.len() < FEWEST_CELLS_FOR_A_NUMBER || values.iter().all(|&value| value == values[0]) {
                    let needs =
                        format!("at least {FEWEST_CELLS_FOR_A_NUMBER} cells, with more than one value between them");
                    return Err(Error::unsuitable(format!(
                        "Predicting `{}` needs {needs}; there are {} cells.",
                        column.name,
                        cells.len()
                    )));
                }
                let stratum = Stratum {
                    name: name.into(),
                    cells: cells.into(),
                    response: Response::Numbers(values),
                    classes: Vec::new(),
                };
                return Ok((stratum, Vec::new()));
            }
        };
        let mut sizes = vec![0; column.levels().len()];
        cells.iter().for_each(|&cell| sizes[level(cell)] += 1);
        let present = levels.iter().copied().filter(|&level| sizes[level] > 0);
        let (kept, small): (Vec<usize>, Vec<usize>) =
            present.clone().partition(|&level| sizes[level] >= SMALLEST_CLASS);
        let counted = |level: usize| format!("{} cell{}", sizes[level], if sizes[level] == 1 { "" } else { "s" });
        if !(2..=MOST_CLASSES).contains(&kept.len()) {
            let found: Vec<String> =
                present.map(|level| format!("`{}` ({})", column.levels()[level], counted(level))).collect();
            let has = if found.len() == 1 { "a single class".into() } else { format!("{} classes", found.len()) };
            return Err(Error::unsuitable(format!(
                "`{}` has {has} in these cells: {}. A model needs at least two classes with {SMALLEST_CLASS} cells each, and at most {MOST_CLASSES}.",
                column.name,
                short_list(&found, 6)
            )));
        }
        let mut class_of_level = vec![None; sizes.len()];
        kept.iter().enumerate().for_each(|(class, &level)| class_of_level[level] = Some(class));
        let (cells, of_cell) = cells.iter().filter_map(|&cell| Some((cell, class_of_level[level(cell)]?))).unzip();
        let skip = |level: usize| Skipped {
            name: column.levels()[level].clone(),
            cells: sizes[level],
            reason: format!("It has {}, and a class needs {SMALLEST_CLASS}.", counted(level)),
        };
        let classes = kept.iter().map(|&level| column.levels()[level].clone()).collect();
        let stratum =
            Stratum { name: name.into(), cells, response: Response::Classes { of_cell, count: kept.len() }, classes };
        Ok((stratum, small.into_iter().map(skip).collect()))
    }

    /// The cells to search on, unless that is all of them.
    pub fn search_sample(&self, stratum: &Stratum) -> Option<Stratum> {
        stratum.sample(SEARCH_CELLS, self.question.common.seed).filter(|_| !self.question.is_paper())
    }

    pub fn min_cells(&self, stratum: &Stratum) -> usize {
        let usual =
            if self.question.is_paper() { 3 } else { default_min_cells(stratum.cells.len(), stratum.smallest_class()) };
        self.question.common.min_cells.unwrap_or(usual)
    }

    /// The stratum's level of `by`.
    pub fn level(&self, stratum: &Stratum) -> Option<String> {
        self.by.map(|_| stratum.name.clone())
    }

    pub fn portable(&self, scorers: Vec<Scorer>, transform: Transform) -> PortableModel {
        let needed = scorers.iter().flat_map(|scorer| &scorer.genes).map(|gene| gene.index);
        let library = Library::new(self.cohort.dataset, &self.cohort.cells, needed);
        PortableModel::new(
            self.cohort.dataset,
            &self.label.column.name,
            self.by.map(|by| by.name.as_str()),
            transform,
            library,
            scorers,
        )
    }

    /// The task of telling all of a stratum's classes apart or, given one, of telling it from the rest.
    pub fn task(&self, stratum: &Stratum, against_rest: Option<usize>, notes: &mut Vec<Note>) -> Result<Task> {
        let Some(class) = against_rest else {
            return Task::new(
                self,
                stratum.name.clone(),
                stratum.cells.clone(),
                (stratum.response.clone(), stratum.classes.clone()),
                notes,
            );
        };
        let own = &stratum.classes[class];
        let of_cell =
            (0..stratum.cells.len()).map(|cell| usize::from(stratum.response.class_of(cell) == Some(class))).collect();
        let name = if self.by.is_some() { format!("{}: {own}", stratum.name) } else { own.clone() };
        let outcome = (Response::Classes { of_cell, count: 2 }, vec![format!("not {own}"), own.clone()]);
        Task::new(self, name, stratum.cells.clone(), outcome, notes)
    }
}

pub fn sample_note(sample: &Stratum, whole: &Stratum) -> Note {
    let (some, all) = (sample.cells.len(), whole.cells.len());
    Note::new(
        "searched_on_sample",
        format!(
            "The genes were chosen, and the scores estimated, on a sample of {some} cells. The final model saw all {all}."
        ),
    )
}

impl Stratum {
    fn smallest_class(&self) -> usize {
        self.response.class_members().iter().map(Vec::len).min().unwrap_or(self.cells.len())
    }

    /// About `size` of its cells, in which no class is thinned below a fair share; `None` if it has no more than that.
    fn sample(&self, size: usize, seed: u64) -> Option<Self> {
        if self.cells.len() <= size {
            return None;
        }
        let parts = parts(&Vec::from_iter((0..self.cells.len()).map(|cell| self.response.class_of(cell).unwrap_or(0))));
        let mut random = generator(seed, "search sample", 0);
        let mut kept = Vec::new();
        for part in &parts {
            let quota = (part.len() * size / self.cells.len()).max(size / (4 * parts.len()));
            kept.extend(sorted_sample(&mut random, part.len(), quota).into_iter().map(|index| part[index]));
        }
        kept.sort_unstable();
        let cells = kept.iter().map(|&cell| self.cells[cell]).collect();
        Some(Self {
            name: self.name.clone(),
            cells,
            response: self.response.select(&kept),
            classes: self.classes.clone(),
        })
    }
}
