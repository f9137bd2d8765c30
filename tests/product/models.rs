use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Finished, assert_says,
    data::Cells,
    number,
    server::{Server, id},
    text,
};

fn apply(cells: &Cells, trained: &Finished, flags: &str) -> Result<Finished, String> {
    cells.write().try_run(format!("apply --label label --model {} {flags}", text(&trained.path("model.json"))).trim())
}

fn accuracy(job: &Finished) -> f64 {
    number(&job.result["performance"]["accuracy"])
}

#[test]
fn a_model_gives_the_same_calls_whatever_the_units_and_letter_case() {
    let (trained, new) =
        (Cells::of_classes(1, 150, 300, 3).write().run("predict --label label"), Cells::of_classes(2, 90, 300, 3));
    let plain = apply(&new, &trained, "").unwrap();
    assert!(accuracy(&plain) > 0.95 && plain.result["genes_missing"] == 0);
    assert!(
        !String::from_utf8(trained.bytes("model.json")).unwrap().contains("AAAC"),
        "a model holds nothing of single cells"
    );

    let per_million = new.clone().mapped(|cell, gene| 1e6 * cell[gene] / cell.iter().sum::<f64>());
    let mut renamed = per_million.clone().mapped(|cell, gene| (1.0 + cell[gene]).log2());
    renamed.genes.iter_mut().for_each(|gene| *gene = gene.to_lowercase());
    for other in [per_million, renamed, new.log_normalised()] {
        let probabilities = apply(&other, &trained, "")
            .unwrap()
            .column("cells.csv", "probability")
            .into_iter()
            .zip(plain.column("cells.csv", "probability"));
        assert!(
            probabilities
                .into_iter()
                .all(|(a, b)| (a.parse::<f64>().unwrap() - b.parse::<f64>().unwrap()).abs() < 1e-3)
        );
    }
}

#[test]
fn stand_ins_fill_in_for_genes_that_were_not_measured() {
    let cells = |seed| {
        Cells::new(seed, 200, 400, |cell, gene| if gene < 100 && (cell + gene) % 2 == 0 { 1.6 } else { 1.0 })
            .with("label", |cell| cell % 2)
    };
    let trained = cells(3).write().run("predict --label label --alpha 1 --grouping none --lambdas 0.2");
    let used = trained.column("groups.csv", "gene");
    let partial = cells(4).keeping_genes(|gene| {
        gene % 3 == 0 && !used[1..].contains(&format!("GENE{gene}")) || used[0] == format!("GENE{gene}")
    });
    let [filled, bare] = ["", "--stand-ins false"].map(|flags| apply(&partial, &trained, flags).unwrap());
    assert!(
        accuracy(&filled) > 0.9 && accuracy(&bare) < accuracy(&filled) - 0.03,
        "{} against {}",
        accuracy(&filled),
        accuracy(&bare)
    );
    assert!(filled.result["genes_found"] == 1 && filled.result["genes_missing"] == used.len() - 1);
    assert!(number(&filled.result["coverage"]) < 1.0);
    assert_says(
        &apply(&cells(4).keeping_genes(|gene| gene >= 380), &trained, "").err().unwrap(),
        &["0 of the", "subset"],
    );
}

#[test]
fn a_cell_like_no_class_is_unassigned() {
    let cells = |seed, kinds: usize| {
        Cells::new(seed, 300, 300, |cell, gene| if gene / 40 == cell % kinds { 8.0 } else { 1.0 })
            .with("label", |cell| cell % kinds)
    };
    let calls = apply(&cells(6, 3), &cells(5, 2).write().run("predict --label label"), "")
        .unwrap()
        .column("cells.csv", "predicted");
    let unassigned = |kind: usize| calls.iter().skip(kind).step_by(3).filter(|call| *call == "unassigned").count();
    assert!(unassigned(0) + unassigned(1) <= 2 && unassigned(2) >= 95, "{calls:?}");
}

#[test]
fn each_cell_gets_the_model_of_its_type() {
    // The same genes mean opposite things in the two types.
    let cells = |seed| {
        Cells::new(seed, 160, 100, |cell, gene| if gene < 5 && cell % 2 == cell / 80 { 5.0 } else { 1.0 })
            .with("label", |cell| cell % 2)
    };
    let typed = |seed| cells(seed).with("type", |cell| ["T", "B"][cell / 80]);
    let trained = typed(7).write().run("predict --label label --by type");
    assert!(accuracy(&apply(&typed(8), &trained, "").unwrap()) > 0.95);
    assert_says(&apply(&cells(8), &trained, "").err().unwrap(), &["no column `type`"]);
}

