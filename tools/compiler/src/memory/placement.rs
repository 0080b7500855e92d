//! Places buffers in the smallest arena that it can find.
//!
//! For a given size, a depth-first search places the buffers in order of birth, each at one end
//! of a free gap. Staying high leaves room for a chain of outputs that each start a little below
//! their input; going low lets the next output jump above. Bisection finds the size.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The work that a search may do without getting further than before.
const PATIENCE: usize = 8_000;
/// The work after which no further size is tried.
const BUDGET: usize = 4_000_000;

/// A stretch of the arena. Sizes are in words.
#[derive(Clone, Debug)]
pub(super) struct Buffer {
    pub size: usize,
    /// The time at which it is first written.
    pub birth: usize,
    /// The last time at which it is read.
    pub death: usize,
    /// Earlier buffers that it may overlap.
    pub leads: Vec<Overlap>,
}

/// Leave to overlap `buffer`, from a distance below it of at least `lead` that `multiple` divides.
#[derive(Clone, Copy, Debug)]
pub(super) struct Overlap {
    pub buffer: usize,
    pub lead: usize,
    pub multiple: usize,
}

/// The arena's size and each buffer's offset.
pub(super) fn plan(buffers: &[Buffer]) -> (usize, Vec<usize>) {
    let mut order: Vec<usize> = (0..buffers.len()).collect();
    order.sort_by_key(|&index| buffers[index].birth);
    let mut ranks = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &index)| ranks[index] = rank);
    let renumbered = |&index: &usize| {
        let leads =
            buffers[index].leads.iter().map(|&it| Overlap { buffer: ranks[it.buffer], ..it });
        Buffer { leads: leads.collect(), ..buffers[index] }
    };
    let (size, offsets) = plan_in_order(&order.iter().map(renumbered).collect::<Vec<_>>());
    (size, ranks.into_iter().map(|rank| offsets[rank]).collect())
}

/// The same for buffers that are in order of birth.
fn plan_in_order(buffers: &[Buffer]) -> (usize, Vec<usize>) {
    let end = |offsets: &[usize]| {
        buffers.iter().zip(offsets).map(|(buffer, at)| at + buffer.size).max().unwrap_or(0)
    };
    let mut work = 0;
    let mut best = search(buffers, None, &mut work).expect("an arena without a limit has room");
    let mut least = buffers.iter().map(|buffer| buffer.size).max().unwrap_or(0);
    while least < end(&best) && work < BUDGET {
        let limit = least.midpoint(end(&best));
        match search(buffers, Some(limit), &mut work) {
            Some(offsets) => best = offsets,
            None => least = limit + 1,
        }
    }
    (end(&best), best)
}

/// The search's state on reaching one buffer.
struct Choice {
    /// The offsets still to try, the most promising last.
    untried: Vec<usize>,
    /// The buffers that died since the one before was born.
    died: Vec<usize>,
}

fn search(buffers: &[Buffer], limit: Option<usize>, work: &mut usize) -> Option<Vec<usize>> {
    let (mut offsets, mut hashes) = (vec![0; buffers.len()], vec![0; buffers.len()]);
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let (mut live, mut choices) = (Vec::<usize>::new(), Vec::<Choice>::new());
    let mut seen = HashSet::new();
    let (mut deepest, mut give_up) = (0, *work + PATIENCE);
    while let Some(buffer) = buffers.get(choices.len()) {
        let index = choices.len();
        let died = live.extract_if(.., |&mut other| buffers[other].death < buffer.birth).collect();
        *work += 1 + live.len();
        if index > deepest {
            (deepest, give_up) = (index, *work + PATIENCE);
        } else if *work > give_up {
            return None;
        }
        // What lies ahead depends only on the live buffers, so a state seen before has failed.
        let state = live.iter().fold(0, |state, &other| state ^ hashes[other]);
        let untried = match seen.insert((index, state)) {
            true => candidates(buffers, &offsets, &live, index, limit),
            false => Vec::new(),
        };
        choices.push(Choice { untried, died });
        loop {
            let index = choices.len().checked_sub(1)?;
            if let Some(offset) = choices[index].untried.pop() {
                (offsets[index], hashes[index]) = (offset, hasher.hash_one((index, offset)));
                // In order of offset, as far as it goes, which spares `candidates` most sorting.
                live.insert(live.partition_point(|&other| offsets[other] < offset), index);
                break;
            }
            live.extend(choices.pop()?.died);
            live.retain(|&other| other + 1 != index);
        }
    }
    Some(offsets)
}

