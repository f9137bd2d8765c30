//! The report of `predict` and `markers`.

use rayon::prelude::*;

use super::{
    genes::{Classes, Glimpse, heat_map_genes},
    page::{Figure, Page, Section},
    plot::{self, Scale, Series, colour, figure},
    scores::{self, chance, judged, measure_name},
    several,
};
use crate::{
    analysis::{
        Outcome,
        supervised::{CandidateGene, Findings, Model},
    },
    dataset::{Dataset, Table},
    error::short_list,
    preprocess::gene_flag,
    row,
};

/// Further models are in the tables alone.
const MODELS_IN_FULL: usize = 30;
const HEAT_MAPS: usize = 40;
const GENES_IN_A_DOT_PLOT: usize = 40;
const ROWS_OF_GROUPS: usize = 3000;

pub fn page(outcome: &Outcome, findings: &Findings, dataset: &Dataset) -> Page {
    let is_markers = outcome.kind == "markers";
    let title =
        if is_markers { format!("Markers of {}", findings.label) } else { format!("Predicting {}", findings.label) };
    let mut page = Page { title, answer: answer(findings, dataset, is_markers), ..Page::default() };
    let mut models: Vec<&Model> = findings.models.iter().collect();
    models.sort_by_key(|model| findings.ranking.iter().position(|rank| rank.name == model.name));
    if let [model] = models[..] {
        page.sections = sections(model, dataset, HEAT_MAPS);
    } else {
        page.sections.push(overview(findings, &models, dataset, is_markers));
        let folded = |model: &&Model| {
            let blocks = sections(model, dataset, (HEAT_MAPS / models.len()).max(2))
                .into_iter()
                .flat_map(|section| section.blocks)
                .collect();
            Section { title: model.name.clone(), folded: true, blocks }
        };
        page.sections.par_extend(models.par_iter().take(MODELS_IN_FULL).map(folded));
    }
    page.sections.push(group_table(findings, dataset));
    page
}

fn entries(model: &Model) -> impl Iterator<Item = &[CandidateGene]> {
    model.candidate_genes.chunk_by(|a, b| a.group == b.group)
}

/// The leading gene of each entry, or the model's strongest genes if there are none.
fn leading_genes(model: &Model, only_higher: bool) -> Vec<usize> {
    let leading: Vec<usize> =
        entries(model).filter(|entry| !only_higher || entry[0].correlation > 0.0).map(|entry| entry[0].gene).collect();
    let strongest = model
        .coefficients
        .genes
        .chunk_by(|a, b| a.group == b.group)
        .filter(|group| !only_higher || group[0].coefficient > 0.0);
    if leading.is_empty() { strongest.take(10).map(|group| group[0].gene).collect() } else { leading }
}

fn symbols(dataset: &Dataset, genes: impl IntoIterator<Item = usize>, most: usize) -> String {
    short_list(&genes.into_iter().map(|gene| &dataset.genes[gene].symbol).collect::<Vec<_>>(), most)
}

fn answer(findings: &Findings, dataset: &Dataset, is_markers: bool) -> Vec<String> {
    let (label, models) = (&findings.label, &findings.models);
    if is_markers {
        let marked: Vec<&Model> = models.iter().filter(|model| model.candidates > 0).collect();
        let example = |model: &&Model| {
            Some(format!("{} for {}", dataset.genes[*leading_genes(model, true).first()?].symbol, model.name))
        };
        let examples: Vec<String> = marked.iter().filter_map(example).take(5).collect();
        let confined: Vec<&String> =
            marked.iter().filter(|model| model.task.within_samples_only).map(|model| &model.name).collect();
        let found = format!(
            "Markers that can be trusted were found for {} of the {} classes of {label}.",
            marked.len(),
            models.len()
        );
        return [found]
            .into_iter()
            .chain((!examples.is_empty()).then(|| format!("They include {}.", examples.join(", "))))
            .chain(
                (!confined.is_empty())
                    .then(|| format!("Those for {} hold within these samples only.", short_list(&confined, 4))),
            )
            .collect();
    }
    let model = findings
        .ranking
        .first()
        .and_then(|best| models.iter().find(|model| model.name == best.name))
        .unwrap_or(&models[0]);
    let task = match &model.classes[..] {
        [] => format!("predicts {label}"),
        [negative, positive] => format!("tells {positive} from {negative}"),
        classes => format!("tells the {} classes of {label} apart", classes.len()),
    };
    let place = model.level.as_ref().map_or("Gene expression".into(), |level| {
        format!("Of {} with a model, {level} does best: its gene expression", several(models.len(), "level"))
    });
    let verdict = match &model.performance {
        None => format!("The clusters in {label} were drawn from this same data, so they get genes but no score."),
        Some(performance) => format!("{place} {}.", judged(&task, performance, &model.task)),
    };
    let size = format!(
        "The model uses {} in {}.",
        several(model.selected_genes, "gene"),
        several(model.selected_groups, "group")
    );
    let genes = match model.candidates {
        0 if model.performance.as_ref().is_some_and(|performance| !performance.bias_corrected) => {
            "The published procedure makes no short list of candidates.".into()
        }
        0 => "No single gene or group stands out enough to be trusted.".into(),
        count => format!(
            "The short list has {}{}: {}.",
            several(count, "candidate"),
            if model.classes.len() > 2 { ", counted class by class" } else { "" },
            symbols(dataset, leading_genes(model, false), 6)
        ),
    };
    vec![verdict, size, genes]
}

