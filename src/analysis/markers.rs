//! `markers`: each class against the rest, and a signature matrix for deconvolving bulk RNA-seq.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Common, Findings, Pipeline, Run,
    cohort::GeneFloor,
    predict,
    supervised::{self, Contrast, Study},
};
use crate::{
    dataset::{Table, Units, Value},
    error::Result,
    numeric::statistics::mean,
    row,
};

/// Besides its candidates, each class brings this many of its model's strongest genes to the signature.
const SIGNATURE_GENES: usize = 50;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Parameters {
    #[serde(flatten)]
    #[schema(inline)]
    pub predict: predict::Parameters,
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

    fn run<'a>(&'a self, run: &mut Run<'a>) -> Result<Findings> {
        let mut study = Study::new(run, &self.predict.question, GeneFloor::NextToNothing)?;
        let findings = study.fit_all(run, &self.predict.tuning, Contrast::EachAgainstRest)?;
        study.tabulate(run, &findings, Contrast::EachAgainstRest);
        let signature = signature(run, &study, &findings);
        run.tables.push(("signature.tsv", signature));
        Ok(Findings::Supervised(findings))
    }
}

/// Mean expression of the marker genes in each class, on a linear scale, since mixtures add on that.
fn signature(run: &mut Run, study: &Study, findings: &supervised::Findings) -> Table {
    let mut genes = Vec::new();
    for model in &findings.models {
        let candidates = model.candidate_genes.iter().filter(|candidate| candidate.correlation > 0.0);
        genes.extend(candidates.map(|candidate| candidate.gene));
        genes.extend(
            model
                .coefficients
                .genes
                .iter()
                .filter(|weight| weight.coefficient > 0.0)
                .take(SIGNATURE_GENES)
                .map(|weight| weight.gene),
        );
    }
    genes.sort_unstable();
    genes.dedup();

    let (units, log_scale) = (run.dataset.units, run.dataset.log_scale());
    let linear = |value: f32| {
        if units == Units::Scaled { f64::from(value) } else { (f64::from(value) * log_scale.unwrap_or(1.0)).exp_m1() }
    };
    match units {
        Units::Log if log_scale.is_none() => run.note(
            "signature_scale",
            "signature.tsv undoes the logarithm as if it were natural. If it was not, use the counts.",
        ),
        Units::Scaled => {
            run.note("signature_scale", "signature.tsv holds means of scaled values, which do not suit deconvolution.")
        }
        _ => {}
    }
    let mut table = Table::new(["gene"]);
    genes.iter().for_each(|&gene| table.push(row![&run.dataset.genes[gene].symbol]));
    for model in &findings.models {
        let task = &model.task;
        let inside = (0..task.cells.len()).filter(|&cell| task.response.class_of(cell) == Some(1));
        let cells: Vec<usize> = inside.map(|cell| task.cells[cell]).collect();
        let expression = study.cohort.expression_of(&cells, &genes);
        let average = |values: &[f32]| {
            mean(values.iter().map(|&value| linear(value)).chain(std::iter::repeat_n(0.0, cells.len() - values.len())))
        };
        table.add_column(&model.name, expression.genes.iter().map(|gene| Value::from(average(&gene.values) as f32)));
    }
    table
}
