use crate::support::{Finished, assert_says, coterie, data::Cells, number, text};

fn clusterings(job: &Finished) -> &[serde_json::Value] {
    job.result["clusterings"].as_array().unwrap()
}

#[test]
fn the_default_finds_the_classes_with_their_markers_and_a_functional_clustering_beside_it() {
    let class = |cell: usize| usize::from(cell >= 60) + usize::from(cell >= 160);
    let cells =
        Cells::new(1, 400, 300, |cell, gene| if gene / 10 == class(cell) { 5.0 } else { 1.0 }).with("label", class);
    let job = cells.write().run("cluster --truth label");
    let names: Vec<_> = clusterings(&job).iter().map(|own| own["name"].as_str().unwrap()).collect();
    assert_eq!(
        (names, &clusterings(&job)[0]["sizes"]),
        (vec!["auto", "functional-kmeans_none"], &serde_json::json!([240, 100, 60]))
    );
    assert!(clusterings(&job)[0]["ari"] == 1.0 && number(&job.result["clusters"][2]["stability"]) > 0.9);
    let mut best = job.table("markers.csv").into_iter().filter(|row| row["rank"].parse::<usize>().unwrap() <= 10);
    assert!(
        best.all(|row| row["gene"][4..].parse::<usize>().unwrap() / 10 == 3 - row["cluster"].parse::<usize>().unwrap())
    );
    assert_eq!(job.bytes("cells.csv"), cells.write().run("cluster").bytes("cells.csv"), "the truth steers nothing");
}

#[test]
fn forty_types_get_the_components_that_they_need() {
    let cells = Cells::new(6, 2600, 600, |cell, gene| if gene / 10 == cell % 40 { 8.0 } else { 1.0 });
    let job = cells.with("label", |cell| cell % 40).write().run("cluster --truth label --embedding pca");
    assert!(job.result["pcs"] == 50 && number(&clusterings(&job)[0]["ari"]) > 0.97, "{}", job.result["pcs"]);
}

#[test]
fn with_k_given_small_islands_do_not_push_large_types_together() {
    // Two of the three types are close, and 44 cells form two islands far from everything.
    let class = |cell: usize| if cell < 44 { 3 + cell % 2 } else { cell % 3 };
    let factor = |cell: usize, gene: usize| match (class(cell), gene / 10) {
        (0 | 1, block) if block == class(cell) => 2.5,
        (own @ 2.., block) if block == own => 12.0,
        _ => 1.0,
    };
    let files = Cells::new(7, 2000, 200, factor).with("label", class).write();
    let job = files.run("cluster --method auto,leiden --k 3 --truth label --embedding pca");
    assert!(
        clusterings(&job).iter().all(|own| own["k"] == 3 && number(&own["ari"]) > 0.85),
        "{}",
        job.result["clusterings"]
    );
}

#[test]
fn a_single_cloud_has_no_clear_structure() {
    let job = Cells::new(2, 500, 400, |_, _| 1.0).with("label", |cell| cell % 2).write().run("cluster");
    assert!(job.result["k"] == 1 && job.result["clear_structure"] == false && job.note("no_clear_structure").is_some());
}

#[test]
fn every_method_runs_with_every_smoothing_on_one_set_of_scores() {
    let files = Cells::of_classes(3, 240, 400, 3).write();
    let job = files.run("cluster --method all --k 3 --pcs 8 --smoothing none,bspline,fourier,kernel --truth label");
    assert_eq!(clusterings(&job).len(), 5 + 3 * 4);
    for own in clusterings(&job).iter().filter(|own| own["smoothing"].is_null() || own["smoothing"] == "none") {
        assert!(number(&own["ari"]) > 0.9, "{own}");
    }
    let paper = files.run("cluster --preset paper --k 3 --order shuffled");
    assert_eq!((clusterings(&paper).len(), &paper.result["pcs"]), (3 + 3 * 3, &20.into()));
    assert_says(&files.refusal("cluster --preset paper"), &["`k` is required"]);
    for rule in ["elbow", "jackstraw"] {
        let kept = number(&files.run(&format!("cluster --pcs {rule}")).result["pcs"]);
        assert!((4.0..20.0).contains(&kept), "{rule} keeps {kept}");
    }
}

