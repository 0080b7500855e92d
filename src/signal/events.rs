//! From a run of answers to events.

/// Something that a listener noticed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct Event {
    /// Its index in the model's `CLASSES`; 0 for an anomaly.
    pub class: usize,
    /// Its smoothed probability, or anomaly score, when it was noticed.
    pub score: f32,
}

/// When answers make an event.
///
/// A class starts one when the mean of its last few scores reaches the threshold. No other starts
/// for a pause after that, and the same class must first stay below the threshold for as long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventRule<'a> {
    /// The scores that can start an event, with the class that each one reports.
    pub watched: &'a [(usize, usize)],
    /// The answers in a mean, from 1 to [`MAX_SMOOTHING`](Self::MAX_SMOOTHING).
    pub smoothing: usize,
    /// The lowest sum of so many scores that starts an event, in units.
    pub threshold: i32,
    /// In answers.
    pub pause: i32,
    /// The real value of one unit of a score.
    pub unit: f32,
    /// The stored score that is zero units.
    pub zero_point: i32,
}

/// A type that scores are stored as.
pub trait Score: Copy {
    /// How many of a rule's units it is.
    fn units(self, rule: &EventRule) -> i32;
}

macro_rules! integer_scores {
    ($($type:ty),+) => {$(
        impl Score for $type {
            #[inline(always)]
            fn units(self, rule: &EventRule) -> i32 {
                i32::from(self).wrapping_sub(rule.zero_point)
            }
        }
    )+};
}

integer_scores!(i8, u8, i16);

impl Score for f32 {
    #[inline(always)]
    fn units(self, rule: &EventRule) -> i32 {
        const MOST: i32 = i32::MAX / EventRule::MAX_SMOOTHING as i32;
        ((self / rule.unit) as i32).clamp(-MOST, MOST)
    }
}

impl EventRule<'_> {
    /// The most answers in a mean.
    pub const MAX_SMOOTHING: usize = 128;

    /// The size of its memory, which starts as zeros: three counts, then for each watched score its
    /// sum, the answers until it may start an event again, and its history.
    pub const fn words(&self) -> usize {
        3 + self.watched.len() * (2 + self.smoothing)
    }

    /// Takes the next answer.
    #[inline(always)]
    pub fn push<T: Score>(&self, memory: &mut [i32], scores: &[T]) -> Option<Event> {
        let ([seen, oldest, paused], mut memory) = memory.split_first_chunk_mut()?;
        let (slot, smoothing) = (*oldest as usize, self.smoothing as i32);
        *oldest = if *oldest + 1 < smoothing { *oldest + 1 } else { 0 };
        *seen = smoothing.min(*seen + 1);
        *paused = (*paused - 1).max(0);

        let mut best = None::<(i32, usize, &mut i32)>;
        for &(index, class) in self.watched {
            let ([sum, held], history) =
                memory.split_off_mut(..2 + self.smoothing)?.split_first_chunk_mut()?;
            let newest = scores.get(index)?.units(self);
            *sum = sum
                .wrapping_sub(core::mem::replace(history.get_mut(slot)?, newest))
                .wrapping_add(newest);
            if *sum < self.threshold {
                *held = (*held - 1).max(0);
            } else if *held > 0 {
                *held = self.pause.max(1);
            } else if best.as_ref().is_none_or(|best| *sum > best.0) {
                best = Some((*sum, class, held));
            }
        }
        let (sum, class, held) = best.filter(|_| *seen == smoothing && *paused == 0)?;
        (*paused, *held) = (self.pause, self.pause.max(1));
        Some(Event { class, score: sum as f32 * (self.unit / smoothing as f32) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The answer at which each event starts, and its class. Each answer names its winner, or `.`.
    fn events(smoothing: usize, pause: i32, answers: &str) -> heapless::Vec<(usize, usize), 8> {
        let (watched, threshold) = (&[(1, 1), (2, 2)], 75 * smoothing as i32);
        let rule = EventRule { watched, smoothing, threshold, pause, unit: 0.01, zero_point: 0 };
        let mut memory = [0; 32];
        let push = |(at, winner): (usize, char)| {
            let scores = ['.', 'a', 'b'].map(|class| if class == winner { 100u8 } else { 0 });
            rule.push(&mut memory[..rule.words()], &scores).map(|event| (at, event.class))
        };
        answers.chars().enumerate().filter_map(push).collect()
    }

    #[test]
    fn a_word_is_one_event_however_long_it_lasts_or_flickers() {
        assert_eq!(events(1, 3, "..aaaaaaaaaaaa.."), [(2, 1)]);
        assert_eq!(events(1, 3, "..aaaaa..aaaa...a"), [(2, 1), (16, 1)]);
        assert_eq!(events(1, 0, "aa.a"), [(0, 1), (3, 1)]);
    }

    #[test]
    fn a_blip_is_smoothed_away_and_the_background_is_no_event() {
        assert_eq!(events(4, 3, "....a.b.aa...."), []);
        assert_eq!(events(4, 3, "aaaa......b.bb"), [(3, 1), (13, 2)]);
    }

    #[test]
    fn another_class_waits_for_the_pause() {
        assert_eq!(events(1, 4, ".ab....."), [(1, 1)]);
        assert_eq!(events(1, 4, ".abbbbb."), [(1, 1), (5, 2)]);
    }
}
