// SPDX-License-Identifier: GPL-3.0-only
// Comparisons of Windows paths by their text alone. OptiScaler compares paths inside its LdrLoadDll hook, where the
// file access of std::filesystem::relative crashes. So links, junctions and short names are not resolved.
#pragma once

#include <windows.h>

#include <string_view>
#include <vector>

namespace d4r {

inline bool SameName(std::wstring_view a, std::wstring_view b) {
    // File systems fold case by a fixed table, whatever the locale is.
    return a.size() == b.size() &&
           (a.empty() || CompareStringOrdinal(a.data(), int(a.size()), b.data(), int(b.size()), TRUE) == CSTR_EQUAL);
}

// A path split into names, with `.` and `..` resolved. It points into the text that it was made from.
class LexicalPath {
  public:
    explicit LexicalPath(std::wstring_view text) {
        if (text.size() >= 8 && SameName(text.substr(0, 8), LR"(\\?\UNC\)")) {
            root = Root::Share;
            text.remove_prefix(8);
        } else {
            if (text.starts_with(LR"(\\?\)") || text.starts_with(LR"(\??\)"))
                text.remove_prefix(4);
            root = RootOf(text);
        }
        while (!text.empty()) {
            const auto name = text.substr(0, text.find_first_of(L"\\/"));
            text.remove_prefix(name.size() < text.size() ? name.size() + 1 : name.size());
            Append(name);
        }
    }

    bool IsAbsolute() const { return root == Root::Drive || (root == Root::Share && names.size() >= 2); }

    bool Is(const LexicalPath& other) const { return names.size() == other.names.size() && StartsWith(other); }

    // A folder is not below itself, and nothing is below the empty path.
    bool IsBelow(const LexicalPath& base) const {
        return names.size() > base.names.size() && StartsWith(base) && names[base.names.size()] != L"..";
    }

  private:
    enum class Root { None, CurrentDrive, Drive, Share };

    static Root RootOf(std::wstring_view text) {
        const auto separatorAt = [&](size_t at) { return at < text.size() && (text[at] == L'\\' || text[at] == L'/'); };
        if (separatorAt(0))
            return separatorAt(1) ? Root::Share : Root::CurrentDrive;
        return separatorAt(2) && text[1] == L':' ? Root::Drive : Root::None;
    }

    void Append(std::wstring_view name) {
        // `..` cannot remove a drive, a server or a share.
        const size_t fixed = root == Root::Share ? 2 : root == Root::Drive ? 1 : 0;
        if (name.empty() || name == L".")
            return;
        if (name != L"..")
            names.push_back(name);
        else if (names.size() > fixed && names.back() != L"..")
            names.pop_back();
        else if (root == Root::None)
            names.push_back(name);
    }

    bool StartsWith(const LexicalPath& base) const {
        bool same = root == base.root && !base.names.empty();
        for (size_t i = 0; same && i < base.names.size(); i++)
            same = SameName(names[i], base.names[i]);
        return same;
    }

    Root root = Root::None;
    std::vector<std::wstring_view> names;
};

} // namespace d4r