#[test]
fn a_small_panel_keeps_its_cells_and_all_are_accounted_for() {
    let mut cells = Cells::of_classes(4, 31, 30, 2);
    cells.values[7].fill(0.0);
    for words in ["cluster --truth label", "cluster --truth label --preset paper --k 2"] {
        let job = cells.write().run(words);
        let rows = job.table("cells.csv");
        assert!(
            job.result["cells"] == 30
                && rows.len() == 31
                && rows[7]["cluster"].is_empty()
                && rows[7]["excluded"] == "empty_droplet"
        );
        assert!(clusterings(&job).iter().any(|own| own["ari"] == 1.0), "{words}");
    }
}

#[test]
fn degenerate_input_gives_a_result_or_a_clear_error() {
    let mut copies = Cells::of_classes(5, 40, 50, 2);
    copies.values = (0..40).map(|cell| copies.values[cell % 3].clone()).collect();
    assert_says(&copies.write().refusal("cluster --k 5"), &["only 3 distinct cells"]);
    let mut outlier = Cells::of_classes(6, 25, 60, 2);
    outlier.values[0] = (0..60).map(|gene| if gene >= 50 { 5000.0 } else { 0.0 }).collect();
    for (cells, words) in [
        (&copies, "--k 3"),
        (&outlier, "--k 3 --pcs 100"),
        (&outlier, "--k 25"),
        (&Cells::of_classes(7, 4, 50, 2), "--pcs jackstraw"),
    ] {
        let job = cells.write().run(&format!("cluster --method all {words}"));
        assert!(clusterings(&job).iter().all(|own| own["reason"].is_string() || own["k"].as_u64() > Some(0)));
        for name in ["cells.csv", "scores.csv", "markers.csv", "report.html"] {
            assert!(!String::from_utf8(job.bytes(name)).unwrap().contains("NaN"), "{name} with {words}");
        }
    }
    copies.values = vec![copies.values[0].clone(); 40];
    assert_says(&copies.write().refusal("cluster"), &["No gene varies", "identical"]);
}

#[test]
fn batches_mix_once_they_are_named() {
    let cells = Cells::new(8, 600, 300, |cell, gene| {
        if gene / 10 == cell % 3 {
            6.0
        } else if gene / 20 == 2 + cell % 2 {
            3.0
        } else {
            1.0
        }
    });
    let files = cells.with("label", |cell| cell % 3).with("lane", |cell| cell % 2).write();
    let (before, after) = (files.run("cluster --truth label"), files.run("cluster --truth label --batch lane"));
    assert!(before.result["k"] == 6 && number(&clusterings(&after)[0]["ari"]) > 0.98);
    assert_eq!(after.result["batch_table"]["columns"], serde_json::json!(["0", "1"]));
}

#[test]
fn both_studies_run_on_a_users_matrix() {
    let files = Cells::new(9, 90, 300, |cell, gene| if gene < 12 && cell % 2 == 0 { 20.0 } else { 1.0 })
        .with("label", |cell| cell % 2)
        .write();
    for (study, parts) in [("grouping", ["blueprint", "planted"]), ("functional", ["best", "methods"])] {
        let out = files.folder.path().join(study);
        let output = coterie(&[
            "study",
            study,
            "--matrix",
            text(&files.matrix),
            "--cells",
            text(&files.cells),
            "--label",
            "label",
            "--repeats",
            "3",
            "--out",
            text(&out),
        ]);
        assert!(output.status.success(), "{output:?}");
        let result: serde_json::Value =
            serde_json::from_slice(&std::fs::read(out.join("result.json")).unwrap()).unwrap();
        assert!(
            parts.iter().all(|part| !result[part].as_array().unwrap().is_empty()) && out.join("report.html").exists()
        );
    }
}
