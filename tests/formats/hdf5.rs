use coterie::{
    dataset::{Embedding, Matrix, Table},
    formats::AnnData,
    row,
};
use rust_hdf5::{H5File, H5Group, H5Type, Selection};

use super::*;

fn names<const N: usize>(names: [&str; N]) -> Vec<String> {
    names.map(Into::into).into()
}

/// The bytes of an h5ad file of our own, after `edit` has changed it.
fn h5ad(data: AnnData, edit: impl FnOnce(&H5File)) -> Vec<u8> {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let (cells, genes) = (names(["cell1", "cell2"]), names(["ACTB", "CD3D", "LYZ"]));
    formats::write_h5ad(&path, &AnnData { cells: &cells, genes: &genes, ..data }).unwrap();
    let file = H5File::open_rw(&path).unwrap();
    edit(&file);
    file.close().unwrap();
    fs::read(path).unwrap()
}

fn hdf5(fill: impl FnOnce(&H5Group)) -> Vec<u8> {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let file = H5File::create(&path).unwrap();
    fill(&file.root_group());
    file.close().unwrap();
    fs::read(path).unwrap()
}

fn put<T: H5Type>(group: &H5Group, name: &str, shape: &[u64], items: &[T]) {
    group.new_dataset::<T>().shape(shape).create(name).unwrap().write_raw(items).unwrap();
}

#[test]
fn a_written_h5ad_reads_back() {
    let mut obs = Table::new(["type", "CD4/CD8", "n"]);
    obs.push(row!["β cell", 0.5, 7_usize]);
    obs.push(row![None::<&str>, None::<f64>, 8_usize]);
    let (x, obsm) = (
        Matrix::from_rows(3, SMALL),
        [Embedding { name: "X_pca".into(), scores: ndarray::array![[1.0, 2.0], [3.0, 4.0]] }],
    );
    let bytes = h5ad(AnnData { obs, obsm: &obsm, x: Some(&x), ..Default::default() }, |_| {});
    let dataset = import_one(gzip(&bytes)).unwrap();
    assert_small(&dataset);
    assert_eq!(
        [column(&dataset, "type"), column(&dataset, "CD4_CD8"), column(&dataset, "n")],
        [["β cell", "?"], ["0.5", "?"], ["7", "8"]]
    );
    assert_eq!(dataset.embeddings, obsm);
    assert_survives_damage(&bytes);
    assert_refused(import_one(h5ad(AnnData::default(), |_| {})), Code::BadFile, &["holds no matrix"]);
}

#[test]
fn counts_are_preferred_but_not_those_of_another_kind() {
    let logged = SMALL.as_flattened().iter().map(|count| count.ln_1p()).collect::<Vec<f32>>();
    let with_layer = |name: &str| {
        h5ad(AnnData::default(), |file| {
            put(&file.root_group(), "X", &[2, 3], &logged);
            put(&file.create_group("layers").unwrap(), name, &[2, 3], &[1_u16, 0, 2, 0, 0, 3]);
        })
    };
    assert_small(&import_one(with_layer("counts")).unwrap());
    assert_eq!(dense(&import_one(with_layer("unspliced")).unwrap()).concat(), logged);
    assert_eq!(dense(&import_with(&[("a", &with_layer("counts"))], &[], r#""layer": "X""#).unwrap()).concat(), logged);
}

fn put_genome(root: &H5Group, name: &str, indices: [i64; 3]) {
    let genome = root.create_group(name).unwrap();
    put(&genome, "shape", &[2], &[3, 2]);
    put(&genome, "data", &[3], &[2, 1, 3]);
    put(&genome, "indices", &[3], &indices);
    put(&genome, "indptr", &[3], &[0, 2, 3]);
    genome.write_vlen_strings("barcodes", &["cell1", "cell2"]).unwrap();
    genome.write_vlen_strings("genes", &["G1", "G2", "G3"]).unwrap();
    genome.write_vlen_strings("gene_names", &["ACTB", "CD3D", "LYZ"]).unwrap();
}

#[test]
fn of_two_genomes_the_user_must_name_one() {
    let bytes = hdf5(|root| {
        [("hg19", [2, 0, 2]), ("mm10", [2, 0, 3])]
            .into_iter()
            .for_each(|(name, indices)| put_genome(root, name, indices))
    });
    assert_refused(import_one(&bytes), Code::AmbiguousFile, &["`layer`", "hg19, mm10"]);
    assert_small(&import_with(&[("a", &bytes)], &[], r#""layer": "hg19""#).unwrap());
    assert_refused(import_with(&[("a", &bytes)], &[], r#""layer": "mm10""#), Code::BadFile, &["indices"]);
}

#[test]
fn a_loom_file_has_genes_in_rows() {
    let bytes = hdf5(|root| {
        put(root, "matrix", &[3, 2], &[1.0, 0.0, 0.0, 0.0, 2.0, 3.0]);
        root.create_group("row_attrs").unwrap().write_vlen_strings("Gene", &["ACTB", "CD3D", "LYZ"]).unwrap();
        root.create_group("col_attrs").unwrap().write_vlen_strings("CellID", &["cell1", "cell2"]).unwrap();
    });
    assert_small(&import_one(bytes).unwrap());
}

#[test]
fn a_file_cannot_make_us_read_another() {
    let other = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&other, hdf5(|root| put(root, "X", &[2, 3], SMALL.as_flattened()))).unwrap();
    let other = other.to_str().unwrap();
    let x = |file: &H5File| file.new_dataset::<f32>().shape([2, 3]);
    let edits: [&dyn Fn(&H5File); 4] = [
        &|file| file.create_external_link("X", other, "/X").unwrap(),
        &|file| file.create_external_link("out", other, "/").and(file.create_soft_link("X", "/out/X")).unwrap(),
        &|file| drop(x(file).external(&[(other, 0, 24)]).create("X").unwrap()),
        &|file| drop(x(file).virtual_mapping(Selection::All, other, "/X", [2, 3], Selection::All).create("X").unwrap()),
    ];
    for edit in edits {
        assert_refused(import_one(h5ad(AnnData::default(), edit)), Code::BadFile, &["`/X`", "another file"]);
    }
}

#[test]
fn a_shape_past_the_limits_is_refused() {
    for shape in [[3_000_000_000, 3], [2, 5_000_000], [3_000_000, 900_000]] {
        let bytes = h5ad(AnnData::default(), |file| {
            drop(file.new_dataset::<f32>().shape(shape).chunk(&[1, 3]).create("X").unwrap())
        });
        assert_refused(import_one(bytes), Code::TooLarge, &["limit"]);
    }
}

#[test]
fn chunks_larger_than_the_file_could_hold_are_refused_before_room_is_made() {
    let bytes = h5ad(AnnData::default(), |file| {
        file.root_group()
            .new_dataset::<f32>()
            .shape([2, 3])
            .max_shape(&[None, Some(3)])
            .chunk(&[1 << 27, 3])
            .create("X")
            .unwrap();
    });
    assert_refused(import_one(bytes), Code::BadFile, &["claims chunks"]);
}
