@ Blocks of four maps on one or two int16 vectors. `kernel/int16/matrix.rs` explains the weights.
@
@ r0 is the vector, r1 the weights, and r3 to r6 the sums. With one lane, r2 is where the sums go
@ and lr ends the innermost loop. With two, r2 is the other vector and r7 to r10 are its sums.

.if {optional_dsp}
    .cpu cortex-m33
.endif

.set .Lvector, 0
.set .Lsums, 4
.set .Lsums_end, 8
.set .Lexcess, 48
.set .Lvector_end, 52
.set .Lother_excess, 56
.set .Lother_vector, 60
.set .Lto_other_sums, 64

    push {{r0, r2-r11, lr}}
.if {two_lanes}
    ldr r2, [sp, #.Lother_vector]
.elseif {loops}
    ldr lr, [sp, #.Lvector_end]
.else
    mov lr, r3
.endif

2:  ldr r3, [r1]
    ldr r4, [r1, #4]
    ldr r5, [r1, #8]
    ldr r6, [r1, #12]
.if {two_lanes}
    mov r7, r3
    mov r8, r4
    mov r9, r5
    mov r10, r6
.endif

3:
.set .Lx, 0
.if {dsp} && {two_lanes}
    .rept 2 * {unroll}
        ldr r11, [r0, #.Lx]
        ldr r12, [r2, #.Lx]
        ldr lr, [r1, #16 + 2 * .Lx]
        smlad r3, r11, lr, r3
        smlad r7, r12, lr, r7
        sxtb16 lr, lr, ror #8
        smlad r4, r11, lr, r4
        smlad r8, r12, lr, r8
        ldr lr, [r1, #20 + 2 * .Lx]
        smlad r5, r11, lr, r5
        smlad r9, r12, lr, r9
        sxtb16 lr, lr, ror #8
        smlad r6, r11, lr, r6
        smlad r10, r12, lr, r10
        .set .Lx, .Lx + 4
    .endr
.elseif {dsp}
    .rept {unroll}
        ldr r7, [r0, #.Lx]
        ldr r8, [r0, #.Lx + 4]
        ldr r9, [r1, #16 + 2 * .Lx]
        ldr r10, [r1, #20 + 2 * .Lx]
        ldr r11, [r1, #24 + 2 * .Lx]
        ldr r12, [r1, #28 + 2 * .Lx]
        smlad r3, r7, r9, r3
        smlad r5, r7, r10, r5
        smlad r3, r8, r11, r3
        smlad r5, r8, r12, r5
        .irp word, r9, r10, r11, r12
            sxtb16 \word, \word, ror #8
        .endr
        smlad r4, r7, r9, r4
        smlad r6, r7, r10, r6
        smlad r4, r8, r11, r4
        smlad r6, r8, r12, r6
        .set .Lx, .Lx + 8
    .endr
.elseif {two_lanes}
    .rept 4 * {unroll}
        ldrsh r11, [r0, #.Lx]
        ldrsh r12, [r2, #.Lx]
        ldr lr, [r1, #16 + 2 * .Lx]
        mla r3, r11, lr, r3
        mla r7, r12, lr, r7
        asr lr, lr, #8
        mla r4, r11, lr, r4
        mla r8, r12, lr, r8
        asr lr, lr, #8
        mla r5, r11, lr, r5
        mla r9, r12, lr, r9
        asr lr, lr, #8
        mla r6, r11, lr, r6
        mla r10, r12, lr, r10
        .set .Lx, .Lx + 2
    .endr
.else
    .rept 2 * {unroll}
        ldrsh r7, [r0, #.Lx]
        ldrsh r8, [r0, #.Lx + 2]
        ldr r9, [r1, #16 + 2 * .Lx]
        ldr r10, [r1, #20 + 2 * .Lx]
        .irp sum, r3, r4, r5
            mla \sum, r7, r9, \sum
            mla \sum, r8, r10, \sum
            asr r9, r9, #8
            asr r10, r10, #8
        .endr
        mla r6, r7, r9, r6
        mla r6, r8, r10, r6
        .set .Lx, .Lx + 4
    .endr
.endif

.if {loops}
    .if {two_lanes}
        ldr lr, [sp, #.Lvector_end]
        adds r2, #.Lx
    .endif
    adds r1, #2 * .Lx
    adds r0, #.Lx
    cmp r0, lr
    bne 3b
    adds r1, #16
    ldr r0, [sp, #.Lvector]
.else
    adds r1, #16 + 2 * .Lx
.endif

    ldr r11, [sp, #.Lexcess]
.if {two_lanes}
    ldr r2, [sp, #.Lsums]
    ldr r12, [sp, #.Lother_excess]
    ldr lr, [sp, #.Lto_other_sums]
    add lr, r2
    sub r7, r7, r8, lsl #8
    sub r7, r12
    .if !{dsp}
        sub r8, r8, r9, lsl #8
        sub r8, r12
    .endif
    sub r9, r9, r10, lsl #8
    sub r9, r12
    str r7, [lr]
    str r8, [lr, #4]
    str r9, [lr, #8]
    str r10, [lr, #12]
.elseif {loops}
    ldr r12, [sp, #.Lsums_end]
.endif
    sub r3, r3, r4, lsl #8
    sub r3, r11
.if !{dsp}
    sub r4, r4, r5, lsl #8
    sub r4, r11
.endif
    sub r5, r5, r6, lsl #8
    sub r5, r11
    str r6, [r2, #12]
    str r5, [r2, #8]
    str r4, [r2, #4]
    str r3, [r2], #16
.if {two_lanes}
    str r2, [sp, #.Lsums]
    mov r3, r2
    ldr r12, [sp, #.Lsums_end]
    ldr r2, [sp, #.Lother_vector]
    cmp r3, r12
.elseif {loops}
    cmp r2, r12
.else
    cmp r2, lr
.endif
    bne 2b
    add sp, #12
    pop {{r4-r11, pc}}
