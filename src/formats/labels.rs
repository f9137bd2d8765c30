//! Columns of text that describe the genes or the cells of a matrix: which holds the IDs, and which the symbols.

use std::collections::HashSet;

use super::{
    names::{self, is_gene_accession, is_gene_id_heading, is_one_of, is_symbol_heading, share},
    sample::{genes_from, numbered},
};
use crate::dataset::{CellColumn, CellTable, Gene, Note};

/// A heading, which may be empty, and a text for each gene or cell.
#[derive(Default)]
pub struct Labels(pub Vec<(String, Vec<String>)>);

impl Labels {
    fn name_column(&self) -> Option<usize> {
        let merit = |(heading, texts): &(String, Vec<String>)| {
            let is_row_number = (0..2).any(|first| (first..).zip(texts).all(|(row, text)| text.parse() == Ok(row)));
            let distinct: HashSet<&String> = names::spread(texts).filter(|text| !text.is_empty()).collect();
            let is_distinct = distinct.len() * 10 >= names::spread(texts).count() * 8;
            (is_distinct && !is_row_number, is_distinct, names::is_name_heading(heading))
        };
        let filled = (0..self.0.len()).rev().filter(|&column| self.0[column].1.iter().any(|text| !text.is_empty()));
        let rated = filled.map(|column| (column, merit(&self.0[column])));
        let able = rated.filter(|&(column, (_, is_distinct, _))| is_distinct || !names::is_property(&self.0[column].0));
        able.max_by_key(|&(_, merit)| merit).map(|(column, _)| column)
    }

    /// The heading and content of the column that best tells the rows apart.
    pub fn names(&self) -> Option<(&str, &[String])> {
        self.name_column().map(|column| (self.0[column].0.as_str(), self.0[column].1.as_slice()))
    }

    pub fn take_names(&mut self) -> Option<Vec<String>> {
        self.name_column().map(|column| self.0.remove(column).1)
    }

    pub fn take(&mut self, test: impl Fn(&str, &[String]) -> bool) -> Option<Vec<String>> {
        self.0.iter().position(|(heading, texts)| test(heading, texts)).map(|column| self.0.remove(column).1)
    }

    /// The genes, and their feature types if there are any.
    pub fn take_genes_or_number(&mut self, count: usize, notes: &mut Vec<Note>) -> (Vec<Gene>, Vec<String>) {
        let names = self.take_names().unwrap_or_else(|| numbered("gene", count, notes));
        self.take_genes_named(names)
    }

    /// As [`Self::take_genes_or_number`], for `names` that may be either the IDs or the symbols.
    pub fn take_genes_named(&mut self, names: Vec<String>) -> (Vec<Gene>, Vec<String>) {
        let are_accessions = |texts: &[String]| share(texts, |text| is_gene_accession(text)) > 0.5;
        let has_types = |texts: &[String]| names::spread(texts).any(|text| text == "Gene Expression");
        let types = self
            .take(|heading, texts| is_one_of(heading, "featuretype featuretypes") || has_types(texts))
            .unwrap_or_default();
        let symbols = self.take(|heading, texts| is_symbol_heading(heading) && texts != names).or_else(|| {
            self.take(|heading, texts| {
                are_accessions(&names) && is_one_of(heading, "gene genes name feature") && texts != names
            })
        });
        let ids = self
            .take(|heading, texts| !are_accessions(&names) && (is_gene_id_heading(heading) || are_accessions(texts)));
        let genes = match ids {
            Some(ids) => genes_from(ids, symbols.or(Some(names))),
            None => genes_from(names, symbols),
        };
        (genes, types)
    }

    pub fn into_cell_table(self) -> CellTable {
        let named = self.0.iter().filter(|(heading, _)| !heading.is_empty());
        let mut table = CellTable::default();
        named.for_each(|(heading, texts)| table.set(text_column(heading, texts.iter().map(String::as_str))));
        table
    }
}

/// A column of a cell table from the text of a file, in which a blank and `NA` are missing.
pub fn text_column<'a>(name: &str, texts: impl Iterator<Item = &'a str>) -> CellColumn {
    CellColumn::new(name, texts.map(|text| Some(text).filter(|text| !names::is_missing(text))))
}