#[test]
fn damaged_newer_and_foreign_models_are_refused() {
    let named = |prefix: &str| {
        let mut cells = Cells::of_classes(9, 60, 50, 2);
        cells.genes = (0..50).map(|gene| format!("{prefix}{gene:011}")).collect();
        cells
    };
    let trained = named("ENSG").write().run("predict --label label");
    assert_says(&apply(&named("ENSMUSG"), &trained, "").err().unwrap(), &["human", "mouse", "species"]);
    let whole = String::from_utf8(trained.bytes("model.json")).unwrap();
    let edited = |edit: fn(&mut Value)| {
        let mut model: Value = serde_json::from_str(&whole).unwrap();
        edit(&mut model);
        model.to_string()
    };
    for (content, words) in [
        (whole[..whole.len() / 2].to_string(), "damaged"),
        (edited(|model| model["version"] = json!(2)), "newer version"),
        (edited(|model| model["models"][0]["genes"][0]["index"] = json!(99_999)), "damaged"),
        (edited(|model| model["models"][0]["intercepts"] = json!([])), "damaged"),
    ] {
        fs::write(trained.path("model.json"), content).unwrap();
        assert_says(&apply(&named("ENSG"), &trained, "").err().unwrap(), &["model.json", words]);
    }
}

#[test]
fn a_panel_covers_the_classes_and_works_on_its_own_genes_alone() {
    let files = Cells::of_classes(10, 240, 200, 4).write();
    let panel = files.run("panel --label label --size 9 --include gene150 --exclude GENE0,GENE1");
    let genes: Vec<usize> = panel.column("panel.csv", "gene").iter().map(|gene| gene[4..].parse().unwrap()).collect();
    assert!(genes.len() == 9 && genes[0] == 150 && genes[1..].iter().all(|gene| (2..20).contains(gene)), "{genes:?}");
    assert!(
        panel.result["curve"].as_array().unwrap().len() == 9 && number(&panel.result["curve"][0]["accuracy"]) < 0.4
    );
    assert!(
        panel.column("substitutes.csv", "substitute").iter().all(|gene| !["GENE0", "GENE1"].contains(&gene.as_str()))
    );

    let new = Cells::of_classes(11, 200, 200, 4);
    let [all, measured] =
        [new.clone(), new.keeping_genes(|gene| genes.contains(&gene))].map(|cells| apply(&cells, &panel, "").unwrap());
    assert!(
        all.bytes("cells.csv") == measured.bytes("cells.csv")
            && (accuracy(&all) - number(&panel.result["performance"]["accuracy"])).abs() < 0.05
    );
    assert_eq!(files.run("panel --label label --include GENE7,GENE2").column("panel.csv", "gene"), ["GENE7", "GENE2"]);
    assert_says(&files.refusal("panel --label label --include NOPE"), &["NOPE"]);
}

#[test]
fn a_panel_chosen_on_noise_scores_at_chance() {
    let panel = Cells::new(12, 120, 2000, |_, _| 1.0)
        .with("label", |cell| cell % 2)
        .write()
        .run("panel --label label --size 10");
    assert!(number(&panel.result["performance"]["auc"]) < 0.68);
}

#[test]
fn a_model_travels_to_another_server() {
    let (first, second, cells) = (Server::start(&[]), Server::start(&[]), Cells::of_classes(13, 60, 50, 2));
    let dataset = first.admin.upload(&cells);
    let trained = first.admin.submit(json!({ "kind": "predict", "dataset": dataset, "label": "label" }));
    let model = first.admin.get(&format!("/v1/jobs/{trained}/files/model.json?wait=100")).text();
    let at_home =
        first.admin.submit(json!({ "kind": "apply", "dataset": dataset, "model": trained, "label": "label" }));

    let (client, dataset) = (&second.admin, second.admin.upload(&cells));
    let stored = id(&client.request("POST", "/v1/models", &[], model.clone()).expect(201));
    let by_id = client.submit(json!({ "kind": "apply", "dataset": dataset, "model": stored, "label": "label" }));
    client.delete(&format!("/v1/models/{stored}")).expect(204);
    let by_file = id(&client
        .form("/v1/jobs", &[("kind", "apply"), ("dataset", &dataset), ("label", "label"), ("model@model.json", &model)])
        .expect(202));
    for job in [by_id, by_file] {
        assert_eq!(client.result(&job)["performance"], first.admin.result(&at_home)["performance"]);
    }
    client.form("/v1/models", &[("model@model.json", "{}")]).problem(422, "bad_model");
    client
        .post(
            "/v1/jobs",
            json!({ "kind": "apply", "dataset": dataset, "model": text(&first.data().join("admin-token")) }),
        )
        .problem(404, "not_found");
}

