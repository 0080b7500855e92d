@ Blocks of four maps on one int16 vector. `kernel/int16/matrix.rs` explains the weights.
@
@ r0 is the vector and r11 its end, r1 the weights, r7 to r10 the sums, r12 where they go and lr
@ where they end.

.set .Lvector, 0
.set .Lexcess, 40
.set .Lvector_end, 44

    push {{r4-r7, lr}}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    push {{r0, r4-r7}}
    mov r12, r2
    mov lr, r3
    ldr r2, [sp, #.Lvector_end]
    mov r11, r2

2:  ldm r1!, {{r2-r5}}
    movs r7, r2
    mov r8, r3
    mov r9, r4
    mov r10, r5

3:
.rept 2 * {unroll}
    ldm r0!, {{r2}}
    ldm r1!, {{r4, r5}}
    sxth r3, r2
    asrs r2, r2, #16
    .set .Lbits, 8
    .irp sum, r8, r9, r10
        asrs r6, r4, #.Lbits
        muls r6, r3, r6
        add \sum, r6
        asrs r6, r5, #.Lbits
        muls r6, r2, r6
        add \sum, r6
        .set .Lbits, .Lbits + 8
    .endr
    muls r4, r3, r4
    adds r7, r4
    muls r5, r2, r5
    adds r7, r5
.endr
.if {loops}
    cmp r0, r11
    beq 4f
    b 3b
4:
.endif

    mov r3, r8
    mov r4, r9
    mov r5, r10
    ldr r0, [sp, #.Lexcess]
    lsls r6, r3, #8
    subs r2, r7, r6
    subs r2, r0
    lsls r6, r4, #8
    subs r3, r6
    subs r3, r0
    lsls r6, r5, #8
    subs r4, r6
    subs r4, r0
    mov r6, r12
    stm r6!, {{r2-r5}}
    mov r12, r6
    ldr r0, [sp, #.Lvector]
    cmp r6, lr
    beq 5f
    b 2b

5:  pop {{r0, r4-r7}}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    pop {{r4-r7, pc}}
