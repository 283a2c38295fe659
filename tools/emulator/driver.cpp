// Stands in for libcuda: as much of the driver's API as statemill calls.
#include "image.h"
#include "lanes.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <dlfcn.h>
#include <link.h>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

namespace {

enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    NO_BINARY_FOR_GPU = 209,
    UNSUPPORTED_PTX_VERSION = 222,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    LAUNCH_FAILED = 719,
};

enum Attribute {
    MULTIPROCESSOR_COUNT = 16,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76,
    HAS_MEMORY_POOLS = 115,
};
enum FunctionAttribute { MAX_THREADS_PER_BLOCK = 0 };

constexpr size_t PAGE = 4096;
// That of the widest load. The real driver's is larger, which would hide small overruns.
constexpr size_t ALIGNMENT = 16;

struct Card {
    int number;
    // These are read from EMULATOR_GPUS.
    long architecture = 90;
    long multiprocessors = 3;
    long megabytes = 2048;
    long good_launches = -1;

    std::mutex lock;
    std::map<char*, size_t> buffers;
    size_t used_bytes = 0;
    long launches = 0;

    explicit Card(int number) : number(number) {}

    size_t total_bytes() const {
        return size_t(megabytes) << 20;
    }

    // As on a real card, a failed launch shows in the calls after it, and for good.
    Status health() {
        const std::lock_guard guard(lock);
        return good_launches >= 0 && launches > good_launches ? LAUNCH_FAILED : SUCCESS;
    }

    Status check_range(char* start, size_t bytes) {
        if (const Status status = health())
            return status;
        const std::lock_guard guard(lock);
        const auto after = buffers.upper_bound(start);
        if (after == buffers.begin())
            return INVALID_VALUE;
        const auto [buffer, size] = *std::prev(after);
        return start + bytes <= buffer + size ? SUCCESS : INVALID_VALUE;
    }
};

struct Function {
    struct Module* module;
    const emulator::Kernel* kernel;
    std::once_flag is_logged;
};

struct Module {
    Card* card;
    int file;
    void* library;
    std::deque<Function> functions;
};

thread_local Card* current;

[[noreturn]] void misuse(const std::string& what) {
    std::fprintf(stderr, "emulator: %s\n", what.c_str());
    std::abort();
}

void configure(Card& card, const std::string& settings) {
    const std::map<std::string, long*> fields = {{"sm", &card.architecture},
                                                 {"multiprocessors", &card.multiprocessors},
                                                 {"megabytes", &card.megabytes},
                                                 {"good_launches", &card.good_launches}};
    std::istringstream list(settings);
    for (std::string name; std::getline(list, name, '='); list.ignore(1)) {
        if (!fields.contains(name) || !(list >> *fields.at(name)))
            misuse("cannot read `" + name + "` in EMULATOR_GPUS");
    }
}

std::deque<Card>& cards() {
    static auto* const all = [] {
        auto* const cards = new std::deque<Card>;
        const char* const text = std::getenv("EMULATOR_GPUS");
        std::istringstream words(text != nullptr ? text : "");
        for (std::string settings; words >> settings;)
            configure(cards->emplace_back(cards->size()), settings);
        return cards;
    }();
    return *all;
}

int driver_version() {
    const char* const text = std::getenv("EMULATOR_DRIVER");
    return text != nullptr ? std::atoi(text) : 13000;
}

size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

// NVIDIA's rules for what a driver and a card can load.
Status check_fit(const Image& image, const Card& card) {
    if (image.magic != Image::MAGIC)
        return INVALID_IMAGE;
    if (image.architecture > card.architecture)
        return NO_BINARY_FOR_GPU;
    if (image.is_ptx)
        return image.cuda_version <= driver_version() ? SUCCESS : UNSUPPORTED_PTX_VERSION;
    if (image.cuda_version / 1000 > driver_version() / 1000)
        return INVALID_IMAGE;
    return image.architecture / 10 == card.architecture / 10 ? SUCCESS : NO_BINARY_FOR_GPU;
}

