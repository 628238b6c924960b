//! Results as `.npy` files, for NumPy and scikit-learn.

use std::io::{Error, ErrorKind, Result, Seek, Write};
use std::marker::PhantomData;

use ndarray_npy::WritableElement;
use ndarray_npy::npy::header::{Header, Layout};

/// Writes a two-dimensional `.npy` array row by row, without knowing how many rows will come.
#[derive(Debug)]
pub struct ArrayWriter<T, W> {
    output: W,
    rows: usize,
    columns: usize,
    element: PhantomData<T>,
}

impl<T: WritableElement, W: Write + Seek> ArrayWriter<T, W> {
    /// Starts an array at the beginning of `output`, which is best buffered.
    pub fn new(output: W, columns: usize) -> Result<Self> {
        let mut writer = Self { output, rows: 0, columns, element: PhantomData };
        writer.write_header()?;
        Ok(writer)
    }

    /// Adds a row.
    pub fn push(&mut self, row: &[T]) -> Result<()> {
        if row.len() != self.columns {
            let problem = format!("a row of {} values does not fit {} columns", row.len(), self.columns);
            return Err(Error::new(ErrorKind::InvalidInput, problem));
        }
        T::write_slice(row, &mut self.output).map_err(Error::other)?;
        self.rows += 1;
        Ok(())
    }

    /// Makes the output a whole array of the rows so far. Those added later count from the next call.
    pub fn flush(&mut self) -> Result<()> {
        self.write_header()?;
        self.output.seek(std::io::SeekFrom::End(0))?;
        self.output.flush()
    }

    /// Padding gives the header of any shape with two axes the same length.
    fn write_header(&mut self) -> Result<()> {
        let shape = vec![self.rows, self.columns];
        let header = Header { type_descriptor: T::type_descriptor(), layout: Layout::Standard, shape };
        self.output.rewind()?;
        self.output.write_all(&header.to_bytes().map_err(Error::other)?)
    }
}

#[test]
fn an_array_is_whole_after_every_flush() {
    use ndarray_npy::ReadNpyExt;

    let mut array = ArrayWriter::new(std::io::Cursor::new(Vec::new()), 2).unwrap();
    let rows = [[1u16, 2], [3, 4], [5, 258]];
    for count in 1..=rows.len() {
        array.push(&rows[count - 1]).and_then(|()| array.flush()).unwrap();
        let read = ndarray::Array2::<u16>::read_npy(&array.output.get_ref()[..]).unwrap();
        assert_eq!(read, ndarray::arr2(&rows[..count]));
    }
    assert!(array.push(&[1]).is_err());
}
