# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)

name: tlsf
# Legacy only because batches and maps are arrays of structs.
protocol: genetlink-legacy
uapi-header: linux/tlsf_netlink.h
version: 1

doc: |
  Inspect and control TLSF arenas, and allocate from them through handles.
  Every request needs CAP_SYS_ADMIN in the initial user namespace. A request
  names its arena by exactly one of name and id. Pools are listed and inspected
  as arenas are, but no client can allocate from one.

definitions:
  -
    name: name-max
    type: const
    value: 63
    doc: The longest name of an arena.
  -
    name: arenas-max
    type: const
    value: 2048
    doc: Arenas that netlink may have created at one time.
  -
    name: arena-charge
    type: const
    value: 32768
    doc: The least that each of them takes of the quota, beside its ceiling.
  -
    name: handles-max
    type: const
    value: 4194304
    doc: Handles are below this.
  -
    name: refs-max
    type: const
    value: 255
    doc: References to one block.
  -
    name: block-max
    type: const
    value: 1073741824
    doc: The largest block that any arena serves.
  -
    name: align-shift-max
    type: const
    value: 30
    doc: The logarithm of the largest alignment.
  -
    name: batch-ops-max
    type: const
    value: 1024
    doc: Operations in one batch.
  -
    name: batch-data-max
    type: const
    value: 32768
    doc: Bytes that one batch may write, and bytes that it may read.
  -
    name: map-cells-max
    type: const
    value: 512
    doc: Cells in one region's map.
  -
    name: flag
    type: flags
    name-prefix: tlsf-flag-
    entries:
      -
        name: strict
        doc: No per-CPU caches.
      -
        name: zero
        doc: Every payload is cleared.
      -
        name: dma
        doc: Payloads suit DMA.
      -
        name: node
        doc: Pages come from one NUMA node.
      -
        name: user
        doc: Netlink clients may allocate.
      -
        name: debug
        doc: Red zones, poison and owners.
  -
    name: event-type
    type: enum
    name-prefix: tlsf-event-
    entries:
      -
        name: created
        doc: The arena is new.
      -
        name: destroyed
        doc: The size is the bytes still live.
      -
        name: grown
        doc: The size is the new region's.
      -
        name: shrunk
        doc: The size is that of the region given back.
      -
        name: low
        doc: The size is the bytes free, in an arena that cannot grow.
      -
        name: exhausted
        doc: The size is that of the request that failed.
      -
        name: misuse
        doc: A call was refused as a mistake.
      -
        name: corrupt
        doc: The arena is now frozen.
  -
    name: op-code
    type: enum
    name-prefix: tlsf-op-
    value-start: 1
    entries:
      -
        name: alloc
        doc: Allocate size cleared bytes, aligned to 1 << align-shift.
      -
        name: realloc
        doc: Change the size, keeping the alignment and clearing what is added.
      -
        name: free
        doc: Free a block that has one reference.
      -
        name: read
        doc: Append size bytes from offset to the reply's data.
      -
        name: write
        doc: Store the next size bytes of the request's data at offset.
      -
        name: get
        doc: Add a reference. The result is the new count.
      -
        name: put
        doc: Drop a reference, and free the block at 0. The result is the new count.
  -
    name: op
    type: struct
    doc: One operation of a batch. Fields that its code does not use are 0.
    members:
      -
        name: code
        type: u8
        enum: op-code
      -
        name: align-shift
        type: u8
      -
        name: reserved
        type: u16
      -
        name: handle
        type: u32
      -
        name: size
        type: u32
      -
        name: offset
        type: u32
  -
    name: cell
    type: struct
    doc: The percentage of one part of a region in each state, rounded up.
    members:
      -
        name: free
        type: u8
      -
        name: used
        type: u8
      -
        name: cached
        type: u8
      -
        name: garbage
        type: u8