// A module's `__shared__` variables are its thread-local ones.
void find_shared_memory(const Module& module, emulator::Launch& launch) {
    struct Search {
        size_t id;
        emulator::Launch& launch;
    } search{0, launch};
    // Looking one of them up allocates all of them for this thread.
    dlsym(module.library, "emulated_shared_memory");
    dlinfo(module.library, RTLD_DI_TLS_MODID, &search.id);
    const auto visit = [](dl_phdr_info* library, size_t, void* data) {
        const auto& [id, launch] = *static_cast<Search*>(data);
        if (library->dlpi_tls_modid != id)
            return 0;
        launch.shared_memory = library->dlpi_tls_data;
        for (int i = 0; i < library->dlpi_phnum; i++)
            if (library->dlpi_phdr[i].p_type == PT_TLS)
                launch.shared_bytes = library->dlpi_phdr[i].p_memsz;
        return 1;
    };
    dl_iterate_phdr(visit, &search);
}

void log_launch(const Function& function) {
    const char* const path = std::getenv("EMULATOR_LOG");
    if (FILE* const log = path != nullptr ? std::fopen(path, "a") : nullptr) {
        std::fprintf(log, "%s gpu:%d\n", function.kernel->name, function.module->card->number);
        std::fclose(log);
    }
}

} // namespace

