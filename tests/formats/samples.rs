use super::{
    archives::tar,
    matrix_market::{BARCODES, GENES, MATRIX},
    *,
};

#[test]
fn a_geo_series_becomes_one_data_set() {
    let other = MATRIX.replace("3 1 2", "2 1 7");
    let series = tar(&[
        ("GSE1_features.tsv.gz", &gzip(GENES.as_bytes())),
        ("GSM10_stim_barcodes.tsv", b"cell2\ncell3\n"),
        ("GSM10_stim_matrix.mtx", other.as_bytes()),
        ("GSM1_ctrl_barcodes.tsv", BARCODES.as_bytes()),
        ("GSM1_ctrl_matrix.mtx", MATRIX.as_bytes()),
    ]);
    let dataset = import(&[("GSE1_RAW.tar", &series)]).unwrap();
    assert_eq!(dataset.cells, ["GSM10_stim_cell2", "GSM10_stim_cell3", "GSM1_ctrl_cell1", "GSM1_ctrl_cell2"]);
    assert_eq!(column(&dataset, "sample"), ["GSM10_stim", "GSM10_stim", "GSM1_ctrl", "GSM1_ctrl"]);
    assert_eq!(dense(&dataset), [[1.0, 7.0, 0.0], SMALL[1], SMALL[0], SMALL[1]]);
    assert!(note(&dataset, "merged_samples").starts_with("2 samples"));
}

#[test]
fn no_sample_of_a_series_is_dropped_for_its_format_or_its_faults() {
    let series = |table: &str| {
        let raw = MATRIX.replacen("3 2 3", "3 4 3", 1);
        let files = [
            ("GSM1_raw_barcodes.tsv", "a\nb\nc\nd\n"),
            ("GSM1_raw_matrix.mtx", &raw),
            ("GSM1_filtered_barcodes.tsv", BARCODES),
            ("GSM1_filtered_matrix.mtx", MATRIX),
            ("GSM1_features.tsv", GENES),
            ("GSM1_umap.csv", "cell,x,y\ncell1,1,2\ncell2,3,4\n"),
            ("GSM2_counts.csv", table),
        ];
        import_one(tar(&files.map(|(name, text)| (name, text.as_bytes()))))
    };
    assert_eq!(dense(&series(SMALL_CSV).unwrap()), [SMALL, SMALL].concat());
    assert_refused(series("gene,cell1\n"), Code::BadFile, &["GSM2_counts.csv"]);
}

#[test]
fn samples_are_named_by_their_folders_or_else_numbered() {
    for (folders, names) in [(["a/outs/", "b/outs/"], ["a", "b"]), (["", ""], ["sample1", "sample2"])] {
        let parts = [("matrix.mtx", MATRIX), ("genes.tsv", GENES), ("barcodes.tsv", BARCODES)];
        let named = folders.map(|folder| parts.map(|(name, text)| (format!("{folder}{name}"), text)));
        let files: Vec<File> = named.iter().flatten().map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
        assert_eq!(column(&import(&files).unwrap(), "sample"), [names[0], names[0], names[1], names[1]]);
    }
}

#[test]
fn a_sample_never_borrows_the_barcodes_of_another() {
    let files =
        [("a_matrix.mtx", MATRIX), ("b_matrix.mtx", MATRIX), ("genes.tsv", GENES), ("a_barcodes.tsv", BARCODES)];
    assert_refused(
        import(&files.map(|(name, text)| (name, text.as_bytes()))),
        Code::BadFile,
        &["b_matrix.mtx", "barcodes"],
    );
}

#[test]
fn gene_lists_are_reconciled_by_name() {
    let first = b"gene_id,symbol,cell1\nENSG000001.4,ACTB,1\nENSG000002.1,TBCE,2\nENSG000003.1,TBCE,3\n";
    let reordered = b"gene_id,symbol,cell2\nENSG000003.2,TBCE,4\nENSG000009.1,LYZ,5\nENSG000001.5,ACTB,6\n";
    let dataset =
        import(&[("a.csv", first), ("b.csv", reordered), ("c.txt", b"LYZ\t7\nACTB\t8\n__no_feature\t9\n")]).unwrap();
    assert_eq!(symbols(&dataset), ["ACTB", "TBCE", "TBCE", "LYZ"]);
    assert_eq!(dense(&dataset), [[1.0, 2.0, 3.0, 0.0], [6.0, 0.0, 4.0, 5.0], [8.0, 0.0, 0.0, 7.0]]);
    assert_eq!(dataset.cells, ["cell1", "cell2", "c"]);
}

#[test]
fn samples_with_other_genes_or_units_are_refused() {
    let with = |other: &str| import(&[("a.csv", SMALL_CSV.as_bytes()), ("b.csv", other.as_bytes())]);
    assert_refused(with("gene,cell3\nENSG000001,1\nENSG000002,2\n"), Code::BadFile, &["b.csv", "cannot be merged"]);
    assert_refused(with("gene,cell3\nACTB,1.37\nLYZ,2.11\n"), Code::AmbiguousFile, &["b.csv", "log", "counts"]);
}

#[test]
fn a_sample_sheet_may_name_the_files() {
    let files: [File; 2] = ["GSM1_counts.csv", "GSM2_counts.csv"].map(|name| (name, SMALL_CSV.as_bytes()));
    let sheet: [File; 1] = [("sheet.csv", b"file,arm\nGSM2_counts.csv,drug\nGSM1_counts.csv,ctrl\n")];
    assert_eq!(column(&import_with(&files, &sheet, "").unwrap(), "arm"), ["ctrl", "ctrl", "drug", "drug"]);
}
