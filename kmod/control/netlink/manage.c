// SPDX-License-Identifier: GPL-2.0
/* Commands that create, change and delete arenas, and the record of those created. */
#include <linux/slab.h>
#include <linux/xarray.h>
#include <net/sock.h>

#include "netlink.h"

struct managed {
	struct tlsf_arena *arena;
	unsigned long id;
	unsigned long charge;	/* to the quota */
	struct sock *creator;	/* held, if the arena is transient */
};

/* Covers the three below, and makes each change of an arena's limits one step. */
static DEFINE_MUTEX(manage_lock);
static DEFINE_XARRAY(records);	/* by the arena's id */
static unsigned int record_count;
static bool unloading;

#define TRANSIENT	XA_MARK_0

/* An arena's record here, and the inodes and dentries of its debugfs files. */
#define CONTROL_BYTES	SZ_8K

/* The most that the arena can come to cost, so that its growth needs no accounting. */
static unsigned long charge_for(const struct tlsf_limits *limits, unsigned int flags)
{
	size_t metadata = size_add(tlsf_max_metadata(limits, flags), CONTROL_BYTES);

	return size_add(max(limits->size, limits->max_size),
			max_t(size_t, metadata, TLSF_ARENA_CHARGE));
}

/* Leaves @limit alone if the request does not give it. */
static bool get_limit(const struct nlattr *attr, size_t *limit)
{
	if (!attr)
		return true;
	*limit = nla_get_u64(attr);
	return *limit == nla_get_u64(attr);
}

static int get_limits(struct genl_info *info, struct tlsf_limits *limits)
{
	if (get_limit(info->attrs[TLSF_A_SIZE], &limits->size) &&
	    get_limit(info->attrs[TLSF_A_MAX_SIZE], &limits->max_size) &&
	    get_limit(info->attrs[TLSF_A_RESERVE], &limits->reserve))
		return 0;
	return tlsf_nl_error(info->extack, -EINVAL, "a size is too large for this machine");
}

static int get_config(struct genl_info *info, struct tlsf_arena_config *config)
{
	const u32 allowed = TLSF_FLAG_STRICT | TLSF_FLAG_ZERO | TLSF_FLAG_USER | TLSF_FLAG_DEBUG;
	u32 flags = info->attrs[TLSF_A_FLAGS] ? nla_get_u32(info->attrs[TLSF_A_FLAGS]) : 0;
	struct tlsf_limits limits = {};
	const char *why;

	if (!info->attrs[TLSF_A_NAME] || !info->attrs[TLSF_A_SIZE])
		return tlsf_nl_error(info->extack, -EINVAL, "a new arena needs a name and a size");
	if (flags & ~allowed)
		return tlsf_nl_error(info->extack, -EINVAL,
				     "netlink creates only strict, zero and debug arenas");
	if (get_limits(info, &limits))
		return -EINVAL;

	*config = (struct tlsf_arena_config){
		.name = nla_data(info->attrs[TLSF_A_NAME]),
		.size = limits.size,
		.max_size = limits.max_size,
		.reserve = limits.reserve,
		.flags = flags | TLSF_ARENA_USER,
	};
	why = tlsf_config_error(config);
	return why ? tlsf_nl_error(info->extack, -EINVAL, why) : 0;
}

static int charge_arena(unsigned long bytes, struct netlink_ext_ack *extack)
{
	lockdep_assert_held(&manage_lock);
	if (unloading)
		return tlsf_nl_error(extack, -ESHUTDOWN, "the module is being unloaded");
	if (record_count == TLSF_ARENAS_MAX)
		return tlsf_nl_error(extack, -EDQUOT, "netlink may create at most "
				     __stringify(TLSF_ARENAS_MAX) " arenas");
	if (!tlsf_quota_charge(bytes))
		return tlsf_nl_error(extack, -EDQUOT, TLSF_QUOTA_EXCEEDED);
	record_count++;
	return 0;
}

static void uncharge_arena(unsigned long bytes)
{
	lockdep_assert_held(&manage_lock);
	tlsf_quota_uncharge(bytes);
	record_count--;
}

