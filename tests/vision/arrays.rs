use destin::topology::Channels;

use crate::read;

/// A file of the format's first version.
pub fn npy(kind: &str, by_column: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if by_column { "True" } else { "False" };
    let header = format!("{:117}\n", format!("{{'descr': {kind}, 'fortran_order': {order}, 'shape': {shape}}}"));
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn any_type_and_order_gives_the_same_rows() {
    let (rows, columns) = ([1u8, 2, 3, 4, 5, 6], [1u8, 4, 2, 5, 3, 6]);
    for file in [
        npy("'|u1'", false, "(2, 3)", &rows),
        npy("'<f4'", false, "(2, 3)", rows.map(|value| f32::from(value).to_le_bytes()).as_flattened()),
        npy("'>i2'", false, "(2, 3)", rows.map(|value| i16::from(value).to_be_bytes()).as_flattened()),
        npy("'<f8'", true, "(2, 3)", columns.map(|value| f64::from(value).to_le_bytes()).as_flattened()),
    ] {
        let (columns, block, error) = read(&file);
        assert_eq!(columns.channels, ["column1", "column2", "column3"]);
        assert_eq!((block.rows, block.values, &*error), (2, rows.map(f64::from).to_vec(), ""));
    }
}

#[test]
fn three_or_four_axes_are_images() {
    let data: Vec<u8> = (0..240_000).map(|at| (at % 251) as u8).collect();
    let (columns, block, _) = read(&npy("'|u1'", false, "(100, 20, 40, 3)", &data));
    assert_eq!(
        (block.channels, columns.raw_pixels),
        (Some(Channels::Pixels { width: 40, height: 20, depth: 3 }), false)
    );
    assert!(block.rows == 100 && block.bytes == data);

    let (columns, block, _) = read(&npy("'|i1'", true, "(2, 1, 2)", &[1, 3, 2, 4]));
    assert_eq!((block.channels, columns.raw_pixels), (Some(Channels::Pixels { width: 2, height: 1, depth: 1 }), true));
    assert_eq!(block.values, [1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn a_truncated_array_is_an_error_after_its_whole_rows() {
    let (_, block, error) = read(&npy("'|u1'", false, "(3, 2)", &[1, 2, 3, 4, 5]));
    assert_eq!((block.rows, &*error), (2, "the array is truncated: it has data for 2 of its 3 rows"));
    let whole = npy("'|u1'", false, "(1,)", &[1]);
    (6..whole.len()).for_each(|length| assert!(read(&whole[..length]).2.contains("truncated"), "{length}"));
}

#[test]
fn absurd_headers_are_refused_by_their_cause() {
    for (kind, by_column, shape, cause) in [
        ("'<f8'", false, "(1, 4294967296, 4294967296)", "too large"),
        ("'<f8'", true, "(18446744073709551615, 2)", "truncated"),
        ("'<f8'", false, "(2, 999999999)", "over the limit"),
        ("'<f8'", false, "(0, 3)", "empty"),
        ("'<f8'", false, "()", "none of"),
        ("'<f8'", false, "(-1,)", "not valid"),
        ("'<f8'", false, "(1, 3, 32, 32)", "colours first"),
        ("'|O'", false, "(1,)", "holds \"|O\""),
        ("[('a', '<f8')]", false, "(1,)", "records"),
        (&"{".repeat(500), false, "(1,)", "records"),
        ("'|u1'", false, "(2,)", "more data follows"),
    ] {
        let error = read(&npy(kind, by_column, shape, &[0; 8])).2;
        assert!(error.contains(cause), "{shape}: {error}");
    }
}
