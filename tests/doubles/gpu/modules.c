// Modules. A GPU's code cannot run here, so in its place the twin's image, which is the same
// source built for the CPU device, is loaded into device memory.
#include "core.h"
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#define KERNEL_PREFIX "__omp_offloading_"
#define DEVICE_ENVIRONMENT "__omp_rtl_device_environment"
// After the twin's image: the device environment, and then the variables that only a GPU has.
enum { ENVIRONMENT_SIZE = 64, SPARE_SIZE = 64 << 10 };

struct module {
    const Elf64_Ehdr *image, *twin;
    struct region *region;
    struct symbol *symbols;
    uintptr_t environment, spare;
};

struct table {
    const Elf64_Sym *first, *end;
    const char *names;
};

struct launch {
    const struct symbol *kernel;
    size_t size;
    char arguments[];
};

static const void *at(const void *base, size_t offset) { return (const char *)base + offset; }

static const Elf64_Shdr *section(const Elf64_Ehdr *elf, size_t index) {
    return at(elf, elf->e_shoff + index * elf->e_shentsize);
}

// The full table where there is one.
static struct table symbols_of(const Elf64_Ehdr *elf) {
    struct table table = {0};
    for (size_t i = 0; i < elf->e_shnum; i++) {
        const Elf64_Shdr *found = section(elf, i);
        if (found->sh_type == SHT_SYMTAB || (found->sh_type == SHT_DYNSYM && !table.first))
            table = (struct table){at(elf, found->sh_offset),
                                   at(elf, found->sh_offset + found->sh_size),
                                   at(elf, section(elf, found->sh_link)->sh_offset)};
    }
    return table;
}

static const Elf64_Sym *lookup(const Elf64_Ehdr *elf, const char *name) {
    struct table table = symbols_of(elf);
    for (const Elf64_Sym *symbol = table.first; symbol < table.end; symbol++)
        if (symbol->st_shndx && strcmp(table.names + symbol->st_name, name) == 0) return symbol;
    return NULL;
}

// What follows the source file's device and inode in a kernel's name, or null for other names.
static const char *place_in_source(const char *name) {
    int length = 0;
    sscanf(name, KERNEL_PREFIX "%*x_%*x_%n", &length);
    return length ? name + length : NULL;
}

// A source that is translated first is a new file in each build, so then only the place matches.
static const Elf64_Sym *lookup_twin(const Elf64_Ehdr *twin, const char *name) {
    const Elf64_Sym *found = lookup(twin, name);
    if (found || !place_in_source(name)) return found;
    struct table table = symbols_of(twin);
    for (const Elf64_Sym *symbol = table.first; symbol < table.end; symbol++) {
        const char *place = place_in_source(table.names + symbol->st_name);
        if (!place || strcmp(place, place_in_source(name)) != 0) continue;
        REQUIRE(!found, "the twin has two kernels that could be %s", name);
        found = symbol;
    }
    return found;
}

static const Elf64_Ehdr *read_twin(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    REQUIRE(file >= 0, "cannot open the twin %s: %m", path);
    const Elf64_Ehdr *elf = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    REQUIRE(elf != MAP_FAILED && memcmp(elf, ELFMAG, SELFMAG) == 0, "%s is not a program", path);
    const char *names = at(elf, section(elf, elf->e_shstrndx)->sh_offset);
    const Elf64_Ehdr *image = elf; // Unless it is a whole program.
    for (size_t i = 0; i < elf->e_shnum; i++) {
        const Elf64_Shdr *found = section(elf, i);
        if (strcmp(names + found->sh_name, ".llvm.offloading") != 0) continue;
        const char *next = at(elf, found->sh_offset), *end = next + found->sh_size;
        while ((image = memmem(next, end - next, ELFMAG, SELFMAG)) && image->e_machine != EM_X86_64)
            next = (const char *)image + SELFMAG;
    }
    REQUIRE(image, "%s has no image for the CPU device", path);
    return image;
}

static size_t symbols_in_common(const Elf64_Ehdr *image, const Elf64_Ehdr *twin) {
    size_t count = 0;
    struct table table = symbols_of(image);
    for (const Elf64_Sym *symbol = table.first; symbol < table.end; symbol++)
        count += symbol->st_size && lookup_twin(twin, table.names + symbol->st_name);
    return count;
}