/// Both ends of each gap that has room for a buffer; with no limit, only the lowest place.
fn candidates(
    buffers: &[Buffer],
    offsets: &[usize],
    live: &[usize],
    index: usize,
    limit: Option<usize>,
) -> Vec<usize> {
    let Buffer { size, leads, .. } = &buffers[index];
    let barred = |&other: &usize| {
        let lead =
            leads.iter().find(|it| it.buffer == other).map_or(*size, |it| it.lead.min(*size));
        ((offsets[other] + 1).saturating_sub(lead), offsets[other] + buffers[other].size)
    };
    let mut barred: Vec<(usize, usize)> = live.iter().map(barred).collect();
    barred.push((limit.map_or(usize::MAX, |limit| limit + 1 - size), usize::MAX));
    barred.sort_unstable();
    let is_in_step = |&offset: &usize| {
        leads.iter().all(|it| {
            let distance = offsets[it.buffer].saturating_sub(offset);
            distance >= *size || distance.is_multiple_of(it.multiple)
        })
    };
    let (mut bottoms, mut tops, mut free) = (Vec::new(), Vec::new(), 0);
    for (start, end) in barred {
        if let Some(bottom) = (free..start).find(is_in_step) {
            if limit.is_none() {
                return vec![bottom];
            }
            bottoms.push(bottom);
            tops.extend((free..start).rfind(is_in_step));
        }
        free = free.max(end);
    }
    bottoms.into_iter().rev().chain(tops).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Steps that read the last tensor and sometimes older ones, with scratch and leads.
    fn random_buffers(rng: &mut fastrand::Rng, steps: usize) -> Vec<Buffer> {
        let new = |size, time| Buffer { size, birth: time, death: time, leads: Vec::new() };
        let (mut buffers, mut tensors) = (vec![new(rng.usize(1..500), 0)], vec![0]);
        for time in 1..=steps {
            let mut output = new(rng.usize(1..500), time);
            for back in [0, rng.usize(..8) * rng.usize(..2)] {
                let input = tensors[tensors.len().saturating_sub(1 + back)];
                buffers[input].death = time;
                let multiple = 1 + rng.usize(..20) * rng.usize(..2);
                let overlap = Overlap { buffer: input, lead: rng.usize(..200), multiple };
                output.leads.extend(rng.bool().then_some(overlap));
            }
            tensors.push(buffers.len());
            buffers.push(output);
            buffers.extend(rng.bool().then(|| new(rng.usize(1..100), time)));
        }
        let deaths: Vec<usize> = buffers.iter().map(|buffer| buffer.death).collect();
        for buffer in &mut buffers {
            buffer.leads.retain(|it| deaths[it.buffer] == buffer.birth);
        }
        buffers
    }

    fn assert_sound(buffers: &[Buffer]) -> usize {
        let (size, offsets) = plan(buffers);
        for (a, early) in buffers.iter().enumerate() {
            assert!(offsets[a] + early.size <= size);
            let later = buffers.iter().enumerate().skip(a + 1);
            for (b, late) in later.take_while(|(_, late)| late.birth <= early.death) {
                let apart =
                    offsets[a] + early.size <= offsets[b] || offsets[b] + late.size <= offsets[a];
                let leads = |it: &Overlap| {
                    it.buffer == a
                        && offsets[b] + it.lead <= offsets[a]
                        && (offsets[a] - offsets[b]).is_multiple_of(it.multiple)
                };
                assert!(apart || late.leads.iter().any(leads), "buffers {a} and {b} collide");
            }
        }
        size
    }

    #[test]
    fn live_buffers_never_collide() {
        let mut rng = fastrand::Rng::with_seed(1);
        for steps in (0..120).map(|case| case % 30).chain([3000]) {
            assert_sound(&random_buffers(&mut rng, steps));
        }
    }

    fn chain(layers: &[(usize, usize)]) -> Vec<Buffer> {
        let buffer = |(time, &(size, lead)): (usize, &(usize, usize))| Buffer {
            size,
            birth: time,
            death: time + 1,
            leads: Vec::from_iter(time.checked_sub(1).map(|buffer| Overlap {
                buffer,
                lead,
                multiple: 1,
            })),
        };
        layers.iter().enumerate().map(buffer).collect()
    }

    #[test]
    fn a_chain_of_equal_tensors_needs_one_and_their_leads() {
        assert_eq!(assert_sound(&chain(&[(1000, 10); 9])), 1080);
    }

    #[test]
    fn a_chain_jumps_clear_before_and_after_its_largest_tensor() {
        let layers =
            [(250, 0), (500, 260), (500, 20), (1000, 505), (250, 5), (500, 255), (500, 20)];
        assert_eq!(assert_sound(&chain(&layers)), 1010);
    }
}
