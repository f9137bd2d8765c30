use super::*;

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{SMALL_CSV}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let two_members = [gzip(&SMALL_CSV.as_bytes()[..20]), gzip(&SMALL_CSV.as_bytes()[20..])].concat();
    let texts = [
        SMALL_CSV.replace(',', "\t"),
        SMALL_CSV.replace(',', ";").replace('\n', "\r\n"),
        SMALL_CSV.replace(',', "   "),
        SMALL_CSV.replace(',', " , ").replace('\n', "\r"),
        SMALL_CSV.replace('\n', ",\n") + ",,,\n\n",
        SMALL_CSV.replace("CD3D", "\n \nCD3D").trim_end().into(),
        format!("\u{feff}sep=,\nMy counts, 2024\n\n{SMALL_CSV}Total,3,3\nCounted by the core facility\n"),
        "\"cell1\" \"cell2\"\n\"ACTB\" 1 0\n\"CD3D\" 0 0\n\"LYZ\" 2 3\n".into(),
        "cell1,cell2,\nACTB,1,0\nCD3D,0,0\nLYZ,2,3\n".into(),
        ",ACTB,CD3D,LYZ\ncell1,1.0,0.0,2e0\ncell2,0.0,0.0,\"3\"\n".into(),
        ",gene,cell1,cell2\n0,ACTB,1,0\n1,CD3D,0,0\n2,LYZ,2,3\n".into(),
        "# Program:featureCounts\nGeneid\tChr\tLength\tcell1\tcell2\nACTB\t1;1\t9\t1\t0\nCD3D\t2;2\t8\t0\t0\nLYZ\t3;3\t7\t2\t3\n".into(),
        format!("{SMALL_CSV}__no_feature,50,60\n"),
        ",Var1,Var2,value\n1,ACTB,cell1,1\n2,CD3D,cell1,0\n3,LYZ,cell1,2\n4,LYZ,cell2,3\n".into(),
"cell1\tACTB\t1\ncell1\tCD3D\t0\ncell1\tLYZ\t2\ncell2\tLYZ\t3\n".into(),
"Names,,Values\ncell,gene,count\ncell1,ACTB,1\ncell1,CD3D,0\ncell1,LYZ,2\ncell2,LYZ,3\n".into(),
"count,cell,gene\n1,cell1,ACTB\n0,cell1,CD3D\n3,cell2,LYZ\n2,cell1,LYZ\n".into(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, two_members]) {
        println!("{}", String::from_utf8_lossy(&bytes));
        assert_small(&import_one(bytes).unwrap());
    }
}

#[test]
fn random_tables_come_back_exactly_across_many_blocks() {
    for seed in 0..24 {
        let mut random = random(seed);
        let (cells, genes) =
            if seed < 4 { (500, 700) } else { (random.random_range(2..40), random.random_range(2..40)) };
        let values = random_values(&mut random, cells, genes);
        let (separator, line_end) =
            ([",", "\t", " "][seed as usize % 3], ["\n", "\r\n", "\r", "\n", "\n"][seed as usize % 5]);
        let show =
            |value: f32| if seed % 4 < 2 { f64::from(value).to_string() } else { format!("{:?}", f64::from(value)) };
        let field = |cell: usize, gene: usize| match (cell, gene) {
            (0, 0) => "id".into(),
            (0, _) => format!("\"gene{gene}{line_end}x\""),
            (_, 0) => format!("cell{cell}"),
            _ => show(values[cell - 1][gene - 1]),
        };
        let lines: Vec<Vec<String>> = match seed % 2 {
            0 => (0..=genes).map(|gene| (0..=cells).map(|cell| field(cell, gene)).collect()).collect(),
            _ => (0..=cells).map(|cell| (0..=genes).map(|gene| field(cell, gene)).collect()).collect(),
        };
        let text: String = lines.iter().map(|line| line.join(separator) + line_end).collect();
        assert!(dense(&import_one(text).unwrap()) == values, "seed {seed}");
    }
}

