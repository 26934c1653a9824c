/*
 * "This host differs from similar ones", or from the good host of a plan. A rule of FS_SCOPE_SITE
 * describes a value that they should share, and calls fs_check_compare_hosts():
 *
 *	static bool read_kernel(const struct fs_host_part *part, struct fs_trait_value *value)
 *	{
 *		value->text = part->host->kernel;
 *		return value->text;
 *	}
 *
 *	static const struct fs_trait kernel = {
 *		.fault = { .kind = FS_KIND_HOST_SOFTWARE, .aspect = "kernel", .severity =
 *FS_WARNING, .badness = 2, .action = "Install the same kernel." }, .key = "kernel", .name =
 *"kernel", .form = FS_TRAIT_VERSION, .read = read_kernel,
 *	};
 *
 * That gives "gpu12 has kernel 5.14; similar hosts have 5.15". Hosts that differ alike are one
 * finding. It is inferred, unless a plan speaks. Where no value is usual, or the odd one is the
 * better, it is info and lists no hosts.
 */
#pragma once

#include "check/host_findings.h"

enum fs_trait_form {
	FS_TRAIT_TEXT,	  /* any other `text` is a fault; "" is "has no ..." */
	FS_TRAIT_VERSION, /* an older `text` is */
	FS_TRAIT_NUMBER,  /* any other `number` is; `text`, if it is set, says it in words */
	FS_TRAIT_AMOUNT,  /* the same, but only a lower one */
	FS_TRAIT_DIGEST,  /* any other `digest` is; `text`, if it is set, says it in words */
};

struct fs_trait_value {
	const char *text;
	double number;
	uint64_t digest;
	uint64_t group; /* only values of one group are compared, such as firmware of one PSID */
};

/* What a part is compared with. */
struct fs_norm {
	struct fs_trait_value value; /* the plan's, or the commonest */
	struct fs_host_part example; /* that has it */
	uint32_t agreeing, voters;
	bool is_planned;
	bool is_firm; /* it is planned or usual */
};

struct fs_trait {
	struct fs_fault fault; /* `basis`, `many`, `group` and `folds_from` are set for you */
	const char *key;       /* of the measurement */
	const char *name;      /* "IPoIB mode" */
	const char *other;     /* if not "another NAME": "its adapters in another order" */
	enum fs_trait_form form;
	bool of_ports; /* each port is compared with the same port of the others */

	/* False if the value is unknown or does not apply. It is called often, so it makes no text.
	 */
	bool (*read)(const struct fs_host_part *part, struct fs_trait_value *value);
	/* May be NULL. Adds evidence or measurements for a part that differs. */
	void (*explain)(struct fs_check *c, struct fs_finding *finding,
			const struct fs_host_part *part, const struct fs_norm *norm);
};

void fs_check_compare_hosts(struct fs_check *c, const struct fs_trait *trait);

/*
 * For a rule that words its own findings. Calls `visit` for each part that has a value and
 * something to compare it with, in no useful order. Only `form`, `of_ports` and `read` are used.
 */
struct fs_comparison {
	struct fs_host_part part;
	struct fs_trait_value value;
	const struct fs_norm *norm; /* it lasts as long as the check */
	bool differs, is_worse;
};
typedef void fs_comparison_fn(struct fs_check *c, const struct fs_comparison *comparison,
			      void *context);
void fs_check_find_norms(struct fs_check *c, const struct fs_trait *trait, fs_comparison_fn *visit,
			 void *context);

/* "similar hosts have" or "the plan has". */
static inline const char *fs_norm_holders(bool is_planned)
{
	return is_planned ? "the plan has" : "similar hosts have";
}
