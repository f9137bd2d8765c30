use std::{collections::BTreeSet, fs, path::Path};

use crate::support::{ROOT, server::files_under};

/// The first word of each path in `crate::…`, which may be a braced list.
fn used_modules(source: &str) -> Vec<String> {
    let mut used = Vec::new();
    for rest in source.split("crate::").skip(1) {
        let (mut depth, mut word, mut is_first) = (0, String::new(), true);
        for letter in rest.chars() {
            if letter.is_alphanumeric() || letter == '_' {
                word.push(letter);
                continue;
            }
            if !word.is_empty() && std::mem::take(&mut is_first) {
                used.push(word.clone());
            }
            word.clear();
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            is_first |= depth == 1 && letter == ',';
            if depth <= 0 {
                break;
            }
        }
    }
    used
}

#[test]
fn a_module_uses_only_those_after_it_in_the_architectures_table() {
    let page = fs::read_to_string(format!("{ROOT}/docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Row")).take_while(|line| line.starts_with('|'));
    let order: Vec<&str> = rows.flat_map(|row| row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2)).collect();
    let place = |module: &str| order.iter().position(|own| *own == module);
    let (source, mut seen) = (Path::new(ROOT).join("src"), BTreeSet::new());
    for file in files_under(&source) {
        let module = file
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs")
            .to_string();
        let Some(own) = place(&module) else {
            assert!(["lib", "main", "allocator"].contains(&module.as_str()), "{module} is not in the table");
            continue;
        };
        let code = fs::read_to_string(&file).unwrap();
        for used in used_modules(&code) {
            assert!(place(&used).is_none_or(|theirs| theirs >= own), "{file:?} uses {used}");
        }
        assert!(
            Some(own) <= place("store") || !["tokio::", "sqlx::", "axum::"].iter().any(|name| code.contains(name)),
            "{file:?}"
        );
        seen.insert(module);
    }
    assert_eq!(seen.len(), order.len());
}
