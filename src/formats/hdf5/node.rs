//! Groups and arrays of an HDF5 file. All access goes through here, so that a file can never lead to another.

use std::{ops::Range, path::Path};

use rust_hdf5::{DatatypeMessage, H5Attribute, H5Dataset, H5File, H5Group, LinkClass, dataset::StorageLayout};

use crate::{
    dataset::stored_value,
    error::{Error, Result},
    formats::{input::damaged, limits, names::clean},
};

pub struct Hdf5File<'a> {
    pub name: &'a str,
    pub path: &'a Path,
    file: H5File,
    /// In bytes: more than the whole file could unpack to.
    largest_chunk: u64,
}

impl<'a> Hdf5File<'a> {
    pub fn open(path: &'a Path, name: &'a str) -> Result<Self> {
        // Locks are not available on many cluster file systems.
        let file = H5File::options().no_locking().open(path).map_err(|cause| damaged(name, cause))?;
        let largest_chunk = std::fs::metadata(path)?.len().saturating_mul(limits::MAX_PACKING_RATIO).max(64 << 20);
        Ok(Self { name, path, file, largest_chunk })
    }

    pub fn root(&self) -> Node<'_> {
        Node { file: self, path: String::new(), object: Object::Group(self.file.root_group()) }
    }
}

pub struct Node<'a> {
    pub file: &'a Hdf5File<'a>,
    pub path: String,
    object: Object,
}

enum Object {
    Group(H5Group),
    Array(H5Dataset),
}

impl<'a> Node<'a> {
    pub fn fault(&self, problem: impl std::fmt::Display) -> Error {
        damaged(self.file.name, format!("at `{}`: {problem}", self.path))
    }

    pub fn checked<T>(&self, result: rust_hdf5::Result<T>) -> Result<T> {
        result.map_err(|cause| self.fault(cause))
    }

    pub fn is_group(&self) -> bool {
        matches!(self.object, Object::Group(_))
    }

    /// None for an array.
    pub fn members(&self) -> Result<Vec<String>> {
        match &self.object {
            Object::Group(group) => self.checked(group.link_names()),
            Object::Array(_) => Ok(Vec::new()),
        }
    }

