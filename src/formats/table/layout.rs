//! Finds the header, the names and the values in the first rows of a matrix.

use std::collections::HashSet;

use super::{Grid, Row, numbers::is_number};
use crate::{
    error::{Error, Result},
    formats::{
        lines::{Lines, excerpt},
        names::{self, is_label_heading, is_missing},
        naming,
    },
};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Value,
    /// A name or a description of the row.
    Label,
    /// No heading and no content.
    Blank,
}

pub struct Layout {
    pub separator: u8,
    /// One for each column.
    pub headings: Vec<String>,
    pub roles: Vec<Role>,
    /// Rows between the header and the values that describe the columns, each as wide as the header.
    pub descriptions: Vec<Vec<String>>,
    /// Titles and comments.
    pub rows_above_header: usize,
    /// The offset of the first row of values.
    pub body_start: usize,
    head: Grid,
    first_row: usize,
}

impl Layout {
    pub fn of(lines: &mut Lines) -> Result<Self> {
        let head = Grid::head(lines)?;
        if head.fields().next() == Some("!Series_title") {
            let advice = "GEO keeps single-cell counts in a series' supplementary files, such as `GSE…_RAW.tar`.";
            return Err(Error::bad_file(&head.name, format!("this is GEO's description of a series. {advice}")));
        }
        let no_matrix = || {
            let advice = "A matrix has a header row, a column of names, and numbers. A cell table goes in `cells`.";
            Error::bad_file(&head.name, format!("no rows of numbers were found. {advice}"))
        };
        let survey = Survey::of(&head).ok_or_else(no_matrix)?;
        let (header, first_row) = survey.header_and_first_row().ok_or_else(no_matrix)?;
        let (rows, width) = (&survey.rows, survey.numeric.len());
        let (body, first) = (&rows[first_row..], rows[first_row]);
        let headings = match header {
            Some(header) if rows[header].extent() > width => {
                return Err(ragged(&head.name, first.line, first.get(0), width, rows[header].extent()));
            }
            Some(header) => survey.aligned(&rows[header], body),
            // htseq-count writes a file like this for each cell.
            None if survey.numeric == [false, true] => vec!["gene".into(), naming::stem(&head.name)],
            None if survey.numeric == [false, false, true] => {
                vec![String::new(), String::new(), naming::stem(&head.name)]
            }
            None => {
                let advice = "Add a first row with the names of the cells or genes.";
                let problem = format!("line {} holds values, but no header is above it. {advice}", first.line);
                return Err(Error::bad_file(&head.name, problem));
            }
        };
        let roles = survey.roles(&headings, body);
        if let Some(column) = (0..width).find(|&column| roles[column] == Role::Value && headings[column].is_empty()) {
            let problem = format!("column {} holds values but has no heading. Name it, or remove it.", column + 1);
            return Err(Error::bad_file(&head.name, problem));
        }
        if !roles.contains(&Role::Value) {
            return Err(no_matrix());
        }
        let between = &rows[header.map_or(0..0, |header| header + 1..first_row)];
        let descriptions = between.iter().map(|row| survey.aligned(row, body)).collect();
        let (rows_above_header, body_start) = (header.unwrap_or(first_row), first.offset);
        Ok(Self {
            separator: head.separator,
            headings,
            roles,
            descriptions,
            rows_above_header,
            body_start,
            head,
            first_row,
        })
    }

    fn columns(&self, role: Role) -> impl Iterator<Item = usize> + Clone {
        (0..self.roles.len()).filter(move |&column| self.roles[column] == role)
    }

    pub fn value_columns(&self) -> impl Iterator<Item = usize> + Clone {
        self.columns(Role::Value)
    }

    pub fn label_columns(&self) -> impl Iterator<Item = usize> + Clone {
        self.columns(Role::Label)
    }

    /// The first few fields of a column.
    pub fn preview(&self, column: usize) -> Vec<&str> {
        self.head.rows().skip(self.first_row).map(|row| row.get(column)).collect()
    }

    pub fn names_genes(&self) -> bool {
        self.label_columns().any(|column| names::is_gene_heading(&self.headings[column]))
    }
}

