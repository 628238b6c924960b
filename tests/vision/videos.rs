use destin::topology::Channels;

use crate::read;

pub fn y4m(fields: &str, frames: &[&[u8]]) -> Vec<u8> {
    let frames = frames.iter().flat_map(|frame| [b"FRAME\n", *frame].concat());
    format!("YUV4MPEG2 {fields}\n").bytes().chain(frames).collect()
}

#[test]
fn grey_frames_come_with_their_times() {
    let (columns, block, error) = read(&y4m("W2 H1 F30000:1001 Ip A1:1 Cmono", &[&[1, 2], &[3, 4]]));
    assert_eq!((block.channels, columns.raw_pixels), (Some(Channels::Pixels { width: 2, height: 1, depth: 1 }), false));
    assert_eq!((block.bytes, block.times, &*error), (vec![1, 2, 3, 4], vec![0, 33_366_666], ""));
}

#[test]
fn an_unknown_rate_gives_no_times() {
    let (columns, block, error) = read(&y4m("W1 H1 F0:0 Cmono", &[&[7]]));
    assert_eq!((columns.time, block.times, block.bytes, &*error), (None, vec![], vec![7], ""));
}

/// In BT.601, red is (81, 90, 240) and blue is (41, 240, 110).
#[test]
fn every_sampling_of_colour_gives_the_same_pixels() {
    let (luma, u, v) = ([81, 81, 41].repeat(3), [90, 240], [240, 110]);
    let full = |plane: [u8; 2]| [plane[0], plane[0], plane[1]].repeat(3);
    let quarter = [luma.clone(), u.repeat(2), v.repeat(2)].concat();
    let ten_bits = quarter.iter().flat_map(|&sample| (u16::from(sample) << 2).to_le_bytes()).collect();
    for (format, frame) in [
        ("C420jpeg", quarter),
        ("C420p10", ten_bits),
        ("C422", [luma.clone(), u.repeat(3), v.repeat(3)].concat()),
        ("C444", [luma, full(u), full(v)].concat()),
    ] {
        let (_, block, error) = read(&y4m(&format!("W3 H3 F25:1 {format}"), &[&frame]));
        let expected = [255, 0, 0, 255, 0, 0, 0, 0, 255].repeat(3);
        assert_eq!((block.bytes.len(), &*error), (27, ""));
        assert!(block.bytes.iter().zip(expected).all(|(found, wanted)| found.abs_diff(wanted) <= 1), "{format}");
    }
}

#[test]
fn a_cut_anywhere_in_a_frame_is_an_error_after_the_whole_frames() {
    let whole = y4m("W2 H2 F25:1 Cmono", &[&[1; 4], &[2; 4]]);
    for cut in 1..10 {
        let (_, block, error) = read(&whole[..whole.len() - cut]);
        assert_eq!((block.rows, error), (1, format!("frame 1 of the video is truncated after {} bytes", 10 - cut)));
    }
}

#[test]
fn absurd_headers_are_refused_by_their_cause() {
    for (fields, cause) in [
        ("W4294967296 H4294967296", "too large"),
        ("W100000 H100000 Cmono", "too large"),
        ("W0 H2", "width and height"),
        ("W-2 H2", "width and height"),
        ("W99999999999999999999999 H2", "width and height"),
        ("H2", "width and height"),
        ("W2 H2 C411", "-pix_fmt"),
        ("W2 H2 Fx", "not valid"),
        ("W1 H2 Cmono", "does not start with FRAME"),
        (&"X".repeat(2000), "does not end"),
    ] {
        let error = read(&y4m(fields, &[&[0; 4], &[0; 4]])).2;
        assert!(error.contains(cause), "{fields}: {error}");
    }
    assert_eq!(read(&y4m("W2 H2", &[])).2, "the video has no frames");
}

#[test]
fn text_that_starts_like_a_video_is_still_text() {
    let (columns, block, _) = read(b"YUV,b\n1,2\n");
    assert_eq!((columns.channels, block.values), (vec!["YUV".into(), "b".into()], vec![1.0, 2.0]));
}
