use destin::{Network, Overflow};
use rand::RngExt;

use crate::support::{assert_same, frames, names, plain, read_all, rng, run, settle, waves};

#[test]
fn every_frame_is_a_result_or_a_counted_drop() {
    for seed in 0..90 {
        let mut rng = rng(seed);
        let policy = [Overflow::Wait, Overflow::DropNewest, Overflow::DropOldest][seed as usize % 3];
        let network = Network::sensors(names(2)).capacity(rng.random_range(1..100), policy);
        let block = rng.random_range(1..150);
        let (rows, counters) = run(rng.random_range(1..3), async {
            let (input, mut output, control) = network.spawn().unwrap();
            for producer in 0..3 {
                let input = input.clone();
                tokio::spawn(async move {
                    for rows in waves(producer, 2, 400).chunks(block) {
                        input.send(frames(rows)).await.unwrap();
                    }
                });
            }
            drop(input);
            let mut rows = Vec::new();
            while let Some(result) = output.recv().await.unwrap() {
                rows.push(result.row);
                for _ in 0..rng.random_range(0..3) {
                    tokio::task::yield_now().await;
                }
            }
            (rows, control.counters())
        });
        assert_eq!(rows.len() as u64 + counters.dropped_frames + counters.dropped_results, 1200, "seed {seed}");
        assert!(rows.is_sorted_by(|a, b| a < b) && (policy != Overflow::Wait || rows.len() == 1200), "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stalled_reader_holds_the_network_at_its_capacity() {
    let (network, rows) = (Network::sensors(names(2)), waves(1, 2, 1000));
    let expected = plain(&network, &rows);
    for (policy, entered, read) in
        [(Overflow::Wait, 64, 0..1000), (Overflow::DropNewest, 64, 0..64), (Overflow::DropOldest, 1000, 936..1000)]
    {
        let (input, output, control) = network.clone().capacity(64, policy).spawn().unwrap();
        let (rows, _alive) = (rows.clone(), input.clone());
        tokio::spawn(async move {
            for row in rows {
                input.send(row).await.unwrap();
                tokio::task::yield_now().await;
            }
        });
        settle().await;
        assert_eq!(control.snapshot().await.unwrap().rows(), entered, "{policy:?}");
        drop(_alive);
        let found = read_all(output).await.unwrap();
        // Old results go a message at a time, so a few more than needed may have.
        assert!(found.len() + 8 > read.len() && found.len() <= read.len(), "{policy:?}: {}", found.len());
        assert_same(&found, &expected[read.end - found.len()..read.end], format_args!("{policy:?}"));
    }
}
