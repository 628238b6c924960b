//! Who is woken when, and what a cancelled call leaves behind.

use std::time::Duration;

use destin::{Error, Network, Overflow};
use tokio::runtime::Handle;
use tokio_test::{assert_pending, assert_ready, assert_ready_ok, task};

use crate::support::{frames, names, read_all, settle, waves};

#[tokio::test(start_paused = true)]
async fn a_reader_is_woken_by_a_single_frame_and_by_the_end() {
    let (input, output, _control) = Network::sensors(["a"]).spawn().unwrap();
    let mut stream = task::spawn(output);
    assert_pending!(stream.poll_next());
    settle().await;
    assert!(!stream.is_woken());

    input.send([1.0]).await.unwrap();
    settle().await;
    assert!(stream.is_woken());
    assert_eq!(assert_ready!(stream.poll_next()).unwrap().unwrap().row, 0);
    assert_pending!(stream.poll_next());

    drop(input);
    settle().await;
    assert!(stream.is_woken());
    assert!(assert_ready!(stream.poll_next()).is_none());
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_read_loses_nothing() {
    let (input, mut output, _control) = Network::sensors(["a"]).spawn().unwrap();
    for row in 0..3 {
        let mut read = task::spawn(output.recv());
        assert_pending!(read.poll());
        input.send([1.0]).await.unwrap();
        settle().await;
        drop(read);
        assert_eq!(assert_ready_ok!(task::spawn(output.recv()).poll()).unwrap().row, row);
    }
}

#[tokio::test(start_paused = true)]
async fn a_waiting_sender_is_woken_by_a_read_and_can_be_cancelled() {
    let (input, mut output, _control) = Network::sensors(["a"]).capacity(1, Overflow::Wait).spawn().unwrap();
    input.send([1.0]).await.unwrap();
    assert_pending!(task::spawn(input.send([2.0])).poll());

    let mut send = task::spawn(input.send([3.0]));
    assert_pending!(send.poll());
    settle().await;
    assert!(!send.is_woken());
    output.recv().await.unwrap();
    assert!(send.is_woken());
    assert_ready_ok!(send.poll());
    drop(send);
    drop(input);
    assert_eq!(read_all(output).await.unwrap().len(), 1, "the cancelled frame was never sent");
}

#[tokio::test(start_paused = true)]
async fn each_node_is_a_task_and_dropping_either_handle_stops_them_all() {
    let alive = || Handle::current().metrics().num_alive_tasks();
    let (input, output, control) = Network::grid(32, 32, 1).spawn().unwrap();
    assert_eq!(alive(), 85 + 2, "the nodes, the feeder and the collector");
    drop(input);
    settle().await;
    assert_eq!(alive(), 0);
    drop((output, control));

    let (input, output, _control) = Network::sensors(names(2)).capacity(10, Overflow::Wait).spawn().unwrap();
    let blocked = tokio::spawn(async move { input.send(frames(&waves(1, 2, 1000))).await });
    settle().await;
    drop(output);
    assert!(matches!(blocked.await.unwrap(), Err(Error::Ended)));
    settle().await;
    assert_eq!(alive(), 0);
}

/// A paused clock only moves when every task sleeps, and each timer that fires parks the runtime once more.
#[tokio::test(start_paused = true)]
async fn an_idle_network_neither_spins_nor_ticks() {
    let (input, mut output, _control) = Network::sensors(names(8)).spawn().unwrap();
    output.process(&input, frames(&waves(1, 8, 50))).await.unwrap();
    let parks_in_an_hour = async || {
        settle().await;
        let before = Handle::current().metrics().worker_park_count(0);
        tokio::time::sleep(Duration::from_secs(3600)).await;
        Handle::current().metrics().worker_park_count(0) - before
    };
    assert!(parks_in_an_hour().await <= 6, "one for each level of the timer wheel");
}
