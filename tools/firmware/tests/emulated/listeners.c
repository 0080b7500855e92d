/* Feeds sound to one listener in blocks of many sizes, and readings to another. */
#include <string.h>

#include "ear.h"
#include "wrist.h"

#include "cases.h"

static ear_listener ear;
static wrist_listener wrist;
static int16_t samples[sizeof sound / 2];

static void count(const ear_event *event, void *context) {
    *(int *)context += event->class_index == 0 && event->score >= 0.75f ? 1 : 100;
}

static int test(void) {
    const size_t len = sizeof samples / 2;
    int events = 0, answers = 0;
    memcpy(samples, sound, sizeof samples);
    ear_listen(&ear, NULL, 0, count, &events);
    for (size_t at = 0, block = 1; at < len; at += block, block = block * 7 % 1999)
        ear_listen(&ear, samples + at, block < len - at ? block : len - at, count, &events);
    if (events != 3) return 1;

    const int16_t *next = samples;
    size_t left = len;
    ear_event event;
    for (ear_reset(&ear); ear_next(&ear, &next, &left); answers++)
        if (ear_decide(&ear, &event) && ear_output(&ear)[0] > 0) events++;
    if (events != 6 || answers != 282 || left != 0) return 2;

    const float real[WRIST_SAMPLE_CHANNELS] = {0.5f, 1012.0f};
    const int32_t readings[] = {500, 101200};
    const uint32_t per_unit[] = {1000, 100};
    int16_t reading[2], twin[2];
    float found[WRIST_OUTPUT_LEN];
    wrist_samples_from_real(real, reading);
    wrist_samples_from_readings(readings, per_unit, twin);
    next = reading, left = 2;
    if (memcmp(reading, twin, sizeof twin) != 0 || !wrist_next(&wrist, &next, &left)) return 3;
    wrist_real_output(&wrist, found);
    return found[0] == real[0] && found[1] == real[1] ? 0 : 4;
}

#include "start.h"
