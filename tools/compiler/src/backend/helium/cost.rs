//! The cycles and the code of a plan, counted from the assembly as a Cortex-M55 would issue it.

use thumbnet::step::helium::plan::{CHUNK, Form, Plan, QUAD};

/// The farthest that a load or store of bytes can move its own pointer.
const REACH: usize = 127;

pub fn cycles(plan: &Plan) -> f32 {
    plan.patches() as f32 * patch_cycles(plan)
}

pub fn patch_cycles(plan: &Plan) -> f32 {
    let (source, units) = (plan.source_walk(), plan.units().0 * plan.units().1);
    let gather = match plan.form {
        Form::Gathered => {
            units * (4 * source.chunks() + far_moves(plan) / 2) + 6 * source.lines.count + 6
        }
        _ => 0,
    };
    let group = 8 + gather as u64 + plan.blocks() as u64 * block_cycles(plan) as u64;
    let walk = if plan.is_staged() || plan.patches() > 1 { 45 } else { 10 };
    (42 + walk + stage_cycles(plan)) as f32 + plan.groups() as f32 * group as f32
}

fn stage_cycles(plan: &Plan) -> usize {
    let field = plan.field();
    let row = 13 + 4 * (field.width * field.channels).div_ceil(CHUNK);
    if plan.is_staged() { 55 + field.height * row } else { 0 }
}

/// The moves within a window that take an instruction of their own.
fn far_moves(plan: &Plan) -> usize {
    let walk = plan.source_walk();
    let is_far = |step: usize| usize::from(step.saturating_sub(walk.run) >= REACH);
    walk.rows.count * (is_far(walk.rows.step) + (walk.runs.count - 1) * is_far(walk.runs.step))
}

/// For each run of a window: the turns of its inner loop, and the chunks that are written out.
fn inner_loop(plan: &Plan) -> (usize, usize) {
    let walk = plan.walk();
    let is_one_run = walk.chunks() == walk.run_chunks();
    let apart = 1 + usize::from(walk.overlap() > 0) + usize::from(is_one_run);
    match walk.run_chunks().saturating_sub(apart) / plan.unroll {
        0 | 1 => (0, walk.run_chunks()),
        turns => (turns, walk.run_chunks() - (turns - 1) * plan.unroll),
    }
}

fn block_cycles(plan: &Plan) -> usize {
    let (walk, block, negatives) = (plan.walk(), plan.block(), usize::from(plan.negatives));
    let (runs, quads) = (walk.rows.count * walk.runs.count, block.div_ceil(QUAD));
    let (loops, is_partial) = (runs * 3 * inner_loop(plan).0, usize::from(block % QUAD > 0));
    let far = if plan.form == Form::Gathered { 0 } else { far_moves(plan) };
    let sums = match plan.form {
        Form::OnePixel => {
            return walk.chunks() * (2 + 2 * block) + loops + quads * (10 + negatives) + 9;
        }
        Form::Channelwise => {
            let pixel = 10 * (plan.stored_taps() / 2) + 8 + far * 3 / 4;
            walk.lines.count * (walk.pixels.count * pixel + 6) + 16
        }
        _ if walk.chunks() == 1 => {
            walk.lines.count * (walk.pixels.count * (2 * block).max(block + 4) + 6) + 8
        }
        Form::TwoPixels | Form::Gathered => {
            let moves = far + usize::from(plan.weight_bytes() > 512) + usize::from(loops > 0);
            let tile = walk.chunks() * (4 * block).max(2 * block + 4) + loops + moves + 6;
            walk.lines.count * (walk.pixels.count.div_ceil(2) * tile + 6) + 6
        }
    };
    let is_wide = usize::from(plan.geometry.maps > REACH);
    let pool = if plan.pool { 1 + 10 * quads } else { 0 };
    let finish = quads * (7 + 2 * negatives + is_wide) + is_partial;
    sums + plan.patch.0 * plan.patch.1 * (pool + finish) + 11 * quads + 14
}

pub fn code_bytes(plan: &Plan) -> f32 {
    let (walk, block) = (plan.walk(), plan.block());
    let chunks = walk.rows.count * walk.runs.count * inner_loop(plan).1;
    let instructions = match plan.form {
        Form::OnePixel => chunks * (1 + 2 * block),
        Form::TwoPixels => chunks * (2 + 3 * block) + 20,
        Form::Gathered => chunks * (2 + 3 * block) + 2 * plan.source_walk().chunks() + 30,
        Form::Channelwise => 5 * plan.stored_taps() + 30,
    };
    let pool = if plan.pool { 30 } else { 0 };
    (4 * (instructions + 2 * far_moves(plan) + 22 * block.div_ceil(QUAD) + pool + 12)) as f32
}
