@ The sliding tile, for filters that read few channels: one map of `lanes` adjacent units. Three
@ taps wait in r2-r4 while each activation is loaded once, into r5-r7, for every unit that uses it.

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
    .if .Lx + ({taps} * {dilation} + {lanes} * {stride}) * {channels} > {load_reach}
        settle
    .endif
    .set .Lcount, 0
    .irp weight, r2, r3, r4
        .if .Ltap + .Lcount < {taps}
            load_byte \weight, r1, (.Lw+.Lcount)
            .set .Lcount, .Lcount + 1
        .endif
    .endr
    .set .Lw, .Lw + .Lcount
    .set .Lcolumn, 0
    .set .Lheld, 0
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
    .set .Lat, .Lx + (.Ltap * {dilation} + .Lcolumn) * {channels} + .Lchannel
    .irp slot, 5, 6, 7
        .if \slot == 5 + .Lheld
            load_byte r\slot, r0, .Lat
            .set .Lheld\slot, .Lcolumn
        .endif
    .endr
    .set .Lheld, .Lheld + 1
    .if .Lheld == 3 || !{pipelined_loads}
        slide_multiply
    .endif
.endm

.macro slide_multiply
    .irp slot, 5, 6, 7
        .irp weight, 2, 3, 4
            .if \slot < 5 + .Lheld
                find_lane .Lheld\slot, (\weight-2)
                .if .Llane >= 0
                    pick sum, 0, .Llane
                    mac r\slot, r\weight
                .endif
            .endif
        .endr
    .endr
    .set .Lheld, 0
.endm

.macro forget_slide
    forget slide_row, slide_taps, find_lane, slide_load, slide_multiply
.endm
