//! `coterie run`: one job, with no server.

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::{ArgMatches, Command};
use tempfile::TempDir;

use super::flags;
use crate::{
    analysis::{self, Analysis, Kind},
    error::{Error, Result},
    formats, report,
};

pub fn command() -> Command {
    let for_kind = |kind: &'static Kind| {
        let data = [flags::matrix().long("matrix"), flags::out()];
        Command::new(kind.name)
            .about(kind.help)
            .args(data)
            .args(flags::from_fields(kind.fields, "Parameters"))
            .args(flags::import_flags())
    };
    let command = Command::new("run").about("Run one job and write its files into a folder");
    command.subcommand_required(true).arg_required_else_help(true).subcommands(analysis::kinds().iter().map(for_kind))
}

pub fn main(matches: &ArgMatches) -> Result<()> {
    let (name, matches) = matches.subcommand().expect("clap requires a kind");
    let kind = analysis::kind(name)?;
    let analysis = Analysis::parse(kind, flags::values(kind.fields, matches))?;
    let destination = Destination::new(matches)?;
    let dataset = flags::import(matches, formats::import)?;
    let outcome = analysis.run(&dataset, &flags::progress_bar())?;
    let answer = report::write(&outcome, &dataset, destination.staging())?;
    let notes: String = outcome.notes.iter().map(|note| format!("Note: {}\n", note.message)).collect();
    destination.publish(&format!("{notes}\n{answer}"))
}

/// The folder `--out`. Files are written beside it first, so that a failure leaves what was there.
pub struct Destination {
    out: PathBuf,
    staging: TempDir,
    inputs: Vec<PathBuf>,
}

impl Destination {
    pub fn new(matches: &ArgMatches) -> Result<Self> {
        let out: PathBuf = matches.get_one("out").cloned().expect("clap requires it");
        let staging = fs::create_dir_all(&out).and_then(|()| tempfile::tempdir_in(&out));
        let staging = staging.map_err(|cause| {
            Error::invalid_parameter("--out", format!("cannot be written ({}): {cause}", out.display()))
        })?;
        let inputs = ["matrix", "cells"].into_iter().flat_map(|flag| flags::sources(matches, flag));
        Ok(Self { out, staging, inputs: inputs.filter_map(|input| input.path.canonicalize().ok()).collect() })
    }

    pub fn staging(&self) -> &Path {
        self.staging.path()
    }

    /// Moves the files into place, unless one would replace an input, and prints `summary`.
    pub fn publish(self, summary: &str) -> Result<()> {
        let names: Vec<_> = fs::read_dir(self.staging())?.map(|entry| Ok(entry?.file_name())).collect::<Result<_>>()?;
        // In an input folder, every file is the user's until a run has written there.
        let is_fresh = !self.out.join(report::RESULT).exists();
        let is_input = |target: PathBuf| {
            self.inputs.iter().any(|input| *input == target || is_fresh && Some(input.as_path()) == target.parent())
        };
        if let Some(name) = names.iter().find(|name| self.out.join(name).canonicalize().is_ok_and(is_input)) {
            let problem =
                format!("holds the input {}, which a result would replace. Choose another folder.", name.display());
            return Err(Error::invalid_parameter("--out", problem));
        }
        names.iter().try_for_each(|name| fs::rename(self.staging().join(name), self.out.join(name)))?;
        flags::say(&format!("{summary}\nThe report is {}", self.out.join(report::REPORT).display()));
        Ok(())
    }
}
