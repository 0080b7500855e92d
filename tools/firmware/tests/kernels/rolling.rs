//! The rolling tile has code for each kind of edge, which layers of any kind seldom cover.

use fastrand::Rng;
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};
use thumbnet_build::compile::Goal;
use thumbnet_firmware::Cpu;

use crate::layers::{Numbers, RandomLayer};
use crate::{check, trials};

fn small_filter(seed: u64) -> RandomLayer {
    let rng = &mut Rng::with_seed(seed);
    let (height, width) =
        [(3, 3), (3, 3), (3, 3), (1, 5), (1, 4), (1, 3), (2, 2), (3, 2)][rng.usize(..8)];
    let mut axis = |size: usize, most: usize| Axis {
        before: rng.usize(..=most),
        after: rng.usize(..=most),
        ..Axis::valid(size, rng.usize(1..=size.min(2)))
    };
    let window = Window { rows: axis(height, height / 3), columns: axis(width, width - 1) };
    // Long rows are beyond the reach of a load.
    let (rows, maps) =
        if seed.is_multiple_of(8) { (5, rng.usize(70..200)) } else { (20, rng.usize(3..30)) };
    let groups = if seed % 4 == 1 { 1 } else { maps };
    let input = Shape::new(rng.usize(4..=rows), rng.usize(6..40), groups);
    let geometry = Convolution { input, window, maps, groups, sharing: Sharing::WeightsAndBias };
    let pool = seed % 3 == 1 && geometry.output().height > 1;
    let numbers = if seed % 5 < 2 { Numbers::Extreme } else { Numbers::Ordinary };
    RandomLayer::new(rng, geometry, pool, numbers)
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn every_kind_of_edge_rolls_exactly() {
    let rolls = |layer: &RandomLayer| {
        let program = layer.model.compile(Cpu::M4.backend(), Goal::Speed).unwrap();
        program.steps()[0].kernel == Some("roll")
    };
    let layers: Vec<_> = (0..160).map(small_filter).filter(rolls).collect();
    assert!(layers.len() >= 50, "only {} layers roll", layers.len());
    check(Cpu::M4, &trials(layers.into_iter().map(|layer| (layer, Goal::Speed)).collect()));
}