/// Where the numbers lie in the first rows.
struct Survey<'a> {
    rows: Vec<Row<'a>>,
    /// For each field of each row, whether it is a number.
    numbers: Vec<Vec<bool>>,
    /// For each column of a typical row, whether it holds mostly numbers.
    numeric: Vec<bool>,
}

/// Whether at least half of the fields that are not missing are numbers.
fn mostly_numbers<'a>(fields: impl Iterator<Item = (&'a str, Option<&'a bool>)>) -> bool {
    let (mut numbers, mut texts) = (0, 0);
    for (text, is_number) in fields {
        match is_number {
            Some(true) => numbers += 1,
            _ => texts += usize::from(!is_missing(text)),
        }
    }
    numbers > 0 && numbers >= texts
}

impl<'a> Survey<'a> {
    fn of(head: &'a Grid) -> Option<Self> {
        let rows: Vec<Row> = head.rows().collect();
        let numbers: Vec<Vec<bool>> = rows.iter().map(|row| row.fields().map(is_number).collect()).collect();
        // Titles come first, so the later rows with numbers show what a row of values is like.
        let mut typical: Vec<usize> = (0..rows.len()).filter(|&row| numbers[row].contains(&true)).collect();
        typical.drain(..typical.len() / 2);
        let widths = || typical.iter().map(|&row| rows[row].width());
        let width = widths().max_by_key(|&width| (widths().filter(|&other| other == width).count(), width))?;
        let is_numeric =
            |column| mostly_numbers(typical.iter().map(|&row| (rows[row].get(column), numbers[row].get(column))));
        let numeric = (0..width).map(is_numeric).collect();
        Some(Self { rows, numbers, numeric })
    }

