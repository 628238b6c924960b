use std::collections::VecDeque;

use bytes::Bytes;
use rand::{RngExt, SeedableRng};

use super::link::{Lane, PacketLink};

/// Sends numbered messages of up to ten fragments while packets are lost, repeated and delayed in both directions.
fn carry(lane: Lane, loss: f64, seed: u64) -> (Vec<u8>, Vec<Bytes>, u64) {
    let mut random = rand_pcg::Pcg32::seed_from_u64(seed);
    let (mut ends, mut wires) = ([PacketLink::new(8), PacketLink::new(8)], [VecDeque::new(), VecDeque::new()]);
    ends[0].set_patience(super::SILENCE, Some(std::time::Duration::from_secs(3600)));
    let (mut sent, mut payloads) = (Vec::new(), Vec::new());
    for step in 0..3000_usize {
        if step < 200 {
            let length = random.random_range(2..80);
            let message = [vec![length], vec![step as u8; usize::from(length) - 1]].concat();
            ends[0].payload(lane).extend(&message);
            sent.extend(message);
        }
        for side in [0, 1] {
            if step % 5 == 0 {
                ends[side].tick();
            }
            while let Some(packet) = ends[side].transmit() {
                let copies = if random.random_bool(loss) { 0 } else { 1 + usize::from(random.random_bool(0.1)) };
                wires[side].extend(std::iter::repeat_n(packet, copies));
            }
            for (header, fragment) in wires[side].drain(..random.random_range(0..=wires[side].len())) {
                payloads.extend(ends[1 - side].receive(header, fragment).unwrap().map(|(_, payload)| payload));
            }
        }
    }
    assert_eq!(ends[0].backlog(), 0);
    (sent, payloads, ends[1].take_lost())
}

#[test]
fn the_reliable_lane_delivers_everything_once_and_in_order() {
    for (seed, loss) in (0..).zip([0.0, 0.01, 0.05, 0.2]) {
        let (sent, payloads, lost) = carry(Lane::Reliable, loss, seed);
        assert_eq!((payloads.concat(), lost > 0), (sent, loss > 0.0));
    }
}

#[test]
fn the_best_effort_lane_delivers_only_whole_messages() {
    let (_, payloads, lost) = carry(Lane::BestEffort, 0.1, 1);
    assert!(lost > 50 && (50..190).contains(&payloads.len()));
    assert!(payloads.windows(2).all(|pair| pair[0][1] < pair[1][1]));
    assert!(payloads.iter().all(|payload| payload[1..] == vec![payload[1]; usize::from(payload[0]) - 1]));
}

/// Sends without end over a wire that carries `rate` bytes in each hundredth of a tick, for a minute. Returns the share of
/// that rate that arrived as payload, and the longest queue in seconds.
fn saturate(lane: Lane, rate: usize) -> (f64, f64) {
    const STEPS: usize = 30_000;
    let (mut ends, mut wire) = ([PacketLink::new(1 << 20), PacketLink::new(1 << 20)], VecDeque::new());
    ends.iter_mut().for_each(|end| end.set_patience(super::SILENCE, None));
    let (mut queued, mut credit, mut arrived, mut longest) = (0, 0, 0, 0);
    for step in 0..STEPS {
        if step % 100 == 0 {
            ends.iter_mut().for_each(PacketLink::tick);
        }
        if ends[0].backlog() < 2000 * rate {
            ends[0].payload(lane).extend(vec![0; 4 * rate]);
        }
        while let Some((header, fragment)) = ends[0].transmit() {
            queued += fragment.len() + 85;
            wire.push_back((fragment.len() + 85, header, fragment));
        }
        (longest, credit) = (longest.max(queued), (credit + rate).min(queued));
        while wire.front().is_some_and(|&(size, ..)| size <= credit) {
            let (size, header, fragment) = wire.pop_front().unwrap();
            (credit, queued) = (credit - size, queued - size);
            arrived += ends[1].receive(header, fragment).unwrap().map_or(0, |(_, payload)| payload.len());
        }
        while let Some((header, fragment)) = ends[1].transmit() {
            ends[0].receive(header, fragment).unwrap();
        }
    }
    (arrived as f64 / (rate * STEPS) as f64, longest as f64 / (500 * rate) as f64)
}

#[test]
fn a_link_of_any_speed_is_kept_busy_and_its_queue_short() {
    // About 20 kbit/s, 128 kbit/s, 1 Mbit/s and 16 Mbit/s.
    for rate in [5, 32, 250, 4000] {
        for lane in [Lane::Reliable, Lane::BestEffort] {
            let (used, queue) = saturate(lane, rate);
            assert!(used > 0.75 && queue < 2.0, "{rate} {lane:?}: {used} used, {queue} s");
        }
    }
}
