@ Blocks of four channels of one pixel of an int16 depthwise layer.
@
@ r0 is the input, r1 the weights and r11 their end in this block, r3 to r6 the sums. The input
@ moves by r2 to the next column, and by r12 more to the next row.

.if {optional_dsp}
    .cpu cortex-m33
.endif

.set .Lsums_end, 12
.set .Lcolumn_stride, 52
.set .Lto_next_row, 56
.set .Lto_first_tap, 60
.set .Lto_end, 64
.set .Lblock_bytes, 68
.set .Lrow_bytes, 72
.set .Lused_bytes, 76

    push {{r0-r11, lr}}
    ldr r2, [sp, #.Lcolumn_stride]
    ldr r12, [sp, #.Lto_next_row]
.if {columns}
    ldr lr, [sp, #.Lrow_bytes]
    add r12, r2
.endif

2:  ldr r7, [sp, #.Lto_first_tap]
    ldr r11, [sp, #.Lto_end]
    ldr r8, [sp, #.Lblock_bytes]
    ldr r3, [r1]
    ldr r4, [r1, #4]
    ldr r5, [r1, #8]
    ldr r6, [r1, #12]
    add r8, r1
    add r11, r1
    add r1, r7
    add r7, r0, #8
    strd r7, r8, [sp]

3:
.if {columns} == 0
    ldr lr, [sp, #.Lused_bytes]
    add lr, r1
.endif
4:
.set .Lw, 0
.rept {unroll}
    .if {dsp}
        ldr r9, [r1, #.Lw]
        ldr r7, [r0]
        ldr r8, [r0, #4]
    .else
        ldrsh r7, [r0]
        ldrsh r8, [r0, #2]
        ldrsb r9, [r1, #.Lw]
        ldrsb r10, [r1, #.Lw + 1]
        mla r3, r7, r9, r3
        mla r4, r8, r10, r4
        ldrsh r7, [r0, #4]
        ldrsh r8, [r0, #6]
        ldrsb r9, [r1, #.Lw + 2]
        ldrsb r10, [r1, #.Lw + 3]
    .endif
    .set .Lw, .Lw + 4
    .if .Lw == 4 * {columns}
        add r0, r12
        add r1, lr
    .elseif {columns}
        add r0, r2
    .else
        add r0, r2
        adds r1, #4
    .endif
    .if {dsp}
        sxtb16 r10, r9
        sxtb16 r9, r9, ror #8
        smlabb r3, r7, r10, r3
        smlatb r4, r7, r9, r4
        smlabt r5, r8, r10, r5
        smlatt r6, r8, r9, r6
    .else
        mla r5, r7, r9, r5
        mla r6, r8, r10, r6
    .endif
.endr
.if {columns} == 0
    cmp r1, lr
    bne 4b
    ldrd r7, r8, [sp, #.Lrow_bytes]
    add r0, r12
    add r1, r7
    sub r1, r8
.endif
    cmp r1, r11
    bne 3b

    ldr r7, [sp, #8]
    ldr r8, [sp, #.Lsums_end]
    ldr r0, [sp]
    ldr r1, [sp, #4]
    str r6, [r7, #12]
    str r5, [r7, #8]
    str r4, [r7, #4]
    str r3, [r7], #16
    str r7, [sp, #8]
    cmp r7, r8
    bne 2b
    add sp, #16
    pop {{r4-r11, pc}}
