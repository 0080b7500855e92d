/* Feeds the same rows to a stream, to a stream in slices and to a whole model in slices. */
#include <string.h>

#include "sliced.h"
#include "stream.h"
#include "whole.h"

#include "cases.h"

static stream_stream stream;
static sliced_stream sliced;
static whole_arena arena;

static bool push_in_slices(const int8_t *row) {
    sliced_progress progress;
    bool answers = false;
    if (sliced_begin(&sliced, row, &progress))
        while (!sliced_resume(&sliced, &progress, &answers)) {}
    return answers;
}

static int test(void) {
    whole_progress progress = {{0}};
    for (int pass = 0; pass < 2; pass++) {
        const uint8_t *expected = scores;
        for (unsigned n = 1; n * STREAM_ROW_LEN <= sizeof rows; n++) {
            const int8_t *row = (const int8_t *)rows + (n - 1) * STREAM_ROW_LEN;
            bool is_due = n >= STREAM_WINDOW;
            if (stream_push(&stream, row) != is_due || push_in_slices(row) != is_due) return 1;
            if (!is_due) continue;

            int slices = 1;
            memcpy(whole_input(&arena), row + STREAM_ROW_LEN - WHOLE_INPUT_LEN, WHOLE_INPUT_LEN);
            while (!whole_resume(&progress, &arena)) slices++;
            if (slices < 5) return 2;
            if (memcmp(stream_output(&stream), expected, STREAM_OUTPUT_LEN) != 0) return 3;
            if (memcmp(sliced_output(&sliced), expected, STREAM_OUTPUT_LEN) != 0) return 4;
            if (memcmp(whole_output(&arena), expected, STREAM_OUTPUT_LEN) != 0) return 5;
            expected += STREAM_OUTPUT_LEN;
        }
        stream_reset(&stream);
        sliced_reset(&sliced);
    }

    float real[STREAM_ROW_LEN] = {1000};
    int8_t row[STREAM_ROW_LEN];
    return stream_encode_row(real, row) == 1 && row[0] == 127 && row[1] == STREAM_ROW_ZERO_POINT ? 0 : 6;
}

#include "start.h"
