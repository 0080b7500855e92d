//! Windows, and splits that keep validation data unseen.

use std::collections::HashSet;

use thumbnet::window::Shape;
use thumbnet_data::Dataset;

use crate::{assert_refused, read};

/// Ten recordings of 50 rows, of two classes in turn.
fn recordings() -> String {
    let row =
        |n: usize| format!("{},{},{},{}\n", 20 * n, n / 50, n % 3, ["up", "down"][n / 50 % 2]);
    format!("ms,take,x,label\n{}", String::from_iter((0..500).map(row)))
}

fn rows(data: &Dataset, examples: &[usize]) -> HashSet<usize> {
    examples.iter().flat_map(|&n| data.origins[n].first..=data.origins[n].last).collect()
}

#[test]
fn windows_stay_within_a_class_and_leave_out_clocks() {
    let data = read(recordings(), "--window 20 --stride 10").unwrap();
    assert_eq!(
        (data.shape, data.len(), &data.features[..]),
        (Shape::new(1, 20, 1), 40, &["x".into()][..])
    );
    assert_eq!((data.origins[4].first, data.origins[4].last), (52, 71));
    assert_eq!(data.input(4)[..3], [2.0, 0.0, 1.0]);
    assert_refused(read(recordings(), "--window 51"), "never lasts for 51 rows");
}

#[test]
fn no_row_is_on_both_sides_of_a_split() {
    for options in
        ["--window 20 --stride 1", "--window 20 --stride 3 --group take", "--group take", ""]
    {
        let data = read(recordings(), options).unwrap();
        let mut held = Vec::new();
        for split in data.folds(4, true, 7).unwrap() {
            assert!(rows(&data, &split.train).is_disjoint(&rows(&data, &split.validation)));
            let groups = |side: &[usize]| {
                HashSet::<u32>::from_iter(side.iter().filter_map(|&n| data.origins[n].group))
            };
            assert!(groups(&split.train).is_disjoint(&groups(&split.validation)));
            assert_eq!(
                HashSet::<_>::from_iter(
                    split.validation.iter().map(|&n| data.labels().unwrap()[n])
                )
                .len(),
                2
            );
            assert!(split.train.len() * 2 > data.len());
            held.extend(split.validation);
        }
        held.sort_unstable();
        assert_eq!(held, Vec::from_iter(0..data.len()));

        let (train, validation) = data.hold_out(0.3, 7).unwrap();
        let all = |data: &Dataset| rows(data, &Vec::from_iter(0..data.len()));
        assert!(all(&train).is_disjoint(&all(&validation)));
    }
}

#[test]
fn fewer_rows_than_folds_is_an_error() {
    let error = read("x,label\n1,a\n2,b\n3,a\n", "").unwrap().folds(5, true, 0).unwrap_err();
    assert_eq!(error.to_string(), "5 folds need at least 5 examples, but there are 3");
}

#[test]
fn a_hold_out_never_takes_a_whole_class() {
    let data = read("x,label\n1,a\n2,a\n3,b\n4,c\n5,c\n", "").unwrap();
    let (train, validation) = data.hold_out(0.9, 0).unwrap();
    assert_eq!((train.labels().unwrap(), validation.len()), (&[0, 1, 2][..], 2));
    let one_take_each = read(recordings(), "--window 20 --group take").unwrap().take(14);
    assert!(one_take_each.hold_out(0.2, 0).unwrap_err().to_string().contains("too few"));
}

#[test]
fn an_example_keeps_its_number_through_subsets() {
    let digits = thumbnet_data::mnist::test();
    let twice = digits.subset(&[900, 5, 70]).subset(&[2, 0]);
    assert_eq!([0, 1].map(|index| twice.index_in_whole(index)), [70, 900]);
    assert_eq!(digits.index_in_whole(3), 3);
}
