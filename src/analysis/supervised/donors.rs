//! Finding the column that says which cells are not independent of each other.

use std::collections::HashMap;

use super::{label::words, parameters::Question};
use crate::{
    analysis::Run,
    dataset::CellColumn,
    error::{Error, Result},
};

const BEINGS: [&str; 20] = [
    "animal",
    "donor",
    "embryo",
    "fetus",
    "fish",
    "ind",
    "indiv",
    "individual",
    "macaque",
    "mice",
    "monkey",
    "mouse",
    "participant",
    "patient",
    "person",
    "pig",
    "rat",
    "subj",
    "subject",
    "volunteer",
];
const SAMPLES: [&str; 7] = ["biopsy", "biosample", "origident", "replicate", "sample", "sampleinfile", "specimen"];
/// Words that add nothing: `donor_id` names donors, whereas `donor_age` does not.
const FILLERS: [&str; 12] =
    ["biological", "code", "id", "identifier", "ids", "label", "name", "no", "nr", "num", "number", "uuid"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Being,
    Sample,
}

fn rank(name: &str) -> Option<Rank> {
    let core: String = words(name).into_iter().filter(|word| !FILLERS.contains(&word.as_str())).collect();
    let is_among = |known: &[&str]| {
        ["", "s", "id", "name"].iter().any(|end| core.strip_suffix(end).is_some_and(|stem| known.contains(&stem)))
    };
    if is_among(&BEINGS) { Some(Rank::Being) } else { is_among(&SAMPLES).then_some(Rank::Sample) }
}

/// The column of donors for `cells`: the one that was named, or one whose name says that it is.
pub fn column<'a>(
    run: &mut Run<'a>,
    question: &Question,
    label: &CellColumn,
    cells: &[usize],
) -> Result<Option<&'a CellColumn>> {
    let table = &run.dataset.annotations.table;
    if question.opts_out_of_donors() {
        return Ok(None);
    }
    if let Some(name) = &question.subject {
        return table.column("subject", name).map(Some);
    }
    let candidate = |column: &'a CellColumn| {
        let rank = rank(&column.name)?;
        let mut counts = vec![0; column.levels().len()];
        cells.iter().filter_map(|&cell| column.code(cell)).for_each(|level| counts[level] += 1);
        let levels = counts.iter().filter(|&&count| count > 0).count();
        (levels > 1 && counts.iter().any(|&count| count > 1)).then_some((rank, levels, column))
    };
    let mut found: Vec<(Rank, usize, &CellColumn)> = table.columns.iter().filter_map(candidate).collect();
    // With one file for each condition, `sample` only repeats the label, and the files' own column has the donors.
    let repeats_label = |&(rank, _, column): &(Rank, usize, &CellColumn)| {
        rank == Rank::Sample && lies_within(column, label, cells) && lies_within(label, column, cells)
    };
    if !found.iter().all(repeats_label) {
        found.retain(|own| !repeats_label(own));
    }
    for (index, &(.., a)) in found.iter().enumerate() {
        if let Some((.., b)) =
            found[..index].iter().find(|&&(.., b)| !lies_within(a, b, cells) && !lies_within(b, a, cells))
        {
            let problem = format!(
                "is needed: both `{}` and `{}` look like donors or samples, and neither is nested in the other. \
                 Name the one whose cells must be held out together, or give `none`.",
                b.name, a.name
            );
            return Err(Error::invalid_parameter("subject", problem));
        }
    }
    let best = found.into_iter().min_by_key(|&(rank, levels, _)| (rank, levels));
    if let Some((_, levels, column)) = best {
        let message = format!(
            "`{}` was taken to name the {levels} donors, since cells of one donor are not independent. \
             Set `subject` to another column, or to `none`, if that is wrong.",
            column.name
        );
        run.note("subject_detected", message);
    }
    Ok(best.map(|(.., column)| column))
}

/// Whether each level of `inner` goes with just one level of `outer`.
pub fn lies_within(inner: &CellColumn, outer: &CellColumn, cells: &[usize]) -> bool {
    let mut homes = HashMap::new();
    let mut pairs = cells.iter().filter_map(|&cell| inner.code(cell).zip(outer.code(cell)));
    pairs.all(|(inner, outer)| *homes.entry(inner).or_insert(outer) == outer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_say_donor_are_told_from_names_about_donors() {
        for name in ["donor", "Patient ID", "DonorID", "mouse_no", "SUBJECTID", "embryos", "individual.name"] {
            assert_eq!(rank(name), Some(Rank::Being), "{name}");
        }
        for name in ["orig.ident", "sample_id", "Sample Name"] {
            assert_eq!(rank(name), Some(Rank::Sample), "{name}");
        }
        for name in ["donor_age", "sample_type", "patient.sex", "ratio", "id", "label"] {
            assert_eq!(rank(name), None, "{name}");
        }
    }
}
