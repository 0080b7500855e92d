//! Names of columns and classes, however they are spelled.

use unicode_normalization::UnicodeNormalization;

use super::numbers::number;

/// One spelling for "6" and "6.0000", and for accents however they are stored.
pub fn spelling(cell: &str) -> String {
    match number(cell) {
        Some(value) if value.abs() < 1e15 => (value + 0.0).to_string(),
        _ => cell.nfc().collect(),
    }
}

/// What remains of a name without its spelling, case, width and closing full stop.
pub fn fold(name: &str) -> String {
    spelling(name.trim()).trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect()
}

/// The words of a name in lower case: "sampleID" and "Sample_id (2)" both give "sample" and "id".
pub fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for letter in name.chars() {
        if after_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        after_lower = letter.is_lowercase();
    }
    let words = spaced.split(|letter: char| !letter.is_alphabetic());
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Names for columns that have none.
pub fn numbered(width: usize) -> Vec<String> {
    (1..=width).map(|column| column.to_string()).collect()
}
