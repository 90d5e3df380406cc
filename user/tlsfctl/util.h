/* SPDX-License-Identifier: GPL-2.0 */
/* Short forms of libc and json-c calls. Running out of memory ends the program. */
#ifndef TLSFCTL_UTIL_H
#define TLSFCTL_UTIL_H

#include <err.h>
#include <json.h>
#include <linux/types.h>
#include <stdlib.h>
#include <sys/param.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

/* A short string that can be returned by value. */
struct text {
	char text[64];
};

static inline void *allocated(void *memory)
{
	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

static inline struct json_object *new_object(void)
{
	return allocated(json_object_new_object());
}

static inline void append(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, allocated(value)))
		allocated(NULL);
}

static inline void put(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add(object, key, allocated(value)))
		allocated(NULL);
}

static inline void put_number(struct json_object *object, const char *key, __u64 number)
{
	put(object, key, json_object_new_uint64(number));
}

static inline void put_text(struct json_object *object, const char *key, const char *text)
{
	put(object, key, json_object_new_string(text));
}

static inline struct json_object *object_of(const char *key, const char *text)
{
	struct json_object *object = new_object();

	put_text(object, key, text);
	return object;
}

/* A missing key reads as 0, or as NULL. */
static inline __u64 get_number(const struct json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

static inline double get_ratio(const struct json_object *object, const char *key)
{
	return json_object_get_double(json_object_object_get(object, key));
}

static inline const char *get_text(const struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

#endif /* TLSFCTL_UTIL_H */
