//! The score of each person, machine or recording.

use maud::{Markup, html};
use thumbnet_build::{Model, Task};
use thumbnet_data::{Figure, Percent, Targets};

use super::examples::Kind;
use super::mistakes::{can_be_wrong, faults};
use super::table;
use crate::Trial;

const MAX_GROUPS: usize = 50;

pub fn section(model: &Model, trials: &[(&str, &Trial)]) -> Markup {
    let tables = Vec::from_iter(trials.iter().rev().filter_map(|(set, it)| scores(set, model, it)));
    let caption = match trials {
        _ if tables.is_empty() => return html! {},
        [(first, _), _, ..] => format!(
            "From the worst down. {first} includes what the model was fitted to, which flatters it."
        ),
        _ => "From the worst down.".into(),
    };
    super::section(
        "Each group's score",
        &caption,
        html! { div.tables { @for table in tables { (table) } } },
    )
}

fn scores(set: &str, model: &Model, trial: &Trial) -> Option<Markup> {
    let (data, groups) = (&trial.data, trial.data.groups.as_ref()?);
    let group_of = |index: usize| data.origins.get(index)?.group;
    let (title, figure): (_, fn(f64) -> String) = match (&model.about.task, &data.targets) {
        (Task::Anomaly { .. }, _) if !can_be_wrong(trial) => {
            ("mean score", |mean| Figure(mean as f32).to_string())
        }
        (Task::Cluster, _) => return None,
        (_, Targets::Values { .. }) => ("RMSE", |mean| Figure(mean.sqrt() as f32).to_string()),
        _ => ("right", |wrong| Percent(Some(1.0 - wrong)).to_string()),
    };
    let mut sums = vec![(0usize, 0.0); groups.names.len()];
    (0..data.len()).filter_map(group_of).for_each(|group| sums[group as usize].0 += 1);
    for fault in faults(model, trial) {
        if let Some(group) = group_of(fault.example) {
            sums[group as usize].1 +=
                if can_be_wrong(trial) { 1.0 } else { f64::from(fault.badness) };
        }
    }
    let present = groups.names.iter().zip(sums).filter(|(_, (count, _))| *count > 0);
    let mut means =
        Vec::from_iter(present.map(|(name, (count, sum))| (name, count, sum / count as f64)));
    means.sort_by(|a, b| b.2.total_cmp(&a.2));

    let mut rows = vec![["", Kind::of(data).plural(), title].map(String::from)];
    let row = |&(name, count, mean): &(&String, usize, f64)| {
        [name.clone(), count.to_string(), figure(mean)]
    };
    rows.extend(means.iter().take(MAX_GROUPS).map(row));
    let shown = match means.len() {
        count if count > MAX_GROUPS => format!(": {MAX_GROUPS} of the {count}"),
        _ => String::new(),
    };
    Some(html! { div { h3 { (set) (shown) } (table(&rows)) } })
}
