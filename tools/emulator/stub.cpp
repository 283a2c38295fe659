// Stands in for the toolkit's stubs/libcuda.so, which is only for linking: every call fails.
constexpr int STUB_LIBRARY = 34;

extern "C" {

int cuInit(unsigned) {
    return STUB_LIBRARY;
}

int cuDriverGetVersion(int*) {
    return STUB_LIBRARY;
}

int cuGetErrorString(int, const char**) {
    return STUB_LIBRARY;
}

} // extern "C"
