/* Starts a program in QEMU, and exits with what its `test` returns. */
void reset(void) {
    *(volatile uint32_t *)0xE000ED88 = 0xF00000; /* Turns the FPU on. */
    __asm__ volatile("isb" ::: "memory");
    int (*volatile run)(void) = test;
    uint32_t status[2] = {0x20026, run()};
    register uint32_t exit_extended __asm__("r0") = 0x20;
    register uint32_t *argument __asm__("r1") = status;
    __asm__ volatile("bkpt 0xAB" : : "r"(exit_extended), "r"(argument) : "memory");
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t stack;
    void (*reset)(void);
} vectors = {STACK_TOP, reset};
