/* Plays notes from a bank of samples. Local references use cleanup attributes, as in GLib. */
#include "../source/common.h"

#define auto_mem __attribute__((cleanup(mem_clear))) cl_mem
#define auto_event __attribute__((cleanup(event_clear))) cl_event

typedef struct Voice {
    struct Voice *next;
    cl_mem sample;
    int blocks_left;
} Voice;

typedef struct {
    cl_context context;
    cl_mem impulse;
} Reverb;

typedef struct {
    cl_context context;
    cl_command_queue queue;
    cl_mem bank[4];
    Voice *voices;
} Sampler;

static void mem_clear(cl_mem *mem)
{
    if (*mem)
        check(clReleaseMemObject(*mem));
    *mem = NULL;
}

static void event_clear(cl_event *event)
{
    if (*event)
        check(clReleaseEvent(*event));
}

static cl_mem mem_ref(cl_mem mem)
{
    check(clRetainMemObject(mem));
    return mem;
}

static cl_mem mem_steal(cl_mem *mem)
{
    cl_mem stolen = *mem;
    *mem = NULL;
    return stolen;
}

static cl_mem block_new(Sampler *self)
{
    const float silence = 0;
    auto_mem block = clCreateBuffer(self->context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    check(clEnqueueFillBuffer(self->queue, block, &silence, 4, 0, BYTES, 0, NULL, NULL));
    return mem_steal(&block);
}

static Reverb *reverb_new(cl_context context, cl_mem impulse)
{
    Reverb *self = calloc(1, sizeof *self);
    check(clRetainContext(context)); // <- owner_reverb
    self->context = context;
    self->impulse = mem_ref(impulse); // <- owner_reverb
    return self;
}

static void reverb_free(Reverb *self)
{
    mem_clear(&self->impulse);
    check(clReleaseContext(self->context));
    free(self);
}

static void sampler_note_on(Sampler *self, int note, int velocity)
{
    cl_mem sample = mem_ref(self->bank[note % 4]); // <- container_voices branch_silent
    if (velocity == 0) {
        if (!fault("branch_silent"))
            mem_clear(&sample);
        return;
    }
    Voice *voice = malloc(sizeof *voice);
    *voice = (Voice){self->voices, sample, 2 + note % 5};
    self->voices = voice;
}

static void sampler_retire_voices(Sampler *self, bool all)
{
    for (Voice **link = &self->voices; *link;) {
        Voice *voice = *link;
        if (all || voice->blocks_left == 0) {
            *link = voice->next;
            mem_clear(&voice->sample);
            free(voice);
        } else {
            link = &voice->next;
        }
    }
}

static cl_mem sampler_render(Sampler *self, const Reverb *reverb)
{
    auto_mem mix = block_new(self);           // <- smart_output
    auto_mem tail = mem_ref(reverb->impulse); // <- smart_tail
    for (Voice *voice = self->voices; voice; voice = voice->next) {
        size_t at = 16 * voice->blocks_left--;
        check(clEnqueueCopyBuffer(self->queue, voice->sample, mix, at, at, 16, 0, NULL, NULL));
    }
    check(clEnqueueCopyBuffer(self->queue, tail, mix, 0, 0, 16, 0, NULL, NULL));
    if (fault("smart_tail"))
        mem_steal(&tail);
    return mem_steal(&mix);
}

/* The sound card keeps its own reference until it is given the next block. */
static void card_play(cl_command_queue queue, cl_mem *playing, cl_mem block, bool underrun)
{
    char pcm[BYTES];
    auto_event read = NULL;
    check(clEnqueueReadBuffer(queue, block, CL_FALSE, 0, BYTES, pcm, 0, NULL, &read));
    check(clWaitForEvents(1, &read));
    if (underrun) {
        if (!fault("branch_underrun"))
            mem_clear(playing);
        *playing = NULL;
        return;
    }
    mem_clear(playing);
    *playing = mem_ref(block); // <- branch_underrun
}

int main(void)
{
    cl_device_id device = first_device();
    Sampler sampler = {.context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)};
    sampler.queue = clCreateCommandQueueWithProperties(sampler.context, device, NULL, NULL);
    for (int i = 0; i < 4; i++)
        sampler.bank[i] = block_new(&sampler); // <- container_bank
    Reverb *reverb = reverb_new(sampler.context, sampler.bank[3]);
    auto_mem playing = NULL;

    for (int beat = 0; beat < 32; beat++) {
        sampler_note_on(&sampler, 60 + beat * 7 % 13, beat % 9 == 5 ? 0 : 90);
        auto_mem output = sampler_render(&sampler, reverb);
        bool underrun = beat % 11 == 7;
        card_play(sampler.queue, &playing, output, underrun);
        sampler_retire_voices(&sampler, false);
        if (!underrun && fault("smart_output"))
            mem_steal(&output);
    }

    check(clFinish(sampler.queue));
    if (!fault("container_voices"))
        sampler_retire_voices(&sampler, true);
    if (!fault("owner_reverb"))
        reverb_free(reverb);
    if (!fault("container_bank"))
        for (int i = 0; i < 4; i++)
            mem_clear(&sampler.bank[i]);
    check(clReleaseCommandQueue(sampler.queue));
    check(clReleaseContext(sampler.context));
    return 0;
}
