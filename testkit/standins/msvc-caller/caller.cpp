// Uses a parameter object as a game does, and offers one of its own as OptiScaler does. The compiler picks the slots.

struct ID3D11Resource;
struct ID3D12Resource;
using Wide = unsigned long long;

extern "C" {
int _fltused = 0; // The MSVC ABI asks for this from any code that has floats.
}

// The types in the order in which NGX's interface has them.
#define EACH_TYPE(X)                                                                                                   \
    X(Wide, 0) X(float, 1) X(double, 2) X(unsigned, 3) X(int, 4) X(ID3D11Resource*, 5) X(ID3D12Resource*, 6) X(void*, 7)

struct __declspec(novtable) Parameters {
#define SETTER(Type, number) virtual void Set(const char* name, Type value) = 0;
#define GETTER(Type, number) virtual unsigned Get(const char* name, Type* value) const = 0;
    EACH_TYPE(SETTER)
    EACH_TYPE(GETTER)
    virtual void Reset() = 0;
};

template <typename Type> static bool holds(const Parameters* object, const char* name, Type expected) {
    Type found[2] = {};
    return object->Get(name, &found[0]) == 1 && found[0] == expected && !found[1];
}

template <typename Type> static bool keeps(Parameters* object, const char* name, Type value) {
    object->Set(name, value);
    return holds(object, name, value);
}

#define CHECK(condition)                                                                                               \
    if (!(condition))                                                                                                  \
    return __LINE__

// Returns 0, or the line of the first check that fails.
extern "C" __declspec(dllexport) int use_object(Parameters* object) {
    CHECK(keeps(object, "wide", 0xFEDCBA9876543211ull));
    CHECK(keeps(object, "float", 1.25f));
    CHECK(keeps(object, "double", 0.1));
    CHECK(keeps(object, "unsigned", 0xFFFFFFFEu) && holds(object, "unsigned", 4294967294.0));
    CHECK(keeps(object, "int", -2) && holds(object, "int", -2.0));
    CHECK(keeps(object, "d3d11", reinterpret_cast<ID3D11Resource*>(0x1100000011)));
    CHECK(keeps(object, "d3d12", reinterpret_cast<ID3D12Resource*>(0x1200000012)));
    CHECK(keeps(object, "#\x44", reinterpret_cast<void*>(0x7700000077)));
    CHECK(holds(object, "d3d12", reinterpret_cast<void*>(0x1200000012)) && holds(object, "float", 1));
    int preloaded = 7;
    CHECK(object->Get("absent", &preloaded) != 1 && preloaded == 7);
    object->Reset();
    CHECK(object->Get("int", &preloaded) != 1 && preloaded == 7);
    return 0;
}

// Keeps one value, and gives it back only as the type that it was given in.
struct Strict final : Parameters {
    int kind = -1;
#define MEMBERS(Type, number)                                                                                          \
    Type value##number = {};                                                                                           \
    void Set(const char*, Type value) override { kind = number, value##number = value; }                               \
    unsigned Get(const char*, Type* value) const override {                                                            \
        return kind == number ? (*value = value##number, 1) : 0xBAD00000;                                              \
    }
    EACH_TYPE(MEMBERS)
    void Reset() override { kind = -1; }
};

static Strict strict;

extern "C" __declspec(dllexport) Parameters* strict_object() { return &strict; }

// The place in `EACH_TYPE` of the setter that was last called.
extern "C" __declspec(dllexport) int strict_kind() { return strict.kind; }
