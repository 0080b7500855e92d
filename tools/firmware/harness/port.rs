//! The job and its replies, through semihosting.

use core::arch::asm;

const OPEN: usize = 0x01;
const WRITE_CHARACTER: usize = 0x03;
const WRITE: usize = 0x05;
const READ: usize = 0x06;
const COMMAND_LINE: usize = 0x15;
const EXIT: usize = 0x18;

/// When the command line is `-`, the files `job` and `reply`. Otherwise the job is the one linked
/// in and replies are dropped, so that the firmware needs nothing but itself.
pub struct Port {
    hosted: bool,
    job: usize,
    reply: usize,
    linked: *const u8,
}

impl Port {
    #[inline(always)]
    pub fn open(linked: &'static [u8]) -> Self {
        #[unsafe(link_section = ".harness.table")]
        static NAMES: [u8; 10] = *b"job\0reply\0";
        let mut line = [0u8; 2];
        let hosted = call(COMMAND_LINE, [address(line.as_mut_ptr()), 2, 0]) == 0 && line[0] == b'-';
        let mut port = Self { hosted, job: 0, reply: 0, linked: linked.as_ptr() };
        if hosted {
            let (read_binary, write_binary) = (1, 5);
            port.job = call(OPEN, [address(&NAMES[0]), read_binary, 3]);
            port.reply = call(OPEN, [address(&NAMES[4]), write_binary, 5]);
        }
        port
    }

    /// Fills `values`, for which any bytes must be valid.
    #[inline(always)]
    pub fn read<T>(&mut self, values: &mut [T]) {
        self.read_bytes(values.as_mut_ptr().cast(), size_of_val(values));
    }

    #[inline(always)]
    pub fn write<T>(&mut self, values: &[T]) {
        if self.hosted {
            call(WRITE, [self.reply, address(values.as_ptr()), size_of_val(values)]);
        }
    }

    #[inline(always)]
    pub fn word(&mut self) -> usize {
        let mut word = [usize::MAX];
        self.read(&mut word);
        word[0]
    }

    #[inline(always)]
    pub fn put(&mut self, word: usize) {
        self.write(&[word]);
    }

    #[inline(never)]
    #[unsafe(link_section = ".harness.code")]
    fn read_bytes(&mut self, mut to: *mut u8, mut count: usize) {
        if self.hosted {
            call(READ, [self.job, address(to), count]);
            return;
        }
        while count > 0 {
            // SAFETY: `to` is a slice's, and the linked job holds every byte that is asked for.
            unsafe { to.write_volatile(self.linked.read_volatile()) };
            (to, self.linked, count) = (to.wrapping_add(1), self.linked.wrapping_add(1), count - 1);
        }
    }
}

/// Prints a word and a newline on QEMU's standard error.
#[inline(never)]
#[unsafe(link_section = ".harness.code")]
pub fn print_hex(mut word: u32) {
    let mut left = 9;
    while left > 0 {
        let digit = (word >> 28) as u8;
        let character = match digit {
            _ if left == 1 => b'\n',
            0..10 => b'0' + digit,
            _ => b'a' - 10 + digit,
        };
        trap(WRITE_CHARACTER, address(&character));
        (word, left) = (word << 4, left - 1);
    }
}

#[inline(always)]
pub fn exit(success: bool) -> ! {
    let (application_exit, run_time_error) = (0x20026, 0x20023);
    loop {
        trap(EXIT, if success { application_exit } else { run_time_error });
    }
}

#[inline(always)]
fn address<T>(pointer: *const T) -> usize {
    pointer.expose_provenance()
}

#[inline(always)]
fn call(operation: usize, mut arguments: [usize; 3]) -> usize {
    trap(operation, address(arguments.as_mut_ptr()))
}

#[inline(always)]
fn trap(mut operation: usize, argument: usize) -> usize {
    // SAFETY: each caller passes what its operation expects.
    unsafe { asm!("bkpt #0xAB", inout("r0") operation, in("r1") argument, options(nostack)) };
    operation
}
