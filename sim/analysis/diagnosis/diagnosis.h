/* Why a request costs what it does, in words. */
#pragma once

#include "analysis/regions.h"

/* "tile[3][0]", or "byte 1408" where no array is known. `regions` comes from regions_find(). */
char *element_name(const GPtrArray *regions, uint32_t address_bytes);

/* One or two sentences, such as "Rows of tile are 128 B apart, so all 32 lanes use bank 0." */
char *diagnose(const Arch *arch, const GPtrArray *regions, const SiteProfile *site, const Lanes *lanes);
