/* STM32F405RG: 1 MB of flash, of which sectors 10 and 11 hold checkpoints.
   The 64 KB of core-coupled RAM is left alone, because QEMU faults on it. */
MEMORY {
  FLASH : ORIGIN = 0x08000000, LENGTH = 768K
  CHECKPOINTS : ORIGIN = 0x080C0000, LENGTH = 256K
  RAM : ORIGIN = 0x20000000, LENGTH = 128K
}

_checkpoints_start = ORIGIN(CHECKPOINTS);
_checkpoints_end = ORIGIN(CHECKPOINTS) + LENGTH(CHECKPOINTS);
