/* Damaged plans are refused with a message, or account for each of their rows. */
#include <string.h>

#include "check/judge.h"
#include "source/load.h"
#include "unit.h"

static const char topology[] =
	"switchguid=0x10(10)\n"
	"Switch 65 \"S-0000000000000010\" # \"MF0;core:MCS8500/L01/U2\" base port 0 lid 1 lmc 0\n"
	"[1] \"H-0000000000000020\"[1](21) # \"a mlx5_0\" lid 2 4xHDR\n"
	"[2] \"H-0000000000000030\"[1](31) # \"a mlx5_1\" lid 3 4xHDR\n"
	"[3] \"H-0000000000000040\"[2](42) # \"b HCA-1\" lid 4 4xEDR\n";

static const char *const plans[] = {
	"Name,HCA/Port,Name,Port,Speed\na,1,core,Blade 1_Port 2/2,200G\n,2,core,1/1/1,4xHDR\n"
	"\"b\",1/2,core,L01/U2/P3,HDR100\nc,1,gone,7,\nd,1,gone,7,\n",
	"From;;;To\nName;Name-2;Port;Name;Port;GUID\na;mlx5_1;;core;3;0x10\nb;;;core;2;\n",
	"SW core\n P1 -4x-50G-> HCA a P1\n P3 -> HCA b P2\nHCA b\n P2 -> SW core P3\n",
	"<Topology><LinkSummary><Link><Rate>100g</Rate><Port><NodeDesc>core</NodeDesc>"
	"<PortNum>2</PortNum></Port><Port><PortGUID>0x21</PortGUID></Port></Link>"
	"<Link><Port><NodeDesc>b HCA-1</NodeDesc></Port></Link></LinkSummary></Topology>",
};

static bool is_of_plans(enum fs_kind kind)
{
	return kind == FS_KIND_MISWIRED || kind == FS_KIND_LINK_MISSING ||
	       kind == FS_KIND_LINK_UNPLANNED || kind == FS_KIND_HOST_ABSENT ||
	       kind == FS_KIND_PLAN_NAME || kind == FS_KIND_PLAN_UNVERIFIED ||
	       kind == FS_KIND_PLAN_CONTRADICTION;
}

static bool try_plan(const struct fs_fabric *f, const char *text, size_t size)
{
	struct fs_plan plan = { 0 };
	struct fs_settings settings;
	const struct fs_question question = { .settings = &settings, .plan = &plan };
	struct fs_verdict verdict = { 0 };
	struct fs_error err = { "" };
	uint32_t rows = 0;
	int status = fs_plan_load_memory(&plan, "plan", text, size, NULL, &err);

	fs_settings_init(&settings);
	if (!status)
		status = fs_judge_subnet(&verdict, f, &question, &err);
	if (status) {
		assert_non_null(strstr(err.text, "plan"));
	} else {
		const uint32_t *counts = verdict.subnets->facts.compared.counts;
		bool differs = false;

		for (int state = 0; state < FS_PLAN_STATES; state++)
			rows += counts[state];
		assert_int_equal(rows, plan.row_count);
		for (uint32_t i = 0; i < verdict.findings.count; i++)
			differs |= is_of_plans(verdict.findings.items[i]->kind);
		assert_true(differs || counts[FS_PLAN_MATCHED] == f->link_count);
	}
	fs_verdict_free(&verdict);
	fs_plan_free(&plan);
	return !status;
}

static void damaged_plans(FS_UNUSED void **state)
{
	static const char bytes[] = "0123456789,;/ \n\"-_aLUP\0\xff";
	struct fs_fabric f;
	struct fs_error err;
	uint64_t seed = 9;

	assert_int_equal(fs_load_memory(&f, "fabric", topology, strlen(topology), &err), 0);
	for (size_t i = 0; i < FS_COUNT(plans); i++) {
		size_t size = strlen(plans[i]);
		char text[512];

		assert_true(try_plan(&f, plans[i], size));
		for (size_t cut = 0; cut < size; cut++)
			try_plan(&f, plans[i], cut);
		for (int round = 0; round < 1500; round++) {
			memcpy(text, plans[i], size + 1);
			for (int edits = 1 + round % 3; edits; edits--) {
				uint64_t r = test_random(&seed);

				text[r % size] = bytes[(r >> 32) % sizeof(bytes)];
			}
			try_plan(&f, text, size);
		}
	}
	fs_fabric_free(&f);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(damaged_plans) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