attribute-sets:
  -
    name: arena
    name-prefix: tlsf-a-
    doc: Requests, replies and events about an arena.
    attributes:
      -
        name: pad
        type: pad
      -
        name: id
        type: u32
        doc: The only way to name a destroyed arena.
      -
        name: name
        type: string
        doc: Letters, digits and ``_.:-``, not starting with a dot.
      -
        name: module
        type: string
        doc: The module that created it.
      -
        name: size
        type: u64
        doc: The floor.
      -
        name: max-size
        type: u64
        doc: The ceiling, or 0 to stay at the floor.
      -
        name: reserve
        type: u64
        doc: The arena grows early to keep a free block this large. 0 is the default.
      -
        name: flags
        type: u32
        enum: flag
        doc: A new arena may ask for strict, zero and debug, and always has user.
      -
        name: node
        type: u32
        doc: Where its pages come from.
      -
        name: fail-every
        type: u32
        doc: Every Nth request fails; with 0, none does.
      -
        name: managed
        type: flag
        doc: Netlink created it, and may delete it.
      -
        name: transient
        type: flag
        doc: Delete it when the creating socket closes.
      -
        name: destroyed
        type: flag
        doc: It is destroyed, but some blocks are still live.
      -
        name: corruption
        type: string
        doc: Why it is frozen.
      -
        name: stats
        type: nest
        nested-attributes: stat
      -
        name: last-failure
        type: nest
        nested-attributes: incident
      -
        name: event
        type: u32
        enum: event-type
      -
        name: incident
        type: nest
        nested-attributes: incident
      -
        name: trimmed
        type: u64
        doc: Bytes given back.
      -
        name: cells
        type: u32
        checks:
          min: 1
          max: map-cells-max
        doc: Draw each region's map in this many cells.
      -
        name: ops
        type: binary
        struct: op
        doc: One or more of struct op, back to back.
      -
        name: data
        type: binary
        doc: The bytes of all writes, or of all reads, in order.
      -
        name: results
        type: binary
        sub-type: s32
        doc: For each operation, its result or a negated errno.
      -
        name: class-size
        type: u64
        doc: The size of the smallest block that belongs to the class.
      -
        name: class-usage
        type: nest
        nested-attributes: usage
      -
        name: region-index
        type: u32
      -
        name: region-size
        type: u64
      -
        name: region-given
        type: flag
        doc: It is the owner's memory, not the arena's own pages.
      -
        name: region-largest
        type: u64
        doc: Its largest free block, with the header.
      -
        name: region-usage
        type: nest
        nested-attributes: usage
      -
        name: region-map
        type: binary
        doc: One struct cell for each cell asked for.
      -
        name: owner-caller
        type: string
        doc: A symbol, or "unknown".
      -
        name: owner-bytes
        type: u64
        doc: As requested.
      -
        name: owner-blocks
        type: u64
      -
        name: owner-oldest-ms
        type: u64
        doc: The age of the oldest block.
      -
        name: atomic
        type: flag
        doc: Run the batch with GFP_ATOMIC and preemption off.
      -
        name: max-capacity
        type: u64
        doc: The ceiling, plus the regions that its module has added and the NMI reserve.
      -
        name: max-request
        type: u64
        doc: No limits would let it serve a larger request.
      -
        name: reserve-now
        type: u64
        doc: The reserve in force.
      -
        name: nmi-reserve
        type: u64
        doc: Bytes set aside for NMI handlers. Left out if 0.
      -
        name: external-only
        type: flag
        doc: Only its module adds memory, so it has no limits to set.
      -
        name: limits-time
        type: u64
        doc: CLOCK_MONOTONIC, in nanoseconds, when arena-set last changed its limits.
      -
        name: pool
        type: flag
        doc: It is a pool. Its sizes count the bytes that it manages, which hold no headers.
      -
        name: granule
        type: u64
        doc: The unit that a pool allocates in.
  -
    name: stat
    doc: An arena's accounts.
    attributes:
      -
        name: pad
        type: pad
      -
        name: capacity
        type: u64
        doc: Bytes in regions.
      -
        name: peak-capacity
        type: u64
        doc: The most that capacity has been.
      -
        name: used
        type: u64
        doc: Bytes in live blocks, with their headers.
      -
        name: peak-used
        type: u64
        doc: The most that used, cached and garbage have been together.
      -
        name: free
        type: u64
        doc: Reusable bytes in the heap.
      -
        name: cached
        type: u64
        doc: Reusable bytes in per-CPU caches.
      -
        name: garbage
        type: u64
        doc: Bytes of potential garbage, and of blocks whose free is pending.
      -
        name: overhead
        type: u64
        doc: The rest of the capacity.
      -
        name: largest
        type: u64
        doc: A request of this size succeeds without growth, at rest.
      -
        name: allocs
        type: u64
        doc: Blocks handed out.
      -
        name: frees
        type: u64
        doc: Blocks taken back.
      -
        name: failures
        type: u64
        doc: Requests refused, which the failed-* counts split by reason.
      -
        name: misuses
        type: u64
        doc: Calls refused as the caller's mistake.
      -
        name: grows
        type: u64
        doc: Regions added after creation.
      -
        name: shrinks
        type: u64
        doc: Regions given back.
      -
        name: regions
        type: u64
        doc: Regions now.
      -
        name: promoted
        type: u64
        doc: 0 in bump mode, 1 in TLSF mode.
      -
        name: locks
        type: u64
        doc: Times the arena's lock was taken to change the heap.
      -
        name: failed-full
        type: u64
        doc: Too little was free, and the arena could not grow.
      -
        name: failed-fragmented
        type: u64
        doc: Enough was free or cached, but not in one block.
      -
        name: failed-garbage
        type: u64
        doc: Enough would have been free without the garbage.
      -
        name: failed-reserve
        type: u64
        doc: The caller could not wait for the arena to grow.
      -
        name: failed-contended
        type: u64
        doc: An NMI found the lock taken, and no room in an NMI reserve.
      -
        name: failed-injected
        type: u64
        doc: fail-every asked for it.
      -
        name: metadata
        type: u64
        doc: Bytes that the arena costs beyond its capacity.
  -
    name: incident
    doc: An event or a failure. All but time are left out when zero or unknown.
    attributes:
      -
        name: pad
        type: pad
      -
        name: time
        type: u64
        doc: CLOCK_MONOTONIC, in nanoseconds.
      -
        name: size
        type: u64
      -
        name: reason
        type: string
      -
        name: caller
        type: string
        doc: A symbol, or "unknown".
      -
        name: missed
        type: u32
        doc: Earlier events of this type and arena, dropped to limit the rate.
  -
    name: usage
    doc: Bytes, with headers, and blocks in each state.
    attributes:
      -
        name: pad
        type: pad
      -
        name: free
        type: u64
      -
        name: free-blocks
        type: u64
      -
        name: used
        type: u64
      -
        name: used-blocks
        type: u64
      -
        name: cached
        type: u64
      -
        name: cached-blocks
        type: u64
      -
        name: garbage
        type: u64
      -
        name: garbage-blocks
        type: u64
  -
    name: quota
    doc: What all clients together hold, and may.
    attributes:
      -
        name: pad
        type: pad
      -
        name: arenas
        type: u32
      -
        name: bytes
        type: u64
      -
        name: max-bytes
        type: u64

