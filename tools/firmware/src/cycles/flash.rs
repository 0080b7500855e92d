//! The stalls of flash behind an STM32F4's accelerator at 168 MHz (ST's RM0090, section 3.5).
//!
//! Flash is read in 16-byte lines with five wait states, one read at a time. The last 64 lines of
//! code and 8 of data are cached, and the line after the running one is fetched ahead.

const LINE_BYTES: u32 = 16;
const WAIT_STATES: u64 = 5;

/// Starts cold. Methods take the time as it would be with no stalls.
#[derive(Default)]
pub struct Flash {
    code: Cache<64>,
    data: Cache<8>,
    /// The line that is being fetched ahead, and when it arrives.
    ahead: Option<(u32, u64)>,
    free_at: u64,
    stalls: u64,
}

impl Flash {
    pub fn stalls(&self) -> u64 {
        self.stalls
    }

    /// Fetches an instruction.
    pub fn fetch(&mut self, address: u32, bytes: u32, time: u64) {
        self.run_line(address / LINE_BYTES, time);
        self.run_line((address + bytes - 1) / LINE_BYTES, time);
    }

    /// Reads data.
    pub fn read(&mut self, address: u32, bytes: u32, time: u64) {
        for line in address / LINE_BYTES..(address + bytes).div_ceil(LINE_BYTES) {
            if !self.data.touch(line) {
                let arrival = self.request(time);
                self.wait(arrival, time);
            }
        }
    }

    fn run_line(&mut self, line: u32, time: u64) {
        if self.code.0.last() == Some(&line) {
            return;
        }
        if !self.code.touch(line) {
            let arrival = match self.ahead {
                Some((ahead, arrival)) if ahead == line => arrival,
                _ => self.request(time),
            };
            self.wait(arrival, time);
        }
        let next = line + 1;
        if self.ahead.is_none_or(|(ahead, _)| ahead != next) && self.code.find(next).is_none() {
            self.request(time);
            self.ahead = Some((next, self.free_at));
        }
    }

    /// Queues a read, and says when its wait states end.
    fn request(&mut self, time: u64) -> u64 {
        let arrival = self.free_at.max(time + self.stalls) + WAIT_STATES;
        self.free_at = arrival + 1;
        arrival
    }

    fn wait(&mut self, until: u64, time: u64) {
        self.stalls += until.saturating_sub(time + self.stalls);
    }
}

/// Lines, from the least recently used to the most.
#[derive(Default)]
struct Cache<const LINES: usize>(Vec<u32>);

impl<const LINES: usize> Cache<LINES> {
    fn find(&self, line: u32) -> Option<usize> {
        self.0.iter().rposition(|&held| held == line)
    }

    /// Uses a line, and says whether it was there.
    fn touch(&mut self, line: u32) -> bool {
        let found = self.find(line);
        if let Some(leaving) = found.or((self.0.len() == LINES).then_some(0)) {
            self.0.remove(leaving);
        }
        self.0.push(line);
        found.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_waits_once_for_each_line_that_is_not_among_the_last_eight() {
        let stalls = |lines: u32| {
            let mut flash = Flash::default();
            for word in 0..2 * 4 * lines {
                flash.read(word % (4 * lines) * 4, 4, 2 * u64::from(word));
            }
            flash.stalls()
        };
        assert_eq!(stalls(8), 8 * WAIT_STATES);
        assert_eq!(stalls(9), 2 * 9 * WAIT_STATES);
    }
}
