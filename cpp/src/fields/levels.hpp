// Numbering the distinct texts of a column.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>
#include <vector>

#include "fields/words.hpp"
#include "medfast/fields.hpp"

namespace medfast {

class LevelIndex {
 public:
  explicit LevelIndex(Strings& levels) : levels_(levels) {}

  // The place of `text`, which is not empty, among the levels; it is added if new. Memory may be
  // read from `text` up to `limit`.
  std::int32_t code(std::string_view text, const char* limit) {
    const std::size_t size = text.size();
    const auto& [head, tail] = kMasks[std::min<std::size_t>(size, 16)];
    Slot wanted{words::load(text.data(), limit) & head, 0, static_cast<std::uint32_t>(size), -1};
    if (size > 16)
      wanted.tail = std::hash<std::string_view>{}(text);
    else if (limit - text.data() > 8)
      wanted.tail = words::load(text.data() + 8, limit) & tail;
    for (std::size_t at = home(wanted);; at = (at + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[at];
      if (slot.head == wanted.head && slot.tail == wanted.tail && slot.size == size &&
          (size <= 16 || levels_[static_cast<std::size_t>(slot.code)] == text))
        return slot.code;
      if (slot.code < 0) return add(at, wanted, text);
    }
  }

 private:
  // Up to 16 bytes are held in full. Of a longer text, `tail` is the hash.
  struct Slot {
    words::Word head = 0, tail = 0;
    std::uint32_t size = 0;
    std::int32_t code = -1;
  };

  static constexpr auto kMasks = [] {
    std::array<std::array<words::Word, 2>, 17> masks{};
    for (std::size_t size = 0; size <= 16; ++size)
      masks[size] = {words::first(std::min<std::size_t>(size, 8)),
                     words::first(std::max<std::size_t>(size, 8) - 8)};
    return masks;
  }();

  std::size_t home(const Slot& slot) const {
    const words::Word mixed = slot.head ^ slot.head >> 29 ^ slot.tail * 0xc2b2ae3d27d4eb4f;
    return mixed * 0x9e3779b97f4a7c15 >> (64 - n_bits_);
  }

  std::int32_t add(std::size_t at, const Slot& slot, std::string_view text) {
    slots_[at] = slot;
    const std::int32_t code = slots_[at].code = static_cast<std::int32_t>(levels_.size());
    levels_.text += text;
    levels_.offsets.push_back(std::ssize(levels_.text));
    // A few levels get room enough seldom to collide, which would be a mispredicted branch.
    if (levels_.size() * (n_bits_ < 12 ? 64 : 2) > slots_.size()) grow();
    return code;
  }

  void grow() {
    n_bits_ += 2;
    std::vector<Slot> old(std::size_t{1} << n_bits_);
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.code < 0) continue;
      std::size_t at = home(slot);
      while (slots_[at].code >= 0) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
  }

  Strings& levels_;
  int n_bits_ = 8;
  std::vector<Slot> slots_ = std::vector<Slot>(256);
};

}  // namespace medfast