static int create_recorded(struct managed *record, const struct tlsf_arena_config *config)
{
	struct tlsf_arena_info info;
	int err;

	record->arena = tlsf_arena_create(config);
	if (IS_ERR(record->arena))
		return PTR_ERR(record->arena);

	tlsf_arena_info(record->arena, &info);
	record->id = info.id;
	err = xa_insert(&records, record->id, record, GFP_KERNEL);
	if (err) {
		tlsf_arena_destroy(record->arena);
		return err;
	}
	if (record->creator) {
		sock_hold(record->creator);
		xa_set_mark(&records, record->id, TRANSIENT);
	}
	return 0;
}

static int create(struct managed *record, const struct tlsf_arena_config *config,
		  struct netlink_ext_ack *extack)
{
	int err;

	guard(mutex)(&manage_lock);
	err = charge_arena(record->charge, extack);
	if (err)
		return err;
	err = create_recorded(record, config);
	if (!err)
		return 0;

	uncharge_arena(record->charge);
	if (err == -EEXIST)
		return tlsf_nl_error(extack, err, "an arena of this name exists");
	return tlsf_nl_no_memory(extack);
}

int tlsf_nl_arena_new(struct sk_buff *request, struct genl_info *info)
{
	struct tlsf_arena_config config;
	struct managed *record;
	int err;

	err = get_config(info, &config);
	if (err)
		return err;
	record = kzalloc(sizeof(*record), GFP_KERNEL);
	if (!record)
		return tlsf_nl_no_memory(info->extack);

	record->charge = charge_for(&(struct tlsf_limits){ config.size, config.max_size },
				    config.flags);
	if (info->attrs[TLSF_A_TRANSIENT])
		record->creator = NETLINK_CB(request).sk;
	err = create(record, &config, info->extack);
	if (err)
		kfree(record);
	return err;
}

static int apply_limits(struct tlsf_arena *arena, const struct tlsf_limits *limits,
			struct netlink_ext_ack *extack)
{
	const char *why;
	int err = tlsf_arena_set_limits(arena, limits, &why);

	return err ? tlsf_nl_error(extack, err, why) : 0;
}

static int limit_managed(struct managed *record, const struct tlsf_arena_info *old,
			 const struct tlsf_limits *limits, struct netlink_ext_ack *extack)
{
	unsigned long held, charge = charge_for(limits, old->flags);
	int err;

	/* The "arenas" parameter may have set more than was charged. Only a rise costs. */
	if (charge <= charge_for(&old->limits, old->flags))
		charge = min(charge, record->charge);
	held = max(record->charge, charge);
	if (held > record->charge && !tlsf_quota_charge(held - record->charge))
		return tlsf_nl_error(extack, -EDQUOT, TLSF_QUOTA_EXCEEDED);
	err = apply_limits(record->arena, limits, extack);
	if (!err)
		record->charge = charge;
	tlsf_quota_uncharge(held - record->charge);
	return err;
}

/* A module's arena may have any ceiling, but a floor or a reserve takes memory at once. */
static bool takes_too_much(const struct tlsf_limits *old, const struct tlsf_limits *new)
{
	return new->size > max_t(size_t, old->size, tlsf_quota_max()) ||
	       new->reserve > max_t(size_t, old->reserve, tlsf_quota_max());
}

static int set_limits(struct genl_info *info, const struct tlsf_arena_info *arena)
{
	struct managed *record = xa_load(&records, arena->id);
	struct tlsf_limits limits = arena->limits;

	lockdep_assert_held(&manage_lock);
	if (get_limits(info, &limits))
		return -EINVAL;
	if (record)
		return limit_managed(record, arena, &limits, info->extack);
	if (!arena->external_only && takes_too_much(&arena->limits, &limits))
		return tlsf_nl_error(info->extack, -EDQUOT,
				     "a size or a reserve may be at most half of the machine's memory");
	return apply_limits(tlsf_nl_arena(info), &limits, info->extack);
}

