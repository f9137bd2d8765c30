//! `coterie study`: the papers' experiments.

use clap::{ArgMatches, Command};

use super::{flags, run::Destination};
use crate::{
    analysis::fields,
    error::Result,
    formats,
    study::{functional, grouping},
};

pub fn command() -> Command {
    let study = |name: &'static str, about: &'static str, fields, needs_matrix| {
        let data = [flags::matrix().long("matrix").required(needs_matrix), flags::out()];
        Command::new(name)
            .about(about)
            .args(data)
            .args(flags::from_fields(fields, "Parameters"))
            .args(flags::import_flags())
    };
    Command::new("study")
        .about("Run a paper's experiment again")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            study(
                "grouping",
                "Simulate labels on your matrix, and see which of their causes are found",
                fields::of::<grouping::Parameters>(),
                true,
            ),
            study(
                "functional",
                "Compare functional clustering with the usual methods",
                fields::of::<functional::Parameters>(),
                false,
            ),
        ])
}

pub fn main(matches: &ArgMatches) -> Result<()> {
    let (name, matches) = matches.subcommand().expect("clap requires a study");
    let destination = Destination::new(matches)?;
    let findings = if name == "grouping" {
        flags::parse::<grouping::Parameters>(matches)?
            .run(&flags::import(matches, formats::import)?, &flags::progress_bar())?
    } else {
        let parameters: functional::Parameters = flags::parse(matches)?;
        let dataset = if matches.contains_id("matrix") {
            Some(flags::import(matches, formats::import)?)
        } else {
            flags::use_threads(matches).map(|()| None)?
        };
        parameters.run(dataset.as_ref(), &flags::progress_bar())?
    };
    let answer = findings.write(destination.staging())?;
    destination.publish(&answer)
}
