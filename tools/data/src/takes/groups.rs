//! Who or what each file is of, by a part of its name.

use anyhow::{Result, anyhow, ensure};

use super::find::File;
use crate::message::quote;

/// The group of each file, if `rule` is for their names and not a column.
///
/// `name:2` is the second part of a name, between `_`, `-`, `.` and spaces. A word such as `person`
/// is the part that starts with it, as in `person03_left.csv` or `person_3.csv`.
pub fn by_name(files: &[File], rule: &str) -> Result<Option<Vec<String>>> {
    let position = rule.strip_prefix("name:").map(str::parse::<usize>);
    let position = position.map(|it| it.ok().and_then(|number| number.checked_sub(1)));
    ensure!(
        position != Some(None),
        "--group {rule} needs the number of a part, from 1, as in name:2"
    );
    let word = rule.to_lowercase();
    let group = |file: &File| {
        let stem = file.path.file_stem()?.to_string_lossy().to_lowercase();
        let parts =
            Vec::from_iter(stem.split(['_', '-', '.', ' ']).filter(|part| !part.is_empty()));
        if let Some(position) = position.flatten() {
            return parts.get(position).map(|part| part.to_string());
        }
        parts.iter().enumerate().find_map(|(index, part)| match part.strip_prefix(&word)? {
            "" => parts.get(index + 1).map(|next| format!("{part}{next}")),
            rest => rest.starts_with(|it: char| it.is_ascii_digit()).then(|| part.to_string()),
        })
    };
    if position.is_none() && !files.iter().any(|file| group(file).is_some()) {
        return Ok(None);
    }
    let lacking =
        |file: &File| anyhow!("the name {} has no part for --group {rule}", quote(&file.name));
    files
        .iter()
        .map(|file| group(file).ok_or_else(|| lacking(file)))
        .collect::<Result<_>>()
        .map(Some)
}