    pub fn find(&self, path: &str) -> Result<Option<Node<'a>>> {
        let mut parts = path.split('/');
        let first = self.member(parts.next().unwrap_or_default())?;
        parts.try_fold(first, |node, part| node.map_or(Ok(None), |node| node.member(part)))
    }

    pub fn require(&self, path: &str) -> Result<Node<'a>> {
        self.find(path)?.ok_or_else(|| self.fault(format!("`{path}` is missing")))
    }

    fn member(&self, name: &str) -> Result<Option<Node<'a>>> {
        let Object::Group(group) = &self.object else { return Ok(None) };
        let Ok(link) = group.link_class(name) else { return Ok(None) };
        let path = format!("{}/{name}", self.path);
        let elsewhere = || {
            let advice = "Save a copy that holds all of its data itself.";
            Err(Error::bad_file(self.file.name, format!("`{path}` is a link or lies in another file. {advice}")))
        };
        // A soft link too can lead through an external one.
        if !matches!(link, LinkClass::Hard) {
            return elsewhere();
        }
        let object = match group.group(name) {
            Ok(group) => Object::Group(group),
            Err(_) => {
                let array = self.checked(self.file.file.dataset(&path))?;
                let is_virtual = self.checked(array.storage_layout())? == StorageLayout::Virtual;
                if is_virtual || !self.checked(array.external_files())?.is_empty() {
                    return elsewhere();
                }
                // The library makes room for a whole chunk before it looks at it.
                let chunk = array
                    .chunk_dims()
                    .unwrap_or_default()
                    .into_iter()
                    .fold(array.element_size() as u64, u64::saturating_mul);
                if chunk > self.file.largest_chunk {
                    return Err(self.fault(format!("`{name}` claims chunks of {chunk} bytes")));
                }
                Object::Array(array)
            }
        };
        Ok(Some(Node { file: self.file, path, object }))
    }

    fn attribute(&self, name: &str) -> Option<H5Attribute> {
        match &self.object {
            Object::Group(group) => group.attr(name).ok(),
            Object::Array(array) => array.attr(name).ok(),
        }
    }

    pub fn texts_attribute(&self, name: &str) -> Option<Vec<String>> {
        self.attribute(name)?.read_strings_lossy().ok()
    }

    pub fn text_attribute(&self, name: &str) -> Option<String> {
        self.texts_attribute(name)?.pop()
    }

    pub fn sizes_attribute(&self, name: &str) -> Option<Vec<u64>> {
        self.attribute(name)?.read_numeric_as().ok()
    }

    pub fn array(&self) -> Result<&H5Dataset> {
        match &self.object {
            Object::Array(array) => Ok(array),
            Object::Group(_) => Err(self.fault("a group stands where an array should")),
        }
    }

    pub fn shape(&self) -> Result<Vec<usize>> {
        Ok(self.checked(self.array()?.shape())?.into_iter().map(|size| size as usize).collect())
    }

    pub fn datatype(&self) -> Result<DatatypeMessage> {
        self.checked(self.array()?.datatype())
    }

    /// The length of an array with an item for each cell or gene, which is safe to read whole.
    pub fn list_length(&self) -> Result<usize> {
        let length = self.shape()?.into_iter().fold(1, usize::saturating_mul);
        limits::check(self.file.name, length.saturating_sub(1) as u64, limits::MAX_BARCODES, "cells or genes")?;
        let bytes = length.saturating_mul(self.array()?.element_size());
        limits::check(self.file.name, bytes as u64, limits::MAX_TABLE_BYTES, "bytes in one column")?;
        Ok(length)
    }

    pub fn integers(&self) -> Result<Vec<i64>> {
        self.list_length()?;
        self.checked(self.array()?.read_numeric_as())
    }

    /// A list of anything as text, empty where a value is missing. None if it is no plain list.
    pub fn texts(&self) -> Result<Option<Vec<String>>> {
        if self.is_group() || self.shape()?.iter().skip(1).any(|&size| size != 1) {
            return Ok(None);
        }
        let array = self.array()?;
        if self.list_length()? == 0 {
            return Ok(Some(Vec::new()));
        }
        Ok(Some(match self.datatype()? {
            DatatypeMessage::FixedString { .. } | DatatypeMessage::VarLenString { .. } => {
                self.checked(array.read_strings_lossy())?.iter().map(|text| clean(text)).collect()
            }
            DatatypeMessage::FloatingPoint { size, .. } => {
                self.checked(array.read_numeric_as())?.into_iter().map(|number| float_text(number, size)).collect()
            }
            DatatypeMessage::FixedPoint { signed: false, .. } => {
                self.checked(array.read_numeric_as())?.iter().map(u64::to_string).collect()
            }
            DatatypeMessage::FixedPoint { .. } => self.integers()?.iter().map(i64::to_string).collect(),
            DatatypeMessage::Enum { .. } => self.integers()?.into_iter().map(truth_text).collect(),
            _ => return Ok(None),
        }))
    }

    pub fn names(&self) -> Result<Vec<String>> {
        self.texts()?.ok_or_else(|| self.fault("this is not a list of names"))
    }

    /// Some rows of an array of numbers, row after row.
    pub fn values(&self, rows: Range<usize>) -> Result<Vec<f32>> {
        let array = self.array()?;
        let mut counts: Vec<u64> = self.shape()?.into_iter().map(|size| size as u64).collect();
        let mut starts = vec![0; counts.len()];
        if rows.is_empty() || counts.is_empty() || counts.contains(&0) {
            return Ok(Vec::new());
        }
        (starts[0], counts[0]) = (rows.start as u64, rows.len() as u64);
        self.checked(match self.datatype()? {
            DatatypeMessage::FloatingPoint { size: ..=4, .. } => array.read_numeric_slice_as(&starts, &counts),
            DatatypeMessage::FloatingPoint { .. } => {
                array.read_numeric_slice_as(&starts, &counts).map(|wide| wide.into_iter().map(stored_value).collect())
            }
            DatatypeMessage::FixedPoint { size: ..=4, signed: true, .. } => {
                let counts = array.read_numeric_slice_as(&starts, &counts);
                counts.map(|counts| counts.into_iter().map(|count: i32| count as f32).collect())
            }
            _ => {
                let counts = array.read_numeric_slice_as(&starts, &counts);
                counts.map(|counts| counts.into_iter().map(|count: i64| count as f32).collect())
            }
        })
    }

    /// How many rows to read at once for about `values` values: whole chunks, so that none is unpacked twice.
    pub fn rows_at_once(&self, values: usize) -> Result<usize> {
        const MOST_VALUES: usize = 16 << 20;
        let width = self.shape()?.into_iter().skip(1).fold(1, usize::saturating_mul).max(1);
        let chunk = self.array()?.chunk_dims().and_then(|sizes| sizes.first().copied()).unwrap_or(1).max(1) as usize;
        Ok(((values / width / chunk).max(1) * chunk).min(MOST_VALUES / width).max(1))
    }
}

/// With no more digits than a float of `bytes` bytes holds.
pub fn float_text(number: f64, bytes: u32) -> String {
    if bytes <= 4 { (number as f32).to_string() } else { number.to_string() }
}

pub fn truth_text(truth: i64) -> String {
    if truth == 0 { "False" } else { "True" }.into()
}
