#include "trace/traffic.h"

const UnpricedTraffic *
traffic_of_opcode(const char *opcode)
{
    static const struct {
        const char *opcodes[6];
        UnpricedTraffic traffic;
    } kinds[] = {
        { { "HGMMA", "IGMMA", "QGMMA", "BGMMA" },
          { NOTE_DESCRIPTOR, "wgmma reads its operands through descriptors", false } },
        { { "UTCHMMA", "UTCIMMA", "UTCQMMA", "UTCOMMA", "UTCCP" },
          { NOTE_DESCRIPTOR, "tcgen05 reads its operands through descriptors", false } },
        { { "UTMALDG", "UBLKCP", "UBLKRED" },
          { NOTE_DESCRIPTOR, "bulk copies (TMA) move shared memory", true } },
        { { "UTMASTG", "UTMAREDG" }, { NOTE_DESCRIPTOR, "bulk copies (TMA) move shared memory", false } },
        { { "STAS", "REDAS" },
          { NOTE_UNMODELLED, "st.async and red.async write the shared memory of a cluster", true } },
        { { "SYNCS", "ARRIVES" }, { NOTE_UNMODELLED, "mbarrier operations use shared memory", false } },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_strv_contains(kinds[i].opcodes, opcode))
            return &kinds[i].traffic;
    return NULL;
}
