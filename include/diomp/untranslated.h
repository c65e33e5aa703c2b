/* For a compilation by clang itself, with the flags of pkg-config, CMake or `diompcc --show`.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Only diompcc and diompcxx translate extended directives, and clang would ignore some of them.
 * So the words that make one are errors here: "attempt to use a poisoned identifier". That
 * includes any metadirective, since clang takes a condition that is not constant to be false.
 */
#ifndef DIOMP_UNTRANSLATED_H
#define DIOMP_UNTRANSLATED_H

#ifndef __DIOMP__
#pragma GCC poison ompx ompx_smart ompx_reads ompx_writes metadirective
#ifdef _OPENACC
#error "clang generates nothing for OpenACC. Compile with diompcc or diompcxx."
#endif
#endif

#endif