#[test]
fn a_fault_is_named_by_line_column_and_value() {
    let long: String = (0..60_000).map(|gene| format!("gene{gene},1,0\n")).collect();
    for (text, words) in [
        (SMALL_CSV.replace("CD3D,0,0", "CD3D,0"), &["line 3", "CD3D", "2 fields", "3 are"][..]),
        (SMALL_CSV.replace("LYZ,2,3", "LYZ,2,3,4") + "B2M,1,1\nFTL,1,1\n", &["line 4", "4 fields"]),
        (SMALL_CSV.replace("ACTB,1", "ACTB,one"), &["line 2", "`cell1`", "`one`"]),
        (SMALL_CSV.replace("ACTB,1,0", "ACTB,NA,NA"), &["line 2", "`missing_values`"]),
        (SMALL_CSV.replace("gene,cell1,cell2\n", ""), &["line 1", "no header"]),
        (format!("gene,cell1,cell2\n{long}LYZ,1,inf\n{long}LYZ,x,1\n"), &["line 60002", "`inf`"]),
        ("gene,cell,count\nACTB,c1,?\nLYZ,c1,1\nLYZ,c2,2\n".into(), &["line 2", "`?`"]),
    ] {
        assert_refused(import_one(text), Code::BadFile, words);
    }
    assert_refused(import_one(b"gene,cell1\nM\xfcller,1\n"), Code::BadFile, &["line 2", "UTF-8"]);
    assert_refused(import_one(""), Code::BadFile, &["empty"]);
    assert_refused(import_one(&gzip(long.as_bytes())[..50_000]), Code::BadFile, &["truncated"]);
}