fn overview(findings: &Findings, models: &[&Model], dataset: &Dataset, is_markers: bool) -> Section {
    let mut section = Section::new(if is_markers { "The classes" } else { "Ranking" });
    if is_markers {
        let classes = Classes::new(
            models.iter().map(|model| model.name.clone()).collect(),
            models.iter().map(|model| {
                model.task.response.class_members()[1].iter().map(|&cell| model.task.cells[cell]).collect()
            }),
        );
        let genes: Vec<usize> = models
            .iter()
            .take(50)
            .flat_map(|model| leading_genes(model, true).into_iter().take((GENES_IN_A_DOT_PLOT / models.len()).max(1)))
            .collect();
        section.figures(classes.dot_figure(
            "Markers by class",
            &Glimpse::new(dataset, &classes.cells, genes.clone()),
            &genes,
        ));
    }
    let headlines: Vec<_> =
        models.iter().filter_map(|model| Some((model, model.performance.as_ref()?.headline()))).take(80).collect();
    if let Some(&(model, (measure, ..))) = headlines.first() {
        let rows: Vec<_> =
            headlines.iter().map(|&(model, (_, score, interval))| (model.name.clone(), score, interval, 0)).collect();
        let svg = plot::intervals(measure_name(measure), &rows, Some(chance(measure, model.classes.len())), &[]);
        let name = if is_markers { "Each class against the rest" } else { "Cell types ranked" };
        section.figures([Figure::new(
            name,
            "The score on held-out data, with its 95% interval. The dashed line is chance.",
            svg,
        )]);
    }
    let mut table = Table::new(["Model", "Cells", "Score", "Candidates", "Leading genes", "Why it was skipped"]);
    for model in models {
        let (score, genes) = (
            model.performance.as_ref().map(|performance| performance.headline().1),
            entries(model).map(|entry| entry[0].gene),
        );
        table.push(row![&model.name, model.cells, score, model.candidates, symbols(dataset, genes, 6), None::<&str>]);
    }
    findings.skipped.iter().for_each(|own| {
        table.push(row![&own.name, own.cells, f64::NAN, f64::NAN, None::<&str>, super::quoted(&own.reason)])
    });
    section.table("Every model.", &table, 1000);
    section
}

fn sections(model: &Model, dataset: &Dataset, heat_maps: usize) -> Vec<Section> {
    let candidates = entries(model)
        .map(|entry| (format!("Candidate {}", entry[0].group), entry.iter().map(|own| own.gene).collect::<Vec<_>>()));
    let weights = model.coefficients.genes.chunk_by(|a, b| a.group == b.group);
    let selected =
        weights.map(|group| (format!("Group {}", group[0].group), group.iter().map(|own| own.gene).collect()));
    let mut groups: Vec<(String, Vec<usize>)> = Vec::new();
    for (name, genes) in candidates.chain(selected).filter(|group| group.1.len() > 1) {
        let name = format!("{name}: {}", symbols(dataset, genes.iter().copied(), 2));
        groups
            .extend((groups.len() < heat_maps && groups.iter().all(|group| group.0 != name)).then_some((name, genes)));
    }
    let leading: Vec<usize> = leading_genes(model, false).into_iter().take(GENES_IN_A_DOT_PLOT).collect();
    groups.push(("The leading genes".into(), leading.clone()));
    let classes = Classes::of(&model.task);
    let glimpse = Glimpse::new(
        dataset,
        &classes.cells,
        groups.iter().flat_map(|group| heat_map_genes(&group.1)).chain(&leading).copied(),
    );

    let mut genes = Section::new(if model.candidates > 0 { "Candidate genes" } else { "The model's strongest genes" });
    genes.text(match model.candidates {
        0 => "These have the largest weights in the model. That alone does not make them real: many such genes fit only noise.",
        _ => "Each candidate is a gene with an effect of its own, or a few genes that the data cannot tell apart. Confidence is the chance that the effect is in it.",
    });
    genes.table("The short list; candidates.csv has every gene of it.", &candidate_table(model, dataset), 500);
    genes.figures(classes.dot_figure("Expression by class", &glimpse, &leading));

    let mut quality = Section::new("How well it predicts");
    let rows = [
        ("Grouped genes", model.performance.as_ref()),
        ("Ungrouped genes", model.ungrouped.as_ref()),
        ("Sequencing depth alone", model.depth_baseline.as_ref()),
        ("Covariates alone", model.covariate_baseline.as_ref()),
    ];
    scores::performance_table(&mut quality, &rows);
    quality.figures(scores::prediction_figures(&model.task, &model.predictions));
    scores::class_table(&mut quality, &model.predictions.per_class);

    let mut grouping = Section::new("Gene groups");
    let nothing = if model.selected_groups == model.selected_genes {
        " Nothing grouped among the genes of the model: each stands alone."
    } else {
        ""
    };
    grouping.text(format!(
        "At the chosen cut of {}, {} form {}.{nothing}",
        figure(model.cut),
        several(model.genes, "gene"),
        several(model.groups, "group")
    ));
    grouping.figures([cut_figure(model)]);
    grouping.choice(
        "Show",
        groups.into_iter().filter_map(|(name, genes)| glimpse.correlation_figure(name, &genes)).collect(),
    );
    [genes, quality, grouping].into_iter().filter(|section| !section.blocks.is_empty()).collect()
}

