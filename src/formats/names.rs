//! What a name or a heading suggests: a cell, a gene, or neither.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

/// Text without the differences that a person cannot see.
pub fn clean(text: &str) -> String {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    if text.is_ascii() { text.into() } else { text.nfc().map(|c| if c == '\u{a0}' { ' ' } else { c }).collect() }
}

pub fn is_missing(text: &str) -> bool {
    ["", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>", "NULL", "null"].contains(&text)
}

/// Lower-case letters and digits alone, so that `Gene ID` is `gene_id`.
pub fn folded(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `heading` is among `words`, which are folded and have spaces between them.
pub fn is_one_of(heading: &str, words: &str) -> bool {
    heading.len() < 40 && {
        let heading = folded(heading);
        words.split(' ').any(|word| word == heading)
    }
}

pub fn is_symbol_heading(heading: &str) -> bool {
    const WORDS: &str = "symbol symbols genesymbol genesymbols genename genenames featurename hgncsymbol mgisymbol \
                         geneshortname externalgenename featuresymbol";
    is_one_of(heading, WORDS)
}

pub fn is_gene_id_heading(heading: &str) -> bool {
    const WORDS: &str = "geneid geneids featureid ensembl ensemblid ensemblids ensemblgeneid accession entrez entrezid \
                         entrezgeneid trackingid targetid transcriptid";
    is_one_of(heading, WORDS)
}

pub fn is_gene_heading(heading: &str) -> bool {
    is_symbol_heading(heading) || is_gene_id_heading(heading) || is_one_of(heading, "gene genes feature features")
}

pub fn is_cell_heading(heading: &str) -> bool {
    const WORDS: &str = "cell cells cellid cellids cellname cellnames cellindex barcode barcodes cellbarcode bc \
                         bcwells cb well wellid obsnames";
    is_one_of(heading, WORDS)
}

/// Whether a column with this heading holds the names of the rows.
pub fn is_name_heading(heading: &str) -> bool {
    folded(heading).is_empty()
        || is_gene_heading(heading)
        || is_cell_heading(heading)
        || is_one_of(heading, "id name names index rowname rownames unnamed0 x sample sampleid samplename")
}

pub fn is_total(name: &str) -> bool {
    is_one_of(name, "total totals sum grandtotal")
}

/// Whether a row or column with this name holds a property of cells or genes, even if in numbers.
pub fn is_property(name: &str) -> bool {
    const WORDS: &str = "chr chrom chromosome start end strand length genelength width effectivelength efflength mean \
                         average cluster clusters seuratclusters leiden louvain label labels class batch donor patient \
                         replicate group condition celltype day time timepoint age plate ngene ngenes numi ncounts \
                         ncountrna nfeaturerna percentmt percentmito treatment treated disease diagnosis status outcome \
                         response responder phenotype genotype stimulation stimulated infected dose hour hours days \
                         week weeks month months years minutes pseudotime stage phase grade severity survival sex \
                         gender bmi weight mouse animal subject individual embryo cohort tissue lane doublet";
    is_one_of(name, WORDS)
}

/// Whether a column with this heading names or describes the rows.
pub fn is_label_heading(heading: &str) -> bool {
    barcode(heading).is_none() && (is_name_heading(heading) || is_property(heading) || is_total(heading))
}

/// The longest stretch of A, C, G and T, if it is long enough to be a barcode.
pub fn barcode(name: &str) -> Option<&str> {
    name.split(|c| !matches!(c, 'A' | 'C' | 'G' | 'T')).max_by_key(|run| run.len()).filter(|run| run.len() >= 8)
}

fn is_numbered(name: &str, prefixes: &[&str]) -> bool {
    let number = |rest: &str| rest.trim_start_matches(['_', '-', '.', ' ']).starts_with(|c: char| c.is_ascii_digit());
    let name = name.to_ascii_uppercase();
    prefixes.iter().any(|prefix| name.strip_prefix(prefix).is_some_and(number))
}

pub fn is_gene_accession(name: &str) -> bool {
    let ensembl = name.starts_with("ENS") && name.bytes().filter(u8::is_ascii_digit).count() >= 6;
    ensembl || is_numbered(name, &["FBGN", "WBGENE", "AT1G", "AT2G", "AT3G", "AT4G", "AT5G", "NM", "XLOC"])
}

pub fn looks_like_a_gene(name: &str) -> bool {
    const FAMILIES: [&str; 16] = [
        "GENE", "RPL", "RPS", "MRPL", "MRPS", "SLC", "ZNF", "ZFP", "TMEM", "LINC", "LOC", "FAM", "CCDC", "EIF", "ATP",
        "ERCC",
    ];
    const COMMON: &str = "actb gapdh malat1 b2m eef1a1 tmsb4x ftl fth1 vim xist cd3d cd3e cd74 cd79a ms4a1 lyz nkg7 \
                          ptprc epcam col1a1 mki67 sox2 mtco1 mtnd1 hlaa hladra apoe tp53";
    is_gene_accession(name) || is_numbered(name, &FAMILIES) || is_one_of(name, COMMON)
}

fn looks_like_a_cell(name: &str) -> bool {
    let is_well = |part: &str| matches!(part.as_bytes(), [b'A'..=b'P', b'0'..=b'2', b'0'..=b'9']);
    barcode(name).is_some()
        || name.ends_with(".bam")
        || is_numbered(name, &["CELL", "SAMPLE", "GSM", "SRR", "ERR", "WELL", "PLATE"])
        || name.split(['_', '.', '-']).any(is_well)
}

/// A few hundred names from all over the list.
pub fn spread<T>(names: &[T]) -> impl Iterator<Item = &T> {
    names.iter().step_by(names.len() / 500 + 1)
}

pub fn share<T>(names: &[T], test: impl Fn(&T) -> bool) -> f64 {
    spread(names).filter(|name| test(name)).count() as f64 / spread(names).count().max(1) as f64
}

/// Positive for a list of genes, negative for a list of cells, and zero if the names do not tell.
pub fn gene_likeness(names: &[impl AsRef<str>]) -> i32 {
    // Only a few of a list's symbols are known ones, while cells are all named alike.
    let genes = share(names, |name| looks_like_a_gene(name.as_ref())) >= 0.02;
    let cells = share(names, |name| looks_like_a_cell(name.as_ref())) > 0.5;
    if cells { -1 } else { i32::from(genes) }
}

/// The share of names that differ in their leading letters: high for gene symbols, low for numbered cells.
pub fn variety(names: &[String]) -> f64 {
    let stems: HashSet<_> = spread(names).map(|name| name.split(|c: char| !c.is_alphabetic()).next()).collect();
    stems.len() as f64 / spread(names).count().max(1) as f64
}
