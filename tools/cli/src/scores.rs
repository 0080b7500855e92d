//! Shows a score with all that its headline may hide.

use serde_json::{Value, json};
use thumbnet_data::{ClassMarks, Detection, Figure, Novelty, Percent, Score};

/// Lines to print under the headline: what a constant would score, and each class's or target's
/// marks.
pub fn details(score: &Score) -> String {
    let lines = match score {
        Score::Classes { .. } => {
            let (commonest, accuracy) = score.baseline().unwrap_or_default();
            let summary = format!(
                "baseline {} (always {commonest:?}), mean recall {}",
                Percent(Some(accuracy)),
                Percent(score.balanced_accuracy())
            );
            let line = |class: &ClassMarks| {
                let (recall, precision) = (Percent(class.recall()), Percent(class.precision()));
                let counts = format!("{} of {}", class.right, class.examples);
                (class.name.clone(), format!("recall {recall} ({counts}), precision {precision}"))
            };
            [vec![summary], aligned(score.classes().iter().map(line))].concat()
        }
        Score::Values { targets, baseline_rmse, .. } => {
            let summary = format!("baseline RMSE {} (always the mean)", Figure(*baseline_rmse));
            let each = targets.iter().filter(|_| targets.len() > 1).map(|(name, errors)| {
                (name.clone(), format!("RMSE {}, R² {:.4}", Figure(errors.rmse()), errors.r2()))
            });
            [vec![summary], aligned(each)].concat()
        }
        Score::Groups {
            detection: Some(Detection { labels, recall, false_alarms, auc }), ..
        } => {
            let summary = match recall.or(*false_alarms) {
                Some(_) => format!(
                    "recall {}, false alarms {}, AUC {}",
                    Percent(*recall),
                    Percent(*false_alarms),
                    auc.map_or("-".into(), |auc| format!("{auc:.4}"))
                ),
                None => {
                    "for recall, false alarms and AUC, name the normal labels with --normal".into()
                }
            };
            let each = labels.iter().map(|(name, flagged, examples)| {
                (name.clone(), format!("{flagged} of {examples} flagged"))
            });
            [vec![summary], aligned(each)].concat()
        }
        Score::Groups { .. } => vec![],
    };
    lines.iter().map(|line| format!("\n  {line}")).collect()
}

/// A line to print under a score on a signal, which says who the score is for.
pub fn scope(novelty: Option<&Novelty>) -> String {
    novelty.map_or(String::new(), |novelty| format!("\n  {novelty}"))
}

/// A line for each name, with their marks in one column.
fn aligned(rows: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let rows = Vec::from_iter(rows.map(|(name, marks)| (name.escape_debug().to_string(), marks)));
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    rows.iter().map(|(name, marks)| format!("{name:width$}  {marks}")).collect()
}

pub fn to_json(score: &Score) -> Value {
    match score {
        Score::Classes { correct, total, names, confusion } => json!({
            "correct": correct,
            "total": total,
            "accuracy": score.accuracy(),
            "classes": names,
            "confusion": confusion,
            "baseline": score.baseline().map(|(_, accuracy)| accuracy),
            "mean_recall": score.balanced_accuracy(),
            "recall": Value::from_iter(score.classes().iter().map(ClassMarks::recall)),
            "precision": Value::from_iter(score.classes().iter().map(ClassMarks::precision)),
        }),
        Score::Values { rmse, r2, total, targets, baseline_rmse } => {
            let targets = targets.iter().map(
                |(name, errors)| json!({"name": name, "rmse": errors.rmse(), "r2": errors.r2()}),
            );
            json!({
                "rmse": rmse,
                "r2": r2,
                "total": total,
                "targets": Value::from_iter(targets),
                "baseline_rmse": baseline_rmse,
            })
        }
        Score::Groups { groups, mean_score, total, detection } => {
            let groups = Value::from_iter(groups.iter().cloned());
            let mut json = json!({"groups": groups, "mean_score": mean_score, "total": total});
            if let Some(Detection { labels, recall, false_alarms, auc }) = detection {
                let labels = labels.iter().map(
                    |(name, flagged, total)| json!({"name": name, "flagged": flagged, "total": total}),
                );
                json["labels"] = Value::from_iter(labels);
                json["recall"] = json!(recall);
                json["false_alarms"] = json!(false_alarms);
                json["auc"] = json!(auc);
            }
            json
        }
    }
}