fn candidate_table(model: &Model, dataset: &Dataset) -> Table {
    let row = |entry: &[CandidateGene]| {
        let (lead, percent) = (&entry[0], |share: f64| (100.0 * share).round());
        let direction = if lead.correlation > 0.0 { "higher" } else { "lower" };
        let direction = model
            .task
            .output_class(lead.output)
            .map_or(format!("{direction} as it rises"), |class| format!("{direction} in {class}"));
        let flags: std::collections::BTreeSet<&str> =
            entry.iter().filter_map(|own| gene_flag(&dataset.genes[own.gene])).collect();
        let (genes, flags) = (
            symbols(dataset, entry.iter().map(|own| own.gene), 6),
            (!flags.is_empty()).then(|| Vec::from_iter(flags).join(", ")),
        );
        let confidence = (lead.confidence * 100.0).floor().min(99.0) / 100.0;
        row![
            lead.group,
            genes,
            confidence,
            direction,
            lead.effect,
            percent(lead.expressing),
            lead.expressing_elsewhere.map(percent),
            flags
        ]
    };
    let header = ["No.", "Genes", "Confidence", "First gene is", "Log effect", "% expressing", "% elsewhere", "Flag"];
    Table { rows: entries(model).map(row).collect(), ..Table::new(header) }
}

fn cut_figure(model: &Model) -> Figure {
    let is_published = model.performance.as_ref().is_some_and(|performance| !performance.bias_corrected);
    let has = |measure: &&str| model.search[0].measures.contains_key(measure) && (*measure != "auc" || is_published);
    let measure = ["auc", "mse"].into_iter().find(has).unwrap_or("deviance");
    let points = model
        .search
        .iter()
        .enumerate()
        .map(|(place, cut)| (place as f64, cut.measures.get(measure).copied().unwrap_or(f64::NAN)));
    let at_zero = model.search.iter().find(|cut| cut.cut == 0.0).map(|cut| &cut.measures);
    let ungrouped = at_zero
        .or(model.ungrouped.as_ref().map(|own| &own.estimate.measures))
        .and_then(|measures| measures.get(measure).copied());
    let series = [
        Series::new("grouped", colour(0), points.clone()).marked(),
        Series::reference(
            "ungrouped",
            [-0.4, model.search.len() as f64 - 0.6].map(|end| (end, ungrouped.unwrap_or(f64::NAN))),
        ),
        Series::new("chosen", colour(5), points.filter(|&(place, _)| model.search[place as usize].cut == model.cut))
            .marks_only(),
    ];
    let cuts = Scale::named("Cut (1 − |r|)", model.search.iter().map(|cut| figure(cut.cut)));
    let rule = if measure == "auc" {
        "Higher is better, and the best is chosen."
    } else {
        "Lower is better. By default the widest cut within one standard error of the best is chosen."
    };
    Figure::new(
        "Score against cut",
        format!("The held-out score of each cut at its best penalty. {rule}"),
        plot::lines(cuts, Series::axis(&series, measure_name(measure), |place| place.1), &series),
    )
}

fn group_table(findings: &Findings, dataset: &Dataset) -> Section {
    let mut table = Table::new(["Model", "Class", "Group", "Size", "Genes", "Weight"]);
    for model in &findings.models {
        for group in model.coefficients.genes.chunk_by(|a, b| (a.group, a.output) == (b.group, b.output)) {
            let signed = |weight: &_| {
                let crate::analysis::supervised::GeneWeight { gene, coefficient, .. } = weight;
                format!("{} {}", dataset.genes[*gene].symbol, if *coefficient > 0.0 { "↑" } else { "↓" })
            };
            let (name, class) = (
                Some(&model.name).filter(|_| findings.models.len() > 1),
                model.task.output_class(group[0].output).filter(|_| model.classes.len() > 2),
            );
            let weight: f64 = group.iter().map(|own| (own.coefficient * own.sd).abs()).sum();
            table.push(row![
                name,
                class,
                group[0].group,
                group.len(),
                short_list(&group.iter().map(signed).collect::<Vec<_>>(), 100),
                weight
            ]);
        }
    }
    let mut section = Section::new("Every group in the model");
    section.text("An arrow shows whether more of the gene raises or lowers the score. The weight is that of the whole group, per standard deviation.");
    section.table("The model's groups, strongest first; groups.csv has the coefficients.", &table, ROWS_OF_GROUPS);
    section
}
