// SPDX-License-Identifier: GPL-2.0
/* The module parameter "arenas": the administrator's settings, by an arena's name. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ctype.h>
#include <linux/moduleparam.h>
#include <linux/printk.h>
#include <linux/slab.h>

#include "arena/admin.h"
#include "override.h"

#define TLSF_OVERRIDES_MAX	1024	/* characters; the limit of a charp parameter */
#define UNSET			SIZE_MAX
#define UNKNOWN_SETTING		"the settings are size=, max=, reserve=, strict, debug and fail-every="

struct override {
	size_t size, max_size, reserve;
	unsigned int fail_every;
	unsigned int flags;
};

/* Not the parameter lock: a driver may create an arena while it holds its own, or the same. */
static DEFINE_MUTEX(overrides_lock);

/* Both under that. Parsing cuts its text up, so it works on a copy. */
static char *overrides;
static char scratch[TLSF_OVERRIDES_MAX + 1];

/* memparse() would read 010M as octal, stop short of "MiB", and wrap around in silence. */
static const char *parse_size(char *text, size_t *size)
{
	static const char prefixes[] = "kmgt";
	bool hex = !strncasecmp(text, "0x", 2);
	char *end = hex ? text + 2 + strspn(text + 2, "0123456789abcdefABCDEF") :
			  text + strspn(text, "0123456789");
	const char *unit = skip_spaces(end);
	const char *prefix = *unit ? strchr(prefixes, tolower(*unit)) : NULL;
	unsigned int shift = prefix ? 10 * (prefix - prefixes + 1) : 0;
	unsigned long long number;
	bool known;
	int err;

	if (prefix && !strcasecmp(unit + 1, "b"))
		return "4MB could count in 1000s or in 1024s: write 4M or 4MiB";
	if (prefix)
		unit += tolower(unit[1]) == 'i' ? 2 : 1;
	known = !*unit || !strcasecmp(unit, "b");
	*end = '\0';
	err = known ? kstrtoull(text, hex ? 16 : 10, &number) : -EINVAL;
	if (err == -EINVAL)
		return "a size is a whole number, like 4096 or 4M";
	if (err || number >= UNSET || check_shl_overflow((size_t)number, shift, size))
		return "that size is too large";
	return NULL;
}

static const char *parse_flag(const char *key, struct override *override)
{
	if (!strcasecmp(key, "debug"))
		override->flags |= TLSF_ARENA_DEBUG;
	else if (!strcasecmp(key, "strict"))
		override->flags |= TLSF_ARENA_STRICT;
	else if (*key)
		return UNKNOWN_SETTING;
	return NULL;
}

static const char *parse_setting(char *value, struct override *override)
{
	const char *key = strim(strsep(&value, "="));

	if (!value)
		return parse_flag(key, override);
	value = strim(value);
	if (!strcasecmp(key, "size"))
		return parse_size(value, &override->size);
	if (!strcasecmp(key, "max") || !strcasecmp(key, "max_size"))
		return parse_size(value, &override->max_size);
	if (!strcasecmp(key, "reserve"))
		return parse_size(value, &override->reserve);
	if (strcasecmp(key, "fail-every") && strcasecmp(key, "fail_every"))
		return UNKNOWN_SETTING;
	if (kstrtouint(value, 10, &override->fail_every))
		return "fail-every takes a whole number";
	return NULL;
}

static const char *parse_entry(char *settings, struct override *override)
{
	const char *why = NULL;

	*override = (struct override){ UNSET, UNSET, UNSET };
	while (settings && !why)
		why = parse_setting(strsep(&settings, ","), override);
	if (why || override->max_size == UNSET || !override->max_size)
		return why;
	return tlsf_limits_error(&(struct tlsf_limits){
		override->size == UNSET ? 0 : override->size, override->max_size,
		override->reserve == UNSET ? 0 : override->reserve });
}

/* What the administrator set wins, and the driver's other limits give way to it. */
static void apply(const struct override *override, struct tlsf_arena_config *config)
{
	if (override->max_size != UNSET) {
		config->max_size = override->max_size;
		config->size = min(config->size, config->max_size ?: SIZE_MAX);
	}
	if (override->size != UNSET) {
		config->size = override->size;
		if (config->max_size)
			config->max_size = max(config->max_size, config->size);
	}
	if (override->reserve != UNSET)
		config->reserve = override->reserve;
	config->reserve = min(config->reserve, max(config->size, config->max_size));
	config->flags |= override->flags;
}

/* Checks @text, and applies its entries for @config, if there is one. */
static int parse(const char *text, struct tlsf_arena_config *config, unsigned int *fail_every)
{
	char *entry, *rest = scratch;

	if (strscpy(scratch, text, sizeof(scratch)) < 0) {
		pr_err("arenas: longer than %d characters\n", TLSF_OVERRIDES_MAX);
		return -E2BIG;
	}
	while ((entry = strsep(&rest, ";\r\n"))) {
		const char *name = strim(strsep(&entry, ",")), *why;
		struct override override;

		if (!*name && !entry)
			continue;
		why = tlsf_name_error(name) ?: parse_entry(entry, &override);
		if (why) {
			pr_err("arenas: %*pE: %s\n", (int)strlen(name), name, why);
			return -EINVAL;
		}
		if (!config && !entry)
			pr_warn("arenas: %s: no settings; join them to a name with commas\n", name);
		if (config && !strcmp(name, config->name)) {
			apply(&override, config);
			*fail_every = override.fail_every ?: *fail_every;
		} else if (config && !strcasecmp(name, config->name)) {
			pr_warn("arenas: %s: not applied to %s, as the letter case differs\n", name,
				config->name);
		}
	}
	return 0;
}

unsigned int tlsf_override(struct tlsf_arena_config *config)
{
	unsigned int fail_every = 0;

	guard(mutex)(&overrides_lock);
	if (overrides)
		parse(overrides, config, &fail_every);
	return fail_every;
}

static int set_overrides(const char *text, const struct kernel_param *param)
{
	guard(mutex)(&overrides_lock);
	return parse(text, NULL, NULL) ?: param_set_charp(text, param);
}

static int get_overrides(char *buffer, const struct kernel_param *param)
{
	guard(mutex)(&overrides_lock);
	return scnprintf(buffer, PAGE_SIZE, "%s\n", overrides ?: "");
}

static const struct kernel_param_ops overrides_ops = {
	.set = set_overrides,
	.get = get_overrides,
	.free = param_free_charp,
};

module_param_cb(arenas, &overrides_ops, &overrides, 0644);
MODULE_PARM_DESC(arenas, "Settings for arenas created from now on: NAME[,size=SIZE][,max=SIZE][,reserve=SIZE][,strict][,debug][,fail-every=N][;NAME...]");
