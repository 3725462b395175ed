#include "capture/cubin_scan.h"

#include <stdint.h>
#include <string.h>

enum {
    SYMBOL_IS_KERNEL = 0x10, /* in st_other; nvdisasm prints it as STO_CUDA_ENTRY */
    INSTRUCTION_BYTES = 16,
    /* As `nvdisasm -hex` shows them for sm_90, sm_100 and sm_120. */
    OPCODE_MASK = 0x1ff,
    OPCODE_WARPSYNC = 0x148,
    OPCODE_SHFL = 0x189,
    OPCODE_ENDCOLLECTIVE = 0x11b,
};

static const Elf64_Shdr *
sections_of(const char *cubin, size_t size, size_t *n_sections)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *) cubin;

    *n_sections = 0;
    if (size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;

    const Elf64_Shdr *sections = (const Elf64_Shdr *) (cubin + header->e_shoff);
    *n_sections = header->e_shnum != 0 ? header->e_shnum : sections[0].sh_size;
    return sections;
}

Symbols
cubin_symbols(const char *cubin, size_t size)
{
    size_t n_sections;
    const Elf64_Shdr *sections = sections_of(cubin, size, &n_sections);

    for (size_t i = 0; i < n_sections; i++) {
        if (sections[i].sh_type == SHT_SYMTAB) {
            const Elf64_Sym *first = (const Elf64_Sym *) (cubin + sections[i].sh_offset);

            return (Symbols){ first, first + sections[i].sh_size / sizeof *first,
                              cubin + sections[sections[i].sh_link].sh_offset };
        }
    }
    return (Symbols){ 0 };
}

const char *
symbols_next_function(Symbols *symbols, bool is_kernel)
{
    while (symbols->next != symbols->end) {
        const Elf64_Sym *symbol = symbols->next++;

        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_value == 0 && ((symbol->st_other & SYMBOL_IS_KERNEL) != 0) == is_kernel)
            return symbols->names + symbol->st_name;
    }
    return NULL;
}

static bool
code_has_collective_shuffle(const char *code, size_t size)
{
    bool has_shuffled = false; /* since the last WARPSYNC */

    for (size_t at = 0; at + INSTRUCTION_BYTES <= size; at += INSTRUCTION_BYTES) {
        uint16_t opcode;

        memcpy(&opcode, code + at, sizeof opcode);
        opcode &= OPCODE_MASK;
        if (opcode == OPCODE_ENDCOLLECTIVE && has_shuffled)
            return true;
        has_shuffled = opcode == OPCODE_SHFL || (has_shuffled && opcode != OPCODE_WARPSYNC);
    }
    return false;
}

bool
cubin_has_collective_shuffle(const char *cubin, size_t size)
{
    size_t n_sections;
    const Elf64_Shdr *sections = sections_of(cubin, size, &n_sections);

    for (size_t i = 0; i < n_sections; i++)
        if (sections[i].sh_type == SHT_PROGBITS && (sections[i].sh_flags & SHF_EXECINSTR) != 0 &&
            code_has_collective_shuffle(cubin + sections[i].sh_offset, sections[i].sh_size))
            return true;
    return false;
}
