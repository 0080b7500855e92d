//! What a header says of an input is enough to feed it.

use std::process::Command;

use thumbnet::random::Random;

use crate::Folder;

/// Counts the rows that are read right by the header's formula, and from whole numbers. With
/// `INTEGERS`, it may use no floats.
const PROGRAM: &str = r#"
#include "m.h"
#include "rows.h"

static m_arena arena;

static int is_right(int row) {
    m_run(&arena);
    return (m_output(&arena)[1] > m_output(&arena)[0]) == rows[row][2];
}

void reset(void) {
    uint32_t status[2] = {0x20026, 0};
    for (int row = 0; row < 100; row++) {
#ifdef INTEGERS
        static const uint32_t per_unit[M_INPUT_CHANNELS] = {1, 1000000};
        m_set_readings(&arena, rows[row], per_unit);
#else
        static const float scales[] = M_INPUT_SCALES, offsets[] = M_INPUT_OFFSETS;
        const float real[] = {rows[row][0], rows[row][1] / 1e6f};
        for (int c = 0; c < M_INPUT_CHANNELS; c++)
            m_input(&arena)[c] = (int)((real[c] - offsets[c]) / scales[c] + 1000.5f) - 1000 + M_INPUT_ZERO_POINT;
#endif
        status[1] += is_right(row);
    }
    register uint32_t exit_extended __asm__("r0") = 0x20;
    register uint32_t *argument __asm__("r1") = status;
    __asm__ volatile("bkpt 0xAB" : : "r"(exit_extended), "r"(argument) : "memory");
}

__attribute__((section(".vectors"), used)) void *const vectors[] = {(void *)0x20100000, reset};
"#;

#[test]
#[ignore = "needs QEMU, the thumb targets and gcc-arm-none-eabi"]
fn c_feeds_a_standardised_model_by_the_formula_and_from_integers() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    let rows = Vec::from_iter((0..400).map(|row| {
        let [a, b] = [(); 2].map(|()| (row % 2) as f32 * 4.0 + random.normal());
        [101_325 + (300.0 * a) as i32, 2500 + (40.0 * b) as i32, row % 2]
    }));
    folder.table("data.csv", "pascals,volts,label", rows.len(), |row| {
        format!("{},{},{}", rows[row][0], f64::from(rows[row][1]) / 1e6, rows[row][2])
    });
    folder.run("train mlp data.csv --out f32");
    folder.run("quantize f32 data.csv --out model");
    folder.run("export model --c . --name m --cpu m0plus");
    assert!(!String::from_utf8(folder.file("m.h")).unwrap().contains("M_INPUT_SCALE "));

    let table = format!("{rows:?}").replace('[', "{").replace(']', "}");
    folder.write("rows.h", format!("static const int32_t rows[][3] = {table};"));
    folder.write("main.c", PROGRAM);
    let link = "-mcpu=cortex-m0plus -O2 -Wall -Werror -nostartfiles main.c -L. -lm -e reset -o main.elf \
                -Wl,--gc-sections,--undefined=vectors,--section-start=.vectors=0,-Tbss=0x20000000";
    for form in ["-DFLOATS", "-DINTEGERS"] {
        folder.outcome(Command::new("arm-none-eabi-gcc").arg(form).args(link.split(' '))).unwrap();
        let mut qemu = thumbnet_firmware::qemu("mps2-an385", &folder.path("main.elf")).unwrap();
        let right =
            qemu.args(["-serial", "null", "-semihosting"]).status().unwrap().code().unwrap();
        assert!((97..=100).contains(&right), "{form}: {right} of 100");
        let symbols = folder.outcome(Command::new("arm-none-eabi-nm").arg("main.elf")).unwrap();
        assert_eq!(symbols.contains("__aeabi_f"), form == "-DFLOATS");
    }
}
