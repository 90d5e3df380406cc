/* SPDX-License-Identifier: GPL-2.0 */
/* What an arena may be called. Names go into paths, logs and terminals as they are. */
#ifndef TLSF_NAME_H
#define TLSF_NAME_H

#include <linux/string.h>
#include <linux/tlsf.h>

#define TLSF_NAME_CHARS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:-"

/* Why @name will not do, or NULL. */
static inline const char *tlsf_name_error(const char *name)
{
	if (!name || !*name || strnlen(name, TLSF_ARENA_NAME_MAX + 1) > TLSF_ARENA_NAME_MAX)
		return "a name has 1 to 63 characters";
	if (name[strspn(name, TLSF_NAME_CHARS)])
		return "a name has only letters, digits and _ . : -";
	return *name == '.' ? "a name does not start with a dot" : NULL;
}

/* Makes a name of a device's, with '_' for each character that a name cannot have. */
static inline const char *tlsf_name_from(char name[TLSF_ARENA_NAME_MAX + 1], const char *text)
{
	strscpy(name, text ?: "", TLSF_ARENA_NAME_MAX + 1);
	for (char *c = name; *c; c++) {
		if (!strchr(TLSF_NAME_CHARS, *c) || (c == name && *c == '.'))
			*c = '_';
	}
	return name;
}

#endif /* TLSF_NAME_H */