    fn numeric_columns(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.numeric.len()).filter(|&column| self.numeric[column])
    }

    fn holds_values(&self, row: usize) -> bool {
        mostly_numbers(self.numeric_columns().map(|column| (self.rows[row].get(column), self.numbers[row].get(column))))
    }

    /// Whether a row spans the table, unlike a title.
    fn is_full(&self, row: usize) -> bool {
        // One field short is R's header, which is all names or all numbers, unlike `Counts, 2024`.
        let is_uniform = !self.numbers[row].contains(&false) || !self.holds_values(row);
        let (row, width) = (self.rows[row], self.numeric.len());
        let is_comment = row.get(0).starts_with('#') && row.extent() + 1 < width;
        let is_filled = row.filled() * 2 > self.numeric_columns().count() && (row.filled() > 1 || width == 2);
        !is_comment && is_filled && row.width() + usize::from(is_uniform) >= width
    }

    /// Whether a row below the header gives units or labels, and is not a row of values with faults in it.
    fn describes_columns(&self, row: usize) -> bool {
        let fields = || self.numeric_columns().map(|column| self.rows[row].get(column));
        let name = (0..self.numeric.len())
            .filter(|&column| !self.numeric[column])
            .map(|column| self.rows[row].get(column))
            .find(|text| !text.is_empty());
        let is_text = !self.holds_values(row) && fields().any(|text| !is_missing(text) && !text.starts_with('#'));
        name.is_some_and(names::is_property) || is_text && (name.is_none() || fields().count() >= 3)
    }

    fn header_and_first_row(&self) -> Option<(Option<usize>, usize)> {
        let (rows, width) = (&self.rows, self.numeric.len());
        let first_full = (0..rows.len()).find(|&row| self.is_full(row))?;
        let first_numbers = (first_full..rows.len()).find(|&row| self.holds_values(row))?;
        let distinct = |row: usize| rows[row].fields().collect::<HashSet<_>>().len();
        let merit = |&row: &usize| {
            let (corner, mut fields) = (rows[row].get(0), rows[row].fields());
            let is_headed = fields.any(|text| names::is_gene_heading(text) || names::is_cell_heading(text));
            (rows[row].extent() <= width, distinct(row), is_headed, names::is_name_heading(corner))
        };
        let header =
            (first_full..first_numbers).rev().filter(|&row| self.is_full(row)).max_by_key(merit).or_else(|| {
                // Cells may be numbered, and genes too.
                let row = rows[first_numbers];
                let starts_as_header = row.width() + 1 == width || names::is_name_heading(row.get(0));
                (starts_as_header && distinct(first_numbers) >= row.filled()).then_some(first_numbers)
            });
        let first_row = match header {
            Some(header) => (header + 1..rows.len()).find(|&row| !self.describes_columns(row))?,
            None => first_numbers,
        };
        Some((header, first_row))
    }

    /// The fields of a header row, one for each column. R leaves out the one above the row names.
    fn aligned(&self, row: &Row, body: &[Row]) -> Vec<String> {
        let width = self.numeric.len();
        let extent = body.iter().map(Row::extent).max().unwrap_or_default().min(width);
        // A spreadsheet pads such a row at its end.
        let is_short = row.width() < width || row.width() == width && !self.numeric[0] && !is_label_heading(row.get(0));
        let corner =
            (is_short && row.extent() + 1 == extent && !names::is_gene_heading(row.get(0)) && !row.get(0).is_empty())
                .then_some("");
        corner.into_iter().chain(row.fields()).chain(std::iter::repeat("")).take(width).map(Into::into).collect()
    }

    fn roles(&self, headings: &[String], body: &[Row]) -> Vec<Role> {
        let width = self.numeric.len();
        let content = |column: usize| body.iter().map(move |row| row.get(column));
        let has_digit = |column: usize| headings[column].contains(|c: char| c.is_ascii_digit());
        let is_barcode = |column: usize| names::barcode(&headings[column]).is_some();
        let are_barcodes = names::share(headings, |heading| names::barcode(heading).is_some()) > 0.8;
        let plain_values = || self.numeric_columns().filter(|&column| !is_label_heading(&headings[column]));
        let (first_value, last_plain) =
            (plain_values().next().unwrap_or(width), plain_values().next_back().unwrap_or(0));
        let last_value = self.numeric_columns().next_back().unwrap_or_default();
        let has_gaps = self.numeric_columns().any(|column| content(column).any(is_missing));
        // Such as Entrez IDs under a heading that we do not know.
        let is_like_the_last = is_barcode(0) || has_digit(0) && has_digit(width - 1);
        let distinct_ids = content(0).filter_map(|text| text.parse::<u64>().ok()).collect::<HashSet<_>>().len();
        let starts_with_ids = !self.numeric.contains(&false) && !is_like_the_last && distinct_ids == body.len().max(10);
        let role = |column: usize| match (self.numeric[column], headings[column].as_str()) {
            (false, "") if content(column).all(str::is_empty) => Role::Blank,
            (true, "") if column > first_value => Role::Value,
            _ if is_barcode(column) => Role::Value,
            // Short gene symbols can spell such a heading.
            (true, heading) if (first_value..last_plain).contains(&column) && names::is_name_heading(heading) => {
                Role::Value
            }
            (_, heading) if is_label_heading(heading) => Role::Label,
            (true, _) if column == 0 && starts_with_ids || are_barcodes && !has_digit(column) => Role::Label,
            (true, _) => Role::Value,
            // Nothing in the first rows says what it is, and values must not be lost as text.
            _ if content(column).all(is_missing)
                && column > 0
                && (has_gaps || (first_value..last_value).contains(&column) || has_digit(column)) =>
            {
                Role::Value
            }
            _ => Role::Label,
        };
        let mut roles: Vec<Role> = (0..width).map(role).collect();
        // As in `cell,gene,total`.
        if !roles.contains(&Role::Value) && names::is_total(&headings[last_value]) {
            roles[last_value] = Role::Value;
        }
        roles
    }
}

pub fn ragged(file: &str, line: usize, row_name: &str, found: usize, expected: usize) -> Error {
    let advice = "A value was lost or added, or the file is truncated: correct the line or export the table again.";
    let name = excerpt(row_name.as_bytes());
    Error::bad_file(file, format!("line {line} (`{name}`) has {found} fields, where {expected} are expected. {advice}"))
}