#[test]
fn blanks_are_zero_only_on_request() {
    let text = SMALL_CSV.replace(",0", ",");
    assert_refused(import_one(&text), Code::BadFile, &["line 2", "missing"]);
    assert_small(&import_with(&[("a", text.as_bytes())], &[], r#""missing_values": "zero""#).unwrap());
}

#[test]
fn a_decimal_mark_is_proven_by_the_file_or_asked_for() {
    let read = |a: &str, b: &str, options| {
        let text = format!("gene;cell1\nACTB;{a}\nLYZ;{b}\n");
        import_with(&[("a", text.as_bytes())], &[], options)
    };
    for (a, b, options, expected) in [
        ("1,250", "0,5", "", [1.25, 0.5]),
        ("1.250", "0.5", "", [1.25, 0.5]),
        ("1.234,5", "1 000", "", [1234.5, 1000.0]),
        ("1,250", "7", r#""decimal": "comma""#, [1.25, 7.0]),
        ("1,250", "7", r#""decimal": "point""#, [1250.0, 7.0]),
    ] {
        assert_eq!(dense(&read(a, b, options).unwrap()), [expected]);
    }
    for (a, b) in [("1,250", "7"), ("1.250", "7"), ("1.250", "0,5")] {
        assert_refused(read(a, b, ""), Code::AmbiguousFile, &["line 2", a, "`decimal`"]);
    }
}

#[test]
fn orientation_is_asked_for_when_nothing_shows_it() {
    let table: [File; 1] = [("t.csv", b",p,q\nx,1,2\ny,3,4\nz,5,6\n")];
    assert_refused(import(&table), Code::AmbiguousFile, &["t.csv", "`orientation`"]);
    assert_eq!(import_with(&table, &[], r#""orientation": "cells_in_rows""#).unwrap().cells, ["x", "y", "z"]);
    assert_eq!(import_with(&table, &[("c", b"cell,label\nq,T\np,B\n")], "").unwrap().cells, ["p", "q"]);
}

#[test]
fn text_beside_the_values_describes_genes_or_cells() {
    let by_row = import_one(
        "id,symbol,cell1,cell2\ncluster,,4,5\nENSG000001,ACTB,1,0\nENSG000002,CD3D,0,0\nENSG000003,LYZ,2,3\n",
    )
    .unwrap();
    let by_column = import_one("cell,ACTB,CD3D,LYZ,cluster\ncell1,1,0,2,4\ncell2,0,0,3,5\n").unwrap();
    assert_eq!(by_row.genes[2].id, "ENSG000003");
    for dataset in [by_row, by_column] {
        assert_small(&dataset);
        assert_eq!(column(&dataset, "cluster"), ["4", "5"]);
    }
    assert_eq!(column(&import_one("ACTB,CD3D,LYZ,cluster\n1,0,2,4\n0,0,3,4\n").unwrap(), "cluster"), ["4", "4"]);
    assert_refused(import_one("cell,type,donor,score\nc1,T,a,0.5\nc2,B,b,1\n"), Code::AmbiguousFile, &["`cells`"]);
}

#[test]
fn a_gene_that_spells_a_heading_stays_a_gene() {
    assert_eq!(
        symbols(&import_one("cell,IDS,ACTB,Bc,x,LYZ\ncell1,1,2,3,4,5\n").unwrap()),
        ["IDS", "ACTB", "Bc", "x", "LYZ"]
    );
}

#[test]
fn repeated_names_and_dates_stay_apart() {
    let dataset = import_one("gene,cell1,cell1\n1-Mar,1,2\nACTB,3,4\n1-Mar,5,1e-318\n").unwrap();
    assert_eq!(dense(&dataset), [[1.0, 3.0, 5.0], [2.0, 4.0, f32::MIN_POSITIVE]]);
    assert_eq!((symbols(&dataset), &dataset.cells[1][..]), (vec!["1-Mar", "ACTB", "1-Mar"], "cell1#2"));
    assert!(note(&dataset, "date_like_genes").contains("(2)") && note(&dataset, "duplicate_genes").contains("1-Mar"));
}

#[test]
fn the_input_is_recorded_by_its_hash() {
    // From sha256sum.
    let expected = "ed468aadbe278e9d0371f1f7f25f1dfee9ed3e21718ba9380171e608a01dee8b";
    assert_eq!(import_one(SMALL_CSV).unwrap().annotations.inputs[0].sha256, expected);
}

#[test]
fn numbers_that_describe_the_cells_are_never_genes() {
    type Property = fn(usize) -> f32;
    let (arm, fraction, negative): (Property, Property, Property) =
        (|cell| (cell % 2) as f32, |cell| cell as f32 / 8.0, |cell| cell as f32 - 9.0);
    let counts = |cell: usize| Vec::from_iter((0..30).map(|gene| ((cell * gene + cell) % 7) as f32));
    // By name, by spelling, and by values; the last three are genes.
    let named = [("Treatment", arm), ("S.Score", arm), ("UMAP_1", arm), ("Smoker", arm), ("viral load", arm)];
    let odd = [("CRP2", fraction), ("Z", negative), ("tdTomato", arm), ("age-1", arm), ("BMI1", arm)];
    for (index, (name, property)) in named.into_iter().chain(odd).enumerate() {
        for (place, transposed) in [(1, false), (31, false), (31, true)] {
            let mut rows =
                vec![Vec::from_iter(["".into()].into_iter().chain((1..=30).map(|gene| format!("RPL{gene}"))))];
            rows.extend((0..24).map(|cell| {
                [format!("cell{cell}")].into_iter().chain(counts(cell).iter().map(f32::to_string)).collect()
            }));
            let values = Vec::from_iter((0..24).map(|cell| property(cell).to_string()));
            (rows.iter_mut().zip([name.to_string()].iter().chain(&values)))
                .for_each(|(row, text)| row.insert(place, text.clone()));
            if transposed {
                rows = (0..32).map(|column| rows.iter().map(|row| row[column].clone()).collect()).collect();
            }
            let dataset = import_one(String::from_iter(rows.iter().map(|row| row.join(",") + "\n"))).unwrap();
            if index >= 7 {
                assert!(symbols(&dataset).contains(&name), "{name}");
                continue;
            }
            assert_eq!(dense(&dataset), Vec::from_iter((0..24).map(counts)), "{name}");
            assert_eq!(column(&dataset, name), values);
            assert!(note(&dataset, "columns_set_aside").contains(name));
        }
    }
}

#[test]
fn a_header_of_several_rows_describes_the_cells() {
    let dataset = import_one(SMALL_CSV.replace("gene,cell1,cell2", "cell,cell1,cell2\nhours,0,24\ngene,,")).unwrap();
    assert_small(&dataset);
    assert_eq!(column(&dataset, "hours"), ["0", "24"]);
    assert_refused(import_one("!Series_title\t\"T cells\"\n!Series_pubmed_id\t1\n"), Code::BadFile, &["supplementary"]);
}
