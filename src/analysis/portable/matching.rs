//! Finding a model's genes in another data set.

use std::collections::HashMap;

use super::Library;
use crate::dataset::Gene;

/// Without the letter case and punctuation that R and Seurat change.
fn plain(name: &str) -> String {
    name.trim().to_uppercase().replace(['.', '_'], "-")
}

/// Without a final `.7`.
fn unversioned(name: &str) -> &str {
    name.rsplit_once('.')
        .filter(|(_, end)| (1..=3).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(name, |(stem, _)| stem)
}

/// An accession that names the same gene in every release. In `RP11-34P13.7` the ending is part of the name.
fn accession(name: &str) -> Option<String> {
    let stem = plain(unversioned(name));
    ["ENS", "NM-", "NR-", "FBGN", "WBGENE"]
        .iter()
        .any(|prefix| stem.starts_with(prefix) && stem.len() > 8)
        .then_some(stem)
}

/// (ID, symbol) pairs without a genome in front of every name (`GRCh38_CD4`), and with `ENSG…_CD4` taken apart.
fn bare<'a>(genes: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> Vec<(&'a str, &'a str)> {
    let genome = genes.clone().next().and_then(|(_, symbol)| symbol.split_inclusive('_').next());
    let is_on_all = |start: &&str| start.ends_with('_') && genes.clone().all(|(_, symbol)| symbol.starts_with(start));
    // In `gene_1`, what follows is no name.
    let has_names = |start: &&str| genes.clone().all(|(_, symbol)| symbol[start.len()..].contains(char::is_alphabetic));
    let genome = genome.filter(is_on_all).filter(has_names);
    let strip =
        |name: &'a str| genome.and_then(|it| name.strip_prefix(it)).map_or(name, |it| it.trim_start_matches('_'));
    let is_accession = |part: &str| accession(part).is_some() && part.ends_with(|c: char| c.is_ascii_digit());
    let split = |(id, symbol): (&'a str, &'a str)| {
        const JOINTS: [char; 4] = ['_', '|', ':', ' '];
        let (id, symbol) = (strip(id), strip(symbol));
        let id_first = id.split_once(JOINTS).filter(|(first, _)| is_accession(first));
        let id_last = || id.rsplit_once(JOINTS).map(|(first, last)| (last, first)).filter(|(it, _)| is_accession(it));
        let parts = id_first.or_else(id_last).filter(|_| id == symbol);
        parts.map_or((id, symbol), |(id, symbol)| (id, symbol.trim_matches(JOINTS)))
    };
    genes.clone().map(split).collect()
}

/// For each gene of the library, its column in `genes`. No column is given twice, and surer evidence goes first.
pub fn match_genes(library: &Library, genes: &[Gene]) -> Vec<Option<usize>> {
    type Key = fn(&str, &str) -> Option<String>;
    let by_accession: Key = |id, _| accession(id);
    let by_both: Key = |id, symbol| Some(format!("{}\t{}", plain(unversioned(id)), plain(symbol)));
    let by_symbol: Key = |_, symbol| Some(plain(symbol));
    let by_id: Key = |id, _| Some(plain(id));
    let by_only_name: Key = |id, symbol| (id == symbol).then(|| plain(id));
    let by_stem: Key = |id, _| Some(plain(unversioned(id)));
    let by_only_stem: Key = |id, symbol| (id == symbol).then(|| plain(unversioned(id)));
    let by_worded_id: Key = |id, _| id.contains(char::is_alphabetic).then(|| plain(id));
    let rounds = [
        (by_accession, by_accession),
        (by_both, by_both),
        (by_symbol, by_symbol),
        (by_worded_id, by_worded_id),
        (by_id, by_only_name),
        (by_only_name, by_id),
        (by_stem, by_only_name),
        (by_only_name, by_stem),
        (by_id, by_only_stem),
    ];
    let (mut matches, mut taken) = (vec![None; library.ids.len()], vec![false; genes.len()]);
    let known = bare(library.ids.iter().zip(&library.symbols).map(|(id, symbol)| (id.as_str(), symbol.as_str())));
    let given = bare(genes.iter().map(|gene| (gene.id.as_str(), gene.symbol.as_str())));
    for (library_key, data_key) in rounds {
        let mut free: HashMap<String, Vec<usize>> = HashMap::new();
        for (column, (id, symbol)) in given.iter().enumerate().rev().filter(|&(column, _)| !taken[column]) {
            data_key(id, symbol).into_iter().for_each(|key| free.entry(key).or_default().push(column));
        }
        for (place, found) in matches.iter_mut().enumerate().filter(|(_, found)| found.is_none()) {
            *found = library_key(known[place].0, known[place].1).and_then(|key| free.get_mut(&key)?.pop());
            found.iter().for_each(|&column| taken[column] = true);
        }
    }
    matches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_symbols_match_across_versions_and_letter_case() {
        let known = [
            ("ENSG00000000001.4", "TP53"),
            ("ENSG00000000002", "HLA-DRA"),
            ("ENSG00000000003", "RP11-1A.7"),
            ("7", "CD4"),
            ("g5", "X"),
        ];
        let library: Library = serde_json::from_value(serde_json::json!({
            "total": 1.0, "ids": known.map(|gene| gene.0), "symbols": known.map(|gene| gene.1), "shares": [], "weights": [],
        }))
        .unwrap();
        let given = [
            ("RP11-1A.8", "RP11-1A.8"),
            ("hla.dra", "hla.dra"),
            ("ENSG00000000001.9", "P53"),
            ("7", "CD8"),
            ("G5.2", "G5.2"),
        ];
        let genes = given.map(|(id, symbol)| Gene { id: id.into(), symbol: symbol.into() });
        assert_eq!(match_genes(&library, &genes), [Some(2), Some(1), None, None, Some(4)]);
        for names in [
            ["ENSG00000000009_CD4", "ENSG00000000001.2_P53"],
            ["CD4|ENSG00000000009", "P53|ENSG00000000001"],
            ["GRCh38___CD4", "GRCh38___TP53"],
        ] {
            let genes = names.map(|name| Gene { id: name.into(), symbol: name.into() });
            assert_eq!(match_genes(&library, &genes), [Some(1), None, None, Some(0), None], "{names:?}");
        }
    }
}
