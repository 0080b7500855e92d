@ Registers, pointers and loops, for every core.
@
@ r0 reads activations, r1 reads the stream of constants, and r2 is free between steps. Both
@ pointers move lazily: .Lx and .Lw are how far past them the next value lies.

.set .Lx, 0
.set .Lw, 0
.set .Lsumming, 0
.set .Lsteps, 0
.set .Lfresh, 0
.set .Lends_blocks, 0
.set .Llane_pointers, 1

@ Makes `name` an alias of the register that holds a sum.
.macro pick name, map, lane
    .unreq \name
    .set .Lindex, 0
    .irp register, lr, r12, r11, r10, r9, r8, r7, r6
        .if .Lindex == (\map) * {lanes} + (\lane)
            \name .req \register
        .endif
        .set .Lindex, .Lindex + 1
    .endr
.endm

@ Only the last lane of a map loads its bias. The others are fresh, a bit each in .Lfresh, until
@ their first product is added to that lane's. This picks `sum`, and as `other` what it adds to.
.macro pick_addend map, lane
    pick sum, \map, \lane
    .set .Lbit, 1 << ((\map) * {lanes} + (\lane))
    .if .Lfresh & .Lbit
        pick other, \map, ({lanes}-1)
    .else
        pick other, \map, \lane
    .endif
    .set .Lfresh, .Lfresh & ~.Lbit
.endm

.macro copy_biases
    .irp index, 0, 1, 2, 3, 4, 5, 6
        .if .Lfresh & (1 << \index)
            pick_addend (\index/{lanes}), (\index%{lanes})
            mov sum, other
        .endif
    .endr
.endm

@ Brings the registers up to date.
.macro settle
    .if .Lfresh
        copy_biases
    .endif
    denoise
    .irp lane, 1, 2
        .if \lane < .Llane_pointers
            pick other, 0, (6-\lane)
            plus other, .Lx, r2
        .endif
    .endr
    .if .Llane_pointers > 3
        plus lr, .Lx, r2
    .endif
    plus r0, .Lx, r2
    plus r1, .Lw, r2
    .set .Lx, 0
    .set .Lw, 0
.endm

@ Sets up a loop of `count` steps with `unroll` in each pass. The caller then writes .Lcopies steps,
@ each between `open` and `close`. The assembler's limit on nested macros rules out a callback.
.macro loop depth, count, unroll=1
    .set .Lunroll\depth, \unroll
    .if .Lunroll\depth == 0
        .set .Lunroll\depth, 1
    .endif
    .set .Lpasses\depth, (\count) / .Lunroll\depth
    .set .Lcopy\depth, 0
    .set .Lcopies, \count
    .if .Lpasses\depth > 1
        .set .Lcopies, .Lunroll\depth + (\count) % .Lunroll\depth
    .endif
.endm

@ The innermost loop of the sums ends where its weights do, which is cheaper than a count. On DSP
@ cores its pointers lag by up to a pass, and the load that lies one pass ahead of each moves it on
@ for free. No step then touches the flags, so they can tell the first of two passes from the second.
.macro open depth
    .if .Lpasses\depth > 1 && .Lcopy\depth == 0
        .if \depth == 7 && .Lsumming
            .set .Lpass_x, .Lunroll7 * {quad_bytes}
            .set .Lpass_w, .Lunroll7 * .Lstep_bytes
            .set .Llags, {free_writeback} && .Lpass_x < 256 && .Lpass_w < 256
            .set .Llags, .Llags && {keeps_source} * ({lanes} - 1) * {lane_step} < 3000
            .set .Llag_x, .Llags * .Lpass_x
            .set .Llag_w, .Llags * .Lpass_w
            .if .Llags && .Lcolumns_lag && .Lx == .Lcolumns_lag
                .set .Llag_x, .Lx
            .endif
            .if .Lw > 0 && .Lw < .Llag_w
                .set .Llag_w, .Lw
            .endif
            settle_but_for_lags
            .set .Lx_lags, .Llags * .Lpass_x
            .set .Lw_lags, .Llags * .Lpass_w
            .set .Ltwice, .Llags && .Lpasses7 == 2
            .if .Ltwice
                @ After a block of `wide_blocks`, r5 is an address, and so is not zero.
                .if !.Lends_blocks || {long_sums}
                    movs r5, #1
                .endif
7:
                cmp r5, #0
            .else
                point r2, r1, (.Lpasses7*.Lpass_w)
                str r2, [sp, #.Lcounts + 4 * 7]
7:
            .endif
        .else
            settle
            constant r2, .Lpasses\depth
            str r2, [sp, #.Lcounts + 4 * \depth]
\depth:
        .endif
    .endif
.endm

.macro settle_but_for_lags
    .set .Lx, .Lx - .Llag_x
    .set .Lw, .Lw - .Llag_w
    settle
    .set .Lx, .Llag_x
    .set .Lw, .Llag_w
.endm

.macro close depth
    .set .Lcopy\depth, .Lcopy\depth + 1
    .if .Lpasses\depth > 1 && .Lcopy\depth == .Lunroll\depth
        .if \depth == 7 && .Lsumming
            settle_but_for_lags
            .if .Ltwice
                mov.w r5, #0
            .else
                ldr r2, [sp, #.Lcounts + 4 * \depth]
                cmp r1, r2
            .endif
        .else
            settle
            ldr r2, [sp, #.Lcounts + 4 * \depth]
            subs r2, #1
            str r2, [sp, #.Lcounts + 4 * \depth]
        .endif
        again \depth, \depth\()b
    .endif
.endm

@ Runs `step` in a loop. .Lfollows tells it whether another comes straight after.
.macro repeat depth, count, unroll, step
    loop \depth, \count, \unroll
    .set .Llast_copy\depth, .Lcopies - 1
    .rept .Lcopies
        open \depth
        .set .Lends_pass, .Lpasses\depth > 1 && .Lcopy\depth + 1 == .Lunroll\depth
        .set .Lfollows, .Lcopy\depth < .Llast_copy\depth && !.Lends_pass
        \step
        close \depth
    .endr
.endm

@ Visits `len` adjacent values: four at a time with `quad`, then the last few with `rest`.
.macro walk_run len, unroll, quad, rest
    .set .Lcarries, {long_sums} && .Lsumming
    loop 6, (.Lcarries*(\len)/512)
    .rept .Lcopies
        open 6
        repeat 7, 128, \unroll, \quad
        carry
        close 6
    .endr
    .set .Llast, (\len) - .Lcarries * (\len) / 512 * 512
    repeat 7, (.Llast/4), \unroll, \quad
    .if .Llast % 4
        \rest (.Llast%4)
    .endif
    .if .Lcarries && .Llast
        carry
    .endif
.endm

@ Visits the input of one filter.
.macro walk_window unroll, quad, rest
    loop 4, {rows}, ((\unroll)/({runs}*(({run}+3)/4)))
    .rept .Lcopies
        open 4
        loop 5, {runs}, ((\unroll)/(({run}+3)/4))
        .rept .Lcopies
            open 5
            walk_run {run}, \unroll, \quad, \rest
            .set .Lx, .Lx + {tap_step} - {run}
            close 5
        .endr
        .set .Lx, .Lx + {row_step} - {runs} * {tap_step}
        close 4
    .endr
.endm

.macro forget_loops
    forget pick, pick_addend, copy_biases, settle, loop, open, close, repeat, walk_run
    forget settle_but_for_lags, walk_window
.endm

@ Macros outlive the function, and the next tile defines them afresh.
.macro forget names:vararg
    .irp name, \names
        .purgem \name
    .endr
.endm
