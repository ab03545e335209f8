/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the decompressed chunks of a recording into a profile. */
#ifndef FORMATS_RECORDING_CHUNK_H
#define FORMATS_RECORDING_CHUNK_H

#include "base/cursor.h"
#include "formats/recording/layout.h"

/*
 * Adds the rows or samples in @raw, the decompressed payload of the chunk with @header, to
 * @profile. Returns false, and adds nothing, if the chunk is malformed or references missing rows.
 * As an exception, samples that reference missing rows are skipped individually and counted in
 * @orphan_count.
 */
bool recording_chunk_decode(struct profile *profile, const struct chunk_header *header,
			    struct cursor raw, u64 *orphan_count);

#endif
