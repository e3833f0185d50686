// A fixed number of records that are known by number. Pages are touched only as they come into use.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// Ids count from 1. A `Record` has `next`, which links the free ones, and `is_live`.
template <class Record, std::uint32_t Capacity>
class record_pool {
 public:
  static constexpr std::uint32_t capacity = Capacity;

  // NOLINTNEXTLINE(modernize-use-equals-default): that would be deleted, because of the union
  record_pool() noexcept {}

  [[nodiscard]] Record& operator[](std::uint32_t id) noexcept { return records_[id - 1]; }
  [[nodiscard]] const Record& operator[](std::uint32_t id) const noexcept {
    return records_[id - 1];
  }

  /// No record has had a higher id.
  [[nodiscard]] std::uint32_t last_id() const noexcept { return last_id_; }
  [[nodiscard]] std::uint32_t size() const noexcept { return size_; }
  [[nodiscard]] std::uint32_t room() const noexcept { return Capacity - size_; }

  /// Needs room.
  [[nodiscard]] std::uint32_t add(const Record& record) noexcept {
    std::uint32_t id = first_free_;
    if (id != 0) {
      first_free_ = (*this)[id].next;
    } else {
      id = ++last_id_;
    }
    ::new (&(*this)[id]) Record{record};
    ++size_;
    return id;
  }

  void remove(std::uint32_t id) noexcept {
    (*this)[id].is_live = false;
    (*this)[id].next = first_free_;
    first_free_ = id;
    --size_;
  }

  /// Visits each live record with its id.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::uint32_t id = 1; id <= last_id_; ++id) {
      if ((*this)[id].is_live) {
        visit(id, (*this)[id]);
      }
    }
  }

  void clear() noexcept { last_id_ = first_free_ = size_ = 0; }

  void copy_from(const record_pool& other) noexcept {
    last_id_ = other.last_id_;
    first_free_ = other.first_free_;
    size_ = other.size_;
    for (std::uint32_t id = 1; id <= last_id_; ++id) {
      ::new (&(*this)[id]) Record{other[id]};
    }
  }

 private:
  std::uint32_t last_id_ = 0;
  std::uint32_t first_free_ = 0;
  std::uint32_t size_ = 0;
  union {
    fixed_array<Record, Capacity> records_;
  };
};

}  // namespace objmon::detail
