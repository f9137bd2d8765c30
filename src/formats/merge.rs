//! Stacks samples into one data set.

use std::collections::{HashMap, HashSet};

use super::{
    limits,
    names::is_gene_accession,
    sample::{Sample, make_distinct},
    sparse::Sparse,
};
use crate::{
    dataset::{CellColumn, CellTable, Gene, Note, SAMPLE_COLUMN},
    error::{Error, Result, short_list},
};

/// There may be a sample for each of thousands of cells.
const MOST_NOTES_OF_A_KIND: usize = 20;

/// Lines up the genes of several matrices. The nth gene of a name in one is the nth of that name in another.
#[derive(Default)]
pub struct GeneUnion {
    pub genes: Vec<Gene>,
    by_name: HashMap<String, Vec<u32>>,
}

impl GeneUnion {
    /// The position of each of `genes` in the union, which grows by those that are new.
    pub fn place(&mut self, genes: &[Gene]) -> Vec<Option<u32>> {
        if self.genes.starts_with(genes) {
            return (0..genes.len() as u32).map(Some).collect();
        }
        let mut taken = vec![false; self.genes.len()];
        let mut place = |gene: &Gene| {
            let has_one_name = |gene: &Gene| gene.id == gene.symbol;
            let free = |name: &str| {
                let positions = self.by_name.get(name).into_iter().flatten();
                positions
                    .filter(|&&at| taken.get(at as usize) == Some(&false))
                    .map(|&at| (at, &self.genes[at as usize]))
            };
            let id = unversioned(&gene.id);
            let known = free(id)
                .find(|(_, known)| known.symbol == gene.symbol && unversioned(&known.id) == id)
                .or_else(|| free(id).find(|(_, known)| is_gene_accession(id) && unversioned(&known.id) == id))
                .or_else(|| {
                    free(id).chain(free(&gene.symbol)).find(|(_, known)| has_one_name(known) || has_one_name(gene))
                });
            if let Some((at, _)) = known {
                taken[at as usize] = true;
                return at;
            }
            let at = self.genes.len() as u32;
            for name in HashSet::from([id, &gene.symbol]) {
                self.by_name.entry(name.into()).or_default().push(at);
            }
            self.genes.push(gene.clone());
            at
        };
        genes.iter().map(|gene| Some(place(gene))).collect()
    }
}

fn unversioned(id: &str) -> &str {
    let is_version = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    id.split_once('.').filter(|&(id, version)| is_version(version) && is_gene_accession(id)).map_or(id, |(id, _)| id)
}

/// Takes samples one at a time, so that only one is ever held beside the whole.
pub struct Merger {
    matrix: Sparse,
    union: GeneUnion,
    cells: Vec<String>,
    parts: Vec<Part>,
}

struct Part {
    name: String,
    cells: usize,
    genes: usize,
    table: CellTable,
    notes: Vec<Note>,
}

impl Merger {
    pub fn new() -> Self {
        Self { matrix: Sparse::empty(), union: GeneUnion::default(), cells: Vec::new(), parts: Vec::new() }
    }

    /// `done` is the share of the samples that have then been added.
    pub fn add(&mut self, name: &str, file: &str, sample: Sample, done: f64) -> Result<()> {
        let Sample { matrix, cells, genes, table, mut notes, embeddings, .. } = sample;
        let known = self.union.genes.len();
        let targets = self.union.place(&genes);
        let shared = genes.len() - (self.union.genes.len() - known);
        if shared * 5 < known.min(genes.len()) {
            let (theirs, ours) = (&genes[0].symbol, &self.union.genes[0].symbol);
            let problem = format!(
                "only {shared} of its {} genes (such as `{theirs}`) are among those of sample {} (such as `{ours}`), \
                 so they cannot be merged. Give one matrix, or name the genes alike. A cell table goes in `cells`.",
                genes.len(),
                self.parts[0].name,
            );
            return Err(Error::bad_file(file, problem));
        }
        limits::check_shape(file, self.cells.len() + cells.len(), self.union.genes.len())?;
        limits::check_nonzeros(file, self.matrix.values().len() + matrix.values().len())?;
        if !embeddings.is_empty() {
            notes.push(Note::new(
                "embeddings_dropped",
                "Embeddings of separate samples do not line up and are left out.",
            ));
        }
        self.matrix.stack(matrix.reindexed(&targets, self.union.genes.len()), done);
        self.parts.push(Part { name: name.into(), cells: cells.len(), genes: genes.len(), table, notes });
        self.cells.extend(cells);
        Ok(())
    }

    pub fn finish(self) -> Sample {
        let Self { matrix, union, mut cells, parts } = self;
        let mut notes =
            Note::of_parts(parts.iter().map(|part| (part.name.as_str(), &part.notes[..])), MOST_NOTES_OF_A_KIND);
        let sample_of_each_cell = || parts.iter().flat_map(|part| std::iter::repeat_n(&part.name, part.cells));
        let sizes: Vec<String> = parts.iter().map(|part| format!("{} ({} cells)", part.name, part.cells)).collect();
        let mut message = format!(
            "{} samples were merged, and column `sample` tells them apart: {}.",
            parts.len(),
            short_list(&sizes, 12)
        );
        let repeats = cells.len() - cells.iter().collect::<HashSet<_>>().len();
        if repeats > 0 {
            cells.iter_mut().zip(sample_of_each_cell()).for_each(|(cell, sample)| *cell = format!("{sample}_{cell}"));
            message += &format!(" {repeats} IDs occur twice, so each now starts with its sample: `{}`.", cells[0]);
            notes.extend(make_distinct(&mut cells));
        }
        notes.push(Note::new("merged_samples", message));
        let fewest = parts.iter().map(|part| part.genes).min().unwrap_or_default();
        if fewest < union.genes.len() {
            let message = format!(
                "The samples list different genes: {} in all, and {fewest} in the shortest list. A gene that a sample \
                 does not list is zero in its cells.",
                union.genes.len()
            );
            notes.push(Note::new("gene_lists_differ", message));
        }
        let mut table = stacked_table(&parts);
        if let Some(own) = table.columns.iter_mut().find(|column| column.name == SAMPLE_COLUMN) {
            own.name = "sample_in_file".into();
            notes.push(Note::new("column_renamed", "The files' own column `sample` is now `sample_in_file`."));
        }
        table.set(CellColumn::new(SAMPLE_COLUMN, sample_of_each_cell().map(Some)));
        Sample { table, notes, ..Sample::new(matrix, cells, union.genes) }
    }
}

fn stacked_table(parts: &[Part]) -> CellTable {
    let mut seen = HashSet::new();
    let names = parts.iter().flat_map(|part| &part.table.columns).map(|column| &column.name);
    let stacked = |name: &String| {
        let values = parts.iter().flat_map(|part| {
            let column = part.table.columns.iter().find(|column| column.name == *name);
            (0..part.cells).map(move |cell| column?.text(cell))
        });
        CellColumn::new(name, values)
    };
    CellTable { columns: names.filter(|&name| seen.insert(name)).map(stacked).collect() }
}
