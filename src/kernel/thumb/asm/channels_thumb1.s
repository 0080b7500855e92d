@ Blocks of four channels of one pixel of an int16 depthwise layer.
@
@ r0 is the input, r1 the weights, lr their end in this row and r12 the input's step to the next
@ column. r7 to r10 are the sums. LDRSH takes its offset from a register: r5 is 2, and r6 is 4.

.set .Lsums, 8
.set .Lcolumn_stride, 52
.set .Lto_next_row, 56
.set .Lto_first_tap, 60
.set .Lto_end, 64
.set .Lblock_bytes, 68
.set .Lrow_bytes, 72
.set .Lused_bytes, 76

    push {{r4-r7, lr}}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    push {{r0-r7}}
    ldr r2, [sp, #.Lcolumn_stride]
    mov r12, r2
    movs r5, #2
    movs r6, #4

2:  ldr r2, [sp, #.Lto_end]
    adds r2, r1
    mov r11, r2
    ldm r1!, {{r2-r4, r7}}
    mov r8, r2
    mov r9, r3
    mov r10, r4
    ldr r2, [sp, #.Lto_first_tap]
    subs r1, #16
    adds r1, r2

3:  ldr r2, [sp, #.Lused_bytes]
    adds r2, r1
    mov lr, r2

4:  ldm r1!, {{r4}}
    ldrh r2, [r0]
    sxth r2, r2
    sxtb r3, r4
    muls r2, r3, r2
    add r8, r2
    ldrsh r2, [r0, r5]
    lsls r3, r4, #16
    asrs r3, r3, #24
    muls r2, r3, r2
    add r9, r2
    ldrsh r2, [r0, r6]
    lsls r3, r4, #8
    asrs r3, r3, #24
    muls r2, r3, r2
    add r10, r2
    movs r2, #6
    ldrsh r2, [r0, r2]
    asrs r4, r4, #24
    muls r2, r4, r2
    adds r7, r2
    add r0, r12
    cmp r1, lr
    bne 4b

    ldr r2, [sp, #.Lto_next_row]
    adds r0, r2
    ldr r2, [sp, #.Lrow_bytes]
    adds r1, r2
    ldr r2, [sp, #.Lused_bytes]
    subs r1, r2
    cmp r1, r11
    bne 3b

    mov r2, r8
    mov r3, r9
    mov r4, r10
    ldr r0, [sp, #.Lsums]
    stm r0!, {{r2-r4, r7}}
    movs r2, r0
    ldr r3, [sp, #.Lblock_bytes]
    pop {{r0, r1, r4, r7}}
    adds r0, #8
    adds r1, r3
    push {{r0-r2, r7}}
    cmp r2, r7
    bne 2b

    pop {{r0-r7}}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    pop {{r4-r7, pc}}
