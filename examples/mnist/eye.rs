//! A small network that moves over an image, and what it believed in each part of it.

use destin::topology::Scan;
use destin::{Network, Sequential, Snapshot};
use ndarray::{ArrayView2, ArrayView3, Axis};

use crate::Result;

/// Four leaves of 5x5 pixels under one root. They lie three pixels apart and the window moves by two, so between them
/// they see the patch at every position once.
///
/// A wide `resolution` spreads a belief over the few states that fit, which tells a classifier more than one winner.
const SETTINGS: &str = "
    grid = { patch = 5, stride = 3, states = [144, 96], view = 'contrast' }
    layers.leaves.resolution = 0.7
    layers.upper.resolution = 0.16
    lag = 1
";
const WINDOW: usize = 8;
const STEP: usize = 2;
/// How far the window goes past the image's edge.
const MARGIN: isize = 1;
/// The images that each stage of learning sees.
const LESSONS: usize = 1000;
/// The cells along each side of the image, and the share of the image that lies beyond the middle of the outer ones.
const CELLS: usize = 5;
const EDGE: f32 = 0.15;
/// A cell holds about 28 positions, so this spreads the root of its sum over a byte.
const BYTE_SCALE: f32 = 48.0;

pub struct Eye {
    model: Snapshot,
    scan: Scan,
    /// The image's width and height.
    size: [usize; 2],
}

fn network() -> Network {
    Network::grid(WINDOW, WINDOW, 1)
}

impl Eye {
    /// Learns without labels: first the leaves' states and then, with those shared, transitions and the root.
    pub fn learn(images: ArrayView3<'_, u8>) -> Result<Self> {
        let (_, height, width) = images.dim();
        let along = |length: usize| -MARGIN..(length as isize + MARGIN - WINDOW as isize).max(0) + 1;
        let scan = Scan::serpentine([WINDOW; 2], along(width), along(height), STEP);
        let mut lessons = images.outer_iter().cycle();
        let mut watch = |network: Network| -> Result<Snapshot> {
            let mut network = network.sequential()?;
            for image in lessons.by_ref().take(LESSONS) {
                network.process(scan.frames(image.insert_axis(Axis(2))))?;
            }
            Ok(network.snapshot())
        };
        let model = watch(network().config(SETTINGS.parse()?))?;
        let model = watch(network().restore(model).share_states())?;
        Ok(Self { model, scan, size: [width, height] })
    }

    /// Where each layer's features end, from the leaves up.
    pub fn layer_ends(&self) -> Vec<usize> {
        let graph = self.model.graph();
        let mut ends = vec![0; graph.layers()];
        for (id, node) in graph.nodes().iter().enumerate() {
            ends[graph.layer(id)] = CELLS * CELLS * node.model.states;
        }
        (1..ends.len()).for_each(|layer| ends[layer] += ends[layer - 1]);
        ends
    }

    /// The features of each image. A frozen network gives the same bits wherever it runs, so threads split the images.
    pub fn describe(&self, images: ArrayView3<'_, u8>, threads: usize) -> Result<Vec<Vec<u8>>> {
        let describe_all = |images: ArrayView3<'_, u8>| -> Result<Vec<_>> {
            let mut network = network().restore(self.model.clone()).beliefs().sequential()?;
            network.freeze();
            images.outer_iter().map(|image| self.pool(&mut network, image)).collect()
        };
        std::thread::scope(|scope| {
            let parts = images.axis_chunks_iter(Axis(0), images.dim().0.div_ceil(threads));
            let workers: Vec<_> = parts.map(|part| scope.spawn(move || describe_all(part))).collect();
            let mut features = Vec::new();
            for worker in workers {
                features.extend(worker.join().map_err(|_| "a thread panicked")??);
            }
            Ok(features)
        })
    }

    /// Adds up each layer's beliefs in overlapping cells of the image, and takes the square roots as bytes.
    fn pool(&self, network: &mut Sequential, image: ArrayView2<'_, u8>) -> Result<Vec<u8>> {
        let (graph, ends) = (self.model.graph(), self.layer_ends());
        let mut sums = vec![0.0; ends[ends.len() - 1]];
        let results = network.process(self.scan.frames(image.insert_axis(Axis(2))))?;
        for (id, node) in graph.nodes().iter().enumerate() {
            let (region, states) = (graph.region(id).ok_or("not a grid")?, node.model.states);
            let layer = &mut sums[ends[graph.layer(id)] - CELLS * CELLS * states..];
            for (result, &[x, y]) in results.iter().zip(&self.scan.path) {
                let belief = result.belief(id).and_then(|belief| belief.to_slice()).ok_or("no beliefs")?;
                for (row, down) in nearest_cells(y + region.y as isize, region.height, self.size[1]) {
                    for (column, across) in nearest_cells(x + region.x as isize, region.width, self.size[0]) {
                        let cell = &mut layer[(row * CELLS + column) * states..];
                        cell.iter_mut().zip(belief).for_each(|(sum, mass)| *sum += down * across * mass);
                    }
                }
            }
        }
        Ok(sums.iter().map(|sum: &f32| (sum.sqrt() * BYTE_SCALE + 0.5) as u8).collect())
    }
}

/// The two cells around the middle of a field along one axis, and the share of each.
fn nearest_cells(start: isize, side: usize, length: usize) -> [(usize, f32); 2] {
    let middle = (start as f32 + side as f32 / 2.0) / length as f32;
    let place = ((middle - EDGE) / (1.0 - 2.0 * EDGE)).clamp(0.0, 1.0) * (CELLS - 1) as f32;
    let cell = (place as usize).min(CELLS - 2);
    [(cell, 1.0 - (place - cell as f32)), (cell + 1, place - cell as f32)]
}
