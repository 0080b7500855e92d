@ Moves of pointers by distances that are known while assembling. None changes the flags.

.macro constant register, value
    movw \register, #(\value) & 0xffff
    .if (\value) >> 16
        movt \register, #(\value) >> 16
    .endif
.endm

@ Adds or subtracts a distance below 2^28.
.macro by_parts operation, pointer, bytes
    .if (\bytes) & 0xfff
        \operation\()w \pointer, \pointer, #(\bytes) & 0xfff
    .endif
    .irp mask, 0xff000, 0xff00000
        .if (\bytes) & \mask
            \operation\().w \pointer, \pointer, #(\bytes) & \mask
        .endif
    .endr
.endm

.macro advance pointer, bytes
    .if (\bytes) < 0
        by_parts sub, \pointer, (0-(\bytes))
    .else
        by_parts add, \pointer, (\bytes)
    .endif
.endm

@ A load or store of bytes, and then a move.
.macro then_advance access, vector, pointer, bytes
    .if (\bytes) >= -127 && (\bytes) <= 127
        \access \vector, [\pointer], #(\bytes)
    .else
        \access \vector, [\pointer]
        advance \pointer, (\bytes)
    .endif
.endm

@ A move, and then a load.
.macro load_ahead vector, pointer, bytes
    .if (\bytes) >= -127 && (\bytes) <= 127
        vldrb.8 \vector, [\pointer, #(\bytes)]!
    .else
        advance \pointer, (\bytes)
        vldrb.8 \vector, [\pointer]
    .endif
.endm

@ Starts a count in the frame, for a loop that is only assembled if it has several turns.
.macro count_in field, turns
    .if \turns > 1
        constant r0, \turns
        str r0, [sp, #\field]
    .endif
.endm

.macro count_down field
    ldr r0, [sp, #\field]
    subs r0, #1
    str r0, [sp, #\field]
.endm

@ Sets .Lstep to the distance from the start of run `index` of a window to that of the next. After
@ the last, that is the first run of the window `onward` bytes on.
.macro step_after index, rows, runs, onward
    .if (\index) + 1 >= \rows * \runs
        .set .Lstep, (\onward) - (\rows - 1) * {row_step}
        .set .Lstep, .Lstep - (\runs - 1) * {run_step}
    .elseif ((\index) + 1) % \runs
        .set .Lstep, {run_step}
    .else
        .set .Lstep, {row_step} - (\runs - 1) * {run_step}
    .endif
.endm

.macro forget_moves
    .irp name, constant, by_parts, advance, then_advance, load_ahead, count_in, count_down, step_after
        .purgem \name
    .endr
.endm