int tlsf_nl_arena_set(struct sk_buff *request, struct genl_info *info)
{
	struct nlattr **attrs = info->attrs;
	struct tlsf_arena_info arena;
	int err = 0;

	guard(mutex)(&manage_lock);
	tlsf_arena_info(tlsf_nl_arena(info), &arena);
	if (arena.destroyed)
		return tlsf_nl_error(info->extack, -ENOENT, "the arena has been destroyed");

	if (attrs[TLSF_A_SIZE] || attrs[TLSF_A_MAX_SIZE] || attrs[TLSF_A_RESERVE])
		err = set_limits(info, &arena);
	if (!err && attrs[TLSF_A_FAIL_EVERY])
		tlsf_arena_fail_every(tlsf_nl_arena(info), nla_get_u32(attrs[TLSF_A_FAIL_EVERY]));
	return err;
}

static void delete(struct managed *record)
{
	xa_erase(&records, record->id);
	tlsf_arena_destroy(record->arena);
	uncharge_arena(record->charge);
	if (record->creator)
		sock_put(record->creator);
	kfree(record);
}

int tlsf_nl_arena_del(struct sk_buff *request, struct genl_info *info)
{
	struct tlsf_arena_info arena;
	struct managed *record;

	guard(mutex)(&manage_lock);
	tlsf_arena_info(tlsf_nl_arena(info), &arena);
	if (!tlsf_nl_is_managed(&arena))
		return tlsf_nl_error(info->extack, -EPERM,
				     "only the module that created this arena can destroy it");
	record = xa_load(&records, arena.id);
	if (!record)
		return tlsf_nl_no_arena(info->extack);
	if (!tlsf_clients_block(record->arena))
		return tlsf_nl_error(info->extack, -EBUSY, "a client holds blocks in this arena");

	delete(record);
	tlsf_clients_unblock();
	return 0;
}

void tlsf_nl_delete_orphans(void)
{
	struct managed *record;
	unsigned long id;

	/* Every generic netlink socket closes through here: do not make them all wait. */
	if (!xa_marked(&records, TRANSIENT))
		return;

	guard(mutex)(&manage_lock);
	xa_for_each_marked(&records, id, record, TRANSIENT)
		if (sock_flag(record->creator, SOCK_DEAD))
			delete(record);
}

void tlsf_nl_delete_all(void)
{
	struct managed *record;
	unsigned long id;

	guard(mutex)(&manage_lock);
	unloading = true;
	xa_for_each(&records, id, record)
		delete(record);
}

int tlsf_nl_arena_verify(struct sk_buff *request, struct genl_info *info)
{
	int err = tlsf_arena_verify(tlsf_nl_arena(info));

	return err ? tlsf_nl_error(info->extack, err, "the arena is corrupt, and frozen") : 0;
}

static int put_trimmed(struct sk_buff *skb, void *arena)
{
	return nla_put_u64_64bit(skb, TLSF_A_TRIMMED, tlsf_arena_trim(arena), TLSF_A_PAD);
}

int tlsf_nl_arena_trim(struct sk_buff *request, struct genl_info *info)
{
	return tlsf_nl_reply(info, nla_total_size_64bit(sizeof(u64)), put_trimmed,
			     tlsf_nl_arena(info));
}

static int put_quota(struct sk_buff *skb, void *unused)
{
	guard(mutex)(&manage_lock);
	if (nla_put_u32(skb, TLSF_A_QUOTA_ARENAS, record_count) ||
	    nla_put_u64_64bit(skb, TLSF_A_QUOTA_BYTES, tlsf_quota_used(), TLSF_A_QUOTA_PAD) ||
	    nla_put_u64_64bit(skb, TLSF_A_QUOTA_MAX_BYTES, tlsf_quota_max(), TLSF_A_QUOTA_PAD))
		return -EMSGSIZE;
	return 0;
}

int tlsf_nl_quota_get(struct sk_buff *request, struct genl_info *info)
{
	return tlsf_nl_reply(info, TLSF_A_QUOTA_MAX * nla_total_size_64bit(sizeof(u64)),
			     put_quota, NULL);
}