#[test]
fn a_panel_calls_a_sample_of_one_class_as_it_would_among_others() {
    let cells = |seed, is_on: fn(usize) -> bool| {
        let level = move |cell, gene| match (gene < 3, is_on(cell)) {
            (true, true) => 5.0,
            (true, false) => 0.1,
            _ => 1.0,
        };
        Cells::new(seed, 200, 300, level).with("label", move |cell| if is_on(cell) { "on" } else { "off" })
    };
    let trained = cells(1, |cell| cell % 2 == 0).write().run("panel --label label --include GENE0,GENE1,GENE2");
    for negatives in [cells(2, |_| false), cells(2, |_| false).keeping_genes(|gene| gene < 3)] {
        let job = apply(&negatives, &trained, "").unwrap();
        assert!(job.result["cells"] == 200 && accuracy(&job) > 0.98, "{}", job.result["answer"]);
    }
}

#[test]
fn a_panel_tells_the_base_of_a_logarithm_or_asks_for_it() {
    // Like FPKM: neither whole multiples nor of one total.
    let cells = |seed| {
        let counts = Cells::new(seed, 120, 300, |cell, gene| if gene < 5 { 1.0 + (cell % 4) as f64 } else { 1.0 });
        counts
            .mapped(|cell, gene| cell[gene] * (7.0 + (gene as f64).sqrt()))
            .with("label", |cell| (cell % 4) as f64 / 2.0)
    };
    let train = |cells: Cells| cells.write().run("panel --label label --label-type number --size 5");
    let assert_alike = |a: &Finished, b: &Finished| {
        let mut pairs = a.column("cells.csv", "predicted").into_iter().zip(b.column("cells.csv", "predicted"));
        assert!(pairs.all(|(a, b)| (a.parse::<f64>().unwrap() - b.parse::<f64>().unwrap()).abs() < 0.1));
    };
    let logged = |cells: Cells, base: f64| cells.mapped(|cell, gene| (1.0 + cell[gene]).log(base));
    let trained = train(cells(1));
    let plain = apply(&cells(2), &trained, "").unwrap();
    for base in [std::f64::consts::E, 2.0, 10.0] {
        assert_alike(&apply(&logged(cells(2), base), &trained, "").unwrap(), &plain);
    }
    let few = |base| logged(cells(2), base).keeping_genes(|gene| gene < 40);
    assert_says(&apply(&few(2.0), &trained, "").err().unwrap(), &["`log_base`", "log2"]);
    assert_alike(
        &apply(&few(2.0), &trained, "--log-base log2").unwrap(),
        &apply(&few(10.0), &trained, "--log-base log10").unwrap(),
    );

    let counts = |seed| Cells::of_classes(seed, 120, 300, 2);
    let trained = counts(1).write().run("panel --label label --size 5");
    let job = apply(
        &counts(2).log_normalised().mapped(|cell, gene| cell[gene] / 2_f64.ln()).keeping_genes(|gene| gene < 20),
        &trained,
        "",
    )
    .unwrap();
    assert!(job.result["notes"].to_string().contains("read as log2"));
}

#[test]
fn cells_that_a_tiny_assay_finds_nothing_in_are_negatives() {
    let level = |cell, _| if cell % 8 == 0 { 10.0 } else { 0.03 };
    let files = Cells::new(14, 1600, 4, level).with("label", |cell| cell % 8 == 0).write();
    let panel = files.run("panel --label label --size 4");
    assert!(panel.result["cells"] == 1600 && number(&panel.result["performance"]["auc"]) > 0.99);
    assert!(!panel.result["notes"].to_string().contains("droplets"));
}
