@ A tile of f32 sums, with a vector of columns for each row. Lanes past the last column repeat it.
@
@ q0 to q3 hold the sums, q4 values of `b`, q5 products, and q6 and q7 the columns' offsets in `b`
@ and in `c`. r0 walks `a` and r4 `b`, by r8 and r9, and r1 to r3 lead from the first row of `a` to
@ the others. r5 and r6 hold values of `a`, r7 the inner sum's length, r11 the outer sum's count,
@ and r12 points at the product. The stack holds a copy of the tile, and then how far `a` and `b`
@ move between inner sums.

.macro row index, instruction:vararg
    .if \index < {rows}
        \instruction
    .endif
.endm

.macro multiply sum, value, offset, next_value, next_index, next_offset
    .if {diagonal}
        .ifb \offset
            vldrw.32 q5, [r0]
        .else
            add r5, r0, \offset
            vldrw.32 q5, [r5]
        .endif
        vmul.f32 q5, q5, q4
    .else
        vmul.f32 q5, q4, \value
        row \next_index, ldr \next_value, [r0, \next_offset]
    .endif
    .if \next_index == {rows}
        add r0, r8
    .endif
    vadd.f32 \sum, \sum, q5
.endm

.macro add_to_c sum
    vldrw.u32 q5, [r0, q7, uxtw #2]
    vadd.f32 \sum, \sum, q5
    vstrw.32 \sum, [r0, q7, uxtw #2]
    add r0, r5
.endm

@ The sums of one repeat, where this instruction loads the columns of `b`.
.macro sums load_b:vararg
2:
    dls lr, r7
3:
    .if !{diagonal}
        ldr r5, [r0]
    .endif
    \load_b
    add r4, r9
    row 0, multiply q0, r5, , r6, 1, r1
    row 1, multiply q1, r6, r1, r5, 2, r2
    row 2, multiply q2, r5, r2, r6, 3, r3
    row 3, multiply q3, r6, r3, r5, 4, r3
    le lr, 3b
    ldrd r5, r6, [sp, #28]
    subs r11, #1
    add r0, r5
    add r4, r6
    bne 2b
.endm

    push {{r4-r11, lr}}
    vpush {{d8-d15}}
    mov r12, r0
    movs r0, #0
    vidup.u32 q7, r0, #1
    ldrd r10, r11, [r12, #{column_steps} + 4]
    vdup.32 q6, r2
    ldm r1, {{r0, r1, r2, r3, r4, r5, r6}}
    vmin.u32 q7, q7, q6
    ldrd r7, r8, [r12, #{inner}]
    vmul.i32 q6, q7, r10
    ldr r9, [r12, #{inner} + 8]
    vmul.i32 q7, q7, r11
    ldrd r11, lr, [r12, #{outer} + 4]
    lsl r8, r8, #2
    lsl r9, r9, #2
    lsl r11, r11, #2
    lsl lr, lr, #2
    mls r11, r7, r8, r11
    mls lr, r7, r9, lr
    push {{r0-r6, r11, lr}}
    mov r4, r1
    @ r10 is 3 just if the columns of `b` fill a vector and lie side by side.
    cmp r10, #1
    ite eq
    vmoveq r10, s27
    movne r10, #0
    ldr r1, [r12, #{row_steps}]
    lsls r1, #2
    lsls r2, r1, #1
    adds r3, r1, r2

1:
    row 0, vmov.i32 q0, #0
    ldr r11, [r12, #{outer}]
    row 1, vmov.i32 q1, #0
    cmp r10, #3
    row 2, vmov.i32 q2, #0
    row 3, vmov.i32 q3, #0
    bne 4f
    sums vldrw.32 q4, [r4]
    b 5f
4:
    sums vldrw.u32 q4, [r4, q6, uxtw #2]
5:
    ldr r5, [r12, #{row_steps} + 8]
    ldrd r0, r6, [sp, #8]
    lsls r5, #2
    row 0, add_to_c q0
    row 1, add_to_c q1
    row 2, add_to_c q2
    row 3, add_to_c q3
    subs r6, #1
    beq 6f
    str r6, [sp, #12]
    ldm sp, {{r0, r4, r5}}
    ldrd r6, r11, [sp, #16]
    ldr lr, [sp, #24]
    add r0, r0, r6, lsl #2
    add r4, r4, r11, lsl #2
    add r5, r5, lr, lsl #2
    stm sp, {{r0, r4, r5}}
    b 1b
6:
    add sp, #36
    vpop {{d8-d15}}
    pop {{r4-r11, pc}}

.irp name, row, multiply, add_to_c, sums
    .purgem \name
.endr
