//! The harness catches what it is there to catch.

use thumbnet_firmware::{Cpu, Firmware, Runner, Subject};

/// Does what its input word asks, and answers in the same word.
const MISCHIEF: &str = r#"
    use core::arch::asm;
    use core::hint::black_box;

    pub fn run(arena: &mut [u32; 4]) {
        let bytes = black_box(arena.as_mut_ptr().cast::<u8>());
        unsafe {
            match arena[0] {
                0 => arena[0] = 42,
                1 => bytes.add(16).write_volatile(0),
                2 => bytes.sub(1).write_volatile(0),
                3 => asm!("ldr {0}, [{0}]", inout(reg) bytes.add(1) => _),
                4 => panic!(),
                5 => deep(),
                // Keeps a value below the stack pointer for a while.
                6 => asm!(
                    "mov {at}, sp", "subs {at}, #128", "str {value}, [{at}]",
                    "2: subs {count}, #1", "bne 2b",
                    "ldr {value}, [{at}]",
                    at = out(reg) _, count = inout(reg) 5000 => _, value = inout(reg) 42 => arena[0],
                ),
                count => asm!("2: subs {0}, #1", "bne 2b", inout(reg) count => _),
            }
        }
    }

    #[inline(never)]
    fn deep() {
        black_box(&mut [0u32; 250]);
    }"#;

fn check(cpu: Cpu, firmware: &Firmware) {
    let run = |request: u32| firmware.run(&[&[0u32, request].map(u32::to_le_bytes).concat()]);
    let failure = |request| run(request).unwrap_err().to_string();
    let answers = [42u32, 42].map(u32::to_le_bytes).concat();

    assert_eq!(run(0).unwrap()[0].outputs, answers);
    assert_eq!(failure(1), "the function, case 1: wrote past the end of the arena");
    assert_eq!(failure(2), "the function, case 1: wrote below the arena");
    match cpu {
        Cpu::M0Plus => assert!(failure(3).contains("case 1: unaligned access"), "{}", failure(3)),
        // Its model of cycles follows no addresses.
        Cpu::M55 => assert!(run(3).is_ok()),
        _ => assert_eq!(firmware.cycles(&[&3u32.to_le_bytes()]).unwrap()[0].unaligned, 1),
    }
    assert!(failure(4).contains("case 1: panic"), "{}", failure(4));
    let deep = &run(5).unwrap()[0];
    assert!((1000..1100).contains(&deep.stack_bytes), "{deep:?}");
    assert_eq!(firmware.ram_bytes(deep), 16 + deep.stack_bytes);

    assert_eq!(run(6).unwrap()[0].outputs, answers);
    let interrupted = &firmware.run_interrupted(&[&6u32.to_le_bytes()]).unwrap()[0];
    assert!(interrupted.interrupts > 10 && interrupted.outputs != answers[..4], "{interrupted:?}");

    let cycles = |count: u32| firmware.cycles(&[&count.to_le_bytes()]).unwrap()[0].total;
    let subtract_and_branch = if cpu == Cpu::M0Plus { 3 } else { 4 };
    assert_eq!(cycles(1100) - cycles(100), 1000 * subtract_and_branch);
    let cases = [100u32, 1100, 200].map(u32::to_le_bytes).concat();
    assert_eq!(firmware.cycles(&[&cases]).unwrap()[0].total, cycles(1100), "the slowest counts");
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn faults_stack_and_cycles_are_seen_on_every_core() {
    for cpu in Cpu::ALL {
        let subject = Subject::function(MISCHIEF, 4, 0..4, 0..4);
        check(cpu, &Runner::new(cpu).build(vec![subject]).unwrap());
    }
}
