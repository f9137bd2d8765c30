//! Reading a column as classes or as a quantity.

use super::parameters::{LabelType, Question};
use crate::{
    analysis::Run,
    dataset::CellColumn,
    error::{Error, Result},
};

const CLUSTER_WORDS: [&str; 6] = ["cluster", "clusters", "leiden", "louvain", "snn", "kmeans"];
const GROUPING_WORDS: [&str; 10] =
    ["batch", "chip", "donor", "id", "lane", "patient", "plate", "run", "sample", "site"];
const QUANTITY_WORDS: [&str; 18] = [
    "age",
    "count",
    "counts",
    "day",
    "days",
    "dose",
    "hour",
    "hours",
    "month",
    "months",
    "pseudotime",
    "score",
    "time",
    "timepoint",
    "week",
    "weeks",
    "year",
    "years",
];

pub struct Label<'a> {
    pub column: &'a CellColumn,
    pub values: Values,
}

pub enum Values {
    /// The levels that are classes, in the model's order.
    Classes(Vec<usize>),
    /// Each level's number.
    Numbers(Vec<f64>),
}

impl<'a> Label<'a> {
    pub fn new(run: &mut Run<'a>, question: &Question) -> Result<Self> {
        let column = run.dataset.annotations.table.column("label", &question.label)?;
        let numbers = column.numeric_levels();
        let is_open = question.label_type.is_none() && question.classes.is_empty() && column.levels().len() > 2;
        let texts: Vec<&String> = column.levels().iter().filter(|level| level.parse::<f64>().is_err()).collect();
        let values = match (numbers, question.label_type) {
            (None, None)
                if is_open
                    && texts.len() <= 2
                    && column.levels().len() >= 5 + texts.len()
                    && !is_named_for_clusters(column) =>
            {
                return Err(Error::unsuitable(format!(
                    "`{}` holds numbers, and also {}. For a quantity, leave those blank; for classes, set `label_type=classes`.",
                    column.name,
                    crate::error::short_list(&texts, 2)
                )));
            }
            (None, Some(LabelType::Number)) => {
                let text = column.levels().iter().find(|level| !level.parse().is_ok_and(f64::is_finite));
                let problem = format!("is `number`, but `{}` holds `{}`.", column.name, text.map_or("", |text| text));
                return Err(Error::invalid_parameter("label_type", problem));
            }
            (Some(numbers), Some(LabelType::Number)) if question.classes.is_empty() => Values::Numbers(numbers),
            (Some(numbers), None) if is_open && !numbers_are_names(column, &numbers) => {
                run.note(
                    "label_type",
                    format!(
                        "`{}` was read as a quantity. If its numbers name classes, set `label_type=classes`.",
                        column.name
                    ),
                );
                Values::Numbers(numbers)
            }
            _ if !question.classes.is_empty() => {
                let levels: Vec<usize> =
                    question.classes.iter().map(|class| column.level("classes", class)).collect::<Result<_>>()?;
                if let Some(twice) = (0..levels.len()).find(|&index| levels[..index].contains(&levels[index])) {
                    return Err(Error::invalid_parameter(
                        "classes",
                        format!("names `{}` twice.", question.classes[twice]),
                    ));
                }
                Values::Classes(levels)
            }
            (numbers, _) => {
                if numbers.is_some() && is_open {
                    run.note("label_type", format!("The numbers in `{}` were read as names of classes. For a quantity, set `label_type=number`.", column.name));
                }
                Values::Classes((0..column.levels().len()).collect())
            }
        };
        run.resolve(
            "label_type",
            if matches!(values, Values::Numbers(_)) { LabelType::Number } else { LabelType::Classes },
        );
        Ok(Self { column, values })
    }
}

/// The words of a column's name, in lower case: `orig.ident` and `DonorID` have two each.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip(std::iter::once(' ').chain(name.chars())) {
        if letter.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    spaced.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty()).map(String::from).collect()
}

pub fn is_named_for_clusters(column: &CellColumn) -> bool {
    words(&column.name).iter().any(|word| CLUSTER_WORDS.contains(&word.as_str()))
}

/// Whether whole numbers stand for clusters, batches or the like, and not for amounts.
pub fn numbers_are_names(column: &CellColumn, numbers: &[f64]) -> bool {
    let is_quantity = words(&column.name).iter().any(|word| QUANTITY_WORDS.contains(&word.as_str()));
    let is_grouping =
        words(&column.name).iter().map(|word| GROUPING_WORDS.contains(&word.as_str())).min() == Some(true);
    let (cells, levels) = (column.counts().iter().sum::<usize>(), numbers.len() as f64);
    // Counting from 0 or 1, perhaps with a few gaps where clusters were removed.
    let counts_up = numbers.first().is_some_and(|first| (0.0..=1.0).contains(first))
        && numbers.iter().all(|&number| number <= 1.5 * levels);
    let looks_like_names = counts_up && levels <= 100.0 && cells as f64 >= 5.0 * levels && !is_quantity;
    is_grouping
        || numbers.iter().all(|number| number.fract() == 0.0)
            && (column.from_clustering || is_named_for_clusters(column) || looks_like_names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cluster_numbers_are_names_and_measurements_are_not() {
        let are_names = |name, values: &[f64]| {
            let column = CellColumn::new(name, values.iter().cycle().take(60).map(|value| Some(value.to_string())));
            numbers_are_names(&column, &column.numeric_levels().unwrap())
        };
        assert!(are_names("label", &[0.0, 1.0, 2.0]) && are_names("RNA_snn_res.0.5", &[3.0, 7.0, 12.0]));
        assert!(are_names("Donor ID", &[101.0, 107.0, 1488.0]) && !are_names("donor_age", &[31.0, 47.0, 88.0]));
        assert!(
            !are_names("hours", &[0.0, 24.0, 48.0])
                && !are_names("Day", &[0.0, 1.0, 2.0])
                && !are_names("y", &[0.5, 1.0, 2.0])
        );
    }
}
