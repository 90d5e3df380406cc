/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints. A block appears as a keyed hash of its address. Its free is
 * traced before it can be handed out again, so a trace can be replayed.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM tlsf

#if !defined(TLSF_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TLSF_TRACE_H

#include <linux/tracepoint.h>

#ifndef tlsf_trace_arena
#define tlsf_trace_arena(name) __dynamic_array(char, arena, strlen(name) + 1)
#define tlsf_trace_assign_arena(name) \
	memcpy(__get_dynamic_array(arena), name, __get_dynamic_array_len(arena))

void tlsf_trace_init(void);
u64 tlsf_trace_id(const void *ptr);
#endif

TRACE_EVENT(tlsf_alloc,
	TP_PROTO(const char *name, const void *ptr, size_t size, size_t align),
	TP_ARGS(name, ptr, size, align),
	TP_STRUCT__entry(
		tlsf_trace_arena(name)
		__field(u64, block)
		__field(size_t, size)
		__field(size_t, align)
	),
	TP_fast_assign(
		tlsf_trace_assign_arena(name);
		__entry->block = tlsf_trace_id(ptr);
		__entry->size = size;
		__entry->align = align;
	),
	TP_printk("arena=%s block=%llx size=%zu align=%zu", __get_str(arena), __entry->block,
		  __entry->size, __entry->align)
);

TRACE_EVENT(tlsf_realloc,
	TP_PROTO(const char *name, const void *ptr, const void *new_ptr, size_t size),
	TP_ARGS(name, ptr, new_ptr, size),
	TP_STRUCT__entry(
		tlsf_trace_arena(name)
		__field(u64, block)
		__field(u64, new_block)
		__field(size_t, size)
	),
	TP_fast_assign(
		tlsf_trace_assign_arena(name);
		__entry->block = tlsf_trace_id(ptr);
		__entry->new_block = tlsf_trace_id(new_ptr);
		__entry->size = size;
	),
	TP_printk("arena=%s block=%llx new_block=%llx size=%zu", __get_str(arena), __entry->block,
		  __entry->new_block, __entry->size)
);

TRACE_EVENT(tlsf_free,
	TP_PROTO(const char *name, const void *ptr),
	TP_ARGS(name, ptr),
	TP_STRUCT__entry(
		tlsf_trace_arena(name)
		__field(u64, block)
	),
	TP_fast_assign(
		tlsf_trace_assign_arena(name);
		__entry->block = tlsf_trace_id(ptr);
	),
	TP_printk("arena=%s block=%llx", __get_str(arena), __entry->block)
);

TRACE_EVENT(tlsf_failure,
	TP_PROTO(const char *name, size_t size, const char *why),
	TP_ARGS(name, size, why),
	TP_STRUCT__entry(
		tlsf_trace_arena(name)
		__field(size_t, size)
		__array(char, reason, 12)
	),
	TP_fast_assign(
		tlsf_trace_assign_arena(name);
		__entry->size = size;
		strscpy_pad(__entry->reason, why, sizeof(__entry->reason));
	),
	TP_printk("arena=%s size=%zu reason=%s", __get_str(arena), __entry->size, __entry->reason)
);

DECLARE_EVENT_CLASS(tlsf_capacity,
	TP_PROTO(const char *name, size_t size, size_t capacity),
	TP_ARGS(name, size, capacity),
	TP_STRUCT__entry(
		tlsf_trace_arena(name)
		__field(size_t, size)
		__field(size_t, capacity)
	),
	TP_fast_assign(
		tlsf_trace_assign_arena(name);
		__entry->size = size;
		__entry->capacity = capacity;
	),
	TP_printk("arena=%s size=%zu capacity=%zu", __get_str(arena), __entry->size,
		  __entry->capacity)
);

DEFINE_EVENT(tlsf_capacity, tlsf_grow,
	TP_PROTO(const char *name, size_t size, size_t capacity),
	TP_ARGS(name, size, capacity)
);

DEFINE_EVENT(tlsf_capacity, tlsf_shrink,
	TP_PROTO(const char *name, size_t size, size_t capacity),
	TP_ARGS(name, size, capacity)
);

#endif /* TLSF_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
