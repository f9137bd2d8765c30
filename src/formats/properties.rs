//! Finds numeric properties of the cells, such as `Treatment` or `UMAP_1`, that were saved beside the genes.
//! Left there, they would count in each cell's total, and a model would find the label among its genes.

use super::{
    names::{self, is_one_of, share},
    sample::Sample,
};
use crate::{
    dataset::{CellColumn, Note},
    error::short_list,
};

/// People add such columns before or after the genes, and no more than this many.
const EDGE: usize = 100;
/// With fewer cells or genes, values that differ in kind may do so by chance.
const FEWEST_TO_COMPARE: usize = 20;

/// The most unusual of a column's values, in increasing order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Numbers {
    Zeros,
    Whole,
    Fractions,
    Negative,
}

/// Moves them from the matrix to the cell table.
pub fn set_aside(mut sample: Sample) -> Sample {
    let found = find(&sample);
    if found.is_empty() {
        return sample;
    }
    for &gene in &found {
        let text = |cell| {
            let (genes, values) = sample.matrix.line(cell);
            let value = genes.binary_search(&(gene as u32)).map_or(0.0, |place| values[place]);
            (!value.is_nan()).then(|| value.to_string())
        };
        let name = &sample.genes[gene].id;
        if sample.table.columns.iter().all(|column| column.name != *name) {
            sample.table.set(CellColumn::new(name, (0..sample.cells.len()).map(text)));
        }
    }
    let listed = short_list(&Vec::from_iter(found.iter().map(|&gene| &sample.genes[gene].id)), 20);
    let message = format!("These describe the cells and are not genes, so they went to the cell table: {listed}.");
    sample.notes.push(Note::new("columns_set_aside", message));
    sample.keeping_genes(|gene| !found.contains(&gene))
}

fn find(sample: &Sample) -> Vec<usize> {
    let (genes, cells) = (&sample.genes, Vec::from_iter(0..sample.cells.len()));
    let name_alone = |gene: usize| {
        Some(genes[gene].id.as_str()).filter(|&id| id == genes[gene].symbol && !names::looks_like_a_gene(id))
    };
    let (mut kinds, mut detections) = (vec![Numbers::Zeros; genes.len()], vec![0; genes.len()]);
    for (genes, values) in names::spread(&cells).map(|&cell| sample.matrix.line(cell)) {
        for (&gene, &value) in genes.iter().zip(values) {
            let kind = match value {
                ..0.0 => Numbers::Negative,
                _ if value > value as u32 as f32 => Numbers::Fractions,
                _ => Numbers::Whole,
            };
            if kind > kinds[gene as usize] {
                kinds[gene as usize] = kind;
            }
            detections[gene as usize] += 1;
        }
    }
    let edge = EDGE.min(genes.len() / 3);
    let inner = &kinds[edge..genes.len() - edge];
    let stands_out = |gene: usize, name: &str| {
        let is_common = cells.len() >= FEWEST_TO_COMPARE && detections[gene] * 10 >= names::spread(&cells).count();
        let by_spelling = is_words(name) && share(genes, |other| case_of(&other.id) == case_of(name)) < 0.3;
        let by_values = genes.len() >= FEWEST_TO_COMPARE && !inner.contains(&kinds[gene]);
        is_common && (by_spelling || by_values)
    };
    let is_named = |gene: usize| name_alone(gene).is_some_and(names_a_property);
    let is_odd = |&gene: &usize| is_named(gene) || name_alone(gene).is_some_and(|name| stands_out(gene, name));
    let first = (0..genes.len()).take(EDGE).take_while(is_odd).count();
    let last = genes.len() - (first..genes.len()).rev().take(EDGE).take_while(is_odd).count();
    let is_near_edge = |gene: usize| gene < EDGE || gene + EDGE >= genes.len();
    let is_property = |&gene: &usize| !(first..last).contains(&gene) || is_near_edge(gene) && is_named(gene);
    // With nothing else in it, this is a matrix of scores that the user means to analyse.
    if first == last || first == EDGE { Vec::new() } else { (0..genes.len()).filter(is_property).collect() }
}

/// Hyphens do not part its words, since `age-1` and `end-3` are genes of the worm.
fn names_a_property(name: &str) -> bool {
    const MEASURES: &str = "score scores percent pct fraction ratio counts ncount nfeature snn id";
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_axis = stem != name && is_one_of(stem, "umap xumap tsne xtsne pc pca xpca dc diffmap harmony dim");
    let words = || name.split(['_', '.', ' ', '(', ')']).filter(|word| !word.is_empty());
    let is_telling = |word| names::is_property(word) || words().count() > 1 && is_one_of(word, MEASURES);
    is_axis || words().count() <= 5 && words().any(is_telling)
}

/// Such as `Severity` or `viral load`, and unlike `tdTomato` or `C1orf43`.
fn is_words(name: &str) -> bool {
    let is_word = |word: &str| word.chars().all(char::is_alphabetic) && !word.chars().skip(1).any(char::is_uppercase);
    name.chars().count() >= 4 && name.split(['_', '.', ' ']).all(is_word)
}

/// Whether it starts with a small letter, and whether a later letter is small.
fn case_of(name: &str) -> (bool, bool) {
    (name.starts_with(char::is_lowercase), name.chars().skip(1).any(char::is_lowercase))
}
