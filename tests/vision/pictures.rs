use destin::{Frames, Network};

#[test]
fn the_roots_states_show_the_images_that_it_has_seen() {
    let image = |kind: usize| -> Vec<u8> {
        let value = |at: usize| [at / 3 % 10 < 5, at / 30 < 3, at.is_multiple_of(3)][kind];
        (0..10 * 6 * 3).map(|at| if value(at) { 220 } else { 30 }).collect()
    };
    let settings = "[grid]\nstride = [3, 1]\nstates = 6".parse().unwrap();
    let mut network = Network::grid(10, 6, 3).config(settings).sequential().unwrap();
    let results = network.process(Frames::bytes(180, (0..3000).flat_map(|frame| image(frame % 3)).collect())).unwrap();
    let pictures = network.snapshot().pictures(network.graph().roots()[0]).unwrap();
    assert_eq!(pictures.dim(), (6, 6, 10, 3));
    for (kind, result) in results[2997..].iter().enumerate() {
        let picture = pictures.index_axis(ndarray::Axis(0), result.state.into());
        assert!(picture.iter().zip(image(kind)).all(|(found, seen)| found.abs_diff(seen) <= 8), "{picture}");
    }
}

#[test]
fn sensors_have_no_pictures() {
    assert_eq!(Network::sensors(["flow"]).sequential().unwrap().snapshot().pictures(0), None);
}