extern "C" {

Status cuInit(unsigned) {
    if (const char* const status = std::getenv("EMULATOR_INIT_STATUS"))
        return Status(std::atoi(status));
    return cards().empty() ? NO_DEVICE : SUCCESS;
}

Status cuDriverGetVersion(int* version) {
    *version = driver_version();
    return SUCCESS;
}

Status cuGetErrorString(Status, const char** text) {
    *text = "emulated failure";
    return SUCCESS;
}

Status cuGetErrorName(Status status, const char** text) {
    return cuGetErrorString(status, text);
}

Status cuDeviceGetCount(int* count) {
    *count = cards().size();
    return SUCCESS;
}

Status cuDeviceGet(int* device, int number) {
    *device = number;
    return size_t(number) < cards().size() ? SUCCESS : INVALID_DEVICE;
}

Status cuDeviceGetName(char* name, int length, int device) {
    std::snprintf(name, length, "emulated sm_%ld", cards()[device].architecture);
    return SUCCESS;
}

Status cuDeviceTotalMem_v2(size_t* bytes, int device) {
    *bytes = cards()[device].total_bytes();
    return SUCCESS;
}

Status cuDeviceGetAttribute(int* value, Attribute attribute, int device) {
    const Card& card = cards()[device];
    *value = attribute == MULTIPROCESSOR_COUNT ? card.multiprocessors
             : attribute == CAPABILITY_MAJOR   ? card.architecture / 10
             : attribute == CAPABILITY_MINOR   ? card.architecture % 10
                                               : attribute == HAS_MEMORY_POOLS;
    return SUCCESS;
}

Status cuDevicePrimaryCtxRetain(Card** context, int device) {
    *context = &cards()[device];
    return SUCCESS;
}

Status cuDevicePrimaryCtxRelease_v2(int) {
    return SUCCESS;
}

Status cuCtxGetCurrent(Card** context) {
    *context = current;
    return SUCCESS;
}

Status cuCtxSetCurrent(Card* context) {
    current = context;
    return SUCCESS;
}

Status cuStreamSynchronize(void*) {
    return current->health();
}

Status cuMemGetInfo_v2(size_t* free, size_t* total) {
    const std::lock_guard guard(current->lock);
    *total = current->total_bytes();
    *free = *total - current->used_bytes;
    return SUCCESS;
}

// A buffer lies between two forbidden pages, and ends at the second.
Status cuMemAllocAsync(char** buffer, size_t bytes, void*) {
    const std::lock_guard guard(current->lock);
    if (bytes == 0)
        return INVALID_VALUE;
    if (bytes > current->total_bytes() - current->used_bytes)
        return OUT_OF_MEMORY;
    const size_t usable = round_up(bytes, PAGE);
    void* const pages = mmap(nullptr, usable + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (pages == MAP_FAILED)
        return OUT_OF_MEMORY;
    char* const start = static_cast<char*>(pages) + PAGE;
    mprotect(start, usable, PROT_READ | PROT_WRITE);
    madvise(start, usable, MADV_HUGEPAGE);
    *buffer = start + usable - round_up(bytes, ALIGNMENT);
    current->buffers[*buffer] = bytes;
    current->used_bytes += bytes;
    return SUCCESS;
}

Status cuMemFreeAsync(char* buffer, void*) {
    // The default stream is that of the thread's current card. Nobody reads this call's status.
    if (current == nullptr)
        misuse("a buffer is freed by a thread that has no current card");
    const std::lock_guard guard(current->lock);
    const auto entry = current->buffers.extract(buffer);
    if (!entry)
        misuse("a buffer is freed on another card than its own");
    char* const start = buffer - reinterpret_cast<size_t>(buffer) % PAGE;
    munmap(start - PAGE, round_up(entry.mapped(), PAGE) + 2 * PAGE);
    current->used_bytes -= entry.mapped();
    return SUCCESS;
}

Status cuMemsetD8Async(char* target, unsigned char value, size_t bytes, void*) {
    const Status status = current->check_range(target, bytes);
    if (status == SUCCESS)
        std::memset(target, value, bytes);
    return status;
}

Status cuMemcpyHtoDAsync_v2(char* target, const char* source, size_t bytes, void*) {
    const Status status = current->check_range(target, bytes);
    if (status == SUCCESS)
        std::memcpy(target, source, bytes);
    return status;
}

Status cuMemcpyDtoDAsync_v2(char* target, char* source, size_t bytes, void* stream) {
    const Status status = current->check_range(source, bytes);
    return status == SUCCESS ? cuMemcpyHtoDAsync_v2(target, source, bytes, stream) : status;
}

Status cuMemcpyDtoHAsync_v2(char* target, char* source, size_t bytes, void*) {
    const Status status = current->check_range(source, bytes);
    if (status == SUCCESS)
        std::memcpy(target, source, bytes);
    return status;
}

Status cuModuleLoadData(Module** module, const char* data) {
    Image image;
    std::memcpy(&image, data, sizeof image);
    if (const Status status = check_fit(image, *current))
        return status;
    // The loader knows a library by its path, so the file stays open while the library is.
    const int file = memfd_create("kernels", MFD_CLOEXEC);
    if (write(file, data + sizeof image, image.library_bytes) != ssize_t(image.library_bytes))
        return OUT_OF_MEMORY;
    void* const library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    if (library == nullptr) {
        std::fprintf(stderr, "emulator: %s\n", dlerror());
        return INVALID_IMAGE;
    }
    *module = new Module{current, file, library, {}};
    return SUCCESS;
}

Status cuModuleUnload(Module* module) {
    dlclose(module->library);
    close(module->file);
    delete module;
    return SUCCESS;
}

Status cuModuleGetFunction(Function** function, Module* module, const char* name) {
    if (module->card != current)
        return INVALID_HANDLE;
    const void* const kernel = dlsym(module->library, ("emulated_" + std::string(name)).c_str());
    if (kernel == nullptr)
        return NOT_FOUND;
    const std::lock_guard guard(module->card->lock);
    *function =
        &module->functions.emplace_back(module, static_cast<const emulator::Kernel*>(kernel));
    return SUCCESS;
}

Status cuFuncGetAttribute(int* value, FunctionAttribute attribute, Function* function) {
    *value = attribute == MAX_THREADS_PER_BLOCK ? function->kernel->block_size : 0;
    return SUCCESS;
}

Status cuFuncGetParamInfo(Function* function, size_t, size_t* offset, size_t* bytes) {
    *offset = 0;
    *bytes = function->kernel->parameter_bytes;
    return SUCCESS;
}

Status cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, Function*, int, size_t,
                                                            unsigned) {
    *blocks = 1;
    return SUCCESS;
}

// Its stream and its attributes follow, but kernels run one after another here anyway.
struct LaunchConfig {
    unsigned blocks, grid_y, grid_z, block_size, block_y, block_z, dynamic_shared_bytes;
};

Status cuLaunchKernelEx(const LaunchConfig* config, Function* function, void** arguments, void**) {
    const auto [blocks, grid_y, grid_z, block_size, block_y, block_z, dynamic_shared_bytes] =
        *config;
    const emulator::Kernel& kernel = *function->kernel;
    const bool is_flat = grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1;
    if (!is_flat || blocks == 0 || block_size > kernel.block_size || dynamic_shared_bytes > 0)
        return INVALID_VALUE;
    if (function->module->card != current)
        return INVALID_HANDLE;
    {
        const std::lock_guard guard(current->lock);
        current->launches++;
    }
    if (current->health() != SUCCESS)
        return SUCCESS;
    std::call_once(function->is_logged, log_launch, *function);
    const bool is_reversed = current->multiprocessors % 2 == 0;
    emulator::Launch launch{kernel, arguments, blocks, block_size, is_reversed};
    find_shared_memory(*function->module, launch);
    emulator::run(launch);
    return SUCCESS;
}

} // extern "C"
