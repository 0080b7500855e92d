@ q0 holds the first operand and then the result, q1 the second operand, and q2 the result before.
@ q3 and q4 hold the gains, q5 the power of two, and q6 and q7 the limits. r3 is 1, r4 and r5 the
@ offsets, r6 and r7 the output's mantissa and zero point, and r8 to r11 scale the second operand.

.macro behind is_due, instruction:vararg
    .if \is_due
        \instruction
    .endif
.endm

.macro quad has_previous
    vldrb.s32 q1, [r0], #{second_step}
    .if {is_sum}
        vmlas.s32 q1, q4, r5
        behind \has_previous, vmax.s32 q2, q0, q6
        vqrdmulh.s32 q1, q1, r8
        vldrb.s32 q0, [r1], #{first_step}
        vqdmlah.s32 q1, q1, r9
        behind \has_previous, vmin.s32 q2, q2, q7
        vmlas.s32 q0, q3, r4
        vrshl.s32 q1, r10
        behind \has_previous, vstrb.32 q2, [r2], #4
        vmla.s32 q0, q1, r11
    .else
        behind \has_previous, vmax.s32 q2, q0, q6
        vldrb.s32 q0, [r1], #{first_step}
        vadd.i32 q1, q1, r5
        vmlas.s32 q0, q3, r4
        behind \has_previous, vmin.s32 q2, q2, q7
        vmul.i32 q0, q0, q1
        behind \has_previous, vstrb.32 q2, [r2], #4
    .endif
    vqrdmulh.s32 q0, q0, r6
    vqdmlah.s32 q0, q0, r3
    vqrdmlash.s32 q0, q5, r7
.endm

    push {{r4-r11, lr}}
    ldr r12, [sp, #36]
    vpush {{d8-d15}}
    sub lr, r3, #1
    ldm r12!, {{r4-r6}}
    vdup.32 q3, r4
    movs r3, #1
    vdup.32 q4, r5
    vdup.32 q5, r6
    ldm r12, {{r4-r11}}
    vmvn.i32 q6, #127
    vmov.i32 q7, #127
    quad 0
    wls lr, lr, 3f
2:
    quad 1
    le lr, 2b
3:
    vmax.s32 q2, q0, q6
    vmin.s32 q2, q2, q7
    vstrb.32 q2, [r2]
    vpop {{d8-d15}}
    pop {{r4-r11, pc}}

.purgem behind
.purgem quad
