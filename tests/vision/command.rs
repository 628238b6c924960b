use std::fs;
use std::path::Path;
use std::process::Command;

use crate::arrays::npy;
use crate::videos::y4m;
use crate::{drifting, grid, read, stripes};

/// Runs `destin run` in a folder, with the file `input` as standard input. Returns the status and the two outputs.
fn run(folder: &Path, words: &str, input: &[u8]) -> (i32, String, String) {
    fs::write(folder.join("input"), input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_destin"));
    command.current_dir(folder).arg("run").args(words.split(' ')).stdin(fs::File::open(folder.join("input")).unwrap());
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn column<'a>(table: &'a str, name: &str) -> Vec<&'a str> {
    let at = table.lines().next().unwrap().split(',').position(|head| head == name).unwrap();
    table.lines().skip(1).map(|line| line.split(',').nth(at).unwrap()).collect()
}

fn video(frames: usize) -> Vec<u8> {
    y4m("W16 H16 F25:1 Cmono", &stripes(frames, 16).chunks(256).collect::<Vec<_>>())
}

#[test]
fn a_video_and_an_array_give_the_librarys_results() {
    let folder = tempfile::tempdir().unwrap();
    let expected = grid(16, 16, "").sequential().unwrap().process(drifting(60, 16)).unwrap();
    for (words, input) in
        [("-", video(60)), ("input", video(60)), ("-", npy("'|u1'", false, "(60, 16, 16)", &stripes(60, 16)))]
    {
        let (status, table, _) = run(folder.path(), words, &input);
        let surprises: Vec<f32> = column(&table, "surprise").iter().map(|cell| cell.parse().unwrap()).collect();
        assert_eq!((status, surprises), (0, expected.iter().map(|result| result.surprise).collect()));
        let causes: Vec<_> = expected.iter().map(|result| result.cause().unwrap().channel).collect();
        assert!(column(&table, "cause") == causes && causes.iter().all(|cause| cause.starts_with('x')));
    }
}

#[test]
fn a_truncated_video_gives_its_whole_frames_and_then_fails() {
    let (folder, video) = (tempfile::tempdir().unwrap(), video(3));
    let (status, table, messages) = run(folder.path(), "-", &video[..video.len() - 1]);
    assert_eq!((status, column(&table, "time")), (2, vec!["0", "0.04"]));
    assert!(messages.contains("frame 2 of the video is truncated"), "{messages}");
}

#[test]
fn images_of_floats_do_not_depend_on_their_units() {
    let folder = tempfile::tempdir().unwrap();
    let results = [1.0, 1.0 / 256.0].map(|unit| {
        let data: Vec<u8> =
            stripes(80, 8).into_iter().flat_map(|pixel| (f32::from(pixel) * unit).to_le_bytes()).collect();
        run(folder.path(), "-", &npy("'<f4'", false, "(80, 8, 8)", &data)).1
    });
    assert_eq!((results[0].lines().count(), &results[0]), (81, &results[1]));
}

#[test]
fn exported_arrays_hold_a_layer_row_by_row() {
    let folder = tempfile::tempdir().unwrap();
    let (status, table, _) =
        run(folder.path(), "- --export-beliefs b.npy --export-states s.npy --export-layer 0", &video(40));
    assert!(status == 0 && !table.contains("belief"));
    let [beliefs, states] = ["b.npy", "s.npy"].map(|name| read(&fs::read(folder.path().join(name)).unwrap()).1.values);
    assert_eq!((beliefs.len(), states.len()), (40 * 16 * 32, 40 * 16));

    let last = grid(16, 16, "").beliefs().sequential().unwrap().process(drifting(40, 16)).unwrap().pop().unwrap();
    for (place, belief) in beliefs.chunks(32).enumerate().skip(39 * 16) {
        let (x, y) = (place % 4 * 4, place / 4 % 4 * 4);
        let name = format!("x{x}-{} y{y}-{}", x + 3, y + 3);
        let node = last.graph().nodes().iter().position(|node| node.name == name).unwrap();
        assert_eq!(belief, last.belief(node).unwrap().mapv(f64::from).to_vec());
        assert!(belief.iter().all(|&mass| mass <= belief[states[place] as usize]));
    }
    assert_eq!(run(folder.path(), "input --export-states input", &video(1)).0, 2);
}

#[test]
fn a_saved_model_can_share_its_states() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(folder.path(), "- --save own", &video(50)).0, 0);
    assert_eq!(run(folder.path(), "- --load own --share-states --save shared", &video(50)).0, 0);
    assert_eq!(destin::Snapshot::load(folder.path().join("shared")).unwrap().shared_layers(), 1);
}
