#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "check/output.h"
#include "snapshot/snapshot.h"
#include "source/load.h"

void fuzz_use_fabric(const struct fs_fabric *f)
{
	struct fs_out out = fs_out_open(FS_OUT_MEMORY);
	struct fs_settings settings;
	struct fs_verdict verdict = { 0 };
	struct fs_fabric again;
	struct fs_error err;

	fs_settings_init(&settings);
	if (!fs_judge_subnet(&verdict, f, &(struct fs_question){ .settings = &settings }, &err)) {
		struct fs_json json = { &out };

		fs_json_object(&json, NULL);
		fs_verdict_json(&json, &verdict, &(struct fs_verdict_notes){ 0 });
		fs_json_end(&json);
		fs_findings_text(&out, &verdict.findings, (struct fs_findings_style){ 0 });
	}
	fs_verdict_free(&verdict);
	fs_out_close(&out);
	out = fs_out_open(FS_OUT_MEMORY);
	if (fs_snapshot_encode(f, &out, &err) ||
	    fs_load_memory(&again, "saved", out.data, out.used, &err)) {
		fprintf(stderr, "%s\n", err.text);
		abort();
	}
	fs_fabric_free(&again);
	fs_out_close(&out);
}

void fuzz_example(struct fs_fabric *f)
{
	static struct fs_out saved = { .fd = FS_OUT_MEMORY };
	struct fs_error err;

	if (!saved.used) {
		if (fs_load_files(f, (const char *[]){ "examples/faulty-fabric" }, 1, &err) ||
		    fs_snapshot_encode(f, &saved, &err))
			abort();
		fs_fabric_free(f);
	}
	if (fs_load_memory(f, "example", saved.data, saved.used, &err))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct {
		const char *name;
		fuzz_target *run;
	} targets[] = {
#define FS_ROW(name) { #name, fuzz_##name },
#include "fuzz_targets.inc"
	};

	for (size_t i = 0; i < FS_COUNT(targets); i++) {
		if (!strcmp(targets[i].name, getenv("FS_FUZZ") ?: "")) {
			targets[i].run(data, size);
			return 0;
		}
	}
	fputs("FS_FUZZ names no target\n", stderr);
	abort();
}
