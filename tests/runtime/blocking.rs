use std::time::Duration;

use destin::{Network, Snapshot};

use crate::support::{assert_same, frames, names, plain, run, waves};

#[test]
fn threads_get_the_bits_of_the_plain_loop() {
    let (network, rows) = (Network::sensors(names(3)), waves(1, 3, 3000));
    let (input, mut output, control) = network.clone().spawn_blocking().unwrap();
    assert!(output.recv_timeout(Duration::ZERO).unwrap().is_none());
    let rest = rows.clone();
    let producer = std::thread::spawn(move || rest.into_iter().try_for_each(|row| input.send(row)));
    let found = output.by_ref().collect::<destin::Result<Vec<_>>>().unwrap();
    assert!(matches!(output.recv_timeout(Duration::ZERO), Err(destin::Error::Ended)));
    producer.join().unwrap().unwrap();
    assert_same(&found, &plain(&network, &rows), "blocking");
    assert_eq!(control.counters().delivered, 3000);
}

#[test]
fn it_can_be_made_used_and_dropped_inside_a_runtime() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    run(1, async {
        let (input, mut output, control) = Network::sensors(names(2)).save(&path, None).spawn_blocking().unwrap();
        assert_eq!(output.process(&input, frames(&waves(1, 2, 5000))).unwrap().len(), 5000);
        for row in waves(2, 2, 500) {
            input.send(row).unwrap();
        }
        assert_eq!(control.snapshot().unwrap().rows(), 5500);
        assert!(Network::sensors(["a"]).save(folder.path(), None).spawn_blocking().is_err());
    });
    assert_eq!(Snapshot::load(&path).unwrap().rows(), 5500, "dropping the output waits for the last checkpoint");
}
