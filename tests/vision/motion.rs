//! Traffic that goes one way, and then one object that goes the other.

use destin::Frames;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::grid;

const WIDTH: usize = 32;
const LANES: usize = 4;
const LANE: usize = 8;
const CAR: isize = 6;

/// Each frame's position of the one car in each lane. It crosses a pixel a frame, and comes again after a random pause.
fn traffic(frames: usize, random: &mut Pcg64) -> Vec<[isize; LANES]> {
    let mut cars = [0; LANES];
    let mut drive = |x: isize| if x < WIDTH as isize { x + 1 } else { -CAR - random.random_range(0..30i64) as isize };
    let mut advance = |_| {
        cars = cars.map(&mut drive);
        cars
    };
    (0..frames).map(&mut advance).collect()
}

fn render(traffic: &[[isize; LANES]], random: &mut Pcg64) -> Frames {
    let pixels = crate::film(traffic.len(), WIDTH, LANES * LANE, |frame, x, y| {
        let car = traffic[frame][y / LANE];
        let is_car = (car..car + CAR).contains(&(x as isize)) && (1..7).contains(&(y % LANE));
        (if is_car { 190 } else { 60 + (x * 7 + y * 13) % 20 }) as u8 + random.random_range(0..10)
    });
    Frames::bytes(WIDTH * LANES * LANE, pixels)
}

/// The wrong-way car stands only where others have stood, so no single frame gives it away.
#[test]
fn a_wrong_way_car_is_found_and_located() {
    for (seed, lane) in [(1, 2), (2, 0), (3, 3)] {
        let mut random = Pcg64::seed_from_u64(seed);
        let mut cars = traffic(3200, &mut random);
        let start = (3000..).find(|&frame| cars[frame][lane] == -CAR).unwrap();
        let crossing = start..start + WIDTH + CAR as usize + 1;
        cars[crossing.clone()].iter_mut().for_each(|cars| cars[lane] = WIDTH as isize - CAR - cars[lane]);
        let frames = render(&cars, &mut random);

        let run = |settings| grid(WIDTH, LANES * LANE, settings).sequential().unwrap().process(frames.clone()).unwrap();
        let results = run("");
        let usual = results[2000..start].iter().map(|result| result.score).fold(f32::MIN, f32::max);
        let found: Vec<usize> = crossing.clone().filter(|&frame| results[frame].score > usual).collect();
        assert!(found.len() > crossing.len() / 2, "seed {seed}: only {found:?}");
        assert!(results[crossing.clone()].iter().any(|result| result.alarm), "seed {seed}");
        assert!(!results[..start].iter().any(|result| result.alarm), "seed {seed}");
        for frame in found {
            let (graph, cause) = (results[frame].graph(), results[frame].cause().unwrap().channel);
            let region = graph.region(graph.nodes().iter().position(|node| node.name == cause).unwrap()).unwrap();
            let distance = (region.x as isize + 2).abs_diff(cars[frame][lane] + CAR / 2);
            assert!(region.y / LANE == lane && distance <= 12, "seed {seed}, frame {frame}: {cause}");
        }
        let by_looks_alone = run("layers.all.transitions = 'none'");
        assert!(by_looks_alone[crossing].iter().all(|result| !result.alarm && result.score < usual), "seed {seed}");
    }
}
