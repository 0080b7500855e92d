//! The smallest firmware that can run and measure subjects.
//!
//! A job is a word of flags, then for each case a subject's index and its input, then `END`. The
//! reply to a case is its output and four words: the size of the subject's memory, its peak stack,
//! the canaries that died and the interrupts so far.
//!
//! Everything here lives in `.harness` sections and calls no library code, so that the other
//! sections hold exactly what a model costs.

#![no_std]
#![no_main]

mod machine;
mod port;

use core::arch::asm;

use port::Port;

/// Makes the table entry of a module with a `Memory` and these four functions.
macro_rules! subject {
    ($module:ident) => {{
        use $module::Memory;
        type Work = extern "C" fn(&mut Memory);
        type Transfer = extern "C" fn(&mut Memory, &mut Port);
        // SAFETY: a reference is passed as a pointer is.
        unsafe {
            Subject {
                bytes: size_of::<Memory>(),
                align: align_of::<Memory>(),
                keeps_memory: $module::KEEPS_MEMORY,
                start: core::mem::transmute($module::start as Work),
                load: core::mem::transmute($module::load as Transfer),
                run: core::mem::transmute($module::run as Work),
                store: core::mem::transmute($module::store as Transfer),
            }
        }
    }};
}

// Defines the subjects' modules, `SUBJECTS` and `JOB`.
include!("subjects.rs");

// Makes cargo link again when a script changes.
const _: [&str; 2] = [include_str!("link.x"), include_str!("memory.x")];

struct Subject {
    bytes: usize,
    align: usize,
    /// Whether the memory starts as zeros and lasts between cases; if not, it is junk before each.
    keeps_memory: bool,
    start: unsafe extern "C" fn(*mut u8),
    load: unsafe extern "C" fn(*mut u8, &mut Port),
    run: unsafe extern "C" fn(*mut u8),
    store: unsafe extern "C" fn(*mut u8, &mut Port),
}

const TRAP_UNALIGNED: usize = 1;
const INTERRUPT: usize = 2;
const END: usize = usize::MAX;

const CANARY_BYTES: usize = 1024;
const CANARY: u8 = 0xC5;
const JUNK: u8 = 0x6B;
const PAINT: u32 = 0xA57C_93E1;

unsafe extern "C" {
    static mut stack_bottom: u32;
    static mut stack_top: u32;
    static mut free_ram: u8;
}

/// Records this address in the `.layers` section. In straight code it needs no instruction. Among
/// branches it needs one, or they could land on the same address, and the top bit says so.
#[inline(always)]
#[allow(dead_code)]
fn layer_done<const AMONG_BRANCHES: bool>() {
    // SAFETY: nothing is changed.
    unsafe {
        asm!(
            "2:",
            ".if {among_branches}",
            "nop",
            ".endif",
            ".pushsection .layers, \"\", %progbits",
            ".word 2b + ({among_branches} << 31)",
            ".popsection",
            among_branches = const AMONG_BRANCHES as usize,
            options(nostack, preserves_flags)
        );
    }
}

/// Fills an arena with junk.
#[inline(always)]
#[allow(dead_code)]
fn spoil(arena: &mut [u32]) {
    let words = arena.as_mut_ptr_range();
    // SAFETY: these are the arena's own words.
    unsafe { fill(words.start, words.end, u32::from_ne_bytes([JUNK; 4])) };
}

#[inline(always)]
fn main() {
    let mut port = Port::open(&JOB);
    let flags = port.word();
    if flags & TRAP_UNALIGNED != 0 {
        machine::trap_unaligned();
    }
    if flags & INTERRUPT != 0 {
        machine::start_interrupts();
    }
    let mut previous = END;
    while let index = port.word()
        && let Some(subject) = SUBJECTS.get(index)
    {
        // SAFETY: nothing else uses the free RAM, and any bytes are a valid memory.
        unsafe { run_case(subject, index != previous, &mut port) };
        previous = index;
    }
}

#[inline(always)]
unsafe fn run_case(subject: &Subject, first: bool, port: &mut Port) {
    // SAFETY: the host has checked that the memory and its canaries fit in the free RAM.
    unsafe {
        let below = &raw mut free_ram;
        // No better aligned than it asks to be.
        let memory = below.add(CANARY_BYTES + subject.align);
        let above = memory.add(subject.bytes);
        let end = above.add(CANARY_BYTES);
        fill(below, memory, CANARY);
        fill(above, end, CANARY);
        if first || !subject.keeps_memory {
            fill(memory, above, if subject.keeps_memory { 0 } else { JUNK });
            (subject.start)(memory);
        }
        (subject.load)(memory, port);

        let (bottom, top) = (&raw mut stack_bottom, &raw mut stack_top);
        fill(bottom, top, PAINT);
        machine::timed(memory, subject.run, top);

        (subject.store)(memory, port);
        port.put(subject.bytes);
        port.put(top.addr() - first_change(bottom, top, PAINT).addr());
        let dead_below = first_change(below, memory, CANARY) != memory;
        let dead_above = first_change(above, end, CANARY) != end;
        port.put(usize::from(dead_below) | usize::from(dead_above) << 1);
        port.put(machine::interrupts());
    }
}

#[inline(never)]
#[unsafe(link_section = ".harness.code")]
unsafe fn fill<T: Copy>(mut at: *mut T, end: *mut T, value: T) {
    while at.addr() < end.addr() {
        // SAFETY: the caller owns the range. Volatile writes cannot become a call to memset.
        unsafe { at.write_volatile(value) };
        at = at.wrapping_add(1);
    }
}

#[inline(never)]
#[unsafe(link_section = ".harness.code")]
unsafe fn first_change<T: Copy + PartialEq>(mut at: *mut T, end: *mut T, value: T) -> *mut T {
    // SAFETY: the caller owns the range.
    while at.addr() < end.addr() && unsafe { at.read_volatile() } == value {
        at = at.wrapping_add(1);
    }
    at
}
