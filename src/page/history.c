/* Every cabled port's traffic, errors and link-downs over time, within a budget. */
#include <math.h>
#include <stdlib.h>

#include "page/page.h"
#include "source/state_dir.h"

/* Large fabrics get fewer, longer steps. No error is lost: a step holds the sum of its sweeps. */
enum { SAMPLE_BUDGET = 1500000, MIN_STEPS = 12, MAX_STEPS = 240, CODES_PER_OCTAVE = 8 };

struct recording {
	const struct fs_fabric *f;
	const fs_id *ports;
	struct fs_json *events, times;
	struct fs_out *traffic;
	uint32_t steps;
};

/* 0 if unknown; else the logarithm of the kilobits sent in a second, which is good to 5%. */
static uint8_t traffic_code(const struct fs_fabric *f, const struct fs_sample *sample)
{
	if (!sample->span_ms || fs_counter_reading(&sample->growth, FS_XMIT_DATA) != FS_EXACT)
		return 0;
	double kbps = 8.0 * fs_counter_raw(&sample->growth, FS_XMIT_DATA) *
		      fs_counter_unit_bytes(FS_XMIT_DATA, f->technology) / sample->span_ms;

	return FS_MIN(1 + lround(CODES_PER_OCTAVE * log2(1 + kbps)), UINT8_MAX);
}

static int record(void *context, const struct fs_sample *sample)
{
	struct recording *r = context;
	int64_t errors = fs_page_errors(r->f, &sample->growth);
	uint64_t downs = fs_counter_value(&sample->growth, FS_LINK_DOWNED);

	if (!sample->index) {
		fs_json_int(&r->times, NULL, sample->time_ms);
		r->steps++;
	}
	fs_out_char(r->traffic, (char)traffic_code(r->f, sample));
	if (!errors && !downs)
		return 0;
	fs_json_array(r->events, NULL);
	fs_json_uint(r->events, NULL, r->ports[sample->index]);
	fs_json_uint(r->events, NULL, r->steps - 1);
	fs_json_int(r->events, NULL, errors);
	fs_json_uint(r->events, NULL, downs);
	fs_json_end(r->events);
	return 0;
}

int fs_page_history(struct fs_json *json, struct fs_out *traffic, const struct fs_fabric *f,
		    const char *state_dir, struct fs_period period, struct fs_error *err)
{
	fs_id *ports = calloc(f->port_count + 1, sizeof(*ports));
	struct fs_out times = fs_out_open(FS_OUT_MEMORY);
	struct recording r = { f, ports, json, { &times }, traffic };
	struct fs_series series = { f, ports, 0, period, .visit = record, .context = &r };

	if (!ports)
		return fs_fail_memory(err);
	fs_json_object(json, "history");
	fs_json_uint(json, "codes_per_octave", CODES_PER_OCTAVE);
	fs_json_array(json, "ports");
	for (fs_id id = 0; id < f->port_count; id++)
		if (f->ports[id].peer != FS_NONE || f->ports[id].growth) {
			ports[series.count++] = id;
			fs_json_uint(json, NULL, id);
		}
	fs_json_end(json);
	series.step_ms = f->growth_ms /
			 FS_MIN(FS_MAX(SAMPLE_BUDGET / (series.count + 1), MIN_STEPS), MAX_STEPS);

	fs_json_array(json, "events");
	fs_json_array(&r.times, NULL);
	int status = fs_state_series(state_dir, &series, err);

	fs_json_end(&r.times);
	fs_json_end(json);
	fs_json_key(json, "times");
	fs_out_str(json->out, fs_out_string(&times));
	fs_json_end(json);
	free(ports);
	return fs_out_close(&times) && !status ? fs_fail_memory(err) : status;
}
