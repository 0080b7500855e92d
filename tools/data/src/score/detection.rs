//! An anomaly detector's marks on labelled data.

use super::classes::share;
use crate::states::States;

/// How a detector did on labelled examples. All but `labels` need to know which are normal.
#[derive(Clone, Debug, PartialEq)]
pub struct Detection {
    /// Each label, with the number of its examples that were flagged and the number in all.
    pub labels: Vec<(String, usize, usize)>,
    /// The share of the anomalies that were flagged.
    pub recall: Option<f64>,
    /// The share of the normal examples that were flagged.
    pub false_alarms: Option<f64>,
    /// The chance that an anomaly scores above a normal example, whatever the threshold.
    pub auc: Option<f64>,
}

impl Detection {
    pub(super) fn new(states: &States, scores: &[f32], threshold: f32) -> Self {
        let mut labels = Vec::from_iter(states.names.iter().map(|name| (name.clone(), 0, 0)));
        let (mut normal, mut anomalous) = (Vec::new(), Vec::new());
        for (index, (&label, &score)) in states.labels.iter().zip(scores).enumerate() {
            labels[label].1 += usize::from(score > threshold);
            labels[label].2 += 1;
            if states.normal.is_some() {
                if states.is_anomalous(index) { &mut anomalous } else { &mut normal }.push(score);
            }
        }
        let flagged = |scores: &[f32]| {
            share(scores.iter().filter(|&&score| score > threshold).count(), scores.len())
        };
        normal.sort_unstable_by(f32::total_cmp);
        // Counted in halves, since a tie is half a win.
        let half_wins = anomalous.iter().map(|score| {
            normal.partition_point(|it| it < score) + normal.partition_point(|it| it <= score)
        });
        let auc = share(half_wins.sum(), 2 * normal.len() * anomalous.len());
        Self { labels, recall: flagged(&anomalous), false_alarms: flagged(&normal), auc }
    }
}
