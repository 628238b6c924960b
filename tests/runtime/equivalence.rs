//! Under the exact schedule, the actors give the bits of a plain loop.

use destin::{Frames, Network, Overflow};
use rand::RngExt;

use crate::support::{assert_same, frames, names, random_network, read_all, rng, run, waves};

#[test]
fn any_graph_lag_batching_threads_and_commands() {
    for seed in 0..150 {
        let mut rng = rng(seed);
        let (width, threads) = (rng.random_range(1..5), rng.random_range(1..4));
        let network =
            if seed % 3 == 0 { Network::sensors(names(width)).classify() } else { random_network(&mut rng, width) };
        let network = network
            .lag([1, 2, 3, 8, 32][rng.random_range(0..5)])
            .capacity(rng.random_range(1..200), Overflow::Wait)
            .beliefs()
            .configure(|config| {
                config.forecast = rng.random_bool(0.5);
                config.batch = Some(rng.random_range(1..40));
                config.top = rng.random_bool(0.2).then_some(2);
                config.freeze_after = rng.random_bool(0.2).then_some(150);
            });
        let (rows, mut plain) = (waves(seed, width, 300), network.clone().sequential().unwrap());
        let mut expected = Vec::new();
        let found = run(threads, async {
            let (input, output, control) = network.spawn().unwrap();
            let reader = tokio::spawn(read_all(output));
            let mut rest = &rows[..];
            while !rest.is_empty() {
                let block = rest.split_off(..rng.random_range(1..=rest.len().min(50))).unwrap();
                let block = frames(block).episodes(if rng.random_bool(0.1) { 7 } else { 0 });
                expected.extend(plain.process(block.clone()).unwrap());
                input.send(block).await.unwrap();
                while rng.random_bool(0.3) {
                    match rng.random_range(0..5) {
                        0 => control.freeze().await.map(|()| plain.freeze()),
                        1 => control.thaw().await.map(|()| plain.thaw()),
                        2 => control.reset().await.map(|()| plain.reset()),
                        3 => control.accept().await.map(|()| plain.accept()),
                        _ => control.snapshot().await.map(|snapshot| {
                            assert!(
                                snapshot.to_bytes().unwrap() == plain.snapshot().to_bytes().unwrap(),
                                "seed {seed}"
                            );
                        }),
                    }
                    .unwrap();
                }
            }
            drop(input);
            reader.await.unwrap().unwrap()
        });
        assert_same(&found, &expected, format_args!("seed {seed}"));
        for result in &found {
            for node in 0..result.graph().nodes().len() {
                let belief = result.belief(node).unwrap();
                assert!(belief.iter().all(|&mass| mass >= 0.0) && (belief.sum() - 1.0).abs() < 1e-4, "seed {seed}");
            }
        }
    }
}

#[test]
fn default_sensor_and_grid_networks() {
    let mut rng = rng(1);
    let video = Frames::bytes(18 * 10, (0..18 * 10 * 100).map(|_| rng.random()).collect());
    for (network, frames) in
        [(Network::sensors(names(20)), frames(&waves(1, 20, 3000))), (Network::grid(18, 10, 1), video)]
    {
        let expected = network.clone().sequential().unwrap().process(frames.clone()).unwrap();
        let found = run(2, async {
            let (input, mut output, _control) = network.spawn().unwrap();
            output.process(&input, frames).await.unwrap()
        });
        assert_same(&found, &expected, "default network");
    }
}

#[test]
fn pixels_give_the_same_as_bytes_and_as_floats() {
    let mut rng = rng(2);
    for (width, height, depth) in [(8, 8, 1), (10, 6, 3), (3, 9, 1)] {
        let (network, values) = (Network::grid(width, height, depth), width * height * depth);
        let bytes: Vec<u8> = (0..values * 60).map(|_| rng.random()).collect();
        let floats = Frames::new(values, bytes.iter().map(|&byte| byte.into()).collect());
        let [found, expected] = [Frames::bytes(values, bytes), floats]
            .map(|frames| network.clone().sequential().unwrap().process(frames).unwrap());
        assert_same(&found, &expected, format_args!("{width} x {height} x {depth}"));
    }
}

#[test]
fn order_and_case_of_channels_do_not_matter() {
    let rows = waves(2, 3, 1500);
    let swapped: Vec<Vec<f64>> = rows.iter().map(|row| vec![row[2], row[0], row[1]]).collect();
    let results = |names: [&str; 3], rows| Network::sensors(names).sequential().unwrap().process(frames(rows)).unwrap();
    let found = results(["Temp", "FLOW", "pressure"], &swapped);
    assert_same(&found, &results(["flow", "pressure", "temp"], &rows), "swapped");
    assert!(found.iter().filter_map(|result| result.cause()).any(|cause| cause.channel == "FLOW"));
}
