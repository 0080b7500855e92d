@ The sums of a depthwise layer, for eight channels at a time.
@
@ Helium has no multiply-accumulate of two integer vectors into lanes. So taps go in pairs, whose
@ products are added in 16 bits, and only then widened: q0 has the sums of the even channels and q1
@ of the odd ones. A pair is widened while the next is multiplied, even from one pixel to the next.
@ So the first pixel stores junk in the slot ahead of the sums, and the last is completed after the
@ loop.
@
@ q2 and q3 hold products, q4 their sum and q5 weights. An odd tap starts the sums: it is the third
@ to be read, and its weights, which are stored first, stay in q6. r1 walks the input, r3 the
@ weights, and r7 the sums. r6 is 2^15, by which VQDMLAH adds the high half of each word.

.macro load_tap vector
    .if {rows} * {runs} > 1
        step_after .Ltap, {rows}, {runs}, {pixel_step}
    .else
        .set .Lstep, .Ltap / 2 * {pixel_step}
    .endif
    then_advance vldrb.s16, \vector, r1, .Lstep
    .set .Ltap, .Ltap + 1
.endm

.macro load_tap_weights
    .set .Lweights, .Lweights + 8
    .if .Lweights == .Lpair_bytes
        then_advance vldrb.s16, q5, r3, (8-.Lpair_bytes)
    .else
        vldrb.s16 q5, [r3], #8
    .endif
.endm

.macro tap_pair
    load_tap_weights
    vadd.i16 q4, q2, q3
    load_tap q2
    vqdmlah.s32 q1, q4, r6
    vmovlb.s16 q4, q4
    vmul.i16 q2, q2, q5
    load_tap q3
    vadd.i32 q0, q0, q4
    load_tap_weights
    vmul.i16 q3, q3, q5
.endm

.macro store_channels
    vst20.32 {{q0, q1}}, [r7]
    vst21.32 {{q0, q1}}, [r7]!
.endm

.macro channel_sums
    .set .Lpair_bytes, {stored_taps} / 2 * 16
    ldr r1, [sp, #.Lsource]
    ldr r7, [sp, #.Lscratch]
    .if {stored_taps} % 2
        vldrb.s16 q6, [r5], #8
    .endif
    mov r3, r5
    advance r5, .Lpair_bytes
    advance r7, ({sums}-32)
    mov r6, #1 << 15
    constant r2, {lines}
    constant r4, {pixels}
2:
    dls lr, r4
3:
    .set .Ltap, 0
    .set .Lweights, 0
    tap_pair
    store_channels
    .if {stored_taps} % 2
        load_tap q4
        vmullb.s16 q0, q4, q6
        vmullt.s16 q1, q4, q6
    .else
        vmov.i32 q0, #0
        vmul.i32 q1, q1, q0
    .endif
    .rept {stored_taps} / 2 - 1
        tap_pair
    .endr
    le lr, 3b
    .if {lines} > 1
        advance r1, ({line_step}-{pixels}*{pixel_step})
        subs r2, #1
        bne 2b
    .endif
    vadd.i16 q4, q2, q3
    vqdmlah.s32 q1, q4, r6
    vmovlb.s16 q4, q4
    vadd.i32 q0, q0, q4
    store_channels
.endm

.macro forget_channels
    .irp name, load_tap, load_tap_weights, tap_pair, store_channels, channel_sums
        .purgem \name
    .endr
.endm
