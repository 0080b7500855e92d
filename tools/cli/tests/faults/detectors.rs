//! An int8 detector must not clip a fault until it looks normal.

use thumbnet::random::Random;
use thumbnet_build::{Model, Task};
use thumbnet_firmware::Cpu;

use crate::Folder;

const SENSORS: usize = 12;

/// Sensors in different units that follow two hidden causes, with one of them `stuck` at so many
/// of its own deviations.
fn plant(random: &mut Random, stuck: Option<(usize, f32)>) -> [f32; SENSORS] {
    let causes = [random.normal(), random.normal()];
    std::array::from_fn(|sensor| {
        let usual = 0.8 * causes[sensor % 2] + 0.6 * random.normal();
        let value = stuck.filter(|stuck| stuck.0 == sensor).map_or(usual, |stuck| stuck.1);
        (value + 3.0 * sensor as f32) * 10f32.powi(sensor as i32 % 4 - 1)
    })
}

fn flags_as_often_as_f32(cpu: Option<Cpu>) {
    let (folder, random) = (Folder::empty(), &mut Random::new(1));
    let header = Vec::from_iter((0..SENSORS).map(|sensor| format!("s{sensor}"))).join(",");
    folder.table("ok.csv", &header, 2000, |_| plant(random, None).map(|v| v.to_string()).join(","));
    // Normal rows, then faults from within the int8 range to far beyond it.
    let levels = [None, Some(5.0), Some(-8.0), Some(30.0), Some(-1e6)];
    let rows = levels
        .iter()
        .flat_map(|level| (0..240).map(move |row| level.map(|at| (row % SENSORS, at))));
    let inputs = Vec::from_iter(rows.flat_map(|stuck| plant(random, stuck)));

    for kind in ["autoencoder", "gmm:2", "kmeans:3"] {
        folder.run(&format!("train {kind} ok.csv --out f32"));
        folder.run("quantize f32 ok.csv --out model --max-drop 3");
        let scores = |model: &Model, cpu| {
            let outputs = thumbnet_fit::outputs(model, &inputs, cpu).unwrap();
            let nearest = |row: &[f32]| row.iter().copied().fold(f32::MAX, f32::min);
            Vec::from_iter(outputs.chunks(outputs.len() * SENSORS / inputs.len()).map(nearest))
        };
        let model = Model::open(folder.path("f32")).unwrap();
        let (real, int8) = (scores(&model, None), scores(&folder.model(), cpu));
        let threshold = match model.about.task {
            Task::Anomaly { threshold } => threshold,
            _ => real[..240].iter().copied().fold(0.0, f32::max),
        };
        let flagged = |scores: &[f32]| {
            Vec::from_iter(
                scores.chunks(240).map(|rows| rows.iter().filter(|&&s| s > threshold).count()),
            )
        };
        let (real, int8) = (flagged(&real), flagged(&int8));
        assert!(int8[0] <= real[0] + 3, "{kind}: false alarms in {int8:?}, against {real:?}");
        assert!((1..3).all(|at| int8[at] + 8 >= real[at]), "{kind}: {int8:?}, against {real:?}");
        assert_eq!(int8[3..], [240; 2], "{kind}");
    }
}

#[test]
fn a_stuck_sensor_is_flagged_on_the_host() {
    flags_as_often_as_f32(None);
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn a_stuck_sensor_is_flagged_in_firmware() {
    flags_as_often_as_f32(Some(Cpu::M0Plus));
}
