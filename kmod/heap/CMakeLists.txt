# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#
# For add_subdirectory() and FetchContent: link to tlsf::tlsf.  README.md explains the options.

cmake_minimum_required(VERSION 3.13)
project(tlsf LANGUAGES C)

file(GLOB tlsf_sources CONFIGURE_DEPENDS *.c)
add_library(tlsf ${tlsf_sources})
add_library(tlsf::tlsf ALIAS tlsf)
target_include_directories(tlsf PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>")
set_target_properties(tlsf PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS ON)
# The header is ISO C, but the sources are GNU C, whatever the parent asks of its own.
target_compile_options(tlsf PRIVATE -Wno-pedantic)

# The parent's variable of the same name wins.  Left empty, the port or tlsf_config.h decides.
function(tlsf_setting name type help)
  if(NOT DEFINED ${name})
    set(${name} "" CACHE STRING "${help}")
  endif()
  if("${${name}}" STREQUAL "")
    return()
  elseif(type STREQUAL "SWITCH")
    target_compile_definitions(tlsf PUBLIC "${name}=$<BOOL:${${name}}>")
  elseif(type STREQUAL "HEADER")
    get_filename_component(path "${${name}}" ABSOLUTE BASE_DIR "${CMAKE_SOURCE_DIR}")
    target_compile_definitions(tlsf PUBLIC "${name}=\"${path}\"")
  else()
    target_compile_definitions(tlsf PUBLIC "${name}=${${name}}")
  endif()
endfunction()

tlsf_setting(TLSF_HEADER_BITS NUMBER "Bits in each of a header's two words: 32 or 64")
tlsf_setting(TLSF_LINK_BITS NUMBER "Bits in a link: 32 or 64")
tlsf_setting(TLSF_ALIGN NUMBER "The alignment of every payload: 8 or 16")
tlsf_setting(TLSF_CLASSES NUMBER "Size classes: 16 to 32")
tlsf_setting(TLSF_SMALLEST_CLASS NUMBER "The end of the first class: 32, 64, ... 4096")
tlsf_setting(TLSF_SUBDIVISIONS NUMBER "Lists in a class: 4, 8, 16 or 32")
tlsf_setting(TLSF_CACHE_LIMIT NUMBER "The most bytes that a cache holds")
tlsf_setting(TLSF_INTRINSICS SWITCH "Scan bits with the compiler's builtins: ON or OFF")
tlsf_setting(TLSF_DIAGNOSTIC SWITCH "Verify the heap after each call: ON or OFF")
tlsf_setting(TLSF_PORT HEADER "A header with settings and hooks, from the top source folder")

option(TLSF_USE_LIBC "Copy and clear with memmove() and memset()" OFF)
if(TLSF_USE_LIBC)
  target_compile_definitions(tlsf PRIVATE TLSF_USE_LIBC)
endif()
