//! The figures of the last accepted run, which no later one may fall behind.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::Serialize;

/// How much worse a figure may get, in percent.
const TOLERANCE: u64 = 1;

/// What was measured.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Name {
    pub model: String,
    pub cpu: String,
    pub figure: String,
}

/// Cycles and bytes, of which fewer are better.
#[derive(Default)]
pub struct Figures(pub BTreeMap<Name, u64>);

impl Figures {
    pub fn read(path: &Path) -> csv::Result<Self> {
        let name = |(model, cpu, figure, value)| (Name { model, cpu, figure }, value);
        let lines = csv::Reader::from_path(path)?.into_deserialize().map(|line| line.map(name));
        lines.collect::<Result<_, _>>().map(Self)
    }

    pub fn write(&self, path: &Path) -> csv::Result<()> {
        let mut file = csv::WriterBuilder::new().has_headers(false).from_path(path)?;
        file.write_record(["model", "cpu", "figure", "value"])?;
        self.0.iter().try_for_each(|line| file.serialize(line))?;
        Ok(file.flush()?)
    }

    /// Takes the figures of `newer` in place of all that this has for the same models and cores.
    pub fn update(&mut self, newer: Self) {
        let is_rerun =
            |old: &Name| newer.0.keys().any(|n| n.model == old.model && n.cpu == old.cpu);
        self.0.retain(|name, _| !is_rerun(name));
        self.0.extend(newer.0);
    }

    /// A line for each figure that is worse than the baseline's, or that the baseline lacks.
    pub fn regressions(&self, baseline: &Self) -> Vec<String> {
        let check = |(name, &now): (&Name, &u64)| match baseline.0.get(name) {
            None => Some(format!("{name}: {now}, and the baseline has no such figure")),
            Some(&before) => (100 * now > (100 + TOLERANCE) * before).then(|| {
                let percent = 100.0 * (now as f64 / before as f64 - 1.0);
                format!("{name}: {now}, up {percent:.1}% from {before}")
            }),
        };
        self.0.iter().filter_map(check).collect()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}, {}", self.model, self.cpu, self.figure)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures(values: &[(&str, &str, u64)]) -> Figures {
        let line = |&(model, figure, value): &(&str, &str, u64)| {
            (Name { model: model.into(), cpu: "m4".into(), figure: figure.into() }, value)
        };
        Figures(values.iter().map(line).collect())
    }

    #[test]
    fn only_a_loss_of_over_one_percent_or_an_unknown_figure_fails() {
        let baseline = figures(&[("a", "cycles", 1000), ("a", "flash", 1000), ("a", "ram", 1000)]);
        let now = [("a", "cycles", 1011), ("a", "flash", 1010), ("a", "ram", 5), ("b", "ram", 5)];
        assert_eq!(
            figures(&now).regressions(&baseline),
            [
                "a on m4, cycles: 1011, up 1.1% from 1000",
                "b on m4, ram: 5, and the baseline has no such figure"
            ]
        );
    }

    #[test]
    fn recording_some_rows_keeps_the_others() {
        let mut baseline = figures(&[("a, b", "cycles in wide", 1), ("c", "cycles", 2)]);
        baseline.update(figures(&[("a, b", "cycles in slide", 3)]));
        let file = tempfile::NamedTempFile::new().unwrap();
        baseline.write(file.path()).unwrap();
        let expected = figures(&[("a, b", "cycles in slide", 3), ("c", "cycles", 2)]);
        assert_eq!(Figures::read(file.path()).unwrap().0, expected.0);
    }
}
