/* RP2350A with 4 MB of flash in 4 KB sectors. */
MEMORY {
  FLASH : ORIGIN = 0x10000000, LENGTH = 3008K
  CHECKPOINTS : ORIGIN = 0x102F0000, LENGTH = 1088K
  RAM : ORIGIN = 0x20000000, LENGTH = 520K
}

/* The boot ROM looks for the image definition in the first 4 KB. */
SECTIONS {
  .start_block : ALIGN(4) { KEEP(*(.start_block)) } > FLASH
} INSERT AFTER .vector_table;

_stext = ALIGN(ADDR(.start_block) + SIZEOF(.start_block), 8);

_checkpoints_start = ORIGIN(CHECKPOINTS);
_checkpoints_end = ORIGIN(CHECKPOINTS) + LENGTH(CHECKPOINTS);
