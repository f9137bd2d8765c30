//! Results in the formats that other tools read.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
};

use rayon::prelude::*;

use super::page::Page;
use crate::{
    analysis::{Findings, Outcome, cluster::Picture},
    dataset::{Dataset, Embedding, Table, inert},
    error::{Error, Result},
    formats::{self, AnnData},
    row,
};

/// Separated by tabs if the path ends in `.tsv`, and otherwise by commas.
pub fn write_table(table: &Table, path: &Path) -> Result<()> {
    let delimiter = if path.extension().is_some_and(|extension| extension == "tsv") { b'\t' } else { b',' };
    table.write_delimited(BufWriter::new(File::create(path)?), delimiter)
}

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

pub fn write_workbook(outcome: &Outcome, answer: &str, folder: &Path) -> Result<()> {
    let mut summary = Table::new(["item", "text"]);
    summary.push(row!["answer", answer]);
    outcome.notes.iter().for_each(|note| summary.push(row![format!("note: {}", note.code), &note.message]));
    for (name, value) in outcome.parameters.iter().filter(|(_, value)| !value.is_null()) {
        summary
            .push(row![format!("parameter: {name}"), value.as_str().map_or_else(|| value.to_string(), String::from)]);
    }
    let sheets: Vec<(&str, &Table)> = [("summary", &summary)]
        .into_iter()
        .chain(outcome.tables.iter().map(|(name, table)| (stem(name), table)))
        .collect();
    formats::write_workbook(&folder.join("results.xlsx"), &sheets)
}

/// The cells that were analysed, with their results; the other tables go into `uns`.
pub fn write_h5ad(outcome: &Outcome, dataset: &Dataset, result: &str, folder: &Path) -> Result<()> {
    let nothing = Table::new(["cell"]);
    let listed = outcome.table("cells.csv").unwrap_or(&nothing);
    let cells: Vec<String> = listed.rows.iter().map(|row| row[0].to_string()).collect();
    let mut obs =
        Table { header: listed.header[1..].into(), rows: listed.rows.iter().map(|row| row[1..].into()).collect() };
    let mut obsm = Vec::new();
    if let Findings::Clusters(findings) = &outcome.findings {
        // Plotting tools take whole numbers for quantities.
        let names = 1 + findings.clusterings.len();
        obs.rows
            .iter_mut()
            .flat_map(|row| &mut row[..names])
            .filter(|value| value.as_number().is_some())
            .for_each(|value| *value = value.to_string().into());
        let mut analysed = findings.cells.iter().map(|&cell| &dataset.cells[cell]).enumerate().peekable();
        let places: Vec<Option<usize>> =
            cells.iter().map(|id| analysed.next_if(|(_, own)| *own == id).map(|(place, _)| place)).collect();
        let mut embed = |name: &str, columns: usize, value: &dyn Fn((usize, usize)) -> f32| {
            let scores = ndarray::Array2::from_shape_fn((cells.len(), columns), |(row, column)| {
                places[row].map_or(f32::NAN, |place| value((place, column)))
            });
            obsm.push(Embedding { name: name.into(), scores });
        };
        embed("X_pca", findings.pcs, &|place| findings.scores[place] as f32);
        if findings.settings.embedding == Picture::Umap {
            embed("X_umap", 2, &|place| findings.picture[place]);
        }
    }
    let uns_tables = outcome
        .tables
        .iter()
        .filter(|(name, _)| *name != "cells.csv")
        .map(|(name, table)| (stem(name), table))
        .collect();
    let data = AnnData {
        cells: &cells,
        obs,
        obsm: &obsm,
        uns_tables,
        uns_texts: vec![("result", result)],
        ..AnnData::default()
    };
    formats::write_h5ad(&folder.join("results.h5ad"), &data)
}

/// `scores.csv` and `grouped.h5ad`, which are too large to pass through a [`Table`].
pub fn write_matrices(outcome: &Outcome, dataset: &Dataset, folder: &Path) -> Result<()> {
    match &outcome.findings {
        Findings::Clusters(findings) => {
            let mut file = File::create(folder.join("scores.csv"))?;
            writeln!(file, "cell{}", String::from_iter((1..=findings.pcs).map(|number| format!(",PC{number}"))))?;
            let lines = |places: &[usize]| {
                let mut lines = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
                for &place in places {
                    let id = inert(&dataset.cells[findings.cells[place]]);
                    let scores: Vec<f32> = findings.scores.row(place).iter().map(|&score| score as f32).collect();
                    lines.serialize((id, scores)).map_err(Error::internal)?;
                }
                lines.into_inner().map_err(Error::internal)
            };
            for places in Vec::from_iter(0..findings.cells.len()).chunks(1 << 16) {
                let pieces: Vec<Vec<u8>> = places.par_chunks(1024).map(lines).collect::<Result<_>>()?;
                pieces.iter().try_for_each(|piece| file.write_all(piece))?;
            }
            Ok(())
        }
        Findings::Groups(findings) => {
            let grouped = &findings.grouped;
            let var = Table {
                rows: grouped.groups.iter().map(|group| row![&group.symbol]).collect(),
                ..Table::new(["first_gene"])
            };
            let genes: Vec<String> = grouped.groups.iter().map(|group| group.id.clone()).collect();
            let cells: Vec<String> = grouped.cells.iter().map(|&cell| dataset.cells[cell].clone()).collect();
            let mut obs = Table { header: Vec::new(), rows: vec![Vec::new(); cells.len()] };
            for column in &dataset.annotations.table.columns {
                obs.add_column(&column.name, grouped.cells.iter().map(|&cell| column.text(cell)));
            }
            let data =
                AnnData { cells: &cells, obs, genes: &genes, var, x: Some(&grouped.matrix), ..AnnData::default() };
            formats::write_h5ad(&folder.join("grouped.h5ad"), &data)
        }
        _ => Ok(()),
    }
}

pub fn write_figures(page: &Page, folder: &Path) -> Result<()> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_level(Some(1));
    for (number, figure) in (1..).zip(page.figures()) {
        let words: Vec<&str> = figure
            .name
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .take(8)
            .collect();
        archive
            .start_file(format!("{number:02}-{}.svg", words.join("-").to_lowercase()), options)
            .map_err(Error::internal)?;
        archive.write_all(figure.svg.markup.as_bytes())?;
    }
    Ok(std::fs::write(folder.join("figures.zip"), archive.finish().map_err(Error::internal)?.into_inner())?)
}
