//! CSV, TSV and zip's format.

use thumbnet::window::Shape;
use thumbnet_data::Targets;

use crate::{assert_refused, gzip, read};

const CLEAN: &str = "x,y,kind\n1.5,2,walk\n-3,4.25,r\u{e9}st\n5,6,walk\n";

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let utf16 = [0xfeff]
        .into_iter()
        .chain(CLEAN.replace(',', "\t").encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n\n \n,,,\n"),
        CLEAN.replace(',', " "),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace("walk", "\"walk\"").replace("kind", "KIND "),
        CLEAN.replace('\u{e9}', "e\u{301}"),
        format!("Log of 3 May,,\n\n{CLEAN}"),
        CLEAN.replace('-', "\u{2212}"),
        format!("sep=,\n{CLEAN}"),
        format!("# {CLEAN}"),
        ",x,y,kind\n0,1.5,2,walk\n1,-3,4.25,r\u{e9}st\n2,5,6,walk".into(),
    ];
    for file in texts.map(String::into_bytes).into_iter().chain([gzip(CLEAN), utf16]) {
        let data = read(&file, "--target kind").unwrap();
        assert_eq!(data.features, ["x", "y"], "{}", file.escape_ascii());
        assert_eq!(data.inputs, [1.5, 2.0, -3.0, 4.25, 5.0, 6.0]);
        assert_eq!(data.class_names(), ["r\u{e9}st", "walk"]);
        assert_eq!(data.labels().unwrap(), [1, 0, 1]);
    }
}

#[test]
fn a_bad_cell_is_named_by_row_and_column() {
    for (from, to, cause) in [
        ("4.25", "", "row 3, column \"y\": the cell is empty"),
        ("4.25", "n/a", "row 3, column \"y\": \"n/a\" is not a number"),
        ("4.25", "NaN", "row 3, column \"y\": \"NaN\" is not a finite number"),
        ("4.25", "1e30", "row 3, column \"y\": \"1e30\" is beyond 1e15"),
        ("4.25", "\"4,250\"", "row 3, column \"y\": \"4,250\" may hold a decimal comma"),
        ("4.25", "4,25", "row 3, which starts with \"-3\", has 4 of the table's 3 columns"),
        ("\n5,6", "\r\n\r\n\r\n5,?", "row 6, column \"y\""),
        ("6,walk", "6,", "row 4, column \"kind\": the cell is empty"),
        ("6,walk", "6,Walk", "\"Walk\" looks like \"walk\" of row 2"),
        ("6,walk", "6,#N/A", "marks a missing label"),
        ("6,walk", "6,\x1b[1mwalk", "control character"),
        ("x,y", "x,x", "2 columns are named \"x\""),
        ("kind", "sort", "there is no column \"kind\"; the columns are \"x\", \"y\", \"sort\""),
    ] {
        assert_refused(read(CLEAN.replace(from, to), "--target kind"), cause);
    }
    assert_refused(read(CLEAN, ""), "--target");
    assert_refused(read("", ""), "the file is empty");
    assert_refused(read("x,label\n", ""), "no rows");
    assert_refused(read(b"x,label\n1,caf\xe9\n", ""), "row 2 is not UTF-8");
    assert_refused(read("x,label\n1,2.5\n2,?\n", ""), "row 3, column \"label\"");
}

#[test]
fn a_table_without_a_header_loses_no_row() {
    let data = read("5.1,3.5,setosa\n7.0,3.2,versicolor\n", "--target 3").unwrap();
    assert_eq!(data.inputs, [5.1, 3.5, 7.0, 3.2]);
}

#[test]
fn numeric_targets_are_classes_only_when_they_are_few_and_whole() {
    let table = |label: fn(usize) -> f32| {
        let rows = (0..60).map(|row| format!("{row},{}\n", label(row)));
        read(format!("x,label\n{}", String::from_iter(rows)), "").unwrap()
    };
    assert_eq!(table(|row| [10.0, 2.0, -1.0][row % 3]).class_names(), ["-1", "2", "10"]);
    assert!(matches!(table(|row| (row * row) as f32).targets, Targets::Values { .. }));
    assert!(matches!(table(|row| (row % 2) as f32 + 0.5).targets, Targets::Values { .. }));
}

#[test]
fn zip_digits_are_square_pictures() {
    let file = format!("6.0000 {}\n0 {}\n", "-1.0000 ".repeat(256), "0.5 ".repeat(256));
    let data = read(gzip(&file), "").unwrap();
    assert_eq!((data.shape, data.input(1)[255]), (Shape::new(16, 16, 1), 0.5));
    assert_eq!(data.class_names(), ["0", "6"]);
    assert_refused(read(&gzip(&file)[..40], ""), "truncated");
    assert_refused(read(&file[..file.len() - 41], ""), "row 2, which starts with \"0\", has 247");
    assert_refused(read(format!("1 {}\n", "0 ".repeat(200)), ""), "200 values");
}
