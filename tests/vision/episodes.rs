use destin::topology::Scan;
use destin::{Frames, Outcome};
use ndarray::{Array3, s};

use crate::{drifting, grid, stripes};

fn beliefs(results: &[Outcome]) -> Vec<f32> {
    results.iter().flat_map(|result| result.beliefs()).copied().collect()
}

#[test]
fn a_scan_shows_the_window_at_each_step_and_black_outside() {
    let scan = Scan::serpentine([2, 1], -1..3, 0..3, 2);
    assert_eq!(scan.path, [[-1, 0], [1, 0], [1, 2], [-1, 2]]);
    let image = Array3::from_shape_fn((3, 3, 2), |(y, x, colour)| (100 * colour + 10 * y + x + 1) as u8);
    let expected = [[0, 0, 1, 101], [2, 102, 0, 0], [22, 122, 0, 0], [0, 0, 21, 121]].concat();
    assert_eq!(scan.frames(image.slice(s![.., ..2, ..])), Frames::bytes(4, expected).episodes(4));
}

#[test]
fn an_episode_owes_nothing_to_the_one_before() {
    let mut network = grid(8, 8, "lag = 2\nlayers.all.resolution = 1\ngrid.states = 4").beliefs().sequential().unwrap();
    network.process(drifting(400, 8)).unwrap();
    network.freeze();
    let (first, other) = (stripes(7, 8), stripes(10, 8).split_off(3 * 64));
    let stream = Frames::bytes(64, [&first[..], &first, &other, &first].concat());
    let results = network.process(stream.clone().episodes(7)).unwrap();
    assert_eq!(beliefs(&results[7..14]), beliefs(&results[21..]));
    let unbroken = network.process(stream).unwrap();
    assert_ne!(beliefs(&unbroken[7..14]), beliefs(&unbroken[21..]));
}

#[test]
fn episodes_can_come_from_the_configuration() {
    let run = |settings, frames| grid(8, 8, settings).beliefs().sequential().unwrap().process(frames).unwrap();
    assert_eq!(run("episode = 9", drifting(100, 8)), run("", drifting(100, 8).episodes(9)));
}
