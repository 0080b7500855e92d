@ The sliding tile, for filters that read few channels: one map of `lanes` adjacent units. Up to
@ three taps wait in registers while each activation is loaded once, for every unit that uses it.
@ A tile that slides down is given the window on its side.
@
@ Byte weights take r2-r4 and leave r5-r7 for activations. Halfword weights, which come already
@ shifted left for rounding, take r2 and r3 as the pairs (0, 1) and (1, 2), and leave r4-r7.

.set .Lfirst_slot, 4 + {maps_per_word} / 4

.macro slide_row
    .set .Lchannel, 0
    .rept {group_channels}
        .set .Ltap, 0
        .rept ({taps} + 2) / 3
            slide_taps
            .set .Ltap, .Ltap + 3
        .endr
        .set .Lchannel, .Lchannel + 1
    .endr
    .set .Lx, .Lx + {row_step}
.endm

.macro slide_taps
    .set .Lreach, .Lx + ({taps} * {dilation} + {lanes} * {stride}) * {column_step}
    .if .Lx < 0 || .Lreach > {load_reach} || .Lw + 8 > {load_reach}
        settle
    .endif
    .set .Lcount, {taps} - .Ltap
    .if .Lcount > 3
        .set .Lcount, 3
    .endif
    .irp weight, 2, 3, 4
        .if {prescaled} && 2 * (\weight - 2) < .Lcount
            ldr r\weight, [r1, #.Lw]
            .set .Lw, .Lw + 4
        .elseif !{prescaled} && \weight - 2 < .Lcount
            load_byte r\weight, r1, .Lw
            .set .Lw, .Lw + 1
        .endif
    .endr
    .set .Lcolumn, 0
    .set .Lslot, .Lfirst_slot
    .rept ({lanes} - 1) * {stride} + (.Lcount - 1) * {dilation} + 1
        .set .Lused, 0
        .irp tap, 0, 1, 2
            find_lane .Lcolumn, \tap
            .set .Lused, .Lused || .Llane >= 0
        .endr
        .if .Lused
            slide_load
        .endif
        .set .Lcolumn, .Lcolumn + 1
    .endr
    slide_multiply
.endm

@ Sets .Llane to the lane whose tap lies on this column, or to -1.
.macro find_lane column, tap
    .set .Llane, \column - \tap * {dilation}
    .if \tap < .Lcount && .Llane >= 0 && .Llane % {stride} == 0 && .Llane < {lanes} * {stride}
        .set .Llane, .Llane / {stride}
    .else
        .set .Llane, -1
    .endif
.endm

.macro slide_load
    .set .Lat, .Lx + (.Ltap * {dilation} + .Lcolumn) * {column_step} + .Lchannel
    .irp slot, 4, 5, 6, 7
        .if \slot == .Lslot
            load_byte r\slot, r0, .Lat
            .set .Lheld\slot, .Lcolumn
        .endif
    .endr
    .set .Lslot, .Lslot + 1
    .if .Lslot == 8 || !{pipelined_loads}
        slide_multiply
    .endif
.endm

.macro slide_multiply
    .if {prescaled}
        slide_two 4, 5
        slide_two 6, 7
    .else
        .irp slot, 5, 6, 7
            .irp weight, 2, 3, 4
                .if \slot < .Lslot
                    find_lane .Lheld\slot, (\weight-2)
                    .if .Llane >= 0
                        mac .Llane, r\slot, r\weight
                    .endif
                .endif
            .endr
        .endr
    .endif
    .set .Lslot, .Lfirst_slot
.endm

.macro forget_slide
    forget slide_row, slide_taps, find_lane, slide_load, slide_multiply
.endm
