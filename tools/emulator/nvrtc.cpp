// Stands in for NVRTC. Its version is the end of its file's name, as in libnvrtc.so.12.6.
#include "image.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;

enum Status { SUCCESS = 0, CREATION_FAILURE = 2, INVALID_OPTION = 5, COMPILATION = 6 };

struct Program {
    fs::path folder;
    std::string name;
    std::string log;
    std::string cubin;
    std::string ptx;
};

// In the driver's notation: 12060 for 12.6.
int version() {
    Dl_info library;
    dladdr(reinterpret_cast<void*>(version), &library);
    int major = 0;
    int minor = 0;
    const fs::path name = fs::canonical(library.dli_fname).filename();
    std::sscanf(name.c_str(), "libnvrtc.so.%d.%d", &major, &minor);
    return 1000 * major + 10 * minor;
}

std::vector<int> architectures() {
    if (version() >= 13000)
        return {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
    std::vector<int> known = {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};
    if (version() >= 12080)
        known.insert(known.end(), {100, 101, 120});
    return known;
}

std::string read_file(const fs::path& path) {
    return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

Status give_size(const std::string& text, size_t* size) {
    *size = text.size() + 1;
    return SUCCESS;
}

Status give(const std::string& text, char* target) {
    std::memcpy(target, text.c_str(), text.size() + 1);
    return SUCCESS;
}

} // namespace

extern "C" {

Status nvrtcVersion(int* major, int* minor) {
    *major = version() / 1000;
    *minor = version() % 1000 / 10;
    return SUCCESS;
}

const char* nvrtcGetErrorString(Status) {
    return "emulated failure";
}

Status nvrtcGetNumSupportedArchs(int* count) {
    *count = architectures().size();
    return SUCCESS;
}

Status nvrtcGetSupportedArchs(int* list) {
    std::ranges::copy(architectures(), list);
    return SUCCESS;
}

Status nvrtcCreateProgram(Program** program, const char* text, const char* name, int header_count,
                          const char** headers, const char** header_names) {
    std::string folder = fs::temp_directory_path() / "emulator-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr)
        return CREATION_FAILURE;
    *program = new Program{.folder = folder, .name = name};
    std::ofstream((*program)->folder / name) << text;
    for (int i = 0; i < header_count; i++)
        std::ofstream((*program)->folder / header_names[i]) << headers[i];
    return SUCCESS;
}

Status nvrtcDestroyProgram(Program** program) {
    fs::remove_all((*program)->folder);
    delete *program;
    return SUCCESS;
}

Status nvrtcCompileProgram(Program* program, int option_count, const char** options) {
    Image image{.cuda_version = version()};
    std::string arguments = program->name + "\n";
    for (int i = 0; i < option_count; i++) {
        std::sscanf(options[i], "--gpu-architecture=sm_%d", &image.architecture);
        if (std::sscanf(options[i], "--gpu-architecture=compute_%d", &image.architecture) == 1)
            image.is_ptx = true;
        arguments += std::string(options[i]) + "\n";
    }
    if (std::ranges::count(architectures(), image.architecture) == 0) {
        program->log = "nvrtc: error: invalid value for --gpu-architecture (-arch)";
        return INVALID_OPTION;
    }
    std::ofstream(program->folder / "arguments") << arguments;
    const std::string command =
        "cd '" + program->folder.string() + "' && eval \"$EMULATOR_COMPILE\" @arguments 2> log";
    const int status = std::system(command.c_str());
    program->log = read_file(program->folder / "log");
    if (status != 0)
        return COMPILATION;
    const std::string library = read_file(program->folder / "kernels.so");
    image.library_bytes = library.size();
    (image.is_ptx ? program->ptx : program->cubin) =
        std::string(reinterpret_cast<char*>(&image), sizeof image) + library;
    return SUCCESS;
}

Status nvrtcGetProgramLogSize(Program* program, size_t* size) {
    return give_size(program->log, size);
}

Status nvrtcGetProgramLog(Program* program, char* log) {
    return give(program->log, log);
}

Status nvrtcGetCUBINSize(Program* program, size_t* size) {
    return give_size(program->cubin, size);
}

Status nvrtcGetCUBIN(Program* program, char* cubin) {
    return give(program->cubin, cubin);
}

Status nvrtcGetPTXSize(Program* program, size_t* size) {
    return give_size(program->ptx, size);
}

Status nvrtcGetPTX(Program* program, char* ptx) {
    return give(program->ptx, ptx);
}

} // extern "C"
