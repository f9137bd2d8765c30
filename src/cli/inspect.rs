//! `coterie inspect`: say what a file holds.

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::flags;
use crate::{
    dataset::{ColumnType, Summary},
    error::{Result, short_list},
    formats,
};

pub fn command() -> Command {
    let json =
        Arg::new("json").long("json").action(ArgAction::SetTrue).help("Print what the API would say of the data set");
    Command::new("inspect")
        .about("Read a data set and say what is in it")
        .args([flags::matrix(), json])
        .args(flags::import_flags())
}

pub fn main(matches: &ArgMatches) -> Result<()> {
    let summary = flags::import(matches, formats::import_unhashed)?.summary();
    flags::say(&if matches.get_flag("json") { serde_json::to_string_pretty(&summary)? } else { describe(&summary) });
    Ok(())
}

fn describe(summary: &Summary) -> String {
    let Summary { cells, genes, nonzeros, total, units, .. } = summary;
    let units = format!("{units:?}").to_lowercase();
    let mut lines = vec![format!(
        "{cells} cells, {genes} genes, {nonzeros} non-zero values that sum to {}; units: {units}",
        (total * 1e3).round() / 1e3
    )];
    for column in &summary.columns {
        let levels: Vec<String> = column.levels.iter().map(|(level, count)| format!("{level} ({count})")).collect();
        let content = match column.r#type {
            ColumnType::Numeric if !(1..=12).contains(&levels.len()) => "numbers".into(),
            ColumnType::Categorical if levels.is_empty() => "text".into(),
            _ => short_list(&levels, 12),
        };
        let missing = if column.missing > 0 { format!("; {} missing", column.missing) } else { String::new() };
        lines.push(format!("Column {}: {content}{missing}", column.name));
    }
    lines.extend(summary.embeddings.iter().map(|name| format!("Embedding {name}")));
    lines.extend(summary.notes.iter().map(|note| format!("Note: {}", note.message)));
    lines.join("\n")
}
