@ From sums to outputs, for a quad of maps at a time, with TFLite Micro's two roundings.
@
@ VQRDMULH is the first. VQRDMLASH by a power of two is the second, and adds the zero point too. It
@ rounds ties up, so a negative value first loses one: VQDMLAH by 1 adds a value's sign.
@ q3 holds biases, q4 mantissas, q5 powers of two, and q6 and q7 the limits.

.macro load_limits zero_point
    ldrd r0, r2, [sp, #.Llimits]
    ldr \zero_point, [sp, #.Lzero_point]
    vdup.32 q6, r0
    vdup.32 q7, r2
.endm

@ Sets .Llanes to the maps in a quad of the block, and limits `store_quad` to them.
.macro select_quad quad
    .set .Llanes, {block} - 4 * \quad
    .if .Llanes > 0 && .Llanes < 4
        mov r9, #.Llanes
        vctp.32 r9
    .endif
    .if .Llanes > 0 && {negatives}
        mov r9, #1
    .endif
.endm

.macro store_quad vector, address:vararg
    .if .Llanes < 4
        vpst
        vstrbt.32 \vector, \address
    .else
        vstrb.32 \vector, \address
    .endif
.endm

.macro lower_negatives
    .if {negatives}
        vqdmlah.s32 q0, q0, r9
    .endif
.endm

@ Finishes the sums in four registers.
.macro finish_registers quad, w, x, y, z
    select_quad \quad
    .if .Llanes > 0
        vmov q0[2], q0[0], \w, \y
        vldrw.32 q3, [r5], #16
        vmov q0[3], q0[1], \x, \z
        vldrw.32 q4, [r5], #16
        vadd.i32 q0, q0, q3
        vqrdmulh.s32 q0, q0, q4
        vldrw.32 q5, [r5], #16
        lower_negatives
        vqrdmlash.s32 q0, q5, r3
        vmax.s32 q0, q0, q6
        vmin.s32 q0, q0, q7
        store_quad q0, [r7, #4 * \quad]
    .endif
.endm

@ Finishes the sums in all eight even registers. The first quad is limited while the second is scaled.
.macro finish_both_quads
    vmov q0[2], q0[0], r0, r4
    vldrw.32 q3, [r5], #16
    vmov q0[3], q0[1], r2, r6
    vldrw.32 q4, [r5], #16
    vadd.i32 q0, q0, q3
    vqrdmulh.s32 q0, q0, q4
    vmov q1[2], q1[0], r8, r12
    vldrw.32 q5, [r5], #16
    select_quad 0
    lower_negatives
    vmov q1[3], q1[1], r10, lr
    vqrdmlash.s32 q0, q5, r3
    vldrw.32 q3, [r5], #16
    vmax.s32 q2, q0, q6
    vldrw.32 q4, [r5], #16
    vadd.i32 q0, q1, q3
    vqrdmulh.s32 q0, q0, q4
    vldrw.32 q5, [r5], #16
    lower_negatives
    vmin.s32 q2, q2, q7
    vqrdmlash.s32 q0, q5, r3
    vstrb.32 q2, [r7]
    vmax.s32 q0, q0, q6
    vmin.s32 q0, q0, q7
    vstrb.32 q0, [r7, #4]
.endm

@ Finishes the sums in the scratch space. Each pixel is limited and stored while the next is scaled.
.macro finish_slots quad
    select_quad \quad
    .if .Llanes > 0
        ldrd r7, r1, [sp, #.Ldestination]
        vldrw.32 q3, [r5], #16
        advance r1, ({sums}+16*\quad)
        vldrw.32 q0, [r1], #{slot}
        vadd.i32 q0, q0, q3
        vldrw.32 q4, [r5], #16
        vqrdmulh.s32 q0, q0, q4
        vldrw.32 q5, [r5], #16
        lower_negatives
        advance r7, (4*\quad)
        vqrdmlash.s32 q0, q5, r3
        .if {patch_rows} * {patch_columns} > 1
            constant lr, ({patch_rows}*{patch_columns}-1)
            dls lr, lr
        2:
            vmax.s32 q1, q0, q6
            vldrw.32 q0, [r1], #{slot}
            vadd.i32 q0, q0, q3
            vqrdmulh.s32 q0, q0, q4
            vmin.s32 q1, q1, q7
            lower_negatives
            .if !{negatives}
                vqrdmlash.s32 q0, q5, r3
            .endif
            .if {maps} <= 127
                store_quad q1, [r7], #{maps}
            .else
                store_quad q1, [r7]
            .endif
            .if {negatives}
                vqrdmlash.s32 q0, q5, r3
            .endif
            .if {maps} > 127
                advance r7, {maps}
            .endif
            le lr, 2b
        .endif
        vmax.s32 q1, q0, q6
        vmin.s32 q1, q1, q7
        store_quad q1, [r7]
    .endif
.endm

@ Keeps the largest sums of each 2x2 units, which give the largest outputs.
.macro pool_slots
    ldr r7, [sp, #.Lscratch]
    advance r7, {sums}
    mov r1, r7
    constant r2, {patch_rows}
    constant r4, {patch_columns}
2:
    mov r3, r1
    advance r3, (2*{patch_columns}*{slot})
    dls lr, r4
3:
    .rept {slot} / 16
        vldrw.32 q0, [r1], #16
        vldrw.32 q1, [r3], #16
        vmax.s32 q0, q0, q1
        vldrw.32 q1, [r1, #{slot} - 16]
        vmax.s32 q0, q0, q1
        vldrw.32 q1, [r3, #{slot} - 16]
        vmax.s32 q0, q0, q1
        vstrw.32 q0, [r7], #16
    .endr
    adds r1, #{slot}
    adds r3, #{slot}
    le lr, 3b
    mov r1, r3
    subs r2, #1
    bne 2b
.endm

.macro forget_finish
    .irp name, load_limits, select_quad, store_quad, lower_negatives, finish_registers, finish_slots
        .purgem \name
    .endr
    .purgem finish_both_quads
    .purgem pool_slots
.endm
