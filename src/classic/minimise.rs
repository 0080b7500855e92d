//! Limited-memory BFGS, for smooth convex losses.

use super::{add_scaled, dot, rows};

/// Past steps that shape the next one.
const HISTORY: usize = 5;
/// The workspace for each parameter.
pub const WORKSPACE: usize = 3 + 2 * HISTORY;
const MAX_ITERATIONS: usize = 200;
/// No gradient is larger than this at a minimum.
const TOLERANCE: f32 = 2e-6;

/// Moves `point` to the minimum of `loss`, which also fills in its gradient, and returns the loss
/// there. `workspace` has [`WORKSPACE`] values for each of the point's.
pub fn minimise(
    point: &mut [f32],
    workspace: &mut [f32],
    mut loss: impl FnMut(&[f32], &mut [f32]) -> f32,
) -> f32 {
    let n = point.len();
    workspace.fill(0.0);
    let (gradient, rest) = workspace.split_at_mut(n);
    let (direction, rest) = rest.split_at_mut(n);
    // The history is pairs of a step and the change of gradient over it, newest first.
    let (trial, history) = rest.split_at_mut(n);
    let mut value = loss(point, gradient);
    for _ in 0..MAX_ITERATIONS {
        if gradient.iter().all(|slope| slope.abs() <= TOLERANCE) {
            break;
        }
        descend(gradient, history, direction);
        history.copy_within(..history.len() - 2 * n, 2 * n);
        let (step, change) = history[..2 * n].split_at_mut(n);

        let slope = dot(gradient, direction);
        let mut lengths = core::iter::successors(Some(1.0), |length| Some(length / 4.0)).take(20);
        let accepted = lengths.find_map(|length| {
            trial.copy_from_slice(point);
            add_scaled(trial, length, direction);
            let next = loss(trial, change);
            // Near the minimum f32 cannot see the loss fall, but it can still see the slope flatten.
            let flatter = next <= value * (1.0 + 1e-6) && dot(change, direction) <= -0.8 * slope;
            (next < value + 1e-4 * length * slope || flatter).then_some(next)
        });
        let Some(next) = accepted.filter(|_| trial != point) else { break };
        value = next;
        let advance = |old: &mut f32, new: f32| new - core::mem::replace(old, new);
        for index in 0..n {
            step[index] = advance(&mut point[index], trial[index]);
            change[index] = advance(&mut gradient[index], change[index]);
        }
    }
    value
}

/// The two-loop recursion: the gradient, turned downhill and scaled by the curvature seen so far.
fn descend(gradient: &[f32], history: &[f32], direction: &mut [f32]) {
    let pairs = rows(history, 2 * gradient.len()).map(|pair| {
        let (step, change) = pair.split_at(gradient.len());
        (step, change, dot(step, change))
    });
    let pairs = pairs.enumerate().filter(|(_, (.., curvature))| *curvature > 1e-30);
    direction.iter_mut().zip(gradient).for_each(|(direction, slope)| *direction = -slope);
    let mut amounts = [0.0; HISTORY];
    for (index, (step, change, curvature)) in pairs.clone() {
        amounts[index] = dot(step, direction) / curvature;
        add_scaled(direction, -amounts[index], change);
    }
    if let Some((_, (_, change, curvature))) = pairs.clone().next() {
        let scale = curvature / dot(change, change);
        direction.iter_mut().for_each(|direction| *direction *= scale);
    }
    for (index, (step, change, curvature)) in pairs.rev() {
        add_scaled(direction, amounts[index] - dot(change, direction) / curvature, step);
    }
}
