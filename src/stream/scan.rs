use std::ops::Range;

use ndarray::ArrayView3;

use super::frames::Frames;

/// The path of a small grid's window over a still image. Each image becomes one episode: beliefs start afresh at its
/// first position, and transitions learn how patterns move through the window.
///
/// ```
/// use destin::topology::Scan;
/// use ndarray::Array3;
///
/// let scan = Scan::serpentine([8, 8], 0..21, 0..21, 4);
/// let mut network = destin::Network::grid(8, 8, 1).sequential()?;
/// let results = network.process(scan.frames(Array3::zeros((28, 28, 1)).view()))?;
/// assert_eq!(results.len(), 36);
/// # destin::Result::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scan {
    /// The window's width and height.
    pub window: [usize; 2],
    /// The column and row of its top left corner at each step. Whatever lies outside the image is 0.
    pub path: Vec<[isize; 2]>,
}

impl Scan {
    /// A path that visits every `step`th column and row: to the right, one step down, back to the left and so on.
    pub fn serpentine(window: [usize; 2], columns: Range<isize>, rows: Range<isize>, step: usize) -> Self {
        let mut line: Vec<isize> = columns.step_by(step.max(1)).collect();
        let mut path = Vec::new();
        for y in rows.step_by(step.max(1)) {
            path.extend(line.iter().map(|&x| [x, y]));
            line.reverse();
        }
        Self { window, path }
    }

    /// One frame for each step over an image, whose axes are rows, columns and colours.
    pub fn frames(&self, image: ArrayView3<'_, u8>) -> Frames {
        let ([width, height], (rows, columns, depth)) = (self.window, image.dim());
        let (image, size) = (image.as_standard_layout(), width * height * depth);
        let (pixels, mut values) = (image.as_slice().unwrap_or_default(), vec![0; self.path.len() * size]);
        let inside = |start: isize, length: usize, limit: usize| {
            let clamp = |position: isize| position.clamp(0, limit as isize) as usize;
            clamp(start)..clamp(start.saturating_add_unsigned(length))
        };
        for (frame, &[x, y]) in values.chunks_mut(size.max(1)).zip(&self.path) {
            let seen = inside(x, width, columns);
            for row in inside(y, height, rows).filter(|_| !seen.is_empty()) {
                let line = &pixels[(row * columns + seen.start) * depth..(row * columns + seen.end) * depth];
                let start = (row as isize - y) as usize * width + (seen.start as isize - x) as usize;
                frame[start * depth..][..line.len()].copy_from_slice(line);
            }
        }
        Frames::bytes(size, values).episodes(self.path.len())
    }
}
