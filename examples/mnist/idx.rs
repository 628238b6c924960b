//! The IDX files in which MNIST and its relatives come.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use flate2::read::GzDecoder;
use ndarray::{Array, Array1, Array3, Dimension, IxDyn, s};

use crate::Result;

/// Grey images, and the class of each.
pub struct Digits {
    pub images: Array3<u8>,
    pub labels: Array1<u8>,
}

impl Digits {
    /// `part` is `train` or `t10k`.
    pub fn read(folder: &Path, part: &str) -> Result<Self> {
        let digits = Self { images: read(folder, part, "images")?, labels: read(folder, part, "labels")? };
        if digits.images.dim().0 != digits.labels.len() || digits.images.is_empty() {
            return Err(
                format!("{part}: {} images do not fit {} labels", digits.images.dim().0, digits.labels.len()).into()
            );
        }
        Ok(digits)
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        Self {
            images: self.images.slice(s![range.clone(), .., ..]).to_owned(),
            labels: self.labels.slice(s![range]).to_owned(),
        }
    }
}

fn read<D: Dimension>(folder: &Path, part: &str, what: &str) -> Result<Array<u8, D>> {
    let axes = D::default().ndim();
    let names = ["-", "."].map(|joint| format!("{part}-{what}{joint}idx{axes}-ubyte"));
    let mut paths = names.iter().flat_map(|name| [folder.join(name), folder.join(format!("{name}.gz"))]);
    let path = paths.find(|path| path.is_file()).ok_or(format!("{} has no {}[.gz]", folder.display(), names[0]))?;
    let parse = || -> Result<_> {
        let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
        match path.extension() {
            Some(ending) if ending == "gz" => GzDecoder::new(file).read_to_end(&mut bytes)?,
            _ => file.read_to_end(&mut bytes)?,
        };
        let body = bytes.strip_prefix(&[0, 0, 8, axes as u8]).and_then(|rest| rest.split_at_checked(4 * axes));
        let (sizes, values) = body.ok_or("not an IDX file of bytes")?;
        let shape: Vec<usize> = sizes.as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
        let array = Array::from_shape_vec(IxDyn(&shape), values.to_vec());
        Ok(array
            .map_err(|_| format!("{} bytes do not fit the shape {shape:?}", values.len()))?
            .into_dimensionality()?)
    };
    parse().map_err(|error| format!("{}: {error}", path.display()).into())
}
