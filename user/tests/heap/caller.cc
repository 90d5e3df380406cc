// SPDX-License-Identifier: GPL-2.0
/* The core as ISO C++11 uses it: qualified names, static initialisers and a container. */
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

#include "tlsf_heap.h"

namespace app {

using ::tlsf_cache_init;

static unsigned char memory[TLSF_HEAP_SIZE(4, 64 * 1024)];
static tlsf_heap heap;
static tlsf_cache cache;
static const tlsf_status status = ::tlsf_heap_init(&heap, memory, sizeof(memory));

template <class T> struct allocator {
	typedef T value_type;

	allocator() = default;
	template <class U> allocator(const allocator<U> &) {}
	bool operator==(const allocator &) const { return true; }
	bool operator!=(const allocator &) const { return false; }

	T *allocate(std::size_t n)
	{
		void *ptr = ::tlsf_cache_alloc(&cache, n * sizeof(T));

		if (!ptr)
			throw std::bad_alloc();
		assert(reinterpret_cast<std::uintptr_t>(ptr) % TLSF_ALIGN == 0);
		return static_cast<T *>(ptr);
	}

	void deallocate(T *ptr, std::size_t)
	{
		::tlsf_cache_free(&cache, ptr);
	}
};

} // namespace app

static std::size_t used()
{
	struct tlsf_heap_stats stats;

	tlsf_cache_flush(&app::cache);
	tlsf_heap_stats(&app::heap, &stats);
	return stats.used;
}

static bool a_vector_grows_in_the_heap()
{
	std::vector<int, app::allocator<int>> numbers;

	for (int i = 0; i < 10000; i++)
		numbers.push_back(i);
	return numbers[1234] == 1234 && used() > 10000 * sizeof(int);
}

int main()
{
	decltype(&::tlsf_cache_init) init = app::tlsf_cache_init;

	init(&app::cache, &app::heap);
	return app::status != TLSF_OK || !a_vector_grows_in_the_heap() || used() ||
	       tlsf_heap_verify(&app::heap, nullptr) != TLSF_OK;
}
