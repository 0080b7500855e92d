//! What a score on a signal says about the future: it depends on who the model has met.

use std::collections::BTreeSet;
use std::fmt;

use thumbnet_build::About;

use crate::dataset::Dataset;
use crate::message::{list, quote};

/// How new the examples behind a score were to the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Novelty {
    /// They were held out from the recordings that it learned from.
    SameRecordings,
    /// They are other takes, with no groups to keep people apart.
    NewTakes,
    /// Nothing says who they are of, or who the model learned from.
    Unknown,
    /// They are of these groups.
    Groups {
        /// The column or the part of a name that gives them.
        rule: String,
        /// Those that it did not learn from.
        new: Vec<String>,
        /// Those that it did.
        known: Vec<String>,
    },
}

impl Novelty {
    /// Of examples that were held out from training, if they are of a signal.
    pub fn of_held_out(data: &Dataset) -> Option<Self> {
        data.is_signal().then(|| match &data.groups {
            Some(groups) => {
                Self::Groups { rule: groups.column.clone(), new: data.group_names(), known: vec![] }
            }
            None if data.takes.as_ref().is_some_and(|takes| !takes.is_divided) => Self::NewTakes,
            None => Self::SameRecordings,
        })
    }

    /// Of other examples of a signal, for the model that `about` describes.
    pub fn of(data: &Dataset, about: &About) -> Option<Self> {
        data.is_signal().then(|| match &data.groups {
            Some(groups)
                if about.group.as_ref() == Some(&groups.column)
                    && !about.known_groups.is_empty() =>
            {
                let met = BTreeSet::from_iter(&about.known_groups);
                let (known, new) =
                    data.group_names().into_iter().partition(|name| met.contains(name));
                Self::Groups { rule: groups.column.clone(), new, known }
            }
            _ => Self::Unknown,
        })
    }
}

impl fmt::Display for Novelty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ADVICE: &str = "new people may score far lower, which --group measures";
        match self {
            Self::SameRecordings => {
                write!(f, "for other stretches of the training recordings; {ADVICE}")
            }
            Self::NewTakes => write!(f, "for new takes of known people or machines; {ADVICE}"),
            Self::Unknown => write!(
                f,
                "for people or machines that may be known or new; a model trained with --group can tell"
            ),
            Self::Groups { rule, new, known } => {
                let few = |names: &[String]| match names.len() {
                    ..=6 => list(names),
                    count => format!("{count} of them"),
                };
                match (new.is_empty(), known.is_empty()) {
                    (_, true) => write!(f, "for new groups by {}: {}", quote(rule), few(new)),
                    (true, _) => write!(
                        f,
                        "for known groups by {}, which the model was trained on: {}",
                        quote(rule),
                        few(known)
                    ),
                    _ => write!(
                        f,
                        "for both new groups by {} ({}) and known ones ({})",
                        quote(rule),
                        few(new),
                        few(known)
                    ),
                }
            }
        }
    }
}
