//! What file names say: which files belong together, and what to call a sample.

use super::names::is_one_of;

const EXTENSIONS: &str = "gz bz2 xz zip tar tgz mtx tsv csv txt tab h5 hdf5 h5ad loom rds rda rdata xlsx";
/// Words that say what a file is, and not whose.
const BOILERPLATE: &str = "matrix matrices mtx barcodes barcode features feature genes gene bc filtered unfiltered raw \
                           outs count counts umi umis dge expression all cell cells metadata names";

/// A file's own name without its extensions.
pub fn stem(name: &str) -> String {
    let mut stem = name.rsplit('/').next().unwrap_or(name);
    while let Some((rest, _)) = stem.rsplit_once('.').filter(|(_, extension)| is_one_of(extension, EXTENSIONS)) {
        stem = rest;
    }
    stem.into()
}

/// The words of a path, in lower case.
pub fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The words of a path that could tell one sample from another.
pub fn telling_words(name: &str) -> Vec<String> {
    words(name).into_iter().filter(|word| !is_one_of(word, BOILERPLATE) && !is_one_of(word, EXTENSIONS)).collect()
}

/// One part of a path without the boilerplate at either end: `GSM1_ctrl` of `GSM1_ctrl_matrix.mtx.gz`.
pub fn trimmed(part: &str) -> String {
    const GAPS: [char; 4] = ['_', '-', '.', ' '];
    let stem = stem(part);
    let mut pieces: Vec<&str> = stem.split_inclusive(GAPS).collect();
    let is_telling = |piece: &&str| !telling_words(piece).is_empty();
    pieces.truncate(pieces.iter().rposition(is_telling).map_or(0, |last| last + 1));
    pieces.into_iter().skip_while(|piece| !is_telling(piece)).collect::<String>().trim_end_matches(GAPS).into()
}

/// A distinct, short name for the sample in each file: the last part of its path that the others do not all share.
pub fn sample_names(files: &[&str]) -> Vec<String> {
    let parts = |file: &&str| file.split('/').map(trimmed).filter(|part| !part.is_empty()).collect();
    let paths: Vec<Vec<String>> = files.iter().map(parts).collect();
    let own_parts = |path: &Vec<String>| -> Vec<String> {
        path.iter().filter(|part| !paths.iter().all(|other| other.contains(part))).cloned().collect()
    };
    let own: Vec<Vec<String>> = paths.iter().map(own_parts).collect();
    let choices: [&dyn Fn(usize) -> String; 3] =
        [&|file| own[file].last().cloned().unwrap_or_default(), &|file| own[file].join("_"), &|file| stem(files[file])];
    let is_usable = |names: &Vec<String>| {
        names.iter().filter(|name| !name.is_empty()).collect::<std::collections::HashSet<_>>().len() == names.len()
    };
    let mut named = choices.iter().map(|name| (0..files.len()).map(name).collect::<Vec<_>>());
    named.find(is_usable).unwrap_or_else(|| (1..=files.len()).map(|number| format!("sample{number}")).collect())
}