operations:
  list:
    -
      name: arena-get
      doc: Describe one arena, or dump them all.
      attribute-set: arena
      do:
        request:
          attributes:
            - id
            - name
        reply: &description
          attributes:
            - id
            - name
            - module
            - size
            - max-size
            - reserve
            - flags
            - node
            - fail-every
            - managed
            - destroyed
            - corruption
            - stats
            - last-failure
            - max-capacity
            - max-request
            - reserve-now
            - nmi-reserve
            - external-only
            - limits-time
            - pool
            - granule
      dump:
        reply: *description
    -
      name: arena-new
      doc: Create an arena. It needs a name and a size.
      attribute-set: arena
      do:
        request:
          attributes:
            - name
            - size
            - max-size
            - reserve
            - flags
            - transient
    -
      name: arena-set
      doc: Change any arena's limits. All changes take effect, or none.
      attribute-set: arena
      do:
        request:
          attributes:
            - id
            - name
            - size
            - max-size
            - reserve
            - fail-every
    -
      name: arena-del
      doc: Delete a managed arena in which no client has a handle.
      attribute-set: arena
      do:
        request:
          attributes:
            - id
            - name
    -
      name: arena-verify
      doc: Check an arena. Fails with EUCLEAN if it is corrupt.
      attribute-set: arena
      do:
        request:
          attributes:
            - id
            - name
    -
      name: arena-trim
      doc: Give back the empty regions above an arena's floor.
      attribute-set: arena
      do:
        request:
          attributes:
            - id
            - name
        reply:
          attributes:
            - trimmed
    -
      name: class-get
      doc: List the size classes that have blocks, smallest first.
      attribute-set: arena
      dump:
        request:
          attributes:
            - id
            - name
        reply:
          attributes:
            - class-size
            - class-usage
    -
      name: region-get
      doc: List an arena's regions.
      attribute-set: arena
      dump:
        request:
          attributes:
            - id
            - name
            - cells
        reply:
          attributes:
            - region-index
            - region-size
            - region-given
            - region-largest
            - region-usage
            - region-map
    -
      name: owner-get
      doc: List a debug arena's live blocks by caller, most bytes first.
      attribute-set: arena
      dump:
        request:
          attributes:
            - id
            - name
        reply:
          attributes:
            - owner-caller
            - owner-bytes
            - owner-blocks
            - owner-oldest-ms
    -
      name: quota-get
      doc: Report netlink's use of its limits.
      attribute-set: quota
      do:
        reply:
          attributes:
            - arenas
            - bytes
            - max-bytes
    -
      name: batch
      doc: Run operations, in order, on this socket's blocks in an arena with the user flag.
      attribute-set: arena
      do:
        request:
          attributes:
            - id
            - name
            - ops
            - data
            - atomic
        reply:
          attributes:
            - results
            - data
    -
      name: event
      doc: Something happened to an arena.
      attribute-set: arena
      event:
        attributes:
          - event
          - incident
          - id
          - name
          - module
          - size
          - max-size
          - reserve
          - flags
          - node
          - fail-every
          - managed
          - destroyed
          - corruption
          - stats
          - last-failure
          - max-capacity
          - max-request
          - reserve-now
          - nmi-reserve
          - external-only
          - limits-time
          - pool
          - granule
      mcgrp: events

mcast-groups:
  list:
    -
      name: events
