/* Runs two exported models on their golden cases, and exits with 0 if both agree. */
#include <string.h>

#include "cnn.h"
#include "mlp.h"

#include "cases.h"

static cnn_arena cnn;
static mlp_arena mlp;

static int test(void) {
    float pixels[CNN_INPUT_LEN], scores[MLP_OUTPUT_LEN], expected[MLP_OUTPUT_LEN];

    /* Both inputs are written before either model runs, so shared state would show. */
    for (int i = 0; i < CNN_INPUT_LEN; i++)
        pixels[i] = CNN_INPUT_SCALE * ((int8_t)cnn_in[i] - CNN_INPUT_ZERO_POINT);
    if (cnn_set_input(&cnn, pixels) != 0) return 1;
    memcpy(mlp_input(&mlp), mlp_in, MLP_INPUT_LEN * sizeof(float));
    cnn_run(&cnn);
    mlp_run(&mlp);

    if (memcmp(cnn_output(&cnn), cnn_out, CNN_OUTPUT_LEN) != 0) return 2;
    mlp_real_output(&mlp, scores);
    memcpy(expected, mlp_out, sizeof expected);
    for (int i = 0; i < MLP_OUTPUT_LEN; i++)
        if (!(__builtin_fabsf(scores[i] - expected[i]) <= 1e-4f)) return 3;

    pixels[0] = 1000;
    return cnn_set_input(&cnn, pixels) == 1 ? 0 : 4;
}

#include "start.h"
