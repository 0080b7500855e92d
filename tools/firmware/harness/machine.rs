//! Start-up, faults, SysTick and the marked region.

use core::arch::{asm, naked_asm};

use crate::port;

const CCR: *mut u32 = 0xE000_ED14_usize as _;
const CFSR: *mut u32 = 0xE000_ED28_usize as _;
const SYST_CSR: *mut u32 = 0xE000_E010_usize as _;
const SYST_RVR: *mut u32 = 0xE000_E014_usize as _;

#[used]
#[unsafe(link_section = ".harness.vectors")]
static VECTORS: [unsafe extern "C" fn(); 15] = {
    let mut vectors = [fault as unsafe extern "C" fn(); 15];
    vectors[0] = reset;
    vectors[14] = scribble;
    vectors
};

#[unsafe(link_section = ".harness.ram")]
static mut INTERRUPTS: usize = 0;

/// Turns the FPU on before any compiled code can use it. A core without one ignores the write.
#[unsafe(naked)]
#[unsafe(no_mangle)]
#[unsafe(link_section = ".harness.code")]
unsafe extern "C" fn reset() {
    naked_asm!(
        "ldr r0, =0xE000ED88", // CPACR
        "ldr r1, =0x00F00000",
        "str r1, [r0]",
        "isb",
        "bl {start}",
        ".ltorg",
        start = sym start,
    )
}

#[unsafe(link_section = ".harness.code")]
extern "C" fn start() {
    unsafe extern "C" {
        static mut data_start: u32;
        static mut data_end: u32;
        static data_image: u32;
    }
    let (mut from, mut to) = (&raw const data_image, &raw mut data_start);
    while to < &raw mut data_end {
        // SAFETY: the linker script gives both ranges the same length.
        unsafe { to.write_volatile(from.read_volatile()) };
        (from, to) = (from.wrapping_add(1), to.wrapping_add(1));
    }
    crate::main();
    port::exit(true)
}

/// Calls `run(state)` on the given stack, between the instructions that mark a region.
#[unsafe(naked)]
#[unsafe(link_section = ".harness.timed")]
pub unsafe extern "C" fn timed(
    state: *mut u8,
    run: unsafe extern "C" fn(*mut u8),
    stack: *mut u32,
) {
    naked_asm!(
        "push {{r4, lr}}",
        "mov r4, sp",
        "mov sp, r2",
        "mov r9, r9",
        "blx r1",
        "mov r10, r10",
        "mov sp, r4",
        "pop {{r4, pc}}",
    )
}

/// Makes the emulated M3 fault where an M0+ would.
#[inline(always)]
pub fn trap_unaligned() {
    // SAFETY: sets UNALIGN_TRP in a register that every machine here has.
    unsafe { CCR.write_volatile(CCR.read_volatile() | 1 << 3) };
}

/// Interrupts every few hundred instructions, when QEMU counts one as a nanosecond.
#[inline(always)]
pub fn start_interrupts() {
    // SAFETY: the handler is in the vector table.
    unsafe {
        SYST_RVR.write_volatile(12);
        SYST_CSR.write_volatile(0b111);
    }
}

#[inline(always)]
pub fn interrupts() -> usize {
    // SAFETY: a word is read in one access.
    unsafe { (&raw const INTERRUPTS).read_volatile() }
}

/// Overwrites 512 bytes below the interrupted code's stack pointer, as any handler may.
#[unsafe(naked)]
#[unsafe(link_section = ".harness.code")]
unsafe extern "C" fn scribble() {
    naked_asm!(
        "ldr r0, ={count}",
        "ldr r1, [r0]",
        "adds r1, #1",
        "str r1, [r0]",
        "mvns r2, r1",
        "movs r3, #32",
        "2: push {{r0-r3}}",
        "subs r3, #1",
        "bne 2b",
        "add sp, #256",
        "add sp, #256",
        "bx lr",
        ".ltorg",
        count = sym INTERRUPTS,
    )
}

#[unsafe(naked)]
#[unsafe(link_section = ".harness.code")]
unsafe extern "C" fn fault() {
    naked_asm!("ldr r0, [sp, #24]", "bl {report}", report = sym report)
}

#[unsafe(link_section = ".harness.code")]
extern "C" fn report(pc: u32) {
    port::print_hex(pc);
    // SAFETY: every machine here has the fault status register.
    port::print_hex(unsafe { CFSR.read_volatile() });
    port::exit(false)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: the fault handler does not return.
    unsafe { asm!("udf #0", options(noreturn)) }
}
