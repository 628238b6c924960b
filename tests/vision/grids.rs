use destin::topology::{Channels, Graph, Region};
use destin::{Frames, Network};

use crate::{drifting, film, grid, refusal, stripes};

fn graph(network: Network) -> Graph {
    network.sequential().unwrap().graph().clone()
}

/// The number of nodes and their states, for each layer.
fn layers(graph: &Graph) -> Vec<(usize, usize)> {
    let of = |layer| graph.nodes().iter().enumerate().filter(move |&(id, _)| graph.layer(id) == layer);
    (0..graph.layers()).map(|layer| (of(layer).count(), of(layer).next().unwrap().1.model.states)).collect()
}

#[test]
fn layers_follow_their_patches_strides_and_states() {
    assert_eq!(layers(&graph(grid(32, 32, ""))), [(64, 32), (16, 32), (4, 32), (1, 32)]);
    let overlapping = grid(20, 12, "[grid]\npatch = [8, 2]\nstride = [4, 1]\nstates = [5, 7]");
    assert_eq!(layers(&graph(overlapping)), [(4 * 2, 5), (3, 7), (2, 7), (1, 7)]);
}

#[test]
fn leaves_read_their_regions_and_cover_any_image() {
    for (width, height, depth) in [(1, 1, 1), (3, 50, 2), (13, 7, 3), (17, 17, 1)] {
        let graph = graph(Network::grid(width, height, depth));
        let mut covered = vec![false; width * height * depth];
        for (id, leaf) in graph.nodes().iter().enumerate().filter(|&(id, _)| graph.layer(id) == 0) {
            let region = graph.region(id).unwrap();
            let inside = |&value: &usize| {
                (region.x..region.x + region.width).contains(&(value / depth % width))
                    && (region.y..region.y + region.height).contains(&(value / depth / width))
            };
            assert_eq!(leaf.channels, (0..covered.len()).filter(inside).collect::<Vec<_>>());
            assert_eq!(leaf.name, region.to_string());
            leaf.channels.iter().for_each(|&value| covered[value] = true);
        }
        assert!(!covered.contains(&false));
        assert_eq!(graph.region(graph.roots()[0]), Some(Region { x: 0, y: 0, width, height }));
    }
}

#[test]
fn overlapping_fields_give_the_same_bits_as_actors_and_in_a_loop() {
    let network = grid(12, 12, "lag = 3\n[grid]\npatch = [6, 2]\nstride = [3, 1]\nstates = 8").beliefs();
    let graph = graph(network.clone());
    let middle = graph.nodes().iter().position(|node| node.name == "x3-8 y3-8").unwrap();
    assert_eq!(graph.nodes().iter().filter(|node| node.children.contains(&middle)).count(), 4);
    let (input, mut output, _) = network.clone().spawn_blocking().unwrap();
    let frames = drifting(300, 12).episodes(20);
    assert_eq!(output.process(&input, frames.clone()).unwrap(), network.sequential().unwrap().process(frames).unwrap());
}

#[test]
fn large_frames_shrink_and_keep_their_own_coordinates_in_names() {
    let graph = graph(Network::grid(1920, 1080, 3).config("grid.states = 2".parse().unwrap()));
    assert_eq!(*graph.channels(), Channels::Pixels { width: 320, height: 180, depth: 3 });
    assert!(graph.nodes().iter().any(|node| node.name == "x1896-1919 y1056-1079"));
}

#[test]
fn shrinking_averages_each_square() {
    let small = stripes(50, 4);
    // The last column and row are squares of one pixel a side.
    let large = film(50, 7, 7, |frame, x, y| {
        small[frame * 16 + y / 2 * 4 + x / 2].wrapping_add_signed(if x < 6 { [-9, 9][x % 2] } else { 0 })
    });
    let surprises = |network: Network, frames| -> Vec<f32> {
        network.sequential().unwrap().process(frames).unwrap().iter().map(|result| result.surprise).collect()
    };
    let expected = surprises(grid(4, 4, ""), Frames::bytes(16, small));
    assert_eq!(surprises(grid(7, 7, "grid.shrink = 2"), Frames::bytes(49, large)), expected);
}

#[test]
fn columns_can_be_pixels_and_stay_so_after_a_checkpoint() {
    let table = || Network::sensors((0..64).map(|pixel| format!("pixel{pixel}")));
    let numbers = Frames::new(64, stripes(40, 8).into_iter().map(f64::from).collect());
    let settings = "[grid]\nwidth = 8\nheight = 8\nview = 'pixels'";
    let mut by_columns = table().config(settings.parse().unwrap()).sequential().unwrap();
    let mut by_images = grid(8, 8, "").sequential().unwrap();
    assert_eq!(by_columns.process(numbers.clone()).unwrap(), by_images.process(drifting(40, 8)).unwrap());
    let mut resumed = table().restore(by_columns.snapshot()).sequential().unwrap();
    assert_eq!(resumed.process(numbers).unwrap(), by_images.process(drifting(40, 8)).unwrap());
}

#[test]
fn contrast_does_not_see_brightness() {
    let results = |offset: u8| {
        let pixels = stripes(100, 8).into_iter().map(|pixel| pixel + offset).collect();
        let mut network = grid(8, 8, "grid.view = 'contrast'").beliefs().sequential().unwrap();
        network.process(Frames::bytes(64, pixels)).unwrap().pop().unwrap().beliefs().to_vec()
    };
    assert_eq!(results(0), results(40));
}

#[test]
fn fractions_are_not_taken_for_dark_bytes() {
    let error = grid(2, 1, "").sequential().unwrap().process([0.5, 1.0]).unwrap_err();
    assert!(error.to_string().contains("view = \"raw\""), "{error}");
    assert!(grid(2, 1, "").sequential().unwrap().process([f64::NAN, 255.0]).is_ok());
    assert!(grid(2, 1, "grid.view = 'raw'").sequential().unwrap().process([0.5, 1.0]).is_ok());
}

#[test]
fn grids_that_cannot_be_are_refused() {
    let small = grid(8, 8, "").sequential().unwrap().snapshot();
    for (network, cause) in [
        (grid(8, 8, "grid.patch = 0"), "stride"),
        (grid(8, 8, "grid.stride = 5"), "stride"),
        (grid(8, 8, "grid.shrink = 0"), "shrink"),
        (grid(8, 8, "grid.states = 0"), "states"),
        (grid(8, 8, "freeze_layers = [2]"), "no layer 2"),
        (grid(4000, 4000, "grid.patch = 1"), "over the limit"),
        (grid(900, 900, "grid = { patch = 400, stride = 1 }"), "over the limit"),
        (grid(8, 8, &format!("grid.patch = {:?}", [1; 40])), "32 layers"),
        (grid(16, 4, "").restore(small), "it takes images of 8x8x1, and the input has images of 16x4x1"),
        (Network::sensors(["a", "b", "c"]).config("grid = { width = 2, height = 1 }".parse().unwrap()), "2x1x1"),
        (Network::sensors(["a"]).config("grid.patch = 2".parse().unwrap()), "give width and height"),
    ] {
        let error = refusal(network);
        assert!(error.contains(cause), "{error}");
    }
}
