use crate::random::Random;

/// A fair sample of up to `N` of the examples seen so far, to rehearse between new ones.
///
/// ```
/// use thumbnet::{learn::Replay, random::Random};
///
/// let mut random = Random::new(1);
/// let mut replay = Replay::<([i8; 2], u8), 8>::new();
/// replay.offer(([3, 4], 1), &mut random);
/// assert_eq!(replay.recall(&mut random), Some(&([3, 4], 1)));
/// ```
#[derive(Debug)]
pub struct Replay<T, const N: usize> {
    examples: heapless::Vec<T, N>,
    /// The first this many examples are never replaced.
    pinned: usize,
    /// Examples offered for the other places.
    offered: u32,
}

impl<T, const N: usize> Replay<T, N> {
    /// An empty buffer.
    pub const fn new() -> Self {
        Self { examples: heapless::Vec::new(), pinned: 0, offered: 0 }
    }

    /// Gives `example` the same chance of a place as each one offered before it.
    pub fn offer(&mut self, example: T, random: &mut Random) {
        self.offered = self.offered.saturating_add(1);
        if let Err(example) = self.examples.push(example) {
            let place = self.pinned.saturating_add(random.below(self.offered as usize));
            if let Some(old) = self.examples.get_mut(place) {
                *old = example;
            }
        }
    }

    /// Keeps the examples held now for good, however many others follow.
    pub fn pin(&mut self) {
        self.pinned = self.examples.len();
        self.offered = 0;
    }

    /// One of the examples at random.
    pub fn recall(&self, random: &mut Random) -> Option<&T> {
        self.examples.get(random.below(self.examples.len()))
    }

    /// The examples held.
    pub fn examples(&self) -> &[T] {
        &self.examples
    }

    /// Drops every example, pinned or not.
    pub fn clear(&mut self) {
        self.examples.clear();
        self.pin();
    }
}

impl<T, const N: usize> Default for Replay<T, N> {
    fn default() -> Self {
        Self::new()
    }
}
