//! Reads the rows of a matrix table on every thread.

use super::{
    fields::{self, Cursor},
    layout::{Layout, Role, ragged},
    numbers::Numbers,
};
use crate::{
    dataset::stored_value,
    error::Result,
    formats::{ImportOptions, limits, lines::Lines, names, sparse::Entries},
};

/// Some rows of the table. The lines of `entries` are rows, and its indices count the columns of values.
pub struct Rows<'a> {
    pub count: usize,
    pub entries: Entries,
    /// For each label column, its text in each row.
    pub labels: Vec<Vec<String>>,
    /// Totals and remarks, by their first words.
    pub skipped: Vec<String>,
    numbers: Numbers<'a>,
}

/// Hands the rows to `collect` in order, a block at a time.
pub fn read(
    lines: Lines,
    layout: &Layout,
    options: &ImportOptions,
    mut collect: impl FnMut(Rows) -> Result<()> + Send,
) -> Result<()> {
    let file = lines.name;
    let mut numbers = Numbers::new(file, layout.separator, options);
    let mut stretches: Vec<(Role, std::ops::Range<usize>)> = Vec::new();
    for (column, &role) in layout.roles.iter().enumerate() {
        match stretches.last_mut() {
            Some((Role::Value, columns)) if role == Role::Value => columns.end += 1,
            _ => stretches.push((role, column..column + 1)),
        }
    }
    let parser = Parser { file, layout, stretches, numbers: numbers.clone() };
    let mut nonzeros = 0;
    lines.parse_in_parallel(
        |block, line| parser.block(block, line),
        |rows| {
            nonzeros += rows.entries.nonzeros();
            limits::check_nonzeros(file, nonzeros)?;
            numbers.absorb(rows.numbers.clone());
            collect(rows)
        },
    )?;
    numbers.finish()
}

struct Parser<'a> {
    file: &'a str,
    layout: &'a Layout,
    /// The columns, with neighbouring columns of values taken together.
    stretches: Vec<(Role, std::ops::Range<usize>)>,
    numbers: Numbers<'a>,
}

impl<'a> Parser<'a> {
    fn block(&self, block: &[u8], line: usize) -> Result<Rows<'a>> {
        let labels = vec![Vec::new(); self.layout.label_columns().count()];
        let mut rows =
            Rows { count: 0, entries: Entries::default(), labels, skipped: Vec::new(), numbers: self.numbers.clone() };
        let mut cursor = Cursor { rest: block, line, separator: self.layout.separator };
        while !cursor.rest.is_empty() {
            match self.remark(cursor.clone()) {
                Some(remark) => {
                    cursor.record().for_each(drop);
                    rows.skipped.extend(Some(remark).filter(|remark| !remark.is_empty()));
                }
                None => self.row(&mut cursor, &mut rows)?,
            }
        }
        Ok(rows)
    }

    /// The first words of a row that holds no data: a blank one, a total, a comment or a footnote.
    fn remark(&self, mut cursor: Cursor) -> Option<String> {
        let mut filled = cursor.record().filter(|field| !field.trim_ascii().is_empty());
        let Some(first) = filled.next() else { return Some(String::new()) };
        let first = String::from_utf8_lossy(&first);
        let is_total = names::is_total(&first);
        let is_note = first.starts_with(['#', '`']) && !first.starts_with("#N") || first.trim().contains(' ');
        let is_comment = first.starts_with("# ") || self.layout.separator == b' ' && first == "#";
        // Below a header of several rows, pandas gives the heading of the names a row of its own.
        let is_heading = || names::is_gene_heading(&first) || names::is_cell_heading(&first);
        (is_total || is_comment || filled.next().is_none() && (is_note || is_heading())).then(|| names::clean(&first))
    }

    fn row(&self, cursor: &mut Cursor, rows: &mut Rows) -> Result<()> {
        let start = cursor.clone();
        let miscounted = || {
            let fields: Vec<_> = start.clone().record().collect();
            ragged(self.file, start.line, &String::from_utf8_lossy(&fields[0]), fields.len(), self.layout.roles.len())
        };
        let (mut labels, mut index, mut ended) = (rows.labels.iter_mut(), 0, false);
        for (role, columns) in &self.stretches {
            let mut column = columns.start;
            while column < columns.end {
                if *role == Role::Value && !ended {
                    // The last is left to `field`, which knows the ways in which a line can end.
                    let indices = index..index + (columns.end - column - 1) as u32;
                    let count =
                        plain_values(cursor, indices, rows.count as u32, &mut rows.entries, rows.numbers.trusts_points);
                    (column, index) = (column + count as usize, index + count);
                }
                if ended && *role == Role::Value {
                    return Err(miscounted());
                }
                let field;
                (field, ended) = if ended { (Default::default(), true) } else { cursor.field() };
                match role {
                    Role::Value => {
                        let value = rows.numbers.read(&field, start.line, &self.layout.headings[column]);
                        let is_ragged = |_: &_| start.clone().record().count() != self.layout.roles.len();
                        let value = value.map_err(|fault| if is_ragged(&fault) { miscounted() } else { fault })?;
                        rows.entries.push(rows.count as u32, index, value);
                        index += 1;
                    }
                    Role::Label => {
                        labels.next().expect("one for each").push(fields::text(self.file, start.line, &field)?)
                    }
                    Role::Blank => {}
                }
                column += 1;
            }
        }
        if !ended && cursor.record().any(|extra| !extra.trim_ascii().is_empty()) {
            return Err(miscounted());
        }
        rows.count += 1;
        Ok(())
    }
}

/// Reads values for `indices` as long as each is a bare number with a separator behind it. Returns how many.
fn plain_values(
    cursor: &mut Cursor,
    indices: std::ops::Range<u32>,
    row: u32,
    entries: &mut Entries,
    trusts_points: bool,
) -> u32 {
    let separator = cursor.separator;
    let repeated = |zero: &[u8]| u128::from_le_bytes(std::array::from_fn(|at| zero[at % zero.len()]));
    let (zeros, float_zeros) = (repeated(&[b'0', separator]), repeated(&[b'0', b'.', b'0', separator]));
    let (mut text, mut index) = (cursor.rest, indices.start);
    while index < indices.end
        && let Some(window) = text.first_chunk::<16>()
    {
        // Most values are zero, and one comparison passes up to eight of them.
        let word = u128::from_le_bytes(*window);
        let count = ((word ^ zeros).trailing_zeros() / 16).min(indices.end - index);
        let float_count = ((word ^ float_zeros).trailing_zeros() / 32).min(indices.end - index);
        (text, index) = (&text[(2 * count + 4 * float_count) as usize..], index + count + float_count);
        if count == 8 || float_count == 4 || index == indices.end {
            continue;
        }
        let (value, length) = match *text {
            [digit @ b'0'..=b'9', next, ..] if next == separator => (f32::from(digit - b'0'), 1),
            _ => match fast_float2::parse_partial::<f64, _>(text) {
                Ok((value, length))
                    if value.is_finite()
                        && text.get(length) == Some(&separator)
                        && (trusts_points || !text[..length].contains(&b'.')) =>
                {
                    (stored_value(value), length)
                }
                _ => break,
            },
        };
        entries.push(row, index, value);
        (text, index) = (&text[length + 1..], index + 1);
    }
    cursor.rest = text;
    index - indices.start
}