static const Elf64_Ehdr *choose_twin(const Elf64_Ehdr *image) {
    REQUIRE(getenv("GPU_DOUBLE_TWIN"), "kernels need GPU_DOUBLE_TWIN");
    char *paths = strdup(getenv("GPU_DOUBLE_TWIN"));
    const Elf64_Ehdr *best = NULL;
    for (char *rest = paths, *path; (path = strsep(&rest, ":"));) {
        const Elf64_Ehdr *twin = read_twin(path);
        if (!best || symbols_in_common(image, twin) > symbols_in_common(image, best)) best = twin;
    }
    free(paths);
    return best;
}

struct module *module_load(int card, const void *image) {
    const Elf64_Ehdr *twin = choose_twin(image);
    const Elf64_Phdr *first = at(twin, twin->e_phoff), *end = first + twin->e_phnum;
    size_t size = 0;
    for (const Elf64_Phdr *segment = first; segment < end; segment++) {
        REQUIRE(segment->p_type != PT_TLS, "the twin has thread-local variables");
        if (segment->p_type == PT_LOAD) size = ROUND_UP(segment->p_vaddr + segment->p_memsz, PAGE);
    }
    struct region *region = memory_allocate(DEVICE, card, size + SPARE_SIZE, PAGE);
    if (!region) return NULL;
    region->is_image = true;
    region->is_hsa = ((const Elf64_Ehdr *)image)->e_machine == EM_AMDGPU;
    memset(region->view, 0, region->size);
    for (const Elf64_Phdr *segment = first; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            memcpy(region->view + segment->p_vaddr, at(twin, segment->p_offset), segment->p_filesz);
    memory_allow(region, 1 << card);
    uintptr_t environment = region->start + size;
    processor_link(card, region->start, environment);
    return NEW(struct module, image, twin, region, NULL, environment,
               environment + ENVIRONMENT_SIZE);
}

void module_unload(struct module *module) {
    streams_drain();
    memory_free(module->region);
    for (struct symbol *symbol; (symbol = module->symbols); free(symbol)) {
        module->symbols = symbol->next;
        free(symbol->name);
    }
    free(module);
}

static struct symbol *add_symbol(struct module *module, const char *name, const Elf64_Sym *entry,
                                 uintptr_t address) {
    const Elf64_Shdr *home = section(module->image, entry->st_shndx);
    const void *original = at(module->image, home->sh_offset + entry->st_value - home->sh_addr);
    return module->symbols = NEW(struct symbol, module->symbols, strdup(name), module->region->card,
                                 address, entry->st_size, original);
}

struct symbol *module_variable(struct module *module, const char *name) {
    for (struct symbol *symbol = module->symbols; symbol; symbol = symbol->next)
        if (strcmp(symbol->name, name) == 0) return symbol;
    const Elf64_Sym *entry = lookup(module->image, name), *twin = lookup_twin(module->twin, name);
    if (!entry) return NULL;
    if (twin) {
        REQUIRE(twin->st_size == entry->st_size, "%s has another size in the twin", name);
        return add_symbol(module, name, entry, module->region->start + twin->st_value);
    }
    if (strcmp(name, DEVICE_ENVIRONMENT) == 0)
        return add_symbol(module, name, entry, module->environment);
    REQUIRE(strncmp(name, "__", 2) == 0, "the twin has no variable %s", name);
    uintptr_t address = module->spare;
    module->spare += ROUND_UP(entry->st_size, 16);
    REQUIRE(module->spare <= module->environment + SPARE_SIZE, "there is no room for %s", name);
    return add_symbol(module, name, entry, address);
}

struct symbol *module_kernel(struct module *module, const char *name, const char *suffix) {
    const Elf64_Sym *entry = lookup(module->image, name);
    if (!entry) return NULL;
    char *bare = strndup(name, strlen(name) - strlen(suffix));
    const Elf64_Sym *twin = lookup_twin(module->twin, bare);
    // The other kernels run constructors and destructors; the twin's constructors ran on loading.
    REQUIRE(twin || !place_in_source(bare), "the twin has no kernel %s", bare);
    free(bare);
    return add_symbol(module, name, entry, twin ? module->region->start + twin->st_value : 0);
}

static void run_kernel(void *argument) {
    const struct launch *launch = argument;
    const struct symbol *kernel = launch->kernel;
    if (kernel->address)
        processor_run(kernel->card, kernel->address, launch->arguments, launch->size);
}

void kernel_submit(struct stream *stream, const struct symbol *kernel, const void *arguments,
                   size_t size) {
    REQUIRE(size <= MAX_ARGUMENTS * 8, "%s has %zu bytes of arguments", kernel->name, size);
    struct launch *launch = malloc(sizeof *launch + size);
    *launch = (struct launch){kernel, size};
    if (size) memcpy(launch->arguments, arguments, size);
    log_add("kernels", 1);
    stream_submit(stream, run_kernel, launch);
}
