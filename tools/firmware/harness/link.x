/* The sections named .harness* are not charged to the model. memory.x is generated. */
INCLUDE memory.x
ENTRY(reset)

SECTIONS {
  .harness.boot : {
    LONG(harness_stack_top)
    KEEP(*(.harness.vectors))
  } > BOOT
  .harness : { *(.harness.code .harness.table) } > FLASH
  .harness.timed : { *(.harness.timed) } > FLASH
  .text : ALIGN(16) { *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.*) } > FLASH
  .harness.job : { *(.harness.job) } > FLASH

  /* The subject's stack comes first, so that an overflow faults. */
  .harness.ram (NOLOAD) : {
    stack_bottom = .;
    . += STACK_BYTES;
    stack_top = .;
    . += 2K;
    harness_stack_top = .;
    *(.harness.ram)
  } > RAM
  .data : ALIGN(4) { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  data_image = LOADADDR(.data);
  /* QEMU starts with RAM cleared. */
  .bss (NOLOAD) : { *(.bss .bss.*) } > RAM
  free_ram = ALIGN(64);

  .layers 0 (INFO) : { KEEP(*(.layers)) }
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab.*) }
}
